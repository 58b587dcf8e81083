//! Reductions into arrays whose length only a launch knows.
//!
//! The loop is linked for each length, as if the array were a fixed one that lies in memory. Its
//! terms are then grouped as those of any other reduction. An array that is too large for that is updated
//! atomically, where the order of the terms cannot show.

use super::{
    Linked, Linker, Placement, Stop,
    layouts::Layout,
    values::{Value, View},
};
use crate::{
    ir::{self, Binary, Describe, Kind, Reduce},
    program::{Expr, Stmt, any_stmt},
    types::{Rank, Scalar, Shape, Ty},
};

/// The most bytes of such an array, of which each thread has a share of its own.
const LARGEST_SHARE: usize = 32 << 10;

/// An array that a loop reduces into, as one launch has it.
#[derive(Clone, Debug, PartialEq)]
pub struct ReducedArray {
    /// Which of the captures it is.
    pub capture: usize,
    /// Its extents, if its elements follow each other row by row and are few enough for a share.
    pub extents: Option<Vec<usize>>,
}

impl ReducedArray {
    /// The capture with this number, whose elements have `size` bytes.
    pub fn new(capture: usize, extents: &[usize], strides: &[isize], size: usize) -> Self {
        let len = extents.iter().zip(strides).rev().try_fold(1, |len, (&extent, &stride)| {
            (extent <= 1 || stride == len as isize).then_some(len * extent)
        });
        let fits = len.is_some_and(|len| len * size <= LARGEST_SHARE);
        Self { capture, extents: fits.then(|| extents.into()) }
    }
}

/// The capture that is all of a reduction's target.
fn capture_of(target: &ir::Expr) -> Option<usize> {
    match &target.kind {
        Kind::Capture(at) => Some(*at),
        Kind::Deref(pointer) => capture_of(pointer),
        _ => None,
    }
}

/// The captures of a loop that are arrays of a run-time length, and the targets of reductions.
pub fn reduced_arrays(describe: Describe, shapes: &[Shape]) -> Vec<usize> {
    let unit = ir::Unit::decode(describe().ir);
    let captures = unit.clauses.reductions.iter().filter_map(|it| capture_of(&it.target));
    captures.filter(|&at| matches!(shapes[at], Shape::Array { .. })).collect()
}

/// The type of the numbers in a number, or in fixed arrays of them.
fn number_in(element: &Ty) -> Option<Scalar> {
    match element {
        Ty::Array(inner, _) => number_in(inner),
        other => other.scalar(),
    }
}

impl<'a> Linker<'a> {
    /// The fixed array that stands for a capture, if the loop reduces into that.
    pub(super) fn as_fixed_array(
        &mut self,
        (capture, name): (usize, &str),
        shape: &Shape,
        placement: &Placement,
    ) -> Linked<Option<Shape>> {
        let reduced = placement.reduced.iter().find(|it| it.capture == capture);
        let (Some(reduced), Shape::Array { element, rank }) = (reduced, shape) else {
            return Ok(None);
        };
        let Some(extents) = &reduced.extents else {
            self.update_in_place((capture, name), element)?;
            return Ok(None);
        };
        if *rank != Rank::Slice {
            self.reduced_extents
                .push((capture, extents.iter().map(|&it| Expr::usize(it)).collect()));
        }
        Ok(Some(Shape::Value(Ty::Array(element.clone().into(), extents.iter().product()))))
    }

    /// Has the reduction into a capture update the array itself, if the order of its terms cannot show.
    fn update_in_place(&mut self, (capture, name): (usize, &str), element: &Ty) -> Linked<()> {
        let clauses = &self.current().unit.clauses;
        let at = clauses.reductions.iter().position(|it| capture_of(&it.target) == Some(capture));
        let op = at.map(|at| clauses.reductions[at].op).filter(|_| number_in(element).is_some());
        let op = op.filter(|_| clauses.selections.is_empty());
        let suits = |&at: &usize| match (clauses.reductions[at].op, number_in(element)) {
            (Reduce::Product, _) | (_, None) => false,
            (Reduce::Sum, Some(number)) => !number.is_float() || clauses.fast_math,
            _ => true,
        };
        let at = at.filter(suits).filter(|_| clauses.selections.is_empty());
        self.in_place.push((at.ok_or_else(|| self.too_large(name, op))?, name.into()));
        (self.program.as_written, self.program.has_no_copy) =
            (Some("it reduces into a large array"), true);
        Ok(())
    }

    /// Gives up the loop. `op` is its operator, if atomic updates of numbers could stand for that.
    fn too_large(&self, name: &str, op: Option<Reduce>) -> Stop {
        let written = |update: &str| format!("write each update as `{name}[k] {update}`");
        let help = match op {
            Some(Reduce::Sum) => format!(
                "for any order of the terms, use `atomic({name})` in place of its `reduction`, with `+=` or `-=`"
            ),
            Some(Reduce::Min) => written(&format!("= {name}[k].min(x)")),
            Some(Reduce::Max) => written(&format!("= {name}[k].max(x)")),
            Some(Reduce::And) => written("&= x"),
            Some(Reduce::Or) => written("|= x"),
            Some(Reduce::Xor) => written("^= x"),
            Some(Reduce::Product | Reduce::Compared(_)) | None => {
                "reduce into smaller slices of it, with a loop for each".into()
            }
        };
        self.as_written(&format!(
            "`{name}` has more than {LARGEST_SHARE} bytes or is not in standard layout; {help}"
        ))
    }

    /// Whether the two sides of an assignment are those of `a[k] = a[k] + x` or `a[k] = a[k] - x`, for an array
    /// that is updated in place. Lowering has checked that both name one element.
    pub(super) fn adds_in_place(&self, [place, value]: &[ir::Expr; 2]) -> bool {
        let (Kind::Accumulator(at), Kind::Binary(Binary::Add | Binary::Sub, operands, _)) =
            (&place.root().kind, &value.kind)
        else {
            return false;
        };
        self.reduction_number(*at).is_none()
            && matches!(operands[0].root().kind, Kind::Accumulator(own) if own == *at)
    }

    /// Links the right side of such an assignment as the whole update.
    pub(super) fn add_in_place(&mut self, sum: &'a ir::Expr) -> Linked {
        let Kind::Binary(op, operands, callee) = &sum.kind else { unreachable!("it is a sum") };
        self.atomic_update(*op, operands, false, true, *callee)
    }

    /// Gives up a loop that does more to such an array than to update it by the clause's operator.
    pub(super) fn review_updates_in_place(&self) -> Linked<()> {
        for (at, name) in &self.in_place {
            let op = self.current().unit.clauses.reductions[*at].op;
            let ops: &[Binary] = match op {
                Reduce::Sum => &[Binary::Add, Binary::Sub],
                Reduce::Product | Reduce::Compared(_) => &[],
                Reduce::Min => &[Binary::Min],
                Reduce::Max => &[Binary::Max],
                Reduce::And => &[Binary::BitAnd],
                Reduce::Or => &[Binary::BitOr],
                Reduce::Xor => &[Binary::BitXor],
            };
            let is_its = |part: &Expr| {
                part.access().is_some_and(|it| self.program.arrays[it.array].name == *name)
            };
            let is_plain_use = |stmt: &Stmt| match stmt {
                Stmt::Atomic { op, place, value, .. } => {
                    is_its(place) && !ops.contains(op) || value.any(&is_its)
                }
                Stmt::Lend(..) => false,
                _ => stmt.exprs().iter().any(|it| it.any(&is_its)),
            };
            // An atomic update would be checked for overflow.
            let wraps = self.wrapped.iter().any(|it| it.any(&is_its));
            if wraps || any_stmt(&self.program.nest.body, &is_plain_use) {
                return Err(self.too_large(name, (!wraps).then_some(op)));
            }
        }
        Ok(())
    }

    /// The program's number for the reduction that has this one among the clauses, unless it updates in place.
    pub(super) fn reduction_number(&self, at: usize) -> Option<usize> {
        let before = self.in_place.iter().filter(|it| it.0 < at).count();
        self.in_place.iter().all(|it| it.0 != at).then(|| at - before)
    }

    /// A thread's share of the reduction with this number.
    pub(super) fn accumulator(&self, at: usize) -> Value {
        let capture =
            self.current().unit.clauses.reductions.get(at).and_then(|it| capture_of(&it.target));
        let Some(number) = self.reduction_number(at) else {
            return self.captures[capture.expect("it is a whole capture")].clone();
        };
        let share = self.program.var(self.program.reductions[number].accumulator);
        match self
            .reduced_extents
            .iter()
            .find(|it| Some(it.0) == capture)
            .zip(View::of_fixed(&share))
        {
            Some(((_, extents), flat)) => Value::View(View::over(Layout::row_major(extents), flat)),
            None => Value::Data(share),
        }
    }
}
