//! Where the values of several branches meet.
//!
//! Plain data meets in a variable. A reference cannot, as every access must name its array: each
//! branch keeps its own, a variable says which branch ran, and each use of the result asks that.

use super::{
    Linked, Linker,
    values::{Memory, Store, Value, View},
};
use crate::{
    ir::Binary,
    program::{Expr, Op, Origin, Stmt, VarId},
    types::{Scalar, Ty},
};
use std::{cell::RefCell, rc::Rc};

#[derive(Default)]
pub(super) struct Join {
    /// The variables from this one on end with their branch.
    first_inner: VarId,
    /// The forms that the value takes, each made of `vars` and of what outlives the branches.
    forms: Vec<Value>,
    /// The variable that says which form it has, if there are several.
    which: Option<VarId>,
    vars: Vec<VarId>,
    /// Whether its variables start as zeros, which is `None`.
    pub(super) cleared: bool,
}

impl Join {
    pub(super) fn after(first_inner: VarId) -> Self {
        Self { first_inner, ..Self::default() }
    }
}

impl View {
    /// All of a fixed array.
    pub(super) fn of_fixed(array: &Expr) -> Option<Self> {
        let Ty::Array(_, len) = array.ty else { return None };
        Some(Self::of(Store::Fixed(array.clone()), Expr::usize(len)))
    }

    fn either(first: &Expr, sides: [Self; 2]) -> Self {
        let lens = sides[0].axes.iter().zip(&sides[1].axes);
        let axes: Vec<_> = lens.map(|(a, b)| first.select(&a.1, &b.1)).enumerate().collect();
        let origin = vec![Expr::usize(0); axes.len()];
        Self { store: Store::Either(first.clone(), sides.into()), origin, axes }
    }

    pub(super) fn rewritten(&self, with: &dyn Fn(&Expr) -> Expr) -> Self {
        let all = |exprs: &[Expr]| exprs.iter().map(with).collect();
        let memory = |it: &Memory| Memory {
            array: it.array,
            base: with(&it.base),
            entries: all(&it.entries),
            strides: all(&it.strides),
            host_strides: all(&it.host_strides),
        };
        let store = match &self.store {
            Store::Fixed(array) => Store::Fixed(with(array)),
            Store::Memory(it) => Store::Memory(memory(it)),
            Store::Table(it, entry) => Store::Table(memory(it), entry.clone()),
            Store::Either(first, sides) => {
                Store::Either(with(first), Rc::new(sides.each_ref().map(|it| it.rewritten(with))))
            }
            Store::Rows(flat, width) => Store::Rows(flat.rewritten(with).into(), with(width)),
            Store::Owned(it) => Store::Owned(Rc::new(it.rewritten(with))),
            Store::List(items) => Store::List(items.iter().map(|it| it.rewritten(with)).collect()),
        };
        let axes = self.axes.iter().map(|(axis, len)| (*axis, with(len))).collect();
        Self { store, origin: all(&self.origin), axes }
    }
}

impl Value {
    /// The value that is `then` if `first` holds. The choice goes as far inside as it can.
    pub(super) fn either(first: &Expr, then: Self, otherwise: Self) -> Self {
        if let Some(holds) = first.constant() {
            return if holds == 0 { otherwise } else { then };
        }
        let pair = |a: &Self, b: &Self| Self::either(first, a.clone(), b.clone());
        match (&then, &otherwise) {
            (Self::Nothing(_), Self::Nothing(_)) => then,
            (Self::Nothing(_), _) => Self::either(&first.negated(), otherwise, then),
            (Self::Maybe(..), _) | (_, Self::Maybe(..) | Self::Nothing(_))
                if let Some((present, payload)) = then.as_option() =>
            {
                match otherwise.as_option().filter(|_| !matches!(otherwise, Self::Nothing(_))) {
                    Some((other, its)) => {
                        Self::Maybe(first.select(&present, &other), pair(&payload, &its).into())
                    }
                    None => Self::Maybe(first.and(&present), payload.into()),
                }
            }
            (Self::Tuple(a), Self::Tuple(b)) => {
                Self::Tuple(a.iter().zip(b).map(|(a, b)| pair(a, b)).collect())
            }
            (Self::Struct(a), Self::Struct(b)) => {
                Self::Struct(a.iter().zip(b.iter()).map(|(a, b)| (a.0, pair(&a.1, &b.1))).collect())
            }
            (Self::Range(a, b, inclusive), Self::Range(c, d, _)) => {
                let bound = |a: &Option<Expr>, b: &Option<Expr>| {
                    Some(first.select(a.as_ref()?, b.as_ref()?))
                };
                Self::Range(bound(a, c), bound(b, d), *inclusive)
            }
            // References to fixed arrays of two lengths have become slices.
            _ if then.data().is_none_or(|a| otherwise.data().is_none_or(|b| a.ty != b.ty))
                && let (Some(a), Some(b)) = (then.as_view(), otherwise.as_view()) =>
            {
                Self::View(View::either(first, [a, b]))
            }
            _ => Self::Either(first.clone(), [then, otherwise].into()),
        }
    }

    /// Its elements, if it is an array. A fixed array is not pinned.
    pub(super) fn as_view(&self) -> Option<View> {
        match self {
            Self::View(view) => Some(view.clone()),
            Self::Either(first, sides) => {
                Some(View::either(first, [sides[0].as_view()?, sides[1].as_view()?]))
            }
            _ => View::of_fixed(&self.data()?),
        }
    }

    fn rewritten(&self, with: &dyn Fn(&Expr) -> Expr) -> Self {
        match self {
            Self::Data(expr) => Self::Data(with(expr)),
            Self::Ref(place, mutable) => Self::Ref(with(place), *mutable),
            Self::View(view) => Self::View(view.rewritten(with)),
            Self::Tuple(items) => Self::Tuple(items.iter().map(|it| it.rewritten(with)).collect()),
            Self::Struct(fields) => {
                Self::Struct(fields.iter().map(|(name, it)| (*name, it.rewritten(with))).collect())
            }
            Self::Maybe(present, payload) => {
                Self::Maybe(with(present), payload.rewritten(with).into())
            }
            Self::Either(first, sides) => {
                Self::Either(with(first), sides.each_ref().map(|it| it.rewritten(with)).into())
            }
            Self::Range(start, end, inclusive) => {
                Self::Range(start.as_ref().map(with), end.as_ref().map(with), *inclusive)
            }
            Self::Nothing(_) | Self::Iter(_) | Self::Closure(_) | Self::Deferred(_) => self.clone(),
        }
    }

    /// Whether `value` can be stored in this form of a join.
    pub(super) fn takes(&self, value: &Self) -> bool {
        match (self, value) {
            (Self::Data(_) | Self::Nothing(_), Self::Nothing(_))
            | (Self::Range(..), Self::Range(..)) => true,
            (Self::Data(slot), _) => {
                value.is_plain() && value.data().is_some_and(|it| it.ty == slot.ty)
            }
            (Self::View(slots), Self::View(view)) => slots.is_like(view),
            (Self::Tuple(slots), Self::Tuple(items)) => {
                slots.iter().zip(items).all(|(slot, item)| slot.takes(item))
            }
            _ => self.is_unit(),
        }
    }
}

impl Linker<'_> {
    fn slot(&mut self, join: &mut Join, name: &str, value: &Expr) -> Expr {
        let var = self.program.add_var(name, value.ty.clone(), true);
        join.vars.push(var);
        if value.ty.size() > 0 {
            self.emit(Stmt::Assign(self.program.var(var), value.clone()));
        }
        self.program.var(var)
    }

    /// `value` with copies in place of the variables that end with its branch.
    fn rescued(&mut self, join: &mut Join, value: &Value) -> Value {
        let first_inner = join.first_inner;
        let this = RefCell::new((self, join));
        let copy = |part: &Expr| {
            let (this, join) = &mut *this.borrow_mut();
            let var = part.as_var().filter(|&var| var >= first_inner)?;
            let mut arrays = this.program.arrays.iter();
            let lasts = this.program.vars[var].origin != Origin::Local
                || arrays.any(|it| it.pointer == Some(var) || it.strides.contains(&var));
            let name = this.program.vars[var].name.clone();
            (!lasts).then(|| this.slot(join, &name, part))
        };
        value.rewritten(&|expr| expr.replace(&copy))
    }

    /// Stores `value` in new variables, and returns the form that they make.
    fn form(&mut self, join: &mut Join, name: &str, value: &Value) -> Linked {
        Ok(match value {
            _ if value.is_unit() => Value::UNIT,

            _ if value.is_plain() => Value::Data(self.slot(join, name, &self.data(value)?)),
            Value::View(view) => {
                let bare = View { store: view.store.clone(), origin: Vec::new(), axes: Vec::new() };
                let bare = self.rescued(join, &Value::View(bare));
                Value::View(View {
                    store: self.view(bare)?.store,
                    origin: view.origin.iter().map(|at| self.slot(join, name, at)).collect(),
                    axes: view
                        .axes
                        .iter()
                        .map(|(axis, len)| (*axis, self.slot(join, name, len)))
                        .collect(),
                })
            }
            Value::Range(start, end, inclusive) => {
                let [start, end] = [start, end].map(|it| Some(self.slot(join, name, it.as_ref()?)));
                Value::Range(start, end, *inclusive)
            }
            Value::Tuple(items) => Value::Tuple(
                items.iter().map(|it| self.form(join, name, it)).collect::<Linked<_>>()?,
            ),
            Value::Maybe(present, payload) => {
                let (present, mut stores) = (self.slot(join, "is_some", present), Vec::new());
                let payload = self.within(&mut stores, |this| this.form(join, name, payload))?;
                self.emit(Stmt::If(present.clone(), stores, Vec::new()));
                Value::Maybe(present, payload.into())
            }
            Value::Iter(_) | Value::Closure(_) | Value::Deferred(_) => {
                return self.refuse("a kernel cannot choose between iterators or closures at run time; put the `if` around their use");
            }
            _ => self.rescued(join, value),
        })
    }

    /// Makes `value` what this branch gives to `join`.
    pub(super) fn give(&mut self, join: &mut Join, name: &str, value: Value) -> Linked<()> {
        // A `None` gets no variable until a later branch shows that one can hold the value.
        if matches!(join.forms[..], [Value::Nothing(_)])
            && value.is_plain()
            && !matches!(value, Value::Nothing(_))
        {
            (join.forms, join.cleared) = (Vec::new(), true);
        }
        let at = join.forms.iter().position(|form| form.takes(&value)).unwrap_or(join.forms.len());
        match join.forms.get(at) {
            Some(Value::Nothing(_)) => {}
            Some(form) => self.store(form, value)?,
            None if matches!(value, Value::Nothing(_)) => join.forms.push(value),
            None => {
                let form = self.form(join, name, &value)?;
                join.forms.push(form);
            }
        }
        if at > 0 {
            let number = Expr::integer(at as i128, Scalar::U32);
            let which = *join
                .which
                .get_or_insert_with(|| self.program.add_var("which", number.ty.clone(), true));
            self.emit(Stmt::Assign(self.program.var(which), number));
        }
        Ok(())
    }

    fn declare_join(&mut self, join: &Join) {
        let cleared = join.cleared || !matches!(&join.forms[..], [only] if only.is_plain());
        for &var in join.vars.iter().chain(&join.which) {
            let start = cleared.then(|| Expr::zero(self.program.vars[var].ty.clone()));
            self.emit(Stmt::Let(var, start));
        }
    }

    /// Emits the statement whose branches gave to `join`, and returns its value if any did.
    pub(super) fn meet(&mut self, mut join: Join, branches: Stmt) -> Option<Value> {
        self.declare_join(&join);
        self.emit(branches);
        let mut value = join.forms.pop()?;
        let which = join.which.map(|var| self.program.var(var));
        for (at, form) in join.forms.into_iter().enumerate().rev() {
            let first = which.as_ref()?.binary(Binary::Eq, &Expr::integer(at as i128, Scalar::U32));
            value = Value::either(&first, form, value);
        }
        if which.is_none() && value.is_plain() {
            return Some(value);
        }
        // A reference is made of what no statement changes.
        let copies: Vec<(Op, Expr)> = (join.vars.iter().chain(&join.which))
            .map(|&var| {
                let name = self.program.vars[var].name.clone();
                (Op::Var(var), self.declare(&name, self.program.var(var), false))
            })
            .collect();
        let copy = |part: &Expr| Some(copies.iter().find(|it| it.0 == part.op)?.1.clone());
        Some(value.rewritten(&|expr| expr.replace(&copy)))
    }

    /// The variables of `join` that can hold `value`, and the statements that store it in them.
    pub(super) fn hold(&mut self, join: &mut Join, value: Value) -> Linked<(Value, Vec<Stmt>)> {
        if !join.forms.is_empty() {
            return self.refuse(
                "a kernel cannot keep one slice of several chained iterators; keep its index",
            );
        }
        let mut stores = Vec::new();
        let form = self.within(&mut stores, |this| this.form(join, "best", &value))?;
        join.forms.push(form.clone());
        Ok((form, stores))
    }

    /// Variables that start as `value`, and can be given others of its form.
    pub(super) fn variables(&mut self, name: &str, value: Value) -> Linked {
        let (mut join, mut stores) = (Join::after(VarId::MAX), Vec::new());
        let form = self.within(&mut stores, |this| this.form(&mut join, name, &value))?;
        join.forms.push(form.clone());
        self.declare_join(&join);
        self.block.extend(stores);
        Ok(form)
    }
}
