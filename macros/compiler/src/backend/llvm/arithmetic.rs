//! Reading and making the sums, products and offsets of which addresses consist.

use super::api;
use super::numbers::Opcode;
use super::{Module, Value, call};

impl<'m> Value<'m> {
    /// Its operands, if it is this operation and has two.
    pub(crate) fn pair_of(self, opcode: Opcode) -> Option<[Self; 2]> {
        Vec::from_iter((self.opcode() == Some(opcode)).then(|| self.operands())?).try_into().ok()
    }

    /// Its operands, if it adds them. LLVM writes a sum with no carries as an `or`.
    pub(crate) fn addends(self) -> Option<[Self; 2]> {
        let without_carries =
            || self.pair_of(Opcode::Or).filter(|_| call!(LLVMGetIsDisjoint(self.raw())) != 0);
        self.pair_of(Opcode::Add).or_else(without_carries)
    }

    /// A constant of its type, which is an integer.
    pub(crate) fn constant_like(self, value: u64) -> Self {
        assert!(self.integer_bits().is_some(), "not an integer");
        Self::new(call!(LLVMConstInt(call!(LLVMTypeOf(self.raw())), value, 0)))
    }

    /// Puts an operation on two integers of one type ahead of this instruction. It wraps.
    pub(crate) fn compute_before(self, opcode: Opcode, left: Self, right: Self) -> Self {
        assert!(left.integer_bits().is_some() && left.integer_bits() == right.integer_bits());
        self.build_before(|builder| {
            call!(LLVMBuildBinOp(builder, opcode.number(), left.raw(), right.raw(), c"".as_ptr()))
        })
    }

    /// Puts an offset from a pointer ahead of this instruction. It wraps.
    pub(crate) fn offset_before(self, start: Self, bytes: Self) -> Self {
        let byte = call!(LLVMInt8TypeInContext(self.arena()));
        self.build_before(|builder| {
            call!(LLVMBuildGEP2(builder, byte, start.raw(), &bytes.raw(), 1, c"".as_ptr()))
        })
    }
}

impl Module<'_> {
    /// The size of what an offset counts.
    pub(crate) fn element_bytes(&self, offset: Value) -> u64 {
        assert!(offset.opcode() == Some(Opcode::Offset), "not an offset");
        self.size_of_type(call!(LLVMGetGEPSourceElementType(offset.raw())))
    }
}
