//! The parallel loops, their clauses, and what an iteration leaves behind.

use crate::{Generator, expressions::is_float};

/// A nest, in which `i` is always an index. No index is more than its extent: `n`, or `p`, `q`, `r`.
#[derive(Clone, Copy)]
struct Nest {
    /// The rank of `out`.
    rank: usize,
    collapse: usize,
    /// The loops past the collapsed ones run in order.
    head: &'static str,
    place: &'static str,
    /// The indices that subscripts can follow.
    indices: &'static [&'static str],
}

const fn nest(
    (rank, collapse): (usize, usize),
    head: &'static str,
    place: &'static str,
    indices: &'static [&'static str],
) -> Nest {
    Nest { rank, collapse, head, place, indices }
}

const I: &[&str] = &["i"];
const IJ: &[&str] = &["i", "j"];
const IJK: &[&str] = &["i", "j", "k"];

const NESTS: [Nest; 24] = [
    nest((1, 1), "for i in 0..n {", "out[i]", I),
    nest((1, 1), "for i in 0..out.len() {", "out[i]", I),
    nest((1, 1), "for i in 1..n {", "out[i - 1]", I),
    nest((1, 1), "for i in (0..n).rev() {", "out[n - 1 - i]", I),
    nest((1, 1), "for i in (2..n).step_by(3) {", "out[i]", I),
    nest((1, 1), "for i in 0..n / 2 {", "out[2 * i + 1]", I),
    nest((1, 1), "for signed in -3..n as i32 - 3 { let i = (signed + 3) as usize;", "out[i]", I),
    nest((1, 1), "for (i, cell) in out.iter_mut().enumerate() {", "*cell", I),
    nest((1, 1), "for (cell, i) in out.iter_mut().rev().zip(1..n) {", "*cell", I),
    nest(
        (1, 1),
        "for (i, run) in out.chunks_mut(3).enumerate() { for j in 0..run.len() {",
        "run[j]",
        I,
    ),
    nest((1, 2), "for i in 0..p { for j in 0..q {", "out[i * q + j]", IJ),
    nest(
        (1, 2),
        "for i in 0..p { let first = given.starts[i]; for j in 0..given.starts[i + 1] - first { if j >= q { continue; }",
        "out[j * p + i]",
        IJ,
    ),
    nest((2, 2), "for i in 0..p { for j in 0..q {", "out[[i, j]]", IJ),
    nest((2, 2), "for j in 0..q { for i in (0..p).rev() {", "out[(i, j)]", IJ),
    nest((2, 2), "for i in 1..p - 1 { for j in 1..q - 1 {", "out[[i, j]]", IJ),
    nest((2, 2), "for i in 0..p.min(q) { for j in 0..=i {", "out[[i, j]]", IJ),
    nest((2, 2), "for i in 0..p { for j in (i % 2..q).step_by(2) {", "out[[i, j]]", IJ),
    nest(
        (2, 1),
        "for j in 0..q { for i in 1..p { out[[i, j]] = out[[i - 1, j]];",
        "out[[i, j]]",
        IJ,
    ),
    nest((2, 1), "for ((i, j), cell) in out.indexed_iter_mut() {", "*cell", IJ),
    nest(
        (2, 1),
        "for (i, mut row) in out.outer_iter_mut().enumerate() { for j in 0..q {",
        "row[j]",
        IJ,
    ),
    nest((3, 3), "for i in 0..p { for j in 0..q { for k in 0..r {", "out[[i, j, k]]", IJK),
    nest((3, 3), "for k in 1..r { for i in 0..p { for j in 1..=q - 1 {", "out[[i, j, k]]", IJK),
    nest((3, 3), "for k in 0..r { for i in 0..p { for j in i..q {", "out[[i, j, k]]", IJK),
    nest((3, 2), "for i in 0..p { for j in 0..q { for k in 0..r {", "out[[i, j, k]]", IJK),
];

const BLOCKS: [&str; 8] = ["1", "7", "33", "96", "1000", "(5, 3)", "(32, 4)", "(3, 5, 7)"];

/// A clause, the variable that it names, and a statement that updates that.
#[derive(Default)]
struct Effect {
    clause: String,
    start: String,
    update: String,
}

impl Generator {
    fn follow(&mut self, indices: &[&str]) {
        self.subscripts[0] = ["i", "i + 1", "2 * i", "given.shuffled[i]"].map(String::from).into();
        if let [i, j, ..] = indices {
            self.subscripts[0].push(format!("{i} * q + {j}"));
            let near = ["[i, j]", "[i + 1, j]", "[i, j + 1]", "[i + 1, j + 2]", "[j, i]"];
            self.subscripts[1] = near.map(String::from).into();
        }
        if indices.len() == 3 {
            let near = ["[i, j, k]", "[i + 1, j, k]", "[i, j + 1, k]", "[i, j, k + 1]"];
            self.subscripts[2] = near.map(String::from).into();
        }
    }

    /// Floats are left out where the order of the updates would show.
    fn effect(&mut self, in_inner_loop: bool) -> Effect {
        let ty = self.integer_ty();
        let (clause, start, update) = match self.random.below(20) {
            0 => ("reduction(+: total)", "5T", "total = total.wrapping_add($);"),
            1 => ("reduction(+: total)", "-3i64", "total += $ as i16 as i64;"),
            2 => ("reduction(max: total)", "1T", "total = total.max($);"),
            3 => ("reduction(^: total)", "9T", "total ^= $;"),
            4 => ("reduction(+: total)", "[0u32; 5]", "total[$ as usize % 5] += 1;"),
            5 => ("atomic(total)", "vec![0i64; 13]", "total[i % 13] += $ as i8 as i64;"),
            6 => ("atomic(total)", "vec![0T; 13]", "total[i % 13] ^= $;"),
            7 if !in_inner_loop => {
                ("append(total)", "vec![(0, 0T)]", "if ? { total.push((i, $)); }")
            }
            8 if !in_inner_loop => {
                ("scan(+: total)", "2u64", "total += $ as u8 as u64; let scanned = total % 1000;")
            }
            _ => return Effect { start: "()".into(), ..Effect::default() },
        };
        let update = update.replace('?', &self.condition(0)).replace('$', &self.expr(ty, 1));
        Effect { clause: clause.into(), start: start.replace('T', ty), update }
    }

    /// A `vector` loop, which reduces into `lanes`.
    fn vector_loop(&mut self) -> String {
        let ty = self.integer_ty();
        let term = self.enclosed(|this| this.expr(ty, 1));
        let len = self.random.pick(&["i % 5", "3 + i % 40"]);
        format!(
            "let mut lanes = 3{ty};\n#[offload(vector, reduction(+: lanes))]\nfor lane in 0..{len} {{ \
             lanes = lanes.wrapping_add({term} ^ given.{ty}s.line[lane]); }}\n"
        )
    }

    /// Terms that depend on the variables in reach, so that few statements are dead.
    fn result(&mut self, ty: &'static str) -> Vec<String> {
        let mut terms = vec![self.expr(ty, 2)];
        for from in self.types.clone() {
            let place = self.place(from, true).or_else(|| self.place(from, false));
            terms.extend(place.map(|place| format!("({place} as {ty})")));
        }
        terms
    }

    pub(crate) fn test(mut self, seed: u64) -> String {
        let Nest { rank, collapse, head, place, indices } = self.random.pick(&NESTS);
        self.follow(indices);
        let (ty, loops) = (self.ty(), head.matches("for ").count());
        let mut body = String::new();
        if self.one_in(6) {
            body += &format!("if {} {{ continue; }}\n", self.condition(0));
        }
        // Short bodies take the schedules that stage their loads.
        let count = self.random.pick(&[0, 0, 1, 2, 3]);
        for ty in self.types.clone().into_iter().filter(|_| count > 0) {
            body += &(self.declaration(ty) + "\n");
        }
        body += &self.statements(count, 2);
        let vector = self.one_in(14);
        body.extend(vector.then(|| self.vector_loop()));
        let Effect { clause, start, update } = self.effect(loops > collapse);
        let mix = if is_float(ty) { "+" } else { "^" };
        let extras = [("scanned", clause.starts_with("scan")), ("lanes", vector)];
        let extras = extras.iter().filter(|(_, exists)| *exists);
        let extras: String = extras.map(|(name, _)| format!("{name} as {ty} {mix} ")).collect();
        let op = if self.one_in(3) { mix } else { "" };
        body += &format!("{update}\n{place} {op}= {extras}{};\n", self.result(ty).join(mix));

        let mut clauses = vec![format!("collapse = {collapse}")];
        clauses.extend((!clause.is_empty()).then_some(clause));
        clauses.extend(self.one_in(3).then(|| format!("block = {}", self.random.pick(&BLOCKS))));
        let (small, layout) = (vector || self.one_in(5), self.random.below(5));
        let most = match (indices.len(), small) {
            (3, false) => [24, 24, 24],
            (_, false) => [120, 120, 2],
            (_, true) => [9, 9, 5],
        };
        let [p, q, r] =
            most.map(|most| 1 + most / 3 * usize::from(!small) + self.random.below(most * 2 / 3));
        let out = ["line(n)", "plane(p, q, LAYOUT)", "cube(p, q, r, LAYOUT)"][rank - 1]
            .replace("LAYOUT", &layout.to_string())
            .replace('(', &format!("::<{ty}>("));
        format!(
            "#[test]\n#[offload]\nfn seed_{seed}() {{ check({layout}, &|given| {{\n\
             let (n, p, q, r): (usize, usize, usize, usize) = ({}, {p}, {q}, {r});\n\
             let (mut out, mut total) = ({out}, {start});\n\
             #[offload({})]\n{head}\n{body}{}\nshown(&out, &total) }}) }}\n\n",
            p * q,
            clauses.join(", "),
            "}".repeat(loops),
        )
    }
}
