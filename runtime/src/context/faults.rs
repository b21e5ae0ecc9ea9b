//! Which kernels a fault may be put down to, and whether one has ended the context.
//!
//! Invariant: the first lost context is the one that every later call reports. Its suspects are the
//! kernels that were launched since the device was last known to have finished.

use crate::error::Error;
use crate::kernel::Kernel;

/// How many different kernels a lost context names.
const SUSPECTS: usize = 32;

pub(super) struct Faults {
    lost: Option<Error>,
    in_flight: Vec<&'static Kernel>,
    launches: Launches,
}

/// How many launches there had been at some time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Launches(u64);

impl Faults {
    pub(super) fn new() -> Self {
        Self { lost: None, in_flight: Vec::with_capacity(SUSPECTS), launches: Launches(0) }
    }

    #[inline]
    pub(super) fn lost(&self) -> Option<&Error> {
        self.lost.as_ref()
    }

    #[inline]
    pub(super) fn note_launch(&mut self, kernel: &'static Kernel) {
        self.launches.0 += 1;
        if !self.in_flight.iter().any(|&known| std::ptr::eq(known, kernel)) {
            if self.in_flight.len() == SUSPECTS {
                self.in_flight
                    .remove(self.in_flight.iter().position(|known| !known.is_unsafe).unwrap_or(0));
            }
            self.in_flight.push(kernel);
        }
    }

    pub(super) fn launches(&self) -> Launches {
        self.launches
    }

    /// Those `launches` have finished. That clears no suspect if there have been more since.
    pub(super) fn note_finished(&mut self, launches: Launches) {
        if self.launches == launches {
            self.in_flight.clear();
        }
    }

    /// Adds the suspects to a lost context, and keeps it. Any other error stays as it is.
    #[cold]
    pub(super) fn explain(&mut self, error: Error) -> Error {
        let Error::ContextLost { device, fault, .. } = error else { return error };
        self.in_flight.sort_by_key(|kernel| !kernel.is_unsafe);
        let suspects = self.in_flight.iter().map(|kernel| kernel.name).collect();
        self.lost.get_or_insert(Error::ContextLost { device, fault, suspects }).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::fake::kernel;

    fn lose(faults: &mut Faults, fault: &str) -> (String, Vec<&'static str>) {
        let (device, fault, suspects) = (String::new(), fault.into(), Vec::new());
        match faults.explain(Error::ContextLost { device, fault, suspects }) {
            Error::ContextLost { fault, suspects, .. } => (fault, suspects),
            other => panic!("{other}"),
        }
    }

    #[test]
    fn only_the_first_loss_is_kept_and_no_other_error() {
        let mut faults = Faults::new();
        assert!(matches!(faults.explain(Error::NoDevice), Error::NoDevice));
        assert!(faults.lost().is_none());
        assert_eq!([lose(&mut faults, "first").0, lose(&mut faults, "second").0], ["first"; 2]);
        assert!(faults.lost().is_some());
    }

    #[test]
    fn a_wait_clears_the_suspects_unless_a_launch_came_meanwhile() {
        let mut faults = Faults::new();
        faults.note_launch(kernel("finished", &[]));
        faults.note_finished(faults.launches());
        let before = faults.launches();
        faults.note_launch(kernel("running", &[]));
        faults.note_finished(before);
        assert_eq!(lose(&mut faults, "").1, ["running"]);
    }

    #[test]
    fn an_unsafe_kernel_comes_first_and_outlasts_any_number_of_safe_ones() {
        let (mut faults, raw) = (Faults::new(), kernel("raw", &[]));
        raw.is_unsafe = true;
        faults.note_launch(kernel("safe", &[]));
        faults.note_launch(raw);
        (0..100).for_each(|_| faults.note_launch(kernel("safe", &[])));
        let suspects = lose(&mut faults, "").1;
        assert_eq!((suspects[0], suspects.len()), ("raw", SUSPECTS));
    }
}
