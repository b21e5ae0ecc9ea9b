use warpfit::prelude::*;

#[cfg(target_arch = "nvptx64")]
type Flag = u8;
#[cfg(not(target_arch = "nvptx64"))]
type Flag = bool;

#[gpu_kernel]
fn copy(from: &Flag, to: &mut Flag) {
    *to = *from;
}

fn main() {}
