//! The linker's values, and how they are named, stored and merged.

use super::{Linked, Linker, inputs::Entry, iterators::Iter};
use crate::{
    ir::{self, Kind},
    program::{ArrayId, Expr, Op, Stmt, VarId},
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
}

#[derive(Clone, PartialEq)]
pub(super) struct Memory {
    pub(super) array: ArrayId,
    pub(super) base: Expr,
    /// The subscripts of the table entries that lead to it.
    pub(super) entries: Vec<Expr>,
    pub(super) strides: Vec<Expr>,
}

impl Store {
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Fixed(a), Self::Fixed(b)) => a == b,
            (Self::Memory(a), Self::Memory(b)) | (Self::Table(a, _), Self::Table(b, _)) => a == b,
            _ => false,
        }
    }
}

impl Value {
    pub(super) const UNIT: Self = Self::Tuple(Vec::new());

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
            _ => None,
        }
    }

    /// Whether a copy of its data can stand for it. A shared reference's target cannot change.
    pub(super) fn is_plain(&self) -> bool {
        match self {
            Self::Data(_) | Self::Ref(_, false) | Self::Nothing(_) => true,
            Self::Tuple(items) => items.iter().all(Self::is_plain),
            Self::Maybe(_, payload) => payload.is_plain(),
            _ => false,
        }
    }

    pub(super) fn is_stable(&self) -> bool {
        match self {
            Self::Data(expr) => expr.stable,
            Self::Tuple(items) => items.iter().all(Self::is_stable),
            Self::Maybe(present, payload) => present.stable && payload.is_stable(),
            Self::Range(start, end, _) => start.iter().chain(end).all(|bound| bound.stable),
            _ => true,
        }
    }

    /// Applies a projection to a value, or to the target of a reference.
    pub(super) fn project(&self, part: impl FnOnce(&Expr) -> Expr) -> Option<Self> {
        match self {
            Self::Ref(place, mutable) => Some(Self::Ref(part(place), *mutable)),
            _ => Some(Self::Data(part(&self.data()?))),
        }
    }

    pub(super) fn dereferenced(self) -> Self {
        if let Self::Ref(place, _) = self { Self::Data(place) } else { self }
    }
}

/// The variables in which the values of several branches meet.
#[derive(Default)]
pub(super) struct Join {
    pub(super) slots: Option<Value>,
    vars: Vec<VarId>,
    /// Whether its variables start as zeros, which is `None`.
    pub(super) cleared: bool,
}

impl Linker<'_> {
    pub(super) fn data(&self, value: &Value) -> Linked<Expr> {
        match value.data() {
            Some(data) => Ok(data),
            None => self.refuse("a kernel cannot hold this as a value; name its parts with `let`"),
        }
    }

    /// The data of a value that is stored, so that it can no longer refer to anything.
    pub(super) fn owned(&self, value: &Value) -> Linked<Expr> {
        if !value.is_plain() {
            return self.refuse("a kernel cannot store a mutable reference, a slice or a closure, or choose between them at run time; work with an index");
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
        self.lend(&value, mutable);
        Ok(match value {
            Value::Data(place) => Value::Ref(self.pin(&place, mutable), mutable),
            Value::Ref(place, was) => Value::Ref(place, was && mutable),
            Value::Tuple(_) | Value::Maybe(..) | Value::Nothing(_)
                if mutable && value.is_plain() =>
            {
                Value::Ref(self.declare("temporary", self.data(&value)?, true), true)
            }
            other => self.settle("temporary", other)?,
        })
    }

    /// Records that the host's copy of the loop holds a reference to `value`.
    pub(super) fn lend(&mut self, value: &Value, mutable: bool) {
        match value {
            Value::Data(place) if place.access().is_some() => {
                self.emit(Stmt::Lend(place.clone(), mutable))
            }
            Value::Struct(fields) => fields.iter().for_each(|(_, field)| self.lend(field, mutable)),
            Value::View(view) => {
                let any = |(_, len): &(usize, Expr)| {
                    Expr::with_stability(Op::Call("any_below"), vec![len.clone()], Ty::USIZE, true)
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
                    *part = self.keep(name, part.clone());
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
            Value::View(_) if self.is_reassigned(name) => {
                let mut join = Join::default();
                let mut stores = Vec::new();
                self.within(&mut stores, |this| this.give(&mut join, name, value.clone()))?;
                self.declare_join(&join);
                self.block.extend(stores);
                join.slots.unwrap_or(value)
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

    fn slots(&mut self, name: &str, like: &Value, vars: &mut Vec<VarId>) -> Linked {
        let mut slot = |this: &mut Self, ty: &Ty| {
            vars.push(this.program.add_var(name, ty.clone(), true));
            this.program.var(vars[vars.len() - 1])
        };
        Ok(match like {
            _ if like.is_unit() => Value::UNIT,
            Value::View(view) => Value::View(View {
                store: view.store.clone(),
                origin: view.origin.iter().map(|_| slot(self, &Ty::USIZE)).collect(),
                axes: view.axes.iter().map(|(axis, _)| (*axis, slot(self, &Ty::USIZE))).collect(),
            }),
            Value::Range(Some(start), Some(_), inclusive) => {
                Value::Range(Some(slot(self, &start.ty)), Some(slot(self, &start.ty)), *inclusive)
            }
            Value::Tuple(items) if !like.is_plain() => Value::Tuple(
                items.iter().map(|item| self.slots(name, item, vars)).collect::<Linked<_>>()?,
            ),
            _ => {
                let ty = self.owned(like)?.ty.clone();
                Value::Data(slot(self, &ty))
            }
        })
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
                if slots.store.is(&view.store) && slots.axes.iter().map(|it| it.0).eq(view.axes.iter().map(|it| it.0)) =>
            {
                let parts = |view: &View| view.origin.iter().chain(view.axes.iter().map(|it| &it.1)).cloned().collect::<Vec<_>>();
                let values: Vec<Expr> = parts(&view).into_iter().map(|part| self.keep("part", part)).collect();
                parts(slots).into_iter().zip(values).try_for_each(|(slot, value)| self.assign(slot, value))
            }
            _ => self.refuse("a kernel cannot choose at run time which array or variable a reference points into; put the `if` around the access itself"),
        }
    }

    /// Makes `value` what this branch gives to `join`.
    pub(super) fn give(&mut self, join: &mut Join, name: &str, value: Value) -> Linked<()> {
        let slots = match &join.slots {
            Some(slots) => slots.clone(),
            None => join.slots.insert(self.slots(name, &value, &mut join.vars)?).clone(),
        };
        self.store(&slots, value)
    }

    pub(super) fn declare_join(&mut self, join: &Join) {
        for &var in &join.vars {
            self.emit(Stmt::Let(
                var,
                join.cleared.then(|| Expr::zero(self.program.vars[var].ty.clone())),
            ));
        }
    }
}
