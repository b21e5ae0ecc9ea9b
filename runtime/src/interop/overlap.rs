//! Whether two strided views have a byte in common.

use crate::kernel::Layout;
use std::cmp::Reverse;

/// Views that take longer than this to tell apart count as overlapping. Those of a framework take a few.
const MOST_STEPS: usize = 10_000;

/// The bytes of a view that is not empty.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    pub start: u64,
    pub last: u64,
    pub element: usize,
    pub layout: Layout,
}

impl Reach {
    /// A shared byte lies some whole strides past the start of one, and some before the last byte of the other.
    /// So those strides must add up to the distance between the two.
    #[inline]
    pub(super) fn may_overlap(&self, other: &Self) -> bool {
        if self.last < other.start || other.last < self.start {
            return false;
        }
        let mut terms = Vec::from_iter(self.terms().chain(other.terms()));
        terms.sort_by_key(|term| Reverse(term.bytes));
        terms.dedup_by(|next, kept| {
            kept.most += if next.bytes == kept.bytes { next.most } else { 0 };
            next.bytes == kept.bytes
        });
        can_add_up(&terms, (other.last - self.start).into(), &mut { MOST_STEPS })
    }

    fn terms(&self) -> impl Iterator<Item = Term> {
        let axes = self
            .layout
            .extent
            .into_iter()
            .zip(self.layout.stride.map(|apart| apart as u128 * self.element as u128));
        let terms = axes
            .chain([(self.element, 1)])
            .map(|(len, bytes)| Term { bytes, most: len as u128 - 1 });
        terms.filter(|term| term.bytes > 0 && term.most > 0)
    }
}

/// A stride, which may be taken up to `most` times.
struct Term {
    bytes: u128,
    most: u128,
}

/// The largest term is first.
fn can_add_up(terms: &[Term], sum: u128, steps: &mut usize) -> bool {
    let [first, rest @ ..] = terms else { return sum == 0 };
    let most_of_rest = rest.iter().map(|term| term.bytes * term.most).sum();
    let mut counts =
        sum.saturating_sub(most_of_rest).div_ceil(first.bytes)..=first.most.min(sum / first.bytes);
    counts.any(|count| {
        *steps = steps.saturating_sub(1);
        *steps == 0 || can_add_up(rest, sum - count * first.bytes, steps)
    })
}

#[test]
fn views_overlap_exactly_where_their_bytes_do() {
    use crate::kernel::layout::tests::{offsets, random};
    let (mut rng, mut interleaved) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..3000 {
        let [a, b] = [(); 2].map(|()| {
            let (layout, element, start) = (random(&mut rng), 1 << rng.usize(..3), rng.u64(..100));
            Reach { start, last: start + (layout.span() * element) as u64 - 1, element, layout }
        });
        let bytes = |view: Reach| -> std::collections::HashSet<_> {
            let starts =
                offsets(&view.layout).into_iter().map(|at| view.start as usize + at * view.element);
            starts.flat_map(|start| start..start + view.element).collect()
        };
        let is_shared = !bytes(a).is_disjoint(&bytes(b));
        assert_eq!(a.may_overlap(&b), is_shared, "{:?} {:?}", a.layout, b.layout);
        interleaved += usize::from(!is_shared && a.start <= b.last && b.start <= a.last);
    }
    assert!(interleaved > 50, "{interleaved}");
}
