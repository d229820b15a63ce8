component("icy", #{ about: "Its shots chill.", fields: #{ seconds: "float" } });
component("chill", #{ about: "It walks at half its speed.", fields: #{ left: "float" } });
component("fur", #{ about: "It cannot be chilled." });

define("tower", #{
    id: "ice", cost: 15,
    Look: "art/ice.txt", Weapon: #{ range: 4, damage: 1, reload: 1 }, "frost:icy": #{ seconds: 2 },
});
define("enemy", #{
    id: "yeti", bounty: 4, from_wave: 3,
    Look: "art/yeti.txt", Health: #{ now: 14, full: 14 }, Walker: #{}, "frost:fur": #{},
});
patch("enemy", "base:ogre", #{ "frost:fur": #{} });

on("tower.shot", |ev| {
    if entity::has(ev.tower, "frost:icy") && entity::has(ev.target, "Walker") && !entity::has(ev.target, "frost:fur") {
        ev.target["frost:chill"] = #{ left: ev.tower["frost:icy"].seconds };
        ev.target.Walker.pace = 0.5;
    }
});

on("tick", |ev| {
    for enemy in entity::query(["frost:chill", "Walker"]) {
        enemy["frost:chill"].left -= ev.dt;
        if enemy["frost:chill"].left <= 0 {
            entity::remove(enemy, "frost:chill");
            enemy.Walker.pace = 1;
        }
    }
});
