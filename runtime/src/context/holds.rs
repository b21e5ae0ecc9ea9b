//! Keeps the blocks that a captured CUDA graph uses, for as long as its owner can replay it.
//!
//! Invariant: a block that a live graph uses is not given back to the pool.

use super::{Access, BlockId};
use crate::backend::Queue;
use crate::error::Result;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

#[derive(Default)]
pub(super) struct Holds {
    graphs: Vec<Hold>,
    /// Those that have no other owner left.
    dropped: Vec<BlockId>,
}

struct Hold {
    capture: u64,
    /// The driver drops the other end with the graph.
    token: Weak<()>,
    blocks: BTreeMap<BlockId, Access>,
}

impl Holds {
    /// The blocks of the graph that a queue is being captured into.
    pub(super) fn of(
        &mut self,
        capture: u64,
        queue: &dyn Queue,
    ) -> Result<&mut BTreeMap<BlockId, Access>> {
        let at = self
            .graphs
            .iter()
            .position(|hold| hold.capture == capture)
            .unwrap_or(self.graphs.len());
        if at == self.graphs.len() {
            let token = Arc::new(());
            queue.attach(token.clone())?;
            self.graphs.push(Hold {
                capture,
                token: Arc::downgrade(&token),
                blocks: BTreeMap::new(),
            });
        }
        Ok(&mut self.graphs[at].blocks)
    }

    /// Takes a block that its owner has dropped, if a graph uses it, and says whether it did.
    #[inline]
    pub(super) fn take(&mut self, block: BlockId) -> bool {
        let is_held = self.has(block);
        self.dropped.extend(is_held.then_some(block));
        is_held
    }

    #[inline]
    pub(super) fn has(&self, block: BlockId) -> bool {
        self.graphs.iter().any(|hold| hold.blocks.contains_key(&block))
    }

    /// Forgets the graphs that are gone, and gives `free` each dropped block that only they used.
    #[inline]
    pub(super) fn sweep(&mut self, free: impl FnMut(BlockId)) {
        let count = self.graphs.len();
        self.graphs.retain(|hold| hold.token.strong_count() > 0);
        if self.graphs.len() < count {
            std::mem::take(&mut self.dropped)
                .into_iter()
                .filter(|&block| !self.take(block))
                .for_each(free);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.graphs.is_empty()
    }
}
