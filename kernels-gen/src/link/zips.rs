//! Iterators in step that must have one length or one shape: rayon's `zip_eq` and `ndarray`'s `Zip`.

use super::{
    Linked, Linker,
    iterators::{Iter, Walk, distance},
    values::Value,
};
use crate::{builtins::Method as M, ir::Binary, program::Expr};

impl Iter {
    /// The extents of its items, if they are the elements, lanes or windows of arrays of one shape.
    pub(super) fn extents(&self) -> Option<Vec<Expr>> {
        match self {
            Self::Over(view, Walk::Elements | Walk::Indexed, _) => {
                Some(view.axes.iter().map(|(_, len)| len.clone()).collect())
            }
            Self::Over(view, Walk::Lanes, _) => Some(view.row_starts().shape()),
            Self::Over(view, Walk::Boxes(sizes), _) => Some(
                sizes
                    .iter()
                    .zip(view.shape())
                    .map(|(size, len)| distance(size, &len, true))
                    .collect(),
            ),
            Self::Exact(first, second) => first
                .extents()
                .filter(|own| second.extents().is_some_and(|it| it.len() == own.len())),
            _ => None,
        }
    }
}

impl Linker<'_> {
    /// The item of an iterator with [extents](Iter::extents), at these subscripts.
    pub(super) fn item_in_shape(&mut self, iter: &Iter, subscripts: &[Expr]) -> Linked {
        match iter {
            Iter::Over(view, Walk::Lanes, _) => Ok(Value::View(
                subscripts.iter().fold(view.clone(), |rest, at| rest.without_axis(0, at)),
            )),
            Iter::Over(view, Walk::Boxes(sizes), _) => {
                let mut window = view.clone();
                for (((axis, len), size), at) in window.axes.iter_mut().zip(sizes).zip(subscripts) {
                    (window.origin[*axis], *len) = (view.origin[*axis].plus(at), size.clone());
                }
                Ok(Value::View(window))
            }
            Iter::Over(view, walk, mutable) => {
                self.item_at(view, walk, subscripts.to_vec(), *mutable)
            }
            Iter::Exact(first, second) => Ok(Value::Tuple(vec![
                self.item_in_shape(first, subscripts)?,
                self.item_in_shape(second, subscripts)?,
            ])),
            _ => unreachable!("it has no extents"),
        }
    }

    pub(super) fn exact_zip(&mut self, name: M, sides: Vec<Value>) -> Linked {
        let mut sides =
            sides.into_iter().map(|side| self.iterator(side)).collect::<Linked<Vec<_>>>()?;
        let zipped = match (name, sides.remove(0), sides.pop()) {
            (M::ZipIndexed, Iter::Over(view, Walk::Elements, mutable), _) => {
                Iter::Over(view, Walk::Indexed, mutable)
            }
            (M::ZipIndexed, outer, _)
                if matches!(outer, Iter::Over(_, Walk::Outer, _))
                    || outer.extents().is_some_and(|it| it.len() == 1) =>
            {
                Iter::Enumerate(outer.into())
            }
            (M::ZipExact, first, Some(second)) => {
                let lengths = [self.count(&first)?, self.count(&second)?].map(|it| vec![it]);
                let shapes = first
                    .extents()
                    .zip(second.extents())
                    .filter(|(own, other)| own.len() == other.len());
                let [own, other] = shapes.map_or(lengths, Into::into);
                for (own, other) in own.iter().zip(&other) {
                    let message = "the iterators of this zip must have one shape, but have the lengths {} and {}";
                    self.check(own.binary(Binary::Eq, other), message, &[own, other]);
                }
                Iter::Exact(first.into(), second.into())
            }
            _ => return self.refuse(
                "a kernel cannot give the indices of this producer; start the `Zip` with an array",
            ),
        };
        Ok(Value::Iter(zipped.into()))
    }
}
