//! What the program takes from crates outside the workspace that could be mistaken for something
//! standard: traits, macros, and types with a `Deref`.

use super::{
    Declarations, Rival,
    derefs::ANY_TYPE,
    excerpts::{Code, Item},
    files::{self, words},
};
use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::PathBuf,
};

/// The crates that are not read. Their macros and methods mean what the hooks take them to, and their
/// `Deref`s look at no element.
const KNOWN: &str = "aligned_vec alloc anyhow arrayvec bytes core cudarc eyre glam half hdf5 hdf5_metno \
     itertools libc libm lock_api log memmap2 nalgebra ndarray num_complex num_traits offload \
     once_cell parking_lot rayon rayon_core smallvec std tinyvec tracing";

/// Types of `std` for which a trait may be implemented without reaching a sequence.
const NO_SEQUENCES: &str = "BTreeMap BTreeSet HashMap HashSet Option Range RangeFrom RangeInclusive RangeTo \
     RangeToInclusive Result String VecDeque str";

fn is_known(name: &str) -> bool {
    KNOWN.split_whitespace().any(|it| it == name)
}

/// The names that the program takes from one crate.
struct Imports<'a> {
    names: HashSet<&'a str>,
    /// Whether it may take all, by a glob or by `#[macro_use]`.
    takes_all: bool,
}

impl<'a> Imports<'a> {
    /// `paths` are the program's `use` items and the paths in its other code.
    fn of(krate: &'a str, paths: &[&'a str]) -> Self {
        let (mut names, mut takes_all) = (HashSet::from([krate]), false);
        let is_keyword =
            |it: &str| matches!(it, "as" | "crate" | "extern" | "self" | "super" | "use");
        let mut left = paths.to_vec();
        // What one path has imported, another can start from.
        while let Some(at) = left.iter().position(|it| words(it).any(|it| names.contains(it))) {
            let path = left.swap_remove(at);
            takes_all |= path.contains('*') || path.starts_with("extern");
            names.extend(words(path).filter(|it| !is_keyword(it) && !is_known(it)));
        }
        Self { names, takes_all }
    }

    fn has(&self, name: &str) -> bool {
        self.takes_all || self.names.contains(name)
    }
}

/// The `use` and `extern crate` items of a text, and the other paths in it up to their first capital.
fn paths(text: &str) -> impl Iterator<Item = &str> {
    let is_letter = |it: char| unicode_ident::is_xid_continue(it);
    let starts = ["use ", "extern crate "].into_iter().flat_map(|it| text.match_indices(it));
    let items = starts.filter(move |&(at, _)| {
        let before = text[..at].rsplit('\n').next().unwrap_or_default();
        !before.ends_with(is_letter) && !before.trim_start().starts_with("//")
    });
    let others = text.split(move |it| !is_letter(it) && it != ':').filter(|it| it.contains("::"));
    let others = others.map(move |path| {
        let capital = path.find(char::is_uppercase).unwrap_or(path.len());
        &path[..path[capital..].find(':').map_or(path.len(), |end| capital + end)]
    });
    let others = others.filter(|it| it.contains("::") && !words(it).next().is_some_and(is_known));
    items.filter_map(|(at, _)| text[at..].split(';').next()).chain(others)
}

#[derive(Default)]
pub(super) struct Foreign {
    pub rivals: HashMap<String, Rival>,
    pub macros: Vec<String>,
    /// Each type that is not followed, as `crate::Type`.
    pub unfollowed: Vec<String>,
    /// The names under which the program's own types may hold those.
    pub imported: Vec<String>,
    /// Whether the source of some crate is not to be had, so that any name may mean anything.
    pub is_unread: bool,
}

impl Foreign {
    /// That of the crates that the workspace's `texts` name.
    pub(super) fn of(texts: &BTreeMap<PathBuf, String>) -> Self {
        let (mut all, mut crates) = (Self::default(), files::dependencies());
        crates.retain(|it| {
            !is_known(&it.name) && texts.values().any(|text| text.contains(&it.alias))
        });
        let users = texts.values().filter(|_| !crates.is_empty());
        let paths = HashSet::<&str>::from_iter(users.flat_map(|text| paths(text)));
        let paths = Vec::from_iter(paths);
        for direct in &crates {
            let imports = Imports::of(&direct.alias, &paths);
            if imports.names.len() == 1 && !imports.takes_all {
                continue;
            }
            let (mut read, mut next) = (Vec::new(), vec![direct.clone()]);
            let mut seen = HashSet::from([direct.name.clone()]);
            while let Some(krate) = next.pop() {
                let Some(texts) = krate.texts() else {
                    all.is_unread = true;
                    continue;
                };
                let code = Vec::from_iter(texts.iter().map(|it| Code::of(it)));
                let exports = code.iter().flat_map(|it| it.items("use")).filter(|it| it.is_public);
                let exported = exports.map(Item::name).filter(|it| !is_known(it));
                next.extend(files::indirect(exported.filter(|it| seen.insert((*it).into()))));
                read.push((krate.name, code));
            }
            all.add(&read, &imports);
        }
        all
    }

    /// Notes what the program may take from a crate and from those that it exports parts of.
    fn add(&mut self, crates: &[(String, Vec<Code>)], imports: &Imports) {
        let items =
            |keyword| crates.iter().flat_map(|it| &it.1).flat_map(move |it| it.items(keyword));
        let exports = items("use").filter(|it| it.is_public).filter_map(|it| it.text(usize::MAX));
        let exports = Vec::from_iter(exports.filter(|it| it.contains(" as ")));
        let is_taken = |name: &str| {
            let renames = |text: &String| {
                let all = Vec::from_iter(words(text));
                all.windows(3).any(|it| it[..2] == [name, "as"] && imports.has(it[2]))
            };
            imports.has(name) || exports.iter().any(renames)
        };
        let macros = items("macro_rules").map(Item::name);
        self.macros.extend(macros.filter(|it| imports.has(it)).map(String::from));

        // No sequence is an iterator.
        let is_of_iterators = |it: &Item| it.text(0).is_some_and(|it| it.contains(": Iterator"));
        let traits = items("trait").filter(|it| is_taken(it.name()) && !is_of_iterators(it));
        let traits = traits.filter_map(|it| Some((it.name(), it.text(1)?)));
        let (names, mut text): (HashSet<_>, String) =
            traits.filter(|it| it.1.contains("self")).unzip();
        let impls = Vec::from_iter(items("impl").filter_map(|it| Some((it, it.text(0)?))));
        if !names.is_empty() {
            let is_wanted = |header: &&str| {
                let of = header.split_once(" for ").unwrap_or_default().0;
                words(of).any(|it| names.contains(it))
                    || of.rsplit(' ').next().is_some_and(|it| it.starts_with('$'))
            };
            text.extend(impls.iter().map(|it| &*it.1).filter(is_wanted));
            let own = items("struct").chain(items("enum")).map(Item::name);
            let types = own.chain(NO_SEQUENCES.split_whitespace());
            text.extend(types.map(|name| format!("struct {name};")));
        }
        for (name, rival) in Declarations::of_text(text).rivals {
            self.rivals.entry(name).or_insert(rival).join(rival);
        }

        let derefs = impls.iter().filter(|it| it.1.contains("Deref"));
        let mut text = String::from_iter(derefs.filter_map(|it| it.0.text(usize::MAX)));
        let owners =
            HashSet::<String>::from_iter(Declarations::of_text(text.clone()).deref_types());
        let is_own = |it: &str| !it.contains(" for ") && words(it).any(|it| owners.contains(it));
        text.extend(impls.iter().filter(|it| is_own(&it.1)).filter_map(|it| it.0.text(1)));
        // A `Deref` in a private field is called only by the crate's own functions, which are not marked.
        let public =
            ["struct", "enum", "type"].into_iter().flat_map(items).filter(|it| it.is_public);
        let mut open =
            Vec::from_iter(public.filter_map(|it| Some((it.name(), it.text(usize::MAX)?))));
        open.retain(|it| !it.1.starts_with("struct") || it.1.contains("pub "));
        let mut sought = Vec::from_iter(owners.iter().map(String::as_str));
        while let Some(ty) = sought.pop() {
            for (name, whole) in open.extract_if(.., |it| it.1.contains(ty)) {
                sought.push(name);
                text += &whole;
            }
        }
        for ty in Declarations::of_text(text).unfollowed {
            let is_any = ty == ANY_TYPE;
            let path =
                |krate: &String| if is_any { krate.clone() } else { format!("{krate}::{ty}") };
            self.unfollowed.extend(crates.iter().map(|it| path(&it.0)));
            if is_any {
                let declared = items("struct").map(Item::name).filter(|it| imports.has(it));
                let named =
                    imports.names.iter().copied().filter(|it| it.starts_with(char::is_uppercase));
                self.imported.extend(declared.chain(named).map(String::from));
            } else if is_taken(&ty) {
                self.imported.push(ty);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taken(program: &str) -> Foreign {
        let library = Code::of(
            "pub use self::Rows as Lines;
             pub trait Rows { fn row(&self, at: usize) -> Vec<f64> { vec![] } }
             impl<S> Rows for ndarray::ArrayBase<S, Ix2> {}
             pub trait Lazy { fn iter(&mut self); fn first(&mut self); }
             impl<T> Lazy for Vec<T> {}
             pub trait Own { fn len(&mut self); } pub struct Grid(Vec<f64>); impl Own for Grid {}
             impl Deref for Grid { type Target = [f64]; fn deref(&self) -> &[f64] { &self.0 } }
             pub struct Head(Vec<f64>); pub struct Open { pub head: Head } pub struct Shut(Head);
             impl Deref for Head { type Target = f64; fn deref(&self) -> &f64 { &self.0[0] } }
             pub trait Tools: Iterator { fn get(self); } impl<T: Iterator> Tools for T {}
             pub trait Span { fn is_empty(&self); } impl<T> Span for Range<T> {}
             macro_rules! info { () => {} }",
        );
        let (mut all, paths) = (Foreign::default(), Vec::from_iter(paths(program)));
        all.add(&[("dep".into(), vec![library])], &Imports::of("dep", &paths));
        all
    }

    #[test]
    fn only_what_is_in_scope_and_may_reach_a_sequence_is_a_rival() {
        for (program, expected) in [
            ("use dep::{Grid, Own}; use super::*; use std::ops::*;", ""),
            ("use dep::Lines as _;", "row"),
            ("impl dep::Lazy for Mine {}", "first iter"),
            ("use dep::prelude; use self::prelude::*;", "first iter row"),
        ] {
            let mut rivals = Vec::from_iter(taken(program).rivals.into_keys());
            rivals.sort();
            assert_eq!(rivals.join(" "), expected, "{program}");
        }
        assert_eq!(taken("fn f() { dep::info!() }").macros, ["info"]);
        assert!(taken("use dep::Grid;").macros.is_empty());
    }

    #[test]
    fn a_deref_that_may_look_is_found_with_the_types_that_show_it() {
        let found = taken("use dep::{Grid, Open, Shut};");
        assert_eq!(found.unfollowed, ["dep::Head", "dep::Open"]);
        assert_eq!(found.imported, ["Open"]);
    }
}
