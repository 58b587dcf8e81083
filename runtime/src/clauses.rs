//! The values that users give to clauses, in the forms that the runtime takes.

use crate::capture::copy_frozen;
use std::any::TypeId;

/// An integer of any type.
pub trait Integer: num_traits::PrimInt + num_traits::WrappingAdd {}

impl<T: num_traits::PrimInt + num_traits::WrappingAdd> Integer for T {}

/// The value of `async(..)`.
#[diagnostic::on_unimplemented(message = "a queue is named by an integer, not by a `{Self}`")]
pub trait QueueNumber {
    /// The queue's number.
    fn number(self) -> i64;
}

#[diagnostic::do_not_recommend]
impl<T: Integer> QueueNumber for T {
    #[inline]
    fn number(self) -> i64 {
        self.to_i128().unwrap_or_default() as i64
    }
}

/// The value of `block = ..`.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` is not the shape of a block",
    note = "write an integer, or a tuple of two or three, as in `block = (32, 4)`"
)]
pub trait BlockShape {
    /// The threads along each axis.
    fn extents(self) -> [i64; 3];
}

macro_rules! lines {
    ($($ty:ty)*) => {$(
        impl BlockShape for $ty {
            #[inline]
            fn extents(self) -> [i64; 3] {
                [self.number(), 1, 1]
            }
        }
    )*};
}

lines!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

impl<X: Integer, Y: Integer> BlockShape for (X, Y) {
    #[inline]
    fn extents(self) -> [i64; 3] {
        [self.0.number(), self.1.number(), 1]
    }
}

impl<X: Integer, Y: Integer, Z: Integer> BlockShape for (X, Y, Z) {
    #[inline]
    fn extents(self) -> [i64; 3] {
        [self.0.number(), self.1.number(), self.2.number()]
    }
}

/// Borrows a place exclusively for a moment. As a method, it reborrows a reference that is not `mut`.
pub trait Exclusive {
    /// Its address, with the right to write.
    #[inline]
    fn __offload_exclusive(&mut self) -> *const Self {
        self
    }
}

impl<T: ?Sized> Exclusive for T {}

/// The vector of `append(..)`.
pub trait Appended {
    /// Erases its type.
    fn __offload_appended(&mut self) -> &mut dyn Appended;

    /// The type of its elements.
    fn __offload_element(&self) -> TypeId;

    /// The number of its elements.
    fn __offload_len(&self) -> usize;

    /// Removes the elements from `start` on, and returns their number and their bytes.
    fn __offload_split_off(&mut self, start: usize) -> (usize, Vec<u8>);

    /// Makes room for `count` more elements, and gives the address of the first.
    fn __offload_reserve(&mut self, count: usize) -> *mut u8;

    /// Adds `count` elements, for which `write` gets the address of the first.
    ///
    /// # Safety
    ///
    /// Each place must then hold a valid element, and it must write nothing else.
    unsafe fn __offload_extend(&mut self, count: usize, write: &dyn Fn(*mut u8));
}

impl<T> Appended for Vec<T> {
    #[inline]
    fn __offload_appended(&mut self) -> &mut dyn Appended {
        self
    }

    fn __offload_element(&self) -> TypeId {
        typeid::of::<T>()
    }

    fn __offload_len(&self) -> usize {
        self.len()
    }

    fn __offload_split_off(&mut self, start: usize) -> (usize, Vec<u8>) {
        let (count, mut bytes) = (self.len() - start, vec![0; size_of_val(&self[start..])]);
        // SAFETY: both hold this many bytes.
        unsafe { copy_frozen(self[start..].as_ptr().cast(), bytes.as_mut_ptr(), bytes.len()) };
        self.truncate(start);
        (count, bytes)
    }

    fn __offload_reserve(&mut self, count: usize) -> *mut u8 {
        self.reserve(count);
        self.spare_capacity_mut().as_mut_ptr().cast()
    }

    unsafe fn __offload_extend(&mut self, count: usize, write: &dyn Fn(*mut u8)) {
        write(self.__offload_reserve(count));
        // SAFETY: the caller's promise.
        unsafe { self.set_len(self.len() + count) };
    }
}

/// Adds `value` to an element, and returns what that held before.
///
/// In a loop whose `atomic` clause names the array, the two steps are one.
///
/// ```
/// #[offload::offload(atomic(taken))]
/// fn number(tickets: &mut [u32], taken: &mut [u32]) {
///     for i in 0..tickets.len() {
///         tickets[i] = offload::fetch_add(&mut taken[i % 2], 1);
///     }
/// }
///
/// let (mut tickets, mut taken) = ([0; 6], [0; 2]);
/// number(&mut tickets, &mut taken);
/// assert_eq!((tickets.iter().sum::<u32>(), taken), (6, [3, 3]));
/// ```
#[inline]
pub fn fetch_add<T: Copy + std::ops::AddAssign>(element: &mut T, value: T) -> T {
    let old = *element;
    *element += value;
    old
}
