//! Gives the copy for all cores a second form, in which neighbouring iterations run side by side.
//!
//! The body is cut into stretches, and each runs for a whole batch of iterations before the next.
//! A loop over levels then stands outside the loop over columns, which walks memory in order, and a
//! body that stores to many arrays becomes several loops that vectorise. The runtime picks this
//! form only where no iteration can panic, so the order of independent iterations does not show.

use super::{Edition, Lowering};
use crate::{
    builtins,
    ir::{self, Binary, Kind, Local, Passing, Pat, Reduce},
    syntax::hidden,
};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use std::{collections::BTreeSet, ops::Range};
use syn::{Expr, ExprForLoop, Stmt};

/// A body that stores to more arrays than this has too many for the optimiser to tell apart.
const MOST_STORES: usize = 6;
/// A longer body than this does not wait for its additions.
const MOST_NODES: usize = 48;

/// A variable that is declared in one stretch and used in a later one.
struct Kept {
    local: Local,
    stretch: usize,
    statement: usize,
    /// An array is reached in place, interleaved with those of the other lanes, and anything else is copied out and back.
    in_place: bool,
    /// Whether it is an array of a literal.
    is_constant: bool,
}

fn is_local(expr: &ir::Expr, local: Local) -> bool {
    matches!(expr.kind, Kind::Local(own) if own == local)
}

fn count(expr: &ir::Expr, test: &dyn Fn(&ir::Expr) -> bool) -> usize {
    usize::from(test(expr)) + expr.children().iter().map(|part| count(part, test)).sum::<usize>()
}

fn mentions(expr: &ir::Expr, locals: &BTreeSet<Local>) -> bool {
    expr.any(&|part| matches!(part.kind, Kind::Local(local) if locals.contains(&local)))
}

/// The capture that a statement assigns to an element of.
fn stored_array(statement: &ir::Expr) -> Option<usize> {
    let (Kind::Assign(parts) | Kind::Compound(_, parts, _)) = &statement.kind else { return None };
    if let Kind::Capture(array) = parts[0].root().kind { Some(array) } else { None }
}

/// Whether a value borrows no variable, and is `Copy` unless a routine or `vec!` made it.
fn is_plain(value: &ir::Expr) -> bool {
    let sequences = [builtins::SEQUENCE, builtins::SOURCES, builtins::VIEWS];
    !value.any(&|part| match &part.kind {
        Kind::Call { name, .. } => {
            name != "len" && sequences.iter().any(|it| it.contains(&name.as_str()))
        }
        Kind::Borrow(..) | Kind::Closure(..) | Kind::Range { .. } => true,
        _ => false,
    })
}

/// Adds the variables that are computed from `locals` without a load.
fn spread(expr: &ir::Expr, locals: &mut BTreeSet<Local>) {
    if let Kind::Let { pattern, value: Some(value), .. } = &expr.kind
        && mentions(value, locals)
        && !value.any(&|part| matches!(part.kind, Kind::Index(_)))
    {
        pattern.for_each_local(&mut |local| _ = locals.insert(local));
    }
    expr.children().into_iter().for_each(|part| spread(part, locals));
}

/// Whether a statement is a loop with the same steps in every iteration of that over `counter`.
fn is_uniform_loop(statement: &ir::Expr, counter: Local) -> bool {
    let Kind::For { label, pattern, head, body, .. } = &statement.kind else {
        return false;
    };
    let mut range = &**head;
    while let Kind::Call { name, args, .. } = &range.kind
        && ["rev", "step_by"].contains(&name.as_str())
        && let Some(receiver) = args.first()
    {
        range = receiver;
    }
    let varies = |part: &ir::Expr| match part.kind {
        Kind::Local(local) => local >= counter,
        _ => matches!(part.kind, Kind::Index(_) | Kind::Borrow(..)),
    };
    // A guard at the top may have become a bound of the head.
    let bounds = |part: &ir::Expr| matches!((&part.kind, pattern), (&Kind::Local(local), &Pat::Bind(own, ..)) if (counter..own).contains(&local));
    let guard = body
        .children()
        .first()
        .and_then(|first| if let Kind::If(parts) = &first.kind { Some(&parts[0]) } else { None });
    matches!(range.kind, Kind::Range { end: Some(_), .. })
        && !guard.is_some_and(|guard| guard.any(&bounds))
        && !head.any(&varies)
        && !body.any(&|part| matches!(part.kind, Kind::Break(to, _) if to == *label))
}

/// Whether a subscript in `inner` follows both its index and one of `across`.
fn walks_a_column(inner: &ir::Expr, across: &BTreeSet<Local>) -> bool {
    let Kind::For { pattern: Pat::Bind(step, ..), .. } = &inner.kind else { return false };
    let mut along = BTreeSet::from([*step]);
    spread(inner, &mut along);
    inner.any(&|part| {
        matches!(part.kind, Kind::Index(_))
            && matches!(part.root().kind, Kind::Capture(_))
            && mentions(part, across)
            && mentions(part, &along)
    })
}

/// Cuts the statements of a body into stretches, if that can pay. Each is a loop that goes outside, or not.
fn stretches(
    body: &ir::Expr,
    statements: &[ir::Expr],
    counter: Local,
) -> Option<Vec<(Range<usize>, bool)>> {
    let mut across = BTreeSet::from([counter]);
    spread(body, &mut across);
    let is_outer = |it: &ir::Expr| is_uniform_loop(it, counter) && walks_a_column(it, &across);
    let splits =
        statements.iter().filter_map(stored_array).collect::<BTreeSet<_>>().len() > MOST_STORES;
    let (mut found, mut is_open) = (Vec::<(Range<usize>, bool)>::new(), false);
    for (at, statement) in statements.iter().enumerate() {
        let outer = is_outer(statement);
        match found.last_mut().filter(|_| is_open && !outer) {
            Some((open, _)) => open.end += 1,
            None => found.push((at..at + 1, outer)),
        }
        is_open = !(outer || splits && stored_array(statement).is_some());
    }
    (splits || found.iter().any(|(_, outer)| *outer)).then_some(found)
}

/// Whether a value is surely `Copy`, as it is computed or taken out of an array.
fn is_copied(value: &ir::Expr) -> bool {
    use Kind::*;
    match value.kind {
        Bool(_) | Integer(..) | Float(..) | Index(_) | Binary(..) | Unary(..) | Cast(..) => true,
        Tuple(_) | Array(_) | Construct { .. } | Field(..) | If(_) | Block(..) => {
            value.children().into_iter().all(is_copied)
        }
        _ => false,
    }
}

fn binds_by_value(pattern: &Pat) -> bool {
    match pattern {
        Pat::Bind(_, passing, inner) => matches!(passing, Passing::Value) && binds_by_value(inner),
        Pat::Items(_, items, None) => items.iter().all(binds_by_value),
        Pat::Fields(_, fields) => fields.iter().all(|(_, field)| binds_by_value(field)),
        other => matches!(other, Pat::Wild),
    }
}

fn repeats_a_literal(value: &ir::Expr) -> bool {
    use Kind::*;
    matches!(&value.kind, Repeat(it) | Scratch(it) if matches!(it[0].kind, Bool(_) | Integer(..) | Float(..)))
}

/// How a variable with this first value can be kept, if its type surely allows it.
fn is_kept_in_place(local: Local, value: &ir::Expr, body: &ir::Expr) -> Option<bool> {
    let through = |part: &ir::Expr| match &part.kind {
        Kind::Index(parts) => is_local(&parts[0], local),
        Kind::Call { name, args, .. } => name == "len" && args.iter().any(|it| is_local(it, local)),
        _ => false,
    };
    if let Kind::Repeat(_) | Kind::Scratch(_) = value.kind {
        let is_range = |part: &ir::Expr| matches!(part.kind, Kind::Range { .. });
        let slices = |part: &ir::Expr| match &part.kind {
            Kind::Index(parts) => is_local(&parts[0], local) && parts[1].any(&is_range),
            Kind::Let { value: Some(value), .. } => is_range(value),
            _ => false,
        };
        let is_subscripted = count(body, &through) == count(body, &|part| is_local(part, local));
        return (is_subscripted && !body.any(&slices)).then_some(true);
    }
    let computes = |part: &ir::Expr| {
        let is_arithmetic = match part.kind {
            Kind::Binary(op, ..) => !matches!(op, Binary::Eq | Binary::Ne),
            _ => matches!(part.kind, Kind::Compound(..) | Kind::Cast(..)),
        };
        is_arithmetic && part.children().iter().any(|it| is_local(it, local))
    };
    let borrows_later = |part: &ir::Expr| matches!(&part.kind, Kind::Assign(it) if is_local(&it[0], local) && !is_plain(&it[1]));
    let is_number = body.any(&computes);
    // What is written through an element may be a mutable reference.
    let is_written_through = |part: &ir::Expr| match &part.kind {
        Kind::Assign(it) | Kind::Compound(_, it, _) => {
            matches!(it[0].kind, Kind::Index(_) | Kind::Deref(_)) && is_local(it[0].root(), local)
        }
        _ => false,
    };
    let may_borrow = body.any(&borrows_later)
        || matches!(value.kind, Kind::Index(_)) && body.any(&is_written_through);
    (is_number || is_copied(value) && !may_borrow).then_some(false)
}

/// The variables that outlive their stretch, if all can be kept.
fn kept(
    body: &ir::Expr,
    statements: &[ir::Expr],
    stretches: &[(Range<usize>, bool)],
) -> Option<Vec<Kept>> {
    let mut kept = Vec::new();
    for (stretch, (own, _)) in stretches.iter().enumerate() {
        for statement in own.clone() {
            let Kind::Let { pattern, value, .. } = &statements[statement].kind else { continue };
            let value =
                value.as_ref().filter(|value| is_plain(value) && binds_by_value(pattern))?;
            let mut locals = Vec::new();
            let parts = match (pattern, &value.kind) {
                (Pat::Items(None, patterns, None), Kind::Tuple(values)) => {
                    patterns.iter().zip(values).collect()
                }
                _ => vec![(pattern, &**value)],
            };
            for (pattern, value) in parts {
                let is_whole = matches!(pattern, Pat::Bind(..));
                pattern.for_each_local(&mut |local| locals.push((local, value)));
                (is_whole || !matches!(value.kind, Kind::Repeat(_))).then_some(())?;
            }
            for (local, value) in locals {
                if statements[own.end..].iter().any(|later| later.any(&|it| is_local(it, local))) {
                    kept.push(Kept {
                        local,
                        stretch,
                        statement,
                        in_place: is_kept_in_place(local, value, body)?,
                        is_constant: repeats_a_literal(value),
                    });
                }
            }
        }
    }
    Some(kept)
}

impl Lowering<'_> {
    /// The same for a short body with a sum, of which each lane gets a share so that the additions vectorise.
    pub(super) fn add_sums_in_lanes(&self, written: &mut ExprForLoop, kind: &Kind) {
        let Kind::For { body, .. } = kind else { return };
        let sums =
            self.unit.clauses.reductions.iter().enumerate().filter(|(_, it)| it.op == Reduce::Sum);
        let (partials, spares): (Vec<_>, Vec<_>) = sums
            .map(|(at, _)| {
                ["partial", "spare"]
                    .map(|name| hidden(format_args!("{name}{at}"), Span::call_site()))
                    .into()
            })
            .unzip();
        let is_loop = |part: &ir::Expr| matches!(part.kind, Kind::For { .. } | Kind::While(..));
        if partials.is_empty() || body.any(&is_loop) || count(body, &|_| true) > MOST_NODES {
            return;
        }
        let [checked, rest, lane] =
            ["checked", "rest", "lane"].map(|name| hidden(name, Span::call_site()));
        let (ExprForLoop { label, pat, body, expr, .. }, runtime) =
            (written, self.runtime(Span::call_site()));
        let turn = quote!(#(#spares.exchange(&mut #partials, #lane);)*);
        self.edit(Edition::Cores, expr, |head| {
            quote!(({
                let mut #rest = ::core::iter::IntoIterator::into_iter(#head);
                while !#checked && #(#runtime::Spare::suits(&#partials, &#rest))&&* {
                    let #checked = false;
                    for #lane in 0..#runtime::Spare::LANES {
                        #turn
                        #label for #pat in ::core::iter::once(#rest.next().unwrap_unchecked()) #body
                        #turn
                    }
                }
                #rest
            }))
        });
    }

    /// Puts the second form into the head of the innermost parallel loop, which was lowered to `kind`.
    /// If it runs, it leaves the head no items.
    pub(super) fn add_lanes(&self, written: &mut ExprForLoop, kind: &Kind) -> Option<()> {
        let Kind::For { label, pattern: Pat::Bind(counter, ..), head, body, .. } = kind else {
            return None;
        };
        let (Kind::Range { end: Some(_), .. }, Kind::Block(_, statements)) =
            (&head.kind, &body.kind)
        else {
            return None;
        };
        let (source, roles) = (&written.body.stmts, &self.roles);
        let is_possible = self.edition == Edition::Cores
            && roles.reduced.is_empty()
            && roles.appended.is_empty()
            && !self.unit.locals[*counter].mutable
            && !source.iter().any(|statement| matches!(statement, Stmt::Item(_)))
            && !body.any(&|part| matches!(part.kind, Kind::Continue(to) if to == *label));
        let statements = statements.get(..source.len()).filter(|_| is_possible)?;
        let stretches = stretches(body, statements, *counter)?;
        let kept = kept(body, statements, &stretches)?;

        let [part, checked, rest, batch, lane] = ["part", "checked", "rest", "batch", "lane"]
            .map(|name| hidden(name, Span::call_site()));
        let store = |kept: &Kept| hidden(format_args!("kept{}", kept.local), Span::call_site());
        let (index, runtime) = (&written.pat, self.runtime(Span::call_site()));
        let mut runs = TokenStream::new();
        for (at, (own, is_outer)) in stretches.iter().enumerate() {
            let is_used = |kept: &&Kept| {
                kept.stretch < at
                    && statements[own.clone()]
                        .iter()
                        .any(|it| it.any(&|it| is_local(it, kept.local)))
            };
            let (mut before, mut after) = (TokenStream::new(), TokenStream::new());
            for kept in kept.iter().filter(is_used) {
                let (name, store) = (&self.idents[kept.local], store(kept));
                // Through a copy of the address, the optimiser sees that no store changes it.
                let first = hidden(format_args!("first{}", kept.local), Span::call_site());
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
                    after.extend(quote!(#store.push(#name);));
                }
            }
            // A name that is declared again would hide the variable before it is kept.
            let hides = |kept: &Kept| {
                let mut later = statements[own.clone()].iter().filter_map(|it| {
                    if let Kind::Let { pattern, .. } = &it.kind { Some(pattern) } else { None }
                });
                later.any(|pattern| {
                    let mut hides = false;
                    pattern.for_each_local(&mut |it| {
                        hides |= it != kept.local && self.idents[it] == self.idents[kept.local]
                    });
                    hides
                })
            };
            kept.iter().filter(|kept| kept.stretch <= at).all(|kept| !hides(kept)).then_some(())?;
            let each = quote!(for (#lane, #index) in #batch.each());
            runs.extend(match &source[own.clone()] {
                [Stmt::Expr(Expr::ForLoop(ExprForLoop { label, pat, expr, body, .. }), _)] if *is_outer => {
                    let (step, item) = (hidden("step", Span::call_site()), quote!(::core::iter::once));
                    quote!(for #step in #expr { #each { #before #label for #pat in #item(#step) #body #after } })
                }
                _ => quote!(#each { #before #(#plain)*; #after }),
            });
        }
        let stores: Vec<_> = kept.iter().map(store).collect();
        let kinds = kept.iter().map(|it| {
            if it.in_place { quote!(#runtime::Interleaved) } else { quote!(::std::vec::Vec) }
        });
        self.edit(Edition::Cores, &mut written.expr, |head| {
            quote!(({
                let mut #rest = #head;
                if #part.in_lanes() {
                    let #checked = false;
                    #(let mut #stores = #kinds::default();)*
                    while let ::core::option::Option::Some(#batch) = #runtime::next_batch(&mut #rest) {
                        #(#stores.clear();)*
                        #runs
                    }
                }
                #rest
            }))
        });
        Some(())
    }
}
