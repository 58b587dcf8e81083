//! Reductions into arrays whose length only a launch knows.
//!
//! The loop is linked for each length, as if the array were a fixed one that lies in memory. Its
//! terms are then grouped as those of any other reduction.

use super::{
    Linked, Linker, Placement, Refusal, Stop,
    layouts::Layout,
    values::{Value, View},
};
use crate::{
    ir::{self, Describe, Kind},
    program::Expr,
    types::{Rank, Shape, Ty},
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

impl Linker<'_> {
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
            let (file, line) = (self.current().description.file, self.line);
            return Err(Stop::Refusal(Refusal::OpaqueType(format!(
                "offload: warning: {file}:{line}: `{name}` has more than {LARGEST_SHARE} bytes or is not in standard layout, so this loop runs as written, on one core; for any order of the terms, use `atomic({name})` in place of its `reduction`"
            ))));
        };
        if *rank != Rank::Slice {
            self.reduced_extents
                .push((capture, extents.iter().map(|&it| Expr::usize(it)).collect()));
        }
        Ok(Some(Shape::Value(Ty::Array(element.clone().into(), extents.iter().product()))))
    }

    /// A thread's share of the reduction with this number.
    pub(super) fn accumulator(&self, at: usize) -> Value {
        let share = self.program.var(self.program.reductions[at].accumulator);
        let capture =
            self.current().unit.clauses.reductions.get(at).and_then(|it| capture_of(&it.target));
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
