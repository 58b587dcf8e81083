//! Offloaded loops and data regions, which are told the variables that they mention.

use super::{
    Hooks, line_of,
    methods::Sequel,
    patterns::is_by_value,
    places::{Mode, bare},
    sinks::{self, Sinks, take},
    table::{PlaceId, Use, short},
};
use offload_kernels_gen::syntax::{Directive, Errors, Target, host_parts};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Expr, Stmt, ext::IdentExt, parse_quote};

pub(super) fn has_any(attributes: &[Attribute]) -> bool {
    attributes.iter().any(Directive::is)
}

/// Whether a `let` with these attributes binds one name to what an offloaded chain collects.
pub(super) fn binds_collection(local: &syn::Local, attributes: &[Attribute]) -> bool {
    is_by_value(&local.pat) && local.init.as_ref().is_some_and(|it| collects(&it.expr, attributes))
}

/// Whether it is an offloaded chain that collects, if its statement has these attributes.
pub(super) fn collects(value: &Expr, attributes: &[Attribute]) -> bool {
    matches!(bare(value), Expr::MethodCall(call) if is_collection(call) && (has_any(attributes) || has_any(&call.attrs)))
}

/// Whether it is the last call of a chain whose value may be the very vector of its items.
pub(crate) fn is_collection(call: &syn::ExprMethodCall) -> bool {
    call.method == "collect" || call.method == "collect_vec"
}

/// Takes from beside a directive the expression for the holders of its arrays.
pub(crate) fn take_holders(attributes: &mut Vec<Attribute>) -> TokenStream {
    let own = attributes.extract_if(.., |it| it.path().is_ident("offload_holders")).last();
    let runtime = crate::runtime();
    own.and_then(|it| Some(it.meta.require_list().ok()?.tokens.clone()))
        .unwrap_or(quote!(#runtime::Holders::NONE))
}

impl Hooks {
    /// Visits an expression that has a directive among `attributes`.
    pub(super) fn directive(&mut self, expr: &mut Expr, attributes: &mut Vec<Attribute>) {
        let result = self.collected.take().into_iter();
        let own: Vec<_> = attributes.iter().filter(|it| Directive::is(it)).collect();
        let directives: Vec<_> =
            own.iter().map(|it| Directive::of(it, &mut Errors::default())).collect();
        let is_region = directives.iter().all(|it| it.target == Target::Data);
        let clauses = quote!(#(#own)*);
        let mentioned = if is_region { clauses } else { quote!(#clauses #expr) };
        self.log.lends += 1;
        if self.is_flat {
            self.touch_all(&mentioned);
            return if is_region {
                self.value(expr)
            };
        }
        self.table.has_directives = true;
        self.log.host_only.push(quote!(false));
        let mut names = Vec::new();
        for variable in self.variables_in(mentioned) {
            let variable = &mut self.table.variables[variable];
            (variable.is_used, variable.is_held) = (true, true);
            names.push((variable.name.unraw().to_string(), variable.place));
        }
        directives.iter().for_each(|directive| self.clauses(directive));
        if is_region {
            self.region(expr);
        } else {
            // A head that takes an array by value may make a closure around it do so.
            match &*expr {
                Expr::ForLoop(nest) => self.head_takes(&nest.expr),
                Expr::Block(_) => {}
                chain => self.head_takes(chain),
            }
            let collapse = directives.iter().filter_map(|it| it.collapse).map(|it| it.0).max();
            names.extend(self.hoisted(expr, collapse.unwrap_or(1)));
        }
        let (handle, names) =
            (&self.handle, names.iter().map(|(name, place)| (name, short(*place))));
        let names = names.map(|(name, place)| quote!((#name, #place)));
        attributes.push(parse_quote!(#[offload_holders(#handle.holders(&[#(#names),*])#(.collecting(#result))*)]));
    }

    fn head_takes(&mut self, head: &Expr) {
        let moved = crate::heads::movable_paths(head);
        for variable in self.variables_in(head.to_token_stream()) {
            let (name, place) = (
                self.table.variables[variable].name.to_string(),
                self.table.variables[variable].place,
            );
            if moved.iter().any(|path| path.to_string().split('.').next() == Some(&name)) {
                self.may_take(place, None);
            }
        }
    }

    /// Visits what the host evaluates of a directive.
    fn clauses(&mut self, directive: &Directive) {
        for value in
            [&directive.condition, &directive.queue, &directive.block].into_iter().flatten()
        {
            self.flatly(value, Self::value);
        }
        for vector in &directive.append {
            self.flatly(vector, |this, it| this.operand(it, Mode::Unique));
        }
        for mut place in directive.data.iter().map(|(_, place)| place) {
            while let Expr::Index(syn::ExprIndex { expr: inner, .. })
            | Expr::Field(syn::ExprField { base: inner, .. })
            | Expr::Paren(syn::ExprParen { expr: inner, .. })
            | Expr::Unary(syn::ExprUnary { expr: inner, .. }) = place
            {
                if let Expr::Index(it) = place {
                    self.flatly(&it.index, Self::value);
                }
                place = inner;
            }
            if !matches!(place, Expr::Path(_)) {
                self.flatly(place, Self::value);
            }
        }
    }

    /// Visits the host code of a region, whose hooks must follow its start.
    fn region(&mut self, expr: &mut Expr) {
        let outer =
            (std::mem::take(&mut self.is_tail), std::mem::replace(&mut self.is_discarded, true));
        let (start, _) = self.in_context(line_of(expr), |this| this.result(expr, Sequel::Unknown));
        (self.is_tail, self.is_discarded) = outer;
        *expr = sinks::block(vec![Sinks::statement(start), Stmt::Expr(take(expr), None)]);
    }

    /// Visits the parts of a loop's head that the host evaluates, which must stay as they are. It
    /// returns the name and the place of each that is a view.
    fn hoisted(&mut self, offloaded: &Expr, collapse: usize) -> Vec<(String, PlaceId)> {
        let (parts, mut views) = (host_parts(offloaded, collapse), Vec::new());
        let (rewrites, line, mut copies) = (self.sinks.rewrites, line_of(offloaded), parts.clone());
        let (trial, ()) = self.in_context(line, |this| {
            for (name, part) in &mut copies {
                // The hooks inside a branch or a closure would be lost with the copy.
                let text = part.to_token_stream().to_string();
                if text.contains(['{', '|']) || text.contains("&&") {
                    this.flatly(part, Self::value);
                    continue;
                }
                let sequel = if super::calls::is_view_chain(part) {
                    Sequel::Followed
                } else {
                    Sequel::Unknown
                };
                views.extend(
                    this.result(part, sequel)
                        .list
                        .iter()
                        .map(|flow| (name.to_string(), flow.place)),
                );
            }
        });
        let (start, cursor, is_unchanged) =
            (self.context().start, self.context().cursor, self.sinks.rewrites == rewrites);
        self.sinks.merge(trial, (start, is_unchanged.then_some(cursor)));
        if !is_unchanged {
            views.clear();
            parts.iter().for_each(|(_, part)| self.flatly(part, Self::value));
        }
        views.iter().for_each(|&(_, place)| _ = self.table.hooked(place, Use::Bind));
        views
    }
}
