//! Conditions, `match` and host loops.

use super::{
    Hooks, line_of,
    methods::Sequel,
    own_name,
    patterns::{Bound, Flows},
    places::{bare, names_in},
    sinks::{self, Sink, Sinks, take},
};
use quote::{ToTokens, quote};
use std::mem;
use syn::{BinOp, Block, Expr, Stmt, parse_quote};

/// A host loop with at most so many iterations keeps the hooks of its elements.
const MAX_SHORT_LOOP: u64 = 16;

/// The operands of a chain of `&&`.
fn conjuncts<'a>(condition: &'a mut Expr, all: &mut Vec<&'a mut Expr>) {
    if !matches!(condition, Expr::Binary(it) if matches!(it.op, BinOp::And(_))) {
        return all.push(condition);
    }
    if let Expr::Binary(syn::ExprBinary { left, right, .. }) = condition {
        conjuncts(left, all);
        conjuncts(right, all);
    }
}

fn has_let(condition: &Expr) -> bool {
    match condition {
        Expr::Binary(it) => has_let(&it.left) || has_let(&it.right),
        other => matches!(other, Expr::Let(_)),
    }
}

fn is_short(head: &Expr) -> bool {
    let number = |bound: &Option<Box<Expr>>| match bound.as_deref() {
        Some(Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(it), .. })) => {
            it.base10_parse::<u64>().ok()
        }
        _ => None,
    };
    match bare(head) {
        Expr::Range(it) => number(&it.end).is_some_and(|end| end <= MAX_SHORT_LOOP),
        other => matches!(other, Expr::Array(it) if it.elems.len() as u64 <= MAX_SHORT_LOOP),
    }
}

impl Hooks {
    /// Visits a condition, and brings the names of its `let`s into scope. `binding` follows it.
    fn condition(&mut self, condition: &mut Expr, binding: Sink) {
        if !has_let(condition) {
            return self.value(condition);
        }
        let (mut all, mut guards) = (Vec::new(), Vec::new());
        conjuncts(condition, &mut all);
        for (at, conjunct) in all.iter_mut().enumerate() {
            let visit = |this: &mut Self, conjunct: &mut Expr| match conjunct {
                Expr::Let(it) => Some(this.scrutinee(&mut it.expr, [&*it.pat])),
                other => (this.value(other), None).1,
            };
            let value = if at == 0 || self.is_flat {
                visit(self, conjunct)
            } else {
                let (start, value) =
                    self.in_context(line_of(conjunct), |this| this.flatly(conjunct, visit));
                guards.push((at, start));
                value
            };
            if let (Some(value), Expr::Let(it)) = (value, &**conjunct) {
                self.bind(&it.pat, &value, binding, false);
            }
        }
        for (at, start) in guards {
            let mut guard = parse_quote!(true);
            Sinks::enclose(&mut guard, &[start]);
            let (left, right) = (Box::new(guard), Box::new(take(all[at])));
            *all[at] = Expr::Binary(syn::ExprBinary {
                attrs: Vec::new(),
                left,
                op: parse_quote!(&&),
                right,
            });
        }
        // The chain must stay flat, as parentheses cannot stand around a `let`.
        let mut all = Vec::new();
        conjuncts(condition, &mut all);
        let joined = all.into_iter().map(take).reduce(|left, right| {
            Expr::Binary(syn::ExprBinary {
                attrs: Vec::new(),
                left: Box::new(left),
                op: parse_quote!(&&),
                right: Box::new(right),
            })
        });
        *condition = joined.expect("a chain has an operand");
    }

    pub(super) fn conditional(&mut self, it: &mut syn::ExprIf, sequel: Sequel) -> Flows {
        let (scope, binding) = (self.scope.len(), self.sinks.open(&[]));
        let tail = mem::take(&mut self.is_tail);
        self.condition(&mut it.cond, binding);
        self.is_tail = tail;
        let flows = Flows::default().or(self.block(&mut it.then_branch, Some(binding), sequel));
        self.scope.truncate(scope);
        let Some((_, otherwise)) = &mut it.else_branch else { return flows };
        if !matches!(**otherwise, Expr::Block(_)) {
            **otherwise = sinks::block(vec![Stmt::Expr(take(otherwise), None)]);
        }
        let Expr::Block(otherwise) = &mut **otherwise else { return flows };
        flows.or(self.block(&mut otherwise.block, None, sequel))
    }

    pub(super) fn choice(&mut self, it: &mut syn::ExprMatch, sequel: Sequel) -> Flows {
        let (value, mut flows) =
            (self.scrutinee(&mut it.expr, it.arms.iter().map(|arm| &arm.pat)), Flows::default());
        for syn::Arm { attrs, pat, guard, body, comma, .. } in &mut it.arms {
            let (scope, binding) = (self.scope.len(), self.sinks.open(&[]));
            let own = self.under(attrs, |this| {
                this.bind(pat, &value, binding, false);
                if let Some((_, guard)) = guard {
                    if this.is_flat || !has_let(guard) {
                        this.flat_branch(guard);
                    } else {
                        **guard = parse_quote!(true && #guard);
                        this.condition(guard, binding);
                    }
                }
                this.branch(body, Some(binding), sequel)
            });
            (flows, *comma) = (flows.or(own), Some(comma.unwrap_or_default()));
            self.scope.truncate(scope);
        }
        flows
    }

    /// Visits code that is evaluated only on some condition, and leaves it as it is.
    fn flat_branch(&mut self, expr: &mut Expr) {
        if self.is_flat {
            return self.value(expr);
        }
        let (start, ()) = self.in_context(line_of(expr), |this| this.flatly(expr, Self::value));
        Sinks::enclose(expr, &[start]);
    }

    /// Visits what a host loop repeats.
    fn repeated(&mut self, is_short: bool, visit: impl FnOnce(&mut Self)) {
        let outer = (mem::take(&mut self.is_tail), self.handle.clone());
        if self.is_flat || is_short {
            visit(self);
        } else {
            let inner = own_name("handle", self.sinks.open(&[]).number());
            let condition = self.hoisting(|this| {
                this.handle = inner.clone();
                visit(this);
                Vec::new()
            });
            let handle = &outer.1;
            self.declare(quote!(let #inner = #handle.inside(#condition);));
        }
        (self.is_tail, self.handle) = outer;
    }

    pub(super) fn host_loop(&mut self, expr: &mut Expr) {
        let scope = self.scope.len();
        if let Expr::While(it) = expr
            && has_let(&it.cond)
            && !self.is_flat
        {
            // Its condition needs a place for hooks that runs in each round.
            let (cond, then_branch) =
                (Box::new(take(&mut it.cond)), mem::replace(&mut it.body, parse_quote!({})));
            let test = Expr::If(syn::ExprIf {
                cond,
                then_branch,
                ..parse_quote!(if true {
                } else {
                    break;
                })
            });
            let (attrs, label) = (mem::take(&mut it.attrs), it.label.take());
            let body =
                Block { brace_token: Default::default(), stmts: vec![Stmt::Expr(test, None)] };
            *expr =
                Expr::Loop(syn::ExprLoop { attrs, label, loop_token: Default::default(), body });
        }
        match expr {
            Expr::ForLoop(it) => {
                let (first, binding) = (self.log.mentions.len(), self.sinks.open(&[]));
                let (is_number, is_short) = (super::calls::is_range(&it.expr), is_short(&it.expr));
                let mut names = Vec::new();
                names_in(it.expr.to_token_stream(), &mut names);
                let outer = mem::replace(&mut self.statement_names, names);
                let flows = self.items(&mut it.expr).wrapped();
                self.statement_names = outer;
                let (sources, before) =
                    (self.log.mentions[first..].to_vec(), self.context().cursor);
                self.repeated(is_short, |this| {
                    this.bind(
                        &it.pat,
                        &Bound { flows, sources, is_number, is_late: false, before },
                        binding,
                        true,
                    );
                    this.block(&mut it.body, Some(binding), Sequel::Unknown);
                });
            }
            Expr::While(it) => self.repeated(false, |this| {
                let binding = this.sinks.open(&[]);
                let mut names = Vec::new();
                names_in(it.cond.to_token_stream(), &mut names);
                this.statement_names.extend(names);
                if this.is_flat {
                    this.condition(&mut it.cond, binding);
                } else {
                    this.branch(&mut it.cond, None, Sequel::Unknown);
                }
                this.block(&mut it.body, None, Sequel::Unknown);
            }),
            Expr::Loop(it) => {
                self.repeated(false, |this| _ = this.block(&mut it.body, None, Sequel::Unknown))
            }
            _ => {}
        }
        self.scope.truncate(scope);
    }
}
