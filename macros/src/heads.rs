//! The outermost head in the copy for all cores, which gets it as a value and cuts it into parts.

use crate::runtime;
use offload_kernels_gen::{
    builtins::{Effect, Method},
    syntax::{FieldPath, hidden},
};
use proc_macro2::Span;
use quote::quote;
use syn::{
    Expr, parse_quote,
    visit_mut::{self, VisitMut},
};

fn is_constant(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(_) => true,
        Expr::Path(it) => it
            .path
            .segments
            .last()
            .is_some_and(|last| last.ident.to_string().starts_with(char::is_uppercase)),
        Expr::Binary(it) => is_constant(&it.left) && is_constant(&it.right),
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            is_constant(expr)
        }
        _ => false,
    }
}

fn takes_pieces(expr: &Expr) -> bool {
    let names = ["windows", "chunks_exact", "chunks_exact_mut"];
    matches!(expr, Expr::MethodCall(call) if names.iter().any(|name| call.method == name))
}

/// Asserts the constant length of windows and chunks, without which loops over a piece would be
/// neither unrolled nor vectorised.
struct Lengths;

impl VisitMut for Lengths {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let takes_pieces = takes_pieces(expr);
        let Expr::MethodCall(call) = expr else { return };
        match call.args.first().filter(|len| takes_pieces && is_constant(len)) {
            Some(len) => {
                let piece = hidden("piece", Span::call_site());
                *expr = parse_quote!(#call.map(|#piece| { ::core::assert!(#piece.len() == #len); #piece }));
            }
            None => visit_mut::visit_expr_method_call_mut(self, call),
        }
    }
}

/// Puts iterators that skip at once in the place of `zip`, `indexed_iter` and a `map` of pieces. It
/// looks only under adaptors that pass a skip on, and that ask no more of them than to go forward.
fn let_skip(head: &mut Expr) {
    let (Expr::MethodCall(call), runtime) = (&mut *head, runtime()) else { return };
    let (name, receiver) = (call.method.to_string(), &mut *call.receiver);
    match (name.as_str(), call.args.first_mut()) {
        ("enumerate" | "skip" | "step_by" | "take", _) => let_skip(receiver),
        ("zip", Some(other)) => {
            let_skip(receiver);
            let_skip(other);
            *head = parse_quote!(#runtime::pairs(#receiver, #other));
        }
        ("map", Some(function)) if takes_pieces(receiver) => {
            *head = parse_quote!(#runtime::mapped(#receiver, #function));
        }
        ("indexed_iter" | "indexed_iter_mut", None)
            if FieldPath::exactly(receiver)
                .is_some_and(|it| !it.to_string().starts_with(char::is_uppercase)) =>
        {
            let layout = quote!(#runtime::Indexed(&raw const #receiver, ()).layout());
            *head = parse_quote!(#runtime::Indexed(#layout, #call).skippable());
        }
        _ => {}
    }
}

/// A head with the same items, which is quicker to cut and to run.
pub(crate) fn for_cores(head: &Expr) -> Expr {
    let mut head = head.clone();
    Lengths.visit_expr_mut(&mut head);
    let_skip(&mut head);
    head
}

/// Calls `visit` with each variable or field that a loop may take by value. Only its head can, as the rest repeats.
fn each_movable(head: &mut Expr, visit: &mut dyn FnMut(&mut Expr)) {
    struct Movable<'a>(&'a mut dyn FnMut(&mut Expr));
    impl VisitMut for Movable<'_> {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            let borrows = |method: String| {
                Method::named(method.trim_start_matches("par_")).is_some_and(|it| {
                    it != Method::IntoIter
                        && (it.may(Effect::ON_ELEMENTS) || it.may(&[Effect::Measures]))
                })
            };
            let is_path = |expr: &Expr| FieldPath::exactly(expr).is_some();
            match expr {
                Expr::Closure(it) if it.capture.is_none() => {}
                Expr::Reference(it) if is_path(&it.expr) => {}
                Expr::Index(it) if is_path(&it.expr) => self.visit_expr_mut(&mut it.index),
                Expr::MethodCall(it) if is_path(&it.receiver) && borrows(it.method.to_string()) => {
                    it.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
                }
                Expr::Call(it) if is_path(&it.func) => {
                    it.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
                }
                _ if is_path(expr) => self.0(expr),
                _ => visit_mut::visit_expr_mut(self, expr),
            }
        }
    }
    Movable(visit).visit_expr_mut(head);
}

/// The variables and fields that a loop may take by value.
pub(crate) fn movable_paths(head: &Expr) -> Vec<FieldPath> {
    let mut paths = Vec::new();
    each_movable(&mut head.clone(), &mut |path| paths.extend(FieldPath::exactly(path)));
    paths
}

/// A head with the same items that moves nothing, and the places of which it takes duplicates.
pub(crate) fn sparing(head: &Expr) -> (Expr, Vec<Expr>) {
    let (mut head, mut places, runtime) = (head.clone(), Vec::new(), runtime());
    each_movable(&mut head, &mut |place| {
        if !is_constant(place) {
            places.push(place.clone());
            *place = parse_quote!(#runtime::chains::duplicate(&#place));
        }
    });
    (head, places)
}
