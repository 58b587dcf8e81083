//! Writes one program for each seed in `SEEDS`, such as `1000..1250`: random host code between
//! loops, under random clauses. A seed gives the same program in any batch.

mod forms;

use fastrand::Rng;
use std::{env, fs, ops::Range, path::Path};

/// Arrays start with 40 elements or more, so that so many halvings leave four.
const MAX_DEPTH: usize = 3;

/// An array that a statement can use.
#[derive(Clone)]
struct Array {
    receiver: String,
    place: String,
    /// What a borrow of it borrows.
    owner: String,
    is_vec: bool,
    is_writable: bool,
}

impl Array {
    fn owned(place: &str, owner: &str, is_vec: bool) -> Self {
        Self {
            receiver: place.into(),
            place: place.into(),
            owner: owner.into(),
            is_vec,
            is_writable: true,
        }
    }

    fn borrowed(name: &str) -> Self {
        Self { place: format!("(*{name})"), ..Self::owned(name, name, false) }
    }
}

/// What the statements of one block can use.
#[derive(Clone)]
struct Scope {
    arrays: Vec<Array>,
    /// Those of `s`, `m` and `t` that are not borrowed.
    wholes: Vec<&'static str>,
    /// The statement that leaves the function or the closure.
    exit: &'static str,
    is_marked: bool,
    depth: usize,
}

impl Scope {
    /// That of a block inside it, where these arrays are borrowed.
    fn inner(&self, borrowed: &[&Array]) -> Self {
        let mut inner = Self { depth: self.depth + 1, ..self.clone() };
        for array in borrowed {
            inner.arrays.retain(|it| it.owner != array.owner);
            inner.wholes.retain(|whole| !array.owner.starts_with(whole));
        }
        inner
    }
}

struct Generator {
    random: Rng,
    seed: u64,
    names: usize,
    /// The functions that the program calls.
    callees: String,
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("r{}", self.names)
    }

    fn statements(&mut self, scope: &Scope) -> String {
        let count = if scope.depth == 0 { 12 } else { self.random.usize(1..=3) };
        (0..count).map(|_| format!("\n{}", self.statement(scope))).collect::<String>() + "\n"
    }

    /// A function of its own, marked or not, and the form of a call of it.
    fn callee(&mut self, depth: usize) -> String {
        let (name, is_marked) = (self.name(), self.random.u8(..4) > 0);
        let arrays =
            vec![Array::borrowed("x"), Array { is_writable: false, ..Array::borrowed("y") }];
        let body = self.statements(&Scope {
            arrays,
            wholes: Vec::new(),
            exit: "return;",
            is_marked,
            depth,
        });
        let (name, mark) =
            (format!("seed_{}_{name}", self.seed), if is_marked { "#[offload(data)]" } else { "" });
        self.callees +=
            &format!("{mark}\nfn {name}(x: &mut [i64], y: &[i64], log: &mut Log) {{{body}}}\n");
        format!("{name}(&mut $X, &$Y, log);")
    }

    fn region(&mut self, scope: &Scope) -> String {
        let mut clause = || {
            let kind = self.pick(&["copy", "copyin", "copyout", "create"]);
            let (array, part) = (self.pick(&scope.arrays), self.pick(&["", "", "[1..]", "[..3]"]));
            let kind = if array.is_writable { kind } else { "copyin" };
            format!(", {kind}({}{part})", array.receiver)
        };
        let clauses = clause() + &clause();
        let extra = self.pick(&["", "", ", graph", ", async(1)", ", if(log.coin())"]);
        format!("#[offload(data{clauses}{extra})] {{ $B }}")
    }

    fn statement(&mut self, scope: &Scope) -> String {
        let writable: Vec<_> = scope.arrays.iter().filter(|it| it.is_writable).cloned().collect();
        let (mut x, [r, s]) = (self.pick(&writable), [self.name(), self.name()]);
        let others: Vec<_> =
            scope.arrays.iter().filter(|it| it.owner != x.owner).cloned().collect();
        let y = self.random.choice(others);
        let (mut inner, may_nest) = (scope.inner(&[]), scope.depth < MAX_DEPTH);
        let (whole, on_whole) = self.pick(forms::WHOLES);
        let form: String = match (self.random.u8(..40), &y) {
            (0..6, _) => (x = self.pick(&scope.arrays), self.pick(forms::READS)).1.into(),
            (6..11, _) => self.pick(forms::WRITES).into(),
            (11..14, Some(_)) => self.pick(forms::PAIRS).into(),
            (14..16, _) if x.is_vec => self.pick(forms::RESIZES).into(),
            (16..18, Some(y)) if x.is_vec && y.is_vec => self.pick(forms::EXCHANGES).into(),
            (18..23, _) if scope.wholes.contains(&whole) => on_whole.into(),
            (23, _) if may_nest => self.pick(forms::BLOCKS).into(),
            (24..26, _) if may_nest => {
                (inner.exit = "return;", self.pick(forms::CLOSURES)).1.into()
            }
            (26..28, _) if may_nest && scope.is_marked => self.region(scope),
            (28..30, _) if may_nest => {
                (inner = scope.inner(&[&x]), self.pick(forms::ALIASES)).1.into()
            }
            (30, Some(y)) if may_nest && y.is_writable => {
                (inner = scope.inner(&[&x, y]), self.pick(forms::CHOICES)).1.into()
            }
            (31, _) if may_nest => {
                inner = Scope { exit: "return;", ..scope.inner(&[&x]) };
                self.pick(forms::LOANS).into()
            }
            (32, Some(_)) if may_nest => self.callee(scope.depth + 1),
            (33, _) if scope.depth > 0 => {
                format!("if log.coin() {{ {} }}", self.pick(&[scope.exit, "give_up();"]))
            }
            (34, _) if scope.is_marked => forms::INLINE.into(),
            _ => self.pick(forms::LOOPS).into(),
        };
        if inner.arrays.len() < scope.arrays.len() {
            inner.arrays.push(Array::borrowed(&r));
            inner.arrays.extend(form.contains("$s").then(|| Array::borrowed(&s)));
        }
        let (y, k, i) = (
            y.as_ref().unwrap_or(&x),
            self.random.u8(..9).to_string(),
            self.random.u8(..3).to_string(),
        );
        let words = [("$x", &x.receiver), ("$X", &x.place), ("$y", &y.receiver), ("$Y", &y.place)];
        let words = words.into_iter().chain([("$k", &k), ("$i", &i), ("$r", &r), ("$s", &s)]);
        let mut text = words.fold(form, |text, (word, meaning)| text.replace(word, meaning));
        while text.contains("$B") {
            text = text.replacen("$B", &self.statements(&inner), 1);
        }
        text
    }
}

fn program(seed: u64) -> String {
    let mut generator =
        Generator { random: Rng::with_seed(seed), seed, names: 0, callees: String::new() };
    let vectors =
        [("a", "a"), ("b", "b"), ("s.u", "s.u"), ("s.v", "s.v"), ("t[0]", "t"), ("t[1]", "t")];
    let mut arrays = Vec::from(vectors.map(|(place, owner)| Array::owned(place, owner, true)));
    arrays.extend([Array::owned("f", "f", false), Array::owned("c", "c", false)]);
    arrays.extend([Array { is_vec: true, ..Array::borrowed("p") }, Array::borrowed("q")]);
    // Few arrays meet often.
    generator.random.shuffle(&mut arrays);
    arrays.truncate(generator.random.usize(2..5));
    let wholes = ["s", "m", "t"].into_iter().filter(|whole| {
        arrays.iter().any(|it| it.owner.starts_with(whole)) || generator.random.u8(..3) == 0
    });
    let wholes = wholes.collect();
    let body = generator.statements(&Scope {
        arrays,
        wholes,
        exit: "return vec![];",
        is_marked: true,
        depth: 0,
    });
    format!(
        "{}#[offload(data)]
fn program_{seed}(p: &mut Vec<i64>, q: &mut [i64], log: &mut Log) -> Vec<i64> {{
let (mut a, mut b, mut f) = (numbered(64, 1), vec![2i64; 64], [3i64; 40]);
let mut s = Pair {{ u: numbered(64, 4), v: vec![0; 48] }};
let (mut c, mut t) = (numbered(40, 6).into_boxed_slice(), vec![numbered(40, 8), vec![0; 64]]);
let mut m = Array2::<i64>::zeros((8, 8));{body}\
log.note(hash(b.iter().chain(&f).chain(&s.u).chain(&s.v).chain(&c).chain(&m).chain(t.iter().flatten())));
a
}}
#[test]
fn seed_{seed}() {{ compare(program_{seed}) }}\n\n",
        generator.callees
    )
}

fn seeds() -> Range<u64> {
    let Ok(text) = env::var("SEEDS") else { return 0..24 };
    let range = text
        .trim()
        .split_once("..")
        .and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    range.unwrap_or_else(|| panic!("SEEDS is `{text}`, and must be a range such as `0..500`"))
}

fn main() {
    println!("cargo::rerun-if-env-changed=SEEDS");
    let imports = "use ndarray::Array2;\nuse offload::offload;\nuse offload_host_programs::*;";
    let text = format!("{imports}\n\n{}", seeds().map(program).collect::<String>());
    let folder = env::var_os("OUT_DIR").expect("cargo names a folder");
    fs::write(Path::new(&folder).join("seeds.rs"), text).expect("that folder can be written");
}
