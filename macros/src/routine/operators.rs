//! An impl of a trait of `std` or `num_traits` as a routine.
//!
//! No sibling can be added to it, so an impl of the runtime's `Operator` stands beside it.

use super::{describer, hiding, signatures::has_built_in_name, subscripts};
use crate::{quiet, runtime};
use offload_kernels_gen::{syntax::Errors, types::Scalar};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{FnArg, GenericArgument, ImplItem, ItemImpl, PathArguments, Type, parse_quote};

pub(crate) const BINARY: [&str; 10] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr"];

/// The module of the trait `name`.
fn home(name: &str) -> Option<TokenStream> {
    let runtime = runtime();
    Some(match name {
        _ if BINARY.contains(&name.strip_suffix("Assign").unwrap_or(name)) => quote!(::core::ops),
        "Neg" | "Not" | "Index" | "IndexMut" | "Deref" | "DerefMut" => quote!(::core::ops),
        "PartialEq" | "PartialOrd" | "Ord" => quote!(::core::cmp),
        "Clone" => quote!(::core::clone),
        "Default" => quote!(::core::default),
        "From" | "Into" => quote!(::core::convert),
        "Iterator" | "IntoIterator" | "Sum" | "Product" => quote!(::core::iter),
        "Zero" | "One" => quote!(#runtime::num_traits),
        _ => return None,
    })
}

/// Whether the impl is spelt as one of such a trait. `expand` has rustc prove that it is.
pub(super) fn is_standard(block: &ItemImpl) -> bool {
    let Some((_, path, _)) = &block.trait_ else { return false };
    let names: Vec<_> = path.segments.iter().map(|it| it.ident.to_string()).collect();
    let (first, last) = (names[0].as_str(), names[names.len() - 1].as_str());
    // The orphan rule would forbid these, so the trait is the user's own.
    let is_for_number = Scalar::named(&block.self_ty.to_token_stream().to_string()).is_some();
    let has_is_zero =
        block.items.iter().any(|it| matches!(it, ImplItem::Fn(it) if it.sig.ident == "is_zero"));
    match last {
        _ if ["self", "crate", "super"].contains(&first) => false,
        "Zero" => has_is_zero && !is_for_number,
        "One" => !is_for_number,
        _ => home(last).is_some(),
    }
}

/// The operations that the function `method` of the trait `name` stands for.
fn operations(name: &str, method: &str, has_ne: bool, of_references: bool) -> Option<Vec<String>> {
    let names: &[&str] = match (name, method) {
        ("PartialEq", "eq") if has_ne => &["Eq"],
        ("PartialEq", "eq") => &["Eq", "Ne"],
        ("PartialEq", _) => &["Ne", "OwnNe"],
        ("PartialOrd", "partial_cmp") => &["PartialCmp"],
        ("Ord", "cmp") => &["Cmp"],
        ("PartialOrd" | "Ord" | "Into" | "IntoIterator", _) => return None,
        ("Zero", "is_zero") => &["IsZero"],
        ("Iterator", "next") => &["Next"],
        // A kernel would run the default in the place of these.
        ("Iterator", _)
            if has_built_in_name(&format_ident!("{method}")) || method == "try_fold" =>
        {
            return None;
        }
        ("One", "is_one") => return None,
        ("Iterator", _) | (_, "clone_from" | "set_zero" | "set_one") => &[],
        ("Sum" | "Product", _) if of_references => {
            return Some(vec![format!("{name}OfReferences")]);
        }
        _ => &[name],
    };
    Some(names.iter().map(|it| it.to_string()).collect())
}

/// The impls that stand beside `block`.
pub(super) fn expand(block: &mut ItemImpl, errors: &mut Errors) -> TokenStream {
    let written = block.clone();
    let Some((path, named)) =
        written.trait_.as_ref().and_then(|(_, path, _)| Some((path, path.segments.last()?)))
    else {
        return quote!();
    };
    let (runtime, quiet, name) = (runtime(), quiet(), named.ident.to_string());
    let (generics, bounds, left) =
        (&written.generics, &written.generics.where_clause, &written.self_ty);
    let argument: Type = match &named.arguments {
        PathArguments::AngleBracketed(given)
            if let Some(GenericArgument::Type(ty)) = given.args.first() =>
        {
            ty.clone()
        }
        _ => parse_quote!(Self),
    };
    let is_binary = BINARY.contains(&name.strip_suffix("Assign").unwrap_or(&name));
    let right = if is_binary || ["PartialEq", "PartialOrd", "From"].contains(&&*name) {
        quote!(#argument)
    } else {
        quote!(())
    };
    let associated = |wanted: &str| {
        let found = written.items.iter().find_map(|item| match item {
            ImplItem::Type(it) if it.ident == wanted => Some(it.ty.to_token_stream()),
            _ => None,
        });
        found.unwrap_or(quote!(()))
    };
    let (output, item) = (associated("Output"), associated("Item"));
    let target = if name == "DerefMut" {
        quote!(<Self as ::core::ops::Deref>::Target)
    } else {
        associated("Target")
    };
    let has_ne =
        written.items.iter().any(|it| matches!(it, ImplItem::Fn(it) if it.sig.ident == "ne"));
    let home = home(&name);
    let mut beside = TokenStream::new();
    for function in block
        .items
        .iter_mut()
        .filter_map(|it| if let ImplItem::Fn(it) = it { Some(it) } else { None })
    {
        let (mut signature, method) = (function.sig.clone(), function.sig.ident.clone());
        let Some(operations) =
            operations(&name, &method.to_string(), has_ne, matches!(argument, Type::Reference(_)))
        else {
            let help = match &*name {
                "Into" => "implement `From` instead",
                "IntoIterator" => {
                    "give the type a method of its own that returns the iterator, and call that in loops"
                }
                _ => "remove this method, so that the trait's default applies",
            };
            errors.at(&method, format!("`{method}` of `{name}` cannot be a routine"), help);
            continue;
        };
        let mut turbofish = quote!();
        match &*name {
            _ if operations.is_empty() => continue,
            "Index" | "IndexMut" => {
                signature.output = parse_quote!(-> &<Self as ::core::ops::Index<#argument>>::Output)
            }
            // The linker follows the iterator that is handed in, whatever its type.
            "Sum" | "Product" if let Some(FnArg::Typed(items)) = signature.inputs.first_mut() => {
                *items.ty = parse_quote!(::core::iter::Empty<#argument>);
                turbofish = quote!(::<::core::iter::Empty<#argument>>);
            }
            _ => {}
        }
        let is_hidden = match &*name {
            "Clone" | "Ord" | "PartialOrd" | "Zero" => {
                hiding::hides_standard(left, generics, &method.to_string())
            }
            _ => quote!(false),
        };
        let raw = (name == "Index").then(|| subscripts::raw_index(function, generics));
        let described = describer(&signature, &mut function.block, &is_hidden, errors);
        let described = quote!({
            #runtime::same_item(<Self as #path>::#method #turbofish, <Self as #home::#named>::#method #turbofish);
            #runtime::describer(#described)
        });
        if name == "Index" || name == "IndexMut" {
            let marked = format_ident!("Marked{name}");
            let is_raw =
                raw.as_ref().map(Option::is_some).map(|it| quote!(const IS_RAW: bool = #it;));
            beside.extend(raw.map(|locate| quote!(impl #generics #runtime::RawIndex<#argument> for #left #bounds { #locate })));
            beside.extend(quote! {
                impl #generics #runtime::#marked for #left #bounds {
                    #is_raw
                    fn routine() -> (fn() -> #runtime::Description, #runtime::types::Ty) {
                        (#described, <#argument as #runtime::Described>::ty())
                    }
                }
            });
            continue;
        }
        let operations = operations.iter().map(|it| format_ident!("{it}"));
        beside.extend(quote! {#(
            impl #generics #runtime::Operator<#runtime::op::#operations, #right> for #left #bounds {
                type Output = #output;
                type Target = #target;
                type Item = #item;

                fn fact() -> #runtime::Fact {
                    #runtime::Fact::Routine(#described)
                }
            }
        )*});
    }
    beside.extend(view(&name, &written, &target));
    quote!(#quiet const _: () = { #beside };)
}

/// The impl through which the copy for all cores subscripts the type.
fn view(name: &str, block: &ItemImpl, target: &TokenStream) -> Option<TokenStream> {
    let (runtime, ty, mut generics) = (runtime(), &block.self_ty, block.generics.clone());
    let (implemented, view, value) = match name {
        "Index" => {
            (quote!(Viewable), quote!(#runtime::Own<Self>), quote!(#runtime::Own::new(this)))
        }
        "Deref" => {
            // A bound with `for` may fail to hold without being an error.
            generics
                .make_where_clause()
                .predicates
                .push(parse_quote!(for<'offload> #target: #runtime::Viewable));
            let viewable = quote!(<#target as #runtime::Viewable>);
            (
                quote!(ViaDeref),
                quote!(#viewable::View),
                quote!(#viewable::view(::core::ops::Deref::deref(&*this))),
            )
        }
        _ => return None,
    };
    let bounds = &generics.where_clause;
    let is_lazy = (name == "Index").then(|| {
        quote!(
            const IS_LAZY: bool = true;
        )
    });
    Some(quote! {
        impl #generics #runtime::#implemented for #ty #bounds {
            type View = #view;
            #is_lazy

            unsafe fn view(this: *const Self) -> Self::View {
                unsafe { #value }
            }
        }
    })
}
