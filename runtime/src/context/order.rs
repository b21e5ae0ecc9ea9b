//! Orders work between streams, from which memory each step reads and writes.
//!
//! Invariant: a submission runs after every earlier one that conflicts with it, on any stream.
//!
//! Each block of memory lists the streams that have used it. A stream waits for another only when
//! that list shows a conflict which it has not already waited past.

use super::BlockId;
use crate::backend::Queue;
use crate::error::Result;
use crate::kernel::Parameter;
use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) type StreamId = usize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Read,
    Write,
}

impl Access {
    /// What a kernel does with the view that it is given for a parameter.
    pub(crate) fn of(parameter: &Parameter) -> Self {
        if parameter.written.is_some() { Self::Write } else { Self::Read }
    }

    /// Lists a block for this access, unless it is listed for writing already.
    pub(crate) fn add_to(self, uses: &mut BTreeMap<BlockId, Self>, block: BlockId) {
        let listed = uses.entry(block).or_insert(self);
        *listed = self.max(*listed);
    }
}

/// The streams that have used a block.
pub(super) struct Uses(Vec<Use>);

impl Uses {
    /// With room for one stream, so that a launch need not allocate.
    pub(super) fn new() -> Self {
        Self(Vec::with_capacity(1))
    }
}

/// One stream's use of a block, by the numbers of its submissions.
struct Use {
    stream: StreamId,
    last: u64,
    last_write: u64,
    /// Other code was lent the block, and submits at a time that Warpfit does not see.
    is_lent: bool,
}

impl Use {
    /// The last submission that `access` must come after.
    fn conflict(&self, access: Access) -> u64 {
        if access == Access::Write { self.last } else { self.last_write }
    }
}

#[derive(Default)]
struct Timeline {
    /// `None` while the number is free for a new stream, whose submissions count on.
    queue: Option<Arc<dyn Queue>>,
    submitted: u64,
    /// All that was submitted under this number's earlier streams, which has finished.
    retired: u64,
    /// For each other stream, how much of its work this one has waited for.
    followed: Vec<u64>,
}

pub(super) struct Order(Vec<Timeline>);

impl Order {
    pub(super) const DEFAULT_STREAM: StreamId = 0;

    pub(super) fn new(default_queue: Arc<dyn Queue>) -> Self {
        Self(vec![Timeline { queue: Some(default_queue), ..Timeline::default() }])
    }

    pub(super) fn add(&mut self, queue: Arc<dyn Queue>) -> StreamId {
        let id = self.0.iter().position(|timeline| timeline.queue.is_none()).unwrap_or_else(|| {
            self.0.push(Timeline::default());
            self.0.len() - 1
        });
        self.0[id].queue = Some(queue);
        id
    }

    /// Frees the number of a stream that has finished its work.
    pub(super) fn retire(&mut self, id: StreamId) {
        let submitted = self.0[id].submitted;
        self.0[id] = Timeline { submitted, retired: submitted, ..Timeline::default() };
    }

    /// That of a stream which has not been retired.
    #[inline]
    pub(super) fn queue(&self, id: StreamId) -> &Arc<dyn Queue> {
        self.0[id].queue.as_ref().expect("a stream is retired when its last handle goes")
    }

    pub(super) fn queues(&self) -> impl Iterator<Item = (StreamId, &Arc<dyn Queue>)> {
        self.0.iter().enumerate().filter_map(|(id, timeline)| Some((id, timeline.queue.as_ref()?)))
    }

    /// The queues with work that `access` must come after.
    pub(super) fn conflicts<'a>(
        &'a self,
        Uses(uses): &'a Uses,
        access: Access,
    ) -> impl Iterator<Item = (StreamId, &'a Arc<dyn Queue>)> {
        let pending =
            uses.iter().filter(move |used| used.conflict(access) > self.0[used.stream].retired);
        pending.filter_map(|used| Some((used.stream, self.0[used.stream].queue.as_ref()?)))
    }

    /// Makes the submission that `stream` has just counted come after every conflicting use, and notes it.
    #[inline]
    pub(super) fn place(
        &mut self,
        stream: StreamId,
        Uses(uses): &mut Uses,
        access: Access,
    ) -> Result<()> {
        if !matches!(&uses[..], [only] if only.stream == stream) {
            self.cross(stream, uses, access)?;
        }
        let number = self.0[stream].submitted;
        uses[0].last = number;
        if access == Access::Write {
            uses[0].last_write = number;
        }
        Ok(())
    }

    /// Waits where need be, and leaves the stream's own use first in the list.
    #[cold]
    fn cross(&mut self, stream: StreamId, uses: &mut Vec<Use>, access: Access) -> Result<()> {
        let count = self.0.len();
        self.0[stream].followed.resize(count, 0);
        for used in uses.iter().filter(|used| used.stream != stream) {
            let (own, other) = (&self.0[stream], &self.0[used.stream]);
            let seen = if used.is_lent { 0 } else { own.followed[used.stream] };
            if used.conflict(access) > seen.max(other.retired)
                && let Some((queue, earlier)) = own.queue.as_ref().zip(other.queue.as_ref())
            {
                queue.follow(&**earlier)?;
                self.0[stream].followed[used.stream] = self.0[used.stream].submitted;
            }
        }
        if access == Access::Write {
            uses.retain(|used| used.stream == stream);
        }
        match uses.iter().position(|used| used.stream == stream) {
            Some(own) => uses.swap(0, own),
            None => uses.insert(0, Use { stream, last: 0, last_write: 0, is_lent: false }),
        }
        Ok(())
    }

    /// As [`place`](Self::place), for work that other code is about to submit.
    pub(super) fn lend(&mut self, stream: StreamId, uses: &mut Uses, access: Access) -> Result<()> {
        self.count_submission(stream);
        self.place(stream, uses, access)?;
        uses.0[0].is_lent = true;
        Ok(())
    }

    /// As [`lend`](Self::lend), for work that goes into a graph. A wait that goes there too orders nothing
    /// else, so no other use is forgotten.
    pub(super) fn capture(
        &mut self,
        stream: StreamId,
        uses: &mut Uses,
        access: Access,
    ) -> Result<()> {
        let mut others = self.conflicts(uses, access).filter(|&(other, _)| other != stream);
        others.try_for_each(|(_, earlier)| self.queue(stream).follow(&**earlier))?;
        drop(others);
        let mut own = Uses(uses.0.extract_if(.., |used| used.stream == stream).collect());
        self.lend(stream, &mut own, access)?;
        uses.0.splice(..0, own.0);
        Ok(())
    }

    #[inline]
    pub(super) fn count_submission(&mut self, stream: StreamId) {
        self.0[stream].submitted += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::Access::{Read, Write};
    use super::*;
    use crate::backend::fake::Fake;

    /// Streams `a`, `b` and `c`, which are numbers 0, 1 and 2.
    fn three_streams() -> (Order, Arc<Fake>) {
        let fake = Arc::new(Fake::with_memory(0));
        let mut order = Order::new(fake.queue("a"));
        assert_eq!(["b", "c"].map(|name| order.add(fake.queue(name))), [1, 2]);
        (order, fake)
    }

    fn submit(order: &mut Order, stream: StreamId, uses: &mut Uses, access: Access) {
        order.count_submission(stream);
        order.place(stream, uses, access).unwrap();
    }

    /// The waits that each submission adds, when all use one block.
    fn waits<const N: usize>(submissions: [(StreamId, Access); N]) -> [String; N] {
        let ((mut order, fake), mut uses) = (three_streams(), Uses::new());
        submissions.map(|(stream, access)| {
            submit(&mut order, stream, &mut uses, access);
            fake.calls().join(", ")
        })
    }

    #[test]
    fn a_read_waits_once_for_a_write_and_never_for_a_read() {
        assert_eq!(
            waits([(0, Write), (1, Read), (1, Read), (2, Read), (0, Read)]),
            ["", "b follows a", "", "c follows a", ""]
        );
    }

    #[test]
    fn a_write_waits_for_every_reader_and_then_stands_for_them() {
        assert_eq!(
            waits([(0, Read), (1, Read), (2, Write), (0, Write)]),
            ["", "", "c follows b, c follows a", "a follows c"]
        );
    }

    #[test]
    fn a_new_stream_takes_a_retired_number_and_none_of_its_work() {
        let ((mut order, fake), mut uses) = (three_streams(), Uses::new());
        submit(&mut order, 1, &mut uses, Write);
        assert_eq!(order.conflicts(&uses, Read).count(), 1);
        order.retire(1);
        assert_eq!(order.add(fake.queue("d")), 1);
        assert_eq!(order.conflicts(&uses, Read).count(), 0);
        submit(&mut order, 0, &mut uses, Write);
        assert!(fake.calls().is_empty());
    }

    #[test]
    fn a_wait_in_a_graph_does_not_stand_for_one_outside_it() {
        let ((mut order, fake), mut uses) = (three_streams(), Uses::new());
        submit(&mut order, 0, &mut uses, Write);
        order.capture(1, &mut uses, Write).unwrap();
        submit(&mut order, 1, &mut uses, Read);
        assert_eq!(fake.calls(), ["b follows a"; 2]);
    }

    #[test]
    fn lent_memory_is_waited_for_every_time() {
        let ((mut order, fake), mut uses) = (three_streams(), Uses::new());
        order.lend(0, &mut uses, Write).unwrap();
        (0..2).for_each(|_| submit(&mut order, 1, &mut uses, Read));
        assert_eq!(fake.calls(), ["b follows a"; 2]);
    }
}
