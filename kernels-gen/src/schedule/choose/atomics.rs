//! Spares atomic updates their contention: blocks keep copies of small arrays, and warps add up what meets.

use super::Chooser;
use crate::{
    ir::{Binary, Reduce},
    program::{Expr, Home, Op, Stmt, VarId, each_stmt},
    schedule::Privatised,
    target::STATIC_SHARED_BYTES,
    types::Ty,
};

/// A copy pays for clearing and adding it up from this many iterations for each element on.
const ITERATIONS_EACH: u64 = 256;

/// The operator of `place = place op value`, if `place` is an element of the variable.
fn update_of(stmt: &Stmt, var: VarId) -> Option<(Binary, &Expr)> {
    let Stmt::Assign(place, value) = stmt else { return None };
    let Op::Binary(op) = value.op else { return None };
    let is_element = place.op == Op::Element && place.args[0].as_var() == Some(var);
    (is_element && value.args[0] == *place).then(|| (op, &place.args[1]))
}

impl Chooser<'_> {
    fn mentions(&self, var: VarId) -> usize {
        let mut count = 0;
        self.program.nest.each_expr(&mut |expr| {
            expr.each(&mut |part| count += usize::from(part.as_var() == Some(var)))
        });
        count
    }

    /// The private copy of an array that only takes atomic updates of one kind, whose old values nothing uses.
    fn copy_of_array(&self, id: usize) -> Option<Privatised> {
        let array = &self.program.arrays[id];
        let (var, scalar) =
            (array.pointer.filter(|_| array.home == Home::Captured)?, array.element.scalar()?);
        let mut ops = Vec::new();
        each_stmt(&self.program.nest.body, &mut |stmt| {
            if let Stmt::Atomic { op, place, old: None, .. } = stmt
                && matches!(place.op, Op::Load(access) if access.array == id)
            {
                ops.push(if *op == Binary::Sub { Binary::Add } else { *op });
            }
        });
        let (op, mut last) = (*ops.first()?, 0i64);
        let strides = array.strides.iter().map(|&stride| self.word(stride)).chain([Some(1)]);
        for (&extent, stride) in array.extents.iter().zip(strides) {
            last += (self.word(extent)? - 1) * stride.filter(|&stride| stride >= 0)?;
        }
        let high = last.min(self.findings.reach[id].written?.1);
        let suits = scalar.size() >= 4 && (scalar.is_integer() || op == Binary::Add);
        let is_alone = ops.iter().all(|other| *other == op) && ops.len() == self.mentions(var);
        // A length in the text would need a kernel for each.
        let len = u32::try_from(high).ok()?.checked_add(1)?.max(256).checked_next_power_of_two()?;
        (suits && is_alone).then_some(Privatised { var, op, scalar, len })
    }

    /// The private copy of a sum of integers into a fixed array, whose subscripts would put it in local memory.
    /// The order of additions does not show in integers.
    fn copy_of_reduction(&self, at: usize) -> Option<Privatised> {
        let reduction = &self.program.reductions[at];
        let var = reduction.accumulator;
        let Ty::Array(element, len) = &self.program.vars[var].ty else { return None };
        let scalar =
            element.scalar().filter(|it| it.is_integer() && (4..=8).contains(&it.size()))?;
        let (mut updates, mut is_scattered) = (0, false);
        each_stmt(&self.program.nest.body, &mut |stmt| {
            if let Some((Binary::Add | Binary::Sub, subscript)) = update_of(stmt, var) {
                (updates, is_scattered) =
                    (updates + 1, is_scattered || subscript.constant().is_none());
            }
        });
        (reduction.op == Reduce::Sum
            && *len > 4
            && is_scattered
            && 2 * updates == self.mentions(var))
        .then_some(Privatised { var, op: Binary::Add, scalar, len: *len as u32 })
    }

    pub(super) fn find_privatised(&mut self) {
        let arrays = (0..self.program.arrays.len()).filter_map(|id| self.copy_of_array(id));
        let arrays =
            arrays.filter(|copy| self.assumed_cells() >= ITERATIONS_EACH * u64::from(copy.len));
        let sums = (0..self.program.reductions.len()).filter_map(|at| self.copy_of_reduction(at));
        let (mut copies, mut bytes): (Vec<_>, _) = (sums.chain(arrays).collect(), 0);
        copies.retain(|copy| {
            let with = bytes + u64::from(copy.len) * copy.scalar.size() as u64;
            (with <= STATIC_SHARED_BYTES).then(|| bytes = with).is_some()
        });
        for copy in &copies {
            self.note(format!(
                "each block updates a copy of `{}` in shared memory",
                self.program.vars[copy.var].name
            ));
        }
        self.schedule.privatised = copies;
    }

    /// Finds the atomic additions at which neighbouring threads may well meet.
    pub(super) fn find_aggregated(&mut self) {
        let mut found = Vec::new();
        each_stmt(&self.program.nest.body, &mut |stmt| {
            let Stmt::Atomic { op: Binary::Add | Binary::Sub, place, old: None, .. } = stmt else {
                return;
            };
            let Some(access) = place.access().filter(|_| place.ty.size() >= 4) else { return };
            let pattern = self.findings.patterns[access.id].as_ref();
            let may_meet = pattern.is_none_or(|it| it.byte_steps[self.schedule.order[0]] == 0);
            // Shared memory adds integers quickly, however many threads meet.
            let pointer = self.program.arrays[access.array].pointer;
            let is_quick = place.scalar().is_integer()
                && self.schedule.privatised.iter().any(|it| Some(it.var) == pointer);
            found.extend((may_meet && !is_quick).then_some(access.id));
        });
        if !found.is_empty() {
            self.note("threads of a warp that add to one element add up first");
        }
        self.schedule.aggregated = found;
    }
}
