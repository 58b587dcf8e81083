//! Finds the source files of the crate that is being built, and of its neighbours in the workspace.

use crate::profile::ARGUMENTS;
use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

/// The text of each file, by its canonical path.
#[derive(Default)]
struct Files(BTreeMap<PathBuf, String>);

/// The words of some text, without regard for comments and strings.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it| !unicode_ident::is_xid_continue(it)).filter(|it| !it.is_empty())
}

impl Files {
    /// Adds a file, and all that it may bring in as a module or by its path.
    fn add(&mut self, path: &Path) {
        let Some(path) = path.canonicalize().ok().filter(|it| !self.0.contains_key(it)) else {
            return;
        };
        let (Ok(text), Some(folder)) = (fs::read_to_string(&path), path.parent()) else { return };
        let modules = words(&text).zip(words(&text).skip(1)).filter(|it| it.0 == "mod");
        let mut next: Vec<_> = modules.map(|(_, name)| folder.join(name)).collect();
        next.extend(next.clone().iter().map(|it| it.with_extension("rs")));
        next.extend(text.split('"').filter(|it| it.ends_with(".rs")).map(|it| folder.join(it)));
        // A macro that declares modules can name any file there.
        next.extend(text.contains("mod $").then(|| folder.to_owned()));
        self.0.insert(path, text);
        next.iter().for_each(|it| self.add_tree(it));
    }

    fn add_tree(&mut self, path: &Path) {
        if path.extension().is_some_and(|it| it == "rs") {
            self.add(path);
        } else if !path.is_symlink() {
            fs::read_dir(path)
                .into_iter()
                .flatten()
                .flatten()
                .for_each(|it| self.add_tree(&it.path()));
        }
    }
}

/// The root of the crate that `--extern name=folder/libstem.rlib` names, if it is in the workspace.
///
/// rustc has listed its files in `folder/stem.d`, the root first. Only for the members of a
/// workspace are those paths relative.
fn root_of_neighbour(argument: &str) -> Option<PathBuf> {
    let library = Path::new(argument.split_once('=')?.1);
    let stem = library.file_stem()?.to_str()?.strip_prefix("lib")?;
    let list = fs::read_to_string(library.with_file_name(format!("{stem}.d"))).ok()?;
    let root = list.lines().find_map(|line| line.strip_suffix(".rs:"))?.replace("\\ ", " ");
    let is_ours = stem.starts_with("offload-");
    Some(PathBuf::from(root + ".rs")).filter(|it| it.is_relative() && !is_ours)
}

/// The path and text of each of those files, and perhaps of a few more.
pub(super) fn texts() -> BTreeMap<PathBuf, String> {
    let mut files = Files::default();
    for (before, argument) in ARGUMENTS.iter().zip(ARGUMENTS.iter().skip(1)) {
        match before.as_str() {
            "--extern" => root_of_neighbour(argument).iter().for_each(|root| files.add(root)),
            _ if argument.ends_with(".rs") => files.add(Path::new(argument)),
            _ => {}
        }
    }
    files.0
}
