//! Has rustc prove that a name which lowering gives a meaning is the standard library's.
//!
//! Each proof is code that builds only if that is so. It stands in the typed copy.

use super::Lowering;
use crate::types::Scalar;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, Type, spanned::Spanned};

impl Lowering<'_> {
    fn prove(&mut self, name: String, proof: TokenStream) {
        if !self.items.is_empty() || self.proved.insert(name) {
            self.questions.typed.extend(self.among_items(proof));
        }
    }

    /// Declares a `sibling` that fits no type. If rustc finds no other, its error then says what to do.
    /// With `&self`, a receiver that is a reference would get rustc's own words.
    pub(super) fn explain_if_unmarked(&mut self, sibling: &Ident) {
        let runtime = &self.around.runtime;
        let [name, sibling] = [format!("Offload_{sibling}"), sibling.to_string()]
            .map(|it| Ident::new(&it, Span::call_site()));
        if self.proved.insert(name.to_string()) {
            self.questions.typed.extend(quote! {
                trait #name { fn #sibling(&mut self) {} }
                impl<T: #runtime::MarkedAsRoutineOrDescribedByRemote + ?Sized> #name for T {}
            });
        }
    }

    /// The built-in scalar that `ty` is spelt as. No alias may have taken that name.
    pub(super) fn primitive(&mut self, ty: &Type) -> Option<Scalar> {
        let name = match ty {
            Type::Path(path) if path.qself.is_none() => path.path.get_ident()?,
            Type::Group(inner) => return self.primitive(&inner.elem),
            _ => return None,
        };
        let (scalar, runtime) = (Scalar::named(&name.to_string())?, self.runtime(name.span()));
        let proof =
            quote_spanned!(name.span()=> #runtime::primitive::<#name, ::core::primitive::#name>(););
        self.prove(name.to_string(), proof);
        Some(scalar)
    }

    /// Proves that `path` names a macro of the standard library, of `ndarray` or of `nalgebra`.
    ///
    /// rustc calls a macro's name ambiguous if an inner `use` with `*` and an outer scope differ on it.
    pub(super) fn prove_macro(&mut self, path: &syn::Path, arguments: TokenStream) {
        let span = path.span();
        let names: Vec<String> = path.segments.iter().map(|it| it.ident.to_string()).collect();
        match &names[..] {
            [name] if path.leading_colon.is_none() => {
                let runtime = self.runtime(span);
                let proof = quote_spanned!(span=> { use #runtime::macros::*; let _ = || { #path!(#arguments); }; });
                self.prove(format!("{name}!"), proof);
            }
            [home, _]
                if ["std", "core", "alloc", "ndarray", "nalgebra", "na"]
                    .contains(&home.as_str()) => {}
            _ => {
                _ = self.refuse(path, "a macro of another crate", "write what it does in a routine")
            }
        }
    }

    /// Proves that each `*` within the capture `place` follows a reference, so that the capture's
    /// field path names one place however it is spelt.
    pub(super) fn prove_references(&mut self, place: &Expr, is_within: bool) {
        match crate::syntax::path::bare(place) {
            Expr::Field(field) => self.prove_references(&field.base, true),
            Expr::Unary(syn::ExprUnary { expr: pointer, .. }) => {
                let (span, runtime) = (pointer.span(), self.runtime(pointer.span()));
                let proof = quote_spanned!(span=> #runtime::pointer(&#pointer););
                self.questions.typed.extend(is_within.then_some(proof));
                self.prove_references(pointer, is_within);
            }
            _ => {}
        }
    }

    /// Proves that no other method than the built-in `name` takes the receiver in the slot
    /// `receiver`, if the sibling's answer in `probed` is that built-in.
    pub(super) fn built_in_is_unrivalled(
        &self,
        name: &Ident,
        probed: &Ident,
        receiver: &Ident,
    ) -> TokenStream {
        use crate::builtins::{Method, Owner};
        let (span, runtime) = (name.span(), self.runtime(name.span()));
        let method = Method::named(&name.to_string());
        let has = |owners: &[Owner]| {
            method.is_some_and(|it| owners.iter().any(|&owner| it.belongs_to(owner)))
        };
        if has(&[Owner::Any]) {
            return TokenStream::new();
        }
        let in_scope = has(&[Owner::ToPrimitive, Owner::Zero, Owner::One, Owner::AsPrimitive])
            .then(|| quote_spanned!(span=> let _ = #probed.witness(#receiver.peeled().peeled().witness()).#name();));
        quote_spanned!(span=> {
            #in_scope
            {
                use #runtime::decoys::#name::*;
                #runtime::unrivalled::<#name, _>(#probed.rival(#receiver).#name());
            }
        })
    }

    /// The same for the routine `name`, with a decoy that is declared on the spot.
    pub(super) fn routine_is_unrivalled(
        &self,
        name: &Ident,
        probed: &Ident,
        receiver: &Ident,
    ) -> TokenStream {
        let (span, runtime) = (name.span(), self.runtime(name.span()));
        let decoy = Ident::new("OnlyRoutinesCanBeCalled", Span::call_site());
        quote_spanned!(span=> {
            enum #name {}
            trait #decoy: ::core::marker::Sized {
                fn #name(self) -> #runtime::Decoy { #runtime::Decoy }
            }
            impl<T> #decoy for T {}
            #runtime::unrivalled::<#name, _>(#probed.rivals(#receiver, #receiver.peeled().peeled()).first().#name());
        })
    }
}
