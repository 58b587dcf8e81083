//! The methods of another crate's type. Their siblings stand in a trait, as no inherent impl can be added.

use super::has_signature;
use crate::{
    quiet,
    routine::{self, Answer},
    runtime,
};
use offload_kernels_gen::syntax::Errors;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{ItemImpl, TraitItemFn, Type, Visibility};

/// What the sibling of `function` answers. One without a body makes the struct, or gives its first field.
fn answer(function: &mut TraitItemFn, signature: &syn::Signature, errors: &mut Errors) -> Answer {
    let (runtime, name) = (runtime(), &signature.ident);
    let check = has_signature(quote!(Self::#name), signature);
    let probed = match (&mut function.default, signature.receiver()) {
        (Some(body), _) => {
            let describer = routine::describer(signature, body, &quote!(false), errors);
            quote!(#runtime::Probed::routine(#describer))
        }
        (None, None) => quote!(#runtime::Probed::from_fields()),
        (None, Some(receiver)) => {
            if signature.inputs.len() > 1 || receiver.mutability.is_some() {
                let problem = "a method without a body can only read the first field";
                errors.at(signature, problem, "give it a body");
            }
            let lends = matches!(&signature.output, syn::ReturnType::Type(_, ty) if matches!(**ty, Type::Reference(_)));
            quote!(#runtime::first_field::<_, _, #lends>())
        }
    };
    Answer::Given(quote!(#check #probed))
}

pub(super) fn expand(block: &ItemImpl, errors: &mut Errors) -> TokenStream {
    let (mut declared, mut defined) = (TokenStream::new(), TokenStream::new());
    for item in &block.items {
        let Ok(mut function) = syn::parse2::<TraitItemFn>(item.to_token_stream()) else {
            let help = "remove `pub`, and leave constants out: a kernel takes those from the crate";
            errors.at(item, "a remote `impl` holds only plain functions", help);
            continue;
        };
        let signature = routine::of_method(&function.sig);
        let answer = answer(&mut function, &signature, errors);
        declared.extend(routine::sibling(&signature, &Visibility::Inherited, Answer::Open, true));
        defined.extend(routine::sibling(&signature, &Visibility::Inherited, answer, false));
    }
    let name = routine::unique("remote", block.impl_token.span, block);
    let (quiet, ty, (generics, arguments, bounds)) =
        (quiet(), &block.self_ty, block.generics.split_for_impl());
    quote! {
        #[doc(hidden)] #quiet #[allow(unreachable_pub)]
        pub trait #name #generics #bounds { #declared }
        #quiet
        impl #generics #name #arguments for #ty #bounds { #defined }
    }
}
