//! Turns the body of a recursive routine into a loop.
//!
//! A call saves the variables that are needed after it, and starts the body again. A return starts it
//! again too, but passes over all that comes before the call to which it returns.

use super::{Linked, Linker, recursion::Recursion};
use crate::{
    ir::Binary,
    program::{Expr, For, Label, Stmt, VarId, any_stmt, flow, rewrite},
    types::Ty,
};
use std::collections::{BTreeMap, HashSet};

/// The stack takes about so many bytes, but has a number of frames between these.
const STACK_BYTES: usize = 4 << 10;
const FRAMES: (usize, usize) = (64, 512);

struct Machine<'r> {
    recursion: &'r Recursion,
    /// The label of the loop around the body.
    again: Label,
    /// The variables that are declared before a call, and now stand outside that loop.
    hoisted: Vec<VarId>,
    /// For each call so far, its label and the variables that are needed after it.
    calls: Vec<(Label, Vec<VarId>)>,
}

impl Machine<'_> {
    fn holds_call(&self, stmt: &Stmt) -> bool {
        let is_call =
            |it: &Stmt| matches!(it, Stmt::Block(label, _) if self.recursion.calls.contains(label));
        any_stmt(std::slice::from_ref(stmt), &is_call)
    }

    /// Whether the body runs as usual, or is to go on after one of the calls so far.
    fn is_due(&self) -> Expr {
        self.recursion.resumes.binary(Binary::Le, &Expr::u32(self.calls.len() as u32))
    }
}

impl Linker<'_> {
    /// `block`, which can be entered at each call in it. The code after it uses the variables `later`.
    fn resumable(
        &mut self,
        machine: &mut Machine,
        mut block: Vec<Stmt>,
        later: &HashSet<VarId>,
    ) -> Linked<Vec<Stmt>> {
        let (mut out, runs) = (Vec::new(), machine.recursion.resumes.is(0));
        while let Some(at) = block.iter().position(|it| machine.holds_call(it)) {
            let mut before = Vec::new();
            for stmt in block.drain(..at) {
                match stmt {
                    Stmt::Let(var, value) => {
                        machine.hoisted.push(var);
                        before.extend(
                            value
                                .filter(|it| it.ty.size() > 0)
                                .map(|it| Stmt::Assign(self.program.var(var), it)),
                        );
                    }
                    Stmt::Atomic { old: Some(_), .. } => {
                        return self
                            .refuse("`fetch_add` cannot stand within a recursion; call it before");
                    }
                    other => before.push(other),
                }
            }
            out.extend((!before.is_empty()).then(|| Stmt::when(runs.clone(), before)));
            let (stmt, mut later) = (block.remove(0), later.clone());
            later.extend(flow::used(&block));
            if matches!(stmt, Stmt::For(_) | Stmt::Loop(..)) {
                later.extend(flow::used(std::slice::from_ref(&stmt)));
            }
            let stmts = match stmt {
                Stmt::Block(label, _) if machine.recursion.calls.contains(&label) => {
                    let mut needed: Vec<_> =
                        later.into_iter().filter(|it| machine.hoisted.contains(it)).collect();
                    needed.sort_unstable();
                    machine.calls.push((label, needed));
                    vec![stmt]
                }
                Stmt::If(holds, then, otherwise) => {
                    let then = self.resumable(machine, then, &later)?;
                    let holds = runs.select(&holds, &machine.is_due());
                    vec![Stmt::If(holds, then, self.resumable(machine, otherwise, &later)?)]
                }
                Stmt::For(it) => {
                    let steps = self.counted_by_hand(*it);
                    self.resumable(machine, steps, &later)?
                }
                mut other => {
                    for inner in other.blocks_mut() {
                        *inner = self.resumable(machine, std::mem::take(inner), &later)?;
                    }
                    vec![other]
                }
            };
            out.push(Stmt::when(machine.is_due(), stmts));
        }
        out.extend(block);
        Ok(out)
    }

    /// A `for` as a `loop`, whose counter can be saved.
    fn counted_by_hand(&mut self, For { label, var, start, end, mut body, .. }: For) -> Vec<Stmt> {
        let [next, last] =
            ["next", "end"].map(|name| self.program.add_var(name, start.ty.clone(), true));
        let (counter, one) = (self.program.var(next), start.like(1.0));
        let step = [
            Stmt::when(counter.below(&self.program.var(last)).negated(), [Stmt::Break(label)]),
            Stmt::Let(var, Some(counter.clone())),
            Stmt::set(&counter, counter.plus(&one)),
        ];
        body.splice(..0, step);
        vec![Stmt::Let(next, Some(start)), Stmt::Let(last, Some(end)), Stmt::Loop(label, body)]
    }

    /// Emits the loop that runs `body` for the first call and for all that follow from it.
    pub(super) fn recursion_as_loop(
        &mut self,
        recursion: &Recursion,
        name: &str,
        body: Vec<Stmt>,
    ) -> Linked<()> {
        let mut machine =
            Machine { recursion, again: self.label(), hoisted: Vec::new(), calls: Vec::new() };
        let mut body = self.resumable(&mut machine, body, &HashSet::new())?;
        for &var in &machine.hoisted {
            self.program.vars[var].mutable = true;
            self.emit(Stmt::Let(var, Some(Expr::zero(self.program.vars[var].ty.clone()))));
        }
        let renewed = |part: &Expr| part.as_var().map(|var| self.program.var(var));
        rewrite(&mut body, &|expr| expr.replace(&renewed));

        let (resumes, mut stacks) = (&recursion.resumes, BTreeMap::new());
        let needed =
            machine.calls.iter().flat_map(|it| it.1.iter().copied()).chain(resumes.as_var());
        stacks
            .extend(needed.map(|var| (var, self.program.var(var))).filter(|it| it.1.ty.size() > 0));
        let frames = (STACK_BYTES / stacks.values().map(|it| it.ty.size()).sum::<usize>())
            .clamp(FRAMES.0, FRAMES.1);
        let depth = self.declare("depth", Expr::usize(0), true);
        // Each variable's place in the frame at that depth.
        for (&var, place) in &mut stacks {
            let name = format!("{}_stack", self.program.vars[var].name);
            let stack =
                self.program.add_var(&name, Ty::Array(place.ty.clone().into(), frames), true);
            self.emit(Stmt::Let(stack, None));
            *place = self.program.var(stack).element(&depth);
        }
        let returns_to = &stacks[&resumes.as_var().unwrap_or_default()];
        let too_deep = self.add_check(vec![format!("the calls of `{name}` nest more than {frames} deep, which is all that a kernel's stack holds; write it as a loop")], &[]);
        let (one, program) = (Expr::usize(1), &self.program);
        flow::expand(&mut body, &mut |stmt, out| {
            let (Some(at), Stmt::Block(_, stores)) =
                (machine.calls.iter().position(|it| Some(it.0) == stmt.label()), &stmt)
            else {
                return out.push(stmt);
            };
            let kept = || {
                machine.calls[at]
                    .1
                    .iter()
                    .filter_map(|var| Some((program.var(*var), stacks.get(var)?.clone())))
            };
            let mut call =
                vec![Stmt::Check(too_deep, depth.below(&Expr::usize(frames)), Vec::new())];
            call.extend(kept().map(|(variable, place)| Stmt::Assign(place, variable)));
            call.extend([
                Stmt::set(returns_to, Expr::u32(at as u32 + 1)),
                Stmt::set(&depth, depth.plus(&one)),
            ]);
            call.extend(stores.iter().cloned().chain([Stmt::Continue(machine.again)]));
            out.push(Stmt::when(resumes.is(0), call));
            out.extend(kept().map(|(variable, place)| Stmt::Assign(variable, place)));
            out.push(Stmt::set(resumes, Expr::u32(0)));
        });
        body.extend([
            Stmt::when(depth.is(0), [Stmt::Break(machine.again)]),
            Stmt::set(&depth, depth.minus(&one)),
            Stmt::set(resumes, returns_to.clone()),
        ]);
        self.emit(Stmt::Loop(machine.again, body));
        self.may_stop_short = true;
        Ok(())
    }
}
