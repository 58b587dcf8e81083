//! Closures, and the copies that a `move` closure takes.

use super::{Closure, Frame, Linked, Linker, impls::routine, values::Value};
use crate::{
    ir::{self, Kind, Trait},
    program::{Expr, Op, Stmt, VarId, any_stmt, each_stmt, rewrite},
    types::{Shape, Ty},
};
use std::rc::Rc;

impl<'a> Linker<'a> {
    pub(super) fn closure(&mut self, parameters: &'a [ir::Pat], body: &'a ir::Expr) -> Value {
        let (frame, locals) = (self.frame, self.frames[self.frame].locals.clone());
        self.closures.push(Closure {
            frame,
            locals,
            captures: self.captures.clone(),
            parameters,
            body,
        });
        Value::Closure(self.closures.len() - 1)
    }

    /// The closure that `value` is, if it has been written outside the loop. Any other value stays as it is.
    pub(super) fn opened(&mut self, value: &Value) -> Linked {
        let Value::Struct(parts) = value else { return self.held(value.clone()) };
        let [captures @ .., (Shape::CLOSURE, marker)] = &parts[..] else {
            return Ok(value.clone());
        };
        let body = marker.own_ty().and_then(|ty| routine(&ty, Trait::Method(Shape::CLOSURE)));
        let instance = self.instance(body.expect("a closure's marker has its body"));
        self.frames.push(Frame { instance, locals: vec![None; instance.unit.locals.len()] });
        let frame = std::mem::replace(&mut self.frame, self.frames.len() - 1);
        let outer =
            std::mem::replace(&mut self.captures, captures.iter().map(|it| it.1.clone()).collect());
        let closure = self.eval(&instance.unit.body);
        (self.frame, self.captures) = (frame, outer);
        closure
    }

    /// A `move` closure. What it uses and anything else could change is copied now.
    pub(super) fn moving_closure(&mut self, closure: &'a ir::Expr) -> Linked {
        if closure.any(&|part| matches!(part.kind, Kind::Accumulator(_))) {
            return self.refuse(
                "a `move` closure has its own copy of the variable of a reduction; remove `move`",
            );
        }
        let value = self.eval(closure)?;
        let &Value::Closure(at) = &value else { return Ok(value) };
        let Closure { mut locals, captures, .. } = self.closures[at].clone();
        for (local, held) in locals.iter_mut().enumerate() {
            let variable = match held {
                Some(Value::Deferred(var)) => self.program.var(*var),
                Some(Value::Data(it)) if !it.stable => it.clone(),
                Some(it @ (Value::View(_) | Value::Range(..))) => {
                    if closure.any(&|part| matches!(part.kind, Kind::Local(own) if own == local)) {
                        *it = self.settle("moved", it.clone())?;
                    }
                    continue;
                }
                _ => continue,
            };
            if closure.any(&|part| matches!(part.kind, Kind::Local(own) if own == local)) {
                let copy = self.declare(&self.current().unit.locals[local].name, variable, false);
                self.moved.copies.extend(copy.as_var());
                *held = Some(Value::Data(copy));
            }
        }
        let mut captures = captures.to_vec();
        for (capture, held) in captures.iter_mut().enumerate() {
            if closure.any(&|part| matches!(part.kind, Kind::Capture(own) if own == capture)) {
                *held = self.moved_capture(held.clone());
            }
        }
        (self.closures[at].locals, self.closures[at].captures) = (locals, captures.into());
        Ok(value)
    }

    /// A capture that is passed in memory is copied only if the loop turns out to write it.
    fn moved_capture(&mut self, capture: Value) -> Value {
        match capture {
            Value::Data(whole) if let Some(access) = whole.access() => {
                self.moved.arrays.push(access.array);
                if !self.moved.copies_captures {
                    return Value::Data(whole);
                }
                self.program.as_written =
                    Some("a `move` closure copies an array that the loop writes");
                let copy = self.declare(&self.program.name_after(&whole, "copy"), whole, false);
                self.moved.copies.extend(copy.as_var());
                Value::Data(copy)
            }
            Value::Struct(fields) => {
                let each = fields.iter().map(|(name, it)| (*name, self.moved_capture(it.clone())));
                Value::Struct(each.collect::<Rc<[_]>>())
            }
            other => other,
        }
    }

    /// Copies only the element of an array that a `move` closure uses, where that is known beforehand.
    /// The whole would overlap what other iterations write.
    pub(super) fn narrow_copies(&mut self) {
        for copy in self.moved.copies.clone() {
            let Some(used) = only_element(&self.program.nest.body, copy) else { continue };
            let (index, Ty::Array(_, len)) = (&used.args[1], &used.args[0].ty) else { continue };
            let in_range = index.binary(ir::Binary::Lt, &Expr::usize(*len));
            self.program.vars[copy].ty = used.ty.clone();
            let narrow = self.program.var(copy);
            let body = &mut self.program.nest.body;
            rewrite(body, &|expr| expr.replace(&|part| (*part == used).then(|| narrow.clone())));
            redefine(body, copy, &|whole| {
                in_range.select(&whole.element(index), &Expr::zero(used.ty.clone()))
            });
        }
    }
}

/// The one element through which `block` uses the array `copy`, if its index is older than the copy.
fn only_element(block: &[Stmt], copy: VarId) -> Option<Expr> {
    let mut found = None;
    let is_element = |part: &Expr| part.op == Op::Element && part.args[0].as_var() == Some(copy);
    each_stmt(block, &mut |stmt| {
        for expr in stmt.exprs() {
            expr.each(&mut |part| found = found.take().or(is_element(part).then(|| part.clone())));
        }
    });
    let found: Expr = found?;
    let is_younger = |part: &Expr| part.as_var().is_some_and(|var| var >= copy);
    let has_other_use = |expr: &&Expr| {
        let rest = expr.replace(&|part| (*part == found).then(|| Expr::bool(true)));
        rest.any(&|part| part.as_var() == Some(copy))
    };
    let is_alone = !any_stmt(block, &|stmt| stmt.exprs().iter().any(has_other_use));
    (is_alone && found.args[1].stable && !found.args[1].any(&is_younger)).then_some(found)
}

fn redefine(block: &mut [Stmt], var: VarId, with: &dyn Fn(&Expr) -> Expr) {
    for stmt in block {
        match stmt {
            Stmt::Let(own, Some(value)) if *own == var => *value = with(value),
            _ => stmt.blocks_mut().into_iter().for_each(|inner| redefine(inner, var, with)),
        }
    }
}

/// What the `move` closures of a loop have taken.
#[derive(Default)]
pub(super) struct Moved {
    /// Whether captures in memory are copied too, as an earlier attempt found one of them written.
    pub(super) copies_captures: bool,
    /// Those captures.
    pub(super) arrays: Vec<crate::program::ArrayId>,
    /// The variables of the copies.
    pub(super) copies: Vec<VarId>,
}
