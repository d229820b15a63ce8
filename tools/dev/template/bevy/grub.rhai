test("a grub walks into the fire, and counts", |t| {
    t.need("world");
    let grub = entity::create("enemy", "base:grub");
    t.advance(0.5);
    t.near(grub.Position.x, 1);
    t.advance(0.5);
    t.falsy(entity::exists(grub));
    t.eq(resource::get("Score"), 1);
});
