// Smooths a grid of rock and air into caves.
fn work() {
    let size = 40;
    let cells = [];
    for y in 0..size {
        let row = [];
        for x in 0..size { row.push(if (x * x * 7 + y * 31 + x * y) % 11 < 5 { 1 } else { 0 }); }
        cells.push(row);
    }
    let rock = 0;
    for pass in 0..5 {
        let next = [];
        for y in 0..size {
            let row = [];
            for x in 0..size {
                let around = 0;
                for ny in y - 1..=y + 1 {
                    for nx in x - 1..=x + 1 {
                        if nx < 0 || ny < 0 || nx >= size || ny >= size { around += 1; } else { around += cells[ny][nx]; }
                    }
                }
                if around >= 5 { row.push(1); rock += 1; } else { row.push(0); }
            }
            next.push(row);
        }
        cells = next;
    }
    rock
}
