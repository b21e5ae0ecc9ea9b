//! Runs a cooperative kernel, with real blocks, warps, barriers and shared memory.

mod memory;
mod schedule;
mod thread;

pub(super) use thread::Stacks;

use super::checker::{self, Checker};
use super::workers::{Job, Start};
use super::{Cpu, Mode};
use crate::backend::Launch;
use crate::error::{Error, HazardKind, Result};
use crate::plan::volume;
use memory::ClusterMemory;
use schedule::{Block, Progress};
use std::ops::Range;
use std::time::Duration;
use warpfit_device::__private::observed;

/// Each stack is two mappings, of which Linux allows a process 65,530.
const MOST_STACKS: usize = 16 * 1024;
/// How long every worker must have only polled before the wait is called endless.
const PATIENCE: Duration = Duration::from_secs(2);

/// # Safety
///
/// The launch's memory is valid, and nothing else uses it meanwhile.
pub(super) unsafe fn run(cpu: &Cpu, launch: &Launch) -> Result<()> {
    let blocks = volume(launch.config.grid);
    let cluster = launch.kernel.cluster;
    let workers =
        cpu.workers_for(launch.kernel).min(MOST_STACKS / (cluster * launch.config.threads()));
    let (share, start) = if launch.kernel.has_grid_barrier() {
        (blocks.div_ceil(workers), Start::AllAtOnce)
    } else {
        (cluster, Start::WhenWorthIt)
    };
    if start == Start::AllAtOnce && blocks * launch.config.threads() > MOST_STACKS {
        let name = launch.kernel.name;
        let reason = format!(
            "the CPU device cannot run more than {MOST_STACKS} threads of `{name}` at once\n  help: launch it with a smaller `grid`"
        );
        return Err(Error::Unsupported { reason });
    }
    let job = Job::new(blocks, share);
    // SAFETY: by this function's contract, and the shares do not overlap.
    let run = |blocks, checker| unsafe { run_together(cpu, launch, &job, blocks, checker) };
    if cpu.mode == Mode::Backwards && start == Start::WhenWorthIt {
        return cpu
            .in_order(0..blocks / cluster)
            .try_for_each(|at| run(at * cluster..(at + 1) * cluster, None));
    } else if cpu.mode != Mode::Checked {
        return job.run(workers, start, |blocks| run(blocks, None));
    }
    let checker = Checker::new(launch.kernel);
    observed(&checker, || {
        (0..blocks)
            .step_by(share)
            .try_for_each(|first| run(first..blocks.min(first + share), Some(&checker)))
    })
}

/// Runs blocks side by side on this thread, until all have finished.
///
/// # Safety
///
/// As for [`run`], and nothing else runs these blocks.
unsafe fn run_together(
    cpu: &Cpu,
    launch: &Launch,
    job: &Job,
    numbers: Range<usize>,
    checker: Option<&Checker>,
) -> Result<()> {
    let (first, cluster) = (numbers.start, launch.kernel.cluster);
    let memory = Vec::from_iter(
        numbers
            .clone()
            .step_by(cluster)
            .map(|_| ClusterMemory::new(cluster, launch.all_shared_bytes)),
    );
    checker.inspect(|checker| checker.start_blocks());
    let blocks = cpu.in_order(numbers).map(|number| {
        let own = memory[(number - first) / cluster].block(number % cluster);
        // SAFETY: by this function's contract, and the blocks are dropped before their memory.
        unsafe { Block::new(cpu, launch, number, own, checker) }
    });
    let mut blocks = blocks.collect::<Result<Vec<_>>>()?;
    let mut idle = None;
    while !job.has_failed() {
        let (mut has_moved, mut polling_at) = (false, None);
        for block in &mut blocks {
            let Progress { moved, polling } = block.advance()?;
            (has_moved, polling_at) = (has_moved || moved, polling_at.or(polling));
        }
        let Some(at) = polling_at else { break };
        if has_moved {
            idle = None;
        } else if blocks.iter().flat_map(Block::polls).all(|(_, is_local, _)| is_local) {
            return Err(deadlock(launch, at, &blocks));
        } else if idle.get_or_insert_with(|| job.idle()).with_all_others_for() > PATIENCE {
            let detail = "every thread that is running waits too, so none is going to write what it waits for".into();
            return Err(checker::hazard(launch.kernel, HazardKind::EndlessWait, at, None, detail));
        } else {
            std::thread::yield_now();
        }
    }
    Ok(())
}

fn deadlock(launch: &Launch, at: thread::Site, blocks: &[Block]) -> Error {
    let polls = Vec::from_iter(blocks.iter().flat_map(Block::polls));
    let waits =
        Vec::from_iter(polls.iter().map(|(at, _, thread)| format!("{thread} waits at {at}")));
    let detail = format!("no thread of the cluster can go on: {}", waits.join(", "));
    let other = polls.iter().map(|poll| poll.0).find(|&other| other != at);
    checker::hazard(launch.kernel, HazardKind::Deadlock, at, other, detail)
}
