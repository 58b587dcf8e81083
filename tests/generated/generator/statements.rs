//! Statements on an iteration's own variables.

use crate::{Form, Generator, expressions::is_float};

impl Generator {
    pub(crate) fn statements(&mut self, count: usize, depth: usize) -> String {
        (0..count).map(|_| self.statement(depth) + "\n").collect()
    }

    pub(crate) fn block(&mut self, depth: usize) -> String {
        let (count, ty) = (self.random.below(2), self.ty());
        self.scoped(|this| {
            format!("{{\n{}{}\n}}", this.statements(count, depth), this.assignment(ty))
        })
    }

    pub(crate) fn declaration(&mut self, ty: &'static str) -> String {
        let (value, mutable) = (self.expr(ty, 1), !self.one_in(4));
        let (form, value) = match self.random.below(12) {
            0 => (Form::Array, format!("[{value}; 3]")),
            1 => (Form::Array, format!("[{value}, {}, {}]", self.expr(ty, 0), self.expr(ty, 0))),
            // A `cfg` among the arguments of a macro is refused.
            2 if !value.contains("#[") => (Form::Vector, format!("vec![{value}; three]")),
            3 => (
                Form::Pair,
                format!("Pair {{ second: {value}, tag: 0, first: {} }}", self.expr(ty, 1)),
            ),
            4 => (
                Form::Option,
                format!("if {} {{ Some({value}) }} else {{ None }}", self.condition(0)),
            ),
            choice @ (5 | 6) => {
                let write = |this: &mut Self| {
                    let parameter = this.declare(ty, Form::Scalar, false);
                    format!("|{parameter}: {ty}| {}", this.expr(ty, 2))
                };
                let closure = match choice {
                    5 => self.enclosed(write),
                    _ => format!("move {}", self.moved(write)),
                };
                return format!("let {} = {closure};", self.declare(ty, Form::Closure, false));
            }
            _ => (Form::Scalar, value),
        };
        let name = self.declare(ty, form, mutable);
        format!("let {}{name} = {value};", if mutable { "mut " } else { "" })
    }

    fn assignment(&mut self, ty: &'static str) -> String {
        let Some(place) = self.place(ty, true) else { return self.declaration(ty) };
        let ops: &[&str] =
            if is_float(ty) { &["=", "+=", "-=", "*="] } else { &["=", "=", "^=", "|="] };
        format!("{place} {} {};", self.random.pick(ops), self.expr(ty, 2))
    }

    fn inner_loop(&mut self, depth: usize) -> String {
        let label = format!("'l{}", self.labels.len());
        self.labels.push(label.clone());
        let text = self.scoped(|this| {
            if this.one_in(4) {
                let (holds, body) = (this.condition(0), this.block(depth));
                let head = format!("while fuel > 0 && {holds}");
                return format!("let mut fuel = 3; {label}: {head} {{ fuel -= 1; {body} }}");
            }
            let ty = this.integer_ty();
            let heads = [
                "0..3T",
                "(1..=4T).rev()",
                "(0..$ & 7).step_by(3)",
                "$ & 3..4",
                "T::MAX - 1..=T::MAX",
            ];
            let head = this.one_of(&heads, ty, 0);
            let counter = this.declare(ty, Form::Scalar, false);
            format!("{label}: for {counter} in {head} {}", this.block(depth))
        });
        self.labels.pop();
        text
    }

    fn statement(&mut self, depth: usize) -> String {
        let ty = self.ty();
        match self.random.below(if depth == 0 { 6 } else { 13 }) {
            0 => self.declaration(ty),
            1 | 2 if !self.labels.is_empty() => {
                let jump = self.random.pick(&["break", "continue"]);
                let label = self.random.pick(&self.labels);
                format!("if {} {{ {jump} {label}; }}", self.condition(1))
            }
            1..6 => self.assignment(ty),
            6 => format!("if {} {}", self.condition(1), self.block(depth - 1)),
            7 => format!(
                "if {} {} else {}",
                self.condition(1),
                self.block(depth - 1),
                self.block(depth - 1)
            ),
            8 => {
                let guard = self.enclosed(|this| this.condition(0));
                let [first, second] = [(); 2].map(|()| self.block(depth - 1));
                let bound = "match kinds[i] { Kind::Scaled(by) if by > 0 &&";
                format!(
                    "{bound} {guard} => {first} Kind::Empty | Kind::Span {{ low: 0..=99, .. }} => {second} _ => {{}} }}"
                )
            }
            9 | 10 => self.configured(depth - 1),
            _ => self.inner_loop(depth - 1),
        }
    }
}
