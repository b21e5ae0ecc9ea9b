//! Reads what rustc and cargo print as JSON. A field that is missing counts as empty.

use serde_json::Value;

/// The lines that are JSON. A macro or a build script may print others.
pub(crate) fn lines(printed: &[u8]) -> Vec<Value> {
    let lines = printed.split(|&byte| byte == b'\n');
    lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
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
