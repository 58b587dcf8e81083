//! The arrays that `ndarray` allocates for the results of `mapv`, `to_owned` and arithmetic.
//!
//! A kernel keeps a formula for their elements wherever no code could tell: the formula has no
//! effect and cannot panic, and nothing writes the array or those that it is made from. The others
//! go into private memory, as a `vec!` does.

use super::{
    Linked, Linker, Stop,
    impls::parts,
    layouts::{Layout, same},
    values::{Store, Value, View},
};
use crate::{
    ir,
    program::{ArrayId, Expr, Home, Stmt},
    types::Ty,
};
use std::rc::Rc;

/// The most nodes of the formula for one element.
const LARGEST_FORMULA: usize = 400;

pub(super) struct Owned {
    pub(super) layout: Layout,
    elements: Elements,
}

enum Elements {
    /// In a private array, row by row.
    Stored(View),
    Computed(Formula),
}

#[derive(Clone)]
struct Formula {
    value: Expr,
    /// The variables in it that stand for the elements of other arrays.
    sources: Vec<(Expr, View)>,
    /// Its other variables, each with what holds its value now.
    variables: Vec<(Expr, Expr)>,
    /// About how many nodes it has with its sources written out.
    size: usize,
    line: u32,
}

/// Makes an element from one of each source.
pub(super) type Rule<'r, L> = &'r mut dyn FnMut(&mut L, Vec<Expr>) -> Linked<Expr>;

impl Owned {
    pub(super) fn rewritten(&self, with: &dyn Fn(&Expr) -> Expr) -> Self {
        let [shape, strides] =
            [&self.layout.shape, &self.layout.strides].map(|it| it.iter().map(with).collect());
        let elements = match &self.elements {
            Elements::Stored(flat) => Elements::Stored(flat.rewritten(with)),
            Elements::Computed(it) => Elements::Computed(Formula {
                sources: it.sources.iter().map(|(a, b)| (a.clone(), b.rewritten(with))).collect(),
                variables: it.variables.iter().map(|(a, b)| (a.clone(), with(b))).collect(),
                ..it.clone()
            }),
        };
        Self { layout: Layout { shape, strides }, elements }
    }
}

impl View {
    fn of_owned(layout: Layout, elements: Elements) -> Self {
        let axes: Vec<_> = layout.shape.iter().cloned().enumerate().collect();
        let store = Store::Owned(Rc::new(Owned { layout, elements }));
        Self { store, origin: vec![Expr::usize(0); axes.len()], axes }
    }

    /// The array whose elements `flat` holds row by row.
    pub(super) fn over(layout: Layout, flat: Self) -> Self {
        Self::of_owned(layout, Elements::Stored(flat))
    }

    /// The formulas that its elements may come from.
    fn formulas(&self) -> Vec<&Formula> {
        match &self.store {
            Store::Owned(it) if let Elements::Computed(formula) = &it.elements => vec![formula],
            Store::Either(_, sides) => sides.iter().flat_map(Self::formulas).collect(),
            _ => Vec::new(),
        }
    }

    /// The arrays in memory that its elements come from, unless some are in variables.
    fn arrays(&self) -> Option<Vec<ArrayId>> {
        let parts: Vec<&Self> = match &self.store {
            Store::Memory(memory) => return Some(vec![memory.array]),
            Store::Either(_, sides) => sides.iter().collect(),
            Store::Owned(it) => match &it.elements {
                Elements::Stored(flat) => vec![flat],
                Elements::Computed(it) => it.sources.iter().map(|source| &source.1).collect(),
            },
            _ => return None,
        };
        parts.into_iter().map(Self::arrays).collect::<Option<Vec<_>>>().map(|it| it.concat())
    }
}

impl<'a> Linker<'a> {
    /// The element of `view` that lies at `at` when it is broadcast to `shape`.
    pub(super) fn broadcast_element(&mut self, view: &View, shape: &[Expr], at: &[Expr]) -> Expr {
        let added = shape.len() - view.axes.len();
        let axes = view.axes.iter().zip(&shape[added..]).zip(&at[added..]);
        let at: Vec<Expr> =
            axes.map(|(((_, own), len), at)| same(own, len).select(at, &Expr::usize(0))).collect();
        self.element(view, &at).data().expect("the elements of an `ndarray` are values")
    }

    pub(super) fn owned_element(&mut self, owned: &Owned, at: &[Expr]) -> Value {
        let shape = &owned.layout.shape;
        match &owned.elements {
            Elements::Stored(flat) => {
                let position = (shape.iter().zip(at).skip(1))
                    .fold(at.first().cloned().unwrap_or(Expr::usize(0)), |before, (len, at)| {
                        before.times(len).plus(at)
                    });
                self.element(flat, &[position])
            }
            Elements::Computed(formula) => {
                let mut values = formula.variables.clone();
                for (variable, source) in &formula.sources {
                    values.push((variable.clone(), self.broadcast_element(source, shape, at)));
                }
                Value::Data(formula.value.substitute(&values))
            }
        }
    }

    pub(super) fn element_ty(&mut self, view: &View) -> Linked<Ty> {
        let first = vec![Expr::usize(0); view.axes.len()];
        let element = self.within(&mut Vec::new(), |this| this.element(view, &first));
        Ok(self.data(&element)?.ty.clone())
    }

    /// Links again if an array in `value` is only a formula, as its elements must be places.
    pub(super) fn require_stored(&mut self, value: &Value) -> Linked<()> {
        match value {
            Value::View(view) if let Some(formula) = view.formulas().first() => {
                self.lessons.stored.push(formula.line);
                Err(Stop::Again)
            }
            Value::Tuple(items) => items.iter().try_for_each(|it| self.require_stored(it)),
            Value::Either(_, sides) => sides.iter().try_for_each(|it| self.require_stored(it)),
            Value::Struct(fields) => fields.iter().try_for_each(|it| self.require_stored(&it.1)),
            Value::Maybe(_, payload) => self.require_stored(payload),
            _ => Ok(()),
        }
    }

    /// Links again if the loop writes an array that a formula reads, as that may come in between.
    pub(super) fn require_unwritten_sources(&mut self) -> Linked<()> {
        let stale = self.formula_sources.iter().filter(|it| self.program.arrays[it.1].written);
        let lines: Vec<u32> = stale.map(|it| it.0).collect();
        self.lessons.stored.extend(&lines);
        if lines.is_empty() { Ok(()) } else { Err(Stop::Again) }
    }

    /// What `value` is after `stmts`, if those do nothing but name parts of it.
    fn formula(&self, stmts: &[Stmt], value: &Expr) -> Option<Expr> {
        let mut named = Vec::new();
        let written_out = |value: &Expr, named: &[(Expr, Expr)]| {
            Some(value.substitute(named)).filter(|it| it.stable && it.size <= LARGEST_FORMULA)
        };
        for stmt in stmts {
            match stmt {
                Stmt::Let(var, Some(part)) if !self.program.vars[*var].mutable => {
                    named.push((self.program.var(*var), written_out(part, &named)?))
                }
                Stmt::Comment(_) => {}
                _ => return None,
            }
        }
        written_out(value, &named)
    }

    /// The array with `layout` whose elements `rule` makes from those of `sources`, in the order of
    /// the memory of `order`.
    pub(super) fn compute(
        &mut self,
        sources: &[View],
        [layout, order]: [Layout; 2],
        rule: Rule<Self>,
    ) -> Linked {
        let mut inputs = Vec::new();
        for source in sources {
            let ty = self.element_ty(source)?;
            let source = self.settle("part", Value::View(source.clone()))?;
            inputs.push((self.program.fresh("element", ty).1, self.view(source)?));
        }
        let elements = inputs.iter().map(|input| input.0.clone()).collect();
        let (stmts, Some(value)) = self.apart(|this| rule(this, elements))? else {
            return self.refuse("this closure always panics");
        };
        let arrays: Option<Vec<_>> = sources.iter().map(View::arrays).collect();
        let is_shared = |&it: &ArrayId| !matches!(self.program.arrays[it].home, Home::Scratch(_));
        let inner = sources.iter().flat_map(View::formulas).map(|it| it.size).max().unwrap_or(1);
        if let Some(arrays) = arrays.map(|it| it.concat()).filter(|it| it.iter().all(is_shared))
            && !self.lessons.stored.contains(&self.line)
            && let Some(value) = self.formula(&stmts, &value)
            && let size @ ..=LARGEST_FORMULA = value.size * inner
        {
            let (line, mut variables) = (self.line, Vec::new());
            value.each(&mut |part| {
                if part.as_var().is_some() && inputs.iter().all(|input| input.0 != *part) {
                    variables.push((part.clone(), part.clone()));
                }
            });
            self.formula_sources.extend(arrays.into_iter().map(|array| (line, array)));
            let formula = Formula { value, sources: inputs, variables, size, line };
            return Ok(Value::View(View::of_owned(layout, Elements::Computed(formula))));
        }
        let (shape, mut stmts) = (layout.shape.clone(), Some(stmts));
        self.stored([layout, order], value.ty.clone(), &mut |this, at| {
            for (variable, source) in &inputs {
                let element = this.broadcast_element(source, &shape, &at);
                this.block.extend(variable.as_var().map(|var| Stmt::Let(var, Some(element))));
            }
            this.block.extend(stmts.take().into_iter().flatten());
            Ok(value.clone())
        })
    }

    /// `Array::zeros`.
    pub(super) fn zeros(&mut self, element: Ty, shape: &'a ir::Expr) -> Linked {
        let shape = self.eval_data(shape)?;
        let shape = if shape.ty == Ty::USIZE { vec![shape] } else { parts(&shape) };
        if !matches!(element, Ty::Scalar(_) | Ty::Complex(_))
            || shape.iter().any(|it| it.ty != Ty::USIZE)
        {
            return self.refuse("a kernel has `zeros` for numbers, with the extents as a tuple");
        }
        let shape: Vec<_> = shape.into_iter().map(|len| self.keep("len", len)).collect();
        _ = shape.iter().cloned().reduce(|all, len| self.area(&all, &len));
        let (layout, zero) = (Layout::row_major(&shape), Expr::zero(element.clone()));
        self.stored([layout.clone(), layout], element, &mut |_, _| Ok(zero.clone()))
    }

    /// A private array, whose elements `element` makes from their subscripts in `order`.
    pub(super) fn stored(
        &mut self,
        [layout, order]: [Layout; 2],
        ty: Ty,
        element: Rule<Self>,
    ) -> Linked {
        let len = layout.shape.iter().fold(Expr::usize(1), |all, len| all.times(len));
        let flat = self.allocate(ty, len.clone());
        let view = View::over(layout, flat);
        self.count_up(&len, &mut |this, position| {
            let at = this.subscripts_at(&order, &position);
            let value = element(this, at.clone())?;
            let place = this.element(&view, &at);
            this.assign(this.data(&place)?, value)
        })?;
        Ok(Value::View(view))
    }
}
