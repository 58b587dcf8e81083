//! What a `for` runs over.

use super::Lowering;
use crate::{
    builtins::{Effect, Method},
    ir::{self, Kind},
    syntax::{
        FieldPath,
        path::{bare, bare_mut},
    },
};
use proc_macro2::{Ident, Span};
use syn::{Expr, spanned::Spanned, visit::Visit};

/// How the names of the functions begin that `chains` puts into a head.
const OWN_ZIP: &str = "__offload_zip_";

fn may(call: &syn::ExprMethodCall, effects: &[Effect]) -> bool {
    Method::named(&call.method.to_string()).is_some_and(|method| method.may(effects))
}

pub(in crate::syntax) fn is_zip(call: &syn::ExprCall) -> bool {
    matches!(bare(&call.func), Expr::Path(it) if it.path.segments.last().is_some_and(|last| last.ident == "zip" || last.ident.to_string().starts_with(OWN_ZIP)))
}

/// Whether `expr` is written as an iterator: a range, or a chain that starts at a range or array.
pub(in crate::syntax) fn is_iterator(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Range(_) => true,
        Expr::Call(call) => is_zip(call),
        Expr::MethodCall(call) => {
            may(call, &[Effect::Iterates])
                || !may(call, &[Effect::Consumes, Effect::Searches]) && is_iterator(&call.receiver)
        }
        _ => false,
    }
}

/// Tells host code in a loop's head from reads of an array, which the device must make.
#[derive(Default)]
struct HeadPart {
    calls: bool,
    reads: bool,
}

impl Visit<'_> for HeadPart {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            // `a.shape()[0]` reads no element.
            Expr::Index(index) => self.reads |= !matches!(bare(&index.expr), Expr::MethodCall(_)),
            Expr::MethodCall(call) => {
                self.reads |= !call.method.to_string().starts_with("as_")
                    && may(call, &[Effect::Picks, Effect::Sweeps, Effect::Iterates]);
                self.calls = true;
            }
            // A routine that is lent an array may read it.
            Expr::Reference(_) => self.reads = true,
            // The analysis does no floating-point arithmetic, as in `0..(t / dt) as usize`.
            Expr::Cast(cast) => self.calls |= !matches!(bare(&cast.expr), Expr::Path(_)),
            Expr::Call(_) | Expr::Macro(_) | Expr::Try(_) => self.calls = true,
            _ => {}
        }
        syn::visit::visit_expr(self, expr);
    }
}

/// Replaces `expr` by a variable, unless it is no host code or reads an array.
pub(in crate::syntax) fn lift(expr: &mut Expr, fallback: &str, hoisted: &mut Vec<(Ident, Expr)>) {
    let mut part = HeadPart::default();
    part.visit_expr(expr);
    if part.calls && !part.reads {
        name_apart(expr, fallback, hoisted);
    }
}

fn name_apart(expr: &mut Expr, fallback: &str, hoisted: &mut Vec<(Ident, Expr)>) {
    let mut name = match bare(expr) {
        Expr::MethodCall(call) if call.args.is_empty() => FieldPath::exactly(&call.receiver)
            .map_or(fallback.into(), |path| {
                format!("{path}_{}", call.method).replace(['.', '#'], "_")
            }),
        _ => fallback.to_owned(),
    };
    while hoisted.iter().any(|(taken, _)| *taken == name) || name.starts_with(char::is_uppercase) {
        name.insert(0, 'n');
    }
    let name = Ident::new(&name, Span::mixed_site().located_at(expr.span()));
    hoisted.push((name.clone(), std::mem::replace(expr, syn::parse_quote!(#name))));
}

/// Moves bounds such as `self.rows()` and sources such as `self.cells()` out of the outermost head,
/// so that they can be any Rust.
pub(in crate::syntax) fn hoist(head: &mut Expr, hoisted: &mut Vec<(Ident, Expr)>) {
    match bare_mut(head) {
        Expr::Range(range) => {
            range.start.iter_mut().for_each(|start| lift(start, "start", hoisted));
            range.end.iter_mut().for_each(|end| lift(end, "end", hoisted));
        }
        Expr::Call(call) if is_zip(call) => {
            call.args.iter_mut().for_each(|side| hoist(side, hoisted))
        }
        Expr::MethodCall(call) => match Method::named(&call.method.to_string()) {
            Some(Method::Zip) => {
                hoist(&mut call.receiver, hoisted);
                call.args.iter_mut().for_each(|other| hoist(other, hoisted));
            }
            // An array lends these without a look at its elements.
            Some(Method::Slice | Method::SliceMut) => name_apart(head, "part", hoisted),
            Some(method) if !matches!(method, Method::Unwrap | Method::Expect) => {
                let counts = method.may(&[Effect::Iterates])
                    || matches!(method, Method::Skip | Method::StepBy | Method::Take);
                hoist(&mut call.receiver, hoisted);
                call.args
                    .iter_mut()
                    .filter(|_| counts)
                    .for_each(|count| lift(count, "count", hoisted));
            }
            _ if is_iterator(&call.receiver) => {}
            _ => lift(head, "items", hoisted),
        },
        Expr::Call(_) => lift(head, "items", hoisted),
        _ => {}
    }
}

/// The parts of an offloaded loop or of an expression with chains that are host code, each with the
/// name that stands for it.
pub fn host_parts(written: &Expr, collapse: usize) -> Vec<(Ident, Expr)> {
    let mut hoisted = Vec::new();
    match written.clone() {
        Expr::ForLoop(mut nest) => {
            hoist(&mut nest.expr, &mut hoisted);
            hoist_inner(&mut nest, collapse - 1, &mut hoisted);
        }
        Expr::Block(_) => {}
        other => {
            let rest = crate::syntax::chains::around(other, &mut hoisted).0;
            hoisted.push((Ident::new("rest", Span::mixed_site()), rest));
        }
    }
    hoisted
}

/// Moves each call out of the heads of `depth` loops within `body` that no variable of the nest decides.
pub(super) fn hoist_inner(
    nest: &mut syn::ExprForLoop,
    depth: usize,
    hoisted: &mut Vec<(Ident, Expr)>,
) {
    #[derive(Default)]
    struct Survey {
        bound: Vec<Ident>,
        calls_own: bool,
    }
    impl Visit<'_> for Survey {
        fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
            self.bound.push(binding.ident.clone());
        }

        fn visit_expr(&mut self, expr: &Expr) {
            self.calls_own |= matches!(expr, Expr::Call(_))
                || matches!(expr, Expr::MethodCall(it) if Method::named(&it.method.to_string()).is_none());
            syn::visit::visit_expr(self, expr);
        }
    }
    let (mut survey, mut outer) = (Survey::default(), nest);
    for _ in 0..depth {
        survey.visit_pat(&outer.pat);
        let lets = outer.body.stmts.iter().filter(|it| !matches!(it, syn::Stmt::Expr(..)));
        lets.for_each(|it| survey.visit_stmt(it));
        let inner =
            outer.body.stmts.iter_mut().rev().find_map(|it| {
                if let syn::Stmt::Expr(it, _) = it { Some(bare_mut(it)) } else { None }
            });
        let Some(Expr::ForLoop(inner)) = inner else { return };
        let mut take = |part: &mut Expr, name: &str| {
            let mut own = Survey::default();
            own.visit_expr(part);
            let before = hoisted.len();
            if own.calls_own
                && !crate::syntax::mentions(quote::quote!(#part), &|it| survey.bound.contains(it))
            {
                lift(part, name, hoisted);
            }
            hoisted.len() > before
        };
        match bare_mut(&mut inner.expr) {
            Expr::Range(range) => {
                range.start.iter_mut().chain(&mut range.end).for_each(|it| _ = take(it, "bound"))
            }
            mut source => {
                while matches!(source, Expr::MethodCall(it) if may(it, &[Effect::Adapts]))
                    && let Expr::MethodCall(it) = source
                {
                    source = &mut it.receiver;
                }
                if !is_iterator(source) && take(source, "range") {
                    *source = syn::parse_quote!(#source.clone());
                }
            }
        }
        outer = inner;
    }
}

impl Lowering<'_> {
    /// Lowers `call` if `chains` has put it into a head.
    pub(super) fn own_zip(&mut self, call: &mut syn::ExprCall) -> Option<Kind> {
        let Expr::Path(path) = &*call.func else { return None };
        let name = path.path.segments.last()?.ident.to_string();
        let method = match name.strip_prefix(OWN_ZIP)? {
            "from" | "line" => Method::IntoIter,
            "indexed" => Method::ZipIndexed,
            "len" => Method::Len,
            _ => Method::ZipExact,
        };
        let mut args: Vec<_> = call.args.iter_mut().map(|side| self.head(side)).collect();
        Some(if method == Method::IntoIter {
            args.pop()?.kind
        } else {
            Kind::Call { name, method: Some(method), callee: None, args }
        })
    }

    /// Lowers what a `for`, `zip` or `chain` runs over.
    pub(super) fn head(&mut self, head: &mut Expr) -> ir::Expr {
        if matches!(bare(head), Expr::Closure(_)) {
            self.refuse(
                &*head,
                "this loop head",
                "loop over a range, an array or an iterator over one",
            );
        }
        let (plain, span) = (is_iterator(head), head.span());
        let lowered = self.expr(head);
        if plain {
            return lowered;
        }
        let callee = Some(self.tie(head, span, "items"));
        self.node(
            Kind::Call {
                name: "into_iter".into(),
                method: Some(Method::IntoIter),
                callee,
                args: vec![lowered],
            },
            span,
        )
    }
}
