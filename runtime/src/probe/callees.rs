//! What a call resolves to: a built-in or a routine.

use super::{Slot, conjure, constants, describe, never, types::TyOf};
use crate::capture::known_ty;
use offload_kernels_gen::{
    builtins::Method,
    ir::{Description, Fact, Impl, Implementation, Trait},
    types::Ty,
};
use std::{any::type_name, marker::PhantomData};

impl<R, C: Callee, S> Slot<Probed<R, C, S>> {
    /// Stands in place of the call that was probed.
    pub fn call(self, _: Probed<R, C, S>, _proof: ()) -> R {
        never()
    }

    /// Stands around the call that was probed.
    pub fn probe(self, result: R, _: Probed<R, C, S>) -> R {
        result
    }

    /// What the call resolves to.
    #[inline(never)]
    pub fn callee(self) -> Fact {
        C::fact::<R>()
    }

    /// What a call of `collect` resolves to. The built-in one must give a `Vec`.
    pub fn collecting(self) -> Fact {
        match (C::fact::<R>(), type_name::<R>()) {
            (Fact::BuiltIn { .. }, name) if !name.starts_with("alloc::vec::Vec<") => {
                Fact::Refused(format!("cannot make a `{name}` in a kernel; collect into a `Vec`"))
            }
            (fact, _) => fact,
        }
    }

    /// Asks for the type of its result.
    pub fn result(self) -> TyOf<R> {
        TyOf::NEW
    }
}

/// `fact` with the type of its result, if it is about a built-in.
pub fn giving(fact: Fact, result: Option<Ty>) -> Fact {
    match fact {
        Fact::BuiltIn { owner, .. } => Fact::BuiltIn { result, owner },
        other => other,
    }
}

/// The path of the trait or the inherent impl that the function with this `type_name` belongs to.
fn home(function: &str) -> &str {
    let Some(qualified) = function.strip_prefix('<') else { return function };
    let mut depth = 0;
    for (at, letter) in qualified.char_indices() {
        match letter {
            '<' | '(' | '[' => depth += 1,
            '>' | ')' | ']' => depth -= 1,
            _ if depth == 0
                && let Some(of_trait) = qualified[at..].strip_prefix(" as ") =>
            {
                return of_trait;
            }
            _ => {}
        }
    }
    qualified
}

/// Whether a function belongs to a crate whose functions kernels have.
fn is_trusted(function: &str) -> bool {
    let crates = ["core::", "std::", "alloc::", "num_traits::", "num_complex::", "ndarray::"];
    crates.iter().any(|name| home(function).starts_with(name))
}

impl<F> Slot<F> {
    /// `fact`, unless it takes the function `F` for a built-in and that is someone else's.
    #[inline(never)]
    pub fn trusted(self, fact: Fact) -> Fact {
        match fact {
            Fact::BuiltIn { .. } if !is_trusted(type_name::<F>()) => Fact::Refused(format!(
                "is `{}` here, which is no routine; mark it `#[offload(routine)]`",
                type_name::<F>()
            )),
            other => other,
        }
    }

    /// The same for a function without arguments. A number that a built-in gives is a constant.
    pub fn evaluated<R>(self, fact: Fact) -> Fact
    where
        F: Fn() -> R,
    {
        match self.trusted(fact) {
            Fact::BuiltIn { result: Some(Ty::Scalar(_) | Ty::Complex(_)), .. } => {
                constants::Evaluated::of(conjure::<F>()()).fact()
            }
            other => other,
        }
    }
}

/// Whether the paths of a trait's method and of its sibling, looked up on a type, show that the
/// type has an inherent method of that name which is no routine.
pub fn hides<M, Sibling>(name: &str, _: &M, _: &Sibling) -> bool {
    let is_inherent = |path: &str| home(path) == path;
    let is_built_in = is_trusted(type_name::<M>()) && Method::named(name).is_some();
    is_inherent(type_name::<M>()) && !is_built_in && !is_inherent(type_name::<Sibling>())
}

/// Whether `T` has one of these names, whatever its module and its generic arguments.
pub fn is_named<T: ?Sized>(names: &[&str]) -> bool {
    let path = type_name::<T>().split('<').next().unwrap_or_default();
    path.rsplit("::").next().is_some_and(|name| names.contains(&name))
}

/// Whether `name` is among the methods that `hides` has found hidden.
pub fn is_hidden(methods: &[(&str, bool)], name: &str) -> bool {
    methods.contains(&(name, true))
}

/// A call that gives an `R`, and resolves to `C`. A routine that is a method takes `self` as `S` says.
#[allow(clippy::type_complexity)]
pub struct Probed<R, C, S = ()>(PhantomData<fn() -> (R, C, S)>);

/// A method of `T` that takes `self` by value.
pub struct ByValue<T: ?Sized>(PhantomData<T>);

/// A method of `T` that takes `&self` or `&mut self`.
pub struct ByReference<T: ?Sized>(PhantomData<T>);

/// What a call can resolve to.
pub trait Callee {
    /// The answer for a call that gives an `R`.
    fn fact<R>() -> Fact;
}

/// A built-in method of `T`, or with `()` a function. If `GUARDED`, a decoy proves that it is the one called.
pub struct BuiltIn<T: ?Sized, const GUARDED: bool>(PhantomData<T>);

impl<T: ?Sized, const GUARDED: bool> Callee for BuiltIn<T, GUARDED> {
    fn fact<R>() -> Fact {
        let owner = Some(type_name::<T>()).filter(|&name| name != "()");
        Fact::BuiltIn { result: known_ty::<R>(), owner }
    }
}

/// The answer for a function that only its own path can prove to be built in.
pub fn built_in<R>() -> Probed<R, BuiltIn<(), false>> {
    never()
}

/// Builds only for the answer of a built-in.
pub fn is_built_in<T: ?Sized, const GUARDED: bool>(_: Probed<(), BuiltIn<T, GUARDED>>) {}

/// A method or associated function that `F` describes.
pub struct Routine<F>(F);

impl<F: Fn() -> Description> Callee for Routine<F> {
    fn fact<R>() -> Fact {
        Fact::Routine(describe::<F>)
    }
}

impl<R, F: Fn() -> Description, S> Probed<R, Routine<F>, S> {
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

/// A method of a marked trait whose signature holds text.
pub struct ForHost;

impl Callee for ForHost {
    fn fact<R>() -> Fact {
        Fact::Refused("works with text, which no kernel has; call it before the loop".into())
    }
}

impl<R, S> Probed<R, ForHost, S> {
    /// The answer of such a method.
    pub fn for_host() -> Self {
        never()
    }
}

/// The entry for the method `name` among the impls behind a trait object.
pub fn method(name: &'static str, callee: Fact) -> Impl {
    let by = if let Fact::Routine(it) = callee {
        Implementation::Routine(it)
    } else {
        Implementation::Unmarked
    };
    Impl { of: Trait::Method(name), sides: [None; 2], by }
}

/// A method of a trait object, whose name `F` gives.
pub struct Dynamic<F>(F);

impl<F: Fn() -> &'static str> Callee for Dynamic<F> {
    fn fact<R>() -> Fact {
        Fact::Dynamic(conjure::<F>()())
    }
}

impl<R, F: Fn() -> &'static str, S> Probed<R, Dynamic<F>, S> {
    /// The answer of a trait object.
    pub fn dynamic(_: F) -> Self {
        never()
    }
}
