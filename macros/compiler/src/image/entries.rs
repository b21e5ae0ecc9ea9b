//! What a module declares for each of its entries.

use crate::names::MAP_SYMBOL;
use std::ops::Range;

/// One entry of a module.
#[derive(Default)]
pub struct DeclaredEntry {
    /// As the driver is asked for it.
    pub name: String,
    /// The bytes that each of its parameters takes in a launch's.
    pub parameters: Vec<Range<usize>>,
    /// How many tensor maps it takes after those.
    pub maps: usize,
    /// Its own local variables, and those of the functions beside it.
    pub local_bytes: usize,
    /// Its own shared variables, and the module's.
    pub static_shared_bytes: usize,
    /// The threads in a block, if it fixes them.
    pub threads: Option<usize>,
}

impl DeclaredEntry {
    /// All that its parameters take, with the most room that aligning the maps can need.
    pub fn parameter_bytes(&self) -> usize {
        let maps = if self.maps == 0 { 0 } else { 64 + 128 * self.maps };
        self.parameters.last().map_or(0, |last| last.end) + maps
    }
}

/// By name, so a scalar entry comes before its wide one.
pub(super) fn all(ptx: &str) -> Vec<DeclaredEntry> {
    let (mut entries, mut outside) = (Vec::<DeclaredEntry>::new(), DeclaredEntry::default());
    let (mut is_inside, mut is_in_head) = (false, false);
    for line in ptx.lines() {
        is_inside &= line != "}";
        is_in_head &= line != "{";
        let directive = line.trim_start().strip_prefix('.').and_then(|rest| rest.split_once(' '));
        let Some((directive, rest)) = directive else { continue };
        let owner = entries.last_mut().filter(|_| is_inside).unwrap_or(&mut outside);
        match (directive, rest.strip_prefix(".entry ")) {
            ("visible", Some(head)) => {
                let name = head.split('(').next().unwrap_or(head).to_owned();
                entries.push(DeclaredEntry { name, ..DeclaredEntry::default() });
                (is_inside, is_in_head) = (true, true);
            }
            ("param", _) if is_in_head && rest.contains(MAP_SYMBOL) => owner.maps += 1,
            ("param", _) if is_in_head => {
                let (size, align) = size_and_align(rest);
                let start =
                    owner.parameters.last().map_or(0, |last| last.end.next_multiple_of(align));
                owner.parameters.push(start..start + size);
            }
            ("local", _) => owner.local_bytes += array_len(rest).unwrap_or(0),
            ("shared", _) => owner.static_shared_bytes += array_len(rest).unwrap_or(0),
            ("reqntid", _) => {
                let sizes = rest.split(',').filter_map(|size| size.trim().parse().ok());
                owner.threads = Some(sizes.fold(1, usize::saturating_mul));
            }
            _ => {}
        }
    }
    for entry in &mut entries {
        entry.local_bytes += outside.local_bytes;
        entry.static_shared_bytes += outside.static_shared_bytes;
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    entries
}

fn array_len(declaration: &str) -> Option<usize> {
    declaration.split(['[', ']']).nth(1)?.parse().ok()
}

/// Of `.align 8 .b8 name[48]`, or of a number, as in `.u64 .ptr .align 1 name`.
fn size_and_align(declaration: &str) -> (usize, usize) {
    let mut words = declaration.split(' ');
    let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let bits = first.trim_start_matches(|c: char| !c.is_ascii_digit()).parse::<usize>();
    match (bits, array_len(declaration)) {
        (Ok(bits), None) => (bits.div_ceil(8), bits.div_ceil(8).max(1)),
        (_, bytes) => (bytes.unwrap_or(0), second.parse().unwrap_or(1).max(1)),
    }
}

#[test]
fn each_entry_has_its_own_declarations_and_those_outside() {
    let ptx = ".shared .align 16 .b8 s[512];\n.func f(\n\t.param .b32 p\n)\n{\n\t.local .align 4 .b8 d[8];\n}\n\
               .visible .entry k_wide(\n)\n{\n\t.local .align 4 .b8 d[160];\n}\n\
               .visible .entry k(\n\t.param .align 2 .b8 a[2],\n\t.param .u64 .ptr .align 1 b,\n\t.param .align 4 .b8 c[12]\n)\n\
               .reqntid 32, 4, 1\n{\n\t.local .align 4 .b8 d[40];\n\t.param .b64 param0;\n}\n";
    let found = all(ptx);
    let numbers =
        found.iter().map(|own| (&*own.name, own.local_bytes, own.static_shared_bytes, own.threads));
    assert_eq!(Vec::from_iter(numbers), [("k", 48, 512, Some(128)), ("k_wide", 168, 512, None)]);
    assert_eq!(found[0].parameters, [0..2, 8..16, 16..28]);
}
