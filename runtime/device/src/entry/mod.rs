//! What a kernel's generated entries are made of.
//!
//! An entry takes a [`Domain`], then for each parameter a [`Value`], a pointer and a [`Shape`],
//! a [`Region`], or a word's address. A [`Position`] turns those into what the user's function asked
//! for, with a method in `bind` for each kind of parameter.

mod aliasing;
mod bind;
mod walk;
mod wide;

pub use aliasing::Aliasing;
pub use bind::{CellOf, as_cells};
pub use walk::*;
pub use wide::*;

use core::mem::ManuallyDrop;

/// The items that a launch covers, and the part of the grid that this launch runs.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Domain {
    /// Items along each axis.
    pub extent: [usize; 3],
    /// The grid's block that is block zero of this launch, where the grid takes several.
    pub first_block: [u32; 3],
    /// Blocks along each axis of the whole grid.
    pub blocks: [u32; 3],
}

/// How a view's elements lie in memory.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// Elements along x, y and z.
    pub extent: [usize; 3],
    /// Elements from one row to the next, and from one plane to the next.
    pub pitch: [usize; 2],
}

impl Shape {
    /// The shape of `len` elements in a row.
    #[inline]
    pub const fn flat(len: usize) -> Self {
        Self { extent: [len, 1, 1], pitch: [len, len] }
    }

    /// Elements from its first to its last, with the gaps between rows.
    #[inline]
    pub const fn span(&self) -> usize {
        match self.extent {
            [0, _, _] | [_, 0, _] | [_, _, 0] => 0,
            [x, y, z] => self.offset([x - 1, y - 1, z - 1]) + 1,
        }
    }

    /// How many elements lie before the one at `index`, if it is in the shape.
    #[inline(always)]
    pub const fn offset(&self, [x, y, z]: [usize; 3]) -> usize {
        x.wrapping_add(y.wrapping_mul(self.pitch[0])).wrapping_add(z.wrapping_mul(self.pitch[1]))
    }
}

/// Where a shared parameter lies in its block's memory.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Region {
    /// In bytes.
    pub offset: u32,
    /// In elements.
    pub len: u32,
}

/// A by-value argument. The GPU's calling convention has no empty or highly aligned parameters.
#[repr(C, packed(8))]
pub union Value<T> {
    value: ManuallyDrop<T>,
    at_least_one_byte: u8,
}

impl<T> Value<T> {
    /// A copy of the argument.
    ///
    /// # Safety
    ///
    /// `T` is `Copy`. The macro checks that elsewhere, so that a mistake gives one message.
    #[inline(always)]
    pub unsafe fn get(&self) -> T {
        // SAFETY: the launch passes the value, and by this function's contract it may be copied.
        unsafe { (&raw const self.value).cast::<T>().read_unaligned() }
    }

    /// The argument where it is, for a `#[constant]` parameter.
    #[inline(always)]
    pub fn in_place(&self) -> &T {
        const { assert!(align_of::<T>() <= 8, "a constant table is aligned to at most 8 bytes") };
        // SAFETY: the launch passes the value, and packing has not lowered its alignment.
        unsafe { &*(&raw const self.value).cast::<T>() }
    }
}

/// A thread's place in a launch. What a kernel is handed borrows from it, so cannot outlive it.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    /// The thread's item.
    pub index: [usize; 3],
    /// Items along each axis.
    pub domain: [usize; 3],
    /// The thread's place in its block.
    pub thread: [u32; 3],
    /// Threads along each axis of a block.
    pub size: [u32; 3],
    /// The block's place in the grid.
    pub block: [u32; 3],
    /// Blocks along each axis of the grid.
    pub blocks: [u32; 3],
    /// How the thread reaches the others in its block.
    pub peers: crate::target::Peers<'a>,
}

impl Position<'_> {
    /// Whether the thread has an item.
    #[inline(always)]
    pub fn in_domain(&self) -> bool {
        let (index, domain) = (self.index, self.domain);
        (index[0] < domain[0]) & (index[1] < domain[1]) & (index[2] < domain[2])
    }

    /// The thread's number in its block, counting along x first.
    #[inline(always)]
    pub fn rank(&self) -> u32 {
        let ([x, y, z], [width, height, _]) = (self.thread, self.size);
        x + width * (y + height * z)
    }
}
