test("a coin is worth five points, and is counted", |t| {
    t.need("world");
    t.set_setting("coin_points", 5);
    let points = score();
    let coins = store::get("coins", 0);
    collect("base:coin");
    t.eq(score(), points + 5);
    t.eq(store::get("coins"), coins + 1);
});
