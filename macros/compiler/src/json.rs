//! Reads what rustc and cargo print as JSON. A field that is missing counts as empty.

use serde_json::Value;

/// The lines that are JSON. A macro or a build script may print others.
pub(crate) fn lines(printed: &[u8]) -> Vec<Value> {
    let lines = printed.split(|&byte| byte == b'\n');
    let value = |line| {
        // An error has two levels for each macro that led to it.
        let mut reader = serde_json::Deserializer::from_slice(line);
        reader.disable_recursion_limit();
        reader.into_iter::<Value>().next()?.ok().filter(Value::is_object)
    };
    lines.filter_map(value).collect()
}

pub(crate) trait OrEmpty {
    fn text(&self) -> &str;
    fn items(&self) -> std::slice::Iter<'_, Value>;
    fn number(&self) -> usize;
}

impl OrEmpty for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> std::slice::Iter<'_, Value> {
        self.as_array().map(Vec::as_slice).unwrap_or_default().iter()
    }

    fn number(&self) -> usize {
        self.as_u64().unwrap_or(0) as usize
    }
}

#[test]
fn a_message_is_read_however_deep_it_is_and_other_lines_are_not() {
    let deep = format!("{}1{}", r#"{"span":"#.repeat(260), "}".repeat(260));
    assert_eq!(lines(format!("a banner\n3 warnings\n{deep}\n\n").as_bytes()).len(), 1);
}
