//! Runs one launch on both devices, and says where the results differ.

use super::elements;
use super::mirror::Mirror;
use crate::backend::cpu::{Cpu, Mode};
use crate::backend::{Launch, Queue, Step};
use crate::error::{Difference, Error, KernelPanic, Result};
use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};
use warpfit_device::__private::muted;

pub(super) struct Comparer {
    cpu: Cpu,
    backwards: Cpu,
    /// What has been said to be skipped, so that it is said once.
    notes: Mutex<HashSet<String>>,
}

impl Comparer {
    pub(super) fn new() -> Self {
        Self {
            cpu: Cpu::new(Mode::Fast),
            backwards: Cpu::new(Mode::Backwards),
            notes: Mutex::default(),
        }
    }

    /// `on_gpu` makes the launch, waits for it, and gives its panic.
    ///
    /// # Safety
    ///
    /// The launch's memory is valid, and nothing in flight uses it.
    pub(super) unsafe fn run(
        &self,
        queue: &dyn Queue,
        launch: &Launch,
        on_gpu: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let kernel = launch.kernel;
        let skip =
            |why: &str| self.note(format!("kernel `{}` is not compared: {why}", kernel.name));
        if kernel.is_unsafe {
            skip("it is `unsafe`, and may use addresses that only the GPU has");
            return on_gpu();
        }
        // SAFETY: by this function's contract.
        let before = unsafe { Mirror::download(queue, launch) }?;
        let ran_on_gpu = on_gpu();
        let expected = match (ran_on_gpu, Self::on_cpu(&self.cpu, launch, &before)) {
            (Ok(()), Ok(expected)) => expected,
            (outcome, Err(Error::Unsupported { reason })) => {
                skip(reason.lines().next().unwrap_or_default());
                return outcome;
            }
            (outcome, Err(Error::Panic(panic))) if panic.message.starts_with("not implemented") => {
                skip(&format!("it has no plain version of what is at {}", panic.location));
                return outcome;
            }
            (Err(Error::Panic(panic)), Ok(_)) => {
                return Err(one_panics(kernel.name, Some(&panic), None));
            }
            (Ok(()), Err(Error::Panic(panic))) => {
                return Err(one_panics(kernel.name, None, Some(&panic)));
            }
            (Err(error), _) | (_, Err(error)) => return Err(error),
        };
        // SAFETY: as above. The launch has finished.
        let (found, mut backwards) = (unsafe { Mirror::download(queue, launch) }?, None);
        for view in before.views().iter().filter(|view| view.parameter.written.is_some()) {
            let Some(difference) = elements::first_difference(kernel.name, view, &found, &expected)
            else {
                continue;
            };
            let backwards =
                backwards.get_or_insert_with(|| Self::on_cpu(&self.backwards, launch, &before));
            if !backwards
                .as_ref()
                .is_ok_and(|backwards| elements::differ_at_all(view, backwards, &expected))
            {
                return Err(Error::Difference(Box::new(difference)));
            }
            self.note(format!(
                "`{}` of kernel `{}` is not compared: it depends on the order in which threads run, or on a clock",
                view.parameter.name, kernel.name
            ));
        }
        Ok(())
    }

    /// What the launch makes of a copy of its memory.
    fn on_cpu(cpu: &Cpu, launch: &Launch, before: &Mirror) -> Result<Mirror> {
        let mut memory = before.duplicate()?;
        let step = Step::Launch(memory.redirect(launch));
        // SAFETY: the kernel is safe, and the launch now names only the copy, which nothing else uses.
        muted(|| unsafe { cpu.submit(&step) }).map(|()| memory)
    }

    fn note(&self, text: String) {
        if self.notes.lock().unwrap_or_else(PoisonError::into_inner).insert(text.clone()) {
            eprintln!("warpfit: {text}");
        }
    }
}

fn one_panics(
    kernel: &'static str,
    on_gpu: Option<&KernelPanic>,
    on_cpu: Option<&KernelPanic>,
) -> Error {
    let [on_gpu, on_cpu] = [on_gpu, on_cpu].map(|panic| {
        panic.map_or("no panic".into(), |panic| {
            format!("a panic at {}: {}", panic.location, panic.message)
        })
    });
    Error::Difference(Box::new(Difference {
        kernel,
        argument: None,
        index: [0; 3],
        on_gpu,
        on_cpu,
        count: 0,
        axes: 1,
    }))
}
