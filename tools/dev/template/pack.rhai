on("world.ready", |ev| {
    if !ev.reloaded {
        emit("@name@:visit");
    }
});

on("@name@:visit", || {
    let visits = store::update("visits", 0, |visits| visits + 1);
    print(`visit ${visits} to this world`);
});
