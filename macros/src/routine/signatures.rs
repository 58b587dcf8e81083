//! The signatures from which a routine's sibling and typed copy are made.

pub(crate) use offload_kernels_gen::syntax::mentions;
use offload_kernels_gen::{builtins::Method, syntax::spelled};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use std::mem::take;
use syn::{
    GenericParam, PathArguments, ReturnType, Signature, Token, Type, TypeParamBound,
    WherePredicate, ext::IdentExt, parse_quote, punctuated::Punctuated, visit_mut::VisitMut,
};

pub(super) fn has_built_in_name(name: &Ident) -> bool {
    Method::named(&name.unraw().to_string()).is_some()
}

/// Takes `?Sized` from each parameter that may be bounded by a marked trait, whose siblings need a size.
fn make_sized(generics: &mut syn::Generics) {
    const STANDARD: [&str; 12] = [
        "AsMut",
        "AsRef",
        "Debug",
        "Fn",
        "FnMut",
        "Index",
        "IndexMut",
        "PartialEq",
        "PartialOrd",
        "Send",
        "Sized",
        "Sync",
    ];
    let is_own = |bound: &TypeParamBound| matches!(bound, TypeParamBound::Trait(it) if it.path.segments.last().is_some_and(|last| STANDARD.iter().all(|name| last.ident != name)));
    let is_maybe = |bound: &TypeParamBound| matches!(bound, TypeParamBound::Trait(it) if matches!(it.modifier, syn::TraitBoundModifier::Maybe(_)));
    let inline = generics.params.iter_mut().filter_map(|parameter| match parameter {
        GenericParam::Type(it) => Some((it.ident.to_string(), &mut it.bounds)),
        _ => None,
    });
    let predicates = generics.where_clause.iter_mut().flat_map(|it| &mut it.predicates);
    let apart = predicates.filter_map(|predicate| match predicate {
        WherePredicate::Type(it) => Some((spelled(&it.bounded_ty), &mut it.bounds)),
        _ => None,
    });
    let all: Vec<_> = inline.chain(apart).collect();
    let own: Vec<_> =
        all.iter().filter(|it| it.1.iter().any(is_own)).map(|it| it.0.clone()).collect();
    for (_, bounds) in all.into_iter().filter(|it| own.contains(&it.0)) {
        *bounds = take(bounds).into_iter().filter(|it| !is_maybe(it)).collect();
    }
}

/// The signature with each `impl Trait` parameter given a name, so that a `let` can have its type.
pub(crate) fn with_named_types(signature: &Signature) -> Signature {
    struct Namer(Vec<GenericParam>);
    impl VisitMut for Namer {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            syn::visit_mut::visit_type_mut(self, ty);
            if let Type::ImplTrait(anonymous) = ty {
                let (name, bounds) =
                    (quote::format_ident!("OffloadParameter{}", self.0.len()), &anonymous.bounds);
                self.0.push(parse_quote!(#name: #bounds));
                *ty = parse_quote!(#name);
            }
        }
    }
    let (mut signature, mut namer) = (signature.clone(), Namer(Vec::new()));
    signature.inputs.iter_mut().for_each(|input| namer.visit_fn_arg_mut(input));
    signature.generics.params.extend(namer.0);
    make_sized(&mut signature.generics);
    signature
}

/// The signature with a function pointer for each closure, whose type no description depends on.
fn without_closure_types(signature: &Signature) -> Signature {
    struct Pointers(Vec<(Type, Type)>);
    impl VisitMut for Pointers {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match self.0.iter().find(|(name, _)| spelled(name) == spelled(ty)) {
                Some((_, pointer)) => *ty = pointer.clone(),
                None => syn::visit_mut::visit_type_mut(self, ty),
            }
        }
    }
    let (mut signature, mut pointers) = (with_named_types(signature), Pointers(Vec::new()));
    let mut is_closure = |ty: Type, bounds: &Punctuated<TypeParamBound, Token![+]>| {
        let call = bounds.iter().find_map(|bound| match bound {
            TypeParamBound::Trait(it)
                if let PathArguments::Parenthesized(call) = &it.path.segments.last()?.arguments =>
            {
                Some(call)
            }
            _ => None,
        });
        pointers.0.extend(call.map(|call| (ty, parse_quote!(fn #call))));
        call.is_some()
    };
    let generics = &mut signature.generics;
    for parameter in generics.type_params() {
        let name = &parameter.ident;
        is_closure(parse_quote!(#name), &parameter.bounds);
    }
    if let Some(clause) = &mut generics.where_clause {
        clause.predicates = take(&mut clause.predicates).into_iter().filter(|it| !matches!(it, WherePredicate::Type(it) if is_closure(it.bounded_ty.clone(), &it.bounds))).collect();
    }
    let is_replaced = |it: &GenericParam| matches!(it, GenericParam::Type(it) if pointers.0.iter().any(|(name, _)| it.ident == spelled(name)));
    generics.params =
        take(&mut generics.params).into_iter().filter(|it| !is_replaced(it)).collect();
    pointers.visit_signature_mut(&mut signature);
    signature
}

/// The signature from which a method's sibling and typed copy are made.
pub(crate) fn of_method(signature: &Signature) -> Signature {
    match has_built_in_name(&signature.ident) {
        true => without_closure_types(signature),
        false => with_named_types(signature),
    }
}

pub(crate) fn result(signature: &Signature) -> TokenStream {
    match &signature.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    }
}

/// The arguments that the sibling of a routine with a built-in's name must be told, unless the
/// result shows all of its generic parameters. `is_opaque` says that the result shows none.
pub(super) fn awaited(signature: &Signature, is_opaque: bool) -> Option<TokenStream> {
    let (runtime, generics) = (crate::runtime(), &signature.generics);
    let types = generics.type_params().map(|it| &it.ident);
    let open: Vec<_> = (types.chain(generics.const_params().map(|it| &it.ident)))
        .filter(|&name| is_opaque || !mentions(result(signature), &|it| it == name))
        .collect();
    open.first()?;
    let (mut wanted, mut shown) = (quote!(#runtime::Ignored), TokenStream::new());
    for input in &signature.inputs {
        let syn::FnArg::Typed(syn::PatType { ty, .. }) = input else { continue };
        // A function pointer stands for a closure, whose type is another.
        if mentions(quote!(#ty), &|it| open.contains(&it))
            && !mentions(quote!(#ty), &|it| it == "fn")
        {
            wanted = quote!((#runtime::Slot<#ty>, #wanted));
            shown.extend(quote!(#ty));
        } else {
            wanted = quote!((#runtime::Ignored, #wanted));
        }
    }
    // A bound such as `Iterator<Item = T>` shows one too.
    shown.extend(generics.type_params().map(|it| it.bounds.to_token_stream()));
    for predicate in generics.where_clause.iter().flat_map(|it| &it.predicates) {
        if let WherePredicate::Type(it) = predicate {
            it.bounds.to_tokens(&mut shown);
        }
    }
    let are_shown = open.iter().all(|&name| mentions(shown.clone(), &|it| it == name));
    Some(if are_shown { wanted } else { quote!(#runtime::Uninferred) })
}
