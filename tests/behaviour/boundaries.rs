//! Safe code that must not get a kernel to run otherwise than it was checked, or vouched for.

use warpfit::Error;
use warpfit::prelude::*;
use warpfit_tests::device;

type T = u8;

macro_rules! outer_t {
    () => {
        T
    };
}

#[gpu_kernel(instances(T = [f64], U = [outer_t!()]))]
fn clear<T, U: Default>(_x: &T, y: &mut U) {
    *y = U::default();
}

#[test]
fn a_name_in_an_instance_means_what_it_does_beside_the_kernel() {
    let gpu = device();
    let mut bytes = gpu.filled(32, 7u8).unwrap();
    clear::<f64, u8>(&gpu, &gpu.zeros(2).unwrap(), &mut bytes.slice_mut(..2).unwrap()).unwrap();
    assert_eq!(bytes.to_vec().unwrap(), [&[0; 2][..], &[7; 30]].concat());
}

// SAFETY: it is wrong on purpose, as a fault in the macro would be. The one instance writes bytes.
unsafe impl ClearInstance<bool> for f64 {
    const NUMBER: usize = 0;
}

#[test]
fn a_launch_refuses_a_buffer_of_another_type_than_its_code_has() {
    let gpu = device();
    let (x, mut flags) = (gpu.zeros::<f64>(2).unwrap(), gpu.upload(&[true; 2]).unwrap());
    // A launch that is like its kernel's last one takes a shorter way.
    clear(&gpu, &x, &mut gpu.zeros::<u8>(2).unwrap()).unwrap();
    let error = clear(&gpu, &x, &mut flags).unwrap_err();
    assert!(error.to_string().contains("another type of `y`"), "{error}");
    assert_eq!(flags.to_vec().unwrap(), [true; 2]);
}

mod library {
    use warpfit::prelude::*;

    /// # Safety
    ///
    /// There is an element for each item.
    #[gpu_kernel(domain = 2)]
    pub(super) unsafe fn add_one(#[index] i: usize, x: *mut u32) {
        // SAFETY: by this function's contract.
        unsafe { *x.add(i) += 1 };
    }

    pub(super) fn add_to_two(on: &impl Target, x: &mut Buffer<u32>) -> warpfit::Result<()> {
        // SAFETY: the view has the two elements.
        unsafe { add_one(on, &mut x.slice_mut(..2)?) }
    }

    pub(super) fn add_to_three(on: &impl Target, x: &mut Buffer<u32>) -> warpfit::Result<()> {
        // SAFETY: the view has the three elements, at every replay too.
        unsafe { launch!(add_one(on, &mut x.slice_mut(..3)?), domain = 3, replayable) }
    }
}

#[test]
fn an_override_reaches_an_unsafe_kernel_only_from_its_own_call() {
    let (gpu, stream) = (device(), |gpu: &Device| gpu.stream().unwrap());
    let mut x = gpu.zeros(4).unwrap();
    for (refused, name) in [
        (launch!(library::add_to_two(&gpu, &mut x), domain = 4), "`domain`"),
        (launch!(library::add_to_two(&gpu, &mut x), block = 64), "`block`"),
        (launch!(library::add_to_three(&gpu, &mut x), grid = 9), "`grid`"),
    ] {
        assert!(
            matches!(&refused, Err(Error::Unsupported { reason, .. }) if reason.starts_with(name)),
            "{refused:?}"
        );
    }
    launch!(library::add_to_two(&gpu, &mut x), stream = &stream(&gpu), tune).unwrap();
    library::add_to_three(&gpu, &mut x).unwrap();
    // SAFETY: the buffer has the four elements.
    unsafe { launch!(library::add_one(&gpu, &mut x), domain = 4, block = 32) }.unwrap();
    assert_eq!(x.to_vec().unwrap(), [3, 3, 2, 1]);
}

#[test]
fn an_unsafe_kernel_is_replayed_only_if_its_caller_knows() {
    let gpu = device();
    let mut x = gpu.zeros(4).unwrap();
    for refused in [
        gpu.record(|on| library::add_to_two(on, &mut x)),
        gpu.record(|on| launch!(library::add_to_two(on, &mut x), replayable)),
    ] {
        assert!(refused.unwrap_err().to_string().contains("`add_one` cannot be recorded"));
    }
    let graph = gpu.record(|on| {
        library::add_to_three(on, &mut x)?;
        // SAFETY: the buffer has two elements and more, at every replay too.
        unsafe { library::add_one(on, &mut x) }
    });
    (0..2).for_each(|_| graph.as_ref().unwrap().launch(&gpu).unwrap());
    assert_eq!(x.to_vec().unwrap(), [4, 4, 2, 0]);
}
