//! What PTX needs of the pointers that statics hold.

use super::llvm::{Kind, Module, Value};
use super::validate::symbols_in;

const POINTER_BYTES: u64 = 8;

/// Whether a static has to be written out byte by byte, pointers and all. PTX can from 7.1 on.
pub(super) fn has_unaligned_pointer(module: &Module) -> bool {
    let is_pointer = |field: Value| !symbols_in(field).is_empty();
    module.globals().filter(|global| !held_by(*global).is_empty()).any(|global| {
        // rustc writes each static as one flat struct.
        let mut structs = global.operands().filter(|value| value.kind() == Some(Kind::Struct));
        !module.size_of(global).is_multiple_of(POINTER_BYTES)
            || structs.any(|value| {
                let mut fields = value.operands().zip(module.field_offsets(value));
                fields.any(|(field, at)| is_pointer(field) && !at.is_multiple_of(POINTER_BYTES))
            })
    })
}

/// Whether LLVM has made a table of addresses in shared memory, which differ from block to block.
pub(super) fn has_table_of_shared(module: &Module) -> bool {
    module.globals().flat_map(held_by).any(Value::is_shared)
}

/// The variables that a variable's value points at.
fn held_by(global: Value) -> Vec<Value> {
    let symbols = global.operands().flat_map(symbols_in);
    symbols.filter(|symbol| symbol.kind() == Some(Kind::Variable)).collect()
}
