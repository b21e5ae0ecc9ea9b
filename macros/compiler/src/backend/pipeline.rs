//! The steps of each job, in order.

use super::llvm::{Arena, Linkage, Machine, Module, Value};
use super::roles::{self, HandOver};
use super::{Answer, Fault, Job, Problem};
use super::{
    layout, library, local_atomics, passes, patterns, products, ptx, rows, statics, validate,
};
use crate::image::{self, Target};
use crate::interface::{Emitted, Options, Outline};
use crate::names::{
    ALIASING_SYMBOL, ENTRY_SYMBOL, FACTS_SYMBOL, SLICE_FILE, STRIDED_SYMBOL, TARGETS_MARK,
    WIDE_SYMBOL,
};
use std::path::{Path, PathBuf};
use warpfit_device::__private::Aliasing;

/// The variables that the runtime looks up in a module.
const HOST_VISIBLE: [&str; 2] = ["__warpfit_link", "__warpfit_prints"];

const DEFAULT_TARGET: Target = Target::from(70);
/// Tiles are swizzled by their address, in blocks of this size.
const TILE_ALIGNMENT: u32 = 1024;

pub(super) fn run(job: &Job) -> Answer {
    Arena::with(|arena| match job {
        Job::Library { parts, out } => {
            library::build(arena, parts, out).map(|()| Vec::new()).map_err(Problem::from)
        }
        Job::Kernel { bitcode, library, options } => compile(arena, bitcode, library, options),
    })
}

fn compile(arena: Arena, bitcode: &[PathBuf], library: &Path, options: &Options) -> Answer {
    let mut module = library::with_dependencies(arena, &bitcode[0], &bitcode[1..])?;
    passes::keep_signs_in_extremes(&module);
    passes::relax_floats(&module, options.floats);
    passes::prepare(&module);
    library::link(arena, &mut module, library)?;
    passes::inline_panics(&module);
    passes::choose_math(arena, &module, options.floats)?;
    (0..options.entry_names.len()).map(|number| instance(arena, &module, number, options)).collect()
}

fn instance<'c>(
    arena: Arena<'c>,
    linked: &Module<'c>,
    number: usize,
    options: &Options,
) -> Result<Emitted, Problem> {
    let symbol = |start| format!("{start}{number}");
    let bytes_of = |start| {
        let global =
            linked.global(&symbol(start)).ok_or_else(|| format!("`{start}` is missing"))?;
        let mut bytes = global.bytes();
        bytes.resize(linked.size_of(global) as usize, 0);
        Ok::<_, String>(bytes)
    };
    let facts = Vec::from_iter(
        bytes_of(FACTS_SYMBOL)?.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)),
    );
    let aliasing = Vec::from_iter(bytes_of(ALIASING_SYMBOL)?.into_iter().map(Aliasing::of_byte));
    let outline =
        Outline::of(&facts).ok_or_else(|| "the kernel's facts are cut short".to_owned())?;

    let name = &options.entry_names[number];
    let entry = |start, suffix| {
        linked.function(&symbol(start)).map(|_| (symbol(start), format!("{name}{suffix}")))
    };
    let wide = entry(WIDE_SYMBOL, "_wide").filter(|_| outline.lanes != 0);
    let entries = Vec::from_iter([(symbol(ENTRY_SYMBOL), name.clone())].into_iter().chain(wide));
    let unit = Unit { arena, linked, options, outline, aliasing: &aliasing, entries: &entries };
    let (ptx, is_heavy) = unit.emit(false)?;
    // Apart, it changes nothing in the other entries' code, and the driver compiles it only if it is used.
    // If only this entry cannot be made, a launch that needs it says so.
    let strided = entry(STRIDED_SYMBOL, "_strided")
        .and_then(|entry| Unit { entries: &[entry], ..unit }.emit(is_heavy).ok());
    let strided_ptx =
        strided.map(|(ptx, _)| ptx).filter(|all| all.len() == ptx.len()).unwrap_or_default();
    Ok(Emitted { ptx, strided_ptx, facts, is_heavy })
}

/// Some of an instance's entries, which share a module.
struct Unit<'a, 'c> {
    arena: Arena<'c>,
    linked: &'a Module<'c>,
    options: &'a Options,
    outline: Outline,
    aliasing: &'a [Aliasing],
    /// Each one's symbol, and its name in PTX.
    entries: &'a [(String, String)],
}

impl<'c> Unit<'_, 'c> {
    /// Its PTX for each target, and whether its first entry is heavy.
    fn emit(&self, is_known_heavy: bool) -> Result<(Vec<String>, bool), Problem> {
        let Self { linked, options, outline, aliasing, entries, .. } = *self;
        let mut reached = linked.duplicate();
        passes::answer(&reached, "__warpfit_is_heavy", is_known_heavy);
        export_only(&reached, |symbol| {
            HOST_VISIBLE.contains(&symbol) || entries.iter().any(|entry| entry.0 == symbol)
        });
        reached.run_passes(c"globaldce,verify", None)?;
        if aliasing.contains(&Aliasing::Indivisible) {
            passes::finish_writes_before_panics(&reached);
        }
        passes::answer(&reached, "__warpfit_has_roles", outline.has_roles);
        if outline.has_roles {
            passes::inline_all(&reached);
            reached
                .global("__warpfit_shared")
                .inspect(|memory| memory.set_alignment(TILE_ALIGNMENT));
        }
        let targets = match &options.targets[..] {
            [] => [DEFAULT_TARGET].into_iter().chain(passes::targets_asked_for(&reached)).collect(),
            named => named.to_vec(),
        };
        let (mut all, mut is_heavy) = (Vec::new(), false);
        for &target in &targets {
            let module = self.optimised_for(reached.duplicate(), target)?;
            is_heavy = module.function(&entries[0].0).is_some_and(validate::is_heavy);
            all.push(self.ptx(module, target)? + &siblings(&targets));
        }
        Ok((all, is_heavy))
    }

    fn optimised_for(&self, mut module: Module<'c>, target: Target) -> Result<Module<'c>, Problem> {
        passes::choose_instructions(&module, target);
        for entry in self.entries.iter().filter_map(|entry| module.function(&entry.0)) {
            describe_entry(
                entry,
                &self.outline,
                HandOver::of(&self.outline, target),
                self.aliasing,
            );
        }
        if target.capability < 70 {
            passes::prepare_for_pascal(&module);
        }
        validate::mutable_static(&module).map_or(Ok(()), |fault| Err(self.problem(fault)))?;
        self.dump(&module, "input.ll");
        products::hide(&mut module);
        passes::simplify(&mut module)?;
        patterns::fence_conversions(&module);
        patterns::fence_odd_choices(&mut module)?;
        let mut module = optimised(module, &machine(target, None))?;
        products::reveal(&mut module);
        local_atomics::guard(self.arena, &mut module)?;
        self.dump(&module, "ll");
        validate::fault(&module).map_or(Ok(module), |fault| Err(self.problem(fault)))
    }

    fn dump(&self, module: &Module, extension: &str) {
        crate::dump::path(&self.entries[0].1, extension).inspect(|file| module.print_to(file));
    }

    fn ptx(&self, mut module: Module<'c>, target: Target) -> Result<String, Problem> {
        for unused in module
            .globals()
            .filter(|global| !global.is_declaration() && global.users().next().is_none())
        {
            unused.set_linkage(Linkage::Internal);
        }
        module.run_passes(c"globaldce", None)?;
        for (symbol, name) in self.entries {
            rename(&module, symbol, name);
        }
        patterns::break_up(&module);
        rows::share_products(&module);
        layout::put_bodies_after_tests(&module);
        locate_in_slice(&module);
        let machine = machine(target, statics::has_unaligned_pointer(&module).then_some(71));
        let mut ptx = ptx::finish(&module.into_ptx(&machine)?);
        if self.outline.has_roles {
            ptx = roles::finish(&ptx, &self.outline, HandOver::of(&self.outline, target));
        }
        Ok(image::with_version(&ptx, self.options.ptx_version))
    }

    fn problem(&self, fault: Fault) -> Problem {
        let chain = match (&fault, self.linked.function(&self.entries[0].0)) {
            (
                Fault::Undefined(target)
                | Fault::Recursive(target)
                | Fault::MayRecur(target)
                | Fault::MutableStatic(target),
                Some(entry),
            ) => validate::chain(entry, target),
            _ => Vec::new(),
        };
        Problem { fault, chain }
    }
}

/// For a target, with at least this version of PTX.
fn machine(target: Target, ptx: Option<u32>) -> Machine {
    // Warp instructions came with 6.0. From sm_86 on, LLVM's own choice is 7.1 or later.
    let sm = target.capability;
    Machine::new(target, ptx.or((sm < 70).then_some(60)).filter(|_| sm < 86))
}

fn optimised<'c>(mut module: Module<'c>, machine: &Machine) -> Result<Module<'c>, String> {
    let spare = module.globals().any(Value::is_shared).then(|| module.duplicate());
    module.run_passes(c"default<O3>", Some(machine))?;
    let Some(mut module) = spare.filter(|_| statics::has_table_of_shared(&module)) else {
        return Ok(module);
    };
    forbid_tables(&module);
    module.run_passes(c"default<O3>", Some(machine)).map(|()| module)
}

/// LLVM can be kept from making a `match` into a table only by being kept from making any.
fn forbid_tables(module: &Module) {
    module.functions().for_each(|function| function.set_property("no-jump-tables", Some("true")));
}

/// Puts inlined library code down to the line that uses it, which is the one that a user can change.
fn locate_in_slice(module: &Module) {
    let is_in_slice = |file: String| file.contains(SLICE_FILE);
    for instruction in module.functions().flat_map(Value::instructions) {
        while !is_in_slice(instruction.location().0) && instruction.locate_at_caller() {}
    }
}

/// A comment from which tools learn that other modules of the kernel serve other GPUs.
fn siblings(targets: &[Target]) -> String {
    let names: String = targets.iter().map(|target| format!(" {target}")).collect();
    if targets.len() > 1 { format!("{TARGETS_MARK}{names}\n") } else { String::new() }
}

fn export_only(module: &Module, is_exported: impl Fn(&str) -> bool) {
    for value in module.functions().chain(module.globals()).filter(|value| !value.is_declaration())
    {
        value.set_linkage(if is_exported(&value.name()) {
            Linkage::External
        } else {
            Linkage::Internal
        });
    }
}

fn describe_entry(
    entry: Value,
    outline: &Outline,
    hand_over: Option<HandOver>,
    parameters: &[Aliasing],
) {
    let Outline { block: [x, y, z], cluster, max_registers, min_blocks, .. } = *outline;
    let registers = hand_over.map_or(max_registers, |hand_over| hand_over.at_launch);
    for (number, property, value) in [
        (x, "nvvm.reqntid", format!("{x},{y},{z}")),
        (if cluster > 1 { cluster } else { 0 }, "nvvm.cluster_dim", format!("{cluster},1,1")),
        (registers, "nvvm.maxnreg", registers.to_string()),
        (min_blocks, "nvvm.minctasm", min_blocks.to_string()),
    ] {
        if number != 0 {
            entry.set_property(property, Some(&value));
        }
    }
    for (index, &aliasing) in parameters.iter().enumerate() {
        if aliasing != Aliasing::Unknown {
            entry.add_parameter_attribute(index, "nonnull");
        }
        if matches!(aliasing, Aliasing::ReadOnly | Aliasing::Exclusive) {
            entry.add_parameter_attribute(index, "noalias");
        }
        if aliasing == Aliasing::ReadOnly {
            entry.add_parameter_attribute(index, "readonly");
        }
    }
}

fn rename(module: &Module, symbol: &str, name: &str) {
    if let Some(rival) = module.function(name).or_else(|| module.global(name)) {
        rival.set_name(&format!("{name}$"));
    }
    if let Some(entry) = module.function(symbol) {
        entry.set_name(name);
    }
}
