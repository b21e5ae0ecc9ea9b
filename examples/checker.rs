//! The checking device finds a missing barrier, which a GPU would often get away with.

#![forbid(unsafe_code)]

use warpfit::Error;
use warpfit::prelude::*;

const BLOCK: usize = 64;

#[gpu_kernel(block = BLOCK, instances(WAITS = [false, true]))]
fn reverse<const WAITS: bool>(
    block: ThreadBlock,
    x: Option<&mut u32>,
    #[shared] staged: Shared<[u32; BLOCK]>,
) {
    staged[block.rank()].set(x.as_deref().copied().unwrap_or(0));
    if WAITS {
        block.sync();
    }
    if let Some(x) = x {
        *x = staged[BLOCK - 1 - block.rank()].get();
    }
}

fn main() -> warpfit::Result<()> {
    // `WARPFIT_DEVICE=cpu:checked` makes `Device::best` give this, with no change to a program.
    let checker = Device::cpu_checked()?;
    let values = Vec::from_iter(0..BLOCK as u32);

    match reverse::<false>(&checker, &mut checker.upload(&values)?).and_then(|()| checker.sync()) {
        Err(Error::Hazard(hazard)) => println!("as expected, {hazard}"),
        other => panic!("expected a hazard, and got {other:?}"),
    }

    let mut x = checker.upload(&values)?;
    reverse::<true>(&checker, &mut x)?;
    assert!(x.to_vec()?.iter().eq(values.iter().rev()));
    println!("with the barrier, it is clean");
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
