//! Programs that must not build, filed by kind of mistake. `TRYBUILD=overwrite` renews the snapshots.
//!
//! Each `//~ text` marks a line that gets one error with that text, and there are no other errors.

use std::fs;

#[test]
fn the_errors_are_those_of_the_snapshots() {
    trybuild::TestCases::new().compile_fail("tests/refused/*.rs");
}

/// The errors of a snapshot, each with its line.
fn errors(snapshot: &str) -> Vec<(usize, String)> {
    let text = snapshot.lines().filter_map(|line| line.split("//~").next());
    let text = format!("\n{}", text.collect::<Vec<_>>().join("\n"));
    let each = text.split("\nerror").skip(1).map(|error| {
        let line = error.split_once("--> tests/refused/").and_then(|(_, at)| at.split(':').nth(1));
        (line.and_then(|line| line.parse().ok()).unwrap_or_default(), error.to_owned())
    });
    each.collect()
}

#[test]
fn the_snapshots_have_one_error_for_each_mark() {
    for entry in fs::read_dir("tests/refused").unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let mut errors = errors(&fs::read_to_string(path.with_extension("stderr")).unwrap());
        for (line, text) in (1..).zip(fs::read_to_string(&path).unwrap().lines()) {
            for mark in text.split("//~").skip(1).map(str::trim) {
                let found =
                    errors.iter().position(|(at, error)| *at == line && error.contains(mark));
                let found =
                    found.unwrap_or_else(|| panic!("{path:?}:{line}: no error says {mark:?}"));
                errors.remove(found);
            }
        }
        assert_eq!(errors, [], "{path:?} has errors without a mark");
    }
}
