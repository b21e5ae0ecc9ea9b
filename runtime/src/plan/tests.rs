//! The planner on every generation, and the model against a real driver's answers.

use super::*;

fn plan(gpu: &GpuModel, resources: &Resources, request: &Request) -> Result<Config, Box<Misfit>> {
    let resident = |threads, shared_bytes| gpu.occupancy(resources, threads, shared_bytes).blocks;
    Planner { gpu, resources, resident: &resident, resident_clusters: &|_| 30 }.plan(request)
}

fn flat(items: usize, forced: Forced) -> Request<'static> {
    Request {
        axes: 1,
        extent: [items, 1, 1],
        cooperation: Cooperation::None,
        declared_block: None,
        cluster: 1,
        shared_bytes: &|_| 0,
        forced,
    }
}

fn with_block(threads: usize) -> Request<'static> {
    flat(1 << 20, Forced { block: Some([threads, 1, 1]), ..Forced::default() })
}

/// The limits as NVIDIA states them, apart from the planner's own code.
fn assert_legal(gpu: &GpuModel, resources: &Resources, request: &Request, config: &Config) {
    let (threads, granularity) = (config.threads(), if gpu.capability == 60 { 2 } else { 4 });
    assert!((1..=1024).contains(&threads) && config.block[2] <= 64);
    assert!(
        (resources.registers * 32).next_multiple_of(256)
            * threads.div_ceil(32).next_multiple_of(granularity)
            <= gpu.registers_per_block
    );
    assert!(
        config.shared_bytes >= (request.shared_bytes)(threads)
            && config.shared_bytes + resources.static_shared_bytes <= gpu.shared_per_block
    );
    assert!(request.cooperation == Cooperation::None || threads.is_multiple_of(32));
    assert!(
        config
            .parts()
            .all(|(_, [x, y, z])| x < 1 << 31 && y < 1 << 16 && z < 1 << 16 && x.min(y).min(z) > 0)
    );
    if request.cooperation == Cooperation::Grid {
        assert!(
            (1..=gpu.occupancy(resources, threads, config.shared_bytes).blocks
                * gpu.multiprocessors)
                .contains(&config.grid[0])
        );
    } else {
        assert!((0..3).all(|axis| config.grid[axis] * config.block[axis] >= request.extent[axis]));
    }
    // Parts that lie within the grid, do not overlap, and add up to it, hold each block once.
    let parts: Vec<_> = config
        .parts()
        .map(|(first, size)| {
            [0, 1, 2].map(|axis| first[axis] as usize..first[axis] as usize + size[axis] as usize)
        })
        .collect();
    assert_eq!(
        parts
            .iter()
            .map(|part| part.iter().map(|range| range.len()).product::<usize>())
            .sum::<usize>(),
        volume(config.grid)
    );
    for (at, part) in parts.iter().enumerate() {
        assert!((0..3).all(|axis| part[axis].end <= config.grid[axis]));
        assert!(parts[..at].iter().all(|other| (0..3).any(|axis| other[axis].end
            <= part[axis].start
            || part[axis].end <= other[axis].start)));
    }
}

#[test]
fn every_plan_and_every_suggestion_is_legal_and_covers_each_item_once() {
    let mut random = fastrand::Rng::with_seed(7);
    let (mut planned, mut suggested, mut split) = (0, 0, 0);
    for gpu in GpuModel::ALL.iter().cycle().take(24_000) {
        let resources =
            Resources::new(random.usize(1..=255), random.usize(..=48 << 10) >> random.u32(..12));
        let cooperation =
            [Cooperation::None, Cooperation::Block, Cooperation::Grid][random.usize(..3)];
        let axes = if cooperation == Cooperation::Grid { 1 } else { random.usize(1..=3) };
        let mut sizes = |bits: u32| {
            [0, 1, 2].map(|axis| {
                if axis < axes { 1 + (random.usize(..1 << bits) >> random.u32(..bits)) } else { 1 }
            })
        };
        let (extent, block, grid) = (sizes(if axes == 1 { 36 } else { 19 }), sizes(11), sizes(18));
        let (fixed, per_thread) =
            (random.usize(..100_000) >> random.u32(..20), random.usize(..300) >> random.u32(..10));
        let forced = Forced {
            block: (random.u8(..3) == 0).then_some(block),
            grid: (random.u8(..6) == 0).then_some(grid),
            shared_bytes: (random.u8(..6) == 0).then(|| random.usize(..250_000)),
        };
        let request = Request {
            axes,
            extent,
            cooperation,
            declared_block: None,
            cluster: 1,
            shared_bytes: &|threads| fixed + per_thread * threads,
            forced,
        };
        match plan(gpu, &resources, &request).map_err(|misfit| misfit.nearest) {
            Ok(config) => {
                assert!(
                    forced.block.is_none_or(|block| block == config.block)
                        && forced.grid.is_none_or(|grid| grid == config.grid)
                );
                assert_legal(gpu, &resources, &request, &config);
                (planned, split) = (planned + 1, split + usize::from(config.parts().count() > 1));
            }
            Err(Some(nearest)) => {
                assert_legal(gpu, &resources, &request, &nearest);
                suggested += 1;
            }
            Err(None) => assert!(
                resources.static_shared_bytes + fixed + per_thread * 32 > gpu.shared_per_block
            ),
        }
    }
    assert!(planned > 10_000 && suggested > 3000 && split > 100, "{planned} {suggested} {split}");
}

#[test]
fn too_many_registers_give_a_size_that_fits() {
    let misfit =
        plan(&GpuModel::GTX_1050_TI, &Resources::new(72, 0), &with_block(1024)).unwrap_err();
    assert_eq!((misfit.resource, misfit.need, misfit.limit), (Resource::Registers, 73_728, 65_536));
    assert_eq!(misfit.nearest.unwrap().threads(), 896);
}

#[test]
fn registers_are_counted_as_the_hardware_allots_them() {
    let nearest = |gpu, registers, threads| {
        plan(gpu, &Resources::new(registers, 0), &with_block(threads))
            .unwrap_err()
            .nearest
            .unwrap()
            .threads()
    };
    assert_eq!(nearest(&GpuModel::H100, 65, 1008), 896);
    assert_eq!(nearest(&GpuModel::H100, 162, 512), 384);
    assert_eq!(nearest(&GpuModel::JETSON_TX2, 40, 1024), 768);
}

#[test]
fn small_work_gets_small_blocks() {
    let threads = |items| {
        plan(&GpuModel::H100, &Resources::new(16, 0), &flat(items, Forced::default()))
            .unwrap()
            .threads()
    };
    assert!(threads(10_000) < threads(10_000_000));
}

#[test]
fn an_occupancy_of_zero_from_the_driver_names_a_resource() {
    let planner = Planner {
        gpu: &GpuModel::T4,
        resources: &Resources::new(16, 40_000),
        resident: &|_, _| 0,
        resident_clusters: &|_| 0,
    };
    assert_eq!(
        planner.plan(&flat(1000, Forced::default())).unwrap_err().resource,
        Resource::SharedMemory
    );
}

/// The file is what the `limits` benchmark records. After the sizes that were asked about, it has a
/// line for each kernel: registers, static shared bytes, and a base-36 digit for each answer.
#[test]
fn the_model_gives_the_drivers_answers() {
    let mut lines =
        include_str!("occupancy-h200.txt").lines().map(|line| line.split(' ').collect::<Vec<_>>());
    let mut numbers = || {
        lines.next().unwrap()[1..].iter().map(|word| word.parse().unwrap()).collect::<Vec<usize>>()
    };
    let (gpu, threads, shared) =
        (GpuModel::with_capability(numbers()[0] as u32).unwrap(), numbers(), numbers());
    let mut answers = 0;
    for line in lines {
        let kernel = Resources::new(line[0].parse().unwrap(), line[1].parse().unwrap());
        let asked =
            threads.iter().flat_map(|&threads| shared.iter().map(move |&shared| (threads, shared)));
        for ((threads, shared), digit) in asked.zip(line[2].chars()) {
            assert_eq!(
                gpu.occupancy(&kernel, threads, shared).blocks as u32,
                digit.to_digit(36).unwrap(),
                "{kernel:?} {threads} {shared}"
            );
            answers += 1;
        }
    }
    assert!(answers >= 10_000);
}

#[test]
fn the_generations_between_the_main_ones_have_models() {
    let kernel = Resources::new(16, 20 << 10);
    let blocks = |threads| {
        [72, 103, 110, 121].map(|capability| {
            GpuModel::with_capability(capability).unwrap().occupancy(&kernel, threads, 0).blocks
        })
    };
    assert_eq!((blocks(32), blocks(512)), ([4, 10, 10, 4], [4, 4, 3, 3]));
    assert!(GpuModel::ALL.is_sorted_by_key(GpuModel::capability));
}

#[test]
fn clusters_are_whole_and_a_persistent_grid_has_only_those_that_run_at_once() {
    let blocks = |items, cooperation, grid: Option<usize>| {
        let forced = Forced { grid: grid.map(|blocks| [blocks, 1, 1]), ..Forced::default() };
        let request = Request {
            cooperation,
            cluster: 4,
            declared_block: Some([32, 1, 1]),
            ..flat(items, forced)
        };
        let planned = plan(&GpuModel::H100, &Resources::new(32, 0), &request);
        planned.map(|config| config.grid[0]).map_err(|misfit| misfit.resource)
    };
    assert_eq!(blocks(32 * 5, Cooperation::Block, None), Ok(8));
    assert_eq!(blocks(32 * 5, Cooperation::Block, Some(9)), Err(Resource::WholeClusters));
    assert_eq!(blocks(32 * 5, Cooperation::Persistent, None), Ok(8));
    assert_eq!(blocks(1 << 20, Cooperation::Persistent, None), Ok(30 * 4));
    assert_eq!(blocks(1 << 20, Cooperation::Persistent, Some(4)), Ok(4));
    assert_eq!(blocks(32 << 31, Cooperation::Block, None), Err(Resource::GridAxis(0)));
}
