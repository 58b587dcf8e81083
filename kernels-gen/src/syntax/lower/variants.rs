//! Structs and variants that a path names. `use` can rename a variant, so rustc is asked which it is.

use super::{Edition, Lowering, places::is_capitalised};
use crate::{
    ir::{self, Kind, Slot},
    syntax::hidden,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, Pat, PathArguments, ext::IdentExt, parse_quote, spanned::Spanned};

pub(super) fn last_name(path: &syn::Path) -> String {
    path.segments.last().map(|last| last.ident.unraw().to_string()).unwrap_or_default()
}

/// Whether a `use` may have given the last segment of `path` its name. After a type, it is the variant's own.
fn may_be_renamed(path: &syn::Path) -> bool {
    let parent = path.segments.iter().rev().nth(1);
    !path.is_ident("Self") && parent.is_none_or(|it| !is_capitalised(&it.ident.to_string()))
}

/// The path of a pattern that lowering looks up by its name.
pub(super) fn variant_path(pattern: &Pat) -> Option<syn::Path> {
    match pattern {
        Pat::TupleStruct(syn::PatTupleStruct { path, .. })
        | Pat::Struct(syn::PatStruct { path, .. }) => Some(path.clone()),
        Pat::Ident(binding) if binding.ident == "None" && binding.subpat.is_none() => {
            Some(binding.ident.clone().into())
        }
        Pat::Path(it) if it.qself.is_none() && last_name(&it.path) == "None" => {
            Some(it.path.clone())
        }
        _ => None,
    }
}

fn parts(pattern: &mut Pat) -> Vec<&mut Pat> {
    match pattern {
        Pat::Ident(it) => it.subpat.iter_mut().map(|(_, inner)| &mut **inner).collect(),
        Pat::Paren(syn::PatParen { pat, .. })
        | Pat::Reference(syn::PatReference { pat, .. })
        | Pat::Type(syn::PatType { pat, .. }) => vec![pat],
        Pat::Tuple(syn::PatTuple { elems, .. })
        | Pat::Slice(syn::PatSlice { elems, .. })
        | Pat::TupleStruct(syn::PatTupleStruct { elems, .. }) => elems.iter_mut().collect(),
        Pat::Or(it) => it.cases.iter_mut().collect(),
        Pat::Struct(it) => (it.fields.iter_mut())
            .map(|field| {
                field.colon_token.get_or_insert_default();
                &mut *field.pat
            })
            .collect(),
        _ => Vec::new(),
    }
}

/// For each variant in `pattern` that may be renamed, from left to right: its path, and a pattern
/// for the same value that binds just that part to `found`.
fn spines(pattern: &Pat, found: &Ident) -> Vec<(syn::Path, Pat)> {
    let own = variant_path(pattern).filter(may_be_renamed);
    let mut all =
        Vec::from_iter(own.map(|path| (path.clone(), parse_quote!(#found @ #path { .. }))));
    for (at, part) in parts(&mut pattern.clone()).into_iter().enumerate() {
        for (path, spine) in spines(part, found) {
            let mut around = pattern.clone();
            if matches!(pattern, Pat::Or(_) | Pat::Ident(_) | Pat::Type(_)) {
                all.push((path, spine));
                continue;
            }
            for (other, part) in parts(&mut around).into_iter().enumerate() {
                let is_rest =
                    matches!(part, Pat::Rest(_)) || super::patterns::named_rest(part).is_some();
                *part = match is_rest {
                    _ if other == at => parse_quote!((#spine)),
                    true => parse_quote!(..),
                    false => parse_quote!(_),
                };
            }
            all.push((path, around));
        }
    }
    all
}

/// A closure that says whether a value is the variant at `path`, whatever its enum's arguments are.
fn matcher(path: &syn::Path) -> TokenStream {
    let (mut path, value) = (path.clone(), hidden("value", path.span()));
    path.segments.iter_mut().for_each(|segment| segment.arguments = PathArguments::None);
    quote_spanned!(path.span()=> |#value| match *#value { #path { .. } => true, _ => false })
}

impl Lowering<'_> {
    /// Asks which variants `patterns` name, which are matched against `value` and are lowered next.
    pub(super) fn ask_for_variants(&mut self, value: &mut Expr, patterns: &[&Pat]) -> Vec<Slot> {
        let [matched, found] = ["matched", "found"].map(|name| hidden(name, Span::call_site()));
        let (mut slots, mut ties) = (Vec::new(), TokenStream::new());
        for (path, spine) in patterns.iter().flat_map(|pattern| spines(pattern, &found)) {
            let (span, matcher) = (path.span(), matcher(&path));
            let (slot, name) = self.slot(span, quote!(Receiver), |slot| {
                quote_spanned!(span=> #slot.peeled().peeled().peeled().variants().which(#matcher))
            });
            ties.extend(quote!(if let #spine = *#matched { #name.tie(&#found); }));
            slots.push(slot);
        }
        if !slots.is_empty() {
            self.edit(
                Edition::Typed,
                value,
                |it| quote!((*{ let #matched = &(#it); #ties #matched })),
            );
        }
        slots
    }

    /// Lowers a pattern that may not match, taking the facts about its variants from `slots`.
    pub(super) fn refutable(&mut self, pattern: &mut Pat, slots: &mut Vec<Slot>) -> ir::Pat {
        self.variants = std::mem::take(slots).into();
        let lowered = self.pattern(pattern, true);
        *slots = std::mem::take(&mut self.variants).into();
        lowered
    }

    /// The path of a pattern. One that always matches leaves nothing to ask.
    pub(super) fn pattern_path(&mut self, path: &syn::Path, refutable: bool) -> ir::Path {
        if !refutable && self.first_case.is_some() && may_be_renamed(path) {
            self.refuse(
                path,
                "a variant without its enum's name, in this kind of pattern,",
                "use `match`",
            );
        }
        let resolved =
            (refutable && may_be_renamed(path)).then(|| self.variants.pop_front()).flatten();
        ir::Path { name: last_name(path), resolved }
    }

    /// Lowers `expr`, which makes the struct or variant at `path` of `fields`.
    pub(super) fn construct(
        &mut self,
        expr: &mut Expr,
        path: &syn::Path,
        fields: Vec<(String, ir::Expr)>,
        rest: Option<Box<ir::Expr>>,
    ) -> Kind {
        let span = super::expressions::extent(expr).0;
        let (ty, slot) =
            self.slot(span, quote!(Slot), |slot| quote_spanned!(span=> #slot.made().fact()));
        self.edit(Edition::Typed, expr, |it| quote_spanned!(span=> #slot.tie(#it)));
        let resolved = may_be_renamed(path).then(|| {
            let matcher = matcher(path);
            self.fact(quote_spanned!(span=> #slot.receiver().variants().which(#matcher)))
        });
        Kind::Construct { ty, path: ir::Path { name: last_name(path), resolved }, fields, rest }
    }
}
