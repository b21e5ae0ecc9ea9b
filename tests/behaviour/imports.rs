//! Other code's memory as views.

use crate::streams::{delay, slowly_add};
use std::ptr::null;
use warpfit::Result;
use warpfit::cudarc::driver::{CudaContext, DevicePtr};
use warpfit::dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType};
use warpfit::dlpark::ffi::{DLManagedTensorVersioned, DLPackVersion, DLTensor};
use warpfit::dlpark::{DlpackFlags, Managed};
use warpfit::prelude::*;
use warpfit_tests::gpu;

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &str) {
    let message = result.map(drop).unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn host_slices_are_lent_to_the_cpu_device() -> Result<()> {
    for cpu in [Device::cpu()?, Device::cpu_checked()?] {
        let (x, mut y, other) = ([1, 2, 3, 4], vec![10; 4], cpu.stream()?);
        cpu.importing(|import| {
            let (x, mut y) = (import.view(&x)?, import.view_mut(&mut y)?.shaped((2, 2))?);
            slowly_add(&cpu, 1, &x.strided((2, 2), (2, 1))?, &mut y)?;
            assert_refused(other.fill(&mut y, 0), "another stream imported");
            Ok::<_, warpfit::Error>(())
        })?;
        assert_eq!(y, [11, 13, 12, 14]);
    }
    Ok(())
}

#[test]
fn a_graph_has_imported_memory_for_as_long_as_the_import_lasts() -> Result<()> {
    let (cpu, mut y) = (Device::cpu()?, [0u32; 3]);
    let (ones, other) = (cpu.filled(3, 1)?, cpu.stream()?);
    let graph = other.importing(|import| {
        let mut y = import.view_mut(&mut y)?;
        let graph = cpu.record(|on| slowly_add(on, 1, &ones, &mut y))?;
        assert_refused(graph.launch(&cpu), "another stream imported");
        graph.launch(&other).and(graph.launch(&other)).map(|()| graph)
    })?;
    assert_refused(graph.launch(&other), "has been given back");
    assert_eq!(y, [2; 3]);
    Ok(())
}

#[test]
fn pointers_may_interleave_and_may_not_overlap_or_be_crooked() -> Result<()> {
    let (cpu, mut table) = (Device::cpu()?, [1u32, 2, 10, 20, 3, 4, 30, 40]);
    let start = table.as_mut_ptr();
    // SAFETY: each view that is not refused lies in the table, which nothing else uses meanwhile.
    cpu.importing(|import| unsafe {
        let (left, mut right) =
            (import.raw(start, (2, 2), (1, 4))?, import.raw_mut(start.add(2), (2, 2), (1, 4))?);
        assert_eq!(import.raw(start, 2, 4)?.to_vec()?, [1, 3]);
        assert_refused(import.raw(start.add(1), 2, 5), "view 4 overlaps view 2");
        assert_refused(import.raw_mut(start.add(5), 1, 1), "overlaps view 1");
        assert_refused(import.raw_mut(start, 2, 0), "may overlap itself");
        assert_refused(import.raw(start.byte_add(1), 1, 1), "not aligned for `u32`");
        assert_refused(import.raw(start, 2, usize::MAX / 4), "past the end of memory");
        assert_refused(import.raw(null::<u32>(), 1, 1), "no memory of that device");
        assert!(import.raw(null::<u32>(), 0, 1)?.is_empty());
        slowly_add(&cpu, 1, &left, &mut right)
    })?;
    assert_eq!(table, [1, 2, 11, 22, 3, 4, 33, 44]);
    Ok(())
}

/// A tensor of `u32`s on the CPU, which is then `changed`. Its description is leaked.
fn tensor(
    data: *mut u32,
    (shape, strides): (&[i64], &[i64]),
    change: impl FnOnce(&mut DLManagedTensorVersioned),
) -> Managed<DLManagedTensorVersioned> {
    let mut managed = DLManagedTensorVersioned {
        version: DLPackVersion { major: 1, minor: 0 },
        manager_ctx: std::ptr::null_mut(),
        deleter: None,
        flags: DlpackFlags::empty(),
        dl_tensor: DLTensor {
            data: data.cast(),
            device: DLDevice { device_type: DLDeviceType::CPU, device_id: 0 },
            ndim: shape.len() as i32,
            dtype: DLDataType { code: DLDataTypeCode::UINT, bits: 32, lanes: 1 },
            shape: shape.to_vec().leak().as_mut_ptr(),
            strides: strides.to_vec().leak().as_mut_ptr(),
            byte_offset: 0,
        },
    };
    change(&mut managed);
    // SAFETY: all that it points to outlives it.
    unsafe { Managed::from_raw(Box::leak(Box::new(managed))) }.unwrap()
}

#[test]
fn a_dlpack_tensor_is_a_view_with_its_axes_backwards() -> Result<()> {
    let (cpu, mut x, mut y) = (Device::cpu()?, [0, 1, 2, 3, 4, 5, 6], [0; 6]);
    let (from, to, rows) = (x.as_mut_ptr(), y.as_mut_ptr(), (&[2, 3][..], &[3, 1][..]));
    let columns = tensor(from, (&[2, 3], &[1, 2]), |it| it.dl_tensor.byte_offset = 4);
    let out = tensor(to, rows, |_| ());
    let wrong = [
        (
            tensor(from, rows, |it| it.dl_tensor.dtype.code = DLDataTypeCode::FLOAT),
            "holds float32 as a view of `u32`",
        ),
        (
            tensor(from, rows, |it| it.dl_tensor.device.device_type = DLDeviceType::CUDA),
            "on cuda:0",
        ),
        (tensor(from, rows, |it| it.flags = DlpackFlags::READ_ONLY), "read-only"),
        (tensor(from, rows, |it| it.dl_tensor.byte_offset = 2), "not aligned"),
        (tensor(from, (&[1, 1, 1], &[1, 1, 1]), |_| ()), "shape [1, 1, 1] as a 2-D view"),
        (tensor(from, (&[2], &[-1]), |_| ()), "negative strides"),
        (tensor(from, (&[2], &[0]), |_| ()), "may overlap itself"),
        (tensor(from, (&[-2], &[1]), |_| ()), "malformed"),
        (tensor(from, rows, |_| ()), "overlaps view 1"),
    ];
    // SAFETY: the tensors that are not refused describe the two arrays, which nothing else uses meanwhile.
    cpu.importing(|import| unsafe {
        let (x, mut y) = (import.dlpack::<u32, 2>(&columns)?, import.dlpack_mut::<u32, 4>(&out)?);
        assert_eq!((x.shape(), y.shape()), ([3, 2], [3, 2, 1, 1]));
        wrong
            .iter()
            .for_each(|(tensor, words)| assert_refused(import.dlpack_mut::<u32, 2>(tensor), words));
        slowly_add(&cpu, 1, &x, &mut y)
    })?;
    assert_eq!(y, [1, 3, 5, 2, 4, 6]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn several_of_cudarcs_slices_are_imported_on_any_kind_of_stream() -> Result<()> {
    let (gpu, context) = (gpu(), CudaContext::new(0).unwrap());
    for theirs in
        [context.default_stream(), context.per_thread_stream(), context.new_stream().unwrap()]
    {
        let (x, mut y) =
            (theirs.clone_htod(&[1u32; 256]).unwrap(), theirs.alloc_zeros::<u32>(256).unwrap());
        for stream in [&*gpu, &gpu.adopt_stream(theirs.clone())?] {
            stream.importing(|import| {
                let (x, mut y) = (import.view(&x)?, import.view_mut(&mut y)?);
                slowly_add(stream, delay(&gpu), &x, &mut y)?;
                stream
                    .record(|on| (0..2).try_for_each(|_| slowly_add(on, 9, &x, &mut y)))?
                    .launch(stream)
            })?;
        }
        assert_eq!(theirs.clone_dtoh(&y).unwrap(), [6; 256]);

        let (host, address) = ([0u32], x.device_ptr(&theirs).0 as usize);
        // SAFETY: the one view that is not refused is of `x`, which has been waited for.
        gpu.importing(|import| unsafe {
            assert_refused(import.view(&host), "the host's memory");
            assert_refused(import.raw(host.as_ptr(), 1, 1), "no memory of that device");
            import
                .raw(std::ptr::with_exposed_provenance::<u32>(address), 3, 2)?
                .to_vec()
                .map(|found| assert_eq!(found, [1; 3]))
        })?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_per_thread_stream_is_waited_for_from_any_thread_and_takes_work_from_one() -> Result<()> {
    let gpu = gpu();
    let stream = gpu.adopt_stream(CudaContext::new(0).unwrap().per_thread_stream())?;
    let (ones, mut y) = (gpu.filled(256, 1)?, gpu.zeros(256)?);
    slowly_add(&stream, 20 * delay(&gpu), &ones, &mut y)?;
    std::thread::scope(|threads| {
        let work = threads.spawn(|| {
            assert_eq!(y.to_vec()?, [1; 256]);
            assert_refused(
                slowly_add(&stream, 0, &ones, &mut y),
                "another thread's per-thread stream",
            );
            Ok(())
        });
        work.join().unwrap()
    })
}
