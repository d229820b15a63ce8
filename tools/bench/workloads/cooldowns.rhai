// Closures that keep their state in captured variables.
fn dice(seed) {
    |sides| {
        seed = (seed * 1103 + 12345) % 65521;
        seed % sides + 1
    }
}

fn cooldown(turns, action) {
    let left = 0;
    || {
        if left > 0 {
            left -= 1;
        } else {
            left = turns;
            action.call();
        }
    }
}

fn work() {
    let roll = dice(7);
    let damage = 0;
    let skills = [];
    for i in 0..100 {
        let sides = 4 + i % 8;
        skills.push(cooldown(i % 4, || damage += roll.call(sides)));
    }
    for turn in 0..300 {
        for skill in skills { skill.call(); }
    }
    damage
}
