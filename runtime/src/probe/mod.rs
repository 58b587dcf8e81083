//! The questions that a loop's typed copy puts to rustc, and the answers as the linker wants them.
//!
//! The typed copy never runs, so the functions that stand in it only have signatures to speak of.

pub mod companions;
mod constants;
mod operators;
mod receivers;
mod subscripts;

pub use constants::{Evaluated, constant, shown};
pub use operators::{Derived, Operands, Operator, op, routine_or};
pub use receivers::{Receiver, probes};
pub use subscripts::{Array, MarkedIndex, MarkedIndexMut};

use crate::capture::{Capture, Described, DeviceCopy, DeviceData, value_ty};
use offload_kernels_gen::{
    ir::{Describe, Description, Fact, Passing},
    types::Ty,
};
use std::{any::type_name, marker::PhantomData, ptr::NonNull};

/// Ends the part of a typed copy that the borrow checker looks at.
pub fn never() -> ! {
    unreachable!("a typed copy never runs")
}

/// A value of whatever type is wanted.
pub fn any<T>() -> T {
    never()
}

/// The type of `option?`.
pub fn unwrap<T>(_: Option<T>) -> T {
    never()
}

/// Builds only if both are one function.
pub fn same_item<F>(item: F, _: F) -> F {
    item
}

/// The functions of the standard library that kernels have.
pub mod standard {
    pub use std::{
        array::from_fn,
        cmp::{max, min},
        iter::zip,
        mem::{replace, swap},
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

/// Builds only for an array, or a struct of arrays.
pub fn only_arrays_are_written<T: Written + ?Sized>(_: &T) {}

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
    const { assert!(size_of::<F>() == 0, "a constant in an offloaded loop depends on a variable") };
    // SAFETY: `F` is a closure without bytes, whose captures are slots, so any address holds one.
    unsafe { NonNull::<F>::dangling().as_ref()() }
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

    /// The type of a value in a kernel.
    #[inline(never)]
    pub fn ty(self) -> Fact
    where
        T: Described,
    {
        Fact::Type(T::ty())
    }

    /// The type of a value that crosses to the host, with its layout there.
    #[inline(never)]
    pub fn element(self) -> Fact
    where
        T: DeviceCopy,
    {
        Fact::Type(value_ty::<T>())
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

impl<T: DeviceCopy, E> Slot<Result<T, E>> {
    /// The result of `try_from`, which to a kernel is an `Option`.
    pub fn converted(self) -> Fact {
        Fact::BuiltIn(Some(Ty::Option(T::ty().into())))
    }
}

impl<R, C: Callee> Slot<Probed<R, C>> {
    /// Stands in place of the call that was probed.
    pub fn call(self, _: Probed<R, C>) -> R {
        never()
    }

    /// Stands around the call that was probed.
    pub fn probe(self, result: R, _: Probed<R, C>) -> R {
        result
    }

    /// What the call resolves to.
    #[inline(never)]
    pub fn callee(self) -> Fact {
        C::fact::<R>()
    }
}

/// A call that gives an `R`, and resolves to `C`.
pub struct Probed<R, C>(PhantomData<fn() -> (R, C)>);

/// What a call can resolve to.
pub trait Callee {
    /// The answer for a call that gives an `R`.
    fn fact<R>() -> Fact;
}

/// A function that kernels have by themselves.
pub struct BuiltIn;

impl Callee for BuiltIn {
    fn fact<R>() -> Fact {
        Fact::BuiltIn(constants::simple_ty::<R>())
    }
}

/// The answer of a built-in type.
pub fn built_in<R>() -> Probed<R, BuiltIn> {
    never()
}

/// A method or associated function that `F` describes.
pub struct Routine<F>(F);

impl<F: Fn() -> Description> Callee for Routine<F> {
    fn fact<R>() -> Fact {
        Fact::Routine(describe::<F>)
    }
}

impl<R, F: Fn() -> Description> Probed<R, Routine<F>> {
    /// The answer of a routine's sibling.
    pub fn routine(_: F) -> Self {
        never()
    }

    /// Ties the result of the routine.
    pub fn giving(self, _: R) -> Self {
        self
    }
}

/// A free function `Called`, whose name also finds the companion of the routine that `F` describes.
pub struct Function<Companion, Called, F>(Companion, Called, F);

impl<Companion, Called, F: Fn() -> Description> Callee for Function<Companion, Called, F> {
    fn fact<R>() -> Fact {
        // A local `fn` hides an imported routine, but not its companion.
        let rest = type_name::<Called>().strip_prefix(type_name::<Companion>());
        if rest.is_some_and(|generics| generics.is_empty() || generics.starts_with('<')) {
            return Fact::Routine(describe::<F>);
        }
        Fact::Refused("hides a routine of that name; mark it `#[offload(routine)]` too".into())
    }
}

impl<R, Companion, Called, F: Fn() -> Description> Probed<R, Function<Companion, Called, F>> {
    /// The answer of a routine's companion.
    pub fn function(_: PhantomData<Companion>, _: &Called, _: F) -> Self {
        never()
    }
}

/// A generic method with the name of a built-in, whose probe has no arguments to infer from.
pub struct Ambiguous;

impl Callee for Ambiguous {
    fn fact<R>() -> Fact {
        Fact::Refused("is generic and has the name of a built-in method; give it another".into())
    }
}

impl<R> Probed<R, Ambiguous> {
    /// The answer of such a method.
    pub fn generic_with_built_in_name() -> Self {
        never()
    }
}

/// What a reduction can end in.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot take the result of a reduction",
    note = "reduce into a number, a fixed array, a `DeviceCopy` struct or one element; for a slice or `Vec`, use `atomic`"
)]
pub trait Reducible: Capture {}

#[diagnostic::do_not_recommend]
impl<T: DeviceCopy> Reducible for T {}

/// Builds only for what a reduction can end in.
#[inline]
pub fn reducible<T: Reducible + ?Sized>(place: *const T) -> *const T {
    place
}
