//! The methods of arrays.

use super::{
    Linked, Linker,
    iterators::{Iter, Walk},
    values::{Store, Value, View},
};
use crate::{
    builtins::{Effect, Intrinsic, Method as M},
    ir::Binary::{self, Le, Lt},
    program::{Expr, Home, Op},
    types::{Scalar, Ty},
};

/// The method that gives by shared reference what `name` gives by a mutable one.
fn shared_form(name: M) -> M {
    match name {
        M::AxisIterMut => M::AxisIter,
        M::ChunksMut => M::Chunks,
        M::ChunksExactMut => M::ChunksExact,
        M::ColumnMut => M::Column,
        M::ColumnsMut => M::Columns,
        M::FirstMut => M::First,
        M::GetMut => M::Get,
        M::GetUncheckedMut => M::GetUnchecked,
        M::IndexAxisMut => M::IndexAxis,
        M::IndexedIterMut => M::IndexedIter,
        M::IterMut => M::Iter,
        M::LanesMut => M::Lanes,
        M::LastMut => M::Last,
        M::OuterIterMut => M::OuterIter,
        M::RowMut => M::Row,
        M::RowsMut => M::Rows,
        M::SliceMut => M::Slice,
        M::SplitAtMut => M::SplitAt,
        M::SplitFirstMut => M::SplitFirst,
        M::SplitLastMut => M::SplitLast,
        M::UgetMut => M::Uget,
        M::ViewMut => M::View,
        M::AsMutSlice => M::AsSlice,
        other => other,
    }
}

impl Linker<'_> {
    pub(super) fn sequence_method(&mut self, name: M, receiver: &Value, args: &[Value]) -> Linked {
        let by_value = matches!(receiver, Value::Data(_)) && name == M::Map;
        let receiver =
            if by_value { self.settle("items", receiver.clone())? } else { receiver.clone() };
        let view = self.view(receiver)?;
        let (mutable, len) = (name.changes(Effect::ON_ELEMENTS), view.len());
        // An element that may be missing is read only later, so it needs a place too.
        if mutable || matches!(name, M::First | M::Last | M::Get) {
            self.require_stored(&Value::View(view.clone()))?;
        }
        if self.is_strided(&view)
            && let Some(value) = self.ndarray_method(name, &view, args)?
        {
            return Ok(value);
        }
        let over = |walk| Ok(Value::Iter(Box::new(Iter::Over(view.clone(), walk, mutable))));
        let data = match shared_form(name) {
            M::Len => len,
            M::IsEmpty => len.binary(Binary::Eq, &Expr::usize(0)),
            M::Ndim => Expr::usize(view.axes.len()),
            M::Nrows => view.axes[0].1.clone(),
            M::Ncols => view.axes[1].1.clone(),
            M::Shape => {
                Expr::new(Op::Aggregate, view.shape(), Ty::Array(Ty::USIZE.into(), view.axes.len()))
            }
            M::Dim if view.axes.len() == 1 => len,
            M::Dim => return Ok(Value::Tuple(view.shape().into_iter().map(Value::Data).collect())),
            M::View => return Ok(Value::View(view)),
            M::LenOf => self.along(&view, &args[0], View::with_axis_first)?.axes[0].1.clone(),
            M::T => {
                return Ok(Value::View(View {
                    axes: view.axes.iter().rev().cloned().collect(),
                    ..view
                }));
            }
            M::Slice => return self.slice(view, &args[0]).map(Value::View),
            M::AxisIter => {
                let view = self.along(&view, &args[0], View::with_axis_first)?;
                return Ok(Value::Iter(Box::new(Iter::Over(view, Walk::Outer, mutable))));
            }
            kind @ (M::Rows | M::Columns | M::Lanes) if !view.axes.is_empty() => {
                let view = match kind {
                    M::Lanes => self.along(&view, &args[0], View::with_axis_last)?,
                    M::Columns => view.with_axis_last(0),
                    _ => view,
                };
                return Ok(Value::Iter(Box::new(Iter::Over(view, Walk::Lanes, mutable))));
            }
            M::ToVec | M::ToOwned | M::Clone => return self.copy_of(&view),
            kind @ (M::SplitFirst | M::SplitLast) => {
                let Value::Maybe(present, end) =
                    self.get(kind == M::SplitFirst, &view, None, mutable)?
                else {
                    unreachable!("it may be empty")
                };
                let rest = view
                    .part(&Expr::usize((kind == M::SplitFirst).into()), len.minus(&Expr::usize(1)));
                return Ok(Value::Maybe(
                    present,
                    Value::Tuple(vec![*end, Value::View(rest)]).into(),
                ));
            }
            M::SwapWithSlice => {
                let other = self.view(args[0].clone())?;
                self.check(
                    other.len().binary(Binary::Eq, &len),
                    "only arrays of one length can be swapped, and these have {} and {}",
                    &[&len, &other.len()],
                );
                self.count_up(&len, &mut |this, at| {
                    let (first, second) =
                        (this.element_data(&view, &at)?, this.element_data(&other, &at)?);
                    this.swap(&first, &second).map(drop)
                })?;
                return Ok(Value::UNIT);
            }
            M::AsSlice if !self.is_strided(&view) => return Ok(Value::View(view)),
            M::Iter => return over(Walk::Elements),
            M::IndexedIter => return over(Walk::Indexed),
            M::OuterIter => return over(Walk::Outer),
            M::Windows if self.is_strided(&view) => {
                let sizes = self.subscripts(&view, &args[0])?;
                sizes.iter().for_each(|it| {
                    self.check(
                        it.binary(Binary::Ne, &Expr::usize(0)),
                        "window size must be non-zero",
                        &[],
                    )
                });
                return over(Walk::Boxes(sizes));
            }
            kind @ (M::Chunks | M::ChunksExact | M::Windows) if !self.is_strided(&view) => {
                let size = self.keep("size", self.data(&args[0])?);
                let what = if kind == M::Windows { "window" } else { "chunk" };
                self.check(
                    size.binary(Binary::Ne, &Expr::usize(0)),
                    &format!("{what} size must be non-zero"),
                    &[],
                );
                return over(if kind == M::Windows {
                    Walk::Windows(size)
                } else {
                    Walk::Chunks(size, kind == M::ChunksExact)
                });
            }
            kind @ (M::Row | M::Column | M::IndexAxis) => {
                let (view, axis) = match args {
                    [axis, _] if self.data(axis)?.field(0).constant().is_none() => {
                        (self.along(&view, axis, View::with_axis_first)?, 0)
                    }
                    [axis, _] => (view.clone(), self.axis(&view, &self.data(axis)?.field(0))?),
                    _ => (view, usize::from(kind == M::Column)),
                };
                let at = self.keep(kind.name(), self.data(&args[args.len() - 1])?);
                self.check_subscript(&view, axis, &at);
                return Ok(Value::View(view.without_axis(axis, &at)));
            }
            kind @ (M::First | M::Last | M::Get) => {
                return self.get(kind == M::First, &view, args.first(), mutable);
            }
            M::GetUnchecked | M::Uget => {
                let element = self.index(&view, args[0].clone())?;
                return self.borrow(element, mutable);
            }
            M::SplitAt if !self.is_strided(&view) => {
                let middle = self.keep("middle", self.data(&args[0])?);
                self.check(middle.binary(Le, &len), "mid > len", &[]);
                let halves = [
                    view.part(&Expr::usize(0), middle.clone()),
                    view.part(&middle, len.minus(&middle)),
                ];
                return Ok(Value::Tuple(halves.map(Value::View).into()));
            }
            M::Fill => {
                let value = self.keep("value", self.owned(&args[0])?);
                self.require_plain_clone(&value.ty)?;
                return self.fill(&view, &mut |_, _| Ok(value.clone()));
            }
            M::CopyFromSlice | M::CloneFromSlice => {
                let from = self.view(args[0].clone())?;
                let message = "copy_from_slice: source slice length ({}) does not match destination slice length ({})";
                self.check(from.len().binary(Binary::Eq, &len), message, &[&from.len(), &len]);
                return self.fill(&view, &mut |this, at| {
                    let element = this.element_data(&from, at)?;
                    if name == M::CloneFromSlice {
                        this.require_plain_clone(&element.ty)?;
                    }
                    Ok(element)
                });
            }
            M::Swap => {
                self.lend(&Value::View(view.clone()), true);
                let [first, second] = [0, 1].map(|at| {
                    self.index(&view, args[at].clone())
                        .and_then(|element| self.borrow(element, true))
                });
                return self.swap(&self.data(&first?)?, &self.data(&second?)?);
            }

            M::Map
                if let Some(len) = len
                    .constant()
                    .filter(|_| matches!(view.store, Store::Fixed(_) | Store::List(_))) =>
            {
                return self.tabulate(len as usize, &mut |this, at| {
                    let item = this.element(&view, &[at]);
                    this.apply(&args[0], vec![item])
                });
            }
            M::Contains => {
                let (wanted, found) = (
                    self.keep("wanted", self.data(&args[0])?),
                    self.declare("found", Expr::bool(false), true),
                );
                self.count_up(&len, &mut |this, at| {
                    let element = this.element_data(&view, &at)?;
                    let equal = this.equality(element, wanted.clone())?;
                    this.assign(found.clone(), found.binary(Binary::Or, &equal))
                })?;
                found
            }
            M::Sort
            | M::SortBy
            | M::SortByKey
            | M::SortUnstable
            | M::SortUnstableBy
            | M::SortUnstableByKey => {
                return self.sort(name, &view, args);
            }
            M::BinarySearch | M::BinarySearchBy | M::BinarySearchByKey => {
                self.binary_search(name, &view, args)?
            }
            M::PartitionPoint => self.partition_point(&view, &args[0])?,
            _ => return self.slice_method(name, &view, args),
        };
        Ok(Value::Data(data))
    }

    pub(super) fn is_strided(&self, view: &View) -> bool {
        match &view.store {
            Store::Memory(memory) => {
                !matches!(self.program.arrays[memory.array].home, Home::Scratch(_))
                    && memory.strides.iter().all(|stride| stride.constant().is_none())
            }
            Store::Either(_, sides) => sides.iter().any(|side| self.is_strided(side)),
            Store::Owned(_) => true,
            _ => false,
        }
    }

    /// The constant in an `ndarray::Axis`.
    fn axis(&self, view: &View, number: &Expr) -> Linked<usize> {
        match number.constant() {
            Some(axis) if axis < view.axes.len() as i128 => Ok(axis as usize),
            _ => self.refuse(format!("this array has only {} axes", view.axes.len())),
        }
    }

    /// What `arranged` makes of `view` and an `ndarray::Axis`, which may be chosen at run time.
    fn along(
        &mut self,
        view: &View,
        axis: &Value,
        arranged: fn(&View, usize) -> View,
    ) -> Linked<View> {
        let (number, rank) = (self.keep("axis", self.data(axis)?.field(0)), view.axes.len());
        if number.constant().is_some() || rank == 0 {
            return Ok(arranged(view, self.axis(view, &number)?));
        }
        let message = format!("there is no axis {{}} in an array with {rank} axes");
        self.check(number.below(&Expr::usize(rank)), &message, &[&number]);
        let option = |axis| Value::View(arranged(view, axis));
        let chosen = (0..rank - 1).rev().fold(option(rank - 1), |rest, axis| {
            Value::either(&number.is(axis as u32), option(axis), rest)
        });
        let chosen = self.settle("len", chosen)?;
        self.view(chosen)
    }

    /// The part that `ndarray::s![..]` names, in which negative numbers count from the end.
    fn slice(&mut self, mut view: View, parts: &Value) -> Linked<View> {
        let parts = match parts {
            Value::Tuple(parts) if parts.len() == view.axes.len() => parts,
            _ => return self.refuse("a kernel needs `s![..]` here, with a part for each axis"),
        };
        for (axis, part) in parts.iter().enumerate().rev() {
            let len = view.axes[axis].1.clone();
            let from_start = |at: &Expr| match at.cast(Scalar::Usize) {
                wide if at.scalar().is_signed() => {
                    at.binary(Lt, &at.like(0.0)).select(&len.plus(&wide), &wide)
                }
                wide => wide,
            };
            if let Value::Range(start, end, inclusive) = part {
                let (start, end, within) = self.bounds(
                    &View::of(view.store.clone(), len.clone()),
                    &start.as_ref().map(from_start),
                    &end.as_ref().map(from_start),
                    *inclusive,
                );
                self.check(
                    within.and(&start.binary(Le, &len)),
                    "the slice {}..{} is outside an axis of length {}",
                    &[&start, &end, &len],
                );
                let own = view.axes[axis].0;
                view.origin[own] = view.origin[own].plus(&start);
                view.axes[axis].1 = Expr::call(Intrinsic::Count, vec![start, end], Ty::USIZE);
            } else {
                let at = self.keep("at", from_start(&self.data(part)?));
                self.check_subscript(&view, axis, &at);
                view = view.without_axis(axis, &at);
            }
        }
        let settled = self.settle("slice", Value::View(view))?;
        self.view(settled)
    }

    /// Whether two arrays, of which one is no fixed array, have equal elements.
    pub(super) fn equal_arrays(&mut self, first: &View, second: &View) -> Linked<Expr> {
        let lens = first.axes.iter().zip(&second.axes).map(|(a, b)| a.1.binary(Binary::Eq, &b.1));
        let equal =
            self.declare("equal", lens.fold(Expr::bool(true), |all, one| all.and(&one)), true);
        self.count_up(&equal.select(&first.len(), &Expr::usize(0)), &mut |this, at| {
            let (a, b) = (this.element_data(first, &at)?, this.element_data(second, &at)?);
            let same = this.equality(a, b)?;
            this.assign(equal.clone(), equal.and(&same))
        })?;
        Ok(equal)
    }

    fn get(
        &mut self,
        first: bool,
        view: &View,
        subscript: Option<&Value>,
        mutable: bool,
    ) -> Linked {
        let subscripts = match subscript {
            Some(Value::Range(start, end, inclusive)) => {
                let (start, end, within) = self.bounds(view, start, end, *inclusive);
                let part = Value::View(view.part(&start, end.minus(&start)));
                return Ok(Value::Maybe(within.and(&start.binary(Le, &end)), Box::new(part)));
            }
            Some(subscript) => self
                .subscripts(view, subscript)?
                .into_iter()
                .map(|at| self.keep("at", at))
                .collect::<Vec<_>>(),
            None if first => vec![Expr::usize(0); view.axes.len()],
            None => view.axes.iter().map(|(_, len)| len.minus(&Expr::usize(1))).collect(),
        };
        let within = subscripts
            .iter()
            .zip(&view.axes)
            .fold(Expr::bool(true), |all, (at, (_, len))| all.and(&at.binary(Lt, len)));
        Ok(Value::Maybe(within, Box::new(self.element_ref(view, &subscripts, mutable)?)))
    }
}
