//! Instructions that need a recent target or version of PTX. LLVM does not look into inline ones.

use super::Target;

/// Something that a module does, and older targets cannot.
pub struct Recent {
    /// What a message says of the kernel.
    pub deed: &'static str,
    /// The first target that can, or the only one.
    pub target: Target,
    /// The text that shows it.
    sign: &'static str,
}

const HOPPER_ALONE: Target = Target { capability: 90, is_specific: true };

/// The most demanding first, so that a message names a target which has all that the kernel needs.
static RECENT: [Recent; 15] = [
    Recent { sign: "wgmma.", target: HOPPER_ALONE, deed: "multiplies tiles by the warpgroup" },
    Recent { sign: "cp.async.bulk", target: Target::from(90), deed: "has a pipeline" },
    Recent { sign: "barrier.cluster", target: Target::from(90), deed: "works in clusters" },
    Recent { sign: ".f32.e4m3.e", target: Target::from(89), deed: "multiplies 8-bit floats" },
    Recent { sign: ".f32.e5m2.e", target: Target::from(89), deed: "multiplies 8-bit floats" },
    Recent { sign: "mma.sync.aligned.m16n8k16", target: Target::from(80), deed: PRODUCT },
    Recent { sign: "mma.sync.aligned.m16n8k32", target: Target::from(80), deed: PRODUCT },
    Recent { sign: "m16n8k8.row.col.f32.tf32", target: Target::from(80), deed: PRODUCT },
    Recent { sign: "ldmatrix.", target: Target::from(75), deed: "loads tiles with `warpfit::mma`" },
    Recent { sign: "cp.async.", target: Target::from(80), deed: "copies asynchronously" },
    Recent { sign: "atom.add.noftz.f16", target: Target::from(70), deed: "adds `F16`s atomically" },
    Recent {
        sign: "cvta.param",
        target: Target::from(70),
        deed: "passes on the address of a constant table",
    },
    Recent { sign: "fence.sc.", target: Target::from(70), deed: SCOPE },
    Recent { sign: "fence.acq_rel.", target: Target::from(70), deed: SCOPE },
    Recent { sign: ".relaxed.", target: Target::from(70), deed: SCOPE },
];
const SCOPE: &str = "gives an atomic a scope";
const PRODUCT: &str = "multiplies tiles with `warpfit::mma`";

/// The version of PTX that each came with, where that is later than its first target's.
const VERSIONS: [(&str, u32); 32] = [
    ("atom.add.noftz.f16", 63),
    ("ldmatrix.", 65),
    ("mbarrier.test_wait.parity", 71),
    ("min.xorsign", 72),
    ("max.xorsign", 72),
    (".L1::", 74),
    (".L2::", 74),
    ("createpolicy.", 74),
    ("fence.proxy.alias", 75),
    ("bmsk.", 76),
    ("szext.", 76),
    ("cvta.param", 77),
    (".shared::", 78),
    ("movmatrix.", 78),
    ("cp.async.bulk", 80),
    ("cp.reduce.async.bulk", 80),
    ("elect.sync", 80),
    ("expect_tx", 80),
    ("fence.mbarrier_init", 80),
    ("fence.proxy.async", 80),
    ("barrier.cluster.arrive.re", 80),
    ("prefetch.tensormap", 80),
    (".e4m3x2", 81),
    (".e5m2x2", 81),
    (".satfinite.", 81),
    ("multimem.", 81),
    ("st.async", 81),
    ("red.async", 81),
    ("wgmma.mma_async.sp", 82),
    ("tensormap.replace", 83),
    (".f32.e4m3.e", 84),
    (".f32.e5m2.e", 84),
];

/// More bytes of parameters than this need PTX 8.1.
const FEW_PARAMETER_BYTES: usize = 4096;

pub(super) fn used_by(ptx: &str) -> Vec<&'static Recent> {
    RECENT.iter().filter(|recent| ptx.contains(recent.sign)).collect()
}

/// The module, declared to be in a version that has all of its instructions, and no older than `least`.
pub(crate) fn with_version(ptx: &str, least: u32) -> String {
    let own = super::version_of(ptx);
    let bytes = super::entries::all(ptx).iter().map(|entry| entry.parameter_bytes()).max();
    let used = VERSIONS.iter().filter(|(sign, _)| ptx.contains(sign)).map(|&(_, version)| version);
    let needed = used.chain((bytes > Some(FEW_PARAMETER_BYTES)).then_some(81));
    let line = |version: u32| format!(".version {}.{}\n", version / 10, version % 10);
    ptx.replacen(&line(own), &line(needed.fold(own.max(least), u32::max)), 1)
}

#[test]
fn the_version_rises_with_the_instructions_and_the_parameters() {
    let version = |body: &str, least| {
        super::version_of(&with_version(&format!(".version 7.8\n.target sm_90\n{body}"), least))
    };
    let taking =
        |bytes| format!(".visible .entry k(\n\t.param .align 8 .b8 p[{bytes}]\n)\n{{\n}}\n");
    assert_eq!([version("", 0), version("ldmatrix.", 70), version("", 85)], [78, 78, 85]);
    assert_eq!([version("elect.sync", 0), version("elect.sync; st.async", 0)], [80, 81]);
    assert_eq!([version(&taking(4096), 0), version(&taking(4097), 0)], [78, 81]);
}
