use warpfit::prelude::*;

#[gpu_kernel]
pub(crate) fn kernel(x: &mut u32) {
    *x = super::AMOUNT;
}
