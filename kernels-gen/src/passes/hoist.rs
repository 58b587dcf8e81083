//! Lets variables outlive their block, for the passes that cut an iteration into parts.

use crate::program::{Expr, Program, Stmt, VarId};
use std::collections::HashSet;

/// Moves the declarations of the variables `needed` out of a block, so that they outlive it. Returns those variables.
pub(super) fn hoist(
    program: &mut Program,
    block: &mut Vec<Stmt>,
    needed: &HashSet<VarId>,
    out: &mut Vec<Stmt>,
) -> Vec<VarId> {
    let mut hoisted = Vec::new();
    for mut stmt in std::mem::take(block) {
        let (var, value) = match &mut stmt {
            Stmt::Let(var, value) if needed.contains(var) => (*var, value.take()),
            Stmt::Atomic { old: Some(old), place, .. } if needed.contains(old) => {
                let (var, fetched) = program.fresh("fetched", place.ty.clone());
                let old = std::mem::replace(old, var);
                block.push(stmt);
                (old, Some(fetched))
            }
            _ => {
                block.push(stmt);
                continue;
            }
        };
        program.vars[var].mutable = true;
        let own = program.var(*hoisted.push_mut(var));
        out.push(Stmt::Let(var, (own.ty.size() <= 128).then(|| Expr::zero(own.ty.clone()))));
        block.extend(value.map(|value| Stmt::Assign(own, value)));
    }
    hoisted
}
