// Objects with methods: named functions on `this`, and closures in a map.
fn is_alive() { this.health > 0 }

fn hurt(amount) {
    if amount > this.armor { this.health -= amount - this.armor; }
}

fn fighter(number) {
    #{
        health: 60,
        armor: number % 4,
        strength: 5 + number % 7,
        falls: 0,
        blow: |round| this.strength + round % 3,
        revive: || { this.health = 60; this.falls += 1; },
    }
}

fn work() {
    let fighters = [];
    for number in 0..100 { fighters.push(fighter(number)); }
    for round in 0..150 {
        for i in 0..100 {
            let target = (i + round + 1) % 100;
            fighters[target].hurt(fighters[i].blow(round));
            if !fighters[target].is_alive() { fighters[target].revive(); }
        }
    }
    let total = 0;
    for one in fighters { total += one.falls * 100 + one.health; }
    total
}
