//! Whether a launch is legal, and the nearest one that is.

use super::{
    Config, Cooperation, Forced, MAX_BLOCK, MAX_GRID, MAX_THREADS, Misfit, Planner, Request,
    Resource, WARP, volume,
};

impl Planner<'_> {
    /// The launch with this block, if it is legal.
    pub(super) fn complete(
        &self,
        request: &Request,
        block: [usize; 3],
    ) -> Result<Config, Box<Misfit>> {
        let mut config =
            Config { block, grid: request.forced.grid.unwrap_or([1; 3]), shared_bytes: 0 };
        match self
            .check_block(request, &mut config)
            .and_then(|()| self.check_grid(request, &mut config))
        {
            Ok(()) => Ok(config),
            Err((resource, need, limit)) => {
                Err(Box::new(Misfit { resource, need, limit, refused: config, nearest: None }))
            }
        }
    }

    /// Checks the block, and settles its shared memory.
    pub(super) fn check_block(&self, request: &Request, config: &mut Config) -> Check {
        let (block, threads) = (config.block, config.threads());
        at_most(Resource::Threads, threads, MAX_THREADS)?;
        for axis in 0..3 {
            let limit = if axis < request.axes { MAX_BLOCK[axis] } else { 1 };
            require(
                (1..=limit).contains(&block[axis]),
                Resource::BlockAxis(axis),
                block[axis],
                limit,
            )?;
        }
        if let Some(declared) = request.declared_block {
            require(block == declared, Resource::DeclaredBlock, threads, volume(declared))?;
        }
        require(
            request.cooperation == Cooperation::None || threads.is_multiple_of(WARP),
            Resource::WholeWarps,
            threads,
            WARP,
        )?;
        at_most(
            Resource::Registers,
            self.gpu.registers_for(self.resources, threads),
            self.gpu.registers_per_block,
        )?;
        at_most(Resource::Threads, threads, self.resources.max_threads)?;

        let declared = (request.shared_bytes)(threads);
        config.shared_bytes = request.forced.shared_bytes.unwrap_or(declared);
        let shared = config.shared_bytes.saturating_add(self.resources.static_shared_bytes);
        at_most(Resource::SharedMemory, shared, self.gpu.shared_per_block)?;
        at_most(Resource::DeclaredSharedMemory, declared, config.shared_bytes)
    }

    fn check_grid(&self, request: &Request, config: &mut Config) -> Check {
        let mut needed = [0, 1, 2].map(|axis| request.extent[axis].div_ceil(config.block[axis]));
        let per_multiprocessor = (self.resident)(config.threads(), config.shared_bytes);
        if per_multiprocessor == 0 {
            return Err(self.why_none_fit(config));
        }
        let cluster = request.cluster;
        let resident = match cluster {
            1 => per_multiprocessor * self.gpu.multiprocessors,
            _ => (self.resident_clusters)(config) * cluster,
        };
        at_most(Resource::ClusterBlocks, cluster, resident)?;
        needed[0] = needed[0].div_ceil(cluster).saturating_mul(cluster);
        let least = if matches!(request.cooperation, Cooperation::Persistent | Cooperation::Grid) {
            needed[0] = needed[0].min(resident);
            needed.map(|blocks| blocks.min(1))
        } else {
            needed
        };
        config.grid = request.forced.grid.unwrap_or(needed);
        for axis in 0..3 {
            // The kernel numbers its blocks in 32 bits, however many launches they take.
            let limit = match request.forced.grid {
                _ if axis >= request.axes => 1,
                Some(_) => MAX_GRID[axis],
                // A part would end inside a cluster.
                None if cluster > 1 && axis == 0 => MAX_GRID[axis],
                None => u32::MAX as usize,
            };
            at_most(Resource::GridAxis(axis), config.grid[axis], limit)?;
            at_most(Resource::Coverage(axis), least[axis], config.grid[axis])?;
        }
        require(
            config.grid[0].is_multiple_of(cluster),
            Resource::WholeClusters,
            config.grid[0],
            cluster,
        )?;
        require(
            request.cooperation != Cooperation::Grid || config.grid[0] <= resident,
            Resource::ResidentBlocks,
            config.grid[0],
            resident,
        )
    }

    /// The driver has the last word. If it finds no room where the limits do, blame the fuller.
    fn why_none_fit(&self, config: &Config) -> (Resource, usize, usize) {
        let registers = self.gpu.registers_for(self.resources, config.threads());
        let shared = config.shared_bytes + self.resources.static_shared_bytes;
        if shared * self.gpu.registers_per_block > registers * self.gpu.shared_per_block {
            (Resource::SharedMemory, shared, shared - 1)
        } else {
            (Resource::Registers, registers, registers.saturating_sub(1))
        }
    }

    /// The legal launch that gives up the least of what was forced.
    pub(super) fn nearest(&self, request: &Request, block: [usize; 3]) -> Option<Config> {
        let Forced { grid, shared_bytes, .. } = request.forced;
        let room = self.gpu.shared_per_block.saturating_sub(self.resources.static_shared_bytes);
        let shared = [shared_bytes.map(|bytes| bytes.min(room)), None];
        let with_block = |block| {
            let choices = shared.into_iter().flat_map(|shared_bytes| {
                [grid, None].map(|grid| Forced { block: None, grid, shared_bytes })
            });
            choices
                .into_iter()
                .find_map(|forced| self.complete(&Request { forced, ..*request }, block).ok())
        };
        if let Some(declared) = request.declared_block {
            return with_block(declared);
        }
        let within_axes = [0, 1, 2].map(|axis| {
            if axis < request.axes { block[axis].clamp(1, MAX_BLOCK[axis]) } else { 1 }
        });
        std::iter::successors(Some(within_axes), smaller).chain([[WARP, 1, 1]]).find_map(with_block)
    }
}

/// The next block down: its last axis loses a layer, and at the end x loses a warp.
fn smaller(&[x, y, z]: &[usize; 3]) -> Option<[usize; 3]> {
    match (y, z) {
        (_, 2..) => Some([x, y, z - 1]),
        (2.., _) => Some([x, y - 1, 1]),
        _ => (x > WARP).then(|| [(x - 1) / WARP * WARP, 1, 1]),
    }
}

/// The resource, need and limit of a check that failed.
type Check = Result<(), (Resource, usize, usize)>;

fn require(holds: bool, resource: Resource, need: usize, limit: usize) -> Check {
    if holds { Ok(()) } else { Err((resource, need, limit)) }
}

fn at_most(resource: Resource, need: usize, limit: usize) -> Check {
    require(need <= limit, resource, need, limit)
}
