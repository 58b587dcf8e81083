//! The procedural macros of `offload`. Use them through that crate.

mod choices;
mod closures;
mod conditions;
mod derive;
mod grouping;
mod heads;
mod hooks;
mod host;
mod launch;
mod offers;
mod probes;
mod profile;
mod region;
mod remote;
mod routine;
mod sources;
mod spellings;
mod survey;

use offload_kernels_gen::syntax::{Directive, Errors, Target};
use proc_macro::TokenStream;
use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Ident, Span};
use quote::{ToTokens, quote};
use syn::{DeriveInput, Item, parse_macro_input};

/// The path of the runtime crate, under whatever name the user depends on it.
fn runtime_crate() -> proc_macro2::TokenStream {
    let name = match crate_name("offload-rs") {
        Ok(FoundCrate::Name(renamed)) if renamed != "offload_rs" => renamed,
        _ => "offload".into(),
    };
    let name = Ident::new(&name, Span::call_site());
    quote!(::#name)
}

/// The path of the one module through which generated code reaches the runtime.
fn runtime() -> proc_macro2::TokenStream {
    let runtime = runtime_crate();
    quote!(#runtime::__private)
}

/// Lints that the copies of the user's code would only repeat, or that are about our own code.
fn quiet() -> proc_macro2::TokenStream {
    quote! {
        #[allow(
            warnings, unused, unreachable_code, arithmetic_overflow, unconditional_panic, overflowing_literals,
            dangerous_implicit_autorefs, invalid_reference_casting,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}

// rustdoc would add any text here to that of the re-exports, where the examples can run.
#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn offload(clauses: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let clauses = grouping::kept(clauses.into());
    let Ok(mut parsed) = syn::parse2::<Item>(grouping::kept(item.clone().into())) else {
        // rustc has more to say about code that does not parse than we do.
        return item;
    };
    let krate = runtime_crate();
    if let Some(both) = conditions::decided(&mut parsed, quote!(#[#krate::offload(#clauses)])) {
        return both.into();
    }
    let is_routine =
        Directive::parse(clauses.clone(), &mut Errors::default()).target == Target::Routine;
    let mut companions = quote!();
    match &mut parsed {
        Item::Fn(_) | Item::Impl(_) | Item::Trait(_) | Item::Mod(_) if is_routine => {
            Directive::parse(clauses, &mut errors);
            companions = routine::expand(&mut parsed, &mut errors);
        }
        Item::Fn(function) => {
            host::expand_marked(
                clauses,
                &mut function.attrs,
                &function.sig,
                &mut function.block,
                &mut errors,
            );
        }
        Item::Impl(_) | Item::Trait(_) | Item::Mod(syn::ItemMod { content: Some(_), .. }) => {
            if !host::only_marks(&clauses) {
                let help = "write `#[offload]` or `#[offload(data)]` here, and the clauses on a loop or a `fn`";
                errors.at(
                    &clauses,
                    "these clauses do not apply to a whole `impl`, `trait` or `mod`",
                    help,
                );
            }
            host::expand_members(&mut parsed, &mut errors);
        }
        _ => errors.between(
            (Span::call_site(), Span::call_site()),
            "`#[offload]` cannot stand on this item",
            "put it on a `fn`, an `impl` or an inline `mod`; for a type, write `#[derive(offload::DeviceCopy)]`",
        ),
    }
    [parsed.into_token_stream(), companions, errors.into_tokens()]
        .into_iter()
        .collect::<proc_macro2::TokenStream>()
        .into()
}

#[allow(missing_docs)]
#[proc_macro_derive(DeviceCopy)]
pub fn device_copy(input: TokenStream) -> TokenStream {
    derive::device_copy(parse_macro_input!(input as DeriveInput))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

#[allow(missing_docs)]
#[proc_macro_derive(DeviceData)]
pub fn device_data(input: TokenStream) -> TokenStream {
    derive::device_data(parse_macro_input!(input as DeriveInput))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

#[allow(missing_docs)]
#[proc_macro]
pub fn remote(items: TokenStream) -> TokenStream {
    syn::parse2(grouping::kept(items.into()))
        .map_or_else(syn::Error::into_compile_error, remote::expand)
        .into()
}

/// For generated code alone: which methods of a marked trait a type hides.
#[doc(hidden)]
#[proc_macro]
pub fn hidden_methods(input: TokenStream) -> TokenStream {
    parse_macro_input!(input as routine::hiding::Question).answer().into()
}

/// For the runtime alone: the traits through which built-in types answer the typed copy's probes.
#[doc(hidden)]
#[proc_macro]
pub fn probe_traits(_: TokenStream) -> TokenStream {
    probes::traits().into()
}
