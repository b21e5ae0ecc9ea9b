//! Sampled textures.

use warpfit::prelude::*;
use warpfit::texture::{Edge, Filter, Sampler, Texel};
use warpfit::{Error, F16, Result};
use warpfit_tests::{assert_close, device, random_floats};

const EDGES: [Edge; 4] = [Edge::Clamp, Edge::Zero, Edge::Repeat, Edge::Mirror];

#[gpu_kernel(instances(T = [f32, [u8; 4], [F16; 2], u16]))]
fn sample<T: Texel>(#[texture] image: Sampler<T>, &[x, y]: &[f32; 2], out: &mut T::Sample) {
    *out = image.sample(x, y);
}

fn sampled<T: Texel<Sample: warpfit::Pod> + SampleInstance>(
    gpu: &Device,
    (texels, width): (&[T], usize),
    (filter, edge): (Filter, Edge),
    points: &[[f32; 2]],
) -> Result<Vec<T::Sample>> {
    let (all, mut out) = (gpu.upload(texels)?, gpu.zeros(points.len())?);
    let texture = gpu.texture(&all.shaped((width, texels.len() / width))?, filter, edge)?;
    sample(gpu, &texture, &gpu.upload(points)?, &mut out)?;
    // The kernel may still be running.
    drop(texture);
    out.to_vec()
}

#[test]
fn each_edge_and_filter_gives_what_it_says() -> Result<()> {
    let (gpu, texels) = (device(), [1.0f32, 2.0, 4.0, 16.0, 32.0, 64.0]);
    let points = [[1.5, 0.5], [1.0, 1.0], [-0.5, 0.5], [4.75, 1.5], [0.5, -1.75]];
    let expected = [
        [[2.0, 32.0, 1.0, 64.0, 1.0], [2.0, 12.75, 1.0, 64.0, 1.0]],
        [[2.0, 32.0, 0.0, 0.0, 0.0], [2.0, 12.75, 0.0, 0.0, 0.0]],
        [[2.0, 32.0, 4.0, 32.0, 1.0], [2.0, 12.75, 4.0, 40.0, 4.75]],
        [[2.0, 32.0, 1.0, 32.0, 16.0], [2.0, 12.75, 1.0, 28.0, 16.0]],
    ];
    for (edge, expected) in EDGES.into_iter().zip(expected) {
        for (filter, expected) in [Filter::Nearest, Filter::Linear].into_iter().zip(expected) {
            let found = sampled(&gpu, (&texels, 3), (filter, edge), &points)?;
            assert_eq!(found, expected, "{filter:?}, {edge:?}");
        }
    }
    Ok(())
}

#[test]
fn integers_are_scaled_and_each_channel_is_blended() -> Result<()> {
    let (gpu, linear, middle) = (device(), (Filter::Linear, Edge::Clamp), [[1.0, 0.5]]);
    let colours = sampled(&gpu, (&[[0, 255, 51, 255], [255, 255, 153, 0u8]], 2), linear, &middle)?;
    assert_eq!(colours, [[32768.0 / 65535.0, 1.0, 0.4, 32768.0 / 65535.0]]);
    assert_eq!(sampled(&gpu, (&[0, 5u16], 2), linear, &middle)?, [3.0 / 65535.0]);
    let halves = [[1.0, -2048.0], [2.0, -2050.0]].map(|texel| texel.map(F16::from_f32));
    assert_eq!(sampled(&gpu, (&halves, 2), linear, &middle)?, [[1.5, -2050.0]]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_samples_any_point_as_the_cpu_device_does() -> Result<()> {
    fn check<T: Texel<Sample: warpfit::Pod> + SampleInstance>(
        texel: fn(&[f32]) -> T,
        tolerance: f32,
    ) -> Result<()> {
        let devices = [warpfit_tests::gpu(), Device::cpu()?];
        let texels = Vec::from_iter(random_floats(1, 4 * 37 * 21).chunks(4).map(texel));
        let coordinates = random_floats(2, 20_000);
        let mut points =
            Vec::from_iter(coordinates.chunks(2).map(|it| [it[0] * 100.0, it[1] * 50.0]));
        points.extend(
            [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -1e-30, 8191.7, -8191.7]
                .map(|at| [at, 3.3]),
        );
        for sampling in
            EDGES.into_iter().flat_map(|edge| [(Filter::Nearest, edge), (Filter::Linear, edge)])
        {
            let [found, expected] =
                devices.each_ref().map(|on| sampled(on, (&texels, 37), sampling, &points));
            println!("{sampling:?} of {}", std::any::type_name::<T>());
            assert_close(
                bytemuck::cast_slice(&found?),
                bytemuck::cast_slice(&expected?),
                tolerance,
            );
        }
        Ok(())
    }
    check(|it| it[0], 1e-6)?;
    check(|it| [0, 1, 2, 3].map(|at| (it[at].abs() * 256.0) as u8), 0.0)?;
    check(|it| (it[0].abs() * 65536.0) as u16, 0.0)?;
    check(|it| [0, 1].map(|at| F16::from_f32(it[at] / 4.0 + 1.5)), 0.0)
}

#[gpu_kernel]
fn shift(#[index] (x, y): (usize, usize), #[texture] from: Sampler<f32>, to: &mut f32) {
    *to = from.sample(x as f32 + 1.5, y as f32 + 0.5) + from.height() as f32;
}

#[test]
fn kernels_write_textures_and_a_graph_keeps_them() -> Result<()> {
    let gpu = device();
    let start = gpu.upload(&[0.0, 10.0, 20.0, 30.0, 40.0, 50.0])?;
    let make = || gpu.texture(&start.shaped((3, 2))?, Filter::Nearest, Edge::Repeat);
    let (mut a, mut b) = (make()?, make()?);
    let graph = gpu.record(|on| shift(on, &a, &mut b).and_then(|()| shift(on, &b, &mut a)))?;
    drop(b);
    gpu.trim()?;
    (0..2).try_for_each(|_| graph.launch(&gpu))?;
    assert_eq!(a.view().to_vec()?, [18.0, 28.0, 8.0, 48.0, 58.0, 38.0]);
    Ok(())
}

#[test]
fn an_empty_or_overlong_texture_is_refused() -> Result<()> {
    let gpu = device();
    let one = gpu.zeros::<f32>(1)?;
    for shape in [(0, 4), (65_001, 1), (2, 1 << 40)] {
        let made = gpu.texture(&one.view().broadcast(shape)?, Filter::Linear, Edge::Zero);
        assert!(
            matches!(made, Err(Error::BadView { reason, .. }) if reason.contains("from 1 to 65000"))
        );
    }
    let tallest = gpu.texture(&one.view().broadcast((1, 65_000))?, Filter::Linear, Edge::Zero)?;
    assert_eq!(tallest.view().shape(), [1, 65_000]);
    Ok(())
}
