hook(#{ about: "Points earned in two seconds", needs: ["world"] }, |h| {
    let before = score();
    h.observe("two seconds of play", 2, |o| {
        if o.last {
            o.value("points", score() - before);
            o.check(score() > before, "the score rises by itself");
        }
        o.last
    });
});
