//! From rustc's bitcode to PTX, with the toolchain's own LLVM.
//!
//! LLVM ends the process when it cannot go on, so each job runs in a copy of this one.

mod llvm;
mod local_atomics;
mod passes;
mod validate;

use crate::build::{LIBRARY_FILE, MAIN_FILE};
use crate::cache::Scratch;
use crate::record::{Reader, Writer};
use crate::{Aliasing, Failure, Instance, Options, os};
use llvm::{Context, Linkage, Machine, Module, Value};
use std::path::{Path, PathBuf};

/// The start of the name of an instance's entry.
pub const ENTRY_SYMBOL: &str = "__warpfit_entry_";
/// The start of the name of an instance's wide entry. In PTX, its name ends in `_wide`.
pub const WIDE_SYMBOL: &str = "__warpfit_wide_";
/// The start of the name of an instance's static array of `u64`s.
pub const FACTS_SYMBOL: &str = "__warpfit_facts_";

/// The variables that the runtime looks up in a module.
const HOST_VISIBLE: [&str; 2] = ["__warpfit_link", "__warpfit_prints"];
const PRELUDE: &str = include_str!("prelude.ll");
/// Changes whenever the library's bitcode would.
pub(crate) const RECIPE: [&str; 5] = [
    PRELUDE,
    include_str!("mod.rs"),
    include_str!("passes.rs"),
    include_str!("llvm/mod.rs"),
    include_str!("llvm/value.rs"),
];

pub(crate) type Answer = Result<Vec<Instance>, Problem>;

pub(crate) struct Problem {
    pub fault: Fault,
    /// From the entry to the fault's symbol.
    pub chain: Vec<Call>,
}

pub(crate) enum Fault {
    Undefined(String),
    Recursive(String),
    /// Only if a call through a pointer reaches every function that fits it.
    MayRecur(String),
    MutableStatic(String),
    SharedBytes(u64),
    Llvm(String),
}

pub(crate) struct Call {
    pub caller: String,
    pub callee: String,
    pub file: String,
    pub line: usize,
    pub column: usize,
}

impl From<String> for Problem {
    fn from(said: String) -> Self {
        Self { fault: Fault::Llvm(said), chain: Vec::new() }
    }
}

pub(crate) fn check_llvm() -> Result<(), Failure> {
    llvm::missing_function().map_or(Ok(()), |name| {
        Err(Failure::new(format!(
            "Warpfit needs a rustc that loads LLVM as a shared library with the NVPTX target, and this one lacks `{name}`\n\
             help: use a toolchain from rustup or conda-forge"
        )))
    })
}

/// Links the sysroot's crates into one prepared module.
pub(crate) fn build_library(
    parts: &[PathBuf],
    out: &Path,
    scratch: &Scratch,
) -> Result<(), Failure> {
    let answer = run_apart(scratch, || {
        let context = Context::new();
        let mut library = context.parse(&read(&parts[0])?)?;
        for part in &parts[1..] {
            library.link(context.parse(&read(part)?)?)?;
        }
        library.link(context.parse(PRELUDE.as_bytes())?)?;
        passes::prepare(&library);
        library.verify()?;
        std::fs::write(out, library.bitcode()).map_err(|error| error.to_string())?;
        Ok(Vec::new())
    })?;
    match answer {
        Err(Problem { fault: Fault::Llvm(said), .. }) => {
            Err(Failure::new(format!("Warpfit cannot link the GPU's standard library: {said}")))
        }
        _ => Ok(()),
    }
}

/// Compiles the kernel in the first of `bitcode`. The others, then `library`, supply what it needs.
pub(crate) fn compile(
    bitcode: &[PathBuf],
    library: &Path,
    options: &Options,
    scratch: &Scratch,
) -> Result<Answer, Failure> {
    run_apart(scratch, || {
        let context = Context::new();
        let mut module = context.parse(&read(&bitcode[0])?)?;
        for dependency in &bitcode[1..] {
            let file = read(dependency)?;
            bitcode_in(&file)
                .into_iter()
                .try_for_each(|bitcode| context.link_needed(&mut module, bitcode))?;
        }
        passes::relax_floats(&module, options.floats);
        passes::prepare(&module);
        context.link_needed(&mut module, &read(library)?)?;
        passes::inline_panics(&module);
        passes::choose_math(&module, options.floats);
        if options.parameters.contains(&Aliasing::Whole) {
            passes::finish_writes_before_panics(&module);
        }
        (0..options.entry_names.len())
            .map(|number| instance(context, &module, number, options))
            .collect()
    })
}

fn instance(
    context: Context,
    linked: &Module,
    number: usize,
    options: &Options,
) -> Result<Instance, Problem> {
    let symbol = |start| format!("{start}{number}");
    let facts = linked
        .global(&symbol(FACTS_SYMBOL))
        .ok_or_else(|| "the kernel's facts are missing".to_owned())?;
    let mut bytes = facts.bytes();
    bytes.resize(linked.size_of(facts) as usize, 0);
    let facts: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    let [block @ .., lanes] =
        *facts.first_chunk::<4>().ok_or_else(|| "the kernel's facts are cut short".to_owned())?;

    let name = &options.entry_names[number];
    let mut entries = vec![(symbol(ENTRY_SYMBOL), name.clone())];
    entries.extend((lanes != 0).then(|| (symbol(WIDE_SYMBOL), format!("{name}_wide"))));
    let problem = |fault| {
        let chain = match (&fault, linked.function(&entries[0].0)) {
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
    };
    let mut instance = Instance { ptx: Vec::new(), facts: facts.clone(), is_heavy: false };
    for &target in &options.targets {
        let (mut module, machine) = (linked.duplicate(), Machine::new(target)?);
        export_only(&module, |symbol| {
            HOST_VISIBLE.contains(&symbol) || entries.iter().any(|entry| entry.0 == symbol)
        });
        for entry in entries.iter().filter_map(|entry| module.function(&entry.0)) {
            describe_entry(entry, block, &options.parameters);
        }
        module.run_passes(c"globaldce", None)?;
        if target < 70 {
            passes::prepare_for_pascal(&module);
        }
        module.verify()?;
        validate::mutable_static(&module).map_or(Ok(()), |fault| Err(problem(fault)))?;
        passes::simplify(&mut module)?;
        module.run_passes(c"default<O3>", Some(machine))?;
        local_atomics::guard(context, &mut module)?;
        if let Some(file) = crate::cache::dump_path(name, "ll") {
            module.print_to(&file);
        }
        validate::fault(&module).map_or(Ok(()), |fault| Err(problem(fault)))?;
        instance.is_heavy = module.function(&entries[0].0).is_some_and(validate::is_heavy);
        for unused in module
            .globals()
            .filter(|global| !global.is_declaration() && global.users().next().is_none())
        {
            unused.set_linkage(Linkage::Internal);
        }
        module.run_passes(c"globaldce", None)?;
        for (symbol, name) in &entries {
            rename(&module, symbol, name);
        }
        locate_in_slice(&module);
        let ptx = with_one_kind_of_barrier(without_comments(&module.into_ptx(machine)?));
        instance.ptx.push(ptx + &siblings(options));
    }
    Ok(instance)
}

/// Puts inlined library code down to the line that uses it, which is the one that a user can change.
fn locate_in_slice(module: &Module) {
    let is_in_slice = |file: String| file.ends_with(MAIN_FILE) || file.ends_with(LIBRARY_FILE);
    for instruction in module.functions().flat_map(Value::instructions) {
        while !is_in_slice(instruction.location().0) && instruction.locate_at_caller() {}
    }
}

/// A comment from which tools learn that other modules of the kernel serve other GPUs.
fn siblings(options: &Options) -> String {
    let targets: String = options.targets.iter().map(|target| format!(" sm_{target}")).collect();
    if options.targets.len() > 1 { format!("// warpfit-targets{targets}\n") } else { String::new() }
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

fn describe_entry(entry: Value, [x, y, z]: [u64; 3], parameters: &[Aliasing]) {
    if x != 0 {
        entry.set_property("nvvm.reqntid", Some(&format!("{x},{y},{z}")));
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

fn without_comments(ptx: &str) -> String {
    let lines = ptx.lines().map(|line| {
        if line.contains('"') { line } else { line.split("//").next().unwrap_or(line) }.trim_end()
    });
    lines.filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
}

/// A GPU faults if some threads of a block count at a barrier while others only wait there.
fn with_one_kind_of_barrier(ptx: String) -> String {
    const COUNTING: &str = "{ .reg .pred vote; .reg .b32 votes; mov.pred vote, 0; \
                            barrier.red.popc.u32 votes, 0, vote; }";
    if ptx.contains("barrier.red.") { ptx.replace("barrier.sync 0;", COUNTING) } else { ptx }
}

/// The bitcode in an `rlib`, which is an `ar` archive. Any other file is bitcode itself.
fn bitcode_in(file: &[u8]) -> Vec<&[u8]> {
    let Some(mut rest) = file.strip_prefix(b"!<arch>\n") else { return vec![file] };
    let members = std::iter::from_fn(|| {
        let len: usize =
            std::str::from_utf8(&rest.split_off(..60)?[48..58]).ok()?.trim().parse().ok()?;
        rest.split_off(..len.next_multiple_of(2).min(rest.len()))?.get(..len)
    });
    members.filter(|member| member.starts_with(b"BC\xc0\xde")).collect()
}

fn read(file: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(file).map_err(|error| format!("cannot read {}: {error}", file.display()))
}

fn run_apart(scratch: &Scratch, job: impl FnOnce() -> Answer) -> Result<Answer, Failure> {
    let (log, answer) = (scratch.0.join("llvm.log"), scratch.0.join("answer"));
    let run = || {
        os::run_apart(&std::fs::File::create(&log)?, || {
            drop(std::fs::write(&answer, record(&job())))
        })
    };
    let has_finished = run().map_err(|error| Failure::io("run LLVM in", &scratch.0, error))?;
    let answer = std::fs::read(&answer)
        .ok()
        .filter(|_| has_finished)
        .and_then(|record| read_record(&record));
    Ok(answer.unwrap_or_else(|| {
        let said = std::fs::read_to_string(&log).unwrap_or_default();
        let said = said
            .lines()
            .find(|line| !line.trim().is_empty())
            .unwrap_or("it stopped without a word");
        Err(said.rsplit("ERROR: ").next().unwrap_or(said).to_owned().into())
    }))
}

fn record(answer: &Answer) -> Vec<u8> {
    let mut out = Writer::default();
    let Problem { fault, chain } = match answer {
        Ok(instances) => return out.number(0).list(instances, Writer::instance).finish(),
        Err(problem) => problem,
    };
    match fault {
        Fault::Undefined(symbol) => out.number(1).text(symbol),
        Fault::Recursive(symbol) => out.number(2).text(symbol),
        Fault::MutableStatic(symbol) => out.number(3).text(symbol),
        Fault::SharedBytes(bytes) => out.number(4).number(*bytes),
        Fault::MayRecur(symbol) => out.number(5).text(symbol),
        Fault::Llvm(said) => out.number(6).text(said),
    };
    out.list(chain, |out, call| {
        out.text(&call.caller)
            .text(&call.callee)
            .text(&call.file)
            .number(call.line as u64)
            .number(call.column as u64)
    })
    .finish()
}

fn read_record(record: &[u8]) -> Option<Answer> {
    let mut fields = Reader::new(record)?;
    let fault = match fields.number()? {
        0 => return fields.list(Reader::instance).map(Ok),
        1 => Fault::Undefined(fields.text()?),
        2 => Fault::Recursive(fields.text()?),
        3 => Fault::MutableStatic(fields.text()?),
        4 => Fault::SharedBytes(fields.number()?),
        5 => Fault::MayRecur(fields.text()?),
        _ => Fault::Llvm(fields.text()?),
    };
    let chain = fields.list(|fields| {
        Some(Call {
            caller: fields.text()?,
            callee: fields.text()?,
            file: fields.text()?,
            line: fields.number()? as usize,
            column: fields.number()? as usize,
        })
    })?;
    Some(Err(Problem { fault, chain }))
}
