//! Each module of the back half imports only those before it.

use std::{fs, path::Path};

const LAYERS: [&str; 8] =
    ["target", "program", "analysis", "schedule", "fusion", "passes", "emit", "pipeline"];

/// The code of a module and of those inside it, without comments.
fn code(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| code(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|it| it != "rs") => String::new(),
        Err(_) => {
            let text = fs::read_to_string(path.with_extension("rs")).unwrap();
            text.lines().filter(|line| !line.trim_start().starts_with("//")).collect()
        }
    }
}

#[test]
fn no_module_imports_a_later_one() {
    for (at, layer) in LAYERS.iter().enumerate() {
        let code = code(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer));
        let words: Vec<_> =
            code.split(|it: char| !it.is_alphanumeric() && it != '_' && it != ':').collect();
        for later in &LAYERS[at + 1..] {
            let imports = |word: &&&str| {
                word.trim_start_matches("crate::").starts_with(&format!("{later}::"))
            };
            assert_eq!(words.iter().find(imports), None, "in `{layer}`");
        }
    }
}
