//! Evaluates `cfg` predicates.
//!
//! A kernel sees the crate's own configuration, so that both devices run the same code. Only the
//! architecture, the operating system's name and the CPU features are the GPU's.

use super::source::Source;
use crate::host::Host;
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Host,
    Device,
}

#[derive(Clone)]
pub(super) struct Cfg {
    pub host: Rc<Host>,
    /// The package's library is built without `test`, whatever is being built on top of it.
    pub is_library: bool,
}

impl Cfg {
    pub(super) fn holds(&self, side: Side, source: &Source, predicate: Range<usize>) -> bool {
        let start = predicate.start;
        let parts = || source.split(source.inside(start + 1)).into_iter();
        let holds = |part| self.holds(side, source, part);
        match (source.at(start), source.at(start + 1)) {
            ("all", "(") => parts().all(holds),
            ("any", "(") => parts().any(holds),
            ("not", "(") => !parts().all(holds),
            (name, "=") => self.is_set(side, name, source.string(start + 2).as_deref()),
            (name, _) => self.is_set(side, name, None),
        }
    }

    fn is_set(&self, side: Side, name: &str, value: Option<&str>) -> bool {
        match (side, name) {
            (_, "true") => true,
            (_, "test") if self.is_library => false,
            (Side::Device, "target_arch") => value == Some("nvptx64"),
            (Side::Device, "target_os") => value == Some("cuda"),
            (Side::Device, "target_feature") => false,
            _ => self.host.has_cfg(name, value),
        }
    }

    /// The attributes with every `cfg_attr` replaced by what it stands for.
    pub(super) fn expand(
        &self,
        side: Side,
        source: &Source,
        attributes: Vec<Range<usize>>,
    ) -> Vec<Range<usize>> {
        let expand_one = |attribute: Range<usize>| {
            if source.at(attribute.start) != "cfg_attr"
                || source.has_metavariable(attribute.clone())
            {
                return vec![attribute];
            }
            match source.split(source.inside(attribute.start + 1)).split_first() {
                Some((predicate, rest)) if self.holds(side, source, predicate.clone()) => {
                    self.expand(side, source, rest.to_vec())
                }
                _ => Vec::new(),
            }
        };
        attributes.into_iter().flat_map(expand_one).collect()
    }

    /// Whether something with these attributes exists.
    pub(super) fn enables(&self, side: Side, source: &Source, attributes: &[Range<usize>]) -> bool {
        self.expand(side, source, attributes.to_vec()).into_iter().all(|attribute| {
            source.at(attribute.start) != "cfg"
                || self.holds(side, source, source.inside(attribute.start + 1))
        })
    }
}

/// The predicate of each arm of the `cfg_select!` whose input opens at `group`.
pub(super) fn predicates(source: &Source, group: usize) -> Vec<Range<usize>> {
    let tokens = Vec::from_iter(source.outer(source.inside(group)));
    let before_arrow = |(at, &arrow): (usize, &usize)| {
        let len = match (source.before(arrow, 2), source.before(arrow, 1)) {
            (_, ")") => 2,
            ("=", _) => 3,
            _ => 1,
        };
        (source.at(arrow) == "=>").then_some(tokens[at.checked_sub(len)?]..arrow)
    };
    tokens.iter().enumerate().filter_map(before_arrow).collect()
}
