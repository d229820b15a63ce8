action("move", "Moves the cursor: `move 1 0`", |args| {
    let to = resource::get("Cursor") + vec2(parse_int(args[0]), parse_int(args[1]));
    resource::set("Cursor", vec2(clamp(to.x, 0.0, 47.0), clamp(to.y, -3.0, 3.0)));
});
bind("Left", "move -1 0");
bind("Right", "move 1 0");
bind("Up", "move 0 1");
bind("Down", "move 0 -1");

action("build", "Builds a tower at the cursor, by its place among all packs' towers: `build 1`", |args| {
    let tower = content::all("tower").get(parse_int(args[0]) - 1);
    if tower != () { build(tower, resource::get("Cursor")); }
});
for number in 1..=9 {
    bind(`${number}`, `build ${number}`);
}

fn build(tower, site) {
    let castle = resource::get("Castle");
    if site.y == 0.0 || entity::query(["Weapon"]).some(|other| other.Position == site) {
        announce("There is no room there");
    } else if castle.gold < tower.cost {
        announce(`That costs ${tower.cost} gold`);
    } else {
        entity::create("tower", tower.id, #{ Position: site });
        castle.gold -= tower.cost;
        resource::set("Castle", castle);
    }
}
