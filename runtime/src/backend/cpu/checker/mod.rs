//! Finds races and reads of unwritten shared memory, by keeping each slot's last uses.
//!
//! Two uses are ordered if one thread made both, if a barrier of their block or a `sync` of both their
//! lanes lies between them, if the earlier was followed by a `fence`, or if a pipeline's barriers lead
//! from one to the other.

mod clocks;
mod copies;
mod tiles;

use crate::error::{Error, Hazard, HazardKind, Result, SourceLocation};
use crate::kernel::Kernel;
use crate::plan::WARP;
use clocks::Clocks;
use copies::Copies;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::panic::Location;
use tiles::Pieces;
use warpfit_device::__private::{Access, Event, Observer, Queue};
use warpfit_device::atomic::Scope;

type Site = &'static Location<'static>;

/// The running thread, and how far its block and warp have come.
#[derive(Clone, Copy, Default)]
pub(super) struct Thread {
    /// The threads that can wait for each other have the same number here.
    pub group: usize,
    pub rank: usize,
    pub block: [usize; 3],
    pub thread: [usize; 3],
    pub barriers: u32,
    pub lane_syncs: LaneSyncs,
}

/// How often a thread has met its group of 2 lanes, of 4, and so on up to its warp.
#[derive(Clone, Copy, Default)]
pub(super) struct LaneSyncs([u32; WARP.ilog2() as usize]);

impl LaneSyncs {
    /// The smaller groups within that one have met too.
    pub(super) fn count(&mut self, lanes: usize) {
        self.0[..lanes.ilog2() as usize].iter_mut().for_each(|count| *count += 1);
    }
}

impl Thread {
    /// An item of a kernel whose threads do not cooperate.
    pub(super) fn alone(item: usize, block: [usize; 3], thread: [usize; 3]) -> Self {
        Self { group: item, block, thread, ..Self::default() }
    }

    /// Whether all that this did is done before `later`, which runs after it here.
    fn precedes(&self, later: &Self) -> bool {
        let is_synced = |smallest: u32| {
            let [own, later] = [self, later].map(|it| it.lane_syncs.0.get(smallest as usize));
            own < later
        };
        self.group == later.group
            && (self.barriers < later.barriers
                || (self.rank ^ later.rank).checked_ilog2().is_none_or(is_synced))
    }
}

#[derive(Clone, Copy)]
struct Use {
    by: Thread,
    access: Access,
    at: Site,
    time: u64,
}

impl Use {
    /// Whether the two need something to order them.
    fn conflicts_with(&self, other: &Self) -> bool {
        match (self.access, other.access) {
            (Access::Read, Access::Read) | (Access::Atomic, Access::Atomic) => false,
            (Access::Atomic | Access::BlockAtomic, Access::Atomic | Access::BlockAtomic) => {
                self.by.group != other.by.group
            }
            _ => true,
        }
    }
}

struct Fence {
    by: Thread,
    time: u64,
    is_for_block: bool,
}

/// A slot's last write, and enough of the uses since then to find one that a new use races with.
#[derive(Default)]
struct History {
    write: Option<Use>,
    since: Vec<Use>,
    /// Whether that write is a copy which has not been waited for.
    is_arriving: bool,
}

/// How many unordered reads, and atomic uses, are kept: the first few and the newest.
const KEPT: usize = 4;

pub(super) struct Checker {
    kernel: &'static Kernel,
    running: Cell<Thread>,
    shared: RefCell<Range<usize>>,
    clock: Cell<u64>,
    /// By address. Shared memory has a block's number beside it, since blocks reuse addresses.
    slots: RefCell<HashMap<usize, (Option<usize>, History)>>,
    /// Each group's threads that have fenced, with the last fence of each scope.
    fences: RefCell<HashMap<usize, Vec<Fence>>>,
    copies: RefCell<Copies>,
    clocks: RefCell<Clocks>,
    pieces: RefCell<Pieces>,
    /// Whether the next access is to a tile that the copy engine has filled.
    is_loaded: Cell<bool>,
    found: RefCell<Option<Error>>,
}

impl Checker {
    pub(super) fn new(kernel: &'static Kernel) -> Self {
        Self {
            kernel,
            running: Cell::default(),
            shared: RefCell::default(),
            clock: Cell::new(0),
            slots: RefCell::default(),
            fences: RefCell::default(),
            copies: RefCell::default(),
            clocks: RefCell::default(),
            pieces: RefCell::default(),
            is_loaded: Cell::new(false),
            found: RefCell::default(),
        }
    }

    pub(super) fn switch_to(&self, thread: Thread) {
        self.running.set(thread);
    }

    pub(super) fn set_shared(&self, addresses: Range<usize>) {
        self.shared.replace(addresses);
    }

    /// New blocks start, which may have the addresses of those that have ended.
    pub(super) fn start_blocks(&self) {
        self.copies.take();
        self.clocks.take();
        self.pieces.take();
    }

    /// All of a block's threads have met.
    pub(super) fn pass_barrier(&self, group: usize) {
        self.clocks.borrow_mut().meet(group);
    }

    /// The first hazard so far.
    pub(super) fn verdict(&self) -> Result<()> {
        self.found.take().map_or(Ok(()), Err)
    }

    fn is_ordered(&self, earlier: &Use, later: &Use) -> bool {
        let is_fenced = |fences: &Vec<Fence>| {
            let mut seen =
                fences.iter().filter(|it| !it.is_for_block || it.by.group == later.by.group);
            seen.any(|fence| fence.time > earlier.time && earlier.by.precedes(&fence.by))
        };
        earlier.by.precedes(&later.by)
            || self.clocks.borrow().knows_of(&later.by, earlier)
            || self.fences.borrow().get(&earlier.by.group).is_some_and(is_fenced)
    }

    fn check(&self, history: &mut History, new: Use, is_shared: bool) -> Result<()> {
        if let Some(copy) = history.write.filter(|_| history.is_arriving) {
            let detail = format!(
                "{} a slot, and nothing has waited for the copy into it that starts at {}",
                describe(&new),
                copy.at
            );
            return Err(hazard(self.kernel, HazardKind::NotArrived, new.at, Some(copy.at), detail));
        }
        let conflicts = |old: &&Use| old.conflicts_with(&new) && !self.is_ordered(old, &new);
        if let Some(old) = history.write.iter().chain(&history.since).find(conflicts) {
            let memory = if is_shared { "shared" } else { "scattered" };
            let is_past_its_scope = old.by.block != new.by.block
                && [old.access, new.access].contains(&Access::BlockAtomic);
            let note = match is_past_its_scope {
                true => {
                    "\n  note: `Scope::Block` holds within one block; `.atomic()` holds across them"
                }
                false => "",
            };
            let detail = format!(
                "{} a slot of {memory} memory there, and {} it at {}{note}",
                describe(&new),
                describe(old),
                old.at
            );
            return Err(hazard(self.kernel, HazardKind::Race, new.at, Some(old.at), detail));
        }
        if new.access == Access::Write {
            *history = History { write: Some(new), ..History::default() };
        } else if is_shared && history.write.is_none() && !self.is_loaded.get() {
            let detail = format!("{} a slot that no thread has written yet", describe(&new));
            return Err(hazard(self.kernel, HazardKind::UnwrittenRead, new.at, None, detail));
        } else {
            history.since.retain(|old| old.access != new.access || !old.by.precedes(&new.by));
            let mut alike =
                history.since.iter().enumerate().filter(|(_, old)| old.access == new.access);
            if let Some((newest, _)) = alike.nth(KEPT - 1) {
                history.since.remove(newest);
            }
            history.since.push(new);
        }
        Ok(())
    }

    fn tick(&self) -> u64 {
        self.clock.set(self.clock.get() + 1);
        self.clock.get()
    }
}

impl Observer for Checker {
    fn access(&self, access: Access, address: usize, len: usize, align: usize, at: Site) {
        let new = Use { by: self.running.get(), access, at, time: self.tick() };
        let owner = self.shared.borrow().contains(&address).then_some(new.by.group);
        for piece in (address..address + len).step_by(align) {
            let mut slots = self.slots.borrow_mut();
            let slot = slots.entry(piece).or_default();
            if slot.0 != owner {
                *slot = (owner, History::default());
            }
            if let Err(hazard) = self.check(&mut slot.1, new, owner.is_some()) {
                self.found.borrow_mut().get_or_insert(hazard);
            }
        }
        self.is_loaded.set(false);
    }

    fn event(&self, event: Event, at: Site) {
        let (by, time) = (self.running.get(), self.tick());
        let used = |access| Use { by, access, at, time };
        let clocks = || self.clocks.borrow_mut();
        let mut outcome = Ok(());
        match event {
            Event::StartCopy { address, len, align } => {
                self.start_copy((address..address + len).step_by(align))
            }
            Event::Commit(Queue::Copies) => self.copies.borrow_mut().commit(&by),
            Event::Wait { queue: Queue::Copies, pending } => self.wait_for_copies(pending),
            Event::Commit(queue) => clocks().commit(&by, queue),
            Event::Wait { queue, pending } => clocks().wait(&by, queue, pending),
            Event::Arrive { barrier, is_last } => clocks().arrive(&by, time, barrier, is_last),
            Event::Pass { barrier } => clocks().pass(&by, barrier),
            Event::Load { piece, barrier } => {
                outcome = self.load(piece, used(Access::Write), barrier)
            }
            Event::Read { piece, by: queue } => {
                outcome = self.read(piece, used(Access::Read), queue)
            }
            Event::Touch { piece, is_write: true } => {
                outcome = self.touch(piece, used(Access::Write))
            }
            Event::Touch { piece, is_write: false } => {
                outcome = self.touch(piece, used(Access::Read))
            }
        }
        if let Err(hazard) = outcome {
            self.found.borrow_mut().get_or_insert(hazard);
        }
    }

    fn fence(&self, scope: Option<Scope>) {
        let (by, is_for_block) = (self.running.get(), scope == Some(Scope::Block));
        let mut fences = self.fences.borrow_mut();
        let of_group = fences.entry(by.group).or_default();
        of_group
            .retain(|earlier| (earlier.by.rank, earlier.is_for_block) != (by.rank, is_for_block));
        of_group.push(Fence { by, time: self.tick(), is_for_block });
    }
}

fn describe(used: &Use) -> String {
    let verb = match used.access {
        Access::Read => "reads",
        Access::Write => "writes",
        Access::Atomic | Access::BlockAtomic => "atomically uses",
    };
    describe_as(used, verb)
}

fn describe_as(Use { by, .. }: &Use, verb: &str) -> String {
    format!("thread {} of block {} {verb}", triple(by.thread), triple(by.block))
}

pub(super) fn triple([x, y, z]: [usize; 3]) -> String {
    format!("({x}, {y}, {z})")
}

pub(super) fn hazard(
    kernel: &Kernel,
    kind: HazardKind,
    at: Site,
    other: Option<Site>,
    detail: String,
) -> Error {
    let (location, other_location) = (SourceLocation::of(at), other.map(SourceLocation::of));
    Error::Hazard(Box::new(Hazard { kernel: kernel.name, kind, location, other_location, detail }))
}
