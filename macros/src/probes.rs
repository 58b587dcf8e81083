//! The built-in types' answers to probes, made from the compiler's own lists of names.

use offload_kernels_gen::builtins::{self, *};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// Method lookup tries `self`, then `&self`, then `&mut self`. A routine's sibling takes `&self`,
/// so, as in the real call, inherent methods win over it and the traits of other crates lose.
/// `Signed` stands between, only so that it is no rival of `Float` or `PrimInt`.
pub(crate) fn traits() -> TokenStream {
    let (inherent, borrowing, foreign) = (quote!(self), quote!(&self), quote!(&mut self));
    let (any, own) = ((quote!(<R>), quote!(R)), (quote!(), quote!(Self)));
    let groups = [
        ("InherentFloat", &[FLOAT][..], &inherent, &any),
        ("InherentInteger", &[INTEGER], &inherent, &any),
        ("InherentBool", &[BOOLEAN], &inherent, &any),
        ("InherentComplex", &[COMPLEX], &inherent, &any),
        ("ComplexConstructor", &[COMPLEX_CONSTRUCTORS], &inherent, &own),
        ("InherentOption", &[OPTION], &inherent, &any),
        ("InherentSequence", &[SHAPE, SEQUENCE, VIEWS], &inherent, &any),
        ("InherentRange", &[RANGE], &inherent, &any),
        ("InherentOrdering", &[ORDERING], &inherent, &any),
        ("GenericIterator", &[ADAPTORS, STREAMS, CONSUMERS, SEARCHES], &foreign, &any),
        ("GenericFloat", &[FLOAT], &foreign, &any),
        ("GenericInteger", &[INTEGER], &foreign, &any),
        ("GenericSigned", &[SIGNED], &borrowing, &any),
        ("GenericOrdered", &[ORDERED], &foreign, &any),
        ("GenericConversion", &[CONVERSIONS, TESTS], &foreign, &any),
    ];
    let each = groups.map(|(name, lists, receiver, (generics, result))| {
        let name = format_ident!("{name}");
        let probes =
            lists.concat().into_iter().map(|method| format_ident!("{}", builtins::sibling(method)));
        quote! {
            #[allow(missing_docs, non_snake_case, clippy::wrong_self_convention)]
            pub trait #name: Sized {
                #(fn #probes #generics(#receiver) -> Probed<#result, BuiltIn> { built_in() })*
            }
        }
    });
    quote!(#(#each)*)
}
