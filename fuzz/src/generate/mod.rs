//! Makes a random kernel from a seed.

mod control;
mod operations;
mod types;

use crate::expression::{Expression, Operand, Scope};
use crate::kernel::{Form, Input, Passing, RandomKernel};
use crate::types::Type;
use warpfit_fuzz::Edges;

/// With the outputs, they stay within a kernel's limits on parameters.
const MOST_INPUTS: usize = 14;

/// The values that compilers have rules for.
const SPECIAL_FLOATS: [&str; 8] =
    ["0.0", "-0.0", "0.0", "1.0", "-1.0", "2.0", "f64::INFINITY", "f64::NEG_INFINITY"];

struct Generator {
    edges: Edges,
    form: Form,
    /// The most bits in a number that comes from a buffer or goes to one. That decides how many
    /// items a thread of the wide entry takes.
    element_bits: u32,
    /// Whether any input is passed by value, which takes several launches to try.
    has_values: bool,
    /// The width of float that most of the kernel computes in, if it is such a kernel. A compiler
    /// goes wrong on several float operations in a row, which are rare among all the others.
    main_float: Option<u32>,
    definitions: Vec<Type>,
    inputs: Vec<Input>,
    /// The variables in scope, innermost last.
    locals: Vec<(String, Type)>,
    variables_made: usize,
    place: Place,
}

/// What an expression may do where it stands.
#[derive(Clone, Copy)]
struct Place {
    /// Whether all of a block's threads come here together.
    is_uniform: bool,
    /// Whether this is the kernel's own body, and not that of a function in it.
    sees_parameters: bool,
}

pub(crate) fn kernel(seed: u64) -> RandomKernel {
    let mut edges = Edges::new(seed);
    let (form, most_outputs) = match edges.random.u32(..100) {
        ..35 => (Form::Wide, 10),
        35..85 => (Form::Scalar, 40),
        _ => (Form::Cooperative, 16),
    };
    // An expression alone is compiled otherwise than among others that share its inputs.
    let count = if edges.random.u32(..8) == 0 { 1 } else { edges.random.usize(2..=most_outputs) };
    let mut generator = Generator {
        element_bits: if form == Form::Wide {
            [8, 16, 16, 32, 32, 128][edges.random.usize(..6)]
        } else {
            128
        },
        has_values: edges.random.u32(..3) == 0,
        main_float: [32, 32, 64].get(edges.random.usize(..16)).copied(),
        edges,
        form,
        definitions: Vec::new(),
        inputs: Vec::new(),
        locals: Vec::new(),
        variables_made: 0,
        place: Place { is_uniform: true, sees_parameters: true },
    };
    generator.define_types();
    let outputs = std::iter::repeat_with(|| generator.output()).take(count).collect();
    RandomKernel { form, inputs: generator.inputs, outputs }
}

impl Generator {
    fn output(&mut self) -> Expression {
        let (ty, depth) = (self.element_type(), self.edges.random.u32(1..=4));
        std::iter::repeat_with(|| self.compound(&ty, depth)).flatten().next().expect("it repeats")
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.edges.random.u32(..100) < percent
    }

    /// The same, but never in a kernel that is not mostly of floats.
    fn chance_among_floats(&mut self, percent: u32) -> bool {
        self.main_float.is_some() && self.chance(percent)
    }

    fn pick<'a, T>(&mut self, choices: &'a [T]) -> Option<&'a T> {
        self.edges.random.choice(choices)
    }

    fn expression(&mut self, ty: &Type, depth: u32) -> Expression {
        if depth == 0 || self.chance(12) {
            return self.leaf(ty);
        }
        std::iter::repeat_with(|| self.compound(ty, depth)).flatten().next().expect("it repeats")
    }

    fn compound(&mut self, ty: &Type, depth: u32) -> Option<Expression> {
        let may_loop = self.form != Form::Wide;
        if self.form == Form::Cooperative && self.place.is_uniform && self.chance(20) {
            return self.operation("collective ", ty, depth);
        }
        match self.edges.random.u32(..100) {
            _ if !ty.parts(0).is_empty() && self.chance(45) => Some(self.construct(ty, depth)),
            ..5 => Some(self.branch(ty, depth)),
            5..9 => Some(self.binding(ty, depth)),
            9..12 => Some(self.guard(ty, depth)),
            12..15 => Some(self.switch(ty, depth)),
            15..20 => self.take_apart(ty, depth),
            20..24 if may_loop => Some(self.repeat(ty, depth)),
            24..26 if may_loop && self.place.sees_parameters => Some(self.call(ty, depth)),
            26..28 if may_loop => self.operation("looping ", ty, depth),
            _ => self.operation("", ty, depth),
        }
    }

    /// An operand that only some threads may come to, and that sees `variables` too.
    fn sometimes(&mut self, variables: Vec<(String, Type)>, ty: &Type, depth: u32) -> Operand {
        let (place, outer) = (self.place, self.locals.len());
        let scope = Scope::Wider(variables.iter().map(|(name, _)| name.clone()).collect());
        self.place.is_uniform = false;
        self.locals.extend(variables);
        let value = self.expression(ty, depth);
        self.locals.truncate(outer);
        self.place = place;
        Operand { value, scope }
    }

    fn new_variable(&mut self, ty: &Type) -> (String, Type) {
        self.variables_made += 1;
        (format!("v{}", self.variables_made), ty.clone())
    }

    fn leaf(&mut self, ty: &Type) -> Expression {
        if matches!(ty, Type::Float(_)) && self.chance_among_floats(25) {
            let special = SPECIAL_FLOATS[self.edges.random.usize(..SPECIAL_FLOATS.len())];
            return Expression::new(ty, format!("{special} as {ty}"), Vec::new());
        } else if self.chance(8) {
            return self.literal(ty);
        }
        let is_number = |ty: &Type| matches!(ty, Type::Integer(_) | Type::Float(_));
        let converted = |from: Expression| match from.ty == *ty {
            true => from,
            false => Expression {
                nans: crate::expression::Nans::Arithmetic,
                ..Expression::new(ty, format!("$0 as {ty}"), vec![from.into()])
            },
        };
        let locals = self.locals.iter().map(|(name, ty)| Expression::variable(name, ty));
        let locals = Vec::from_iter(
            locals.filter(|local| local.ty == *ty || is_number(ty) && is_number(&local.ty)),
        );
        if let Some(local) =
            self.pick(&locals).filter(|_| !self.place.sees_parameters || self.chance(65))
        {
            return converted(local.clone());
        } else if !self.place.sees_parameters {
            return self.literal(ty);
        }
        let inputs = Vec::from_iter(self.inputs.iter().map(Input::expression));
        let alike = Vec::from_iter(inputs.iter().filter(|input| input.ty == *ty));
        if self.edges.random.usize(..=alike.len() * 2) == 0
            && let Some(input) = self.new_input(ty)
        {
            return input;
        }
        let numbers =
            Vec::from_iter(inputs.iter().filter(|input| is_number(ty) && is_number(&input.ty)));
        match self.pick(if alike.is_empty() { &numbers } else { &alike }) {
            Some(&input) => converted(input.clone()),
            None if !ty.parts(0).is_empty() => self.construct(ty, 1),
            None if *ty == Type::Bool => {
                let number = Type::Integer(self.integer_at_hand());
                Expression::new(ty, "$0 & 1 == 1", vec![self.leaf(&number).into()])
            }
            None => self.literal(ty),
        }
    }

    fn literal(&mut self, ty: &Type) -> Expression {
        Expression::new(ty, ty.literal(&mut self.edges), Vec::new())
    }

    fn new_input(&mut self, ty: &Type) -> Option<Expression> {
        let is_element = ty.is_element() && self.fits_a_pack(ty);
        let passing = match self.edges.random.u32(..10) {
            _ if self.inputs.len() == MOST_INPUTS || types::most_bytes(ty) > 64 => return None,
            ..4 if self.has_values => Passing::Value,
            4 if ty.is_element() => Passing::Slice,
            _ if is_element => Passing::Element,
            _ if ty.is_element() && self.chance(50) => Passing::Slice,
            _ => return None,
        };
        self.inputs.push(Input {
            name: format!("a{}", self.inputs.len()),
            ty: ty.clone(),
            passing,
        });
        self.inputs.last().map(Input::expression)
    }
}
