//! Loops over the iterators that give their items only in turn, as `filter` does.

use super::{
    Linked, Linker,
    iterators::{Iter, Visit},
    values::Value,
};
use crate::{
    ir::{self, Binary, Reduce},
    program::{Expr, Label, Stmt},
};

/// What a test of the items decides.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sieve {
    /// Nothing: each item is made and given.
    All,
    Filter,
    TakeWhile,
    SkipWhile,
    MapWhile,
    Inspect,
}

/// The label of a loop that the source cannot name.
pub(super) const UNNAMED: Option<ir::Label> = Some(ir::Label::MAX);

impl Iter {
    pub(super) fn reversed(self) -> Self {
        let back = |inner: Box<Self>| Box::new(inner.reversed());
        match self {
            _ if self.count().is_some() => Self::Rev(Box::new(self)),
            Self::Sifted(inner, Sieve::Filter, test) => {
                Self::Sifted(back(inner), Sieve::Filter, test)
            }
            Self::Map(inner, closure) => Self::Map(back(inner), closure),
            Self::Copied(inner) => Self::Copied(back(inner)),
            Self::Cloned(inner) => Self::Cloned(back(inner)),
            Self::Chain(first, second) => Self::Chain(back(second), back(first)),
            other => Self::Rev(Box::new(other)),
        }
    }

    /// Whether an item does not depend on those before it, so that threads can share the loop.
    fn is_stateless(&self) -> bool {
        matches!(
            self,
            Self::Sifted(_, Sieve::Filter, _) | Self::Map(..) | Self::Copied(_) | Self::Cloned(_)
        )
    }
}

impl Linker<'_> {
    /// Links `then` under a condition.
    pub(super) fn when(
        &mut self,
        condition: Expr,
        then: impl FnOnce(&mut Self) -> Linked<()>,
    ) -> Linked<()> {
        self.branch(condition, |this| then(this).map(|()| Value::UNIT), |_| Ok(Value::UNIT))
            .map(drop)
    }

    /// Whether `test` accepts `item`.
    pub(super) fn accepts(&mut self, test: &Value, item: &Value) -> Linked<Expr> {
        let holds = self.apply(test, vec![item.clone()])?;
        self.data(&holds)
    }

    pub(super) fn stop_unless(&mut self, holds: &Expr, label: Label) {
        self.emit(Stmt::If(holds.negated(), vec![Stmt::Break(label)], Vec::new()));
    }

    /// As `each`, for an iterator without a count.
    pub(super) fn stream(
        &mut self,
        iter: &Iter,
        name: &str,
        source: Option<ir::Label>,
        vector: Option<&[(Reduce, ir::Local)]>,
        visit: Visit<Self>,
    ) -> Linked<()> {
        let inner = match iter {
            Iter::Chain(..) | Iter::Flatten(_) => {
                return self.several_loops(iter, name, source, visit);
            }
            Iter::Zip(first, second) => {
                if first.count().is_none() {
                    first
                } else {
                    second
                }
            }
            Iter::Enumerate(inner)
            | Iter::StepBy(inner, _)
            | Iter::Skip(inner, _)
            | Iter::Take(inner, _)
            | Iter::Copied(inner)
            | Iter::Cloned(inner)
            | Iter::Map(inner, _)
            | Iter::Sifted(inner, ..) => inner,
            Iter::Own(state, next) => return self.own_loop(state, *next, source, visit),
            Iter::Successors(first, next) => {
                return self.successors_loop(first, next, source, visit);
            }
            Iter::Scan(inner, first, step) => {
                return self.scan_loop((inner, first, step), name, source, visit);
            }
            Iter::Range { .. }
            | Iter::Repeat
            | Iter::Same(..)
            | Iter::Cycle(_)
            | Iter::From(_)
            | Iter::Over(..)
            | Iter::Exact(..)
            | Iter::Rev(_) => {
                return self.count(iter).map(drop);
            }
        };
        let (zero, one) = (Expr::usize(0), Expr::usize(1));
        let seen = (!iter.is_stateless()).then(|| self.declare("seen", zero.clone(), true));
        let vector = vector.filter(|_| seen.is_none());
        let mut step = |this: &mut Self, item: Value, label: Label| {
            let item = this.settle("item", item)?;
            let at = seen.clone().map_or(zero.clone(), |seen| this.declare("at", seen, false));
            let mut given = Expr::bool(true);
            let mut next = at.plus(&one);
            let item = match iter {
                Iter::Map(_, closure) => this.apply(closure, vec![item])?,
                Iter::Sifted(_, Sieve::MapWhile, closure) => {
                    let mapped = this.apply(closure, vec![item])?;
                    let (present, item) = this.option(&mapped)?;
                    this.stop_unless(&present, label);
                    item
                }
                Iter::Sifted(_, Sieve::Inspect, closure) => {
                    this.apply(closure, vec![item.clone()]).map(|_| item)?
                }
                Iter::Copied(_) => item.dereferenced(),
                Iter::Cloned(_) => this.cloned(item)?,
                Iter::Enumerate(_) => Value::Tuple(vec![Value::Data(at), item]),
                Iter::Zip(first, second) => {
                    let swapped = first.count().is_some();
                    let counted = if swapped { first } else { second };
                    this.stop_unless(&at.binary(Binary::Lt, &this.count(counted)?), label);
                    let other = this.item(counted, &at)?;
                    Value::Tuple(if swapped { vec![other, item] } else { vec![item, other] })
                }
                _ => {
                    match iter {
                        Iter::Skip(_, skipped) => given = at.binary(Binary::Ge, skipped),
                        Iter::StepBy(_, by) => {
                            given = at.binary(Binary::Rem, by).binary(Binary::Eq, &zero)
                        }
                        Iter::Sifted(_, Sieve::Filter, test) => {
                            given = this.accepts(test, &item)?
                        }
                        Iter::Sifted(_, Sieve::TakeWhile, test) => {
                            let holds = this.accepts(test, &item)?;
                            this.stop_unless(&holds, label);
                        }
                        // It counts only the items that it gives.
                        Iter::Sifted(_, Sieve::SkipWhile, test) => {
                            let skips = this.branch(
                                at.binary(Binary::Eq, &zero),
                                |this| this.accepts(test, &item).map(Value::Data),
                                |_| Ok(Value::Data(Expr::bool(false))),
                            )?;
                            given = this.keep("given", this.data(&skips)?.negated());
                            next = given.select(&one, &zero);
                        }
                        _ => {}
                    }
                    item
                }
            };
            seen.iter().try_for_each(|seen| this.assign(seen.clone(), next.clone()))?;
            this.when(given, |this| visit(this, item, label))
        };
        let most = match iter {
            Iter::Take(_, most) => Some(most.clone()),
            // `zip` asks its second side only for as many items as its first has.
            Iter::Zip(first, _) => first.count(),
            _ => None,
        };
        let (Some(most), Some(seen)) = (&most, &seen) else {
            return self.each(inner, name, source, vector, &mut step);
        };
        // No item past the last is asked for, as that may panic or never end.
        self.when(most.binary(Binary::Gt, &zero), |this| {
            this.with_steps(source, |this, done, at| {
                this.each(inner, name, UNNAMED, None, &mut |this, item, _| {
                    this.one_step(at, |this| step(this, item, done))?;
                    this.stop_unless(&seen.binary(Binary::Lt, most), done);
                    Ok(())
                })
            })
        })
    }

    /// A loop that calls the routine `next` on a copy of `state` until it gives `None`.
    fn own_loop(
        &mut self,
        state: &Expr,
        next: ir::Describe,
        source: Option<ir::Label>,
        visit: Visit<Self>,
    ) -> Linked<()> {
        let state = self.declare("iterator", state.clone(), true);
        let (exit, (body, _)) = self.with_exit(source, |this, label| {
            this.apart(|this| {
                let item = this.enter(next, vec![Value::Ref(state, true)])?;
                let (present, item) = this.option(&item)?;
                this.stop_unless(&present, label);
                visit(this, item, label)
            })
        })?;
        self.emit(Stmt::Loop(exit.label, body));
        Ok(())
    }

    /// Links a block that `break` leaves by `source`. `link` gets its label, and its place among the exits.
    fn with_steps(
        &mut self,
        source: Option<ir::Label>,
        link: impl FnOnce(&mut Self, Label, usize) -> Linked<()>,
    ) -> Linked<()> {
        let at = self.exits.len();
        let (exit, (loops, _)) =
            self.with_exit(source, |this, done| this.apart(|this| link(this, done, at)))?;
        self.emit(Stmt::Block(exit.label, loops));
        Ok(())
    }

    /// Links the block that a `continue` of the exit `at` leaves.
    fn one_step(&mut self, at: usize, link: impl FnOnce(&mut Self) -> Linked<()>) -> Linked<()> {
        let step = self.label();
        self.exits[at].step = Some(step);
        let (body, _) = self.apart(link)?;
        self.emit(Stmt::Block(step, body));
        Ok(())
    }

    /// A loop over a chain or over the items of items, whose body stands in more than one loop.
    fn several_loops(
        &mut self,
        iter: &Iter,
        name: &str,
        source: Option<ir::Label>,
        visit: Visit<Self>,
    ) -> Linked<()> {
        self.with_steps(source, |this, done, at| {
            let mut step =
                |this: &mut Self, item, _| this.one_step(at, |this| visit(this, item, done));
            match iter {
                Iter::Chain(first, second) => {
                    this.each(first, name, UNNAMED, None, &mut step)?;
                    this.each(second, name, UNNAMED, None, &mut step)
                }
                Iter::Flatten(outer) => {
                    this.each(outer, "", UNNAMED, None, &mut |this, items, label| {
                        let items = this.settle("items", items)?;
                        if let Some((present, payload)) = items.as_option() {
                            return this.when(present, |this| step(this, payload, label));
                        }
                        let passing = match items {
                            Value::Data(_) => ir::Passing::Value,
                            Value::Ref(_, false) => ir::Passing::Shared,
                            _ => ir::Passing::Mutable,
                        };
                        let inner = this.items_of(items, passing)?;
                        this.each(&inner, name, UNNAMED, None, &mut step)
                    })
                }
                _ => unreachable!("it is one loop"),
            }
        })
    }
}
