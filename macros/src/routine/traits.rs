//! A trait of the user's that is a routine, its impls, and its trait objects.

use super::{
    Answer, answer, hiding, member, sibling,
    signatures::{has_built_in_name, mentions, of_method, result},
};
use crate::{quiet, runtime};
use offload_kernels_gen::{
    builtins,
    syntax::{Errors, hidden},
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use syn::{
    FnArg, GenericParam, ImplItem, ItemImpl, ItemTrait, PathArguments, Signature, TraitItem, Type,
    TypeParamBound, Visibility, ext::IdentExt, parse_quote,
};

/// The function of each impl that tells whether its type hides a method. An impl that is not marked
/// lacks it, so it cannot pass off a default method as its own, and rustc's error quotes its name.
fn mark() -> Ident {
    Ident::new("this_impl_needs_the_offload_routine_attribute", Span::call_site())
}

/// A name that only the item with these `tokens` at `span` gets.
pub(crate) fn unique(kind: &str, span: Span, tokens: &impl ToTokens) -> Ident {
    let at = span.unwrap();
    let place = (at.file(), at.line(), at.column(), tokens.to_token_stream().to_string());
    format_ident!(
        "__offload_{kind}_{:x}",
        BuildHasherDefault::<DefaultHasher>::default().hash_one(place)
    )
}

fn is_generic(signature: &Signature) -> bool {
    let is_lifetime = |it: &GenericParam| matches!(it, GenericParam::Lifetime(_));
    !signature.generics.params.iter().all(is_lifetime)
        || mentions(signature.to_token_stream(), &|it| it == "impl")
}

fn signatures(declaration: &ItemTrait) -> impl Iterator<Item = &Signature> {
    declaration
        .items
        .iter()
        .filter_map(|item| if let TraitItem::Fn(it) = item { Some(&it.sig) } else { None })
}

/// The methods that a `dyn` of the trait has, if its declaration shows that there can be one.
fn object_methods(declaration: &ItemTrait) -> Option<Vec<&Signature>> {
    let is_harmless = |bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(it) => it.path.segments.last().is_some_and(|last| {
            ["Any", "Debug", "Display", "Send", "Sync", "Unpin"]
                .iter()
                .any(|name| last.ident == name)
        }),
        _ => true,
    };
    let names_self = |tokens: TokenStream| mentions(tokens, &|it| it == "Self");
    let is_dispatched = |signature: &&Signature| {
        let mut types = signature.inputs.iter().filter(|it| matches!(it, FnArg::Typed(_)));
        signature.receiver().is_some_and(|it| it.reference.is_some())
            && !(is_generic(signature)
                || signature.asyncness.is_some()
                || signature.generics.where_clause.is_some())
            && !(names_self(result(signature)) || types.any(|it| names_self(it.to_token_stream())))
    };
    let is_for_sized = |it: &&Signature| {
        it.generics.where_clause.to_token_stream().to_string().contains("Self : Sized")
    };
    let is_compatible = declaration.supertraits.iter().all(is_harmless)
        && !names_self(declaration.generics.to_token_stream())
        && !names_self(declaration.generics.where_clause.to_token_stream())
        && declaration.items.iter().all(|item| matches!(item, TraitItem::Fn(_)))
        && signatures(declaration).all(|it| is_dispatched(&it) || is_for_sized(&it));
    is_compatible.then(|| signatures(declaration).filter(is_dispatched).collect())
}

/// The impls through which a loop captures a `dyn` of the trait, and probes its methods.
fn object(declaration: &ItemTrait, methods: &[&Signature]) -> TokenStream {
    let (runtime, quiet, name) = (runtime(), quiet(), &declaration.ident);
    let (generics, arguments, bounds) = declaration.generics.split_for_impl();
    let siblings = methods.iter().map(|it| sibling(it, &parse_quote!(pub), Answer::Dynamic, false));
    let objects =
        [quote!(), quote!(+ Send), quote!(+ Sync), quote!(+ Send + Sync)].map(|markers| {
            quote! {
                impl #generics #runtime::Object for dyn #name #arguments #markers + '_ #bounds {
                    type Methods = OffloadMethods #arguments;

                    fn behind(&self) -> #runtime::Behind {
                        <Self as #name #arguments>::__offload_behind(self)
                    }
                }
            }
        });
    quote! {
        #quiet
        const _: () = {
            pub struct OffloadMethods #generics (*const dyn #name #arguments) #bounds;
            impl #generics OffloadMethods #arguments #bounds { #(#siblings)* }
            #(#objects)*
        };
    }
}

/// The body of the function that lists an impl's routines for a trait object.
fn listed(declaration: &ItemTrait, methods: &[&Signature]) -> TokenStream {
    let (runtime, own, (_, arguments, _)) =
        (runtime(), &declaration.ident, declaration.generics.split_for_impl());
    let each = methods.iter().map(|signature| {
        let (name, slot) = (signature.ident.unraw().to_string(), hidden("slot", Span::call_site()));
        let count = if has_built_in_name(&signature.ident) { 1 } else { signature.inputs.len() };
        let (sibling, values) = (format_ident!("{}", builtins::sibling(&name)), vec![quote!(#runtime::any()); count]);
        let unsafety = signature.unsafety;
        quote!({
            let #slot = #runtime::Slot::NEW;
            if false { #runtime::never(); #unsafety { #slot.call(<Self as #own #arguments>::#sibling(#(#values),*), ()) }; }
            #runtime::method(#name, #slot.callee())
        })
    });
    quote!(::std::vec![#(#each),*])
}

/// A macro with the trait's own name, so that one `use` imports both. It tells an impl the methods' names.
fn companion(declaration: &ItemTrait) -> TokenStream {
    let (name, visibility, quiet) = (&declaration.ident, &declaration.vis, quiet());
    let has_parameters = declaration.generics.type_params().next().is_some();
    let (generic, plain): (Vec<_>, Vec<_>) =
        signatures(declaration).partition(|it| has_parameters || is_generic(it));
    let [generic, plain] = [generic, plain].map(|list| list.into_iter().map(|it| &it.ident));
    let unique = unique("methods", name.span(), declaration);
    let export = matches!(visibility, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    quote! {
        #[doc(hidden)] #quiet #export
        macro_rules! #unique {
            ([$($then:tt)*] $($rest:tt)*) => { $($then)*!([#(#plain),*] [#(#generic),*] $($rest)*) };
        }
        #[doc(hidden)] #quiet
        #visibility use #unique as #name;
    }
}

/// Adds siblings to a trait, and returns what stands beside it.
pub(super) fn declare(declaration: &mut ItemTrait, errors: &mut Errors) -> TokenStream {
    let (runtime, quiet, mark, written) = (runtime(), quiet(), mark(), declaration.clone());
    let (own, (_, arguments, _)) = (&written.ident, written.generics.split_for_impl());
    let siblings = declaration.items.iter_mut().filter_map(|item| {
        let TraitItem::Fn(function) = item else { return None };
        let (signature, name) = (of_method(&function.sig), function.sig.ident.unraw().to_string());
        let is_hidden = quote!(<Self as #own #arguments>::#mark(#name));
        let answer =
            function.default.as_mut().map(|body| answer(&signature, body, &is_hidden, errors));
        Some(sibling(&signature, &Visibility::Inherited, answer.unwrap_or(Answer::Open), true))
    });
    let siblings: TokenStream = siblings.collect();
    let methods = object_methods(&written);
    let listed = listed(&written, methods.as_deref().unwrap_or_default());
    declaration.items.push(TraitItem::Verbatim(quote! {
        #siblings
        #[doc(hidden)]
        fn #mark(_: &str) -> bool where Self: ::core::marker::Sized;
        #[doc(hidden)] #quiet
        fn __offload_methods() -> ::std::vec::Vec<#runtime::Impl> where Self: ::core::marker::Sized { #listed }
        #[doc(hidden)] #quiet
        fn __offload_behind(&self) -> #runtime::Behind { #runtime::Behind::opaque(self) }
    }));
    let (companion, object) = (companion(&written), methods.map(|it| object(&written, &it)));
    quote!(#companion #object)
}

/// Adds siblings to the impl of such a trait, and returns what stands beside it.
pub(super) fn implement(block: &mut ItemImpl, errors: &mut Errors) -> TokenStream {
    let apart = unique("hidden", block.impl_token.span, block);
    let Some((_, path, _)) = &block.trait_ else { return quote!() };
    let (runtime, quiet, mark, generics, ty) =
        (runtime(), quiet(), mark(), &block.generics, &block.self_ty);
    let is_sized = !matches!(**ty, Type::Slice(_) | Type::TraitObject(_))
        && !generics.to_token_stream().to_string().contains('?');
    let siblings = block.items.iter_mut().filter_map(|item| {
        let ImplItem::Fn(function) = item else { return None };
        let name = function.sig.ident.unraw().to_string();
        let is_hidden =
            if is_sized { quote!(<Self as #path>::#mark(#name)) } else { quote!(false) };
        Some(member(function, &is_hidden, errors))
    });
    let siblings: TokenStream = siblings.collect();
    let mut companion = path.clone();
    companion.segments.iter_mut().for_each(|segment| segment.arguments = PathArguments::None);
    let name = hidden("name", Span::call_site());
    let behind = is_sized.then(|| quote! {
        #quiet
        fn __offload_behind(&self) -> #runtime::Behind {
            #runtime::Captured::<Self>::of().field().behind(self, <Self as #path>::__offload_methods)
        }
    });
    let mut is_hidden =
        quote!(#runtime::is_hidden(&#companion!([#runtime::hidden_methods] #generics, #ty), #name));
    // Within the impl, its trait would be in scope even in a module.
    let beside = hiding::is_closed(generics, ty).then(|| {
        let body = std::mem::replace(&mut is_hidden, quote!(#apart(#name)));
        quote!(#quiet fn #apart(#name: &str) -> bool { #body })
    });
    block.items.push(ImplItem::Verbatim(
        quote!(#siblings #behind #quiet fn #mark(#name: &str) -> bool { #is_hidden }),
    ));
    quote!(#beside)
}
