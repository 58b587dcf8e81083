//! `ndarray`'s `Zip`, its macros, and its methods that change each element in place.

use super::{
    Builder, Built,
    items::{Items, untyped},
    refusal,
};
use crate::syntax::{
    lower::hoist,
    path::{bare, bare_mut},
};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    Expr, ExprCall, ExprMethodCall, Pat, Token,
    parse::{ParseStream, Parser},
    parse_quote_spanned,
};

/// Whether the `Zip` that `call` starts gives indices, if it starts one.
pub(super) fn start(call: &ExprCall) -> Option<bool> {
    let Expr::Path(path) = bare(&call.func) else { return None };
    let mut names = path.path.segments.iter().rev().map(|it| &it.ident);
    let (function, owner) = (names.next()?, names.next()?);
    (owner == "Zip" && call.args.len() == 1 && (function == "from" || function == "indexed"))
        .then(|| function == "indexed")
}

pub(super) fn is_macro(call: &syn::Macro) -> bool {
    call.path.segments.last().is_some_and(|last| last.ident == "azip" || last.ident == "par_azip")
}

pub(super) fn is_in_place(call: &ExprMethodCall) -> bool {
    let name = call.method.to_string();
    call.args.len() == 1
        && ["map_inplace", "mapv_inplace"].contains(&name.trim_start_matches("par_"))
}

/// A `fold`, `for_each` or `all` of a `Zip` within a body, as that of an iterator over nested pairs.
/// With it comes code that builds only if the `Zip` is `ndarray`'s.
pub(in crate::syntax) fn inner_zip(
    call: &ExprMethodCall,
    runtime: &TokenStream,
) -> Option<(ExprMethodCall, TokenStream)> {
    fn head(zip: &Expr, runtime: &TokenStream) -> Option<(TokenStream, TokenStream)> {
        match bare(zip) {
            Expr::Call(call) => {
                let name = if start(call)? {
                    quote!(__offload_zip_indexed)
                } else {
                    quote!(__offload_zip_from)
                };
                let (function, producer) = (&call.func, &call.args[0]);
                Some((
                    quote!(#runtime::chains::#name(#producer)),
                    quote!(#runtime::chains::is_zip(#function(&[0u8][..]));),
                ))
            }
            Expr::MethodCall(and) if and.method == "and" && and.args.len() == 1 => {
                let ((before, proof), producer) = (head(&and.receiver, runtime)?, &and.args[0]);
                Some((quote!(#runtime::chains::__offload_zip_and(#before, #producer)), proof))
            }
            _ => None,
        }
    }
    ["fold", "for_each", "all"].iter().find(|it| call.method == it)?;
    let ((items, proof), mut call) = (head(&call.receiver, runtime)?, call.clone());
    let own = usize::from(call.method == "fold");
    let Expr::Closure(closure) = bare_mut(call.args.last_mut()?) else { return None };
    let parts = closure.inputs.iter().skip(own).map(|it| untyped(it).to_token_stream());
    let item = parts.reduce(|before, next| quote!((#before, #next)))?;
    closure.inputs = closure
        .inputs
        .iter()
        .take(own)
        .cloned()
        .chain([Pat::parse_single.parse2(item).ok()?])
        .collect();
    *call.receiver =
        parse_quote_spanned!(call.method.span()=> #runtime::chains::__offload_zip_line(#items));
    Some((call, proof))
}

impl Builder<'_> {
    pub(super) fn zip_start(&mut self, call: &mut ExprCall) -> Built<Items> {
        let (is_indexed, runtime) = (start(call) == Some(true), self.runtime);
        hoist(&mut call.args[0], &mut self.hoisted);
        self.claimed.push(Expr::Call(call.clone()));
        let (producer, element) = (&call.args[0], Items::of(quote!(), &self.fresh("item")));
        if is_indexed {
            let head =
                quote_spanned!(self.span=> #runtime::chains::__offload_zip_indexed(#producer));
            let mut items = Items::of(quote!(), &self.fresh("index")).paired(element, head);
            items.parts = Some(2);
            return Ok(items);
        }
        let mut items = element;
        (items.head, items.parts) =
            (quote_spanned!(self.span=> #runtime::chains::__offload_zip_from(#producer)), Some(1));
        Ok(items)
    }

    pub(super) fn zip_and(&mut self, mut items: Items, producer: &mut Expr) -> Items {
        hoist(producer, &mut self.hoisted);
        let (runtime, before) = (self.runtime, &items.head);
        let head =
            quote_spanned!(self.span=> #runtime::chains::__offload_zip_and(#before, #producer));
        items.parts = items.parts.map(|parts| parts + 1);
        items.paired(Items::of(quote!(), &self.fresh("item")), head)
    }

    /// The `Zip` that `azip!` or `par_azip!` stands for.
    pub(super) fn unfolded(&mut self, call: &syn::Macro) -> Built<Expr> {
        let parsed = call.parse_body_with(|input: ParseStream| {
            let list;
            syn::parenthesized!(list in input);
            let mut index = None;
            if list.peek(syn::Ident)
                && !list.peek2(Token![in])
                && list.fork().parse::<Ident>()? == "index"
            {
                list.parse::<Ident>()?;
                index = Some(Pat::parse_single(&list)?);
                list.parse::<Token![,]>()?;
            }
            let side = |list: ParseStream| {
                Ok((
                    Pat::parse_single(list)?,
                    list.parse::<Token![in]>().and(list.parse::<Expr>())?,
                ))
            };
            Ok((index, list.parse_terminated(side, Token![,])?, input.parse::<Expr>()?))
        });
        let Some((index, sides, body)) = parsed.ok().filter(|it| !it.1.is_empty()) else {
            return refusal(
                call,
                "this form of the macro cannot be offloaded",
                "write it as `azip!((a in &mut x, &b in &y) body)`",
            );
        };
        let (patterns, producers): (Vec<_>, Vec<_>) = sides.into_iter().unzip();
        let (span, runtime) = (syn::spanned::Spanned::span(&call.path), self.runtime);
        let (first, others) = (&producers[0], &producers[1..]);
        let start = Ident::new(if index.is_some() { "indexed" } else { "from" }, span);
        let patterns = index.iter().chain(&patterns);
        Ok(
            parse_quote_spanned!(span=> #runtime::chains::Zip::#start(#first) #(.and(#others))*.for_each(|#(#patterns),*| #body)),
        )
    }

    /// The loop of `map_inplace`, `mapv_inplace` and their parallel forms.
    pub(super) fn in_place(&mut self, call: &mut ExprMethodCall) -> Built<TokenStream> {
        hoist(&mut call.receiver, &mut self.hoisted);
        let (array, item) = (&call.receiver, self.fresh("item"));
        self.claimed.push(parse_quote_spanned!(self.span=> #array.view()));
        let items = Items::of(quote_spanned!(self.span=> #array.iter_mut()), &item);
        let body = if call.method.to_string().contains("mapv") {
            let value = self.applied(&items, &call.args[0], quote!(*#item))?;
            quote_spanned!(self.span=> *#item = #value;)
        } else {
            self.applied(&items, &call.args[0], quote!(#item))?
        };
        Ok(self.nest(&items, body))
    }
}
