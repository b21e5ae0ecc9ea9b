//! Sampling as a GPU's texture units do it, with eight bits for the place within a texel.

use crate::F16;
use crate::texture::format::Channel;
use crate::texture::{Edge, Filter, Sampler, Texel};

const STEPS: i64 = 256;

pub(crate) fn sample<T: Texel>(texture: Sampler<T>, x: f32, y: f32) -> [f32; 4] {
    let is_usable = |at: f32| at.is_finite() || !texture.sampling.is_normalised();
    let [x, y] = [x, y].map(|at| if is_usable(at) { at } else { 0.0 });
    blend(texture, x, y).map(|exact| match T::CHANNEL {
        Channel::U8 | Channel::U16 => (exact.round() / 65535.0) as f32,
        Channel::F16 => rounded_to_half(exact),
        Channel::F32 => exact as f32,
    })
}

/// With ties away from zero.
fn rounded_to_half(exact: f64) -> f32 {
    let nearest = F16::from_f32(exact as f32);
    let further = F16::from_bits(nearest.to_bits().wrapping_add(1)).to_f32();
    let error = |half: f32| (f64::from(half) - exact).abs();
    if error(further) <= error(nearest.to_f32()) { further } else { nearest.to_f32() }
}

fn blend<T: Texel>(texture: Sampler<T>, x: f32, y: f32) -> [f64; 4] {
    let texel = |x, y| {
        let within = |at, len: usize| within(texture.sampling.edge, at, len as i64);
        let place = within(x, texture.width()).zip(within(y, texture.height()));
        place.map_or([0.0; 4], |place| texture.texels[place].widened().map(f64::from))
    };
    if texture.sampling.filter == Filter::Nearest {
        return texel(x.floor() as i64, y.floor() as i64);
    }
    let [(left, along), (top, down)] = [x, y].map(|coordinate| {
        let steps =
            ((f64::from(coordinate) * STEPS as f64 + 0.5).floor() as i64).saturating_sub(STEPS / 2);
        (steps.div_euclid(STEPS), steps.rem_euclid(STEPS))
    });
    let both = (along * down + STEPS / 2) / STEPS;
    let weights = [STEPS - along - down + both, along - both, down - both, both];
    let mut sums = [0.0; 4];
    // A texel with no weight does not count, even if it is infinite.
    for (corner, weight) in (0..).zip(weights).filter(|&(_, weight)| weight != 0) {
        for (sum, channel) in sums.iter_mut().zip(texel(left + corner % 2, top + corner / 2)) {
            *sum += channel * weight as f64 / STEPS as f64;
        }
    }
    sums
}

/// Which texel along an axis stands for number `at`.
fn within(edge: Edge, at: i64, len: i64) -> Option<usize> {
    let reflected = at.rem_euclid(2 * len);
    let found = match edge {
        Edge::Clamp => at.clamp(0, len - 1),
        Edge::Zero => Some(at).filter(|at| (0..len).contains(at))?,
        Edge::Repeat => at.rem_euclid(len),
        Edge::Mirror => reflected.min(2 * len - 1 - reflected),
    };
    Some(found as usize)
}
