//! The settings of the crate that is being built, which only rustc's own arguments tell.

use crate::runtime;
use proc_macro2::TokenStream;
use quote::quote;
use std::{env, fs, sync::LazyLock};

/// The `-C` options among `arguments`, in their order. `-O` is `opt-level=3`.
fn codegen_options(arguments: impl IntoIterator<Item = String>) -> Vec<String> {
    let (mut arguments, mut options) = (arguments.into_iter(), Vec::new());
    while let Some(argument) = arguments.next() {
        options.extend(match argument.as_str() {
            "-C" | "--codegen" => arguments.next(),
            "-O" => Some("opt-level=3".into()),
            other => other.strip_prefix("-C").or(other.strip_prefix("--codegen=")).map(Into::into),
        });
    }
    options
}

/// The value that the option `name` was last given. One without a value has `yes`.
fn value<'a>(options: &'a [String], name: &str) -> Option<&'a str> {
    options.iter().rev().find_map(|option| {
        let (key, value) = option.split_once('=').unwrap_or((option, "yes"));
        (key.replace('_', "-") == name).then_some(value)
    })
}

/// The command line of rustc.
pub(crate) static ARGUMENTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let arguments = env::args_os().map(|argument| argument.to_string_lossy().into_owned());
    // Cargo puts a long command line in a file, with an argument on each line.
    let each = arguments.flat_map(|argument| {
        match argument.strip_prefix('@').and_then(|path| fs::read_to_string(path).ok()) {
            Some(lines) => lines.lines().map(String::from).collect(),
            None => vec![argument],
        }
    });
    each.collect()
});

static OPTIONS: LazyLock<Vec<String>> = LazyLock::new(|| codegen_options(ARGUMENTS.clone()));

/// An expression of the type `Profile`.
pub(crate) fn current() -> TokenStream {
    let (runtime, debug_assertions) = (runtime(), quote!(::core::cfg!(debug_assertions)));
    let overflow_checks = match value(&OPTIONS, "overflow-checks") {
        Some("y" | "yes" | "on" | "true") => quote!(true),
        Some(_) => quote!(false),
        None => debug_assertions.clone(),
    };
    let optimised = value(&OPTIONS, "opt-level").is_some_and(|level| level != "0");
    quote!(#runtime::Profile { debug_assertions: #debug_assertions, overflow_checks: #overflow_checks, optimised: #optimised })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_of_any_spelling_counts() {
        for (line, expected) in [
            ("-C overflow-checks=on", Some("on")),
            ("-Coverflow-checks", Some("yes")),
            ("--codegen overflow_checks=off -C opt-level=3", Some("off")),
            ("-C overflow-checks=on --codegen=overflow-checks=n", Some("n")),
            ("--cfg overflow-checks -O", None),
        ] {
            let options = codegen_options(line.split(' ').map(String::from));
            assert_eq!(value(&options, "overflow-checks"), expected, "{line}");
        }
    }
}
