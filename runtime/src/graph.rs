//! Work that is checked and planned once, and then run again and again.

use crate::cuda::{Replay, Start};
use crate::device::Stream;
use crate::device::backend::Step;
use crate::device::order::Access;
use crate::device::shared::Shared;
use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::launch::{Action, Destination, Target};
use crate::memory::{AsView, AsViewMut, Memory, copy_step, fill_steps};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use warpfit_device::{DeviceCopy, Pod};

/// A recorded sequence of launches, from [`Stream::record`]. On a GPU it is a CUDA graph, which
/// starts its kernels several times faster than separate launches do.
///
/// It keeps the memory that it uses alive, and does not borrow it. Each replay is ordered with
/// other work on those buffers like a launch, and reports panics like one.
pub struct Graph {
    device: Arc<Shared>,
    recording: Recording,
    kernels: Vec<&'static Kernel>,
    /// `None` where running the steps one by one is no slower.
    replay: Option<Replay>,
}

/// The [`Target`] that stands in for the device while a [`Graph`] is recorded. Nothing that it is given runs yet.
pub struct Recorder<'a> {
    stream: &'a Stream,
    recording: RefCell<Recording>,
}

#[derive(Default)]
pub(crate) struct Recording {
    pub steps: Vec<Step<'static>>,
    memory: BTreeMap<usize, (Arc<Memory>, Access)>,
    start: Start,
    /// The call that was given the closure which records.
    began_at: Option<&'static Location<'static>>,
}

impl Recording {
    /// Whether `place` could be in the closure that records. Only where that starts is known, so code
    /// further down its file passes too.
    pub(crate) fn may_contain(&self, place: &Location) -> bool {
        self.began_at
            .is_some_and(|start| start.file() == place.file() && start.line() <= place.line())
    }

    pub(crate) fn keep(
        &mut self,
        memory: &Arc<Memory>,
        access: Access,
        operation: &str,
        argument: &str,
    ) -> Result<()> {
        if memory.only_on.is_some() {
            let reason = format!(
                "`{operation}` cannot be recorded with `{argument}`, which is on loan from cudarc\n  help: copy it to a `Buffer`"
            );
            return Err(Error::Unsupported { reason });
        }
        let kept = self.memory.entry(memory.block).or_insert_with(|| (memory.clone(), access));
        if access == Access::Write {
            kept.1 = access;
        }
        Ok(())
    }

    pub(crate) fn copy<T: DeviceCopy>(
        &mut self,
        stream: &Stream,
        from: &impl AsView<T>,
        to: &mut impl AsViewMut<T>,
    ) -> Result<()> {
        let (from, to) = (from.view().raw, to.view_mut().raw);
        let step = copy_step::<T>(stream, "copy", from, to)?;
        self.keep(from.memory, Access::Read, "copy", "from")?;
        self.keep(to.memory, Access::Write, "copy", "to")?;
        self.steps.extend(step);
        Ok(())
    }

    pub(crate) fn fill<T: Pod>(
        &mut self,
        stream: &Stream,
        to: &mut impl AsViewMut<T>,
        value: T,
    ) -> Result<()> {
        let to = to.view_mut().raw;
        to.check_owner(stream, "fill", "to")?;
        self.keep(to.memory, Access::Write, "fill", "to")?;
        self.steps.extend(fill_steps(to, bytemuck::bytes_of(&value)));
        Ok(())
    }
}

impl Stream {
    /// Records what `work` launches on its argument. One launch or many are checked and planned
    /// here, so that running them later costs little. What it launches on anything else runs at once.
    ///
    /// An `unsafe` kernel's contract must hold at every replay. So its call has to be written in the
    /// closure itself, or say `launch!(.., replayable)`.
    ///
    /// ```
    /// # use warpfit::prelude::*;
    /// # #[gpu_kernel] fn add(n: u32, x: &mut u32) { *x += n; }
    /// # fn main() -> warpfit::Result<()> {
    /// # let gpu = Device::best()?;
    /// let mut x = gpu.zeros(4)?;
    /// let mut graph = gpu.record(|on| add(on, 1, &mut x))?;
    /// graph.launch(&gpu)?;
    /// graph.update(|on| add(on, 10, &mut x))?;
    /// graph.launch(&gpu)?;
    /// assert_eq!(x.to_vec()?, [11; 4]);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn record(&self, work: impl FnOnce(&Recorder) -> Result<()>) -> Result<Graph> {
        let mut graph = Graph {
            device: self.shared.clone(),
            recording: Recording::default(),
            kernels: Vec::new(),
            replay: None,
        };
        graph.update(work).map(|()| graph)
    }
}

impl Graph {
    /// Runs the recorded work on a stream of its device.
    pub fn launch(&self, on: &Stream) -> Result<()> {
        if !Arc::ptr_eq(&self.device, &on.shared) {
            let (owner, used_on) =
                (self.device.name_beside(&on.shared), on.shared.name_beside(&self.device));
            return Err(Error::WrongDevice {
                operation: "launch",
                argument: "the graph",
                owner,
                used_on,
            });
        }
        let uses = self.recording.memory.iter().map(|(&block, &(_, access))| (block, access));
        self.device.with(|state| {
            // SAFETY: each step was checked when it was recorded, and `uses` is all their memory.
            state.submit(&self.device, on.id, uses, |state| unsafe {
                match self.replay.as_ref().zip(on.queue.cuda()) {
                    Some((replay, queue)) => {
                        self.kernels.iter().for_each(|kernel| state.note_launch(kernel));
                        replay.launch(queue)
                    }
                    None => self
                        .recording
                        .steps
                        .iter()
                        .try_for_each(|step| state.run(&self.device, &on.queue, step)),
                }
            })
        })
    }

    /// Records it anew. That is quick where only the kernels' arguments differ, such as a scalar.
    /// Replays that have been launched are not affected, and nor is the graph if this fails.
    #[track_caller]
    pub fn update(&mut self, work: impl FnOnce(&Recorder) -> Result<()>) -> Result<()> {
        let device = crate::Device::of(self.device.clone());
        let recorder = Recorder {
            stream: &device,
            recording: RefCell::new(Recording {
                began_at: Some(Location::caller()),
                ..Recording::default()
            }),
        };
        work(&recorder)?;
        let recording = recorder.recording.into_inner();
        let (old, new, replay) = (&self.recording.steps, &recording.steps, &mut self.replay);
        self.device.with(|state| {
            // A replay that is half changed is dropped, which leaves the old steps to run singly.
            let changed = replay.take().filter(|replay| replay.change(old, new));
            *replay =
                match self.device.backend.gpu().filter(|_| {
                    new.len() > 1 && changed.is_none() && self.device.comparer.is_none()
                }) {
                    Some(gpu) => Some(Replay::new(gpu, new, recording.start).or_else(|_| {
                        state
                            .release_cache(&self.device)
                            .and_then(|()| Replay::new(gpu, new, recording.start))
                    })?),
                    None => changed,
                };
            Ok(())
        })?;
        self.kernels = recording
            .steps
            .iter()
            .filter_map(
                |step| if let Step::Launch(launch) = step { Some(launch.kernel) } else { None },
            )
            .collect();
        self.kernels.sort_by_key(|kernel| kernel.id.get());
        self.kernels.dedup_by_key(|kernel| kernel.id.get());
        self.recording = recording;
        Ok(())
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} steps on {})", self.recording.steps.len(), self.device.name)
    }
}

/// Has a new graph's kernels start as separate launches do, so that a benchmark can time those.
pub fn start_in_order(recorder: &Recorder) {
    recorder.recording.borrow_mut().start = Start::InOrder;
}

impl Target for Recorder<'_> {
    fn destination(&self) -> Destination<'_> {
        Destination::new(self.stream, Action::Record(&self.recording))
    }
}
