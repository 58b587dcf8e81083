//! Which arrays the CUDA compiler is told are aligned, so that it joins accesses to neighbouring numbers.

use super::{Chooser, LIGHT_WORK};
use crate::{
    ir::Binary,
    program::{ArrayId, Expr, Home, Op, Stmt, any_stmt},
    target::PACK_BYTES,
};

impl Chooser<'_> {
    /// Whether the text multiplies by this number, so that the compiler sees the multiples.
    fn is_factor(&self, step: u128) -> bool {
        let is_product = |part: &Expr| {
            part.op == Op::Binary(Binary::Mul)
                && part.args.iter().any(|it| it.constant().map(i128::unsigned_abs) == Some(step))
        };
        let mut found = false;
        self.program.nest.each_expr(&mut |expr| found |= expr.any(&is_product));
        found
    }

    /// Whether a thread's structs, or its short run of numbers, fill wider accesses than one number does.
    fn fills_wider(&self, id: ArrayId, is_large: bool, is_peeled: bool) -> bool {
        let (schedule, element) = (&self.schedule, &self.program.arrays[id].element);
        let tile =
            schedule.coarsen.as_ref().filter(|it| it.level == schedule.order[0] && !is_peeled);
        let bytes = element.size() as u128 * tile.map_or(1, |tile| u128::from(tile.points));
        let is_wider = |step: u128| {
            let wider = 2 * element.align() as u128;
            wider <= PACK_BYTES.into() && bytes.wrapping_mul(step).is_multiple_of(wider)
        };
        let own = self.patterns().filter(|pattern| pattern.array == id);
        let mut steps = own.map(|pattern| pattern.steps[schedule.order[0]].unsigned_abs());
        // The launches of a smaller loop share a schedule, wherever their arrays of plain numbers lie.
        element.size() > element.align() && is_wider(1)
            || is_large && steps.any(|step| step > 1 && is_wider(step) && self.is_factor(step))
    }

    /// Whether a thread needs its loads moved above its stores. NVRTC 13.0 no longer does so for an
    /// array that it has been told anything about.
    fn loads_ahead(&self) -> bool {
        let schedule = &self.schedule;
        let stores_in_loop = |stmt: &Stmt| {
            matches!(stmt, Stmt::For(_) | Stmt::Loop(..))
                && stmt.blocks().iter().any(|block| any_stmt(block, &Stmt::stores))
        };
        schedule.coarsen.as_ref().is_some_and(|tile| tile.level != schedule.order[0])
            || self.findings.work > LIGHT_WORK && any_stmt(&self.program.nest.body, &stores_in_loop)
    }

    pub(super) fn find_packed_arrays(&mut self, is_large: bool, is_peeled: bool) {
        let loads_ahead = self.loads_ahead();
        let is_packed = |&id: &ArrayId| {
            let array = &self.program.arrays[id];
            let address = array.pointer.and_then(|var| self.word(var));
            let starts_aligned = match array.home {
                Home::Captured => address.is_some_and(|it| (it as u64).is_multiple_of(PACK_BYTES)),
                Home::InTable => array.read && self.request.has_packed_tables,
                _ => false,
            };
            starts_aligned
                && !self.assumptions.aligned.contains(&id)
                && (array.written || !loads_ahead)
                && self.fills_wider(id, is_large, is_peeled)
        };
        self.assumptions.packed = (0..self.program.arrays.len()).filter(is_packed).collect();
        for id in self.assumptions.packed.clone() {
            let name = &self.program.arrays[id].name;
            self.note(format!("neighbouring numbers of `{name}` can move in one access"));
        }
    }
}
