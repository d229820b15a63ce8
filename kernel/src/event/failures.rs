//! The handlers that have failed because of a test or hook, and which of those a test has expected.
//!
//! A test calls `use_item(…)`, the host calls the item's handler, that throws, and the host returns
//! the error, which the test catches. Those are two faults, since the host makes a new one from its
//! own error type. They are linked here, so that expecting the second covers the first and no other.

use crate::Diagnostic;

const KEPT: usize = 100;

#[derive(Default)]
pub(crate) struct Failures {
    noted: Vec<Noted>,
    /// The id of the fault that the running host function was last given.
    given_to_host: Option<u64>,
}

struct Noted {
    problem: Diagnostic,
    /// The id of the fault in which a host function has passed it on.
    passed_on_as: Option<u64>,
}

impl Failures {
    pub fn note(&mut self, problem: Diagnostic) {
        if self.noted.len() < KEPT {
            self.noted.push(Noted { problem, passed_on_as: None });
        }
    }

    pub fn take(&mut self) -> Vec<Diagnostic> {
        self.noted.drain(..).map(|noted| noted.problem).collect()
    }

    pub fn give_to_host(&mut self, problem: &Diagnostic) {
        self.given_to_host = problem.fault().map(|fault| fault.id);
    }

    /// A host function has returned, perhaps with a fault of this id and text.
    pub fn host_returned(&mut self, fault: Option<(u64, String)>) {
        let (Some(given), Some((id, text))) = (self.given_to_host.take(), fault) else { return };
        let noted = self.noted.iter_mut().find(|noted| noted.problem.fault().is_some_and(|fault| fault.id == given));
        // The host may have ignored the handler's failure, and have failed for a reason of its own.
        if let Some(noted) = noted.filter(|noted| text.contains(&noted.problem.message)) {
            noted.passed_on_as = Some(id);
        }
    }

    /// Forgets the failure with this id, which has been thrown in the test itself.
    pub fn withdraw(&mut self, id: u64) {
        self.noted.retain(|noted| noted.problem.fault().is_none_or(|it| it.id != id || !it.kind.can_be_expected()));
    }

    /// Forgets the failures that were passed on, from handler to handler, to end as the fault `id`.
    pub fn excuse(&mut self, mut id: u64) {
        while let Some(index) = self.noted.iter().position(|noted| noted.passed_on_as == Some(id)) {
            let Some(fault) = self.noted[index].problem.fault().filter(|it| it.kind.can_be_expected()) else { return };
            self.noted.remove(index);
            id = fault.id;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rekindle_vm::diagnostic::FaultKind;

    fn fail(failures: &mut Failures, id: u64, kind: FaultKind, host_says: Option<&str>) {
        let problem = Diagnostic::error("no").with_fault(id, kind);
        failures.note(problem.clone());
        failures.give_to_host(&problem);
        failures.host_returned(host_says.map(|text| (id + 1, text.to_owned())));
    }

    #[test]
    fn expecting_a_fault_covers_those_that_led_to_it_and_no_other() {
        let mut failures = Failures::default();
        fail(&mut failures, 10, FaultKind::Thrown, None);
        failures.host_returned(Some((11, "no".into())));
        fail(&mut failures, 20, FaultKind::Thrown, Some("out of gold"));
        fail(&mut failures, 30, FaultKind::NotFound, Some("use: no"));
        fail(&mut failures, 40, FaultKind::Thrown, Some("use: no"));
        fail(&mut failures, 41, FaultKind::Refused, Some("use: no"));
        for id in [11, 21, 31, 42] {
            failures.excuse(id);
        }
        assert_eq!(Vec::from_iter(failures.take().iter().map(|it| it.fault().unwrap().id)), [10, 20, 30]);
    }

    #[test]
    fn failures_are_kept_up_to_a_limit_and_taken_once() {
        let mut failures = Failures::default();
        for number in 0..=KEPT {
            failures.note(Diagnostic::error(number.to_string()));
        }
        let taken = failures.take();
        assert_eq!((taken.len(), &*taken[0].message), (KEPT, "0"));
        assert_eq!(failures.take(), []);
    }
}
