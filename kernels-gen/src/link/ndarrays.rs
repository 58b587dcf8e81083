//! The arithmetic of `ndarray`'s arrays, and its methods that reach all their elements.

use super::{
    Linked, Linker,
    iterators::Iter,
    layouts::{Layout, all, choose, same, signed},
    numbers::complex,
    owned::Rule,
    streams::UNNAMED,
    values::{Value, View},
};
use crate::{
    builtins::{Method as M, Owner},
    ir::{Binary, Fact, Slot, Unary},
    program::Expr,
    types::Ty,
};

/// How many partial sums `ndarray` keeps for a run of neighbouring elements.
const PARTIALS: usize = 8;

/// Gives the term with this number.
type Term<'t, L> = &'t mut dyn FnMut(&mut L, &Expr) -> Linked<Expr>;
/// Does something at these subscripts.
type Visit<'v, L> = &'v mut dyn FnMut(&mut L, &[Expr]) -> Linked<()>;

/// The number of type `ty` that equals `value`, an integer.
fn number(ty: &Ty, value: &Expr) -> Expr {
    match *ty {
        Ty::Complex(part) => complex(value.cast(part), Expr::number(0.0, part)),
        Ty::Scalar(scalar) => value.cast(scalar),
        _ => unreachable!("`{ty}` is not a number"),
    }
}

impl Linker<'_> {
    /// Links `name` if it is one of these methods.
    pub(super) fn ndarray_method(
        &mut self,
        name: M,
        view: &View,
        args: &[Value],
    ) -> Linked<Option<Value>> {
        Ok(Some(match name {
            M::Sum => Value::Data(self.total(Binary::Add, view)?),
            M::Product => Value::Data(self.total(Binary::Mul, view)?),
            M::Mean => self.mean(view)?,
            M::Dot => {
                let other = self.view(args[0].clone())?;
                self.dot(view, &other)?
            }
            M::Map | M::Mapv => self.map(view, &mut |this, mut elements| {
                let element = elements.remove(0);
                let element = match name {
                    M::Map => Value::Ref(element, false),
                    _ => this.cloned(Value::Data(element))?,
                };
                let result = this.apply(&args[0], vec![element])?;
                this.owned(&result)
            })?,
            // The clone of a view keeps its gaps.
            M::ToOwned | M::Clone => {
                let (ty, layout) = (self.element_ty(view)?, self.layout(view)?);
                self.require_plain_clone(&ty)?;
                let order = self.mapped_layout(&layout);
                let layouts = [if name == M::Clone { layout } else { order.clone() }, order];
                self.compute(
                    std::slice::from_ref(view),
                    layouts,
                    &mut |_, mut it| Ok(it.remove(0)),
                )?
            }
            M::Fold => {
                let folded = self.variables("folded", args[0].clone())?;
                self.in_folding_order(view, &mut |this, at| {
                    let element = this.element_ref(view, at, false)?;
                    let next = this.apply(&args[1], vec![folded.clone(), element])?;
                    this.store(&folded, next)
                })?;
                folded
            }
            M::ForEach | M::MapInplace => self.in_folding_order(view, &mut |this, at| {
                let element = this.element_ref(view, at, name == M::MapInplace)?;
                this.apply(&args[0], vec![element]).map(drop)
            })?,
            M::MapvInplace => self.in_folding_order(view, &mut |this, at| {
                let place = this.element(view, at);
                let old = this.cloned(place.clone())?;
                let old = this.settle("element", old)?;
                let new = this.apply(&args[0], vec![old])?;
                this.store(&place, new)
            })?,
            M::Assign => self.update(view, &args[0], &mut |this, mut both| {
                this.require_plain_clone(&both[1].ty).map(|()| both.remove(1))
            })?,
            M::ScaledAdd => {
                let factor = self.keep("factor", self.data(&args[0])?);
                self.update(view, &args[1], &mut |this, both| {
                    let term = this.arithmetic(Binary::Mul, factor.clone(), both[1].clone())?;
                    this.arithmetic(Binary::Add, both[0].clone(), term)
                })?
            }
            M::Pow2 => self.map(view, &mut |_, it| Ok(it[0].times(&it[0])))?,
            M::Var => Value::Data(self.variance(view, &args[0])?),
            M::Std => {
                let variance = self.variance(view, &args[0])?;
                self.number_method(M::Sqrt, vec![variance], None)?
            }
            _ if name.belongs_to(Owner::Float) => {
                let args = args.iter().map(|arg| Ok(self.keep("operand", self.data(arg)?)));
                let args: Vec<Expr> = args.collect::<Linked<_>>()?;
                self.map(view, &mut |this, element| {
                    let result =
                        this.number_method(name, [element, args.clone()].concat(), None)?;
                    this.data(&result)
                })?
            }
            _ => return Ok(None),
        }))
    }

    fn map(&mut self, view: &View, rule: Rule<Self>) -> Linked {
        let layout = self.layout(view)?;
        let layout = self.mapped_layout(&layout);
        self.compute(std::slice::from_ref(view), [layout.clone(), layout], rule)
    }

    pub(super) fn array_unary(&mut self, op: Unary, view: &View) -> Linked {
        self.map(view, &mut |this, mut elements| {
            let element = elements.remove(0);
            this.require_number(&element, if op == Unary::Neg { "-" } else { "!" })?;
            Ok(if op == Unary::Neg { this.negative(element) } else { element.negated() })
        })
    }

    /// An operator with an array on at least one side.
    pub(super) fn array_binary(
        &mut self,
        op: Binary,
        operands: [Value; 2],
        slot: Option<Slot>,
    ) -> Linked {
        let sides = match operands {
            [Value::View(first), Value::View(second)] => [first, second],
            [Value::View(array), number] => {
                let number = self.keep("operand", self.data(&number)?);
                return self.map(&array, &mut |this, mut it| {
                    this.arithmetic(op, it.remove(0), number.clone())
                });
            }
            [number, array] => {
                let (number, array) =
                    (self.keep("operand", self.data(&number)?), self.view(array)?);
                return self.map(&array, &mut |this, mut it| {
                    this.arithmetic(op, number.clone(), it.remove(0))
                });
            }
        };
        let own = [self.layout(&sides[0])?, self.layout(&sides[1])?];
        let shape = self.common_shape(&own[0].shape, &own[1].shape);
        let [first, second] = own.each_ref().map(|it| self.kept(it.stretched(&shape)));
        let mut layout = self.zipped_layout(&first, &second);
        // An operand that is given away takes the result, if it has its shape.
        let borrowed = match slot.map(|slot| self.fact(slot)) {
            Some(Fact::Borrows(sides)) => *sides,
            _ => [false; 2],
        };
        let given = borrowed.iter().position(|it| !it).map(|side| &own[side]);
        if let Some(given) = given.filter(|it| it.shape.len() == shape.len()) {
            let fits = all(given.shape.iter().zip(&shape).map(|(own, len)| same(own, len)));
            layout = self.kept(given.or(&fits, &layout));
        }
        self.compute(&sides, [layout.clone(), layout], &mut |this, it| {
            this.arithmetic(op, it[0].clone(), it[1].clone())
        })
    }

    /// The shape that both of two are broadcast to.
    fn common_shape(&mut self, first: &[Expr], second: &[Expr]) -> Vec<Expr> {
        let longer = if first.len() < second.len() { second } else { first };
        let mut shape = longer.to_vec();
        for (len, (a, b)) in shape.iter_mut().rev().zip(first.iter().rev().zip(second.iter().rev()))
        {
            self.check(
                same(a, b).binary(Binary::Or, &a.is(1)).binary(Binary::Or, &b.is(1)),
                "arrays with axes of {} and {} elements have incompatible shapes",
                &[a, b],
            );
            *len = self.keep("len", choose(&a.is(1), b, a));
        }
        shape
    }

    /// `view op= operand`.
    pub(super) fn array_compound(&mut self, op: Binary, view: &View, operand: &Value) -> Linked {
        self.update(view, operand, &mut |this, it| {
            this.arithmetic(op, it[0].clone(), it[1].clone())
        })
    }

    /// Stores what `rule` makes of each element and of `operand`, a number or an array that is broadcast.
    fn update(&mut self, view: &View, operand: &Value, rule: Rule<Self>) -> Linked {
        self.require_stored(&Value::View(view.clone()))?;
        let (shape, operand) = (view.shape(), self.settle("operand", operand.clone())?);
        if let Value::View(other) = &operand {
            if other.axes.len() > shape.len() {
                return self.refuse("an array cannot be broadcast to one with fewer dimensions");
            }
            for (own, len) in other.shape().iter().rev().zip(shape.iter().rev()) {
                let message = "ndarray: could not broadcast an axis of {} elements to {}";
                self.check(same(own, len).binary(Binary::Or, &own.is(1)), message, &[own, len]);
            }
        }
        self.at_each(&shape, &[], &mut |this, at| {
            let other = match &operand {
                Value::View(other) => this.broadcast_element(other, &shape, at),
                number => this.data(number)?,
            };
            let place = this.element(view, at);
            let place = this.data(&place)?;
            let value = rule(this, vec![place.clone(), other])?;
            this.assign(place, value)
        })?;
        Ok(Value::UNIT)
    }

    /// Visits the subscripts of `shape` that start with `outer`, row by row.
    fn at_each(&mut self, shape: &[Expr], outer: &[Expr], visit: Visit<Self>) -> Linked<()> {
        let Some(len) = shape.get(outer.len()) else { return visit(self, outer) };
        self.count_up(len, &mut |this, at| this.at_each(shape, &[outer, &[at]].concat(), visit))
    }

    fn in_folding_order(&mut self, view: &View, visit: Visit<Self>) -> Linked {
        let layout = self.layout(view)?;
        let order = self.folding_order(&layout);
        self.count_up(&view.len(), &mut |this, position| {
            let at = this.subscripts_at(&order, &position);
            visit(this, &at)
        })?;
        Ok(Value::UNIT)
    }

    /// What a sum or a product of the elements of `view` starts from.
    fn neutral(&mut self, op: Binary, view: &View) -> Linked<Expr> {
        let ty = self.element_ty(view)?;
        self.require_number(&Expr::zero(ty.clone()), op.symbol())?;
        Ok(number(&ty, &Expr::usize((op == Binary::Mul).into())))
    }

    fn take_in(&mut self, op: Binary, total: &Expr, term: Expr) -> Linked<()> {
        let next = self.arithmetic(op, total.clone(), term)?;
        self.assign(total.clone(), next)
    }

    /// Combines `len` terms as `ndarray` does: through [`PARTIALS`] partial results if they are
    /// `adjacent` in memory, and else in order.
    fn combined(
        &mut self,
        op: Binary,
        start: &Expr,
        (len, adjacent): (&Expr, &Expr),
        term: Term<Self>,
    ) -> Linked<Expr> {
        let total = self.declare("total", start.clone(), true);
        let (none, width) = (Expr::usize(0), Expr::usize(PARTIALS));
        let has_order = start.scalar().is_float() || self.checks_overflow();
        let adjacent = Expr::bool(has_order).and(adjacent);
        let blocks =
            self.keep("blocks", choose(&adjacent, &len.binary(Binary::Div, &width), &none));
        if blocks != none {
            let partials = [(); PARTIALS].map(|()| self.declare("partial", start.clone(), true));
            self.count_up(&blocks, &mut |this, block| {
                partials.iter().enumerate().try_for_each(|(at, partial)| {
                    let term = term(this, &block.times(&width).plus(&Expr::usize(at)))?;
                    this.take_in(op, partial, term)
                })
            })?;
            for (low, high) in partials.iter().zip(&partials[PARTIALS / 2..]) {
                let pair = self.arithmetic(op, low.clone(), high.clone())?;
                self.take_in(op, &total, pair)?;
            }
        }
        let rest = Iter::Range { start: blocks.times(&width), end: len.clone(), inclusive: false };
        self.each(&rest, "at", UNNAMED, None, &mut |this, at, _| {
            let term = term(this, &this.data(&at)?)?;
            this.take_in(op, &total, term)
        })?;
        Ok(total)
    }

    /// `sum` or `product`: in the order of memory if that has no gaps, and else row by row.
    fn total(&mut self, op: Binary, view: &View) -> Linked<Expr> {
        let (start, layout) = (self.neutral(op, view)?, self.layout(view)?);
        let (is_contiguous, len) = (self.is_contiguous(&layout), self.keep("len", view.len()));
        let order = self.mapped_layout(&layout);
        let in_memory_order = |this: &mut Self| {
            this.combined(op, &start, (&len, &is_contiguous), &mut |this, position| {
                let at = this.subscripts_at(&order, position);
                Ok(this.broadcast_element(view, &view.shape(), &at))
            })
        };
        // A single row is also multiplied into the start, which only a complex number can tell.
        let is_one_loop = op == Binary::Add || start.ty.scalar().is_some();
        let Some((width, rows)) =
            layout.shape.split_last().filter(|it| !(it.1.is_empty() && is_one_loop))
        else {
            return in_memory_order(self);
        };
        let by_rows = |this: &mut Self| {
            let total = this.declare("total", start.clone(), true);
            let adjacent = same(&layout.strides[rows.len()], &signed(1));
            this.at_each(rows, &[], &mut |this, row| {
                let part = this.combined(op, &start, (width, &adjacent), &mut |this, at| {
                    let at = [row, std::slice::from_ref(at)].concat();
                    Ok(this.broadcast_element(view, &view.shape(), &at))
                })?;
                this.take_in(op, &total, part)
            })?;
            Ok(Value::Data(total))
        };
        let total = self.branch(
            is_contiguous.clone(),
            |this| in_memory_order(this).map(Value::Data),
            by_rows,
        )?;
        self.data(&total)
    }

    fn mean(&mut self, view: &View) -> Linked {
        let (ty, len) = (self.element_ty(view)?, self.keep("len", view.len()));
        let none = Value::Nothing(Ty::Option(ty.clone().into()));
        let mean = |this: &mut Self| {
            let sum = this.total(Binary::Add, view)?;
            if sum.scalar().is_integer() {
                let most = Expr::integer(sum.scalar().range().1, len.scalar());
                let message = "the number of elements, {}, does not fit their type";
                this.check(len.binary(Binary::Le, &most), message, &[&len]);
            }
            Ok(Value::Data(this.arithmetic(Binary::Div, sum, number(&ty, &len))?).some())
        };
        self.branch(len.is(0), |_| Ok(none), mean)
    }

    /// Welford's recurrence, with the roundings of `ndarray`.
    fn variance(&mut self, view: &View, lost: &Value) -> Linked<Expr> {
        let (zero, lost) = (self.neutral(Binary::Add, view)?, self.keep("ddof", self.data(lost)?));
        let len = self.keep("len", view.len().cast(zero.scalar()));
        let is_invalid = lost.below(&zero).binary(Binary::Or, &len.below(&lost));
        self.check(is_invalid.negated(), "`ddof` must be from zero to the number of elements", &[]);
        let [mean, squares] =
            ["mean", "squares"].map(|name| self.declare(name, zero.clone(), true));
        let count = self.declare("count", Expr::usize(0), true);
        self.in_folding_order(view, &mut |this, at| {
            let x = this.broadcast_element(view, &view.shape(), at);
            let x = this.keep("element", x);
            let change = this.keep("change", x.minus(&mean));
            this.assign(count.clone(), count.plus(&Expr::usize(1)))?;
            this.take_in(
                Binary::Add,
                &mean,
                change.binary(Binary::Div, &count.cast(zero.scalar())),
            )?;
            let next =
                this.number_method(M::MulAdd, vec![x.minus(&mean), change, squares.clone()], None)?;
            this.store(&Value::Data(squares.clone()), next)
        })?;
        Ok(squares.binary(Binary::Div, &len.minus(&lost)))
    }

    fn dot(&mut self, first: &View, second: &View) -> Linked {
        let (matrix, vector) = match (first.axes.len(), second.axes.len()) {
            (1, 1) => return self.inner_product(first, second).map(Value::Data),
            (2, 1) => (first.clone(), second),
            (1, 2) => (second.with_axis_first(1), first),
            _ => {
                return self.refuse(
                    "a kernel has no `dot` of two matrices; take that of each row and column",
                );
            }
        };
        self.check_factors(&matrix.axes[1].1, vector);
        let (one, layout) = (
            self.neutral(Binary::Mul, vector)?,
            self.kept(Layout::row_major(&matrix.shape()[..1])),
        );
        self.stored([layout.clone(), layout], one.ty.clone(), &mut |this, at| {
            let product = this.inner_product(&matrix.without_axis(0, &at[0]), vector)?;
            this.arithmetic(Binary::Mul, product, one.clone())
        })
    }

    fn check_factors(&mut self, len: &Expr, vector: &View) {
        let message = "the factors of this `dot` have {} and {} elements";
        self.check(same(len, &vector.len()), message, &[len, &vector.len()]);
    }

    fn inner_product(&mut self, first: &View, second: &View) -> Linked<Expr> {
        let (zero, len) = (self.neutral(Binary::Add, first)?, self.keep("len", first.len()));
        self.check_factors(&len, second);
        let layouts = [self.layout(first)?, self.layout(second)?];
        let adjacent = all(layouts.map(|it| same(&it.strides[0], &signed(1))));
        self.combined(Binary::Add, &zero, (&len, &adjacent), &mut |this, at| {
            let (a, b) = (this.element_data(first, at)?, this.element_data(second, at)?);
            this.arithmetic(Binary::Mul, a, b)
        })
    }
}
