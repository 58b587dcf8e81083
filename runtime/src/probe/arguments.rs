//! The arguments of a call with a built-in's name, from which a generic routine's types are inferred.
//!
//! The probe of such a call takes no arguments, as it must suit every method of that name. It is told
//! their types afterwards, as nested pairs with the last argument outermost.

use super::{Probed, Slot, never};
use std::marker::PhantomData;

/// The answer `P` of a routine, once it has been given arguments that fit `Wanted`.
pub struct Awaiting<Wanted, P>(PhantomData<fn(Wanted) -> P>);

/// An argument, or the rest of them, whose type tells nothing.
pub struct Ignored;

/// What no arguments fit.
pub struct Uninferred;

/// Arguments of the types that a routine wants.
#[diagnostic::on_unimplemented(
    message = "this generic routine has the name of a built-in method, so its arguments or its result must show each of its generic parameters",
    label = "a kernel cannot tell which instance this calls",
    note = "give the routine another name"
)]
pub trait Fits<Wanted> {}

#[diagnostic::do_not_recommend]
impl<Given> Fits<Ignored> for Given {}

#[diagnostic::do_not_recommend]
impl<T, Rest: Fits<Wanted>, Wanted> Fits<(Slot<T>, Wanted)> for (Slot<T>, Rest) {}

#[diagnostic::do_not_recommend]
impl<Given, Rest: Fits<Wanted>, Wanted> Fits<(Ignored, Wanted)> for (Given, Rest) {}

impl<Wanted, P> Awaiting<Wanted, P> {
    /// Holds an answer back.
    pub fn arguments(_: P) -> Self {
        never()
    }

    /// The answer for these arguments.
    pub fn given(self, _: impl Fits<Wanted>) -> P {
        never()
    }
}

impl<R, C, S> Probed<R, C, S> {
    /// Any other answer does not depend on them.
    pub fn given<Given>(self, _: Given) -> Self {
        self
    }
}
