//! What must be done to rustc's IR before LLVM optimises it for a GPU.

use super::llvm::{Arena, FloatFlags, Module, Opcode, Ordering, Value};
use crate::image::Target;
use crate::interface::Floats;

/// Functions that are replaced, and by what.
const REPLACED: [(&str, &str); 28] = [
    ("core::panicking::panic_bounds_check", "__warpfit_bad_index"),
    ("core::slice::index::slice_index_fail", "__warpfit_bad_range"),
    ("core::option::expect_failed", "__warpfit_expect_failed"),
    ("core::result::unwrap_failed", "__warpfit_unwrap_failed"),
    ("core::panicking::assert_failed_inner", "__warpfit_assert_failed"),
    ("llvm.trap", "__warpfit_abort"),
    ("llvm.fptoui.sat.i128.f32", "__warpfit_f32_to_u128"),
    ("llvm.fptoui.sat.i128.f64", "__warpfit_f64_to_u128"),
    ("llvm.fptosi.sat.i128.f32", "__warpfit_f32_to_i128"),
    ("llvm.fptosi.sat.i128.f64", "__warpfit_f64_to_i128"),
    // LLVM 23 has the former give a NaN if either operand is a signalling one. Rust gives the other operand.
    ("llvm.minnum.f32", "llvm.minimumnum.f32"),
    ("llvm.minnum.f64", "llvm.minimumnum.f64"),
    ("llvm.maxnum.f32", "llvm.maximumnum.f32"),
    ("llvm.maxnum.f64", "llvm.maximumnum.f64"),
    ("libm::math::sqrt::sqrtf", "__warpfit_sqrt_f32"),
    ("libm::math::sqrt::sqrt", "__warpfit_sqrt_f64"),
    ("libm::math::fma::fmaf", "__warpfit_fma_f32"),
    ("libm::math::fma::fma", "__warpfit_fma_f64"),
    ("half::binary16::arch::f32_to_f16", "__warpfit_f32_to_f16"),
    ("half::binary16::arch::f16_to_f32", "__warpfit_f16_to_f32"),
    ("half::binary16::arch::add_f16", "__warpfit_add_f16"),
    ("half::binary16::arch::subtract_f16", "__warpfit_sub_f16"),
    ("half::binary16::arch::multiply_f16", "__warpfit_mul_f16"),
    ("half::bfloat::convert::f32_to_bf16", "__warpfit_f32_to_bf16"),
    ("half::bfloat::convert::bf16_to_f32", "__warpfit_bf16_to_f32"),
    ("<half::bfloat::bf16 as core::ops::arith::Add>::add", "__warpfit_add_bf16"),
    ("<half::bfloat::bf16 as core::ops::arith::Sub>::sub", "__warpfit_sub_bf16"),
    ("<half::bfloat::bf16 as core::ops::arith::Mul>::mul", "__warpfit_mul_bf16"),
];

/// The one function of a panic that stays a call.
pub(super) const REPORT: &str = "__warpfit_report";

/// Mends everything that would otherwise be wrong or slow. Done once to all code.
pub(super) fn prepare(module: &Module) {
    for function in module.functions() {
        let path = format!("{:#}", rustc_demangle::demangle(&function.name()));
        let replacement = REPLACED
            .iter()
            .find(|(replaced, _)| path.strip_prefix("warpfit_").unwrap_or(&path) == *replaced);
        if let Some((_, replacement)) = replacement {
            module.forward(function, replacement);
        }
    }
    for function in module.functions().filter(|function| !function.name().starts_with("llvm.")) {
        // Any function may hold a barrier. LLVM drops the mark from those that turn out not to.
        function.add_attribute("convergent");
        function.set_property("target-cpu", None);
        for instruction in function.instructions() {
            prepare_instruction(module, instruction);
        }
    }
}

/// Inlines and simplifies as for a CPU.
///
/// LLVM threads no jumps for a GPU, and without that a Rust iterator's `Option` stays a branch in
/// every loop. Barriers are convergent by now, so the pass leaves them alone. Shared memory moves
/// to its address space only afterwards, because LLVM takes a pointer from there to be nullable.
///
/// `instcombine` must make `lane % 16` a mask before ranges are propagated. That pass would make it a
/// choice, whose range LLVM cannot follow, and every bounds check that depends on it would stay.
pub(super) fn simplify(module: &mut Module) -> Result<(), String> {
    let is_shared = |global: &Value| global.is_in_section(c".shared");
    module.run_passes(
        c"cgscc(inline,function(sroa<modify-cfg>,early-cse,jump-threading,simplifycfg<no-speculate-blocks>,instcombine<no-verify-fixpoint>,correlated-propagation,jump-threading)),globaldce",
        None,
    )?;
    module.globals().filter(is_shared).for_each(|global| module.move_to_shared(global));
    Ok(())
}

fn prepare_instruction(module: &Module, instruction: Value) {
    instruction.limit_to_device();
    if let Some(callee) = instruction.callee() {
        if callee.is_asm_with_effects() {
            instruction.add_attribute("convergent");
        }
        instruction.remove_attribute("noinline");
    } else if instruction.opcode() == Some(Opcode::FRem) {
        // LLVM's own remainder divides and subtracts, which loses digits that Rust's keeps.
        module.replace_by_call(
            instruction,
            if instruction.is_f32() { "__warpfit_rem_f32" } else { "__warpfit_rem_f64" },
        );
    } else if instruction.opcode() == Some(Opcode::AtomicRmw) {
        // LLVM emits every read-modify-write as relaxed.
        order_by_fences(instruction);
    }
}

/// Before sm_70, loads and stores have no orderings of their own either.
pub(super) fn prepare_for_pascal(module: &Module) {
    module.functions().flat_map(Value::instructions).for_each(order_by_fences);
}

fn order_by_fences(instruction: Value) {
    let Some(ordering) = instruction.take_ordering() else { return };
    match ordering {
        Ordering::SeqCst => instruction.fence_before(Ordering::SeqCst),
        Ordering::Release | Ordering::AcqRel => instruction.fence_before(Ordering::Release),
        Ordering::Relaxed | Ordering::Acquire => {}
    }
    if let (Some(next), Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst) =
        (instruction.next_instruction(), ordering)
    {
        next.fence_before(Ordering::Acquire);
    }
}

/// Inlines the way from a panic to its report, so that the unused formatting falls away with the
/// stack frame that it would need.
pub(super) fn inline_panics(module: &Module) {
    let mut pending = Vec::from_iter(module.function(REPORT));
    let mut seen = pending.clone();
    while let Some(callee) = pending.pop() {
        for caller in callee.users().filter_map(Value::function) {
            if caller.has_attribute("noreturn") && !seen.contains(&caller) {
                for attribute in ["noinline", "minsize", "optsize"] {
                    caller.remove_attribute(attribute);
                }
                caller.add_attribute("alwaysinline");
                seen.push(caller);
                pending.push(caller);
            }
        }
    }
}

/// A call that is given a thread's pipelines would move them to local memory, and make `ptxas` run products
/// one at a time.
pub(super) fn inline_all(module: &Module) {
    let is_inlined = |function: &Value| !function.is_declaration() && function.name() != REPORT;
    for function in module.functions().filter(is_inlined) {
        function.remove_attribute("noinline");
        function.add_attribute("alwaysinline");
    }
}

/// LLVM may leave a write through `&mut` half done when a panic ends the thread, since nothing
/// could look at it. The host can, so it must not know that such a reference is the only one.
pub(super) fn finish_writes_before_panics(module: &Module) {
    for function in module.functions().filter(|function| !function.name().starts_with("llvm.")) {
        function.forget_exclusive_parameters();
        function
            .instructions()
            .filter(|instruction| instruction.callee().is_some())
            .for_each(Value::forget_exclusive_parameters);
    }
}

/// Rust 1.96 lets `min` and `max` give either zero of two. LLVM takes that as leave to change the sign
/// of any zero that they are given.
pub(super) fn keep_signs_in_extremes(module: &Module) {
    let starts = ["llvm.minimumnum.", "llvm.maximumnum.", "llvm.minnum.", "llvm.maxnum."];
    let is_extreme = |it: &Value| starts.iter().any(|start| it.name().starts_with(start));
    let calls = module.functions().filter(is_extreme).flat_map(Value::users);
    calls.for_each(Value::replace_by_strict_call);
}

/// Lets the kernel's own float operations be fused or approximated.
pub(super) fn relax_floats(module: &Module, floats: Floats) {
    let flags = match floats {
        Floats::Exact => return,
        Floats::Fused => FloatFlags::Contract,
        Floats::Fast => FloatFlags::Fast,
    };
    // `libm` counts on each rounding.
    for function in module.functions().filter(|function| !function.name().contains("4libm")) {
        function.instructions().for_each(|instruction| instruction.allow(flags));
    }
}

/// Puts a constant in place of each call of one of the prelude's questions.
pub(super) fn answer(module: &Module, question: &str, holds: bool) {
    for call in module.function(question).into_iter().flat_map(Value::users) {
        call.replace_with_bool(holds);
    }
}

/// The generations whose instructions the device crate uses where it can, and how it asks for each.
const GENERATIONS: [(u32, &str); 3] =
    [(80, "__warpfit_has_sm_80"), (89, "__warpfit_has_sm_89"), (90, "__warpfit_has_sm_90")];

pub(super) fn choose_instructions(module: &Module, target: Target) {
    for (first, question) in GENERATIONS {
        answer(module, question, target.capability >= first);
    }
}

/// The targets on which a module's code would be better than on older ones.
pub(super) fn targets_asked_for(module: &Module) -> impl Iterator<Item = Target> {
    let asked = GENERATIONS.into_iter().filter(|(_, question)| module.function(question).is_some());
    asked.map(|(first, _)| Target::from(first))
}

/// Tells the maths functions which forms to take.
pub(super) fn choose_math(arena: Arena, module: &Module, floats: Floats) -> Result<(), String> {
    answer(module, "__warpfit_fast_math", floats == Floats::Fast);
    if floats == Floats::Fast {
        // LLVM 23 has the first attribute, which the earlier ones cannot read.
        let sample =
            |attribute| arena.parse(format!("declare void @sample() {attribute}").as_bytes());
        let sample = sample("denormal_fpenv(float: preservesign)")
            .or_else(|_| sample(r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#))?;
        for flushing in sample.functions() {
            for function in module.functions().filter(|function| !function.is_declaration()) {
                function.add_attributes_of(flushing);
            }
        }
        for call in module.function("llvm.sqrt.f32").into_iter().flat_map(Value::users) {
            call.allow(FloatFlags::Approximate);
        }
    }
    Ok(())
}
