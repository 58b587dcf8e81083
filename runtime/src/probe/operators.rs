//! What an operator, or a function of a trait of `std`, resolves to.

use super::{Slot, never};
use crate::capture::{known_ty, steps};
use offload_kernels_gen::ir::{Fact, Impl, Implementation, Trait};
use std::{any::type_name, convert::Infallible, marker::PhantomData, ops::Deref};

/// A function of a trait that types can list for generic code.
pub trait Listed {
    /// Which it is.
    const TRAIT: Trait;
}

/// A type for each such function.
#[allow(missing_docs)]
pub mod op {
    use offload_kernels_gen::ir::{Binary, Passing, Trait, Unary};

    macro_rules! named {
        ($($name:ident = $of:expr;)*) => {$(
            pub enum $name {}

            impl super::Listed for $name {
                const TRAIT: Trait = $of;
            }
        )*};
        ($($name:ident $assigning:ident)*) => {
            named!($($name = Trait::Binary(Binary::$name); $assigning = Trait::Compound(Binary::$name);)*);
        };
    }

    named! {
        Add AddAssign Sub SubAssign Mul MulAssign Div DivAssign Rem RemAssign BitAnd BitAndAssign
        BitOr BitOrAssign BitXor BitXorAssign Shl ShlAssign Shr ShrAssign
    }

    named! {
        Neg = Trait::Unary(Unary::Neg);
        Not = Trait::Unary(Unary::Not);
        Eq = Trait::Binary(Binary::Eq);
        OwnNe = Trait::Binary(Binary::Ne);
        PartialCmp = Trait::PartialCmp;
        Cmp = Trait::Cmp;
        Clone = Trait::Clone;
        Default = Trait::Default;
        From = Trait::From;
        Zero = Trait::Zero;
        IsZero = Trait::IsZero;
        One = Trait::One;
        Deref = Trait::Deref;
        DerefMut = Trait::DerefMut;
        Sum = Trait::Sum(Passing::Value);
        SumOfReferences = Trait::Sum(Passing::Shared);
        Product = Trait::Product(Passing::Value);
        ProductOfReferences = Trait::Product(Passing::Shared);
        Next = Trait::Next;
        Index = Trait::Index { pair: false, mutable: false };
        IndexMut = Trait::Index { pair: false, mutable: true };
        PairIndex = Trait::Index { pair: true, mutable: false };
        PairIndexMut = Trait::Index { pair: true, mutable: true };
    }

    /// `!=`, which is `OwnNe` or else the negation of `Eq`.
    pub enum Ne {}
}

/// An operator that kernels have. A unary one has `()` on its right.
#[diagnostic::on_unimplemented(
    message = "this operator on `{Self}` cannot be used in an offloaded loop",
    note = "put `#[offload(routine)]` on its `impl` of `{Op}`; `==` and `<` also work if they are derived beside `DeviceCopy`"
)]
pub trait Operator<Op, Right: ?Sized> {
    /// What `Self::Output` means in the routine.
    type Output;
    /// The same for `Self::Target`.
    type Target: ?Sized;
    /// The same for `Self::Item`.
    type Item;

    /// What it resolves to. For a derived impl that is [`Fact::ByType`].
    fn fact() -> Fact;
}

/// A type that derives `DeviceCopy` or `DeviceData`.
pub trait Derived {}

/// An operand of the built-in operators.
pub trait Number {
    /// Whether rustc applies operators to it without a call.
    const PRIMITIVE: bool = false;
}

macro_rules! numbers {
    ($($ty:ty)*) => {$(impl Number for $ty { const PRIMITIVE: bool = true; })*};
}

numbers!(() bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);
#[cfg(feature = "num-complex")]
impl<T> Number for num_complex::Complex<T> {}
impl<T: Number> Number for &T {}
impl<T: Number> Number for &mut T {}

const BUILT_IN: Fact = Fact::BuiltIn { result: None, owner: None };

#[diagnostic::do_not_recommend]
impl<Op, L: Number, R: Number> Operator<Op, R> for L {
    type Output = ();
    type Target = ();
    type Item = ();

    fn fact() -> Fact {
        if L::PRIMITIVE && R::PRIMITIVE { Fact::Primitive } else { BUILT_IN }
    }
}

/// Stands for the types of the operands of `Op`, at one step of the chain.
pub struct Operands<Op, L: ?Sized, R: ?Sized, const STEP: u8 = 0>(PhantomData<fn(Op, &L, &R)>);

steps!(Operands<Op, L: ?Sized, R: ?Sized>: 0 1 2 3);

impl<Op, L: ?Sized, R: ?Sized> Clone for Operands<Op, L, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Op, L: ?Sized, R: ?Sized> Copy for Operands<Op, L, R> {}

#[allow(missing_docs)]
impl<Op, L: ?Sized, R: ?Sized> Operands<Op, L, R> {
    pub const NEW: Self = Self(PhantomData);

    pub fn left(self, operand: L) -> L
    where
        L: Sized,
    {
        operand
    }

    pub fn right(self, operand: R) -> R
    where
        R: Sized,
    {
        operand
    }

    pub fn left_mut(self, operand: &mut L) -> &mut L {
        operand
    }

    pub fn left_ref(self, operand: &L) -> &L {
        operand
    }

    pub fn right_ref(self, operand: &R) -> &R {
        operand
    }
}

impl<Op, L> Operands<Op, L, ()> {
    /// Ties the operand of a unary operator. By value, it would be coerced to the type of the result.
    pub fn only(self, operand: &L) -> &L {
        operand
    }
}

impl<Op, L: Operator<Op, R> + ?Sized, R: ?Sized> Operands<Op, L, R> {
    /// A built-in operator, or one that is marked.
    pub fn fact(&self) -> Fact {
        L::fact()
    }

    /// The same, where it may have neither.
    pub fn marked(&self) -> Option<Fact> {
        Some(L::fact())
    }

    /// The same, for a type to list among its impls.
    pub fn listed(&self) -> Option<Impl>
    where
        Op: Listed,
    {
        Some(listed::<Op, L, R>(L::fact()))
    }
}

/// The entry among a type's impls for an operator that resolves to `fact`.
pub(super) fn listed<Op: Listed, L: ?Sized, R: ?Sized>(fact: Fact) -> Impl {
    let by = match fact {
        Fact::Routine(describe) => Implementation::Routine(describe),
        Fact::ByType => Implementation::Derived,
        _ => Implementation::Unmarked,
    };
    let sides = [known_ty::<L>(), known_ty::<R>()].map(|ty| ty?.scalar());
    Impl { of: Op::TRAIT, sides, by }
}

/// The answer for a conversion: its marked `From` if it has one.
pub fn conversion(marked: Option<Fact>, probed: Fact) -> Fact {
    marked.filter(|fact| matches!(fact, Fact::Routine(_))).unwrap_or(probed)
}

impl<T> Operands<op::From, T, T> {
    /// An error that `?` passes on as it is.
    pub fn conversion(&self) -> Fact {
        Fact::Primitive
    }
}

impl<L: Operator<op::From, R>, R> Operands<op::From, L, R, 1> {
    /// An error that `?` converts.
    pub fn conversion(&self) -> Fact {
        L::fact()
    }
}

impl<L: Deref> Operands<op::Deref, L, (), 1> {
    /// A `Deref` that is not marked, which the linker must know of.
    pub fn listed(&self) -> Option<Impl> {
        Some(Impl { of: Trait::Deref, sides: [None; 2], by: Implementation::Unmarked })
    }
}

impl<Op, L: Derived, R: ?Sized> Operands<Op, L, R, 2> {
    /// An operator that is not marked, which the bound makes a build error.
    pub fn fact(&self) -> Fact
    where
        L: Operator<Op, R>,
    {
        L::fact()
    }
}

#[allow(missing_docs)]
impl<Op, L: ?Sized, R: ?Sized> Operands<Op, L, R, 3> {
    /// Any other. Types list their impls for values, and `std` compares references by those.
    pub fn fact(&self) -> Fact {
        let depth =
            |name: &str| name.replace("&mut ", "&").bytes().take_while(|it| *it == b'&').count();
        let compares =
            [type_name::<op::Eq>(), type_name::<op::Ne>(), type_name::<op::PartialCmp>()];
        match (depth(type_name::<L>()), depth(type_name::<R>())) {
            (0, 0) => Fact::ByType,
            (left, right) if left == right && compares.contains(&type_name::<Op>()) => Fact::ByType,
            (left, right) => Fact::Borrows([left > 0, right > 0]),
        }
    }

    pub fn marked(&self) -> Option<Fact> {
        None
    }

    pub fn listed(&self) -> Option<Impl> {
        None
    }

    pub fn conversion(&self) -> Fact {
        BUILT_IN
    }
}

/// The impls that a type has, of those that [`impls_of`] asks about.
pub fn impls<const N: usize>(asked: [Option<Impl>; N]) -> Vec<Impl> {
    asked.into_iter().flatten().collect()
}

/// Lists the impls of `$own` that generic code and the built-ins can use: those with itself,
/// scaling by a float, and conversions from and to the usual numbers.
#[doc(hidden)]
#[macro_export]
macro_rules! __offload_impls_of {
    ($(@[$left:ty, $right:ty] $($op:ident)+;)+) => {
        $crate::__private::impls([$($(
            $crate::__private::Operands::<$crate::__private::op::$op, $left, $right>::NEW.listed(),
        )+)+])
    };
    ($own:ty) => {
        $crate::__private::impls_of!(
            @[$own, ()] Neg Not Clone Default Zero IsZero One Deref DerefMut Next Cmp;
            @[$own, $own] Add Sub Mul Div AddAssign SubAssign MulAssign DivAssign Eq OwnNe PartialCmp;
            @[$own, ()] Sum SumOfReferences Product ProductOfReferences;
            @[$own, f32] Mul Div MulAssign DivAssign From;
            @[$own, f64] Mul Div MulAssign DivAssign From;
            @[f32, $own] Mul From;
            @[f64, $own] Mul From;
            @[$own, u8] From;
            @[$own, i32] From;
            @[$own, u32] From;
            @[$own, usize] From;
            @[usize, $own] From;
        )
    };
}
pub use __offload_impls_of as impls_of;

/// What `?` applies to in a kernel.
#[diagnostic::on_unimplemented(
    message = "in an offloaded loop, `?` cannot be applied to a `{Self}`"
)]
pub trait Tried {
    /// What `?` gives.
    type Value;
    /// What it leaves with.
    type Error;
    /// The same kind of value, which can only be the failure.
    type Failure;

    /// Tells the two apart.
    fn split(self) -> Result<Self::Value, Self::Error>;

    /// The success with this value.
    fn success(value: Self::Value) -> Self;

    /// The failure with this error.
    fn failure(error: Self::Error) -> Self::Failure;
}

impl<T> Tried for Option<T> {
    type Value = T;
    type Error = ();
    type Failure = Option<Infallible>;

    #[inline(always)]
    fn split(self) -> Result<T, ()> {
        self.ok_or(())
    }

    fn success(value: T) -> Self {
        Some(value)
    }

    fn failure((): ()) -> Self::Failure {
        None
    }
}

impl<T, E> Tried for Result<T, E> {
    type Value = T;
    type Error = E;
    type Failure = Result<Infallible, E>;

    #[inline(always)]
    fn split(self) -> Self {
        self
    }

    fn success(value: T) -> Self {
        Ok(value)
    }

    fn failure(error: E) -> Self::Failure {
        Err(error)
    }
}

/// The type of `value?` in a function that returns an `R`.
pub fn attempt<V: Tried, R: Tried>(
    _: V,
    _: Slot<R>,
    _: Operands<op::From, R::Error, V::Error>,
) -> V::Value {
    never()
}
