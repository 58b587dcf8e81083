//! Tells whether a call leads to a marked function, before it is made.
//!
//! Each marked function registers its path, and a call names its callee with `type_name`. A callee
//! that is not found counts as unmarked, which only costs time.

use super::{
    forwarders::{self, Forwarder},
    function::Function,
};
use rustc_hash::FxHashMap;
use std::{
    any::{TypeId, type_name, type_name_of_val},
    ptr,
    sync::{
        LazyLock, Mutex, PoisonError,
        atomic::{AtomicPtr, Ordering},
    },
};

/// A marked function.
pub struct Marked {
    /// Its table.
    pub function: &'static Function,
    /// The path of an item directly inside it.
    pub inner_path: fn() -> &'static str,
    /// The identity and the address of what its name means in its module, if it can have an address.
    pub address: fn() -> Option<(Callee, *const ())>,
}

inventory::collect!(Marked);

/// What a call is made through.
#[derive(Clone, Copy)]
pub struct Callee {
    /// The name of its type, or of that of a method's receiver.
    pub(super) name: &'static str,
    /// Its address if it is a function pointer, and else zero.
    address: usize,
    /// Its type, which tells apart functions of one path in two crates of one name.
    ty: Option<TypeId>,
}

impl Callee {
    /// One that is not known.
    pub const UNKNOWN: Self = Self::named("");

    pub(super) const fn named(name: &'static str) -> Self {
        Self { name, address: 0, ty: None }
    }

    /// That of a function, a closure or a pointer to a function.
    #[inline]
    pub fn of<F: ?Sized>(callee: &F) -> Self {
        let name = type_name::<F>();
        let is_pointer = size_of_val(callee) == size_of::<usize>()
            && (name.starts_with("fn(") || name.starts_with("for<"));
        // SAFETY: only the name of a function pointer starts so, and that is one address.
        let address =
            is_pointer.then(|| unsafe { ptr::from_ref(callee).cast::<*const ()>().read() });
        Self { name, address: address.map_or(0, <*const ()>::addr), ty: Some(typeid::of::<F>()) }
    }

    fn key(self) -> Key {
        if self.address == 0 {
            (self.name.as_ptr().addr(), self.name.len(), self.ty)
        } else {
            (self.address, 0, None)
        }
    }
}

/// What a callee has turned out to be.
#[derive(Clone, Copy)]
pub(super) enum Found {
    Marked(&'static Function),
    /// A closure of unmarked code, which may be one of these.
    Forwarding(&'static [&'static Forwarder]),
    Swap,
    Drop,
    Unmarked,
}

type Key = (usize, usize, Option<TypeId>);
type Record = (Key, Found);

/// What a call found last.
pub(super) struct Cache(AtomicPtr<Record>);

impl Cache {
    pub(super) const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// What `callee` is, or its method of this name.
    #[inline]
    pub(super) fn find(&self, callee: Callee, method: &'static str) -> Found {
        // SAFETY: a record is never changed or freed.
        match unsafe { self.0.load(Ordering::Acquire).as_ref() } {
            Some((key, found)) if *key == callee.key() => *found,
            _ => self.refill(callee, method),
        }
    }

    #[cold]
    fn refill(&self, callee: Callee, method: &'static str) -> Found {
        let record = record(callee, method);
        self.0.store(ptr::from_ref(record).cast_mut(), Ordering::Release);
        record.1
    }
}

fn record(callee: Callee, method: &'static str) -> &'static Record {
    type Records = FxHashMap<(Key, &'static str), &'static Record>;
    static RECORDS: LazyLock<Mutex<Records>> = LazyLock::new(Mutex::default);
    let mut records = RECORDS.lock().unwrap_or_else(PoisonError::into_inner);
    let made = || &*Box::leak(Box::new((callee.key(), search(callee, method))));
    records.entry((callee.key(), method)).or_insert_with(made)
}

/// The marked function that `callee` is, for a call that has no cache.
#[cfg(feature = "ndarray")]
pub(super) fn find(callee: Callee) -> Found {
    record(callee, "").1
}

/// A function's path, taken apart.
#[derive(Debug, PartialEq)]
struct Path<'a> {
    /// Its module, or the type that it belongs to.
    owner: &'a str,
    /// The trait that it implements a method of, or nothing.
    of_trait: &'a str,
    name: &'a str,
}

/// The positions in `text` at which no angle bracket is open.
fn outermost(text: &str) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    text.char_indices().filter_map(move |(at, letter)| {
        depth -= usize::from(letter == '>' && depth > 0 && !text[..at].ends_with('-'));
        let is_outside = depth == 0;
        depth += usize::from(letter == '<');
        is_outside.then_some(at)
    })
}

/// What stands before and after the last `separator` that is in no angle brackets.
fn split<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let at = outermost(text).filter(|&at| text[at..].starts_with(separator)).last()?;
    Some((&text[..at], &text[at + separator.len()..]))
}

impl<'a> Path<'a> {
    fn of(path: &'a str) -> Option<Self> {
        let (owner, name) = split(path, "::")?;
        let name = name.split('<').next()?;
        let last = split(owner, "::").map_or(owner, |(_, last)| last);
        let (owner, of_trait) = match last.strip_prefix('<').and_then(|it| it.strip_suffix('>')) {
            None => (owner, ""),
            Some(inner) => match inner.strip_prefix("impl ") {
                Some(block) => split(block, " for ").map_or((block, ""), |(of, ty)| (ty, of)),
                None => split(inner, " as ").unwrap_or((inner, "")),
            },
        };
        Some(Self { owner, of_trait, name })
    }
}

/// Whether `ty` is an instance of `pattern`, in which `_` and the name of a constant stand for any
/// generic argument.
fn is_instance(pattern: &str, ty: &str) -> bool {
    fn parts(text: &str) -> Option<(&str, Vec<&str>)> {
        let (head, mut rest) = text.strip_suffix('>')?.split_once('<')?;
        let mut arguments = Vec::new();
        while let Some((before, last)) = split(rest, ", ") {
            arguments.insert(0, last);
            rest = before;
        }
        arguments.insert(0, rest);
        Some((head, arguments))
    }
    let Some((head, patterns)) = parts(pattern) else { return pattern == ty };
    // The name of a type leaves out the arguments that have their default values.
    let (own, types) = parts(ty).unwrap_or((ty, Vec::new()));
    let fits = |(at, pattern): (usize, &&str)| is_argument(pattern, types.get(at).unwrap_or(&""));
    head == own && types.len() <= patterns.len() && patterns.iter().enumerate().all(fits)
}

fn is_argument(pattern: &str, ty: &str) -> bool {
    let is_constant = pattern.starts_with(char::is_uppercase) && !pattern.contains("::");
    pattern == "_" || is_constant || is_instance(pattern, ty)
}

fn search(callee: Callee, method: &str) -> Found {
    let own_path = |marked: &Marked| split((marked.inner_path)(), "::").map(|(path, _)| path);
    let marked = || inventory::iter::<Marked>.into_iter();
    if callee.address != 0 {
        let is_it = |marked: &&Marked| {
            let named = (marked.address)();
            named.is_some_and(|(item, at)| {
                at.addr() == callee.address && Some(item.name) == own_path(marked)
            })
        };
        return marked().find(is_it).map_or(Found::Unmarked, |it| Found::Marked(it.function));
    }
    let name = callee.name.trim_start_matches("&mut ").trim_start_matches('&');
    let boxed = name.strip_prefix("alloc::boxed::Box<").and_then(|it| it.strip_suffix('>'));
    let name =
        boxed.filter(|_| !matches!(method, "" | "clone" | "as_ref" | "as_mut")).unwrap_or(name);
    let forwarders = if method.is_empty() { forwarders::named(name) } else { Vec::new() };
    if !forwarders.is_empty() {
        return Found::Forwarding(forwarders.leak());
    }
    let wanted = match method {
        "" => Path::of(name),
        _ => Some(Path { owner: name, of_trait: "", name: method }),
    };
    let Some(wanted) = wanted else { return Found::Unmarked };
    let is_standard = |path| method.is_empty() && Path::of(path).as_ref() == Some(&wanted);
    if is_standard(type_name_of_val(&std::mem::swap::<u8>)) {
        return Found::Swap;
    } else if is_standard(type_name_of_val(&drop::<u8>)) {
        return Found::Drop;
    }
    // A library and its binary have one name, so a path can mean a function of either.
    let is_namesake = |marked: &Marked| {
        (marked.address)().is_some_and(|(item, _)| {
            item.name == callee.name && Some(item.name) == own_path(marked) && item.ty != callee.ty
        })
    };
    let alike = marked()
        .filter(|it| !is_namesake(it))
        .filter_map(|it| Some((Path::of(own_path(it)?)?, it.function)));
    let alike =
        alike.filter(|(path, _)| path.name == wanted.name && is_instance(path.owner, wanted.owner));
    let (exact, others): (Vec<_>, Vec<_>) =
        alike.partition(|(path, _)| is_instance(path.of_trait, wanted.of_trait));
    // A method call finds an inherent method before that of a trait.
    match (&exact[..], &others[..]) {
        ([(_, only)], _) => Found::Marked(only),
        ([], [(_, only)]) if !method.is_empty() => Found::Marked(only),
        _ => Found::Unmarked,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[crate::offload(data)]
    fn step(cells: &mut [f64]) {
        cells[0] = 1.0;
    }

    #[test]
    fn paths_come_apart_however_their_impl_is_written() {
        let parts = |path| Path::of(path).map(|it| (it.owner, it.of_trait, it.name));
        assert_eq!(parts("a::run<fn(u8) -> b::C>"), Some(("a", "", "run")));
        assert_eq!(parts("a::S<'_, f32>::step<u8>"), Some(("a::S<'_, f32>", "", "step")));
        assert_eq!(parts("a::m::<impl a::S<_>>::step"), Some(("a::S<_>", "", "step")));
        assert_eq!(
            parts("a::m::<impl a::T<u8> for a::S>::step"),
            Some(("a::S", "a::T<u8>", "step"))
        );
        assert_eq!(parts("<a::S<_> as a::T>::step"), Some(("a::S<_>", "a::T", "step")));
    }

    #[test]
    fn a_function_of_another_crate_with_the_same_path_is_not_the_marked_one() {
        let own = Callee::of(&step);
        let namesake = Callee { ty: Callee::of(&search).ty, ..own };
        assert!(matches!(record(own, "").1, Found::Marked(_)));
        assert!(matches!(record(namesake, "").1, Found::Unmarked));
    }

    #[test]
    fn an_impl_for_one_instance_is_not_that_of_another() {
        assert!(is_instance("a::S<'_, _, N>", "a::S<'_, v::Vec<(u8, u8)>, 2>"));
        assert!(is_instance("a::S<v::Vec<_>>", "a::S<v::Vec<u8>>"));
        assert!(!is_instance("a::S<f32, 2>", "a::S<f64, 2>"));
        assert!(!is_instance("a::S<_>", "a::R<u8>") && !is_instance("_", "a::S"));
    }
}
