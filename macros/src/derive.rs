//! `#[derive(DeviceCopy)]` and `#[derive(DeviceData)]`.

use crate::{quiet, runtime, runtime_crate};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{
    Data, DataEnum, DeriveInput, Fields, GenericParam, Generics, Member, TypeParamBound,
    ext::IdentExt, parse_quote, spanned::Spanned,
};

/// Bounds on a type parameter that both floats meet.
const MET_BY_FLOATS: [&str; 5] = ["Clone", "Copy", "DeviceCopy", "Float", "Num"];

/// The marked operators of `own`: with itself, and scaling by a float.
fn overloads(own: &TokenStream) -> TokenStream {
    let runtime = runtime();
    let mut sides = vec![("Neg", None, None)];
    for op in ["Add", "Sub", "Mul", "Div", "AddAssign", "SubAssign", "MulAssign", "DivAssign"] {
        let floats = ["f32", "f64"].map(Some).into_iter().filter(|_| op.starts_with(['M', 'D']));
        sides.extend(floats.chain([None]).map(|right| (op, None, right)));
    }
    sides.extend(["f32", "f64"].map(|left| ("Mul", Some(left), None)));
    let each = sides.into_iter().map(|(name, left, right)| {
        let ty = |side: Option<&str>| side.map_or(own.clone(), |it| format_ident!("{it}").into_token_stream());
        let (op, types) = (format_ident!("{name}"), [ty(left), if name == "Neg" { quote!(()) } else { ty(right) }]);
        let (left, right) = (left.unwrap_or_default(), right.unwrap_or_default());
        quote!((#name, [#left, #right], #runtime::Operands::<#runtime::op::#op, #(#types),*>::NEW.marked()))
    });
    quote!(#runtime::overloads(::std::vec![#(#each),*]))
}

/// A function that lists the operators that generic code can find on a struct.
///
/// The impls for `Pair<T>` tend to need more of `T` than a derive knows, so the floats are tried by name.
fn operators(input: &DeriveInput) -> TokenStream {
    let (runtime, ident, generics) = (runtime(), &input.ident, &input.generics);
    let is_met = |bound: &TypeParamBound| matches!(bound, TypeParamBound::Trait(it) if it.path.segments.last().is_some_and(|last| MET_BY_FLOATS.iter().any(|name| last.ident == name)));
    let takes_floats = generics.where_clause.is_none()
        && matches!(generics.type_params().collect::<Vec<_>>()[..], [only] if only.bounds.iter().all(is_met));
    let instances = [quote!(f32), quote!(f64)].into_iter().filter(|_| takes_floats).map(|float| {
        let arguments = generics.params.iter().map(|parameter| match parameter {
            GenericParam::Const(it) => it.ident.to_token_stream(),
            _ => float.clone(),
        });
        let own = quote!(#ident<#(#arguments),*>);
        let list = overloads(&own);
        quote!(if #runtime::same_type::<Self, #own>() { return #list; })
    });
    let list = overloads(&quote!(Self));
    quote!(|| { #(#instances)* #list })
}

fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

/// The name of each field beside what `describe` makes of its type.
fn described(fields: &Fields, describe: impl Fn(&syn::Type) -> TokenStream) -> TokenStream {
    let each = fields.members().zip(fields).map(|(member, field)| {
        let (name, description) = (member_name(&member), describe(&field.ty));
        quote!((#name, #description))
    });
    quote!(::std::vec![#(#each),*])
}

fn field_ty(ty: &syn::Type) -> TokenStream {
    let runtime = runtime();
    quote_spanned!(ty.span()=> #runtime::field_ty::<#ty>())
}

fn bounded(generics: &Generics, bounds: impl IntoIterator<Item = syn::WherePredicate>) -> Generics {
    let mut generics = generics.clone();
    generics.make_where_clause().predicates.extend(bounds);
    generics
}

fn representation(input: &DeriveInput) -> Vec<String> {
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
    let (runtime, repr) = (runtime(), representation(input));
    let plain = data.variants.iter().all(|variant| matches!(variant.fields, Fields::Unit));
    if data.variants.is_empty() || (!plain || data.variants.len() == 1) && repr != ["u8"] {
        let problem = "a device cannot know the layout of this enum\n= help: add `#[repr(u8)]`, and no other `repr`";
        return Err(syn::Error::new_spanned(&input.ident, problem));
    }
    let mut next = quote!(0);
    let variants = data.variants.iter().map(|variant| {
        let (ident, fields) = (&variant.ident, described(&variant.fields, field_ty));
        let tag = match &variant.discriminant {
            _ if plain => quote!(Self::#ident as i128),
            Some((_, value)) => quote!({ let tag: u8 = #value; tag as i128 }),
            None => next.clone(),
        };
        next = quote!(#tag + 1);
        let name = ident.unraw().to_string();
        quote!(#runtime::types::Variant { name: #name, tag: #tag, fields: #fields })
    });
    let (name, variants) = (input.ident.unraw().to_string(), variants.collect::<Vec<_>>());
    Ok(quote!(#runtime::enum_ty::<Self>(#name, ::std::vec![#(#variants),*])))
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
            let (fields, operators) = (described(&data.fields, field_ty), operators(&input));
            quote!(#runtime::record_ty::<Self>(#name, #fields, ::std::vec![#(::core::mem::offset_of!(Self, #members)),*], #operators))
        }
        Data::Enum(data) => enum_ty(&input, data)?,
        Data::Union(data) => {
            let problem =
                "a union cannot be copied to a device\n= help: use an enum with `#[repr(u8)]`";
            return Err(syn::Error::new_spanned(data.union_token, problem));
        }
    };
    let parameters = input.generics.type_params().map(|parameter| &parameter.ident);
    let generics =
        bounded(&input.generics, parameters.map(|name| parse_quote!(#name: #krate::DeviceCopy)));
    let (generics, arguments, bounds) = generics.split_for_impl();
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

            impl #generics #runtime::Derived for #ident #arguments #bounds {}
            impl #generics #krate::DeviceCopy for #ident #arguments #bounds {}
        };
    })
}

pub(crate) fn device_data(input: DeriveInput) -> syn::Result<TokenStream> {
    let (krate, runtime, ident, quiet) = (runtime_crate(), runtime(), &input.ident, quiet());
    let Data::Struct(data) = &input.data else {
        let problem = "only a struct can hold arrays for a device\n= help: for an enum of values, derive `offload::DeviceCopy`";
        return Err(syn::Error::new_spanned(ident, problem));
    };
    let generic = input.generics.type_params().next().is_some();
    let types = data.fields.iter().map(|field| &field.ty).filter(|_| generic);
    let generics = bounded(&input.generics, types.map(|ty| parse_quote!(#ty: #runtime::Capture)));
    let (generics, arguments, bounds) = generics.split_for_impl();
    // All items ask for the trait in the same words, so that rustc reports its lack once.
    let as_capture = |ty: &syn::Type| {
        let runtime = crate::region::runtime_at(ty.span());
        quote_spanned!(ty.span()=> <#ty as #runtime::Capture>)
    };
    let fields = described(&data.fields, |ty| {
        let ty = as_capture(ty);
        quote!(#ty::shape())
    });
    let own_types = data.fields.iter().map(|field| as_capture(&field.ty));
    let collects = data.fields.members().zip(&data.fields).map(|(member, field)| {
        let ty = as_capture(&field.ty);
        quote!(#ty::collect(&raw const (*this).#member, leaves);)
    });
    Ok(quote! {
        #quiet
        const _: () = {
            unsafe impl #generics #runtime::Capture for #ident #arguments #bounds {
                #runtime::holds!(#runtime::Bytes::Headers #(.and(#own_types::BYTES))*);

                fn shape() -> #runtime::types::Shape {
                    #runtime::types::Shape::Struct(#fields)
                }

                #[inline]
                unsafe fn collect(this: *const Self, leaves: &mut impl #runtime::Collector) {
                    unsafe { #(#collects)* }
                }
            }

            impl #generics #krate::DeviceData for #ident #arguments #bounds {}
        };
    })
}
