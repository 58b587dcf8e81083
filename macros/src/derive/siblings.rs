//! Finds which traits of the standard library are derived beside ours.
//!
//! rustc hands a derive its item without the list that named it, so this reads the item's source.

use crate::{
    conditions::condition,
    routine::{hiding, mentions},
    runtime,
};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{DeriveInput, Meta, Path, Token, parse_quote, punctuated::Punctuated, visit::Visit};

const MARKER: &str = "__offload_is_here";

/// Each trait whose derive kernels follow, an operation that it gives, and the method that a type could hide.
const OPERATIONS: [(&str, &str, &str); 6] = [
    ("Clone", "Clone", "clone"),
    ("Default", "Default", ""),
    ("PartialEq", "Eq", ""),
    ("PartialEq", "Ne", ""),
    ("PartialOrd", "PartialCmp", "partial_cmp"),
    ("Ord", "Cmp", "cmp"),
];

/// The tokens of the file that `span` lies in, with [`MARKER`] put in where it starts.
fn marked_file(span: Span) -> Option<TokenStream> {
    let span = span.unwrap();
    let text = std::fs::read_to_string(span.local_file()?).ok()?;
    let text = text.trim_start_matches('\u{feff}');
    let line: usize =
        text.split_inclusive('\n').take(span.line().checked_sub(1)?).map(str::len).sum();
    let (column, _) = text[line..].char_indices().nth(span.column().checked_sub(1)?)?;
    let (before, after) = text.split_at(line + column);
    // What the position of a doctest leads to may not be Rust, and rustc would report that.
    let starts_with_it = span.source_text().is_some_and(|own| after.starts_with(&own));
    starts_with_it.then(|| format!("{before} {MARKER} {after}").parse().ok())?
}

fn without_marker(tokens: TokenStream) -> TokenStream {
    let each = tokens.into_iter().filter_map(|token| match token {
        TokenTree::Ident(it) if it == MARKER => None,
        TokenTree::Group(it) => {
            Some(Group::new(it.delimiter(), without_marker(it.stream())).into())
        }
        other => Some(other),
    });
    each.collect()
}

fn holds_marker(token: &TokenTree) -> bool {
    match token {
        TokenTree::Ident(it) => it == MARKER,
        TokenTree::Group(it) => it.stream().into_iter().any(|it| holds_marker(&it)),
        _ => false,
    }
}

/// The attributes of the item `name`, where the marker stands in one of them or before its name.
fn attributes(tokens: TokenStream, name: &str) -> Vec<Meta> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let Some(at) = tokens.iter().position(holds_marker) else { return Vec::new() };
    let is = |at: usize, text: &str| {
        tokens
            .get(at)
            .is_some_and(|it| !matches!(it, TokenTree::Group(_)) && it.to_string() == text)
    };
    let group = |at: usize, delimiter| match tokens.get(at) {
        Some(TokenTree::Group(it)) if it.delimiter() == delimiter => Some(it.stream()),
        _ => None,
    };
    let attribute = |at: usize| group(at + 1, Delimiter::Bracket).filter(|_| is(at, "#"));
    let is_keyword = |at: usize| is(at, "struct") || is(at, "enum");
    let mut first = match &tokens[at] {
        _ if at > 0 && attribute(at - 1).is_some() => at - 1,
        TokenTree::Group(inner) => return attributes(inner.stream(), name),
        _ if at > 0 && is_keyword(at - 1) => (at.saturating_sub(3)..at)
            .find(|&it| {
                is(it, "pub") && (it + 2 == at || group(it + 1, Delimiter::Parenthesis).is_some())
            })
            .unwrap_or(at - 1),
        _ => return Vec::new(),
    };
    while first >= 2 && attribute(first - 2).is_some() {
        first -= 2;
    }
    let found: Vec<_> = (first..).step_by(2).map_while(attribute).collect();
    // Within `macro_rules`, the name may be a variable.
    let keyword = (first + 2 * found.len()..tokens.len()).find(|&it| is_keyword(it));
    if !keyword.is_some_and(|it| [name, "$", MARKER].iter().any(|text| is(it + 1, text))) {
        return Vec::new();
    }
    found.into_iter().filter_map(|it| syn::parse2(without_marker(it)).ok()).collect()
}

/// Adds the name of each trait of the standard library that `meta` derives, with the conditions for that.
fn add_derived(meta: &Meta, conditions: &[TokenStream], found: &mut Vec<(String, TokenStream)>) {
    if let Some((condition, Some(added))) = condition(meta) {
        added.iter().for_each(|it| {
            add_derived(it, &[conditions, std::slice::from_ref(&condition)].concat(), found)
        });
    }
    let Some(list) = meta.require_list().ok().filter(|it| it.path.is_ident("derive")) else {
        return;
    };
    for path in
        list.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated).into_iter().flatten()
    {
        let (first, last) =
            (&path.segments[0].ident, &path.segments[path.segments.len() - 1].ident);
        if path.segments.len() == 1 || first == "std" || first == "core" {
            found.push((last.to_string(), quote!(all(#(#conditions),*))));
        }
    }
}

/// Whether a `use` among `tokens` brings in something of this name from outside the standard library.
fn imports(tokens: TokenStream, name: &str) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let is_word =
        |token: &TokenTree, word: &str| matches!(token, TokenTree::Ident(it) if it == word);
    let mut statements =
        tokens.split(|it| matches!(it, TokenTree::Punct(it) if it.as_char() == ';'));
    let has_own = statements.any(|statement| {
        let tree = statement.iter().skip_while(|it| !is_word(it, "use")).skip(1);
        let root = tree.clone().find(|it| !matches!(it, TokenTree::Punct(_)));
        root.is_some_and(|it| !is_word(it, "std") && !is_word(it, "core"))
            && mentions(tree.cloned().collect(), &|it| it == name)
    });
    has_own || tokens.iter().any(|it| matches!(it, TokenTree::Group(it) if holds_marker(&it.clone().into()) && imports(it.stream(), name)))
}

/// Whether the item has an attribute such as `#[partial_eq(skip)]`, which only another crate's derive takes.
fn has_helper_of(input: &DeriveInput, name: &str) -> bool {
    struct Finder(String, bool);
    impl Visit<'_> for Finder {
        fn visit_attribute(&mut self, it: &syn::Attribute) {
            self.1 |= !matches!(it.meta, Meta::Path(_)) && it.path().is_ident(&self.0);
        }
    }
    let mut finder = Finder(offload_kernels_gen::builtins::snake_case(name), false);
    finder.visit_derive_input(input);
    finder.1
}

/// The impls of `Operator` that tell the linker what is derived for this item.
pub(super) fn derived_operators(input: &DeriveInput) -> TokenStream {
    let (runtime, ident, mut found) = (runtime(), &input.ident, Vec::new());
    let files =
        Vec::from_iter([Span::call_site(), ident.span()].into_iter().filter_map(marked_file));
    let written = files.iter().flat_map(|file| attributes(file.clone(), &ident.to_string()));
    written
        .chain(input.attrs.iter().map(|it| it.meta.clone()))
        .for_each(|it| add_derived(&it, &[], &mut found));
    found.retain(|(name, _)| {
        let is_foreign =
            || has_helper_of(input, name) || files.iter().any(|it| imports(it.clone(), name));
        OPERATIONS.iter().any(|it| it.0 == name) && !is_foreign()
    });
    let (_, arguments, _) = input.generics.split_for_impl();
    let each = OPERATIONS.into_iter().filter(|it| found.iter().any(|(name, _)| name == it.0)).map(|(name, op, method)| {
        let conditions = found.iter().filter(|it| it.0 == name).map(|it| &it.1);
        let right = if name.starts_with("Partial") { quote!(Self) } else { quote!(()) };
        let (name, op, mut generics) = (format_ident!("{name}"), format_ident!("{op}"), input.generics.clone());
        // Generic code that lists a type's impls knows only that it is `Clone`.
        let method = if input.generics.params.is_empty() || name == "Clone" { method } else { "" };
        generics.make_where_clause().predicates.extend((name == "Clone").then(|| -> syn::WherePredicate { parse_quote!(Self: ::core::clone::Clone) }));
        let is_hidden = match method {
            "" => false.into_token_stream(),
            _ => hiding::hides_standard(&parse_quote!(#ident #arguments), &input.generics, method),
        };
        let (generics, _, bounds) = generics.split_for_impl();
        quote! {
            #[cfg(any(#(#conditions),*))]
            impl #generics #runtime::Operator<#runtime::op::#op, #right> for #ident #arguments #bounds {
                type Output = ();
                type Target = ();
                type Item = ();

                fn fact() -> #runtime::Fact {
                    #runtime::derived(#is_hidden)
                }
            }
        }
    });
    each.collect()
}
