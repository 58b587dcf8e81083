//! The parallel loops of a program, and the body inside them.

use super::{Expr, Label, Stmt, Var, VarId, any_stmt, each_stmt, flow::retain, rewrite};

/// One parallel loop, whose counter runs from 0.
#[derive(Clone, Debug)]
pub struct Level {
    pub counter: VarId,
    pub count: Expr,
    /// What each iteration does before the next loop or the guard.
    pub inside: Vec<Stmt>,
}

#[derive(Clone, Debug, Default)]
pub struct Nest {
    /// What is the same for every iteration.
    pub setup: Vec<Stmt>,
    pub levels: Vec<Level>,
    /// How many of the levels the outermost `for` makes.
    pub outermost: usize,
    /// A condition on the indices without which the body does nothing.
    pub guard: Option<Expr>,
    pub body: Vec<Stmt>,
    /// The label that ends an iteration with `continue`.
    pub label: Label,
    /// What each thread does after its last iteration. Only the passes fill it.
    pub finish: Vec<Stmt>,
}

impl Nest {
    /// The statements outside the body.
    pub fn header(&self) -> impl Iterator<Item = &Vec<Stmt>> + Clone {
        [&self.setup].into_iter().chain(self.levels.iter().map(|level| &level.inside))
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Vec<Stmt>> + Clone {
        self.header().chain([&self.body, &self.finish])
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Vec<Stmt>> {
        [&mut self.setup]
            .into_iter()
            .chain(self.levels.iter_mut().map(|level| &mut level.inside))
            .chain([&mut self.body, &mut self.finish])
    }

    /// Calls `visit` with every expression that is not part of another.
    pub fn each_expr<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        self.levels.iter().map(|level| &level.count).chain(&self.guard).for_each(&mut *visit);
        for block in self.blocks() {
            each_stmt(block, &mut |stmt| stmt.exprs().into_iter().for_each(&mut *visit));
        }
    }

    /// Replaces every expression that is not part of another.
    pub fn rewrite(&mut self, with: &dyn Fn(&Expr) -> Expr) {
        for expr in self.levels.iter_mut().map(|level| &mut level.count).chain(&mut self.guard) {
            *expr = with(expr);
        }
        self.blocks_mut().for_each(|block| rewrite(block, with));
    }

    /// Takes the heads out of the first `levels` loops, as statements that end an iteration which is
    /// out of range. With the last head goes the guard. What is taken once is not there again.
    pub(crate) fn take_heads(&mut self, levels: usize, vars: &[Var]) -> Vec<Stmt> {
        let (mut heads, endless) = (Vec::new(), Expr::usize(usize::MAX));
        for level in &mut self.levels[..levels] {
            let count = std::mem::replace(&mut level.count, endless.clone());
            let in_range = Expr::var(level.counter, &vars[level.counter]).below(&count);
            heads.extend((count != endless).then(|| Stmt::require(&in_range, self.label)));
            heads.append(&mut level.inside);
        }
        let guard = self.guard.take_if(|_| levels == self.levels.len());
        heads.extend(guard.map(|guard| Stmt::require(&guard, self.label)));
        heads
    }

    /// Takes the count out of a loop's head, which then ends no iteration.
    pub(crate) fn take_count(&mut self, level: usize) -> Expr {
        std::mem::replace(&mut self.levels[level].count, Expr::usize(usize::MAX))
    }

    /// Drops the checks that are proved, the initial values that are never read, and what only the host cares for.
    pub(crate) fn drop_proved(&mut self, unproved: &[bool], never_read: &[VarId]) {
        for block in self.blocks_mut() {
            retain(block, &mut |stmt| match stmt {
                Stmt::Check(id, ..) => unproved[*id],
                Stmt::Let(var, value) if never_read.contains(var) => {
                    *value = None;
                    true
                }
                other => !matches!(other, Stmt::Lend(..)),
            });
        }
    }

    pub fn has_vector_loop(&self) -> bool {
        any_stmt(&self.body, &|stmt| matches!(stmt, Stmt::For(it) if it.vector.is_some()))
    }
}
