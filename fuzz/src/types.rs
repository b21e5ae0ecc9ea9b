//! The types that generated code computes with, and their literals.

use std::fmt::{self, Display};
use std::rc::Rc;
use warpfit_fuzz::Edges;

#[derive(Clone, PartialEq)]
pub(crate) enum Type {
    Integer(Integer),
    /// With its bits.
    Float(u32),
    Bool,
    Char,
    NonZero(Integer),
    Array(Rc<Type>, usize),
    Tuple(Vec<Type>),
    Option(Rc<Type>),
    Named(Rc<Definition>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Integer {
    pub bits: u32,
    pub is_signed: bool,
    /// Whether it is `usize` or `isize`.
    pub is_size: bool,
}

/// A struct or an enum. A struct has one variant, which has no name.
#[derive(PartialEq)]
pub(crate) struct Definition {
    pub name: String,
    pub repr: Option<&'static str>,
    pub variants: Vec<Variant>,
}

#[derive(PartialEq)]
pub(crate) struct Variant {
    /// What makes one or matches it, such as `E1::V0`.
    pub path: String,
    pub fields: Vec<Type>,
    pub discriminant: Option<i128>,
}

impl Integer {
    pub(crate) const fn new(bits: u32, is_signed: bool) -> Self {
        Self { bits, is_signed, is_size: false }
    }

    pub(crate) fn with_bits(self, bits: u32) -> Option<Self> {
        (8..=128).contains(&bits).then_some(Self::new(bits, self.is_signed))
    }

    /// The literal for the low bits of `value`.
    pub(crate) fn literal(self, value: u128) -> String {
        let spare = 128 - self.bits;
        match self.is_signed {
            true => format!("{}{self}", (value << spare).cast_signed() >> spare),
            false => format!("{}{self}", value << spare >> spare),
        }
    }

    /// The literals for a low and a high value, which are often close.
    pub(crate) fn bounds(self, edges: &mut Edges) -> [String; 2] {
        let first = edges.integer(self.bits);
        let second = match edges.random.bool() {
            true => first.wrapping_add(edges.random.u128(1..4)),
            false => edges.integer(self.bits),
        };
        let mut both = [first, second];
        both.sort_by_key(|value| (value << (128 - self.bits)) ^ u128::from(self.is_signed) << 127);
        both.map(|value| self.literal(value))
    }
}

impl Type {
    pub(crate) const U32: Self = Self::Integer(Integer::new(32, false));

    pub(crate) fn literal(&self, edges: &mut Edges) -> String {
        match self {
            Self::Integer(integer) => integer.literal(edges.integer(integer.bits)),
            Self::Float(bits) => format!("{self}::from_bits({:#x})", edges.float(*bits)),
            Self::Bool => edges.random.bool().to_string(),
            Self::Char => format!("'{}'", edges.character().escape_unicode()),
            Self::NonZero(integer) => {
                let value = integer.literal(edges.integer(integer.bits).max(1));
                format!("const {{ NonZero::new({value}).unwrap() }}")
            }
            Self::Option(_) if edges.random.bool() => format!("<{self}>::None"),
            _ => {
                let variant = edges.random.usize(..self.variants());
                let parts = self.parts(variant).into_iter().map(|part| part.literal(edges));
                self.build(variant, &Vec::from_iter(parts))
            }
        }
    }

    /// How many ways there are to [`build`](Self::build) one.
    pub(crate) fn variants(&self) -> usize {
        if let Self::Named(definition) = self { definition.variants.len() } else { 1 }
    }

    /// The types that one of its variants is made of. An option's is `Some`.
    pub(crate) fn parts(&self, variant: usize) -> Vec<Self> {
        match self {
            Self::Array(element, len) => vec![Self::clone(element); *len],
            Self::Tuple(parts) => parts.clone(),
            Self::Option(inner) => vec![Self::clone(inner)],
            Self::Named(definition) => definition.variants[variant].fields.clone(),
            _ => Vec::new(),
        }
    }

    /// The expression or pattern for a variant with these parts.
    pub(crate) fn build(&self, variant: usize, parts: &[String]) -> String {
        let parts = parts.join(", ");
        match self {
            Self::Array(..) => format!("[{parts}]"),
            Self::Option(_) => format!("Some({parts})"),
            Self::Named(definition) if parts.is_empty() => {
                definition.variants[variant].path.clone()
            }
            Self::Named(definition) => format!("{}({parts})", definition.variants[variant].path),
            _ => format!("({parts},)"),
        }
    }

    /// Whether any bytes are one, so that it may be shuffled and kept in shared memory.
    pub(crate) fn is_pod(&self) -> bool {
        match self {
            Self::Array(element, _) => element.is_pod(),
            _ => matches!(self, Self::Integer(_) | Self::Float(_)),
        }
    }

    /// Whether a buffer can hold it.
    pub(crate) fn is_element(&self) -> bool {
        self.is_pod() || matches!(self, Self::Bool | Self::Char | Self::NonZero(_) | Self::Named(_))
    }

    /// Adds the definitions that it needs, each after those that it needs itself.
    pub(crate) fn definitions(&self, found: &mut Vec<Rc<Definition>>) {
        for variant in 0..self.variants() {
            self.parts(variant).iter().for_each(|part| part.definitions(found));
        }
        if let Self::Named(definition) = self
            && !found.contains(definition)
        {
            found.push(definition.clone());
        }
    }
}

impl Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_signed { 'i' } else { 'u' };
        if self.is_size { write!(f, "{sign}size") } else { write!(f, "{sign}{}", self.bits) }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => integer.fmt(f),
            Self::Float(bits) => write!(f, "f{bits}"),
            Self::Bool => f.write_str("bool"),
            Self::Char => f.write_str("char"),
            Self::NonZero(integer) => write!(f, "NonZero<{integer}>"),
            Self::Array(element, len) => write!(f, "[{element}; {len}]"),
            Self::Tuple(parts) => {
                f.write_str(&self.build(0, &Vec::from_iter(parts.iter().map(Self::to_string))))
            }
            Self::Option(inner) => write!(f, "Option<{inner}>"),
            Self::Named(definition) => f.write_str(&definition.name),
        }
    }
}

impl Definition {
    pub(crate) fn is_struct(&self) -> bool {
        self.variants[0].path == self.name
    }

    pub(crate) fn declaration(&self) -> String {
        let variant = |variant: &Variant| {
            let name = variant.path.rsplit("::").next().unwrap_or_default();
            let fields = Vec::from_iter(variant.fields.iter().map(Type::to_string)).join(", ");
            match variant.discriminant {
                Some(discriminant) => format!("{name} = {discriminant}"),
                None if fields.is_empty() => name.to_owned(),
                None => format!("{name}({fields})"),
            }
        };
        let variants = Vec::from_iter(self.variants.iter().map(variant)).join(", ");
        let repr = self.repr.map(|repr| format!("#[repr({repr})]\n")).unwrap_or_default();
        let item = match self.is_struct() {
            true => format!("struct {variants};"),
            false => format!("enum {} {{ {variants} }}", self.name),
        };
        format!("#[derive(Clone, Copy, Debug, DeviceCopy)]\n{repr}{item}\n")
    }
}
