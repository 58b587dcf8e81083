//! Checks that a reduction's updates can be regrouped, now that their types and routines are known.
//!
//! Threads combine their shares number by number, so that is what each update must do too.

use crate::{
    ir::{Binary, Reduce},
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
}

impl Shares {
    pub(super) fn new(program: &Program, op: Binary, var: VarId) -> Self {
        let whole = program.var(var);
        Self { vars: HashMap::from([(var, Share::Of(whole.clone()))]), whole, op, decides: false }
    }

    pub(super) fn follow(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let(var, Some(value)) => _ = self.vars.insert(*var, self.share(value)),
            Stmt::Assign(place, value) => self.assign(place, self.share(value)),
            Stmt::If(condition, ..) => self.decides |= self.has_share(condition),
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
            (Op::Load(_), _) => {}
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
pub(super) fn is_kept(program: &Program, op: Binary, var: VarId, block: &[Stmt]) -> bool {
    let mut shares = Shares::new(program, op, var);
    each_stmt(block, &mut |stmt| shares.follow(stmt));
    shares.is_kept()
}

fn problem(program: &Program, op: Reduce, var: VarId, block: &[Stmt]) -> Option<&'static str> {
    let is_own = |place: &Expr| place.root().as_var() == Some(var);
    let stores = |test: &dyn Fn(&Expr) -> bool| {
        any_stmt(block, &|stmt| stmt.target().is_some_and(|place| is_own(place) && test(place)))
    };
    let has_effect = |stmt: &Stmt| {
        matches!(stmt, Stmt::Push(..)) || stmt.target().is_some_and(|it| it.access().is_some())
    };
    let decides = |stmt: &Stmt| match stmt {
        Stmt::If(condition, then, otherwise) => {
            condition.any(&is_own)
                && (any_stmt(then, &has_effect) || any_stmt(otherwise, &has_effect))
        }
        _ => false,
    };
    let is_part_of_complex =
        |place: &Expr| place.args.first().is_some_and(|it| matches!(it.ty, Ty::Complex(_)));
    match op {
        Reduce::Sum if program.vars[var].ty.scalar().is_none() => {
            (!is_kept(program, Binary::Add, var, block)).then_some(
                "its `+` does more than add each field; give each field a reduction of its own",
            )
        }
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
                "it is compared as a whole; reduce its fields one by one, and find where an extreme \
             lies with a second loop that takes the `min` of the indices which reach it",
            )
        }
        Reduce::Product if stores(&is_part_of_complex) => {
            Some("one part of a complex number is multiplied alone; multiply the whole")
        }
        Reduce::And | Reduce::Or if any_stmt(block, &decides) => {
            Some("its value decides whether a store is made; write `&=` or `|=`")
        }
        _ => None,
    }
}

/// Why the shares of one of the reductions cannot be combined, if that is so.
pub(super) fn obstacle(program: &Program) -> Option<String> {
    let body = &program.nest.body[..];
    let mut reduced: Vec<_> =
        program.reductions.iter().map(|it| (it.op, it.accumulator, body)).collect();
    each_stmt(body, &mut |stmt| {
        if let Stmt::For(it) = stmt {
            reduced.extend(it.vector.iter().flatten().map(|&(op, var)| (op, var, &it.body[..])));
        }
    });
    reduced.into_iter().find_map(|(op, var, block)| {
        let (name, problem) = (&program.vars[var].name, problem(program, op, var, block)?);
        Some(format!("threads cannot share the reduction of `{name}`, as {problem}"))
    })
}
