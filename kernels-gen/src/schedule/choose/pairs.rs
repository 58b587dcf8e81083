//! All pairs: each iteration walks the same partners, so a thread loads one for several points at once.
//!
//! A warp reads each partner from one address. What that costs is the way into its 32 registers, which is
//! no shorter from shared memory than from the cache.

use super::{
    Choice, Chooser, chooser,
    inner::{MAX_WEIGHT, MIN_THREADS, TILE_BYTES, WIDEST_WINDOW},
};
use crate::{
    analysis::AccessPattern,
    program::{For, Stmt, any_stmt},
    schedule::{
        RegisterTile, Request, Unrolled,
        cost::{is_long, weight},
        forms::Form,
        register_tiles,
    },
    target::WARP,
};

/// From this many partners on, their loads outweigh all else.
const MANY_PARTNERS: u64 = 32;
/// The greatest [`weight`] of a body, for each 4 bytes of a partner, at which loads take much of its time.
const WEIGHT_OF_A_LOAD: u64 = 48;

/// The ways to pair that a launch admits, each with about its time over that of the `plain` choice.
/// With `all`, also those that do not pay.
pub(in crate::schedule) fn pairings(
    form: &Form,
    plain: &Choice,
    request: &Request,
    all: bool,
) -> Vec<(Choice, f64)> {
    let mut chooser = chooser(form, plain, request);
    if form.findings.loops.is_empty() || !chooser.is_plain_box() {
        return Vec::new();
    }
    chooser.order_loops();
    let each = [4, 2].into_iter().filter_map(|points| {
        let time = chooser.time_of_pairs(points, all)?;
        let choice = Choice { paired: Some(points), is_eager: time.is_infinite(), ..plain.clone() };
        (all || time.is_finite()).then_some((choice, time))
    });
    each.collect()
}

impl Chooser<'_> {
    /// About the time with so many points a thread over that with one, if they can share their partners.
    fn time_of_pairs(&self, points: u32, is_eager: bool) -> Option<f64> {
        let (fastest, program) = (self.schedule.order[0], self.program);
        let is_walked = |it: &&AccessPattern| {
            it.loop_steps.first().is_some_and(|outermost| outermost.1 != 0)
                && (is_eager || it.trips >= MANY_PARTNERS)
        };
        let partners: Vec<_> = self.patterns().filter(is_walked).collect();
        // An operand that follows another loop makes it a contraction.
        let is_common =
            |it: &&AccessPattern| !it.gathers && it.byte_steps.iter().all(|&it| it == 0);
        // A filter that is too long for a window slides over its input, and its points share only the taps.
        let is_wide = self.inner_loops().iter().any(|it| self.steps(it) > WIDEST_WINDOW);
        let slides = |it: &&AccessPattern| is_wide && it.slides(fastest) && it.steps[fastest] == 1;
        let shares =
            partners.iter().any(is_common) && partners.iter().all(|it| is_common(it) || slides(it));
        shares.then_some(())?;
        let fits = register_tiles::held_bytes(program) * u64::from(points) <= TILE_BYTES;
        (fits && register_tiles::obstacle(program, [fastest; 2]).is_none()).then_some(())?;

        let (width, threads) = (self.extents[fastest], self.cells() / u64::from(points));
        let waste = width.next_multiple_of(u64::from(points * WARP)) as f64 / width as f64;
        let computes = |stmt: &Stmt| stmt.exprs().iter().any(|expr| expr.any(&is_long));
        let bytes: usize = partners.iter().map(|it| program.arrays[it.array].element.size()).sum();
        let is_light = (program.fast_math || !any_stmt(&program.nest.body, &computes))
            && weight(&program.nest.body, &|_| 1) <= WEIGHT_OF_A_LOAD * bytes.div_ceil(4) as u64;
        let is_long = partners.iter().any(|it| it.trips >= MANY_PARTNERS);
        Some(match threads {
            _ if threads < MIN_THREADS / 4 || !is_long => f64::INFINITY,
            MIN_THREADS.. if is_light => waste * (0.4 + 0.4 / f64::from(points)),
            _ => waste * 1.3,
        })
    }

    pub(super) fn pair(&mut self, points: u32) {
        let fastest = self.schedule.order[0];
        let warps = self.extents[fastest].div_ceil((points * WARP).into());
        self.extents[fastest] = warps * u64::from(WARP);
        let name = self.loop_name(fastest);
        self.note(format!(
            "{points} points of `{name}` a thread, which share the loads of their partners"
        ));
        let is_long = |it: &&For| self.steps(it) >= MANY_PARTNERS;
        let unrolled = self.inner_loops().into_iter().filter(is_long).filter_map(|it| {
            let fitting =
                MAX_WEIGHT / (weight(&it.body, &|it| self.steps(it)).max(1) * u64::from(points));
            let steps = 1 << fitting.min(16).checked_ilog2()?;
            Some(Unrolled { label: it.label, steps, whole: false })
        });
        self.schedule.unrolled = unrolled.collect();
        self.schedule.register_tile =
            Some(RegisterTile { levels: [fastest; 2], points: [points, 1] });
    }
}
