//! Steps that are kept to be run many times: a graph's, or a tuning trial's.

use super::State;
use crate::backend::{Queue, Replay, Start, Step};
use crate::error::Result;
use crate::kernel::Kernel;

#[derive(Default)]
pub(crate) struct Chain {
    steps: Vec<Step<'static>>,
    /// Each that the steps launch, once.
    kernels: Vec<&'static Kernel>,
    /// `None` where running the steps one by one is no slower.
    replay: Option<Box<dyn Replay>>,
}

impl Chain {
    pub(crate) fn len(&self) -> usize {
        self.steps.len()
    }

    /// Takes new steps, in place where only their arguments differ. If that fails, it keeps the old.
    pub(crate) fn set(
        &mut self,
        state: &mut State,
        steps: Vec<Step<'static>>,
        start: Start,
    ) -> Result<()> {
        // A replay that is half changed is dropped, which leaves the old steps to run singly.
        self.replay = match self.replay.take().filter(|replay| replay.change(&self.steps, &steps)) {
            None if steps.len() > 1 => state.prepare(&steps, start)?,
            changed => changed,
        };
        let kernel_of = |step: &Step| match step {
            Step::Launch(launch) => Some(launch.kernel),
            _ => None,
        };
        self.kernels = steps.iter().filter_map(kernel_of).collect();
        self.kernels.sort_by_key(|kernel| kernel.id.get());
        self.kernels.dedup_by_key(|kernel| kernel.id.get());
        self.steps = steps;
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`State::run`], for each step.
    pub(crate) unsafe fn run(&self, state: &mut State, queue: &dyn Queue) -> Result<()> {
        // SAFETY: by this function's contract.
        unsafe {
            match &self.replay {
                // Older drivers cannot capture the launch of a graph.
                Some(replay) if queue.capture()?.is_none() => {
                    state.replay(queue, &**replay, &self.kernels)
                }
                _ => self.steps.iter().try_for_each(|step| state.run(queue, step)),
            }
        }
    }
}
