//! Writes one program for each seed in `SEEDS`, such as `1000..1250`: a random annotated loop.
//!
//! Two seeds in three give a nest, and the third gives twenty expressions on edge values. A seed
//! gives the same loop in any batch. Without `debug_assertions` its integers may overflow.

mod bodies;
mod effects;
mod expressions;
mod formulas;
mod heads;
mod nests;
mod operations;
mod random;
mod statements;
mod syntax;

use random::Random;
use std::{collections::BTreeSet, env, fs, ops::Range, path::Path};

const INTEGERS: [&str; 10] =
    ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "isize", "usize"];

/// Few, so that they shadow each other, and many are words of C++ or of the generated text.
const NAMES: [&str; 12] =
    ["a", "b", "x", "int", "class", "new", "this", "value", "at", "float", "exp", "x_2"];

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Scalar,
    /// Three elements.
    Array,
    /// Three elements, which a `move` closure would take away.
    Vector,
    Pair,
    Option,
    Closure,
    /// It only hides others of its name.
    OutOfReach,
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: &'static str,
    form: Form,
    mutable: bool,
}

struct Generator {
    random: Random,
    scope: Vec<Variable>,
    /// How many variables are out of reach if they are mutable, as they are in a closure.
    frozen: usize,
    /// The types that this loop mostly uses, so that its variables meet.
    types: Vec<&'static str>,
    /// The elements of inputs that follow the loop's indices, with `T` for their type.
    loads: Vec<&'static str>,
    /// The labels of the inner loops that a jump can reach.
    labels: Vec<String>,
    /// Whether integers may overflow.
    wraps: bool,
    /// Whether `min` and `max` always give the same of two zeros. An optimiser may swap their operands.
    has_exact_zeros: bool,
    macro_operands: Vec<String>,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut random = Random(seed);
        let types =
            vec![random.pick(&INTEGERS), random.pick(&INTEGERS), random.pick(&["f32", "f64"])];
        Self {
            random,
            scope: Vec::new(),
            frozen: 0,
            types,
            loads: Vec::new(),
            labels: Vec::new(),
            wraps: env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_none(),
            has_exact_zeros: env::var("OPT_LEVEL").is_ok_and(|level| level == "0"),
            macro_operands: Vec::new(),
        }
    }

    fn one_in(&mut self, cases: usize) -> bool {
        self.random.below(cases) == 0
    }

    fn ty(&mut self) -> &'static str {
        self.random.pick(&self.types)
    }

    fn integer_ty(&mut self) -> &'static str {
        self.random.pick(&self.types[..2])
    }

    fn declare(&mut self, ty: &'static str, form: Form, mutable: bool) -> &'static str {
        let name = self.random.pick(&NAMES);
        self.scope.push(Variable { name: name.into(), ty, form, mutable });
        name
    }

    /// A variable in reach that `suits`.
    fn variable(&mut self, suits: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let visible = self.scope.iter().enumerate().filter(|&(at, it)| {
            let shadowed = self.scope[at + 1..].iter().any(|later| later.name == it.name);
            !(shadowed || it.form == Form::OutOfReach || it.mutable && at < self.frozen)
                && suits(it)
        });
        let found: Vec<Variable> = visible.map(|(_, it)| it.clone()).collect();
        (!found.is_empty()).then(|| self.random.pick(&found))
    }

    fn scoped(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let outer = self.scope.len();
        let text = write(self);
        self.scope.truncate(outer);
        text
    }

    /// Writes code that neither sees the mutable variables around it nor jumps out.
    fn enclosed(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        let frozen = std::mem::replace(&mut self.frozen, self.scope.len());
        let labels = std::mem::take(&mut self.labels);
        let text = self.scoped(write);
        (self.frozen, self.labels) = (frozen, labels);
        text
    }
}

/// A function's statements, and the sizes that it takes.
struct Program {
    /// How many expressions it compares one by one. A nest has none.
    expressions: usize,
    text: String,
    /// As in `offload_generated::Program`.
    space: &'static str,
    growth: usize,
}

/// Binds each input that `text` names, such as `line_i8` or `flags`.
fn bindings(text: &str) -> String {
    let words: BTreeSet<&str> = text.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
    let binding = |word: &str| match word.split_once('_') {
        Some((
            input @ ("scalar" | "line" | "other" | "quads" | "plane" | "turned" | "cube"),
            ty,
        )) => Some(format!("let {word} = case.{ty}s.{input}();\n")),
        _ if ["shuffled", "starts", "flags", "kinds", "far"].contains(&word) => {
            Some(format!("let {word} = case.{word}();\n"))
        }
        _ => None,
    };
    let sizes = ["n", "p", "q", "r", "w", "s", "d", "f", "three"].into_iter();
    let sizes: Vec<&str> = sizes.filter(|size| words.contains(size)).chain([".."]).collect();
    let inputs: String = words.into_iter().filter_map(binding).collect();
    format!("let Sizes {{ {} }} = case.sizes;\n{inputs}", sizes.join(", "))
}

/// The function of a seed, and its entry in the list of programs. `batch.py` reads its first line.
fn program(seed: u64) -> (String, String) {
    let mut generator = Generator::new(seed);
    let Program { expressions, text, space, growth } = match seed % 3 {
        2 => generator.formulas(),
        rest => generator.nest(seed / 3 * 2 + rest),
    };
    let function = format!(
        "#[offload]\npub(crate) fn seed_{seed}(case: &Case, kept: &mut Outcome) {{\n{}{text}}}",
        bindings(&text)
    );
    let function = generator.in_macro(function);
    let fields = format!("seed: {seed}, space: Space::{space}, growth: {growth}");
    (
        format!("// seed {seed}, with {expressions} expressions\n{function}\n\n"),
        format!("seed_{seed}: Program {{ {fields}, run: crate::seeds::seed_{seed} }},\n"),
    )
}

fn seeds() -> Range<u64> {
    let Ok(written) = env::var("SEEDS") else { return 0..48 };
    let bounds = written
        .split_once("..")
        .and_then(|(start, end)| Some(start.trim().parse().ok()?..end.trim().parse().ok()?));
    bounds.unwrap_or_else(|| panic!("SEEDS is `{written}`; write a range such as `1000..1250`"))
}

fn main() {
    println!("cargo::rerun-if-env-changed=SEEDS");
    let (functions, entries): (String, String) = seeds().map(program).unzip();
    let imports = "use offload_generated::{routines::*, *};";
    let text = format!("{imports}\n\n{functions}programs! {{\n{entries}}}\n");
    let folder = env::var_os("OUT_DIR").expect("cargo names a folder");
    fs::write(Path::new(&folder).join("seeds.rs"), text).expect("that folder can be written");
}
