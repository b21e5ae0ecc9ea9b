//! Finds races and reads of unwritten shared memory, by keeping each slot's last uses.
//!
//! Two uses are ordered if one thread made both, if a barrier of their block or a `sync` of their
//! warp lies between them, or if the earlier was followed by a `fence`.

use crate::error::{Error, Hazard, HazardKind, Result, SourceLocation};
use crate::kernel::Kernel;
use crate::plan::WARP;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::panic::Location;
use warpfit_device::__private::{Access, Observer};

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
    pub warp_syncs: u32,
}

impl Thread {
    /// An item of a kernel whose threads do not cooperate.
    pub(super) fn alone(item: usize, block: [usize; 3], thread: [usize; 3]) -> Self {
        Self { group: item, block, thread, ..Self::default() }
    }

    /// Whether all that this did is done before `later`, which runs after it here.
    fn precedes(&self, later: &Self) -> bool {
        let is_warp_synced =
            self.rank / WARP == later.rank / WARP && self.warp_syncs < later.warp_syncs;
        self.group == later.group
            && (self.rank == later.rank || self.barriers < later.barriers || is_warp_synced)
    }
}

#[derive(Clone, Copy)]
struct Use {
    by: Thread,
    access: Access,
    at: Site,
    time: u64,
}

/// A slot's last write, and enough of the uses since then to find one that a new use races with.
#[derive(Default)]
struct History {
    write: Option<Use>,
    since: Vec<Use>,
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
    /// Each group's threads that have fenced, as they were at their last fence, and its time.
    fences: RefCell<HashMap<usize, Vec<(Thread, u64)>>>,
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
            found: RefCell::default(),
        }
    }

    pub(super) fn switch_to(&self, thread: Thread) {
        self.running.set(thread);
    }

    pub(super) fn set_shared(&self, addresses: Range<usize>) {
        self.shared.replace(addresses);
    }

    /// The first hazard so far.
    pub(super) fn verdict(&self) -> Result<()> {
        self.found.take().map_or(Ok(()), Err)
    }

    fn is_ordered(&self, earlier: &Use, later: &Use) -> bool {
        let is_fenced = |fences: &Vec<(Thread, u64)>| {
            fences.iter().any(|(fencer, time)| *time > earlier.time && earlier.by.precedes(fencer))
        };
        earlier.by.precedes(&later.by)
            || self.fences.borrow().get(&earlier.by.group).is_some_and(is_fenced)
    }

    fn check(&self, history: &mut History, new: Use, is_shared: bool) -> Result<()> {
        let conflicts = |old: &&Use| {
            (old.access != new.access || new.access == Access::Write) && !self.is_ordered(old, &new)
        };
        if let Some(old) = history.write.iter().chain(&history.since).find(conflicts) {
            let memory = if is_shared { "shared" } else { "scattered" };
            let detail = format!(
                "{} a slot of {memory} memory there, and {} it at {}",
                describe(&new),
                describe(old),
                old.at
            );
            return Err(hazard(self.kernel, HazardKind::Race, new.at, Some(old.at), detail));
        }
        if new.access == Access::Write {
            *history = History { write: Some(new), since: Vec::new() };
        } else if is_shared && history.write.is_none() {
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
    }

    fn fence(&self) {
        let (fencer, mut fences) = (self.running.get(), self.fences.borrow_mut());
        let of_group = fences.entry(fencer.group).or_default();
        of_group.retain(|(earlier, _)| earlier.rank != fencer.rank);
        of_group.push((fencer, self.tick()));
    }
}

fn describe(Use { by, access, .. }: &Use) -> String {
    let verb = match access {
        Access::Read => "reads",
        Access::Write => "writes",
        Access::Atomic => "atomically uses",
    };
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
