//! The built-in types' answers to probes, made from the compiler's table of methods.
//!
//! The code stands in the runtime's `probe/methods.rs`, which says how siblings and decoys work.

use offload_kernels_gen::{
    builtins::{self, Effect, Method, Owner},
    ir::Passing,
};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

fn methods_of(owner: Owner) -> impl Iterator<Item = Method> {
    Method::all().filter(move |method| method.belongs_to(owner))
}

fn name(method: Method) -> Ident {
    format_ident!("{}", method.name())
}

/// Whether its values are reached through a reference only.
fn is_unsized(owner: Owner) -> bool {
    matches!(owner, Owner::Slice | Owner::Array | Owner::Matrix | Owner::Factor)
}

/// Whether a decoy proves its methods. The others are left to the types of their operands.
fn is_guarded(owner: Owner) -> bool {
    !matches!(owner, Owner::Any | Owner::Signed | Owner::Arithmetic)
}

/// The sibling of one of `owner`'s methods.
///
/// Method lookup tries `self`, then `&self`, then `&mut self`. A routine's sibling takes `&self`,
/// so, as in the real call, inherent methods win over it and the traits of other crates lose.
/// `Signed` and `Arithmetic` stand between, only so that they are no rivals of `Float` or `PrimInt`.
fn sibling(owner: Owner, method: Method) -> TokenStream {
    use Owner::*;
    let (receiver, sized) = match owner {
        FloatTrait | PrimInt | Ord | PartialOrd | Iterator | ToPrimitive | Zero | One
        | AsPrimitive | Any => (quote!(&mut self), quote!()),
        _ if is_unsized(owner) || !is_guarded(owner) => (quote!(&self), quote!()),
        _ => (quote!(self), quote!(where Self: Sized)),
    };
    let constructs = matches!(method, Method::New | Method::Cis | Method::FromPolar | Method::From);
    let (name, guarded) =
        (format_ident!("{}", builtins::sibling(method.name())), is_guarded(owner));
    if method.may(&[Effect::Constant]) || owner == Complex && constructs {
        return quote!(fn #name(#receiver) -> Probed<Self, BuiltIn<Self, #guarded>> where Self: Sized { never() });
    }
    quote!(fn #name<R>(#receiver) -> Probed<R, BuiltIn<Self, #guarded>> #sized { never() })
}

fn siblings(owner: Owner) -> TokenStream {
    let each = |name: Ident, bound: TokenStream, methods: Vec<Method>| {
        let methods = methods.into_iter().map(|method| sibling(owner, method));
        quote!(#[doc(hidden)] pub trait #name { #(#methods)* } impl<T: #bound + ?Sized> #name for T {})
    };
    if owner != Owner::Arithmetic {
        let name = format_ident!("Offload{owner:?}");
        return each(name, quote!(Is<owner::#owner>), methods_of(owner).collect());
    }
    let traits = methods_of(owner).map(|method| {
        let is_euclid = matches!(method, Method::DivEuclid | Method::RemEuclid);
        let bound = if is_euclid { format_ident!("Euclid") } else { format_ident!("{method:?}") };
        each(format_ident!("Offload{method:?}"), quote!(num_traits::#bound), vec![method])
    });
    traits.collect()
}

/// The step of method lookup at which a decoy stands, for a built-in method of the type `T`.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    /// The last step of what derefs to a `T`.
    BeforeValue,
    /// The last step of what derefs to a `&T`.
    BeforeShared,
    /// The last step of what derefs to a `&mut T`.
    BeforeMutable,
    /// `T`, which comes just before `&T`.
    Value,
    /// `&T`, which comes just before `&mut T`.
    Shared,
    /// The last step of a fixed array, before it is taken as a slice.
    BeforeUnsizing,
}

/// The steps that can come just before that of `owner`'s `method`.
fn steps(owner: Owner, method: Method) -> &'static [Step] {
    use Step::*;
    // Two decoys that fit one type would be ambiguous.
    let is_covered = match owner {
        Owner::Float => method.belongs_to(Owner::FloatTrait),
        Owner::Integer => method.belongs_to(Owner::PrimInt) || method.belongs_to(Owner::Ord),
        _ => !is_guarded(owner),
    };
    let signature = method.signatures().iter().find(|it| it.owner == owner && !is_covered);
    match signature.map(|it| it.receiver) {
        None => &[],
        Some(Passing::Value) => &[BeforeValue],
        Some(Passing::Mutable) => &[BeforeMutable, Shared],
        Some(_) if owner == Owner::Slice => &[BeforeValue, BeforeShared, BeforeUnsizing],
        Some(_) if is_unsized(owner) => &[BeforeValue, BeforeShared],
        Some(_) => &[BeforeShared, Value],
    }
}

/// The trait with all of `owner`'s decoys at one step.
fn decoy_trait(owner: Owner, step: Step) -> Option<TokenStream> {
    let names: Vec<_> =
        methods_of(owner).filter(|&it| steps(owner, it).contains(&step)).map(name).collect();
    let (name, is) = (format_ident!("{owner:?}{step:?}"), quote!(Is<owner::#owner>));
    let (receiver, header) = match step {
        Step::BeforeValue => {
            (quote!(&mut self), quote!(<P: Deref<Target: #is> + ?Sized> #name for P))
        }
        Step::BeforeShared => (
            quote!(&mut self),
            quote!(<'a, T: #is + ?Sized + 'a, P: Deref<Target = &'a T>> #name for P),
        ),
        Step::BeforeMutable => (
            quote!(&mut self),
            quote!(<'a, T: #is + ?Sized + 'a, P: Deref<Target = &'a mut T>> #name for P),
        ),
        Step::Value => (quote!(self), quote!(<T: #is> #name for T)),
        Step::Shared => (quote!(&self), quote!(<T: #is + ?Sized> #name for T)),
        Step::BeforeUnsizing => (quote!(&mut self), quote!(<T, const N: usize> #name for [T; N])),
    };
    let sized = (step == Step::Value).then(|| quote!(: Sized));
    (!names.is_empty())
        .then(|| quote!(#[doc(hidden)] pub trait #name #sized { #(fn #names(#receiver) -> Decoy { Decoy })* } impl #header {}))
}

/// The module whose `*` brings the decoys of `method` into scope, and a type that names it in errors.
fn decoys(method: Method) -> TokenStream {
    let traits = method.signatures().iter().flat_map(|it| {
        let owner = it.owner;
        steps(owner, method).iter().map(move |step| format_ident!("{owner:?}{step:?}"))
    });
    let name = name(method);
    quote!(pub mod #name { pub enum #name {} #(pub use super::super::decoy_traits::#traits as _;)* })
}

/// The methods of one step of `Outranked`, which are no decoys: those that `owner` has by value.
fn outranking((step, owner): (u8, Owner)) -> TokenStream {
    let by_value = |method: &Method| {
        method.signatures().iter().any(|it| it.owner == owner && it.receiver == Passing::Value)
    };
    let names = Method::all().filter(by_value).map(name);
    quote!(impl<T: Is<owner::#owner>> Outranked<T, T, #step> { #(pub fn #names(&self) {})* })
}

pub(crate) fn traits() -> TokenStream {
    use Step::*;
    let owners = Owner::ALL;
    let siblings = owners.iter().map(|&owner| siblings(owner));
    let decoy_traits = [BeforeValue, BeforeShared, BeforeMutable, Value, Shared, BeforeUnsizing]
        .into_iter()
        .flat_map(|step| owners.iter().filter_map(move |&owner| decoy_trait(owner, step)));
    let owned = || Method::all().filter(|it| !it.signatures().is_empty());
    let (decoys, names) = (owned().map(decoys), Vec::from_iter(owned().map(name)));
    let outranking = (0..).zip([Owner::FloatTrait, Owner::PrimInt, Owner::Ord]).map(outranking);
    let quiet = quote!(#[allow(missing_docs, non_camel_case_types, non_snake_case, clippy::all)]);
    quote! {
        #quiet pub mod owner { #(pub enum #owners {})* }
        #quiet mod siblings { use super::*; #(#siblings)* }
        #quiet mod decoy_traits { use super::*; #(#decoy_traits)* }
        #quiet pub mod decoys { #(#decoys)* }
        #quiet impl Sure { #(pub fn #names(self) -> Decoy { Decoy })* }
        #(#quiet #outranking)*
        #quiet impl<X: ?Sized, T: ?Sized> Outranked<X, T, 3> { #(pub fn #names(&self) -> Decoy { Decoy })* }
    }
}
