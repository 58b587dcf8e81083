//! The kinds of bodies. All but the long ones are shaped to reach certain schedules.
//!
//! Their templates are written as those of `operations` are. `HERE` is the iteration's element of
//! `out`, `SIDE` another that it owns, and `STEP(x)` adds `x` to `sum` so that the order shows.

use crate::{
    Generator,
    effects::INTEGER_REDUCTIONS,
    expressions::{is_float, mix},
    heads::Head,
};

const SHORT: &[&str] = &[
    "HERE = L MIX L;",
    "HERE = L MIX L MIX L MIX L;",
    "HERE MIX= $;",
    "HERE = $ MIX L;",
    "if ? { HERE = L; }",
    "let near = L; HERE = if ? { near } else { HERE };",
];

/// A store, and then a read of what may be the same element.
const CHOICES: &[&str] = &[
    "HERE MIX= L;\nSIDE = if flags[i] { HERE } else { L };",
    "HERE = $;\nSIDE = if ? { L } else { HERE };",
    "HERE MIX= $;\nSIDE = match # % 3 { 0 => HERE, 1 => L, _ => SIDE };",
    "HERE MIX= L;\nSIDE = *(if ? { &HERE } else { &L });",
    "HERE = $;\nSIDE MIX= first_if(?, HERE, L);",
    "if ? { HERE = $; }\nSIDE = HERE MIX L;",
    "if ? { HERE = L; } else { SIDE = L; }\nSIDE MIX= if flags[i] { HERE } else { L };",
    "HERE MIX= L;\nSIDE = HERE MIX HERE MIX L;",
    "let old = HERE;\nHERE = $;\nSIDE = [old, HERE, L][# as usize % 3];",
    "*(if ? { &mut HERE } else { &mut SIDE }) = $;\nSIDE MIX= HERE;",
    "SIDE = exchange($, &mut HERE);\nHERE MIX= if ? { SIDE } else { L };",
    "for _ in 0..d { HERE MIX= L; SIDE MIX= if flags[i] { HERE } else { L }; }",
];

const WINDOWS: &[&str] = &[
    "for y in 0..d { for z in 0..d { sum = STEP(line_T[(i + y) * w + j + z]); } }",
    "for y in i..i + 3 { for z in 0..d { sum = STEP(line_T[y * w + j + z + s]); } }",
    "for y in 0..d { sum = STEP(plane_T[[i + y, j]]); }",
    "for z in 0..5 { sum = STEP(plane_T[[i, j + z]]); }",
    "for y in i.saturating_sub(1)..p.min(i + 2) { sum = STEP(line_T[y * w + j]); }",
    "for y in 0..3 { sum = STEP(line_T[(i + y).saturating_sub(1).min(p - 1) * w + (j + 1) % q]); }",
    "for z in -2i32..=1 { sum = STEP(plane_T[[(i as i32 + z).rem_euclid(p as i32) as usize, (j as i32 - z).clamp(0, q as i32 - 1) as usize]]); }",
    "if i > 0 && j + 2 < q { sum = STEP(line_T[(i - 1) * w + j + 2] MIX line_T[i * w + j]); }",
    "for z in 0..3 { let y = (i + z).wrapping_sub(1); if y >= p { continue; } sum = STEP(line_T[y * w + (j + q - 1) % q]); }",
];

const PRODUCTS: &[&str] = &[
    "let mut sum = L;\nfor k in 0..d { sum = STEP(line_T[i * d + k] MIX other_T[k * w + j]); }\nHERE = sum;",
    "let mut sum = L;\nfor k in 0..d { sum = STEP(line_T[k * p + i] MIX other_T[j * d + k + s]); }\nHERE MIX= sum;",
    "let (mut sum, own) = (L, L);\nfor k in 0..d { if own != line_T[k] { sum = STEP(own MIX other_T[k + s]); } }\nHERE = sum;",
    "for k in 0..d { let sum = HERE; HERE = STEP(line_T[i * d + k] MIX line_T[k * w + j]); }",
    "for k in 0..d { if ? { let sum = HERE; HERE = STEP(other_T[k * w + j]); } }",
    "let mut sum = line_T[j];\nfor k in 0..d.min(n + d - i) { sum = STEP(line_T[k * p + i] MIX line_T[k * w + j]); }\nHERE = sum;",
];

/// Loops along the row `i` that may become one, around all else. `OWN` is the element of the step `j`.
const INTERCHANGED: &[&str] = &[
    "for j in 0..q { OWN = line_T[j]; }",
    "for j in 0..q { if ? { continue; } OWN MIX= L; }",
    "for k in 0..d { let own = other_T[i * d + k]; for j in 0..q { let sum = OWN; OWN = STEP(own MIX line_T[k * w + j]); } }",
    "for k in starts[i]..starts[i + 1].min(starts[i] + 3) { if flags[i] { continue; } for j in 0..q { OWN MIX= other_T[shuffled[k % n] / 2 + j]; } }",
    "let mut own = line_T[i];\nfor k in 0..d { own MIX= other_T[k]; }\nfor j in 0..q { OWN MIX= own; }",
    "let own = out[i * w + s + q / 2];\nfor j in 0..q { OWN MIX= own; }",
    "for j in 0..q { OWN MIX= out[i * w + s + j / 2]; }",
    "if !flags[i] { continue; }",
];

/// `LEN` elements are too many for registers and the cache.
const PRIVATE_ARRAYS: &[&str] = &[
    "let mut held = [0T; LEN];\nfor k in 0..d { held[(i + k) % LEN] MIX= L; }\nheld[# as usize % LEN] = $;\nHERE = held[i % LEN] MIX held[(i + 1) % LEN];",
    "let mut held = [L; LEN];\nheld[# as usize % LEN] = $;\nHERE MIX= held[# as usize % LEN];",
    "let mut held = vec![L; d + 1];\nheld[# as usize % (d + 1)] = $;\nHERE = held[i % (d + 1)];",
];

/// What stands before, in and after a `vector` loop, whose threads own `out[i * w + s + j]`.
const BEFORE_LANES: &[&str] =
    &["let first = L;", "HERE MIX= L;\nlet first = HERE;", "let first = HERE;\nHERE = L;"];
const LANES: &[&str] =
    &["0..q", "0..q", "1..q", "0..q.min(starts[i + 1] - starts[i])", "(0..q).step_by(2)"];
const IN_LANES: &[&str] = &[
    "out[i * w + s + j] MIX= first MIX $;",
    "if ? { out[i * w + s + j] = first; }",
    "let near = other_T[shuffled[i * q + j]]; out[i * w + s + j] = near MIX first;",
    "",
];
const AFTER_LANES: &[&str] =
    &["HERE MIX= out[i * w + s + q - 1];", "out[i * w + s + q / 2] = HERE;", ""];

/// The step of an unmarked loop over the row `i`, which hands `sum` and `at` on to the next.
const STEPS: &[&str] = &[
    "sum = STEP(L);",
    "if ? { continue; }\nsum = STEP($);",
    "let near = L; if near > sum { sum = near; at = j; }",
    "sum = STEP(L); out[i * w + s + j] = sum;",
    "out[i * w + s + j] MIX= L; if ? { sum MIX= L; }",
    "sum MIX= other_T[shuffled[i * q + j]]; at ^= # as usize;",
    "sum = STEP(other_T[shuffled[i * q + j]]);",
    "let mut near = other_T[shuffled[i * q + j]]; sum = STEP(near); near = L; sum MIX= near;",
    "for z in 0..2 { sum = STEP(line_T[i * w + j + z]); }",
    "out[i * w + s + j] = first MIX L; at = at.max(j ^ i);",
    "out[i * w + s + j / 2] MIX= L;",
    "let near = L; if ? && sum >= near { (sum, at) = (near, j); }",
    "sum = sum.max(L ONE_ZERO);",
    "sum = (L ONE_ZERO).min(sum); at += 1;",
];
/// Sums that a warp can add at once, and divisions that can overlap. The result is seldom a NaN.
const FLOAT_STEPS: &[&str] = &[
    "sum += L as u8 as T * 0.37;",
    "sum += (L as i8 as T - 90.0) * 1e-3;",
    "let ratio = L / L.abs().sqrt(); if ratio.is_finite() { sum = ratio - sum / 2.0; }",
    "if j != i { sum += 1.0 / ((L as u8) as T + 0.7); }",
    "if j == i { continue; }\nsum -= (L.abs().min(9.0) + 0.5).sqrt();",
    "at = at.wrapping_mul(3) ^ (1.0 / (L / L) < L.sqrt()) as usize;",
];
const UNEVEN: &str = "0..q.min(starts[i + 1] - starts[i])";

impl Generator {
    /// Fills one of the templates of this file.
    fn body(&mut self, templates: &[&str], head: &Head, ty: &'static str) -> String {
        let step = match is_float(ty) {
            true => "sum * 0.5 + ",
            false => "sum.rotate_left(1).wrapping_add",
        };
        let side = match head.place {
            place if place.starts_with("out") => place.replace("out", "side"),
            place if place.starts_with("own") => "own[i % 2]".into(),
            _ => "spare".into(),
        };
        let bits = ty[1..].parse().unwrap_or(usize::BITS);
        let template = (self.random.pick(templates).replace("HERE", head.place))
            .replace("SIDE", &side)
            .replace("OWN", "out[i * w + s + j]")
            .replace("STEP", step)
            .replace("ONE_ZERO", if is_float(ty) && !self.has_exact_zeros { "+ 0.0" } else { "" })
            .replace("LEN", &(8 * 640 / bits).to_string());
        let depth = self.random.below(2);
        self.fill(&template, ty, depth) + "\n"
    }

    /// So short that a thread takes several points.
    pub(crate) fn short(&mut self, head: &Head, ty: &'static str) -> String {
        let far = "HERE MIX= far[f + i] as T MIX far[i] as T;";
        let templates = if self.one_in(24) { &[far] } else { SHORT };
        self.body(templates, head, ty)
    }

    pub(crate) fn choice(&mut self, head: &Head, ty: &'static str) -> String {
        // Two elements of one slice cannot be borrowed at once.
        let builds = |it: &&str| !(head.place.starts_with("own") && it.contains("&mut"));
        let body = self.body(&Vec::from_iter(CHOICES.iter().copied().filter(builds)), head, ty);
        if !body.contains("spare") {
            return body;
        }
        let [before, after] = ["let mut spare = L;", "HERE MIX= spare MIX L;"];
        self.body(&[before], head, ty) + &body + &self.body(&[after], head, ty)
    }

    pub(crate) fn window(&mut self, head: &Head, ty: &'static str) -> String {
        let parts = [&["let mut sum = L;"], WINDOWS, &["HERE = sum;", "HERE MIX= sum;"]];
        parts.map(|templates| self.body(templates, head, ty)).concat()
    }

    pub(crate) fn product(&mut self, head: &Head, ty: &'static str) -> String {
        self.body(PRODUCTS, head, ty)
    }

    pub(crate) fn private_array(&mut self, head: &Head, ty: &'static str) -> String {
        self.body(PRIVATE_ARRAYS, head, ty)
    }

    /// A `vector` loop over the row `i`, with stores before it, in it and after it.
    pub(crate) fn row(&mut self, head: &Head, ty: &'static str) -> String {
        let [before, after] = [BEFORE_LANES, AFTER_LANES].map(|it| self.body(it, head, ty));
        self.follow(2);
        let (lanes, inside) = (self.random.pick(LANES), self.body(IN_LANES, head, ty));
        let reduced = self.integer_ty();
        let effect = self.effect_of(INTEGER_REDUCTIONS, reduced);
        format!(
            "{before}let mut total = {};\n#[offload(vector, {})]\nfor j in {lanes} {{\n{inside}{}\n}}\n{after}{}",
            effect.start,
            effect.clause,
            effect.update,
            self.body(&["HERE MIX= total as T MIX first;"], head, ty)
        )
    }

    /// One or two unmarked loops over the row `i`, which threads may share unasked.
    pub(crate) fn unmarked_row(&mut self, head: &Head, ty: &'static str) -> String {
        let [before, after] = [BEFORE_LANES, AFTER_LANES].map(|it| self.body(it, head, ty));
        let mut body = format!("{before}let (mut sum, mut at) = (first, 0usize);\n");
        self.follow(2);
        for _ in 0..=self.random.below(2) {
            let steps = self.random.pick(&[LANES, &[UNEVEN, UNEVEN, "(0..q).rev()"]].concat());
            body += &format!("for j in {steps} {{\n");
            // The parts of a step hand `sum` on to each other, so no pass may part them.
            for _ in 0..=usize::from(self.one_in(3)) {
                let step = if is_float(ty) && self.one_in(2) { FLOAT_STEPS } else { STEPS };
                body += &self.body(step, head, ty);
            }
            body += "}\n";
        }
        self.follow(1);
        body + &after + &self.body(&["HERE MIX= sum MIX at as T;"], head, ty)
    }

    pub(crate) fn interchanged(&mut self, head: &Head, ty: &'static str) -> String {
        self.follow(2);
        let parts = (0..=self.random.below(3)).map(|_| self.body(INTERCHANGED, head, ty));
        let body = parts.collect::<String>() + &self.body(&INTERCHANGED[1..3], head, ty);
        self.follow(1);
        body
    }

    /// A `vector` loop among other statements, which reduces into `lanes`.
    fn vector_loop(&mut self) -> String {
        let ty = self.integer_ty();
        let term = self.enclosed(|this| this.expr(ty, 1));
        let len = self.random.pick(&["i % 5", "3 + i % 40"]);
        format!(
            "let mut lanes = 3{ty};\n#[offload(vector, reduction(+: lanes))]\nfor lane in 0..{len} {{ \
             lanes = lanes.wrapping_add({term} ^ line_{ty}[lane]); }}\n"
        )
    }

    /// Random statements. The store depends on the variables in reach, so that few of them are dead.
    pub(crate) fn long(&mut self, head: &Head, ty: &'static str) -> String {
        let mut body = String::new();
        for ty in self.types.clone() {
            body += &(self.declaration(ty) + "\n");
        }
        let count = 1 + self.random.below(2);
        body += &self.statements(count, 2);
        let mut terms = vec![self.expr(ty, 2)];
        if self.one_in(14) {
            body += &self.vector_loop();
            terms.push(format!("(lanes as {ty})"));
        }
        for from in self.types.clone() {
            let place = self.place(from, true).or_else(|| self.place(from, false));
            terms.extend(place.map(|place| format!("({place} as {ty})")));
        }
        let op = if self.one_in(3) { mix(ty) } else { "" };
        format!("{body}{} {op}= {};\n", head.place, terms.join(&format!(" {} ", mix(ty))))
    }
}
