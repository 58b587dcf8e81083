//! `fold` and `reduce`. The closure becomes updates of variables, which the rules then hold to be reductions.

use super::{
    Builder, Built,
    items::{Items, as_closure, leaves, untyped},
    refusal,
    searches::is_ordered,
};
use crate::{
    ir::{Binary, Reduce},
    syntax::{
        FieldPath,
        lower::{operator, operator_function},
        path::{Name, bare, renamed, same},
    },
};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{
    BinOp, Expr, ExprClosure, ExprMethodCall, Pat, Stmt, parse_quote, parse_quote_spanned,
    spanned::Spanned, visit::Visit,
};

/// Whether the first argument makes a starting value, as in rayon, instead of being one.
pub(super) fn takes_identity(call: &ExprMethodCall) -> bool {
    let is_function = |first: &Expr| match bare(first) {
        Expr::Closure(closure) => closure.inputs.is_empty(),
        Expr::Path(it) => {
            it.path.segments.len() > 1
                && it
                    .path
                    .segments
                    .last()
                    .is_some_and(|last| last.ident.to_string().starts_with(char::is_lowercase))
        }
        _ => false,
    };
    call.method != "fold" || call.args.first().is_some_and(is_function)
}

/// Whether `expr` may take its type from where it is used, as a bare number or a trait's function does.
fn has_open_type(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Unary(it) => has_open_type(&it.expr),
        Expr::Tuple(it) => it.elems.iter().any(has_open_type),
        Expr::MethodCall(it) => it.method == "into",
        Expr::Call(it) => has_open_type(&it.func),
        Expr::Path(it) => (it.path.segments.iter())
            .any(|it| ["Default", "From", "One", "Zero"].iter().any(|name| it.ident == name)),
        other => matches!(other, Expr::Lit(_)),
    }
}

/// The comparison that holds wherever `relation` does not, if neither side is NaN.
fn opposite(relation: &BinOp) -> Option<BinOp> {
    let span = relation.span();
    Some(match relation {
        BinOp::Lt(_) => parse_quote_spanned!(span=> >=),
        BinOp::Le(_) => parse_quote_spanned!(span=> >),
        BinOp::Gt(_) => parse_quote_spanned!(span=> <=),
        BinOp::Ge(_) => parse_quote_spanned!(span=> <),
        _ => return None,
    })
}

/// Whether a closure only combines its two parameters, so that the first item can go through it like any other.
fn treats_both_alike(closure: &ExprClosure) -> bool {
    let operands: Vec<&Expr> = match super::searches::sole(&closure.body) {
        Expr::Binary(it) if !matches!(it.op, BinOp::Sub(_)) => vec![&it.left, &it.right],
        Expr::MethodCall(it) if it.method != "wrapping_sub" => {
            it.args.iter().chain([&*it.receiver]).collect()
        }
        Expr::Call(it) if !crate::syntax::spelled(&it.func).ends_with("wrapping_sub") => {
            it.args.iter().collect()
        }
        _ => return false,
    };
    let is_operand = |input: &Pat| matches!(untyped(input), Pat::Ident(name) if operands.iter().any(|it| matches!(bare(it), Expr::Path(it) if it.path.is_ident(&name.ident))));
    operands.len() == 2 && closure.inputs.iter().all(is_operand)
}

/// A fold's running value.
struct Running<'a> {
    variables: Vec<Ident>,
    /// Its parts that must not start as NaN.
    ordered: std::cell::RefCell<Vec<Expr>>,
    runtime: &'a TokenStream,
}

impl Running<'_> {
    fn holds(&self, expr: &Expr) -> bool {
        FieldPath::of_place(expr)
            .is_some_and(|path| self.variables.iter().any(|it| Name::of(it) == path.root))
    }

    fn block(&self, place: &Expr, block: &syn::Block) -> TokenStream {
        match block.stmts.split_last() {
            Some((Stmt::Expr(last, None), before)) => {
                let last = self.assign(place, last);
                quote!(#(#before)* #last)
            }
            _ => quote!(#block),
        }
    }

    /// Statements that do what `place = value` does, with one for each part that changes.
    fn assign(&self, place: &Expr, value: &Expr) -> TokenStream {
        let span = value.span();
        let part = |at: usize| match (place, syn::Index::from(at)) {
            (Expr::Tuple(places), _) if at < places.elems.len() => places.elems[at].clone(),
            (_, at) => parse_quote_spanned!(span=> #place.#at),
        };
        match bare(value) {
            _ if same(place, value) => quote!(),
            Expr::Block(it) if it.label.is_none() => self.block(place, &it.block),
            Expr::Tuple(it) => it
                .elems
                .iter()
                .enumerate()
                .map(|(at, value)| self.assign(&part(at), value))
                .collect(),
            Expr::Array(it) => {
                let each = it.elems.iter().zip((0..).map(syn::Index::from));
                each.map(|(value, at)| {
                    self.assign(&parse_quote_spanned!(span=> #place[#at]), value)
                })
                .collect()
            }
            Expr::Struct(it) if it.rest.as_ref().is_none_or(|rest| same(rest, place)) => {
                let each = it.fields.iter().map(|syn::FieldValue { member, expr, .. }| {
                    self.assign(&parse_quote_spanned!(span=> #place.#member), expr)
                });
                each.collect()
            }
            Expr::If(it) if let Some((_, otherwise)) = &it.else_branch => {
                let (condition, then, otherwise) =
                    (&it.cond, self.block(place, &it.then_branch), self.assign(place, otherwise));
                match bare(condition) {
                    _ if otherwise.is_empty() => quote_spanned!(span=> if #condition { #then }),
                    Expr::Binary(test)
                        if then.is_empty()
                            && let Some(relation) = opposite(&test.op)
                            && self.holds(&test.left) != self.holds(&test.right) =>
                    {
                        let (left, right) = (&test.left, &test.right);
                        let (held, item) =
                            if self.holds(left) { (left, right) } else { (right, left) };
                        self.ordered.borrow_mut().push((**held).clone());
                        let is_number =
                            is_ordered(self.runtime, quote_spanned!(span=> #item == #item));
                        quote_spanned!(span=> #is_number if #left #relation #right { #otherwise })
                    }
                    _ => quote_spanned!(span=> if #condition { #then } else { #otherwise }),
                }
            }
            Expr::Match(it) => {
                let (scrutinee, arms) = (
                    &it.expr,
                    it.arms.iter().map(|syn::Arm { pat, guard, body, .. }| {
                        let (guard, body) =
                            (guard.iter().map(|(_, guard)| guard), self.assign(place, body));
                        quote!(#pat #(if #guard)* => { #body })
                    }),
                );
                quote_spanned!(span=> match #scrutinee { #(#arms)* })
            }
            _ => quote_spanned!(span=> #place = #value;),
        }
    }

    /// The operator by which `value` builds on the running value.
    fn operator(&self, value: &Expr) -> Option<Reduce> {
        let (name, operands): (String, Vec<&Expr>) = match bare(value) {
            Expr::Binary(it) => (operator(&it.op)?.0.symbol().into(), vec![&it.left, &it.right]),
            Expr::MethodCall(it) => {
                (it.method.to_string(), [&*it.receiver].into_iter().chain(&it.args).collect())
            }
            Expr::Call(it) if let Expr::Path(path) = bare(&it.func) => {
                (path.path.segments.last()?.ident.to_string(), it.args.iter().collect())
            }
            _ => return None,
        };
        let op = match name.as_str() {
            "+" | "-" | "wrapping_add" | "wrapping_sub" => Reduce::Sum,
            "*" | "wrapping_mul" => Reduce::Product,
            "min" => Reduce::Min,
            "max" => Reduce::Max,
            "&" | "&&" => Reduce::And,
            "|" | "||" => Reduce::Or,
            "^" => Reduce::Xor,
            _ => return None,
        };
        let is_built_on = |operand| self.holds(operand) || self.operator(operand) == Some(op);
        operands.into_iter().any(is_built_on).then_some(op)
    }
}

/// Finds the reductions that statements make of the running value.
struct Updates<'a> {
    running: &'a Running<'a>,
    found: Vec<(Reduce, Expr)>,
    /// Whether any of them is a comparison and a store.
    compares: bool,
    /// The first store that is no update.
    stray: Option<Expr>,
    is_under_comparison: bool,
}

impl Updates<'_> {
    fn add(&mut self, op: Reduce, place: &Expr) {
        let mut whole = bare(place);
        while FieldPath::exactly(whole).is_none()
            && let Expr::Index(syn::ExprIndex { expr: inner, .. })
            | Expr::Field(syn::ExprField { base: inner, .. }) = whole
        {
            whole = bare(inner);
        }
        if !self.found.iter().any(|(_, known)| same(known, whole)) {
            self.found.push((op, whole.clone()));
        }
    }
}

impl Visit<'_> for Updates<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let (running, outer) = (self.running, self.is_under_comparison);
        match expr {
            Expr::If(it)
                if let Expr::Binary(test) = crate::syntax::extremes::last_condition(&it.cond).1
                    && running.holds(&test.left) != running.holds(&test.right) =>
            {
                let is_less = matches!(operator(&test.op), Some((Binary::Lt | Binary::Le, _)));
                let held = if running.holds(&test.left) { &test.left } else { &test.right };
                self.add(
                    if is_less == running.holds(&test.right) { Reduce::Min } else { Reduce::Max },
                    held,
                );
                (self.compares, self.is_under_comparison) = (true, true);
            }
            Expr::Binary(it)
                if operator(&it.op).is_some_and(|(_, assigns)| assigns)
                    && running.holds(&it.left) =>
            {
                match running.operator(expr) {
                    Some(op) => self.add(op, &it.left),
                    None => _ = self.stray.get_or_insert(expr.clone()),
                }
            }
            Expr::Assign(it)
                if !outer && (running.holds(&it.left) || matches!(*it.left, Expr::Tuple(_))) =>
            {
                match running.operator(&it.right) {
                    Some(op) => self.add(op, &it.left),
                    None => _ = self.stray.get_or_insert((*it.right).clone()),
                }
            }
            _ => {}
        }
        syn::visit::visit_expr(self, expr);
        self.is_under_comparison = outer;
    }
}

/// A fold's closure as statements.
struct Folded {
    /// The pattern that declares the variables of the running value, and that value.
    pattern: TokenStream,
    value: Expr,
    statements: TokenStream,
    compares: bool,
    /// Its parts that must not start as NaN.
    ordered: Vec<Expr>,
}

impl Builder<'_> {
    /// `function` as a closure of two parameters or more.
    fn combining(&mut self, function: &Expr) -> Built<ExprClosure> {
        let [total, item] = ["total", "item"].map(|name| self.variable(name));
        match bare(function) {
            Expr::Closure(closure) if closure.inputs.len() > 1 && !leaves(&closure.body) => {
                Ok(closure.clone())
            }
            Expr::Path(path) => {
                let names: Vec<_> =
                    path.path.segments.iter().map(|it| it.ident.to_string()).collect();
                let operator = if let [.., owner, name] = &names[..] {
                    operator_function(path, owner, name)
                } else {
                    None
                };
                let Some((symbol, proof)) = operator else {
                    return Ok(
                        parse_quote_spanned!(path.span()=> |#total, #item| #path(#total, #item)),
                    );
                };
                self.prelude.extend(proof);
                Ok(parse_quote_spanned!(path.span()=> |#total, #item| #total #symbol #item))
            }
            _ => refusal(
                function,
                "a fold that is offloaded cannot call this",
                "write a closure here, without `return` or `?`",
            ),
        }
    }

    fn folded(&mut self, items: &Items, function: &Expr) -> Built<Folded> {
        let closure = self.combining(function)?;
        let own = super::searches::bindings(&closure.inputs[0]);
        let mut inner = crate::syntax::Bindings::default();
        inner.visit_expr(&closure.body);
        if let Some(again) = inner.0.iter().map(|it| &it.ident).find(|it| own.contains(it)) {
            return refusal(
                again,
                "this hides the running value of a fold that is offloaded",
                "give it another name",
            );
        }
        let (first, mut body, mut running) = (
            &closure.inputs[0],
            quote!(),
            Running { variables: Vec::new(), ordered: Default::default(), runtime: self.runtime },
        );
        body.extend(quote::ToTokens::to_token_stream(&closure.body));
        let mut variable = |pattern: &Pat| match pattern {
            Pat::Ident(it) if it.by_ref.is_none() && it.subpat.is_none() => {
                let own = self.variable(&syn::ext::IdentExt::unraw(&it.ident).to_string());
                body = renamed(std::mem::take(&mut body), &it.ident, &own);
                running.variables.push(own.clone());
                Ok(own)
            }
            _ => refusal(
                pattern,
                "a fold that is offloaded cannot take its running value apart in this way",
                "name it, or each part of its tuple",
            ),
        };
        let (mut pattern, value): (TokenStream, Expr) = match untyped(first) {
            Pat::Tuple(parts) => {
                let names = parts.elems.iter().map(&mut variable).collect::<Built<Vec<_>>>()?;
                (quote!((#(mut #names,)*)), parse_quote!((#(#names),*)))
            }
            whole => variable(whole).map(|name| (quote!(mut #name), parse_quote!(#name)))?,
        };
        if let Pat::Type(syn::PatType { ty, .. }) = first {
            pattern.extend(quote!(: #ty));
        }
        let (item, parameter, updates) = (
            &items.value,
            Self::parameter(items, closure.inputs.iter().skip(1)),
            running.assign(&value, &syn::parse2(body)?),
        );
        let block: syn::Block =
            syn::parse2(quote_spanned!(self.span=> { let #parameter = #item; #updates }))?;
        let mut updates = Updates {
            running: &running,
            found: Vec::new(),
            compares: false,
            stray: None,
            is_under_comparison: false,
        };
        updates.visit_block(&block);
        if let Some(stray) = updates.stray {
            let help = "write a closure here that combines each part of the running value by `+`, `*`, `min`, `max`, `&`, `|` or `^`, or chooses it by one comparison";
            return refusal(
                stray,
                "this fold cannot be shown to give the same for any grouping of its items",
                help,
            );
        }
        self.reductions.extend(updates.found);
        let ordered = running.ordered.take();
        let statements = &block.stmts;
        Ok(Folded {
            pattern,
            value,
            statements: quote!(#(#statements)*),
            compares: updates.compares,
            ordered,
        })
    }

    /// The loop of a `fold`, or of a `reduce` with an identity, and its running value.
    pub(super) fn fold(
        &mut self,
        items: &Items,
        call: &mut ExprMethodCall,
    ) -> Built<(TokenStream, TokenStream)> {
        let (Folded { pattern, value, statements, ordered, .. }, is_made) =
            (self.folded(items, &call.args[1])?, takes_identity(call));
        // The start of a `reduce` has the items' type, which a bare number does not show.
        let is_bare = has_open_type(as_closure(&call.args[0]).map_or(&call.args[0], |it| &it.body));
        let item = (call.method == "reduce" && is_bare).then_some(&items.value).into_iter();
        let mut tie = quote_spanned!(self.span=> #(__offload_value!(#item, #value);)*);
        let first = &mut call.args[0];
        let start = if is_made { quote!((#first)()) } else { quote!(#first) };
        self.prelude.extend(quote!(let #pattern = #start;));
        if !ordered.is_empty() {
            let flag = self.variable("is_ordered");
            self.prelude.extend(quote!(let #flag = #(#ordered == #ordered)&&*;));
            tie.extend(is_ordered(self.runtime, quote!(#flag)));
        }
        if !is_made {
            *first = value.clone();
        }
        Ok((self.nest(items, quote!(#tie #statements)), quote!(({ #value }))))
    }

    /// A `reduce` that starts from its first item.
    pub(super) fn reduce(
        &mut self,
        items: Items,
        call: &ExprMethodCall,
    ) -> Built<(TokenStream, TokenStream)> {
        if let Some(choice) =
            as_closure(&call.args[0]).and_then(super::searches::chosen_by_comparison)
        {
            return self.chosen(items, choice);
        }
        let is_symmetric = treats_both_alike(&self.combining(&call.args[0])?);
        let Folded { pattern, value, statements, compares, .. } =
            self.folded(&items, &call.args[0])?;
        let (runtime, any, item) = (self.runtime, self.variable("any"), &items.value);
        let op = match &self.reductions[..] {
            [(op, whole)] if is_symmetric && !compares && same(whole, &value) => {
                format_ident!("{op:?}")
            }
            _ => {
                return refusal(
                    &call.args[0],
                    "this `reduce` has no value to start from",
                    "give it one: by `fold(start, ..)`, or in rayon by `reduce(|| start, ..)`",
                );
            }
        };
        self.prelude.extend(quote_spanned!(self.span=> let #pattern = #runtime::chains::neutral(#runtime::Reduce::#op); let mut #any = false;));
        self.reductions.push((Reduce::Or, parse_quote!(#any)));
        let body =
            quote_spanned!(self.span=> __offload_value!(#item, #value); #any = true; #statements);
        Ok((self.nest(&items, body), quote!(#any.then_some(#value))))
    }
}
