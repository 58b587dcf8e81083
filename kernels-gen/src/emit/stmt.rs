//! Statements and jumps.

use super::{
    Emitter,
    expr::{Binds, negated},
};
use crate::{
    ir::{Binary, Unary},
    program::{Expr, For, Label, Op, Origin, Stmt, VarId},
    target::MAX_STATIC_BYTES,
    types::{Scalar, Ty},
};

/// A construct that jumps can name, while its inside is written.
pub(super) struct Target {
    label: Label,
    is_loop: bool,
    /// The C++ labels for `continue` and `break`, once a `goto` needs them.
    gotos: [Option<String>; 2],
}

impl Emitter<'_> {
    fn line(&mut self, text: impl AsRef<str>) {
        self.lines.push(text.as_ref().into());
    }

    /// The lines that `write` writes, taken back out.
    fn captured(&mut self, write: impl FnOnce(&mut Self)) -> Vec<String> {
        let start = self.lines.len();
        write(self);
        self.lines.split_off(start)
    }

    fn indented(&mut self, lines: Vec<String>) {
        self.lines.extend(lines.into_iter().map(|line| format!("  {line}")));
    }

    /// Writes `head { ... }`.
    fn braces(&mut self, head: impl AsRef<str>, write: impl FnOnce(&mut Self)) {
        let inside = self.captured(write);
        self.enclose(head.as_ref(), inside);
    }

    fn enclose(&mut self, head: &str, inside: Vec<String>) {
        self.line(format!("{head} {{").trim_start());
        self.indented(inside);
        self.line("}");
    }

    /// Writes a loop under `head`, or a plain block if there is none, that jumps can name by `label`.
    fn target(&mut self, label: Label, head: Option<&str>, write: impl FnOnce(&mut Self)) {
        self.targets.push(Target { label, is_loop: head.is_some(), gotos: [None, None] });
        let inside = self.captured(write);
        self.close_target(head, inside);
    }

    fn close_target(&mut self, head: Option<&str>, inside: Vec<String>) {
        let [next, done] = self.targets.pop().map(|target| target.gotos).unwrap_or_default();
        match (head, next) {
            // A `goto` may leave declarations behind, but not pass them.
            (Some(head), Some(next)) => self.braces(head, |this| {
                this.enclose("", inside);
                this.line(format!("{next}:;"));
            }),
            (_, next) => {
                self.enclose(head.unwrap_or_default(), inside);
                self.lines.extend(next.map(|next| format!("{next}:;")));
            }
        }
        self.lines.extend(done.map(|done| format!("{done}:;")));
    }

    /// The statement that continues or breaks `label`. With no such target, that ends the thread.
    fn jump(&mut self, label: Label, breaks: bool) -> String {
        let Some(at) = self.targets.iter().rposition(|target| target.label == label) else {
            return "return;".into();
        };
        if self.targets.iter().rposition(|target| target.is_loop) == Some(at) {
            return if breaks { "break;" } else { "continue;" }.into();
        }
        let name = self.targets[at].gotos[usize::from(breaks)]
            .get_or_insert_with(|| self.names.fresh(if breaks { "done" } else { "next" }));
        format!("goto {name};")
    }

    fn declare(&mut self, var: VarId, value: Option<String>) {
        let declared = &self.program.vars[var];
        let (ty, name) = (self.variable_type(var), self.var(var));
        let line = match (&declared.origin, &declared.ty, value) {
            (Origin::Shared, of, _) if of.size() as u64 > MAX_STATIC_BYTES => {
                format!("{ty}& {name} = *({ty}*)shared_pool;")
            }
            (Origin::Shared, ..) => format!("__shared__ __align__(16) {ty} {name};"),
            (Origin::Interleaved(words), Ty::Array(element, _), _) => {
                let (ty, threads) = (self.ty(element), self.variant.schedule.threads as usize);
                let first = format!(
                    "({ty}*)(shared_pool + {}) + threadIdx.x + blockDim.x * threadIdx.y",
                    words * threads
                );
                format!("const rs::Interleaved<{ty}, {threads}> {name}{{{first}}};")
            }
            (_, _, None) => format!("{ty} {name};"),
            (_, _, Some(value)) if self.array_at(var).is_some() => {
                format!("{ty} const {name} = ({ty}){value};")
            }
            (_, _, Some(value)) => {
                format!("{}{ty} {name} = {value};", if declared.mutable { "" } else { "const " })
            }
        };
        self.line(line);
    }

    pub(super) fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let(var, value) => {
                let value = value.as_ref().map(|value| self.initialiser(value));
                self.declare(*var, value);
            }
            Stmt::Assign(place, value) => self.assign(place, value),
            Stmt::If(_, then, otherwise) if then.is_empty() && otherwise.is_empty() => {}
            Stmt::If(condition, then, otherwise) if then.is_empty() => {
                self.branch("if", &condition.negated(), otherwise, then)
            }
            Stmt::If(condition, then, otherwise) => self.branch("if", condition, then, otherwise),
            Stmt::For(it) => self.counted(it),
            Stmt::Loop(label, body) => match &body[..] {
                [Stmt::If(ends, then, otherwise), rest @ ..]
                    if otherwise.is_empty()
                        && matches!(then[..], [Stmt::Break(to)] if to == *label) =>
                {
                    let head = format!("while ({})", self.expr(&ends.negated()));
                    self.target(*label, Some(&head), |this| this.block(rest));
                }
                _ => self.target(*label, Some("while (true)"), |this| this.block(body)),
            },
            Stmt::Block(label, body) => self.target(*label, None, |this| this.block(body)),
            Stmt::Break(label) | Stmt::Continue(label) => {
                let jump = self.jump(*label, matches!(stmt, Stmt::Break(_)));
                self.line(jump);
            }
            Stmt::Atomic { op, place, value, old } => self.atomic(*op, place, value, *old),
            Stmt::Run(effect) => {
                let call = self.expr(effect);
                self.line(call + ";");
            }
            Stmt::Comment(text) => self.line(format!("// {}", super::names::comment(text))),
            Stmt::Check(..) | Stmt::Push(..) | Stmt::Lend(..) => {
                unreachable!("the passes have lowered it")
            }
        }
    }

    fn counted(&mut self, it: &For) {
        let (var, start, end) =
            (self.var(it.var), self.expr(&it.start), self.operand(&it.end, Binds::Sum, true));
        let step =
            it.step.as_ref().map_or(format!("++{var}"), |by| format!("{var} += {}", self.expr(by)));
        self.lines.extend(it.unroll.map(|steps| format!("#pragma unroll {steps}")));
        let head = format!("for ({} {var} = {start}; {var} < {end}; {step})", it.start.ty);
        self.target(it.label, Some(&head), |this| this.block(&it.body));
    }

    fn assign(&mut self, place: &Expr, value: &Expr) {
        let compound = match value.op {
            Op::Binary(op)
                if value.args[0] == *place
                    && negated(value).is_none()
                    && place.ty.scalar().is_some()
                    && !op.is_comparison()
                    && !matches!(op, Binary::And | Binary::Or) =>
            {
                Some(op).filter(|&op| Self::is_native(op, &value.args))
            }
            _ => None,
        };
        let text = match compound {
            Some(op) => {
                format!("{} {}= {};", self.place(place), op.symbol(), self.expr(&value.args[1]))
            }
            None => format!("{} = {};", self.place(place), self.expr(value)),
        };
        self.line(text);
    }

    fn branch(&mut self, keyword: &str, condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) {
        let head = format!("{keyword} ({})", self.expr(condition));
        if let ([Stmt::Break(_) | Stmt::Continue(_)], [], "if") = (then, otherwise, keyword) {
            let jump = self.captured(|this| this.block(then)).concat();
            return self.line(format!("{head} {jump}"));
        }
        self.braces(head, |this| this.block(then));
        if !otherwise.is_empty() {
            self.lines.pop();
        }
        match otherwise {
            [] => {}
            [Stmt::If(condition, then, otherwise)] if !then.is_empty() => {
                self.branch("} else if", condition, then, otherwise)
            }
            _ => self.braces("} else", |this| this.block(otherwise)),
        }
    }

    fn atomic_call(&self, op: Binary, scalar: Scalar, at: &str, value: &str) -> String {
        let name = format!("{op:?}").replace("Bit", "");
        let extremum = matches!(op, Binary::Min | Binary::Max);
        match scalar {
            Scalar::F32 if op == Binary::Add && !self.program.fast_math => {
                format!("rs::add_atomically(&{at}, {value})")
            }
            _ if scalar.size() < 4 || scalar.is_float() && extremum => format!(
                "rs::update<rs::{}, {}>(&{at}, {value})",
                name.replace("Add", "Sum"),
                scalar.name()
            ),
            _ => {
                let native =
                    if extremum || scalar.is_float() { scalar } else { scalar.unsigned() }.name();
                format!("atomic{name}(({native}*)&{at}, {native}({value}))")
            }
        }
    }

    fn atomic(&mut self, op: Binary, place: &Expr, value: &Expr, old: Option<VarId>) {
        let (op, value) = if op == Binary::Sub {
            (Binary::Add, value.unary(Unary::Neg))
        } else {
            (op, value.clone())
        };
        let (scalar, at) = (place.scalar(), self.place(place));
        let call = if op.is_comparison() {
            let [bound, new] = [0, 1].map(|at| self.expr(&value.element(&Expr::usize(at))));
            let [less, equal, greater] = ['<', '=', '>'].map(|it| op.symbol().contains(it));
            format!(
                "rs::store_if<{less}, {equal}, {greater}, {}>(&{at}, {bound}, {new})",
                scalar.name()
            )
        } else {
            let value = self.expr(&value);
            self.atomic_call(op, scalar, &at, &value)
        };
        match old {
            Some(old) => self.declare(old, Some(call)),
            None => self.line(call + ";"),
        }
    }
}
