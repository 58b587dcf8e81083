//! Closures.

use super::{Edition, ExitKind, Lowering};
use crate::{ir::Kind, syntax::hidden};
use proc_macro2::Span;
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, spanned::Spanned};

impl Lowering<'_> {
    /// Gives the copy of a closure the types that rustc has inferred for the closure of that name around the loop.
    pub(super) fn tie_to_original(&self, copy: &mut syn::Local) {
        let (name, Some(init)) = (&copy.pat, &mut copy.init) else { return };
        let Expr::Closure(closure) = &*init.expr else { return };
        let types: Vec<_> =
            (0..closure.inputs.len()).map(|at| format_ident!("Offload{at}")).collect();
        let (own, alike, runtime) = (
            hidden("copy", name.span()),
            hidden("alike", name.span()),
            self.runtime(Span::call_site()),
        );
        *init.expr = Expr::Verbatim(quote!({
            fn #alike<#(#types,)* R>(_: &impl FnMut(#(#types),*) -> R, _: &impl FnMut(#(#types),*) -> R) {}
            let #own = #closure;
            if false { #runtime::never(); #alike(&#name, &#own); }
            #own
        }));
    }

    /// Lowers the call of a closure from outside the loop, with which the loop runs as written.
    pub(super) fn outer_call(&mut self, name: &str, call: &mut syn::ExprCall) -> Kind {
        let reason = format!(
            "no kernel can call `{name}`; make it a routine, or a closure that a `let` of the loop's function defines"
        );
        let runtime = self.runtime(Span::call_site());
        let claim = self.fact(quote!(#runtime::Fact::Refused(#reason.into())));
        self.unit.clauses.claims.push(claim);
        Kind::Call {
            name: name.into(),
            method: None,
            callee: Some(claim),
            args: self.each(&mut call.args),
        }
    }

    pub(super) fn closure(&mut self, closure: &mut syn::ExprClosure, span: Span) -> Kind {
        let outer = self.closure_result.take();
        let (parameters, body) = self.with_exit(None, ExitKind::Closure, |this, _| {
            let parameters =
                closure.inputs.iter_mut().map(|input| this.pattern(input, false)).collect();
            (parameters, this.boxed(&mut closure.body))
        });
        if let Some((_, result)) = std::mem::replace(&mut self.closure_result, outer) {
            self.edit(
                Edition::Typed,
                &mut closure.body,
                |body| quote_spanned!(span=> #result.tie(#body)),
            );
        }
        if let Some(keyword) = closure.asyncness {
            self.refuse(keyword, "an `async` closure", "remove `async`");
        }
        // A closure is borrow-checked apart from the code around it, unless it is unreachable too.
        let runtime = self.runtime(closure.body.span());
        self.edit(
            Edition::Typed,
            &mut closure.body,
            |body| quote_spanned!(span=> { #runtime::never(); #body }),
        );
        let lowered = Kind::Closure(parameters, body);
        if closure.capture.is_some() {
            Kind::Moved(Box::new(self.node(lowered, span)))
        } else {
            lowered
        }
    }
}
