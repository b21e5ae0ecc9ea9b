//! A copy, in the host's memory, of all that a launch can reach.

use crate::backend::{ALIGNMENT, Launch, Queue, Step, host_memory};
use crate::error::{Error, Result};
use crate::kernel::{Form, Layout, PackedView, Parameter};
use std::mem::MaybeUninit;
use std::ops::Range;
use warpfit_device::__private::{Arguments, Shape};

pub(super) struct Mirror {
    views: Vec<Reach>,
    /// In order, and apart. Views that overlap or interleave share one.
    pieces: Vec<Piece>,
}

/// The memory that a launch reaches through one parameter.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub parameter: &'static Parameter,
    address: u64,
    pub layout: Layout,
}

/// It starts as far past a multiple of [`ALIGNMENT`] as its original does.
struct Piece {
    original: Range<u64>,
    block: u64,
}

impl Reach {
    fn all(launch: &Launch) -> Vec<Self> {
        let (packed, walked) = (Arguments(&launch.bytes), launch.walked_views());
        let reach = |parameter: &'static Parameter| {
            let Parameter { role, offset, .. } = *parameter;
            // SAFETY: that is the type of each form.
            let PackedView::<u8> { data, shape } = unsafe {
                match role.form() {
                    Form::Value | Form::Region => return None,
                    Form::Word => PackedView { data: packed.at(offset), shape: Shape::flat(1) },
                    Form::View => packed.at(offset),
                }
            };
            let walked = walked.iter().find(|(view, _)| view.offset == offset);
            let layout = walked.map_or(Layout::of(role.elements(shape)), |&(_, layout)| layout);
            Some(Self { parameter, address: data.addr() as u64, layout })
        };
        launch.kernel.parameters.iter().filter_map(reach).collect()
    }

    fn bytes(&self) -> Range<u64> {
        self.address..self.address + (self.layout.span() * self.parameter.size) as u64
    }
}

impl Mirror {
    /// # Safety
    ///
    /// The launch's memory is valid, and nothing in flight uses it.
    pub(super) unsafe fn download(queue: &dyn Queue, launch: &Launch) -> Result<Self> {
        let views = Reach::all(launch);
        let mut ranges =
            Vec::from_iter(views.iter().map(Reach::bytes).filter(|range| !range.is_empty()));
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

    pub(super) fn views(&self) -> &[Reach] {
        &self.views
    }

    /// The same launch, on this copy.
    pub(super) fn redirect<'a>(&mut self, launch: &Launch<'a>) -> Launch<'a> {
        let mut launch = launch.clone();
        for view in &self.views {
            let address = (self.start_of(view).expose_provenance() as u64)
                .to_ne_bytes()
                .map(MaybeUninit::new);
            launch.bytes.to_mut()[view.parameter.offset..][..address.len()]
                .copy_from_slice(&address);
        }
        launch
    }

    /// An empty view keeps its own address, which is aligned and never read.
    pub(super) fn start_of(&self, view: &Reach) -> *mut u8 {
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
        let block = host_memory::allocate((original.end - original.start) as usize + ALIGNMENT)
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
        unsafe { host_memory::free(self.block, self.len() + ALIGNMENT) }
    }
}

fn pointer(address: u64) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address as usize)
}
