define("treasure", #{
    id: "coin",
    points: 5,
    on_collect: || store::update("coins", 0, |coins| coins + 1),
});

// A timer that is made in a world ends with it.
on("world.ready", || every(1, || collect("base:coin")));
