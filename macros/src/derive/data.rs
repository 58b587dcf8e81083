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

/// A struct of more bytes is taken apart, so that a fixed array in it is an array like any other.
const LARGEST_VALUE: usize = 256;

fn shapes(input: &DeriveInput, fields: &Fields) -> TokenStream {
    described(fields, |ty| {
        let stand_in = stand_in(input, ty);
        quote!(#stand_in.shape())
    })
}

/// The condition under which a struct holds only values and so is one itself, and its type then.
fn as_value(input: &DeriveInput) -> Option<(TokenStream, TokenStream)> {
    let Data::Struct(data) = &input.data else { return None };
    let is_packed = super::copy::representation(input).iter().any(|word| word == "packed");
    (!is_packed && data.fields.iter().all(|it| !is_recursive(input, &it.ty))).then_some(())?;
    let (runtime, name, impls) = (runtime(), input.ident.unraw().to_string(), impls(input));
    let (types, members) = (data.fields.iter().map(|it| &it.ty), data.fields.members());
    let condition = quote! {
        !::core::mem::needs_drop::<Self>() && ::core::mem::size_of::<Self>() <= #LARGEST_VALUE
            #(&& #runtime::Held::<#types>::VALUE)*
    };
    let (shapes, offsets) = (
        shapes(input, &data.fields),
        quote!(::std::vec![#(::core::mem::offset_of!(Self, #members)),*]),
    );
    Some((condition, quote!(#runtime::plain_data_ty::<Self>(#name, #shapes, #offsets, #impls))))
}

/// The statement that returns its type as a variable of a kernel, if it is no value on the host.
fn as_local(input: &DeriveInput) -> Option<TokenStream> {
    let Data::Struct(data) = &input.data else { return None };

    let (runtime, name, impls) = (runtime(), input.ident.unraw().to_string(), impls(input));
    let fields = described(&data.fields, |ty| quote!(<#ty as #runtime::Described>::ty()));
    Some(quote!(if !<Self as #runtime::Capture>::VALUE && !::core::mem::needs_drop::<Self>() {
        return #runtime::local_ty::<Self>(#name, #fields, #impls);
    }))
}

/// The functions `shape` and `collect`. `value` is the type that it has if it is a value.
fn functions(input: &DeriveInput, value: Option<&TokenStream>) -> TokenStream {
    let (runtime, name, impls) = (runtime(), input.ident.unraw().to_string(), impls(input));
    let [this, leaves] = ["this", "leaves"].map(|name| hidden(name, Span::call_site()));
    let shapes = |fields: &Fields| shapes(input, fields);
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
    let is_value = quote!(<Self as #runtime::Capture>::VALUE);
    let shape = value.map(|ty| quote!(if #is_value { return #runtime::types::Shape::Value(#ty); }));
    let whole =
        value.map(|_| quote!(if #is_value { return #runtime::Collector::value(#leaves, #this); }));
    quote! {
        fn shape() -> #runtime::types::Shape {
            #shape
            #runtime::data_shape::<Self>(#name, #runtime::types::Shape::#kind, #parts, || #runtime::with_drop::<Self>((#impls)()))
        }

        #[inline]
        unsafe fn collect(#this: *const Self, #leaves: &mut impl #runtime::Collector) {
            unsafe {
                #whole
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
    let (condition, value) = as_value(&input).unzip();
    // With a lifetime, a bound that does not hold is no error until the type is made in a loop.
    let fields = types.iter().map(|ty| parse_quote!(for<'offload> #ty: #runtime::Described));
    let of_values = bounded(&generics, fields);
    let (generics, arguments, bounds) = generics.split_for_impl();
    let as_described = value.as_ref().map(|ty| {
        let bounds = &of_values.where_clause;
let local = as_local(&input);
        quote!(impl #generics #runtime::Described for #ident #arguments #bounds { fn ty() -> #runtime::types::Ty { #local #ty } })
    });
    let condition = condition.map(|it| quote!(const VALUE: bool = #it;));
    let registered =
        input.generics.params.is_empty().then(
            || quote!(#runtime::inventory::submit!(#runtime::RegisteredData::of::<#ident>());),
        );
    let (any_generics, _, any_bounds) = input.generics.split_for_impl();
    let (functions, apart) = (functions(&input, value.as_ref()), functions(&input, None));
    let operators = derived_operators(&input);
    let held = types.iter().map(|ty| match is_recursive(&input, ty) {
        true => quote!(#runtime::Bytes::Other),
        false => quote!(#runtime::Held::<#ty>::BYTES),
    });
    // Generic code that has none of our bounds takes the type apart with stand-ins.
    let in_parts = input.generics.type_params().next().map(|_| quote! {
        unsafe impl #any_generics #runtime::Parts for #ident #arguments #any_bounds { #apart }
        unsafe impl #any_generics #runtime::Open<3> for #ident #arguments #any_bounds { type As = #runtime::InParts<Self>; }
    });
    Ok(quote! {
        #quiet
        const _: () = {
            use #runtime::HostOnlyField as _;

            unsafe impl #generics #runtime::Capture for #ident #arguments #bounds {
                #condition
                #runtime::holds!(#runtime::Bytes::Headers #(.and(#held))*);
                #functions
            }

            #in_parts
            #as_described
            #registered
            #operators
            impl #any_generics #runtime::Derived for #ident #arguments #any_bounds {}
            impl #any_generics #runtime::Struct for #ident #arguments #any_bounds {}
            #[diagnostic::do_not_recommend]
            impl #generics #krate::DeviceData for #ident #arguments #bounds {}
        };
    })
}
