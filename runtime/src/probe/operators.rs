//! What an operator resolves to.
//!
//! `fact` is defined at several steps of a chain of `Deref`s, and rustc takes the first whose
//! bounds hold where the operator stands.

use crate::capture::DeviceCopy;
use offload_kernels_gen::ir::Fact;
use std::{any::type_name, marker::PhantomData, ops::Deref};

/// A type for each operator trait.
#[allow(missing_docs)]
pub mod op {
    macro_rules! named {
        ($($name:ident)*) => {$(pub enum $name {})*};
    }

    named! {
        Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Neg Not PartialEq From AddAssign SubAssign
        MulAssign DivAssign RemAssign BitAndAssign BitOrAssign BitXorAssign ShlAssign ShrAssign
    }
}

/// An operator that kernels have. A unary one has `()` on its right.
#[diagnostic::on_unimplemented(
    message = "this operator on `{Self}` cannot be used in an offloaded loop",
    note = "put `#[offload(routine)]` on the operator's `impl`"
)]
pub trait Operator<Op, Right: ?Sized> {
    /// What `Self::Output` means in the routine.
    type Output;

    /// What it resolves to.
    fn fact() -> Fact;
}

/// A type that derives `DeviceCopy`.
pub trait Derived {}

/// An operand of the built-in operators.
pub trait Number {}

macro_rules! numbers {
    ($($ty:ty)*) => {$(impl Number for $ty {})*};
}

numbers!(() bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64);
#[cfg(feature = "num-complex")]
impl<T> Number for num_complex::Complex<T> {}
impl<T: Number> Number for &T {}
impl<T: Number> Number for &mut T {}

#[diagnostic::do_not_recommend]
impl<Op, L: Number, R: Number> Operator<Op, R> for L {
    type Output = ();

    fn fact() -> Fact {
        Fact::BuiltIn(None)
    }
}

/// Stands for the types of the operands of `Op`, at one step of the chain.
pub struct Step<const AT: u8, Op, L: ?Sized, R: ?Sized>(PhantomData<fn(Op, &L, &R)>);

/// The first step.
pub type Operands<Op, L, R> = Step<0, Op, L, R>;

impl<Op, L: ?Sized, R: ?Sized> Clone for Operands<Op, L, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Op, L: ?Sized, R: ?Sized> Copy for Operands<Op, L, R> {}

macro_rules! chain {
    ($($from:literal => $to:literal),*) => {$(
        impl<Op, L: ?Sized, R: ?Sized> Deref for Step<$from, Op, L, R> {
            type Target = Step<$to, Op, L, R>;

            fn deref(&self) -> &Self::Target {
                &Step(PhantomData)
            }
        }
    )*};
}

chain!(0 => 1, 1 => 2, 2 => 3, 3 => 4);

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
    /// Ties the operand of a unary operator.
    pub fn only(self, operand: L) -> L {
        operand
    }
}

impl<Op, L: Operator<Op, R> + ?Sized, R: ?Sized> Operands<Op, L, R> {
    /// A built-in operator, or one that is marked.
    pub fn fact(&self) -> Fact {
        L::fact()
    }

    /// The same, for a derived type to offer to generic code.
    pub fn marked(&self) -> Option<Fact> {
        Some(L::fact())
    }
}

/// The answer for a conversion: its marked `From` if it has one.
pub fn routine_or(marked: Option<Fact>, probed: Fact) -> Fact {
    marked.filter(|fact| matches!(fact, Fact::Routine(_))).unwrap_or(probed)
}

fn equality<T: PartialEq>() -> Fact {
    // SAFETY: the linker passes two aligned, valid values of the type.
    Fact::Equality(|first, second| unsafe { *first.cast::<T>() == *second.cast::<T>() })
}

impl<T: DeviceCopy + PartialEq> Step<1, op::PartialEq, T, T> {
    /// An `==` that may be derived.
    pub fn fact(&self) -> Fact {
        equality::<T>()
    }
}

impl<T: DeviceCopy + PartialEq> Step<2, op::PartialEq, &T, &T> {
    /// The same through references.
    pub fn fact(&self) -> Fact {
        equality::<T>()
    }
}

impl<Op, L: Derived, R: ?Sized> Step<3, Op, L, R> {
    /// An operator that is not marked, which the bound makes a build error.
    pub fn fact(&self) -> Fact
    where
        L: Operator<Op, R>,
    {
        L::fact()
    }
}

impl<Op, L: ?Sized, R: ?Sized> Step<4, Op, L, R> {
    /// Any other. A derived type offers generic code its impls for values, and not for references.
    pub fn fact(&self) -> Fact {
        let borrows = [type_name::<L>(), type_name::<R>()].iter().any(|name| name.starts_with('&'));
        if borrows { Fact::BuiltIn(None) } else { Fact::Generic }
    }

    /// Nothing for generic code.
    pub fn marked(&self) -> Option<Fact> {
        None
    }
}
