//! The `Vec`s that an iteration makes for itself.

use super::{Edition, Lowering};
use crate::{
    builtins::Method,
    ir::{self, Kind},
    syntax::path::bare_mut,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, Token, parse::ParseStream, parse_quote_spanned, punctuated::Punctuated};

fn built_in(method: Method, callee: Option<ir::Slot>, args: Vec<ir::Expr>) -> Kind {
    Kind::Call { name: method.name().into(), method: Some(method), callee, args }
}

impl Lowering<'_> {
    /// Whether `expr` is a private vector, and not a reference to one.
    pub(super) fn is_vector(&self, expr: &ir::Expr) -> bool {
        match (&expr.kind, expr.as_call()) {
            (Kind::Scratch(_), _) | (_, Some((Method::NewVector, _))) => true,
            (Kind::Local(local), _) => self.vectors.contains(local),
            (_, Some((Method::ToVec | Method::Collect, [_]))) => true,
            (_, Some((Method::Clone, [from]))) => self.is_vector(from),
            _ => false,
        }
    }

    /// `Vec::new` or `Vec::with_capacity`, which `name` says.
    pub(super) fn new_vector(&mut self, expr: &mut Expr, name: &str, span: Span) -> Kind {
        let function = Ident::new(name, span);
        self.made_by(
            expr,
            Method::NewVector,
            quote_spanned!(span=> ::std::vec::Vec::#function),
            span,
        )
    }

    /// `Array::zeros` of `ndarray`.
    pub(super) fn new_array(&mut self, expr: &mut Expr, span: Span) -> Kind {
        let runtime = self.runtime(span);
        self.made_by(
            expr,
            Method::Zeros,
            quote_spanned!(span=> #runtime::macros::Array::zeros),
            span,
        )
    }

    /// A call that must be one of `function`, with the type of the elements that it makes.
    fn made_by(
        &mut self,
        expr: &mut Expr,
        method: Method,
        function: TokenStream,
        span: Span,
    ) -> Kind {
        let Expr::Call(call) = expr else { return Kind::Unit };
        let (args, runtime) = (self.each(&mut call.args), self.runtime(span));
        self.edit(
            Edition::Typed,
            bare_mut(&mut call.func),
            |it| quote_spanned!(span=> #runtime::same_item(#it, #function)),
        );
        let (element, slot) =
            self.slot(span, quote!(Slot), |slot| quote_spanned!(span=> #slot.element().fact()));
        self.edit(Edition::Typed, expr, |it| quote_spanned!(span=> #slot.tie(#it)));
        built_in(method, Some(element), args)
    }

    /// `vec![..]`.
    pub(super) fn vector_macro(
        &mut self,
        expr: &mut Expr,
        call: &syn::Macro,
        span: Span,
    ) -> syn::Result<Kind> {
        let Ok(mut items) = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        else {
            return call.parse_body_with(|input: ParseStream| {
                let (mut value, _, mut len): (Expr, Token![;], Expr) =
                    (input.parse()?, input.parse()?, input.parse()?);
                let parts = Box::new([self.expr(&mut value), self.expr(&mut len)]);

                *expr = Expr::Verbatim(quote_spanned!(span=> ::std::vec![#value; #len]));
                Ok(Kind::Scratch(parts))
            });
        };
        if items.is_empty() {
            *expr = parse_quote_spanned!(span=> ::std::vec::Vec::new());
            return Ok(self.new_vector(expr, "new", span));
        }
        let lowered = self.each(&mut items);
        if self.is_vector(&lowered[0]) {
            self.refuse(
                call,
                "a list of vectors",
                "write `vec![vec![value; columns]; rows]`, or make the rows fixed arrays",
            );
        }
        *expr = Expr::Verbatim(quote_spanned!(span=> ::std::vec![#items]));
        Ok(built_in(Method::ToVec, None, vec![self.node(Kind::Array(lowered), span)]))
    }

    /// `place = value`.
    pub(super) fn assignment(&self, place: ir::Expr, value: ir::Expr) -> Kind {
        match place.kind {
            Kind::Local(_) if self.is_vector(&place) => {
                built_in(Method::AssignVector, None, vec![place, value])
            }
            _ => Kind::Assign(Box::new([place, value])),
        }
    }
}
