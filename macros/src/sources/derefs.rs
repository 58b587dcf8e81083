//! Finds the types whose `Deref` may look at the elements of an array.
//!
//! rustc calls `deref` where no token shows it, so no hook can stand before the call. The arrays in such
//! a type, and in each type that holds one, are therefore not followed.

use super::{files::words, head, is, is_body, outermost};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeSet, HashSet};

/// Stands for every type, where a macro chooses the name. The runtime knows it too.
pub(super) const ANY_TYPE: &str = "*";

/// Functions that look at no element, unless the type has its own of the name.
const BLIND_CALLS: &str = "as_mut as_mut_ptr as_mut_slice as_ptr as_ref as_slice as_slice_mut cast \
     deref deref_mut expect from_raw_parts from_raw_parts_mut len unwrap";

fn is_group(token: Option<&TokenTree>, delimiter: Delimiter) -> bool {
    matches!(token, Some(TokenTree::Group(it)) if it.delimiter() == delimiter)
}

/// Whether some code may look at an element. If `picks_array`, its subscripts pick a whole array.
fn may_look(code: TokenStream, picks_array: bool, calls: &mut Vec<String>) -> bool {
    let tokens = Vec::from_iter(code);
    let picks_array = picks_array && !tokens.iter().any(|it| is(it, "if"));
    (0..tokens.len()).any(|at| {
        let (before, next) = (at.checked_sub(1).map(|at| &tokens[at]), tokens.get(at + 1));
        match &tokens[at] {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
                !(picks_array || group.stream().to_string().contains(".."))
                    || may_look(group.stream(), false, calls)
            }
            TokenTree::Group(group) => {
                let is_call =
                    matches!(before, Some(TokenTree::Ident(it)) if it != "if" && it != "mut");
                if is_call && group.delimiter() == Delimiter::Parenthesis {
                    calls.extend(before.map(ToString::to_string));
                }
                may_look(group.stream(), false, calls)
            }
            TokenTree::Ident(word) => ["for", "let", "match", "while"].iter().any(|it| word == it),
            // Arrays can be compared whole, and a macro's fragment can be any code but a field's name.
            TokenTree::Punct(it) => match it.as_char() {
                '<' | '>' | '=' | '!' => {
                    !next.is_some_and(|it| is(it, "=") || matches!(it, TokenTree::Literal(_)))
                }
                '$' => !before.is_some_and(|it| is(it, ".")),
                _ => false,
            },
            TokenTree::Literal(_) => false,
        }
    })
}

/// An impl of `Deref` or `DerefMut`.
pub(super) struct Impl {
    pub ty: String,
    /// The [`head`] of its `Target`, if it states one.
    target: Option<String>,
    /// The parameters and the body of its function.
    function: Option<(String, String)>,
}

impl Impl {
    /// The one for `ty` that has these items.
    pub(super) fn of(ty: &str, items: TokenStream) -> Self {
        let tokens = Vec::from_iter(items);
        let target = tokens.split(|it| is(it, ";")).find_map(|item| {
            let name = item.windows(2).position(|it| is(&it[0], "Target") && is(&it[1], "="))?;
            Some(head(&outermost(&item[name + 2..])))
        });
        let text = |at: usize| match &tokens[at] {
            TokenTree::Group(it) => it.stream().to_string(),
            _ => String::new(),
        };
        let parameters = (2..tokens.len()).find(|&at| {
            is(&tokens[at - 2], "fn") && is_group(tokens.get(at), Delimiter::Parenthesis)
        });
        let function = parameters.map(text).zip(tokens.iter().position(is_body).map(text));
        Self { ty: ty.into(), target, function }
    }

    fn may_look(&self, all: &[Self], is_declared: &dyn Fn(&str) -> bool) -> bool {
        let has_self = |code: &str| words(code).any(|it| it == "self");
        let Some((_, body)) = self.function.as_ref().filter(|it| has_self(&it.0)) else {
            return true;
        };
        let is_array = |ty: &String| ty == "[]" || ty == "Vec" || ty.starts_with("Array");
        let mut targets = all.iter().filter(|it| it.ty == self.ty).flat_map(|it| &it.target);
        let mut calls = Vec::new();
        has_self(body)
            && (body.parse().map_or(true, |code| may_look(code, targets.all(is_array), &mut calls))
                || calls.iter().any(|name| {
                    !BLIND_CALLS.split_whitespace().any(|it| it == name) || is_declared(name)
                }))
    }
}

/// The names of the types that are not followed, which those that are `imported` are known to be. `types` are those that `texts` declare as structs
/// and enums, and `is_declared` says whether a type has an inherent function of a name.
pub(super) fn unfollowed<'a>(
    all: &[Impl],
    imported: &[String],
    texts: impl Iterator<Item = &'a String>,
    types: &HashSet<String>,
    is_declared: impl Fn(&str, &str) -> bool,
) -> BTreeSet<String> {
    let looking = all.iter().filter(|it| it.may_look(all, &|name| is_declared(&it.ty, name)));
    let name = |it: &Impl| if it.ty.starts_with('$') { ANY_TYPE.into() } else { it.ty.clone() };
    let mut found: BTreeSet<String> = looking.map(name).collect();
    let definitions = definitions(texts.filter(|_| !found.is_empty() || !imported.is_empty()));
    // An impl may name its type by an alias.
    let mut aliases = Vec::from_iter(found.iter().filter(|it| !types.contains(*it)).cloned());
    while let Some(alias) = aliases.pop() {
        let meanings = definitions.iter().filter(|it| it.0 == alias).flat_map(|it| words(&it.1));
        for word in meanings.filter(|word| definitions.iter().any(|it| it.0 == *word)) {
            if found.insert(word.into()) && !types.contains(word) {
                aliases.push(word.into());
            }
        }
    }
    found.extend(imported.iter().cloned());
    with_holders(found, &definitions)
}

/// Some types, and all whose definitions lead to one of them.
pub(super) fn with_holders(
    mut found: BTreeSet<String>,
    definitions: &[(String, String)],
) -> BTreeSet<String> {
    while let Some((name, _)) = definitions
        .iter()
        .find(|(name, text)| !found.contains(name) && words(text).any(|it| found.contains(it)))
    {
        found.insert(name.clone());
    }
    found
}

/// The name and the rest of each struct, enum and type alias, and of each renaming.
pub(super) fn definitions<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<(String, String)> {
    let mut all = Vec::new();
    texts.flat_map(|it| it.parse()).for_each(|tokens| add_definitions(tokens, &mut all));
    all
}

fn add_definitions(code: TokenStream, all: &mut Vec<(String, String)>) {
    let tokens = Vec::from_iter(code);
    for (at, token) in tokens.iter().enumerate() {
        match (token, &tokens[at + 1..]) {
            (TokenTree::Group(group), _) => add_definitions(group.stream(), all),
            (TokenTree::Ident(old), [word, new, ..]) if is(word, "as") => {
                all.push((new.to_string(), old.to_string()))
            }
            (TokenTree::Ident(word), [name, rest @ ..])
                if ["enum", "struct", "type", "union"].iter().any(|it| word == it) =>
            {
                let end = rest.iter().position(|it| is(it, ";") || is_body(it));
                let rest = rest.iter().take(end.map_or(0, |end| end + 1)).cloned();
                let name = if is(name, "$") { ANY_TYPE.into() } else { name.to_string() };
                all.push((name, TokenStream::from_iter(rest).to_string()));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Declarations;

    fn unfollowed(ty: &str, target: &str, body: &str) -> String {
        let text = format!(
            "struct Own; struct Apart(u8); use Own as Other;
             remote! {{ impl Deref for Apart {{ fn deref(&self) -> &u8 {{ self.get() }} }} }}
             type Alias = Vec<Other>; struct Outer {{ a: Alias }}
             impl Own {{ fn as_ref(&self) {{}} }}
             impl ops::Deref for {ty} {{ type Target = {target}; fn deref(&self) -> &{target} {{ {body} }} }}"
        );
        Vec::from_iter(Declarations::of_text(text).unfollowed).join(" ")
    }

    #[test]
    fn a_deref_that_only_finds_an_array_is_followed() {
        for body in [
            "&self.cells",
            "&self.0.cells[self.ghosts..self.0.cells.len() - 1]",
            "&self.buffers[self.front % 2]",
            "if self.step % 2 == 0 { &self.even } else { self.odd.as_slice() }",
            "unsafe { std::slice::from_raw_parts(self.first.as_ptr(), self.len) }",
        ] {
            assert_eq!(unfollowed("Own", "[f64]", body), "", "{body}");
        }
    }

    #[test]
    fn any_other_takes_the_types_around_it_along() {
        for (target, body) in [
            ("f64", "&self.cells[0]"),
            ("[f64]", "&self.cells[..self.used[0]]"),
            ("[f64]", "if self.flags[0] { &self.a } else { &self.b }"),
            ("[f64]", "if self.a == self.b { &self.a } else { &self.c }"),
            ("[f64]", "pick(self)"),
            ("[f64]", "self.as_ref()"),
            ("[f64]", "pick!(self)"),
        ] {
            assert_eq!(unfollowed("Own", target, body), "Alias Other Outer Own", "{body}");
        }
        assert_eq!(unfollowed("Other", "f64", "&self.cells[0]"), "Alias Other Outer Own");
        assert_eq!(unfollowed("$name", "f64", "&self.cells[0]"), "*");
    }
}
