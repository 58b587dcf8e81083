//! Gives the copy for all cores a second form, in which neighbouring iterations run side by side.
//!
//! The body is cut into stretches, and each runs for a whole batch of iterations before the next.
//! A loop over levels then stands outside the loop over columns, which walks memory in order, and a
//! body that stores to many arrays becomes several loops that vectorise, each over a tile of rows.
//! The runtime picks this form only where no iteration can panic, so the order of independent
//! iterations does not show.

use super::{
    Edition, Lowering,
    stretches::{FissionGroup, Kept, count, is_local, kept, repeatable, stretches},
};
use crate::{
    ir::{self, Kind, Pat, Reduce},
    syntax::{hidden, path::bare_mut},
};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Expr, ExprForLoop, Stmt};

/// A longer body than this does not wait for its additions.
const MAX_NODES: usize = 48;

/// The body of an innermost parallel loop, cut into stretches.
struct Cut<'a> {
    index: &'a syn::Pat,
    /// The `let`s at its top, with which each stretch begins.
    repeated: &'a [Stmt],
    /// The other statements, as written and as lowered.
    source: &'a [Stmt],
    statements: &'a [ir::Expr],
    stretches: Vec<FissionGroup>,
    kept: Vec<Kept>,
}

fn store(kept: &Kept) -> syn::Ident {
    hidden(format_args!("kept{}", kept.local), Span::call_site())
}

/// A copy of a store's address, which the optimiser sees that nothing changes.
fn first(kept: &Kept) -> syn::Ident {
    hidden(format_args!("first{}", kept.local), Span::call_site())
}

impl Lowering<'_> {
    /// Marks where the terms of reductions begin. Those of a short body fill slots side by side, so that it vectorises.
    pub(super) fn add_terms(
        &self,
        written: &mut ExprForLoop,
        kind: &Kind,
        level: u8,
        is_innermost: bool,
    ) {
        let Kind::For { body, .. } = kind else { return };
        let reductions = self.unit.clauses.reductions.iter().enumerate();
        let with_floats = reductions.filter(|&(at, it)| {
            !matches!(it.op, Reduce::And | Reduce::Or | Reduce::Xor)
                && !self.unit.clauses.is_selected(at)
        });
        let [partials, terms, slots] = ["partial", "terms", "slots"].map(|name| {
            Vec::from_iter(
                with_floats
                    .clone()
                    .map(|(at, _)| hidden(format_args!("{name}{at}"), Span::call_site())),
            )
        });
        if partials.is_empty() || self.edition != Edition::Cores {
            return;
        }
        let is_loop = |part: &ir::Expr| matches!(part.kind, Kind::For { .. } | Kind::While(..));
        let scans = self.unit.clauses.reductions.iter().any(|it| it.scan);
        if is_innermost && !scans && !body.any(&is_loop) && count(body, &|_| true) <= MAX_NODES {
            let [checked, rest, len, slot] =
                ["checked", "rest", "len", "slot"].map(|name| hidden(name, Span::call_site()));
            let (ExprForLoop { label, pat, body, expr, .. }, runtime) =
                (&mut *written, self.runtime(Span::call_site()));
            self.edit(Edition::Cores, expr, |head| {
                quote!(({
                    let mut #rest = ::core::iter::IntoIterator::into_iter(#head);
                    if !#checked && (#(#terms.has_slots(&#partials, #level))||*) #(&& !#terms.hinders(&#partials, #level))* {
                        let #checked = false;
                        while let mut #len @ 1.. = ::core::iter::Iterator::size_hint(&#rest).0 {
                            #(let #slots = #terms.slots(&#partials, &mut #len);)*
                            for #slot in 0..#len {
                                #(#terms.enter(&mut #partials, #slots, #level);)*
                                #label for #pat in ::core::iter::once(::core::iter::Iterator::next(&mut #rest).unwrap_unchecked()) #body
                                #(#runtime::Terms::leave(&mut #partials, #slots, #slot);)*
                            }
                            #(#terms.filled(&#partials, #len);)*
                        }
                    }
                    #rest
                }))
            });
        }
        let begin = quote!({ #(#terms.begin(&mut #partials, #level, #is_innermost);)* });
        written.body.stmts.insert(0, Stmt::Expr(Expr::Verbatim(begin), Some(Default::default())));
    }

    /// The statements of a loop over a range, if its index is an immutable variable.
    fn under_range<'a>(&self, written: &ExprForLoop, kind: &'a Kind) -> Option<&'a [ir::Expr]> {
        let Kind::For { pattern: Pat::Bind(counter, ..), head, body, .. } = kind else {
            return None;
        };
        let (Kind::Range { end: Some(_), .. }, Kind::Block(_, statements)) =
            (&head.kind, &body.kind)
        else {
            return None;
        };
        let source = &written.body.stmts;
        let is_plain = !self.unit.locals[*counter].mutable
            && !source.iter().any(|statement| matches!(statement, Stmt::Item(_)));
        statements.get(..source.len()).filter(|_| is_plain)
    }

    fn cut<'a>(&self, written: &'a ExprForLoop, kind: &'a Kind) -> Option<Cut<'a>> {
        let Kind::For { label, pattern: Pat::Bind(counter, ..), body, .. } = kind else {
            return None;
        };
        let is_possible = self.edition == Edition::Cores
            && self.roles.reduced.is_empty()
            && self.roles.appended.is_empty()
            && !body.any(&|part| matches!(part.kind, Kind::Continue(to) if to == *label));
        let all = self.under_range(written, kind).filter(|_| is_possible)?;
        let (repeated, source) = written.body.stmts.split_at(repeatable(all, &self.unit.locals));
        let statements = &all[repeated.len()..];
        let stretches = stretches(body, statements, *counter)?;
        let kept = kept(body, statements, &stretches)?;
        // A name that is declared again would hide the variable before it is kept.
        let is_hidden = |kept: &Kept| {
            let mut is_hidden = false;
            for statement in &statements[stretches[kept.stretch].0.start..] {
                let Kind::Let { pattern, .. } = &statement.kind else { continue };
                pattern.for_each_local(&mut |it| {
                    is_hidden |= it != kept.local && self.idents[it] == self.idents[kept.local]
                });
            }
            is_hidden
        };
        let index = &*written.pat;
        (!kept.iter().any(is_hidden)).then_some(Cut {
            index,
            repeated,
            source,
            statements,
            stretches,
            kept,
        })
    }

    /// Runs each stretch in turn. `around` puts a loop over the lanes of a `batch` into its context.
    fn runs(&self, cut: &Cut, around: &dyn Fn(TokenStream) -> TokenStream) -> TokenStream {
        let Cut { index, repeated, source, statements, stretches, kept } = cut;
        let [batch, lane] = ["batch", "lane"].map(|name| hidden(name, Span::call_site()));
        let stores = kept.iter().filter(|it| it.in_place).map(store);
        let (mut runs, runtime) = (quote!(#(#stores.clear();)*), self.runtime(Span::call_site()));
        for (at, (own, is_outer)) in stretches.iter().enumerate() {
            let is_used = |kept: &&Kept| {
                kept.stretch < at
                    && statements[own.clone()]
                        .iter()
                        .any(|it| it.any(&|it| is_local(it, kept.local)))
            };
            let (mut before, mut after) = (quote!(#(#repeated)*), TokenStream::new());
            for kept in kept.iter().filter(is_used) {
                let (name, store) = (&self.idents[kept.local], store(kept));
                let first = first(kept);
                runs.extend(quote!(let #first = #store.as_mut_ptr();));
                let place = quote!(*#first.add(#lane));
                before.extend(if kept.in_place {
                    quote!(let mut #name = #first.at(#lane);)
                } else {
                    quote!(let mut #name = #place;)
                });
                after.extend(
                    (!kept.in_place && self.unit.locals[kept.local].mutable)
                        .then(|| quote!(#place = #name;)),
                );
            }
            let mut plain: Vec<_> = source[own.clone()].iter().map(|it| quote!(#it)).collect();
            for kept in kept.iter().filter(|kept| kept.stretch == at) {
                let (name, store) = (&self.idents[kept.local], store(kept));
                let Kept { statement, is_constant, .. } = kept;
                if kept.in_place {
                    plain[statement - own.start]
                        .extend(quote!(let mut #name = #store.add(&#name, &#batch, #is_constant);));
                } else {
                    let first = first(kept);
                    runs.extend(quote!(let #first = #store.as_mut_ptr();));
                    after.extend(quote!(#runtime::keep(#first, #lane, #name);));
                }
            }
            let each = |body| {
                around(quote!(for (#lane, #index) in #batch.each() { #before #body #after }))
            };
            runs.extend(match &source[own.clone()] {
                [Stmt::Expr(Expr::ForLoop(ExprForLoop { label, pat, expr, body, .. }), _)]
                    if *is_outer =>
                {
                    let step = hidden("step", Span::call_site());
                    let each = each(quote!(#label for #pat in ::core::iter::once(#step) #body));
                    quote!(for #step in #expr { #each })
                }
                _ => each(quote!(#(#plain)*;)),
            });
        }
        runs
    }

    /// A head that first runs `runs` on its items, which it calls `rest`, if the runtime wants that.
    fn second_form(&self, head: &Expr, cut: &Cut, runs: TokenStream) -> Expr {
        let [part, checked, rest] =
            ["part", "checked", "rest"].map(|name| hidden(name, Span::call_site()));
        let (stores, runtime) = (cut.kept.iter().map(store), self.runtime(Span::call_site()));
        let kinds = cut.kept.iter().map(|it| {
            if it.in_place {
                quote!(#runtime::Interleaved::default())
            } else {
                quote!(#runtime::room_for_lanes())
            }
        });
        Expr::Verbatim(quote!(({
            let mut #rest = #head;
            if #part.in_lanes() {
                let #checked = false;
                #(let mut #stores = #kinds;)*
                #runs
            }
            #rest
        })))
    }

    /// Puts the second form into the head of the innermost parallel loop, which was lowered to `kind`.
    /// If it runs, it leaves the head no items.
    pub(super) fn add_lanes(&self, written: &mut ExprForLoop, kind: &Kind) {
        let Some(cut) = self.cut(written, kind) else { return };
        let [rest, batch] = ["rest", "batch"].map(|name| hidden(name, Span::call_site()));
        let (runtime, runs) = (self.runtime(Span::call_site()), self.runs(&cut, &|each| each));
        let runs = quote!(while let ::core::option::Option::Some(#batch) = #runtime::next_batch(&mut #rest) { #runs });
        *written.expr = self.second_form(&written.expr, &cut, runs);
    }

    /// The same for the two innermost parallel loops. The outer one takes the second form if it can.
    pub(super) fn add_tiles(&self, written: &mut ExprForLoop, kind: &Kind) -> Option<()> {
        let Kind::For { body, .. } = kind else { return None };
        let inner_kind = &body.children().pop()?.kind;
        let has_tiles = self
            .under_range(written, kind)
            .is_some_and(|all| repeatable(all, &self.unit.locals) + 1 == all.len());
        let at = written.body.stmts.iter().rposition(|it| matches!(it, Stmt::Expr(..)))?;
        let (between, [Stmt::Expr(inner, _), ..]) = written.body.stmts.split_at_mut(at) else {
            return None;
        };
        let Expr::ForLoop(inner) = bare_mut(inner) else { return None };
        let cut = self.cut(inner, inner_kind)?;
        if !has_tiles
            || cut.stretches.iter().any(|it| it.1)
            || cut.kept.iter().any(|it| it.in_place)
        {
            self.add_lanes(inner, inner_kind);
            return None;
        }
        let [rest, tiles, tile, batch] =
            ["rest", "tiles", "tile", "batch"].map(|name| hidden(name, Span::call_site()));
        let (row, head, runtime) = (&written.pat, &inner.expr, self.runtime(Span::call_site()));
        let runs =
            self.runs(&cut, &|each| quote!(for &(#row, #batch) in #tile { #(#between)* #each }));
        let runs = quote!(
            let mut #tiles = #runtime::Tiles::default();
            while let ::core::option::Option::Some(#tile) = #tiles.next_tile(&mut #rest, |#row| { #(#between)* #head }) { #runs }
        );
        *written.expr = self.second_form(&written.expr, &cut, runs);
        Some(())
    }
}
