// Counts the ways to pay a price in coins.
fn coin(kind) { if kind == 0 { 1 } else if kind == 1 { 5 } else if kind == 2 { 10 } else { 25 } }

fn ways(price, kind) {
    if price == 0 { return 1; }
    if price < 0 || kind < 0 { return 0; }
    ways(price - coin(kind), kind) + ways(price, kind - 1)
}

fn work() { ways(180, 3) }
