//! Writes one test for each seed in `SEEDS`, such as `1000..1250`: a random annotated loop.
//!
//! A seed gives the same loop in any batch. Without `debug_assertions` its integers may overflow.

mod expressions;
mod nests;
mod random;
mod statements;

use random::Random;
use std::{env, fs, ops::Range, path::Path};

const INTEGERS: [&str; 10] =
    ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "isize", "usize"];

/// Few, so that they shadow each other, and many are words of C++ or of the generated text.
const NAMES: [&str; 12] =
    ["a", "b", "x", "int", "class", "new", "this", "value", "at", "float", "exp", "x_2"];

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Scalar,
    /// Three elements, in a fixed array or a vector.
    Array,
    Pair,
    Option,
    Closure,
}

#[derive(Clone)]
struct Variable {
    name: &'static str,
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
    /// Subscripts into the inputs that follow the loop's indices, in one, two and three dimensions.
    subscripts: [Vec<String>; 3],
    /// The labels of the inner loops that a jump can reach.
    labels: Vec<String>,
    wraps: bool,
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
            subscripts: Default::default(),
            labels: Vec::new(),
            wraps: env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_none(),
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
        self.scope.push(Variable { name, ty, form, mutable });
        name
    }

    /// A variable in reach that `suits`.
    fn variable(&mut self, suits: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let visible = self.scope.iter().enumerate().filter(|&(at, it)| {
            let shadowed = self.scope[at + 1..].iter().any(|later| later.name == it.name);
            !(shadowed || it.mutable && at < self.frozen) && suits(it)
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

fn seeds() -> Range<u64> {
    let Ok(written) = env::var("SEEDS") else { return 0..40 };
    let bounds = written
        .split_once("..")
        .and_then(|(start, end)| Some(start.trim().parse().ok()?..end.trim().parse().ok()?));
    bounds.unwrap_or_else(|| panic!("SEEDS is `{written}`; write a range such as `1000..1250`"))
}

fn main() {
    println!("cargo::rerun-if-env-changed=SEEDS");
    let tests: String = seeds().map(|seed| Generator::new(seed).test(seed)).collect();
    let folder = env::var_os("OUT_DIR").expect("cargo names a folder");
    fs::write(Path::new(&folder).join("seeds.rs"), tests).expect("that folder can be written");
}
