//! What calls and operators on a remote struct resolve to.

use super::{
    BuiltIn, Callee, Operands, Probed, any,
    bases::{Base, short_name},
    never, op,
    operators::{Listed, listed},
    types::TyOf,
};
use crate::{
    capture::{Concrete, Remote},
    offload,
};
use offload_kernels_gen::{
    ir::{Fact, Impl, Implementation, Trait},
    types::Ty,
};
use std::marker::PhantomData;

/// Stands for the type of a value.
pub fn type_of<T>(_: &T) -> PhantomData<T> {
    PhantomData
}

/// A function that makes a `T` of its fields.
pub struct FromFields<T, M>(T, M);

impl<T: Remote<M>, M> Callee for FromFields<T, M> {
    fn fact<R>() -> Fact {
        Fact::FromFields(T::ty())
    }
}

impl<T: Remote<M>, M> Probed<T, FromFields<T, M>> {
    /// The answer of such a function.
    pub fn from_fields() -> Self {
        never()
    }
}

/// A method that gives the first field, or a reference to it.
pub struct FirstField<const LENDS: bool>;

impl<const LENDS: bool> Callee for FirstField<LENDS> {
    fn fact<R>() -> Fact {
        Fact::FirstField { lends: LENDS }
    }
}

/// The answer of such a method.
pub fn first_field<R, S, const LENDS: bool>() -> Probed<R, FirstField<LENDS>, S> {
    never()
}

/// As [`Operator`](super::Operator), for an impl in another crate.
#[diagnostic::on_unimplemented(
    message = "kernels have no description of this operator on `{Self}`",
    note = "describe its `impl` of `{Op}` with `offload::remote!`; if that `impl` is your own, put `#[offload(routine)]` on it"
)]
pub trait RemoteOperator<M, Op, Right: ?Sized> {
    /// What `Self::Output` means in the routine.
    type Output: ?Sized;
    /// The same for `Self::Target`.
    type Target: ?Sized;

    /// What it resolves to.
    fn fact() -> Fact;
}

/// An operator whose description for values also serves for references.
pub trait Arithmetic {}

/// An operator that assigns what `Plain` gives.
pub trait Assigning {
    /// The operator without its `=`.
    type Plain;
}

macro_rules! arithmetic {
    ($($plain:ident $assigning:ident)*) => {$(
        impl Arithmetic for op::$plain {}

        impl Assigning for op::$assigning {
            type Plain = op::$plain;
        }
    )*};
}

arithmetic! {
    Add AddAssign Sub SubAssign Mul MulAssign Div DivAssign Rem RemAssign BitAnd BitAndAssign
    BitOr BitOrAssign BitXor BitXorAssign Shl ShlAssign Shr ShrAssign
}

impl Arithmetic for op::Neg {}
impl Arithmetic for op::Not {}

/// The routines that make the other forms of an operator from that for values.
struct Forms<M, Op, L, R>(M, Op, L, R);

impl<M, Op, L: RemoteOperator<M, Op, R>, R> Callee for Forms<M, Op, L, R> {
    fn fact<Result>() -> Fact {
        L::fact()
    }
}

#[offload]
#[allow(dead_code, reason = "only their siblings are called")]
impl<M, Op, L: RemoteOperator<M, Op, R> + Copy, R: Copy> Forms<M, Op, L, R> {
    /// Stands for the operator on values.
    fn operator(_: L, _: R) -> L {
        never()
    }

    fn operator_as_an_offload_routine(_: L, _: R) -> Probed<L, Self> {
        never()
    }

    #[offload(routine)]
    fn by_reference(left: L, right: &R) -> L {
        Self::operator(left, *right)
    }

    #[offload(routine)]
    fn update(place: &mut L, right: R) {
        *place = Self::operator(*place, right);
    }

    #[offload(routine)]
    fn update_by_reference(place: &mut L, right: &R) {
        *place = Self::operator(*place, *right);
    }
}

/// The answer of the sibling that a closure would call.
fn fact_of<R, C: Callee, S>(_: impl FnOnce() -> Probed<R, C, S>) -> Fact {
    C::fact::<R>()
}

/// Operands for which an operator is described. `How` holds the marker, and tells the forms apart.
pub trait Form<How> {
    /// What it resolves to.
    fn fact() -> Fact;
}

macro_rules! forms {
    ($($form:literal [$($bounds:tt)*] $left:ty, $right:ty => $fact:expr;)*) => {$(
        impl<M, $($bounds)*> Form<[M; $form]> for Operands<Op, $left, $right> {
            fn fact() -> Fact {
                $fact
            }
        }
    )*};
}

// The linker takes a `self` by value through a reference as it is, and follows the routine's own result.
forms! {
    0 [Op, L: RemoteOperator<M, Op, R>, R] L, R => L::fact();
    1 [Op: Arithmetic, L: RemoteOperator<M, Op, R>, R] &L, R => L::fact();
    2 [Op: Arithmetic, L: RemoteOperator<M, Op, R> + Copy, R: Copy] L, &R
        => fact_of(|| Forms::<M, Op, L, R>::by_reference_as_an_offload_routine(any(), any()));
    3 [Op: Arithmetic, L: RemoteOperator<M, Op, R> + Copy, R: Copy] &L, &R
        => <Operands<Op, L, &R> as Form<[M; 2]>>::fact();
    4 [Op: Assigning, L: RemoteOperator<M, Op::Plain, R> + Copy, R: Copy] L, R
        => fact_of(|| Forms::<M, Op::Plain, L, R>::update_as_an_offload_routine(any(), any()));
    5 [Op: Assigning, L: RemoteOperator<M, Op::Plain, R> + Copy, R: Copy] L, &R
        => fact_of(|| Forms::<M, Op::Plain, L, R>::update_by_reference_as_an_offload_routine(any(), any()));
}

/// `listed`, and the names by which a `Deref` reaches the numbers of a struct.
pub fn with_numbers(listed: [Vec<Impl>; 2], names: &'static [&'static str]) -> Vec<Impl> {
    let numbers = names.iter().enumerate().map(|(at, name)| Impl {
        of: Trait::Field(name),
        sides: [None; 2],
        by: Implementation::Number(at),
    });
    let mark = Impl { of: Trait::Remote, sides: [None; 2], by: Implementation::Derived };
    listed.into_iter().flatten().chain(numbers).chain([mark]).collect()
}

/// Lists the impls of the remote struct `$own`.
#[doc(hidden)]
#[macro_export]
macro_rules! __offload_remote_impls_of {
    ($own:ty, $numbers:expr) => {{
        use $crate::__private::probes::OffloadOperands as _;
        let subscripts =
            $crate::__private::impls_of!(@[$own, ()] Index IndexMut PairIndex PairIndexMut;);
        $crate::__private::with_numbers([$crate::__private::impls_of!($own), subscripts], $numbers)
    }};
}
pub use __offload_remote_impls_of as remote_impls_of;

/// The steps that remote structs add to the chains of questions.
#[allow(missing_docs)]
pub(super) mod steps {
    use super::*;

    pub trait OffloadOperands<How, Op, L, R>: Form<How> {
        fn fact(&self) -> Fact {
            <Self as Form<How>>::fact()
        }

        fn marked(&self) -> Option<Fact> {
            Some(<Self as Form<How>>::fact())
        }

        fn conversion(&self) -> Fact {
            <Self as Form<How>>::fact()
        }

        fn listed(&self) -> Option<Impl>
        where
            Op: Listed,
        {
            Some(listed::<Op, L, R>(<Self as Form<How>>::fact()))
        }
    }

    impl<How, Op, L, R> OffloadOperands<How, Op, L, R> for Operands<Op, L, R> where Self: Form<How> {}

    pub trait OffloadUndescribed<M, Op, L, R: ?Sized> {
        /// The bound makes it a build error.
        fn fact(&self) -> Fact
        where
            L: RemoteOperator<M, Op, R>,
        {
            L::fact()
        }
    }

    impl<M, Op, L: Remote<M> + Concrete, R: ?Sized> OffloadUndescribed<M, Op, L, R>
        for Operands<Op, L, R, 2>
    {
    }

    /// Only its result tells which `Vector3` is meant in `Vector3::from(array)`.
    #[allow(clippy::wrong_self_convention)]
    pub trait OffloadFrom<M>: Sized {
        fn from_as_an_offload_routine(&self) -> Probed<Self, BuiltIn<Self, false>> {
            never()
        }
    }

    impl<M, T: Remote<M>> OffloadFrom<M> for T {}

    pub trait OffloadRemote<M, T: Remote<M>> {
        fn fact(&self) -> Fact {
            Fact::Type(T::ty())
        }

        fn ty(&self) -> Option<Ty> {
            Some(T::ty())
        }

        fn which(&self, _: impl Fn(&T) -> bool) -> Fact {
            Fact::Named(short_name::<T>())
        }
    }

    impl<M, T: Remote<M>> OffloadRemote<M, T> for TyOf<T, 1> {}
    impl<M, T: Remote<M>> OffloadRemote<M, T> for Base<T, 2> {}
}
