use warpfit::prelude::*;

struct Node(u32, &'static Node);

static FIRST: Node = Node(1, &SECOND);
static SECOND: Node = Node(2, &FIRST);

#[gpu_kernel]
fn walk(steps: &mut u32) {
    *steps = (0..*steps).fold(&FIRST, |node, _| node.1).0;
}

fn main() {}
