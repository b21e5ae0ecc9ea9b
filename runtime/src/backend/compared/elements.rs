//! Compares the elements of one view in two copies of a launch's memory.

use super::mirror::{Mirror, Reach};
use crate::backend::cpu::coordinates;
use crate::error::Difference;
use warpfit_device::__private::{Description, Precision};

/// How many elements the typical size of a float is taken from.
const SAMPLE: usize = 1024;

/// By how much of their size two floats may differ. `docs/runtime.md` states these.
fn tolerance(precision: Precision) -> f64 {
    match precision {
        Precision::Double => 1e-9,
        Precision::Single => 1e-4,
        Precision::Half => 4e-3,
        Precision::Brain => 3e-2,
    }
}

/// A view's elements in one copy, numbered along x first.
struct Elements<'a> {
    view: &'a Reach,
    start: *const u8,
    description: Description,
}

impl<'a> Elements<'a> {
    fn new(view: &'a Reach, memory: &'a Mirror) -> Self {
        Self { view, start: memory.start_of(view), description: Description::default() }
    }

    fn len(&self) -> usize {
        self.view.layout.len()
    }

    fn place(&self, number: usize) -> *const u8 {
        let layout = &self.view.layout;
        self.start.wrapping_add(layout.offset(layout.place(number)) * self.view.parameter.size)
    }

    /// From the start of one element to the end of another.
    fn has_same_bytes(&self, other: &Self, first: usize, last: usize) -> bool {
        let (own, other) = (self.place(first), other.place(first));
        let bytes = self.place(last).addr() - own.addr() + self.view.parameter.size;
        // SAFETY: the bytes lie in both copies. C reads whatever is there, in padding too.
        unsafe { libc::memcmp(own.cast(), other.cast(), bytes) == 0 }
    }

    fn describe(&mut self, number: usize) -> &Description {
        self.description.text.clear();
        self.description.floats.clear();
        if let Some(describer) = self.view.parameter.written {
            // SAFETY: the element lies in the copy, is aligned as its original is, and is of that type.
            unsafe { describer.describe(self.place(number), &mut self.description) };
        }
        &self.description
    }

    /// The median size of its floats. A sum whose terms cancel is off by a share of that, not of itself.
    fn typical_size(&mut self) -> f64 {
        let mut sizes = Vec::new();
        for number in (0..self.len()).step_by(self.len().div_ceil(SAMPLE).max(1)) {
            sizes.extend(self.describe(number).floats.iter().map(|(float, _)| float.abs()));
        }
        sizes.retain(|size| size.is_normal());
        sizes.sort_by(f64::total_cmp);
        sizes.get(sizes.len() / 2).copied().unwrap_or(0.0)
    }
}

pub(super) fn first_difference(
    kernel: &'static str,
    view: &Reach,
    on_gpu: &Mirror,
    on_cpu: &Mirror,
) -> Option<Difference> {
    let (mut found, mut expected) = (Elements::new(view, on_gpu), Elements::new(view, on_cpu));
    let len = expected.len();
    if found.has_same_bytes(&expected, 0, len.checked_sub(1)?) {
        return None;
    }
    let typical = expected.typical_size();
    let is_alike = |found: &Description, expected: &Description| {
        let mut floats = found.floats.iter().zip(&expected.floats);
        found.text == expected.text
            && floats.all(|(&(a, precision), &(b, _))| is_close(a, b, precision, typical))
    };
    let mut wrong = (0..len).filter(|&number| {
        !found.has_same_bytes(&expected, number, number)
            && !is_alike(found.describe(number), expected.describe(number))
    });
    let (first, [width, height, ..]) = (wrong.next()?, view.layout.extent);
    let extent = [width, height, len / width / height];
    Some(Difference {
        kernel,
        argument: Some(view.parameter.name),
        index: coordinates(first, extent),
        count: 1 + wrong.count(),
        on_gpu: found.describe(first).show(),
        on_cpu: expected.describe(first).show(),
        axes: 1 + extent.iter().rposition(|&len| len > 1).unwrap_or(0),
    })
}

/// With no tolerance, but for padding.
pub(super) fn differ_at_all(view: &Reach, one: &Mirror, other: &Mirror) -> bool {
    let (mut one, mut other) = (Elements::new(view, one), Elements::new(view, other));
    (0..one.len()).any(|number| {
        !one.has_same_bytes(&other, number, number)
            && one.describe(number).show() != other.describe(number).show()
    })
}

fn is_close(a: f64, b: f64, precision: Precision, typical: f64) -> bool {
    // A GPU takes a subnormal `f32` as zero in an atomic sum, and under `fast_math`.
    let least = if precision == Precision::Double { 0.0 } else { f32::MIN_POSITIVE.into() };
    let allowed = (tolerance(precision) * a.abs().max(b.abs()).max(typical)).max(least);
    a == b || a.is_nan() && b.is_nan() || a.is_finite() && b.is_finite() && (a - b).abs() <= allowed
}

#[test]
fn floats_are_close_by_their_own_size_or_the_typical_one() {
    let close = |a, b| is_close(a, b, Precision::Single, 1.0);
    assert!(close(1000.0, 1000.05) && close(1e-9, -1e-7) && close(f64::NAN, -f64::NAN));
    assert!(!close(1000.0, 1000.5) && !close(0.0, 1e-3) && !close(f64::NAN, 1.0));
    assert!(close(f64::INFINITY, f64::INFINITY) && !close(f64::INFINITY, 1e38));
    assert!(!is_close(1000.0, 1000.05, Precision::Double, 1.0));
}
