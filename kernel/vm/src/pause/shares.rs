//! Finds a payment that has crossed the wait without its statement: as a part of an amount, or as a turn of a loop.

use foldhash::HashSet;

use super::Stop;
use super::acts::{Act, Effect, Part};
use super::outline::split_outside;
use super::way::Blocks;

/// Whether both call one function that changes the game, and name the same things.
pub fn is_same_payment(one: &Act, other: &Act) -> bool {
    let strings = |text| str::split(text, '"').skip(1).step_by(2);
    one.effect == Effect::Changes && one.name == other.name && strings(&one.text).eq(strings(&other.text))
}

/// Payments that add up to as much as before, but are shared out in another way between both sides of the wait.
/// Returns one on the side that has less now, and one on the side that has more.
pub fn find_new_share<'a>(gone: &'a [Act], fresh: &'a [Act]) -> Option<(&'a Act<'a>, &'a Act<'a>)> {
    let total = |acts: &[Act], like: &Act, part: Part| {
        let payments = acts.iter().filter(|act| act.zone.part == part && is_same_payment(act, like));
        payments.map(|act| act.text.rsplit(", ").next()?.parse::<i64>().ok().map(i128::from)).sum::<Option<i128>>()
    };
    gone.iter().find_map(|was| {
        let other_side = match was.zone.part {
            Part::Behind => Part::Ahead,
            Part::Ahead => Part::Behind,
            _ => return None,
        };
        let is = fresh.iter().find(|is| is.zone.part == other_side && is_same_payment(was, is))?;
        let growth = |part| Some(total(fresh, was, part)? - total(gone, was, part)?);
        let (own, other) = (growth(was.zone.part)?, growth(other_side)?);
        (own != 0 && own + other == 0).then_some((was, is))
    })
}

/// A task finishes the list that its `for` started with. So if a last turn has been written out after the loop, it
/// would have that twice, and if such a one has been taken into the loop, never.
///
/// `repeated` has the name of each act of the old code, with how many of the loops around the wait it is in.
pub fn find_turn_outside<'a>(
    (old, gone): (&[&Stop], &'a [Act]),
    (new, fresh): (&[&Stop], &'a [Act]),
    repeated: &HashSet<(String, usize)>,
) -> Option<&'a Act<'a>> {
    turns_of_loops(old).into_iter().zip(turns_of_loops(new)).enumerate().find_map(|(depth, (was, is))| {
        let (acts, others) = if was? < is? { (gone, fresh) } else { (fresh, gone) };
        let is_a_turn = |act: &&Act| {
            let is_after_it = act.zone.part == Part::Ahead && act.zone.loops == depth;
            is_after_it && act.effect >= Effect::Changes && repeated.contains(&(act.name.clone(), depth + 1))
        };
        let is_edited = |act: &Act| {
            others.iter().any(|other| {
                other.zone == act.zone
                    && other.name == act.name
                    && other.statement.split('(').next() == act.statement.split('(').next()
            })
        };
        acts.iter().filter(is_a_turn).find(|act| was != is && !is_edited(act))
    })
}

/// For each loop around the wait, outermost first: how many turns it has, if its head says so.
fn turns_of_loops(stops: &[&Stop]) -> Vec<Option<i64>> {
    let of_head = |head: &str| {
        let (_, list) = head.strip_prefix("for ")?.split_once(" in ")?;
        if let Some(items) = list.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            return split_outside(items, ',').len().try_into().ok();
        }
        let (first, end) = list.split_once("..")?;
        let [first, last] = [first, end.trim_start_matches('=')].map(|it| it.trim().parse::<i64>().ok());
        last?.checked_sub(first?)?.checked_add(end.starts_with('=').into())
    };
    let of_stop = |stop: &&Stop| {
        let heads = Blocks::of(&stop.outline).loops_around(stop.statement).into_iter().rev();
        Vec::from_iter(heads.map(|head| of_head(stop.outline.statement(head))))
    };
    stops.iter().flat_map(of_stop).collect()
}
