//! The questions that a loop's typed copy puts to rustc, and the answers as the linker wants them.
//!
//! The typed copy never runs, so the functions that stand in it only have signatures to speak of.
//!
//! Where an answer depends on which bounds a type meets, one method is defined at several steps of a
//! chain of `Deref`s. rustc takes the first step whose bounds hold where the question stands.

mod arguments;
mod bases;
mod callees;
pub(crate) mod companions;
mod constants;
mod extremes;
mod methods;
mod operators;
mod receivers;
mod remote;
mod types;

pub use arguments::{Awaiting, Ignored, Uninferred};
pub use bases::{MarkedIndex, MarkedIndexMut, Struct};
pub(crate) use callees::BuiltIn;
pub use callees::{
    ByReference, ByValue, Callee, Probed, built_in, giving, hides, is_built_in, is_hidden,
    is_named, method,
};
pub use constants::{Evaluated, constant, shown};
pub use extremes::compared;
pub(crate) use methods::probes;
pub use methods::{Decoy, MarkedAsRoutineOrDescribedByRemote, decoys, unrivalled};
#[cfg(feature = "ndarray")]
pub(crate) use methods::{Is, owner};
pub(crate) use operators::Tried;
pub use operators::{Derived, Operands, Operator, attempt, conversion, impls, impls_of, op};
pub use receivers::Receiver;
pub use remote::{RemoteOperator, first_field, remote_impls_of, type_of, with_numbers};

use crate::capture::{DeviceData, Pointer, conjure};
use offload_kernels_gen::ir::{Describe, Description, Fact, Passing};
use std::{any::type_name, marker::PhantomData};

/// Ends the part of a typed copy that the borrow checker looks at.
pub fn never() -> ! {
    unreachable!("a typed copy never runs")
}

/// A value of whatever type is wanted.
pub fn any<T>() -> T {
    never()
}

/// Builds only if a name such as `f32` has its usual meaning.
pub fn primitive<Spelt: IsPrimitive<Usual>, Usual>() {}

/// The built-in type `T` itself.
#[diagnostic::on_unimplemented(
    message = "in an offloaded loop, the name `{T}` cannot stand for `{Self}`",
    note = "give the alias a name of its own, as in `type Real = {Self};`"
)]
pub trait IsPrimitive<T> {}

#[diagnostic::do_not_recommend]
impl<T> IsPrimitive<T> for T {}

/// Builds only for a reference or a smart pointer of the standard library.
pub fn pointer<P: Pointer>(_: &P) {}

/// The macros that kernels have.
pub mod macros {
    #[cfg(feature = "nalgebra")]
    pub use nalgebra::{ArrayStorage, Point, SMatrix, SVector, matrix, point, vector};
    #[cfg(feature = "ndarray")]
    pub use ndarray::{Array, s};
    pub use std::{
        assert, assert_eq, assert_ne, cfg, debug_assert, debug_assert_eq, debug_assert_ne, matches,
        panic, todo, unimplemented, unreachable, vec,
    };
}

/// Builds only if both are one function.
pub fn same_item<F>(item: F, _: F) -> F {
    item
}

/// The functions of the standard library that kernels have.
pub mod standard {
    pub use crate::clauses::fetch_add;
    pub use std::{
        array::from_fn,
        cmp::{max, min},
        iter::{once, repeat, repeat_n, repeat_with, successors, zip},
        mem::{replace, swap, take},
        ptr::eq,
    };
}

/// What the iterations of a loop can borrow mutably from outside it.
#[diagnostic::on_unimplemented(
    message = "this `{Self}` is declared outside the loop, so its iterations would race to write it",
    note = "combine the values with a `reduction`, or declare it with `let` inside the loop"
)]
pub trait Written {}

#[diagnostic::do_not_recommend]
impl<T: DeviceData + ?Sized> Written for T {}

/// What a `collect` in a kernel can make.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot collect into a `{Self}`",
    note = "collect into a `Vec`, or fill a fixed array with `std::array::from_fn`"
)]
pub trait Collected {}

#[diagnostic::do_not_recommend]
impl<T> Collected for Vec<T> {}

/// Builds only for a `Vec`.
pub fn only_vec<T: Collected>(collected: T) -> T {
    collected
}

/// Adds a fact to a description. Calls build faster than one `vec!` of all facts would.
#[inline(never)]
pub fn add_fact(description: &mut Description, fact: Fact) {
    description.facts.push(fact);
}

/// Turns a closure that holds nothing but slots into a function.
pub fn describer<F: Fn() -> Description>(_: F) -> Describe {
    describe::<F>
}

fn describe<F: Fn() -> Description>() -> Description {
    conjure::<F>()()
}

/// Stands for the type that rustc infers for an expression.
pub struct Slot<T>(PhantomData<fn() -> T>);

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slot<T> {}

impl<T> Slot<T> {
    /// A slot of a type that is still open.
    pub const NEW: Self = Self(PhantomData);

    /// Gives the slot the type of `value`.
    pub fn tie(self, value: T) -> T {
        value
    }

    /// The name of its type.
    pub fn named(self) -> Fact {
        Fact::Named(type_name::<T>())
    }

    /// Refuses a head that owns memory, of which no copy can be kept.
    pub fn owning_nothing(self) -> Fact {
        match std::mem::needs_drop::<T>() {
            false => Fact::Primitive,
            true => Fact::Refused("its result is an item of an iterator that owns memory; borrow the array, and give it a fixed rank".into()),
        }
    }

    /// Refuses a type that is neither rayon's nor `ndarray`'s. What a macro of theirs gives is `()`.
    pub fn known_library(self) -> Fact {
        match type_name::<T>() {
            name if ["rayon::", "ndarray::", "()"].iter().any(|it| name.starts_with(it)) => {
                Fact::Primitive
            }
            name => Fact::Refused(format!(
                "its chain is over a `{name}`, which is neither rayon's nor `ndarray`'s"
            )),
        }
    }
}

impl<F: Fn(&mut Description)> Slot<F> {
    /// Adds the facts of a group of statements.
    pub fn add_facts(self, description: &mut Description) {
        conjure::<F>()(description);
    }
}

impl<T, const N: usize> Slot<[T; N]> {
    /// The length of a fixed array.
    pub fn length(self) -> Fact {
        Fact::Length(N)
    }
}

impl<T: IntoIterator> Slot<T> {
    /// How its items are passed.
    pub fn items(self) -> Fact {
        Fact::Items(match type_name::<T::Item>() {
            name if name.starts_with("&mut ") => Passing::Mutable,
            name if name.starts_with('&') => Passing::Shared,
            _ => Passing::Value,
        })
    }
}
