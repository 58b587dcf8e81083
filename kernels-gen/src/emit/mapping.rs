//! From a thread's position to the counters of its iterations.

use super::{Emitter, expr::Binds};
use crate::{
    ir::{Binary, Reduce},
    program::{Expr, Home, Stmt},
    schedule::{Extra, Mapping, Patch, Rows, SCAN_CELLS, addend},
    types::Scalar,
};

impl Emitter {
    /// The type of a thread's number.
    pub(super) fn index_type(&self) -> &'static str {
        if self.variant.narrow { "u32" } else { "u64" }
    }

    fn times(&self, first: &str, second: &str) -> String {
        if self.variant.narrow {
            format!("{first} * {second}")
        } else {
            format!("u64({first}) * {second}")
        }
    }

    fn thread(&self) -> String {
        format!("{} + threadIdx.x", self.times("blockIdx.x", "blockDim.x"))
    }

    /// The number of this thread and of all, or of warps if each shares an iteration.
    fn worker(&self) -> (String, String) {
        let all = self.times("gridDim.x", "blockDim.x");
        if self.lane.is_some() {
            (format!("({}) / 32", self.thread()), format!("{all} / 32"))
        } else {
            (self.thread(), all)
        }
    }

    /// The counter of a thread's first point along a loop.
    fn first_of_patch(&self, level: usize, position: &str) -> String {
        match self.variant.patch {
            Some(Patch { levels: [fastest, _], points: [across @ (2..), _] })
                if level == fastest =>
            {
                format!("rs::first_of<{across}>({position})")
            }
            Some(Patch { levels: [_, other], points: [_, down] }) if level == other => {
                format!("({position}) * {down}")
            }
            _ => position.to_owned(),
        }
    }

    /// Declares a loop's counter, or for a tile the counter of its first point.
    fn counter(&mut self, level: usize, position: &str) {
        let tile = self.variant.tile.clone().filter(|tile| tile.level == level);
        let mut value = match &tile {
            Some(tile) if position.contains(" + ") => format!("({position}) * {}", tile.points),
            Some(tile) => format!("{position} * {}", tile.points),
            None => self.first_of_patch(level, position),
        };
        if self.variant.lead && level == self.variant.order[0] {
            value += &format!(" - {}", self.extra(Extra::Lead));
        }
        let counter = self.program.nest.levels[level].counter;
        if tile.is_none() {
            return self.declare(counter, &value);
        }
        self.tile_start = self.names.fresh(&format!("first_{}", self.program.vars[counter].name));
        // With a lead the sum must wrap. Elsewhere that would hide which loads the points share.
        let ty = if level == self.variant.order[0] { self.index_type() } else { "usize" };
        self.line(format!("const {ty} {} = {value};", self.tile_start));
    }

    /// Declares the counters of `levels`, the fastest first, from the number of a cell.
    fn counters(&mut self, levels: &[usize], cell: &str) {
        let Some((&slowest, faster)) = levels.split_last() else { return };
        let mut rest = cell.to_owned();
        if !faster.is_empty() {
            rest = self.names.fresh("rest");
            self.line(format!("{} {rest} = {cell};", self.index_type()));
        }
        for &level in faster {
            let taken = format!("rs::take({rest}, {})", self.extra(Extra::Extent(level)));
            self.counter(level, &taken);
        }
        self.counter(slowest, &rest);
    }

    pub(super) fn in_range(&self, level: usize) -> Expr {
        let level = &self.program.nest.levels[level];
        self.program.var(level.counter).binary(Binary::Lt, &level.count)
    }

    /// Writes the heads of the first `levels` loops, as tests that end the iteration.
    fn heads(&mut self, levels: usize) {
        for level in 0..levels {
            self.require(&self.in_range(level));
            self.block(&self.program.nest.levels[level].inside.clone());
        }
    }

    fn guarded(&mut self, body: &[Stmt]) {
        self.program.nest.guard.clone().iter().for_each(|guard| self.require(guard));
        self.block(body);
    }

    /// Writes one iteration, once its counters are declared.
    pub(super) fn iteration(&mut self, body: &[Stmt]) {
        self.heads(self.program.nest.levels.len());
        self.guarded(body);
    }

    fn points(&mut self) {
        match self.variant.tile.clone() {
            Some(tile) => self.tile(&tile),
            None => self.iteration(&self.program.nest.body.clone()),
        }
    }

    /// Declares what each thread has for itself: its lane, and its share of the private vectors.
    fn own_things(&mut self) {
        if self.program.nest.has_vector_loop()
            && !matches!(self.variant.mapping, Mapping::Count { .. } | Mapping::Serial)
        {
            let lane = self.names.fresh("lane");
            self.line(format!("const u32 {lane} = threadIdx.x % 32;"));
            self.lane = Some(lane);
        }
        for (id, array) in self
            .program
            .arrays
            .clone()
            .iter()
            .enumerate()
            .filter(|(_, array)| matches!(array.home, Home::Scratch(_)))
        {
            let (Some(base), stride) = (array.pointer, array.strides[0]) else { continue };
            let line = format!(
                "{}* const {} = {} + ({});",
                self.ty(&array.element),
                self.var(base),
                self.extra(Extra::Scratch(id)),
                self.thread()
            );
            self.line(line);
            let line = format!(
                "const {} {} = gridDim.x * blockDim.x;",
                if self.variant.narrow { "int" } else { "isize" },
                self.var(stride)
            );
            self.line(line);
        }
    }

    pub(super) fn mapping(&mut self) {
        self.own_things();
        self.block(&self.program.nest.setup.clone());
        if let Mapping::Count { rows } = self.variant.mapping {
            return self.count(rows);
        }
        self.begin_reductions();
        let tallies = self.tallying(Self::iterations);
        self.finish_reductions(&tallies);
    }

    fn iterations(&mut self) {
        let (order, label, (worker, workers)) =
            (self.variant.order.clone(), self.program.nest.label, self.worker());
        match self.variant.mapping {
            Mapping::Line => {
                self.position = format!("u64({worker})");
                self.counters(&order, &worker);
                self.points();
            }
            Mapping::Looped => {
                let (cell, cells) = (self.names.fresh("cell"), self.extra(Extra::Cells));
                self.position = format!("u64({cell})");
                let head = format!(
                    "for ({} {cell} = {worker}; {cell} < {cells}; {cell} += {workers})",
                    self.index_type()
                );
                self.target(label, Some(&head), |this| {
                    this.counters(&order, &cell);
                    this.points();
                });
            }
            Mapping::Grid { third_first, folded } => {
                self.grid(
                    &order,
                    if third_first { ["y", "z", "x"] } else { ["x", "y", "z"] },
                    folded,
                );
                self.points();
            }
            Mapping::Scan => self.scan(&order),
            Mapping::Ragged { rows } | Mapping::Count { rows } => self.ragged(rows),
            Mapping::Serial => self.serial(),
        }
    }

    fn grid(&mut self, order: &[usize], axes: [&str; 3], folded: bool) {
        let [mut across, mut down] = [(0, "x"), (1, "y")].map(|(at, axis)| {
            format!(
                "{} + threadIdx.{axis}",
                self.times(&format!("blockIdx.{}", axes[at]), &format!("blockDim.{axis}"))
            )
        });
        if folded {
            let [rows, base, slope, width] =
                [Extra::FoldRows, Extra::FoldBase, Extra::FoldSlope, Extra::FoldWidth]
                    .map(|extra| self.extra(extra));
            let [x, y, mirrored] =
                ["across", "down", "mirrored"].map(|name| self.names.fresh(name));
            let points = self
                .variant
                .tile
                .as_ref()
                .filter(|tile| tile.level == order[0])
                .map_or(String::new(), |tile| format!(" * {}", tile.points));
            self.line("// Past the end of its row, a thread takes the triangle's complementary row, backwards.");
            self.line(format!("const u32 {x} = {across}, {y} = {down};"));
            self.line(format!(
                "const bool {mirrored} = int({x}{points}) >= {base} + {slope} * int({y});"
            ));
            self.line(format!("if ({x} >= {width} || 2 * {y} + {mirrored} >= {rows}) return;"));
            (across, down) = (
                format!("({mirrored} ? {width} - 1 - {x} : {x})"),
                format!("{mirrored} ? {rows} - 1 - {y} : {y}"),
            );
        }
        self.counter(order[0], &across);
        self.counter(order[1], &down);
        self.counters(&order[2..], &format!("blockIdx.{}", axes[2]));
    }

    /// Writes a loop over the cells of a scanning thread. `write` gets the names of the step and the cell.
    fn scanned_cells(&mut self, tile: &str, write: impl FnOnce(&mut Self, &str, &str)) {
        let [step, cell] = ["step", "cell"].map(|name| self.names.fresh(name));
        self.line("#pragma unroll");
        self.braces(format!("for (u32 {step} = 0; {step} < {SCAN_CELLS}; ++{step})"), |this| {
            this.line(format!("const {} {cell} = ({tile} * blockDim.x + threadIdx.x / 32 * 32) * {SCAN_CELLS} + {step} * 32 + threadIdx.x % 32;", this.index_type()));
            write(this, &step, &cell);
        });
    }

    /// Declares a scan's tile and the array of its thread's sums.
    fn begin_scan(&mut self, ty: &str) -> [String; 3] {
        let ([tile, sums], tiles) =
            (["tile", "sums"].map(|name| self.names.fresh(name)), self.extra(Extra::Tiles));
        self.line(format!("const {} {tile} = rs::next_tile({tiles});", self.index_type()));
        self.line(format!("{ty} {sums}[{SCAN_CELLS}];"));
        [tile, sums, tiles]
    }

    fn scan(&mut self, order: &[usize]) {
        let Some((at, scan)) = self
            .program
            .reductions
            .iter()
            .cloned()
            .enumerate()
            .find(|(_, reduction)| reduction.scan)
        else {
            return;
        };
        let (ty, zero, label) =
            (self.ty(&scan.ty), self.identity(Reduce::Sum, &scan.ty), self.program.nest.label);
        let ([tile, sums, tiles], dry) =
            (self.begin_scan(&ty), addend(&self.program).unwrap_or_default());
        let run = |this: &mut Self, cell: &str, start: &str, body: &[Stmt]| {
            this.declare(scan.accumulator, start);
            this.position = format!("u64({cell})");
            this.target(label, None, |this| {
                this.counters(order, cell);
                this.iteration(body);
            });
        };
        self.line("// First without effects, to learn what each iteration adds.");
        self.silent = true;
        self.scanned_cells(&tile, |this, step, cell| {
            run(this, cell, &zero, &dry);
            let sum = this.var(scan.accumulator);
            this.line(format!("{sums}[{step}] = {sum};"));
        });
        self.silent = false;
        let (start, result, exact) = (
            self.expr(&scan.start),
            self.extra(Extra::Result(at)),
            scan.ty.scalar().is_some_and(Scalar::is_integer),
        );
        self.line(format!(
            "rs::scan<{ty}>({sums}, {tiles}, {tile}, {start}, {zero}, {exact}, {result});"
        ));
        self.scanned_cells(&tile, |this, step, cell| {
            run(this, cell, &format!("{sums}[{step}]"), &this.program.nest.body.clone())
        });
    }

    fn serial(&mut self) {
        let scans: Vec<_> = self
            .program
            .reductions
            .iter()
            .cloned()
            .enumerate()
            .filter(|(_, reduction)| reduction.scan)
            .collect();
        self.braces("if (threadIdx.x == 0)", |this| {
            scans.iter().for_each(|(_, scan)| {
                this.block(&[Stmt::Let(scan.accumulator, Some(scan.start.clone()))])
            });
            this.target(this.program.nest.label, None, |this| {
                this.block(&this.program.nest.body.clone())
            });
            for (at, scan) in &scans {
                let line = format!(
                    "*{} = {};",
                    this.extra(Extra::Result(*at)),
                    this.var(scan.accumulator)
                );
                this.line(line);
            }
        });
    }

    /// Writes the heads of a row's loops and what its cells share, and returns the counts of its inner loops.
    fn row(&mut self, rows: usize, row: &str, split: &Rows, may_be_empty: bool) -> Vec<Expr> {
        self.counters(&(0..rows).rev().collect::<Vec<_>>(), row);
        for level in 0..rows {
            // A row that has cells is in range.
            if may_be_empty {
                self.require(&self.in_range(level));
            }
            self.block(&self.program.nest.levels[level].inside.clone());
        }
        let counts: Vec<Expr> =
            self.program.nest.levels[rows..].iter().map(|level| level.count.clone()).collect();
        for (count, shared) in counts.iter().zip(&split.of_row) {
            if may_be_empty && !shared.is_empty() {
                self.require(&count.binary(Binary::Ne, &Expr::usize(0)));
            }
            self.block(shared);
        }
        counts
    }

    fn count(&mut self, rows: usize) {
        let ([tile, sums, tiles], split) =
            (self.begin_scan("u64"), Rows::of(&self.program.nest, rows));
        let (first, all) = (self.extra(Extra::First), self.extra(Extra::Cells));
        self.scanned_cells(&tile, |this, step, row| {
            this.line(format!("{sums}[{step}] = 0;"));
            this.target(this.program.nest.label, None, |this| {
                let leave = this.jump(this.program.nest.label, false);
                this.line(format!("if ({row} >= {all}) {leave}"));
                let cells = this
                    .row(rows, row, &split, true)
                    .iter()
                    .fold(Expr::usize(1), |cells, count| cells.times(count));
                let cells = this.expr(&cells);
                this.line(format!("{sums}[{step}] = {cells};"));
            });
        });
        self.line(format!("rs::scan<u64>({sums}, {tiles}, {tile}, 0, 0, true, {first} + {all});"));
        let hint = self.extra(Extra::Hint);
        self.line(format!(
            "if ({tile} == gridDim.x - 1 && threadIdx.x == 0) *{hint} = {first}[{all}];"
        ));
        self.scanned_cells(&tile, |this, step, row| {
            this.line(format!("if ({row} < {all}) {first}[{row}] = {sums}[{step}];"))
        });
    }

    fn ragged(&mut self, rows: usize) {
        let (split, (worker, workers)) = (Rows::of(&self.program.nest, rows), self.worker());
        let ([cell, row, within], first, all) = (
            ["cell", "row", "within"].map(|name| self.names.fresh(name)),
            self.extra(Extra::First),
            self.extra(Extra::Cells),
        );
        self.position = cell.clone();
        let head =
            format!("for (u64 {cell} = {worker}; {cell} < {first}[{all}]; {cell} += {workers})");
        self.target(self.program.nest.label, Some(&head), |this| {
            this.line(format!(
                "const {0} {row} = rs::row_of<{0}>({first}, {all}, {cell});",
                this.index_type()
            ));
            let counts = this.row(rows, &row, &split, false);
            this.line(format!("u64 {within} = {cell} - {first}[{row}];"));
            for (at, count) in counts.iter().enumerate().rev() {
                let value = if at == 0 {
                    within.clone()
                } else {
                    format!("rs::take({within}, {})", this.operand(count, Binds::Select, true))
                };
                this.declare(this.program.nest.levels[rows + at].counter, &value);
            }
            this.block(&split.of_cell);
            this.guarded(&this.program.nest.body.clone());
        });
    }
}
