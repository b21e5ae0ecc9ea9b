//! The attention that users call, its checks, and the choice of a kernel.

use super::decode::{self, DecodeInstance, Decoding, MergeSplitsInstance};
use super::hopper::{Hopper64Instance, Hopper128Instance, hopper_64, hopper_128};
use super::problem::Problem;
use super::tensor::{AttentionTensorInstance, attention_tensor};
use crate::refusal::unfit;
use crate::tiles::suits_the_copy_engine;
use std::f32::consts::LOG2_E;
use warpfit::mma::Half;
use warpfit::{AsView, AsViewMut, Bf16, Error, F16, Result, Target, View, ViewMut};

const HOPPER: u32 = 90;
/// The kernels count tokens and heads in 32 bits.
const MOST_TOKENS: usize = 1 << 30;
/// A warp of a decoding block gets at least so many runs of tokens, if its sequence fills its pages.
const LEAST_RUNS: usize = 2;

/// What [`attention`] takes: [`F16`] and [`Bf16`].
#[expect(private_bounds, reason = "they seal it")]
pub trait AttentionElement:
    Half
    + Hopper64Instance
    + Hopper128Instance
    + AttentionTensorInstance<64>
    + AttentionTensorInstance<128>
    + DecodeInstance<64>
    + DecodeInstance<128>
    + MergeSplitsInstance
{
}

impl AttentionElement for F16 {}
impl AttentionElement for Bf16 {}

/// Which keys each query of [`attention`] sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mask {
    /// All of them.
    None,
    /// Those up to its own token. The queries are the last tokens, so the last one sees every key.
    Causal,
}

/// Sets each row of `out` to the rows of `v`, weighted by the softmax of `scale` times the products of
/// that row of `q` and the rows of `k`.
///
/// Each view is `(head size, tokens, heads)`. The head size is 64 or 128, and `scale` is usually one over
/// its square root. A batch is more heads. `q` may have a multiple of the heads of `k` and `v`: neighbouring
/// heads of `q` then share one of theirs. A query that sees no key gets zeros. It needs sm_80 or later.
///
/// ```
/// use warpfit::Bf16;
/// use warpfit_kernels::{Mask, attention};
/// # let gpu = warpfit::Device::best()?;
/// let (shape, three) = ((64, 5, 1), Bf16::from_f32(3.0));
/// let (x, mut out) = (gpu.filled(64 * 5, three)?, gpu.zeros(64 * 5)?);
/// let x = x.shaped(shape)?;
/// attention(&gpu, Mask::Causal, 0.125, &x, &x, &x, &mut out.shaped_mut(shape)?)?;
/// assert_eq!(out.to_vec()?, [three; 64 * 5]);
/// # Ok::<(), warpfit::Error>(())
/// ```
///
/// # Errors
///
/// If the shapes do not fit, `scale` is not positive, or a row of an input does not start at a multiple
/// of 16 bytes.
pub fn attention<T: AttentionElement>(
    on: &impl Target,
    mask: Mask,
    scale: f32,
    q: &impl AsView<T, 3>,
    k: &impl AsView<T, 3>,
    v: &impl AsView<T, 3>,
    out: &mut impl AsViewMut<T, 3>,
) -> Result<()> {
    let (views @ [q, k, v], mut out) = ([q.view(), k.view(), v.view()], out.view_mut());
    let ([size, queries, _], [_, keys, _]) = (q.shape(), k.shape());
    let group = check("attention", scale, views, out.shape(), [q.shape()[2], k.shape()[2]])?;
    let reach = match mask {
        Mask::None => keys as i32,
        Mask::Causal => keys as i32 - queries as i32 + 1,
    };
    let problem =
        Problem { queries: queries as u32, keys: keys as u32, group, reach, scale: scale * LOG2_E };
    if on.device().capability() == HOPPER
        && [q, k, v, out.view()].into_iter().all(suits_the_copy_engine)
    {
        return match size {
            64 => hopper_64(on, problem, &q, &k, &v, &mut out),
            _ => hopper_128(on, problem, &q, &k, &v, &mut out),
        };
    }
    let (q, k, v) = (q.cast()?, k.cast()?, v.cast()?);
    match size {
        64 => attention_tensor::<T, 64>(on, problem, &q, &k, &v, &mut out),
        _ => attention_tensor::<T, 128>(on, problem, &q, &k, &v, &mut out),
    }
}

/// The keys and values of many sequences, in pages that may lie anywhere in one pool.
#[derive(Clone, Copy, Debug)]
pub struct PagedCache<'a, T> {
    /// `(head size, heads, slots)`. Page `n` is the slots from `n * page_size` on, one for each token.
    pub keys: View<'a, T, 3>,
    /// Laid out as the keys are.
    pub values: View<'a, T, 3>,
    /// The tokens in a page: a multiple of 16.
    pub page_size: usize,
    /// A row for each sequence, with the numbers of its pages in order.
    pub pages: View<'a, u32, 2>,
    /// The tokens in each sequence.
    pub lengths: View<'a, u32>,
}

/// [`attention`] for one new token of each sequence, which sees all of that sequence in the cache.
///
/// `q` and `out` are `(head size, heads, sequences)`. A length or a page that lies outside the cache is
/// reported as the kernel's panic. It needs sm_80 or later.
///
/// # Errors
///
/// As for [`attention`].
pub fn decode_attention<T: AttentionElement>(
    on: &impl Target,
    scale: f32,
    q: &impl AsView<T, 3>,
    cache: PagedCache<T>,
    out: &mut impl AsViewMut<T, 3>,
) -> Result<()> {
    const NAME: &str = "decode_attention";
    let (PagedCache { keys, values, page_size, pages, lengths }, q, out) =
        (cache, q.view(), out.view_mut());
    let ([size, heads, sequences], shared_heads) = (q.shape(), keys.shape()[1]);
    let group = check(NAME, scale, [q, keys, values], out.shape(), [heads, shared_heads])?;
    let shapes =
        [("q", q.shape()), ("pages", pages.in_3d().shape()), ("lengths", lengths.in_3d().shape())];
    if (pages.shape()[1], lengths.len()) != (sequences, sequences) {
        return Err(unfit(
            NAME,
            "each sequence of `q` must have a row of `pages` and a length",
            &shapes,
        ));
    } else if !(1..=MOST_TOKENS).contains(&page_size) || !page_size.is_multiple_of(decode::RUN) {
        let reason = format!(
            "`{NAME}` cannot take pages of {page_size} tokens\n  help: use a multiple of 16"
        );
        return Err(Error::unsupported(reason));
    } else if q.is_empty() {
        return Ok(());
    }
    let blocks = sequences * shared_heads * (group as usize).div_ceil(decode::RUN);
    // One block keeps a multiprocessor's loads busy.
    let room = on.device().multiprocessors() / blocks;
    let useful =
        pages.shape()[0].saturating_mul(page_size) / (decode::RUN * decode::WARPS * LEAST_RUNS);
    let splits = room.min(useful).clamp(1, decode::MOST_SPLITS);
    let sizes = Decoding {
        group,
        runs_per_page: (page_size / decode::RUN) as u32,
        splits: splits as u32,
        scale: scale * LOG2_E,
    };

    let shape = (size + 4, splits, if splits == 1 { 0 } else { heads * sequences });
    let mut partial = on.device().allocate::<f32>(shape.0 * shape.1 * shape.2)?;
    let (q, mut out) = (q.cast()?, ViewMut::cast(out)?);
    let (keys, values) = (keys.cast()?.permute([0, 2, 1])?, values.cast()?.permute([0, 2, 1])?);
    let mut partial = partial.shaped_mut(shape)?;
    let kernel = if size == 64 { decode::decode::<T, 64> } else { decode::decode::<T, 128> };
    kernel(on, sizes, &q, &keys, &values, &pages, &lengths, &mut out, &mut partial)?;
    if splits == 1 { Ok(()) } else { decode::merge_splits(on, &partial.view().cast()?, &mut out) }
}

/// What both functions demand. It gives the query heads to each head of keys.
fn check<T>(
    name: &str,
    scale: f32,
    [q, k, v]: [View<T, 3>; 3],
    out: [usize; 3],
    [heads, shared_heads]: [usize; 2],
) -> Result<u32> {
    let rule = if !matches!([q.shape()[0], k.shape()[0]], [64, 64] | [128, 128]) {
        "the head size, which is each view's width, must be 64 or 128"
    } else if (k.shape(), q.shape()) != (v.shape(), out) {
        "the values must have the shape of the keys, and the output that of the queries"
    } else if !heads.is_multiple_of(shared_heads) {
        "the queries must have a multiple of the keys' heads"
    } else if q.shape().into_iter().chain(k.shape()).any(|len| len >= MOST_TOKENS) {
        "each axis must be shorter than 2^30"
    } else if (scale * LOG2_E).is_normal() && scale > 0.0 {
        return Ok((heads / shared_heads.max(1)) as u32);
    } else {
        let reason = format!(
            "`{name}` cannot scale the scores by {scale}\n  help: pass a positive number, such as 1 / sqrt(head size)"
        );
        return Err(Error::unsupported(reason));
    };
    Err(unfit(name, rule, &[("q", q.shape()), ("k", k.shape()), ("v", v.shape()), ("out", out)]))
}
