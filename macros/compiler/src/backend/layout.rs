//! The order of a function's blocks, which changes no result.

use super::llvm::{Module, Value};

/// Puts the body of each `if` without an `else` straight after its test.
///
/// The code generator negates a test only if its body comes next. Where some bodies do and some do not, a
/// comparison that their tests share is made twice, once in each sense.
pub(super) fn put_bodies_after_tests(module: &Module) {
    let instructions = module.functions().flat_map(Value::instructions);
    for test in Vec::from_iter(instructions.filter(|it| it.terminator() == Some(*it))) {
        let [first, second] = test.next_terminators()[..] else { continue };
        for (body, past) in [(first, second), (second, first)] {
            if body.next_terminators() == [past] {
                body.move_block_after(test);
            }
        }
    }
}
