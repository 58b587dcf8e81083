//! Narrows a nest to its interior, in which the clamps, wraps and tests of a border have one outcome.

use super::{Expr, Nest, Op, Program, Stmt, flow};
use crate::{
    builtins::Intrinsic,
    ir::{Binary, Unary},
    types::{Scalar, Ty},
};

/// An operation on integers whose form can be simpler if their ranges are known.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Question {
    /// The answer is 1 if it holds, and else 0.
    Holds,
    /// Which operand a minimum or maximum is.
    Operand,
    /// How many periods a remainder, or a mask of low bits, takes off.
    Periods { is_mask: bool },
}

impl Question {
    pub(crate) fn of(expr: &Expr) -> Option<Self> {
        let is_integer = |it: &Expr| matches!(it.ty, Ty::Scalar(it) if it.is_integer());
        (expr.stable && expr.args.len() == 2 && expr.args.iter().all(is_integer)).then_some(())?;
        match expr.op {
            Op::Fits(_) => Some(Self::Holds),
            Op::Binary(op) if op.is_comparison() => Some(Self::Holds),
            Op::Binary(Binary::Min | Binary::Max) => Some(Self::Operand),
            Op::Binary(Binary::Rem) | Op::Call(Intrinsic::RemEuclid) => {
                Some(Self::Periods { is_mask: false })
            }
            Op::Binary(Binary::BitAnd) => Some(Self::Periods { is_mask: true }),
            _ => None,
        }
    }
}

/// Gives the answer to a [`Question`], if it is the same all over the interior.
pub(crate) type Oracle<'a> = dyn FnMut(&Expr) -> Option<i8> + 'a;

fn simplified(expr: &Expr, oracle: &mut Oracle) -> Expr {
    if expr.args.is_empty() {
        return expr.clone();
    }
    let args: Vec<Expr> = expr.args.iter().map(|arg| simplified(arg, oracle)).collect();
    let answered = Question::of(expr).and_then(|it| Some((it, oracle(expr)?)));
    match (answered, &expr.op, &args[..]) {
        (Some((Question::Holds, answer)), ..) => Expr::bool(answer == 1),
        (Some((Question::Operand, answer)), ..) => args[answer as usize].clone(),
        (Some((Question::Periods { is_mask }, answer)), _, [value, modulus]) => {
            let period = modulus.plus(&modulus.constant_like(is_mask));
            match answer {
                0 => value.clone(),
                _ => value.minus(&period.times(&period.constant_like(answer))),
            }
        }
        (_, Op::Select, [condition, then, otherwise]) => condition.select(then, otherwise),
        (_, Op::Unary(Unary::Not), [only]) => only.negated(),
        (_, Op::Binary(op @ (Binary::And | Binary::Or)), [first, second]) => {
            match second.constant() == Some((*op == Binary::Or).into()) {
                true => second.clone(),
                false => first.binary(*op, second),
            }
        }
        _ => expr.with_args(args),
    }
}

/// Simplifies a block, and leaves out the branches and statements that are never reached.
fn simplify(block: &mut Vec<Stmt>, oracle: &mut Oracle) {
    for mut stmt in std::mem::take(block) {
        stmt.exprs_mut().into_iter().for_each(|expr| *expr = simplified(expr, oracle));
        match stmt {
            Stmt::If(condition, then, otherwise) if condition.constant().is_some() => {
                let mut taken = if condition.constant() == Some(1) { then } else { otherwise };
                simplify(&mut taken, oracle);
                block.extend(taken);
            }
            _ => {
                stmt.blocks_mut().into_iter().for_each(|inner| simplify(inner, oracle));
                block.push(stmt);
            }
        }
        if matches!(block.last(), Some(Stmt::Break(_) | Stmt::Continue(_))) {
            return;
        }
    }
}

impl Nest {
    /// Asks the `oracle` each question in turn, and puts its answers in their places.
    pub(crate) fn simplify(&mut self, oracle: &mut Oracle) {
        self.levels.iter_mut().for_each(|level| simplify(&mut level.inside, oracle));
        self.guard = self.guard.take().map(|guard| simplified(&guard, oracle));
        self.guard.take_if(|guard| guard.constant() == Some(1));
        simplify(&mut self.body, oracle);
        let ends = |stmt: &mut Stmt| matches!(stmt, Stmt::Continue(to) if *to == self.label);
        self.body.pop_if(ends);
        flow::retain(&mut self.body, &mut |_| true);
    }
}

impl Program {
    /// Leaves out so many iterations at the start and the end of each parallel loop, and simplifies the
    /// others by the `answers` to their questions.
    pub(crate) fn narrow_to_interior(&mut self, margins: &[[u32; 2]], answers: &[Option<i8>]) {
        let mut answers = answers.iter();
        self.nest.simplify(&mut |_| *answers.next().expect("the schedule has had each question"));
        for (at, &[before, after]) in margins.iter().enumerate() {
            let outer = self.nest.levels[at].counter;
            if before > 0 {
                let name = format!("{}_step", self.vars[outer].name.trim_end_matches("_step"));
                let (counter, step) = self.fresh(&name, Ty::Scalar(Scalar::Usize));
                let level = &mut self.nest.levels[at];
                level
                    .inside
                    .insert(0, Stmt::Let(outer, Some(step.plus(&step.constant_like(before)))));
                level.counter = counter;
            }
            let count = &mut self.nest.levels[at].count;
            *count = count.minus(&count.constant_like(before + after));
        }
    }
}
