//! Open kernels, whose instances are compiled in the crate that decides their types.
//!
//! The wrapper knows the kernel, and that crate has the PTX. They meet here, by the `TypeId` of the
//! kernel's site.

use super::{BUILT_WITHOUT_PTX, Image, Kernel, KernelId, LineRun, has_offsets};
use crate::error::{Error, Result};
use std::any::{TypeId, type_name};
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};
use warpfit_device::__private::{Site, keep};

/// The user's function, and the sizes of its block and tiles.
pub type Root = (*const (), &'static [[usize; 3]]);

/// # Safety
///
/// `outline` describes the kernel's own code.
pub unsafe trait OpenKernel: Site + 'static {
    const ROOT: &'static Root;

    /// All that does not come of compiling it.
    fn outline() -> Kernel;
}

/// What compiling one instance has given.
pub struct Instance {
    pub type_id: [u64; 2],
    pub name: &'static str,
    pub entry: &'static str,
    pub images: &'static [Image],
    pub lanes: usize,
    pub is_heavy: bool,
    pub prints: bool,
    pub lines: &'static [LineRun],
    /// Where its entries take each parameter, and where the last ends.
    pub offsets: (&'static [usize], usize),
    /// The size and alignment of each parameter's data on the GPU.
    pub layouts: &'static [[usize; 2]],
    pub kernel: OnceLock<Option<Kernel>>,
}

/// Those of one crate.
pub struct Instances(pub &'static [Instance]);

inventory::collect!(Instances);

/// The census reads these fields in this order.
#[repr(C)]
struct Marked {
    root: &'static Root,
    record: &'static str,
    type_id: &'static TypeId,
}

/// `Data` has the type of each parameter's data.
#[expect(clippy::extra_unused_type_parameters, reason = "it is for its symbol")]
fn __warpfit_marks_launch<K: OpenKernel, Data>() -> &'static Marked {
    const { &Marked { root: K::ROOT, record: K::RECORD, type_id: &TypeId::of::<K>() } }
}

/// Only an instance whose types were shown to be plain data is ever compiled, so no other can run,
/// even on the CPU device. A build that compiles no kernels is the exception.
#[inline]
pub fn instance<K: OpenKernel, Data>() -> Result<&'static Kernel> {
    keep(__warpfit_marks_launch::<K, Data> as fn() -> _);
    match BUILT_WITHOUT_PTX {
        None => find(TypeId::of::<K>(), K::outline, type_name::<K>()),
        Some(_) => Ok(unproved(TypeId::of::<K>(), K::outline)),
    }
}

fn unproved(type_id: TypeId, outline: fn() -> Kernel) -> &'static Kernel {
    static ALL: Mutex<BTreeMap<TypeId, &Kernel>> = Mutex::new(BTreeMap::new());
    let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
    all.entry(type_id)
        .or_insert_with(|| Box::leak(Box::new(Kernel { is_unproved: true, ..outline() })))
}

fn find(type_id: TypeId, outline: fn() -> Kernel, site: &str) -> Result<&'static Kernel> {
    static ALL: OnceLock<Vec<&Instance>> = OnceLock::new();
    let all = ALL.get_or_init(|| {
        let mut all = Vec::from_iter(inventory::iter::<Instances>().flat_map(|own| own.0));
        all.sort_by_key(|instance| instance.type_id);
        all
    });
    // SAFETY: a `TypeId` is a hash with no padding, and the sizes are checked.
    let bits = unsafe { std::mem::transmute::<TypeId, [u64; 2]>(type_id) };
    let Ok(at) = all.binary_search_by_key(&bits, |instance| instance.type_id) else {
        let (name, arguments) = (outline().name, site.split_once('<').map_or("", |parts| parts.1));
        let reason = format!(
            "kernel `{name}::<{arguments}` has not been compiled for these types\n  \
             help: add the line `warpfit::instantiate!();` to the crate that chooses them, such as in its `main.rs`"
        );
        return Err(Error::Unsupported { reason });
    };
    let instance = all[at];
    instance.kernel.get_or_init(|| instance.complete(outline())).as_ref().ok_or_else(|| {
        let reason = format!(
            "a type of kernel `{}` is laid out differently on the GPU\n  \
             help: give it the same fields, `cfg`s and crate features on both",
            instance.name
        );
        Error::Unsupported { reason }
    })
}

impl Instance {
    fn complete(&self, outline: Kernel) -> Option<Kernel> {
        let Self { name, entry, images, lanes, is_heavy, prints, lines, offsets, .. } = *self;
        let own = outline.parameters.iter().map(|parameter| [parameter.size, parameter.align]);
        let agrees = own.eq(self.layouts.iter().copied())
            && has_offsets(outline.parameters, offsets.0, offsets.1);
        let id = KernelId::new();
        agrees.then_some(Kernel {
            name,
            entry,
            images,
            lanes,
            is_heavy,
            prints,
            lines,
            id,
            ..outline
        })
    }
}
