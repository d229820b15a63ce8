define("enemy", #{ id: "grub", points: 1, Velocity: vec2(2, 0), Health: #{ now: 4, full: 4 } });

every(1, || entity::create("enemy", "base:grub"));

// Beyond x = 1 there is fire.
on("tick", |ev| {
    for e in entity::query(["Position", "Health"]) {
        if e.Position.x > 1 { e.Health.now -= 10 * ev.dt; }
    }
});

on("enemy.died", |ev| {
    let enemy = content::get("enemy", entity::definition(ev.entity));
    let score = resource::update("Score", |score| score + enemy.points);
    entity::destroy(ev.entity);
    print(`score: ${score}`);
});
