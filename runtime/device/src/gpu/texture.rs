//! Sampling by the texture units.

use crate::texture::{Filter, Sampler, Texel};
use core::arch::asm;

/// Where the hardware takes a share of the size, a coordinate first moves to the middle of the points that
/// give the same sample. Rounding the share then changes nothing.
#[inline(always)]
pub(crate) fn sample<T: Texel>(texture: Sampler<T>, x: f32, y: f32) -> [f32; 4] {
    let is_linear = f32::from(texture.sampling.filter == Filter::Linear);
    let (steps, before, after) = (1.0 + 255.0 * is_linear, 0.5 * is_linear, 0.5 - 0.5 * is_linear);
    let (x_step, y_step) =
        (share_of_step(texture.width(), steps), share_of_step(texture.height(), steps));
    let (red, green, blue, alpha);
    // SAFETY: the handle is a texture's, which nothing writes during the launch. Any coordinates are valid.
    unsafe {
        // Given the branch, LLVM would copy the code between two samples, and leave arrays in local memory.
        asm!(
            "{{ .reg .pred shares; .reg .f32 x, y; setp.ne.u32 shares, {is_normalised}, 0; mov.f32 x, {x}; mov.f32 y, {y};",
            "@shares fma.rn.f32 x, x, {steps}, {before}; @shares fma.rn.f32 y, y, {steps}, {before};",
            "@shares cvt.rmi.f32.f32 x, x; @shares cvt.rmi.f32.f32 y, y;",
            "@shares fma.rn.f32 x, x, {x_step}, {x_start}; @shares fma.rn.f32 y, y, {y_step}, {y_start};",
            "tex.2d.v4.f32.f32 {{{}, {}, {}, {}}}, [{handle}, {{x, y}}]; }}",
            out(reg32) red,
            out(reg32) green,
            out(reg32) blue,
            out(reg32) alpha,
            is_normalised = in(reg32) u32::from(texture.sampling.is_normalised()),
            handle = in(reg64) texture.handle,
            x = in(reg32) x,
            y = in(reg32) y,
            steps = in(reg32) steps,
            before = in(reg32) before,
            x_step = in(reg32) x_step,
            y_step = in(reg32) y_step,
            x_start = in(reg32) after * x_step,
            y_start = in(reg32) after * y_step,
            options(pure, nomem),
        );
    }
    [red, green, blue, alpha]
}

#[inline(always)]
fn share_of_step(texels: usize, steps: f32) -> f32 {
    let all = texels as u32 as f32 * steps;
    let share;
    // SAFETY: it reads and writes registers only.
    unsafe {
        asm!("rcp.approx.ftz.f32 {}, {};", out(reg32) share, in(reg32) all, options(pure, nomem))
    };
    share
}
