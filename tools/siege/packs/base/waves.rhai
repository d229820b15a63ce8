// A task is saved where it waits, so a loaded game goes on in the middle of its wave.
fn siege() {
    loop {
        task::wait(6);
        let wave = store::update("wave", 0, |wave| wave + 1);
        announce(`Wave ${wave}`);
        for i in 0..3 + wave {
            send(wave);
            task::wait(1);
        }
    }
}

// Any pack's enemy can come, and each wave makes it a tenth tougher.
fn send(wave) {
    let id = random::pick(content::all("enemy").filter(|enemy| enemy.from_wave <= wave)).id;
    let enemy = entity::create("enemy", id);
    enemy.Health.full *= 0.9 + 0.1 * wave;
    enemy.Health.now = enemy.Health.full;
}

on("pack.init", || task::start("waves", siege));
