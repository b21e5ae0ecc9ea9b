//! A function or constant without what depends on where it was compiled.

/// They say who can see a definition, and nothing of what it does.
const LINKAGE: [&str; 12] = [
    "available_externally",
    "define",
    "dso_local",
    "hidden",
    "internal",
    "linkonce_odr",
    "local_unnamed_addr",
    "private",
    "protected",
    "unnamed_addr",
    "weak",
    "weak_odr",
];

pub(super) struct Body {
    pub lines: Vec<Line>,
}

pub(super) struct Line {
    /// With a bare `@` for each symbol.
    pub text: String,
    pub symbols: Vec<String>,
    /// The number of its `!dbg`.
    pub place: Option<usize>,
}

impl Body {
    /// `text` starts with `define`, or with a global's name.
    pub(super) fn of(text: &str) -> Self {
        let code = text.lines().map(str::trim_ascii).filter(|line| {
            !(line.is_empty() || line.starts_with(';') || line.starts_with("#dbg_"))
        });
        let mut lines = Vec::from_iter(code.map(Line::of));
        if let Some(head) = lines.first_mut() {
            // Its own name.
            head.symbols.drain(..head.symbols.len().min(1));
            let (words, data) = head.text.split_at(head.text.find('"').unwrap_or(head.text.len()));
            let words = words.split(' ').filter(|word| !LINKAGE.contains(word));
            head.text = Vec::from_iter(words).join(" ") + data;
            // Equal constants are merged, and get the greatest alignment that any user needs.
            if let Some(at) = head.text.rfind(", align ").filter(|_| text.starts_with('@')) {
                head.text.truncate(at);
            }
        }
        Self { lines }
    }

    /// The bytes of a global that holds nothing else.
    pub(super) fn bytes(&self) -> Option<Vec<u8>> {
        let [line] = &self.lines[..] else { return None };
        let quoted = line.text.strip_prefix("@ = constant [")?.split_once(" c\"")?.1;
        Some(unescaped(quoted.split('"').next()?))
    }
}

impl Line {
    fn of(line: &str) -> Self {
        let mut found = Self { text: String::new(), symbols: Vec::new(), place: None };
        let (bytes, mut copied, mut at) = (line.as_bytes(), 0, 0);
        let mut end = bytes.len();
        while at < end {
            match bytes[at] {
                b'"' => at = quote_end(line, at),
                b'@' => {
                    let (name, next) = symbol_at(line, at);
                    found.text += &line[copied..=at];
                    found.symbols.push(name.into());
                    (copied, at) = (next, next);
                }
                b'#' => {
                    found.text += line[copied..at].trim_ascii_end();
                    at += 1 + digits(&line[at + 1..]).len();
                    copied = at;
                }
                b'!' | b';' => end = at,
                _ => at += 1,
            }
        }
        found.text += &line[copied.min(end)..end];
        found.text.truncate(found.text.trim_end_matches([' ', ',', '{']).len());
        found.place = line[end..].split_once("!dbg !").and_then(|(_, at)| digits(at).parse().ok());
        found
    }
}

/// The name after the `@` at `at`, and where it ends.
pub(super) fn symbol_at(line: &str, at: usize) -> (&str, usize) {
    let (bytes, mut end) = (line.as_bytes(), at + 1);
    if bytes.get(end) == Some(&b'"') {
        let end = quote_end(line, end);
        return (line[at + 1..end].trim_matches('"'), end);
    }
    while end < bytes.len()
        && matches!(bytes[end], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$' | b'-')
    {
        end += 1;
    }
    (&line[at + 1..end], end)
}

/// LLVM writes a quote inside a string as `\22`.
fn quote_end(line: &str, start: usize) -> usize {
    line[start + 1..].find('"').map_or(line.len(), |len| start + len + 2)
}

pub(super) fn digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}

pub(super) fn unescaped(mut text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some((plain, rest)) = text.split_once('\\') {
        bytes.extend(plain.bytes());
        let code = rest.get(..2).and_then(|code| u8::from_str_radix(code, 16).ok());
        bytes.push(code.unwrap_or(b'\\'));
        text = rest.get(if code.is_some() { 2 } else { 1 }..).unwrap_or_default();
    }
    bytes.extend(text.bytes());
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_linkage_attributes_and_metadata_are_left_out() {
        let body = Body::of(
            "define internal i32 @_Ra(i32 %0) unnamed_addr #1 !dbg !7 {\n; call b\n\
             2:   ; preds = %1\n  %3 = call i32 @\"b c\"(ptr @anon.1f.0) #12, !dbg !9, !noundef !3\n}",
        );
        let texts = Vec::from_iter(body.lines.iter().map(|line| &*line.text));
        assert_eq!(texts, ["i32 @(i32 %0)", "2:", "%3 = call i32 @(ptr @)", "}"]);
        assert!(body.lines[0].symbols.is_empty());
        assert_eq!(body.lines[2].symbols, ["b c", "anon.1f.0"]);
        assert_eq!((body.lines[0].place, body.lines[2].place), (Some(7), Some(9)));
    }

    #[test]
    fn a_string_is_kept_whatever_it_holds() {
        let body = Body::of(
            r#"@a = private unnamed_addr constant [20 x i8] c"@b #1 weak ; !dbg\22\\\0A", align 1"#,
        );
        assert_eq!(body.bytes().unwrap(), b"@b #1 weak ; !dbg\"\\\n");
    }
}
