//! Lets an atomic be a thread's own variable, on which a GPU's atomic instructions fault.

use super::llvm::{Arena, Linkage, Module, Opcode, Value};
use std::collections::BTreeMap;

const HELPER: &str = "__warpfit_guarded_";

/// Has each read-modify-write ask where its place is. Only an optimised module that still keeps
/// something in local memory pays for that.
pub(super) fn guard<'c>(arena: Arena<'c>, module: &mut Module<'c>) -> Result<(), String> {
    let is_local = |instruction: Value| instruction.opcode() == Some(Opcode::Alloca);
    if !module.functions().flat_map(Value::instructions).any(is_local) {
        return Ok(());
    }
    let mut operations = BTreeMap::new();
    module.turn_into_calls(|instruction| {
        let (count, operation) = (operations.len(), Operation::of(instruction)?);
        Some(format!("{HELPER}{}", operations.entry(operation).or_insert(count)))
    });
    if operations.is_empty() {
        return Ok(());
    }
    let text = |write: fn(&Operation, usize) -> String| -> String {
        operations.iter().map(|(operation, &number)| write(operation, number)).collect()
    };
    let mut plain = arena.parse(text(Operation::plain).as_bytes())?;
    plain.run_passes(c"function(lower-atomic)", None)?;
    let guarded = text(Operation::guarded) + "declare i1 @llvm.nvvm.isspacep.local(ptr)";
    module.link(arena.parse(guarded.as_bytes())?)?;
    module.link(plain)?;
    for helper in module.functions().filter(|function| function.name().starts_with(HELPER)) {
        helper.set_linkage(Linkage::Internal);
    }
    module.run_passes(c"always-inline,globaldce", None)
}

/// In the words of LLVM's IR.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Operation {
    result: String,
    parameters: String,
    instruction: String,
}

impl Operation {
    fn of(instruction: Value) -> Option<Self> {
        let is_exchange = instruction.opcode() == Some(Opcode::CompareExchange);
        if !is_exchange && instruction.opcode() != Some(Opcode::AtomicRmw) {
            return None;
        }
        let operands = instruction.operands().map(Value::type_text).zip(["place", "a", "b"]);
        let parameters = Vec::from_iter(operands.map(|(ty, name)| format!("{ty} %{name}")));
        let (parameters, text) = (parameters.join(", "), instruction.text());
        // It starts `%x = atomicrmw add ptr %p`, and its scope and orderings follow its operands.
        let (name, _) = text.split_once(" = ")?.1.split_once(" ptr ")?;
        let orderings = text[text.find(" syncscope(")?..].split(',').next()?;
        parameters.starts_with("ptr %").then(|| Self {
            result: instruction.type_text(),
            instruction: format!("{name} {parameters}{orderings}"),
            parameters,
        })
    }

    fn plain(&self, number: usize) -> String {
        let Self { result, parameters, instruction } = self;
        format!(
            "define {result} @{HELPER}plain_{number}({parameters}) alwaysinline {{
               %before = {instruction}
               ret {result} %before
             }}\n"
        )
    }

    fn guarded(&self, number: usize) -> String {
        let Self { result, parameters, instruction } = self;
        format!(
            "declare {result} @{HELPER}plain_{number}({parameters})
             define {result} @{HELPER}{number}({parameters}) alwaysinline {{
               %is_local = call i1 @llvm.nvvm.isspacep.local(ptr %place)
               br i1 %is_local, label %local, label %elsewhere
             local:
               %own = call {result} @{HELPER}plain_{number}({parameters})
               ret {result} %own
             elsewhere:
               %before = {instruction}
               ret {result} %before
             }}\n"
        )
    }
}
