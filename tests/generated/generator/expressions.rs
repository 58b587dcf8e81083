//! Expressions that never panic, and whose bits Rust defines.

use crate::{Form, Generator, INTEGERS};

pub(crate) fn is_float(ty: &str) -> bool {
    ty.starts_with('f')
}

/// In a template, `$` is an operand of the result's type, `#` a `u32`, `?` a condition and `T` the type.
const INTEGER: [&str; 26] = [
    "$.wrapping_add($)",
    "$.wrapping_sub($)",
    "$.wrapping_mul($)",
    "$.wrapping_neg()",
    "$.saturating_add($)",
    "$.saturating_sub($)",
    "$.saturating_mul($)",
    "$.checked_add($).unwrap_or($)",
    "$.checked_div($).map_or(7, |q| q ^ 1)",
    "$.min($)",
    "$.max($)",
    "$.rotate_left(#)",
    "$.wrapping_shl(#)",
    "($ & $)",
    "($ | $)",
    "($ ^ $)",
    "(!$)",
    "($ >> (# & 7))",
    "($ << 3)",
    "($ / (($ & 31) + 1))",
    "($ % 7)",
    "$.rem_euclid(5)",
    "(($ & 15) * 3 + ($ & 7))",
    "($.abs_diff($) as T)",
    "($.leading_zeros() as T)",
    "(? as T)",
];

const OVERFLOWING: [&str; 6] =
    ["($ + $)", "($ - $)", "($ * $)", "($ << #)", "($ >> #)", "($ * 77 - 100)"];

/// Rust leaves open which zero `min` and `max` give, and adding zero hides it.
const FLOAT: [&str; 19] = [
    "($ + $)",
    "($ - $)",
    "($ * $)",
    "($ * $ + $)",
    "($ - ($ - $))",
    "($ / $)",
    "($ % $)",
    "(-$)",
    "($ * 0.1)",
    "(1.0 - $)",
    "($.min($) + 0.0)",
    "($.max($) + 0.0)",
    "$.abs().sqrt()",
    "$.floor()",
    "$.round()",
    "$.clamp(-2.5, 40.0)",
    "$.mul_add($, $)",
    "(Complex::new($, $) * Complex::new($, 0.5)).im",
    "(Complex::new($, 1.0) / $).norm_sqr()",
];

const ANY: [&str; 12] = [
    "(if ? { $ } else { $ })",
    "(match # % 5 { 0 => $, 1 | 3 => $, _ => $ })",
    "[$, $, $][(# % 3) as usize]",
    "($, $).1",
    "first_if(?, $, $)",
    "Pair { first: $, tag: 1, second: $ }.swapped().first",
    "?.then_some($).unwrap_or($)",
    "[if ? { ($, 1u8) } else { ($, 2) }, ($, 3)][i % 2].0",
    "({ let two = [$, $]; (if ? { &given.Ts.line[i..] } else { &two[..] })[1] })",
    "[$, $, $].into_iter().filter(|&it| it > 1 as T).chain([$]).nth(i % 2).unwrap_or($)",
    "given.Ts.line[i..i + 4].iter().copied().take_while(|&it| it != 2 as T).last().unwrap_or($)",
    "({ let mut both = ($, $); *(if i % 3 == 0 { &mut both.0 } else { &mut both.1 }) = 1 as T; both.0 })",
];

impl Generator {
    fn literal(&mut self, ty: &str) -> String {
        let choices: &[&str] = match ty.as_bytes()[0] {
            b'f' => &["0.0T", "(-0.0T)", "0.1T", "(-2.5T)", "3T", "1e-3T", "T::∞", "T::NAN"],
            b'i' => &["0T", "1T", "(-1T)", "(-100T)", "37T", "T::MIN", "T::MAX"],
            _ => &["0T", "1T", "2T", "200T", "37T", "T::MAX"],
        };
        self.random.pick(choices).replace('T', ty).replace('∞', "INFINITY")
    }

    fn load(&mut self, ty: &str) -> String {
        let rank = self.random.below(3);
        let rank = if self.subscripts[rank].is_empty() { 0 } else { rank };
        let subscript = self.random.pick(&self.subscripts[rank]);
        format!("given.{ty}s.{}[{subscript}]", ["line", "plane", "cube"][rank])
    }

    /// A variable, or a part of one.
    pub(crate) fn place(&mut self, ty: &'static str, mutable: bool) -> Option<String> {
        let forms = [Form::Scalar, Form::Array, Form::Pair];
        let found = self
            .variable(|it| it.ty == ty && forms.contains(&it.form) && (it.mutable || !mutable))?;
        Some(match found.form {
            Form::Array => {
                format!("{}[{}]", found.name, self.random.pick(&["0", "2", "i % 3", "(i / 2) % 3"]))
            }
            Form::Pair => format!("{}.{}", found.name, self.random.pick(&["first", "second"])),
            _ => found.name.into(),
        })
    }

    fn leaf(&mut self, ty: &'static str) -> String {
        match self.random.below(10) {
            0 => self.literal(ty),
            1 => format!("given.{ty}s.scalar"),
            2 => format!("(i as {ty})"),
            3..6 => self.load(ty),
            _ => self.place(ty, false).unwrap_or_else(|| self.load(ty)),
        }
    }

    pub(crate) fn condition(&mut self, depth: usize) -> String {
        let (ty, below) = (self.ty(), depth.saturating_sub(1));
        match self.random.below(if depth == 0 { 3 } else { 6 }) {
            0 => format!("(i % {} != 1)", 2 + self.random.below(4)),
            1 | 2 => {
                let relation = self.random.pick(&["<", "<=", ">", ">=", "==", "!="]);
                format!("({} {relation} {})", self.expr(ty, below), self.expr(ty, below))
            }
            3 => format!("(!{})", self.condition(below)),
            _ => {
                let op = self.random.pick(&["&&", "||", "&&", "||", "&", "^", "=="]);
                format!("({} {op} {})", self.condition(below), self.condition(below))
            }
        }
    }

    fn fill(&mut self, template: &str, ty: &'static str, depth: usize) -> String {
        let mut text = String::new();
        for char in template.chars() {
            match char {
                '$' => text += &self.expr(ty, depth),
                '#' => text += &self.expr("u32", 0),
                '?' => text += &self.condition(depth),
                'T' => text += ty,
                _ => text.push(char),
            }
        }
        text
    }

    pub(crate) fn expr(&mut self, ty: &'static str, depth: usize) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        let below = self.random.below(depth);
        let template = match self.random.below(12) {
            0 => {
                let from = if self.one_in(3) { self.random.pick(&INTEGERS) } else { self.ty() };
                return format!("({} as {ty})", self.expr(from, depth - 1));
            }
            1 | 2 => self.random.pick(&ANY),
            3 | 4 if let Some(text) = self.with_variables(ty, below) => return text,
            _ if is_float(ty) => self.random.pick(&FLOAT),
            _ if self.wraps && self.one_in(2) => self.random.pick(&OVERFLOWING),
            _ => self.random.pick(&INTEGER),
        };
        self.fill(template, ty, below)
    }

    /// An expression that changes a variable, so that the order of evaluation shows, or takes one apart.
    fn with_variables(&mut self, ty: &'static str, depth: usize) -> Option<String> {
        let found = self.variable(|it| it.ty == ty && (it.mutable || it.form != Form::Scalar))?;
        let (name, value) = (found.name, self.expr(ty, depth));
        Some(match found.form {
            Form::Closure => format!("{name}({value})"),
            Form::Option if self.one_in(2) => format!("{name}.unwrap_or({value})"),
            Form::Option => format!("(if let Some(held) = {name} {{ held }} else {{ {value} }})"),
            Form::Array if self.one_in(2) => {
                format!("({{ let start = {value}; largest(&{name}[1..], start) }})")
            }
            _ => {
                let place = self.place(ty, true)?;
                let change = match self.random.below(2) {
                    0 => format!("exchange({value}, &mut {place})"),
                    _ => format!("({{ {place} = {value}; {} }})", self.leaf(ty)),
                };
                let op = if is_float(ty) { "-" } else { "^" };
                format!("({place} {op} {change} {op} {place})")
            }
        })
    }
}
