//! Variables and field paths, told apart as rustc does.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Expr, Member, UnOp, ext::IdentExt};

/// A variable's name with its hygiene: under `macro_rules`, two different `i`s print alike.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Name {
    pub(super) text: String,
    context: String,
}

impl Name {
    pub(super) fn of(ident: &Ident) -> Self {
        // At one location, spans print alike exactly if they resolve names alike.
        let context = format!("{:?}", Span::call_site().resolved_at(ident.span()));
        Self { text: ident.unraw().to_string(), context }
    }
}

/// A variable and some of its fields, such as `self.grid.dz`.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldPath {
    pub(super) root: Name,
    pub(super) fields: Vec<String>,
}

pub(super) fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

impl FieldPath {
    /// The path that `expr` is, looking through parentheses and `*`.
    pub fn exactly(expr: &Expr) -> Option<Self> {
        Self::walk(expr, false)
    }

    /// The path of a place without its subscripts: `boxes.data` for `boxes[b].data[i]`.
    pub fn of_place(expr: &Expr) -> Option<Self> {
        Self::walk(expr, true)
    }

    fn walk(expr: &Expr, subscripts: bool) -> Option<Self> {
        match expr {
            Expr::Path(path) if path.qself.is_none() => {
                Some(Self { root: Name::of(path.path.get_ident()?), fields: Vec::new() })
            }
            Expr::Field(field) => {
                let mut path = Self::walk(&field.base, subscripts)?;
                path.fields.push(member_name(&field.member));
                Some(path)
            }
            Expr::Index(index) if subscripts => Self::walk(&index.expr, true),
            Expr::Paren(inner) => Self::walk(&inner.expr, subscripts),
            Expr::Group(inner) => Self::walk(&inner.expr, subscripts),
            Expr::Unary(inner) if matches!(inner.op, UnOp::Deref(_)) => {
                Self::walk(&inner.expr, subscripts)
            }
            _ => None,
        }
    }

    /// Whether `other` is this path or lies within it.
    pub fn contains(&self, other: &Self) -> bool {
        self.root == other.root && other.fields.starts_with(&self.fields)
    }
}

impl std::fmt::Display for FieldPath {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.root.text)?;
        self.fields.iter().try_for_each(|field| write!(out, ".{field}"))
    }
}

/// `expr` without the parentheses and invisible groups around it.
pub(super) fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => bare(&inner.expr),
        Expr::Group(inner) => bare(&inner.expr),
        _ => expr,
    }
}

/// The variable that a place starts from.
pub(super) fn root_of(place: &Expr) -> &Expr {
    match bare(place) {
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Index(syn::ExprIndex { expr: inner, .. })
        | Expr::Unary(syn::ExprUnary { expr: inner, .. }) => root_of(inner),
        root => root,
    }
}

/// As [`bare`].
pub(super) fn bare_mut(expr: &mut Expr) -> &mut Expr {
    match expr {
        Expr::Paren(inner) => bare_mut(&mut inner.expr),
        Expr::Group(inner) => bare_mut(&mut inner.expr),
        _ => expr,
    }
}

/// The text of `tokens`, near to how a person writes it.
pub fn spelled(tokens: &impl ToTokens) -> String {
    let text = tokens.to_token_stream().to_string();
    [(" [", "["), (" (", "("), (" . ", "."), (" :: ", "::"), (" ..", ".."), (".. ", "..")]
        .iter()
        .fold(text, |text, (loose, tight)| text.replace(loose, tight))
}

/// Whether two expressions are written alike, and their names resolve alike.
pub(super) fn same(first: &Expr, second: &Expr) -> bool {
    fn names(tokens: TokenStream, found: &mut Vec<Name>) {
        for token in tokens {
            match token {
                TokenTree::Ident(name) => found.push(Name::of(&name)),
                TokenTree::Group(group) => names(group.stream(), found),
                _ => {}
            }
        }
    }
    let key = |expr| {
        let mut found = Vec::new();
        names(bare(expr).to_token_stream(), &mut found);
        (spelled(bare(expr)).replace(' ', ""), found)
    };
    key(first) == key(second)
}
