test("every third turnip earns a bonus", |t| {
    t.need("world");
    let before = gold();
    for sale in 0..3 {
        t.perform("sell");
    }
    t.eq(gold() - before, 14);
});
