//! `#[derive(DeviceCopy)]`: describes a value with the layout that rustc gave it.

use super::{bounded, described, impls, instances_of_floats, siblings::derived_operators};
use crate::{quiet, runtime, runtime_crate};
use offload_kernels_gen::{syntax::hidden, types::Scalar};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Data, DataEnum, DeriveInput, Fields, ext::IdentExt, parse_quote};

/// The values of a `const N: usize` with which generic code finds a type such as `Vector<f64, N>`.
const USUAL_LENGTHS: [usize; 3] = [2, 3, 4];

fn with_constant(ty: &TokenStream, name: &syn::Ident, value: usize) -> TokenStream {
    let each = ty.clone().into_iter().map(|token| match token {
        TokenTree::Ident(it) if it == *name => quote!(#value),
        other => other.into(),
    });
    each.collect()
}

fn field_ty(ty: &syn::Type) -> TokenStream {
    crate::remote::structs::field_ty(ty, &[])
}

pub(super) fn representation(input: &DeriveInput) -> Vec<String> {
    let lists = input
        .attrs
        .iter()
        .filter(|it| it.path().is_ident("repr"))
        .filter_map(|it| it.meta.require_list().ok());
    lists
        .flat_map(|list| list.tokens.clone())
        .map(|token| token.to_string())
        .filter(|word| word != ",")
        .collect()
}

fn enum_ty(input: &DeriveInput, data: &DataEnum) -> syn::Result<TokenStream> {
    let (runtime, name, impls) = (runtime(), input.ident.unraw().to_string(), impls(input));
    if data.variants.is_empty() {
        return Err(syn::Error::new_spanned(
            &input.ident,
            "an enum without variants has no value to copy\n= help: remove the derive",
        ));
    }
    let is_default =
        |variant: &syn::Variant| variant.attrs.iter().any(|it| it.path().is_ident("default"));
    let option = |value: Option<TokenStream>| {
        value.map_or(
            quote!(::core::option::Option::None),
            |it| quote!(::core::option::Option::Some(#it)),
        )
    };
    let default = option(data.variants.iter().position(is_default).map(|at| quote!(#at)));
    let (idents, repr) = (data.variants.iter().map(|it| &it.ident), representation(input));
    let names = idents.clone().map(|it| it.unraw().to_string());
    let is_plain = data.variants.iter().all(|variant| matches!(variant.fields, Fields::Unit));
    if is_plain && data.variants.len() > 1 && !repr.iter().any(|it| it == "align") {
        return Ok(
            quote!(#runtime::plain_enum_ty::<Self>(#name, &[#((#names, Self::#idents as i128)),*], #default, #impls)),
        );
    }
    let layouts = data.variants.iter().zip(names).map(|(variant, name)| {
        let (ident, fields) = (&variant.ident, described(&variant.fields, field_ty));
        let members: Vec<_> = variant.fields.members().collect();
        let bound: Vec<_> = (0..members.len()).map(|at| hidden(at, Span::call_site())).collect();
        let value = hidden("value", Span::call_site());
        quote!(#runtime::VariantLayout {
            name: #name,
            fields: #fields,
            value: Self::#ident { #(#members: #runtime::specimen()),* },
            addresses: |#value| match #value {
                Self::#ident { #(#members: #bound),* } => ::std::vec![#(::core::ptr::from_ref(#bound).addr()),*],
                _ => ::std::vec::Vec::new(),
            },
        })
    });
    // A C `int` is the tag of a `repr(C)` that names no other.
    let tag = repr.iter().find(|word| Scalar::named(word).is_some()).map(String::as_str);
    let tag =
        option(tag.or(repr.iter().any(|it| it == "C").then_some("i32")).map(|it| quote!(#it)));
    Ok(quote!(#runtime::enum_ty::<Self>(#name, #tag, ::std::vec![#(#layouts),*], #default, #impls)))
}

pub(crate) fn device_copy(input: DeriveInput) -> syn::Result<TokenStream> {
    let (krate, runtime, ident, quiet) = (runtime_crate(), runtime(), &input.ident, quiet());
    if representation(&input).iter().any(|word| word == "packed") {
        let problem =
            "a device cannot read the misaligned fields of a packed type\n= help: remove `packed`";
        return Err(syn::Error::new_spanned(ident, problem));
    }
    let ty = match &input.data {
        Data::Struct(data) => {
            let (name, members) = (ident.unraw().to_string(), data.fields.members());
            let (fields, impls) = (described(&data.fields, field_ty), impls(&input));
            quote!(#runtime::record_ty::<Self>(#name, #fields, ::std::vec![#(::core::mem::offset_of!(Self, #members)),*], #impls))
        }
        Data::Enum(data) => enum_ty(&input, data)?,
        Data::Union(data) => {
            let problem = "a union cannot be copied to a device\n= help: use an enum";
            return Err(syn::Error::new_spanned(data.union_token, problem));
        }
    };
    let parameters = input.generics.type_params().map(|parameter| &parameter.ident);
    let generics =
        bounded(&input.generics, parameters.map(|name| parse_quote!(#name: #krate::DeviceCopy)));
    let (generics, arguments, bounds) = generics.split_for_impl();
    let (operators, is_struct) = (derived_operators(&input), matches!(input.data, Data::Struct(_)));
    let (any_generics, _, any_bounds) = input.generics.split_for_impl();
    let as_struct = is_struct
        .then(|| quote!(impl #any_generics #runtime::Struct for #ident #arguments #any_bounds {}));
    let registered = match input.generics.const_params().collect::<Vec<_>>()[..] {
        [] if input.generics.params.is_empty() => vec![quote!(#ident)],
        [] => instances_of_floats(&input),
        [only] if only.ty.to_token_stream().to_string() == "usize" => {
            let instances = instances_of_floats(&input);
            let with_length =
                |len: usize| instances.iter().map(move |ty| with_constant(ty, &only.ident, len));
            USUAL_LENGTHS.into_iter().flat_map(with_length).collect()
        }
        _ => Vec::new(),
    };
    Ok(quote! {
        #quiet
        const _: () = {
            impl #generics #runtime::Described for #ident #arguments #bounds {
                fn ty() -> #runtime::types::Ty {
                    #ty
                }
            }

            unsafe impl #generics #runtime::Capture for #ident #arguments #bounds {
                const VALUE: bool = true;
                #runtime::holds!(#runtime::Bytes::Values);

                fn shape() -> #runtime::types::Shape {
                    #runtime::types::Shape::Value(<Self as #runtime::Described>::ty())
                }

                #[inline]
                unsafe fn collect(this: *const Self, leaves: &mut impl #runtime::Collector) {
                    unsafe { #runtime::Collector::value(leaves, this) }
                }
            }

            impl #any_generics #runtime::Derived for #ident #arguments #any_bounds {}
            #as_struct
            #operators
            #(#runtime::register!(#registered);)*
            impl #generics #krate::DeviceCopy for #ident #arguments #bounds {}
        };
    })
}
