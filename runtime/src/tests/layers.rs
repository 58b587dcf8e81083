//! Imports go one way.

use std::{fs, path::Path};

/// Each module of the runtime may name only those before it.
const LAYERS: &str = "site env fork capture choices clauses combine probe driver transfer profile queue memory \
                      context data field cpu sort chains check launch foreign tools comparison halo";

/// The public items at the root, which stand for the modules that they come from.
fn module_of(item: &str) -> &str {
    match item {
        "DeviceCopy" | "DeviceData" => "capture",
        "Profile" => "profile",
        "Device" | "device" | "try_device" | "wait" | "with_device" => "context",
        "AnyArray" | "RawArray" | "copy" | "fill" | "host_data" | "update_device"
        | "update_host" => "data",
        "Field" | "FieldView" | "FieldViewMut" => "field",
        "fetch_add" => "clauses",
        "Kernel" | "kernels" | "with_variant" => "launch",
        "remote" => "launch",
        // A routine is described by probes alone.
        "offload" => "probe",
        module => module,
    }
}

/// The first name of each path that starts with `crate::` in some code.
fn imports(code: &str) -> Vec<&str> {
    let word =
        |text: &'_ str| text.trim_start().find(|it: char| !it.is_alphanumeric() && it != '_');
    let mut all = Vec::new();
    for (_, rest) in code.match_indices("crate::").filter_map(|(at, _)| {
        (!code[..at].ends_with('$')).then(|| code[at..].split_once("::")).flatten()
    }) {
        let mut depth = 0;
        let starts = rest.char_indices().map_while(|(at, letter)| {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            (depth > 0).then_some((depth == 1 && matches!(letter, '{' | ',')).then_some(at + 1))
        });
        for start in starts.flatten().chain([0]) {
            let name = rest[start..].trim_start();
            all.extend(word(name).map(|end| &name[..end]).filter(|name| !name.is_empty()));
        }
    }
    all
}

fn check(path: &Path, own: usize, layers: &[&str], faults: &mut Vec<String>) {
    if path.file_stem().is_some_and(|name| name == "tests") {
        return;
    }
    if path.is_dir() {
        return fs::read_dir(path)
            .unwrap()
            .for_each(|it| check(&it.unwrap().path(), own, layers, faults));
    }
    let text = fs::read_to_string(path).unwrap();
    let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
    let code =
        lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
    for name in imports(&code) {
        if layers.iter().position(|layer| *layer == module_of(name)).is_none_or(|layer| layer > own)
        {
            faults.push(format!("{} names crate::{name}", path.display()));
        }
    }
    if code.contains("impl State ") && layers[own] != "context" {
        faults.push(format!("{} has an `impl State`", path.display()));
    }
}

#[test]
fn a_module_names_only_those_above_it() {
    let (layers, mut faults) = (LAYERS.split_whitespace().collect::<Vec<_>>(), Vec::new());
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if !["lib", "private", "tests"].contains(&name) {
            let own = layers.iter().position(|layer| *layer == name);
            check(
                &path,
                own.unwrap_or_else(|| panic!("`{name}` has no layer")),
                &layers,
                &mut faults,
            );
        }
    }
    assert_eq!(faults.join("\n"), "");
}

#[test]
fn grouped_imports_are_found() {
    let code = "use crate::{a::{b, c}, d,\n e::f}; crate::g::h(); $crate::i";
    assert_eq!(imports(code), ["a", "d", "e", "g"]);
}
