//! A generated kernel, and its text.

use crate::expression::Expression;
use crate::types::{Definition, Type};
use std::collections::BTreeSet;
use std::rc::Rc;
use warpfit_fuzz::BLOCK;

#[derive(Clone)]
pub(crate) struct RandomKernel {
    pub form: Form,
    /// Some may be unused, and are then no parameters.
    pub inputs: Vec<Input>,
    /// Each goes to a buffer of its own.
    pub outputs: Vec<Expression>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// It has a wide entry beside the scalar one, and both are run.
    Wide,
    Scalar,
    Cooperative,
}

#[derive(Clone)]
pub(crate) struct Input {
    pub name: String,
    pub ty: Type,
    pub passing: Passing,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Passing {
    Element,
    /// The whole buffer, which the kernel indexes.
    Slice,
    Value,
}

impl Input {
    pub(crate) fn expression(&self) -> Expression {
        Expression::variable(&self.name, &self.ty)
    }
}

impl RandomKernel {
    fn parts(&self) -> impl Iterator<Item = &Expression> {
        self.outputs.iter().flat_map(Expression::parts)
    }

    /// What shrinking brings down.
    pub(crate) fn size(&self) -> usize {
        self.parts().map(|part| if part.is_variable { 1 } else { 2 }).sum::<usize>()
            + usize::from(self.form != Form::Scalar)
    }

    fn used_inputs(&self) -> impl Iterator<Item = &Input> {
        self.inputs
            .iter()
            .filter(|input| self.parts().any(|part| part.is_variable && part.text == input.name))
    }

    /// The names that start with `start`, such as `tile_u32`, by which operations ask for memory.
    pub(crate) fn words(&self, start: &str) -> BTreeSet<&str> {
        let words = self
            .parts()
            .flat_map(|part| part.text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        words.filter_map(|word| word.strip_prefix(start)).collect()
    }

    fn definitions(&self) -> Vec<Rc<Definition>> {
        let mut found = Vec::new();
        self.parts().for_each(|part| part.ty.definitions(&mut found));
        found
    }

    /// The kernel and its types, as a user would write them.
    pub(crate) fn source(&self) -> String {
        let is_cooperative = self.form == Form::Cooperative;
        let element = |reference: String| {
            if is_cooperative { format!("Option<{reference}>") } else { reference }
        };
        let unwrap = if is_cooperative { ".unwrap()" } else { "" };
        let (mut parameters, mut body) = (vec!["#[index] item: usize".to_owned()], String::new());
        for Input { name, ty, passing } in self.used_inputs() {
            let (declared, value) = match passing {
                Passing::Element => (element(format!("&{ty}")), format!("*{name}{unwrap}")),
                Passing::Slice => (format!("&[{ty}]"), format!("{name}[item]")),
                Passing::Value => (ty.to_string(), name.clone()),
            };
            parameters.push(format!("{name}: {declared}"));
            body += &format!("    let {name} = {value};\n");
        }
        parameters
            .extend(self.words("cells_").iter().map(|ty| format!("cells_{ty}: Scatter<{ty}>")));
        for (number, output) in self.outputs.iter().enumerate() {
            parameters.push(format!("out{number}: {}", element(format!("&mut {}", output.ty))));
            body += &format!("    *out{number}{unwrap} = {output};\n");
        }
        parameters.extend(is_cooperative.then(|| "block: ThreadBlock".into()));
        let shared = |name: String, ty: &str| format!("#[shared] {name}: Shared<[{ty}; {BLOCK}]>");
        parameters.extend(self.words("tile_").iter().map(|ty| shared(format!("tile_{ty}"), ty)));
        parameters.extend(
            self.words("pick_").iter().map(|number| shared(format!("pick_{number}"), "u32")),
        );
        let block =
            if self.form == Form::Wide { String::new() } else { format!(", block = {BLOCK}") };
        let types: String =
            self.definitions().iter().map(|definition| definition.declaration()).collect();
        format!(
            "{types}#[gpu_kernel(no_fma{block})]\nfn kernel({}) {{\n{body}}}\n",
            parameters.join(", ")
        )
    }

    /// The host's code beside it: a constant `CASE`, which tries it.
    pub(crate) fn trial(&self, name: &str) -> String {
        let (mut before, mut arguments, mut after) = (String::new(), String::new(), String::new());
        for Input { name, ty, passing } in self.used_inputs() {
            let (make, borrow) =
                if *passing == Passing::Value { ("value", "") } else { ("input", "&") };
            before += &format!("let {name} = trial.{make}::<{ty}>({name:?});\n");
            arguments += &format!(", {borrow}{name}");
        }
        let cells =
            self.words("cells_").into_iter().map(|ty| (format!("cells_{ty}"), ty.to_owned()));
        let outputs = self
            .outputs
            .iter()
            .enumerate()
            .map(|(number, output)| (format!("out{number}"), output.ty.to_string()));
        for (name, ty) in cells.chain(outputs) {
            before += &format!("let mut {name} = trial.output::<{ty}>();\n");
            arguments += &format!(", &mut {name}");
        }
        for (number, output) in self.outputs.iter().enumerate() {
            let read = if output.is_open() { "read_with_open_nans" } else { "read" };
            after += &format!("trial.{read}(out{number});\n");
        }
        let call = format!("kernel(trial.device(){arguments})");
        let (launch, is_wide) = match self.form {
            Form::Wide => (
                format!(
                    "match trial.scalar_grid() {{ Some(grid) => launch!({call}, block = {BLOCK}, grid = grid), None => {call} }}"
                ),
                true,
            ),
            _ => (call, false),
        };
        let has_values = self.used_inputs().any(|input| input.passing == Passing::Value);
        let values: String = self.definitions().into_iter().map(value_impl).collect();
        format!(
            "{values}pub const CASE: warpfit_fuzz::Case = warpfit_fuzz::Case {{ name: {name:?}, is_wide: {is_wide}, \
             has_values: {has_values}, run: |trial| {{\n{before}let launched = {launch};\ntrial.note(launched);\n{after}}} }};\n"
        )
    }
}

fn value_impl(definition: Rc<Definition>) -> String {
    let (ty, mut draws, mut reads) = (Type::Named(definition), String::new(), String::new());
    for variant in 0..ty.variants() {
        let names = Vec::from_iter((0..ty.parts(variant).len()).map(|at| format!("part{at}")));
        let drawn = vec!["warpfit_fuzz::Value::draw(edges)".to_owned(); names.len()];
        let each: String = names
            .iter()
            .map(|name| format!("warpfit_fuzz::Value::read({name}, words); "))
            .collect();
        draws += &format!("{variant} => {}, ", ty.build(variant, &drawn));
        reads += &format!("{} => {{ words.push({variant}); {each}}} ", ty.build(variant, &names));
    }
    format!(
        "impl warpfit_fuzz::Value for {ty} {{\n\
         fn draw(edges: &mut warpfit_fuzz::Edges) -> Self {{ match edges.random.usize(..{}) {{ {draws}_ => unreachable!() }} }}\n\
         fn read(self, words: &mut Vec<u128>) {{ match self {{ {reads}}} }}\n}}\n",
        ty.variants()
    )
}
