//! The fields of another crate's struct, and the traits that it derives.

use super::marker;
use crate::{derive, runtime};
use offload_kernels_gen::syntax::{Errors, hidden};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{
    GenericParam, ItemStruct, Meta, Token, Type, ext::IdentExt, parse_quote,
    punctuated::Punctuated, spanned::Spanned,
};

/// The type in a kernel of a field. Each of `unbounded` is a parameter that is looked up at run time.
pub(crate) fn field_ty(ty: &Type, unbounded: &[&Ident]) -> TokenStream {
    let runtime = runtime();
    match ty {
        Type::Array(array) => {
            let element = field_ty(&array.elem, unbounded);
            quote!(#runtime::array_ty(::core::marker::PhantomData::<#ty>, #element))
        }
        Type::Path(it) if unbounded.iter().any(|name| it.path.is_ident(*name)) => {
            quote!(#runtime::ty_or_opaque::<#ty>())
        }
        _ => {
            let runtime = offload_kernels_gen::syntax::respanned(runtime, ty.span());
            quote_spanned!(ty.span()=> #runtime::Captured::<#ty>::of().value())
        }
    }
}

/// What the attributes of a struct say.
#[derive(Default)]
struct Attributes {
    derived: Vec<Ident>,
    /// Whether it claims that the struct lies in memory as C would put these fields.
    is_like_c: bool,
    /// The names by which a `Deref` reaches its numbers.
    numbers: Option<syn::Expr>,
}

fn attributes(item: &ItemStruct, errors: &mut Errors) -> Attributes {
    let mut found = Attributes::default();
    for attribute in item.attrs.iter().filter(|it| !it.path().is_ident("doc")) {
        let names = attribute.parse_args_with(Punctuated::<Ident, Token![,]>::parse_terminated);
        let is_known = |name: &Ident| name == "PartialEq" || name == "Default";
        match (&attribute.meta, names) {
            (meta, Ok(names)) if meta.path().is_ident("derive") && names.iter().all(is_known) => {
                found.derived.extend(names)
            }
            (meta, _) if meta.to_token_stream().to_string().replace(' ', "") == "unsafe(repr(C))" => {
                found.is_like_c = true
            }
            (Meta::NameValue(it), _) if it.path.is_ident("numbers") => {
                found.numbers = Some(it.value.clone())
            }
            _ => errors.at(
                attribute,
                "this attribute means nothing on a remote struct",
                "it can have `#[derive(Default, PartialEq)]`, `#[unsafe(repr(C))]` and `#[numbers = ..]`",
            ),
        }
    }
    found
}

/// The struct with each float as its one type parameter, if that has no bound that a float may lack.
fn instances_of_floats(item: &ItemStruct) -> Vec<TokenStream> {
    let (ident, generics) = (&item.ident, &item.generics);
    derive::instances_of_floats(&parse_quote!(struct #ident #generics;))
}

pub(super) fn expand(item: &ItemStruct, errors: &mut Errors) -> TokenStream {
    let (runtime, marker, ident) = (runtime(), marker(), &item.ident);
    let Attributes { derived, is_like_c, numbers } = attributes(item, errors);
    let mut generics = item.generics.clone();
    let copied =
        item.generics.type_params().map(|it| it.ident.to_token_stream()).chain([quote!(Self)]);
    let bounds = copied
        .map(|ty| -> syn::WherePredicate { parse_quote!(#ty: ::core::marker::Copy + 'static) });
    generics.make_where_clause().predicates.extend(bounds);
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let unbounded: Vec<_> = generics.type_params().map(|it| &it.ident).collect();
    let (name, members) = (ident.unraw().to_string(), item.fields.members().collect::<Vec<_>>());
    let fields = derive::described(&item.fields, |ty| field_ty(ty, &unbounded));
    let instances = instances_of_floats(item);
    let numbers = numbers.map_or(quote!(&[]), ToTokens::into_token_stream);
    let impls = quote!(|| {
        #(if #runtime::same_type::<Self, #instances>() { return #runtime::remote_impls_of!(#instances, #numbers); })*
        #runtime::remote_impls_of!(Self, #numbers)
    });
    let ty = if is_like_c {
        // The span is the user's, so that `forbid(unsafe_code)` sees the claim.
        quote_spanned!(ident.span()=> unsafe { #runtime::record_like_c::<Self>(#name, #fields, #impls) })
    } else {
        let (types, whole) =
            (item.fields.iter().map(|it| &it.ty), hidden("whole", Span::call_site()));
        quote! {
            // These are all of its fields, and have these types.
            let _ = |#whole: Self| {
                let Self { #(#members: _),* } = #whole;
                #(#runtime::same_item(#runtime::type_of(&#whole.#members), ::core::marker::PhantomData::<#types>);)*
            };
            #runtime::record_ty::<Self>(#name, #fields, ::std::vec![#(::core::mem::offset_of!(Self, #members)),*], #impls)
        }
    };
    let operations = derived.iter().flat_map(|name| match name == "PartialEq" {
        true => vec![("Eq", quote!(Self)), ("Ne", quote!(Self))],
        false => vec![("Default", quote!(()))],
    });
    let operations = operations.chain([("Clone", quote!(()))]).map(|(op, right)| {
        let op = format_ident!("{op}");
        quote! {
            impl #parameters #runtime::RemoteOperator<#marker, #runtime::op::#op, #right> for #ident #arguments #bounds {
                type Output = ();
                type Target = ();

                fn fact() -> #runtime::Fact {
                    #runtime::Fact::ByType
                }
            }
        }
    });
    let registered = match &generics.params {
        all if all.is_empty() => vec![quote!(#ident)],
        all if all.iter().any(|it| matches!(it, GenericParam::Const(_))) => Vec::new(),
        _ => instances,
    };
    quote! {
        unsafe impl #parameters #runtime::Remote<#marker> for #ident #arguments #bounds {
            #[inline]
            fn ty() -> #runtime::types::Ty {
                #ty
            }
        }
        #(#operations)*
        #(#runtime::inventory::submit!(#runtime::Registered::remote::<#registered, #marker>());)*
    }
}
