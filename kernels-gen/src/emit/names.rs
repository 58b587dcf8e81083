//! The user's names as C++ identifiers.

use std::collections::HashSet;

/// Words that no identifier can be; after the blank line, those that only a global one cannot.
const RESERVED: &str = include_str!("reserved.txt");

pub(super) struct Names {
    taken: HashSet<String>,
}

/// `wanted` in the characters that C++ allows, and outside the names that its compilers keep.
fn spelled(wanted: &str) -> String {
    let mut name = String::new();
    for char in wanted.trim_matches('_').chars().take(100) {
        match char {
            _ if char.is_ascii_alphanumeric() => name.push(char),
            _ if char.is_alphanumeric() => name += &format!("u{:x}", u32::from(char)),
            _ if name.ends_with('_') || name.is_empty() => {}
            _ => name.push('_'),
        }
    }
    match name.chars().next() {
        None => "unnamed".into(),
        Some('0'..='9') => format!("n{name}"),
        Some(_) => name,
    }
}

/// A field's name, which need be unique only in its struct.
pub(super) fn member(name: &str) -> String {
    let is_plain =
        name.is_ascii() && !name.starts_with("__") && !name.ends_with('_') && !name.contains('#');
    match name {
        _ if name.starts_with(|first: char| first.is_ascii_digit()) => format!("_{name}"),
        _ if is_plain
            && !RESERVED
                .split("\n\n")
                .take(1)
                .flat_map(str::split_whitespace)
                .any(|word| word == name) =>
        {
            name.into()
        }
        _ => format!(
            "{}_",
            name.chars()
                .map(|char| if char.is_ascii() {
                    char.into()
                } else {
                    format!("u{:x}", u32::from(char))
                })
                .collect::<String>()
                .replace("__", "_u_")
        ),
    }
}

impl Names {
    pub(super) fn new() -> Self {
        Self {
            taken: RESERVED
                .split("\n\n")
                .take(1)
                .flat_map(str::split_whitespace)
                .map(String::from)
                .collect(),
        }
    }

    /// An identifier like `wanted` that nothing else in the kernel has.
    pub(super) fn fresh(&mut self, wanted: &str) -> String {
        let stem = spelled(wanted);
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        let name = [stem.clone()]
            .into_iter()
            .chain(numbered)
            .find(|name| !self.taken.contains(name))
            .unwrap_or(stem);
        self.taken.insert(name.clone());
        name
    }

    /// As `fresh`, for a name at file scope, where CUDA declares functions of its own.
    pub(super) fn global(&mut self, wanted: &str, suffix: &str) -> String {
        let stem = spelled(wanted);
        let known = RESERVED
            .split_whitespace()
            .any(|word| word == stem || Some(word) == stem.strip_suffix('f'));
        let vendors = ["cuda", "make_", "atomic", "tex", "surf"].iter().any(|prefix| {
            stem.strip_prefix(prefix).is_some_and(|rest| {
                !rest.starts_with(|next: char| next.is_lowercase() || next == '_')
            })
        });
        self.fresh(&if known || vendors { format!("{stem}_{suffix}") } else { stem })
    }
}
