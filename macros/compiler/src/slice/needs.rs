//! What goes into a slice, for each side's build and for both.

use super::cfg::Sides;
use super::index::{Index, ItemId, ScopeId};
use super::locate::Placement;
use super::source::Source;
use super::syntax::Path;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Something that is put in a slice though no name leads to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Extra {
    Item(ItemId),
    /// Each derive or attribute whose path ends so.
    Attribute(String),
    Crate(String),
    /// The true file and line of all its code.
    Positions,
}

/// Text that goes into a slice as it is.
pub(super) struct Placed<'a> {
    pub source: &'a Source,
    pub placement: &'a Placement,
    /// Goes at the root of the same crate.
    pub at_root: &'a str,
}

/// What the search for needs starts from.
#[derive(Clone, Copy)]
pub(super) struct Start<'a> {
    /// The kernel's own text first.
    pub texts: &'a [Placed<'a>],
    pub uses: &'a [Path],
    pub extras: &'a [Extra],
}

#[derive(Clone, Default)]
pub(super) struct Needs {
    /// For a trait or impl, the members to leave out. Every other item is whole.
    pub items: BTreeMap<ItemId, Vec<Range<usize>>>,
    pub scopes: BTreeSet<ScopeId>,
    /// Scopes whose imports are in force for some kept code.
    pub in_force: BTreeSet<ScopeId>,
    /// Other crates, by the name that the code knows them by.
    pub crates: BTreeSet<String>,
    /// Crates that are imported from, though nothing shows that the kernel uses them.
    pub imported_crates: BTreeSet<String>,
    /// Every derive and attribute in kept code, and the last segments of those that stay.
    pub attributes: BTreeSet<(ScopeId, Path)>,
    pub macros: BTreeSet<String>,
    /// The impls, imports, derives and crates that only tell the host which types are plain data.
    pub markers: BTreeSet<ItemId>,
    pub marker_macros: BTreeSet<String>,
    pub marker_crates: BTreeSet<String>,
}

/// One text serves both builds, so that what is proved of the host's holds for the GPU's.
pub(super) struct BothNeeds {
    pub all: Needs,
    /// The items that only one build has.
    pub gates: BTreeMap<ItemId, Sides>,
    pub device_crates: BTreeSet<String>,
}

impl BothNeeds {
    pub(super) fn of(index: &Index, mut all: Needs, device: Needs) -> Self {
        let gate = |&id: &ItemId| {
            let (own, is_on_device) = (index.items[id].sides, device.items.contains_key(&id));
            let is_shared = own.device && !all.markers.contains(&id);
            let sides = Sides { host: own.host, device: is_on_device || is_shared };
            (sides != Sides::BOTH).then_some((id, sides))
        };
        let gates = all.items.keys().chain(device.items.keys()).filter_map(gate).collect();
        for (id, left_out) in device.items {
            let known = all.items.entry(id).or_insert_with(|| left_out.clone());
            known.retain(|member| left_out.contains(member));
        }
        all.scopes.extend(device.scopes);
        all.in_force.extend(device.in_force);
        all.crates.extend(device.crates.iter().cloned());
        all.imported_crates.extend(device.imported_crates);
        all.attributes.extend(device.attributes);
        all.macros.extend(device.macros);
        Self { all, gates, device_crates: device.crates }
    }
}
