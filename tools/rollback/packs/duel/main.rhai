// Nothing here is written for rollback. Variables, timers, tasks, dice and the store all come back.
let streaks = [0, 0];

fn poison(victim) {
    for dose in 0..3 {
        task::wait(0.1);
        hurt(victim, 1);
    }
}

on("strike", |ev| {
    let victim = 1 - ev.player;
    streaks[ev.player] += 1;
    streaks[victim] = 0;
    hurt(victim, random::int(1, 6) + streaks[ev.player]);
    store::update("strikes", 0, |count| count + 1);
    if streaks[ev.player] == 3 {
        task::start(`poison/${victim}`, poison, [victim]);
    }
    after(0.05, || hurt(ev.player, -1));
});
