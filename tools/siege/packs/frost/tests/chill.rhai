before_each(|t| t.need("world"));

test("a chilled grub walks at half its speed, until it thaws", |t| {
    let tower = entity::create("tower", "frost:ice", #{ Position: vec2(0, 1) });
    let grub = entity::create("enemy", "base:grub");
    t.advance(0.5);
    t.near(grub.Position.x, 0.55);
    entity::destroy(tower);
    t.eventually(2, || grub.Walker.pace == 1.0 && !entity::has(grub, "frost:chill"));
});

test("the base pack's ogre has been given fur", |t| {
    entity::create("tower", "frost:ice", #{ Position: vec2(0, 1) });
    let ogre = entity::create("enemy", "base:ogre");
    t.advance(0.5);
    t.eq(ogre.Health.now, 29);
    t.eq(ogre.Walker.pace, 1);
});
