//! The ranges of a nest's integers in one launch, and the questions that they answer.

use crate::{
    builtins::Intrinsic,
    ir::{Binary, Unary},
    program::{Expr, Op, Program, Question, Stmt, VarId, each_stmt},
    types::{Scalar, Ty},
};
use std::collections::HashMap;

/// The least and the greatest value.
type Range = (i128, i128);

/// The ranges of the integers that never change, within some margins.
pub(super) struct Ranges<'a> {
    pub(super) program: &'a Program,
    /// Only these variables are the same for all launches that share a schedule.
    relevant: &'a [bool],
    words: &'a [u64],
    /// `None` for a variable that is declared twice.
    vars: HashMap<VarId, Option<Range>>,
}

fn hull(values: impl IntoIterator<Item = Option<i128>>) -> Option<Range> {
    let widen = |(low, high): Range, it: Option<i128>| Some((low.min(it?), high.max(it?)));
    values.into_iter().try_fold((i128::MAX, i128::MIN), widen)
}

/// The range of an operation before it wraps.
fn exact(op: Binary, (a, b): Range, (c, d): Range) -> Option<Range> {
    match op {
        Binary::Add => Some((a + c, b + d)),
        Binary::Sub => Some((a - d, b - c)),
        Binary::Mul => hull([(a, c), (a, d), (b, c), (b, d)].map(|(x, y)| x.checked_mul(y))),
        Binary::Div if a >= 0 && c > 0 => Some((a / d, b / c)),
        Binary::Min => Some((a.min(c), b.min(d))),
        Binary::Max => Some((a.max(c), b.max(d))),
        _ => None,
    }
}

impl<'a> Ranges<'a> {
    pub(super) fn new(program: &'a Program, relevant: &'a [bool], words: &'a [u64]) -> Self {
        Self { program, relevant, words, vars: HashMap::new() }
    }

    /// Where a parameter or a field of one lies in the words of the launch, in bytes.
    fn offset(&self, place: &Expr) -> Option<usize> {
        match place.op {
            Op::Var(var) if self.relevant[var] => Some(8 * self.program.word_of(var)?),
            Op::Field(at) => Some(self.offset(&place.args[0])? + place.args[0].ty.fields()[at].2),
            _ => None,
        }
    }

    fn unwrapped(&self, expr: &Expr) -> Option<Range> {
        let of = |at: usize| self.of(&expr.args[at]);
        if let Some(offset) = self.offset(expr) {
            let value = expr.scalar().read(&self.words[offset / 8].to_le_bytes()[offset % 8..]);
            return Some((value, value));
        }
        match (&expr.op, Question::of(expr)) {
            (Op::Const(value), _) => Some((*value, *value)),
            (Op::Var(var), _) => *self.vars.get(var)?,
            (Op::Cast, _) => of(0),
            (Op::Unary(Unary::Neg), _) => exact(Binary::Sub, (0, 0), of(0)?),
            (Op::Select, _) => match self.holds(&expr.args[0]) {
                Some(holds) => of(if holds { 1 } else { 2 }),
                None => hull([of(1)?, of(2)?].into_iter().flat_map(|it| [Some(it.0), Some(it.1)])),
            },
            (Op::Call(name @ (Intrinsic::Count | Intrinsic::CountThrough)), _) => {
                let (low, high) = exact(Binary::Sub, of(1)?, of(0)?)?;
                let last = i128::from(*name == Intrinsic::CountThrough);
                Some(((low + last).max(0), (high + last).clamp(0, u64::MAX.into())))
            }
            (Op::Call(Intrinsic::DivCeil), _) => {
                let (by, whole) = (of(1).filter(|by| by.0 == by.1)?, of(0).filter(|it| it.0 >= 0)?);
                exact(Binary::Div, (whole.0 + by.0 - 1, whole.1 + by.0 - 1), by)
            }
            (_, Some(Question::Periods { is_mask })) => {
                let taken = i128::from(self.answer(expr)?) * (of(1)?.0 + i128::from(is_mask));
                exact(Binary::Sub, of(0)?, (taken, taken))
            }
            (Op::Binary(op), _) => exact(*op, of(0)?, of(1)?),
            _ => None,
        }
    }

    pub(super) fn of(&self, expr: &Expr) -> Option<Range> {
        let Ty::Scalar(scalar) = expr.ty else { return None };
        (expr.stable && scalar.is_integer() && scalar != Scalar::I128).then_some(())?;
        let (low, high) = self.unwrapped(expr)?;
        let (least, width) = (scalar.wrap(low), high.checked_sub(low)?);
        (width <= scalar.range().1 - least).then(|| (least, least + width))
    }

    fn holds(&self, condition: &Expr) -> Option<bool> {
        let (args, scalar) = (&condition.args, condition.args.first()?.ty.scalar()?);
        match condition.op {
            Op::Unary(Unary::Not) => Some(!self.holds(&args[0])?),
            Op::Binary(op @ (Binary::And | Binary::Or)) => {
                let (sides, decisive) = ([0, 1].map(|at| self.holds(&args[at])), op == Binary::Or);
                let otherwise = || sides.iter().all(Option::is_some).then_some(!decisive);
                sides.contains(&Some(decisive)).then_some(decisive).or_else(otherwise)
            }
            Op::Fits(op) => {
                let (low, high) = exact(op, self.of(&args[0])?, self.of(&args[1])?)?;
                (scalar.range().0 <= low && high <= scalar.range().1).then_some(true)
            }
            Op::Binary(op) if op.is_comparison() => {
                let (low, high) = exact(Binary::Sub, self.of(&args[0])?, self.of(&args[1])?)?;
                let mut each = (low.signum()..=high.signum()).map(|sign| match op {
                    Binary::Lt | Binary::Ge => (sign < 0) == (op == Binary::Lt),
                    Binary::Gt | Binary::Le => (sign > 0) == (op == Binary::Gt),
                    _ => (sign == 0) == (op == Binary::Eq),
                });
                each.next().filter(|&first| each.all(|it| it == first))
            }
            _ => None,
        }
    }

    fn answer(&self, expr: &Expr) -> Option<i8> {
        let ((a, b), (c, d)) = (self.of(&expr.args[0])?, self.of(&expr.args[1])?);
        match Question::of(expr)? {
            Question::Holds => self.holds(expr).map(i8::from),
            Question::Operand if b > c && d > a => None,
            Question::Operand => Some(i8::from((b <= c) != (expr.op == Op::Binary(Binary::Min)))),
            Question::Periods { is_mask } => {
                let period = c + i128::from(is_mask);
                let is_euclidean = a >= 0 || expr.op != Op::Binary(Binary::Rem);
                (c == d && period > 0 && is_euclidean && (!is_mask || period.count_ones() == 1))
                    .then(|| [a, b].map(|it| it.div_euclid(period)))
                    .filter(|[first, last]| first == last && first.abs() <= 2)
                    .map(|[periods, _]| periods as i8)
            }
        }
    }

    fn declare(&mut self, var: VarId, range: Option<Range>) {
        self.vars.entry(var).and_modify(|known| *known = None).or_insert(range);
    }

    /// Finds the ranges of the variables within these margins.
    pub(super) fn enter(&mut self, counts: &[u64], margins: &[[u32; 2]]) {
        let nest = &self.program.nest;
        let each = nest.levels.iter().zip(counts).zip(margins);
        let counters = each.map(|((level, &count), &[before, after])| {
            (level.counter, Some((before.into(), i128::from(count) - 1 - i128::from(after))))
        });
        self.vars = counters.collect();
        for block in nest.blocks() {
            each_stmt(block, &mut |stmt| match stmt {
                Stmt::Let(var, Some(value)) => self.declare(*var, self.of(value)),
                Stmt::For(it) => {
                    let bounds = self.of(&it.start).zip(self.of(&it.end));
                    let range = bounds.map(|(start, end)| (start.0, end.1 - 1));
                    self.declare(it.var, range.filter(|(low, high)| low <= high))
                }
                _ => {}
            });
        }
    }

    /// The answer to a question, unless the sizes alone decide it. Other sizes then need no other kernel.
    pub(super) fn lasting_answer(&self, expr: &Expr) -> Option<i8> {
        let varies = |it: &Expr| self.of(it).is_some_and(|(low, high)| low < high);
        self.answer(expr).filter(|_| expr.args.iter().any(varies))
    }
}
