//! The smaller kernels to try in place of one that differs.
//!
//! Each try takes a build and a GPU, so a step offers many at once, the boldest among them.

use crate::expression::Expression;
use crate::kernel::{Form, Input, Passing, RandomKernel};
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// A step's build should take seconds.
const MOST_CANDIDATES: usize = 48;
/// With the outputs, they must stay within a kernel's limits on parameters.
const MOST_NEW_INPUTS: usize = 16;

/// Smaller kernels, smallest first. `output` is the one that differs.
pub(crate) fn candidates(kernel: &RandomKernel, output: usize) -> Vec<RandomKernel> {
    let mut all = Vec::new();
    let mut add = |choices: Vec<Vec<Expression>>, most: usize| {
        let choices =
            Vec::from_iter(choices.into_iter().filter_map(|outputs| with_outputs(kernel, outputs)));
        // Of too many, an even sample keeps both bold and timid ones.
        let stride = choices.len().div_ceil(most).max(1);
        all.extend(choices.into_iter().step_by(stride));
    };
    add(fewer_outputs(&kernel.outputs, output), MOST_CANDIDATES);
    let parts = kernel.outputs[output]
        .parts()
        .into_iter()
        .filter(|part| part.ty.is_element() && !part.operands.is_empty());
    let tops = parts.flat_map(|part| [1, 2, u32::MAX].map(|depth| vec![cut_below(part, depth)]));
    add(tops.collect(), MOST_CANDIDATES);
    if kernel.outputs.len() <= 3 {
        add(with_one_simpler(&kernel.outputs), MOST_CANDIDATES);
    }
    if kernel.words("block").is_empty() {
        all.push(RandomKernel { form: Form::Scalar, ..kernel.clone() });
    }
    let (size, mut seen) = (kernel.size(), HashSet::new());
    all.retain(|smaller| smaller.size() < size && seen.insert(smaller.source()));
    all.sort_by_cached_key(RandomKernel::size);
    all
}

/// The output alone, and with some of the others, since a fault may need their company.
fn fewer_outputs(outputs: &[Expression], output: usize) -> Vec<Vec<Expression>> {
    let others = Vec::from_iter((0..outputs.len()).filter(|&other| other != output));
    let keeping = |is_kept: &dyn Fn(&usize) -> bool| {
        (0..outputs.len())
            .filter(|at| *at == output || is_kept(at))
            .map(|at| outputs[at].clone())
            .collect()
    };
    let share = |parts| others.chunks(others.len().div_ceil(parts).max(1));
    let mut all = vec![keeping(&|_| false)];
    all.extend(share(8).map(|kept| keeping(&|at| kept.contains(at))));
    all.extend(share(3).map(|dropped| keeping(&|at| !dropped.contains(at))));
    all
}

/// Each way to replace one part by an input, or by one of its own operands.
fn simpler(expression: &Expression) -> Vec<Expression> {
    let operands = Vec::from_iter(expression.operands.iter().map(|operand| operand.value.clone()));
    let mut all =
        Vec::from_iter(operands.iter().filter(|operand| operand.ty == expression.ty).cloned());
    all.extend((!expression.is_variable).then(|| new_input(expression)));
    all.extend(with_one_simpler(&operands).into_iter().map(|values| {
        let mut changed = expression.clone();
        changed.operands.iter_mut().zip(values).for_each(|(operand, value)| operand.value = value);
        changed
    }));
    all
}

fn with_one_simpler(all: &[Expression]) -> Vec<Vec<Expression>> {
    let with = |at: usize| {
        simpler(&all[at]).into_iter().map(move |one| [&all[..at], &[one], &all[at + 1..]].concat())
    };
    (0..all.len()).flat_map(with).collect()
}

/// With new inputs in place of what lies deeper.
fn cut_below(expression: &Expression, depth: u32) -> Expression {
    if depth == 0 && !expression.operands.is_empty() {
        return new_input(expression);
    }
    let mut cut = expression.clone();
    for operand in &mut cut.operands {
        operand.value = cut_below(&operand.value, depth.saturating_sub(1));
    }
    cut
}

/// A variable that nothing binds, which makes it an input. Its name depends on what it replaces.
fn new_input(replaced: &Expression) -> Expression {
    let mut hasher = DefaultHasher::new();
    replaced.to_string().hash(&mut hasher);
    Expression::variable(&format!("x{:x}", hasher.finish() >> 40), &replaced.ty)
}

/// The kernel with these outputs, if that is one. Variables that are left unbound become inputs.
fn with_outputs(kernel: &RandomKernel, outputs: Vec<Expression>) -> Option<RandomKernel> {
    let mut inputs = kernel.inputs.clone();
    for variable in outputs.iter().map(Expression::unbound).collect::<Option<Vec<_>>>()?.concat() {
        if inputs.iter().all(|input| input.name != variable.text) {
            let passing = if variable.ty.is_element() { Passing::Element } else { Passing::Value };
            inputs.push(Input { name: variable.text.clone(), ty: variable.ty.clone(), passing });
        }
    }
    (inputs.len() <= kernel.inputs.len() + MOST_NEW_INPUTS).then_some(RandomKernel {
        form: kernel.form,
        inputs,
        outputs,
    })
}
