//! Statements and jumps.

use super::Emitter;
use crate::{
    ir::{Binary, Unary},
    program::{Expr, Label, Op, Stmt, VarId},
    schedule::Extra,
    types::{Scalar, Ty},
};

/// A construct that jumps can name, while its inside is written.
pub(super) struct Target {
    label: Label,
    is_loop: bool,
    /// The C++ labels for `continue` and `break`, once a `goto` needs them.
    gotos: [Option<String>; 2],
}

impl Emitter {
    pub(super) fn line(&mut self, text: impl AsRef<str>) {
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
    pub(super) fn braces(&mut self, head: impl AsRef<str>, write: impl FnOnce(&mut Self)) {
        let inside = self.captured(write);
        self.enclose(head.as_ref(), inside);
    }

    fn enclose(&mut self, head: &str, inside: Vec<String>) {
        self.line(format!("{head} {{").trim_start());
        self.indented(inside);
        self.line("}");
    }

    /// Writes a loop under `head`, or a plain block if there is none, that jumps can name by `label`.
    pub(super) fn target(
        &mut self,
        label: Label,
        head: Option<&str>,
        write: impl FnOnce(&mut Self),
    ) {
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
    pub(super) fn jump(&mut self, label: Label, breaks: bool) -> String {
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

    /// Ends the iteration unless `holds`.
    pub(super) fn require(&mut self, holds: &Expr) {
        let (fails, leave) =
            (self.expr(&holds.negated()), self.jump(self.program.nest.label, false));
        self.line(format!("if ({fails}) {leave}"));
    }

    pub(super) fn declare(&mut self, var: VarId, value: &str) {
        let declared = self.program.vars[var].clone();
        let (ty, name) = (self.ty(&declared.ty), self.var(var));
        self.line(format!(
            "{}{ty} {name} = {value};",
            if declared.mutable { "" } else { "const " }
        ));
    }

    pub(super) fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    /// Whether every thread of a warp runs the current statement, for one iteration.
    fn is_replicated(&self) -> bool {
        self.lane.is_some() && self.vector_loop.is_none()
    }

    /// Writes an effect that must happen once for an iteration. Around a store, the warp waits.
    fn once(&mut self, text: String, stores: bool) {
        match self.lane.clone().filter(|_| self.is_replicated()) {
            Some(lane) if stores => self.lines.extend([
                "__syncwarp();".into(),
                format!("if ({lane} == 0) {text}"),
                "__syncwarp();".into(),
            ]),
            Some(lane) => self.line(format!("if ({lane} == 0) {text}")),
            None => self.line(text),
        }
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let(var, value) if self.variant.in_shared.contains(var) => {
                self.shared_array(*var, value.as_ref())
            }
            Stmt::Let(var, Some(value)) => {
                let value = self.expr(value);
                self.declare(*var, &value);
            }
            Stmt::Let(var, None) => {
                let ty = self.program.vars[*var].ty.clone();
                let line = format!("{} {};", self.ty(&ty), self.var(*var));
                self.line(line);
            }
            Stmt::Assign(place, value) => self.assign(place, value),
            Stmt::Check(id, holds, values) => self.check(*id, holds, values),
            Stmt::If(condition, then, otherwise) if then.is_empty() => {
                self.branch("if", &condition.negated(), otherwise, then)
            }
            Stmt::If(condition, then, otherwise) => self.branch("if", condition, then, otherwise),
            Stmt::For(it) if it.vector.is_some() && self.lane.is_some() => self.vector(it),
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
            Stmt::Push(vector, nth, value) => {
                let (records, pushed, pushes) = (
                    self.extra(Extra::Records(*vector)),
                    self.extra(Extra::Pushed(*vector)),
                    self.program.appends[*vector].pushes,
                );
                let order = if pushes == 1 {
                    self.position.clone()
                } else {
                    format!("{} * {pushes} + {nth}", self.position)
                };
                let push = format!(
                    "{records}[atomicAdd({pushed}, 1ull)] = {{{order}, {}}};",
                    self.item(value)
                );
                self.once(push, false);
            }
            Stmt::Comment(routine) => self.line(format!("// {}", super::names::ascii(routine))),
            Stmt::Lend(..) => {}
        }
    }

    fn shared_array(&mut self, var: VarId, value: Option<&Expr>) {
        let Ty::Array(element, len) = self.program.vars[var].ty.clone() else { return };
        let before = self
            .variant
            .in_shared
            .iter()
            .take_while(|other| **other != var)
            .map(|&other| self.program.vars[other].ty.size().div_ceil(8));
        let (threads, words) = (self.variant.threads as usize, before.sum::<usize>());
        let (ty, name) = (self.ty(&element), self.var(var));
        self.line(format!("const rs::Interleaved<{ty}, {threads}> {name}{{({ty}*)(shared_pool + {}) + threadIdx.x + blockDim.x * threadIdx.y}};", words * threads));
        if let Some(value) = value {
            let (at, value) = (
                self.names.fresh("at"),
                self.expr(&value.args.first().cloned().unwrap_or(Expr::zero(Ty::clone(&element)))),
            );
            self.line(format!("for (int {at} = 0; {at} < {len}; ++{at}) {name}[{at}] = {value};"));
        }
    }

    pub(super) fn assign(&mut self, place: &Expr, value: &Expr) {
        if let (Op::Binary(op), Some(var)) = (&value.op, place.root().as_var())
            && self.is_tallied(var)
        {
            return self.atomic(*op, place, &value.args[1], None);
        }
        let compound = match value.op {
            Op::Binary(op)
                if value.args[0] == *place
                    && !self.must_be_fresh(place)
                    && super::workarounds::negated(value).is_none()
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
        let shared = place.access().is_some_and(|access| self.program.is_shared(&access));
        let accumulates = self
            .program
            .reductions
            .iter()
            .any(|reduction| place.root().as_var() == Some(reduction.accumulator));
        if shared || accumulates { self.once(text, shared) } else { self.line(text) }
    }

    /// The call that reports a check. Each of `values` follows a comma.
    pub(super) fn failure(&mut self, id: usize, values: &str) -> String {
        let (fault, ticket) = (self.extra(Extra::Fault), self.extra(Extra::Ticket));
        format!("rs::fail({fault}, {ticket}, {id}{values});")
    }

    fn check(&mut self, id: usize, holds: &Expr, values: &[Expr]) {
        if self.silent {
            return self.require(holds);
        }
        let fail = |this: &mut Self| {
            let values = values.iter().map(|value| {
                if value.scalar().is_float() {
                    format!(", rs::to_bits({})", this.expr(value))
                } else {
                    format!(", {}", this.expr(value))
                }
            });
            let values: String = values.collect();
            let call = this.failure(id, &values);
            this.line(call);
            let leave = match this.vector_loop.clone() {
                Some((label, failed)) => format!("{failed} = true; {}", this.jump(label, true)),
                None => this.jump(this.program.nest.label, false),
            };
            this.line(leave);
        };
        if holds.constant() == Some(0) {
            return fail(self);
        }
        let head = format!("if ({})", self.expr(&holds.unary(Unary::Not)));
        self.braces(head, fail);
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

    pub(super) fn atomic_call(&self, op: Binary, scalar: Scalar, at: &str, value: &str) -> String {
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
        let (scalar, at, value) = (place.scalar(), self.place(place), self.expr(&value));
        let call = self.atomic_call(op, scalar, &at, &value);
        let Some(old) = old else { return self.once(call + ";", true) };
        let value = match self.lane.clone().filter(|_| self.is_replicated()) {
            Some(lane) => format!("rs::from_lane({0}({lane} == 0 ? {call} : 0), 0)", scalar.name()),
            None => call,
        };
        self.declare(old, &value);
    }
}
