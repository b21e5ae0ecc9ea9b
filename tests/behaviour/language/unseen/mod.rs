//! Code whose meaning no name gives away. A GPU must run what the host does all the same.

use super::mapped;
use warpfit::prelude::*;

/// Checks the result, and that the PTX stores it as a constant, which needs no GPU.
macro_rules! gives {
    ($kernel:path, $expected:expr) => {
        assert_eq!(mapped($kernel)[0], $expected);
        let gpu = Device::best().unwrap();
        let ptx = gpu.explain(|on| $kernel(on, &mut gpu.zeros(1)?)).unwrap().ptx;
        let constant = format!("{};", $expected);
        assert!(ptx.contains(&constant), "no {constant} in:\n{ptx}");
    };
}

mod shadowed {
    use super::*;

    #[allow(dead_code)]
    mod defaults {
        pub(super) const LIMIT: u32 = 70_001;
    }
    #[allow(unused_imports)]
    use defaults::*;
    geometry::constant!(LIMIT = 70_002);
    geometry::polygon!(Circle, 70_003);

    #[gpu_kernel]
    fn limit(x: &mut u32) {
        *x = LIMIT;
    }

    #[gpu_kernel]
    fn sides(x: &mut u32) {
        *x = Circle::SIDES;
    }

    #[gpu_kernel]
    fn in_pattern(x: &mut u32) {
        *x = match Circle::SIDES {
            LIMIT => 1,
            _ => 70_004,
        };
    }

    #[test]
    fn another_crates_macro_defines_constants_and_types() {
        gives!(limit, 70_002);
        gives!(sides, 70_003);
        gives!(in_pattern, 70_004);
    }
}

mod derived {
    use super::*;
    use makers::{Number, doubled};

    #[derive(Clone, Copy, Number)]
    #[number]
    struct Fixed(i32);

    impl From<u16> for Fixed {
        fn from(whole: u16) -> Self {
            Self(i32::from(whole) * 256)
        }
    }

    #[doubled]
    fn amount() -> u32 {
        35_003
    }

    #[gpu_kernel]
    fn converted(x: &mut u32) {
        *x = Fixed::from(60_005).0 as u32;
    }

    #[gpu_kernel]
    fn added(x: &mut u32) {
        *x = (Fixed(1) + Fixed(amount() as i32)).inner() as u32;
    }

    #[test]
    fn derives_and_attribute_macros_apply() {
        gives!(converted, 60_005);
        gives!(added, 70_007);
    }
}

mod imported {
    use super::*;
    use geometry::Padded;

    #[gpu_kernel]
    fn length(x: &mut u32) {
        *x = [0u8; 70_000].len() as u32;
    }

    mod traits {
        pub(super) trait Other {
            fn amount(&self) -> u32 {
                70_008
            }
        }
        impl Other for super::Outer {}
    }

    struct Inner;
    struct Outer(Inner);

    impl Inner {
        #[allow(dead_code)]
        fn amount(&self) -> u32 {
            1
        }
    }

    impl std::ops::Deref for Outer {
        type Target = Inner;
        fn deref(&self) -> &Inner {
            &self.0
        }
    }

    macro_rules! bring {
        ($($path:tt)*) => { use $($path)*; };
    }
    bring!(traits::Other);

    #[gpu_kernel]
    fn nearest(x: &mut u32) {
        *x = Outer(Inner).amount();
    }

    #[test]
    fn a_trait_that_is_only_imported_decides_a_method() {
        gives!(length, 131_072);
        gives!(nearest, 70_008);
    }
}

mod dropped {
    use super::*;

    struct FirstGuard<'a>(&'a mut u32);
    struct Second<'a>(&'a mut u32);
    struct Third<'a>(&'a mut u32);

    paste::paste! {
        impl Drop for [<First Guard>]<'_> {
            fn drop(&mut self) {
                *self.0 = 70_000;
            }
        }
    }

    macro_rules! in_module {
        ($name:ident) => {
            mod $name {
                impl Drop for super::Second<'_> {
                    fn drop(&mut self) {
                        *self.0 += 4;
                    }
                }
            }
        };
    }
    in_module!(hidden);

    #[allow(dead_code, non_local_definitions)]
    fn never_called() {
        impl Drop for Third<'_> {
            fn drop(&mut self) {
                *self.0 += 5;
            }
        }
    }

    #[gpu_kernel]
    fn guarded(x: &mut u32) {
        FirstGuard(x);
        Second(x);
        Third(x);
    }

    #[test]
    fn a_destructor_runs_wherever_it_is_written() {
        gives!(guarded, 70_009);
    }
}

mod own_macros {
    use super::*;

    macro_rules! line {
        () => {
            70_010
        };
    }

    macro_rules! holds {
        ($name:ident) => {
            cfg!($name)
        };
    }

    #[gpu_kernel]
    fn straight(x: &mut u32) {
        *x = line!() + u32::from(holds!(unix)) + u32::from(geometry::IS_UNIX);
    }

    #[test]
    fn a_macro_means_what_it_does_on_the_host() {
        gives!(straight, 70_012);
    }
}

macro_rules! modules {
    ($($name:ident)*) => { $(mod $name;)* };
}
modules!(declared_by_macro);

#[gpu_kernel]
fn from_declared(x: &mut u32) {
    *x = declared_by_macro::amount();
}

#[gpu_kernel]
fn included(x: &mut u32) {
    const BYTES: &[u8] = include_bytes!(concat!("twi", "ce.rs"));
    *x = 70_000 + std::os::raw::c_uint::from(BYTES[0]);
}

#[test]
fn files_are_found_as_rustc_finds_them() {
    gives!(from_declared, 70_013);
    gives!(declared_by_macro::within, 70_014);
    gives!(included, 70_117);
}

const OWN: u32 = 1;

macro_rules! with_constant {
    ($($module:ident: $name:ident = $value:expr),*) => {$(
        mod $module {
            use super::*;

            const $name: u32 = $value;
            const STEP: u32 = $value / 70_000;

            #[gpu_kernel]
            pub(super) fn kernel(x: &mut u32) {
                *x = OWN + STEP;
            }
        }
    )*};
}
with_constant!(first: OWN = 70_014, second: OWN = 140_014);

#[test]
fn a_kernel_in_a_macros_module_sees_that_modules_items() {
    gives!(first::kernel, 70_015);
    gives!(second::kernel, 140_016);
}

#[path = "."]
mod left {
    const AMOUNT: u32 = 70_017;
    pub(super) mod twice;
}

#[path = "."]
mod right {
    const AMOUNT: u32 = 70_018;
    #[allow(clippy::duplicate_mod)]
    pub(super) mod twice;
}

#[test]
fn one_file_of_kernels_may_be_two_modules() {
    gives!(left::twice::kernel, 70_017);
    gives!(right::twice::kernel, 70_018);
}

mod unnamed_argument {
    use super::*;

    struct Metres;
    struct Length;

    trait In<Unit> {
        fn amount(&self) -> u32;
    }

    impl In<Metres> for Length {
        fn amount(&self) -> u32 {
            70_019
        }
    }

    #[gpu_kernel]
    fn measured(x: &mut u32) {
        *x = Length.amount();
    }

    #[test]
    fn an_impl_is_found_whose_traits_argument_is_only_inferred() {
        gives!(measured, 70_019);
    }
}

mod positions {
    use super::*;

    macro_rules! here {
        () => {
            line!()
        };
    }

    #[track_caller]
    fn caller() -> u32 {
        let place = std::panic::Location::caller();
        place.line() * 100 + place.file().len() as u32
    }

    const LINE: u32 = line!();
    #[gpu_kernel]
    fn placed(x: &mut u32) {
        *x = here!() * 100_000 + caller();
    }

    #[test]
    fn code_that_asks_where_it_is_gets_the_hosts_answer() {
        let expected = (LINE + 3) * 100_100 + file!().len() as u32;
        gives!(placed, expected);
    }
}
