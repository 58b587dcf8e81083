//! Checks what every pass must leave true: scopes, jumps and the types of statements.

use super::{Expr, Home, Label, Origin, Program, Stmt, VarId};
use crate::types::Ty;

struct Verifier<'a> {
    program: &'a Program,
    /// For each variable, how many of its declarations are in scope.
    visible: Vec<u32>,
    labels: Vec<Label>,
}

type Verdict = Result<(), String>;

impl Verifier<'_> {
    fn expr(&self, expr: &Expr) -> Verdict {
        match expr.as_var() {
            Some(var) if self.visible[var] == 0 => {
                Err(format!("`{}` is used outside its scope", self.program.vars[var].name))
            }
            _ => expr.args.iter().try_for_each(|arg| self.expr(arg)),
        }
    }

    fn types(&self, stmt: &Stmt) -> Verdict {
        let (wanted, value) = match stmt {
            Stmt::Let(var, Some(value)) => (&self.program.vars[*var].ty, value),
            Stmt::Assign(place, _) | Stmt::Atomic { place, .. }
                if !place.is_place() && place.ty.size() > 0 =>
            {
                return Err("a value is assigned to".into());
            }
            Stmt::Assign(place, value) => (&place.ty, value),
            Stmt::If(holds, ..) | Stmt::Check(_, holds, _) => (&Ty::BOOL, holds),
            Stmt::For(it) => (&it.start.ty, &it.end),
            _ => return Ok(()),
        };
        // The linker passes an enum for its tag, and a struct for another of its layout.
        let scalars = wanted.scalar().zip(value.ty.scalar());
        match wanted.size() == value.ty.size()
            && scalars.is_none_or(|(a, b)| a.is_float() == b.is_float())
        {
            true => Ok(()),
            false => Err(format!("a `{}` stands for a `{wanted}`", value.ty)),
        }
    }

    /// Verifies a block, and returns the variables that it leaves in scope.
    fn open(&mut self, block: &[Stmt]) -> Result<Vec<VarId>, String> {
        let mut declared = Vec::new();
        for stmt in block {
            // Only the host cares for a reference, and its subscripts may be gone.
            if !matches!(stmt, Stmt::Lend(..)) {
                stmt.exprs().into_iter().try_for_each(|expr| self.expr(expr))?;
            }
            self.types(stmt)?;
            let counter = if let Stmt::For(it) = stmt { Some(it.var) } else { None };
            counter.iter().for_each(|&var| self.visible[var] += 1);
            self.labels.extend(stmt.label());
            stmt.blocks().into_iter().try_for_each(|inner| self.block(inner))?;
            stmt.label().iter().for_each(|_| _ = self.labels.pop());
            counter.iter().for_each(|&var| self.visible[var] -= 1);
            match stmt {
                Stmt::Let(var, _) | Stmt::Atomic { old: Some(var), .. } => {
                    self.visible[*declared.push_mut(*var)] += 1
                }
                Stmt::Break(to) | Stmt::Continue(to) if !self.labels.contains(to) => {
                    return Err(format!("a jump names '{to}, which is not around it"));
                }
                _ => {}
            }
        }
        Ok(declared)
    }

    fn block(&mut self, block: &[Stmt]) -> Verdict {
        self.open(block)?.into_iter().for_each(|var| self.visible[var] -= 1);
        Ok(())
    }
}

impl Program {
    /// Says what is wrong with it, if a pass has broken it.
    pub fn verify(&self) -> Verdict {
        let is_global =
            |origin: &Origin| matches!(origin, Origin::Parameter(_) | Origin::Constant(_));
        let mut visible: Vec<u32> =
            self.vars.iter().map(|it| is_global(&it.origin).into()).collect();
        let nest = &self.nest;
        // Until the threads are mapped, nothing need declare what each has for itself.
        if !nest.levels.is_empty() {
            let scratch = self.arrays.iter().filter(|it| matches!(it.home, Home::Scratch(_)));
            let own = scratch.flat_map(|array| array.pointer.iter().chain(&array.strides));
            own.chain(self.reductions.iter().map(|it| &it.accumulator))
                .for_each(|&var| visible[var] = 1);
        }
        let mut verifier = Verifier { program: self, visible, labels: vec![nest.label] };
        verifier.open(&nest.setup)?;
        let before = verifier.visible.clone();
        for level in &nest.levels {
            verifier.expr(&level.count)?;
            verifier.visible[level.counter] += 1;
            verifier.open(&level.inside)?;
        }
        nest.guard.iter().try_for_each(|guard| verifier.expr(guard))?;
        verifier.block(&nest.body)?;
        verifier.visible = before;
        verifier.block(&nest.finish)
    }
}
