//! Loops inside an iteration: plain, with their loads issued early, or shared by a warp.

use super::{Emitter, expr::Binds};
use crate::{
    ir::Binary,
    program::{Expr, For, Stmt, any_stmt},
    schedule::{Stages, keep_needed},
    types::Ty,
};

/// The steps of a `vector` loop that a thread loads for together.
const VECTOR_STEPS: u32 = 2;

/// The `let`s of a loop's body that the statements `loads` need, and then those.
fn fetching(
    body: &[Stmt],
    loads: impl Iterator<Item = Stmt>,
    staged: &[(Expr, Expr)],
) -> Vec<Stmt> {
    let lets = body.iter().filter(|stmt| matches!(stmt, Stmt::Let(..))).cloned();
    let mut fetch: Vec<Stmt> = lets.chain(loads).collect();
    let registers = staged.iter().filter_map(|(_, value)| value.root().as_var());
    keep_needed(&mut [&mut fetch], &registers.collect());
    fetch
}

impl Emitter {
    pub(super) fn counted(&mut self, it: &For) {
        let (ty, var, start, end) = (
            it.start.ty.to_string(),
            self.var(it.var),
            self.expr(&it.start),
            self.operand(&it.end, Binds::Sum, true),
        );
        if self.prefetching(it, &start, &end) {
            return;
        }
        self.lines.extend(it.unroll.map(|steps| format!("#pragma unroll {steps}")));
        self.target(
            it.label,
            Some(&format!("for ({ty} {var} = {start}; {var} < {end}; ++{var})")),
            |this| this.block(&it.body),
        );
    }

    /// Writes an inner loop in groups of steps whose loads are all issued before the first is used.
    ///
    /// Few threads fit beside private arrays in shared memory, so each must have many loads in flight.
    fn prefetching(&mut self, it: &For, start: &str, end: &str) -> bool {
        let steps = self.variant.prefetch;
        let nested = any_stmt(&it.body, &|stmt| {
            matches!(
                stmt,
                Stmt::For(_)
                    | Stmt::Loop(..)
                    | Stmt::Break(_)
                    | Stmt::Continue(_)
                    | Stmt::Check(..)
            )
        });
        if self.variant.in_shared.is_empty() || steps == 0 || nested || it.start.ty != Ty::USIZE {
            return false;
        }
        let stages = Stages::of(&self.program, &it.body);
        let loads: Vec<&Expr> = stages
            .loads
            .iter()
            .filter(|load| {
                load.access().is_some_and(|access| !self.program.arrays[access.array].written)
            })
            .collect();
        if loads.is_empty() {
            return false;
        }
        let group = self.names.fresh("group");
        let (step_name, staged) = self.stage_steps(&loads, "next", steps);
        let fetch = staged.iter().map(|(load, value)| Stmt::Assign(value.clone(), load.clone()));
        let fetch = fetching(&it.body, fetch, &staged);
        let each_step = |this: &mut Self, first: &str, body: &[Stmt]| {
            this.line("#pragma unroll");
            this.braces(
                format!("for (usize {step_name} = 0; {step_name} < {steps}; ++{step_name})"),
                |this| {
                    this.declare(it.var, &format!("{first} + {step_name}"));
                    let var = this.var(it.var);
                    this.braces(format!("if ({var} < {end})"), |this| this.block(body));
                },
            );
        };
        each_step(self, start, &fetch);
        self.braces(
            format!("for (usize {group} = {start}; {group} < {end}; {group} += {steps})"),
            |this| {
                let current = staged.iter().map(|(load, next)| {
                    let current = this.stage(load, "now", steps, false);
                    this.assign(&current, next.root());
                    (load.clone(), current.element(&next.args[1]))
                });
                let current: Vec<_> = current.collect();
                each_step(this, &format!("{group} + {steps}"), &fetch);
                let body = stages.with_loads(&this.program, &it.body, &current);
                each_step(this, &group, &body);
            },
        );
        true
    }

    /// Declares registers for each load in several steps. Returns the name of the step, and each load with its register.
    fn stage_steps(
        &mut self,
        loads: &[&Expr],
        role: &str,
        steps: u32,
    ) -> (String, Vec<(Expr, Expr)>) {
        let step = self.program.add_var("step", Ty::USIZE, false);
        self.var_names.push(None);
        let name = self.var(step);
        let register = |&load: &&Expr| {
            (load.clone(), self.stage(load, role, steps, false).element(&self.program.var(step)))
        };
        (name, loads.iter().map(register).collect())
    }

    /// Writes a `vector` loop so that its plain loads do not wait for its checks, if it has such loads.
    ///
    /// The compiler moves no load above a check, so a gather would wait for memory once more in each step.
    fn loading_early(&mut self, it: &For, [lane, end, failed]: [&str; 3]) -> bool {
        let stages = Stages::past_checks(&self.program, &it.body);
        let is_readable = |load: &&Expr| {
            load.access().is_some_and(|it| self.variant.readable.contains(&it.array))
        };
        let loads: Vec<&Expr> = stages.loads.iter().filter(is_readable).collect();
        if !(1..=4).contains(&loads.len())
            || any_stmt(&it.body, &|stmt| matches!(stmt, Stmt::For(_) | Stmt::Loop(..)))
        {
            return false;
        }
        let (group, width) = (self.names.fresh("group"), 32 * VECTOR_STEPS);
        let head = format!(
            "for (usize {group} = {lane}; {group} < {end} && !{failed}; {group} += {width})"
        );
        self.braces(head, |this| {
            let (step, staged) = this.stage_steps(&loads, "early", VECTOR_STEPS);
            let fetch = staged.iter().map(|(load, value)| {
                let extents =
                    load.access().map_or(&[][..], |it| &this.program.arrays[it.array].extents);
                let axes = load.subscripts_and_strides().0.iter().zip(extents);
                let in_range = axes.fold(Expr::bool(true), |all, (subscript, &extent)| {
                    all.and(&subscript.binary(Binary::Lt, &this.program.var(extent)))
                });
                Stmt::If(in_range, vec![Stmt::Assign(value.clone(), load.clone())], Vec::new())
            });
            let steps = format!("for (usize {step} = 0; {step} < {VECTOR_STEPS}; ++{step})");
            for body in [
                fetching(&it.body, fetch, &staged),
                stages.with_loads(&this.program, &it.body, &staged),
            ] {
                this.line("#pragma unroll");
                this.target(it.label, Some(&steps), |this| {
                    this.declare(it.var, &format!("{group} + 32 * {step}"));
                    let var = this.var(it.var);
                    this.braces(format!("if ({var} < {end})"), |this| this.block(&body));
                });
            }
        });
        true
    }

    /// Declares the registers that hold one access's elements for several points.
    pub(super) fn stage(&mut self, access: &Expr, role: &str, points: u32, pack: bool) -> Expr {
        let var = self.program.add_var(
            &self.program.name_after(access, role),
            Ty::Array(access.ty.clone().into(), points as usize),
            true,
        );
        self.var_names.push(None);
        let line = format!(
            "rs::{}<{}, {points}> {};",
            if pack { "Pack" } else { "Array" },
            self.ty(&access.ty),
            self.var(var)
        );
        self.line(line);
        self.program.var(var)
    }

    pub(super) fn vector(&mut self, it: &For) {
        let (lane, reduced) =
            (self.lane.clone().unwrap_or_default(), it.vector.clone().unwrap_or_default());
        for &(op, var) in reduced.iter().filter(|(op, _)| !op.is_idempotent()) {
            let (name, ty) = (self.var(var), self.program.vars[var].ty.clone());
            self.each_leaf(&ty, &mut |this, path, leaf| {
                let identity = this.identity(op, leaf);
                this.line(format!("if ({lane} != 0) {name}{path} = {identity};"));
            });
        }
        let (checks, stores) = (
            any_stmt(&it.body, &|stmt| matches!(stmt, Stmt::Check(..))),
            any_stmt(&it.body, &Stmt::stores),
        );
        let failed = self.names.fresh("failed");
        self.lines.extend(checks.then(|| format!("bool {failed} = false;")));
        self.lines.extend(stores.then(|| "__syncwarp();".into()));
        let (var, end) = (self.var(it.var), self.operand(&it.end, Binds::Sum, true));
        self.vector_loop = Some((it.label, failed.clone()));
        if !(checks && self.loading_early(it, [&lane, &end, &failed])) {
            let head = format!("for (usize {var} = {lane}; {var} < {end}; {var} += 32)");
            self.target(it.label, Some(&head), |this| this.block(&it.body));
        }
        self.vector_loop = None;
        self.lines.extend(stores.then(|| "__syncwarp();".into()));
        if checks {
            let leave = self.jump(self.program.nest.label, false);
            self.line(format!("if (__any_sync(~0u, {failed})) {leave}"));
        }
        for (op, var) in reduced {
            let (name, ty) = (self.var(var), self.program.vars[var].ty.clone());
            self.each_leaf(&ty, &mut |this, path, _| {
                this.line(format!("{name}{path} = rs::warp_total<rs::{op:?}>({name}{path});"))
            });
        }
    }
}
