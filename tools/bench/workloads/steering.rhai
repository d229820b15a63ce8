// Float arithmetic: missiles that steer towards a moving target.
fn clamp(value, low, high) { max(low, min(high, value)) }

fn work() {
    let flown = 0.0;
    for missile in 0..40 {
        let x = missile * 3.5;
        let y = -20.0;
        let vx = 0.0;
        let vy = 1.0;
        for step in 0..250 {
            let dx = 50.0 + step * 0.25 - x;
            let dy = abs(60.0 - step * 0.5) - y;
            let distance = sqrt(dx * dx + dy * dy) + 0.5;
            vx = clamp(vx * 0.9 + dx / distance, -4.0, 4.0);
            vy = clamp(vy * 0.9 + dy / distance, -4.0, 4.0);
            x += vx * 0.1;
            y += vy * 0.1;
            flown += abs(vx) + abs(vy);
        }
    }
    flown.floor().to_int()
}
