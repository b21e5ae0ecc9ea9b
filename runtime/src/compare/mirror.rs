//! A copy, in the host's memory, of all that a launch can reach.

use crate::cpu::Cpu;
use crate::device::backend::{Launch, Queue, Step};
use crate::error::{Error, Result};
use crate::kernel::{Parameter, Role};
use crate::memory::ALIGNMENT;
use crate::plan::volume;
use std::mem::MaybeUninit;
use std::ops::Range;
use warpfit_device::__private::{Arguments, Shape};

pub(super) struct Mirror {
    views: Vec<PackedView>,
    /// In order, and apart. Views that overlap or interleave share one.
    pieces: Vec<Piece>,
}

/// A view as a launch has packed it.
#[derive(Clone, Copy)]
pub(super) struct PackedView {
    pub parameter: &'static Parameter,
    /// Where its address lies among the launch's bytes.
    packed_at: usize,
    address: u64,
    shape: Shape,
}

/// It starts as far past a multiple of [`ALIGNMENT`] as its original does.
struct Piece {
    original: Range<u64>,
    block: u64,
}

impl PackedView {
    fn all(launch: &Launch) -> Vec<Self> {
        let (mut offsets, mut all) =
            (launch.offsets[1..].iter().map(|&offset| usize::from(offset)), Vec::new());
        for parameter in launch.kernel.parameters {
            let packed_at = offsets.next().unwrap_or(0);
            let mut packed = Arguments::new(&launch.bytes[packed_at..]);
            // SAFETY: a barrier is packed as an address, and a view as an address and a shape.
            let (address, shape) = unsafe {
                match parameter.role {
                    Role::Value | Role::StaticShared | Role::DynamicShared => continue,
                    Role::GridBarrier => (packed.take(), Shape::flat(1)),
                    _ => (offsets.next(), (packed.take(), packed.take())).1,
                }
            };
            all.push(Self { parameter, packed_at, address, shape });
        }
        all
    }

    /// In elements. Chunks and rows are packed with it.
    fn span(&self) -> usize {
        match self.shape.extent {
            [_, _, span] if self.parameter.role == Role::Chunk => span,
            extent if volume(extent) == 0 => 0,
            extent => self.shape.offset(extent.map(|len| len - 1)) + 1,
        }
    }

    fn bytes(&self) -> Range<u64> {
        self.address..self.address + (self.span() * self.parameter.size) as u64
    }

    /// The box that its elements lie in. Chunks are those of a plain buffer.
    pub(super) fn shape(&self) -> Shape {
        match (self.parameter.role, self.shape) {
            (Role::Chunk, Shape { pitch: [_, 0], extent: [.., span] }) => Shape::flat(span),
            (Role::Chunk, Shape { extent: [len, rows, _], pitch }) => {
                Shape { extent: [len, rows, 1], pitch }
            }
            (_, shape) => shape,
        }
    }
}

impl Mirror {
    /// # Safety
    ///
    /// The launch's memory is valid, and the device has nothing in flight.
    pub(super) unsafe fn download(queue: &Queue, launch: &Launch) -> Result<Self> {
        let views = PackedView::all(launch);
        let mut ranges =
            Vec::from_iter(views.iter().map(PackedView::bytes).filter(|range| !range.is_empty()));
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let overlaps = next.start < last.end;
            last.end = if overlaps { last.end.max(next.end) } else { last.end };
            overlaps
        });
        let pieces: Vec<_> = ranges.into_iter().map(Piece::new).collect::<Result<_>>()?;
        for piece in &pieces {
            // SAFETY: by this function's contract, and the piece is as long as its original.
            unsafe { queue.submit(&piece.copy_from(piece.original.start)) }
                .and_then(|()| queue.sync())?;
        }
        Ok(Self { views, pieces })
    }

    pub(super) fn duplicate(&self) -> Result<Self> {
        let duplicate = |piece: &Piece| {
            let new = Piece::new(piece.original.clone())?;
            // SAFETY: both are that long, and are blocks of their own.
            unsafe {
                pointer(new.start()).copy_from_nonoverlapping(pointer(piece.start()), piece.len())
            };
            Ok(new)
        };
        Ok(Self {
            views: self.views.clone(),
            pieces: self.pieces.iter().map(duplicate).collect::<Result<_>>()?,
        })
    }

    pub(super) fn views(&self) -> &[PackedView] {
        &self.views
    }

    /// The same launch, on this copy.
    pub(super) fn redirect<'a>(&mut self, launch: &Launch<'a>) -> Launch<'a> {
        let mut launch = launch.clone();
        for view in &self.views {
            let address = (self.start_of(view).expose_provenance() as u64)
                .to_ne_bytes()
                .map(MaybeUninit::new);
            launch.bytes.to_mut()[view.packed_at..][..address.len()].copy_from_slice(&address);
        }
        launch
    }

    /// An empty view keeps its own address, which is aligned and never read.
    pub(super) fn start_of(&self, view: &PackedView) -> *mut u8 {
        let piece = self.pieces.iter().find(|piece| piece.original.contains(&view.address));
        pointer(
            piece.map_or(view.address, |piece| {
                piece.start() + (view.address - piece.original.start)
            }),
        )
    }
}

impl Piece {
    fn new(original: Range<u64>) -> Result<Self> {
        let no_memory = || Error::System {
            action: "copy a launch's buffers for the CPU to compare with".into(),
            cause: "the host has too little memory\n  help: compare on smaller inputs".into(),
        };
        let block = Cpu::allocate((original.end - original.start) as usize + ALIGNMENT)
            .ok_or_else(no_memory)?;
        Ok(Self { original, block })
    }

    fn len(&self) -> usize {
        (self.original.end - self.original.start) as usize
    }

    fn start(&self) -> u64 {
        self.block + self.original.start % ALIGNMENT as u64
    }

    fn copy_from(&self, from: u64) -> Step<'static> {
        Step::Copy { to: self.start(), from, bytes: self.len() }
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        // SAFETY: the block came from `allocate` with this size, and every use of it is waited for.
        unsafe { Cpu::free(self.block, self.len() + ALIGNMENT) }
    }
}

fn pointer(address: u64) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address as usize)
}
