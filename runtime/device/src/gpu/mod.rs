//! The GPU's side of the crate: its registers, instructions and panics.

pub(crate) mod clock;
pub(crate) mod convert;
mod data;
mod half_crate;
mod leave;
pub(crate) mod memory;
mod panic;
mod peers;
pub(crate) mod pipeline;
pub(crate) mod scoped;
mod tensor;
pub(crate) mod texture;
mod warpgroup;

pub use peers::Peers;

use crate::entry::{Domain, Position};
use crate::fault::Link;

pub(crate) mod exported {
    pub use super::memory::table;
    pub use super::pipeline::tensor_map;
    pub use crate::math::gpu as math;
}

// The compiler replaces each call by a constant, and adds that target to a kernel that names none.
unsafe extern "C" {
    #[link_name = "__warpfit_has_sm_80"]
    safe fn has_sm_80() -> bool;
    #[link_name = "__warpfit_has_sm_89"]
    safe fn has_sm_89() -> bool;
    #[link_name = "__warpfit_has_sm_90"]
    safe fn has_sm_90() -> bool;
}

/// Written by the host when it loads the module.
#[unsafe(export_name = "__warpfit_link")]
static mut LINK: Link = Link { claim: 0, record: 0, kernel: 0, print: 0 };

#[inline(always)]
fn link() -> Link {
    // SAFETY: only the host writes it, and before any launch.
    unsafe { LINK }
}

/// Prints a line from a kernel. The host's macro of this name has the description.
#[macro_export]
macro_rules! gpu_println {
    ($($input:tt)*) => { ::__warpfit_macros::__print_line!($crate, $($input)*) };
}

/// Hands a line's encoder the place for its `len` bytes, if the print buffer has one.
pub(crate) fn print(len: usize, encode: impl FnOnce(*mut u8)) {
    unsafe extern "C" {
        /// Does nothing. Its presence in the module tells the host to provide a buffer.
        #[link_name = "__warpfit_prints"]
        static PRINTS: u8;
    }
    // SAFETY: the prelude defines the symbol, and the host gave a module with it a buffer.
    let buffer = unsafe {
        (&raw const PRINTS).read_volatile();
        link().print as *mut crate::print::PrintBuffer
    };
    // SAFETY: the buffer lives as long as the device.
    if let Some(place) = unsafe { crate::print::PrintBuffer::reserve(buffer, len) } {
        encode(place);
    }
}

/// Reads three of a thread's special registers, through the compiler's IR prelude.
macro_rules! registers {
    ($($name:ident: $($axis:ident)*;)*) => {$(
        #[inline(always)]
        fn $name() -> [u32; 3] {
            unsafe extern "C" {
                $(safe fn $axis() -> u32;)*
            }
            [$($axis()),*]
        }
    )*};
}
registers! {
    thread_index: __warpfit_tid_x __warpfit_tid_y __warpfit_tid_z;
    block_index: __warpfit_ctaid_x __warpfit_ctaid_y __warpfit_ctaid_z;
    block_size: __warpfit_ntid_x __warpfit_ntid_y __warpfit_ntid_z;
}

impl Position<'_> {
    /// The calling thread's place in a launch over `AXES` axes.
    ///
    /// # Safety
    ///
    /// The launch leaves the other axes at 1, and has the block size `declared` unless it is zero.
    #[inline(always)]
    pub unsafe fn current<const AXES: usize>(domain: &Domain, declared: [usize; 3]) -> Self {
        let (size, thread, block) = (block_size(), thread_index(), block_index());
        let mut at = Self {
            index: [0, 0, 0],
            domain: [1, 1, 1],
            thread: [0, 0, 0],
            size: [1, 1, 1],
            block: [0, 0, 0],
            blocks: [1, 1, 1],
            peers: Peers::new(),
        };
        macro_rules! axes {
            ($($axis:literal)*) => {$(if const { $axis < AXES } {
                at.size[$axis] = if declared[0] == 0 { size[$axis] } else { declared[$axis] as u32 };
                at.thread[$axis] = thread[$axis];
                // SAFETY: a thread lies within its block.
                unsafe { core::hint::assert_unchecked(thread[$axis] < at.size[$axis]) };
                at.block[$axis] = block[$axis] + domain.first_block[$axis];
                at.blocks[$axis] = domain.blocks[$axis];
                at.domain[$axis] = domain.extent[$axis];
                at.index[$axis] =
                    at.block[$axis] as usize * at.size[$axis] as usize + thread[$axis] as usize;
            })*};
        }
        axes!(0 1 2);
        at
    }
}
