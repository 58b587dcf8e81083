//! What the loop that stands for an iterator chain calls, and what the host calls around it.

use crate::{
    capture::{DeviceCopy, specimen, value_ty},
    combine::Combiner,
    cpu::{Launched, Pairs, Rest, pairs},
    probe::{Slot, Tried},
};
use offload_kernels_gen::{ir::Reduce, types::Scalar};
use std::{
    iter::{Product, Sum, empty},
    mem::{ManuallyDrop, needs_drop, transmute_copy},
};

pub use offload_kernels_gen::ir::UNORDERED;

#[cfg(feature = "ndarray")]
pub use shaped::*;

/// The sum of no items.
pub fn empty_sum<S: Sum>() -> S {
    empty().sum()
}

/// The product of no items.
pub fn empty_product<P: Product>() -> P {
    empty().product()
}

/// The value that `op` leaves any other as it is with.
pub fn neutral<T: DeviceCopy>(op: Reduce) -> T {
    let (mut value, ty) = (specimen::<T>(), value_ty::<T>());
    let bytes = (&raw mut value).cast::<u8>();
    let bits = match (op, ty.scalar()) {
        // `min` and `max` pass over a NaN.
        (Reduce::Min | Reduce::Max, Some(Scalar::F32)) => f32::NAN.to_bits().into(),
        (Reduce::Min | Reduce::Max, Some(Scalar::F64)) => f64::NAN.to_bits().into(),
        (Reduce::And | Reduce::Min, Some(Scalar::Bool)) => 1,
        (Reduce::Min, Some(scalar)) => scalar.range().1,
        (Reduce::Max, Some(scalar)) => scalar.range().0,
        (Reduce::And, Some(_)) => -1,
        _ => {
            assert!(
                !op.is_idempotent() || ty.scalar().is_some(),
                "offload: a `reduce` of `{ty}` has no value to start from; write it as a `fold`"
            );
            // SAFETY: it is a value of that type.
            unsafe { Combiner::new(op, &ty).restart(bytes) };
            return value;
        }
    };
    // SAFETY: these are the bytes of a scalar of that type.
    unsafe { bytes.copy_from(bits.to_le_bytes().as_ptr(), size_of::<T>()) };
    value
}

/// Gives `value` the type of `_total`.
pub fn like<T>(_total: &T, value: T) -> T {
    value
}

/// The last step of a parallel fold whose work was one piece.
pub fn joined<T>(identity: impl Fn() -> T, total: T, join: impl Fn(T, T) -> T) -> T {
    join(identity(), total)
}

/// Joins the results of the pieces of a `reduce`.
pub fn in_order<T>(identity: impl Fn() -> T, pieces: Vec<T>, join: impl Fn(T, T) -> T) -> T {
    pieces.into_iter().fold(identity(), join)
}

/// The number of the items of a loop's head.
#[inline(always)]
pub fn __offload_zip_len(head: impl IntoIterator) -> usize {
    head.into_iter().size_hint().0
}

/// What `collect` makes of these items. A `Vec` of them is the same one, and its elements are not looked
/// at, as they may still be on a device.
pub fn collected<B: FromIterator<T>, T>(items: Vec<T>) -> B {
    if typeid::of::<B>() != typeid::of::<Vec<T>>() {
        return B::from_iter(items);
    }
    // SAFETY: the types are the same, and only with the same lifetimes is one collected from the other.
    unsafe { transmute_copy(&ManuallyDrop::new(items)) }
}

/// Rayon's `collect_into_vec`.
pub fn replace_all<T>(target: &mut Vec<T>, items: Vec<T>) {
    *target = items;
}

/// `Ok(value)` or `Some(value)`.
pub fn success<R: Tried>(value: R::Value) -> R {
    R::success(value)
}

/// Runs host code whose `return` and `?` give a chain's value.
#[inline(always)]
pub fn attempt<R>(code: impl FnOnce() -> R) -> R {
    code()
}

/// What `?` finds in `value`.
#[inline(always)]
pub fn split<V: Tried>(value: V) -> Result<V::Value, V::Error> {
    value.split()
}

/// The failure that a `V` with this error is.
pub fn failure<V: Tried>(_: Slot<V>, error: V::Error) -> V::Failure {
    V::failure(error)
}

/// Rayon's `zip_eq`.
#[inline(always)]
pub fn __offload_zip_eq<A: IntoIterator, B: IntoIterator>(
    first: A,
    second: B,
) -> Pairs<A::IntoIter, B::IntoIter> {
    let (first, second) = (first.into_iter(), second.into_iter());
    let lengths = (first.size_hint().0, second.size_hint().0);
    assert!(
        lengths.0 == lengths.1,
        "the iterators of this zip must have one shape, but have the lengths {} and {}",
        lengths.0,
        lengths.1
    );
    pairs(first, second)
}

/// Panics where a comparison in a chain meets a NaN. The copy for all cores only notes that.
#[doc(hidden)]
#[macro_export]
macro_rules! __offload_ordered {
    ($holds:expr) => {
        ::core::assert!($holds, "{}", $crate::__private::chains::UNORDERED)
    };
}
pub use __offload_ordered;

/// Has a loop that was to run on all cores run as written, if its head would use up `_source`.
#[inline]
pub fn spare<T>(launched: &mut Launched, _source: &T) {
    if needs_drop::<T>() && launched.on_cores() {
        launched.rest = Rest::AsWritten;
    }
}

/// What the head of a loop on all cores takes in the place of `source`, which the loop as written may need later.
///
/// # Safety
///
/// [`spare`] must have left the loop on all cores, and `source` may not be used while the result is.
#[inline(always)]
pub unsafe fn duplicate<T>(source: &T) -> T {
    // SAFETY: it owns nothing, and the caller promises the rest.
    unsafe { std::ptr::read(source) }
}

/// Has a loop run as written that has met a NaN on all cores.
#[cold]
#[track_caller]
pub fn retry(launched: &mut Launched) {
    assert!(launched.may_retry, "{UNORDERED}");
    launched.rest = Rest::AsWritten;
}

#[cfg(feature = "ndarray")]
mod shaped {
    use crate::cpu::{Pairs, pairs};
    pub use ndarray::Zip;
    use ndarray::{
        Array, ArrayRef, Dimension, IntoNdProducer, Layout, NdProducer, Shape, ShapeBuilder,
        iter::IndicesIter,
    };

    const WHOLE: &str = "each iteration gives one element";

    /// The items of a `Zip` with the extents `D`, in the order of their indices, and its producers' layouts.
    pub struct Shaped<I, D>(I, D, [Option<Layout>; 6]);

    type Items<P> = <<P as IntoNdProducer>::Output as IntoIterator>::IntoIter;

    type WithIndices<P> = Pairs<IndicesIter<<P as IntoNdProducer>::Dim>, Items<P>>;

    impl<I: Iterator, D> Iterator for Shaped<I, D> {
        type Item = I::Item;

        #[inline(always)]
        fn next(&mut self) -> Option<I::Item> {
            self.0.next()
        }

        #[inline(always)]
        fn nth(&mut self, skipped: usize) -> Option<I::Item> {
            self.0.nth(skipped)
        }

        #[inline(always)]
        fn size_hint(&self) -> (usize, Option<usize>) {
            self.0.size_hint()
        }
    }

    impl<I, D: Dimension> Shaped<I, D> {
        /// Whether `Zip` would make a column-major array. Only a layout's text tells its kinds.
        fn prefers_columns(&self) -> bool {
            let kinds: Vec<_> =
                self.2.iter().flatten().map(|it| format!("{it:?}").replace("Custom", "")).collect();
            let count = |letter| {
                kinds
                    .iter()
                    .filter(|it| it.split(' ').next().is_some_and(|it| it.contains(letter)))
                    .count()
            };
            count('C') < kinds.len()
                && (count('F') == kinds.len() || count('C') + count('c') < count('F') + count('f'))
        }

        /// The array of its shape with these elements.
        pub fn shaped<T>(&self, elements: Vec<T>) -> Array<T, D> {
            if !self.prefers_columns() {
                return Array::from_shape_vec(self.1.clone(), elements).expect(WHOLE);
            }
            let rows = Array::from_shape_vec(self.1.clone(), elements).expect(WHOLE);
            Array::from_shape_vec(self.1.clone().f(), rows.reversed_axes().into_iter().collect())
                .expect(WHOLE)
        }
    }

    /// An array whose elements nothing reads, so that they take no memory.
    pub fn of_shape<S: ShapeBuilder>(shape: S) -> Array<u8, S::Dim> {
        Array::zeros(shape)
    }

    /// The shape that it was made of.
    pub fn shape_of<D: Dimension>(array: &Array<u8, D>) -> Shape<D> {
        array.raw_dim().set_f(!array.is_standard_layout())
    }

    /// The array that `source.map` would make, given its elements in the order of their indices.
    pub fn laid_out_like<A, T, D: Dimension>(
        source: &ArrayRef<A, D>,
        elements: Vec<T>,
    ) -> Array<T, D> {
        if source.is_standard_layout() || source.as_slice_memory_order().is_none() {
            return Array::from_shape_vec(source.raw_dim(), elements).expect(WHOLE);
        }
        let mut places = source.map(|_| None);
        places.iter_mut().zip(elements).for_each(|(place, element)| *place = Some(element));
        places.map_mut(|place| place.take().expect(WHOLE))
    }

    /// The extents of a `Zip` whose order does not depend on how its arrays lie in memory.
    #[diagnostic::on_unimplemented(
        message = "within an offloaded loop, a `Zip` can have only one dimension",
        note = "zip the arrays' `iter()` or `iter_mut()`"
    )]
    pub trait Line {}

    #[diagnostic::do_not_recommend]
    impl Line for ndarray::Ix1 {}

    /// The items of a `Zip` within a body.
    #[inline(always)]
    pub fn __offload_zip_line<I, D: Line>(items: Shaped<I, D>) -> I {
        items.0
    }

    /// Builds only for a `Zip`.
    pub fn is_zip<P, D>(_: Zip<P, D>) {}

    /// `Zip::from`.
    #[inline(always)]
    pub fn __offload_zip_from<P: IntoNdProducer<Output: IntoIterator>>(
        producer: P,
    ) -> Shaped<Items<P>, P::Dim> {
        let producer = producer.into_producer();
        let (extents, layout) = (producer.raw_dim(), producer.layout());
        Shaped(producer.into_iter(), extents, [Some(layout), None, None, None, None, None])
    }

    /// `Zip::indexed`.
    #[inline(always)]
    pub fn __offload_zip_indexed<P: IntoNdProducer<Output: IntoIterator>>(
        producer: P,
    ) -> Shaped<WithIndices<P>, P::Dim> {
        let Shaped(items, extents, layouts) = __offload_zip_from(producer);
        let indices = ndarray::indices(extents.clone());

        Shaped(pairs(indices, items), extents, layouts)
    }

    /// `Zip::and`.
    #[inline(always)]
    pub fn __offload_zip_and<I: Iterator, P: IntoNdProducer<Output: IntoIterator>>(
        before: Shaped<I, P::Dim>,
        producer: P,
    ) -> Shaped<Pairs<I, Items<P>>, P::Dim> {
        let (Shaped(items, extents, [layout, ..]), mut layouts) =
            (__offload_zip_from(producer), before.2);
        layouts.rotate_right(1);
        layouts[0] = layout;
        assert!(
            before.1 == extents,
            "the iterators of this zip must have one shape, but have {:?} and {extents:?}",
            before.1
        );
        Shaped(pairs(before.0, items), extents, layouts)
    }
}
