//! Which accesses of a body a thread can make for all its points at once.
//!
//! The points are independent iterations, which the CUDA compiler cannot know: left alone, it
//! would wait for one point's store before it loads for the next.

use crate::program::flow::{jumps, keep_needed, retain};
use crate::{
    ir::Binary,
    program::{Expr, Op, Program, Stmt, any_stmt, each_stmt, rewrite},
};
use std::collections::HashSet;

/// The loads that can move before the body, and the stores that can move after it.
#[derive(Default)]
pub(crate) struct Stages {
    pub(crate) loads: Vec<Expr>,
    pub(crate) stores: Vec<Expr>,
    /// How many statements at the top of the body have had their loads looked at.
    pub(crate) reach: usize,
}

/// Whether the address of a load follows from the counters alone.
fn is_plain(load: &Expr, from_data: &[usize]) -> bool {
    let is_data = |part: &Expr| {
        matches!(part.op, Op::Load(_)) || part.as_var().is_some_and(|var| from_data.contains(&var))
    };
    load.ty.size() <= 16 && load.args.iter().all(|arg| arg.stable && !arg.any(&is_data))
}

/// Calls `visit` with the loads that evaluating `expr` surely makes.
pub(crate) fn certain_loads<'a>(expr: &'a Expr, visit: &mut impl FnMut(&'a Expr)) {
    if let Op::Load(_) = expr.op {
        visit(expr);
    }
    let lazy = matches!(expr.op, Op::Select | Op::Binary(Binary::And | Binary::Or));
    expr.args
        .iter()
        .take(if lazy { 1 } else { usize::MAX })
        .for_each(|arg| certain_loads(arg, visit));
}

/// Takes the checks out of a body that come before its first effect. Returns them, with what they need.
///
/// The compiler moves no load above a check, so each point's gather would wait for the last one's.
pub(crate) fn take_first_checks(body: &mut Vec<Stmt>) -> Vec<Stmt> {
    let mut own = Vec::new();
    each_stmt(body, &mut |stmt| {
        own.extend(if let Stmt::Let(var, _) = stmt { Some(*var) } else { None })
    });
    let has_effect = |stmt: &Stmt| match stmt {
        Stmt::Assign(place, _) => place.root().as_var().is_none_or(|var| !own.contains(&var)),
        other => {
            matches!(other, Stmt::Continue(_) | Stmt::Atomic { .. } | Stmt::Push(..) | Stmt::Run(_))
        }
    };
    let is_check = |stmt: &Stmt| matches!(stmt, Stmt::Check(..));
    let len = body.chunks(1).take_while(|stmt| !any_stmt(stmt, &has_effect)).count();
    if !any_stmt(&body[..len], &is_check) {
        return Vec::new();
    }
    let (mut checks, mut unchecked) = (body[..len].to_vec(), body[..len].to_vec());
    keep_needed(&mut [&mut checks], &HashSet::new());
    retain(&mut unchecked, &mut |stmt| !is_check(stmt));
    body.splice(..len, unchecked);
    checks
}

impl Stages {
    /// For points that pass their first checks together, after the loads and before any store.
    pub(crate) fn of_points(program: &Program, body: &[Stmt]) -> Self {
        let mut unchecked = body.to_vec();
        take_first_checks(&mut unchecked);
        Self { stores: Self::of(program, &unchecked).stores, ..Self::of(program, body) }
    }

    pub(crate) fn of(program: &Program, body: &[Stmt]) -> Self {
        let (mut stages, mut stored, mut from_data) = (Self::default(), Vec::new(), Vec::new());
        let array = |place: &Expr| place.access().map(|access| access.array);
        for (at, stmt) in body.iter().enumerate() {
            let read = match stmt {
                Stmt::Assign(_, value)
                | Stmt::Let(_, Some(value))
                | Stmt::If(value, ..)
                | Stmt::Check(_, value, _) => Some(value),
                _ => None,
            };
            let mut stage = |load: &Expr| {
                let shared = load.access().is_some_and(|access| program.is_shared(&access));
                if shared
                    && is_plain(load, &from_data)
                    && !stored.contains(&array(load))
                    && !stages.loads.contains(load)
                {
                    stages.loads.push(load.clone());
                }
            };
            read.into_iter().for_each(|value| certain_loads(value, &mut stage));
            if let Stmt::Let(var, value) = stmt
                && value.as_ref().is_none_or(|value| {
                    !value.stable
                        || value.loads()
                        || value
                            .any(&|part| part.as_var().is_some_and(|it| from_data.contains(&it)))
                })
            {
                from_data.push(*var);
            }
            let own = std::slice::from_ref(stmt);
            each_stmt(own, &mut |inner| stored.extend(inner.target().map(array)));
            stages.reach = at + 1;
            if jumps(own) {
                return stages;
            }
        }
        for (at, stmt) in body.iter().enumerate() {
            let Stmt::Assign(place, _) = stmt else { continue };
            // A later load of the same element can take the value that waits to be stored.
            let is_other = |part: &Expr| part.op == place.op && part.args != place.args;
            let mentions = |stmt: &Stmt| {
                stmt.target().is_some_and(|it| array(it) == array(place))
                    || stmt.exprs().iter().any(|expr| expr.any(&is_other))
            };
            if matches!(place.op, Op::Load(access) if program.is_shared(&access))
                && is_plain(place, &from_data)
                && !any_stmt(&body[at + 1..], &mentions)
            {
                stages.stores.push(place.clone());
            }
        }
        stages
    }

    /// The body with the loads that `staged` has a value for replaced: those of an array that is
    /// written up to its first store, and the others everywhere.
    pub(crate) fn with_loads(
        &self,
        program: &Program,
        body: &[Stmt],
        staged: &[(Expr, Expr)],
    ) -> Vec<Stmt> {
        let (mut body, mut stored) = (body.to_vec(), Vec::new());
        let constant = |part: &Expr| {
            part.access().filter(|access| !program.arrays[access.array].written)?;
            staged.iter().find(|(load, _)| load == part).map(|(_, value)| value.clone())
        };
        rewrite(&mut body, &|expr| expr.replace(&constant));
        for stmt in &mut body[..self.reach] {
            let fresh = |part: &Expr| {
                staged
                    .iter()
                    .find(|(load, _)| load == part && !stored.contains(&part.access()))
                    .map(|(_, value)| value.clone())
            };
            if let Stmt::Assign(_, value)
            | Stmt::Let(_, Some(value))
            | Stmt::If(value, ..)
            | Stmt::Check(_, value, _) = stmt
            {
                *value = value.replace(&fresh);
            }
            each_stmt(std::slice::from_ref(stmt), &mut |inner| {
                stored.extend(inner.target().map(Expr::access))
            });
        }
        body
    }
}
