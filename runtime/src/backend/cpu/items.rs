//! Runs a kernel whose threads do not cooperate, as plain loops over its items.

use super::checker::{Checker, Thread};
use super::strided::Strided;
use super::workers::{Job, Start};
use super::{Cpu, Mode, coordinates, panic};
use crate::backend::Launch;
use crate::error::Result;
use crate::plan::volume;
use std::ops::Range;
use warpfit_device::__private::{Arguments, Peers, Position, Work, observed};

/// Small shares even out uneven items, and large ones keep the loops tight.
const SHARES_PER_WORKER: usize = 64;
const LARGEST_SHARE: usize = 1 << 15;

/// # Safety
///
/// The launch's memory is valid, and nothing else uses it meanwhile.
pub(super) unsafe fn run(cpu: &Cpu, launch: &Launch) -> Result<()> {
    let items = volume(launch.domain);
    if cpu.mode == Mode::Checked {
        let checker = Checker::new(launch.kernel);
        let check = |item| {
            let (block, thread) = place(launch, coordinates(item, launch.domain));
            checker.switch_to(Thread::alone(item, block, thread));
            // SAFETY: by this function's contract, and each item runs once.
            unsafe { run_items(launch, item..item + 1) }.and_then(|()| checker.verdict())
        };
        return observed(&checker, || (0..items).try_for_each(check));
    }
    if cpu.mode == Mode::Backwards {
        // SAFETY: by this function's contract, and each item runs once.
        return cpu
            .in_order(0..items)
            .try_for_each(|item| unsafe { run_items(launch, item..item + 1) });
    }
    let job = Job::new(items, (items / (cpu.threads * SHARES_PER_WORKER)).min(LARGEST_SHARE));
    // SAFETY: by this function's contract, and the shares do not overlap.
    job.run(cpu.workers_for(launch.kernel), Start::WhenWorthIt, |items| unsafe {
        run_items(launch, items)
    })
}

/// # Safety
///
/// As for [`run`], and nothing else runs these items.
unsafe fn run_items(launch: &Launch, mut items: Range<usize>) -> Result<()> {
    let at = Position {
        index: [0; 3],
        domain: launch.domain,
        thread: [0; 3],
        size: [1; 3],
        block: [0; 3],
        blocks: [1; 3],
        peers: Peers(None),
    };
    let (mut work, mut strided) = (Work { at, items: 0 }, Strided::of(launch));
    let finished = panic::catch(|| {
        while !items.is_empty() {
            work.at.index = coordinates(items.start, launch.domain);
            let x = work.at.index[0];
            let (arguments, most) = match &mut strided {
                Some(strided) => strided.at(items.start, x),
                None => (Arguments(&launch.bytes), usize::MAX),
            };
            work.items = items.len().min(launch.domain[0] - x).min(most);
            items.start += work.items;
            // SAFETY: the arguments were packed for this kernel, and the items are in the domain.
            unsafe { (launch.kernel.on_cpu)(arguments, &mut work) };
        }
    });
    finished.map_err(|caught| {
        let (block, thread) = place(launch, work.at.index);
        caught.into_error(launch.kernel, block, thread)
    })
}

/// The block and thread that a GPU would give an item.
fn place(launch: &Launch, [x, y, z]: [usize; 3]) -> ([usize; 3], [usize; 3]) {
    let (lanes, walk) = (launch.lanes, launch.walk());
    let width = walk.map_or(launch.domain[0], |walk| walk.width);
    let (row, x, packs) = (x / width, x % width, width / lanes);
    let in_row = match walk {
        _ if x >= packs * lanes => x - packs * (lanes - 1),
        Some(walk) if walk.spacing > 1 => x % packs,
        _ => x / lanes,
    };
    let thread = [row * (packs + width % lanes) + in_row, y, z];
    let size = launch.config.block;
    (
        [0, 1, 2].map(|axis| thread[axis] / size[axis]),
        [0, 1, 2].map(|axis| thread[axis] % size[axis]),
    )
}
