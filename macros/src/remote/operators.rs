//! Another crate's impls of the traits of `std`, as impls of the runtime's `RemoteOperator`.

use super::{has_signature, marker};
use crate::{routine, runtime};
use offload_kernels_gen::syntax::Errors;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{FnArg, GenericArgument, ImplItem, ItemImpl, PathArguments, Type, parse_quote};

/// The operations that `method` of the trait `name` stands for, or else what to do about it.
fn operations(name: &str, method: &str, argument: &Type) -> Result<Vec<String>, &'static str> {
    let one = |name: &str| Ok(vec![name.to_owned()]);
    match (name, method, argument) {
        _ if routine::BINARY.contains(&name) => one(name),
        _ if name.ends_with("Assign") => Err("leave it out: `a += b` is taken to be `a = a + b`"),
        ("Neg" | "Not" | "From" | "Default" | "Deref" | "DerefMut", ..) => one(name),
        ("Zero", "zero", _) | ("One", "one", _) => one(name),
        ("Zero", "is_zero", _) => one("IsZero"),
        ("PartialEq", "eq", _) => Ok(vec!["Eq".into(), "Ne".into()]),
        ("PartialOrd", "partial_cmp", _) => one("PartialCmp"),
        ("Sum" | "Product", _, Type::Reference(_)) => one(&format!("{name}OfReferences")),
        ("Sum" | "Product", ..) => one(name),
        ("Index" | "IndexMut", ..) => match &*argument.to_token_stream().to_string() {
            "usize" => one(name),
            "(usize, usize)" | "(usize , usize)" => one(&format!("Pair{name}")),
            _ => Err("a subscript can be a `usize` or a `(usize, usize)`"),
        },
        _ => Err("describe a method of another trait in an `impl` that names no trait"),
    }
}

pub(super) fn expand(block: &mut ItemImpl, errors: &mut Errors) -> TokenStream {
    let written = block.clone();
    let Some((_, path, _)) = &written.trait_ else { return quote!() };
    let Some(named) = path.segments.last() else { return quote!() };
    let (runtime, marker, name) = (runtime(), marker(), named.ident.to_string());
    let (left, (generics, _, bounds)) = (&written.self_ty, written.generics.split_for_impl());
    let argument: Type = match &named.arguments {
        PathArguments::AngleBracketed(it)
            if let Some(GenericArgument::Type(ty)) = it.args.first() =>
        {
            ty.clone()
        }
        _ => parse_quote!(Self),
    };
    let has_right =
        routine::BINARY.contains(&&*name) || ["PartialEq", "PartialOrd", "From"].contains(&&*name);
    let right = if has_right { quote!(#argument) } else { quote!(()) };
    let associated = written.items.iter().find_map(|item| match item {
        ImplItem::Type(it) => Some(it.ty.to_token_stream()),
        _ => None,
    });
    let associated = match &*name {
        "IndexMut" => quote!(<Self as ::core::ops::Index<#argument>>::Output),
        "DerefMut" => quote!(<Self as ::core::ops::Deref>::Target),
        _ => associated.unwrap_or(quote!(())),
    };
    let mut impls = TokenStream::new();
    for item in block.items.iter_mut().filter(|it| !matches!(it, ImplItem::Type(_))) {
        let ImplItem::Fn(function) = item else {
            errors.at(
                item,
                "a remote `impl` of a trait holds types and whole functions",
                "give it a body",
            );
            continue;
        };
        let (mut signature, method) = (function.sig.clone(), function.sig.ident.clone());
        let operations = match operations(&name, &method.to_string(), &argument) {
            Ok(operations) => operations,
            Err(help) => {
                errors.at(&method, format!("`{method}` of `{name}` cannot be described"), help);
                continue;
            }
        };
        // The linker follows the iterator that is handed in, whatever its type.
        if let ("Sum" | "Product", Some(FnArg::Typed(items))) =
            (&*name, signature.inputs.first_mut())
        {
            *items.ty = parse_quote!(::core::iter::Empty<#argument>);
        }
        let check = has_signature(quote!(<Self as #path>::#method), &signature);
        let describer = routine::describer(&signature, &mut function.block, &quote!(false), errors);
        let operations = operations.iter().map(|it| format_ident!("{it}"));
        impls.extend(quote! {#(
            impl #generics #runtime::RemoteOperator<#marker, #runtime::op::#operations, #right> for #left #bounds {
                type Output = #associated;
                type Target = #associated;

                #[inline]
                fn fact() -> #runtime::Fact {
                    #check
                    #runtime::Fact::Routine(#runtime::describer(#describer))
                }
            }
        )*});
    }
    impls
}
