//! Assignments to patterns, and the updates that clauses give a meaning: atomics and appends.

use super::{Edition, Lowering, expressions::operator};
use crate::{
    ir::{Binary, Kind},
    syntax::{
        FieldPath, hidden,
        path::{bare, bare_mut, mentions, same},
    },
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, Token, punctuated::Punctuated, spanned::Spanned};

/// The places that the directive names.
#[derive(Clone, Default)]
pub(super) struct Roles {
    /// The variables of reductions, then that of the scan.
    pub(super) reduced: Vec<Expr>,
    pub(super) atomic: Vec<FieldPath>,
    pub(super) appended: Vec<FieldPath>,
}

/// The left side of an assignment of either kind.
fn assigned(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Assign(assign) => Some(&assign.left),
        Expr::Binary(binary) if operator(&binary.op)?.1 => Some(&binary.left),
        _ => None,
    }
}

fn operand(at: usize) -> Ident {
    hidden(format_args!("addend{at}"), Span::call_site())
}

/// Moves the parts of an update that do not name `variable` to `values`, and leaves a name for each.
fn take_operands(part: &mut Expr, variable: &Ident, values: &mut Vec<Expr>) {
    if !mentions(part.to_token_stream(), &|it| it == variable) {
        let name = Expr::Verbatim(operand(values.len()).into_token_stream());
        return values.push(std::mem::replace(part, name));
    }
    let parts = match bare_mut(part) {
        Expr::Binary(it) => vec![&mut *it.left, &mut *it.right],
        Expr::Assign(it) => vec![&mut *it.right],
        Expr::MethodCall(it) => [&mut *it.receiver].into_iter().chain(&mut it.args).collect(),
        _ => Vec::new(),
    };
    parts.into_iter().for_each(|it| take_operands(it, variable, values));
}

/// Takes `place op= value` or `place = place op value` apart.
fn as_update(expr: &Expr) -> Option<(&Expr, Binary, &Expr)> {
    let (place, op, [first, second]) = match expr {
        Expr::Binary(binary) => {
            let (op, assigns) = operator(&binary.op)?;
            return assigns.then_some((&*binary.left, op, &*binary.right));
        }
        Expr::Assign(assign) => match bare(&assign.right) {
            // All that store it agree.
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Bool(it), .. }) => {
                let op = if it.value { Binary::BitOr } else { Binary::BitAnd };
                return Some((&assign.left, op, &assign.right));
            }
            Expr::Binary(value) => {
                (&*assign.left, operator(&value.op)?.0, [&*value.left, &*value.right])
            }
            Expr::MethodCall(call) if call.args.len() == 1 => {
                let op = [("min", Binary::Min), ("max", Binary::Max)]
                    .into_iter()
                    .find(|(name, _)| call.method == name)?;
                (&*assign.left, op.1, [&*call.receiver, &call.args[0]])
            }
            _ => return None,
        },
        _ => return None,
    };
    if same(place, first) {
        return Some((place, op, second));
    }
    (same(place, second) && op != Binary::Sub).then_some((place, op, first))
}

/// The pattern that the left side of a destructuring assignment stands for. Each place in it goes to `places`.
fn as_pattern(left: &Expr, places: &mut Vec<Expr>) -> TokenStream {
    let mut each = |items: &Punctuated<Expr, Token![,]>| {
        items.iter().map(|it| as_pattern(it, places)).collect::<Vec<_>>()
    };
    match bare(left) {
        Expr::Tuple(syn::ExprTuple { elems, .. }) => {
            let items = each(elems);
            quote!((#(#items,)*))
        }
        Expr::Array(syn::ExprArray { elems, .. }) => {
            let items = each(elems);
            quote!([#(#items),*])
        }
        Expr::Call(syn::ExprCall { func, args, .. }) => {
            let items = each(args);
            quote!(#func(#(#items),*))
        }
        Expr::Struct(syn::ExprStruct { path, fields, dot2_token, .. }) => {
            let members = fields.iter().map(|field| &field.member);
            let items: Vec<_> =
                fields.iter().map(|field| as_pattern(&field.expr, places)).collect();
            quote!(#path { #(#members: #items,)* #dot2_token })
        }
        rest @ (Expr::Infer(_) | Expr::Range(_)) => quote!(#rest),
        place => {
            places.push(place.clone());
            hidden(format_args!("part{}", places.len()), place.span()).into_token_stream()
        }
    }
}

/// What rustc makes of an assignment to a pattern that holds a struct or `..`: a `let`, and an assignment to each place.
pub(super) fn destructured(assign: &syn::ExprAssign) -> Option<Expr> {
    fn is_plain(left: &Expr) -> bool {
        match bare(left) {
            Expr::Tuple(syn::ExprTuple { elems, .. }) => elems.iter().all(is_plain),
            Expr::Array(_) | Expr::Call(_) | Expr::Struct(_) | Expr::Range(_) => false,
            _ => true,
        }
    }
    if is_plain(&assign.left) {
        return None;
    }
    let (mut places, value) = (Vec::new(), &assign.right);
    let pattern = as_pattern(&assign.left, &mut places);
    let parts = places
        .iter()
        .enumerate()
        .map(|(at, place)| hidden(format_args!("part{}", at + 1), place.span()));
    syn::parse2(quote!(({ let #pattern = #value; #(#places = #parts;)* }))).ok()
}

impl Lowering<'_> {
    pub(super) fn is_atomic(&self, place: &Expr) -> bool {
        FieldPath::of_place(place).is_some_and(|path| {
            self.is_from_outside(&path)
                && self.roles.atomic.iter().any(|named| named.contains(&path))
        })
    }

    /// The number of the scan among the reductions, if `expr` updates its variable in the copy for all cores.
    pub(super) fn scan_updated_by(&self, expr: &Expr) -> Option<usize> {
        let at = self.unit.clauses.reductions.iter().position(|it| it.scan)?;
        let path = FieldPath::of_place(assigned(expr).filter(|_| self.edition == Edition::Cores)?)?;
        let variable = FieldPath::exactly(self.roles.reduced.get(at)?)?;
        (self.is_from_outside(&path) && variable.contains(&path)).then_some(at)
    }

    /// Has such an update change the iteration's term, from which the running sum then follows.
    pub(super) fn update_term(update: &mut Expr, scan: usize) {
        let [terms, partial] =
            ["terms", "partial"].map(|it| hidden(format_args!("{it}{scan}"), Span::call_site()));
        // An operand may jump away, so all are evaluated first.
        let mut values = Vec::new();
        take_operands(update, &partial, &mut values);
        let names = (0..values.len()).map(operand);
        *update = Expr::Verbatim(quote!((match (#(#values,)*) {
            (#(#names,)*) => { #terms.before_update(&mut #partial); #update; #terms.after_update(&mut #partial) }
        })));
    }

    /// Lowers `expr` if it assigns to a place that `atomic` names.
    pub(super) fn atomic_update(&mut self, expr: &mut Expr) -> Option<Kind> {
        let assigned = assigned(expr)?;
        if !self.is_atomic(assigned) {
            return None;
        }
        use Binary::*;
        let Some((place, op @ (Add | Sub | BitAnd | BitOr | BitXor | Min | Max), value)) =
            as_update(expr)
        else {
            let help = "the atomic updates are `+=`, `-=`, `&=`, `|=`, `^=`, `h[k] = h[k].max(x)`, the same with `min`, `h[k] = true`, `if h[k] == x { h[k] = y; .. }` and `offload::fetch_add`";
            self.errors.at(
                assigned,
                "this store to an `atomic` array is not an atomic update",
                help,
            );
            return Some(Kind::Unit);
        };
        let (place, value) = (place.clone(), value.clone());
        Some(self.atomic(expr, place, op, value, false))
    }

    pub(super) fn fetch_add(&mut self, expr: &mut Expr, span: Span) -> Kind {
        let Expr::Call(call) = &*expr else { return Kind::Unit };
        match call.args.iter().map(bare).collect::<Vec<_>>()[..] {
            [Expr::Reference(place), value] if self.is_atomic(&place.expr) => {
                let (place, value) = ((*place.expr).clone(), value.clone());
                let (function, runtime) = (&call.func, self.runtime(span));
                let proof = quote_spanned!(span=> let _ = #runtime::same_item(#function, #runtime::standard::fetch_add::<u8>););
                self.questions.typed.extend(self.among_items(proof));
                self.atomic(expr, place, Binary::Add, value, true)
            }
            _ => {
                let help = "write `fetch_add(&mut h[k], x)` in the loop itself, and add `atomic(h)` to its directive";
                self.errors.between(
                    (span, span),
                    "`fetch_add` needs an element of an `atomic` array",
                    help,
                );
                Kind::Unit
            }
        }
    }

    fn atomic(
        &mut self,
        expr: &mut Expr,
        mut place: Expr,
        op: Binary,
        mut value: Expr,
        fetch: bool,
    ) -> Kind {
        let span = place.span();
        let operands = Box::new([self.expr(&mut place), self.expr(&mut value)]);
        let runtime = self.runtime(span);
        let (old, operand) = (hidden("old", span), hidden("operand", span));
        let symbol: TokenStream = op.symbol().parse().unwrap_or_default();
        let twice = matches!(expr, Expr::Assign(_));
        let is_swapped = matches!(expr, Expr::Assign(it) if matches!(bare(&it.right), Expr::Binary(sum) if !same(&it.left, &sum.left)));
        let (callee, types) = match op {
            Binary::Min | Binary::Max => (None, None),
            _ => Some(self.operands(&format!("{op:?}{}", if twice { "" } else { "Assign" }), span))
                .unzip(),
        };
        let (first, second) = if is_swapped { (&operand, &old) } else { (&old, &operand) };
        let mut new = match op {
            Binary::Min | Binary::Max => quote_spanned!(span=> #old.#symbol(#operand)),
            // A struct may have only the operator that the user wrote.
            _ if let Expr::Binary(syn::ExprBinary { op, .. }) = expr => {
                quote_spanned!(span=> { let mut #old = #old; #old #op #operand; #old })
            }
            _ => quote_spanned!(span=> #first #symbol #second),
        };
        if self.edition == Edition::Typed {
            new = match types {
                Some(types) => {
                    quote_spanned!(span=> { let _ = (#types.left(#first), #types.right(#second)); #new })
                }
                None => {
                    let sibling = super::calls::sibling(&Ident::new(op.symbol(), span));
                    quote_spanned!(span=> { #runtime::is_built_in(#runtime::compared(#old).number().#sibling()); #new })
                }
            };
        }
        let update = quote_spanned!(span=> {
            let #operand = #value;
            #runtime::update_atomically(&raw const #place, |#old| #new)
        });
        let end = (!fetch).then(|| quote!(;));
        // At the user's span, this block would trip their `forbid(unsafe_code)`.
        let update = quote!(unsafe { #update });
        *expr = Expr::Verbatim(quote_spanned!(span=> ({ #update #end })));
        Kind::Atomic { op, operands, fetch, twice, callee }
    }

    /// Lowers `call` if it pushes to a vector from outside the loop.
    pub(super) fn push(&mut self, call: &mut syn::ExprMethodCall) -> Option<Kind> {
        if call.method != "push" || call.args.len() != 1 {
            return None;
        }
        let path = FieldPath::exactly(&call.receiver).filter(|path| self.is_from_outside(path))?;
        let value = self.boxed(&mut call.args[0]);
        let Some(at) = self.roles.appended.iter().position(|named| *named == path) else {
            let problem = format!("every iteration of this loop can push to `{path}`");
            self.errors.at(
                &call.receiver,
                problem,
                format!("add `append({path})` to the directive"),
            );
            return Some(Kind::Unit);
        };
        let name = hidden(format_args!("pushed{at}"), call.method.span());
        self.edit(Edition::Cores, bare_mut(&mut call.receiver), |_| quote!(#name));
        Some(Kind::Push(at, value))
    }
}
