//! A loop that stores the values of many expressions, each on all pairs of edge values.
//!
//! They share a loop because a loop costs far more to build and to compile than an expression does.

use crate::{Form, Generator, Program, Variable, operations::TRANSCENDENTAL};

/// How many expressions each of the loop's types has.
const EXACT: [usize; 3] = [7, 6, 5];
/// How many more end in a function such as `exp`.
const CLOSE: usize = 2;

impl Generator {
    fn formula(&mut self, ty: &'static str) -> String {
        match self.random.below(8) {
            0 | 1 => self.chain(ty),
            2 | 3 => self.arithmetic(ty, 1),
            4 => self.fill("if ? { $ } else { $ }", ty, 0),
            _ => self.arithmetic(ty, 0),
        }
    }

    pub(crate) fn formulas(&mut self) -> Program {
        let (mut before, mut body, mut after) = (String::new(), String::new(), String::new());
        for (set, ty) in self.types.clone().into_iter().enumerate() {
            before += &format!("let set{set} = case.{ty}s.operands({set});\n");
            for (letter, at) in [("a", "i"), ("b", "i + n"), ("c", "i + 2 * n")] {
                let name = format!("{letter}{set}");
                body += &format!("let {name} = set{set}[{at}];\n");
                self.scope.push(Variable { name, ty, form: Form::Scalar, mutable: false });
            }
        }
        let outputs = ["first", "second", "floats", "close"].into_iter();
        for (at, (name, count)) in outputs.zip(EXACT.into_iter().chain([CLOSE])).enumerate() {
            let (ty, is_close) = (self.types[at.min(2)], at == EXACT.len());
            before += &format!("let mut {name} = vec![[0{ty}; {count}]; n];\n");
            body += &format!("{name}[i] = [\n");
            for place in 0..count {
                let value = match is_close {
                    true => self.one_of(TRANSCENDENTAL, ty, 0),
                    false => self.formula(ty),
                };
                body += &format!("/* {place} */ {value},\n");
            }
            body += "];\n";
            let keep = if is_close { "keep_close" } else { "keep_rows" };
            after += &format!("kept.{keep}({name:?}, &{name});\n");
        }
        Program {
            expressions: EXACT.iter().sum::<usize>() + CLOSE,
            text: format!("{before}#[offload]\nfor i in 0..n {{\n{body}}}\n{after}"),
            space: "Operands",
            growth: 0,
        }
    }
}
