//! Code in which the GPU's build once took a name to mean something else than the host's did.

use warpfit::prelude::*;
use warpfit_tests::device;

/// Checks that the kernel writes `$expected`, and that its PTX would: the CPU device runs the
/// host's build.
macro_rules! assert_writes {
    ($kernel:path, $expected:literal) => {
        let gpu = device();
        let mut out = gpu.zeros::<u32>(1).unwrap();
        $kernel(&gpu, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), [$expected]);
        let report = gpu.explain(|on| $kernel(on, &mut out)).unwrap();
        assert!(report.ptx.contains(&$expected.to_string()), "{}", report.ptx);
    };
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Pair(u32, u32);

impl Pair {
    /// Not the same as `Ord::max`, which it hides.
    fn max(self, other: Self) -> Self {
        Self(Ord::max(self.0, other.0), Ord::max(self.1, other.1))
    }
}

macro_rules! apply {
    ($left:expr, $method:ident, $right:expr) => {
        $left.$method($right)
    };
}

#[gpu_kernel]
fn method_from_macro(out: &mut u32) {
    *out = apply!(Pair(2, 0), max, Pair(1, 7_000_001)).1;
}

#[test]
fn a_method_that_a_macro_is_given_by_name_is_kept() {
    assert_writes!(method_from_macro, 7_000_001);
}

trait Small {}

impl Small for u32 {}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Wrapper<T>(T);

impl<T: Small> Wrapper<T> {
    /// Not the same as `Ord::min`, which it hides.
    fn min(self, other: Self) -> Self {
        other
    }
}

#[gpu_kernel]
fn impl_with_bound(out: &mut u32) {
    *out = Wrapper(1u32).min(Wrapper(7_000_002)).0;
}

#[test]
fn an_impl_is_kept_though_nothing_else_names_its_bound() {
    assert_writes!(impl_with_bound, 7_000_002);
}

mod globbed {
    use geometry::*;
    use warpfit::prelude::*;

    #[gpu_kernel]
    pub(super) fn constant_in_pattern(out: &mut u32) {
        *out = match *out {
            CORNERS => 5,
            _ => 7_000_003,
        };
    }
}

#[test]
fn a_constant_from_another_crates_glob_does_not_become_a_variable() {
    assert_writes!(globbed::constant_in_pattern, 7_000_003);
}

#[allow(non_snake_case)]
fn product(M: u32, sizes: [u32; 2]) -> u32 {
    let [N, K] = sizes;
    let mut sum = 0;
    for I in [N, K].map(|J| J * M) {
        sum += I;
    }
    sum
}

#[gpu_kernel]
fn capital_variables(out: &mut u32) {
    *out = product(2, [3_500_000, 2]);
}

#[test]
fn a_variable_may_still_have_a_capital_letter() {
    assert_writes!(capital_variables, 7_000_004);
}

mod textual_scope {
    use warpfit::prelude::*;

    macro_rules! value {
        () => {
            7_000_005
        };
    }

    mod private {
        #[allow(unused_macros)]
        macro_rules! value {
            () => {
                1
            };
        }
    }

    #[gpu_kernel]
    pub(super) fn before(out: &mut u32) {
        *out = value!();
    }

    pub(super) fn in_function(on: &impl Target, out: &mut Buffer<u32>) -> warpfit::Result<()> {
        #[gpu_kernel]
        fn inner(out: &mut u32) {
            *out = value!();
        }
        inner(on, out)
    }

    macro_rules! value {
        () => {
            7_000_006
        };
    }

    #[gpu_kernel]
    pub(super) fn after(out: &mut u32) {
        *out = value!();
    }
}

#[test]
fn a_macro_is_the_one_in_force_where_it_is_called() {
    assert_writes!(textual_scope::before, 7_000_005);
    assert_writes!(textual_scope::in_function, 7_000_005);
    assert_writes!(textual_scope::after, 7_000_006);
}

cfg_select! {
    windows => {
        const SELECTED: u32 = 1;
    }
    all(unix, feature = "tested") => {
        const SELECTED: u32 = 7_000_000;
    }
    _ => {
        const SELECTED: u32 = 2;
    }
}

#[gpu_kernel]
fn configured(out: &mut [u32; if cfg!(feature = "tested") { 1 } else { 2 }]) {
    let by_path = if std::cfg!(feature = "tested") { 3 } else { 0 };
    out[0] = SELECTED + by_path + cfg_select! { target_os = "none" => 0, unix => 4, _ => 0 };
}

#[test]
fn every_way_to_ask_sees_the_crates_configuration() {
    fn launch(on: &impl Target, out: &mut Buffer<u32>) -> warpfit::Result<()> {
        configured(on, &mut out.view_mut().cast()?)
    }
    assert_writes!(launch, 7_000_007);
}

struct Guard<'a>(&'a mut u32);

mod renamed {
    const _: () = {
        use super::Guard as Other;

        impl Drop for Other<'_> {
            fn drop(&mut self) {
                *self.0 = 7_000_008;
            }
        }
    };
}

#[gpu_kernel]
fn guarded(out: &mut u32) {
    let _guard = Guard(out);
}

#[test]
fn a_destructor_is_found_under_another_name() {
    assert_writes!(guarded, 7_000_008);
}

mod shadowing {
    #[allow(unused_imports)]
    use core::convert::*;
    use std::str::FromStr;
    use warpfit::prelude::*;

    fn identity(value: u32) -> u32 {
        value + 7_000_000
    }

    #[gpu_kernel]
    pub(super) fn by_name(out: &mut u32) {
        let identity = u32::from_str("9").map(identity);
        *out = identity.unwrap_or(0);
    }
}

#[test]
fn a_function_is_kept_though_a_later_variable_has_its_name() {
    assert_writes!(shadowing::by_name, 7_000_009);
}

struct Named {
    x: u32,
}

macro_rules! hygienic {
    ($name:ident, |$own:ident| $value:expr, $label:lifetime, $leave:block) => {
        #[gpu_kernel]
        #[allow(unused_labels, clippy::never_loop)]
        fn $name(out: &mut u32) {
            let (x, $own) = (7_000_000, 1);
            let Named { x } = Named { x };
            *out = x + $value;
            $label: for _ in 0..2 {
                'rounds: for _ in 0..2 $leave
                *out = 0;
            }
        }
    };
}
hygienic!(apart, |x| { let x_1 = 9; x + x_1 }, 'rounds, { break 'rounds });

#[test]
fn a_macros_variables_and_labels_are_not_its_callers() {
    assert_writes!(apart, 7_000_010);
}
