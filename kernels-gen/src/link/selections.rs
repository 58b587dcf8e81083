//! Choices and exits: reductions in which one iteration's values win whole.
//!
//! A tie goes by the iteration's position in the nest, so the winner does not depend on the order
//! in which threads run or meet.

use super::{
    Linked, Linker, Stop,
    impls::{is_derived, parts},
    values::Value,
};
use crate::{
    ir::{self, Binary, Reduce, Trait},
    program::{Expr, Home, Reduction, Selection, Stmt, VarId},
    types::Ty,
};

impl<'a> Linker<'a> {
    fn share_of(&self, reduction: usize) -> Expr {
        self.program.var(self.program.reductions[reduction].accumulator)
    }

    /// The numbers of `key`, in the order in which they are compared.
    fn numbers_of(&self, key: &Expr) -> Linked<Vec<Expr>> {
        match &key.ty {
            Ty::Scalar(_) => Ok(vec![key.clone()]),
            ty @ (Ty::Tuple(_) | Ty::Array(_, ..=16) | Ty::Record(_)) if is_derived(ty, Trait::PartialCmp) => {
                Ok(parts(key).iter().map(|part| self.numbers_of(part)).collect::<Linked<Vec<_>>>()?.concat())
            }
            ty => Err(self.as_written(&format!("threads cannot share the search for the least or greatest `{ty}`; compare a number, or a tuple of numbers"))),
        }
    }

    /// The position of this iteration: its number in the outermost loop from 1, then that in each inner one.
    fn position(&self) -> Vec<Expr> {
        let nest = &self.program.nest;
        let (outer, inner) = nest.levels.split_at(nest.outermost);
        let first = outer.iter().fold(Expr::usize(0), |sum, it| {
            sum.times(&it.count).plus(&self.program.var(it.counter))
        });
        [first.plus(&Expr::usize(1))]
            .into_iter()
            .chain(inner.iter().map(|it| self.program.var(it.counter)))
            .collect()
    }

    /// Adds the selections, once the levels of the nest are known. Each gets a member for each inner level.
    pub(super) fn add_selections(&mut self) -> Linked<()> {
        for of in &self.current().unit.clauses.selections {
            let (mut members, mut places) =
                (of.members.clone(), vec![self.share_of(of.members[1])]);
            for level in 1..self.position().len() {
                let name = format!("{}{level}", self.program.reductions[of.members[1]].name);
                let accumulator = self.program.add_var(&name, Ty::USIZE, true);
                members.push(self.program.reductions.len());
                places.push(self.program.var(accumulator));
                let (ty, start) = (Ty::USIZE, Expr::usize(0));
                self.program.reductions.push(Reduction {
                    name,
                    op: Reduce::Max,
                    scan: false,
                    ty,
                    accumulator,
                    start,
                    input: None,
                    witness: None,
                });
            }
            let mut keys = vec![(places[0].binary(Binary::Min, &Expr::usize(1)), Reduce::Max)];
            if let Some(op) = of.op {
                keys.extend(
                    self.numbers_of(&self.share_of(of.members[2]))?.into_iter().map(|it| (it, op)),
                );
            }
            keys.extend(
                places
                    .into_iter()
                    .map(|it| (it, if of.last_wins { Reduce::Max } else { Reduce::Min })),
            );
            self.program.selections.push(Selection { members, keys });
        }
        Ok(())
    }

    /// Whether this iteration is the best so far. If so, it leaves its key and its position.
    pub(super) fn compete(&mut self, of: usize, key: &'a ir::Expr) -> Linked {
        let clause = &self.frames[0].instance.unit.clauses.selections[of];
        let Some(Selection { keys, .. }) = self.program.selections.get(of).cloned() else {
            return self.refuse("this stands between collapsed loops; move it into the innermost loop, or lower `collapse`");
        };
        self.sharing.keep_in_order();
        let mut own = Vec::new();
        if clause.op.is_some() {
            let key = self.eval_data(key)?;
            let key = self.keep("key", key);
            own = self.numbers_of(&key)?;
        }
        own.extend(self.position());
        // Within one iteration, a later step wins a tie only if the last is wanted.
        let is_better = keys[1..].iter().zip(&own).rev().fold(
            Expr::bool(clause.last_wins),
            |later, ((held, op), own)| {
                let beats = if *op == Reduce::Min { Binary::Lt } else { Binary::Gt };
                own.binary(beats, held)
                    .binary(Binary::Or, &held.binary(beats, own).negated().and(&later))
            },
        );
        let is_first = self.share_of(clause.members[1]).binary(Binary::Eq, &Expr::usize(0));
        let wins = self.declare("wins", is_first.binary(Binary::Or, &is_better), false);
        let stores =
            keys[1..].iter().zip(own).map(|((held, _), own)| Stmt::Assign(held.clone(), own));
        let order = self.serial_order().filter(|_| clause.op.is_none());
        let stores =
            stores.chain(order.map(|it| Stmt::Assign(self.share_of(clause.members[2]), it)));
        self.emit(Stmt::If(wins.clone(), stores.collect(), Vec::new()));
        Ok(Value::Data(wins))
    }

    /// Links the code of a choice, which runs for other iterations than in the serial loop.
    pub(super) fn choice(&mut self, of: usize, code: &'a ir::Expr) -> Linked {
        let first_var = self.program.vars.len();
        let (stmts, value) = self.apart(|this| this.eval(code))?;
        let members = self.program.selections.get(of).into_iter().flat_map(|it| &it.members);
        let own: Vec<VarId> = members.map(|&it| self.program.reductions[it].accumulator).collect();
        if self.has_effects(&stmts, first_var, &own) {
            return self.refuse("the running minimum or maximum decides how often a side effect happens here; compute the operand first, with `let`");
        }
        self.block.extend(stmts);
        value.ok_or(Stop::Diverged)
    }

    /// `value?` in a loop.
    pub(super) fn attempt(&mut self, [value, exit]: &'a [ir::Expr; 2], error: ir::Local) -> Linked {
        let value = self.eval(value)?;
        let (is_ok, payload, failure) = match value.data().filter(|whole| whole.ty.is_result()) {
            Some(whole) => self.result(whole),
            None => {
                self.option(&value).map(|(present, payload)| (present, payload, Value::UNIT))?
            }
        };
        self.frames[self.frame].locals[error] = Some(failure);
        self.when(is_ok.negated(), |this| this.eval(exit).map(drop))?;
        Ok(payload)
    }

    /// Refuses a loop that can stop early without an error if it has an effect, and gives up one
    /// whose host code would see the work of later iterations. One that `stops_short` may fail a check where
    /// the serial loop goes on.
    pub(super) fn review_host_code(&mut self, stops_short: bool) -> Linked<()> {
        let (program, clauses) = (&self.program, &self.current().unit.clauses);
        let arrays =
            program.arrays.iter().filter(|it| it.written && !matches!(it.home, Home::Scratch(_)));
        let writes = arrays.clone().next().is_some();
        if writes && clauses.searches {
            let (problem, help) = ir::EFFECT_IN_SEARCH;
            return self.refuse(format!("{problem}; {help}"));
        }
        let reduced = || {
            program
                .reductions
                .iter()
                .enumerate()
                .filter(|it| !program.is_selected(it.0))
                .map(|it| it.1)
        };
        let mut written = arrays
            .map(|it| &it.name)
            .chain(reduced().map(|it| &it.name))
            .chain(program.appends.iter().map(|it| &it.name));
        let is_read = |name: &&String| {
            let name = name.split('[').next().unwrap_or_default();
            clauses.host_reads.iter().any(|read| ir::covers(read, name) || ir::covers(name, read))
        };
        if let Some(name) = written.find(is_read) {
            return Err(self.as_written(&format!("the code that leaves it uses `{name}`, which later iterations write; take what it needs with a `let` before the `if`")));
        }
        let is_lazy = |it: &Reduction| clauses.is_fold && matches!(it.op, Reduce::And | Reduce::Or);
        let speculates =
            stops_short || !program.selections.is_empty() || program.reductions.iter().any(is_lazy);
        let is_repeatable =
            !writes && program.appends.is_empty() && reduced().all(|it| it.input.is_some());
        self.program.may_retry = speculates && is_repeatable;
        Ok(())
    }
}
