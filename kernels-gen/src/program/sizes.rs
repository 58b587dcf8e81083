//! Folds into a program what the sizes of a launch decide, so that its loops are regular and short ones have a length.

use super::{Expr, Op, Program, Question, Stmt, VarId};
use crate::{builtins::Intrinsic, types::Scalar};
use std::collections::HashMap;

/// What a kernel takes for granted of its sizes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sizes {
    /// Which operand each minimum and maximum of integers always is, in turn. So no chunk is shorter than the others.
    pub operands: Vec<Option<i8>>,
    /// The parameters that bound short inner loops, with their values.
    pub constants: Vec<(VarId, i128)>,
}

fn folded(expr: &Expr, known: &HashMap<VarId, Expr>) -> Expr {
    if expr.args.is_empty() {
        return expr.as_var().and_then(|var| known.get(&var)).unwrap_or(expr).clone();
    }
    let args: Vec<Expr> = expr.args.iter().map(|arg| folded(arg, known)).collect();
    let values: Option<Vec<i128>> = args.iter().map(Expr::constant).collect();
    match (&expr.op, values.as_deref()) {
        (Op::Binary(op), Some(_)) => args[0].binary(*op, &args[1]),
        (Op::Cast, Some(_)) if expr.ty.scalar().is_some_and(Scalar::is_integer) => {
            args[0].cast(expr.scalar())
        }
        (Op::Call(Intrinsic::Count), Some([start, end])) => {
            expr.constant_like((end - start).max(0))
        }
        _ => expr.with_args(args),
    }
}

/// Folds a block, whose constant `let`s become `known` too.
fn fold_block(program: &Program, block: &mut [Stmt], known: &mut HashMap<VarId, Expr>) {
    for stmt in block {
        stmt.exprs_mut().into_iter().for_each(|expr| *expr = folded(expr, known));
        match stmt {
            Stmt::Let(var, Some(value))
                if !program.vars[*var].mutable && value.constant().is_some() =>
            {
                known.insert(*var, value.clone());
            }
            Stmt::Let(var, _) => _ = known.remove(var),
            _ => stmt.blocks_mut().into_iter().for_each(|inner| fold_block(program, inner, known)),
        }
    }
}

impl Program {
    pub(crate) fn fold_sizes(&mut self, Sizes { operands, constants }: &Sizes) {
        if !operands.is_empty() {
            let mut answers = operands.iter();
            self.nest.simplify(&mut |expr| {
                (Question::of(expr) == Some(Question::Operand)).then_some(())?;
                *answers.next().expect("the schedule has had each question")
            });
        }
        if constants.is_empty() {
            return;
        }
        let each = constants.iter().map(|&(var, value)| (var, self.var(var).constant_like(value)));
        let (mut known, mut nest) = (each.collect(), std::mem::take(&mut self.nest));
        fold_block(self, &mut nest.setup, &mut known);
        for level in &mut nest.levels {
            level.count = folded(&level.count, &known);
            fold_block(self, &mut level.inside, &mut known);
        }
        nest.guard = nest.guard.map(|guard| folded(&guard, &known));
        fold_block(self, &mut nest.body, &mut known);
        self.nest = nest;
    }
}
