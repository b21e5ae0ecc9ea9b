//! Warpfit's procedural macros. Use them through the `warpfit` crate.

mod closure;
mod derive;
mod describe;
mod kernel;
mod launch;
mod layout;
mod map;
mod print;

use proc_macro::TokenStream;
use proc_macro2::{Ident, Span};
use std::sync::atomic::{AtomicUsize, Ordering};

/// Compiles a function for the GPU, and puts a launch wrapper of the same name in its place.
///
/// The wrapper takes a device or stream, then an argument for each parameter that needs one. It
/// returns `warpfit::Result<()>`.
///
/// ```
/// use warpfit::prelude::*;
///
/// #[gpu_kernel(requires(src.len() == dst.len()))]
/// fn smooth(#[index] i: usize, src: &[f32], dst: &mut f32) {
///     *dst = (src[i.saturating_sub(1)] + src[i] + src[(i + 1).min(src.len() - 1)]) / 3.0;
/// }
///
/// let gpu = Device::best()?;
/// let (src, mut dst) = (gpu.upload(&[0.0, 3.0, 0.0])?, gpu.zeros(3)?);
/// smooth(&gpu, &src, &mut dst)?;
/// assert_eq!(dst.to_vec()?, [1.0; 3]);
/// # Ok::<(), warpfit::Error>(())
/// ```
///
/// # Parameters
///
/// | The kernel takes | The caller passes | Meaning |
/// |---|---|---|
/// | `T` | `T` | The same value for every item |
/// | `&T`, `&mut T` | `&buffer`, `&mut buffer`, or any view | This item's element |
/// | `#[chunk(len = n)] &[T]`, `&mut [T]` | `&buffer`, `&mut buffer` | This item's `n` elements |
/// | `#[row] &[T]`, `&mut [T]` | a 2-D view | This item's row |
/// | `&[T]`, `Slice2<T>`, `Slice3<T>` | `&buffer`, or a 2-D or 3-D view | All of it, read-only |
/// | `&[AtomicU32]` and kin | `&mut buffer` | All of it, atomically |
/// | `Scatter<T>`, `Scatter2<T>`, `Scatter3<T>` | `&mut buffer`, or a view | All of it, by `get` and `set` |
/// | `#[index] usize`, or a tuple of two or three | nothing | This item's place in the domain |
/// | `ThreadBlock`, `ThreadGrid` | nothing | Barriers and warps; makes the kernel cooperative |
/// | `#[shared] Shared<T>` | nothing | Shared memory of fixed size |
/// | `#[shared(len = n)] Shared<[T]>` | nothing | Shared memory; `n` may use `block_size` |
/// | `#[per_warp]`, `#[per_block] Option<&mut T>` | `&mut buffer` | An element, for the first thread |
/// | `#[tile(w, h)] Scatter2<T>`, `Slice2<T>` and kin | as without | This block's part of the view |
/// | `#[roles] Roles` | nothing | Splits the block into a producer and consumers; see `warpfit::pipeline` |
/// | `#[bulk] Source2<T>`, `Sink2<T>` and kin | a 2-D or 3-D view | What tiles are copied from and to |
/// | `#[shared] Pipeline<[S; N]>`, `#[shared] &S` | nothing | Stages of tiles, and tiles outside them |
/// | `*const T`, `*mut T` | `&buffer`, `&mut buffer` | Its address, in an `unsafe fn` |
///
/// # Options
///
/// | Option | Meaning |
/// |---|---|
/// | `requires(a, b)` | Conditions on the arguments, checked before each launch |
/// | `domain = n`, `domain = (w, h)` | The items, where no parameter says |
/// | `block = n`, `block = (w, h)` | The only block size to launch with |
/// | `instances(T = [f32, f64], N = [4])` | The only types or numbers that these generic parameters may be |
/// | `fast_math`, `no_fma` | Looser or stricter floats |
/// | `targets(sm_61, sm_90a)` | What to emit PTX for, in place of `sm_70` |
/// | `ptx = 8.4` | The least version of PTX to declare |
/// | `max_registers = n`, `min_blocks = n` | Limits on a thread's registers |
/// | `cluster = n` | Runs blocks in clusters of `n` |
/// | `persistent` | Launches no more blocks than run at once |
/// | `deny(local_memory, f64, spills)` | Makes the use of these a compile error |
#[proc_macro_attribute]
pub fn gpu_kernel(options: TokenStream, function: TokenStream) -> TokenStream {
    kernel::expand(options.into(), function.into()).into()
}

/// Lets a struct or enum of plain data pass between host and device. It may have padding.
///
/// ```
/// # use warpfit::prelude::*;
/// #[derive(Clone, Copy, DeviceCopy)]
/// enum Shape {
///     Circle { radius: f32 },
///     Polygon([f32; 6], Option<u8>),
/// }
/// ```
#[proc_macro_derive(DeviceCopy)]
pub fn derive_device_copy(input: TokenStream) -> TokenStream {
    or_error(derive::expand(input.into()))
}

/// Calls a kernel with some of its launch settled by hand. It is checked like the plain call.
///
/// After the call come any of `block = ..`, `grid = ..`, `shared_bytes = n`, `domain = ..`,
/// `stream = &stream` and `tune`, which times the legal blocks once and remembers the fastest.
/// `tune(TILE = [16, 32])` first finds the fastest of those values for the generic argument `TILE`.
/// `replayable` vouches that a call of an `unsafe` kernel may be recorded by any caller.
///
/// ```
/// # use warpfit::prelude::*;
/// # #[gpu_kernel] fn scale(a: f32, x: &mut f32) { *x *= a; }
/// # let gpu = Device::best()?;
/// # let mut x = gpu.zeros(1000)?;
/// launch!(scale(&gpu, 2.0, &mut x), block = 128)?;
/// assert!(launch!(scale(&gpu, 2.0, &mut x), block = 2048).is_err());
/// # Ok::<(), warpfit::Error>(())
/// ```
#[proc_macro]
pub fn launch(input: TokenStream) -> TokenStream {
    or_error(launch::expand(input.into()))
}

/// Makes a closure that can be passed to a kernel. It captures plain data, by value.
///
/// ```
/// # use warpfit::prelude::*;
/// #[gpu_kernel]
/// fn apply(f: impl Fn(f32) -> f32, x: &mut f32) {
///     *x = f(*x);
/// }
///
/// # let gpu = Device::best()?;
/// let (scale, mut x) = (3.0, gpu.upload(&[1.0, -2.0])?);
/// apply(&gpu, gpu_fn!(|x| x * scale), &mut x)?;
/// apply(&gpu, f32::abs, &mut x)?;
/// assert_eq!(x.to_vec()?, [3.0, 6.0]);
/// # Ok::<(), warpfit::Error>(())
/// ```
#[proc_macro]
pub fn gpu_fn(input: TokenStream) -> TokenStream {
    or_error(closure::expand(input.into()))
}

/// Compiles other crates' generic kernels for the types that this crate calls them with.
///
/// Write `warpfit::instantiate!();` once, anywhere in the crate. A crate that has a `gpu_fn!`, or a
/// generic kernel with no `instances`, does not need it.
#[proc_macro]
pub fn instantiate(input: TokenStream) -> TokenStream {
    or_error(syn::parse2(input.into()).map(|_: syn::parse::Nothing| kernel::registry()))
}

/// Declares a kernel as a closure, and launches it. Each parameter takes the variable of its name,
/// and other variables are captured, as by [`gpu_fn!`].
///
/// ```
/// # use warpfit::prelude::*;
/// # let gpu = Device::best()?;
/// let (offset, mut x) = (10, gpu.upload(&[1u32, 2, 3])?);
/// gpu_map!(&gpu, |x: &mut u32| *x += offset)?;
/// assert_eq!(x.to_vec()?, [11, 12, 13]);
/// # Ok::<(), warpfit::Error>(())
/// ```
#[proc_macro]
pub fn gpu_map(input: TokenStream) -> TokenStream {
    or_error(map::expand(input.into()))
}

#[doc(hidden)]
#[proc_macro]
pub fn __print_line(input: TokenStream) -> TokenStream {
    or_error(print::expand(input.into()))
}

/// In a slice, keeps an item only the `n`th time that a macro makes it.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn __nth(n: TokenStream, item: TokenStream) -> TokenStream {
    static MADE: AtomicUsize = AtomicUsize::new(0);
    let is_wanted = n.to_string() == MADE.fetch_add(1, Ordering::Relaxed).to_string();
    if is_wanted { item } else { TokenStream::new() }
}

#[doc(hidden)]
#[proc_macro]
pub fn __back_end(_: TokenStream) -> TokenStream {
    warpfit_compiler::serve()
}

/// The operating system that this is being built on, if kernels cannot be compiled there.
#[doc(hidden)]
#[proc_macro]
pub fn __platform_without_ptx(_: TokenStream) -> TokenStream {
    let platform = warpfit_compiler::unsupported_platform();
    let (platform, variable) = (
        platform.map_or(quote::quote!(None), |name| quote::quote!(Some(#name))),
        warpfit_compiler::PLATFORM_VARIABLE,
    );
    quote::quote!({ let _ = option_env!(#variable); #platform }).into()
}

fn or_error(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Code that this crate or the compiler has written as text.
fn tokens(text: &str) -> proc_macro2::TokenStream {
    text.parse().unwrap_or_else(|error| syn::Error::from(error).into_compile_error())
}

/// The path of the `warpfit` crate, as the crate being compiled knows it.
fn runtime() -> proc_macro2::TokenStream {
    let name = Ident::new(&warpfit_compiler::runtime_crate_name(), Span::call_site());
    quote::quote!(::#name)
}

/// The path of what `warpfit` has for generated code.
fn private() -> proc_macro2::TokenStream {
    let runtime = runtime();
    quote::quote!(#runtime::__private)
}

/// The error for a word that is none of the `known` ones, with the nearest if it is close.
fn unknown_word(word: &Ident, kind: &str, known: &[&str]) -> syn::Error {
    let text = word.to_string();
    let nearest = known
        .iter()
        .map(|known| (edit_distance(&text, known), known))
        .min()
        // Another number is not a misspelling.
        .filter(|(distance, _)| *distance <= 2 && !text.ends_with(char::is_numeric));
    let help = nearest.map_or_else(
        || format!("the choices are `{}`", known.join("`, `")),
        |(_, nearest)| format!("did you mean `{nearest}`?"),
    );
    syn::Error::new(word.span(), format!("unknown {kind} `{text}`\nhelp: {help}"))
}

fn given_twice(name: &Ident) -> syn::Error {
    syn::Error::new(name.span(), format!("`{name}` is given twice\nhelp: keep one of them"))
}

fn edit_distance(from: &str, to: &str) -> usize {
    let mut row: Vec<_> = (0..=to.chars().count()).collect();
    for (done, letter) in from.chars().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], done + 1);
        for (at, other) in to.chars().enumerate() {
            let best =
                (diagonal + usize::from(letter != other)).min(row[at] + 1).min(row[at + 1] + 1);
            diagonal = std::mem::replace(&mut row[at + 1], best);
        }
    }
    row[row.len() - 1]
}
