//! An open kernel or a closure, as its macro has written it down for other compilations.

use crate::generics::Generics;
use crate::interface::Written;
use crate::json::OrEmpty;
use crate::text::MappedText;
use serde_json::{Value, json};

/// In a site's text, the struct at the crate's root that stands for it.
pub const SITE_MARK: &str = "__WarpfitSite_";
/// In a closure's text, its tag, which would change whenever the closure moves.
pub const TAG_MARK: &str = "__WarpfitTag_";

/// In a closure's text, the type of a capture.
pub fn capture_mark(position: usize) -> String {
    format!("__WarpfitCapture{position}_")
}

/// An open kernel, or a `gpu_fn!`.
pub struct Site {
    /// Where the macro was called, and some of the tokens that it was given.
    pub written: (Written, Vec<Written>),
    /// Those in scope. The site's marker has the same.
    pub generics: Generics,
    /// For a kernel, the function and an impl that calls it. For a closure, `fn make()`.
    pub text: MappedText,
    /// Which of the two it is.
    pub kind: SiteKind,
}

/// What a site is.
pub enum SiteKind {
    /// An open kernel.
    Kernel {
        /// Its name.
        name: String,
        /// Its options, in brackets, and its function.
        source: String,
    },
    /// A closure. Its probes are numbered: each capture and its signature, each parameter, the result.
    Closure {
        /// What its probes are known by.
        tag: u64,
        /// How many variables it captures.
        captures: usize,
        /// How many parameters it has.
        arity: usize,
    },
}

impl Site {
    /// A library adds its compilation, and the types that its census has found for a closure's probes.
    pub(crate) fn record(&self, host: Value, types: &[Option<String>]) -> String {
        let kind = match &self.kind {
            SiteKind::Kernel { name, source } => json!({ "name": name, "source": source }),
            SiteKind::Closure { tag, captures, arity } => json!([tag, captures, arity]),
        };
        let places = Vec::from_iter(
            [&self.written.0].into_iter().chain(&self.written.1).map(Written::to_json),
        );
        let generics = (&self.generics.parameters, &self.generics.predicates);
        let text = self.text.to_json();
        json!({ "at": places, "generics": generics, "text": text, "kind": kind, "host": host, "types": types })
            .to_string()
    }

    pub(super) fn of_record(record: &Value) -> Option<Self> {
        let mut places = record["at"].items().map(Written::from_json);
        let (parameters, predicates) = serde_json::from_value(record["generics"].clone()).ok()?;
        let kind = match (&record["kind"], serde_json::from_value(record["kind"].clone())) {
            (_, Ok((tag, captures, arity))) => SiteKind::Closure { tag, captures, arity },
            (kind, Err(_)) => SiteKind::Kernel {
                name: kind["name"].text().into(),
                source: kind["source"].text().into(),
            },
        };
        Some(Self {
            written: (places.next()??, places.collect::<Option<_>>()?),
            generics: Generics { parameters, predicates },
            text: MappedText::from_json(&record["text"])?,
            kind,
        })
    }

    /// How many probes it has.
    pub(crate) fn probes(&self) -> usize {
        match self.kind {
            SiteKind::Kernel { .. } => 0,
            SiteKind::Closure { captures, arity, .. } => 2 * captures + arity + 1,
        }
    }
}
