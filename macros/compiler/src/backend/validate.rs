//! Finds what would fail or misbehave on a GPU, and the calls that lead to it.

use super::llvm::{Kind, Module, Value};
use super::passes::REPORT;
use super::{Call, Fault};
use std::collections::{HashMap, HashSet, VecDeque};

/// The most static shared memory that any GPU gives a block, in bytes.
const STATIC_SHARED: u64 = 48 * 1024;

/// The first fault in an optimised module, where only what the entries reach is left.
pub(super) fn fault(module: &Module) -> Option<Fault> {
    let is_undefined = |value: &Value| {
        value.is_declaration()
            && value.users().next().is_some()
            && !value.name().starts_with("llvm.")
            && !value.is_shared()
    };
    let shared_bytes = module
        .globals()
        .filter(|global| global.is_shared())
        .map(|global| module.size_of(global).next_multiple_of(16))
        .sum();
    let undefined = module
        .functions()
        .chain(module.globals())
        .filter(is_undefined)
        // The place that allocates says more than the place that frees.
        .min_by_key(|value| value.name().contains("__rust_dealloc"))
        .map(|value| Fault::Undefined(value.name()));
    undefined
        .or_else(|| recursion(module))
        .or((shared_bytes > STATIC_SHARED).then_some(Fault::SharedBytes(shared_bytes)))
}

/// The first static that safe code could change. LLVM drops one that is only read or only written,
/// so this looks at the module before it is optimised.
pub(super) fn mutable_static(module: &Module) -> Option<Fault> {
    let is_users = |global: &Value| {
        !global.is_declaration()
            && !global.is_in_section(c".shared")
            && !global.is_constant()
            && global.name().starts_with("_R")
    };
    module.globals().find(is_users).map(|global| Fault::MutableStatic(global.name()))
}

/// A call through a pointer is taken to reach every function that fits it and whose address is taken.
/// Where that makes a cycle, `ptxas` sees one too, and leaves those functions out of the stack's size.
fn recursion<'m>(module: &'m Module) -> Option<Fault> {
    let has_address_taken =
        |function: &Value| function.users().any(|user| user.callee() != Some(*function));
    let pointed_at: Vec<_> = module.functions().filter(has_address_taken).collect();
    let callees = |function: Value<'m>, pointed_at: &[Value<'m>]| -> Vec<_> {
        function
            .instructions()
            .flat_map(|call| match call.callee().map(|callee| (callee, callee.kind())) {
                Some((callee, Some(Kind::Function))) => vec![callee],
                Some((_, Some(Kind::InlineAsm))) | None => Vec::new(),
                Some(_) => pointed_at
                    .iter()
                    .copied()
                    .filter(|&function| module.could_call(call, function))
                    .collect(),
            })
            .collect()
    };
    let in_cycle = |pointed_at| {
        node_in_cycle(module.functions(), |function| callees(function, pointed_at)).map(Value::name)
    };
    in_cycle(&[]).map(Fault::Recursive).or_else(|| in_cycle(&pointed_at).map(Fault::MayRecur))
}

/// Whether an entry has a loop, or calls anything but a panic's report.
pub(super) fn is_heavy(entry: Value) -> bool {
    let is_work = |callee: Value| {
        callee.kind() != Some(Kind::InlineAsm)
            && !callee.name().starts_with("llvm.")
            && callee.name() != REPORT
    };
    entry.instructions().filter_map(Value::callee).any(is_work)
        || node_in_cycle(entry.first_terminator(), Value::next_terminators).is_some()
}

fn node_in_cycle<'m>(
    starts: impl IntoIterator<Item = Value<'m>>,
    next: impl Fn(Value<'m>) -> Vec<Value<'m>>,
) -> Option<Value<'m>> {
    let (mut on_path, mut done) = (HashSet::new(), HashSet::new());
    let mut stack: Vec<_> = starts.into_iter().map(|start| (start, false)).collect();
    while let Some((node, is_leaving)) = stack.pop() {
        if is_leaving {
            on_path.remove(&node);
            done.insert(node);
        } else if !done.contains(&node) {
            if !on_path.insert(node) {
                return Some(node);
            }
            stack.push((node, true));
            stack.extend(next(node).into_iter().map(|next| (next, false)));
        }
    }
    None
}

/// The shortest way from `entry` to the symbol `target`, in a module that is not optimised.
pub(super) fn chain(entry: Value, target: &str) -> Vec<Call> {
    let mut reached_by = HashMap::<Value, Value>::new();
    let mut pending = VecDeque::from([entry]);
    while let Some(function) = pending.pop_front() {
        for instruction in function.instructions() {
            for symbol in symbols_behind(instruction) {
                if symbol == entry || reached_by.contains_key(&symbol) {
                    continue;
                }
                reached_by.insert(symbol, instruction);
                if symbol.name() == target {
                    return calls_to(symbol, &reached_by);
                }
                pending.extend((symbol.kind() == Some(Kind::Function)).then_some(symbol));
            }
        }
    }
    Vec::new()
}

fn calls_to<'m>(mut callee: Value<'m>, reached_by: &HashMap<Value<'m>, Value<'m>>) -> Vec<Call> {
    let mut calls = Vec::new();
    while let Some((instruction, caller)) = reached_by
        .get(&callee)
        .and_then(|&instruction| Some((instruction, instruction.function()?)))
    {
        let (file, line, column) = instruction.location();
        calls.insert(0, Call { caller: caller.name(), callee: callee.name(), file, line, column });
        callee = caller;
    }
    calls
}

/// The functions and variables that an instruction names, also through others such as vtables.
fn symbols_behind(instruction: Value) -> Vec<Value> {
    let (mut pending, mut found) = (Vec::from_iter(instruction.operands()), Vec::new());
    while let Some(operand) = pending.pop() {
        for symbol in symbols_in(operand) {
            if !found.contains(&symbol) {
                found.push(symbol);
                pending.extend(symbol.operands());
            }
        }
    }
    found
}

/// The functions and variables in a constant.
pub(super) fn symbols_in(value: Value) -> Vec<Value> {
    match value.kind() {
        Some(Kind::Function | Kind::Variable) => vec![value],
        Some(Kind::Instruction) => Vec::new(),
        _ => value.operands().flat_map(symbols_in).collect(),
    }
}
