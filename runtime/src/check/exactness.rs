//! How far each result of a loop may be from the serial loop's.

use offload_kernels_gen::{
    builtins::Exactness,
    ir::{Binary, Reduce},
    program::{Expr, Op, Program, Stmt, VarId, any_stmt},
    types::{Scalar, Ty},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tolerance {
    #[default]
    None,
    /// It follows from a function such as `exp`, or from `fast_math`.
    LastBits,
    /// It follows from a floating-point sum or product in another order.
    Reordered,
    /// It follows from what `fetch_add` gave, or from a choice that inexact numbers made.
    Any,
}

/// Whether an expression calls a function such as `exp`.
pub(crate) fn is_transcendental(expr: &Expr) -> bool {
    matches!(expr.op, Op::Call(name) if name.exactness() == Exactness::Rounded)
}

/// The tolerance of each variable, array and appended vector of a program.
#[derive(Clone, PartialEq)]
pub(super) struct Tolerances {
    pub vars: Vec<Tolerance>,
    pub arrays: Vec<Tolerance>,
    pub appends: Vec<Tolerance>,
    /// That of everything, once an inexact number has decided on a jump.
    floor: Tolerance,
    fast_math: bool,
}

fn has_float(ty: &Ty) -> bool {
    ty.any(&|part| part.scalar().is_some_and(Scalar::is_float))
}

impl Tolerance {
    /// That of a choice which a number with this tolerance makes.
    fn deciding(self) -> Self {
        if self == Self::None { self } else { Self::Any }
    }
}

impl Tolerances {
    pub(super) fn of(program: &Program) -> Self {
        let mut tolerances = Self {
            vars: vec![Tolerance::None; program.vars.len()],
            arrays: vec![Tolerance::None; program.arrays.len()],
            appends: vec![Tolerance::None; program.appends.len()],
            floor: Tolerance::None,
            fast_math: program.fast_math,
        };
        loop {
            let before = tolerances.clone();
            for reduction in &program.reductions {
                tolerances.reduce(program, reduction.op, reduction.accumulator);
                tolerances.store(&reduction.start, tolerances.vars[reduction.accumulator]);
            }
            let nest = &program.nest;
            for bound in nest.levels.iter().map(|level| &level.count).chain(&nest.guard) {
                tolerances.floor = tolerances.floor.max(tolerances.value(bound).deciding());
            }
            nest.blocks().for_each(|block| tolerances.block(program, block, tolerances.floor));
            if tolerances == before {
                return tolerances;
            }
        }
    }

    fn reduce(&mut self, program: &Program, op: Reduce, var: VarId) {
        if matches!(op, Reduce::Sum | Reduce::Product) && has_float(&program.vars[var].ty) {
            self.vars[var] = self.vars[var].max(Tolerance::Reordered);
        }
    }

    fn value(&self, expr: &Expr) -> Tolerance {
        let inherited = expr.args.iter().map(|arg| self.value(arg)).max().unwrap_or_default();
        match expr.op {
            Op::Var(var) => self.vars[var],
            Op::Load(access) => inherited.deciding().max(self.arrays[access.array]),
            // The integers beside an inexact float are as exact as they were.
            Op::Field(_) | Op::Payload(..) | Op::Tag
                if !has_float(&expr.ty) && inherited < Tolerance::Any =>
            {
                Tolerance::None
            }
            _ if !has_float(&expr.ty) => inherited.deciding(),
            Op::Binary(Binary::Rem) => inherited.deciding(),
            Op::Call(name) if name.exactness() == Exactness::Stepped => inherited.deciding(),
            Op::Call(name) if name.exactness() == Exactness::Rounded => {
                inherited.max(Tolerance::LastBits)
            }
            Op::Call(_) | Op::Binary(_) if self.fast_math => inherited.max(Tolerance::LastBits),
            _ => inherited,
        }
    }

    fn store(&mut self, place: &Expr, tolerance: Tolerance) {
        // An inexact subscript may pick another element.
        let tolerance =
            if self.value(place) == Tolerance::Any { Tolerance::Any } else { tolerance };
        let known = match place.root().op {
            Op::Var(var) => &mut self.vars[var],
            Op::Load(access) => &mut self.arrays[access.array],
            _ => return,
        };
        *known = tolerance.max(*known);
    }

    /// `around` is the tolerance of the conditions under which the block runs.
    fn block(&mut self, program: &Program, block: &[Stmt], around: Tolerance) {
        for stmt in block {
            match stmt {
                Stmt::Let(var, Some(value)) => {
                    self.vars[*var] = self.vars[*var].max(self.value(value));
                }
                Stmt::Assign(place, value) => self.store(place, self.value(value).max(around)),
                Stmt::Atomic { op, place, value, old } => {
                    let adds = matches!(op, Binary::Add | Binary::Sub) && has_float(&place.ty);
                    let own = if adds { Tolerance::Reordered } else { Tolerance::None };
                    self.store(place, self.value(value).max(around).max(own));
                    old.iter().for_each(|&old| self.vars[old] = Tolerance::Any);
                }
                Stmt::Push(vector, _, value) => {
                    self.appends[*vector] =
                        self.appends[*vector].max(self.value(value)).max(around);
                }
                Stmt::For(it) => {
                    let shared = it.vector.iter().flatten();
                    shared.for_each(|&(op, var)| self.reduce(program, op, var));
                }
                _ => {}
            }
            for inner in stmt.blocks() {
                let conditions = stmt.exprs().into_iter().map(|it| self.value(it).deciding());
                let own = conditions.max().unwrap_or_default();
                if any_stmt(inner, &|stmt| matches!(stmt, Stmt::Break(_) | Stmt::Continue(_))) {
                    self.floor = self.floor.max(own);
                }
                self.block(program, inner, around.max(own));
            }
        }
    }
}
