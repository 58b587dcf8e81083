//! Finds the source files of the crate that is being built, of its neighbours in the workspace, and
//! of its other dependencies.

use crate::profile::ARGUMENTS;
use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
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

/// A library that rustc has built for this crate.
#[derive(Clone)]
pub(super) struct Library {
    /// What the program calls it, and what it calls itself.
    pub alias: String,
    pub name: String,
    /// The file in which rustc has listed its sources, the root first.
    list: PathBuf,
}

impl Library {
    /// The one that `--extern alias=folder/libname-hash.rlib` names, unless it holds only macros.
    fn of(argument: &str) -> Option<Self> {
        let (alias, path) = argument.split_once('=').map(|it| (it.0, Path::new(it.1)))?;
        path.extension().filter(|it| *it == "rlib" || *it == "rmeta")?;
        let stem = path.file_stem()?.to_str()?.strip_prefix("lib")?;
        let (alias, name) = (alias.rsplit(':').next()?.into(), stem.split('-').next()?.into());
        Some(Self { alias, name, list: path.with_file_name(format!("{stem}.d")) })
    }

    fn sources(&self) -> Option<Vec<PathBuf>> {
        let list = fs::read_to_string(&self.list).ok()?;
        let stems = list.lines().filter_map(|line| line.strip_suffix(".rs:"));
        Some(stems.map(|it| PathBuf::from(it.replace("\\ ", " ") + ".rs")).collect())
    }

    /// Its root, if it is in the workspace. Only the paths of a workspace's members are relative.
    fn root_in_workspace(&self) -> Option<PathBuf> {
        self.sources()?.into_iter().next().filter(|it| it.is_relative() && self.name != "offload")
    }

    /// The text of each of its files, if all can be read.
    pub(super) fn texts(&self) -> Option<Vec<String>> {
        self.sources()?.iter().map(|it| fs::read_to_string(it).ok()).collect()
    }
}

/// The values of an option of rustc.
fn values(option: &str) -> impl Iterator<Item = &'static String> {
    ARGUMENTS.windows(2).filter(move |it| it[0] == option).map(|it| &it[1])
}

/// The crate's own dependencies that are not in the workspace.
pub(super) fn dependencies() -> Vec<Library> {
    let all = values("--extern").filter_map(|it| Library::of(it));
    all.filter(|it| it.root_in_workspace().is_none()).collect()
}

/// The libraries with any of these names that its dependencies may depend on.
pub(super) fn indirect<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Library> {
    static ALL: LazyLock<Vec<Library>> = LazyLock::new(|| {
        let folders = values("-L").filter_map(|it| it.strip_prefix("dependency="));
        let files = folders.flat_map(fs::read_dir).flatten().flatten().map(|it| it.path());
        let files = files.filter(|it| it.extension().is_some_and(|it| it == "rmeta"));
        files.filter_map(|it| Library::of(&format!("={}", it.display()))).collect()
    });
    // A folder can hold what is left of earlier builds, whose sources may be gone.
    let is_there = |it: &&Library| it.sources().is_some_and(|all| all.iter().all(|it| it.exists()));
    let mut found = Vec::from_iter(
        names
            .flat_map(|name| ALL.iter().filter(move |it| it.name == name))
            .filter(is_there)
            .cloned(),
    );
    found.sort_by_cached_key(Library::sources);
    found.dedup_by_key(|it| it.sources());
    found
}

/// The path and text of each file of the crate and its neighbours, and perhaps of a few more.
pub(super) fn texts() -> BTreeMap<PathBuf, String> {
    let mut files = Files::default();
    let neighbours = values("--extern").filter_map(|it| Library::of(it)?.root_in_workspace());
    neighbours.for_each(|root| files.add(&root));
    let own = ARGUMENTS.iter().skip(1).filter(|it| it.ends_with(".rs"));
    own.for_each(|root| files.add(Path::new(root)));
    files.0
}
