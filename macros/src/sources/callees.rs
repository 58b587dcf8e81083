//! Which of the program's functions a call that is given a closure can mean.
//!
//! A closure that is offered must be fit for a kernel, or the build fails. So a call that may as well be
//! one of another crate gets no offer, and if it is the program's after all, its loop runs as written.

use super::{
    closure_parameters::{Taken, taken_by},
    files::words,
};
use offload_kernels_gen::{builtins::Method, syntax::FieldPath};
use proc_macro2::{Ident, TokenStream};
use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};
use syn::{Expr, ExprMethodCall};

/// Methods that take a closure in `std`, `ndarray` or `nalgebra`, and that no loop or chain has.
const FOREIGN: &str = "apply and_then fill_with map_axis map_or resize_with retain scan then \
                       update with zip_map zip_mut_with";

/// A function with a parameter that can be called.
struct Function {
    name: String,
    file: PathBuf,
    /// Its type or trait.
    owner: Option<String>,
    has_receiver: bool,
    closures: Vec<Taken>,
}

#[derive(Default)]
pub(super) struct Callees {
    functions: Vec<Function>,
    modules: HashSet<String>,
    /// Each variable or field whose declaration shows an owner: its name, that owner, and the file.
    typed: Vec<(String, String, PathBuf)>,
}

/// What the functions that a call can mean do with the closure at one position.
pub(crate) struct Wanted {
    pub arity: usize,
    /// Whether all of them give it to a loop.
    pub is_sure: bool,
    /// Whether a closure of another type, which borrows the one that is meant, fits them all.
    pub takes_stand_in: bool,
    /// Whether any may use a clone of it, whose arrays are not those of the offer.
    pub may_be_cloned: bool,
}

fn file_of(name: &Ident) -> Option<PathBuf> {
    name.span().local_file()?.canonicalize().ok()
}

impl Callees {
    pub(super) fn add(&mut self, function: TokenStream, file: &Path, owner: Option<&str>) {
        let Ok(mut function) = syn::parse2::<syn::ImplItemFn>(function) else { return };
        self.functions.push(Function {
            name: function.sig.ident.to_string(),
            file: file.into(),
            owner: owner.map(Into::into),
            has_receiver: function.sig.receiver().is_some(),
            closures: taken_by(&mut function),
        });
    }

    fn offloads(&self, function: &str, position: usize) -> bool {
        let mut closures = self.named(function).flat_map(|it| &it.closures);
        closures.any(|it| it.is_offloaded && it.position == position)
    }

    /// Marks the parameters that reach a loop through other functions, and finds what the texts declare.
    pub(super) fn finish(&mut self, texts: &BTreeMap<PathBuf, String>) {
        let next = |this: &Self| {
            let reaches = |own: &Taken| {
                !own.is_offloaded && own.handed_to.iter().any(|it| this.offloads(&it.0, it.1))
            };
            let mut all = this.functions.iter().enumerate();
            all.find_map(|(at, it)| Some((at, it.closures.iter().position(reaches)?)))
        };
        while let Some((function, closure)) = next(self) {
            self.functions[function].closures[closure].is_offloaded = true;
        }
        let offloading = self.functions.iter().filter(|it| self.has_offloading(&it.name));
        let owners: HashSet<_> = offloading.map(|it| it.owner.clone()).collect();
        for (file, text) in texts.iter().filter(|_| !owners.is_empty()) {
            // Neither `mut` nor a lifetime such as `'a` parts a name from its type.
            let text = text.replace("&'a", "").replace("&mut", "");
            for (first, second) in words(&text).zip(words(&text).skip(1)) {
                if first == "mod" {
                    self.modules.insert(second.into());
                } else if owners.iter().flatten().any(|it| it == second) {
                    self.typed.push((first.into(), second.into(), file.clone()));
                }
            }
        }
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(move |it| it.name == name)
    }

    pub(super) fn has_offloading(&self, name: &str) -> bool {
        self.named(name).flat_map(|it| &it.closures).any(|it| it.is_offloaded)
    }

    fn methods(&self, call: &ExprMethodCall) -> Vec<&Function> {
        let (name, file) = (call.method.to_string(), file_of(&call.method));
        let receiver = FieldPath::exactly(&call.receiver).map(|it| it.to_string());
        let is_shown = |function: &&Function| {
            let Some(receiver) = &receiver else { return false };
            let (outer, last) = receiver.rsplit_once('.').unwrap_or(("", receiver));
            let mut declared = self.typed.iter().filter(|it| it.0 == last);
            declared.any(|(_, ty, at)| {
                function.owner.as_ref() == Some(ty)
                    && (!outer.is_empty() || file.as_ref() == Some(at))
            })
        };
        let all: Vec<_> = self.named(&name).filter(|it| it.has_receiver).collect();
        let shown: Vec<_> = all.iter().copied().filter(is_shown).collect();
        let is_common = Method::named(&name).is_some()
            || crate::hooks::is_consumer(&name)
            || FOREIGN.split(' ').any(|it| it == name);
        let is_ours = !is_common || receiver.is_some_and(|it| it == "self");
        if shown.is_empty() && is_ours { all } else { shown }
    }

    fn functions(&self, path: &syn::Path) -> Vec<&Function> {
        let mut names = path.segments.iter().rev().map(|it| &it.ident);
        let (Some(name), parent) = (names.next(), names.next().map(Ident::to_string)) else {
            return Vec::new();
        };
        let fits = |function: &&Function| match (parent.as_deref(), &function.owner) {
            (None | Some("crate" | "self" | "super"), None) | (Some("Self"), Some(_)) => true,
            (Some(parent), Some(owner)) => parent == owner,
            (Some(parent), None) => {
                let mut folders = function.file.iter().filter_map(|it| it.to_str());
                self.modules.contains(parent) || folders.any(|it| it.replace('-', "_") == parent)
            }
            (None, Some(_)) => false,
        };
        let (text, file) = (name.to_string(), file_of(name));
        let all = self.functions.iter().filter(|it| it.name == text && !it.has_receiver);
        let all: Vec<_> = all.filter(fits).collect();
        let is_near = |it: &&Function| {
            matches!(parent.as_deref(), None | Some("Self")) && file.as_ref() == Some(&it.file)
        };
        if all.iter().any(is_near) { all.into_iter().filter(is_near).collect() } else { all }
    }

    pub(super) fn wanted(&self, call: &Expr, position: usize) -> Option<Wanted> {
        let meant = match call {
            Expr::MethodCall(it) if self.offloads(&it.method.to_string(), position) => {
                self.methods(it)
            }
            Expr::Call(it)
                if let Expr::Path(function) = &*it.func
                    && self
                        .offloads(&function.path.segments.last()?.ident.to_string(), position) =>
            {
                self.functions(&function.path)
            }
            _ => return None,
        };
        let each = meant.iter().map(|it| it.closures.iter().find(|it| it.position == position));
        let all: Vec<_> = each.collect::<Option<_>>()?;
        let arity = all.iter().find(|it| it.is_offloaded)?.arity;
        Some(Wanted {
            arity,
            is_sure: all.iter().all(|it| it.is_offloaded && it.arity == arity),
            takes_stand_in: all.iter().all(|it| it.takes_stand_in),
            may_be_cloned: all.iter().any(|it| it.may_be_cloned),
        })
    }
}
