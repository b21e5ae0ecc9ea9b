//! CUDA graphs. Warpfit's own steps are added node by node: stream capture would make other threads' calls fail.

use super::capture::beside_captures;
use super::driver::{Edge, KernelNode};
use super::queue::for_each_part;
use super::{CudaQueue, Gpu, Handle, copy, early, module};
use crate::backend::{Function, Launch, Queue, Replay, Start, Step};
use crate::error::Result;
use cudarc::driver::sys::{self, CUresult};
use std::any::Any;
use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::Arc;

const BUILDING: &str = "build a graph";
/// `CU_KERNEL_NODE_ATTRIBUTE_COOPERATIVE`.
const COOPERATIVE: c_int = 2;
/// `CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC`, from `CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC`.
const EARLY_START: Edge = Edge { from_port: 1, to_port: 0, kind: 1, reserved: [0; 5] };

/// A chain of steps that the driver has prepared. The device's lock covers its use.
pub(super) struct CudaGraph {
    graph: Handle<sys::CUgraph_st>,
    executable: Handle<sys::CUgraphExec_st>,
    /// Each with the form of its kernel that it runs.
    kernel_nodes: Vec<(Handle<sys::CUgraphNode_st>, Function)>,
    start: Start,
    gpu: Arc<Gpu>,
}

/// The end of a chain that is being built.
struct Last {
    node: sys::CUgraphNode,
    /// Whether it is a kernel that another may overlap.
    admits_early_start: bool,
}

impl CudaGraph {
    pub(super) fn new(gpu: Arc<Gpu>, steps: &[Step], start: Start) -> Result<Self> {
        let mut replay = Self {
            graph: Handle(null_mut()),
            executable: Handle(null_mut()),
            kernel_nodes: Vec::new(),
            start,
            gpu: gpu.clone(),
        };
        // SAFETY: it writes one handle.
        gpu.call(BUILDING, || unsafe { sys::cuGraphCreate(&mut replay.graph.0, 0) })?;
        let mut last = Last { node: null_mut(), admits_early_start: false };
        for step in steps {
            gpu.call(BUILDING, || replay.append(step, &mut last))?;
        }
        replay.instantiated()
    }

    /// Takes over a graph.
    pub(super) fn of_captured(gpu: Arc<Gpu>, graph: sys::CUgraph) -> Result<Self> {
        let (graph, executable) = (Handle(graph), Handle(null_mut()));
        Self { graph, executable, kernel_nodes: Vec::new(), start: Start::InOrder, gpu }
            .instantiated()
    }

    fn instantiated(mut self) -> Result<Self> {
        // SAFETY: the graph is alive, and one handle is written.
        self.gpu.call(BUILDING, || unsafe {
            sys::cuGraphInstantiateWithFlags(&mut self.executable.0, self.graph.0, 0)
        })?;
        Ok(self)
    }

    /// Adds a step after the `last` node, and makes its own node the last.
    fn append(&mut self, step: &Step, last: &mut Last) -> CUresult {
        let (graph, context) = (self.graph.0, self.gpu.context.cu_ctx());
        let (before, count) = (last.node, usize::from(!last.node.is_null()));
        last.admits_early_start &= matches!(step, Step::Launch(_));
        let set = |last, dst, value, size, width| {
            let fill = sys::CUDA_MEMSET_NODE_PARAMS {
                dst,
                pitch: 0,
                value,
                elementSize: size,
                width,
                height: 1,
            };
            // SAFETY: the graph and the node before are alive. Nothing runs yet.
            unsafe { sys::cuGraphAddMemsetNode(last, graph, &before, count, &fill, context) }
        };
        match *step {
            Step::SetBytes { to, value, count } => set(&mut last.node, to, value.into(), 1, count),
            Step::SetWords { to, value, count } => set(&mut last.node, to, value, 4, count),
            // SAFETY: as in `set`.
            Step::Copy { to, from, bytes } => unsafe {
                sys::cuGraphAddMemcpyNode(
                    &mut last.node,
                    graph,
                    &before,
                    count,
                    &linear_copy(to, from, bytes),
                    context,
                )
            },
            // SAFETY: as in `set`, and the driver copies the parameters.
            Step::StridedCopy(ref copy) => copy::with_launch(&self.gpu, copy, |node| unsafe {
                (self.gpu.driver.add_kernel_node)(&mut last.node, graph, &before, count, node)
            }),
            Step::Captured(ref work) => match (&**work as &dyn Any).downcast_ref::<Self>() {
                // SAFETY: as in `set`, and the driver copies the other graph.
                Some(child) => unsafe {
                    sys::cuGraphAddChildGraphNode(
                        &mut last.node,
                        graph,
                        &before,
                        count,
                        child.graph.0,
                    )
                },
                None => CUresult::CUDA_ERROR_INVALID_VALUE,
            },
            Step::Launch(ref launch) => for_each_part(self.gpu.driver, launch, |part| {
                self.append_kernel(launch, part, last)
            }),
        }
    }

    fn append_kernel(&mut self, launch: &Launch, part: &KernelNode, last: &mut Last) -> CUresult {
        let (graph, driver, before) = (self.graph.0, self.gpu.driver, last.node);
        let early =
            (self.start == Start::Early).then(|| early::early_form(&self.gpu, launch)).flatten();
        let add_edge = driver.add_edges.filter(|_| early.is_some() && last.admits_early_start);
        let plain_edges = usize::from(!before.is_null() && add_edge.is_none());
        let function = early.unwrap_or(launch.function);
        let node = KernelNode { function: module::raw(function), ..*part };
        // SAFETY: the graph and the node before are alive, and the driver copies the parameters.
        let code =
            unsafe { (driver.add_kernel_node)(&mut last.node, graph, &before, plain_edges, &node) };
        self.kernel_nodes.push((Handle(last.node), function));
        last.admits_early_start = !launch.kernel.has_grid_barrier();
        match add_edge {
            _ if code != CUresult::CUDA_SUCCESS => code,
            // SAFETY: both nodes are kernels, and the later waits before it touches any memory.
            Some(add) => unsafe { add(graph, &before, &last.node, &EARLY_START, 1) },
            // SAFETY: the node is a kernel's, and the value is as large as any attribute's.
            None if launch.kernel.has_grid_barrier() => unsafe {
                let yes = std::array::from_fn(|at| c_int::from(at == 0));
                (driver.set_node_attribute)(last.node, COOPERATIVE, &yes)
            },
            None => code,
        }
    }
}

impl Replay for CudaGraph {
    fn change(&self, old: &[Step], new: &[Step]) -> bool {
        let mut nodes = self.kernel_nodes.iter();
        let mut change = |pair: (&Step, &Step)| match pair {
            (Step::Launch(old), Step::Launch(new))
                if old.function == new.function
                    && old.config.parts().count() == new.config.parts().count() =>
            {
                let set = |part: &KernelNode| match nodes.next() {
                    // SAFETY: the node is this graph's, and keeps its function.
                    Some((place, function)) => unsafe {
                        let node = KernelNode { function: module::raw(*function), ..*part };
                        (self.gpu.driver.set_kernel_node)(self.executable.0, place.0, &node)
                    },
                    None => CUresult::CUDA_ERROR_INVALID_VALUE,
                };
                self.gpu.bound(|| for_each_part(self.gpu.driver, new, set))
                    == CUresult::CUDA_SUCCESS
            }
            (old, new) => old.is_same_transfer(new),
        };
        old.len() == new.len() && beside_captures(|| old.iter().zip(new).all(&mut change))
    }

    unsafe fn launch(&self, queue: &dyn Queue) -> Result<()> {
        let stream = CudaQueue::of(queue).raw_here()?;
        // SAFETY: by this function's contract.
        self.gpu.call("launch a graph", || unsafe { sys::cuGraphLaunch(self.executable.0, stream) })
    }
}

impl Drop for CudaGraph {
    fn drop(&mut self) {
        // SAFETY: neither is used again. The driver lets replays in flight finish.
        unsafe {
            if !self.executable.0.is_null() {
                self.gpu.clean_up(|| sys::cuGraphExecDestroy(self.executable.0));
            }
            if !self.graph.0.is_null() {
                self.gpu.clean_up(|| sys::cuGraphDestroy(self.graph.0));
            }
        }
    }
}

fn linear_copy(to: u64, from: u64, bytes: usize) -> sys::CUDA_MEMCPY3D {
    let device = sys::CUmemorytype::CU_MEMORYTYPE_DEVICE;
    sys::CUDA_MEMCPY3D {
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcMemoryType: device,
        srcHost: null_mut(),
        srcDevice: from,
        srcArray: null_mut(),
        reserved0: null_mut(),
        srcPitch: 0,
        srcHeight: 0,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: device,
        dstHost: null_mut(),
        dstDevice: to,
        dstArray: null_mut(),
        reserved1: null_mut(),
        dstPitch: 0,
        dstHeight: 0,
        WidthInBytes: bytes,
        Height: 1,
        Depth: 1,
    }
}
