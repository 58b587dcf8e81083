//! Where `ndarray` keeps the elements of an array on the host.
//!
//! The order in which it sums or folds follows from that, so a kernel must know it to give the same
//! bits. The device's own strides say nothing, as its copy may be packed.

use super::{
    Linked, Linker, Stop,
    values::{Store, View},
};
use crate::{
    builtins::Intrinsic,
    ir::{Binary::*, Unary},
    program::Expr,
    types::Scalar,
};

/// The extents of an array, and its strides on the host.
#[derive(Clone)]
pub(super) struct Layout {
    pub(super) shape: Vec<Expr>,
    pub(super) strides: Vec<Expr>,
}

pub(super) fn signed(value: i128) -> Expr {
    Expr::integer(value, Scalar::Isize)
}

pub(super) fn all(each: impl IntoIterator<Item = Expr>) -> Expr {
    each.into_iter().fold(Expr::bool(true), |all, one| all.and(&one))
}

pub(super) fn same(first: &Expr, second: &Expr) -> Expr {
    if first == second { Expr::bool(true) } else { first.binary(Eq, second) }
}

/// `then` if `holds`, and else `otherwise`.
pub(super) fn choose(holds: &Expr, then: &Expr, otherwise: &Expr) -> Expr {
    if then == otherwise { then.clone() } else { holds.select(then, otherwise) }
}

fn is_long(len: &Expr) -> Expr {
    Expr::usize(1).below(len)
}

impl Layout {
    /// The layout without gaps whose axes run from the slowest to the fastest in `order`.
    fn packed(shape: &[Expr], order: impl DoubleEndedIterator<Item = usize>) -> Self {
        let (mut strides, mut step) = (vec![signed(1); shape.len()], signed(1));
        for axis in order.rev() {
            strides[axis] = step.clone();
            step = step.times(&shape[axis].cast(Scalar::Isize));
        }
        Self { shape: shape.into(), strides }
    }

    pub(super) fn row_major(shape: &[Expr]) -> Self {
        Self::packed(shape, 0..shape.len())
    }

    fn column_major(shape: &[Expr]) -> Self {
        Self::packed(shape, (0..shape.len()).rev())
    }

    /// Itself if `holds`, and else `otherwise`, which has its shape.
    pub(super) fn or(&self, holds: &Expr, otherwise: &Self) -> Self {
        let strides = self.strides.iter().zip(&otherwise.strides);
        Self { strides: strides.map(|(a, b)| choose(holds, a, b)).collect(), ..otherwise.clone() }
    }

    /// Whether it puts every element where `other` does.
    fn matches(&self, other: &Self) -> Expr {
        let axes = self.shape.iter().zip(self.strides.iter().zip(&other.strides));
        all(axes.map(|(len, (a, b))| is_long(len).negated().binary(Or, &same(a, b))))
    }

    /// Itself when it is broadcast to `shape`.
    pub(super) fn stretched(&self, shape: &[Expr]) -> Self {
        let mut strides = vec![signed(0); shape.len() - self.shape.len()];
        let own = self.shape.iter().zip(&self.strides).zip(&shape[strides.len()..]);
        strides.extend(own.map(|((len, stride), to)| same(len, to).select(stride, &signed(0))));
        Self { shape: shape.into(), strides }
    }

    /// How strongly `Zip` leans to rows for its sake. A negative number leans to columns.
    fn tendency(&self) -> Expr {
        let is_packed_along =
            |axis: usize| is_long(&self.shape[axis]).and(&same(&self.strides[axis], &signed(1)));
        let leans = is_packed_along(0)
            .select(&signed(-1), &is_packed_along(self.shape.len() - 1).cast(Scalar::Isize));
        let by_columns = self.matches(&Self::column_major(&self.shape));
        self.matches(&Self::row_major(&self.shape)).select(
            &by_columns.select(&signed(0), &signed(2)),
            &by_columns.select(&signed(-2), &leans),
        )
    }
}

impl Linker<'_> {
    /// Names a value that follows from a layout of this `rank`, and is `below` a bound if one is given.
    ///
    /// With several axes the cases multiply, and the analysis would gain nothing by following them.
    fn derived(&mut self, name: &str, rank: usize, value: Expr, below: Option<&Expr>) -> Expr {
        if rank < 2 || value.size == 1 {
            return self.keep(name, value);
        }
        let (ty, args) = (value.ty.clone(), [value].into_iter().chain(below.cloned()).collect());
        self.declare(name, Expr::call(Intrinsic::Unfollowed, args, ty), false)
    }

    pub(super) fn layout(&mut self, view: &View) -> Linked<Layout> {
        let of_store = match &view.store {
            Store::Owned(owned) => owned.layout.strides.clone(),
            Store::Either(first, sides) => {
                self.layout(&sides[0])?.or(first, &self.layout(&sides[1])?).strides
            }
            Store::Memory(memory) if !memory.host_strides.is_empty() => memory.host_strides.clone(),
            Store::Memory(memory) if !memory.strides.is_empty() && self.is_strided(view) => {
                self.lessons.host_strides = true;
                return Err(Stop::Again);
            }
            _ => vec![signed(1)],
        };
        let strides = view.axes.iter().map(|(axis, _)| of_store[*axis].clone()).collect();
        Ok(self.kept(Layout { shape: view.shape(), strides }))
    }

    pub(super) fn kept(&mut self, Layout { shape, strides }: Layout) -> Layout {
        let rank = shape.len();
        Layout {
            shape: shape.into_iter().map(|len| self.keep("len", len)).collect(),
            strides: strides
                .into_iter()
                .map(|stride| self.derived("stride", rank, stride, None))
                .collect(),
        }
    }

    /// The strides without their signs.
    fn steps(&mut self, layout: &Layout) -> Vec<Expr> {
        let step = |stride: &Expr| stride.binary(Max, &stride.unary(Unary::Neg));
        layout
            .strides
            .iter()
            .map(|it| self.derived("step", layout.shape.len(), step(it).cast(Scalar::Usize), None))
            .collect()
    }

    /// Whether the elements fill a block of memory, in any order of the axes and in either direction.
    pub(super) fn is_contiguous(&mut self, layout: &Layout) -> Expr {
        let (shape, steps) = (&layout.shape, self.steps(layout));
        let each = (0..shape.len()).map(|axis| {
            let others = (0..shape.len()).filter(|&other| other != axis);
            let inside = others.fold(Expr::usize(1), |product, other| {
                let is_faster =
                    steps[other].binary(if other < axis { Le } else { Lt }, &steps[axis]);
                product.times(&is_faster.select(&shape[other], &Expr::usize(1)))
            });
            is_long(&shape[axis]).negated().binary(Or, &same(&steps[axis], &inside))
        });
        self.derived("is_contiguous", shape.len(), all(each), None)
    }

    /// The layout of what `map` makes of an array.
    pub(super) fn mapped_layout(&mut self, layout: &Layout) -> Layout {
        let is_contiguous = self.is_contiguous(layout);
        self.kept(layout.or(&is_contiguous, &Layout::row_major(&layout.shape)))
    }

    /// The layout of what `Zip` makes of two arrays of one shape.
    pub(super) fn zipped_layout(&mut self, first: &Layout, second: &Layout) -> Layout {
        let rows = Layout::row_major(&first.shape);
        if first.shape.len() < 2 {
            return rows;
        }
        let tendency = first.tendency().plus(&second.tendency());
        let by_columns =
            self.derived("by_columns", rows.shape.len(), tendency.below(&signed(0)), None);
        self.kept(Layout::column_major(&first.shape).or(&by_columns, &rows))
    }

    /// The contiguous layout in whose order `fold` visits an array. If that has gaps, the axis with
    /// the shortest step changes places with the last.
    pub(super) fn folding_order(&mut self, layout: &Layout) -> Layout {
        let (shape, steps, rank) = (&layout.shape, self.steps(layout), layout.shape.len());
        let mut order = Layout::row_major(shape);
        for axis in (0..rank.saturating_sub(1)).rev() {
            let relation = if rank == 2 { Lt } else { Le };
            let is_shortest = all((0..rank).filter(|&other| other != axis).map(|other| {
                is_long(&shape[other])
                    .negated()
                    .binary(Or, &steps[axis].binary(relation, &steps[other]))
            }));
            let mut axes: Vec<usize> = (0..rank).collect();
            axes.swap(axis, rank - 1);
            let moves =
                self.derived("is_innermost", rank, is_long(&shape[axis]).and(&is_shortest), None);
            order = Layout::packed(shape, axes.into_iter()).or(&moves, &order);
        }
        let is_contiguous = self.is_contiguous(layout);
        self.kept(layout.or(&is_contiguous, &order))
    }

    /// The subscripts of the element at `position` in the memory of a contiguous layout.
    pub(super) fn subscripts_at(&mut self, layout: &Layout, position: &Expr) -> Vec<Expr> {
        let (steps, one) = (self.steps(layout), Expr::usize(1));
        let axes = layout.shape.iter().zip(&layout.strides).zip(&steps);
        axes.map(|((len, stride), step)| {
            let at = match steps.len() {
                1 => position.clone(),
                _ => position.binary(Div, &step.binary(Max, &one)).binary(Rem, len),
            };
            let at = stride.below(&signed(0)).select(&len.minus(&one).minus(&at), &at);
            self.derived("at", steps.len(), at, Some(len))
        })
        .collect()
    }
}
