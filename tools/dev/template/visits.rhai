test("a visit is counted", |t| {
    t.need("world");
    let before = store::get("visits", 0);
    emit("@name@:visit");
    t.eq(store::get("visits"), before + 1);
});
