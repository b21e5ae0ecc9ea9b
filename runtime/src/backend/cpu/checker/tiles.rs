//! Uses of tiles by the copy engine and the tensor cores, which last until something waits for them.
//!
//! They go by whole pieces. Threads' own uses of single elements are checked against each other as slots.

use super::clocks::{Agent, warp_of};
use super::{Checker, Use, describe, describe_as, hazard};
use crate::error::{HazardKind, Result};
use std::collections::HashMap;
use warpfit_device::__private::{Access, Queue};

/// By address.
pub(super) type Pieces = HashMap<usize, Piece>;

#[derive(Default)]
pub(super) struct Piece {
    load: Option<Work>,
    /// The last of each agent.
    reads: Vec<Work>,
    /// Each warp's last read and last write of an element.
    touches: Vec<Use>,
}

/// Work that a thread has started, and that has ended for those who know that its agent has come so far.
#[derive(Clone, Copy)]
struct Work {
    start: Use,
    end: (Agent, u64),
}

impl Checker {
    pub(super) fn load(&self, address: usize, start: Use, barrier: usize) -> Result<()> {
        self.with_piece(address, start, "loads", |piece| {
            self.follow_touches(piece, &start, "loads")?;
            let end = self.clocks.borrow_mut().load(barrier, start.time);
            *piece = Piece { load: Some(Work { start, end }), ..Piece::default() };
            Ok(())
        })
    }

    pub(super) fn read(&self, address: usize, start: Use, queue: Queue) -> Result<()> {
        let verb = if queue == Queue::Products { "multiplies" } else { "stores" };
        self.with_piece(address, start, verb, |piece| {
            if piece.load.is_none() && piece.touches.iter().all(|it| it.access != Access::Write) {
                let detail =
                    format!("{} a tile that nothing has written yet", describe_as(&start, verb));
                return Err(hazard(self.kernel, HazardKind::UnwrittenRead, start.at, None, detail));
            }
            self.follow_touches(piece, &start, verb)?;
            let end = self.clocks.borrow().open_batch(&start.by, queue);
            piece.reads.retain(|read| read.end.0 != end.0);
            piece.reads.push(Work { start, end });
            Ok(())
        })
    }

    pub(super) fn touch(&self, address: usize, new: Use) -> Result<()> {
        let verb = if new.access == Access::Write { "writes" } else { "reads" };
        self.with_piece(address, new, verb, |piece| {
            self.is_loaded.set(piece.load.is_some());
            piece
                .touches
                .retain(|old| (old.access, warp_of(&old.by)) != (new.access, warp_of(&new.by)));
            piece.touches.push(new);
            Ok(())
        })
    }

    /// Runs `record` if all work on the piece that conflicts with a `new` use is known to have ended.
    fn with_piece(
        &self,
        address: usize,
        new: Use,
        verb: &str,
        record: impl FnOnce(&mut Piece) -> Result<()>,
    ) -> Result<()> {
        let mut pieces = self.pieces.borrow_mut();
        let piece = pieces.entry(address).or_default();
        let goes_on = |work: &&Work| !self.clocks.borrow().knows(&new.by, work.end.0, work.end.1);
        let read = piece.reads.iter().filter(|_| new.access == Access::Write).find(goes_on);
        let (kind, what, Work { start, .. }) = match (piece.load.iter().find(goes_on), read) {
            (Some(load), _) => (HazardKind::NotArrived, "load into it", load),
            (_, Some(read @ Work { end: (Agent::Queue(_, Queue::Stores), _), .. })) => {
                (HazardKind::InUse, "store of it", read)
            }
            (_, Some(read)) => (HazardKind::InUse, "product of it", read),
            (None, None) => return record(piece),
        };
        let detail = format!(
            "{} a tile, and has not waited for the {what} that starts at {}",
            describe_as(&new, verb),
            start.at
        );
        Err(hazard(self.kernel, kind, new.at, Some(start.at), detail))
    }

    fn follow_touches(&self, piece: &Piece, new: &Use, verb: &str) -> Result<()> {
        let races = |old: &&Use| {
            (old.access == Access::Write || new.access == Access::Write)
                && !self.is_ordered(old, new)
        };
        piece.touches.iter().find(races).map_or(Ok(()), |old| {
            let detail = format!(
                "{} a tile there, and {} it at {}",
                describe_as(new, verb),
                describe(old),
                old.at
            );
            Err(hazard(self.kernel, HazardKind::Race, new.at, Some(old.at), detail))
        })
    }
}
