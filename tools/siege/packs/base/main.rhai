import "building";
import "waves";

define("enemy", #{
    id: "grub", bounty: 2, from_wave: 1,
    Look: "art/grub.txt", Health: #{ now: 6, full: 6 }, Walker: #{ speed: 2 },
});
define("enemy", #{
    id: "runner", bounty: 2, from_wave: 2,
    Look: "art/runner.txt", Health: #{ now: 4, full: 4 }, Walker: #{ speed: 5 },
});
define("enemy", #{
    id: "ogre", bounty: 6, from_wave: 4,
    Look: "art/ogre.txt", Health: #{ now: 30, full: 30 }, Walker: #{ speed: 1 },
});

define("tower", #{ id: "archer", cost: 10, Look: "art/archer.txt", Weapon: #{ range: 5, damage: 2, reload: 0.8 } });
define("tower", #{ id: "cannon", cost: 30, Look: "art/cannon.txt", Weapon: #{ range: 7, damage: 9, reload: 2 } });

on("enemy.killed", |ev| {
    let bounty = content::get("enemy", entity::definition(ev.entity) ?? "")?.bounty ?? 0;
    resource::update("Castle", |castle| castle + #{ gold: castle.gold + bounty });
});

on("enemy.arrived", || {
    let castle = resource::get("Castle");
    if castle.lives > 0 {
        castle.lives -= 1;
        resource::set("Castle", castle);
        if castle.lives == 0 {
            task::cancel("waves");
            announce(`The castle has fallen, in wave ${store::get("wave", 0)}`);
        }
    }
});
