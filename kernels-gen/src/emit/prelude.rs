//! The part of the prelude that a kernel uses.

use crate::schedule::{SCAN_CELLS, SCAN_THREADS};

const PRELUDE: &[&str] = &[
    include_str!("cuda/workarounds.cuh"),
    include_str!("cuda/arithmetic.cuh"),
    include_str!("cuda/speculation.cuh"),
    include_str!("cuda/collectives.cuh"),
    include_str!("cuda/atomics.cuh"),
    include_str!("cuda/scans.cuh"),
    include_str!("cuda/rows.cuh"),
    include_str!("cuda/tiles.cuh"),
    include_str!("cuda/assignment.cuh"),
    include_str!("cuda/sorting.cuh"),
];

const SCALARS: [(&str, &str); 12] = [
    ("unsigned char", "u8"),
    ("unsigned short", "u16"),
    ("unsigned", "u32"),
    ("unsigned long long", "u64"),
    ("unsigned long long", "usize"),
    ("signed char", "i8"),
    ("short", "i16"),
    ("int", "i32"),
    ("long long", "i64"),
    ("long long", "isize"),
    ("float", "f32"),
    ("double", "f64"),
];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|char: char| !char.is_ascii_alphanumeric() && char != '_')
}

/// The source of a kernel called `name` that carries out the prelude's `Assignment`.
pub fn assigning_kernel(name: &str) -> String {
    let kernel = format!(
        "extern \"C\" __global__ void {name}(const rs::Assignment a) {{ rs::assign(a); }}\n"
    );
    needed_by(&kernel) + &kernel
}

/// The source of a kernel called `name` that carries out the prelude's `Compaction`, a tile of a scan in each block.
pub fn compacting_kernel(name: &str) -> String {
    let head = format!("extern \"C\" __global__ void __launch_bounds__({SCAN_THREADS}) {name}");
    let kernel = format!("{head}(const rs::Compaction c) {{ rs::compact<{SCAN_CELLS}>(c); }}\n");
    needed_by(&kernel) + &kernel
}

/// The definitions that `text` needs.
pub(super) fn needed_by(text: &str) -> String {
    let named = |text: &'_ str| {
        text.split("rs::")
            .skip(1)
            .filter_map(|rest| words(rest).next().map(String::from))
            .collect::<Vec<_>>()
    };
    let (mut wanted, mut sections) = (named(text), Vec::new());
    let has_i128 = words(text).any(|word| word == "i128");
    wanted.extend(has_i128.then(|| "i128".into()));
    // A section uses only those above it.
    let all = PRELUDE.iter().flat_map(|file| file.split("//# ").skip(1));
    let all: Vec<_> = all.filter_map(|section| section.split_once('\n')).collect();
    for (name, section) in all.into_iter().rev() {
        if wanted.iter().any(|known| known == name) {
            wanted.extend(named(section));
            sections.insert(0, section);
        }
    }
    let sections = sections.concat();
    let used: std::collections::HashSet<&str> = words(text).chain(words(&sections)).collect();
    let mut prelude: String = SCALARS
        .iter()
        .filter(|(_, name)| used.contains(name))
        .map(|(native, name)| format!("typedef {native} {name};\n"))
        .collect();
    if !sections.is_empty() {
        prelude += &format!("\nnamespace rs {{\n{sections}}}\n");
    }
    prelude.extend(has_i128.then_some("using rs::i128;\n"));
    prelude
}
