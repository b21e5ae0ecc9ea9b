//! A block of the pool's, with an owner.

use crate::backend::{ALIGNMENT, Side};
use crate::context::{Access, BlockId, Context, IMPORTED, RawStream, StreamId};
use crate::error::Result;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// A block that goes back to the pool when the last buffer or graph that uses it is dropped.
pub(crate) struct Memory {
    pub context: Arc<Context>,
    pub block: BlockId,
    /// For memory that has been imported, the one stream that may use it.
    pub only_on: Option<StreamId>,
    /// Whether that has been given back to its owner. The device's lock covers it.
    pub is_returned: AtomicBool,
}

impl Memory {
    /// Room for `len` values of `T`, holding whatever was there.
    pub(crate) fn allocate<T>(context: &Arc<Context>, side: Side, len: usize) -> Result<Arc<Self>> {
        const {
            assert!(
                align_of::<T>() <= ALIGNMENT,
                "a buffer's elements can be aligned to at most 256 bytes"
            )
        };
        let bytes = len as u128 * size_of::<T>() as u128;
        let block = context.with(|state| state.allocate(side, bytes))?;
        Ok(Arc::new(Self {
            context: context.clone(),
            block,
            only_on: None,
            is_returned: false.into(),
        }))
    }

    /// `len` copies of `value`, on a `side` that the host can write.
    pub(super) fn filled_by_host<T: Copy>(
        context: &Arc<Context>,
        side: Side,
        len: usize,
        value: T,
    ) -> Result<Arc<Self>> {
        let memory = Self::allocate::<T>(context, side, len)?;
        // A cached block may still be in its last owner's work.
        let start = memory.settle::<T>(Access::Write)?;
        for at in 0..if size_of::<T>() == 0 { 0 } else { len } {
            // SAFETY: the block has room for `len` elements, and nothing else uses it.
            unsafe { start.add(at).write(value) };
        }
        Ok(memory)
    }

    /// Waits for the work that conflicts with `access`, and gives the block's address.
    pub(crate) fn settle<T>(&self, access: Access) -> Result<*mut T> {
        let (address, queues) = self.context.with(|state| {
            let queues = state.conflicts(self.block, access).map(|(_, queue)| queue.clone());
            let queues = Vec::from_iter(queues);
            Ok((state.address(self.block), queues))
        })?;
        self.context.wait(|| queues.iter().try_for_each(|queue| queue.sync()))?;
        Ok(std::ptr::with_exposed_provenance_mut(address as usize))
    }

    /// Stands for all that a stream imports in one go.
    #[inline]
    pub(crate) fn imported(stream: &RawStream) -> Arc<Self> {
        let context = stream.context.clone();
        Arc::new(Self {
            context,
            block: IMPORTED,
            only_on: Some(stream.id),
            is_returned: false.into(),
        })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.block != IMPORTED
            && let Some(mut state) = self.context.lock_if_ours()
        {
            state.deallocate(self.block);
        }
    }
}
