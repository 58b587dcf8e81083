//! Elements and sub-slices, and the private arrays that they can lead into.

use super::{
    Linked, Linker,
    values::{Memory, Store, Value, View},
};
use crate::{
    ir::Binary::{self, Le, Lt},
    program::{Expr, Home, Op},
    types::{Scalar, Ty},
};

impl View {
    /// The first `len` elements of a store of one dimension.
    pub(super) fn of(store: Store, len: Expr) -> Self {
        Self { store, origin: vec![Expr::usize(0)], axes: vec![(0, len)] }
    }

    pub(super) fn len(&self) -> Expr {
        self.axes.iter().fold(Expr::usize(1), |all, (_, len)| all.times(len))
    }

    /// Whether it is `[]`, whose elements have no type.
    fn is_empty_list(&self) -> bool {
        match &self.store {
            Store::List(items) => items.is_empty(),
            Store::Either(_, sides) => sides.iter().all(Self::is_empty_list),
            _ => false,
        }
    }

    pub(super) fn shape(&self) -> Vec<Expr> {
        self.axes.iter().map(|(_, len)| len.clone()).collect()
    }

    pub(super) fn with_axis_first(&self, own: usize) -> Self {
        let mut moved = self.clone();
        moved.axes[..=own].rotate_right(1);
        moved
    }

    pub(super) fn with_axis_last(&self, own: usize) -> Self {
        let mut moved = self.clone();
        moved.axes[own..].rotate_left(1);
        moved
    }

    /// Itself without its last axis, which leaves the first element of each row.
    pub(super) fn row_starts(&self) -> Self {
        self.without_axis(self.axes.len() - 1, &Expr::usize(0))
    }

    /// `len` elements of its first axis, from `start`.
    pub(super) fn part(&self, start: &Expr, len: Expr) -> Self {
        let (mut part, axis) = (self.clone(), self.axes[0].0);
        (part.origin[axis], part.axes[0].1) = (self.origin[axis].plus(start), len);
        part
    }

    /// What is left when the subscript of one axis is fixed.
    pub(super) fn without_axis(&self, own: usize, at: &Expr) -> Self {
        let mut rest = self.clone();
        let (axis, _) = rest.axes.remove(own);
        rest.origin[axis] = self.origin[axis].plus(at);
        rest
    }
}

impl Linker<'_> {
    pub(super) fn view(&mut self, value: Value) -> Linked<View> {
        let value = match value {
            Value::Data(array) | Value::Ref(array, _) if !array.is_place() || array.size > 24 => {
                Value::Data(self.pin(&array, false))
            }
            other => other,
        };
        let Some(mut view) = value.as_view() else {
            if let Some(target) = self.own_deref(&value, false)? {
                return self.view(target);
            }
            let ty = value.data().map_or("this value".into(), |data| format!("a `{}`", data.ty));
            return self.refuse(format!("a kernel cannot index or iterate over {ty}; use its fields, or mark its `Index` with `#[offload(routine)]`"));
        };
        for (_, len) in view.axes.iter_mut().filter(|it| !it.1.stable) {
            if self.is_vector_length(len) {
                *len = self.keep("len", len.clone());
            }
        }
        Ok(view)
    }

    /// The element at subscripts that are known to be in range.
    pub(super) fn element(&mut self, view: &View, subscripts: &[Expr]) -> Value {
        let mut at = view.origin.clone();
        for ((axis, _), subscript) in view.axes.iter().zip(subscripts) {
            at[*axis] = at[*axis].plus(subscript);
        }
        match &view.store {
            Store::Fixed(array) => Value::Data(array.element(&at[0])),
            Store::Memory(memory) => {
                let element = self.load(memory, at);
                let is_part =
                    view.axes.iter().any(|(axis, _)| view.origin[*axis].constant() != Some(0));
                self.confined.extend(element.access().filter(|_| is_part).map(|access| access.id));
                Value::Data(element)
            }
            Store::Table(memory, entry) => {
                let at = if at[0].stable { at } else { vec![self.keep("entry", at.remove(0))] };
                let (entries, descriptor) =
                    ([&memory.entries[..], &at].concat(), self.load(memory, at));
                self.unpack(entry, &|field| descriptor.field(field), &entries)
            }
            Store::Either(_, sides)
                if let Some(empty) = sides.iter().position(View::is_empty_list) =>
            {
                self.element(&sides[1 - empty], &at)
            }
            Store::Either(first, sides) => {
                let at: Vec<Expr> = at.into_iter().map(|at| self.keep("at", at)).collect();
                Value::either(first, self.element(&sides[0], &at), self.element(&sides[1], &at))
            }
            Store::Rows(flat, width) => {
                Value::View(flat.part(&self.keep("row", at.remove(0)).times(width), width.clone()))
            }
            Store::Owned(owned) => self.owned_element(owned, &at),
            Store::List(items) => {
                let at = self.keep("at", at.remove(0));
                let each = items.iter().cloned().enumerate().rev();
                let chosen = each.reduce(|(_, rest), (own, item)| {
                    (own, Value::either(&at.binary(Binary::Eq, &Expr::usize(own)), item, rest))
                });
                chosen.map_or(Value::UNIT, |(_, item)| item)
            }
        }
    }

    pub(super) fn element_ref(
        &mut self,
        view: &View,
        subscripts: &[Expr],
        mutable: bool,
    ) -> Linked {
        Ok(match self.element(view, subscripts) {
            Value::Data(place) => Value::Ref(self.pin(&place, mutable), mutable),
            other => other.referenced(mutable),
        })
    }

    fn name_of_view(&self, view: &View) -> String {
        let name = match &view.store {
            Store::Memory(memory) | Store::Table(memory, _) => {
                &self.program.arrays[memory.array].name
            }
            Store::Fixed(array) => match array.root().op {
                Op::Var(var) => &self.program.vars[var].name,
                Op::Load(access) => &self.program.arrays[access.array].name,
                _ => "",
            },
            Store::Either(..) | Store::List(_) => return "the chosen array".into(),
            Store::Owned(_) | Store::Rows(..) => return "the new array".into(),
        };
        format!("`{name}`")
    }

    pub(super) fn subscripts(&mut self, view: &View, subscript: &Value) -> Linked<Vec<Expr>> {
        let whole = self.data(subscript)?;
        let whole = if whole.op == Op::Aggregate || whole.is_place() || whole.ty == Ty::USIZE {
            whole
        } else {
            self.keep("at", whole)
        };
        let each: Vec<Expr> = match &whole.ty {
            Ty::Array(_, len) => (0..*len).map(|at| whole.element(&Expr::usize(at))).collect(),
            Ty::Tuple(tuple) => (0..tuple.items.len()).map(|at| whole.field(at)).collect(),
            _ => vec![whole],
        };
        if each.len() != view.axes.len() || each.iter().any(|one| one.ty != Ty::USIZE) {
            return self.refuse(format!(
                "{} has {} dimensions, and needs a `usize` for each",
                self.name_of_view(view),
                view.axes.len()
            ));
        }
        Ok(each.into_iter().map(|one| self.share("at", one)).collect())
    }

    pub(super) fn check_subscript(&mut self, view: &View, axis: usize, at: &Expr) {
        let (name, len) = (self.name_of_view(view), &view.axes[axis].1);
        let what = if view.axes.len() > 1 { format!("axis {axis} of {name}") } else { name };
        self.check(
            at.binary(Lt, len),
            &format!("index out of bounds: the len is {{}} but the index is {{}}, in {what}"),
            &[len, at],
        );
    }

    pub(super) fn bounds(
        &mut self,
        view: &View,
        start: &Option<Expr>,
        end: &Option<Expr>,
        inclusive: bool,
    ) -> (Expr, Expr, Expr) {
        let (start, len) =
            (self.keep("start", start.clone().unwrap_or(Expr::usize(0))), &view.axes[0].1);
        let written = self.keep("end", end.clone().unwrap_or(len.clone()));
        let past = written.plus(&Expr::usize(inclusive.into()));
        let within = if end.is_none() {
            Expr::bool(true)
        } else {
            written.binary(if inclusive { Lt } else { Le }, len)
        };
        (start, past, within)
    }

    pub(super) fn index(&mut self, view: &View, subscript: Value) -> Linked {
        if let Value::Range(start, end, inclusive) = &subscript {
            let (start, end, within) = self.bounds(view, start, end, *inclusive);
            let name = self.name_of_view(view);
            self.check(
                within,
                &format!("range end index {{}} out of range for slice of length {{}}, in {name}"),
                &[&end, &view.axes[0].1],
            );
            if start.constant() != Some(0) {
                self.check(
                    start.binary(Le, &end),
                    &format!("slice index starts at {{}} but ends at {{}}, in {name}"),
                    &[&start, &end],
                );
            }
            return self.settle("slice", Value::View(view.part(&start, end.minus(&start))));
        }
        let subscripts = self.subscripts(view, &subscript)?;
        subscripts.iter().enumerate().for_each(|(axis, at)| self.check_subscript(view, axis, at));
        Ok(self.element(view, &subscripts))
    }

    /// A private array of `len` copies of `value`.
    pub(super) fn scratch(&mut self, value: &Value, len: &Value) -> Linked {
        if let Value::View(row) = value
            && row.axes.len() == 1
            && !self.is_strided(row)
        {
            return self.rows(value, len);
        }
        let value = self.keep("initial", self.owned(value)?);
        self.require_plain_clone(&value.ty)?;
        let view = self.vector(value.ty.clone(), self.data(len)?);
        self.fill(&view, &mut |_, _| Ok(value.clone()))?;
        Ok(Value::View(view))
    }

    /// A private array with the elements of `from`.
    pub(super) fn copy_of(&mut self, from: &View) -> Linked {
        let element = self.apart(|this| this.element_data(from, &Expr::usize(0)))?.1;
        let Some(element) = element.filter(|_| from.axes.len() == 1) else {
            return self.refuse("a kernel can copy only arrays of one dimension");
        };
        self.require_plain_clone(&element.ty)?;
        let view = self.vector(element.ty.clone(), from.len());
        self.fill(&view, &mut |this, at| this.element_data(from, at))?;
        Ok(Value::View(view))
    }

    pub(super) fn allocate(&mut self, element: Ty, len: Expr) -> View {
        let len = self.keep("len", len);
        let array = self.add_array("scratch", element, Home::Scratch(len.clone()));
        let [base, stride] = [("scratch", Scalar::U64), ("threads", Scalar::Isize)]
            .map(|(name, ty)| self.program.add_var(name, Ty::Scalar(ty), false));
        (self.program.arrays[array].pointer, self.program.arrays[array].strides) =
            (Some(base), vec![stride]);
        let memory = Memory {
            array,
            base: self.program.var(base),
            entries: Vec::new(),
            strides: vec![self.program.var(stride)],
            host_strides: Vec::new(),
        };
        View::of(Store::Memory(memory), len)
    }

    /// Names the private arrays from `first` on after the variable that holds them.
    pub(super) fn name_scratch(&mut self, first: usize, name: &str) {
        for array in self.program.arrays[first..]
            .iter_mut()
            .filter(|array| array.name == "scratch" && !name.is_empty())
        {
            array.name = name.into();
            array.pointer.into_iter().for_each(|base| self.program.vars[base].name = name.into());
        }
    }

    /// The subscripts of the element that an iterator over all of `view` reaches at step `at`.
    pub(super) fn unravel(&mut self, view: &View, at: &Expr) -> Vec<Expr> {
        let (mut rest, mut subscripts) = (at.clone(), Vec::new());
        for (own, (_, len)) in view.axes.iter().enumerate().rev() {
            subscripts.insert(
                0,
                if own == 0 {
                    rest.clone()
                } else {
                    self.keep("at", rest.binary(Binary::Rem, len))
                },
            );
            rest = rest.binary(Binary::Div, len);
        }
        subscripts
    }

    pub(super) fn fill(
        &mut self,
        view: &View,
        value: &mut dyn FnMut(&mut Self, &Expr) -> Linked<Expr>,
    ) -> Linked {
        self.count_up(&view.len(), &mut |this, at| {
            let subscripts = this.unravel(view, &at);
            let (place, value) = (this.element(view, &subscripts), value(this, &at)?);
            this.assign(this.data(&place)?, value)
        })?;
        Ok(Value::UNIT)
    }

    pub(super) fn element_data(&mut self, view: &View, at: &Expr) -> Linked<Expr> {
        let subscripts = self.unravel(view, at);
        let element = self.element(view, &subscripts);
        self.data(&element)
    }
}
