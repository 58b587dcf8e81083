//! Spares atomic updates their contention: blocks keep copies of small arrays, and warps add up what meets.

use super::Chooser;
use crate::{
    ir::{Binary, Reduce},
    program::{Expr, Home, Op, Stmt, VarId, each_stmt},
    schedule::Privatised,
    target::{MAX_STATIC_BYTES, MAX_THREADS, SPARE_SHARED_BYTES, STATIC_SHARED_BYTES},
    types::{Scalar, Ty},
};

/// A copy pays for clearing and adding it up from this many updates for each element on.
const UPDATES_EACH: u64 = 256;
/// The most bytes of one copy that has the block's dynamic shared memory to itself.
const MAX_BYTES: u64 = 128 << 10;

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
        let pays = |id: usize, copy: &Privatised| {
            let trips = self.patterns().filter(|it| it.array == id).map(|it| it.trips).max();
            self.assumed_cells().saturating_mul(trips.unwrap_or(1))
                >= UPDATES_EACH * u64::from(copy.len)
        };
        let arrays = (0..self.program.arrays.len())
            .filter_map(|id| self.copy_of_array(id).filter(|copy| pays(id, copy)));
        let is_shared = self.schedule.sharing.is_some();
        let sums = (0..self.program.reductions.len()).filter(|_| !is_shared);
        let sums = sums.filter_map(|at| self.copy_of_reduction(at));
        let (mut copies, mut bytes): (Vec<_>, _) = (sums.chain(arrays).collect(), 0);
        // Threads that share or refill have declared their part of the shared memory already.
        let is_alone = !is_shared && self.schedule.refill.is_none();
        let room = if is_alone { STATIC_SHARED_BYTES } else { SPARE_SHARED_BYTES };
        let may_widen =
            is_alone && self.request.block.is_none() && self.program.reductions.is_empty();
        let most = MAX_BYTES.min(self.request.target.shared_bytes.into());
        if let [only] = &copies[..]
            && may_widen
            && (MAX_STATIC_BYTES + 1..=most).contains(&only.bytes())
        {
            self.schedule.threads = MAX_THREADS;
        } else {
            copies.retain(|copy| {
                let with = bytes + copy.bytes();
                (with <= room).then(|| bytes = with).is_some()
            });
        }
        for copy in &copies {
            self.note(format!(
                "each block updates a copy of `{}` in shared memory",
                self.program.vars[copy.var].name
            ));
        }
        self.schedule.privatised = copies;
    }

    /// Whether an atomic update is of an integer in shared memory, which is quick however many threads meet.
    pub(super) fn is_quick(&self, place: &Expr) -> bool {
        let pointer = place.access().and_then(|it| self.program.arrays[it.array].pointer);
        place.ty.scalar().is_some_and(Scalar::is_integer)
            && self.schedule.privatised.iter().any(|it| Some(it.var) == pointer)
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
            found.extend((may_meet && !self.is_quick(place)).then_some(access.id));
        });
        if !found.is_empty() {
            self.note("threads of a warp that add to one element add up first");
        }
        self.schedule.aggregated = found;
    }
}
