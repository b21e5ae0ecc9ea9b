//! Kernels that macros declare, and kernels inside functions.

use super::mapped;
use warpfit::prelude::*;

const BASE: u32 = 100;

macro_rules! adder {
    ($name:ident, $amount:expr) => {
        #[gpu_kernel]
        pub(super) fn $name(x: &mut u32) {
            *x += 2 * $amount + BASE;
        }
    };
}

adder!(add_here, 1 + 2);

mod elsewhere {
    use warpfit::prelude::*;

    const BASE: u32 = 5000;
    adder!(add_there, 0);
}

macro_rules! with_own_variable {
    ($name:ident, |$x:ident| $body:expr) => {
        #[gpu_kernel]
        fn $name(out: &mut u32) {
            let $x = *out;
            let value = 1000;
            *out = value + $body;
        }
    };
}

with_own_variable!(hygienic, |value| value * 2);

macro_rules! in_own_module {
    ($module:ident) => {
        mod $module {
            use warpfit::prelude::*;

            const BASE: u32 = 7;

            #[gpu_kernel]
            pub(super) fn set(x: &mut u32) {
                *x = BASE + super::BASE;
            }
        }
    };
}

in_own_module!(generated);

macro_rules! helper {
    ($name:ident = $value:expr) => {
        fn $name() -> u32 {
            $value
        }
    };
}

helper!(answer = 42);

#[test]
fn a_macro_declares_kernels_in_the_module_that_calls_it() {
    assert_eq!(mapped(add_here)[1], 107);
    assert_eq!(mapped(elsewhere::add_there)[1], 5001);
    assert_eq!(mapped(generated::set)[0], 107);
}

#[test]
fn a_macros_variables_stay_apart_from_its_callers() {
    assert_eq!(mapped(hygienic)[3], 1006);
}

#[test]
fn a_kernel_in_a_function_sees_that_functions_items() {
    const BASE: u32 = 9;
    fn local(x: u32) -> u32 {
        x + BASE + answer()
    }
    let found = mapped(|gpu, x| {
        #[gpu_kernel]
        fn inner(x: &mut u32) {
            *x = local(*x);
        }
        inner(gpu, x)
    });
    assert_eq!(found[1], 52);
}

#[test]
fn the_inline_form_captures_values_and_buffers_by_name() {
    let found = mapped(|gpu, x| {
        let (scale, table) = (3, gpu.upload(&[10u32, 20])?);
        gpu_map!(gpu, |#[index] i: usize, scale: u32, table: &[u32], x: &mut u32| *x =
            *x * scale + table[i % 2] + BASE)
    });
    assert_eq!(found[..3], [110, 123, 116]);
}

/// Defines a function whose name stands nowhere near the word `fn`, as pasting macros do.
macro_rules! obscure {
    ($($word:tt)*) => { $($word)* () -> u32 { 11 } };
}

macro_rules! indirect {
    ($keyword:tt, $name:ident) => {
        obscure!($keyword $name);
    };
}

indirect!(fn, hidden);

#[gpu_kernel]
fn untold(x: &mut u32) {
    *x = hidden();
}

#[gpu_kernel(uses(indirect))]
fn told(x: &mut u32) {
    *x = hidden();
}

#[test]
fn uses_is_accepted_and_not_needed() {
    assert_eq!([mapped(told)[0], mapped(untold)[0]], [11; 2]);
}
