//! Reads `operations.txt`, and fills one of its lines in.

use super::Generator;
use crate::expression::{Expression, Nans};
use crate::types::{Integer, Type};
use std::collections::HashMap;
use std::sync::LazyLock;

const MERGES: [&str; 7] =
    ["fetch_add", "fetch_sub", "fetch_and", "fetch_or", "fetch_xor", "fetch_max", "fetch_min"];
const ORDERINGS: [&str; 6] = ["Relaxed", "Relaxed", "Acquire", "Release", "AcqRel", "SeqCst"];

struct Operation {
    /// A letter for each.
    operands: Vec<char>,
    nans: Nans,
    text: &'static str,
}

static SECTIONS: LazyLock<HashMap<&str, Vec<Operation>>> = LazyLock::new(|| {
    let (mut sections, mut name) = (HashMap::<_, Vec<_>>::new(), "");
    for line in include_str!("operations.txt").lines() {
        if line.starts_with('[') {
            name = line.trim_matches(['[', ']']);
        } else if let Some(at) = line.find(['=', '~', '>']).filter(|_| !line.starts_with('#')) {
            let nans = match &line[at..=at] {
                "~" => Nans::Arithmetic,
                ">" => Nans::Passed,
                _ => Nans::Seen,
            };
            let operands = line[..at].chars().filter(|&letter| letter != ' ').collect();
            let text = line[at + 1..].trim();
            sections.entry(name).or_default().push(Operation { operands, nans, text });
        }
    }
    sections
});

/// The names of the sections whose operations give a `ty`.
fn kinds(ty: &Type) -> Vec<&'static str> {
    let own: &[_] = match ty {
        Type::Integer(Integer { is_signed: true, .. }) => &["integer", "signed", "number"],
        Type::Integer(_) => &["integer", "unsigned", "number"],
        Type::Float(_) => &["float", "number"],
        Type::Bool => &["bool"],
        Type::Char => &["char"],
        Type::NonZero(_) => &["nonzero"],
        Type::Option(inner) if matches!(**inner, Type::Integer(_)) => {
            &["option", "option of integer"]
        }
        Type::Option(_) => &["option"],
        Type::Array(..) => &["array"],
        Type::Tuple(_) | Type::Named(_) => &[],
    };
    let bits =
        if let Type::Integer(Integer { bits, is_size: false, .. }) = ty { *bits } else { 128 };
    let more = [
        ("any", true),
        ("plain", ty.is_pod()),
        ("atomic", bits <= 64),
        ("word", bits == 32 || bits == 64),
    ];
    let more = more.into_iter().filter_map(|(kind, applies)| applies.then_some(kind));
    own.iter().copied().chain(more).collect()
}

impl Generator {
    /// One of the operations that give a `ty`, from the sections whose names start with `prefix`.
    /// It may be one that does not go with this type, which gives `None`.
    pub(super) fn operation(&mut self, prefix: &str, ty: &Type, depth: u32) -> Option<Expression> {
        let sections =
            kinds(ty).into_iter().filter_map(|kind| SECTIONS.get(&*format!("{prefix}{kind}")));
        let mut operations = Vec::from_iter(sections.flatten());
        if *ty == Type::Bool && self.chance_among_floats(80) {
            operations.retain(|operation| operation.operands.contains(&'F'));
        }
        let operation = *self.pick(&operations)?;
        if operation.text.contains("cells_") && !self.place.sees_parameters {
            return None;
        }
        let letters = self.letters(ty);
        let types: Vec<_> =
            operation.operands.iter().map(|letter| letters.get(letter)).collect::<Option<_>>()?;
        let mut text = self.with_constants(operation.text, ty, types[0]);
        for (letter, ty) in &letters {
            text = text.replace(&format!("${letter}"), &ty.to_string());
        }
        if text.split('$').skip(1).any(|rest| rest.starts_with(char::is_alphabetic)) {
            return None;
        }
        // An operand may be in a branch or a closure, where not all threads would come to it.
        let is_eager = !["if ", "|"].iter().any(|mark| operation.text.contains(mark));
        let operands = types.into_iter().map(|ty| match is_eager {
            true => self.expression(ty, depth - 1).into(),
            false => self.sometimes(Vec::new(), ty, depth - 1),
        });
        Some(Expression { nans: operation.nans, ..Expression::new(ty, text, operands.collect()) })
    }

    /// What each letter stands for. Those that make no sense for this result are left out.
    fn letters(&mut self, ty: &Type) -> HashMap<char, Type> {
        let array = Type::Array(ty.clone().into(), self.edges.random.usize(2..6));
        let mut letters = HashMap::from([
            ('T', ty.clone()),
            ('X', Type::Integer(self.integer_at_hand())),
            ('F', self.float_type()),
            ('V', array),
            ('u', Type::U32),
            ('b', Type::Bool),
            ('c', Type::Char),
        ]);
        let mut add = |letter, integer: Option<Integer>| {
            letters.extend(integer.map(|integer| (letter, Type::Integer(integer))));
        };
        match *ty {
            Type::Integer(own) => {
                add('U', Some(Integer { is_signed: false, ..own }));
                add('S', Some(Integer { is_signed: true, ..own }));
                add('H', own.with_bits(own.bits / 2));
                add('W', own.with_bits(own.bits * 2));
                let byte = Type::Integer(Integer::new(8, false));
                letters.insert('Y', Type::Array(byte.into(), own.bits as usize / 8));
            }
            Type::Float(bits) => add('I', Some(Integer::new(bits, false))),
            Type::NonZero(inner) => add('E', Some(inner)),
            Type::Option(ref inner) | Type::Array(ref inner, _) => {
                letters.insert('E', Type::clone(inner));
            }
            _ => {}
        }
        letters
    }

    fn with_constants(&mut self, text: &str, ty: &Type, first: &Type) -> String {
        let edges = &mut self.edges;
        let merge = MERGES[edges.random.usize(..MERGES.len())];
        let change = [merge, merge, merge, "swap", "fetch_nand"][edges.random.usize(..5)];
        let mut constants = vec![
            ("$K", ty.literal(edges)),
            ("$J", ty.literal(edges)),
            ("$lanes", edges.random.usize(..34).to_string()),
            ("$merge", merge.into()),
            ("$change", change.into()),
            ("$order", ORDERINGS[edges.random.usize(..ORDERINGS.len())].into()),
            ("$Atomic", format!("atomic::Atomic{}", ty.to_string().to_uppercase())),
        ];
        if let Type::Integer(Integer { bits, .. }) | Type::Float(bits) = *ty {
            let [n, m] = [(); 2].map(|()| edges.shift(bits).to_string());
            constants.extend([("$B", bits.to_string()), ("$N", n), ("$M", m)]);
        }
        if let Type::Integer(integer) = *ty {
            let literals = std::iter::repeat_with(|| integer.literal(edges.integer(integer.bits)));
            let mut divisors =
                literals.filter(|text| !text.starts_with('0') && !text.starts_with("-1i"));
            constants.extend(divisors.next().map(|divisor| ("$D", divisor)));
        }
        if let Type::Integer(integer) = *first {
            let [low, high] = integer.bounds(edges);
            constants.extend([
                ("$L", low),
                ("$G", high),
                ("$n", edges.shift(integer.bits).to_string()),
            ]);
        }
        constants.iter().fold(text.to_owned(), |text, (mark, value)| text.replace(mark, value))
    }
}
