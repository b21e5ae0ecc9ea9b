//! One line of PTX, taken apart.

pub(super) struct Instruction<'a> {
    /// Such as `add.rn.f32`.
    pub name: &'a str,
    /// With the commas between them. The result is first, if there is one.
    operands: &'a str,
}

impl<'a> Instruction<'a> {
    /// `None` unless the line is one whole instruction, with operands and no predicate.
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let text = line.strip_prefix('\t')?.strip_suffix(';')?;
        let (name, operands) = text.split_once(' ')?;
        (name.starts_with(char::is_lowercase) && !operands.contains(';'))
            .then_some(Self { name, operands })
    }

    /// Such as `add`.
    pub(super) fn operation(&self) -> &'a str {
        self.name.split('.').next().unwrap_or_default()
    }

    /// Such as `f32`. A conversion's is that of its source.
    pub(super) fn last_type(&self) -> &'a str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    pub(super) fn operands(&self) -> Vec<&'a str> {
        self.operands.split(',').map(str::trim).collect()
    }

    /// The register that it writes, if its first operand is just one.
    pub(super) fn result(&self) -> Option<&'a str> {
        let (first, _) = self.operands.split_once(',')?;
        Some(first.trim()).filter(|first| first.starts_with('%'))
    }

    /// The registers after its first operand.
    pub(super) fn sources(&self) -> impl Iterator<Item = &'a str> {
        registers(self.operands.split_once(',').map_or("", |(_, rest)| rest))
    }
}

/// The registers that some text names.
pub(super) fn registers(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('%').map(|(start, _)| {
        let len = text[start + 1..].bytes().take_while(u8::is_ascii_alphanumeric).count();
        &text[start..=start + len]
    })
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
