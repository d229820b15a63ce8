test("the second mug brings a hen", |t| {
    t.need("world");
    give("cider:cider", 2);
    use_item("cider:cider");
    use_item("cider:cider");
    t.advance(3);
    t.assert("cider:hen" in creatures());
});
