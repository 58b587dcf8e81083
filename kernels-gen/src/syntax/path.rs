//! Variables and field paths, told apart as rustc does.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Expr, Member, UnOp, ext::IdentExt, visit::Visit};

/// A variable's name with its hygiene: under `macro_rules`, two different `i`s print alike.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    pub(super) text: String,
    context: String,
}

impl Name {
    /// That of `ident`.
    pub fn of(ident: &Ident) -> Self {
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

/// Whether `wanted` accepts any word of `tokens`.
pub fn mentions(tokens: TokenStream, wanted: &dyn Fn(&Ident) -> bool) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => wanted(&ident),
        TokenTree::Group(group) => mentions(group.stream(), wanted),
        _ => false,
    })
}

/// `tokens` with the variable `to` in the place of `from`. A field of that name stays.
pub(super) fn renamed(tokens: TokenStream, from: &Ident, to: &Ident) -> TokenStream {
    let mut dots = 0;
    let each = tokens.into_iter().map(|token| {
        let is_dot = matches!(&token, TokenTree::Punct(it) if it.as_char() == '.');
        let is_field = std::mem::replace(&mut dots, 0) == 1;
        dots = if is_dot { 1 + usize::from(is_field) } else { 0 };
        match token {
            TokenTree::Ident(name) if !is_field && Name::of(&name) == Name::of(from) => {
                let mut own = to.clone();
                own.set_span(to.span().located_at(name.span()));
                own.into()
            }
            TokenTree::Group(group) => {
                let mut rebuilt =
                    proc_macro2::Group::new(group.delimiter(), renamed(group.stream(), from, to));
                rebuilt.set_span(group.span());
                rebuilt.into()
            }
            other => other,
        }
    });
    each.collect()
}

/// The variables that `code` may use, with those that its format strings name.
pub(super) fn mentioned_names(code: &syn::Block) -> Vec<Name> {
    fn in_tokens(tokens: TokenStream, found: &mut Vec<Name>) {
        let mut dots = 0;
        for token in tokens {
            match &token {
                TokenTree::Ident(name) if dots != 1 => found.push(Name::of(name)),
                TokenTree::Group(group) => in_tokens(group.stream(), found),
                TokenTree::Literal(text) => {
                    let context = Name::of(&Ident::new("_", text.span())).context;
                    for braced in text.to_string().replace("{{", "").split('{').skip(1) {
                        let words = braced
                            .split('}')
                            .take(1)
                            .flat_map(|it| it.split(|it: char| !it.is_alphanumeric() && it != '_'));
                        let is_name = |at: &(usize, &str)| {
                            at.0 == 0 || braced.contains(&format!("{}$", at.1))
                        };
                        found.extend(
                            words
                                .enumerate()
                                .filter(is_name)
                                .map(|(_, it)| Name { text: it.into(), context: context.clone() }),
                        );
                    }
                }
                _ => {}
            }
            dots = if matches!(&token, TokenTree::Punct(it) if it.as_char() == '.') {
                dots + 1
            } else {
                0
            };
        }
    }
    struct Names(Vec<Name>);
    impl Visit<'_> for Names {
        fn visit_expr_path(&mut self, path: &syn::ExprPath) {
            self.0.extend(path.path.get_ident().map(Name::of));
        }

        fn visit_macro(&mut self, call: &syn::Macro) {
            in_tokens(call.tokens.clone(), &mut self.0);
        }
    }
    let mut names = Names(Vec::new());
    names.visit_block(code);
    names.0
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

/// The variables that patterns bind.
#[derive(Default)]
pub struct Bindings(pub Vec<syn::PatIdent>);

impl Bindings {
    /// Those of one pattern, from left to right.
    pub fn of(pattern: &syn::Pat) -> Vec<syn::PatIdent> {
        let mut found = Self::default();
        found.visit_pat(pattern);
        found.0
    }
}

impl Visit<'_> for Bindings {
    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        self.0.push(binding.clone());
        syn::visit::visit_pat_ident(self, binding);
    }
}
