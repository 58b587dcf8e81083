//! The methods that end a chain of iterators.

use super::{Linked, Linker, Stop, iterators::Iter, joins::Join, streams::UNNAMED, values::Value};
use crate::{
    builtins::{Effect, Method as M},
    ir::{self, Binary, Trait},
    program::{Expr, Op, Stmt},
    types::Ty,
};

/// The label of the block that a search leaves with its answer.
const SEARCH: Option<ir::Label> = Some(ir::Label::MAX - 1);

/// One step of a loop, which can ask for the variable of the result once it knows its type.
type Step<'s, L> =
    &'s mut dyn FnMut(&mut L, &mut dyn FnMut(&mut L, Ty) -> Expr, Value) -> Linked<()>;

/// What a sum or a product of nothing is.
fn identity(product: bool, ty: &Ty) -> Expr {
    match ty {
        Ty::Complex(part) => {
            let parts = [f64::from(product), 0.0].map(|it| Expr::number(it, *part));
            Expr::new(Op::Aggregate, parts.into(), ty.clone())
        }
        Ty::Scalar(scalar) => Expr::number(if product { 1.0 } else { -0.0 }, *scalar),
        _ if ty.is_wide() => super::wide::constant(product.into(), ty),
        _ => Expr::zero(ty.clone()),
    }
}

impl Linker<'_> {
    pub(super) fn consume(
        &mut self,
        name: M,
        iter: Iter,
        args: &[Value],
        result: Option<&Ty>,
    ) -> Linked {
        if !name.may(&[Effect::Searches]) {
            self.check_folded(&iter)?;
        }
        match name {
            M::ForEach => {
                self.each(&iter, "", UNNAMED, None, &mut |this, item, _| {
                    this.apply(&args[0], vec![item]).map(drop)
                })?;
                Ok(Value::UNIT)
            }
            M::Collect if iter.count().is_none() => self.collect_in_turn(&iter),
            M::Collect => {
                let (count, mut item) = (self.count(&iter)?, |this: &mut Self, at: &Expr| {
                    let item = this.item(&iter, at)?;
                    this.owned(&item)
                });
                let first =
                    self.apart(|this| item(this, &Expr::usize(0)))?.1.ok_or(Stop::Diverged)?;
                let view = self.vector(first.ty.clone(), count);
                self.fill(&view, &mut item).map(|_| Value::View(view))
            }
            M::TryFold => self.try_fold(&iter, args),
            M::Rfold => {
                let iter = self.backwards(iter)?;
                self.consume(M::Fold, iter, args, result)
            }
            M::Fold => {
                let folded = self.variables("folded", args[0].clone())?;
                self.each(&iter, "", UNNAMED, None, &mut |this, item, _| {
                    let next = this.apply(&args[1], vec![folded.clone(), item])?;
                    this.store(&folded, next)
                })?;
                Ok(folded)
            }
            M::Sum | M::Product
                if result.is_none_or(|ty| ty.impls().is_some() && !ty.is_wide()) =>
            {
                self.own_sum(name, iter, result)
            }
            M::Sum | M::Product | M::Count => {
                let op = if name == M::Product { Binary::Mul } else { Binary::Add };
                let start = |ty: &Ty| identity(op == Binary::Mul, ty);
                self.accumulate(&iter, name.name(), start, &mut |this, result, item| {
                    let item = if name == M::Count { Expr::usize(1) } else { this.data(&item)? };
                    let total = result(this, item.ty.clone());
                    let next = this.arithmetic(op, total.clone(), item)?;
                    this.assign(total, next)
                })
            }
            M::MinBy | M::MaxBy | M::MinByKey | M::MaxByKey | M::Last
                if !self.has_plain_items(&iter)? =>
            {
                self.best_borrowed(name, &iter, args)
            }
            M::MinByKey | M::MaxByKey => {
                let best = self.best(name, &iter, args)?;
                let (present, keyed) = self.option(&best)?;
                Ok(Value::Maybe(present, self.member(&keyed, "1")?.into()))
            }
            M::Min | M::Max | M::MinBy | M::MaxBy | M::Reduce | M::Last => {
                self.best(name, &iter, args)
            }
            M::Any | M::All | M::Find | M::FindMap | M::Next => self.search(name, &iter, args),
            M::Rfind => {
                let iter = self.backwards(iter)?;
                self.search(M::Find, &iter, args)
            }
            M::Nth => {
                let skipped = self.keep(name.name(), self.data(&args[0])?);
                self.search(M::Next, &Iter::Skip(Box::new(iter), skipped), args)
            }
            M::Position => self.search(name, &Iter::Enumerate(Box::new(iter)), args),
            M::Rposition => {
                let iter = self.backwards(Iter::Enumerate(Box::new(iter)))?;
                self.search(M::Position, &iter, args)
            }
            _ => self.unknown(name, "an iterator"),
        }
    }

    /// Links `step` as the body of a loop, after the declaration of the result that it first assigns.
    fn accumulate(
        &mut self,
        iter: &Iter,
        name: &str,
        start: impl FnOnce(&Ty) -> Expr,
        step: Step<Self>,
    ) -> Linked {
        let (var, mut stmts, mut typed) =
            (self.program.add_var(name, Ty::BOOL, true), Vec::new(), false);
        let mut result = |this: &mut Self, ty: Ty| {
            (this.program.vars[var].ty, typed) = (ty, true);
            this.program.var(var)
        };
        self.within(&mut stmts, |this| {
            this.each(iter, "", UNNAMED, None, &mut |this, item, _| step(this, &mut result, item))
        })?;
        if !typed && self.lacks_a_result() {
            return Err(Stop::Diverged);
        }
        if !typed {
            return self.refuse(format!("this `{name}` never gets an item"));
        }
        self.emit(Stmt::Let(var, Some(start(&self.program.vars[var].ty))));
        self.block.extend(stmts);
        Ok(Value::Data(self.program.var(var)))
    }

    /// The methods that keep one value, and give `None` if there is no item. A key is kept beside it.
    fn best(&mut self, name: M, iter: &Iter, args: &[Value]) -> Linked {
        self.accumulate(
            iter,
            name.name(),
            |ty| Expr::zero(ty.clone()),
            &mut |this, result, item| {
                let mut item = this.settle("item", item)?;
                if matches!(name, M::MinByKey | M::MaxByKey) {
                    item = Value::Tuple(vec![this.apply(&args[0], vec![item.clone()])?, item]);
                }
                let item = this.keep("item", this.owned(&item)?);
                let best = result(this, Ty::Option(item.ty.clone().into()));
                let held = best.field(1);
                let both = vec![Value::Data(held.clone()), Value::Data(item.clone())];
                let combined = |this: &mut Self| {
                    let held_is_greater = match name {
                        M::Last => return Ok(Value::Data(item.clone())),
                        M::Reduce => return this.apply(&args[0], both),
                        M::MinBy | M::MaxBy => {
                            let order = this.apply(&args[0], both)?;
                            let order = this.data(&order)?.tag();
                            order.binary(Binary::Gt, &order.like(0.0))
                        }
                        M::Min | M::Max => this.compare(Trait::Cmp, &held, &item)?[2].clone(),
                        _ => this.compare(Trait::Cmp, &held.field(0), &item.field(0))?[2].clone(),
                    };
                    // Of equal items, the first is the least and the last is the greatest.
                    let [then, otherwise] = if matches!(name, M::Min | M::MinBy | M::MinByKey) {
                        [&item, &held]
                    } else {
                        [&held, &item]
                    };
                    Ok(Value::Data(held_is_greater.select(then, otherwise)))
                };
                let next =
                    this.branch(best.field(0), combined, |_| Ok(Value::Data(item.clone())))?;
                this.store(&Value::Data(best), next.some())
            },
        )
    }

    /// Whether a variable can hold an item, which is not so if it has a slice or a mutable reference in it.
    fn has_plain_items(&mut self, iter: &Iter) -> Linked<bool> {
        let mut is_plain = true;
        self.rehearse(|this| {
            this.each(iter, "", UNNAMED, None, &mut |_, item, _| {
                is_plain &= item.is_plain();
                Ok(())
            })
        })?;
        Ok(is_plain)
    }

    /// As `best`, for other items. Variables hold the numbers that say where they lie.
    fn best_borrowed(&mut self, name: M, iter: &Iter, args: &[Value]) -> Linked {
        let (found, first_array) =
            (self.declare("found", Expr::bool(false), true), self.program.arrays.len());
        let (mut join, is_keyed) =
            (Join::after(self.program.vars.len()), matches!(name, M::MinByKey | M::MaxByKey));
        let (steps, _) = self.apart(|this| {
            this.each(iter, "", UNNAMED, None, &mut |this, item, _| {
                let item = this.settle("item", item)?;
                if this.program.arrays.len() > first_array {
                    return this.refuse(
                        "a kernel cannot keep one of several private vectors; keep its index",
                    );
                }
                let key =
                    if is_keyed { this.apply(&args[0], vec![item.clone()])? } else { Value::UNIT };
                let key = this.settle("key", key)?;
                let (held, stores) =
                    this.hold(&mut join, Value::Tuple(vec![key.clone(), item.clone()]))?;
                let replaces = |this: &mut Self| {
                    let held_is_greater = match name {
                        M::Last => return Ok(Value::Data(Expr::bool(true))),
                        _ if is_keyed => this.compare(
                            Trait::Cmp,
                            &this.data(&this.member(&held, "0")?)?,
                            &this.data(&key)?,
                        )?[2]
                            .clone(),
                        _ => {
                            let order =
                                this.apply(&args[0], vec![this.member(&held, "1")?, item])?;
                            let order = this.data(&order)?.tag();
                            order.binary(Binary::Gt, &order.like(0.0))
                        }
                    };
                    let is_min = matches!(name, M::MinBy | M::MinByKey);
                    Ok(Value::Data(if is_min {
                        held_is_greater
                    } else {
                        held_is_greater.negated()
                    }))
                };
                let replaces =
                    this.branch(found.clone(), replaces, |_| Ok(Value::Data(Expr::bool(true))))?;
                this.emit(Stmt::when(this.data(&replaces)?, stores));
                this.assign(found.clone(), Expr::bool(true))
            })
        })?;
        let label = self.label();
        let best = self.meet(join, Stmt::Block(label, steps)).ok_or(Stop::Diverged)?;
        Ok(Value::Maybe(self.keep("found", found), self.member(&best, "1")?.into()))
    }

    /// The methods that stop at the first item that answers them.
    fn search(&mut self, name: M, iter: &Iter, args: &[Value]) -> Linked {
        let truth = |value| Value::Data(Expr::bool(value));
        self.leavable(SEARCH, name.name(), |this| {
            this.each(iter, "", UNNAMED, None, &mut |this, item, _| {
                let item = this.settle("item", item)?;
                let (found, answer) = match name {
                    M::Any => (this.accepts(&args[0], &item)?, truth(true)),
                    M::All => (this.accepts(&args[0], &item)?.negated(), truth(false)),
                    M::Find => (this.accepts(&args[0], &item)?, item.some()),
                    M::FindMap => {
                        let mapped = this.apply(&args[0], vec![item])?;
                        let (present, payload) = this.option(&mapped)?;
                        (present, payload.some())
                    }
                    M::Position => {
                        let (at, item) = (this.member(&item, "0")?, this.member(&item, "1")?);
                        (this.accepts(&args[0], &item)?, at.some())
                    }
                    _ => (Expr::bool(true), item.some()),
                };
                this.when(found, |this| this.leave(SEARCH, answer).map(drop))
            })?;
            Ok(if matches!(name, M::Any | M::All) { truth(name == M::All) } else { Value::none() })
        })
    }
}
