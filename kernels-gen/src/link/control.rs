//! Blocks, branches, loops and jumps.

use super::{Exit, Linked, Linker, Stop, joins::Join, patterns::Case, values::Value};
use crate::{
    ir::{self, Binary, Kind, Pat, Role},
    program::{Expr, Label, Stmt, VarId, any_stmt},
    types::Ty,
};

/// Whether a block only checks, so that the expressions after it can stand alone.
fn only_checks(block: &[Stmt]) -> bool {
    !any_stmt(block, &|stmt| {
        !matches!(stmt, Stmt::Check(..) | Stmt::If(..) | Stmt::Lend(..) | Stmt::Comment(_))
    })
}

/// The value that is `then` if `condition` holds, without a variable.
fn selected(condition: &Expr, then: &Value, otherwise: &Value) -> Option<Value> {
    Some(match (then, otherwise) {
        (Value::Maybe(present, payload), Value::Nothing(_)) => {
            Value::Maybe(condition.and(present), payload.clone())
        }
        (Value::Nothing(_), Value::Maybe(present, payload)) => {
            Value::Maybe(condition.negated().and(present), payload.clone())
        }
        _ if then.is_plain() && otherwise.is_plain() && then.data()?.ty == otherwise.data()?.ty => {
            Value::Data(condition.select(&then.data()?, &otherwise.data()?))
        }
        _ => return None,
    })
}

impl<'a> Linker<'a> {
    pub(super) fn control(&mut self, kind: &'a Kind) -> Linked {
        match kind {
            Kind::Block(None, statements) => self.sequence(statements),
            Kind::Block(label, statements) => {
                self.leavable(*label, "value", |this| this.sequence(statements))
            }
            Kind::Let { pattern, value, diverge } => {
                self.local(pattern, value.as_deref(), diverge.as_deref()).map(|()| Value::UNIT)
            }
            Kind::If(parts) => {
                self.conditional(&parts[0], &mut |this| this.eval(&parts[1]), &mut |this| {
                    this.eval(&parts[2])
                })
            }
            Kind::Match(value, arms) => {
                let value = self.scrutinee(value)?;
                let cases = self.cases(arms)?;
                self.arms(&value, &cases)
            }
            Kind::For { label, role, pattern, head, body } => {
                let head = self.eval(head)?;
                let iter = self.iterator(head)?;
                let vector =
                    if let Role::Vector(reduced) = role { Some(&reduced[..]) } else { None };
                self.each(
                    &iter,
                    self.name_of(pattern),
                    Some(*label),
                    vector,
                    &mut |this, item, _| {
                        this.bind(pattern, item)?;
                        this.eval(body).map(drop)
                    },
                )?;
                Ok(Value::UNIT)
            }
            Kind::While(label, parts) => {
                let (exit, (body, _)) = self.with_exit(Some(*label), |this, _| {
                    this.apart(|this| {
                        this.conditional(&parts[0], &mut |this| this.eval(&parts[1]), &mut |this| {
                            this.leave(Some(*label), Value::UNIT)
                        })
                    })
                })?;
                self.meet(exit.join, Stmt::Loop(exit.label, body)).ok_or(Stop::Diverged)
            }
            Kind::Break(label, value) => {
                let value = self.eval(value)?;
                self.leave(Some(*label), value)
            }
            Kind::Return(value) => {
                let value = self.eval(value)?;
                self.leave(None, value)
            }
            Kind::Continue(label) => {
                let at = self.exit(Some(*label));
                let Exit { label, step, .. } = self.exits[at];
                self.emit(step.map_or(Stmt::Continue(label), Stmt::Break));
                Err(Stop::Diverged)
            }
            Kind::Try(value, facts) => self.question_mark(value, *facts),
            _ => self.refuse("a kernel cannot hold this `let` here"),
        }
    }

    /// Returns `None` from the current call unless `present`.
    pub(super) fn leave_with_none_unless(&mut self, present: &Expr) {
        let at = self.exit(None);
        let label = self.exits[at].label;
        // The result starts as `None`, as its type is known only from a later branch.
        (self.exits[at].taken, self.exits[at].join.cleared) = (true, true);
        self.emit(Stmt::If(present.negated(), vec![Stmt::Break(label)], Vec::new()));
    }

    fn sequence(&mut self, statements: &'a [ir::Expr]) -> Linked {
        self.within_limits()?;
        statements.iter().try_fold(Value::UNIT, |_, statement| self.eval(statement))
    }

    fn local(
        &mut self,
        pattern: &'a Pat,
        value: Option<&'a ir::Expr>,
        diverge: Option<&'a ir::Expr>,
    ) -> Linked<()> {
        let Some(value) = value else {
            pattern.for_each_local(&mut |local| {
                let var = self.program.add_var(
                    &self.current().unit.locals[local].name,
                    Ty::tuple(Vec::new()),
                    true,
                );
                self.emit(Stmt::Let(var, None));
                self.frames[self.frame].locals[local] = Some(Value::Deferred(var));
            });
            return Ok(());
        };
        let first_array = self.program.arrays.len();
        let value = if matches!(pattern, Pat::Bind(_, _, inner) if matches!(**inner, Pat::Wild)) {
            self.eval(value)?
        } else {
            self.scrutinee(value)?
        };
        if let Some(diverge) = diverge {
            let matches = self.test(pattern, &value)?;
            self.branch(matches, |_| Ok(Value::UNIT), |this| this.eval(diverge))?;
        }
        let name = self.name_of(pattern);
        self.name_scratch(first_array, name);
        self.bind(pattern, value)
    }

    /// Evaluates what a pattern takes apart, so that each part can be read again.
    fn scrutinee(&mut self, value: &'a ir::Expr) -> Linked {
        match self.eval(value)? {
            Value::Data(place) if place.is_place() => Ok(Value::Data(self.pin(&place, false))),
            chosen @ Value::Either(..) => Ok(chosen),
            other => self.settle("matched", other),
        }
    }

    pub(super) fn with_exit<T>(
        &mut self,
        source: Option<ir::Label>,
        link: impl FnOnce(&mut Self, Label) -> Linked<T>,
    ) -> Linked<(Exit, T)> {
        let label = self.label();
        self.exits.push(Exit {
            source: (self.frame, source),
            label,
            step: None,
            join: Join::after(self.program.vars.len()),
            taken: false,
        });
        let result = link(self, label);
        let exit = self.exits.pop().expect("exits are pushed and popped in pairs");
        Ok((exit, result?))
    }

    fn exit(&self, source: Option<ir::Label>) -> usize {
        self.exits
            .iter()
            .rposition(|exit| exit.source == (self.frame, source))
            .expect("lowering resolved the label")
    }

    pub(super) fn leave(&mut self, source: Option<ir::Label>, value: Value) -> Linked {
        let at = self.exit(source);
        let mut join = std::mem::take(&mut self.exits[at].join);
        self.give(&mut join, "result", value)?;
        (self.exits[at].join, self.exits[at].taken) = (join, true);
        self.emit(Stmt::Break(self.exits[at].label));
        Err(Stop::Diverged)
    }

    /// Links a labelled block or the body of a call. If nothing jumps out, it leaves no trace.
    pub(super) fn leavable(
        &mut self,
        source: Option<ir::Label>,
        name: &str,
        link: impl FnOnce(&mut Self) -> Linked,
    ) -> Linked {
        let (mut exit, (mut block, value)) = self.with_exit(source, |this, _| this.apart(link))?;
        if !exit.taken {
            self.block.extend(block);
            return value.ok_or(Stop::Diverged);
        }
        if let Some(value) = value {
            self.within(&mut block, |this| this.give(&mut exit.join, name, value))?;
        }
        self.meet(exit.join, Stmt::Block(exit.label, block)).ok_or(Stop::Diverged)
    }

    pub(super) fn branch(
        &mut self,
        condition: Expr,
        then: impl FnOnce(&mut Self) -> Linked,
        otherwise: impl FnOnce(&mut Self) -> Linked,
    ) -> Linked {
        match condition.constant() {
            Some(0) => otherwise(self),
            Some(_) => then(self),
            None => {
                let first_inner = self.program.vars.len();
                let (then, otherwise) = (self.apart(then)?, self.apart(otherwise)?);
                self.join_sides(condition, first_inner, then, otherwise)
            }
        }
    }

    /// Each side is its statements, and its value unless it leaves.
    fn join_sides(
        &mut self,
        condition: Expr,
        first_inner: VarId,
        (mut first, then): (Vec<Stmt>, Option<Value>),
        (mut second, otherwise): (Vec<Stmt>, Option<Value>),
    ) -> Linked {
        match (then, otherwise) {
            // Where one side leaves, the other goes on in the enclosing block.
            (Some(value), None) => {
                self.emit(Stmt::If(condition.negated(), second, Vec::new()));
                self.block.extend(first);
                Ok(value)
            }
            (None, value) => {
                self.emit(Stmt::If(condition, first, Vec::new()));
                self.block.extend(second);
                value.ok_or(Stop::Diverged)
            }
            (Some(then), Some(otherwise)) => {
                // The proof of independence knows a check only within its branch.
                let is_confined =
                    |part: &Expr| part.access().is_some_and(|it| self.confined.contains(&it.id));
                let stays = |checks: &[Stmt], value: &Value| {
                    !checks.is_empty() && value.data().is_some_and(|data| data.any(&is_confined))
                };
                let pure = only_checks(&first)
                    && only_checks(&second)
                    && !then.is_unit()
                    && !stays(&first, &then)
                    && !stays(&second, &otherwise);
                if pure && selected(&condition, &then, &otherwise).is_some() {
                    let bare = first.is_empty() && second.is_empty();
                    let condition =
                        if bare { condition } else { self.share("condition", condition) };
                    self.block.extend((!bare).then(|| Stmt::If(condition.clone(), first, second)));
                    return Ok(selected(&condition, &then, &otherwise).unwrap_or(then));
                }
                let mut join = Join::after(first_inner);
                self.within(&mut first, |this| this.give(&mut join, "value", then))?;
                self.within(&mut second, |this| this.give(&mut join, "value", otherwise))?;
                self.meet(join, Stmt::If(condition, first, second)).ok_or(Stop::Diverged)
            }
        }
    }

    /// Branches on a condition that may hold `let`s.
    fn conditional(
        &mut self,
        condition: &'a ir::Expr,
        then: &mut dyn FnMut(&mut Self) -> Linked,
        otherwise: &mut dyn FnMut(&mut Self) -> Linked,
    ) -> Linked {
        match &condition.kind {
            Kind::Matches(pattern, value) => {
                let value = self.scrutinee(value)?;
                let matches = self.test(pattern, &value)?;
                let then = |this: &mut Self| this.bind(pattern, value).and_then(|()| then(this));
                self.branch(matches, then, otherwise)
            }
            // Each link of a chain has the `else` branch again.
            Kind::Binary(Binary::And, parts, _) if is_chain(condition) => {
                let otherwise = std::cell::RefCell::new(otherwise);
                let mut rest = |this: &mut Self| {
                    this.conditional(&parts[1], then, &mut |this| otherwise.borrow_mut()(this))
                };
                self.conditional(&parts[0], &mut rest, &mut |this| otherwise.borrow_mut()(this))
            }
            _ => {
                let condition = self.eval_data(condition)?;
                self.branch(condition, then, otherwise)
            }
        }
    }

    fn arms(&mut self, value: &Value, cases: &[Case<'a>]) -> Linked {
        let Some((case, rest)) = cases.split_first() else { return Err(Stop::Diverged) };
        let matches = match rest {
            [] => Expr::bool(true),
            _ => self.choosing(case, |this| this.test(&case.arm.pattern, value))?,
        };
        let bound = |this: &mut Self, then| {
            this.choosing(case, |this| this.bind(&case.arm.pattern, value.clone()))?;
            this.eval(then)
        };
        let is_taken = match &case.arm.guard {
            Some(guard) => {
                let fails = |_: &mut Self| Ok(Value::Data(Expr::bool(false)));
                let guarded = self.branch(matches, |this| bound(this, guard), fails)?;
                self.data(&guarded)?
            }
            None => matches,
        };
        self.branch(is_taken, |this| bound(this, &case.arm.body), |this| this.arms(value, rest))
    }
}

fn is_chain(condition: &ir::Expr) -> bool {
    match &condition.kind {
        Kind::Binary(Binary::And, parts, _) => parts.iter().any(is_chain),
        kind => matches!(kind, Kind::Matches(..)),
    }
}
