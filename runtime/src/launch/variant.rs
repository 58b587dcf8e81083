//! The choice among directives that are stacked on one loop.

use crate::env::setting;
use std::{
    cell::RefCell,
    sync::{LazyLock, Mutex, PoisonError},
};

/// A call of `with_variant` that has not returned.
struct Choice {
    name: String,
    /// Whether any loop has had it.
    found: bool,
    /// The variants of the last loop, and its place among them.
    others: &'static [&'static str],
    place: Option<usize>,
}

thread_local! {
    static CHOICES: RefCell<Vec<Choice>> = const { RefCell::new(Vec::new()) };
}

fn position(names: &[&str], wanted: &str) -> Option<usize> {
    let exact = names.iter().position(|name| *name == wanted);
    exact.or_else(|| names.iter().position(|name| name.trim().eq_ignore_ascii_case(wanted.trim())))
}

/// Runs `run` with the variant `name` for each of this thread's loops that has one of that name.
///
/// Other loops use the variant that an outer call or `OFFLOAD_VARIANT` names, or else their first.
///
/// ```
/// #[offload::offload]
/// fn clear(rows: &mut [[u8; 4]]) {
///     #[offload(variant = "rows")]
///     #[offload(variant = "cells", collapse = 2)]
///     for row in 0..rows.len() {
///         for cell in 0..4 {
///             rows[row][cell] = 0;
///         }
///     }
/// }
///
/// let mut rows = vec![[1; 4]; 3];
/// offload::with_variant("cells", || clear(&mut rows));
/// assert_eq!(rows, [[0; 4]; 3]);
/// ```
///
/// # Panics
///
/// At the end, if loops with variants have run and none had this one.
pub fn with_variant<R>(name: &str, run: impl FnOnce() -> R) -> R {
    struct Restore;

    impl Drop for Restore {
        fn drop(&mut self) {
            CHOICES.with_borrow_mut(Vec::pop);
        }
    }

    CHOICES.with_borrow_mut(|open| {
        open.push(Choice { name: name.into(), found: false, others: &[], place: None })
    });
    let _restore = Restore;
    let result = run();
    let missed = CHOICES.with_borrow(|open| open.last().filter(|it| !it.found).map(|it| it.others));
    if let Some(known @ [_, ..]) = missed {
        panic!("offload: no loop has the variant {name:?}; the last one to run has {known:?}");
    }
    result
}

/// The position among `names` of the variant that is to run.
pub fn choose_variant(names: &'static [&'static str]) -> usize {
    let chosen = CHOICES.try_with(|open| {
        let mut chosen = None;
        for choice in open.borrow_mut().iter_mut() {
            if !std::ptr::eq(choice.others, names) {
                (choice.others, choice.place) = (names, position(names, &choice.name));
                choice.found |= choice.place.is_some();
            }
            chosen = choice.place.or(chosen);
        }
        chosen
    });
    chosen.ok().flatten().or_else(|| of_environment(names)).unwrap_or(0)
}

fn of_environment(names: &'static [&'static str]) -> Option<usize> {
    static ASKED: LazyLock<Option<String>> =
        LazyLock::new(|| setting("OFFLOAD_VARIANT").map(|name| name.to_string_lossy().into()));
    static WARNED: Mutex<Vec<&[&str]>> = Mutex::new(Vec::new());
    let asked = ASKED.as_ref()?;
    position(names, asked).or_else(|| {
        let mut warned = WARNED.lock().unwrap_or_else(PoisonError::into_inner);
        if !warned.contains(&names) {
            eprintln!("offload: warning: OFFLOAD_VARIANT is {asked:?}, so a loop with the variants {names:?} runs its first");
            warned.push(names);
        }
        None
    })
}
