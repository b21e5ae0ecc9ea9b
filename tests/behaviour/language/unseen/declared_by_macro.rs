use warpfit::prelude::*;

pub(super) fn amount() -> u32 {
    70_013
}

#[gpu_kernel]
pub(super) fn within(x: &mut u32) {
    *x = amount() + super::OWN;
}

#[allow(dead_code)]
fn on_host() -> std::io::Result<String> {
    std::fs::read_to_string("a")
}
