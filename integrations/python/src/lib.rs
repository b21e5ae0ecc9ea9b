//! Calls Warpfit's kernels from Python, on any DLPack tensors, with no copy.
//!
//! ```no_run
//! use pyo3::prelude::*;
//! use warpfit_python::Tensor;
//!
//! #[warpfit::gpu_kernel]
//! fn add_into(x: &f32, y: &mut f32) {
//!     *y += x;
//! }
//!
//! #[pyfunction]
//! fn add(x: Tensor, y: Tensor) -> PyResult<()> {
//!     warpfit_python::run([x, y], |on, [x, y]| add_into(on, &x.view()?, &mut y.view_mut()?))
//! }
//! ```

mod streams;

use dlpark::ffi::DLDevice;
use dlpark::python::consumer::exchange::ExchangeApi;
use dlpark::python::{ImportedDlpack, dlpack_device, from_dlpack};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use streams::OwnStream;
use warpfit::{DlpackElement, Error, Importer, Stream, View, ViewMut};

/// Every view has this many axes. Those that its tensor lacks are one element long.
const AXES: usize = 6;

/// A Python function's argument that is a tensor: any object with `__dlpack__`.
pub type Tensor<'py> = Bound<'py, PyAny>;

/// One of the tensors of [`run`].
pub struct Argument<'a, 'b> {
    import: &'b Importer<'a>,
    tensor: &'a ImportedDlpack,
}

impl<'b> Argument<'_, 'b> {
    /// Whether it holds `T`s, for a function that serves several types.
    pub fn holds<T: DlpackElement>(&self) -> bool {
        self.tensor.validate().is_ok_and(|tensor| T::is(tensor.dtype()))
    }

    /// The tensor's elements, with its own strides. Its axes are backwards, so that x is its last.
    ///
    /// A kernel that takes a `Slice2` needs a view of two axes, which [`View::shaped`] makes of this one.
    pub fn view<T: DlpackElement>(&self) -> warpfit::Result<View<'b, T, AXES>> {
        // SAFETY: the tensor's library describes it. `run` has that library's current stream, or else waits.
        unsafe {
            match self.tensor {
                ImportedDlpack::Legacy(tensor) => self.import.dlpack(tensor),
                ImportedDlpack::Versioned(tensor) => self.import.dlpack(tensor),
            }
        }
    }

    /// As [`view`](Self::view), for kernels to write too. It may not overlap another view.
    pub fn view_mut<T: DlpackElement>(&self) -> warpfit::Result<ViewMut<'b, T, AXES>> {
        // SAFETY: as in `view`.
        unsafe {
            match self.tensor {
                ImportedDlpack::Legacy(tensor) => self.import.dlpack_mut(tensor),
                ImportedDlpack::Versioned(tensor) => self.import.dlpack_mut(tensor),
            }
        }
    }
}

/// Gives `work` a stream on the first tensor's device, and the tensors. Its error becomes an exception.
///
/// With PyTorch 2.10 or later, or any library that has DLPack's C exchange API, that is the library's current
/// stream, and nothing is waited for. A kernel's panic is then raised by a later call, or by [`synchronize`].
/// With another library the stream is Warpfit's own, and the call waits for it.
///
/// A library's stream is kept, so must never be destroyed once a call has run on it. PyTorch's own never are.
pub fn run<const N: usize, R>(
    tensors: [Tensor; N],
    work: impl FnOnce(&Stream, [Argument; N]) -> warpfit::Result<R>,
) -> PyResult<R> {
    const { assert!(N > 0, "a tensor must say which device to run on") };
    let (stream, imported, must_wait) = match exchanged(&tensors)? {
        Some((stream, imported)) => (stream, imported, false),
        None => negotiated(&tensors).map(|(stream, imported)| (stream, imported, true))?,
    };
    let outcome = stream.importing(|import| {
        work(&stream, std::array::from_fn(|at| Argument { import, tensor: &imported[at] }))
    });
    // Also after an error, since an earlier kernel may still be using the tensors.
    let waited = if must_wait { stream.sync() } else { Ok(()) };
    outcome.and_then(|result| waited.map(|()| result)).map_err(exception)
}

/// Waits for all kernels that this module has launched, and raises a kernel's panic if there was one.
#[pyfunction]
pub fn synchronize(py: Python) -> PyResult<()> {
    py.detach(streams::wait_for_all).map_err(exception)
}

/// The tensors and their library's current stream, if they all say which that is, and agree.
fn exchanged(tensors: &[Tensor]) -> PyResult<Option<(Stream, Vec<ImportedDlpack>)>> {
    let (mut imported, mut current) = (Vec::with_capacity(tensors.len()), None);
    for tensor in tensors {
        let Some(api) = ExchangeApi::from_object(tensor.as_borrowed())? else { return Ok(None) };
        let (tensor, stream) = api.import_managed_no_sync(tensor.as_borrowed())?.into_parts();
        let device =
            tensor.validate().map_err(|error| PyValueError::new_err(error.to_string()))?.device();
        if *current.get_or_insert((device, stream)) != (device, stream) {
            return Ok(None);
        }
        imported.push(ImportedDlpack::Versioned(tensor));
    }
    // SAFETY: it is the library's stream on that device. `run` tells its callers that it must last.
    let stream = current.map(|(device, stream)| unsafe { streams::adopted(device, stream) });
    Ok(stream.transpose().map_err(exception)?.map(|stream| (stream, imported)))
}

/// The tensors, each of which its library has made ready on a stream of Warpfit's.
fn negotiated(tensors: &[Tensor]) -> PyResult<(Stream, Vec<ImportedDlpack>)> {
    let device_of = |tensor: &Tensor| -> PyResult<DLDevice> {
        if !tensor.hasattr("__dlpack_device__")? {
            return Err(PyTypeError::new_err(format!(
                "expected a tensor that has `__dlpack__`, and got {}",
                tensor.get_type()
            )));
        }
        dlpack_device(tensor.as_borrowed())
    };
    let device = device_of(&tensors[0])?;
    let own = OwnStream::on(device).map_err(exception)?;
    let place = |device| streams::place_of(device).map_err(exception);
    let import = |tensor: &Tensor| match [place(device)?, place(device_of(tensor)?)?] {
        [first, other] if first == other => from_dlpack(tensor.as_borrowed(), Some(&own), None),
        places => {
            let [first, other] =
                places.map(|gpu| gpu.map_or("the CPU".into(), |gpu| format!("cuda:{gpu}")));
            Err(PyValueError::new_err(format!(
                "the tensors must be on one device, and are on {first} and {other}"
            )))
        }
    };
    let imported = tensors.iter().map(import).collect::<PyResult<_>>()?;
    Ok((own.stream, imported))
}

fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::BadView { .. }
        | Error::LengthMismatch { .. }
        | Error::ShapeMismatch { .. }
        | Error::Requirement { .. }
        | Error::WrongDevice { .. } => PyValueError::new_err(message),
        Error::OutOfMemory(_) | Error::TooLarge { .. } => PyMemoryError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}
