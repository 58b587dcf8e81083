//! What the type of a place says of the arrays in it.
//!
//! Each place has a [`Slot`], which unreachable code ties to the place's type. The question is put at
//! the end of the function, where rustc has inferred all types, and the answer flows back into the
//! slot's own type. So it neither borrows anything nor steers the inference.

use crate::capture::{DeviceCopy, HostArray};
use std::{
    any::{TypeId, type_name},
    marker::PhantomData,
    mem::needs_drop,
    ops::Deref,
};

/// A value of up to this size never holds a resident, so a use of it needs no hook.
pub(crate) const MAX_PLAIN_BYTES: usize = 256;

/// The kinds of type that hooks tell apart, with references and boxes looked through.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Class {
    /// A small value, or a `Field`, which keeps itself fresh.
    Plain,
    /// A slice, `Vec` or fixed array whose elements need no drop.
    Flat,
    /// One whose elements do, so that they are not themselves the elements of a resident.
    Table,
    /// An `ndarray` array or view.
    #[cfg_attr(not(feature = "ndarray"), expect(dead_code))]
    Strided,
    /// Any other type whose fields are its own.
    Struct,
    /// One that may reach its fields through `Deref`, so that two names can mean one field.
    Pointer,
}

/// What is known of a type.
#[derive(Clone, Copy)]
pub struct Kind {
    pub(super) class: Class,
    /// Whether it is a reference or a view, and whether that or one on the way is shared.
    pub(super) is_borrow: bool,
    pub(super) is_shared: bool,
    pub(super) needs_drop: bool,
    /// Whether its elements lie in its own bytes, as in a fixed array.
    pub(super) is_inline: bool,
    /// Whether it is an array whose elements lie elsewhere than its header.
    pub(super) has_header: bool,
    /// Whether it is a table of nothing but such arrays, at any depth.
    pub(super) is_nested: bool,
    /// Whether it holds its arrays alone, and its drop looks at no element.
    pub(super) is_owner: bool,
    /// Whether a method of `std` or `ndarray` is the first that a call on it finds.
    pub(super) is_direct: bool,
    /// The type of the elements of its arrays.
    pub(super) element: Option<TypeId>,
    /// The name of the type behind its references and boxes.
    pub(super) name: &'static str,
}

impl Kind {
    #[inline]
    pub(super) fn of<T: ?Sized>(class: Class) -> Self {
        Self {
            class,
            is_borrow: false,
            is_shared: false,
            needs_drop: needs_drop::<T>(),
            is_inline: false,
            has_header: false,
            is_nested: false,
            is_owner: false,
            is_direct: false,
            element: None,
            name: type_name::<T>(),
        }
    }

    /// That of a place whose type nothing is known of.
    #[inline]
    pub fn unknown() -> Self {
        Self { needs_drop: true, name: "&", ..Self::of::<()>(Class::Pointer) }
    }

    #[inline]
    pub(super) fn is_sequence(&self) -> bool {
        matches!(self.class, Class::Flat | Class::Table | Class::Strided)
    }

    /// Whether its name holds one of these. Of a path, it must hold each part.
    pub(super) fn mentions(&self, types: &[&str]) -> bool {
        let words = self.name.split(|it: char| !it.is_alphanumeric() && it != '_');
        types.iter().any(|ty| ty.split("::").all(|part| words.clone().any(|it| it == part)))
    }

    /// Whether the value behind its references can hold a borrow. A type's name shows its lifetimes.
    pub(super) fn can_hold_borrow(&self) -> bool {
        let shows_lifetimes = type_name::<std::cell::Ref<u8>>().contains('\'');
        !shows_lifetimes || self.name.contains(['&', '\'', '{', '*']) || self.name.contains("dyn ")
    }
}

#[inline]
pub(super) fn is_number(ty: TypeId) -> bool {
    macro_rules! among {
        ($($number:ty)*) => { $(ty == TypeId::of::<$number>())||* };
    }
    among!(f64 f32 usize i32 u32 i64 u64 isize u8 i8 u16 i16 bool)
}

/// An answer about the type `T`.
pub trait Answer<T: ?Sized> {
    /// What it says.
    fn kind() -> Kind;

    /// The elements of a sequence, whose type may be any.
    #[inline]
    fn elements(_: &T) -> Option<HostArray> {
        None
    }

    /// As [`Sequence::unfilled`].
    ///
    /// # Safety
    ///
    /// The same.
    unsafe fn unfilled(_: &HostArray) -> Option<Box<T>> {
        None
    }
}

/// A sequence from `std` or `ndarray`, or a reference or box that leads to one.
pub trait Sequence {
    /// What is known of it.
    fn kind() -> Kind;

    /// Where its elements lie.
    fn elements(&self) -> Option<HostArray>;

    /// A new one that a clone of `like` could be, if it is a type that owns its elements.
    ///
    /// # Safety
    ///
    /// Its elements must need no drop, and must be written before they are read.
    unsafe fn unfilled(_like: &HostArray) -> Option<Box<Self>> {
        None
    }
}

/// The answers.
pub(super) mod answers {
    /// A shared reference to a type with the answer `A`.
    pub struct Shared<A>(A);
    /// A mutable one.
    pub struct Unique<A>(A);
    /// A box.
    pub struct Boxed<A>(A);
    /// A `Vec` or fixed array of sequences.
    pub struct Nested;
    /// A [`Sequence`].
    pub struct Listed;
    /// A `DeviceCopy` value.
    pub struct Value;
    /// A `Field`.
    pub struct Coherent;
    /// Any other type that has `Deref`.
    pub struct Pointer;
    /// Any other type.
    pub struct Opaque;
    /// No question was put, as the type may not be known in time.
    pub struct Unasked;
}
use answers::*;

macro_rules! pointers {
    ($($answer:ident, $ty:ty, |$kind:ident| $changed:expr;)*) => {$(
        impl<T: ?Sized, A: Answer<T>> Answer<$ty> for $answer<A> {
            #[inline]
            fn kind() -> Kind {
                let $kind = A::kind();
                $changed
            }

            #[inline]
            fn elements(this: &$ty) -> Option<HostArray> {
                A::elements(this)
            }
        }

        impl<T: Sequence + ?Sized> Sequence for $ty {
            #[inline]
            fn kind() -> Kind {
                Kind { is_direct: false, ..<$answer<Listed> as Answer<Self>>::kind() }
            }

            #[inline]
            fn elements(&self) -> Option<HostArray> {
                T::elements(self)
            }
        }
    )*};
}

pointers! {
    Shared, &T, |it| Kind { is_borrow: true, is_shared: true, needs_drop: false, is_owner: false, ..it };
    Unique, &mut T, |it| Kind { is_borrow: true, needs_drop: false, is_owner: false, ..it };
    Boxed, Box<T>, |it| Kind { is_borrow: false, needs_drop: true, is_direct: false, ..it };
}

impl<T: Sequence + ?Sized> Answer<T> for Listed {
    #[inline]
    fn kind() -> Kind {
        T::kind()
    }

    #[inline]
    fn elements(this: &T) -> Option<HostArray> {
        this.elements()
    }

    unsafe fn unfilled(like: &HostArray) -> Option<Box<T>> {
        // SAFETY: the caller's promise.
        unsafe { T::unfilled(like) }
    }
}

impl<T: DeviceCopy> Answer<T> for Value {
    #[inline]
    fn kind() -> Kind {
        let class = if size_of::<T>() <= MAX_PLAIN_BYTES { Class::Plain } else { Class::Pointer };
        Kind { is_inline: true, ..Kind::of::<T>(class) }
    }
}

macro_rules! others {
    ($($answer:ident => $class:expr;)*) => {$(
        impl<T: ?Sized> Answer<T> for $answer {
            #[inline]
            fn kind() -> Kind {
                // Generic code has numbers that no bound calls so.
                Kind::of::<T>(if is_number(typeid::of::<T>()) { Class::Plain } else { $class })
            }
        }
    )*};
}

others! {
    Coherent => Class::Plain;
    Pointer => Class::Pointer;
    Opaque => Class::Struct;
}

impl<T: ?Sized> Answer<T> for Unasked {
    #[inline]
    fn kind() -> Kind {
        let (ty, name) = (typeid::of::<T>(), type_name::<T>());
        let references = [typeid::of::<&f64>(), typeid::of::<&f32>(), typeid::of::<&usize>()];
        if is_number(ty) || references.contains(&ty) {
            return Kind::of::<T>(Class::Plain);
        }
        Kind { is_borrow: name.starts_with('&'), ..Kind::of::<T>(Class::Pointer) }
    }
}

/// A place of the type `T`, and the answer `A` about that.
pub struct Slot<T: ?Sized, A>(PhantomData<fn(*const T) -> A>);

impl<T: ?Sized, A> Clone for Slot<T, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized, A> Copy for Slot<T, A> {}

/// What a place whose type is not tied stands for.
pub struct Untied;

impl<T: ?Sized> Answer<T> for Untied {
    fn kind() -> Kind {
        Kind::unknown()
    }
}

impl<T: ?Sized, A> Slot<T, A> {
    /// One whose types are yet to be inferred.
    pub const NEW: Self = Self(PhantomData);

    /// Gives it the type of a place.
    pub fn tie(self, _: *const T) {}

    /// Gives it the type of a value.
    #[inline]
    pub fn pass(self, value: T) -> T
    where
        T: Sized,
    {
        value
    }

    /// A value of its type, for unreachable code.
    pub fn value(self) -> T
    where
        T: Sized,
    {
        unreachable!("only unreachable code asks for it")
    }

    /// Begins the question. `Settled` says that rustc has inferred all of the type.
    pub fn ask<Settled>(self) -> Outer<T, Settled> {
        Outer(PhantomData)
    }

    /// Takes the answer.
    pub fn answer(self, _: PhantomData<A>) {}
}

/// Says that all of a type is known, and not just its outermost part.
pub struct Settled;

// Method lookup tries each level in turn, and takes the first whose bounds hold.
macro_rules! levels {
    ($($level:ident<$($generic:ident),*> $(-> $next:ident)?;)*) => {$(
        levels!(@one $level [$($generic),*] $($next)?);
    )*};
    (@one $level:ident [$($generic:ident),*] $($next:ident)?) => {
        #[doc(hidden)]
        pub struct $level<T: ?Sized, $($generic),*>(PhantomData<fn(*const T, $($generic),*)>);
        levels!(@next $level [$($generic),*] $($next)?);
    };
    (@next $level:ident [$($generic:ident),*]) => {};
    (@next $level:ident [$($generic:ident),*] $next:ident) => {
        impl<T: ?Sized, $($generic),*> Deref for $level<T, $($generic),*> {
            type Target = $next<T, $($generic),*>;

            fn deref(&self) -> &Self::Target {
                &$next(PhantomData)
            }
        }
    };
}

levels! {
    Outer<S> -> Bare;
    Bare<S>;
    IsNested<S, W> -> IsListed;
    IsListed<S, W> -> IsValue;
    IsValue<S, W> -> IsCoherent;
    IsCoherent<S, W> -> IsPointer;
    IsPointer<S, W> -> IsOpaque;
    IsOpaque<S, W>;
}

/// Puts the outermost reference or box of a type back around an answer.
pub trait Wrap {
    /// The answer for the whole type.
    type Around<A>;
}

impl Wrap for () {
    type Around<A> = A;
}

macro_rules! peel {
    ($($answer:ident, $ty:ty;)*) => {$(
        impl Wrap for $answer<()> {
            type Around<A> = $answer<A>;
        }

        impl<T: ?Sized, S> Outer<$ty, S> {
            /// Looks through it.
            pub fn peel(&self) -> IsNested<T, S, $answer<()>> {
                IsNested(PhantomData)
            }
        }
    )*};
}

peel! {
    Shared, &T;
    Unique, &mut T;
    Boxed, Box<T>;
}

impl<T: ?Sized, S> Bare<T, S> {
    /// There is nothing to look through.
    pub fn peel(&self) -> IsNested<T, S, ()> {
        IsNested(PhantomData)
    }
}

/// A type that keeps its own copies fresh.
pub trait KeepsItselfFresh {}

macro_rules! classify {
    ($([$($generics:tt)*] $level:ty => $answer:ident;)*) => {$(
        impl<W: Wrap, $($generics)*> $level {
            /// The answer.
            pub fn classify(&self) -> PhantomData<W::Around<$answer>> {
                PhantomData
            }
        }
    )*};
}

classify! {
    [T: super::sequences::OfSequences] IsNested<T, Settled, W> => Nested;
    [T: Sequence + ?Sized, S] IsListed<T, S, W> => Listed;
    [T: DeviceCopy] IsValue<T, Settled, W> => Value;
    [T: KeepsItselfFresh, S] IsCoherent<T, S, W> => Coherent;
    [T: Deref + ?Sized, S] IsPointer<T, S, W> => Pointer;
    [T: ?Sized, S] IsOpaque<T, S, W> => Opaque;
}
