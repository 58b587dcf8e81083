//! What the program declares outside the item that is being expanded.
//!
//! Some lookups of rustc can be probed only by code that fails to build where a name has two meanings.
//! Host code must always build, so for these the macro reads the program's source. A find only ever makes
//! it take the slow way that is right for any meaning, or offer a closure that a loop may not take.

mod callees;
mod closure_parameters;
mod dependencies;
mod derefs;
mod excerpts;
mod files;
mod forwarders;
mod overlays;

pub(crate) use callees::Wanted;
pub(crate) use closure_parameters::closure_parameters;

use dependencies::Foreign;
use offload_kernels_gen::{syntax::mentions, types::Scalar};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
    sync::{LazyLock, OnceLock},
};

/// How a method of the user's, which a call on a sequence may find first, takes `self`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rival {
    Shared,
    /// By value, or as `&mut self`.
    Unique,
}

impl Rival {
    /// Makes it stand for another of the same name too.
    fn join(&mut self, other: Self) {
        if other == Self::Unique {
            *self = other;
        }
    }
}

/// A function in a trait or in an inherent `impl`.
struct Member {
    /// The name of that trait or type.
    owner: String,
    name: String,
    takes_shared: bool,
    takes_mutable: bool,
    is_routine: bool,
}

#[derive(Default)]
struct Declarations {
    macros: HashSet<String>,
    constants: HashSet<String>,
    functions: HashSet<String>,
    has_packed_type: bool,
    /// The names of the types whose `Clone` is not derived, and of those that hold one.
    own_clones: BTreeSet<String>,
    /// The names of structs and enums.
    types: HashSet<String>,
    /// The name and the source of each trait, and whether it is marked as a routine.
    traits: Vec<(String, String, bool)>,
    of_traits: Vec<Member>,
    inherent: Vec<Member>,
    /// The name of each trait that is implemented, and the [`head`] of the type.
    impls: Vec<(String, String)>,
    callees: callees::Callees,
    /// For each name of a method that has one, its rival.
    rivals: HashMap<String, Rival>,
    derefs: Vec<derefs::Impl>,
    /// The names of the types whose arrays are not followed.
    unfollowed: BTreeSet<String>,
    /// The names of the types that may hold a large struct over which an array can be laid.
    overlaid: BTreeSet<String>,
    /// Whether the source of some dependency is not to be had.
    has_unread_crate: bool,
    /// The text of each file, and its forwarders once they have been asked for.
    files: BTreeMap<PathBuf, (String, OnceLock<forwarders::File>)>,
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

/// The tokens that are in no angle brackets.
fn outermost(tokens: &[TokenTree]) -> Vec<&TokenTree> {
    let mut depth = 0usize;
    let kept = tokens.iter().enumerate().filter(|&(at, token)| {
        let closes = is(token, ">") && !(at > 0 && is(&tokens[at - 1], "-"));
        depth = (depth + usize::from(is(token, "<"))).saturating_sub(closes.into());
        depth == 0 && !closes
    });
    kept.map(|(_, token)| token).collect()
}

/// The last name of a path, with a `$` if it is a macro's variable. That of a slice is `[]`.
fn head(tokens: &[&TokenTree]) -> String {
    match tokens {
        _ if tokens.iter().any(|it| is(it, "dyn")) => "dyn".into(),
        [.., dollar, last] if is(dollar, "$") => format!("${last}"),
        [.., TokenTree::Group(it)] if it.delimiter() == Delimiter::Bracket => {
            if it.stream().into_iter().any(|it| is(&it, ";")) { "[;]" } else { "[]" }.into()
        }
        [.., last] => last.to_string(),
        [] => String::new(),
    }
}

/// Whether the attributes of an item, which stand among `tokens`, make it a routine.
fn marks_routine<'a>(tokens: impl IntoIterator<Item = &'a TokenTree>) -> bool {
    tokens.into_iter().any(|it| it.to_string().replace(' ', "").ends_with("offload(routine)]"))
}

fn is_body(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace)
}

fn members(owner: &str, body: TokenStream) -> Vec<Member> {
    let tokens: Vec<_> = body.into_iter().collect();
    let each = (1..tokens.len()).filter(|&at| is(&tokens[at - 1], "fn")).map(|at| {
        let parameters = outermost(&tokens[at..]).into_iter().find_map(|it| match it {
            TokenTree::Group(it) => Some(it.stream().into_iter().collect::<Vec<_>>()),
            _ => None,
        });
        let receiver = parameters.iter().flatten().take_while(|it| !is(it, "self"));
        let receiver: Vec<_> = receiver.map(ToString::to_string).collect();
        let takes_mutable = receiver.contains(&"mut".into());
        let takes_shared = receiver.first().is_some_and(|it| it == "&") && !takes_mutable;
        let is_routine = marks_routine(tokens[..at].iter().rev().take_while(|it| !is_body(it)));
        let name = tokens[at].to_string().replace("r#", "");
        Member { owner: owner.into(), name, takes_shared, takes_mutable, is_routine }
    });
    each.collect()
}

impl Declarations {
    fn of_text(text: String) -> Self {
        Self::of([(PathBuf::new(), text)].into(), Foreign::default())
    }

    fn of(texts: BTreeMap<PathBuf, String>, foreign: Foreign) -> Self {
        let mut all = Self { has_unread_crate: foreign.is_unread, ..Self::default() };
        all.macros.extend(foreign.macros);
        for text in texts.values() {
            for (keyword, name) in files::words(text).zip(files::words(text).skip(1)) {
                match keyword {
                    "macro_rules" => _ = all.macros.insert(name.into()),
                    "fn" => _ = all.functions.insert(name.into()),
                    "const" => _ = all.constants.insert(name.into()),
                    _ if name == "packed" => all.has_packed_type = true,
                    "struct" | "enum" => _ = all.types.insert(name.into()),
                    _ => {}
                }
            }
        }
        // Tokens cost far more than words, and most programs have no need of them.
        let has = |text, keyword| files::words(text).any(|it| it == keyword);
        let has_traits = texts.values().any(|text| has(text, "trait"));
        for (file, text) in &texts {
            let may_call = ["Fn", "FnMut", "FnOnce"].iter().any(|it| has(text, it));
            let has_deref = text.contains("Deref") && has(text, "impl");
            if may_call || has_deref || has_traits && (has(text, "trait") || has(text, "impl")) {
                text.parse().into_iter().for_each(|tokens| all.add(tokens, file, None));
            }
        }
        all.callees.finish(&texts);
        let names: HashSet<&String> = all.of_traits.iter().map(|it| &it.name).collect();
        all.rivals =
            names.into_iter().filter_map(|it| Some((it.clone(), all.rival(it)?))).collect();
        for (name, rival) in foreign.rivals {
            all.rivals.entry(name).or_insert(rival).join(rival);
        }
        let is_declared =
            |ty: &str, name: &str| all.inherent.iter().any(|it| it.owner == ty && it.name == name);
        all.unfollowed = derefs::unfollowed(
            &all.derefs,
            &foreign.imported,
            texts.values(),
            &all.types,
            is_declared,
        );
        all.unfollowed.retain(|it| !foreign.imported.contains(it) || all.types.contains(it));
        all.unfollowed.extend(foreign.unfollowed);
        all.unfollowed.extend(foreign.is_unread.then(|| derefs::ANY_TYPE.into()));
        let clones = all.impls.iter().filter(|it| it.0 == "Clone");
        all.own_clones = clones
            .map(|(_, ty)| {
                if all.types.contains(ty) && !ty.starts_with('$') {
                    ty.clone()
                } else {
                    derefs::ANY_TYPE.into()
                }
            })
            .collect();
        if !all.own_clones.is_empty() {
            all.own_clones =
                derefs::with_holders(all.own_clones, &derefs::definitions(texts.values()));
        }
        all.overlaid = overlays::overlaid(texts.values());
        all.files = texts.into_iter().map(|(path, text)| (path, (text, OnceLock::new()))).collect();
        all
    }

    /// Notes the items among `tokens`, which are the body of the trait or type `owner` if there is one.
    fn add(&mut self, tokens: TokenStream, file: &Path, owner: Option<&str>) {
        let (tokens, mut start) = (Vec::from_iter(tokens), 0);
        for (at, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(body) => {
                    let mut inner = None;
                    if is_body(token) {
                        inner =
                            self.add_item(&tokens[start.min(at)..at], body.stream(), file, owner);
                        start = at + 1;
                    }
                    let derefs = self.derefs.len();
                    self.add(body.stream(), file, inner.as_deref());
                    // The impls in `remote!` only describe values, which hold no array, to kernels.
                    if at >= 2 && is(&tokens[at - 1], "!") && is(&tokens[at - 2], "remote") {
                        self.derefs.truncate(derefs);
                    }
                }
                TokenTree::Punct(it) if it.as_char() == ';' => start = at + 1,
                // An inner attribute belongs to no item.
                TokenTree::Punct(it) if it.as_char() == '!' && at == start + 1 => {
                    start = (at + 2).min(tokens.len())
                }
                _ => {}
            }
        }
    }

    /// Notes what stands before some braces. If that is a trait or an `impl`, it returns the trait or type.
    fn add_item(
        &mut self,
        header: &[TokenTree],
        body: TokenStream,
        file: &Path,
        owner: Option<&str>,
    ) -> Option<String> {
        let is_keyword = |it: &TokenTree| ["trait", "impl", "fn"].iter().any(|word| is(it, word));
        let (keyword, rest) = header[header.iter().position(is_keyword)?..].split_first()?;
        if is(keyword, "fn") {
            let is_callable =
                |it: &_| ["Fn", "FnMut", "FnOnce", "fn"].iter().any(|word| it == word);
            if mentions(quote!(#(#rest)*), &is_callable) {
                self.callees.add(quote!(#(#header)* { #body }), file, owner);
            }
            return None;
        }
        let rest = outermost(rest);
        let rest = rest.split(|it| is(it, "where") || is(keyword, "trait") && is(it, ":")).next();
        let sides: Vec<_> = rest.unwrap_or_default().split(|it| is(it, "for")).map(head).collect();
        match (keyword.to_string().as_str(), &sides[..]) {
            ("trait", [name]) => {
                self.traits.push((
                    name.clone(),
                    quote!(#(#header)* { #body }).to_string(),
                    marks_routine(header),
                ));
                self.of_traits.extend(members(name, body))
            }
            ("impl", [ty]) if !marks_routine(header) => self.inherent.extend(members(ty, body)),
            ("impl", [name, ty]) if name == "Deref" || name == "DerefMut" => {
                self.derefs.push(derefs::Impl::of(ty, body))
            }
            ("impl", [name, ty]) => self.impls.push((name.clone(), ty.clone())),
            _ => {}
        }
        sides.last().cloned()
    }

    /// The types that have a `Deref`.
    fn deref_types(self) -> impl Iterator<Item = String> {
        self.derefs.into_iter().map(|it| it.ty)
    }

    fn rival(&self, name: &str) -> Option<Rival> {
        let may_be_sequence =
            |ty: &str| ty != "dyn" && !self.types.contains(ty) && Scalar::named(ty).is_none();
        // These have a `len` of their own, which comes before a trait's that also takes `&self`.
        let has_own_len = |ty: &str| ty == "Vec" || ty == "[]" || ty.starts_with("Array");
        let mut rivals = self
            .of_traits
            .iter()
            .filter(|it| it.name == name)
            .filter(|method| {
                let is_outranked = |ty| {
                    method.takes_shared && matches!(name, "len" | "is_empty") && has_own_len(ty)
                };
                let mut impls =
                    self.impls.iter().filter(|it| it.0 == method.owner || it.0.starts_with('$'));
                impls.any(|(_, ty)| may_be_sequence(ty) && !is_outranked(ty))
            })
            .peekable();
        rivals.peek()?;
        Some(if rivals.all(|it| it.takes_shared) { Rival::Shared } else { Rival::Unique })
    }
}

static DECLARED: LazyLock<Declarations> = LazyLock::new(|| {
    let texts = files::texts();
    let foreign = Foreign::of(&texts);
    Declarations::of(texts, foreign)
});

/// The method of this name that a trait in the program's scope may give to a `Vec` or another sequence.
pub(crate) fn rival(name: &str) -> Option<Rival> {
    DECLARED.has_unread_crate.then_some(Rival::Unique).or(DECLARED.rivals.get(name).copied())
}

/// The names of the types that have a `Deref` which may look at elements, or hold such a type.
pub(crate) fn unfollowed_types() -> impl Iterator<Item = &'static String> {
    DECLARED.unfollowed.iter()
}

/// The names of the types in which an array may lie over the small fields of a large struct.
pub(crate) fn overlaid_types() -> impl Iterator<Item = &'static String> {
    DECLARED.overlaid.iter()
}

/// Whether a trait of the program's has a method of this name that takes `&mut self`.
pub(crate) fn may_mutate(name: &str) -> bool {
    DECLARED.of_traits.iter().any(|it| it.name == name && it.takes_mutable)
}

/// The source of each of the program's traits of this name, and whether it is marked as a routine.
pub(crate) fn traits_named(name: &str) -> Vec<(&'static str, bool)> {
    DECLARED.traits.iter().filter(|it| it.0 == name).map(|it| (&*it.1, it.2)).collect()
}

/// Whether the program has or imports a `macro_rules` of this name.
pub(crate) fn has_macro(name: &str) -> bool {
    DECLARED.macros.contains(name)
}

/// What a call does with the closure at a position, if its callee surely is the program's and may offload that.
pub(crate) fn wants_closure(call: &syn::Expr, position: usize) -> Option<Wanted> {
    DECLARED.callees.wanted(call, position)
}

/// Whether that can be so for a function of this name.
pub(crate) fn may_want_closure(function: &str) -> bool {
    DECLARED.callees.has_offloading(function)
}

/// The closures of unmarked code that only call the function that is declared by this `name`.
pub(crate) fn forwarders_to(name: &proc_macro2::Ident) -> Vec<forwarders::Forwarder> {
    // The scan has no file for a doctest.
    let path = name.span().local_file().and_then(|it| it.canonicalize().ok());
    let Some((text, parsed)) = path.and_then(|it| DECLARED.files.get(&it)) else {
        return Vec::new();
    };
    let opens_closure = |(at, _): (usize, _)| {
        text[..at].trim_end_matches(|it: char| it.is_whitespace() || it == '{').ends_with('|')
    };
    if !text.match_indices(&format!("{name}(")).any(opens_closure) {
        return Vec::new();
    }
    let file = parsed.get_or_init(|| forwarders::File::of(text));
    file.forwarders_to(name.to_string(), name.span().start().line)
}

/// Whether the program has a function or a method of this name.
pub(crate) fn has_function(name: &str) -> bool {
    DECLARED.functions.contains(name)
}

/// Whether the program has a `const` of this name.
pub(crate) fn has_constant(name: &str) -> bool {
    DECLARED.constants.contains(name)
}

/// Whether the program may have a `repr(packed)` type, whose fields cannot be borrowed.
pub(crate) fn has_packed_type() -> bool {
    DECLARED.has_packed_type
}

/// The names of the types whose clones need not be copies.
pub(crate) fn own_clones() -> impl Iterator<Item = &'static String> {
    DECLARED.own_clones.iter()
}

/// The names of the program's types that have an inherent function of this name, which is no routine.
pub(crate) fn owners_of(name: &str) -> Vec<&'static str> {
    DECLARED
        .inherent
        .iter()
        .filter(|it| it.name == name && !it.is_routine)
        .map(|it| &*it.owner)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trait_is_a_rival_only_where_it_may_reach_a_sequence() {
        let found = Declarations::of_text(
            r#"
            struct Grid;
            pub trait Own<F: Fn() -> u8>: Sized { fn iter(&self); fn first(&mut self) {} }
            impl<F: Fn() -> u8> Own<F> for &Grid where F: Copy {}
            trait Long { fn len(&self) -> usize; fn contains<'a>(&'a mut self); fn last(&self); }
            impl<T> crate::Long for std::vec::Vec<T> {}
            fn inside() -> impl Sized {
                trait Fixed { fn is_empty(&self); fn concat(self); }
                macro_rules! each { ($($ty:ty)*) => {$(impl Fixed for $ty {})*} }
            }
        "#
            .to_owned(),
        );
        for (name, expected) in [
            ("iter", None),
            ("first", None),
            ("len", None),
            ("contains", Some(Rival::Unique)),
            ("last", Some(Rival::Shared)),
            ("is_empty", Some(Rival::Shared)),
            ("concat", Some(Rival::Unique)),
        ] {
            assert_eq!(found.rivals.get(name).copied(), expected, "{name}");
        }
        assert!(found.macros.contains("each"));
    }
}
