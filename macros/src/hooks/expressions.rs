//! Expressions, in the order in which they are evaluated.

use super::{
    Hooks, directives,
    methods::{self, Sequel},
    patterns::Flows,
    places::{Mode, bare, bare_mut, is_place},
    statements::is_cfg,
    table::{Effect, Origin, Step, Use, short},
};
use crate::host::attributes;
use quote::quote;
use std::mem;
use syn::{BinOp, Expr};

/// Whether rustc can evaluate it while compiling, so that a borrow of it may be `'static`.
fn is_constant(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) => true,
        Expr::Path(_) => super::calls::is_constructor(expr),
        Expr::Unary(it) => is_constant(&it.expr),
        Expr::Cast(it) => is_constant(&it.expr),
        Expr::Binary(it) => is_constant(&it.left) && is_constant(&it.right),
        _ => false,
    }
}

fn is_comparison(op: BinOp) -> bool {
    use BinOp::*;
    matches!(op, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_))
}

fn is_update(op: BinOp) -> bool {
    quote!(#op).to_string().ends_with('=') && !is_comparison(op)
}

impl Hooks {
    /// Visits an expression whose value may be put to any use.
    pub(super) fn value(&mut self, expr: &mut Expr) {
        self.result(expr, Sequel::Unknown);
    }

    /// Visits an expression whose value is followed, and returns what it borrows.
    pub(super) fn flow(&mut self, expr: &mut Expr) -> Flows {
        self.result(expr, Sequel::Followed)
    }

    /// Whether an attribute may remove the expression, or is a directive.
    pub(super) fn has_attributes(&self, expr: &mut Expr) -> bool {
        attributes(expr).is_some_and(|all| directives::has_any(all) || all.iter().any(is_cfg))
    }

    /// Visits a copy of some code, so that it stays as it is and all its hooks go to the cursor.
    pub(super) fn flatly<T>(
        &mut self,
        expr: &Expr,
        visit: impl FnOnce(&mut Self, &mut Expr) -> T,
    ) -> T {
        let (was_flat, scope) = (mem::replace(&mut self.is_flat, true), self.scope.len());
        let result = visit(self, &mut expr.clone());
        self.is_flat = was_flat;
        self.scope.truncate(scope);
        result
    }

    /// Makes later hooks run after `expr`, which may run any code.
    pub(super) fn sequence_point(&mut self, expr: &mut Expr) {
        if !self.is_flat {
            let sink = self.sinks.after(expr);
            let context = self.context();
            (context.cursor, context.outside) = (sink, Some(sink));
        }
    }

    /// Visits an expression, whose value is followed or not as `sequel` says.
    pub(super) fn result(&mut self, expr: &mut Expr, sequel: Sequel) -> Flows {
        let sequel = if self.is_flat { Sequel::Unknown } else { sequel };
        if self.has_attributes(expr) {
            let mut own = attributes(expr).map(mem::take).unwrap_or_default();
            if directives::has_any(&own) {
                self.directive(expr, &mut own);
                super::sinks::attach(expr, own);
                self.sequence_point(expr);
            } else {
                self.under(&own, |this| this.flatly(expr, Self::value));
                super::sinks::attach(expr, own);
            }
            return Flows::other();
        }
        let (first, is_outermost) = (self.log.mentions.len(), !self.is_operand);
        let is_joint = matches!(
            expr,
            Expr::Call(_)
                | Expr::MethodCall(_)
                | Expr::Assign(_)
                | Expr::Binary(_)
                | Expr::Macro(_)
                | Expr::Closure(_)
        );
        self.is_operand |= is_joint;
        let (flows, runs_code) = self.parts(expr, sequel);
        if is_joint && is_outermost {
            self.is_operand = false;
            self.link_since(first);
        }
        if runs_code {
            self.sequence_point(expr);
        }
        flows
    }

    /// Visits the parts of an expression. It also says whether that may run other code.
    fn parts(&mut self, expr: &mut Expr, sequel: Sequel) -> (Flows, bool) {
        let is_followed = sequel == Sequel::Followed;
        let runs_code = match expr {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                return (self.result(expr, sequel), false);
            }
            _ if is_place(expr) && is_followed => {
                let place = self.place(expr, Mode::Value);
                if let Some(place) = place {
                    self.may_take(place, None);
                    self.touch(place, Use::Bind);
                }
                return (Flows::of(place, Mode::Value), false);
            }
            _ if is_place(expr) => (self.operand(expr, Mode::Value), false).1,
            Expr::Reference(it) => {
                let mode = if it.mutability.is_some() { Mode::Unique } else { Mode::Shared };
                if is_followed && is_place(&it.expr) {
                    return (Flows::of(self.place(&mut it.expr, mode), mode), false);
                }
                if is_followed && super::calls::is_view_chain(&it.expr) {
                    let mut flows = self.flow(&mut it.expr);
                    flows.list.iter_mut().for_each(|flow| flow.is_lasting = false);
                    return (flows, false);
                }
                (self.operand(&mut it.expr, mode), false).1
            }
            Expr::RawAddr(it) => (self.operand(&mut it.expr, Mode::Unique), false).1,
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => {
                let each = elems.iter_mut().map(|item| self.result(item, sequel));
                return (each.fold(Flows::default(), Flows::or).wrapped(), false);
            }
            Expr::Call(call) if super::calls::is_constructor(&call.func) => {
                let sequel = if super::places::name_of(&call.func).is_some_and(|it| it == "Some") {
                    sequel
                } else {
                    Sequel::Unknown
                };
                let each = call.args.iter_mut().map(|item| self.result(item, sequel));
                let flows = each.fold(Flows::other(), Flows::or).wrapped();
                // A hook around it would end the life of a temporary that it borrows.
                let borrows = call.args.iter().any(|it| matches!(bare(it), Expr::Reference(_)));
                return (flows, !borrows && !call.args.iter().all(is_constant));
            }
            Expr::Call(call) => {
                return (Flows { call: self.function_call(call), ..Flows::other() }, true);
            }
            Expr::MethodCall(call) => {
                let was_discarded = self.is_discarded;
                self.is_discarded |= methods::ends_chain(&call.method.to_string());
                let flows = self.method_call(call, sequel);
                self.is_discarded = was_discarded;
                return (flows, true);
            }
            Expr::Try(it) if is_followed && matches!(bare(&it.expr), Expr::MethodCall(_)) => {
                return (self.flow(&mut it.expr).wrapped(), true);
            }
            Expr::Try(syn::ExprTry { expr, .. })
            | Expr::Await(syn::ExprAwait { base: expr, .. }) => (self.value(expr), true).1,
            Expr::Block(syn::ExprBlock { block, label: None, .. })
            | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
                return (Flows::default().or(self.block(block, None, sequel)), true);
            }
            Expr::Block(it) => (self.block(&mut it.block, None, Sequel::Unknown), true).1,
            Expr::If(it) => return (self.conditional(it, sequel), true),
            Expr::Match(it) => return (self.choice(it, sequel), true),
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => (self.host_loop(expr), true).1,
            Expr::Closure(_) | Expr::Async(_) => {
                let is_closure = self.closure(expr, is_followed);
                return (Flows { is_closure, ..Flows::other() }, false);
            }
            Expr::Macro(it) => (self.macro_call(&mut it.mac), !it.mac.tokens.is_empty()).1,
            Expr::Assign(_) => (self.assignment(expr), true).1,
            Expr::Binary(it) if is_update(it.op) => (self.update(it), true).1,
            Expr::Binary(it) => {
                let is_plain = [&it.left, &it.right]
                    .iter()
                    .all(|it| is_constant(it) || self.is_number_value(it));
                let mode = if is_comparison(it.op) { Mode::Shared } else { Mode::Value };
                self.operand(&mut it.left, mode);
                if matches!(it.op, BinOp::And(_) | BinOp::Or(_)) {
                    self.branch(&mut it.right, None, Sequel::Unknown);
                } else {
                    self.operand(&mut it.right, mode);
                }
                !is_plain
            }
            Expr::Unary(syn::ExprUnary { expr, .. }) => {
                let is_plain = is_constant(expr) || self.is_number_value(expr);
                (self.value(expr), !is_plain).1
            }
            Expr::Cast(syn::ExprCast { expr, .. }) | Expr::Repeat(syn::ExprRepeat { expr, .. }) => {
                (self.value(expr), false).1
            }
            Expr::Range(it) => {
                (it.start.iter_mut().chain(&mut it.end).for_each(|bound| self.value(bound)), false)
                    .1
            }
            Expr::Struct(it) => {
                for field in &mut it.fields {
                    if field.attrs.iter().any(is_cfg) {
                        self.under(&field.attrs, |this| this.flatly(&field.expr, Self::value));
                    } else {
                        self.value(&mut field.expr);
                    }
                }
                (it.rest.iter_mut().for_each(|rest| self.value(rest)), false).1
            }
            Expr::Return(it) => {
                it.expr.iter().for_each(|value| self.departing(value));
                let outer =
                    (mem::replace(&mut self.is_tail, true), mem::take(&mut self.is_discarded));
                it.expr
                    .iter_mut()
                    .for_each(|value| self.returned(|this, sequel| this.result(value, sequel)));
                (self.is_tail, self.is_discarded) = outer;
                return (Flows::default(), false);
            }
            Expr::Break(it) => {
                let outer =
                    (mem::replace(&mut self.is_tail, true), mem::take(&mut self.is_discarded));
                it.expr.iter_mut().for_each(|value| self.value(value));
                (self.is_tail, self.is_discarded) = outer;
                return (Flows::default(), false);
            }
            Expr::Continue(_) => return (Flows::default(), false),
            Expr::Lit(_) | Expr::Const(_) | Expr::Infer(_) => false,
            _ => (self.touch_all(expr), false).1,
        };
        (Flows::other(), runs_code)
    }

    /// Visits the result of the body at hand. A borrow of `self` is left to a caller that follows it.
    pub(super) fn returned(&mut self, visit: impl FnOnce(&mut Self, Sequel) -> Flows) {
        if !self.table.returns_view || self.body().number != 0 || self.is_flat {
            visit(self, Sequel::Unknown);
            return;
        }
        for flow in visit(self, Sequel::Followed).list {
            let how = if flow.mode == Mode::Shared { Use::READ } else { Use::WRITE };
            if self.table.root(flow.place).origins != [Origin::Parameter(0, true)] {
                self.touch(flow.place, how);
                continue;
            }
            let (slot, handle, line) =
                (self.table.hooked(flow.place, how), self.handle.clone(), self.context().line);
            self.log.uses.push((flow.place, how));
            let place = short(flow.place);
            self.emit(quote!(#slot.give(#handle, #place, #how, #line)));
        }
    }

    /// Visits what a `for` runs over, and returns what its items borrow.
    pub(super) fn items(&mut self, head: &mut Expr) -> Flows {
        let (mode, array) = match bare_mut(head) {
            _ if self.is_flat => return self.result(head, Sequel::Unknown),
            Expr::MethodCall(_) => return self.result(head, Sequel::Iterated),
            Expr::Array(_) => return self.flow(head),
            Expr::Reference(it) if is_place(&it.expr) => {
                (if it.mutability.is_some() { Mode::Unique } else { Mode::Shared }, &mut *it.expr)
            }
            array if is_place(array) => (Mode::Value, array),
            _ => return self.result(head, Sequel::Unknown),
        };
        let Some(place) = self.place(array, mode) else { return Flows::other() };
        if mode == Mode::Value {
            self.may_take(place, None);
            self.touch(place, Use::Bind);
        }
        let effect = if mode == Mode::Shared { Effect::Read } else { Effect::Write };
        self.touch(place, Use::Each([effect, Effect::None, effect, effect]));
        // Only the items of a sequence are parts of it, as its subscripts are.
        let items = self.table.add_place(Step::Subscript(place));
        self.table.root(place).is_held = true;
        Flows::of(Some(items), if mode == Mode::Value { Mode::Receiver(effect) } else { mode })
    }
}
