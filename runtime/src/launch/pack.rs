//! Writes a launch's parameters where its entry takes them, on the stack.

use super::argument::{Argument, Given};
use crate::context::State;
use crate::kernel::{Form, Kernel, PackedView, Parameter};
use crate::plan::{Config, MAX_PARAMETER_BYTES};
use std::mem::MaybeUninit;
use warpfit_device::__private::{Axes, Domain, Region, Shape, Walk};

/// Shared arrays start on this, so that they can be read 16 bytes at a time.
const SHARED_ALIGNMENT: usize = 16;

#[repr(C, align(8))]
pub(super) struct Packer([MaybeUninit<u8>; MAX_PARAMETER_BYTES]);

impl Packer {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self([MaybeUninit::uninit(); MAX_PARAMETER_BYTES])
    }

    /// The packed bytes of a kernel whose parameters fit, and the end of all its shared memory.
    /// `word` is the address of its grid barrier's.
    pub(super) fn pack(
        &mut self,
        state: &State,
        (kernel, arguments): (&Kernel, &[Argument]),
        domain: [usize; 3],
        config: &Config,
        word: u64,
        walk: Option<(Walk, &[Axes])>,
    ) -> (&[MaybeUninit<u8>], usize) {
        let bytes = &mut self.0[..kernel.packed_bytes()];
        let (mut dynamic_end, mut static_end) = (0, config.shared_bytes);
        let blocks = config.grid.map(|blocks| blocks as u32);
        write(bytes, 0, Domain { extent: domain, first_block: [0; 3], blocks });
        for (at, (parameter, argument)) in kernel.parameters.iter().zip(arguments).enumerate() {
            let Parameter { role, offset, size, .. } = *parameter;
            match (role.form(), argument.0, argument.0.offer()) {
                // SAFETY: the argument borrows a value of the parameter's type.
                (Form::Value, Given::Value(value, _), _) => unsafe {
                    write_bytes(bytes, offset, value, size)
                },
                (Form::View, Given::View { raw, .. }, Some(offer)) => {
                    let data =
                        std::ptr::with_exposed_provenance_mut::<u8>(raw.address(state) as usize);
                    let shape = role.packed_shape(&offer, kernel.axes, domain);
                    // The CPU entry then adds nothing to its pointer but x.
                    let is_walked = walk.is_some() && role.is_element();
                    let shape = if is_walked { Shape { pitch: [0; 2], ..shape } } else { shape };
                    write(bytes, offset, PackedView { data, shape });
                }
                (Form::Region, Given::SharedLength(len), _) => {
                    let start = start_of(parameter, dynamic_end);
                    let room =
                        config.shared_bytes.saturating_sub(start).checked_div(size).unwrap_or(0);
                    let is_last = kernel.parameters[at + 1..]
                        .iter()
                        .all(|later| !later.role.is_dynamic_shared());
                    // The length is the user's function, which need not answer the same twice.
                    let len =
                        if is_last && size > 0 { room } else { len(config.threads()).min(room) };
                    dynamic_end = start + len * size;
                    let start = if len == 0 { 0 } else { start as u32 };
                    write(bytes, offset, Region { offset: start, len: len as u32 });
                }
                (Form::Region, Given::Nothing, _) => {
                    let start = start_of(parameter, static_end);
                    static_end = start + size;
                    write(bytes, offset, Region { offset: start as u32, len: 1 });
                }
                (Form::Word, Given::Nothing, _) => write(bytes, offset, word),
                (Form::Value | Form::View | Form::Region | Form::Word, ..) => {
                    unreachable!("the macro makes a parameter and its argument from one kind")
                }
            }
        }
        if let Some((parameter, (walk, strides))) = kernel.walk().zip(walk) {
            write(bytes, parameter.offset, walk);
            for (number, &strides) in strides.iter().enumerate() {
                write(
                    bytes,
                    parameter.offset + size_of::<Walk>() + number * size_of::<Axes>(),
                    strides,
                );
            }
        }
        (bytes, static_end)
    }
}

#[inline(always)]
pub(super) fn write<T: Copy>(bytes: &mut [MaybeUninit<u8>], offset: usize, value: T) {
    // SAFETY: these are the value's own bytes.
    unsafe { write_bytes(bytes, offset, (&raw const value).cast(), size_of::<T>()) }
}

/// # Safety
///
/// `value` starts `size` readable bytes, which may be padding.
#[inline(always)]
pub(super) unsafe fn write_bytes(
    bytes: &mut [MaybeUninit<u8>],
    offset: usize,
    value: *const u8,
    size: usize,
) {
    let place = bytes[offset..][..size].as_mut_ptr();
    // SAFETY: by this function's contract, and the place has room.
    unsafe { place.copy_from_nonoverlapping(value.cast(), size) };
}

fn start_of(parameter: &Parameter, end_of_last: usize) -> usize {
    end_of_last
        .checked_next_multiple_of(parameter.align.max(SHARED_ALIGNMENT))
        .unwrap_or(usize::MAX)
}

/// The dynamic shared memory that the kernel declares for a block of `threads` threads.
pub(super) fn dynamic_shared_bytes(
    kernel: &Kernel,
    arguments: &[Argument],
    threads: usize,
) -> usize {
    if !kernel.is_cooperative {
        return 0;
    }
    kernel.parameters.iter().zip(arguments).fold(0, |end, (parameter, argument)| match argument.0 {
        Given::SharedLength(len) => {
            start_of(parameter, end).saturating_add(len(threads).saturating_mul(parameter.size))
        }
        _ => end,
    })
}
