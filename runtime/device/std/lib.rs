//! The `std` that kernels are built against: `core`, `alloc`, and the float methods.
//!
//! `alloc` is here so that a type with host-only methods still compiles. A kernel that reaches
//! an allocation is refused once its calls are known.

#![no_std]
#![allow(internal_features, missing_docs, clippy::legacy_numeric_constants)]

extern crate alloc;

mod float;
mod support;

pub use alloc::{borrow, boxed, collections, fmt, format, rc, slice, str, string, vec};
pub use core::{
    any, arch, array, ascii, assert, assert_eq, assert_ne, cell, cfg, char, clone, cmp, column,
    compile_error, concat, convert, debug_assert, debug_assert_eq, debug_assert_ne, default, env,
    error, f32, f64, ffi, file, format_args, future, hash, hint, i8, i16, i32, i64, i128, include,
    include_bytes, include_str, isize, iter, line, marker, matches, mem, module_path, num, ops,
    option, option_env, panic, pin, primitive, ptr, result, stringify, task, time, todo, u8, u16,
    u32, u64, u128, unimplemented, unreachable, usize, write, writeln,
};

pub mod os {
    pub mod raw {
        pub use core::ffi::{c_double, c_float, c_int, c_long, c_longlong, c_schar, c_short};
        pub use core::ffi::{c_uchar, c_uint, c_ulong, c_ulonglong, c_ushort, c_void};
    }
}

pub mod sync {
    pub use alloc::sync::{Arc, Weak};
    pub use core::sync::atomic;
}

macro_rules! preludes {
    ($($name:ident)*) => {
        pub mod prelude {$(
            pub mod $name {
                pub use crate::{dbg, eprint, eprintln, print, println};
                pub use alloc::borrow::ToOwned;
                pub use alloc::boxed::Box;
                pub use alloc::format;
                pub use alloc::string::{String, ToString};
                pub use alloc::vec::Vec;
                pub use core::prelude::$name::*;
                pub use crate::vec_macro::vec;
            }
        )*}
    };
}
preludes!(v1 rust_2015 rust_2018 rust_2021 rust_2024);

/// The macro `vec` without the module of that name, which a private one hides.
mod vec_macro {
    #[allow(hidden_glob_reexports)]
    mod vec {}
    pub use ::alloc::*;
}

#[macro_export]
macro_rules! println {
    ($($input:tt)*) => {
        $crate::compile_error!("a GPU cannot do I/O; `warpfit::gpu_println!` prints from a kernel")
    };
}
pub use {println as dbg, println as eprint, println as eprintln, println as print};
