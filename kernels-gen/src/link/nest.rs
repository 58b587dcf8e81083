//! The parallel loops of a kernel, its reductions, and what its threads share.

use super::{Linked, Linker, MOST_PRIVATE_BYTES, Placement, iterators::Iter};
use crate::{
    ir::{self, Kind, Reduce, Role},
    program::{
        Append, ArrayId, Expr, Home, Level, Op, Origin, Program, Reduction, Stmt, VarId, any_stmt,
        can_overflow,
    },
    types::{Scalar, Shape, Ty},
};

/// Which variables belong to one thread alone.
#[derive(Default)]
pub(super) struct Sharing {
    /// The first variable of the innermost parallel loop's body, once it has begun.
    body: Option<VarId>,
    first_private_array: ArrayId,
    vector: Option<VectorLoop>,
    /// What the outermost parallel loop runs over.
    pub(super) head: Option<Iter>,
}

struct VectorLoop {
    first_var: VarId,
    first_array: ArrayId,
    reduced: Vec<(Reduce, VarId)>,
    /// Whether each thread must run all of it: it writes what each has a copy of, or its running
    /// values are checked for overflow.
    replicated: bool,
}

impl Sharing {
    pub(super) fn is_in_body(&self) -> bool {
        self.body.is_some()
    }

    pub(super) fn first_of_body(&self) -> VarId {
        self.body.unwrap_or_default()
    }

    pub(super) fn is_in_vector_loop(&self) -> bool {
        self.vector.is_some()
    }

    /// Has each thread run all of the current `vector` loop.
    pub(super) fn keep_in_order(&mut self) {
        self.vector.iter_mut().for_each(|vector| vector.replicated = true);
    }

    /// The operator by which the current `vector` loop reduces `var`.
    pub(super) fn reduction_of(&self, var: VarId) -> Option<Reduce> {
        Some(self.vector.as_ref()?.reduced.iter().find(|it| it.1 == var)?.0)
    }

    /// Begins a `vector` loop, unless it stands inside another.
    pub(super) fn enter_vector_loop(
        &mut self,
        program: &Program,
        reduced: &[(Reduce, VarId)],
    ) -> bool {
        let outermost =
            self.vector.is_none() && !program.reductions.iter().any(|reduction| reduction.scan);
        if outermost {
            let is_checked = |&(op, var): &(Reduce, VarId)| {
                program.debug && can_overflow(op, &program.vars[var].ty)
            };
            self.vector = Some(VectorLoop {
                first_var: program.vars.len(),
                first_array: program.arrays.len(),
                reduced: reduced.to_vec(),
                replicated: reduced.iter().any(is_checked),
            });
        }
        outermost
    }

    /// Ends it, and says whether threads can share it.
    pub(super) fn leave_vector_loop(&mut self) -> bool {
        self.vector.take().is_some_and(|ended| !ended.replicated)
    }
}

impl<'a> Linker<'a> {
    fn is_accumulator(&self, var: VarId) -> bool {
        self.program.reductions.iter().any(|reduction| reduction.accumulator == var)
    }

    pub(super) fn write_variable(&mut self, var: VarId) -> Linked<()> {
        if self.is_accumulator(var) {
            let name = &self.program.vars[var].name;
            return match self.sharing.is_in_body() {
                true => Ok(()),
                false => self.refuse(format!("`{name}` is updated in a loop's head or between collapsed loops, which run again for each inner iteration; move the update into the innermost loop, or lower `collapse`")),
            };
        }
        if self.sharing.body.is_some_and(|first| var < first) {
            let name = &self.program.vars[var].name;
            return self.refuse(format!("`{name}` is declared between collapsed loops, so the inner loop's iterations would race to write it; lower `collapse`"));
        }
        if let Some(vector) = &mut self.sharing.vector {
            vector.replicated |=
                var < vector.first_var && vector.reduced.iter().all(|it| it.1 != var);
        }
        Ok(())
    }

    pub(super) fn write_array(&mut self, array: ArrayId) -> Linked<()> {
        let name = &self.program.arrays[array].name;
        match self.program.arrays[array].home {
            Home::Scratch(_) if array < self.sharing.first_private_array => {
                return self.refuse(format!("`{name}` is declared between collapsed loops, so the inner loop's iterations would race to write it; lower `collapse`"));
            }
            Home::Scratch(_) => self.sharing.vector.iter_mut().for_each(|vector| vector.replicated |= array < vector.first_array),
            _ if self.sharing.body.is_none() => return self.refuse(format!("only `let`s without stores can stand between collapsed loops, and this writes `{name}`")),
            _ => {}
        }
        self.program.arrays[array].written = true;
        Ok(())
    }

    pub(super) fn kernel(&mut self, shapes: &[Shape], placement: &Placement) -> Linked<()> {
        let unit = &self.current().unit;
        let program = &mut self.program;
        (program.name, program.fast_math, program.default_present) =
            (unit.name.clone(), unit.clauses.fast_math, unit.clauses.default_present);
        (self.program.searches, self.program.is_fold) =
            (unit.clauses.searches, unit.clauses.is_fold);
        self.program.debug = self.checks_overflow();
        for &claim in &unit.clauses.claims {
            if let ir::Fact::Refused(reason) = self.fact(claim) {
                return Err(self.as_written(reason));
            }
        }
        let inputs = self.declare_inputs(shapes, placement)?;
        for (at, reduction) in unit.clauses.reductions.iter().enumerate() {
            if self.reduction_number(at).is_some() {
                self.reduction(reduction, unit.clauses.is_selected(at))?;
            }
        }
        for (name, element) in &unit.clauses.appends {
            self.program.appends.push(Append {
                name: name.clone(),
                element: self.ty(*element)?,
                pushes: 0,
            });
        }
        self.level(&unit.body)?;
        self.line = unit.lines.get(unit.body.at).copied().unwrap_or_default();
        let may_outgrow = self.close_capacities();
        if let Some(obstacle) = super::regrouping::obstacle(&self.program) {
            return self.refuse(obstacle);
        }
        self.review_updates_in_place()?;
        self.review_states()?;
        let meets_nan = self.guard_against_nan();
        self.order_ties()?;
        self.review_host_code(meets_nan || may_outgrow || self.may_stop_short)?;
        self.narrow_copies();
        self.add_witnesses();
        self.peel_guard();
        self.review_pushes()?;
        self.order_checks();
        if self.program.fast_math {
            super::roots::invert_roots(&mut self.program);
        }
        let mut private = self
            .program
            .vars
            .iter()
            .filter(|var| var.origin == Origin::Local && var.ty.size() > 64);
        if private
            .try_fold(0usize, |sum, var| sum.checked_add(var.ty.size()))
            .is_none_or(|sum| sum > MOST_PRIVATE_BYTES)
        {
            return self.refuse(format!("the variables of one iteration take more than {MOST_PRIVATE_BYTES} bytes; make the large arrays `vec![value; n]`"));
        }
        self.lay_out_inputs(&inputs)
    }

    fn review_pushes(&mut self) -> Linked<()> {
        if !self.program.pushes_in_a_loop() {
            return Ok(());
        }
        if self.program.nest.has_vector_loop() || self.program.nest.outermost == 0 {
            return self.refuse("a `push` in an inner loop cannot stand beside `vector`, or in a `serial` block; remove that directive");
        }
        if self.program.counting_body().is_none() {
            return Err(self.as_written("how often it pushes depends on what it writes; find the length of the inner loop from arrays that it only reads"));
        }
        // The count and the loop must round alike.
        (self.program.counts_pushes, self.program.fast_math) = (true, false);
        self.program.appends.iter_mut().for_each(|append| append.pushes = 1);
        Ok(())
    }

    fn reduction(&mut self, clause: &'a ir::Reduction, is_selected: bool) -> Linked<()> {
        let (start, name) = (self.eval_data(&clause.target)?, &clause.name);
        if !is_selected && start.ty.any(&super::remote::is_half) {
            return Err(self.as_written(&format!("`{name}` has so few bits that another order of its terms would give another result; reduce into an `f32`")));
        }
        if !is_selected && start.ty.any(&Ty::is_wide) {
            return Err(self.as_written(&format!(
                "threads cannot combine the 128 bits of `{name}`; reduce into 64 bits"
            )));
        }
        let input = start.as_var().and_then(|var| self.input_of.get(&var).copied());
        let mut suits = !clause.scan || input.is_some();
        start.ty.for_each_scalar(0, &mut |_, scalar| {
            suits &= match clause.op {
                Reduce::And | Reduce::Or | Reduce::Xor => !scalar.is_float(),
                Reduce::Sum | Reduce::Product => scalar != Scalar::Bool,
                Reduce::Min | Reduce::Max | Reduce::Compared(_) => true,
            }
        });
        if !is_selected && (!suits || start.ty.holds_enum() || start.ty.size() == 0) {
            return self.refuse(format!("this operator cannot combine `{name}`, a `{}`; a reduction takes numbers, and arrays and structs of them, and a scan a variable", start.ty));
        }
        let start = if input.is_none() {
            match start.root().op {
                Op::Load(access) if self.program.arrays[access.array].home != Home::Table => {
                    self.program.arrays[access.array].written = true
                }
                _ => self.write(&start)?,
            }
            self.pin(&start, true)
        } else {
            start
        };
        let accumulator = self.program.add_var(&name.replace("self.", ""), start.ty.clone(), true);
        if let Some(var) = start.as_var() {
            self.program.vars[var].name += "_start";
        }
        let reduction = Reduction {
            name: name.clone(),
            op: clause.op,
            scan: clause.scan,
            ty: start.ty.clone(),
            accumulator,
            start,
            input,
            witness: None,
        };
        self.program.reductions.push(reduction);
        Ok(())
    }

    /// Ends the statements of the current level.
    fn close_level(&mut self) {
        let stmts = std::mem::take(&mut self.block);
        let nest = &mut self.program.nest;
        nest.levels.last_mut().map_or(&mut nest.setup, |level| &mut level.inside).extend(stmts);
    }

    fn open_level(&mut self, name: &str, count: Expr) -> Expr {
        let count = if count.size > 3 {
            self.declare(&format!("{}_count", name.trim_end_matches("_step")), count, false)
        } else {
            count
        };
        self.close_level();
        let counter = self.program.add_var(name, Ty::USIZE, false);
        self.program.nest.levels.push(Level { counter, count, inside: Vec::new() });
        self.program.var(counter)
    }

    fn level(&mut self, nest: &'a ir::Expr) -> Linked<()> {
        let Kind::For { role: Role::Parallel, label, pattern, head, body } = &nest.kind else {
            self.open_level("once", Expr::usize(1));
            return self.body(None, |this| this.eval(nest));
        };
        let head = self.eval(head)?;
        let (iter, name) = (self.iterator(head)?, self.name_of(pattern));
        self.review_head(&iter, false)?;
        self.sharing.head.get_or_insert_with(|| iter.clone());
        let item = match (iter.extents(), iter.count()) {
            // Each axis is a level of its own, so that no thread divides to find its element.
            (Some(extents), _) if extents.len() > 1 => {
                let levels = extents.into_iter().enumerate();
                let counters: Vec<_> = levels
                    .map(|(axis, len)| self.open_level(&format!("axis{axis}"), len))
                    .collect();
                self.item_in_shape(&iter, &counters)?
            }
            (_, Some(count)) => {
                let name = if name.is_empty() {
                    "step".into()
                } else if iter.counts_itself() {
                    name.into()
                } else {
                    format!("{name}_step")
                };
                let counter = self.open_level(&name, count);
                self.item(&iter, &counter)?
            }
            (_, None) => {
                return self.refuse(
                    "the iterations of this head cannot be counted beforehand; skip iterations with `continue`",
                );
            }
        };
        if self.program.nest.outermost == 0 {
            self.program.nest.outermost = self.program.nest.levels.len();
        }
        match &body.kind {
            Kind::Block(_, parts)
                if let Some((inner, lets)) = parts.split_last()
                    && matches!(inner.kind, Kind::For { role: Role::Parallel, .. }) =>
            {
                self.bind(pattern, item)?;
                lets.iter().try_for_each(|local| self.eval(local).map(drop))?;
                self.level(inner)
            }
            _ => self
                .body(Some(*label), |this| this.bind(pattern, item).and_then(|()| this.eval(body))),
        }
    }

    fn body(
        &mut self,
        label: Option<ir::Label>,
        link: impl FnOnce(&mut Self) -> Linked,
    ) -> Linked<()> {
        self.close_level();
        let has_push = |block: &Vec<Stmt>| any_stmt(block, &|stmt| matches!(stmt, Stmt::Push(..)));
        if self.program.nest.header().any(has_push) {
            return self.refuse("a `push` between collapsed loops would run again for each inner iteration; move it into the innermost loop, or lower `collapse`");
        }
        self.add_selections()?;
        (self.sharing.body, self.sharing.first_private_array) =
            (Some(self.program.vars.len()), self.program.arrays.len());
        let (exit, (body, _)) = self.with_exit(label, |this, _| this.apart(link))?;
        (self.program.nest.body, self.program.nest.label) = (body, exit.label);
        Ok(())
    }

    /// Moves the index arithmetic at the top of the body, and a guard on it, into the header.
    fn peel_guard(&mut self) {
        let Program { nest, vars, .. } = &mut self.program;
        let on_indices = |expr: &Expr| expr.stable && !expr.loads();
        let is_index_work = |stmt: &Stmt| match stmt {
            Stmt::Let(var, Some(value)) => {
                !vars[*var].mutable
                    && on_indices(value)
                    && value.ty.scalar().is_some_and(|scalar| !scalar.is_float())
            }
            Stmt::Check(_, holds, _) => matches!(holds.op, Op::Fits(_)) && on_indices(holds),
            _ => false,
        };
        let leading = nest.body.iter().take_while(|stmt| is_index_work(stmt)).count();
        let moved: Vec<Stmt> = nest.body.drain(..leading).collect();
        nest.levels
            .last_mut()
            .into_iter()
            .for_each(|level| level.inside.extend(moved.iter().cloned()));
        let label = nest.label;
        match &mut nest.body[..] {
            [Stmt::If(holds, then, otherwise)] if otherwise.is_empty() && on_indices(holds) => {
                nest.guard = Some(holds.clone());
                nest.body = std::mem::take(then);
            }
            [Stmt::If(skips, then, otherwise), ..]
                if otherwise.is_empty()
                    && on_indices(skips)
                    && matches!(then[..], [Stmt::Continue(to)] if to == label) =>
            {
                nest.guard = Some(skips.negated());
                nest.body.remove(0);
            }
            _ => {}
        }
    }
}
