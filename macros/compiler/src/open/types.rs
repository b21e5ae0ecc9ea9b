//! Types as a demangled symbol spells them, such as `app[1f]::run::<f32>::{closure#1}`.

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Type {
    Tuple(Vec<Type>),
    /// With no length, a slice.
    Array(Box<Type>, Option<String>),
    /// With `&` or `&mut `.
    Reference(&'static str, Box<Type>),
    Path(Path),
    /// A primitive type, or a constant.
    Word(String),
    /// A pointer, a function pointer or a trait object, as it is spelt.
    Other(String),
}

/// A struct or the like, a function or a closure.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Path {
    pub start: Start,
    /// Each with its generic arguments.
    pub segments: Vec<(String, Vec<Type>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Start {
    /// Its name and its hash.
    Crate(String, String),
    /// `<Type>` or `<Type as Trait>`.
    Impl(Box<Type>, Option<Box<Type>>),
}

impl Path {
    pub(super) fn name(&self) -> &str {
        self.segments.last().map_or("", |segment| &segment.0)
    }

    /// Those of the last segment.
    pub(super) fn arguments(&self) -> &[Type] {
        self.segments.last().map_or(&[], |segment| &segment.1)
    }

    /// The crate that it is written in, as far as the path shows: its name and its hash.
    pub(super) fn krate(&self) -> Option<(&str, &str)> {
        match &self.start {
            Start::Crate(name, hash) => Some((name, hash)),
            Start::Impl(owner, _) => match &**owner {
                Type::Path(owner) => owner.krate(),
                _ => None,
            },
        }
    }
}

impl Type {
    pub(super) fn parse(mut text: &str) -> Option<Self> {
        take_type(&mut text).filter(|_| text.is_empty())
    }

    /// As a message or a kernel's name has it, with no modules.
    pub(super) fn short(&self) -> String {
        let list = |types: &[Self]| Vec::from_iter(types.iter().map(Self::short)).join(", ");
        match self {
            Self::Tuple(parts) => format!("({})", list(parts)),
            Self::Array(element, Some(len)) => {
                format!("[{}; {}]", element.short(), without_suffix(len))
            }
            Self::Array(element, None) => format!("[{}]", element.short()),
            Self::Reference(start, target) => format!("{start}{}", target.short()),
            Self::Path(path) if path.name().starts_with("{closure") => "closure".into(),
            Self::Path(path) if path.arguments().is_empty() => path.name().into(),
            Self::Path(path) => format!("{}<{}>", path.name(), list(path.arguments())),
            Self::Word(word) => without_suffix(word).into(),
            Self::Other(text) => text.clone(),
        }
    }
}

fn without_suffix(word: &str) -> &str {
    let is_number = word.starts_with(|c: char| c == '-' || c.is_ascii_digit());
    word.split(['u', 'i']).next().filter(|_| is_number).unwrap_or(word)
}

fn eat(text: &mut &str, start: &str) -> bool {
    text.strip_prefix(start).map(|rest| *text = rest).is_some()
}

fn take_until<'a>(text: &mut &'a str, is_end: impl FnMut(char) -> bool) -> &'a str {
    let taken;
    (taken, *text) = text.split_at(text.find(is_end).unwrap_or(text.len()));
    taken
}

fn take_list(text: &mut &str, close: &str) -> Option<Vec<Type>> {
    let mut list = Vec::new();
    while !eat(text, close) {
        list.push(take_type(text)?);
        let _ = eat(text, ", ") || eat(text, ",");
    }
    list.retain(|argument| *argument != Type::Word("'_".into()));
    Some(list)
}

fn take_type(text: &mut &str) -> Option<Type> {
    if eat(text, "(") {
        take_list(text, ")").map(Type::Tuple)
    } else if eat(text, "[") {
        let element = Box::new(take_type(text)?);
        let len = eat(text, "; ").then(|| take_until(text, |c| c == ']').into());
        eat(text, "]").then_some(Type::Array(element, len))
    } else if let Some(start) = ["&mut ", "&"].into_iter().find(|start| eat(text, start)) {
        Some(Type::Reference(start, Box::new(take_type(text)?)))
    } else if ["*", "fn(", "dyn ", "for<", "unsafe ", "extern "]
        .iter()
        .any(|it| text.starts_with(it))
    {
        let (mut depth, mut last) = (0, ' ');
        let spelt = take_until(text, |c| {
            let closes = matches!(c, ')' | ']') || (c == '>' && last != '-');
            (depth, last) =
                (depth + i32::from(matches!(c, '(' | '[' | '<')) - i32::from(closes), c);
            depth < 0 || (depth == 0 && matches!(c, ',' | ';'))
        });
        Some(Type::Other(spelt.into()))
    } else {
        take_path(text)
    }
}

fn take_path(text: &mut &str) -> Option<Type> {
    let take_word = |text: &mut &str| take_until(text, |c| "[]()<>,;: ".contains(c)).to_owned();
    let start = if eat(text, "<") {
        let owner = Box::new(take_type(text)?);
        let of_trait = if eat(text, " as ") { Some(Box::new(take_type(text)?)) } else { None };
        eat(text, ">").then_some(Start::Impl(owner, of_trait))?
    } else {
        let word = Some(take_word(text)).filter(|word| !word.is_empty())?;
        if !eat(text, "[") {
            return Some(Type::Word(word));
        }
        let hash = take_word(text);
        eat(text, "]").then_some(Start::Crate(word, hash))?
    };
    let mut segments = Vec::<(String, _)>::new();
    loop {
        if eat(text, "::<") || eat(text, "<") {
            segments.last_mut()?.1 = take_list(text, ">")?;
        } else if eat(text, "::") {
            segments.push((take_word(text), Vec::new()));
        } else {
            return Some(Type::Path(Path { start, segments }));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read() {
        for (text, short) in [
            ("(u8, [a[1f]::m::P<-1i32, true>; 4usize], (f32,))", "(u8, [P<-1, true>; 4], (f32))"),
            ("a[1]::f::<&mut [u8]>::{closure#1}", "closure"),
            ("<a[1]::P as core[2]::Add<u8>>::add", "add"),
            ("a[1]::W<fn(u8, u8) -> u8, *const u8>", "W<fn(u8, u8) -> u8, *const u8>"),
        ] {
            assert_eq!(Type::parse(text).unwrap().short(), short);
            assert!(
                text.char_indices().all(|(end, _)| Type::parse(&text[..end]) != Type::parse(text))
            );
        }
    }
}
