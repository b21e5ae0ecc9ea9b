use warpfit::prelude::*;

static INNER: [fn(usize) -> usize; 2] = [|n| n + 1, |n| n * 2];
static OUTER: [fn(&usize) -> usize; 2] = [through_table, |n| n - 1];

fn through_table(n: &usize) -> usize {
    INNER[n % 2](*n) + 1
}

#[gpu_kernel]
fn nested(x: &mut usize) {
    *x = OUTER[*x / 2 % 2](x);
}

fn main() {}
