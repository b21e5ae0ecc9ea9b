//! Finds rows that lie a constant number apart with one product.
//!
//! Rows `y`, `y + 8` and `y + 16` of a view would each multiply by the pitch, in 64 bits. LLVM shares such
//! products only where the constant is the last addend, and its own passes make it the first.

use super::llvm::{Module, Opcode, Value};
use std::collections::hash_map::{Entry, HashMap};
use std::hash::Hash;

/// A row's number has few addends, and the search for them must end soon in a long chain of sums.
const DEEPEST_SUM: usize = 3;

/// Writes `start + (y + 8) * pitch` as `(start + y * pitch) + 8 * pitch`, where another row shares the
/// first part. All of it wraps, so the address is the same.
pub(super) fn share_products(module: &Module) {
    for function in module.functions() {
        let (mut families, mut numbers) = (Vec::new(), HashMap::new());
        for row in function.instructions().filter_map(|it| Row::of(module, it)) {
            let number = *numbers.entry(row.family()).or_insert(families.len());
            families.resize_with(families.len().max(number + 1), Vec::new);
            families[number].push(row);
        }
        families.retain(|rows| rows.len() > 1);
        if families.is_empty() {
            continue;
        }
        let order = BlockOrder::of(function);
        // One row may be another's start, so all are built before any is replaced.
        let rebuilt = families.iter().filter_map(|rows| rebuilt(rows, &order)).flatten();
        Vec::from_iter(rebuilt).into_iter().for_each(|(old, new)| old.replace_with(new));
    }
}

/// Each address of a family, and a new form of it.
fn rebuilt<'m>(rows: &[Row<'m>], order: &BlockOrder<'m>) -> Option<Vec<(Value<'m>, Value<'m>)>> {
    let Row { start, ref addends, pitch, element_bytes, .. } = rows[0];
    // The shared part goes in the first block that has all of its operands, ahead of any rows there.
    let end = order.last_of(addends.iter().copied().chain([start, pitch]))?;
    let place =
        rows.iter().map(|row| row.address).find(|it| it.terminator() == Some(end)).unwrap_or(end);
    let bytes_in = |place: Value<'m>, rows: u64| {
        let factor = pitch.constant_like(rows.wrapping_mul(element_bytes));
        place.compute_before(Opcode::Multiply, pitch, factor)
    };
    // The bounds check has the sum as an `or` too, if it can be one.
    let add = if rows.iter().any(|row| row.may_carry) { Opcode::Add } else { Opcode::Or };
    let y = addends.iter().copied().reduce(|sum, it| place.compute_before(add, sum, it))?;
    let shared =
        place.offset_before(start, place.compute_before(Opcode::Multiply, y, bytes_in(place, 1)));
    let own = |row: &Row<'m>| match row.constant {
        0 => shared,
        constant => row.address.offset_before(shared, bytes_in(row.address, constant)),
    };
    Some(rows.iter().map(|row| (row.address, own(row))).collect())
}

/// A function's blocks, named by their last instructions. Each comes after those that always run before it.
struct BlockOrder<'m> {
    blocks: Vec<Value<'m>>,
    places: HashMap<Value<'m>, usize>,
}

impl<'m> BlockOrder<'m> {
    fn of(function: Value<'m>) -> Self {
        let mut order = Self { blocks: Vec::new(), places: HashMap::new() };
        let mut pending = Vec::from_iter(function.first_terminator());
        while let Some(block) = pending.pop() {
            if let Entry::Vacant(place) = order.places.entry(block) {
                place.insert(order.blocks.len());
                order.blocks.push(block);
                pending.extend(block.next_terminators());
            }
        }
        order
    }

    /// The last block that makes one of these. `None` if one lies in a block that never runs.
    fn last_of(&self, values: impl Iterator<Item = Value<'m>>) -> Option<Value<'m>> {
        let mut blocks = values.filter_map(Value::terminator);
        let last = blocks.try_fold(0, |last, block| Some(last.max(*self.places.get(&block)?)))?;
        Some(self.blocks[last])
    }
}

/// An address that is `start + (addends + constant) * pitch`.
struct Row<'m> {
    address: Value<'m>,
    start: Value<'m>,
    addends: Vec<Value<'m>>,
    constant: u64,
    /// False if each of its sums is known to have no carries.
    may_carry: bool,
    pitch: Value<'m>,
    element_bytes: u64,
}

impl<'m> Row<'m> {
    fn of(module: &Module, address: Value<'m>) -> Option<Self> {
        let [start, offset] = address.pair_of(Opcode::Offset)?;
        let [left, right] = offset.pair_of(Opcode::Multiply)?;
        let is_turned = left.addends().is_none() && right.addends().is_some();
        let (y, pitch) = if is_turned { (right, left) } else { (left, right) };
        let element_bytes = module.element_bytes(address);
        let mut row = Self {
            address,
            start,
            addends: Vec::new(),
            constant: 0,
            may_carry: false,
            pitch,
            element_bytes,
        };
        row.add(y, DEEPEST_SUM);
        (offset.integer_bits() == Some(64) && pitch.small_constant().is_none()).then_some(row)
    }

    fn add(&mut self, value: Value<'m>, depth: usize) {
        match (value.small_constant(), value.addends().filter(|_| depth > 0)) {
            (Some(constant), _) => self.constant = self.constant.wrapping_add(constant),
            (_, Some(both)) => {
                self.may_carry |= value.opcode() == Some(Opcode::Add);
                both.into_iter().for_each(|addend| self.add(addend, depth - 1));
            }
            _ => self.addends.push(value),
        }
    }

    /// What it shares with the rows that differ from it only in the constant.
    fn family(&self) -> impl Eq + Hash + use<'m> {
        let mut addends = self.addends.clone();
        addends.sort();
        (self.start, addends, self.pitch, self.element_bytes)
    }
}
