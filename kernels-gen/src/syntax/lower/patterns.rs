//! Patterns.

use super::{
    Edition, Lowering,
    places::{is_camel_case, is_capitalised},
    variants::last_name,
};
use crate::{
    ir::{self, Passing, Pat, Typed},
    syntax::path::{Name, bare, member_name},
    types::Scalar,
};
use quote::ToTokens;
use syn::{Expr, RangeLimits, Token, punctuated::Punctuated, spanned::Spanned};

/// The `rest` of `rest @ ..`.
pub(super) fn named_rest(pattern: &syn::Pat) -> Option<&syn::PatIdent> {
    let syn::Pat::Ident(binding) = pattern else { return None };
    matches!(*binding.subpat.as_ref()?.1, syn::Pat::Rest(_)).then_some(binding)
}

impl Lowering<'_> {
    /// Lowers a pattern and declares its variables. Only a `refutable` one can name a constant.
    pub(super) fn pattern(&mut self, pattern: &mut syn::Pat, refutable: bool) -> Pat {
        match pattern {
            syn::Pat::Wild(_) => Pat::Wild,
            syn::Pat::Paren(inner) => self.pattern(&mut inner.pat, refutable),
            syn::Pat::Type(typed) => {
                let lowered = self.pattern(&mut typed.pat, refutable);
                self.note_number(&lowered, &typed.ty);
                lowered
            }
            syn::Pat::Reference(inner) => {
                Pat::Deref(Box::new(self.pattern(&mut inner.pat, refutable)))
            }
            syn::Pat::Ident(binding)
                if refutable
                    && binding.subpat.is_none()
                    && is_capitalised(&binding.ident.to_string()) =>
            {
                self.named_value(&binding.ident.clone().into())
            }
            syn::Pat::Ident(binding) => {
                let inner = binding
                    .subpat
                    .as_mut()
                    .map_or(Pat::Wild, |(_, inner)| self.pattern(inner, refutable));
                // With `@` it can only be a binding, even if a lower-case constant has that name.
                if refutable && self.edition == Edition::Typed && binding.subpat.is_none() {
                    binding.subpat = Some((Default::default(), Box::new(syn::parse_quote!(_))));
                }
                self.binding(binding, inner)
            }
            syn::Pat::Path(path) if path.qself.is_none() => self.named_value(&path.path),
            syn::Pat::Path(path) => Pat::Equals(self.bound(&Expr::Path(path.clone()))),
            syn::Pat::Lit(literal) => Pat::Equals(self.bound(&Expr::Lit(literal.clone()))),
            syn::Pat::Range(range) => Pat::Range {
                start: range.start.as_ref().map(|start| self.bound(start)),
                end: range.end.as_ref().map(|end| self.bound(end)),
                inclusive: matches!(range.limits, RangeLimits::Closed(_)),
            },
            syn::Pat::Tuple(tuple) => self.items(None, &mut tuple.elems, refutable),
            syn::Pat::Slice(slice) => {
                let items = self.items(None, &mut slice.elems, refutable);
                let rest = slice
                    .elems
                    .iter()
                    .find_map(named_rest)
                    .map(|rest| self.binding(rest, Pat::Wild));
                match rest {
                    Some(rest) => Pat::WithRest(Box::new(items), Box::new(rest)),
                    None => items,
                }
            }
            syn::Pat::TupleStruct(tuple) => {
                let path = self.pattern_path(&tuple.path, refutable);
                self.items(Some(path), &mut tuple.elems, refutable)
            }
            syn::Pat::Struct(record) => {
                let path = self.pattern_path(&record.path, refutable);
                let fields = record.fields.iter_mut().map(|field| {
                    field.colon_token.get_or_insert_default();
                    (member_name(&field.member), self.pattern(&mut field.pat, refutable))
                });
                Pat::Fields(path, fields.collect())
            }
            syn::Pat::Or(or) => {
                let outer = self.first_case;
                self.first_case.get_or_insert(self.unit.locals.len());
                let cases = or.cases.iter_mut().map(|case| self.pattern(case, refutable)).collect();
                self.first_case = outer;
                Pat::Or(cases)
            }
            _ => {
                self.refuse(
                    pattern.to_token_stream(),
                    "this pattern",
                    "take the value apart with subscripts or fields",
                );
                Pat::Wild
            }
        }
    }

    fn binding(&mut self, binding: &syn::PatIdent, inner: Pat) -> Pat {
        let passing = match (binding.by_ref, binding.mutability) {
            (None, _) => Passing::Value,
            (Some(_), None) => Passing::Shared,
            (Some(_), Some(_)) => Passing::Mutable,
        };
        let mutable = binding.mutability.is_some() && passing == Passing::Value;
        let shared = self
            .first_case
            .and_then(|first| self.lookup(&Name::of(&binding.ident)).filter(|&it| it >= first));
        Pat::Bind(
            shared.unwrap_or_else(|| self.declare(&binding.ident, mutable)),
            passing,
            Box::new(inner),
        )
    }

    /// Records that a variable declared with the type `ty` is a built-in number, if it is.
    pub(super) fn note_number(&mut self, pattern: &Pat, ty: &syn::Type) {
        if let (Pat::Bind(local, ..), Some(_)) = (pattern, self.primitive(ty)) {
            self.numbers.insert(*local);
        }
    }

    fn items(
        &mut self,
        path: Option<ir::Path>,
        items: &mut Punctuated<syn::Pat, Token![,]>,
        refutable: bool,
    ) -> Pat {
        let (mut front, mut back) = (Vec::new(), None::<Vec<Pat>>);
        for item in items {
            match item {
                _ if matches!(item, syn::Pat::Rest(_)) || named_rest(item).is_some() => {
                    back = Some(Vec::new())
                }
                _ => back.as_mut().unwrap_or(&mut front).push(self.pattern(item, refutable)),
            }
        }
        Pat::Items(path, front, back)
    }

    /// A variant without fields, or a constant.
    fn named_value(&mut self, path: &syn::Path) -> Pat {
        let name = last_name(path);
        let owner = path.segments.iter().rev().nth(1);
        if name == "None"
            || is_camel_case(&name) && owner.is_some_and(|it| is_capitalised(&it.ident.to_string()))
        {
            return Pat::Items(Some(self.pattern_path(path, true)), Vec::new(), None);
        }
        Pat::Equals(self.bound(&syn::parse_quote!(#path)))
    }

    fn bound(&mut self, value: &Expr) -> Box<ir::Expr> {
        let kind = match bare(value) {
            Expr::Path(path) => {
                self.constant(&mut value.clone(), &last_name(&path.path), path.span(), false)
            }
            // The linker gives it the type of the value that it is matched against.
            _ => self.number(value, |_, _| Typed::Known(Scalar::I128)),
        };
        Box::new(self.node(kind, value.span()))
    }
}
