//! Copies from `start_copy`, which write their slots only when the thread waits for them.

use super::{Checker, Thread, Use};
use std::collections::{HashMap, VecDeque};

/// By block and thread.
#[derive(Default)]
pub(super) struct Copies(HashMap<(usize, usize), Batches>);

/// The addresses of the slots that one thread's copies are on their way to.
#[derive(Default)]
struct Batches {
    committed: VecDeque<Vec<usize>>,
    open: Vec<usize>,
}

impl Copies {
    fn of(&mut self, thread: &Thread) -> &mut Batches {
        self.0.entry((thread.group, thread.rank)).or_default()
    }

    pub(super) fn commit(&mut self, thread: &Thread) {
        let batches = self.of(thread);
        batches.committed.push_back(std::mem::take(&mut batches.open));
    }
}

impl Checker {
    /// The running thread has just written these slots.
    pub(super) fn start_copy(&self, addresses: impl Iterator<Item = usize>) {
        for address in addresses.filter(|address| self.shared.borrow().contains(address)) {
            self.slots.borrow_mut().entry(address).or_default().1.is_arriving = true;
            self.copies.borrow_mut().of(&self.running.get()).open.push(address);
        }
    }

    /// The writes count as made now, so other threads need a barrier after this.
    pub(super) fn wait_for_copies(&self, pending: usize) {
        let (by, mut copies, mut slots) =
            (self.running.get(), self.copies.borrow_mut(), self.slots.borrow_mut());
        let batches = &mut copies.of(&by).committed;
        for address in batches.drain(..batches.len().saturating_sub(pending)).flatten() {
            let history = &mut slots.entry(address).or_default().1;
            history.write = history.write.map(|write| Use { by, time: self.tick(), ..write });
            history.is_arriving = false;
        }
    }
}
