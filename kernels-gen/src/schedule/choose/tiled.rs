//! The schedules that cut a box of iterations into tiles. Each is a candidate of its own.

use super::{Choice, Chooser, MAX_ITERATIONS, chooser};
use crate::{
    program::{Home, Stmt, any_stmt},
    schedule::{Plan, Request, Variant, forms::Form},
};

/// With fewer iterations, no tiling leaves blocks enough.
const MIN_CELLS: u64 = 1 << 17;

#[derive(Clone, Copy)]
pub(in crate::schedule) enum Tiling {
    /// Operands in shared memory, for this many points a thread along two loops.
    Shared([u32; 2]),
    /// Threads that march through this many iterations of the slowest loop.
    March(u32),
}

const TILINGS: [Tiling; 6] = [
    Tiling::Shared([8, 8]),
    Tiling::Shared([4, 8]),
    Tiling::Shared([4, 4]),
    Tiling::Shared([2, 2]),
    Tiling::March(16),
    Tiling::March(4),
];

impl Choice {
    pub(in crate::schedule) fn has_shared_tile(&self) -> bool {
        matches!(self.tiling, Some(Tiling::Shared(_)))
    }
}

/// The tilings that a launch admits, each with about its time over that of the `plain` choice.
/// With `all`, also those that do not pay.
pub(in crate::schedule) fn tilings(
    form: &Form,
    plain: &Choice,
    request: &Request,
    all: bool,
) -> Vec<(Choice, f64)> {
    let chooser = |choice| chooser(form, choice, request);
    if form.program.nest.levels.len() < 2
        || !chooser(plain).is_plain_box()
        || !all && chooser(plain).cells() < MIN_CELLS
    {
        return Vec::new();
    }
    let each = TILINGS.into_iter().filter_map(|tiling| {
        let (_, time) = chooser(plain).tiled(tiling)?;
        (all || time.is_finite()).then(|| (Choice { tiling: Some(tiling), ..plain.clone() }, time))
    });
    each.collect()
}

impl Chooser<'_> {
    /// Whether the iterations fill a box, run to their ends, and have no effect but their stores.
    pub(super) fn is_plain_box(&self) -> bool {
        let (program, nest) = (self.program, &self.program.nest);
        let is_plain = |stmt: &Stmt| match stmt {
            Stmt::Let(var, Some(value)) => !program.vars[*var].mutable && !value.loads(),
            _ => false,
        };
        let ends = |stmt: &Stmt| matches!(stmt, Stmt::Check(..) | Stmt::Continue(_));
        self.findings.counts.iter().all(Option::is_some)
            && self.findings.counts == self.findings.extents
            && self.cells() <= MAX_ITERATIONS
            && self.schedule.sharing.is_none()
            && nest.guard.is_none()
            && program.reductions.is_empty()
            && program.appends.is_empty()
            && program.arrays.iter().all(|it| !matches!(it.home, Home::Scratch(_)))
            && nest.levels.iter().all(|it| it.inside.iter().all(is_plain) && !it.count.loads())
            && !any_stmt(&nest.body, &ends)
            && self.is_regular()
    }

    /// The plan, if the tiling is legal, and its time as [`tilings`] gives it.
    pub(super) fn tiled(mut self, tiling: Tiling) -> Option<(Plan, f64)> {
        self.assume(self.cells() < 1 << 31);
        self.order_loops();
        let ([x, y], time) = match tiling {
            Tiling::Shared(points) => self.shared_tile(points)?,
            Tiling::March(steps) => self.march(steps)?,
        };
        self.schedule.threads = x * y;
        let (grid, block) = self.grid(Some([x, y, 1]), 0)?;
        self.add_addresses(false);
        self.report(false, false);
        let (implicit, values) = self.implicit.into_iter().unzip();
        let (assumptions, schedule) = (self.assumptions, self.schedule);
        let plan = Plan {
            variant: Variant { assumptions, schedule, implicit },
            values,
            grid,
            block,
            cells_in_a_block: None,
            mergeable: false,
            notes: self.notes,
            advice: Vec::new(),
        };
        Some((plan, time))
    }
}
