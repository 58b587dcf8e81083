//! The functions of `ndarray` that make an array from a closure: `mapv` and `from_shape_fn`.

use super::{Builder, Built, items::Items};
use crate::syntax::{FieldPath, path::bare};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, parse_quote, spanned::Spanned};

pub(super) fn is_producer(expr: &Expr) -> bool {
    match expr {
        Expr::MethodCall(call) => call.method == "mapv" && call.args.len() == 1,
        Expr::Call(call) if let Expr::Path(path) = bare(&call.func) => {
            let names: Vec<_> = path.path.segments.iter().map(|it| it.ident.to_string()).collect();
            matches!(&names[..], [.., owner, name] if owner.starts_with("Array") && name == "from_shape_fn")
                && call.args.len() == 2
        }
        _ => false,
    }
}

impl Builder<'_> {
    /// The loop and the value of such a call. Both go by an array that has the result's shape.
    pub(super) fn producer(&mut self, written: &mut Expr) -> Built<(TokenStream, TokenStream)> {
        self.span = written.span();
        let (runtime, span, item) = (self.runtime, self.span, self.fresh("item"));
        let (all, own) = (self.appended_vector("collected"), self.variable("source"));
        let (source, head, argument, function) = match written {
            Expr::MethodCall(call) => {
                if FieldPath::exactly(&call.receiver).is_none() {
                    self.hoisted.push((
                        own.clone(),
                        std::mem::replace(&mut *call.receiver, parse_quote!(#own)),
                    ));
                }
                let source = &call.receiver;
                (
                    quote!(#source),
                    quote_spanned!(span=> #source.iter()),
                    quote!(*#item),
                    call.args[0].clone(),
                )
            }
            Expr::Call(call) => {
                let shape = std::mem::replace(
                    &mut call.args[0],
                    parse_quote!(#runtime::chains::shape_of(&#own)),
                );
                self.hoisted.push((own.clone(), parse_quote!(#runtime::chains::of_shape(#shape))));
                (
                    quote!(#own),
                    quote_spanned!(span=> #own.indexed_iter()),
                    quote!(#item.0),
                    call.args[1].clone(),
                )
            }
            _ => unreachable!("`is_producer` has accepted it"),
        };
        self.claimed.push(written.clone());
        let items = Items::of(head, &item);
        let element = self.applied(&items, &function, argument)?;
        let value = quote_spanned!(span=> #runtime::chains::laid_out_like(&#source, #all));
        Ok((self.nest(&items, quote_spanned!(span=> #all.push(#element);)), value))
    }
}
