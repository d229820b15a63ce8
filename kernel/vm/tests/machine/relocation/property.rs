//! A story is edited while a task is at each of its waits. Unless the task is lost, it makes each payment
//! as often as the old story does, or the new, or a number between.
//!
//! `STORIES=5000 cargo test -p rekindle-vm relocation::property -- --nocapture` tries more, and prints
//! how many tasks went on.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::Game;
use super::story::{Edit, Story};

/// How many tasks went on, and how many there were.
#[derive(Clone, Copy, Default)]
struct Tally(usize, usize);

impl Tally {
    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }

    fn percent(self, label: &str) -> f64 {
        let percent = 100.0 * self.0 as f64 / self.1 as f64;
        println!("{label}: {percent:.1}% of {} tasks go on", self.1);
        percent
    }
}

#[expect(clippy::disallowed_methods, reason = "it is the test that reads the environment, and not the machine")]
fn stories() -> u64 {
    std::env::var("STORIES").map_or(36, |count| count.parse().unwrap())
}

fn update(game: &Game, seed: u64, edits: &[Edit]) -> Tally {
    let rng = &mut Rng::with_seed(seed);
    let old = Story::new(rng, edits.len() > 1);
    let mut new = old.clone();
    if !edits.iter().all(|edit| (0..100).any(|_| new.try_to(*edit, rng))) {
        return Tally::default();
    }
    let ((old_text, old_payments), (new_text, new_payments)) = (old.write(), new.write());
    let (old_script, new_script) = (game.load(&old_text), game.load(&new_text));
    let ((old_run, waits), (new_run, _)) =
        (game.play_from_the_start(&old_script), game.play_from_the_start(&new_script));

    let mut tally = Tally(0, waits.len());
    for (task, done) in waits {
        let Ok(rest) = game.go_on(&task, &new_script) else { continue };
        tally.0 += 1;
        for (payment, number) in new_payments.iter().filter(|(_, it)| old_payments.values().any(|old| old == *it)) {
            let count = |run: &[String], payments: &BTreeMap<String, usize>| {
                run.iter().filter(|done| payments.get(*done) == Some(number)).count()
            };
            let (in_old, in_new) = (count(&old_run, &old_payments), count(&new_run, &new_payments));
            let paid = count(&old_run[..done], &old_payments) + count(&rest, &new_payments);
            assert!(
                (in_old.min(in_new)..=in_old.max(in_new)).contains(&paid),
                "seed {seed}, {edits:?}: {payment} is paid {paid} times, not {in_old} or {in_new}, from {:?}\n\
                 {old_text}\n{new_text}",
                task.backtrace()
            );
        }
    }
    tally
}

#[test]
fn one_edit_repeats_and_skips_no_payment_and_an_everyday_one_rarely_loses_a_task() {
    let (game, mut everyday) = (Game::new(), Tally::default());
    for edit in Edit::EVERYDAY.into_iter().chain(Edit::REARRANGING) {
        let seeds = (0..stories() / 3).map(|story| story * 16 + edit as u64);
        let tally = seeds.map(|seed| update(&game, seed, &[edit])).fold(Tally::default(), Tally::plus);
        assert!(tally.percent(&format!("{edit:?}")) > 50.0);
        if Edit::EVERYDAY.contains(&edit) {
            everyday = everyday.plus(tally);
        }
    }
    assert!(everyday.percent("everyday edits") >= 95.0);
}

#[test]
fn several_edits_at_once_repeat_and_skip_no_payment() {
    let (game, all) = (Game::new(), [&Edit::EVERYDAY[..], &Edit::REARRANGING].concat());
    for (label, kinds, least) in [("three everyday edits", &Edit::EVERYDAY[..], 85.0), ("three of any", &all, 50.0)] {
        let of_story = |seed: u64| {
            let rng = &mut Rng::with_seed(!seed);
            update(&game, seed, &[(); 3].map(|()| *rng.choice(kinds).unwrap()))
        };
        assert!((0..stories()).map(of_story).fold(Tally::default(), Tally::plus).percent(label) > least);
    }
}
