//! The cost of an event, and of a tick on which nothing happens.

use std::time::Duration;

use crate::host::{Hit, with_packs};
use crate::peers::{LUA, Lua, PlainRhai, against_lua};
use crate::sampling::{medians, nanoseconds_each, ratio, timed};
use crate::{Figure, Target};

const SUBSCRIBERS: usize = 100;
const EVENTS: u32 = 50;
const ROUNDS: usize = 101;

const HIT: Hit = Hit { amount: 12, armor: 4, level: 3, bonus: 1, critical: true };
/// What one realistic handler records for it.
const DAMAGE: i64 = 40;

/// Five reads, three native calls and a branch.
const REALISTIC: &str = r#"on("hit", |ev| {
    let damage = ev.amount + scale(ev.level) - resist(ev.armor) + ev.bonus;
    if ev.critical { record(damage * 2) } else { record(damage) }
});"#;
const REALISTIC_LUA: &str = "return function(ev)
    local damage = ev.amount + scale(ev.level) - resist(ev.armor) + ev.bonus
    if ev.critical then record(damage * 2) else record(damage) end
end";
const TINY: &str = r#"on("hit", |ev| ev.amount + 1);"#;

fn each(text: &str) -> impl Iterator<Item = String> {
    std::iter::repeat_n(text.to_owned(), SUBSCRIBERS)
}

/// The time for one event to all subscribers.
fn burst(mut emit: impl FnMut()) -> Duration {
    timed(|| (0..EVENTS).for_each(|_| emit())) / EVENTS
}

pub fn measure() -> Vec<Figure> {
    let (kernel, mut plain, lua) =
        (with_packs(each(REALISTIC)).build().unwrap(), PlainRhai::new(), Lua::new(each(REALISTIC_LUA)));
    plain.load(each(REALISTIC));
    let (mut sum, mut kept) = (0, plain.keep());
    let [ours, bare, of_lua] = medians(
        ROUNDS,
        [
            &mut || burst(|| kernel.emit(&mut sum, &HIT).unwrap()),
            &mut || burst(|| plain.emit_kept(&mut kept, &HIT)),
            &mut || burst(|| lua.emit(&HIT)),
        ],
    );
    assert_eq!(
        [sum, plain.take_sum(), lua.take_sum()],
        [DAMAGE * (SUBSCRIBERS * (ROUNDS + 1)) as i64 * i64::from(EVENTS); 3]
    );

    let kernel = with_packs(each(TINY)).build().unwrap();
    plain.load(each(TINY));
    assert_eq!(kernel.ask::<_, i64>(&mut sum, &HIT).unwrap(), [HIT.amount + 1; SUBSCRIBERS]);
    let [tiny, by_pointer] =
        medians(ROUNDS, [&mut || burst(|| kernel.emit(&mut sum, &HIT).unwrap()), &mut || burst(|| plain.emit(&HIT))]);

    let [many, few] = medians(ROUNDS, [&mut idle_ticks(10_000), &mut idle_ticks(10)]);
    vec![
        ratio("dispatch_overhead", Target::AtMost(1.2), ("100 realistic handlers: ours", ours), ("kept state", bare)),
        ratio("fan_out", Target::AtLeast(1.8), ("100 tiny handlers: FnPtr::call", by_pointer), ("ours", tiny)),
        ratio("versus_lua", against_lua(Target::AtMost(1.0)), ("100 realistic handlers: ours", ours), (LUA, of_lua)),
        nanoseconds_each("handler_call_ns", "one realistic handler, of 100 that hear an event", ours, SUBSCRIBERS),
        ratio("idle_tick", Target::AtMost(1.5), ("1,000 updates: 10,000 timers", many), ("10 timers", few)),
    ]
}

fn idle_ticks(timers: usize) -> impl FnMut() -> Duration {
    let mut kernel =
        with_packs([format!("for n in 0..{timers} {{ after(1000000 + n, || record(1)); }}")]).build().unwrap();
    assert_eq!(kernel.status().timers, timers);
    move || timed(|| (0..1_000).for_each(|_| kernel.update(&mut 0, Duration::from_millis(16))))
}
