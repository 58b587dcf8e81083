//! Prepares the closures that host code gives to another function's loops.

use super::{Closure, Inliner, calling};
use crate::{host::holds_directive, offers, sources::Wanted};
use offload_kernels_gen::syntax::{Errors, mentions};
use proc_macro2::Ident;
use quote::quote;
use syn::{Expr, ExprClosure, visit::Visit, visit_mut};

/// The plain names that a closure calls.
fn called_by(closure: &ExprClosure) -> Vec<Ident> {
    struct Finder(Vec<Ident>);
    impl Visit<'_> for Finder {
        fn visit_expr_call(&mut self, call: &syn::ExprCall) {
            if let Expr::Path(function) = &*call.func {
                self.0.extend(function.path.get_ident().cloned());
            }
            syn::visit::visit_expr_call(self, call);
        }
    }
    let mut finder = Finder(Vec::new());
    finder.visit_expr(&closure.body);
    finder.0
}

impl Inliner<'_> {
    /// Whether it calls only what a kernel may have. A variable that is no known closure can hold anything.
    fn calls_only_known(&self, closure: &ExprClosure) -> bool {
        called_by(closure).iter().all(|name| match self.lookup(name) {
            Some(at) => self.variables[at].closure.is_some(),
            None => !crate::sources::may_want_closure(&name.to_string()),
        })
    }

    /// Whether a closure can take a copy of the variable `at`, with no effect on what is moved.
    fn can_copy(&self, at: usize, into: &ExprClosure) -> bool {
        let Some(Closure { written, free }) = &self.variables[at].closure else { return true };
        let moves = into.capture.is_some() || written.capture.is_some();
        let mut variables = free.iter().filter_map(|it| it.1);
        self.calls_only_known(written) && variables.all(|it| !moves && self.can_copy(it, into))
    }

    /// An argument as a closure that may be offered.
    fn offerable(&self, argument: &Expr, wanted: &Wanted) -> Option<ExprClosure> {
        let mut argument = argument.clone();
        self.spell_out(&mut argument);
        if let Expr::Path(function) = &argument
            && function.path.segments.last()?.ident.to_string().starts_with(char::is_lowercase)
        {
            argument = calling(function, wanted.arity);
        }
        let Expr::Closure(closure) = argument else { return None };
        let is_plain = !holds_directive(quote!(#closure)) && closure.asyncness.is_none();
        let is_unfit =
            |name: &Ident| self.lookup(name).is_some_and(|at| !self.can_copy(at, &closure));
        let fits = self.calls_only_known(&closure) && !mentions(quote!(#closure), &is_unfit);
        (is_plain && fits).then_some(closure)
    }

    /// Visits a call in host code. A closure that it gives to a function's loops is offloaded code too.
    pub(super) fn host_call(&mut self, call: &mut Expr) {
        fn argument(call: &mut Expr, at: usize) -> &mut Expr {
            offers::unborrowed(&mut offers::callee(call).expect("it is a call").1[at])
        }
        let each = offers::wanted(call).into_iter().filter_map(|(at, wanted)| {
            let closure = self.offerable(argument(call, at), &wanted)?;
            Some((at, closure, std::mem::replace(argument(call, at), Expr::PLACEHOLDER)))
        });
        let offered: Vec<_> = each.collect();
        visit_mut::visit_expr_mut(self, call);
        for (at, mut closure, written) in offered {
            let outer = std::mem::take(self.errors);
            self.maybe_offloaded(true, |this| this.scoped(|this| this.closure(&mut closure)));
            let errors: Errors = std::mem::replace(self.errors, outer);
            offers::mark(&mut closure);
            *argument(call, at) = if errors.count() == 0 { closure.into() } else { written };
        }
    }
}
