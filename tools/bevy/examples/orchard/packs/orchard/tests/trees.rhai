test("a new world has two trees", |t| {
    t.need("world");
    t.eq(trees(), 2);
});
