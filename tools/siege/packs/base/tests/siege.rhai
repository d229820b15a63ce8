before_each(|t| t.need("world"));

test("an archer kills a grub, which pays its bounty", |t| {
    t.perform("build 1");
    t.eq(resource::get("Castle").gold, 15);
    let grub = entity::create("enemy", "base:grub", #{ Position: vec2(8, 0) });
    t.advance(2);
    t.falsy(entity::exists(grub));
    t.eq(resource::get("Castle").gold, 17);
});

test("a tower needs room and gold", |t| {
    t.perform("build 1");
    t.perform("build 1");
    t.perform("move 1 0");
    t.perform("build 2");
    t.eq(entity::query(["Weapon"]).len(), 1);
    t.eq(t.announced(), ["There is no room there", "That costs 30 gold"]);
});

test("the last enemy through the gate ends the game", |t| {
    resource::set("Castle", #{ gold: 0, lives: 1 });
    entity::create("enemy", "base:runner", #{ Position: vec2(47, 0) });
    t.advance(10);
    t.eq(t.announced(), ["The castle has fallen, in wave 0"]);
    t.eq(entity::query(["Walker"]), []);
});

test("a loaded game goes on in the middle of its wave", |t| {
    t.advance(7.5);
    let before = entity::query(["Walker"]).map(|enemy| enemy.Position);
    t.eq(before.len(), 2);
    t.restart();
    t.eq(entity::query(["Walker"]).map(|enemy| enemy.Position), before);
    t.advance(3);
    t.eq(entity::query(["Walker"]).len(), 4);
});
