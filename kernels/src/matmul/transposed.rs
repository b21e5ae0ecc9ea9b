//! Copies a factor that is stored transposed, for the kernels that cannot read it so.

use warpfit::Pod;
use warpfit::prelude::*;

const SIDE: usize = 32;
const ROWS: usize = 8;

#[gpu_kernel(
    block = (SIDE, ROWS, 1),
    domain = (from.width(), from.height().div_ceil(SIDE) * ROWS, from.depth())
)]
pub(super) fn transpose_planes<T: Pod>(
    block: ThreadBlock,
    from: Slice3<T>,
    to: Scatter3<T>,
    #[shared] tile: Shared<[[T; SIDE + 1]; SIDE]>,
) {
    let (thread, left, top, z) =
        (block.thread(), block.index().x * SIDE, block.index().y * SIDE, block.index().z);
    for row in (thread.y..SIDE).step_by(ROWS) {
        if let Some(&value) = from.get((left + thread.x, top + row, z)) {
            tile[row][thread.x].set(value);
        }
    }
    block.sync();
    for row in (thread.y..SIDE).step_by(ROWS) {
        if let Some(slot) = to.get((top + thread.x, left + row, z)) {
            slot.set(tile[thread.x][row].get());
        }
    }
}
