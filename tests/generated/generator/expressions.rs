//! Builds expressions from the templates in `operations`.

use crate::{Form, Generator, INTEGERS, operations::*};

pub(crate) fn is_float(ty: &str) -> bool {
    ty.starts_with('f')
}

/// The type that `W` stands for in a template.
fn twin(ty: &str) -> String {
    format!("{}{}", if ty.starts_with('u') { 'i' } else { 'u' }, &ty[1..])
}

/// The operator that joins values of a type, never overflows and loses little.
pub(crate) fn mix(ty: &str) -> &'static str {
    if is_float(ty) { "+" } else { "^" }
}

impl Generator {
    fn literal(&mut self, ty: &'static str) -> String {
        let choices: &[&str] = match ty.as_bytes()[0] {
            b'f' => &["0.0T", "(-0.0T)", "0.1T", "(-2.5T)", "3T", "1e-3T", "T::INFINITY", "T::NAN"],
            b'i' => &["0T", "1T", "(-1T)", "(-100T)", "37T", "T::MIN", "T::MAX"],
            _ => &["0T", "1T", "2T", "200T", "37T", "T::MAX"],
        };
        self.one_of(choices, ty, 0)
    }

    /// An element of an input, or a variable in a loop that has loaded all its operands.
    fn load(&mut self, ty: &'static str) -> String {
        if self.loads.is_empty() {
            return self.place(ty, false).expect("each type has operands");
        }
        self.one_of(&self.loads.clone(), ty, 0)
    }

    /// A variable, or a part of one.
    pub(crate) fn place(&mut self, ty: &'static str, mutable: bool) -> Option<String> {
        let forms = [Form::Scalar, Form::Array, Form::Vector, Form::Pair];
        let found = self
            .variable(|it| it.ty == ty && forms.contains(&it.form) && (it.mutable || !mutable))?;
        Some(match found.form {
            Form::Array | Form::Vector => {
                format!("{}[{}]", found.name, self.random.pick(&["0", "2", "i % 3", "(i / 2) % 3"]))
            }
            Form::Pair => format!("{}.{}", found.name, self.random.pick(&["first", "second"])),
            _ => found.name,
        })
    }

    fn leaf(&mut self, ty: &'static str) -> String {
        match self.random.below(10) {
            0 if self.one_in(4) => self.macro_operand(ty),
            0 => self.literal(ty),
            _ if !self.types.contains(&ty) => {
                let from = self.integer_ty();
                format!("({} as {ty})", self.leaf(from))
            }
            _ if self.loads.is_empty() => self.load(ty),
            1 => format!("scalar_{ty}"),
            2 => format!("(i as {ty})"),
            3..6 => self.load(ty),
            _ => self.place(ty, false).unwrap_or_else(|| self.load(ty)),
        }
    }

    pub(crate) fn condition(&mut self, depth: usize) -> String {
        let (ty, below) = (self.ty(), depth.saturating_sub(1));
        match self.random.below(if depth == 0 { 3 } else { 6 }) {
            0 if is_float(ty) => self.one_of(FLOAT_TESTS, ty, below),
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

    /// Fills a template's places with operands up to `depth` deep.
    pub(crate) fn fill(&mut self, template: &str, ty: &'static str, depth: usize) -> String {
        let (template, mut text) = (template.replace("MIX", mix(ty)), String::new());
        for (at, char) in template.char_indices() {
            let in_word = template[..at].ends_with(char::is_uppercase)
                || template[at + 1..].starts_with(char::is_alphabetic);
            match char {
                '$' => text += &self.expr(ty, depth),
                '#' if !template[at..].starts_with("#[") => text += &self.expr("u32", 0),
                '?' => text += &self.condition(depth),
                '~' if self.has_exact_zeros => {}
                '~' => text += " + 0.0",
                'T' if !in_word => text += ty,
                'W' if !in_word => text += &twin(ty),
                'L' if !in_word => text += &self.load(ty),
                _ => text.push(char),
            }
        }
        text
    }

    pub(crate) fn one_of(&mut self, templates: &[&str], ty: &'static str, depth: usize) -> String {
        let template = self.random.pick(templates);
        self.fill(template, ty, depth)
    }

    /// The template of an operator or a built-in method.
    fn operation(&mut self, ty: &str) -> String {
        let templates = match self.random.below(12) {
            _ if is_float(ty) => FLOAT,
            0..3 => {
                let forms = [
                    "$.wrapping_@",
                    "$.wrapping_@",
                    "$.checked_@.unwrap_or($)",
                    "({ let (low, over) = $.overflowing_@; low ^ over as T })",
                ];
                return self.random.pick(&forms).replace('@', self.random.pick(IN_THREE_FORMS));
            }
            3 | 4 if ty.starts_with('i') => SIGNED,
            3 | 4 => UNSIGNED,
            5 | 6 if self.wraps => OVERFLOWING,
            _ => INTEGER,
        };
        self.random.pick(templates).into()
    }

    /// An operator, a method or a cast, whose operands are up to `depth` deep.
    pub(crate) fn arithmetic(&mut self, ty: &'static str, depth: usize) -> String {
        if self.one_in(8) {
            let from = self.ty();
            let through = if self.one_in(2) { self.random.pick(&INTEGERS) } else { from };
            return format!("({} as {through} as {ty})", self.expr(from, depth));
        }
        let template = self.operation(ty);
        self.fill(&template, ty, depth)
    }

    /// A few steps of `min`, `max`, negation, `abs` and their like, at times in another width.
    pub(crate) fn chain(&mut self, ty: &'static str) -> String {
        let (mut chain, mut current) = (self.leaf(ty), ty);
        for _ in 0..2 + self.random.below(3) {
            if !is_float(ty) && self.one_in(6) {
                current = self.random.pick(&INTEGERS);
                chain = format!("({chain} as {current})");
            }
            let steps = match current.as_bytes()[0] {
                b'f' => FLOAT_STEPS,
                b'i' if self.one_in(4) => SIGNED_STEPS,
                _ => INTEGER_STEPS,
            };
            chain = self.one_of(steps, current, 0).replace('@', &chain);
        }
        if current == ty { chain } else { format!("({chain} as {ty})") }
    }

    pub(crate) fn expr(&mut self, ty: &'static str, depth: usize) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        let below = self.random.below(depth);
        match self.random.below(12) {
            _ if self.loads.is_empty() => self.arithmetic(ty, below),
            0 | 1 => self.one_of(ANY, ty, below),
            4..7 => self.subtle_expr(ty, below),
            2 | 3 if let Some(text) = self.with_variables(ty, below) => text,
            _ => self.arithmetic(ty, below),
        }
    }

    /// An expression that changes a variable, so that the order of evaluation shows, or takes one apart.
    fn with_variables(&mut self, ty: &'static str, depth: usize) -> Option<String> {
        let found = self.variable(|it| it.ty == ty && (it.mutable || it.form != Form::Scalar))?;
        let (name, value) = (found.name, self.expr(ty, depth));
        Some(match found.form {
            Form::Closure => format!("{name}({value})"),
            Form::Option if self.one_in(2) => format!("{name}.unwrap_or({value})"),
            Form::Option => format!("(if let Some(held) = {name} {{ held }} else {{ {value} }})"),
            Form::Array | Form::Vector if self.one_in(2) => {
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
