//! Where each parameter lies among the bytes that a launch packs.
//!
//! [`laid_out`] alone decides that, while the user's crate is compiled. The launch writes there and
//! the CPU entry reads there. [`has_offsets`] fails the build if the GPU's entry reads elsewhere.

use super::{Form, Role};
use std::any::TypeId;
use std::mem::offset_of;
use warpfit_device::__private::{Axes, Describer, Domain, Region, Shape, Value, Walk};

/// The domain, a walk, and at most three for each of the 64 parameters that the macro allows.
pub(crate) const MOST_ENTRY_PARAMETERS: usize = 194;

#[derive(Clone, Copy)]
pub struct Parameter {
    pub name: &'static str,
    pub role: Role,
    /// If it is a view that the kernel writes, how to describe an element.
    pub written: Option<Describer>,
    /// Of the value, or of one element.
    pub ty: TypeId,
    pub size: usize,
    pub align: usize,
    /// Where it is packed.
    pub offset: usize,
    packed_size: usize,
    packed_align: usize,
}

/// A type that an entry takes a parameter as.
pub trait Packed {
    const FORM: Form;
}

/// A GPU's entry takes the two fields as two parameters, so that it can promise things of the pointer.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PackedView<T> {
    pub data: *mut T,
    pub shape: Shape,
}

impl<T> Packed for Value<T> {
    const FORM: Form = Form::Value;
}

impl<T> Packed for PackedView<T> {
    const FORM: Form = Form::View;
}

impl Packed for Region {
    const FORM: Form = Form::Region;
}

impl Packed for *mut u32 {
    const FORM: Form = Form::Word;
}

impl Parameter {
    /// For a value or an element of type `T`, which the entry takes as a `P`.
    pub const fn of<T: 'static, P: Packed>(name: &'static str, role: Role) -> Self {
        assert!(
            role.form() as u8 == P::FORM as u8,
            "the launch packs this role in another form than the entry takes"
        );
        Self {
            name,
            role,
            written: None,
            ty: TypeId::of::<T>(),
            size: size_of::<T>(),
            align: align_of::<T>(),
            offset: 0,
            packed_size: size_of::<P>(),
            packed_align: align_of::<P>(),
        }
    }

    /// As a view that the kernel writes.
    pub const fn written(self, describer: Describer) -> Self {
        Self { written: Some(describer), ..self }
    }

    pub(super) fn is_walk(&self) -> bool {
        self.ty == TypeId::of::<Walk>()
    }

    /// Where its second entry parameter starts, if it has two.
    const fn second_offset(&self) -> Option<usize> {
        match self.role.form() {
            Form::View => Some(self.offset + offset_of!(PackedView<u8>, shape)),
            Form::Value | Form::Region | Form::Word => None,
        }
    }

    pub(super) fn entry_offsets(&self) -> impl Iterator<Item = usize> {
        [self.offset].into_iter().chain(self.second_offset())
    }
}

/// The parameters with their offsets: after the domain, as the fields of a C struct would lie.
pub const fn laid_out<const N: usize>(mut parameters: [Parameter; N]) -> [Parameter; N] {
    let mut at = 0;
    while at < N {
        let end = end_of(parameters.split_at(at).0);
        parameters[at].offset = end.next_multiple_of(parameters[at].packed_align);
        at += 1;
    }
    parameters
}

pub(super) const fn end_of(parameters: &[Parameter]) -> usize {
    match parameters {
        [.., last] => last.offset + last.packed_size,
        [] => size_of::<Domain>(),
    }
}

/// The last parameter of a strided entry: a `Walk`, and then the strides of each view of elements.
pub(super) const fn walk_after(parameters: &[Parameter]) -> Parameter {
    let (mut size, mut at) = (size_of::<Walk>(), 0);
    while at < parameters.len() {
        size += if parameters[at].role.is_element() { size_of::<Axes>() } else { 0 };
        at += 1;
    }
    let offset = end_of(parameters).next_multiple_of(align_of::<Walk>());
    Parameter {
        offset,
        size,
        packed_size: size,
        ..Parameter::of::<Walk, Value<Walk>>("", Role::Value)
    }
}

/// Whether a strided entry with these parameters takes its own from `start` to `end`.
pub const fn has_walk_at(parameters: &[Parameter], start: usize, end: usize) -> bool {
    let walk = walk_after(parameters);
    start == walk.offset && end == start + walk.size
}

/// Whether an entry takes these parameters, if its own start at `offsets` and end at `end`.
pub const fn has_offsets(mut parameters: &[Parameter], offsets: &[usize], end: usize) -> bool {
    let ([0, offsets @ ..], true) = (offsets, end == end_of(parameters)) else { return false };
    let mut offsets = offsets;
    while let [parameter, later @ ..] = parameters {
        offsets = match (parameter.second_offset(), offsets) {
            (None, [first, rest @ ..]) if *first == parameter.offset => rest,
            (Some(own), [first, second, rest @ ..])
                if *first == parameter.offset && *second == own =>
            {
                rest
            }
            _ => return false,
        };
        parameters = later;
    }
    offsets.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PARAMETERS: [Parameter; 4] = laid_out([
        Parameter::of::<(), Value<()>>("empty", Role::Value),
        Parameter::of::<u128, Value<u128>>("wide", Role::Value),
        Parameter::of::<u8, Region>("shared", Role::DynamicShared),
        Parameter::of::<f32, PackedView<f32>>("x", Role::Element),
    ]);

    #[test]
    fn an_empty_value_takes_a_byte_and_none_is_aligned_past_eight() {
        assert_eq!(PARAMETERS.map(|parameter| parameter.offset), [48, 56, 72, 80]);
    }

    #[test]
    fn an_entry_that_reads_elsewhere_is_noticed() {
        let right = [0, 48, 56, 72, 80, 88];
        assert!(has_offsets(&PARAMETERS, &right, 128));
        assert!(!has_offsets(&PARAMETERS, &right, 136));
        assert!(!has_offsets(&PARAMETERS, &right[..5], 128));
        assert!(!has_offsets(&PARAMETERS, &[0, 48, 56, 72, 80, 88, 120], 128));
        for at in 0..right.len() {
            let mut moved = right;
            moved[at] += 4;
            assert!(!has_offsets(&PARAMETERS, &moved, 128));
        }
    }

    #[test]
    #[should_panic = "another form"]
    fn a_role_cannot_be_taken_in_another_form() {
        Parameter::of::<u32, Region>("x", Role::Element);
    }
}
