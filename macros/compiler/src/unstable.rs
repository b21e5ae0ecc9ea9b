//! All that Warpfit takes from rustc that is not stable. A new release of Rust may break these, and
//! nothing else that is unstable is used: the GPU's libraries are built with these features alone.
//!
//! Beside them, the back end knows some of `core`'s private functions by name, in
//! `backend/passes.rs`. If one is renamed, a panic there only costs more and says less.

/// For the device crate.
pub(crate) const DEVICE_FEATURES: &[&str] = &[
    // Inline PTX.
    "asm_experimental_arch",
    // A derived type's layout, where the GPU's build takes every `Copy` type as plain data.
    "specialization",
];

/// For the GPU's `std`.
pub(crate) const STD_FEATURES: &[&str] = &[
    // `floor` and the other float methods that are `const`.
    "core_float_math",
    // Methods on `f32` and `f64`, outside `core`.
    "rustc_attrs",
];

/// For the empty crate that rustc wants under that name.
pub(crate) const BUILTINS_FEATURES: &[&str] = &["compiler_builtins"];

/// For a kernel's slice: its entries, inline PTX, a name for a closure's type, and the wide entry's
/// inlined closure.
pub(crate) const SLICE_FEATURES: [&str; 4] =
    ["abi_ptx", "asm_experimental_arch", "impl_trait_in_assoc_type", "stmt_expr_attributes"];

/// MIR's jump threading copies calls, and so barriers, into branches.
pub(crate) const NO_JUMP_THREADING: &str = "-Zmir-enable-passes=-JumpThreading";
/// `core`'s checks of `unsafe` code's preconditions would need a stack in every debug build.
pub(crate) const NO_UB_CHECKS: &str = "-Zub-checks=no";
/// Leaves every call for the back end to see.
pub(crate) const NO_MIR_INLINING: &str = "-Zinline-mir=no";
/// Keeps maths out of kernels' own modules, whose float operations get relaxed.
pub(crate) const KEEP_BODIES_HERE: &str = "-Zcross-crate-inline-threshold=never";
/// What `core` and `alloc` are always built with.
pub(crate) const AS_STANDARD_LIBRARY: &str = "-Zforce-unstable-if-unmarked";

/// Gives a module of the host's IR its own copy of each generic function, and numbers for names.
pub(crate) const COMPARABLE_IR: [&str; 2] = ["-Zshare-generics=no", "-Zfewer-names"];
/// Leaves out of a program, and out of a library, the code that no exported symbol leads to.
pub(crate) const NO_MAIN: &str = "-Zcrate-attr=no_main";
pub(crate) const ONLY_USED_BODIES: &str = "-Zcross-crate-inline-threshold=always";
/// Lists every instance of a function, and has that list and diagnostics spell types out in full.
pub(crate) const LIST_INSTANCES: [&str; 3] =
    ["-Zprint-mono-items", "-Ztrim-diagnostic-paths=no", "-Zwrite-long-types-to-disk=no"];
/// Followed by whether a library was built with debug information, on which its MIR depends.
pub(crate) const INLINE_AS_WITH_DEBUG_INFO: &str = "-Zinline-mir-preserve-debug=";

/// The arguments that give a crate these features, and refuse it any other.
pub(crate) fn only(features: &[&str]) -> [String; 2] {
    let features = features.join(",");
    [format!("-Zcrate-attr=feature({features})"), format!("-Zallow-features={features}")]
}
