//! Prints a program in a syntax like Rust's, for snapshots and for `OFFLOAD_DUMP_PASSES`.
//!
//! A variable whose name an earlier one has gets its number too, as in `sum'7`.

use super::{Expr, Op, Origin, Program, Stmt};
use crate::{ir::Unary, types::Ty};
use std::{collections::HashSet, fmt};

struct Printer<'a, 'f> {
    program: &'a Program,
    names: Vec<String>,
    out: &'a mut fmt::Formatter<'f>,
}

impl Printer<'_, '_> {
    fn list(&self, exprs: &[Expr]) -> String {
        exprs.iter().map(|it| self.expr(it)).collect::<Vec<_>>().join(", ")
    }

    fn operand(&self, expr: &Expr) -> String {
        match expr.op {
            Op::Binary(_) | Op::Select | Op::Cast => format!("({})", self.expr(expr)),
            _ => self.expr(expr),
        }
    }

    fn expr(&self, expr: &Expr) -> String {
        let (args, arg) = (&expr.args[..], |at: usize| self.operand(&expr.args[at]));
        match &expr.op {
            Op::Const(value) if expr.ty == Ty::BOOL => (*value != 0).to_string(),
            Op::Const(value) => expr.float().map_or(value.to_string(), |it| format!("{it:?}")),
            Op::Zero => "zeroed".into(),
            Op::Var(var) => self.names[*var].clone(),
            Op::Unary(op) => format!("{}{}", if *op == Unary::Neg { "-" } else { "!" }, arg(0)),
            Op::Binary(op) => format!("{} {} {}", arg(0), op.symbol(), arg(1)),
            Op::Fits(op) => format!("fits({} {} {})", arg(0), op.symbol(), arg(1)),
            Op::Cast => format!("{} as {}", arg(0), expr.ty),
            Op::Select => format!("{} ? {} : {}", arg(0), arg(1), arg(2)),
            Op::Call(name) => format!("{name}({})", self.list(args)),
            Op::Primitive(it) if args.is_empty() => format!("{it:?}"),
            Op::Primitive(it) => format!("{it:?}({})", self.list(args)),
            Op::Field(at) => format!("{}.{}", arg(0), args[0].ty.fields()[*at].0),
            Op::Element => format!("{}[{}]", arg(0), self.expr(&args[1])),
            Op::Aggregate => format!("{{{}}}", self.list(args)),
            Op::Repeat => format!("[{}; _]", arg(0)),
            Op::Tag => format!("{}.tag", arg(0)),
            Op::Payload(variant, field) => format!("{}.variant{variant}.{field}", arg(0)),
            Op::Load(_) => format!("{}[{}]", arg(0), self.list(expr.subscripts_and_strides().0)),
        }
    }

    fn line(&mut self, depth: usize, text: &str) -> fmt::Result {
        writeln!(self.out, "{}{text}", "  ".repeat(depth))
    }

    fn head(&self, stmt: &Stmt) -> String {
        match stmt {
            Stmt::Let(id, value) => {
                let var = &self.program.vars[*id];
                let kind = match var.origin {
                    Origin::Shared => "shared",
                    Origin::Interleaved(_) => "interleaved",
                    _ if var.mutable => "let mut",
                    _ => "let",
                };
                let value =
                    value.as_ref().map_or(String::new(), |it| format!(" = {}", self.expr(it)));
                format!("{kind} {}: {}{value}", self.names[*id], var.ty)
            }
            Stmt::Assign(place, value) => format!("{} = {}", self.expr(place), self.expr(value)),
            Stmt::Check(id, holds, _) => format!("check #{id} {}", self.expr(holds)),
            Stmt::If(holds, ..) => format!("if {}", self.expr(holds)),
            Stmt::For(it) => {
                let (var, start, end) =
                    (&self.names[it.var], self.operand(&it.start), self.operand(&it.end));
                let mut head = format!("'{}: for {var} in {start}..{end}", it.label);
                head.extend(it.step.as_ref().map(|step| format!(" by {}", self.expr(step))));
                head.extend(it.unroll.map(|steps| format!(" unroll {steps}")));
                head.extend(it.vector.as_ref().map(|_| " vector"));
                head
            }
            Stmt::Loop(label, _) => format!("'{label}: loop"),
            Stmt::Block(label, _) => format!("'{label}:"),
            Stmt::Break(label) => format!("break '{label}"),
            Stmt::Continue(label) => format!("continue '{label}"),
            Stmt::Atomic { op, place, value, old } => {
                let old = old.map_or(String::new(), |old| format!("let {} = ", self.names[old]));
                format!("{old}atomic {} {}= {}", self.expr(place), op.symbol(), self.expr(value))
            }
            Stmt::Push(vector, _, value) => {
                format!("{}.push({})", self.program.appends[*vector].name, self.expr(value))
            }
            Stmt::Lend(place, mutable) => {
                format!("lend {}{}", if *mutable { "mut " } else { "" }, self.expr(place))
            }
            Stmt::Comment(text) => format!("// {text}"),
            Stmt::Run(effect) => self.expr(effect),
        }
    }

    fn block(&mut self, depth: usize, block: &[Stmt]) -> fmt::Result {
        for stmt in block {
            self.line(depth, &self.head(stmt))?;
            for (at, inner) in stmt.blocks().into_iter().enumerate() {
                if at > 0 && !inner.is_empty() {
                    self.line(depth, "else")?;
                }
                self.block(depth + 1, inner)?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (mut taken, nest) = (HashSet::new(), &self.nest);
        let names = self.vars.iter().enumerate().map(|(id, var)| match taken.insert(&var.name) {
            true => var.name.clone(),
            false => format!("{}'{id}", var.name),
        });
        let mut printer = Printer { program: self, names: names.collect(), out };
        printer.block(0, &nest.setup)?;
        for (depth, level) in nest.levels.iter().enumerate() {
            let (counter, count) = (&printer.names[level.counter], printer.operand(&level.count));
            let label = if depth + 1 == nest.levels.len() {
                format!("'{}: ", nest.label)
            } else {
                String::new()
            };
            let range = if level.count == Expr::usize(usize::MAX) {
                String::new()
            } else {
                format!(" in 0..{count}")
            };
            printer.line(depth, &format!("{label}parallel {counter}{range}"))?;
            printer.block(depth + 1, &level.inside)?;
        }
        if let Some(guard) = &nest.guard {
            printer.line(nest.levels.len(), &format!("guard {}", printer.expr(guard)))?;
        }
        printer.block(nest.levels.len(), &nest.body)?;
        printer.block(0, &nest.finish)
    }
}
