//! Blocks and `let`s.

use super::{
    Context, Hooks,
    arrivals::may_arrive,
    line_of,
    methods::Sequel,
    patterns::{Bound, Flows, Survey, is_by_value, is_name, untyped},
    places::{bare_mut, names_in},
    sinks::{self, Sink, Sinks},
};
use crate::host::attributes;
use quote::{ToTokens, quote};
use std::mem;
use syn::{Attribute, Block, Expr, Item, Local, Pat, Stmt};

pub(super) fn is_cfg(attribute: &Attribute) -> bool {
    attribute.path().is_ident("cfg") || attribute.path().is_ident("cfg_attr")
}

/// A new array whose elements are all alike.
enum Blank {
    /// That of `vec![x; n]`.
    Vec,
    /// That of a call, if this condition holds.
    If(proc_macro2::TokenStream),
}

impl Blank {
    fn condition(&self) -> proc_macro2::TokenStream {
        match self {
            Self::Vec => quote!(true),
            Self::If(condition) => condition.clone(),
        }
    }
}

impl Hooks {
    /// Visits code in a context of its own, and returns where that starts.
    pub(super) fn in_context<T>(
        &mut self,
        line: u32,
        visit: impl FnOnce(&mut Self) -> T,
    ) -> (Sink, T) {
        let (start, body) = (self.sinks.open(&self.cfgs), self.body().number);
        self.contexts.push(Context { start, cursor: start, outside: Some(start), body, line });
        let result = visit(self);
        self.contexts.pop();
        (start, result)
    }

    /// Visits code that is evaluated only on some condition. The hooks of `first` come before its own.
    pub(super) fn branch(&mut self, expr: &mut Expr, first: Option<Sink>, sequel: Sequel) -> Flows {
        if self.is_flat {
            return self.result(expr, sequel);
        }
        let (start, flows) = self.in_context(line_of(expr), |this| {
            let is_whole = !this.has_attributes(expr) && this.whole_assignment(expr);
            if is_whole { Flows::other() } else { this.result(expr, sequel) }
        });
        self.sinks.rewrites += 1;
        Sinks::enclose(expr, &Vec::from_iter(first.into_iter().chain([start])));
        flows
    }

    /// Visits code under these attributes.
    pub(super) fn under<T>(
        &mut self,
        attributes: &[Attribute],
        visit: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.cfgs.len();
        self.cfgs.extend(attributes.iter().filter(|it| it.path().is_ident("cfg")).cloned());
        let result = visit(self);
        self.cfgs.truncate(outer);
        result
    }

    /// Visits a block, which starts with the hooks of `first`.
    pub(super) fn block(
        &mut self,
        block: &mut Block,
        first: Option<Sink>,
        sequel: Sequel,
    ) -> Flows {
        let (scope, count, mut flows) = (self.scope.len(), block.stmts.len(), Flows::default());
        let outer = (self.is_tail, self.is_discarded, mem::take(&mut self.is_operand));
        let mut statements = Vec::new();
        let items = block.stmts.iter().take_while(|it| matches!(it, Stmt::Item(_))).count();
        for item in &block.stmts {
            if let Stmt::Item(Item::Macro(rules)) = item {
                names_in(rules.mac.tokens.clone(), &mut self.macro_names);
            }
        }
        let is_kept = |(at, statement): (usize, &Stmt)| {
            matches!(statement, Stmt::Local(Local { pat: Pat::Ident(name), init: Some(init), .. })
                if matches!(*init.expr, Expr::Closure(_)) && super::escapes::may_keep(&block.stmts[at + 1..], &name.ident))
        };
        let (kept, was_kept) =
            (Vec::from_iter(block.stmts.iter().enumerate().map(is_kept)), self.may_be_kept);
        for (at, mut statement) in mem::take(&mut block.stmts).into_iter().enumerate() {
            self.may_be_kept = was_kept || kept[at];
            let is_last = at + 1 == count
                && matches!(
                    &statement,
                    Stmt::Expr(_, None) | Stmt::Macro(syn::StmtMacro { semi_token: None, .. })
                );
            self.is_tail = outer.0 && is_last;
            self.is_discarded =
                if is_last { outer.1 } else { !matches!(statement, Stmt::Local(_)) };
            let sequel = if is_last { sequel } else { Sequel::Unknown };
            let (start, after, own) = self.statement(&mut statement, sequel, is_last);
            flows = if is_last { own } else { flows };
            statements.extend(start.map(Sinks::statement));
            statements.push(statement);
            statements.extend(after.map(Sinks::statement));
        }
        // Clippy objects to an item after a statement.
        statements.splice(items..items, first.map(Sinks::statement));
        (block.stmts, self.may_be_kept) = (statements, was_kept);
        self.scope.truncate(scope);
        (self.is_tail, self.is_discarded, self.is_operand) = outer;
        self.sinks.rewrites += 1;
        flows
    }

    /// Visits a statement, and returns the sinks that go before and after it.
    fn statement(
        &mut self,
        statement: &mut Stmt,
        sequel: Sequel,
        is_last: bool,
    ) -> (Option<Sink>, Option<Sink>, Flows) {
        let attributes = match statement {
            Stmt::Item(_) => return (None, None, Flows::default()),
            Stmt::Local(Local { attrs, .. }) | Stmt::Macro(syn::StmtMacro { attrs, .. }) => {
                mem::take(attrs)
            }
            Stmt::Expr(expr, _) => attributes(expr).map(mem::take).unwrap_or_default(),
        };
        let (mut attributes, line, mut after) = (attributes, line_of(statement), None);
        let is_control = matches!(
            statement,
            Stmt::Expr(Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) | Expr::Block(_), _)
        );
        let mut names = Vec::new();
        if !is_control {
            names_in(statement.to_token_stream(), &mut names);
        }
        let (outer_names, first) =
            (mem::replace(&mut self.statement_names, names), self.log.mentions.len());
        let (cfgs, mut hidden) = (attributes.clone(), Vec::new());
        let outer_borrows = mem::take(&mut self.log.borrows_unfollowed);
        let outer_hidden = mem::take(&mut self.log.names_hidden);
        let mut visit = |this: &mut Self| match statement {
            Stmt::Local(local) => {
                let binding = *after.insert(this.sinks.open(&[]));
                hidden = this.local(local, &mut attributes, binding);
                Flows::default()
            }
            Stmt::Macro(call) => {
                let mut expr =
                    Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: call.mac.clone() });
                if super::directives::has_any(&attributes) {
                    this.directive(&mut expr, &mut attributes);
                    *statement = Stmt::Expr(expr, call.semi_token);
                } else if !this.macro_call(&mut call.mac) && !is_last {
                    names_in(call.mac.tokens.clone(), &mut hidden);
                    hidden.retain(|name| name != "self" && this.variable(name).is_some());
                    this.link_since(first);
                }
                Flows::other()
            }
            Stmt::Expr(expr, _) if super::directives::has_any(&attributes) => {
                (this.directive(expr, &mut attributes), Flows::other()).1
            }
            Stmt::Expr(expr, _) => {
                // The function's body has a context, and so has each statement in it.
                if is_last && this.contexts.len() == 2 {
                    this.departing(expr);
                }
                if this.whole_assignment(expr) {
                    return Flows::other();
                }
                this.is_statement = matches!(expr, Expr::Assign(_));
                this.clearing(expr);
                this.result(expr, sequel)
            }
            Stmt::Item(_) => Flows::default(),
        };
        let (start, flows) = self.under(&cfgs, |this| match this.is_flat {
            true => (None, visit(this)),
            false => {
                let (start, flows) = this.in_context(line, visit);
                (Some(start), flows)
            }
        });
        let sources = self.log.mentions[first..].to_vec();
        for name in &hidden {
            if self.is_flat {
                break;
            }
            let binding = *after.get_or_insert_with(|| self.sinks.open(&[]));
            self.rebind(name, binding, &sources);
        }
        self.statement_names = outer_names;
        self.log.borrows_unfollowed |= outer_borrows;
        self.log.names_hidden |= outer_hidden;
        match statement {
            Stmt::Local(Local { attrs, .. }) | Stmt::Macro(syn::StmtMacro { attrs, .. }) => {
                *attrs = attributes
            }
            Stmt::Expr(expr, _) if !attributes.is_empty() => sinks::attach(expr, attributes),
            _ => {}
        }
        (start, after, flows)
    }

    /// Visits a `let`. It returns the names that it may or may not bind, as a `#[cfg]` decides.
    fn local(
        &mut self,
        local: &mut Local,
        attributes: &mut Vec<Attribute>,
        binding: Sink,
    ) -> Vec<proc_macro2::Ident> {
        let (is_optional, before) = (attributes.iter().any(is_cfg), self.context().cursor);
        let unknown =
            |flows, sources| Bound { flows, sources, is_number: false, is_late: false, before };
        let first = self.log.mentions.len();
        let collects =
            !is_optional && !self.is_flat && super::directives::binds_collection(local, attributes);
        let collected = collects.then(|| super::own_name("collected", binding.number()));
        self.collected.clone_from(&collected);
        let (mut pairs, mut result) = (Vec::new(), quote!(::core::option::Option::None));
        let (mut arrival, mut bound) = (None, None);
        match &mut local.init {
            None => pairs.push((&local.pat, unknown(Flows::default(), Vec::new()), None)),
            Some(init) if is_optional || super::directives::has_any(attributes) => {
                if super::directives::has_any(attributes) {
                    self.directive(&mut init.expr, attributes);
                } else {
                    self.operand(
                        &mut init.expr,
                        super::places::Mode::Receiver(super::table::Effect::Write),
                    );
                }
                pairs.push((
                    &local.pat,
                    unknown(Flows::other(), self.log.mentions[first..].to_vec()),
                    None,
                ));
            }
            Some(init)
                if init.diverge.is_none()
                    && is_by_value(&local.pat)
                    && may_arrive(&init.expr)
                    && !self.is_number_value(&init.expr) =>
            {
                let flows;
                (flows, arrival) = self.arriving(&mut init.expr, Sequel::Followed, true);
                let sources = self.log.mentions[first..].to_vec();
                let before = self.context().cursor;
                pairs.push((&local.pat, Bound { before, ..unknown(flows, sources) }, None));
            }
            Some(init) => self.pairs(&local.pat, &mut init.expr, &mut pairs),
        }
        let cannot_fail = local.init.as_ref().is_none_or(|init| init.diverge.is_none());
        if let Some((_, otherwise)) = local.init.as_mut().and_then(|init| init.diverge.as_mut())
            && let Expr::Block(otherwise) = &mut **otherwise
        {
            self.block(&mut otherwise.block, None, Sequel::Unknown);
        }
        if is_optional && !self.is_flat {
            return Survey::of(&local.pat).bindings.into_iter().map(|it| it.ident).collect();
        }
        let is_stored = cannot_fail && is_by_value(&local.pat);
        for (pattern, value, blank) in pairs {
            for variable in self.bind(pattern, &value, binding, cannot_fail) {
                let variable = &mut self.table.variables[variable];
                variable.blank = blank.as_ref().map(Blank::condition);
                self.table.places[variable.place].has_known_head |=
                    matches!(blank, Some(Blank::Vec));
                variable.origins.retain(|_| local.init.is_some());
                bound = Some(variable.place);
                if let Some(call) = value.flows.call.filter(|_| is_stored) {
                    self.table.calls[call].result = bound;
                }
                if collects {
                    variable.is_held = true;
                    let (place, number) = (variable.place, super::table::short(variable.place));
                    let slot = self.table.named(place);
                    result = quote!(#slot.is_vector().then_some(#number));
                }
            }
        }
        self.arrive(arrival, bound);
        collected.into_iter().for_each(|name| self.declare(quote!(let #name = #result;)));
        Vec::new()
    }

    /// Visits the value of a `let`, item by item if both sides are tuples.
    fn pairs<'p>(
        &mut self,
        pattern: &'p Pat,
        value: &mut Expr,
        pairs: &mut Vec<(&'p Pat, Bound, Option<Blank>)>,
    ) {
        match (untyped(pattern), bare_mut(value)) {
            ((Pat::Tuple(patterns), None), Expr::Tuple(values))
                if patterns.elems.len() == values.elems.len()
                    && patterns.elems.iter().all(is_name)
                    && values.elems.iter().all(|it| !self.has_attributes(&mut it.clone())) =>
            {
                patterns
                    .elems
                    .iter()
                    .zip(&mut values.elems)
                    .for_each(|(pattern, value)| self.pairs(pattern, value, pairs));
            }
            (_, value) if is_name(pattern) => {
                let is_repeat = super::macros::is_repeated_vec(value);
                let is_call = super::calls::makes_blank(value);
                let bound = self.initialiser(value);
                let blank = if is_call { self.name_callee(value) } else { None };
                pairs.push((
                    pattern,
                    bound,
                    blank.map(Blank::If).or(is_repeat.then_some(Blank::Vec)),
                ));
            }
            (_, value) => pairs.push((pattern, self.scrutinee(value, [pattern]), None)),
        }
    }
}
