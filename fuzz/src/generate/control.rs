//! Expressions that branch, loop, bind variables, and build or take apart compound values.

use super::{Generator, Place};
use crate::expression::{Expression, Nans, Operand, Scope};
use crate::types::Type;

impl Generator {
    pub(super) fn construct(&mut self, ty: &Type, depth: u32) -> Expression {
        let variant = self.edges.random.usize(..ty.variants());
        let parts = ty.parts(variant);
        let marks = Vec::from_iter((0..parts.len()).map(|at| format!("${at}")));
        // A long array would otherwise be most of the kernel.
        let depth = if parts.len() > 4 { depth.min(2) } else { depth } - 1;
        let operands = parts.iter().map(|part| self.expression(part, depth).into()).collect();
        Expression::new(ty, ty.build(variant, &marks), operands)
    }

    /// A `match` on a struct, an enum, an option or the like.
    pub(super) fn take_apart(&mut self, ty: &Type, depth: u32) -> Option<Expression> {
        let subject = self.compound_type(2);
        let (mut arms, mut operands) =
            (String::new(), vec![self.expression(&subject, depth - 1).into()]);
        for variant in 0..subject.variants() {
            let variables =
                Vec::from_iter(subject.parts(variant).iter().map(|part| self.new_variable(part)));
            let names = Vec::from_iter(variables.iter().map(|(name, _)| name.clone()));
            arms += &format!("{} => ${}, ", subject.build(variant, &names), operands.len());
            operands.push(self.sometimes(variables, ty, (depth - 1).min(2)));
        }
        if matches!(subject, Type::Option(_)) {
            arms += "None => $2, ";
            operands.push(self.sometimes(Vec::new(), ty, depth - 1));
        }
        Some(Expression::new(ty, format!("match $0 {{ {arms}}}"), operands))
    }

    pub(super) fn branch(&mut self, ty: &Type, depth: u32) -> Expression {
        let mut operands = vec![self.expression(&Type::Bool, depth - 1).into()];
        operands.extend([(); 2].map(|()| self.sometimes(Vec::new(), ty, depth - 1)));
        let text = match self.edges.random.u32(..4) {
            0 if *ty == Type::Bool => "$0 && $1 || $2",
            0 => "std::hint::select_unpredictable($0, $1, $2)",
            _ => "if $0 { $1 } else { $2 }",
        };
        Expression { nans: Nans::Passed, ..Expression::new(ty, text, operands) }
    }

    /// A value that is used more than once.
    pub(super) fn binding(&mut self, ty: &Type, depth: u32) -> Expression {
        let bound = if self.chance(60) { ty.clone() } else { self.any_type(1) };
        let (value, variable) = (self.expression(&bound, depth - 1), self.new_variable(&bound));
        let text = format!("{{ let {} = $0; $1 }}", variable.0);
        Expression::new(ty, text, vec![value.into(), self.sometimes(vec![variable], ty, depth)])
    }

    /// A branch in which the compiler knows a variable's range.
    pub(super) fn guard(&mut self, ty: &Type, depth: u32) -> Expression {
        let integer = self.integer_at_hand();
        let (variable, [low, high]) =
            (self.new_variable(&Type::Integer(integer)), integer.bounds(&mut self.edges));
        let name = &variable.0;
        let text = format!("match $0 {{ {name} @ {low}..={high} => $1, {name} => $2 }}");
        let mut operands = vec![self.expression(&variable.1, (depth - 1).min(1)).into()];
        operands.extend(
            [depth, depth - 1].map(|depth| self.sometimes(vec![variable.clone()], ty, depth)),
        );
        Expression::new(ty, text, operands)
    }

    /// A `match` on an integer, which may become a table of values or of jumps.
    pub(super) fn switch(&mut self, ty: &Type, depth: u32) -> Expression {
        let integer = self.integer_at_hand();
        let (is_table, is_dense) = (self.chance(50), self.chance(70));
        let mut operands = vec![self.expression(&Type::Integer(integer), depth - 1).into()];
        let mut value =
            if self.chance(60) { 0 } else { self.edges.integer(integer.bits).wrapping_sub(2) };
        let (count, mut arms) =
            (self.edges.random.usize(3..if is_table { 12 } else { 7 }), String::new());
        for arm in 1..=count {
            let pattern = if arm == count { "_".into() } else { integer.literal(value) };
            arms += &format!("{pattern} => ${arm}, ");
            operands.push(if is_table {
                self.literal(ty).into()
            } else {
                self.sometimes(Vec::new(), ty, (depth - 1).min(1))
            });
            value = if is_dense { value.wrapping_add(1) } else { self.edges.integer(integer.bits) };
        }
        let subject = ["$0", "$0", "$0 % 9", "$0 & 7"][self.edges.random.usize(..4)];
        Expression::new(ty, format!("match {subject} {{ {arms}}}"), operands)
    }

    /// A loop, of a fixed or a varying length, that carries a value from step to step.
    pub(super) fn repeat(&mut self, ty: &Type, depth: u32) -> Expression {
        let counter = Type::Integer(self.integer_at_hand());
        let variables = vec![self.new_variable(ty), self.new_variable(&counter)];
        let (carried, step) = (&variables[0].0, &variables[1].0);
        let mut operands = vec![
            self.expression(ty, depth - 1).into(),
            self.sometimes(variables.clone(), ty, depth.min(2)),
        ];
        let most = [3, 7, 15, 63][self.edges.random.usize(..4)];
        let steps = match self.edges.random.u32(..5) {
            0 => format!("0..{}{counter}", self.edges.random.u32(1..6)),
            1 => format!("(0..$2 & {most}).rev()"),
            2 => format!("(1..=$2 & {most}).step_by(3)"),
            _ => format!("0..$2 & {most}"),
        };
        if steps.contains('$') {
            operands.push(self.sometimes(Vec::new(), &counter, (depth - 1).min(1)));
        }
        let mut leave = String::new();
        if self.chance(35) {
            leave = format!(
                "if ${} {{ {}; }} ",
                operands.len(),
                if self.chance(60) { "break" } else { "continue" }
            );
            operands.push(self.sometimes(variables.clone(), &Type::Bool, depth.min(2)));
        }
        let text = format!(
            "{{ let mut {carried} = $0; for {step} in {steps} {{ {leave}{carried} = $1; }} {carried} }}"
        );
        Expression::new(ty, text, operands)
    }

    /// A call that stays one, directly or through a pointer.
    pub(super) fn call(&mut self, ty: &Type, depth: u32) -> Expression {
        let types = [ty.clone(), self.any_type(1), self.any_type(0)];
        let variables = Vec::from_iter(types.iter().map(|ty| self.new_variable(ty)));
        let parameters =
            Vec::from_iter(variables.iter().map(|(name, ty)| format!("{name}: {ty}"))).join(", ");
        let mut operands =
            Vec::from_iter(types.iter().map(|ty| self.expression(ty, (depth - 1).min(1)).into()));
        let function =
            |name, at| format!("#[inline(never)] fn {name}({parameters}) -> {ty} {{ ${at} }}");
        operands.push(self.body(&variables, ty, depth));
        if self.chance(70) {
            return Expression::new(
                ty,
                format!("{{ {} f($0, $1, $2) }}", function("f", 3)),
                operands,
            );
        }
        operands.extend([self.body(&variables, ty, 1), self.leaf(&Type::Bool).into()]);
        let (f, g) = (function("f", 3), function("g", 4));
        Expression::new(ty, format!("{{ {f} {g} [f, g][$5 as usize]($0, $1, $2) }}"), operands)
    }

    fn body(&mut self, parameters: &[(String, Type)], ty: &Type, depth: u32) -> Operand {
        let place =
            std::mem::replace(&mut self.place, Place { is_uniform: false, sees_parameters: false });
        let locals = std::mem::replace(&mut self.locals, parameters.to_vec());
        let value = self.expression(ty, depth.min(2));
        (self.place, self.locals) = (place, locals);
        Operand {
            value,
            scope: Scope::Only(parameters.iter().map(|(name, _)| name.clone()).collect()),
        }
    }
}
