//! Closures that marked code gives to a function whose loops call them.
//!
//! That function knows nothing of the closure's type but its identity. So the caller leaves an *offer*
//! for the length of the call: the closure's body, and the leaves of what it captures.

use super::{Capture, Collector, Leaves, conjure};
use offload_kernels_gen::{
    ir::{Description, Impl, Implementation, Impls, Trait},
    types::{Shape, Ty},
};
use std::{any::TypeId, cell::RefCell, marker::PhantomData, ptr};

struct Entry {
    /// The address of its [`Offer`].
    address: usize,
    /// The type of the closure, and those of one and two references to it.
    types: [TypeId; 3],
    /// How many pointers the closure consists of.
    words: usize,
    shape: fn() -> Shape,
    leaves: Leaves,
}

thread_local! {
    static OFFERS: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) };
}

/// Pointers to the places that a closure captures, as a list of nested pairs.
pub trait Places {
    /// Adds their shapes.
    fn shapes(all: &mut Vec<Shape>);

    /// Adds their leaves.
    ///
    /// # Safety
    ///
    /// They must be live.
    unsafe fn collect(&self, leaves: &mut Leaves);
}

impl Places for () {
    fn shapes(_: &mut Vec<Shape>) {}

    unsafe fn collect(&self, _: &mut Leaves) {}
}

impl<T: Capture + ?Sized, Rest: Places> Places for (*const T, Rest) {
    fn shapes(all: &mut Vec<Shape>) {
        all.push(T::shape());
        Rest::shapes(all);
    }

    unsafe fn collect(&self, leaves: &mut Leaves) {
        // SAFETY: the caller's promise.
        unsafe {
            T::collect(self.0, leaves);
            self.1.collect(leaves);
        }
    }
}

/// Lasts for one call. The closure borrows it, and so cannot be mistaken for another of its type.
#[derive(Default)]
pub struct Offer(#[expect(dead_code, reason = "it gives each offer an address of its own")] u8);

impl Offer {
    /// Makes the closure that calls it borrow the offer.
    #[inline(always)]
    pub fn keep(&self) {}

    /// A value of the type that `slot` stands for. Only unreachable code asks for one.
    pub fn tied<T>(_slot: PhantomData<T>) -> T {
        unreachable!("it only ties a type")
    }

    /// Offers the closure of the type `F`, which `D` describes. `N` gives the names of the `places`.
    ///
    /// # Safety
    ///
    /// The closure must borrow the offer and these places, and consist of references alone.
    pub unsafe fn make<F, D: Fn() -> Description, N: Fn() -> &'static [&'static str], P: Places>(
        &self,
        _: (PhantomData<F>, PhantomData<D>),
        _: N,
        places: P,
    ) {
        let shape = || {
            let body = Impls(|| {
                let by = Implementation::Routine(|| conjure::<D>()());
                vec![Impl { of: Trait::Method(Shape::CLOSURE), sides: [None; 2], by }]
            });
            let mut shapes = Vec::new();
            P::shapes(&mut shapes);
            let marker = (Shape::CLOSURE, Shape::Value(Ty::marker("", Shape::CLOSURE, body)));
            Shape::Struct(conjure::<N>()().iter().copied().zip(shapes).chain([marker]).collect())
        };
        let mut leaves = Leaves::default();
        // SAFETY: the caller's promise. The marker has no bytes.
        unsafe {
            places.collect(&mut leaves);
            leaves.value(&());
        }
        let types = [typeid::of::<F>(), typeid::of::<&F>(), typeid::of::<&&F>()];
        let (address, words) = (ptr::from_ref(self).addr(), size_of::<F>() / size_of::<usize>());
        _ = OFFERS
            .try_with(|all| all.borrow_mut().push(Entry { address, types, words, shape, leaves }));
    }
}

impl Drop for Offer {
    fn drop(&mut self) {
        let own = ptr::from_ref(self).addr();
        _ = OFFERS.try_with(|all| all.borrow_mut().retain(|it| it.address != own));
    }
}

/// Stands in for a closure, or for a reference to one.
#[repr(transparent)]
pub struct Offered<T: ?Sized>(T);

impl<T: ?Sized> Offered<T> {
    /// Gives `then` the offer of the closure at `this`, if there is one.
    ///
    /// # Safety
    ///
    /// `this` must point to a live value.
    unsafe fn find<R>(this: *const Self, then: impl FnOnce(&Entry) -> R) -> Option<R> {
        let is_its = |entry: &&Entry| {
            let depth = entry.types.iter().position(|it| *it == typeid::of::<T>());
            // SAFETY: so many references lead to the closure, which consists of references.
            depth.is_some_and(|depth| unsafe {
                let closure = (0..depth).fold(this.cast::<*const ()>(), |at, _| (*at).cast());
                (0..entry.words).any(|word| (*closure.add(word)).addr() == entry.address)
            })
        };
        OFFERS.try_with(|all| all.borrow().iter().rfind(is_its).map(then)).ok().flatten()
    }
}

// SAFETY: the shape and the leaves are those of the offer, whose places the closure borrows. Without
// one it is opaque, and has no bytes. It is only ever a whole capture.
unsafe impl<T: ?Sized> Capture for Offered<T> {
    fn shape() -> Shape {
        Shape::Value(Ty::opaque(Shape::CLOSURE))
    }

    unsafe fn shape_at(this: *const Self) -> fn() -> Shape {
        // SAFETY: the caller's promise.
        unsafe { Self::find(this, |entry| entry.shape) }.unwrap_or(Self::shape)
    }

    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the caller's promise.
        unsafe {
            let add = |entry: &Entry| entry.leaves.replay(leaves);
            if Self::find(this, add).is_none() {
                leaves.value(&());
            }
        }
    }
}
