//! Joins a head, a body and clauses into a nest.

use crate::{
    Generator, Program,
    expressions::mix,
    heads::{BOXES, CUBES, Head, LINES, LOADS, PLANES, ROW},
};
use Body::*;

#[derive(Clone, Copy, PartialEq)]
enum Body {
    Short,
    Choice,
    Window,
    Product,
    PrivateArray,
    Row,
    UnmarkedRow,
    Interchanged,
    Long,
}

/// Nests take these in turn, so that a few seeds have them all.
const BODIES: [Body; 18] = [
    Short,
    Long,
    Choice,
    Short,
    Window,
    UnmarkedRow,
    Short,
    Long,
    Row,
    Short,
    Choice,
    Product,
    Short,
    Long,
    Short,
    PrivateArray,
    UnmarkedRow,
    Interchanged,
];

const BLOCKS: [&str; 8] = ["1", "7", "33", "96", "1000", "(5, 3)", "(32, 4)", "(3, 5, 7)"];

impl Generator {
    /// Chooses the loads for a body in which this many indices are in reach.
    pub(crate) fn follow(&mut self, indices: usize) {
        self.loads = self.random.pick(LOADS[indices - 1]).into();
    }

    fn head(&mut self, body: Body) -> Head {
        match body {
            Row | UnmarkedRow | Interchanged => ROW,
            Product if self.one_in(3) => self.random.pick(PLANES),
            Window | Product => self.random.pick(BOXES),
            _ => self.random.pick(&[LINES, BOXES, PLANES, CUBES].concat()),
        }
    }

    /// The nest that is the `count`th of all seeds.
    pub(crate) fn nest(&mut self, count: u64) -> Program {
        let kind = BODIES[count as usize % BODIES.len()];
        let (head, ty) = (self.head(kind), self.ty());
        let depth = head.loops.matches("for ").count();
        self.follow(head.indices);
        let mut body = String::new();
        if kind != Product && self.one_in(8) {
            body += &self.fill("if ? { continue; }\n", ty, 0);
        }
        let write = match kind {
            Short => Self::short,
            Choice => Self::choice,
            Window => Self::window,
            Product => Self::product,
            PrivateArray => Self::private_array,
            Row => Self::row,
            UnmarkedRow => Self::unmarked_row,
            Interchanged => Self::interchanged,
            Long => Self::long,
        };
        body += &write(self, &head, ty);

        let (mut before, mut after) = (String::new(), String::new());
        for name in ["out", "side"].into_iter().take(1 + usize::from(body.contains("side["))) {
            before += &format!("let mut {name} = case.{ty}s.{};\n", head.out);
            let is_flat = head.out.starts_with("out_line");
            let memory = if is_flat { "" } else { ".into_raw_vec_and_offset().0" };
            after += &format!("kept.keep({name:?}, &{name}{memory});\n");
        }
        let mut clauses = vec![format!("collapse = {}", head.collapse)];
        if matches!(kind, Short | Choice | Window | UnmarkedRow | Long) && self.random.below(5) < 2
        {
            let effect = self.effect(depth > head.collapse);
            before += &format!("let mut total = {};\n", effect.start);
            after += &format!("kept.keep(\"total\", {});\n", effect.numbers());
            body += &format!("{}\n", effect.update);
            if effect.clause.starts_with("scan") {
                body += &format!("{} {}= scanned as {ty};\n", head.place, mix(ty));
            }
            clauses.push(effect.clause.into());
        }
        if self.one_in(if kind == Long { 3 } else { 8 }) {
            clauses.push(format!("block = {}", self.random.pick(&BLOCKS)));
        }

        let (space, growth) = match kind {
            Product => ("Product", self.random.pick(&[1, 1, 1, 1, 1, 1, 2, 4])),
            _ => (["Plane", "Plane", "Cube"][head.indices - 1], head.growth),
        };
        let loops = head.loops.replace("BYTES", if self.wraps { "256" } else { "255" });
        let (clauses, ends) = (clauses.join(", "), "}".repeat(depth));
        Program {
            expressions: 0,
            text: format!("{before}#[offload({clauses})]\n{loops}\n{body}{ends}\n{after}"),
            space,
            growth: if kind == Long { 0 } else { growth },
        }
    }
}
