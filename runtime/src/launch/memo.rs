//! What launches keep about one kernel on one device.

use super::tuning_file::Winner;
use crate::backend::Step;
use crate::context::{Access, BlockId, State};
use crate::kernel::{Kernel, Layout};
use std::collections::HashMap;
use std::panic::Location;

#[derive(Default)]
pub(super) struct Memo {
    pub last: Option<LastLaunch>,
    pub winners: HashMap<SizeClass, Winner>,
    /// For each `launch!` of which this kernel is the first variant that fits, by the powers of two of its domain.
    pub variants: HashMap<(&'static Location<'static>, [u32; 3]), usize>,
}

/// The powers of two of a launch's domain, and whether it can go wide.
pub(super) type SizeClass = ([u32; 3], bool);

/// A launch that passed its checks, and all that those went by.
pub(super) struct LastLaunch {
    pub step: Step<'static>,
    pub declared: Option<[usize; 3]>,
    pub views: Vec<SeenView>,
    pub values: Vec<SeenValue>,
}

pub(super) struct SeenValue {
    pub argument: usize,
    pub offset: usize,
    pub size: usize,
}

pub(super) struct SeenView {
    pub argument: usize,
    pub offset: usize,
    pub layout: Layout,
    pub chunk_len: Option<usize>,
    /// The low bits of its address.
    pub alignment: u64,
    pub used: (BlockId, Access),
}

impl Memo {
    /// That of a kernel which has been loaded.
    pub(super) fn of<'a>(state: &'a mut State, kernel: &Kernel) -> &'a mut Self {
        let place =
            state.modules.memo(kernel.id.get()).expect("a kernel is loaded before it is launched");
        let memo = place.get_or_insert_with(|| Box::new(Self::default()));
        memo.downcast_mut().expect("nothing else is kept there")
    }

    /// Lends `work` a kernel's memo beside the rest of the state, if it has one.
    #[inline]
    pub(super) fn lend<T>(
        state: &mut State,
        kernel: &Kernel,
        work: impl FnOnce(&mut Self, &mut State) -> Option<T>,
    ) -> Option<T> {
        let number = kernel.id.get();
        let mut memo = state.modules.memo(number)?.take()?;
        let result = memo.downcast_mut().and_then(|memo| work(memo, state));
        *state.modules.memo(number)? = Some(memo);
        result
    }
}
