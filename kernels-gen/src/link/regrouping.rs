//! Checks that a reduction's updates can be regrouped, now that their types and routines are known.
//!
//! Threads combine their shares number by number, so that is what each update must do too.

use super::{Linked, Linker, Stop};
use crate::{
    ir::{self, Binary, Kind, Reduce},
    program::{Expr, Op, Program, Stmt, VarId, any_stmt, each_stmt},
    types::Ty,
};
use std::collections::HashMap;

/// What a value has to do with a running sum, minimum or maximum.
#[derive(Clone, PartialEq)]
enum Share {
    Nothing,
    /// It is this part of the sum, plus terms that have nothing to do with it.
    Of(Expr),
    Other,
}

/// Follows one reduced variable through statements.
pub(super) struct Shares {
    whole: Expr,
    /// The operator that keeps a share.
    op: Binary,
    /// The shares of the variables, as far as they have any.
    vars: HashMap<VarId, Share>,
    /// Whether a share has decided a branch.
    decides: bool,
    /// Whether one has been stored in an array.
    escapes: bool,
}

impl Shares {
    pub(super) fn new(program: &Program, op: Binary, var: VarId) -> Self {
        let whole = program.var(var);
        Self {
            vars: HashMap::from([(var, Share::Of(whole.clone()))]),
            whole,
            op,
            decides: false,
            escapes: false,
        }
    }

    pub(super) fn follow(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let(var, Some(value)) => _ = self.vars.insert(*var, self.share(value)),
            Stmt::Assign(place, value) => self.assign(place, self.share(value)),
            Stmt::If(condition, ..) => self.decides |= self.has_share(condition),
            Stmt::For(it) => self.decides |= self.has_share(&it.start) || self.has_share(&it.end),
            Stmt::Atomic { value, .. } => self.escapes |= self.has_share(value),
            _ => {}
        }
    }

    pub(super) fn has_share(&self, expr: &Expr) -> bool {
        self.share(expr) != Share::Nothing
    }

    /// Whether the statements so far have only combined each of its numbers with others.
    pub(super) fn is_kept(&self) -> bool {
        self.share(&self.whole) == Share::Of(self.whole.clone()) && !self.decides
    }

    /// Whether that is so, and nothing else has seen them.
    pub(super) fn is_confined(&self) -> bool {
        self.is_kept() && !self.escapes
    }

    /// The running value of `if x > running { x } else { running }`, or of its like for a minimum.
    fn kept_by_choice(&self, choice: &Expr) -> Option<Share> {
        use Binary::*;
        let ([condition, then, otherwise], Op::Binary(relation)) =
            (&choice.args[..], &choice.args[0].op)
        else {
            return None;
        };
        let picked = match (self.op, relation) {
            (Max, Gt | Ge) | (Min, Lt | Le) => 0,
            (Max, Lt | Le) | (Min, Gt | Ge) => 1,
            _ => return None,
        };
        (condition.args[picked] == *then && condition.args[1 - picked] == *otherwise)
            .then_some(())?;
        match (self.share(then), self.share(otherwise)) {
            (Share::Nothing, running) => Some(running),
            // This way round, a NaN would replace the running value.
            (running, Share::Nothing) if !choice.scalar().is_float() => Some(running),
            // The `min` of glam's vectors is like that, and `guard_against_nan` sees to it.
            (running, Share::Nothing) if super::remote::is_remote(&self.whole.ty) => Some(running),
            _ => None,
        }
    }

    /// The floats in `stmt` that would replace the running value if they were NaN.
    pub(super) fn unordered_operands(&self, stmt: &Stmt) -> Vec<Expr> {
        let mut found = Vec::new();
        for expr in stmt.exprs() {
            expr.each(&mut |part| {
                if part.op == Op::Select
                    && part.ty.scalar().is_some_and(|it| it.is_float())
                    && self.has_share(&part.args[1])
                    && !self.has_share(&part.args[2])
                    && self.kept_by_choice(part).is_some()
                {
                    found.push(part.args[2].clone());
                }
            });
        }
        found
    }

    fn share(&self, expr: &Expr) -> Share {
        let shares: Vec<Share> = expr.args.iter().map(|arg| self.share(arg)).collect();
        match (&expr.op, &shares[..]) {
            (Op::Var(var), _) => self.vars.get(var).cloned().unwrap_or(Share::Nothing),
            _ if shares.iter().all(|share| *share == Share::Nothing) => Share::Nothing,
            (Op::Field(at), [Share::Of(whole)]) => Share::Of(whole.field(*at)),
            (Op::Element, [Share::Of(whole), Share::Nothing]) => {
                Share::Of(whole.element(&expr.args[1]))
            }
            (Op::Binary(op), [own, Share::Nothing] | [Share::Nothing, own]) if *op == self.op => {
                own.clone()
            }
            (Op::Select, _)
                if expr.ty.scalar().is_some()
                    && let Some(running) = self.kept_by_choice(expr) =>
            {
                running
            }
            (Op::Binary(Binary::Sub), [own, Share::Nothing]) if self.op == Binary::Add => {
                own.clone()
            }
            (Op::Aggregate, [Share::Of(first), ..]) if let Some(whole) = first.args.first() => {
                let part = |at| match whole.ty {
                    Ty::Array(..) => whole.element(&Expr::usize(at)),
                    _ => whole.field(at),
                };
                let in_place = |(at, share): (usize, &Share)| *share == Share::Of(part(at));
                let is_whole = whole.ty == expr.ty && shares.iter().enumerate().all(in_place);
                if is_whole { Share::Of(whole.clone()) } else { Share::Other }
            }
            _ => Share::Other,
        }
    }

    fn assign(&mut self, place: &Expr, share: Share) {
        match (&place.op, share) {
            (_, share) if self.share(place) == share => {}
            (_, _) if self.has_share(place) => {
                self.vars.extend(place.root().as_var().map(|var| (var, Share::Other)))
            }
            (Op::Var(var), share) => _ = self.vars.insert(*var, share),
            (Op::Load(_), _) => self.escapes = true,
            // The first part of a value that is built part by part.
            (_, Share::Of(part))
                if (&part.op, part.args.get(1)) == (&place.op, place.args.get(1))
                    && part.args[0].ty == place.args[0].ty =>
            {
                self.assign(&place.args[0], Share::Of(part.args[0].clone()))
            }
            _ => self.assign(&place.args[0], Share::Other),
        }
    }
}

/// Whether `block` only ever combines each number of `var` with others by `op`.
fn is_kept(program: &Program, op: Binary, var: VarId, block: &[Stmt]) -> bool {
    let mut shares = Shares::new(program, op, var);
    each_stmt(block, &mut |stmt| shares.follow(stmt));
    shares.is_kept()
}

fn problem(program: &Program, op: Reduce, var: VarId, block: &[Stmt]) -> Option<&'static str> {
    let is_own = |place: &Expr| place.root().as_var() == Some(var);
    let stores = |test: &dyn Fn(&Expr) -> bool| {
        any_stmt(block, &|stmt| stmt.target().is_some_and(|place| is_own(place) && test(place)))
    };
    let is_part_of_complex =
        |place: &Expr| place.args.first().is_some_and(|it| matches!(it.ty, Ty::Complex(_)));
    match op {
        Reduce::Min | Reduce::Max
            if stores(&|place| place.ty.scalar().is_none())
                && !is_kept(
                    program,
                    if op == Reduce::Min { Binary::Min } else { Binary::Max },
                    var,
                    block,
                ) =>
        {
            Some(
                "it is compared as a whole; write its update with a tuple in sight, as in \
             `best = best.min((distance, i))`, or reduce its fields one by one",
            )
        }
        Reduce::Product if stores(&is_part_of_complex) => {
            Some("one part of a complex number is multiplied alone; multiply the whole")
        }
        _ => None,
    }
}

/// Why the shares of one of the reductions cannot be combined, if that is so.
pub(super) fn obstacle(program: &Program) -> Option<String> {
    let body = &program.nest.body[..];
    let mut reduced: Vec<_> = program
        .reductions
        .iter()
        .enumerate()
        .filter(|it| !program.is_selected(it.0))
        .map(|(_, it)| (it.op, it.accumulator, body))
        .collect();
    each_stmt(body, &mut |stmt| {
        if let Stmt::For(it) = stmt {
            reduced.extend(it.vector.iter().flatten().map(|&(op, var)| (op, var, &it.body[..])));
        }
    });
    reduced.into_iter().find_map(|(op, var, block)| {
        Some(cannot_share(program, var, problem(program, op, var, block)?))
    })
}

/// A variable that threads share the updates of.
#[derive(Clone, Copy)]
pub(super) struct Reduced {
    op: Reduce,
    var: VarId,
    is_scan: bool,
}

impl<'a> Linker<'a> {
    /// Whether `block` changes anything that is older than `first_var`, apart from the variables `but`.
    pub(super) fn has_effects(&self, block: &[Stmt], first_var: VarId, but: &[VarId]) -> bool {
        let is_older = |place: &Expr| match place.root().op {
            Op::Var(var) => var < first_var && !but.contains(&var),
            Op::Load(access) => {
                self.program.arrays[access.array].pointer.is_none_or(|var| var < first_var)
            }
            _ => false,
        };
        any_stmt(block, &|stmt| {
            matches!(stmt, Stmt::Push(..)) || stmt.target().is_some_and(is_older)
        })
    }

    fn reduced(&self, variable: &ir::Expr) -> Option<Reduced> {
        match variable.kind {
            Kind::Accumulator(at) => {
                let at = self.reduction_number(at)?;
                let it =
                    self.program.reductions.get(at).filter(|_| !self.program.is_selected(at))?;
                Some(Reduced { op: it.op, var: it.accumulator, is_scan: it.scan })
            }
            Kind::Local(local) => {
                let var = self.frames[self.frame].locals[local].as_ref()?.data()?.as_var()?;
                Some(Reduced { op: self.sharing.reduction_of(var)?, var, is_scan: false })
            }
            _ => None,
        }
    }

    /// The reduced variable that `expr` updates, or by which it decides what runs.
    pub(super) fn updated_reduction(&self, expr: &ir::Expr) -> Option<Reduced> {
        fn used(this: &Linker, expr: &ir::Expr) -> Option<Reduced> {
            match &expr.kind {
                Kind::Binary(_, parts, _) => parts.iter().find_map(|part| used(this, part)),
                _ => this.reduced(expr.root()).filter(|it| !it.is_scan),
            }
        }
        match &expr.kind {
            _ if self.program.reductions.is_empty() && !self.sharing.is_in_vector_loop() => None,
            Kind::Assign(parts) | Kind::Compound(_, parts, _) => self.reduced(parts[0].root()),
            Kind::If(parts) => used(self, &parts[0]),
            Kind::Binary(Binary::And | Binary::Or, parts, _) => {
                used(self, &parts[0]).filter(|it| matches!(it.op, Reduce::And | Reduce::Or))
            }
            _ => None,
        }
    }

    /// Links `expr`, and refuses it if it does more than its spelling has made the rules believe.
    pub(super) fn regroupable(
        &mut self,
        expr: &'a ir::Expr,
        Reduced { op, var, .. }: Reduced,
    ) -> Linked {
        let (first_var, frames) = (self.program.vars.len(), self.frames.len());
        let (stmts, value) = self.apart(|this| this.kind(&expr.kind))?;
        let problem = match &expr.kind {
            Kind::If(_) | Kind::Binary(..) => self.has_effects(&stmts, first_var, &[var]).then_some(
                "its running value decides how often a side effect happens; compute the operand first, with `let`",
            ),
            Kind::Assign(parts) if matches!(parts[1].kind, Kind::If(_)) => None,
            _ if self.frames.len() == frames => None,
            _ => {
                let keeps = match op {
                    Reduce::Sum => Some(Binary::Add),
                    Reduce::Product => Some(Binary::Mul),
                    Reduce::Min => Some(Binary::Min),
                    Reduce::Max => Some(Binary::Max),
                    Reduce::Xor => Some(Binary::BitXor),
                    Reduce::And | Reduce::Or | Reduce::Compared(_) => None,
                };
                let is_kept = keeps.is_none_or(|keeps| {
                    let mut shares = Shares::new(&self.program, keeps, var);
                    each_stmt(&stmts, &mut |stmt| shares.follow(stmt));
                    shares.is_confined()
                });
                (!is_kept).then_some(
                    "the routine that updates it does more than apply the clause's operator to each of its numbers; update it with the built-in operator, field by field",
                )
            }
        };
        if let Some(problem) = problem {
            return self.refuse(cannot_share(&self.program, var, problem));
        }
        self.block.extend(stmts);
        value.ok_or(Stop::Diverged)
    }
}

fn cannot_share(program: &Program, var: VarId, problem: &str) -> String {
    format!("threads cannot share the reduction of `{}`, as {problem}", program.vars[var].name)
}
