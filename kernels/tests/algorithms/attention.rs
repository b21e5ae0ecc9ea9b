use crate::has_time;
use crate::matrix::Number;
use crate::sequence::assert_refused;
use warpfit::plan::GpuModel;
use warpfit::{Bf16, Buffer, Device, Error, F16, Result};
use warpfit_kernels::{AttentionElement, Mask, PagedCache, attention, decode_attention};

/// Large enough for a row's maximum to move its offset more than once.
const SCALE: f32 = 1.5;

fn random<T: Number>(seed: usize, len: usize) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    (0..len).map(|_| T::of(random.f64() * 2.0 - 1.0)).collect()
}

fn values<T: Number>(x: &[T]) -> Vec<f64> {
    x.iter().map(|x| x.value()).collect()
}

/// Fails unless `found` is what `query` makes of these keys and values, in `f64`.
#[track_caller]
fn assert_attends<'a, T: Number>(
    found: &[T],
    query: &[f64],
    pairs: impl Iterator<Item = (&'a [f64], &'a [f64])>,
    what: &str,
) {
    let (mut total, mut sums) = (0.0, vec![0.0; query.len()]);
    for (key, value) in pairs {
        let weight =
            (query.iter().zip(key).map(|(a, b)| a * b).sum::<f64>() * f64::from(SCALE)).exp();
        total += weight;
        sums.iter_mut().zip(value).for_each(|(sum, value)| *sum += weight * value);
    }
    for (found, sum) in found.iter().zip(sums) {
        let expected = if total == 0.0 { 0.0 } else { sum / total };
        assert!(
            (found.value() - expected).abs() <= T::TOLERANCE,
            "{what}: {} is not {expected}",
            found.value()
        );
    }
}

/// An `offset` of one puts the output where Hopper's copy engine cannot write it.
fn check<T: Number + AttentionElement>(
    gpu: &Device,
    mask: Mask,
    [size, queries, keys, heads, group]: [usize; 5],
    offset: usize,
) -> Result<()> {
    let (of_q, of_k) = ((size, queries, heads), (size, keys, heads / group));
    let [q, k, v] =
        [(1, of_q), (2, of_k), (3, of_k)].map(|(seed, (x, y, z))| random::<T>(seed, x * y * z));
    let (on_gpu, mut out) = (
        [gpu.upload(&q)?, gpu.upload(&k)?, gpu.upload(&v)?],
        gpu.filled(offset + q.len(), T::of(7.0))?,
    );
    let views = [on_gpu[0].shaped(of_q)?, on_gpu[1].shaped(of_k)?, on_gpu[2].shaped(of_k)?];
    attention(
        gpu,
        mask,
        SCALE,
        &views[0],
        &views[1],
        &views[2],
        &mut out.slice_mut(offset..)?.shaped(of_q)?,
    )?;

    let ([q, k, v], out) = ([q, k, v].map(|x| values(&x)), out.to_vec()?);
    let rows = out[offset..].chunks(size).zip(q.chunks(size)).enumerate();
    for (row, (found, query)) in rows.step_by(if queries * heads > 5000 { 61 } else { 1 }) {
        let seen = if mask == Mask::Causal {
            (row % queries + 1 + keys).saturating_sub(queries)
        } else {
            keys
        };
        let pairs =
            k.chunks(size).zip(v.chunks(size)).skip(row / queries / group * keys).take(seen);
        assert_attends(
            found,
            query,
            pairs,
            &format!("row {row} of {of_q:?} and {of_k:?}, {mask:?}, offset {offset}"),
        );
    }
    Ok(())
}

fn matches_the_reference(offset: usize) -> Result<()> {
    let gpu = Device::best()?;
    check::<F16>(&gpu, Mask::Causal, [64, 130, 141, 1, 1], offset)?;
    check::<Bf16>(&gpu, Mask::None, [128, 3, 7, 2, 2], offset)?;
    check::<Bf16>(&gpu, Mask::Causal, [64, 5, 2, 1, 1], offset)?;
    check::<F16>(&gpu, Mask::None, [64, 2, 0, 1, 1], offset)?;
    check::<F16>(&gpu, Mask::None, [64, 0, 2, 1, 1], offset)?;
    let larger =
        [[1, 1, 1, 1], [300, 77, 3, 3], [129, 1000, 4, 2], [1111, 1111, 72, 4], [2048, 2048, 3, 1]];
    for [queries, keys, heads, group] in larger.into_iter().filter(|_| has_time(&gpu)) {
        for (size, mask) in
            [(64, Mask::None), (64, Mask::Causal), (128, Mask::None), (128, Mask::Causal)]
        {
            check::<F16>(&gpu, mask, [size, queries, keys, heads, group], offset)?;
            check::<Bf16>(&gpu, mask, [size, queries, keys, heads, group], offset)?;
        }
    }
    Ok(())
}

#[test]
fn pipelines_match_the_reference() -> Result<()> {
    matches_the_reference(0)
}

#[test]
fn the_warps_tensor_cores_match_the_reference() -> Result<()> {
    matches_the_reference(1)
}

/// The pages lie in a random order, and each slot that no token has holds NaN.
fn check_decoding<T: Number + AttentionElement>(
    gpu: &Device,
    [size, heads, group, page_size]: [usize; 4],
    lengths: &[u32],
) -> Result<()> {
    let (each, slot) =
        ((*lengths.iter().max().unwrap() as usize).div_ceil(page_size), size * heads / group);
    let mut pages = Vec::from_iter(0..(each * lengths.len()) as u32);
    fastrand::Rng::with_seed(1).shuffle(&mut pages);
    let start = |sequence: usize, token: usize| {
        (pages[sequence * each + token / page_size] as usize * page_size + token % page_size) * slot
    };
    let [k, v] = [2, 3].map(|seed| {
        let mut pool = random::<T>(seed, pages.len() * page_size * slot);
        for (sequence, &len) in lengths.iter().enumerate() {
            (len as usize..each * page_size)
                .for_each(|token| pool[start(sequence, token)..][..slot].fill(T::of(f64::NAN)));
        }
        pool
    });
    let (q, of_q) = (random::<T>(1, size * heads * lengths.len()), (size, heads, lengths.len()));
    let (on_gpu, table, mut out) = (
        [gpu.upload(&q)?, gpu.upload(&k)?, gpu.upload(&v)?],
        [gpu.upload(&pages)?, gpu.upload(lengths)?],
        gpu.zeros(q.len())?,
    );
    let of_pool = (size, heads / group, pages.len() * page_size);
    let cache = PagedCache {
        keys: on_gpu[1].shaped(of_pool)?,
        values: on_gpu[2].shaped(of_pool)?,
        page_size,
        pages: table[0].shaped((each, lengths.len()))?,
        lengths: table[1].view(),
    };
    decode_attention(gpu, SCALE, &on_gpu[0].shaped(of_q)?, cache, &mut out.shaped_mut(of_q)?)?;

    let [q, k, v] = [q, k, v].map(|x| values(&x));
    for (row, (found, query)) in out.to_vec()?.chunks(size).zip(q.chunks(size)).enumerate() {
        let starts = (0..lengths[row / heads] as usize)
            .map(|token| start(row / heads, token) + row % heads / group * size);
        assert_attends(
            found,
            query,
            starts.map(|at| (&k[at..][..size], &v[at..][..size])),
            &format!("row {row} of {of_q:?}"),
        );
    }
    Ok(())
}

#[test]
fn decoding_matches_the_reference() -> Result<()> {
    let gpu = Device::best()?;
    check_decoding::<F16>(&gpu, [64, 4, 2, 16], &[37, 0, 1])?;
    check_decoding::<Bf16>(&gpu, [128, 17, 17, 32], &[5])?;
    check_decoding::<Bf16>(&gpu, [64, 2, 2, 48], &[530])?;
    check_decoding::<F16>(&gpu, [64, 2, 1, 16], &[0])?;
    if gpu.is_gpu() {
        check_decoding::<F16>(&gpu, [128, 32, 4, 16], &[8191])?;
        check_decoding::<Bf16>(&gpu, [128, 8, 1, 256], &Vec::from_iter((0..40).map(|at| at * 31)))?;
        check_decoding::<Bf16>(&gpu, [64, 12, 3, 64], &[3000, 0, 17])?;
    }
    Ok(())
}

#[test]
fn the_checker_accepts_each_kernel() -> Result<()> {
    let cpu = Device::cpu_checked()?;
    check::<F16>(&cpu, Mask::Causal, [64, 2, 130, 2, 1], 0)?;
    check::<F16>(&cpu, Mask::Causal, [64, 2, 70, 1, 1], 1)?;
    check_decoding::<F16>(&cpu, [64, 2, 2, 16], &[150])
}

#[test]
fn decoding_fits_the_least_shared_memory() -> Result<()> {
    let least = Device::cpu_like(GpuModel::with_capability(86).unwrap())?;
    check_decoding::<F16>(&least, [128, 1, 1, 16], &[3])
}

#[test]
fn a_gpu_without_tensor_cores_says_so() -> Result<()> {
    let result = check::<F16>(&Device::cpu_like(GpuModel::T4)?, Mask::None, [64, 1, 1, 1, 1], 0);
    assert_refused(result, "sm_80");
    Ok(())
}

#[test]
fn wrong_arguments_are_refused() -> Result<()> {
    let gpu = Device::best()?;
    let (x, mut out): (Buffer<F16>, _) = (gpu.zeros(384)?, gpu.zeros(384)?);
    for (scale, of_q, of_k, words) in [
        (1.0, (32, 12, 1), (32, 12, 1), "must be 64 or 128"),
        (1.0, (64, 2, 3), (64, 3, 2), "a multiple of the keys' heads"),
        (f32::NAN, (64, 6, 1), (64, 6, 1), "cannot scale the scores by NaN"),
    ] {
        let k = x.shaped(of_k)?;
        assert_refused(
            attention(
                &gpu,
                Mask::None,
                scale,
                &x.shaped(of_q)?,
                &k,
                &k,
                &mut out.shaped_mut(of_q)?,
            ),
            words,
        );
    }
    Ok(())
}

#[test]
fn a_page_outside_the_cache_on_purpose_is_a_panic() -> Result<()> {
    let gpu = Device::best()?;
    let (pool, one, mut out) = (gpu.zeros::<F16>(64 * 16)?, gpu.upload(&[1])?, gpu.zeros(64)?);
    let (keys, q) = (pool.shaped((64, 1, 16))?, pool.slice(..64)?.shaped((64, 1, 1))?);
    let cache = PagedCache {
        keys,
        values: keys,
        page_size: 16,
        pages: one.shaped((1, 1))?,
        lengths: one.view(),
    };
    let result = decode_attention(&gpu, 1.0, &q, cache, &mut out.shaped_mut((64, 1, 1))?)
        .and_then(|()| gpu.sync());
    assert!(matches!(result, Err(Error::Panic(_))), "{result:?}");
    Ok(())
}
