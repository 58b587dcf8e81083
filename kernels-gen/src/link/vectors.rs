//! Private vectors whose length changes. Each has a variable for its length, and a [capacity](super::capacities).

use super::{
    Linked, Linker, Stop,
    iterators::{Iter, Walk},
    streams::UNNAMED,
    values::{Store, Value, View},
};
use crate::{
    builtins::{Effect, Method as M},
    ir::{self, Binary, Fact, Kind},
    program::{ArrayId, Expr, Home},
    types::Ty,
};

/// What is known of a private array.
#[derive(Clone)]
pub(super) struct Vector {
    pub(super) array: ArrayId,
    /// Where it is made.
    pub(super) line: u32,
    /// Its length. If that can change it is a mutable variable, which only a view of the whole vector holds.
    pub(super) len: Expr,
}

impl<'a> Linker<'a> {
    /// Whether `len` is the variable of a vector's length. Nothing can change that while a slice of it is in use.
    pub(super) fn is_vector_length(&self, len: &Expr) -> bool {
        !len.stable && self.vectors.iter().any(|it| it.len == *len)
    }

    /// A private array of `len` elements, whose length can change if an earlier attempt to link has found that it does.
    pub(super) fn vector(&mut self, element: Ty, len: Expr) -> View {
        if self.lessons.growing.contains(&self.line) {
            return self.growing(element, len, None);
        }
        let len = self.keep("len", len);
        self.open_capacity(self.program.arrays.len(), len.clone(), None, false);
        let view = self.allocate(element, len);
        self.vectors.push(Vector {
            array: self.program.arrays.len() - 1,
            line: self.line,
            len: view.axes[0].1.clone(),
        });
        view
    }

    fn growing(&mut self, element: Ty, len: Expr, reserved: Option<Expr>) -> View {
        let len = self.keep("len", len);
        let capacity = self.open_capacity(self.program.arrays.len(), len.clone(), reserved, true);
        let mut view = self.allocate(element, capacity);
        view.axes[0].1 = self.declare("len", len, true);
        self.vectors.push(Vector {
            array: self.program.arrays.len() - 1,
            line: self.line,
            len: view.axes[0].1.clone(),
        });
        view
    }

    /// `Vec::new` or `Vec::with_capacity`.
    pub(super) fn new_vector(&mut self, element: Ty, args: &'a [ir::Expr]) -> Linked {
        let reserved = args.first().map(|it| self.eval_data(it)).transpose()?;
        Ok(Value::View(self.growing(element, Expr::usize(0), reserved)))
    }

    /// The number of elements in so many rows and columns.
    pub(super) fn area(&mut self, rows: &Expr, columns: &Expr) -> Expr {
        self.check(rows.fits(Binary::Mul, columns), "capacity overflow", &[]);
        rows.times(columns)
    }

    /// `vec![row; count]`.
    pub(super) fn rows(&mut self, row: &Value, count: &Value) -> Linked {
        let row = self.view(row.clone())?;
        let (width, count) = (self.keep("width", row.len()), self.keep("rows", self.data(count)?));
        let (element, len) = (self.element_ty(&row)?, self.area(&count, &width));
        self.require_plain_clone(&element)?;
        let flat = self.vector(element, len);
        let flat = self.view(Value::View(flat))?;
        self.count_up(&count, &mut |this, at| {
            this.fill(&flat.part(&at.times(&width), width.clone()), &mut |this, at| {
                this.element_data(&row, at)
            })
            .map(drop)
        })?;
        Ok(Value::View(View::of(Store::Rows(flat.into(), width), count)))
    }

    /// `collect` of an iterator without a count.
    pub(super) fn collect_in_turn(&mut self, iter: &Iter) -> Linked {
        let view = self.growing(Ty::BOOL, Expr::usize(0), None);
        let vector = self.whole_vector(&Value::View(view.clone()))?.1;
        self.each(iter, "", UNNAMED, None, &mut |this, item, _| {
            let item = this.owned(&item)?;
            this.program.arrays[vector.array].element = item.ty.clone();
            this.push_to(&view, &vector, item)
        })?;
        Ok(Value::View(view))
    }

    fn whole_vector(&mut self, value: &Value) -> Linked<(View, Vector)> {
        if let Value::View(view @ View { store: Store::Memory(memory), .. }) = value {
            match self
                .vectors
                .iter()
                .find(|it| it.array == memory.array && it.len == view.axes[0].1)
            {
                Some(vector) if !vector.len.stable => return Ok((view.clone(), vector.clone())),
                Some(vector) => {
                    self.lessons.growing.push(vector.line);
                    return Err(Stop::Again);
                }
                None if !matches!(self.program.arrays[memory.array].home, Home::Scratch(_)) => {
                    return Err(self.as_written("it changes the length of a vector from outside the loop; `append` to one vector, or give each iteration a part of fixed length"));
                }
                None => {}
            }
        }
        self.refuse("a kernel can change a vector's length only if it does not come out of an `if`, a `fold` or an early `return`; make it with a `let` of its own")
    }

    fn push_to(&mut self, view: &View, vector: &Vector, item: Expr) -> Linked<()> {
        let longer = vector.len.plus(&Expr::usize(1));
        self.demand(vector.array, &longer, false);
        let place = self.element_data(view, &vector.len)?;
        self.assign(place, item)?;
        self.assign(vector.len.clone(), longer)
    }

    /// Copies `count` elements of `view` to another place in it.
    pub(super) fn copy_within(
        &mut self,
        view: &View,
        [from, to]: [&Expr; 2],
        count: &Expr,
    ) -> Linked<()> {
        let [from, to, count] = [from, to, count].map(|it| self.keep("at", it.clone()));
        self.count_up(&count, &mut |this, step| {
            let at = from.below(&to).select(&count.minus(&step).minus(&Expr::usize(1)), &step);
            let at = this.keep("at", at);
            let (place, value) = (
                this.element_data(view, &to.plus(&at))?,
                this.element_data(view, &from.plus(&at))?,
            );
            this.assign(place, value)
        })
    }

    /// Whether the variable `local` may be moved, so that another name has its memory.
    fn is_moved(&self, local: ir::Local) -> bool {
        let body = &self.current().unit.body;
        let is_own = |part: &ir::Expr| matches!(part.kind, Kind::Local(own) if own == local);
        let returns_it =
            |part: &ir::Expr| matches!(&part.kind, Kind::Return(value) if is_own(value));
        body.any(&|parent| {
            // How many of its first operands it only borrows.
            let lent = match parent.kind {
                Kind::Moved(_) => return parent.any(&is_own),
                Kind::Closure(..) if parent.any(&returns_it) => return true,
                Kind::Call { method: Some(M::AssignVector), .. } => 2,
                Kind::Call { method: Some(method), callee: Some(callee), .. }
                    if matches!(self.fact(callee), Fact::BuiltIn { .. }) =>
                {
                    usize::from(
                        method == M::Clone
                            || method.may(Effect::ON_ELEMENTS)
                            || method.may(&[Effect::Measures]),
                    )
                }
                // Nothing follows the result of a routine.
                Kind::Index(_) | Kind::Borrow(..) | Kind::Return(_) => 1,
                Kind::Block(..) if std::ptr::eq(parent, body) => usize::MAX,
                _ => 0,
            };
            parent.children().into_iter().skip(lent).any(is_own)
        })
    }

    /// `vector = value`, which copies the elements.
    pub(super) fn assign_vector(&mut self, args: &'a [ir::Expr]) -> Linked {
        if matches!(args[0].kind, Kind::Local(local) if self.is_moved(local)) {
            return self.refuse("a kernel cannot assign to a vector that is also moved elsewhere; lend it there with `&`, or use `mem::swap`");
        }
        let (from, to) = self.pair(&args[1], &args[0])?;
        let (from, (view, vector)) = (self.view(from)?, self.whole_vector(&to)?);
        let len = self.keep("len", from.len());
        self.demand(vector.array, &len, true);
        self.fill(&view.part(&Expr::usize(0), len.clone()), &mut |this, at| {
            this.element_data(&from, at)
        })?;
        self.assign(vector.len, len).map(|()| Value::UNIT)
    }

    /// `mem::swap` of two vectors, which exchanges their elements.
    pub(super) fn swap_vectors(&mut self, args: &'a [ir::Expr]) -> Linked {
        let (first, second) = self.pair(&args[0], &args[1])?;
        let views = [self.view(first.clone())?, self.view(second.clone())?];
        let grows =
            |it: &Value| matches!(it, Value::View(view) if self.is_vector_length(&view.axes[0].1));
        if !grows(&first) && !grows(&second) {
            return self.sequence_method(M::SwapWithSlice, &first, &[second]);
        }
        let vectors = [self.whole_vector(&first)?.1, self.whole_vector(&second)?.1];
        let longer = self.keep("len", views[0].len().binary(Binary::Max, &views[1].len()));
        vectors.iter().for_each(|it| self.demand(it.array, &longer, true));
        self.count_up(&longer, &mut |this, at| {
            let (own, other) =
                (this.element_data(&views[0], &at)?, this.element_data(&views[1], &at)?);
            this.swap(&own, &other).map(drop)
        })?;
        self.swap(&vectors[0].len, &vectors[1].len)
    }

    /// The methods that change the length.
    pub(super) fn vector_method(&mut self, name: M, receiver: &Value, args: &[Value]) -> Linked {
        let (view, vector) = self.whole_vector(receiver)?;
        let (len, zero, one) =
            (self.keep("len", vector.len.clone()), Expr::usize(0), Expr::usize(1));
        let mut given = |at: usize| Ok(self.keep("given", self.owned(&args[at])?));
        let (len, result) = match name {
            M::Push => {
                let item = given(0)?;
                return self.push_to(&view, &vector, item).map(|()| Value::UNIT);
            }
            M::Extend | M::ExtendFromSlice => {
                let items = match self.iterator(args[0].clone())? {
                    items @ Iter::Over(_, Walk::Elements, _) => Iter::Copied(items.into()),
                    items => items,
                };
                return self
                    .each(&items, "", UNNAMED, None, &mut |this, item, _| {
                        let item = this.owned(&item)?;
                        if name == M::ExtendFromSlice {
                            this.require_plain_clone(&item.ty)?;
                        }
                        this.push_to(&view, &vector, item)
                    })
                    .map(|()| Value::UNIT);
            }
            M::Clear => (zero, Value::UNIT),
            M::Truncate => (given(0)?.binary(Binary::Min, &len), Value::UNIT),
            M::Resize => {
                let (wanted, item) = (given(0)?, given(1)?);
                self.require_plain_clone(&item.ty)?;
                self.demand(vector.array, &wanted, true);
                self.fill(
                    &view.part(&len, wanted.binary(Binary::Max, &len).minus(&len)),
                    &mut |_, _| Ok(item.clone()),
                )?;
                (wanted, Value::UNIT)
            }
            M::Pop => {
                let has_any = zero.below(&len);
                let last = self.element_data(&view, &len.minus(&one))?;
                let last =
                    self.settle("last", Value::Maybe(has_any.clone(), Value::Data(last).into()))?;
                (has_any.select(&len.minus(&one), &zero), last)
            }
            M::Insert => {
                let (at, item) = (given(0)?, given(1)?);
                self.check(
                    at.binary(Binary::Le, &len),
                    "insertion index (is {}) should be <= len (is {})",
                    &[&at, &len],
                );
                self.demand(vector.array, &len.plus(&one), false);
                self.copy_within(&view, [&at, &at.plus(&one)], &len.minus(&at))?;
                let place = self.element_data(&view, &at)?;
                self.assign(place, item)?;
                (len.plus(&one), Value::UNIT)
            }
            M::Remove | M::SwapRemove => {
                let (at, last) = (given(0)?, len.minus(&one));
                self.check(
                    at.below(&len),
                    "removal index (is {}) should be < len (is {})",
                    &[&at, &len],
                );
                let item = self.element_data(&view, &at)?;
                let item = self.declare("removed", item, false);
                let (from, count) = if name == M::Remove {
                    (at.plus(&one), last.minus(&at))
                } else {
                    (last.clone(), one)
                };
                self.copy_within(&view, [&from, &at], &count)?;
                (last, Value::Data(item))
            }
            M::Retain | M::Dedup => (self.compact(&view, &len, args.first())?, Value::UNIT),
            _ => return self.unknown(name, "a vector"),
        };
        self.assign(vector.len, len).map(|()| result)
    }

    /// Moves to the front the elements that `test` accepts, or else those that differ from the one before, and counts them.
    fn compact(&mut self, view: &View, len: &Expr, test: Option<&Value>) -> Linked<Expr> {
        let (kept, one) = (self.declare("kept", Expr::usize(0), true), Expr::usize(1));
        self.count_up(len, &mut |this, at| {
            let item = this.element_data(view, &at)?;
            let item = this.declare("item", item, false);
            let stays = match test {
                Some(test) => this.accepts(test, &Value::Ref(item.clone(), false))?,
                None => {
                    let differs = |this: &mut Self| {
                        let before = this.element_data(view, &kept.minus(&one))?;
                        Ok(Value::Data(this.equality(item.clone(), before)?.negated()))
                    };
                    let stays =
                        this.branch(kept.is(0), |_| Ok(Value::Data(Expr::bool(true))), differs)?;
                    this.data(&stays)?
                }
            };
            this.when(stays, |this| {
                let place = this.element_data(view, &kept)?;
                this.assign(place, item)?;
                this.assign(kept.clone(), kept.plus(&one))
            })
        })?;
        Ok(kept)
    }
}
