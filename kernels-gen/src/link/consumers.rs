//! The methods that end a chain of iterators.

use super::{Linked, Linker, iterators::Iter, streams::UNNAMED, values::Value};
use crate::{
    ir::{self, Binary},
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
        _ => Expr::zero(ty.clone()),
    }
}

impl Linker<'_> {
    pub(super) fn consume(&mut self, name: &str, iter: Iter, args: &[Value]) -> Linked {
        match name {
            "for_each" => {
                self.each(&iter, "", UNNAMED, None, &mut |this, item, _| {
                    this.apply(&args[0], vec![item]).map(drop)
                })?;
                Ok(Value::UNIT)
            }
            "fold" => {
                let folded = self.variables("folded", args[0].clone())?;
                self.each(&iter, "", UNNAMED, None, &mut |this, item, _| {
                    let next = this.apply(&args[1], vec![folded.clone(), item])?;
                    this.store(&folded, next)
                })?;
                Ok(folded)
            }
            "sum" | "product" | "count" => {
                let op = if name == "product" { Binary::Mul } else { Binary::Add };
                let start = |ty: &Ty| identity(op == Binary::Mul, ty);
                self.accumulate(&iter, name, start, &mut |this, result, item| {
                    let item = if name == "count" { Expr::usize(1) } else { this.data(&item)? };
                    let total = result(this, item.ty.clone());
                    let next = this.arithmetic(op, total.clone(), item)?;
                    this.assign(total, next)
                })
            }
            "min_by_key" | "max_by_key" => {
                let best = self.best(name, &iter, args)?;
                let (present, keyed) = self.option(&best)?;
                Ok(Value::Maybe(present, self.member(&keyed, "1")?.into()))
            }
            "min" | "max" | "min_by" | "max_by" | "reduce" | "last" => self.best(name, &iter, args),
            "any" | "all" | "find" | "find_map" | "next" => self.search(name, &iter, args),
            "rfind" => self.search("find", &iter.reversed(), args),
            "nth" => {
                let skipped = self.keep(name, self.data(&args[0])?);
                self.search("next", &Iter::Skip(Box::new(iter), skipped), args)
            }
            "position" => self.search(name, &Iter::Enumerate(Box::new(iter)), args),
            "rposition" => {
                self.search("position", &Iter::Enumerate(Box::new(iter)).reversed(), args)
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
        if !typed {
            return self.refuse(format!("this `{name}` never gets an item"));
        }
        self.emit(Stmt::Let(var, Some(start(&self.program.vars[var].ty))));
        self.block.extend(stmts);
        Ok(Value::Data(self.program.var(var)))
    }

    /// The methods that keep one value, and give `None` if there is no item. A key is kept beside it.
    fn best(&mut self, name: &str, iter: &Iter, args: &[Value]) -> Linked {
        self.accumulate(iter, name, |ty| Expr::zero(ty.clone()), &mut |this, result, item| {
            let mut item = this.settle("item", item)?;
            if name.ends_with("_key") {
                item = Value::Tuple(vec![this.apply(&args[0], vec![item.clone()])?, item]);
            }
            let item = this.keep("item", this.owned(&item)?);
            let best = result(this, Ty::Option(item.ty.clone().into()));
            let held = best.field(1);
            let both = vec![Value::Data(held.clone()), Value::Data(item.clone())];
            let combined = |this: &mut Self| {
                let held_is_greater = match name {
                    "last" => return Ok(Value::Data(item.clone())),
                    "reduce" => return this.apply(&args[0], both),
                    "min_by" | "max_by" => {
                        let order = this.apply(&args[0], both)?;
                        let order = this.data(&order)?.tag();
                        order.binary(Binary::Gt, &order.like(0.0))
                    }
                    "min" | "max" => this.arithmetic(Binary::Gt, held.clone(), item.clone())?,
                    _ => this.arithmetic(Binary::Gt, held.field(0), item.field(0))?,
                };
                // Of equal items, the first is the least and the last is the greatest.
                let [then, otherwise] =
                    if name.starts_with("min") { [&item, &held] } else { [&held, &item] };
                Ok(Value::Data(held_is_greater.select(then, otherwise)))
            };
            let next = this.branch(best.field(0), combined, |_| Ok(Value::Data(item.clone())))?;
            this.store(&Value::Data(best), next.some())
        })
    }

    /// The methods that stop at the first item that answers them.
    fn search(&mut self, name: &str, iter: &Iter, args: &[Value]) -> Linked {
        let truth = |value| Value::Data(Expr::bool(value));
        self.leavable(SEARCH, name, |this| {
            this.each(iter, "", UNNAMED, None, &mut |this, item, _| {
                let item = this.settle("item", item)?;
                let (found, answer) = match name {
                    "any" => (this.accepts(&args[0], &item)?, truth(true)),
                    "all" => (this.accepts(&args[0], &item)?.negated(), truth(false)),
                    "find" => (this.accepts(&args[0], &item)?, item.some()),
                    "find_map" => {
                        let mapped = this.apply(&args[0], vec![item])?;
                        let (present, payload) = this.option(&mapped)?;
                        (present, payload.some())
                    }
                    "position" => {
                        let (at, item) = (this.member(&item, "0")?, this.member(&item, "1")?);
                        (this.accepts(&args[0], &item)?, at.some())
                    }
                    _ => (Expr::bool(true), item.some()),
                };
                this.when(found, |this| this.leave(SEARCH, answer).map(drop))
            })?;
            Ok(if matches!(name, "any" | "all") { truth(name == "all") } else { Value::none() })
        })
    }
}
