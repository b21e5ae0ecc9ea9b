//! Chooses types, and defines a kernel's own.

use super::Generator;
use crate::types::{Definition, Integer, Type, Variant};

/// Roughly: it leaves padding out.
pub(super) fn most_bytes(ty: &Type) -> usize {
    match ty {
        Type::Integer(Integer { bits, .. })
        | Type::NonZero(Integer { bits, .. })
        | Type::Float(bits) => *bits as usize / 8,
        Type::Bool => 1,
        Type::Char => 4,
        _ => {
            let of_variant = |variant| ty.parts(variant).iter().map(most_bytes).sum::<usize>();
            (0..ty.variants()).map(of_variant).max().unwrap_or(0).max(1)
        }
    }
}

impl Generator {
    pub(super) fn integer_type(&mut self) -> Integer {
        let bits = [8, 8, 16, 16, 16, 32, 32, 32, 64, 64, 128][self.edges.random.usize(..11)];
        Integer { bits, is_signed: self.chance(55), is_size: bits == 64 && self.chance(15) }
    }

    /// Often that of a variable in scope, so that it gets used.
    pub(super) fn integer_at_hand(&mut self) -> Integer {
        let types =
            self.locals.iter().map(|(_, ty)| ty).chain(self.inputs.iter().map(|input| &input.ty));
        let at_hand = types
            .filter_map(|ty| if let Type::Integer(integer) = ty { Some(*integer) } else { None });
        let at_hand = Vec::from_iter(at_hand);
        match self.pick(&at_hand) {
            Some(&integer) if self.chance(60) => integer,
            _ => self.integer_type(),
        }
    }

    pub(super) fn float_type(&mut self) -> Type {
        let any = if self.chance(55) { 32 } else { 64 };
        Type::Float(self.main_float.filter(|_| self.chance(85)).unwrap_or(any))
    }

    pub(super) fn any_type(&mut self, depth: u32) -> Type {
        match self.edges.random.u32(..if depth == 0 { 82 } else { 100 }) {
            _ if self.chance_among_floats(80) => self.float_type(),
            ..60 => Type::Integer(self.integer_at_hand()),
            60..72 => self.float_type(),
            72..78 => Type::Bool,
            78..80 => Type::Char,
            80..82 => Type::NonZero(self.integer_type()),
            _ => self.compound_type(depth),
        }
    }

    pub(super) fn compound_type(&mut self, depth: u32) -> Type {
        match self.edges.random.u32(..10) {
            ..5 if !self.definitions.is_empty() => {
                self.definitions[self.edges.random.usize(..self.definitions.len())].clone()
            }
            ..7 => Type::Option(self.any_type(depth - 1).into()),
            7..9 => Type::Array(self.any_type(depth - 1).into(), self.edges.random.usize(1..6)),
            _ => Type::Tuple(vec![self.any_type(depth - 1), self.any_type(depth - 1)]),
        }
    }

    /// Whether an element of this type leaves the wide entry the lanes that the kernel is to have.
    pub(super) fn fits_a_pack(&self, ty: &Type) -> bool {
        let most = if self.element_bits == 128 { 64 } else { self.element_bits as usize / 8 };
        let is_compound = !ty.parts(ty.variants() - 1).is_empty();
        most_bytes(ty) <= if is_compound { most.max(3) } else { most }
    }

    pub(super) fn element_type(&mut self) -> Type {
        loop {
            let ty = self.any_type(1);
            if ty.is_element() && self.fits_a_pack(&ty) {
                return ty;
            }
        }
    }

    pub(super) fn define_types(&mut self) {
        for number in 0..self.edges.random.usize(..4) {
            let definition = match self.edges.random.u32(..5) {
                ..2 => self.structure(format!("S{number}")),
                2..4 => self.enumeration(format!("E{number}")),
                _ => self.list_of_names(format!("E{number}")),
            };
            self.definitions.push(Type::Named(definition.into()));
        }
    }

    fn fields(&mut self, count: usize) -> Vec<Type> {
        let most = if self.element_bits < 128 { 2 } else { 16 };
        let types = std::iter::repeat_with(|| self.any_type(2));
        types.filter(|ty| most_bytes(ty) <= most).take(count).collect()
    }

    fn structure(&mut self, name: String) -> Definition {
        let count = self.edges.random.usize(1..5);
        let fields = self.fields(count);
        let mut inner = Vec::new();
        fields.iter().for_each(|field| field.definitions(&mut inner));
        // A packed struct may not hold an aligned one.
        let holds_aligned =
            inner.iter().any(|inner| inner.repr.is_some_and(|repr| repr.contains("align")));
        let reprs = [
            None,
            Some("C"),
            Some("align(16)"),
            Some("C, align(4)"),
            Some("C, packed"),
            Some("C, packed"),
            Some("packed(2)"),
        ];
        let repr = reprs[self.edges.random.usize(..if holds_aligned { 4 } else { reprs.len() })];
        Definition {
            variants: vec![Variant { path: name.clone(), fields, discriminant: None }],
            name,
            repr,
        }
    }

    fn enumeration(&mut self, name: String) -> Definition {
        let count = self.edges.random.usize(2..6);
        let variants = (0..count).map(|number| {
            let count = self.edges.random.usize(usize::from(number + 1 == count)..3);
            Variant {
                path: format!("{name}::V{number}"),
                fields: self.fields(count),
                discriminant: None,
            }
        });
        let variants = variants.collect();
        let repr =
            [None, None, None, Some("u8"), Some("C"), Some("i16")][self.edges.random.usize(..6)];
        Definition { name, repr, variants }
    }

    /// An enum with no fields, whose discriminants may have gaps.
    fn list_of_names(&mut self, name: String) -> Definition {
        let (repr, mut discriminant) = [
            ("u8", 0),
            ("u8", 230),
            ("i8", -128),
            ("i8", -3),
            ("i16", -32768),
            ("i32", -2),
            ("u64", 1 << 32),
        ][self.edges.random.usize(..7)];
        let variants = (0..self.edges.random.usize(1..8)).map(|number| {
            let variant = Variant {
                path: format!("{name}::V{number}"),
                fields: Vec::new(),
                discriminant: Some(discriminant),
            };
            discriminant += if self.chance(70) { 1 } else { 3 };
            variant
        });
        Definition { variants: variants.collect(), name, repr: Some(repr) }
    }
}
