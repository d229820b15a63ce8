// A player changes it in settings.ron: { "base:coin_points": 10 }
setting("coin_points", #{ type: "int", fallback: 5, min: 1, about: "What a coin is worth." });

define("treasure", #{
    id: "coin",
    points: settings::get("coin_points"),
    on_collect: || store::update("coins", 0, |coins| coins + 1),
});

every(1, || collect("base:coin"));
on("pack.init", || announce(tr("welcome", #{ points: settings::get("coin_points") })));
