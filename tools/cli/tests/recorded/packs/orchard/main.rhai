// `harness/replays/format-1.play` was recorded on this, and has to replay on every system and in every later release.
define("item", #{ id: "apple", name: "Äpfel", price: 3 });
setting("yield", #{ type: "int", fallback: 2, about: "Apples from each picking." });

fn ripen(tree) {
    loop {
        task::wait(random::int(1, 3));
        store::update(`tree/${tree}`, #{ apples: 0, height: 1.0 }, |it| {
            it.apples += settings::get("yield");
            it.height += sin(time::now()) ** 2;
            it
        });
    }
}

on("pack.init", || add_gold(20));
action("plant", "Plants a tree", |words| task::start(words[0], ripen, [words[0]]));
action("time", "Notes how long a sum takes", || {
    let began = timestamp();
    store::set("sum", [1, 2, 3].reduce(|sum, n| sum + n, 0));
    store::set("took", began.elapsed);
});
on("shop.bought", |ev| schedule(1, "orchard:thanks", #{ item: ev.item }));
on("orchard:thanks", |ev| store::set("thanked", ev.item));
