//! One line of PTX, taken apart.

pub(super) struct Instruction<'a> {
    /// Such as `add.rn.f32`.
    pub name: &'a str,
    operation: &'a str,
    last_type: &'a str,
    /// The result is first, if there is one.
    operands: Vec<&'a str>,
}

impl<'a> Instruction<'a> {
    /// `None` unless the line is one whole instruction, with operands and no predicate.
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let bytes @ [b'\t', b'a'..=b'z', .., b';'] = line.as_bytes() else { return None };
        let (space, end) = (find(bytes, 1, b' ')?, bytes.len() - 1);
        if find(bytes, space, b';') != Some(end) {
            return None;
        }
        let (name, mut operands, mut start) = (&line[1..space], Vec::new(), space);
        while start < end {
            let stop = find(bytes, start + 1, b',').unwrap_or(end);
            operands.push(line[start + 1..stop].trim_ascii());
            start = stop;
        }
        let operation = &name[..find(name.as_bytes(), 0, b'.').unwrap_or(name.len())];
        let last_type = name.rsplit_once('.').map_or(name, |(_, last)| last);
        Some(Self { name, operation, last_type, operands })
    }

    /// Such as `add`.
    pub(super) fn operation(&self) -> &'a str {
        self.operation
    }

    /// Such as `f32`. A conversion's is that of its source.
    pub(super) fn last_type(&self) -> &'a str {
        self.last_type
    }

    pub(super) fn operands(&self) -> &[&'a str] {
        &self.operands
    }

    /// The register that it writes, if its first operand is just one.
    pub(super) fn result(&self) -> Option<&'a str> {
        let [first, _, ..] = self.operands[..] else { return None };
        matches!(first.as_bytes(), [b'%', ..]).then_some(first)
    }

    /// The registers after its first operand.
    pub(super) fn sources(&self) -> impl Iterator<Item = &'a str> {
        self.operands[1..].iter().flat_map(|operand| registers(operand))
    }
}

/// The registers that some text names.
pub(super) fn registers(text: &str) -> impl Iterator<Item = &str> {
    let (bytes, mut end) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = find(bytes, end, b'%')?;
        end = start + 1;
        while end < bytes.len() && bytes[end].is_ascii_alphanumeric() {
            end += 1;
        }
        Some(&text[start..end])
    })
}

/// Macros are built unoptimised, and `str`'s own searches are then several times slower.
fn find(bytes: &[u8], mut at: usize, wanted: u8) -> Option<usize> {
    while at < bytes.len() {
        if bytes[at] == wanted {
            return Some(at);
        }
        at += 1;
    }
    None
}

/// How wide one of LLVM's registers is, if the operand is one and no predicate.
pub(super) fn register_bits(operand: &str) -> Option<u32> {
    match operand.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "%rs" => Some(16),
        "%r" => Some(32),
        "%rd" => Some(64),
        _ => None,
    }
}
