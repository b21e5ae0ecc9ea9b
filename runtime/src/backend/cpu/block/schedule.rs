//! Takes a block's threads from one barrier or warp operation to the next.

use super::memory::BlockMemory;
use super::thread::{self, Answer, Fiber, Site, Wait};
use crate::backend::Launch;
use crate::backend::cpu::checker::{self, Checker, LaneSyncs, Thread};
use crate::backend::cpu::{Cpu, coordinates, panic};
use crate::error::{Error, HazardKind, Result};
use crate::plan::WARP;
use corosensei::CoroutineResult;
use std::ops::Range;
use warpfit_device::__private::{Lanes, Peers, Position, WarpCall};

#[derive(Clone, Copy)]
enum State {
    Ready(Answer),
    Waiting(Wait),
    Finished,
}

pub(super) struct Block<'a> {
    cpu: &'a Cpu,
    launch: &'a Launch<'a>,
    checker: Option<&'a Checker>,
    number: usize,
    fibers: Vec<Fiber>,
    states: Vec<State>,
    /// The barriers that the block has passed, and the `sync`s that each thread has.
    barriers: u32,
    lane_syncs: Vec<LaneSyncs>,
    shared: Range<usize>,
}

pub(super) struct Progress {
    /// Whether any thread did more than poll again.
    pub moved: bool,
    /// Where a thread is polling. If none is, the block has finished.
    pub polling: Option<Site>,
}

impl<'a> Block<'a> {
    /// # Safety
    ///
    /// The launch's memory and `memory` are valid while the block lives, and nothing else runs this block.
    pub(super) unsafe fn new(
        cpu: &'a Cpu,
        launch: &'a Launch<'a>,
        number: usize,
        memory: BlockMemory,
        checker: Option<&'a Checker>,
    ) -> Result<Self> {
        let (config, narrow) = (launch.config, |axes: [usize; 3]| axes.map(|axis| axis as u32));
        let block = coordinates(number, config.grid);
        let fibers =
            cpu.stacks.take(config.threads())?.into_iter().enumerate().map(|(rank, stack)| {
                let thread = coordinates(rank, config.block);
                let at = Position {
                    index: [0, 1, 2].map(|axis| block[axis] * config.block[axis] + thread[axis]),
                    domain: launch.domain,
                    thread: narrow(thread),
                    size: narrow(config.block),
                    block: narrow(block),
                    blocks: narrow(config.grid),
                    peers: Peers(None),
                };
                // SAFETY: by this function's contract. `drop` ends the fibers.
                unsafe { thread::start(stack, launch, at, memory) }
            });
        Ok(Self {
            cpu,
            launch,
            checker,
            number,
            fibers: fibers.collect(),
            states: vec![State::Ready(Answer::Nothing); config.threads()],
            barriers: 0,
            lane_syncs: vec![LaneSyncs::default(); config.threads()],
            shared: memory.addresses(),
        })
    }

    /// Runs until every thread has finished, or those that can run only poll.
    pub(super) fn advance(&mut self) -> Result<Progress> {
        let mut moved = false;
        loop {
            for warp in self.cpu.in_order(0..self.states.len() / WARP) {
                moved |= self.advance_warp(warp)?;
            }
            let polling = self.states.iter().find_map(|state| {
                if let State::Waiting(Wait::Poll { at, .. }) = state { Some(*at) } else { None }
            });
            if polling.is_some() || self.states.iter().all(|state| matches!(state, State::Finished))
            {
                return Ok(Progress { moved, polling });
            }
            self.check_together(0..self.states.len())?;
            let votes = self
                .states
                .iter()
                .filter(|state| matches!(state, State::Waiting(Wait::Barrier { vote: true, .. })))
                .count();
            self.release(0..self.states.len(), Answer::Votes(votes as u32));
            self.barriers += 1;
            self.checker.inspect(|checker| checker.pass_barrier(self.number));
        }
    }

    /// Each place at which threads poll, with one of them, and whether only the cluster can end that wait.
    pub(super) fn polls(&self) -> impl Iterator<Item = (Site, bool, String)> {
        let (config, mut seen) = (self.launch.config, Vec::new());
        self.states.iter().enumerate().filter_map(move |(rank, state)| {
            let &State::Waiting(Wait::Poll { at, is_local, .. }) = state else { return None };
            (!seen.contains(&at)).then(|| seen.push(at))?;
            let [thread, block] = [(rank, config.block), (self.number, config.grid)]
                .map(|(index, extent)| checker::triple(coordinates(index, extent)));
            Some((at, is_local, format!("thread {thread} of block {block}")))
        })
    }

    /// Runs a warp for as long as it needs no other. Returns whether it got anywhere.
    fn advance_warp(&mut self, warp: usize) -> Result<bool> {
        let (ranks, mut moved) = (warp * WARP..(warp + 1) * WARP, false);
        let mut lanes: Lanes;
        loop {
            for rank in self.cpu.in_order(ranks.clone()) {
                moved |= self.resume(rank)?;
            }
            let Some((group, call)) = self.next_group(ranks.clone()) else { return Ok(moved) };
            self.check_together(group.clone())?;
            lanes = std::array::from_fn(|lane| match self.states[ranks.start + lane] {
                State::Waiting(Wait::Warp { word, .. }) => Some(word),
                _ => None,
            });
            self.release(group.clone(), Answer::Lanes(&raw const lanes));
            if call == WarpCall::Sync {
                self.lane_syncs[group.clone()]
                    .iter_mut()
                    .for_each(|syncs| syncs.count(group.len()));
            }
        }
    }

    /// The smallest group of a warp's lanes that waits for no poll, and its call. No other call can change who is in it.
    fn next_group(&self, warp: Range<usize>) -> Option<(Range<usize>, WarpCall)> {
        let mut smallest: Option<(Range<usize>, WarpCall)> = None;
        for rank in warp {
            let State::Waiting(Wait::Warp { call, lanes, .. }) = self.states[rank] else {
                continue;
            };
            let group = rank & !(lanes - 1)..(rank | (lanes - 1)) + 1;
            let is_polling = |state: &State| matches!(state, State::Waiting(Wait::Poll { .. }));
            if smallest.as_ref().is_none_or(|(other, _)| lanes < other.len())
                && !self.states[group.clone()].iter().any(is_polling)
            {
                smallest = Some((group, call));
            }
        }
        smallest
    }

    fn release(&mut self, ranks: Range<usize>, answer: Answer) {
        for state in
            self.states[ranks].iter_mut().filter(|state| matches!(state, State::Waiting(_)))
        {
            *state = State::Ready(answer);
        }
    }

    /// Runs a thread to its next stop, if it can run. Returns whether it got anywhere.
    fn resume(&mut self, rank: usize) -> Result<bool> {
        let answer = match self.states[rank] {
            State::Ready(answer) => answer,
            State::Waiting(Wait::Poll { .. }) => Answer::Nothing,
            _ => return Ok(false),
        };
        let config = &self.launch.config;
        let place = || (coordinates(self.number, config.grid), coordinates(rank, config.block));
        if let Some(checker) = self.checker {
            let (block, thread) = place();
            let (barriers, lane_syncs) = (self.barriers, self.lane_syncs[rank]);
            checker.switch_to(Thread {
                group: self.number,
                rank,
                block,
                thread,
                barriers,
                lane_syncs,
            });
            checker.set_shared(self.shared.clone());
        }
        let stop = panic::catch(|| self.fibers[rank].resume(answer));
        // A hazard comes first, since it may be what made the thread panic.
        self.checker.map_or(Ok(()), Checker::verdict)?;
        self.states[rank] = match stop
            .map_err(|caught| caught.into_error(self.launch.kernel, place().0, place().1))?
        {
            CoroutineResult::Yield(wait) => State::Waiting(wait),
            CoroutineResult::Return(()) => State::Finished,
        };
        Ok(!matches!(self.states[rank], State::Waiting(Wait::Poll { is_first: false, .. })))
    }

    /// Refuses threads that wait at different places, or that have left the others waiting.
    ///
    /// A GPU lets that pass unless they wait for different groups of threads. So does
    /// the CPU device, unless it is checking.
    fn check_together(&self, ranks: Range<usize>) -> Result<()> {
        let stop = |rank: usize| match self.states[rank] {
            State::Waiting(Wait::Barrier { at, .. }) => Some((None, at)),
            State::Waiting(Wait::Warp { at, lanes, .. }) => Some((Some(lanes), at)),
            _ => None,
        };
        let Some((first, (lanes, at))) = ranks.clone().find_map(|rank| Some((rank, stop(rank)?)))
        else {
            return Ok(());
        };
        let is_apart = |&rank: &usize| match stop(rank) {
            other if self.checker.is_some() => other != Some((lanes, at)),
            other => other.is_some_and(|other| other.0 != lanes),
        };
        ranks.into_iter().find(is_apart).map_or(Ok(()), |other| {
            Err(self.divergence(first, at, other, stop(other).map(|stop| stop.1)))
        })
    }

    fn divergence(&self, rank: usize, at: Site, other: usize, other_at: Option<Site>) -> Error {
        let config = &self.launch.config;
        let [block, thread, other] =
            [(self.number, config.grid), (rank, config.block), (other, config.block)]
                .map(|(index, extent)| checker::triple(coordinates(index, extent)));
        let fate = other_at
            .map_or_else(|| "has returned".into(), |other_at| format!("waits at {other_at}"));
        let detail =
            format!("in block {block}, thread {thread} waits there, and thread {other} {fate}");
        checker::hazard(self.launch.kernel, HazardKind::Divergence, at, other_at, detail)
    }
}

impl Drop for Block<'_> {
    fn drop(&mut self) {
        let stacks = self.fibers.drain(..).filter_map(|mut fiber| {
            if !fiber.done()
                && (cfg!(panic = "abort") || panic::catch(|| fiber.force_unwind()).is_err())
            {
                // A thread that cannot be unwound keeps its stack, and never runs again.
                std::mem::forget(fiber);
                return None;
            }
            Some(fiber.into_stack())
        });
        self.cpu.stacks.give_back(stacks);
    }
}
