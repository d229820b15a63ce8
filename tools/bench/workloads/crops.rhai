// An array of maps, changed by index and read with `for … in`.
fn work() {
    let plots = [];
    for i in 0..400 { plots.push(#{ growth: 0, water: i % 9, rate: 1 + i % 4, ripe: false }); }
    let harvest = 0;
    for day in 0..50 {
        for i in 0..plots.len() {
            if plots[i].ripe {
                plots[i].growth = 0;
                plots[i].ripe = false;
            } else if plots[i].water > 0 {
                plots[i].water -= 1;
                plots[i].growth += plots[i].rate;
                plots[i].ripe = plots[i].growth >= 12;
            } else {
                plots[i].water = 5;
            }
        }
        for plot in plots {
            if plot.ripe { harvest += plot.growth + plot.water; }
        }
    }
    harvest
}
