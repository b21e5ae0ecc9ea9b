//! Evaluates `cfg` predicates.
//!
//! A kernel sees the crate's own configuration, so that both devices run the same code. Only the
//! architecture, the operating system's name and the CPU features are the GPU's.

use super::source::Source;
use super::syntax::ItemSyntax;
use crate::host::Host;
use crate::names::ON_GPU;
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Host,
    Device,
}

/// The builds in which something holds or exists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Sides {
    pub host: bool,
    pub device: bool,
}

impl Sides {
    pub(super) const BOTH: Self = Self { host: true, device: true };
    pub(super) const HOST: Self = Self { host: true, device: false };

    pub(super) fn by(mut holds: impl FnMut(Side) -> bool) -> Self {
        Self { host: holds(Side::Host), device: holds(Side::Device) }
    }

    pub(super) fn has(self, side: Side) -> bool {
        if side == Side::Host { self.host } else { self.device }
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self::by(|side| self.has(side) && other.has(side))
    }

    pub(super) fn is_any(self) -> bool {
        self.host || self.device
    }

    /// A predicate that holds in just these.
    pub(super) fn predicate(self) -> String {
        match (self.host, self.device) {
            (true, false) => format!("not({ON_GPU})"),
            (false, true) => ON_GPU.into(),
            (both, _) => both.to_string(),
        }
    }
}

#[derive(Clone)]
pub(super) struct Cfg {
    pub host: Arc<Host>,
}

impl Cfg {
    pub(super) fn sides(&self, source: &Source, predicate: Range<usize>) -> Sides {
        Sides::by(|side| self.holds(side, source, predicate.clone()))
    }

    /// Whether the GPU takes another way than the host here, though nothing here speaks of the GPU.
    pub(super) fn differs_unasked(&self, source: &Source, predicate: Range<usize>) -> bool {
        let names_gpu = |token| matches!(source.at(token), "\"nvptx64\"" | "\"cuda\"");
        let sides = self.sides(source, predicate.clone());
        sides.host != sides.device && !predicate.into_iter().any(names_gpu)
    }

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

/// The predicate of a `cfg` or `cfg_attr` attribute.
pub(super) fn predicate_of(source: &Source, attribute: &Range<usize>) -> Option<Range<usize>> {
    let parts = matches!(source.at(attribute.start), "cfg" | "cfg_attr")
        .then(|| source.split(source.inside(attribute.start + 1)))?;
    parts.into_iter().next().filter(|predicate| !source.has_metavariable(predicate.clone()))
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

/// One way through a `cfg_if!` or `cfg_select!`.
pub(super) struct Branch {
    /// The last one may have none.
    pub predicate: Option<Range<usize>>,
    /// The brace before its items.
    pub body: usize,
}

/// Those of a call of the macro `name`, if each is in braces.
pub(super) fn branches(source: &Source, call: &ItemSyntax, name: &str) -> Option<Vec<Branch>> {
    if name == "cfg_select" {
        let branch = |predicate: Range<usize>| {
            let body = Some(predicate.end + 1).filter(|&body| source.at(body) == "{")?;
            Some(Branch {
                predicate: Some(predicate).filter(|it| source.at(it.start) != "_"),
                body,
            })
        };
        return predicates(source, call.body?).into_iter().map(branch).collect();
    }
    let (mut found, mut predicate) = (Vec::new(), None);
    for token in source.outer(source.inside(call.body?)) {
        match source.at(token) {
            "[" => predicate = Some(predicate_of(source, &source.inside(token))?),
            "{" => found.push(Branch { predicate: predicate.take(), body: token }),
            _ => {}
        }
    }
    Some(found)
}
