//! Which arrays the CUDA compiler is told are aligned, so that it joins accesses to neighbouring numbers.

use super::{Chooser, LIGHT_WORK, PACK};
use crate::{
    ir::Binary,
    program::{ArrayId, Expr, Home, Op, Stmt, any_stmt},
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
    fn fills_wider(&self, id: ArrayId, is_large: bool) -> bool {
        let (variant, element) = (&self.schedule.variant, &self.program.arrays[id].element);
        let tile = variant.tile.as_ref().filter(|it| it.level == variant.order[0] && !variant.lead);
        let bytes = element.size() as u128 * tile.map_or(1, |tile| u128::from(tile.points));
        let is_wider = |step: u128| {
            let wider = 2 * element.align() as u128;
            wider <= PACK.into() && bytes.wrapping_mul(step).is_multiple_of(wider)
        };
        let own = self.motions().filter(|motion| motion.array == id);
        let mut steps = own.map(|motion| motion.steps[variant.order[0]].unsigned_abs());
        // The launches of a smaller loop share a schedule, wherever their arrays of plain numbers lie.
        element.size() > element.align() && is_wider(1)
            || is_large && steps.any(|step| step > 1 && is_wider(step) && self.is_factor(step))
    }

    /// Whether a thread needs its loads moved above its stores. NVRTC 13.0 no longer does so for an
    /// array that it has been told anything about.
    fn loads_ahead(&self) -> bool {
        let variant = &self.schedule.variant;
        let stores_in_loop = |stmt: &Stmt| {
            matches!(stmt, Stmt::For(_) | Stmt::Loop(..))
                && stmt.blocks().iter().any(|block| any_stmt(block, &Stmt::stores))
        };
        variant.tile.as_ref().is_some_and(|tile| tile.level != variant.order[0])
            || self.findings.work > LIGHT_WORK && any_stmt(&self.program.nest.body, &stores_in_loop)
    }

    pub(super) fn find_packed_arrays(&mut self, is_large: bool) {
        let loads_ahead = self.loads_ahead();
        let is_packed = |&id: &ArrayId| {
            let array = &self.program.arrays[id];
            let address = array.pointer.and_then(|var| self.word(var));
            array.home == Home::Captured
                && address.is_some_and(|address| (address as u64).is_multiple_of(PACK))
                && !self.schedule.variant.aligned.contains(&id)
                && (array.written || !loads_ahead)
                && self.fills_wider(id, is_large)
        };
        self.schedule.variant.packed = (0..self.program.arrays.len()).filter(is_packed).collect();
        for id in self.schedule.variant.packed.clone() {
            let name = &self.program.arrays[id].name;
            self.note(format!("neighbouring numbers of `{name}` can move in one access"));
        }
    }
}
