//! Tensor maps, which describe a view to the copy engine. They are made anew for each launch.

use super::driver::Driver;
use crate::kernel::{PackedView, Parameter};
use cudarc::driver::sys::CUresult;
use std::ffi::c_int;
use std::mem::MaybeUninit;
use warpfit_device::__private::{Arguments, PIECE_ROW_BYTES, PIECE_ROWS};

/// `CUtensorMap`.
#[repr(C, align(128))]
pub(super) struct TensorMap([u8; 128]);

/// `cuTensorMapEncodeTiled`.
pub(super) type Encode = unsafe extern "C" fn(
    map: *mut TensorMap,
    element: c_int,
    axes: u32,
    address: *mut u8,
    extent: *const [u64; 3],
    strides: *const [u64; 2],
    piece: *const [u32; 3],
    steps: *const [u32; 3],
    interleave: c_int,
    swizzle: c_int,
    promotion: c_int,
    fill: c_int,
) -> CUresult;

const NOT_INTERLEAVED: c_int = 0;
const SWIZZLE_128_BYTES: c_int = 3;
const PROMOTE_128_BYTES: c_int = 2;
const FILL_WITH_ZEROS: c_int = 0;

/// These drivers set a bit in the map of a small view that lets Blackwell read past its end. NVIDIA's release notes
/// say to clear it. Hopper ignores it.
const LAST_WITH_FAULTY_MAPS: u32 = 13_010;
const SMALL_VIEW: usize = 128 << 10;
const FAULTY_BIT: usize = 85;

/// Describes a view that has passed the launch's checks. Every map has three axes.
pub(super) fn encode(
    driver: &Driver,
    parameter: &Parameter,
    packed: Arguments,
    map: &mut MaybeUninit<TensorMap>,
) -> CUresult {
    let Some(encode) = driver.encode_map else { return CUresult::CUDA_ERROR_NOT_SUPPORTED };
    // SAFETY: that is how a view is packed.
    let PackedView::<u8> { data, shape } = unsafe { packed.at(parameter.offset) };
    // The codes of the unsigned integers. The engine only moves their bytes.
    let element = match parameter.size {
        1 => 0,
        2 => 1,
        4 => 2,
        _ => 4,
    };
    // The stride along an axis of one element is never used, and must still be valid.
    let row = (shape.pitch[0] * parameter.size).next_multiple_of(16);
    let plane = if shape.extent[2] > 1 { shape.pitch[1] * parameter.size } else { row };
    let (extent, strides) = (shape.extent.map(|len| len as u64), [row as u64, plane as u64]);
    let piece = [(PIECE_ROW_BYTES / parameter.size) as u32, PIECE_ROWS as u32, 1];
    // SAFETY: each list has as many numbers as three axes take, and only the map is written.
    let result = unsafe {
        encode(
            map.as_mut_ptr(),
            element,
            3,
            data,
            &extent,
            &strides,
            &piece,
            &[1; 3],
            NOT_INTERLEAVED,
            SWIZZLE_128_BYTES,
            PROMOTE_128_BYTES,
            FILL_WITH_ZEROS,
        )
    };
    let span = shape.extent[0] * parameter.size
        + (shape.extent[1] - 1) * row
        + (shape.extent[2] - 1) * plane;
    if result == CUresult::CUDA_SUCCESS
        && driver.version <= LAST_WITH_FAULTY_MAPS
        && span < SMALL_VIEW
    {
        // SAFETY: the driver has just written it.
        unsafe { map.assume_init_mut() }.0[FAULTY_BIT / 8] &= !(1 << (FAULTY_BIT % 8));
    }
    result
}
