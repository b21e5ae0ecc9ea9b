//! A GPU's memory, as addresses alone. Like the real driver, it packs small blocks into pages, and
//! a page is in use while any block in it is.

use std::collections::{BTreeMap, BTreeSet};

const PAGE: usize = 2 << 20;
/// The host's addresses are higher than this.
pub const END: usize = 1 << 40;

#[derive(Default)]
pub struct Memory {
    blocks: BTreeMap<usize, usize>,
    end: usize,
}

impl Memory {
    pub fn used(&self) -> usize {
        let pages =
            |(&start, &bytes): (&usize, &usize)| start / PAGE..(start + bytes).div_ceil(PAGE);
        self.blocks.iter().flat_map(pages).collect::<BTreeSet<_>>().len() * PAGE
    }

    pub fn allocate(&mut self, bytes: usize, free: usize) -> Option<usize> {
        let (end, before) = (self.end.max(PAGE).next_multiple_of(256), self.used());
        let start = if end % PAGE + bytes <= PAGE { end } else { end.next_multiple_of(PAGE) };
        self.blocks.insert(start, bytes);
        if self.used() - before > free {
            self.release(start);
            return None;
        }
        self.end = start + bytes;
        Some(start)
    }

    pub fn release(&mut self, start: usize) {
        assert!(start == 0 || self.blocks.remove(&start).is_some(), "a block was freed twice");
    }
}
