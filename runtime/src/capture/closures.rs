//! Closures that marked code gives to a function whose loops call them.
//!
//! That function knows nothing of the closure's type but its identity. So the caller leaves an *offer*
//! for the length of the call: the closure's body, and the leaves of what it captures. The closure
//! captures a token too, by which it is told from others of its type.

use super::{Capture, Collector, Leaves, conjure};
use offload_kernels_gen::{
    ir::{Description, Impl, Implementation, Impls, Trait},
    types::{Shape, Ty},
};
use std::{
    any::TypeId,
    arch::asm,
    cell::RefCell,
    marker::PhantomData,
    mem::MaybeUninit,
    ptr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

struct Entry {
    /// The address of its [`Token`].
    token: usize,
    /// The type of the closure, and those of one and two references to it.
    types: [TypeId; 3],
    /// The size of the closure.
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

/// Has no size, and an address that no other has ever had.
pub struct Token;

impl Token {
    /// Makes the closure that calls it hold that address.
    #[inline(always)]
    pub fn keep(&self) {}
}

/// Frees memory that `Box<MaybeUninit<T>>` has allocated.
unsafe fn free<T>(memory: *mut ()) {
    // SAFETY: the caller's promise.
    drop(unsafe { Box::from_raw(memory.cast::<MaybeUninit<T>>()) });
}

/// The bytes of a value, and the function that frees them.
struct Snapshot(*mut (), unsafe fn(*mut ()));

/// Lasts for one call.
pub struct Offer {
    token: usize,
    snapshots: RefCell<Vec<Snapshot>>,
}

impl Default for Offer {
    fn default() -> Self {
        // Far from any number or address that a program would hold.
        static NEXT: AtomicUsize = AtomicUsize::new(usize::MAX / 47 * 29);
        Self { token: NEXT.fetch_add(1, Relaxed), snapshots: RefCell::default() }
    }
}

impl Offer {
    /// What the closure must capture.
    pub fn token(&self) -> &'static Token {
        // SAFETY: any address but zero is valid for a type without size.
        unsafe { &*ptr::without_provenance(self.token) }
    }

    /// A copy of the bytes of a place. It is never dropped.
    ///
    /// # Safety
    ///
    /// The place must be live.
    unsafe fn snapshot<T>(&self, place: *const T) -> *const T {
        let copy = Box::into_raw(Box::<T>::new_uninit()).cast::<T>();
        // SAFETY: the caller's promise, and the new memory holds one `T`. A packed field is not aligned.
        unsafe { copy.cast::<u8>().copy_from_nonoverlapping(place.cast(), size_of::<T>()) };
        self.snapshots.borrow_mut().push(Snapshot(copy.cast(), free::<T>));
        copy
    }

    /// A value of the type that `slot` stands for. Only unreachable code asks for one.
    pub fn tied<T>(_slot: PhantomData<T>) -> T {
        unreachable!("it only ties a type")
    }

    /// Offers the closure of the type `F`, which `D` describes. `N` gives the names of the `places`.
    ///
    /// # Safety
    ///
    /// The closure must capture the token. It must borrow each place, or own what that is a snapshot of
    /// and never be cloned.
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
        let (token, words) = (self.token, size_of::<F>() / size_of::<usize>());
        _ = OFFERS
            .try_with(|all| all.borrow_mut().push(Entry { token, types, words, shape, leaves }));
    }
}

/// A place that a closure is about to move.
pub struct Moved<T: ?Sized>(pub *const T);

impl<T> Moved<T> {
    /// Where its value can be found while the offer lasts.
    ///
    /// # Safety
    ///
    /// The place must be live.
    pub unsafe fn kept(self, offer: &Offer) -> *const T {
        // SAFETY: the caller's promise.
        unsafe { offer.snapshot(self.0) }
    }
}

/// What [`Moved`] falls back to.
pub trait BehindPointer<T: ?Sized> {
    /// A place without a size lies behind a pointer, and only that moves.
    fn kept(self, offer: &Offer) -> *const T;
}

impl<T: ?Sized> BehindPointer<T> for Moved<T> {
    fn kept(self, _: &Offer) -> *const T {
        self.0
    }
}

impl Drop for Offer {
    fn drop(&mut self) {
        _ = OFFERS.try_with(|all| all.borrow_mut().retain(|it| it.token != self.token));
        for Snapshot(memory, free) in self.snapshots.get_mut().drain(..) {
            // SAFETY: `snapshot` has paired the two, and the entry that pointed there is gone.
            unsafe { free(memory) };
        }
    }
}

/// A word as a number. Where it is padding, that is arbitrary.
fn frozen(word: MaybeUninit<usize>) -> usize {
    let number;
    // SAFETY: it has no instruction, and a register holds some number whatever it was given.
    unsafe {
        asm!("/* {0} */", inout(reg) word => number, options(pure, nomem, nostack, preserves_flags))
    };
    number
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
            // SAFETY: so many references lead to the closure, which holds a pointer and so is aligned for one.
            depth.is_some_and(|depth| unsafe {
                let closure = (0..depth).fold(this.cast::<()>(), |at, _| *at.cast());
                let words = closure.cast::<MaybeUninit<usize>>();
                (0..entry.words).any(|at| frozen(*words.add(at)) == entry.token)
            })
        };
        OFFERS.try_with(|all| all.borrow().iter().rfind(is_its).map(then)).ok().flatten()
    }
}

// SAFETY: the shape and the leaves are those of the offer, which stay valid while the closure lives. Without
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
