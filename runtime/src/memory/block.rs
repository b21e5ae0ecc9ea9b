//! A block of the pool's, with an owner.

use crate::backend::{ALIGNMENT, Side};
use crate::context::{BlockId, Context, IMPORTED, RawStream, StreamId};
use crate::error::Result;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// A block that goes back to the pool when the last buffer or graph that uses it is dropped.
pub(crate) struct Memory {
    pub context: Arc<Context>,
    pub block: BlockId,
    pub address: u64,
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
        let (block, address) = context.with(|state| state.allocate(side, bytes))?;
        Ok(Arc::new(Self {
            context: context.clone(),
            block,
            address,
            only_on: None,
            is_returned: false.into(),
        }))
    }

    /// Stands for all that a stream imports in one go.
    #[inline]
    pub(crate) fn imported(stream: &RawStream) -> Arc<Self> {
        let context = stream.context.clone();
        Arc::new(Self {
            context,
            block: IMPORTED,
            address: 0,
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
