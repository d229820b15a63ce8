use super::*;

impl Code for &'static str {
    fn is_same(&self, other: &Self) -> bool {
        self == other
    }
}

/// Plays updates, which spaces separate. In each, `.` is a call that succeeds, `x` one that fails,
/// and `T` one that runs out of time.
fn play(limit: u32, updates: &str) -> Option<OffReason> {
    let (mut health, vitals) = (Health::new(limit), Vitals::default());
    let mut told = Vec::new();
    for calls in updates.split(' ') {
        for call in calls.chars() {
            match call {
                'x' => told.extend(health.failed(&vitals, &"f", RecordKey::Handler, Failure::Error)),
                'T' => told.extend(health.failed(&vitals, &"f", RecordKey::Handler, Failure::Overrun)),
                _ => health.succeeded(&vitals),
            }
        }
        told.extend(health.finish_update().into_iter().map(|(_, reason)| reason));
    }
    assert_eq!(told, Vec::from_iter(vitals.off_reason()), "it is told exactly once");
    vitals.off_reason()
}

#[test]
fn an_update_counts_once_and_only_if_all_of_its_calls_failed() {
    assert_eq!(play(2, "xxxxxx"), None);
    assert_eq!(play(1, "xx. .xx x.x"), None);
    assert_eq!(play(1, ".x"), None);
    assert_eq!(play(2, "xx xx xx"), Some(OffReason::Failed { times: 2, of_last: 2 }));
}

#[test]
fn the_window_is_twice_the_limit_and_holds_only_updates_with_a_call() {
    assert_eq!(play(2, "x . . x"), Some(OffReason::Failed { times: 2, of_last: 4 }));
    assert_eq!(play(2, "x . . . x"), None);
    assert_eq!(play(3, "x . . . x x"), Some(OffReason::Failed { times: 3, of_last: 6 }));
    assert_eq!(play(2, "x         x"), Some(OffReason::Failed { times: 2, of_last: 2 }));
}

#[test]
fn every_overrun_counts_until_long_after() {
    assert_eq!(play(3, "T.T.T.T"), Some(OffReason::Overran { times: 3 }));
    assert_eq!(play(2, &format!(". T {}T", ". ".repeat(999))), Some(OffReason::Overran { times: 2 }));
    assert_eq!(play(2, &format!(". T {}T", ". ".repeat(1_000))), None);
}

#[test]
fn handlers_made_from_one_code_share_a_record_until_it_is_reset() {
    let mut health = Health::new(2);
    for _ in 0..2 {
        health.failed(&Vitals::default(), &"f", RecordKey::Code, Failure::Error);
        health.finish_update();
    }
    let (same, other) = (Vitals::default(), Vitals::default());
    health.share_record(&same, &"f");
    health.share_record(&other, &"g");
    assert!(same.off_reason().is_some() && other.off_reason().is_none());
    assert_eq!(health.code_switched_off().count(), 1);
    health.forget(|code| *code == "g");
    health.reset_failures();
    assert_eq!((same.off_reason(), health.code_switched_off().count()), (None, 0));
}

#[test]
fn slow_code_is_noted_once_for_each_load() {
    let mut health = Health::new(5);
    assert_eq!([health.note_slow(&"f"), health.note_slow(&"f"), health.note_slow(&"g")], [true, false, true]);
    health.forget(|code| *code == "f");
    assert_eq!([health.note_slow(&"f"), health.note_slow(&"g")], [true, false]);
}
