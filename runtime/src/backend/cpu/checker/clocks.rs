//! What each warp knows to have happened, through a pipeline's barriers and its own waits.
//!
//! A warp's lanes always meet before one arrives for them, so they share one clock.

use super::{Thread, Use};
use crate::plan::WARP;
use std::collections::HashMap;
use warpfit_device::__private::Queue;

/// A block's number, and a warp's in it.
pub(super) type WarpId = (usize, usize);

/// What does things in an order of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Agent {
    /// It counts the checker's time.
    Warp(WarpId),
    /// The loads that end at this barrier. It counts that time too.
    Loads(usize),
    /// A warp's products or stores. It counts batches.
    Queue(WarpId, Queue),
}

/// How far each agent is known to have come.
#[derive(Clone, Default)]
struct Clock(HashMap<Agent, u64>);

impl Clock {
    fn advance(&mut self, agent: Agent, count: u64) {
        let own = self.0.entry(agent).or_default();
        *own = count.max(*own);
    }

    fn learn(&mut self, other: &Self) {
        other.0.iter().for_each(|(&agent, &count)| self.advance(agent, count));
    }
}

#[derive(Default)]
struct Barrier {
    /// What those know who have arrived so far.
    gathered: Clock,
    /// The same, when its last phase ended.
    released: Clock,
    /// The warps that have learnt that.
    passed: Vec<WarpId>,
}

#[derive(Default)]
pub(super) struct Clocks {
    warps: HashMap<WarpId, Clock>,
    barriers: HashMap<usize, Barrier>,
    committed: HashMap<Agent, u64>,
}

pub(super) fn warp_of(thread: &Thread) -> WarpId {
    (thread.group, thread.rank / WARP)
}

impl Clocks {
    pub(super) fn knows(&self, thread: &Thread, agent: Agent, count: u64) -> bool {
        self.warps.get(&warp_of(thread)).and_then(|clock| clock.0.get(&agent)) >= Some(&count)
    }

    pub(super) fn knows_of(&self, thread: &Thread, earlier: &Use) -> bool {
        self.knows(thread, Agent::Warp(warp_of(&earlier.by)), earlier.time)
    }

    /// A load that starts now has ended for those who pass the barrier's next phase.
    pub(super) fn load(&mut self, barrier: usize, time: u64) -> (Agent, u64) {
        self.barriers.entry(barrier).or_default().gathered.advance(Agent::Loads(barrier), time);
        (Agent::Loads(barrier), time)
    }

    /// The batch that work of this warp's joins.
    pub(super) fn open_batch(&self, thread: &Thread, queue: Queue) -> (Agent, u64) {
        let agent = Agent::Queue(warp_of(thread), queue);
        (agent, self.committed.get(&agent).map_or(1, |batches| batches + 1))
    }

    /// A warp's first lane speaks for all, here and in [`wait`](Self::wait).
    pub(super) fn commit(&mut self, thread: &Thread, queue: Queue) {
        if thread.rank.is_multiple_of(WARP) {
            self.committed.extend([self.open_batch(thread, queue)]);
        }
    }

    pub(super) fn wait(&mut self, thread: &Thread, queue: Queue, pending: usize) {
        if thread.rank.is_multiple_of(WARP) {
            let (agent, open) = self.open_batch(thread, queue);
            self.warps
                .entry(warp_of(thread))
                .or_default()
                .advance(agent, (open - 1).saturating_sub(pending as u64));
        }
    }

    pub(super) fn arrive(&mut self, thread: &Thread, time: u64, barrier: usize, is_last: bool) {
        let barrier = self.barriers.entry(barrier).or_default();
        barrier.gathered.learn(self.warps.entry(warp_of(thread)).or_default());
        barrier.gathered.advance(Agent::Warp(warp_of(thread)), time);
        if is_last {
            (barrier.released, barrier.passed) = (barrier.gathered.clone(), Vec::new());
        }
    }

    pub(super) fn pass(&mut self, thread: &Thread, barrier: usize) {
        let (barrier, warp) = (self.barriers.entry(barrier).or_default(), warp_of(thread));
        if !barrier.passed.contains(&warp) {
            barrier.passed.push(warp);
            self.warps.entry(warp).or_default().learn(&barrier.released);
        }
    }

    /// All of a block's warps learn what any of them knows.
    pub(super) fn meet(&mut self, group: usize) {
        let mut all = Clock::default();
        self.warps.iter().filter(|(warp, _)| warp.0 == group).for_each(|(_, own)| all.learn(own));
        if !all.0.is_empty() {
            self.warps.extend((0..1024 / WARP).map(|warp| ((group, warp), all.clone())));
        }
    }
}
