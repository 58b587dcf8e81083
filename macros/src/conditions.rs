//! Has rustc decide each `#[cfg]` and `#[cfg_attr]` within an item before it is lowered.
//!
//! An attribute macro sees code that is yet to be configured. So the item is given back twice, under
//! one condition and under its opposite, each to be expanded again. rustc drops one of the two unread.

use crate::host::attributes;
use offload_kernels_gen::syntax::Errors;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{
    Attribute, FnArg, ImplItem, Item, Meta, Pat, Stmt, Token, TraitItem, parse_quote,
    punctuated::Punctuated,
    visit_mut::{self, VisitMut},
};

/// The condition of a `cfg` or `cfg_attr`, and the attributes that the latter adds.
pub(crate) fn condition(meta: &Meta) -> Option<(TokenStream, Option<Vec<Meta>>)> {
    let list = meta
        .require_list()
        .ok()
        .filter(|it| it.path.is_ident("cfg") || it.path.is_ident("cfg_attr"))?;
    let mut tokens = list.tokens.clone().into_iter();
    let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(it) if it.as_char() == ',');
    let condition = tokens.by_ref().take_while(|token| !is_comma(token)).collect();
    let added = syn::parse::Parser::parse2(
        Punctuated::<Meta, Token![,]>::parse_terminated,
        tokens.collect(),
    )
    .ok()?;
    Some((condition, list.path.is_ident("cfg_attr").then(|| added.into_iter().collect())))
}

/// Asks `keeps` about the attributes of each part that `cfg` can remove.
struct Parts<F>(F);

impl<F: FnMut(&mut Vec<Attribute>) -> bool> Parts<F> {
    fn retain<T>(
        &mut self,
        list: &mut Punctuated<T, Token![,]>,
        of: fn(&mut T) -> Option<&mut Vec<Attribute>>,
    ) {
        let kept = std::mem::take(list)
            .into_pairs()
            .filter_map(|mut pair| of(pair.value_mut()).is_none_or(&mut self.0).then_some(pair));
        *list = kept.collect();
    }
}

fn of_item(item: &mut Item) -> Option<&mut Vec<Attribute>> {
    macro_rules! own {
        ($($kind:ident)*) => {
            match item {
                $(Item::$kind(it) => Some(&mut it.attrs),)*
                _ => None,
            }
        };
    }
    own!(Const Enum Fn Impl Macro Mod Static Struct Trait Type Use)
}

impl<F: FnMut(&mut Vec<Attribute>) -> bool> VisitMut for Parts<F> {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        block.stmts.retain_mut(|statement| {
            let attributes = match statement {
                Stmt::Local(it) => Some(&mut it.attrs),
                Stmt::Macro(it) => Some(&mut it.attrs),
                Stmt::Item(it) => of_item(it),
                Stmt::Expr(it, _) => attributes(it),
            };
            attributes.is_none_or(&mut self.0)
        });
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        use syn::Expr::*;
        match expr {
            Array(syn::ExprArray { elems: list, .. })
            | Call(syn::ExprCall { args: list, .. })
            | MethodCall(syn::ExprMethodCall { args: list, .. }) => self.retain(list, attributes),
            Tuple(it) => {
                self.retain(&mut it.elems, attributes);
                if !it.elems.empty_or_trailing() {
                    it.elems.push_punct(Default::default());
                }
            }
            Struct(it) => self.retain(&mut it.fields, |it| Some(&mut it.attrs)),
            Match(it) => it.arms.retain_mut(|arm| self.0(&mut arm.attrs)),
            Closure(it) => self.retain(&mut it.inputs, |input| match input {
                Pat::Type(it) => Some(&mut it.attrs),
                Pat::Ident(it) => Some(&mut it.attrs),
                _ => None,
            }),
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_pat_struct_mut(&mut self, pattern: &mut syn::PatStruct) {
        self.retain(&mut pattern.fields, |it| Some(&mut it.attrs));
        visit_mut::visit_pat_struct_mut(self, pattern);
    }

    fn visit_signature_mut(&mut self, signature: &mut syn::Signature) {
        self.retain(&mut signature.inputs, |input| match input {
            FnArg::Typed(it) => Some(&mut it.attrs),
            FnArg::Receiver(it) => Some(&mut it.attrs),
        });
    }

    fn visit_item_impl_mut(&mut self, block: &mut syn::ItemImpl) {
        block.items.retain_mut(|item| match item {
            ImplItem::Fn(it) => self.0(&mut it.attrs),
            ImplItem::Type(it) => self.0(&mut it.attrs),
            _ => true,
        });
        visit_mut::visit_item_impl_mut(self, block);
    }

    fn visit_item_trait_mut(&mut self, declaration: &mut syn::ItemTrait) {
        declaration.items.retain_mut(|item| match item {
            TraitItem::Fn(it) => self.0(&mut it.attrs),
            _ => true,
        });
        visit_mut::visit_item_trait_mut(self, declaration);
    }
}

/// `item` as it is where the condition `decided` holds, or where it does not.
fn assuming(mut item: Item, decided: &str, holds: bool) -> Item {
    Parts(|attributes: &mut Vec<Attribute>| {
        let mut keeps = true;
        for attribute in std::mem::take(attributes) {
            match condition(&attribute.meta).filter(|(it, _)| it.to_string() == decided) {
                None => attributes.push(attribute),
                Some((_, None)) => keeps &= holds,
                Some((_, Some(added))) => {
                    attributes.extend(added.iter().filter(|_| holds).map(|it| parse_quote!(#[#it])))
                }
            }
        }
        keeps
    })
    .visit_item_mut(&mut item);
    item
}

/// Both outcomes of the first condition within `item`, each under `directive`, if there is any.
pub(crate) fn decided(item: &mut Item, directive: TokenStream) -> Option<TokenStream> {
    let mut first = None;
    Parts(|attributes: &mut Vec<Attribute>| {
        first = first.take().or_else(|| attributes.iter().find_map(|it| condition(&it.meta)));
        true
    })
    .visit_item_mut(item);
    let (condition, _) = first?;
    let [then, otherwise] =
        [true, false].map(|holds| assuming(item.clone(), &condition.to_string(), holds));
    Some(quote!(#[cfg(#condition)] #directive #then #[cfg(not(#condition))] #directive #otherwise))
}

/// Reports each condition that is left in code that is to be lowered.
pub(crate) fn refuse_undecided(code: &impl ToTokens, errors: &mut Errors) {
    let mut after_hash = false;
    for token in code.to_token_stream() {
        if let TokenTree::Group(group) = &token {
            if after_hash && syn::parse2(group.stream()).is_ok_and(|it| condition(&it).is_some()) {
                errors.at(
                    group,
                    "a kernel cannot follow a `cfg` in this place",
                    "put it on a statement, or test `cfg!(..)`",
                );
            }
            refuse_undecided(&group.stream(), errors);
        }
        after_hash = matches!(&token, TokenTree::Punct(it) if it.as_char() == '#' || after_hash && it.as_char() == '!');
    }
}
