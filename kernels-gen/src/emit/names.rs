//! The user's names as C++ identifiers.
//!
//! A name stays as it is unless it could mean something else to NVRTC, nvcc, PTX or a host compiler.
//! Families of such names are told by their form, and the rest are listed in `reserved.txt`.

use std::{collections::HashSet, sync::LazyLock};

/// Keywords, macros and what kernels call; then what CUDA, PTX and C's library declare at file scope.
static RESERVED: LazyLock<[HashSet<&str>; 2]> = LazyLock::new(|| {
    let lists = include_str!("reserved.txt").split_once("--").unwrap_or_default();
    [lists.0, lists.1].map(|list| list.split_whitespace().collect())
});

/// What C's library appends to the name of a function of `double`, for other floats.
const FLOAT_SUFFIXES: [&str; 8] = ["", "f", "l", "f32", "f64", "f128", "f32x", "f64x"];

fn is_capitalised(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_uppercase())
}

/// Whether `name` is one of the prefixes, followed by a capital or a digit, as in `cudaFree`.
fn is_in_family(name: &str, prefixes: &[&str]) -> bool {
    let starts_word = |next: char| next.is_ascii_uppercase() || next.is_ascii_digit();
    prefixes
        .iter()
        .any(|prefix| name.strip_prefix(prefix).is_some_and(|it| it.starts_with(starts_word)))
}

/// Whether no identifier can be `name`. Macros look like `M_PI` or `cudaStreamDefault`.
fn is_reserved(name: &str) -> bool {
    let is_camel_case = name.as_bytes().get(1).is_some_and(u8::is_ascii_lowercase);
    RESERVED[0].contains(name)
        || (is_capitalised(name) && !is_camel_case && name.contains('_'))
        || is_in_family(name, &["cuda", "CUDA", "atomic"])
}

/// Whether no identifier at file scope can be `name`.
fn is_reserved_globally(name: &str) -> bool {
    let is_listed = |stem: &str| RESERVED.iter().any(|list| list.contains(stem));
    is_reserved(name)
        || is_in_family(name, &["nv", "surf", "tex"])
        || name.strip_prefix("make_").is_some_and(|vector| RESERVED[1].contains(vector))
        || FLOAT_SUFFIXES.iter().any(|suffix| name.strip_suffix(suffix).is_some_and(is_listed))
}

/// `wanted` in the characters that C++ allows, without the underscores that its compilers keep.
fn spelled(wanted: &str) -> String {
    let mut name = String::new();
    for char in wanted.chars().take(100) {
        match char {
            _ if char.is_ascii_alphanumeric() => name.push(char),
            _ if char.is_alphanumeric() => name += &format!("u{:x}", u32::from(char)),
            _ if name.ends_with('_') || name.is_empty() => {}
            _ => name.push('_'),
        }
    }
    let name = name.trim_end_matches('_');
    match name.chars().next() {
        None => "unnamed".into(),
        Some('0'..='9') => format!("n{name}"),
        Some(_) => name.into(),
    }
}

/// Text for a comment: words and their punctuation stay, and nothing can end or continue the line.
pub(super) fn comment(text: &str) -> String {
    let spell =
        |char: char| if " ,.'".contains(char) { char.into() } else { ascii(&char.to_string()) };
    text.chars().map(spell).collect()
}

/// A Rust identifier in ASCII, for the end of a C++ identifier.
pub(super) fn ascii(name: &str) -> String {
    let spell = |char: char| match char {
        '_' => char.into(),
        _ if char.is_ascii_alphanumeric() => char.into(),
        _ => format!("u{:x}_", u32::from(char)),
    };
    name.chars().map(spell).collect()
}

/// A field's name, which need be unique only in its struct.
///
/// Where it must differ from the user's it ends in an underscore, as no macro or type does. Types are
/// capitalised, so a field that is too would otherwise hide one from the fields after it.
pub(super) fn member(name: &str) -> String {
    let plain = ascii(name);
    if name.starts_with(|first: char| first.is_ascii_digit()) {
        format!("_{plain}")
    } else if name.starts_with('_') {
        format!("m{plain}_m_")
    } else if is_reserved(&plain) || is_capitalised(name) || name.ends_with('_') {
        plain + "_"
    } else {
        plain
    }
}

/// The identifiers of one kernel.
#[derive(Default)]
pub(super) struct Names {
    taken: HashSet<String>,
    kernel: String,
}

impl Names {
    /// Names the kernel's function. A variable can have the same name, and then hides it.
    pub(super) fn kernel(&mut self, wanted: &str) -> String {
        let stem = spelled(wanted);
        self.kernel = if is_reserved_globally(&stem) { stem + "_kernel" } else { stem };
        self.kernel.clone()
    }

    /// An identifier like `wanted` that nothing else in the kernel has.
    pub(super) fn fresh(&mut self, wanted: &str) -> String {
        let stem = spelled(wanted);
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        let name = [stem.clone()]
            .into_iter()
            .chain(numbered)
            .map(|name| if is_reserved(&name) { name + "_" } else { name })
            .find(|name| !self.taken.contains(name))
            .unwrap_or(stem);
        self.taken.insert(name.clone());
        name
    }

    /// As `fresh`, for a constant table, which stands at file scope.
    pub(super) fn table(&mut self, wanted: &str) -> String {
        self.global(spelled(wanted), "_table")
    }

    /// As `fresh`, for a type. Its name is capitalised and ends in no underscore, unlike any field's.
    pub(super) fn ty(&mut self, wanted: &str) -> String {
        let stem = spelled(wanted);
        let is_camel_case = stem.as_bytes().get(1).is_some_and(u8::is_ascii_lowercase);
        let is_usual = is_capitalised(&stem) && is_camel_case;
        self.global(if is_usual { stem } else { format!("Type_{stem}") }, "_type")
    }

    fn global(&mut self, stem: String, suffix: &str) -> String {
        let numbered = (2..).map(|number| format!("{stem}{suffix}_{number}"));
        let plain = (!is_reserved_globally(&stem)).then(|| stem.clone());
        let name = (plain.into_iter().chain([format!("{stem}{suffix}")]).chain(numbered))
            .find(|name| *name != self.kernel && !self.taken.contains(name))
            .unwrap_or_default();
        self.taken.insert(name.clone());
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_names_stay() {
        let mut names = Names::default();
        assert_eq!(names.kernel("norm2"), "norm2");
        assert_eq!([names.ty("Particle"), names.table("WEIGHTS")], ["Particle", "WEIGHTS"]);
        assert_eq!(["time", "NX", "norm2"].map(|it| names.fresh(it)), ["time", "NX", "norm2"]);
        assert_eq!(["index", "cell_type", "0"].map(member), ["index", "cell_type", "_0"]);
    }

    #[test]
    fn names_that_mean_something_else_change() {
        for name in ["exit", "WARP_SZ", "va_list", "A7", "sincosf", "make_float4", "tex2D", "int"] {
            assert_eq!(Names::default().kernel(name), format!("{name}_kernel"));
            assert_eq!(Names::default().table(name), format!("{name}_table"));
        }
        let mut names = Names::default();
        let locals = ["M_PI", "M_PI", "int", "int_", "atomicCAS"].map(|it| names.fresh(it));
        assert_eq!(locals, ["M_PI_", "M_PI_2_", "int_", "int_2", "atomicCAS_"]);
    }

    #[test]
    fn types_differ_from_the_kernel_and_from_fields() {
        let mut names = Names::default();
        names.kernel("Cell");
        assert_eq!(
            ["Cell", "cell", "FILE"].map(|it| names.ty(it)),
            ["Cell_type", "Type_cell", "Type_FILE"]
        );
        let fields = ["Cell", "class", "class_", "_Bool", "__x", "ρ", "u3c1", "u3c1_"].map(member);
        assert_eq!(fields.iter().collect::<HashSet<_>>().len(), fields.len());
        assert_eq!(fields[..4], ["Cell_", "class_", "class__", "m_Bool_m_"]);
    }
}
