//! A trait of the user's that is a routine, its impls, and its trait objects.

use super::{
    Answer, answer, hiding, member, sibling,
    signatures::{has_built_in_name, mentions, of_method, result},
};
use crate::{quiet, runtime};
use offload_kernels_gen::{
    builtins,
    syntax::{Errors, hidden, spelled},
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

/// How deep supertraits are followed. Traits of one name in several modules can seem to form a circle.
const DEEPEST_SUPERTRAITS: usize = 6;

/// The supertraits that are routines, if the program's source shows that none forbids a `dyn` of the trait.
fn marked_supertraits(declaration: &ItemTrait, depth: usize) -> Option<Vec<&syn::Path>> {
    let mut marked = Vec::new();
    for bound in &declaration.supertraits {
        let TypeParamBound::Trait(syn::TraitBound { path, .. }) = bound else { continue };
        let name = path.segments.last()?.ident.to_string();
        if ["Any", "Debug", "Display", "Send", "Sync", "Unpin"].contains(&&*name) {
            continue;
        }
        (!mentions(path.to_token_stream(), &|it| it == "Self")).then_some(())?;
        let sources = crate::sources::traits_named(&name);
        let mut has_methods = sources.first()?.1;
        for (source, is_marked) in sources {
            let other: ItemTrait = syn::parse_str(source).ok()?;
            object_methods(&other, depth.checked_sub(1)?)?;
            // A type that is less visible could not stand in the impls for the object.
            let is_visible = matches!(other.vis, Visibility::Public(_))
                || spelled(&other.vis) == spelled(&declaration.vis);
            has_methods &= is_marked && is_visible;
        }
        marked.extend(has_methods.then_some(path));
    }
    Some(marked)
}

/// The methods that a `dyn` of the trait has, if its declaration shows that there can be one.
fn object_methods(declaration: &ItemTrait, depth: usize) -> Option<Vec<&Signature>> {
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
    let is_compatible = marked_supertraits(declaration, depth).is_some()
        && !names_self(declaration.generics.to_token_stream())
        && !names_self(declaration.generics.where_clause.to_token_stream())
        && declaration.items.iter().all(|item| matches!(item, TraitItem::Fn(_)))
        && signatures(declaration).all(|it| is_dispatched(&it) || is_for_sized(&it));
    is_compatible.then(|| signatures(declaration).filter(is_dispatched).collect())
}

/// The impls through which a loop captures a `dyn` of the trait, and probes its methods.
fn object(
    declaration: &ItemTrait,
    methods: &[&Signature],
    supertraits: &[&syn::Path],
) -> TokenStream {
    let (runtime, quiet, name) = (runtime(), quiet(), &declaration.ident);
    let (generics, arguments, bounds) = declaration.generics.split_for_impl();
    let siblings = methods.iter().map(|it| sibling(it, &parse_quote!(pub), Answer::Dynamic, false));
    // The siblings of each trait deref to those of the next.
    let inherited = supertraits.iter().fold(
        quote!(OffloadNext),
        |next, path| quote!(<dyn #path as #runtime::Object>::Methods<#next>),
    );
    let own = declaration.generics.params.iter().map(|parameter| match parameter {
        GenericParam::Lifetime(it) => it.lifetime.to_token_stream(),
        GenericParam::Type(syn::TypeParam { ident, .. })
        | GenericParam::Const(syn::ConstParam { ident, .. }) => quote!(#ident),
    });
    let (own, mut linked) = (quote!(#(#own,)*), declaration.generics.clone());
    linked.params.push(parse_quote!(OffloadNext));
    let (linked, _, _) = linked.split_for_impl();
    let objects =
        [quote!(), quote!(+ Send), quote!(+ Sync), quote!(+ Send + Sync)].map(|markers| {
            quote! {
                impl #generics #runtime::Object for dyn #name #arguments #markers + '_ #bounds {
                    type Methods<OffloadNext> = OffloadMethods<#own #inherited>;

                    fn behind(&self) -> #runtime::Behind {
                        <Self as #name #arguments>::__offload_behind(self)
                    }
                }
            }
        });
    quote! {
        #quiet
        const _: () = {
            pub struct OffloadMethods #linked (*const dyn #name #arguments, OffloadNext) #bounds;
            impl #linked OffloadMethods<#own OffloadNext> #bounds { #(#siblings)* }
            impl #linked ::core::ops::Deref for OffloadMethods<#own OffloadNext> #bounds {
                type Target = OffloadNext;
                fn deref(&self) -> &OffloadNext { &self.1 }
            }
            impl #linked ::core::ops::DerefMut for OffloadMethods<#own OffloadNext> #bounds {
                fn deref_mut(&mut self) -> &mut OffloadNext { &mut self.1 }
            }
            #(#objects)*
        };
    }
}

/// The body of the function that lists an impl's routines for a trait object.
fn listed(
    declaration: &ItemTrait,
    methods: &[&Signature],
    supertraits: &[&syn::Path],
) -> TokenStream {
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
    let all = hidden("all", Span::call_site());
    quote!(let mut #all = ::std::vec![#(#each),*]; #(#all.extend(<Self as #supertraits>::__offload_methods());)* #all)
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
    let methods = object_methods(&written, DEEPEST_SUPERTRAITS);
    let supertraits = marked_supertraits(&written, DEEPEST_SUPERTRAITS).unwrap_or_default();
    let listed = listed(&written, methods.as_deref().unwrap_or_default(), &supertraits);
    declaration.items.push(TraitItem::Verbatim(quote! {
        #siblings
        #[doc(hidden)]
        fn #mark(_: &str) -> bool where Self: ::core::marker::Sized;
        #[doc(hidden)] #quiet
        fn __offload_methods() -> ::std::vec::Vec<#runtime::Impl> where Self: ::core::marker::Sized { #listed }
        #[doc(hidden)] #quiet
        fn __offload_behind(&self) -> #runtime::Behind { #runtime::Behind::opaque(self) }
    }));
    let (companion, object) =
        (companion(&written), methods.map(|it| object(&written, &it, &supertraits)));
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
