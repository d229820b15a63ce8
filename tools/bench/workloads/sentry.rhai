// A state machine, with `switch` on strings and on ranges.
fn next_state(state, distance, stamina) {
    switch state {
        "idle" => if distance < 60 { "patrol" } else { "idle" },
        "patrol" => if distance < 30 { "chase" } else if distance > 90 { "idle" } else { "patrol" },
        "chase" if stamina <= 0 => "rest",
        "chase" => if distance < 12 { "attack" } else { "chase" },
        "attack" => if distance < 20 { "attack" } else { "chase" },
        _ => if stamina >= 20 { "idle" } else { "rest" },
    }
}

fn work() {
    let state = "idle";
    let stamina = 20;
    let damage = 0;
    for tick in 0..30000 {
        let distance = (tick * tick + tick * 7) % 101;
        state = next_state(state, distance, stamina);
        switch state {
            "chase" => stamina -= 1,
            "rest" => stamina += 4,
            "attack" => damage += switch distance { 0..4 => 9, 4..10 => 5, _ => 2 },
        }
    }
    damage * 100 + stamina
}
