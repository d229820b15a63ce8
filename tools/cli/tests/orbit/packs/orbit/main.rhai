// It feeds its own results back, so that one bit of difference between two systems would grow.

let heading = vec3(1, 0, 0.5);

on("tick", || {
    let angle = store::update("angle", 0.3, |it| (it * 1.37 + sin(it) * exp(cos(it)) + atan(it, 2.0) + random::float()) % 50.0);
    heading = (heading.cross(vec3(tan(angle), ln(angle.abs() + 1.0), 1)) + heading).normalize();
    store::update("place", vec3(0, 0, 0), |it| it.lerp(it + heading * (angle.abs() ** 0.3), 0.25));
});

fn trade(cargo) {
    loop {
        task::wait(random::int(1, 4) / 10.0);
        cargo.push(#{ name: `crate ${cargo.len()}`, far: store::get("place").length() });
        cargo.sort(|one, other| (one.far - other.far).sign());
        add_gold(random::int(0, 9000000000) % 7);
        schedule(0.2, "orbit:landed", #{ at: vec2(cargo[0].far, sqrt(2.0)) });
    }
}

on("pack.init", || task::start("trade", trade, [[]]));
on("orbit:landed", |ev| store::set("landed", ev.at));
action("kick", "Turns the ship", || heading = vec3(heading.z, heading.x, sinh(heading.y)));
bind("K", "kick");
