//! Subscripts, sub-slices and the methods of arrays.

use super::{
    Linked, Linker,
    iterators::{Iter, Walk},
    values::{Memory, Store, Value, View},
};
use crate::{
    ir::Binary::{self, Le, Lt},
    program::{Expr, Home, Op, Stmt},
    types::{Scalar, Ty},
};

impl View {
    pub(super) fn len(&self) -> Expr {
        self.axes.iter().fold(Expr::usize(1), |all, (_, len)| all.times(len))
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
        if let Value::View(view) = value {
            return Ok(view);
        }
        let array = self.data(&value)?;
        let Ty::Array(_, len) = array.ty else {
            return self.refuse(format!(
                "a kernel cannot index or iterate over a `{}`; use its fields or a method",
                array.ty
            ));
        };
        let array =
            if array.is_place() && array.size <= 24 { array } else { self.pin(&array, false) };
        Ok(View {
            store: Store::Fixed(array),
            origin: vec![Expr::usize(0)],
            axes: vec![(0, Expr::usize(len))],
        })
    }

    /// The element at subscripts that are known to be in range.
    pub(super) fn element(&mut self, view: &View, subscripts: &[Expr]) -> Value {
        let mut at = view.origin.clone();
        for ((axis, _), subscript) in view.axes.iter().zip(subscripts) {
            at[*axis] = at[*axis].plus(subscript);
        }
        match &view.store {
            Store::Fixed(array) => Value::Data(array.element(&at[0])),
            Store::Memory(memory) => Value::Data(self.load(memory, at)),
            Store::Table(memory, entry) => {
                let at = if at[0].stable { at } else { vec![self.keep("entry", at.remove(0))] };
                let (entries, descriptor) =
                    ([&memory.entries[..], &at].concat(), self.load(memory, at));
                self.unpack(entry, &|field| descriptor.field(field), &entries)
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
            entry => entry,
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
        };
        format!("`{name}`")
    }

    fn subscripts(&mut self, view: &View, subscript: &Value) -> Linked<Vec<Expr>> {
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

    fn check_subscript(&mut self, view: &View, axis: usize, at: &Expr) {
        let (name, len) = (self.name_of_view(view), &view.axes[axis].1);
        let what = if view.axes.len() > 1 { format!("axis {axis} of {name}") } else { name };
        self.check(
            at.binary(Lt, len),
            &format!("index out of bounds: the len is {{}} but the index is {{}}, in {what}"),
            &[len, at],
        );
    }

    fn bounds(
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
        let (value, len) =
            (self.keep("initial", self.owned(value)?), self.keep("len", self.data(len)?));
        let array = self.add_array("scratch", value.ty.clone(), Home::Scratch(len.clone()));
        let [base, stride] = [("scratch", Scalar::U64), ("threads", Scalar::Isize)]
            .map(|(name, ty)| self.program.add_var(name, Ty::Scalar(ty), false));
        (self.program.arrays[array].pointer, self.program.arrays[array].strides) =
            (Some(base), vec![stride]);
        let memory = Memory {
            array,
            base: self.program.var(base),
            entries: Vec::new(),
            strides: vec![self.program.var(stride)],
        };
        let view = View {
            store: Store::Memory(memory),
            origin: vec![Expr::usize(0)],
            axes: vec![(0, len)],
        };
        self.fill(&view, &mut |_, _| Ok(value.clone()))?;
        Ok(Value::View(view))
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

    fn fill(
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

    fn element_data(&mut self, view: &View, at: &Expr) -> Linked<Expr> {
        let element = self.element(view, std::slice::from_ref(at));
        self.data(&element)
    }

    pub(super) fn sequence_method(
        &mut self,
        name: &str,
        receiver: &Value,
        args: &[Value],
    ) -> Linked {
        let by_value = matches!(receiver, Value::Data(_)) && matches!(name, "map" | "into_iter");
        let receiver =
            if by_value { self.settle("items", receiver.clone())? } else { receiver.clone() };
        let view = self.view(receiver)?;
        let (mutable, len) = (name.ends_with("_mut"), view.len());
        let extents = || view.axes.iter().map(|(_, len)| len.clone()).collect::<Vec<_>>();
        let over = |walk| Ok(Value::Iter(Box::new(Iter::Over(view.clone(), walk, mutable))));
        let data = match name.trim_end_matches("_mut") {
            "len" => len,
            "is_empty" => len.binary(Binary::Eq, &Expr::usize(0)),
            "ndim" => Expr::usize(view.axes.len()),
            "nrows" => view.axes[0].1.clone(),
            "ncols" => view.axes[1].1.clone(),
            "shape" => {
                Expr::new(Op::Aggregate, extents(), Ty::Array(Ty::USIZE.into(), view.axes.len()))
            }
            "dim" if view.axes.len() == 1 => len,
            "dim" => return Ok(Value::Tuple(extents().into_iter().map(Value::Data).collect())),
            "view" => return Ok(Value::View(view)),
            "as_slice" | "as_mut_slice" if !self.is_strided(&view) => return Ok(Value::View(view)),
            "into_iter" if by_value => {
                return Ok(Value::Iter(Box::new(Iter::Copied(Box::new(Iter::Over(
                    view,
                    Walk::Elements,
                    false,
                ))))));
            }
            "into_iter" => {
                return Ok(Value::Iter(Box::new(Iter::Over(view, Walk::Elements, true))));
            }
            "iter" => return over(Walk::Elements),
            "indexed_iter" => return over(Walk::Indexed),
            "outer_iter" => return over(Walk::Outer),
            kind @ ("chunks" | "chunks_exact" | "windows") if !self.is_strided(&view) => {
                let size = self.keep("size", self.data(&args[0])?);
                let what = if kind == "windows" { "window" } else { "chunk" };
                self.check(
                    size.binary(Binary::Ne, &Expr::usize(0)),
                    &format!("{what} size must be non-zero"),
                    &[],
                );
                return over(if kind == "windows" {
                    Walk::Windows(size)
                } else {
                    Walk::Chunks(size, kind == "chunks_exact")
                });
            }
            kind @ ("row" | "column") => {
                let (axis, at) =
                    (usize::from(kind == "column"), self.keep(kind, self.data(&args[0])?));
                self.check_subscript(&view, axis, &at);
                return Ok(Value::View(view.without_axis(axis, &at)));
            }
            kind @ ("first" | "last" | "get") => {
                return self.get(kind, &view, args.first(), mutable);
            }
            "split_at" if !self.is_strided(&view) => {
                let middle = self.keep("middle", self.data(&args[0])?);
                self.check(middle.binary(Le, &len), "mid > len", &[]);
                let halves = [
                    view.part(&Expr::usize(0), middle.clone()),
                    view.part(&middle, len.minus(&middle)),
                ];
                return Ok(Value::Tuple(halves.map(Value::View).into()));
            }
            "fill" => {
                let value = self.keep("value", self.owned(&args[0])?);
                return self.fill(&view, &mut |_, _| Ok(value.clone()));
            }
            "copy_from_slice" => {
                let from = self.view(args[0].clone())?;
                let message = "copy_from_slice: source slice length ({}) does not match destination slice length ({})";
                self.check(from.len().binary(Binary::Eq, &len), message, &[&from.len(), &len]);
                return self.fill(&view, &mut |this, at| this.element_data(&from, at));
            }
            "swap" => {
                self.lend(&Value::View(view.clone()), true);
                let [first, second] = [0, 1].map(|at| {
                    self.index(&view, args[at].clone())
                        .and_then(|element| self.borrow(element, true))
                });
                return self.swap(&self.data(&first?)?, &self.data(&second?)?);
            }
            "reverse" => {
                let last = len.minus(&Expr::usize(1));
                self.count_up(&len.binary(Binary::Div, &Expr::usize(2)), &mut |this, at| {
                    let (first, second) = (
                        this.element_data(&view, &at)?,
                        this.element_data(&view, &last.minus(&at))?,
                    );
                    this.swap(&first, &second).map(drop)
                })?;
                return Ok(Value::UNIT);
            }
            "map"
                if let Some(len) =
                    len.constant().filter(|_| matches!(view.store, Store::Fixed(_))) =>
            {
                return self.tabulate(len as usize, &mut |this, at| {
                    let item = this.element(&view, &[at]);
                    this.apply(&args[0], vec![item])
                });
            }
            "contains" => {
                let (wanted, found) = (
                    self.keep("wanted", self.data(&args[0])?),
                    self.declare("found", Expr::bool(false), true),
                );
                self.count_up(&len, &mut |this, at| {
                    let element = this.element_data(&view, &at)?;
                    let equal = this.arithmetic(Binary::Eq, element, wanted.clone())?;
                    this.assign(found.clone(), found.binary(Binary::Or, &equal))
                })?;
                found
            }
            "partition_point" => self.partition_point(&view, &args[0])?,
            _ => return self.unknown(name, "this kind of array"),
        };
        Ok(Value::Data(data))
    }

    fn is_strided(&self, view: &View) -> bool {
        matches!(&view.store, Store::Memory(memory) if !matches!(self.program.arrays[memory.array].home, Home::Scratch(_))
            && memory.strides.iter().any(|stride| stride.constant().is_none()))
    }

    fn get(
        &mut self,
        which: &str,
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
            None if which == "first" => vec![Expr::usize(0); view.axes.len()],
            None => view.axes.iter().map(|(_, len)| len.minus(&Expr::usize(1))).collect(),
        };
        let within = subscripts
            .iter()
            .zip(&view.axes)
            .fold(Expr::bool(true), |all, (at, (_, len))| all.and(&at.binary(Lt, len)));
        Ok(Value::Maybe(within, Box::new(self.element_ref(view, &subscripts, mutable)?)))
    }

    fn partition_point(&mut self, view: &View, below: &Value) -> Linked<Expr> {
        let (low, high) =
            (self.declare("low", Expr::usize(0), true), self.declare("high", view.len(), true));
        let label = self.label();
        let (body, _) = self.apart(|this| {
            this.emit(Stmt::If(
                low.binary(Binary::Ge, &high),
                vec![Stmt::Break(label)],
                Vec::new(),
            ));
            let middle = this.declare(
                "middle",
                low.plus(&high.minus(&low).binary(Binary::Div, &Expr::usize(2))),
                false,
            );
            let element = this.element_ref(view, std::slice::from_ref(&middle), false)?;
            let is_below = this.apply(below, vec![element])?;
            let raise = Stmt::Assign(low.clone(), middle.plus(&Expr::usize(1)));
            this.emit(Stmt::If(
                this.data(&is_below)?,
                vec![raise],
                vec![Stmt::Assign(high.clone(), middle)],
            ));
            Ok(())
        })?;
        self.emit(Stmt::Loop(label, body));
        Ok(low)
    }
}
