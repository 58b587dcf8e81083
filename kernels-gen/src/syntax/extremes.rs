//! Finds the search for a minimum or maximum that keeps more than a number: its place, or a tuple.
//!
//! `if x > top { top = x; place = i; }` becomes a *choice*. The iterations that beat the value from
//! before the loop compete, and the host makes the assignments of the winner alone.

use super::{
    Directive, Errors, FieldPath, Target,
    lower::operator,
    path::{Name, bare, bare_mut, member_name, same},
};
use crate::ir::{Binary, Reduce};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{
    Expr, ExprAssign, ExprIf, Pat, Stmt, parse_quote,
    spanned::Spanned,
    visit::{self, Visit},
    visit_mut::{self, VisitMut},
};

/// The statement that lowering knows as a choice. `body` holds one `__offload_compete!` and one `__offload_record!`.
pub(super) fn choice(is_max: bool, last_wins: bool, body: TokenStream, span: Span) -> TokenStream {
    quote_spanned!(span=> __offload_choice!(#is_max, #last_wins, { #body });)
}

/// A condition as what comes before its last `&&`, and what follows that.
pub(super) fn last_condition(condition: &Expr) -> (Option<&Expr>, &Expr) {
    match bare(condition) {
        Expr::Binary(both) if matches!(both.op, syn::BinOp::And(_)) => {
            (Some(&both.left), bare(&both.right))
        }
        only => (None, only),
    }
}

/// What a loop binds and mentions.
#[derive(Default)]
struct Names {
    bound: Vec<Name>,
    /// Those that a `let` gives a tuple.
    tuples: Vec<Name>,
    paths: Vec<FieldPath>,
    /// The tokens of its macros.
    unparsed: TokenStream,
}

impl Visit<'_> for Names {
    fn visit_attribute(&mut self, _: &syn::Attribute) {}

    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        self.bound.push(Name::of(&binding.ident));
    }

    fn visit_local(&mut self, local: &syn::Local) {
        if let (Pat::Ident(name), Some(Expr::Tuple(_))) =
            (&local.pat, local.init.as_ref().map(|it| bare(&it.expr)))
        {
            self.tuples.push(Name::of(&name.ident));
        }
        visit::visit_local(self, local);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.unparsed.extend(call.tokens.clone());
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match FieldPath::exactly(expr) {
            Some(path) => self.paths.push(path),
            None => visit::visit_expr(self, expr),
        }
    }
}

fn overlap(first: &FieldPath, second: &FieldPath) -> bool {
    first.contains(second) || second.contains(first)
}

/// A place, and the value that is assigned to it.
type Store = (Expr, Expr);

/// The assignments of a block, with those of tuples taken apart, and the `let`s before them.
fn assignments(block: &syn::Block) -> Option<(&[Stmt], Vec<Store>)> {
    fn add(place: &Expr, value: &Expr, found: &mut Vec<Store>) {
        match (bare(place), bare(value)) {
            (Expr::Tuple(places), Expr::Tuple(values)) => places
                .elems
                .iter()
                .zip(&values.elems)
                .for_each(|(place, value)| add(place, value, found)),
            _ => found.push((place.clone(), value.clone())),
        }
    }
    let is_let = |it: &&Stmt| matches!(it, Stmt::Local(syn::Local { init: Some(init), .. }) if init.diverge.is_none());
    let (lets, rest) = block.stmts.split_at(block.stmts.iter().take_while(is_let).count());
    let mut found = Vec::new();
    for statement in rest {
        let Stmt::Expr(Expr::Assign(ExprAssign { left, right, .. }), _) = statement else {
            return None;
        };
        add(left, right, &mut found);
    }
    Some((lets, found))
}

/// The part of `value` at the path `fields`.
fn part(value: &Expr, fields: &[String]) -> Option<Expr> {
    let Some((first, rest)) = fields.split_first() else { return Some(value.clone()) };
    match bare(value) {
        Expr::Tuple(it) => part(it.elems.iter().nth(first.parse().ok()?)?, rest),
        Expr::Struct(it) => {
            part(&it.fields.iter().find(|field| member_name(&field.member) == *first)?.expr, rest)
        }
        whole => {
            let member: syn::Member = syn::parse_str(first).ok()?;
            part(&parse_quote!(#whole.#member), rest)
        }
    }
}

struct Finder<'a> {
    names: Names,
    reductions: &'a mut Vec<(Reduce, Expr)>,
    is_chain: bool,
    lifted: usize,
}

impl Finder<'_> {
    fn is_tuple(&self, value: &Expr) -> bool {
        matches!(bare(value), Expr::Tuple(_))
            || FieldPath::exactly(value)
                .is_some_and(|it| it.fields.is_empty() && self.names.tuples.contains(&it.root))
    }

    /// Takes the reductions of `places` out of the directive, if one is `op` on `held` and the loop
    /// mentions the places just so many times.
    fn claim(
        &mut self,
        op: Reduce,
        held: &FieldPath,
        places: &[FieldPath],
        mentions: usize,
    ) -> Option<()> {
        let named = |target: &Expr, path: &FieldPath| {
            FieldPath::exactly(target).is_some_and(|it| overlap(&it, path))
        };
        let is_own = |path: &&FieldPath| places.iter().any(|place| overlap(place, path));
        let is_apart = |place: &FieldPath| {
            !self.names.bound.contains(&place.root)
                && !super::mentions(self.names.unparsed.clone(), &|it| Name::of(it) == place.root)
        };
        let is_named =
            self.reductions.iter().any(|(own, target)| *own == op && named(target, held));
        (is_named
            && places.iter().all(is_apart)
            && self.names.paths.iter().filter(is_own).count() == mentions)
            .then_some(())?;
        self.reductions.retain(|(_, target)| !places.iter().any(|place| named(target, place)));
        Some(())
    }

    /// Leaves the host only what puts values together, and adds a `let` for each of those to `lets`.
    fn lift(&mut self, value: &mut Expr, key: (&Expr, &Ident), lets: &mut TokenStream) {
        let is_constructor = |function: &Expr| matches!(bare(function), Expr::Path(it) if it.path.segments.last().is_some_and(|last| last.ident.to_string().starts_with(char::is_uppercase)));
        let name = key.1;
        match bare_mut(value) {
            own if same(own, key.0) && !matches!(own, Expr::Path(_)) => {
                *value = parse_quote!(#name)
            }
            Expr::Path(_) | Expr::Lit(_) | Expr::Reference(_) => {}
            Expr::Tuple(syn::ExprTuple { elems: parts, .. }) => {
                parts.iter_mut().for_each(|it| self.lift(it, key, lets))
            }
            Expr::Call(it) if is_constructor(&it.func) => {
                it.args.iter_mut().for_each(|it| self.lift(it, key, lets))
            }
            Expr::Struct(it) if it.rest.is_none() => {
                it.fields.iter_mut().for_each(|it| self.lift(&mut it.expr, key, lets))
            }
            other => {
                self.lifted += 1;
                let name = Ident::new(
                    &format!("part{}", self.lifted),
                    Span::mixed_site().located_at(other.span()),
                );
                lets.extend(quote!(let #name = #other;));
                *value = parse_quote!(#name);
            }
        }
    }

    /// The choice that `if key < held { held = key; .. }` stands for.
    fn comparison(&mut self, test: &ExprIf) -> Option<TokenStream> {
        let (before, Expr::Binary(last)) = last_condition(&test.cond) else { return None };
        let (lets, mut stores) =
            assignments(&test.then_branch).filter(|_| test.else_branch.is_none())?;
        let places = stores
            .iter()
            .map(|(place, _)| FieldPath::exactly(place))
            .collect::<Option<Vec<_>>>()?;
        let holder = |side: &Expr| {
            FieldPath::exactly(side)
                .and_then(|path| Some((places.iter().position(|it| it.contains(&path))?, path)))
        };
        let held_is_left = holder(&last.left).is_some();
        let (held, key) =
            if held_is_left { (&last.left, &last.right) } else { (&last.right, &last.left) };
        let ((at, path), (relation, _)) = (holder(held)?, operator(&last.op)?);
        // Of two zeros, a plain reduction would keep the first.
        let keeps_last = self.is_chain && matches!(relation, Binary::Le | Binary::Ge);
        let is_number =
            places == [path.clone()] && lets.is_empty() && !self.is_tuple(key) && !keeps_last;
        let stored = part(&stores[at].1, &path.fields[places[at].fields.len()..])?;
        (!is_number
            && same(&stored, key)
            && matches!(relation, Binary::Lt | Binary::Le | Binary::Gt | Binary::Ge))
        .then_some(())?;
        // A `let` in the block could give the key's names another meaning.
        let mut inner = Names::default();
        lets.iter().for_each(|it| inner.visit_stmt(it));
        (!super::mentions(quote!(#key), &|it| inner.bound.contains(&Name::of(it)))).then_some(())?;
        let is_max = matches!(relation, Binary::Lt | Binary::Le) == held_is_left;
        self.claim(
            if is_max { Reduce::Max } else { Reduce::Min },
            &path,
            &places,
            places.len() + 1,
        )?;
        let (span, op) = (last.op.span(), last.op);
        let (name, mut lifted) =
            (Ident::new("key", Span::mixed_site().located_at(span)), quote!(#(#lets)*));
        stores.iter_mut().for_each(|(_, value)| self.lift(value, (key, &name), &mut lifted));
        let (places, values): (Vec<_>, Vec<_>) = stores.into_iter().unzip();
        let beats = if held_is_left { quote!(#held #op #name) } else { quote!(#name #op #held) };
        let body = quote_spanned!(span=>
            let #name = #key;
            if #beats && __offload_compete!(#name) { #lifted __offload_record!({ #(#places = #values;)* }); }
        );
        let (choice, before) = (
            choice(is_max, matches!(relation, Binary::Le | Binary::Ge), body, span),
            before.into_iter(),
        );
        Some(quote_spanned!(span=> #(if #before)* { #choice }))
    }

    /// The choice that `held = held.min(tuple)` stands for.
    fn of_tuples(&mut self, store: &ExprAssign) -> Option<TokenStream> {
        let (name, sides) = match bare(&store.right) {
            Expr::MethodCall(call) if call.args.len() == 1 => {
                (&call.method, [&*call.receiver, &call.args[0]])
            }
            Expr::Call(call)
                if let Expr::Path(path) = bare(&call.func)
                    && call.args.len() == 2
                    && path.path.segments.iter().any(|it| it.ident == "cmp") =>
            {
                (&path.path.segments.last()?.ident, [&call.args[0], &call.args[1]])
            }
            _ => return None,
        };
        let (held, path) = (&store.left, FieldPath::exactly(&store.left)?);
        let key = sides[1 - sides.iter().position(|side| same(side, held))?];
        let op = [("min", Reduce::Min), ("max", Reduce::Max)]
            .into_iter()
            .find(|it| name == it.0 && self.is_tuple(key))?
            .1;
        self.claim(op, &path, std::slice::from_ref(&path), 2)?;
        let (span, own) =
            (name.span(), Ident::new("key", Span::mixed_site().located_at(name.span())));
        // Only one function has the type of both.
        let proof = if let Expr::Call(syn::ExprCall { func, .. }) = bare(&store.right) {
            quote_spanned!(span=> let mut _standard = ::core::cmp::#name::<u8>; _standard = #func;)
        } else {
            quote!()
        };
        let body = quote_spanned!(span=>
            let #own = #key;
            if __offload_compete!(#own) { __offload_record!({ #proof #held = ::core::cmp::#name(#held, #own); }); }
        );
        let choice = choice(op == Reduce::Max, false, body, span);
        Some(quote!({ #choice }))
    }
}

/// Whether a block keeps a minimum or maximum together with something else.
fn keeps_more(block: &syn::Block, extremes: &[Expr]) -> bool {
    struct Search<'a>(&'a [Expr], bool);
    impl Visit<'_> for Search<'_> {
        fn visit_expr_if(&mut self, test: &ExprIf) {
            let stores = assignments(&test.then_branch).map(|it| it.1).unwrap_or_default();
            let is_extreme = |(place, _): &(Expr, Expr)| self.0.iter().any(|it| same(it, place));
            self.1 |= stores.iter().any(is_extreme)
                && (stores.len() > 1 || matches!(stores[0].1, Expr::Tuple(_)));
            visit::visit_expr_if(self, test);
        }
    }
    let mut search = Search(extremes, false);
    search.visit_block(block);
    search.1
}

impl VisitMut for Finder<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let found = match expr {
            Expr::If(test) => self.comparison(test),
            Expr::Assign(store) => self.of_tuples(store),
            Expr::Closure(_) => return,
            // The schedule shares such a loop among threads by itself, with its steps in order.
            Expr::ForLoop(inner) => {
                inner.attrs.retain(|attribute| {
                    let directive = Directive::is(attribute)
                        .then(|| Directive::of(attribute, &mut Errors::default()));
                    let reductions = directive
                        .filter(|it| it.target == Target::Vector)
                        .map(|it| it.reductions)
                        .unwrap_or_default();
                    let extremes = reductions
                        .into_iter()
                        .filter(|it| matches!(it.0, Reduce::Min | Reduce::Max));
                    !keeps_more(&inner.body, &extremes.map(|it| it.1).collect::<Vec<_>>())
                });
                None
            }
            _ => None,
        };
        match found.and_then(|it| syn::parse2(it).ok()) {
            Some(found) => *expr = found,
            None => visit_mut::visit_expr_mut(self, expr),
        }
    }
}

/// Rewrites each such search in `nest` as a choice, and takes its variables out of `reductions`.
pub(super) fn as_choices(nest: &mut Expr, reductions: &mut Vec<(Reduce, Expr)>, is_chain: bool) {
    let mut names = Names::default();
    names.visit_expr(nest);
    if let Expr::ForLoop(nest) = nest {
        Finder { names, reductions, is_chain, lifted: 0 }.visit_block_mut(&mut nest.body);
    }
}
