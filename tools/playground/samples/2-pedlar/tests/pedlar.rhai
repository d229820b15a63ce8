test("he sells three planks", |t| {
    t.need("world");
    t.advance(2);
    t.perform("yes");
    t.eq(item_count("base:plank"), 3);
});
