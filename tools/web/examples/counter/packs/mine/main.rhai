on("world.ready", || every(0.1, || add_gold(1)));
