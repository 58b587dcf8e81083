//! Stand-ins for the heads that can only skip items one by one. With those, one thread would walk
//! the whole loop to find where each part begins.

/// Two iterators in step.
pub struct Pairs<A, B>(A, B);

/// `Iterator::zip`.
#[inline(always)]
pub fn pairs<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> Pairs<A::IntoIter, B::IntoIter> {
    Pairs(a.into_iter(), b.into_iter())
}

impl<A: Iterator, B: Iterator> Iterator for Pairs<A, B> {
    type Item = (A::Item, B::Item);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        // With `?`, some loops over slices are not vectorised.
        self.0.next().zip(self.1.next())
    }

    #[inline(always)]
    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        Some((self.0.nth(skipped)?, self.1.nth(skipped)?))
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.size_hint().0.min(self.1.size_hint().0), None)
    }
}

/// An iterator with a function, which sees no item that is skipped.
pub struct Mapped<I, F>(I, F);

/// `Iterator::map`.
#[inline(always)]
pub fn mapped<I: Iterator, R, F: FnMut(I::Item) -> R>(items: I, function: F) -> Mapped<I, F> {
    Mapped(items, function)
}

impl<I: Iterator, R, F: FnMut(I::Item) -> R> Iterator for Mapped<I, F> {
    type Item = R;

    #[inline(always)]
    fn next(&mut self) -> Option<R> {
        self.0.next().map(&mut self.1)
    }

    #[inline(always)]
    fn nth(&mut self, skipped: usize) -> Option<R> {
        self.0.nth(skipped).map(&mut self.1)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

/// The receiver of a method named `indexed_iter` or `indexed_iter_mut`, and what that gives.
pub struct Indexed<A, I>(pub A, pub I);

/// What [`Indexed`] does where the method is not `ndarray`'s. Inherent methods go before these.
pub trait Skippable<I>: Sized {
    /// Nothing is needed of the receiver.
    #[inline(always)]
    fn layout(self) {}

    /// The iterator as it is.
    fn skippable(self) -> I;
}

impl<A, I> Skippable<I> for Indexed<A, I> {
    #[inline(always)]
    fn skippable(self) -> I {
        self.1
    }
}

#[cfg(feature = "ndarray")]
mod cells {
    use super::Indexed;
    use crate::cpu::views::{Viewable, strided::Strided};
    use ndarray::{
        Dimension,
        iter::{IndexedIter, IndexedIterMut},
    };

    /// The indices and addresses of an array's elements, in the order of the indices.
    pub struct Cells<T, D, F> {
        array: Strided<T>,
        index: D,
        /// The number of the element at `index`.
        next: usize,
        len: usize,
        borrow: F,
    }

    impl<V: Viewable + ?Sized> Indexed<*const V, ()> {
        /// Where the receiver's elements lie.
        ///
        /// # Safety
        ///
        /// As for [`Viewable::view`].
        #[inline(always)]
        pub unsafe fn layout(self) -> V::View {
            // SAFETY: the caller's promise.
            unsafe { V::view(self.0) }
        }
    }

    macro_rules! stand_in {
        ($($iter:ident: $element:ty = $borrow:ident;)*) => {$(
            impl<'a, T, D: Dimension> Indexed<Strided<T>, $iter<'a, T, D>> {
                /// The same items, from an iterator that skips at once.
                ///
                /// # Safety
                ///
                /// The iterator must be an unused one over the whole of this array.
                #[inline(always)]
                pub unsafe fn skippable(self) -> Cells<T, D, impl Fn(*mut T) -> $element> {
                    // SAFETY: each element is lent once, as the iterator would have lent it.
                    let borrow = |element: *mut T| unsafe { element.$borrow().unwrap_unchecked() };
                    let index = D::zeros(D::NDIM.unwrap_or(self.0.rank));
                    Cells { array: self.0, index, next: 0, len: self.1.len(), borrow }
                }
            }
        )*};
    }

    stand_in! {
        IndexedIter: &'a T = as_ref;
        IndexedIterMut: &'a mut T = as_mut;
    }

    impl<T, D: Dimension, R, F: Fn(*mut T) -> R> Iterator for Cells<T, D, F> {
        type Item = (D::Pattern, R);

        #[inline(always)]
        fn next(&mut self) -> Option<Self::Item> {
            (self.next < self.len).then(|| self.next += 1)?;
            let (Strided { base, shape, strides, .. }, index) = (&self.array, self.index.clone());
            let offset = (0..index.ndim()).map(|axis| index[axis] as isize * strides[axis]).sum();
            for axis in (0..index.ndim()).rev() {
                self.index[axis] += 1;
                if self.index[axis] < shape[axis] {
                    break;
                }
                self.index[axis] = 0;
            }
            Some((index.into_pattern(), (self.borrow)(base.wrapping_offset(offset))))
        }

        #[inline]
        fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
            self.next = self.len.min(self.next.saturating_add(skipped));
            let mut rest = Some(self.next).filter(|&next| next < self.len)?;
            for axis in (0..self.index.ndim()).rev() {
                self.index[axis] = rest % self.array.shape[axis];
                rest /= self.array.shape[axis];
            }
            self.next()
        }

        #[inline(always)]
        fn size_hint(&self) -> (usize, Option<usize>) {
            (self.len - self.next, None)
        }
    }
}
