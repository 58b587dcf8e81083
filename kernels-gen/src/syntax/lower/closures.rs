//! Closures.

use super::{Edition, ExitKind, Lowering, Questions, Surroundings, outermost_captures};
use crate::{
    ir::{self, Kind},
    syntax::{Errors, hidden, rules},
};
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

    /// Lowers the call of a parameter of the function around the loop. Unless that is an `Fn`, the loop runs as written.
    pub(super) fn outer_call(&mut self, name: &str, call: &mut syn::ExprCall) -> Kind {
        if self.around.closures.contains(name) {
            let runtime = self.runtime(Span::call_site());
            let callee =
                Some(self.fact(quote!(#runtime::Fact::Dynamic(#runtime::types::Shape::CLOSURE))));
            let args = self.each([&mut *call.func].into_iter().chain(&mut call.args));
            return Kind::Call { name: name.into(), method: None, callee, args };
        }
        let reason =
            format!("no kernel can call `{name}`; declare it as `impl Fn(..)`, or call a routine");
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

/// A closure of host code that an offloaded loop elsewhere will call.
pub struct LoweredClosure {
    /// The IR, whose body is the closure.
    pub unit: ir::Unit,
    /// The typed copy must stand inside the closure, whose parameters it uses.
    pub questions: Questions,
    /// The places that it captures.
    pub captures: Vec<Expr>,
}

/// Lowers a closure that captures by reference, unless it holds syntax that no kernel has.
pub fn lower_closure(written: &syn::ExprClosure, around: &Surroundings) -> Option<LoweredClosure> {
    let (mut errors, mut copy) = (Errors::default(), written.clone());
    let mut typed = Lowering::new(around, &mut errors, Edition::Typed);
    typed.closure(&mut copy, written.or1_token.span);
    let (mut questions, found, body) = (typed.questions, typed.captures, copy.body);
    questions.typed.extend(quote!(return #body;));

    let mut second = Lowering::new(around, &mut errors, Edition::Cores);
    second.captures = outermost_captures(&found);
    second.unit.body = second.expr(&mut Expr::Closure(written.clone()));
    let Lowering { mut unit, captures, sources, .. } = second;
    unit.clauses.captures = captures.iter().map(|it| it.path.to_string()).collect();
    rules::check_routine(&unit, &sources, &mut errors);
    let captures = captures.into_iter().map(|it| it.place).collect();
    (errors.count() == 0).then_some(LoweredClosure { unit, questions, captures })
}
