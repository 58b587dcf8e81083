//! Several points for one thread: all their loads first, and the edges one point at a time.

use super::Emitter;
use crate::{
    program::{Expr, Stmt},
    schedule::{Stages, Tile, keep_needed, take_first_checks},
    types::Ty,
};
use std::collections::HashSet;

impl Emitter {
    /// The `let`s of the header, and of the top of the body if `with_body`, that `users` need.
    fn lets_for(&self, users: &[&Expr], with_body: bool) -> Vec<Stmt> {
        let nest = &self.program.nest;
        let body = nest.body.iter().filter(|stmt| with_body && matches!(stmt, Stmt::Let(..)));
        let (mut lets, mut needed) = (
            nest.levels.iter().flat_map(|level| &level.inside).chain(body).cloned().collect(),
            HashSet::new(),
        );
        users.iter().for_each(|user| user.each(&mut |part| needed.extend(part.as_var())));
        keep_needed(&mut [&mut lets], &needed);
        lets
    }

    /// Writes a loop over the points, in which the tile's counter is declared.
    fn each_point(
        &mut self,
        tile: &Tile,
        point: &str,
        unrolled: bool,
        write: impl FnOnce(&mut Self),
    ) {
        self.line(if unrolled { "#pragma unroll" } else { "#pragma unroll 1" });
        let head = format!("for (u32 {point} = 0; {point} < {}; ++{point})", tile.points);
        self.target(self.program.nest.label, Some(&head), |this| {
            this.declare(
                this.program.nest.levels[tile.level].counter,
                &format!("{} + {point}", this.tile_start),
            );
            write(this);
        });
    }

    /// Moves packs between memory and their registers, at the address of the first point.
    fn packs(&mut self, tile: &Tile, packs: &[(Expr, Expr)], stores: bool) {
        if packs.is_empty() {
            return;
        }
        self.braces("", |this| {
            this.declare(this.program.nest.levels[tile.level].counter, &this.tile_start.clone());
            this.block(
                &this.lets_for(&packs.iter().map(|(access, _)| access).collect::<Vec<_>>(), true),
            );
            for (access, registers) in packs {
                let (pack, at, registers) = (
                    format!("rs::Pack<{}, {}>", this.ty(&access.ty), tile.points),
                    this.place(access),
                    this.expr(registers.root()),
                );
                this.line(if stores {
                    format!("*({pack}*)&{at} = {registers};")
                } else if this.must_be_fresh(access) {
                    format!("{registers} = rs::fresh(*(const {pack}*)&{at});")
                } else {
                    format!("{registers} = *(const {pack}*)&{at};")
                });
            }
        });
    }

    pub(super) fn tile(&mut self, tile: &Tile) {
        let (body, point) =
            (self.program.nest.body.clone(), self.program.add_var("point", Ty::USIZE, false));
        self.var_names.push(None);
        let (point_name, inside, point) =
            (self.var(point), self.names.fresh("inside"), self.program.var(point));
        self.line(format!("u32 {inside} = 0;"));
        self.each_point(tile, &point_name, true, |this| {
            this.iteration(&[]);
            this.line(format!("++{inside};"));
        });
        let mut may_fail = false;
        self.braces(format!("if ({inside} == {})", tile.points), |this| {
            may_fail = this.whole_tile(tile, &body, &point, &inside)
        });
        let otherwise =
            if may_fail { String::new() } else { self.lines.pop().unwrap_or_default() + " else " };
        self.braces(format!("{otherwise}if ({inside} > 0)"), |this| {
            this.each_point(tile, &point_name, false, |this| this.iteration(&body))
        });
    }

    /// Writes an unrolled loop over the points, all of which are in range.
    fn all_points(&mut self, tile: &Tile, point: &str, body: &[Stmt], last: Option<String>) {
        let mut used = Vec::new();
        crate::program::each_stmt(body, &mut |stmt| used.extend(stmt.exprs()));
        let header = self.lets_for(&used, false);
        self.each_point(tile, point, true, |this| {
            this.block(&header);
            this.block(body);
            this.lines.extend(last);
        });
    }

    /// Says whether it leaves the points to the loop for edges if one fails a check. It then counts
    /// `inside` down to zero if none does.
    fn whole_tile(&mut self, tile: &Tile, body: &[Stmt], point: &Expr, inside: &str) -> bool {
        let stages = Stages::of_tile(&self.program, body);
        let is_pack =
            |access: &Expr| access.access().is_some_and(|access| tile.packs.contains(&access.id));
        // The compiler itself moves the loads of an array that nothing writes, and shares those that repeat.
        let is_written = |this: &Self, load: &Expr| {
            load.access().is_some_and(|access| this.program.arrays[access.array].written)
        };
        let wanted: Vec<&Expr> =
            stages.loads.iter().filter(|load| is_pack(load) || is_written(self, load)).collect();
        let loads: Vec<_> = wanted
            .into_iter()
            .map(|load| {
                (load.clone(), self.stage(load, "in", tile.points, is_pack(load)).element(point))
            })
            .collect();
        let stores: Vec<_> = stages
            .stores
            .iter()
            .filter(|store| is_pack(store))
            .map(|store| {
                (store.clone(), self.stage(store, "out", tile.points, true).element(point))
            })
            .collect();
        let (packed, single): (Vec<_>, Vec<_>) =
            loads.iter().cloned().partition(|(load, _)| is_pack(load));
        let point_name = self.expr(point);
        self.packs(tile, &packed, false);
        if !single.is_empty() {
            self.each_point(tile, &point_name, true, |this| {
                this.block(
                    &this.lets_for(&single.iter().map(|(load, _)| load).collect::<Vec<_>>(), true),
                );
                this.block(
                    &single
                        .iter()
                        .map(|(load, registers)| Stmt::Assign(registers.clone(), load.clone()))
                        .collect::<Vec<_>>(),
                );
            });
        }
        let mut body = stages.with_loads(&self.program, body, &loads);
        let checks = take_first_checks(&mut body);
        for (store, registers) in &stores {
            let last = body.iter_mut().rev().find_map(|stmt| {
                if let Stmt::Assign(place, _) = stmt {
                    Some(place).filter(|place| **place == *store)
                } else {
                    None
                }
            });
            last.into_iter().for_each(|place| *place = registers.clone());
        }
        let finish = |this: &mut Self| {
            this.all_points(tile, &point_name, &body, None);
            this.packs(tile, &stores, true);
        };
        if checks.is_empty() {
            finish(self);
        } else {
            self.line(
                "// If any point fails a check, the loop at the end runs them all, and reports it.",
            );
            self.silent = true;
            self.all_points(tile, &point_name, &checks, Some(format!("--{inside};")));
            self.silent = false;
            self.braces(format!("if ({inside} == 0)"), finish);
        }
        !checks.is_empty()
    }
}
