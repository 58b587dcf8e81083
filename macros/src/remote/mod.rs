//! `remote!`: describes another crate's structs, methods, operators and functions for kernels.
//!
//! The orphan rule forbids an impl of the runtime's traits for such a type, unless a type of the
//! describing crate is among the trait's arguments. Each invocation declares a marker for that.

mod methods;
mod operators;
pub(crate) mod structs;

use crate::{quiet, routine, runtime};
use offload_kernels_gen::syntax::{Errors, hidden, mentions};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{FnArg, Item, Signature, parse_quote};

fn marker() -> Ident {
    Ident::new("OffloadMarker", Span::call_site())
}

/// Code that builds only if the real `function` takes and gives what `signature` says.
fn has_signature(function: TokenStream, signature: &Signature) -> TokenStream {
    let (runtime, result) = (runtime(), routine::result(signature));
    let types = signature.inputs.iter().map(|input| match input {
        FnArg::Receiver(it) => &it.ty,
        FnArg::Typed(it) => &it.ty,
    });
    let is_opaque = mentions(result.clone(), &|it| it == "impl");
    let result = if is_opaque { quote!(_) } else { result };
    quote!(if false {
        #runtime::never();
        let _: #result = #function(#(#runtime::any::<#types>()),*);
    })
}

/// The companion of the function of this name that is in scope.
fn function(function: &mut syn::ItemFn, errors: &mut Errors) -> TokenStream {
    let (runtime, name) = (runtime(), &function.sig.ident);
    let real = hidden("real", name.span());
    let check = has_signature(real.to_token_stream(), &routine::with_named_types(&function.sig));
    let identity = quote!({ let #real = #name; #check #runtime::type_of(&#real) });
    function.vis = parse_quote!(pub);
    routine::companion(function, identity, errors)
}

pub(crate) fn expand(file: syn::File) -> TokenStream {
    let mut errors = Errors::default();
    // What loops must have in scope, and the impls that they find anywhere.
    let (mut named, mut impls) = (TokenStream::new(), TokenStream::new());
    for mut item in file.items {
        match &mut item {
            Item::Struct(it) => impls.extend(structs::expand(it, &mut errors)),
            Item::Impl(it) if it.trait_.is_some() => {
                impls.extend(operators::expand(it, &mut errors))
            }
            Item::Impl(it) => named.extend(methods::expand(it, &mut errors)),
            Item::Fn(it) => named.extend(function(it, &mut errors)),
            other => errors.at(
                other,
                "`remote!` describes structs, `impl`s and functions",
                "move this item out of it",
            ),
        }
    }
    let (quiet, marker, errors) = (quiet(), marker(), errors.into_tokens());
    quote!(#named #quiet const _: () = { pub enum #marker {} #impls }; #errors)
}
