//! `#[derive(DeviceCopy)]` and `#[derive(DeviceData)]`.

mod copy;
mod data;
mod siblings;

pub(crate) use copy::device_copy;
pub(crate) use data::device_data;

use crate::runtime;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{DeriveInput, Fields, GenericParam, Generics, Member, TypeParamBound, ext::IdentExt};

/// Bounds on a type parameter that both floats meet.
const MET_BY_FLOATS: [&str; 11] = [
    "Clone",
    "Copy",
    "Debug",
    "Default",
    "DeviceCopy",
    "Float",
    "Num",
    "PartialEq",
    "Scalar",
    "Send",
    "Sync",
];

/// The type with each float as its one type parameter, if its bounds show that it can be.
pub(crate) fn instances_of_floats(input: &DeriveInput) -> Vec<TokenStream> {
    let (ident, generics) = (&input.ident, &input.generics);
    let is_met = |bound: &TypeParamBound| matches!(bound, TypeParamBound::Trait(it) if it.path.segments.last().is_some_and(|last| MET_BY_FLOATS.iter().any(|name| last.ident == name)));
    let takes_floats = generics.where_clause.is_none()
        && generics.lifetimes().next().is_none()
        && matches!(generics.type_params().collect::<Vec<_>>()[..], [only] if only.bounds.iter().all(is_met));
    let each = [quote!(f32), quote!(f64)].into_iter().filter(|_| takes_floats).map(|float| {
        let arguments = generics.params.iter().map(|parameter| match parameter {
            GenericParam::Const(it) => it.ident.to_token_stream(),
            _ => float.clone(),
        });
        quote!(#ident<#(#arguments),*>)
    });
    each.collect()
}

/// A function that lists the impls that generic code and the built-ins can find on the type.
///
/// The impls for `Pair<T>` tend to need more of `T` than a derive knows, so the floats are tried by name.
fn impls(input: &DeriveInput) -> TokenStream {
    let (runtime, instances) = (runtime(), instances_of_floats(input));
    quote!(|| {
        #(if #runtime::same_type::<Self, #instances>() { return #runtime::impls_of!(#instances); })*
        #runtime::impls_of!(Self)
    })
}

fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

/// The name of each field beside what `describe` makes of its type.
pub(crate) fn described(
    fields: &Fields,
    describe: impl Fn(&syn::Type) -> TokenStream,
) -> TokenStream {
    let each = fields.members().zip(fields).map(|(member, field)| {
        let (name, description) = (member_name(&member), describe(&field.ty));
        quote!((#name, #description))
    });
    quote!(::std::vec![#(#each),*])
}

fn bounded(generics: &Generics, bounds: impl IntoIterator<Item = syn::WherePredicate>) -> Generics {
    let mut generics = generics.clone();
    generics.make_where_clause().predicates.extend(bounds);
    generics
}
