// Collections that are passed to helpers, and small ones that come back.
fn height(land, at) { land.heights[at.y * land.width + at.x] }

fn neighbours(land, at) {
    let found = [];
    if at.x > 0 { found.push(#{ x: at.x - 1, y: at.y }); }
    if at.y > 0 { found.push(#{ x: at.x, y: at.y - 1 }); }
    if at.x < land.width - 1 { found.push(#{ x: at.x + 1, y: at.y }); }
    if at.y < land.width - 1 { found.push(#{ x: at.x, y: at.y + 1 }); }
    found
}

fn lowest(land, places) {
    let best = places[0];
    for place in places {
        if height(land, place) < height(land, best) { best = place; }
    }
    best
}

fn work() {
    let land = #{ width: 40, heights: [] };
    for i in 0..1600 { land.heights.push(i * 7919 % 101); }
    let total = 0;
    for y in 0..40 {
        for x in 0..40 { total += height(land, lowest(land, neighbours(land, #{ x: x, y: y }))); }
    }
    total
}
