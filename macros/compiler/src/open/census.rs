//! The markers that a crate's code has, once every generic function is made concrete.

use super::site::{Site, SiteKind};
use super::types::{Path, Type};
use crate::host::Host;
use crate::ir::{Program, Symbol};
use crate::json::{self, OrEmpty};
use crate::survey::{Survey, TYPE_LINT};
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

/// Each marker's name starts so.
const MARKER: &str = "__warpfit_marks_";

pub(crate) struct Census {
    pub survey: Rc<Survey>,
    pub(super) host: Arc<Host>,
    /// The hash that symbols have for the crate itself.
    pub(super) own_hash: String,
    pub(super) launches: Vec<Launch>,
    pub(super) closures: Vec<Closure>,
    /// Functions and closures that are called, with their parameters and their result.
    pub(super) signatures: Vec<[Type; 3]>,
    /// Paths by which this crate can name other crates' items.
    pub(super) visible: BTreeSet<String>,
    /// The types of this crate's own closures' probes, by tag and number.
    probes: HashMap<(u64, usize), String>,
}

/// A site, with its generic arguments.
pub(super) struct Use {
    pub site: Site,
    /// The compilation of its crate, unless that is this one.
    pub library: Option<Host>,
    pub probes: Vec<Option<String>>,
    /// The same for each use of the site.
    pub record: String,
    pub arguments: Vec<Type>,
}

/// An instance of an open kernel.
pub(super) struct Launch {
    pub kernel: Use,
    /// That of each parameter which has data.
    pub data: Vec<Type>,
    pub type_id: [u64; 2],
    pub root: String,
}

pub(super) struct Closure {
    pub ty: Path,
    pub made_by: Use,
    pub captures: Vec<Type>,
}

impl Census {
    pub(crate) fn of(survey: Survey, host: Arc<Host>) -> Self {
        let mut census = Self {
            own_hash: String::new(),
            launches: Vec::new(),
            closures: Vec::new(),
            signatures: Vec::new(),
            visible: visible_paths(&survey.instances, &host),
            probes: probes(&survey.diagnostics),
            survey: Rc::new(survey),
            host,
        };
        let survey = census.survey.clone();
        for symbol in survey.program.named_like(MARKER) {
            census.add(&survey.program, &symbol);
        }
        census
    }

    /// What this crate's census has found for one of its own sites.
    pub(crate) fn probes_of(&self, site: &Site) -> Vec<Option<String>> {
        let SiteKind::Closure { tag, .. } = site.kind else { return Vec::new() };
        (0..site.probes()).map(|number| self.probes.get(&(tag, number)).cloned()).collect()
    }

    /// The libraries that have open kernels or closures which are used.
    pub(crate) fn libraries(&self) -> impl Iterator<Item = &Host> {
        let kernels = self.launches.iter().map(|launch| &launch.kernel);
        let uses = kernels.chain(self.closures.iter().map(|closure| &closure.made_by));
        uses.filter_map(|used| used.library.as_ref())
    }

    fn add(&mut self, program: &Program, symbol: &Symbol) -> Option<()> {
        let text = rustc_demangle::demangle(&symbol.name).to_string();
        let Type::Path(marker) = Type::parse(&text)? else { return None };
        let result = program.uses(symbol).pop();
        match (marker.name().strip_prefix(MARKER)?, marker.arguments()) {
            ("crate", [Type::Path(own)]) => self.own_hash = own.krate()?.1.into(),
            ("call", [function, parameters, result]) => {
                self.signatures.push([function, parameters, result].map(Clone::clone))
            }
            ("launch", [Type::Path(site), Type::Tuple(data)]) => {
                let [root, record, type_id] = &program.uses(&result?)[..] else { return None };
                self.launches.push(Launch {
                    kernel: self.read(site, program.bytes(record)?)?,
                    data: data.clone(),
                    type_id: program.type_id(type_id)?,
                    root: root.name.clone(),
                });
            }
            ("closure", [Type::Path(site), Type::Path(sibling), Type::Tuple(references)]) => {
                // The closure itself is the next in its function.
                let number = sibling.name().strip_prefix("{closure#")?.strip_suffix('}')?;
                let mut ty = sibling.clone();
                ty.segments.last_mut()?.0 =
                    format!("{{closure#{}}}", number.parse::<u32>().ok()? + 1);
                let captures = references.iter().filter_map(|reference| match reference {
                    Type::Reference(_, capture) => Some((**capture).clone()),
                    _ => None,
                });
                let made_by = self.read(site, program.bytes(&result?)?)?;
                self.closures.push(Closure { ty, made_by, captures: captures.collect() });
            }
            _ => {}
        }
        Some(())
    }

    fn read(&self, marker: &Path, record: Vec<u8>) -> Option<Use> {
        let fields: Value = serde_json::from_slice(&record).ok()?;
        let (site, library) = (Site::of_record(&fields)?, self.host.of_json(&fields["host"]));
        let probes = match library {
            Some(_) => serde_json::from_value(fields["types"].clone()).ok()?,
            None => self.probes_of(&site),
        };
        let (record, arguments) = (String::from_utf8(record).ok()?, marker.arguments().into());
        Some(Use { site, library, probes, record, arguments })
    }
}

/// A symbol has the path at which an item is defined, which may be private. rustc's list has one that works.
fn visible_paths(instances: &str, host: &Host) -> BTreeSet<String> {
    let lines = instances.lines().filter(|line| line.contains(MARKER));
    let paths =
        lines.flat_map(|line| line.split(|c: char| !(c.is_alphanumeric() || "_:".contains(c))));
    let is_foreign = |path: &&str| {
        path.split_once("::").is_some_and(|(first, _)| {
            matches!(first, "std" | "core" | "alloc") || host.externs.contains_key(first)
        })
    };
    paths.map(|path| path.trim_end_matches(':')).filter(is_foreign).map(String::from).collect()
}

/// Each lint's label ends in ``Probe<tag, number, Type>` ``.
fn probes(diagnostics: &[u8]) -> HashMap<(u64, usize), String> {
    let messages = json::lines(diagnostics);
    let lints = messages.iter().filter(|message| message["code"]["code"] == TYPE_LINT);
    let probe = |span: &Value| {
        let (_, arguments) = span["label"].text().strip_suffix(">`")?.split_once("Probe<")?;
        let [tag, number, ty] = Vec::from_iter(arguments.splitn(3, ", ")).try_into().ok()?;
        Some(((tag.parse().ok()?, number.parse().ok()?), ty.into()))
    };
    lints.flat_map(|lint| lint["spans"].items()).filter_map(probe).collect()
}
