//! Texture objects, over rows in ordinary memory.

use super::Gpu;
use super::capture::beside_captures;
use crate::backend::{Portable, TextureLayout};
use crate::error::Result;
use cudarc::driver::sys::{self, CUaddress_mode::*, CUarray_format, CUfilter_mode::*};
use std::sync::Arc;
use warpfit_device::__private::Channel;
use warpfit_device::texture::{Edge, Filter};

struct TextureObject {
    handle: sys::CUtexObject,
    gpu: Arc<Gpu>,
}

pub(super) fn create(gpu: Arc<Gpu>, layout: &TextureLayout) -> Result<(u64, Box<dyn Portable>)> {
    let format = match layout.channel {
        Channel::U8 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT8,
        Channel::U16 => CUarray_format::CU_AD_FORMAT_UNSIGNED_INT16,
        Channel::F16 => CUarray_format::CU_AD_FORMAT_HALF,
        Channel::F32 => CUarray_format::CU_AD_FORMAT_FLOAT,
    };
    let mut res = sys::CUDA_RESOURCE_DESC_st__bindgen_ty_1 {
        reserved: sys::CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_5 { reserved: [0; 32] },
    };
    res.pitch2D = sys::CUDA_RESOURCE_DESC_st__bindgen_ty_1__bindgen_ty_4 {
        devPtr: layout.address,
        format,
        numChannels: layout.channels as u32,
        width: layout.width,
        height: layout.height,
        pitchInBytes: layout.row_bytes,
    };
    let resource = sys::CUDA_RESOURCE_DESC {
        resType: sys::CUresourcetype::CU_RESOURCE_TYPE_PITCH2D,
        res,
        flags: 0,
    };
    let edge = match layout.sampling.edge {
        Edge::Zero => CU_TR_ADDRESS_MODE_BORDER,
        Edge::Repeat => CU_TR_ADDRESS_MODE_WRAP,
        Edge::Mirror => CU_TR_ADDRESS_MODE_MIRROR,
        _ => CU_TR_ADDRESS_MODE_CLAMP,
    };
    let is_linear = layout.sampling.filter == Filter::Linear;
    let sampling = sys::CUDA_TEXTURE_DESC {
        addressMode: [edge; 3],
        filterMode: if is_linear { CU_TR_FILTER_MODE_LINEAR } else { CU_TR_FILTER_MODE_POINT },
        flags: if layout.sampling.is_normalised() {
            sys::CU_TRSF_NORMALIZED_COORDINATES
        } else {
            0
        },
        // SAFETY: zero is a value of each field.
        ..unsafe { std::mem::zeroed() }
    };
    let mut handle = 0;
    // SAFETY: it reads the two descriptions, and writes one handle.
    let create =
        || unsafe { sys::cuTexObjectCreate(&mut handle, &resource, &sampling, std::ptr::null()) };
    beside_captures(|| gpu.call("make a texture", create))?;
    Ok((handle, Box::new(TextureObject { handle, gpu })))
}

impl Drop for TextureObject {
    fn drop(&mut self) {
        // SAFETY: the pool has kept it until all work on its block has finished.
        self.gpu.clean_up(|| unsafe { sys::cuTexObjectDestroy(self.handle) });
    }
}
