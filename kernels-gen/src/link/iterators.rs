//! Iterators. Most have a count and can give any item, so a loop over one is counted.

use super::{
    Linked, Linker,
    impls::routine,
    streams::{Sieve, UNNAMED},
    values::{Value, View},
};
use crate::{
    builtins::Intrinsic,
    ir::{self, Binary, Reduce},
    program::{Expr, For, Label, Stmt},
    types::{Scalar, Ty},
};

#[derive(Clone)]
pub(super) enum Iter {
    Range {
        start: Expr,
        end: Expr,
        inclusive: bool,
    },
    /// `start..`, which wraps or panics at the end of its type.
    From(Expr),
    /// A value of a type whose `Iterator` is a routine.
    Own(Expr, ir::Describe),
    /// Items without a value or an end, which `repeat_with` maps.
    Repeat,
    /// One item, so many times.
    Same(Value, Expr),
    /// The items of an iterator with a count, again and again.
    Cycle(Box<Iter>),
    /// The first item as an `Option`, and the closure that makes the next of each.
    Successors(Expr, Value),
    /// With the first state, and the closure.
    Scan(Box<Iter>, Expr, Value),
    /// Over an array; the flag says whether its items are mutable.
    Over(View, Walk, bool),
    Zip(Box<Iter>, Box<Iter>),
    /// Two iterators that have been checked to have one shape.
    Exact(Box<Iter>, Box<Iter>),
    Enumerate(Box<Iter>),
    Rev(Box<Iter>),
    StepBy(Box<Iter>, Expr),
    Skip(Box<Iter>, Expr),
    Take(Box<Iter>, Expr),
    Copied(Box<Iter>),
    Cloned(Box<Iter>),
    Map(Box<Iter>, Value),
    Sifted(Box<Iter>, Sieve, Value),
    Chain(Box<Iter>, Box<Iter>),
    Flatten(Box<Iter>),
}

#[derive(Clone)]
pub(super) enum Walk {
    Elements,
    Indexed,
    Outer,
    /// The views along its last axis.
    Lanes,
    /// The flag says whether a short last chunk is left out.
    Chunks(Expr, bool),
    Windows(Expr),
    /// The windows of an `ndarray`, with these extents.
    Boxes(Vec<Expr>),
}

/// What a loop does with an item. It can leave the loop by the label.
pub(super) type Visit<'v, L> = &'v mut dyn FnMut(&mut L, Value, Label) -> Linked<()>;

/// The number of integers from `start` up to `end`, or through it.
pub(super) fn distance(start: &Expr, end: &Expr, inclusive: bool) -> Expr {
    let narrow = start.scalar().size() < 8;
    match (start.constant(), end.constant()) {
        (Some(start), Some(end)) => Expr::integer(
            (end - start + i128::from(inclusive)).clamp(0, u64::MAX.into()),
            Scalar::Usize,
        ),
        (Some(0), _) if !start.scalar().is_signed() && (!inclusive || narrow) => {
            end.cast(Scalar::Usize).plus(&Expr::usize(inclusive.into()))
        }
        _ => Expr::call(
            if inclusive { Intrinsic::CountThrough } else { Intrinsic::Count },
            vec![start.clone(), end.clone()],
            Ty::USIZE,
        ),
    }
}

fn steps(count: &Expr, step: &Expr) -> Expr {
    match (count.constant(), step.constant()) {
        (Some(count), Some(step @ 1..)) => Expr::integer((count + step - 1) / step, Scalar::Usize),
        _ => Expr::call(Intrinsic::DivCeil, vec![count.clone(), step.clone()], Ty::USIZE),
    }
}

impl Iter {
    /// Whether it comes from `repeat` or `cycle`, so that dropping items leaves as many.
    fn repeats(&self) -> bool {
        match self {
            Self::Copied(inner)
            | Self::Cloned(inner)
            | Self::Map(inner, _)
            | Self::StepBy(inner, _)
            | Self::Skip(inner, _) => inner.repeats(),
            Self::Same(_, count) => *count == Expr::usize(usize::MAX),
            other => matches!(other, Self::Repeat | Self::Cycle(_)),
        }
    }

    /// The number of its items, if any of them can be had without those before it.
    pub(super) fn count(&self) -> Option<Expr> {
        Some(match self {
            Self::Zip(first, second) if matches!(**first, Self::From(_)) => second.count()?,
            Self::Zip(first, second) if matches!(**second, Self::From(_)) => first.count()?,
            Self::Range { start, end, inclusive } => distance(start, end, *inclusive),
            Self::From(_) | Self::Repeat => Expr::usize(usize::MAX),
            Self::Same(_, count) => count.clone(),
            Self::Cycle(inner) => {
                inner.count()?.is(0).select(&Expr::usize(0), &Expr::usize(usize::MAX))
            }
            Self::Over(view, Walk::Elements | Walk::Indexed, _) => view.len(),
            Self::Over(view, Walk::Outer, _) => view.axes[0].1.clone(),
            Self::Over(_, Walk::Lanes | Walk::Boxes(_), _) => {
                self.extents()?.iter().fold(Expr::usize(1), |all, it| all.times(it))
            }
            Self::Over(view, Walk::Chunks(size, true), _) => view.len().binary(Binary::Div, size),
            Self::Over(view, Walk::Chunks(size, false), _) => steps(&view.len(), size),
            Self::Over(view, Walk::Windows(size), _) => distance(size, &view.len(), true),
            Self::Zip(first, second) => first.count()?.binary(Binary::Min, &second.count()?),
            Self::Exact(inner, _)
            | Self::Enumerate(inner)
            | Self::Rev(inner)
            | Self::Copied(inner)
            | Self::Cloned(inner)
            | Self::Map(inner, _) => inner.count()?,
            Self::StepBy(inner, _) | Self::Skip(inner, _) if inner.repeats() => inner.count()?,
            Self::StepBy(inner, step) => steps(&inner.count()?, step),
            Self::Skip(inner, skipped) => distance(skipped, &inner.count()?, false),
            Self::Take(inner, taken) => inner.count()?.binary(Binary::Min, taken),
            Self::Sifted(..)
            | Self::Chain(..)
            | Self::Flatten(_)
            | Self::Own(..)
            | Self::Successors(..)
            | Self::Scan(..) => return None,
        })
    }

    /// Whether a closure makes its items, as far as it has a count.
    pub(super) fn maps(&self) -> bool {
        match self {
            Self::Map(..) => true,
            Self::Zip(first, second) => first.maps() || second.maps(),
            Self::Enumerate(inner)
            | Self::Rev(inner)
            | Self::Copied(inner)
            | Self::Cloned(inner)
            | Self::Cycle(inner)
            | Self::Skip(inner, _)
            | Self::Take(inner, _) => inner.maps(),
            _ => false,
        }
    }

    /// Whether its items are its counter, so that both can have one name.
    pub(super) fn counts_itself(&self) -> bool {
        match self {
            Self::Range { start, .. } => start.constant() == Some(0) && start.ty == Ty::USIZE,
            other => matches!(other, Self::Enumerate(_)),
        }
    }
}

impl<'a> Linker<'a> {
    pub(super) fn iterator(&mut self, value: Value) -> Linked<Iter> {
        match self.settle("bound", value)? {
            Value::Iter(iter) => Ok(match *iter { Iter::Skip(items, given) => Iter::Skip(items, self.keep("given", given)), other => other }),
            Value::Range(Some(start), end, inclusive)
                if start.ty.scalar().is_some_and(Scalar::is_integer) =>
            {
                Ok(match end {
                    Some(end) => Iter::Range { start, end, inclusive },
                    None => Iter::From(start),
                })
            }
            Value::Data(own) if let Some(next) = routine(&own.ty, ir::Trait::Next) => {
                Ok(Iter::Own(own, next))
            }
            option if self.sharing.is_in_body() && let Some((present, item)) = option.as_option() => {
Ok(Iter::Same(item, self.keep("count", present.cast(Scalar::Usize))))
}
// A type that derefs to an array has an `IntoIterator` of its own.
            other if other.as_view().is_none() => self.refuse(
                "a kernel cannot iterate over this value; iterate over an array in it, or mark its `Iterator` with `#[offload(routine)]`",
            ),
            other => Ok(Iter::Over(self.view(other)?, Walk::Elements, true)),
        }
    }

    /// The iterator that `value` turns into, whose items rustc says are passed in this way.
    pub(super) fn items_of(&mut self, value: Value, passing: ir::Passing) -> Linked<Iter> {
        let is_array = value.as_view().is_some();
        Ok(match (self.iterator(value)?, passing) {
            (Iter::Over(view, walk, _), ir::Passing::Shared) if is_array => {
                Iter::Over(view, walk, false)
            }
            (iter, ir::Passing::Value) if is_array => Iter::Copied(Box::new(iter)),
            (iter, _) => iter,
        })
    }

    pub(super) fn count(&self, iter: &Iter) -> Linked<Expr> {
        iter.count().map_or_else(|| self.refuse("a kernel cannot count the items of this chain beforehand, as this use of it needs; write a `for` loop"), Ok)
    }

    /// The item of an array's iterator at these subscripts.
    pub(super) fn item_at(
        &mut self,
        view: &View,
        walk: &Walk,
        subscripts: Vec<Expr>,
        mutable: bool,
    ) -> Linked {
        let element = self.element_ref(view, &subscripts, mutable)?;
        let mut subscripts: Vec<Value> = subscripts.into_iter().map(Value::Data).collect();
        Ok(match walk {
            Walk::Indexed if subscripts.len() == 1 => {
                Value::Tuple(vec![subscripts.remove(0), element])
            }
            Walk::Indexed => Value::Tuple(vec![Value::Tuple(subscripts), element]),
            _ => element,
        })
    }

    pub(super) fn item(&mut self, iter: &Iter, at: &Expr) -> Linked {
        Ok(match iter {
            Iter::Range { start, .. } => Value::Data(start.plus(&at.cast(start.scalar()))),
            Iter::Repeat => Value::UNIT,
            Iter::Same(item, _) => item.clone(),
            Iter::Cycle(inner) => {
                let at = self.keep(
                    "at",
                    at.binary(
                        Binary::Rem,
                        &self.count(inner)?.binary(Binary::Max, &Expr::usize(1)),
                    ),
                );
                self.item(inner, &at)?
            }
            Iter::From(start) => {
                // It finds the next number before it gives this one.
                if self.checks_overflow() {
                    let most = Expr::integer(start.scalar().range().1, start.scalar());
                    let fits = at.binary(Binary::Lt, &distance(start, &most, false));
                    self.check(fits, "attempt to add with overflow", &[]);
                }
                Value::Data(start.plus(&at.cast(start.scalar())))
            }
            Iter::Over(view, walk @ (Walk::Elements | Walk::Indexed), mutable) => {
                let subscripts = self.unravel(view, at);
                self.item_at(view, walk, subscripts, *mutable)?
            }
            Iter::Over(view, Walk::Outer, _) => Value::View(view.without_axis(0, at)),
            Iter::Over(view, Walk::Lanes | Walk::Boxes(_), _) => {
                let axes = iter.extents().unwrap_or_default().into_iter().enumerate().collect();
                let subscripts = self.unravel(&View { axes, ..view.clone() }, at);
                self.item_in_shape(iter, &subscripts)?
            }
            Iter::Over(view, Walk::Windows(size), _) => Value::View(view.part(at, size.clone())),
            Iter::Over(view, Walk::Chunks(size, exact), _) => {
                let start = at.times(size);
                let len = if *exact {
                    size.clone()
                } else {
                    self.declare("len", size.binary(Binary::Min, &view.len().minus(&start)), false)
                };
                Value::View(view.part(&start, len))
            }
            Iter::Zip(first, second) | Iter::Exact(first, second) => {
                let first = self.item(first, at)?;
                Value::Tuple(vec![self.settle("item", first)?, self.item(second, at)?])
            }
            Iter::Enumerate(inner) => {
                Value::Tuple(vec![Value::Data(at.clone()), self.item(inner, at)?])
            }
            Iter::Rev(inner) => {
                let last = self.keep("last", self.count(inner)?.minus(&Expr::usize(1)));
                self.item(inner, &last.minus(at))?
            }
            Iter::StepBy(inner, step) => self.item(inner, &at.times(step))?,
            Iter::Skip(inner, skipped) => self.item(inner, &at.plus(skipped))?,
            Iter::Take(inner, _) => self.item(inner, at)?,
            Iter::Sifted(..)
            | Iter::Chain(..)
            | Iter::Flatten(_)
            | Iter::Own(..)
            | Iter::Successors(..)
            | Iter::Scan(..) => {
                unreachable!("it has no count")
            }
            Iter::Copied(inner) => self.item(inner, at)?.dereferenced(),
            Iter::Cloned(inner) => {
                let item = self.item(inner, at)?;
                self.cloned(item)?
            }
            Iter::Map(inner, closure) => {
                let item = self.item(inner, at)?;
                self.apply(closure, vec![item])?
            }
        })
    }

    /// Runs `visit` for each number below `count`.
    pub(super) fn count_up(
        &mut self,
        count: &Expr,
        visit: &mut dyn FnMut(&mut Self, Expr) -> Linked<()>,
    ) -> Linked<()> {
        let range = Iter::Range {
            start: Expr::usize(0),
            end: self.keep("count", count.clone()),
            inclusive: false,
        };
        self.each(&range, "at", UNNAMED, None, &mut |this, at, _| visit(this, this.data(&at)?))
    }

    /// Makes a loop over `iter`, whose first variable is called `name`.
    pub(super) fn each(
        &mut self,
        iter: &Iter,
        name: &str,
        source: Option<ir::Label>,
        vector: Option<&[(Reduce, ir::Local)]>,
        visit: Visit<Self>,
    ) -> Linked<()> {
        if iter.count().is_none() {
            return self.stream(iter, name, source, vector, visit);
        }
        let plain = match iter {
            Iter::Range { start, end, inclusive: false } if vector.is_none() => {
                Some((start.clone(), end.clone()))
            }
            _ => None,
        };
        let name = match name {
            "" => "step".into(),
            _ if plain.is_some() || iter.counts_itself() => name.to_owned(),
            _ => format!("{name}_step"),
        };
        let (start, end) = match &plain {
            Some(bounds) => bounds.clone(),
            None => (Expr::usize(0), self.count(iter)?),
        };
        let end = if end.size > 3 { self.declare(&format!("{name}_end"), end, false) } else { end };
        let var = self.program.add_var(&name, start.ty.clone(), false);
        let reduced = vector.map(|reduced| self.enter_vector_loop(reduced)).transpose()?.flatten();
        let (exit, (body, _)) = self.with_exit(source, |this, label| {
            this.apart(|this| {
                let counter = this.program.var(var);
                let item =
                    if plain.is_some() { Value::Data(counter) } else { this.item(iter, &counter)? };
                visit(this, item, label)
            })
        })?;
        let vector = reduced.filter(|_| self.leave_vector_loop());
        let it = For { vector, ..For::new(exit.label, var, [start, end], body) };
        self.emit(Stmt::For(Box::new(it)));
        Ok(())
    }

    /// The variables that a `vector` loop reduces, unless it stands inside another.
    fn enter_vector_loop(
        &mut self,
        reduced: &[(Reduce, ir::Local)],
    ) -> Linked<Option<Vec<(Reduce, crate::program::VarId)>>> {
        let mut vars = Vec::new();
        for &(op, local) in reduced {
            match &self.frames[self.frame].locals[local] {
                Some(Value::Data(variable)) if let Some(var) = variable.as_var() => {
                    vars.push((op, var))
                }
                _ => return self.refuse("a `vector` loop reduces only variables that hold values"),
            }
        }
        Ok(self.sharing.enter_vector_loop(&self.program, &vars).then_some(vars))
    }

    fn leave_vector_loop(&mut self) -> bool {
        self.sharing.leave_vector_loop()
    }
}
