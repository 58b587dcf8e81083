//! The linker's values, and how they are named and stored.

use super::{Linked, Linker, inputs::Entry, iterators::Iter, owned::Owned};
use crate::{
    builtins::Intrinsic,
    ir::{self, Kind},
    program::{ArrayId, Expr, Home, Op, Stmt, VarId},
    types::Ty,
};
use std::rc::Rc;

#[derive(Clone)]
pub(super) enum Value {
    /// A value, or a place that is read where it is used.
    Data(Expr),
    /// A reference, mutable or not, to a place whose subscripts no longer change.
    Ref(Expr, bool),
    View(View),
    Tuple(Vec<Value>),
    /// A struct that holds arrays.
    Struct(Rc<[(&'static str, Value)]>),
    /// An `Option` that is `Some` if the condition holds. Only then may the payload be evaluated.
    Maybe(Expr, Box<Value>),
    Nothing(Ty),
    /// The first if the condition holds, and else the second. Each is a pinned place or a reference.
    Either(Expr, Box<[Value; 2]>),
    Range(Option<Expr>, Option<Expr>, bool),
    Iter(Box<Iter>),
    Closure(usize),
    /// A variable that is declared and not yet assigned, so that its type is still open.
    Deferred(VarId),
}

/// A slice, a view of an array, or a run of a table's entries.
#[derive(Clone)]
pub(super) struct View {
    pub(super) store: Store,
    /// The subscripts of its first element in the store.
    pub(super) origin: Vec<Expr>,
    /// For each of its own axes, the store's axis and its length.
    pub(super) axes: Vec<(usize, Expr)>,
}

#[derive(Clone)]
pub(super) enum Store {
    /// A place that holds a fixed array.
    Fixed(Expr),
    Memory(Memory),
    Table(Memory, Rc<Entry>),
    /// The first view if the condition holds, and else the second.
    Either(Expr, Rc<[View; 2]>),
    /// A fixed array of slices or mutable references.
    List(Rc<[Value]>),
    /// A private vector of vectors: all their elements, and the length of each.
    Rows(Rc<View>, Expr),
    /// An `ndarray` that the loop has made.
    Owned(Rc<Owned>),
}

#[derive(Clone, PartialEq)]
pub(super) struct Memory {
    pub(super) array: ArrayId,
    pub(super) base: Expr,
    /// The subscripts of the table entries that lead to it.
    pub(super) entries: Vec<Expr>,
    pub(super) strides: Vec<Expr>,
    /// Those of the host's copy, if the loop needs them.
    pub(super) host_strides: Vec<Expr>,
}

impl View {
    /// Whether both have the same axes of one array.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let axes = |view: &Self| view.axes.iter().map(|axis| axis.0).collect::<Vec<_>>();
        axes(self) == axes(other)
            && match (&self.store, &other.store) {
                (Store::Fixed(a), Store::Fixed(b)) => a == b,
                (Store::Memory(a), Store::Memory(b)) | (Store::Table(a, _), Store::Table(b, _)) => {
                    a == b
                }
                _ => false,
            }
    }
}

impl Value {
    pub(super) const UNIT: Self = Self::Tuple(Vec::new());

    /// A `None` whose type only another branch can tell.
    pub(super) fn none() -> Self {
        Self::Nothing(Ty::Option(Ty::tuple(Vec::new()).into()))
    }

    pub(super) fn some(self) -> Self {
        Self::Maybe(Expr::bool(true), Box::new(self))
    }

    pub(super) fn is_unit(&self) -> bool {
        matches!(self, Self::Tuple(items) if items.is_empty())
    }

    /// The value that it is or refers to, if it has one in a kernel.
    pub(super) fn data(&self) -> Option<Expr> {
        match self {
            Self::Data(expr) | Self::Ref(expr, _) => Some(expr.clone()),
            Self::Tuple(items) => {
                let items: Vec<Expr> = items.iter().map(Self::data).collect::<Option<_>>()?;
                let ty = Ty::tuple(items.iter().map(|item| item.ty.clone()).collect());
                Some(Expr::new(Op::Aggregate, items, ty))
            }
            Self::Maybe(present, payload) => {
                let payload = payload.data()?;
                let ty = Ty::Option(payload.ty.clone().into());
                Some(present.select(
                    &Expr::new(Op::Aggregate, vec![Expr::bool(true), payload], ty.clone()),
                    &Expr::zero(ty),
                ))
            }
            Self::Nothing(ty) => Some(Expr::zero(ty.clone())),
            Self::Either(first, sides) => Some(first.select(&sides[0].data()?, &sides[1].data()?)),
            _ => None,
        }
    }

    /// Whether a copy of its data can stand for it. A shared reference's target cannot change.
    pub(super) fn is_plain(&self) -> bool {
        match self {
            Self::Data(_) | Self::Ref(_, false) | Self::Nothing(_) => true,
            Self::Tuple(items) => items.iter().all(Self::is_plain),
            Self::Maybe(_, payload) => payload.is_plain(),
            Self::Either(_, sides) => sides.iter().all(Self::is_plain),
            _ => false,
        }
    }

    /// Whether it is or has a struct that the host has taken apart.
    fn holds_struct(&self) -> bool {
        match self {
            Self::Tuple(items) => items.iter().any(Self::holds_struct),
            Self::Maybe(_, payload) => payload.holds_struct(),
            Self::Either(_, sides) => sides.iter().any(Self::holds_struct),
            other => matches!(other, Self::Struct(_)),
        }
    }

    pub(super) fn is_stable(&self) -> bool {
        match self {
            Self::Data(expr) => expr.stable,
            Self::Tuple(items) => items.iter().all(Self::is_stable),
            Self::Maybe(present, payload) => present.stable && payload.is_stable(),
            Self::Either(_, sides) => sides.iter().all(Self::is_stable),
            Self::Range(start, end, _) => start.iter().chain(end).all(|bound| bound.stable),
            _ => true,
        }
    }

    /// Applies a projection to a value, or to the target of a reference.
    pub(super) fn project(&self, part: &dyn Fn(&Expr) -> Expr) -> Option<Self> {
        Some(match self {
            Self::Ref(place, mutable) => Self::Ref(part(place), *mutable),
            Self::Either(first, sides) => Self::Either(
                first.clone(),
                [sides[0].project(part)?, sides[1].project(part)?].into(),
            ),
            _ => Self::Data(part(&self.data()?)),
        })
    }

    pub(super) fn dereferenced(self) -> Self {
        match self {
            Self::Ref(place, _) => Self::Data(place),
            Self::Either(first, sides) => Self::Either(first, sides.map(Self::dereferenced).into()),
            other => other,
        }
    }

    /// A reference to a pinned place. What is a reference already stays one.
    pub(super) fn referenced(self, mutable: bool) -> Self {
        match self {
            Self::Data(place) => Self::Ref(place, mutable),
            Self::Ref(place, was) => Self::Ref(place, was && mutable),
            Self::Either(first, sides) => {
                Self::Either(first, sides.map(|side| side.referenced(mutable)).into())
            }
            other => other,
        }
    }

    pub(super) fn is_reference(&self) -> bool {
        matches!(self, Self::Ref(..) | Self::Either(..) | Self::View(_)) && !self.is_chosen_place()
    }

    /// Whether it is a place that is chosen at run time, and not a reference to one.
    fn is_chosen_place(&self) -> bool {
        let is_place = |side: &Self| matches!(side, Self::Data(_)) || side.is_chosen_place();
        matches!(self, Self::Either(_, sides) if sides.iter().all(is_place))
    }
}

impl Linker<'_> {
    pub(super) fn data(&self, value: &Value) -> Linked<Expr> {
        match value.data() {
            Some(data) => Ok(data),
            None if value.holds_struct() => Err(self.as_written("it moves a whole struct that owns an array or text; work with its fields, or with an index")),
            None => self.refuse("a kernel cannot hold this as a value; name its parts with `let`"),
        }
    }

    /// The data of a value that is stored, so that it can no longer refer to anything.
    pub(super) fn owned(&self, value: &Value) -> Linked<Expr> {
        if !value.is_plain() && !value.holds_struct() {
            return self.refuse("a kernel cannot store a mutable reference, a slice or a closure; work with an index");
        }
        self.data(value)
    }

    /// `place` with its subscripts as they are now. What is no place becomes a variable.
    pub(super) fn pin(&mut self, place: &Expr, mutable: bool) -> Expr {
        match place.op {
            Op::Var(_) => place.clone(),
            Op::Load(_) => {
                place.with_args(place.args.iter().map(|arg| self.keep("at", arg.clone())).collect())
            }
            _ if place.is_place() => {
                let mut args = vec![self.pin(&place.args[0], mutable)];
                args.extend(place.args.get(1).map(|index| self.keep("at", index.clone())));
                place.with_args(args)
            }
            _ if mutable => self.declare("temporary", place.clone(), true),
            _ => self.keep("temporary", place.clone()),
        }
    }

    pub(super) fn borrow(&mut self, value: Value, mutable: bool) -> Linked {
        if mutable {
            self.require_stored(&value)?;
        }
        self.lend(&value, mutable);
        Ok(match value {
            Value::Data(place) => Value::Ref(self.pin(&place, mutable), mutable),
            Value::Ref(..) | Value::Either(..) => value.referenced(mutable),
            Value::Iter(_) | Value::Range(..) if mutable => return self.refuse_to_advance(),
            Value::Tuple(_) | Value::Maybe(..) | Value::Nothing(_)
                if mutable && value.is_plain() =>
            {
                Value::Ref(self.declare("temporary", self.data(&value)?, true), true)
            }
            other => self.settle("temporary", other)?,
        })
    }

    pub(super) fn refuse_to_advance<T>(&self) -> Linked<T> {
        self.refuse("a kernel advances an iterator in a variable only by `next` and `peek`, and only if it does not filter; write the chain in one expression, or `clone` it")
    }

    /// Records that the host's copy of the loop holds a reference to `value`.
    pub(super) fn lend(&mut self, value: &Value, mutable: bool) {
        match value {
            Value::Data(place) if place.access().is_some() => {
                self.emit(Stmt::Lend(place.clone(), mutable))
            }
            Value::Either(_, sides) => sides.iter().for_each(|side| self.lend(side, mutable)),
            Value::Maybe(_, payload) if matches!(**payload, Value::Struct(_)) => {
                self.lend(payload, mutable)
            }
            // A shared reference covers a struct's own bytes. Its arrays are lent as their fields are named.
            Value::Struct(fields) => fields
                .iter()
                .filter(|(_, field)| mutable || !matches!(field, Value::View(_)))
                .for_each(|(_, field)| self.lend(field, mutable)),
            Value::View(view) => {
                let any = |(_, len): &(usize, Expr)| {
                    Expr::with_stability(
                        Op::Call(Intrinsic::AnyBelow),
                        vec![len.clone()],
                        Ty::USIZE,
                        true,
                    )
                };
                let element = self.element(view, &view.axes.iter().map(any).collect::<Vec<_>>());
                self.lend(&element, mutable);
            }
            _ => {}
        }
    }

    /// `value` as it is now, whatever is stored later.
    pub(super) fn settle(&mut self, name: &str, value: Value) -> Linked {
        Ok(match value {
            Value::Data(expr) => Value::Data(self.keep(name, expr)),
            _ if value.is_chosen_place() => Value::Data(self.keep(name, self.data(&value)?)),
            Value::Tuple(items) => Value::Tuple(
                items.into_iter().map(|item| self.settle(name, item)).collect::<Linked<_>>()?,
            ),
            Value::Maybe(present, payload) if payload.is_stable() => {
                Value::Maybe(self.keep(name, present), payload)
            }
            Value::Maybe(..) => Value::Data(self.declare(name, self.owned(&value)?, false)),
            Value::View(mut view) => {
                if let Store::Fixed(array) = &mut view.store {
                    *array = self.pin(array, false);
                }
                for part in
                    view.origin.iter_mut().chain(view.axes.iter_mut().map(|axis| &mut axis.1))
                {
                    if !self.is_vector_length(part) {
                        *part = self.keep(name, part.clone());
                    }
                }
                Value::View(view)
            }
            Value::Range(start, end, inclusive) => Value::Range(
                start.map(|it| self.keep("start", it)),
                end.map(|it| self.keep("end", it)),
                inclusive,
            ),
            other => other,
        })
    }

    /// Gives `value` the name of a variable.
    pub(super) fn named(&mut self, name: &str, value: Value, mutable: bool) -> Linked {
        Ok(match value {
            Value::Data(expr)
                if !mutable
                    && expr.stable
                    && (expr.size == 1 && !self.calls.is_empty() || expr.ty.size() == 0) =>
            {
                Value::Data(expr)
            }
            Value::Data(expr) => Value::Data(self.declare(name, expr, mutable)),
            _ if !mutable => self.settle(name, value)?,
            _ if value.is_plain() && !value.is_unit() => {
                Value::Data(self.declare(name, self.data(&value)?, true))
            }
            Value::Iter(iter) if iter.count().is_some() => self.cursor(name, iter)?,
            Value::View(_) | Value::Range(..) if self.is_reassigned(name) => {
                self.variables(name, value)?
            }
            other => self.settle(name, other)?,
        })
    }

    /// Whether a variable of this name is assigned as a whole, as in `rest = &rest[1..]`.
    fn is_reassigned(&self, name: &str) -> bool {
        let unit = &self.current().unit;
        let is_named = |place: &ir::Expr| matches!(place.kind, Kind::Local(local) if unit.locals[local].name == name);
        unit.body.any(&|expr| matches!(&expr.kind, Kind::Assign(parts) if is_named(&parts[0]) || matches!(&parts[0].kind, Kind::Tuple(places) if places.iter().any(is_named))))
    }

    /// Assigns to a place, to the variables of a view, or to each of a tuple of these.
    pub(super) fn store(&mut self, to: &Value, value: Value) -> Linked<()> {
        match (to, value) {
            _ if to.is_unit() => Ok(()),
            (Value::Deferred(var), value) => {
                let value = self.owned(&value)?;
                self.program.vars[*var].ty = value.ty.clone();
                self.assign(self.program.var(*var), value)
            }
            (Value::Data(place), value) if place.op == Op::Aggregate => {
                let whole = self.keep("parts", self.owned(&value)?);
                let mut places = place.args.iter().enumerate();
                places.try_for_each(|(at, place)| self.assign(place.clone(), whole.element(&Expr::usize(at))))
            }
            (Value::Data(place), Value::Nothing(_)) => self.assign(place.clone(), Expr::zero(place.ty.clone())),
            (Value::Data(place), value) if matches!(place.ty, Ty::Option(_)) && value.data().is_some_and(|data| data.ty != place.ty) => {
                self.refuse("a kernel cannot tell what this `Option` holds; bound its type by `offload::DeviceCopy`")
            }
            (_, value) if to.is_chosen_place() => self.assign(self.data(to)?, self.owned(&value)?),
            (Value::Data(place), value) => self.assign(place.clone(), self.owned(&value)?),
            (Value::Tuple(places), value) => {
                let value = self.settle("parts", value)?;
                places.iter().enumerate().try_for_each(|(at, place)| {
                    let part = self.member(&value, &at.to_string())?;
                    self.store(place, part)
                })
            }
            (Value::Range(Some(start), Some(end), _), Value::Range(Some(from), Some(to), _)) => {
                self.assign(start.clone(), from)?;
                self.assign(end.clone(), to)
            }
            (Value::View(slots), Value::View(view))
                if slots.is_like(&view) && !slots.axes.iter().any(|it| self.is_vector_length(&it.1)) =>
            {
                let parts = |view: &View| view.origin.iter().chain(view.axes.iter().map(|it| &it.1)).cloned().collect::<Vec<_>>();
                let values: Vec<Expr> = parts(&view).into_iter().map(|part| self.keep("part", part)).collect();
                parts(slots).into_iter().zip(values).try_for_each(|(slot, value)| self.assign(slot, value))
            }
            (Value::View(View { store: Store::Memory(to), .. }), Value::View(View { store: Store::Memory(from), .. }))
                if [to, &from].map(|it| matches!(self.program.arrays[it.array].home, Home::Scratch(_))) == [false, true] =>
            {
                Err(self.as_written("it replaces an array from outside the loop by a new vector; write into it, as `copy_from_slice` does"))
            }
            (Value::Maybe(..) | Value::Struct(_), _) => Err(self.as_written("it assigns to an `Option`, an enum or a struct that is or lies in a `DeviceData`; keep such values in an array of their own, or assign their numbers")),
            _ => self.refuse("a kernel cannot make this variable refer to another array or place; choose with `let` and `if`, or work with an index"),
        }
    }
}
