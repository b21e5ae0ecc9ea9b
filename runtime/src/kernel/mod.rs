//! What the macro tells the runtime about a kernel.

#![allow(missing_docs)]

mod image;
pub(crate) mod layout;
mod open;
mod parameter;
mod role;

pub use image::{Declared, Image, LineRun};
pub(crate) use layout::Layout;
pub use open::{Instance, Instances, OpenKernel, Root, instance};
pub(crate) use parameter::MOST_ENTRY_PARAMETERS;
pub use parameter::{Packed, PackedView, Parameter, has_offsets, has_walk_at, laid_out};
pub(crate) use role::{Demand, Offer};
pub use role::{Form, Role};

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use warpfit_device::__private::{Arguments, Work};

/// The operating system that the program was built on, if its kernels have no PTX for that reason.
pub(crate) const BUILT_WITHOUT_PTX: Option<&str> = warpfit_macros::__platform_without_ptx!();

/// One instance of a kernel.
pub struct Kernel {
    /// As the user would write it.
    pub name: &'static str,
    /// The name of its scalar entry.
    pub entry: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub is_unsafe: bool,
    /// Whether nothing has shown its arguments to be plain data. They must then stay on the caller's thread.
    pub is_unproved: bool,
    /// How many axes its domain has.
    pub axes: usize,
    /// Whether its threads work together, so that all of a block's threads must run.
    pub is_cooperative: bool,
    /// Whether an item can tell which number it has, by its index or its chunk.
    pub counts_items: bool,
    pub block: Option<[usize; 3]>,
    /// The blocks, neighbours along x, that always run at the same time.
    pub cluster: usize,
    /// Whether it is given no more blocks than can run at once.
    pub is_persistent: bool,
    /// Those that the launch supplies, from [`laid_out`].
    pub parameters: &'static [Parameter],
    /// Oldest target first. There are none in a build that is not meant to run.
    pub images: &'static [Image],
    /// Items to a thread that takes a pack, or zero if none can.
    pub lanes: usize,
    /// Whether an item has so much work that the wide entry is no gain.
    pub is_heavy: bool,
    /// Whether it calls `gpu_println!`.
    pub prints: bool,
    pub lines: &'static [LineRun],
    pub on_cpu: unsafe fn(Arguments, &mut Work),
    pub id: KernelId,
}

/// A small number for a kernel, given out when it is first launched, and its strided form.
#[derive(Default)]
pub struct KernelId(OnceLock<usize>, OnceLock<Option<&'static Kernel>>);

impl KernelId {
    pub const fn new() -> Self {
        Self(OnceLock::new(), OnceLock::new())
    }

    #[inline]
    pub(crate) fn get(&self) -> usize {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        *self.0.get_or_init(|| NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl Kernel {
    /// The same kernel with its strided entry in place of the others, if it has one. That is loaded, planned
    /// and tuned as a kernel of its own.
    pub(crate) fn strided(&self) -> Option<&'static Self> {
        *self.id.1.get_or_init(|| {
            let images: Option<Vec<_>> =
                self.images.iter().map(|image| image.strided.copied()).collect();
            let images = images.filter(|_| !self.is_cooperative)?.leak();
            let parameters =
                [self.parameters, &[parameter::walk_after(self.parameters)]].concat().leak();
            let lanes = if self.is_heavy { 0 } else { self.lanes };
            Some(&*Box::leak(Box::new(Self {
                images,
                parameters,
                lanes,
                id: KernelId::new(),
                ..*self
            })))
        })
    }

    /// That form, if it has been asked for before.
    #[inline]
    pub(crate) fn strided_if_made(&self) -> Option<&'static Self> {
        *self.id.1.get()?
    }

    /// The parameter in which a strided form takes its walk.
    pub(crate) fn walk(&self) -> Option<&'static Parameter> {
        self.parameters.last().filter(|last| last.is_walk())
    }

    /// Those of which each item gets one element.
    pub(crate) fn elements(&self) -> impl Iterator<Item = &'static Parameter> + use<> {
        self.parameters.iter().filter(|parameter| parameter.role.is_element())
    }

    #[inline]
    pub(crate) fn has_grid_barrier(&self) -> bool {
        self.is_cooperative && self.has(|role| role.form() == Form::Word)
    }

    #[inline]
    pub(crate) fn has_dynamic_shared(&self) -> bool {
        self.is_cooperative && self.has(Role::is_dynamic_shared)
    }

    #[inline]
    pub(crate) fn has_maps(&self) -> bool {
        self.is_cooperative && self.has(Role::has_map)
    }

    fn has(&self, is_wanted: impl Fn(Role) -> bool) -> bool {
        self.parameters.iter().any(|parameter| is_wanted(parameter.role))
    }

    /// The bytes that a launch packs for it.
    pub(crate) fn packed_bytes(&self) -> usize {
        parameter::end_of(self.parameters)
    }

    /// Where each of its entry's own parameters starts among those bytes. The domain is first.
    pub(crate) fn entry_offsets(&self) -> impl Iterator<Item = usize> {
        [0].into_iter().chain(self.parameters.iter().flat_map(Parameter::entry_offsets))
    }

    /// The user's file and line for a place that a GPU reported.
    pub(crate) fn source_of<'a>(&self, file: &'a str, line: u32) -> (&'a str, u32) {
        let run = self.lines.iter().rfind(|run| run.slice == file && run.slice_line <= line);
        run.map_or((file, line), |run| (run.file, run.line + (line - run.slice_line)))
    }
}
