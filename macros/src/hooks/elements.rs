//! Code that finds where the elements of a place lie, by evaluating the place a second time.

use super::{
    Hooks, own_name,
    places::bare,
    runtime, sinks,
    table::{PlaceId, Step},
};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{Expr, visit_mut::VisitMut};

/// Replaces the variables in subscripts by copies, and gathers the conditions for that.
#[derive(Default)]
struct Again {
    conditions: Vec<TokenStream>,
    is_in_subscript: bool,
    is_impossible: bool,
}

impl VisitMut for Again {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let runtime = runtime();
        match expr {
            Expr::Index(it) if !self.is_in_subscript => {
                self.visit_expr_mut(&mut it.expr);
                self.is_in_subscript = true;
                self.visit_expr_mut(&mut it.index);
                self.is_in_subscript = false;
            }
            Expr::Path(_) | Expr::Field(_) if self.is_in_subscript => {
                self.is_impossible |=
                    offload_kernels_gen::syntax::FieldPath::exactly(expr).is_none();
                self.conditions.push(quote!(#runtime::is_subscript(&#expr)));
                *expr = Expr::Verbatim(quote!(#runtime::again(&#expr)));
            }
            Expr::Binary(_)
            | Expr::Cast(_)
            | Expr::Field(_)
            | Expr::Group(_)
            | Expr::Lit(_)
            | Expr::Paren(_)
            | Expr::Path(_)
            | Expr::Range(_)
            | Expr::Unary(_) => syn::visit_mut::visit_expr_mut(self, expr),
            _ => self.is_impossible = true,
        }
    }
}

impl Hooks {
    /// A variable that is told at `outside` where the elements of a place lie, if they can be found.
    pub(super) fn note_elements(
        &mut self,
        place: PlaceId,
        written: &Expr,
        outside: Option<sinks::Sink>,
    ) -> Ident {
        let (cell, runtime) = (own_name("elements", self.sinks.open(&[]).number()), runtime());
        self.declare(quote!(let #cell = #runtime::Elements::new();));
        if let Some((sink, (condition, elements))) = outside.zip(self.elements(place, written)) {
            self.sinks.push(sink, quote!(if #condition { #cell.set(#elements); }));
        }
        cell
    }

    /// An expression for where the elements of a place lie, and the condition for evaluating it. There
    /// is none if a second evaluation of the place might not compile, or might do harm.
    pub(super) fn elements(
        &mut self,
        place: PlaceId,
        written: &Expr,
    ) -> Option<(TokenStream, TokenStream)> {
        let variable = self.table.variable_of(place);
        let mentioned = self.statement_names.iter().filter_map(|name| self.variable(name));
        let mut others = mentioned.filter(|&other| other != variable);
        let is_borrowed =
            others.any(|other| self.table.variables[other].unique_sources.contains(&variable));
        let (mut again, mut copy) = (Again::default(), written.clone());
        again.visit_expr_mut(&mut copy);
        let may_be_packed =
            crate::sources::has_packed_type() && matches!(bare(written), Expr::Field(_));
        if is_borrowed
            || may_be_packed
            || again.is_impossible
            || self.table.places[place].tie.is_none() && !self.is_bound(place)
        {
            return None;
        }
        let mut sequences = vec![self.table.named(place)];
        let mut inner = place;
        while let Step::Field(of, _) | Step::Deref(of) | Step::Subscript(of) =
            self.table.places[inner].step
        {
            if matches!(self.table.places[inner].step, Step::Subscript(_)) {
                sequences.push(self.table.named(of));
            }
            inner = of;
        }
        let (handle, conditions, slot) = (&self.handle, again.conditions, &sequences[0]);
        Some((
            quote!(#handle.is_on() #(&& #sequences.is_sequence())* #(&& #conditions)*),
            quote!(#slot.elements(&#copy)),
        ))
    }

    /// Whether it is a variable whose slot is tied after its binding.
    fn is_bound(&self, place: PlaceId) -> bool {
        matches!(self.table.places[place].step, Step::Variable(it) if !self.table.variables[it].is_tied_at_use)
    }
}
