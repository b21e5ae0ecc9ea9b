//! Imports the tensors that frameworks hand over through DLPack.

use super::Importer;
use crate::error::{Error, Result};
use crate::kernel::Layout;
use crate::memory::{RawView, View, ViewMut, checked};
use dlpark::ffi::{DLDataType, DLDeviceType};
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use warpfit_device::__private::MOST_AXES;
use warpfit_device::{Bf16, F8E4M3, F8E5M2, F16, Pod};

/// A type that a DLPack tensor can hold: an integer of up to 64 bits, or a float. With their features, so are
/// `half`'s floats and `Complex`. A tensor of booleans is read as `u8`.
#[expect(private_bounds, reason = "it seals it")]
pub trait DlpackElement: Pod + Coded {
    /// Whether a tensor of that `dtype` holds this type.
    fn is(dtype: DLDataType) -> bool {
        let code = if dtype.code.0 == BOOL { UNSIGNED } else { dtype.code.0 };
        (code, usize::from(dtype.bits), dtype.lanes) == (Self::CODE, 8 * size_of::<Self>(), 1)
    }
}

trait Coded {
    /// Its `DLDataTypeCode`.
    const CODE: u8;
}

const UNSIGNED: u8 = 1;
const BOOL: u8 = 6;

macro_rules! elements {
    ($($code:expr, $name:literal: $($(#[$only:meta])? $element:ty),*;)*) => {
        $($(
            $(#[$only])? impl DlpackElement for $element {}
            $(#[$only])? impl Coded for $element { const CODE: u8 = $code; }
        )*)*

        /// As NumPy calls it.
        fn name(DLDataType { code, bits, lanes }: DLDataType) -> String {
            let kind = [$(($code, $name)),*].into_iter().find(|known| known.0 == code.0);
            let name = kind.map_or(format!("type {} of {bits} bits", code.0), |(_, name)| name.replace('#', &bits.to_string()));
            if lanes == 1 { name } else { format!("{lanes} lanes of {name}") }
        }
    };
}
elements! {
    0, "int#": i8, i16, i32, i64;
    UNSIGNED, "uint#": u8, u16, u32, u64;
    2, "float#": F16, f32, f64, #[cfg(feature = "half")] half::f16;
    4, "bfloat#": Bf16, #[cfg(feature = "half")] half::bf16;
    5, "complex#": #[cfg(feature = "num-complex")] num_complex::Complex32, #[cfg(feature = "num-complex")] num_complex::Complex64;
    BOOL, "bool":;
    10, "float8_e4m3fn": F8E4M3;
    12, "float8_e5m2": F8E5M2;
}

impl<'a> Importer<'a> {
    /// A view of a DLPack tensor, with its axes backwards so that x is first. One of fewer than `D` axes gets
    /// more, of one element each.
    ///
    /// It is an error if the tensor is on another device, holds another type, has more axes, runs backwards
    /// along one, or is not aligned.
    ///
    /// # Safety
    ///
    /// The tensor describes its memory truly, and the contract of [`raw`](Self::raw) holds for that. A framework
    /// sees to both if this is its current stream.
    pub unsafe fn dlpack<T: DlpackElement, const D: usize>(
        &self,
        tensor: &'a Managed<impl ManagedTensorBase>,
    ) -> Result<View<'_, T, D>> {
        self.admit_tensor::<T, D>(tensor, false).map(View::new)
    }

    /// As [`dlpack`](Self::dlpack), for kernels to write too. The tensor may not be read-only, or overlap itself.
    ///
    /// # Safety
    ///
    /// As for `dlpack`, with the contract of [`raw_mut`](Self::raw_mut).
    pub unsafe fn dlpack_mut<T: DlpackElement, const D: usize>(
        &self,
        tensor: &'a Managed<impl ManagedTensorBase>,
    ) -> Result<ViewMut<'_, T, D>> {
        self.admit_tensor::<T, D>(tensor, true).map(ViewMut::new)
    }

    fn admit_tensor<T: DlpackElement, const D: usize>(
        &self,
        managed: &Managed<impl ManagedTensorBase>,
        is_written: bool,
    ) -> Result<RawView<'_>> {
        const { assert!(1 <= D && D <= MOST_AXES, "a view has from one to six axes") };
        let refuse = |fault: String| Error::BadView {
            reason: format!("cannot import a tensor that {fault}"),
        };
        let tensor =
            managed.validate().map_err(|error| refuse(format!("is malformed: {error}")))?;
        let (device, shape) = (tensor.device(), tensor.shape());
        match device.device_type {
            DLDeviceType::CUDAHOST | DLDeviceType::CUDAMANAGED if self.ordinal().is_some() => {}
            DLDeviceType::CPU | DLDeviceType::CUDAHOST => self.check_host()?,
            DLDeviceType::CUDA
                if self.ordinal() == usize::try_from(device.device_id).ok()
                    && self.ordinal().is_some() => {}
            DLDeviceType::CUDA => {
                return Err(self.on_another_device(format!("on cuda:{}", device.device_id)));
            }
            other => {
                return Err(self.on_another_device(format!("on DLPack's device type {}", other.0)));
            }
        }
        if !T::is(tensor.dtype()) {
            return Err(refuse(format!(
                "holds {} as a view of `{}`",
                name(tensor.dtype()),
                std::any::type_name::<T>()
            )));
        } else if shape.len() > D {
            return Err(refuse(format!("has the shape {shape:?} as a {D}-D view")));
        } else if is_written && managed.flags().contains(DlpackFlags::READ_ONLY) {
            return Err(refuse("is read-only as a writable view".into()));
        }
        let backwards = |numbers: &[i64], rest| {
            std::array::from_fn(|axis| {
                numbers.iter().rev().nth(axis).map_or(rest, |&number| number as usize)
            })
        };
        let mut layout = Layout::dense(backwards(shape, 1));
        if let Some(strides) = tensor.strides().filter(|_| !layout.is_empty()) {
            if strides.iter().zip(shape).any(|(&stride, &len)| stride < 0 && len > 1) {
                return Err(refuse(format!(
                    "has negative strides, {strides:?}\n  help: pass a contiguous copy"
                )));
            }
            layout.stride = backwards(strides, 0);
        }
        let address =
            (tensor.data_ptr().expose_provenance() as u64).wrapping_add(tensor.byte_offset());
        self.admit::<T>(address, checked(layout, is_written)?, is_written)
    }
}
