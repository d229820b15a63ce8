//! Packs that wait for each other. An optional dependency gives way; a cycle of required ones is refused.

use std::collections::HashMap;

use rekindle_sorted::Order;

use super::{PackId, Plan};

/// Of a longer cycle, a message names only so many packs.
const MOST_NAMED: usize = 20;

/// The packs that cannot be sorted. They are numbered in the order in which they give way.
struct Waits {
    ids: Vec<PackId>,
    /// For each pack, those that it waits for, and whether it requires them.
    awaited: Vec<Vec<(usize, bool)>>,
}

impl Plan {
    pub(super) fn break_cycles_and_sort(&mut self) {
        let mut ids = Vec::from_iter(self.sort());
        if ids.is_empty() {
            return;
        }
        ids.order_by_key(|id| self.wish_for(id));
        let numbers: HashMap<&PackId, usize> = ids.iter().zip(0..).collect();
        let awaited = |id: &PackId| {
            let named = self.packs[id].manifest.iter().flat_map(|manifest| &manifest.dependencies);
            named.filter_map(|(other, dependency)| Some((*numbers.get(other)?, !dependency.optional))).collect()
        };
        let mut waits = Waits { awaited: ids.iter().map(awaited).collect(), ids };

        let mut knots = waits.knots(&Vec::from_iter(0..waits.ids.len()));
        while let Some(knot) = knots.pop() {
            self.loosen(&mut waits, &knot);
            knots.append(&mut waits.knots(&knot));
        }
        for (id, dependants) in &mut self.named_by {
            dependants.retain(|dependant| !self.packs[dependant].loads_before.contains(id));
        }
        self.sort();
    }

    /// Takes at least one pack out of `knot`.
    fn loosen(&mut self, waits: &mut Waits, knot: &[usize]) {
        let is_inside = waits.marks(knot);
        let required =
            |pack: usize| waits.awaited[pack].iter().find(|(other, is_required)| *is_required && is_inside[*other]);
        if let Some(&pack) = knot.iter().find(|pack| required(**pack).is_none()) {
            let others = waits.awaited[pack].extract_if(.., |(other, _)| is_inside[*other]);
            if let Some(planned) = self.packs.get_mut(&waits.ids[pack]) {
                planned.loads_before.extend(others.map(|(other, _)| waits.ids[other].clone()));
            }
            return;
        }
        // Each of them needs another of them, so following them must come round.
        let (mut trail, mut place_in_trail) = (Vec::new(), vec![None; waits.ids.len()]);
        let mut next = knot.iter().copied().min_by_key(|pack| &waits.ids[*pack]);
        while let Some(pack) = next {
            if let Some(start) = place_in_trail[pack].replace(trail.len()) {
                trail.drain(..start);
                break;
            }
            trail.push(pack);
            next = required(pack).map(|(other, _)| *other);
        }
        self.refuse_cycle(&Vec::from_iter(trail.iter().map(|pack| waits.ids[*pack].clone())));
        trail.into_iter().for_each(|pack| waits.awaited[pack].clear());
    }

    fn refuse_cycle(&mut self, cycle: &[PackId]) {
        let rest = if cycle.len() > MOST_NAMED { " -> …" } else { "" };
        let named = cycle[..cycle.len().min(MOST_NAMED)].join(" -> ");
        let message = format!("dependency cycle: {named}{rest} -> {}", cycle[0]);
        for (id, next) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
            if let Some(pack) = self.packs.get_mut(id)
                && let Ok(manifest) = &pack.manifest
            {
                pack.manifest = Err(vec![manifest.error_at(next, message.clone())]);
            }
        }
    }
}

impl Waits {
    fn marks(&self, packs: &[usize]) -> Vec<bool> {
        let mut marks = vec![false; self.ids.len()];
        packs.iter().for_each(|pack| marks[*pack] = true);
        marks
    }

    /// The groups among `packs` in which each waits for all, directly or not. This is Tarjan's search
    /// for strongly connected components, with a stack of its own, since a chain of packs can be long.
    fn knots(&self, packs: &[usize]) -> Vec<Vec<usize>> {
        // A pack is open until its group is complete.
        let mut is_open = self.marks(packs);
        // For each pack that has been met: its place in `met`, and the earliest place that it leads back to.
        let (mut place, mut earliest) = (vec![None; self.ids.len()], vec![0; self.ids.len()]);
        let (mut met, mut knots) = (Vec::new(), Vec::new());
        for &first in packs {
            let mut way = Vec::from_iter(is_open[first].then_some((first, 0)));
            while let Some((pack, followed)) = way.pop() {
                let own_place = *place[pack].get_or_insert_with(|| {
                    earliest[pack] = met.len();
                    met.push(pack);
                    earliest[pack]
                });
                match self.awaited[pack].get(followed) {
                    // This dependency is looked at again, once all that it leads to has been.
                    Some(&(other, _)) if is_open[other] && place[other].is_none() => {
                        way.extend([(pack, followed), (other, 0)]);
                    }
                    Some(&(other, _)) => {
                        if is_open[other] {
                            earliest[pack] = earliest[pack].min(earliest[other]);
                        }
                        way.push((pack, followed + 1));
                    }
                    None if earliest[pack] == own_place => {
                        let mut group = met.split_off(own_place);
                        group.iter().for_each(|pack| is_open[*pack] = false);
                        group.order();
                        if group.len() > 1 || self.awaited[pack].iter().any(|(other, _)| *other == pack) {
                            knots.push(group);
                        }
                    }
                    None => {}
                }
            }
        }
        knots
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_packs_are_in_one_knot_if_each_leads_to_the_other() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in (1..10).cycle().take(500) {
            let mut some = |_| Vec::from_iter((0..random.usize(..3)).map(|_| (random.usize(..count), true)));
            let waits = Waits { ids: vec!["".into(); count], awaited: (0..count).map(&mut some).collect() };
            let leads_to = |from: usize, to: usize| {
                let step = |packs: &Vec<usize>| {
                    let next = packs.iter().flat_map(|pack| &waits.awaited[*pack]).map(|(other, _)| *other);
                    Some(Vec::from_iter(next))
                };
                std::iter::successors(Some(vec![from]), step).skip(1).take(count).any(|packs| packs.contains(&to))
            };
            let knots = waits.knots(&Vec::from_iter(0..count));
            for (one, other) in (0..count).flat_map(|one| (0..count).map(move |other| (one, other))) {
                let are_together = knots.iter().any(|knot| knot.contains(&one) && knot.contains(&other));
                assert_eq!(are_together, leads_to(one, other) && leads_to(other, one), "{:?}", waits.awaited);
            }
        }
    }
}
