//! `#[derive(DeviceData)]`: takes a struct or enum that holds arrays apart into its fields.

use super::{bounded, described, impls, siblings::derived_operators};
use crate::{quiet, routine::mentions, runtime, runtime_crate};
use offload_kernels_gen::syntax::hidden;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Data, DeriveInput, Fields, Type, ext::IdentExt, parse_quote};

/// Whether a field holds the type itself, which would make its description endless.
fn is_recursive(input: &DeriveInput, ty: &Type) -> bool {
    mentions(ty.to_token_stream(), &|it| *it == input.ident || it == "Self")
}

/// The `StandIn` of a field. One that no kernel can hold stays on the host.
fn stand_in(input: &DeriveInput, ty: &Type) -> TokenStream {
    let (runtime, method) =
        (runtime(), if is_recursive(input, ty) { quote!(host_only) } else { quote!(field) });
    quote!(#runtime::Captured::<#ty>::of().#method())
}

/// The functions `shape` and `collect`.
fn functions(input: &DeriveInput) -> TokenStream {
    let (runtime, name, impls) = (runtime(), input.ident.unraw().to_string(), impls(input));
    let [this, leaves] = ["this", "leaves"].map(|name| hidden(name, Span::call_site()));
    let shapes = |fields: &Fields| {
        described(fields, |ty| {
            let stand_in = stand_in(input, ty);
            quote!(#stand_in.shape())
        })
    };
    let (kind, parts, collect) = match &input.data {
        Data::Enum(data) => {
            let names = data.variants.iter().map(|it| it.ident.unraw().to_string());
            let variants: Vec<_> = data.variants.iter().map(|it| shapes(&it.fields)).collect();
            let (idents, numbers) = (data.variants.iter().map(|it| &it.ident), 0..variants.len());
            let each = data.variants.iter().zip(&variants).map(|(variant, shapes)| {
                let (ident, members) = (&variant.ident, variant.fields.members());
                let bound: Vec<_> = (0..variant.fields.len()).map(|at| hidden(at, Span::call_site())).collect();
                let stand_ins = variant.fields.iter().map(|field| stand_in(input, &field.ty));
                quote!(match &*#this {
                    Self::#ident { #(#members: #bound),* } => { #(#stand_ins.collect(#runtime::within(#this, #bound), #leaves);)* }
                    _ => #runtime::collect_absent(&#runtime::types::Shape::Struct(#shapes), #leaves),
                })
            });
            let number = quote!(<usize as #runtime::Capture>::shape());
            let parts = quote!(
                ::std::vec![("variant", #number), #((#names, #runtime::types::Shape::Struct(#variants))),*]
            );
            let collect = quote! {
                #runtime::Collector::value(#leaves, match &*#this { #(Self::#idents { .. } => &#numbers,)* });
                #(#each)*
            };
            (quote!(ENUM), parts, collect)
        }
        Data::Struct(data) => {
            let (members, stand_ins) =
                (data.fields.members(), data.fields.iter().map(|it| stand_in(input, &it.ty)));
            (
                quote!(STRUCT),
                shapes(&data.fields),
                quote!(#(#stand_ins.collect(&raw const (*#this).#members, #leaves);)*),
            )
        }
        Data::Union(_) => return quote!(),
    };
    quote! {
        fn shape() -> #runtime::types::Shape {
            #runtime::data_shape::<Self>(#name, #runtime::types::Shape::#kind, #parts, #impls)
        }

        #[inline]
        unsafe fn collect(#this: *const Self, #leaves: &mut impl #runtime::Collector) {
            unsafe {
                #collect
                #runtime::Collector::value(#leaves, &());
            }
        }
    }
}

pub(crate) fn device_data(input: DeriveInput) -> syn::Result<TokenStream> {
    let (krate, runtime, ident, quiet) = (runtime_crate(), runtime(), &input.ident, quiet());
    let types: Vec<_> = match &input.data {
        Data::Struct(data) => data.fields.iter().map(|it| &it.ty).collect(),
        Data::Enum(data) => {
            data.variants.iter().flat_map(|it| &it.fields).map(|it| &it.ty).collect()
        }
        Data::Union(data) => {
            return Err(syn::Error::new_spanned(
                data.union_token,
                "a union cannot hold arrays for a device\n= help: use an enum",
            ));
        }
    };
    let is_generic = |ty: &&&Type| {
        let is_parameter =
            |name: &syn::Ident| input.generics.type_params().any(|it| it.ident == *name);
        mentions(ty.to_token_stream(), &is_parameter)
            && !is_recursive(&input, ty)
            && !mentions(ty.to_token_stream(), &|it| it == "PhantomData")
    };
    let generics = bounded(
        &input.generics,
        types.iter().filter(is_generic).map(|ty| parse_quote!(#ty: #runtime::Capture)),
    );
    let (generics, arguments, bounds) = generics.split_for_impl();
    let (any_generics, _, any_bounds) = input.generics.split_for_impl();
    let (functions, operators) = (functions(&input), derived_operators(&input));
    let held = types.iter().map(|ty| match is_recursive(&input, ty) {
        true => quote!(#runtime::Bytes::Other),
        false => quote!(#runtime::Held::<#ty>::BYTES),
    });
    // Generic code that has none of our bounds takes the type apart with stand-ins.
    let in_parts = input.generics.type_params().next().map(|_| quote! {
        unsafe impl #any_generics #runtime::Parts for #ident #arguments #any_bounds { #functions }
        unsafe impl #any_generics #runtime::Open<3> for #ident #arguments #any_bounds { type As = #runtime::InParts<Self>; }
    });
    Ok(quote! {
        #quiet
        const _: () = {
            use #runtime::HostOnlyField as _;

            unsafe impl #generics #runtime::Capture for #ident #arguments #bounds {
                #runtime::holds!(#runtime::Bytes::Headers #(.and(#held))*);
                #functions
            }

            #in_parts
            #operators
            impl #any_generics #runtime::Derived for #ident #arguments #any_bounds {}
            impl #any_generics #runtime::Struct for #ident #arguments #any_bounds {}
            impl #generics #krate::DeviceData for #ident #arguments #bounds {}
        };
    })
}
