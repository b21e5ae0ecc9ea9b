//! One thread of a block, as a coroutine.

use super::memory::BlockMemory;
use crate::backend::Launch;
use crate::error::{Error, Result};
use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};
use std::panic::Location;
use std::sync::{Mutex, PoisonError};
use warpfit_device::__private::{Arguments, Lanes, Peers, Position, Scheduler, WarpCall, Work};

/// Only the pages that a thread touches are ever backed.
const STACK_BYTES: usize = 1 << 20;

pub(super) type Site = &'static Location<'static>;

/// Why a thread has stopped.
#[derive(Clone, Copy)]
pub(super) enum Wait {
    Barrier {
        vote: bool,
        at: Site,
    },
    Warp {
        call: WarpCall,
        /// How many make the call together.
        lanes: usize,
        word: u32,
        at: Site,
    },
    /// A poll has failed. If it was the first of its loop, the thread has got somewhere.
    Poll {
        is_first: bool,
        /// Whether only a thread of its own cluster can end the wait.
        is_local: bool,
        at: Site,
    },
}

/// What a thread goes on with.
#[derive(Clone, Copy)]
pub(super) enum Answer {
    Nothing,
    Votes(u32),
    /// The lanes stay where they are until all the warp's threads have been resumed.
    Lanes(*const Lanes),
}

pub(super) type Fiber = Coroutine<Answer, Wait, (), DefaultStack>;

/// Stacks take system calls to make, so a device keeps them.
#[derive(Default)]
pub(crate) struct Stacks(Mutex<Vec<DefaultStack>>);

impl Stacks {
    pub(super) fn take(&self, count: usize) -> Result<Vec<DefaultStack>> {
        let mut stacks = {
            let mut spare = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let keep = spare.len().saturating_sub(count);
            spare.split_off(keep)
        };
        while stacks.len() < count {
            let cannot = |error: std::io::Error| Error::System {
                action: "make a stack for each thread of the CPU device".into(),
                cause: error.to_string(),
            };
            stacks.push(DefaultStack::new(STACK_BYTES).map_err(cannot)?);
        }
        Ok(stacks)
    }

    pub(super) fn give_back(&self, stacks: impl Iterator<Item = DefaultStack>) {
        let stacks: Vec<_> = stacks.collect();
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend(stacks);
    }
}

/// # Safety
///
/// The launch's memory is valid, `at` is a thread of it that nothing else runs, and the fiber is
/// dropped before the launch and `memory` are.
pub(super) unsafe fn start(
    stack: DefaultStack,
    launch: &Launch,
    at: Position<'static>,
    memory: BlockMemory,
) -> Fiber {
    let (on_cpu, bytes) = (launch.kernel.on_cpu, std::ptr::from_ref(&*launch.bytes));
    Coroutine::with_stack(stack, move |yielder, _| {
        let (lane, began_unwinding) = (at.rank() as usize % 32, std::thread::panicking());
        let handle = Handle { yielder, lane, memory, began_unwinding };
        let mut work = Work { at: Position { peers: Peers(Some(&handle)), ..at }, items: 1 };
        // SAFETY: by this function's contract.
        unsafe { on_cpu(Arguments(&*bytes), &mut work) }
    })
}

struct Handle<'a> {
    yielder: &'a Yielder<Answer, Wait>,
    lane: usize,
    memory: BlockMemory,
    /// Whether the launch was made by a destructor, during a panic of the host's.
    began_unwinding: bool,
}

impl Handle<'_> {
    /// A thread that is unwinding meets no other: it could not be stopped inside a destructor.
    fn meet(&self, wait: Wait) -> Answer {
        let is_unwinding = std::thread::panicking() && !self.began_unwinding;
        if is_unwinding { Answer::Nothing } else { self.yielder.suspend(wait) }
    }
}

// SAFETY: `start`'s caller promises the memory.
unsafe impl Scheduler for Handle<'_> {
    fn barrier(&self, vote: bool, at: Site) -> u32 {
        match self.meet(Wait::Barrier { vote, at }) {
            Answer::Votes(votes) => votes,
            _ => 0,
        }
    }

    fn exchange(&self, call: WarpCall, lanes: u32, word: u32, at: Site) -> (usize, Lanes) {
        match self.meet(Wait::Warp { call, lanes: lanes as usize, word, at }) {
            // SAFETY: see `Answer::Lanes`.
            Answer::Lanes(lanes) => (self.lane, unsafe { *lanes }),
            _ => (self.lane, [None; 32]),
        }
    }

    fn pause(&self, tries: u32, at: Site) {
        self.yielder.suspend(Wait::Poll { is_first: tries == 1, is_local: false, at });
    }

    fn stall(&self, is_first: bool, at: Site) {
        self.yielder.suspend(Wait::Poll { is_first, is_local: true, at });
    }

    fn shared_memory(&self) -> *mut u8 {
        self.memory.declared()
    }

    fn scratch(&self) -> *mut u8 {
        self.memory.scratch()
    }

    fn board(&self) -> *mut u8 {
        self.memory.board()
    }

    fn in_block(&self, address: usize, block: usize) -> *mut u8 {
        self.memory.in_block(address, block)
    }
}
