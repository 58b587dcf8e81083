//! Brings the closures that a function defines with `let` into the loops that call them.
//!
//! A closure borrows what it uses, so a copy of it in a loop does the same, if its names still mean the
//! same there. Lowering ties the copy's types to the closure's, and the loop as written keeps no copy.

mod arguments;

use crate::{
    host::{attributes, holds_directive},
    offers,
};
use offload_kernels_gen::syntax::{
    Bindings, Directive, Errors, Name, Target, copy_mark, hidden, mentions,
};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{
    Attribute, Block, Expr, ExprClosure, Local, Pat, Signature, Stmt, Token, parse_quote,
    parse_quote_spanned,
    punctuated::Punctuated,
    spanned::Spanned,
    visit_mut::{self, VisitMut},
};

struct Variable {
    ident: Ident,
    is_mutable: bool,
    closure: Option<Closure>,
    /// The closures whose definitions use it, and `None` for other host code.
    users: Vec<Option<usize>>,
    /// Whether a loop has a copy of it, and whether only loops call it.
    is_copied: bool,
    is_for_loops: bool,
}

#[derive(Clone)]
struct Closure {
    written: ExprClosure,
    /// The names that it takes from around it, each with the variable that it means.
    free: Vec<(Ident, Option<usize>)>,
}

struct Inliner<'a> {
    variables: Vec<Variable>,
    /// The numbers of those in scope.
    scope: Vec<usize>,
    /// The items of the open blocks, each with the number of its block's first variable.
    items: Vec<(usize, TokenStream)>,
    /// Each name that has been used, with the variable that it meant.
    uses: Vec<(Ident, Option<usize>)>,
    /// In offloaded code, the number of its first variable.
    offloaded: Option<usize>,
    /// Whether the code at hand is within a body that has been given its copies.
    is_in_body: bool,
    errors: &'a mut Errors,
}

pub(crate) fn is_offloaded(attributes: &[Attribute]) -> bool {
    let targets = attributes
        .iter()
        .filter(|it| Directive::is(it))
        .map(|it| Directive::of(it, &mut Errors::default()).target);
    targets.into_iter().any(|it| matches!(it, Target::Loop | Target::Serial))
}

/// A closure that only calls `function`.
fn calling(function: &syn::ExprPath, arity: usize) -> Expr {
    let span = function.span();
    let names: Vec<_> = (0..arity).map(|at| hidden(format_args!("argument{at}"), span)).collect();
    parse_quote_spanned!(span=> |#(#names),*| #function(#(#names),*))
}

impl Inliner<'_> {
    fn lookup(&self, ident: &Ident) -> Option<usize> {
        let is_it = |at: &usize| {
            self.variables[*at].ident == *ident
                && Name::of(&self.variables[*at].ident) == Name::of(ident)
        };
        self.scope.iter().copied().rfind(is_it)
    }

    fn bind(&mut self, pattern: &Pat) {
        for syn::PatIdent { ident, mutability, .. } in Bindings::of(pattern) {
            self.scope.push(self.variables.len());
            self.variables.push(Variable {
                ident,
                is_mutable: mutability.is_some(),
                closure: None,
                users: Vec::new(),
                is_copied: false,
                is_for_loops: false,
            });
        }
    }

    /// Notes what the items of `block` declare, and returns how many were known before.
    fn enter_items(&mut self, block: &Block) -> usize {
        use syn::Item::*;
        let outer = self.items.len();
        let declared = block.stmts.iter().filter_map(|statement| match statement {
            Stmt::Item(Use(it)) => Some(it.tree.to_token_stream()),
            Stmt::Item(Fn(it)) => Some(it.sig.ident.to_token_stream()),
            Stmt::Item(
                Const(syn::ItemConst { ident, .. })
                | Static(syn::ItemStatic { ident, .. })
                | Type(syn::ItemType { ident, .. })
                | Struct(syn::ItemStruct { ident, .. })
                | Enum(syn::ItemEnum { ident, .. })
                | Mod(syn::ItemMod { ident, .. }),
            ) => Some(ident.to_token_stream()),
            _ => None,
        });
        self.items.extend(declared.map(|names| (self.variables.len(), names)));
        outer
    }

    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.scope.len();
        visit(self);
        self.scope.truncate(outer);
    }

    fn used(&mut self, ident: &Ident) {
        let meant = self.lookup(ident);
        self.uses.push((ident.clone(), meant));
        meant.into_iter().for_each(|at| self.variables[at].users.push(None));
    }

    /// Adds the closure `at` to `wanted`, with those that it calls.
    fn want(&mut self, at: usize, wanted: &mut Vec<usize>) {
        let Some(Closure { written, free }) =
            self.variables[at].closure.clone().filter(|_| !wanted.contains(&at))
        else {
            return;
        };
        wanted.push(at);
        let name = self.variables[at].ident.clone();
        let may_hide = |names: &TokenStream| {
            names.to_string().contains('*')
                || mentions(names.clone(), &|item| {
                    *item == name || mentions(quote!(#written), &|it| it == item)
                })
        };
        if let Some((_, names)) =
            self.items.iter().find(|(first, names)| at < *first && may_hide(names))
        {
            let problem = format!(
                "this item could change what the closure `{name}`, or a name in it, means where that is offloaded"
            );
            self.errors.at(names, problem, "declare it before the closure, or rename it");
        }
        for (ident, meant) in free {
            if self.lookup(&ident) != meant {
                let problem = format!(
                    "the closure `{name}` uses this `{ident}`, which another of that name hides where it is offloaded"
                );
                self.errors.at(&ident, problem, "rename one of them");
            } else if written.capture.is_some()
                && meant.is_some_and(|it| self.variables[it].is_mutable)
            {
                let problem = format!(
                    "the closure `{name}` has its own copy of `{ident}`, which a kernel cannot reach"
                );
                self.errors.at(
                    &ident,
                    problem,
                    "remove `move`, or bind the value with a `let` that is not `mut`",
                );
            }
            meant.into_iter().for_each(|it| self.want(it, wanted));
        }
    }

    /// The `let`s of the closures from outside the offloaded code that `trial` uses, as it visits a copy of a body.
    fn copies(&mut self, trial: impl FnOnce(&mut Self)) -> Vec<Stmt> {
        let (first, first_use, mut wanted) =
            (self.offloaded.unwrap_or_default(), self.uses.len(), Vec::new());
        trial(self);
        let used: Vec<_> = self.uses.drain(first_use..).filter_map(|it| it.1).collect();
        for at in used {
            self.variables[at].users.pop();
            if at < first {
                self.want(at, &mut wanted);
            }
        }
        wanted.sort_unstable();
        let each = wanted.into_iter().filter_map(|at| {
            self.variables[at].is_copied = true;
            let Variable { ident, closure, .. } = &self.variables[at];
            let closure = ExprClosure { capture: None, ..closure.as_ref()?.written.clone() };
            let mark = copy_mark();
            Some(parse_quote!(#mark let #ident = #closure;))
        });
        each.collect()
    }

    /// Gives its copies to the outermost body of offloaded code, and visits it.
    fn body(&mut self, block: &mut Block) {
        let is_outermost =
            self.offloaded.is_some() && !std::mem::replace(&mut self.is_in_body, true);
        if is_outermost {
            let outer = self.enter_items(block);
            let copies = self.copies(|this| this.visit_block_mut(&mut block.clone()));
            self.items.truncate(outer);
            block.stmts.splice(..0, copies);
        }
        self.visit_block_mut(block);
        self.is_in_body &= !is_outermost;
    }

    fn closure(&mut self, closure: &mut ExprClosure) {
        closure.inputs.iter().for_each(|input| self.bind(input));
        if self.offloaded.is_none() || self.is_in_body {
            return self.visit_expr_mut(&mut closure.body);
        }
        self.is_in_body = true;
        let (copies, body) =
            (self.copies(|this| this.visit_expr_mut(&mut closure.body.clone())), &closure.body);
        if !copies.is_empty() {
            *closure.body = parse_quote!({ #(#copies)* #body });
        }
        self.visit_expr_mut(&mut closure.body);
        self.is_in_body = false;
    }

    fn maybe_offloaded(&mut self, is_offloaded: bool, visit: impl FnOnce(&mut Self)) {
        let outer = self.offloaded;
        self.offloaded = outer.or(is_offloaded.then_some(self.variables.len()));
        visit(self);
        self.offloaded = outer;
    }

    /// In a chain, a closure that is named as an argument becomes one that calls it.
    fn spell_out(&self, argument: &mut Expr) {
        let Expr::Path(path) = &*argument else { return };
        let named =
            path.path.get_ident().and_then(|it| self.variables[self.lookup(it)?].closure.as_ref());
        if let Some(closure) = named {
            *argument = calling(path, closure.written.inputs.len());
        }
    }

    fn tokens(&mut self, tokens: TokenStream) {
        for token in tokens {
            match token {
                TokenTree::Ident(ident) if self.lookup(&ident).is_some() => self.used(&ident),
                TokenTree::Group(group) => self.tokens(group.stream()),
                _ => {}
            }
        }
    }
}

impl VisitMut for Inliner<'_> {
    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        if let syn::Item::Macro(it) = item {
            self.tokens(it.mac.tokens.clone());
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let may_offer = self.offloaded.is_none() && offers::may_hold_one(call.tokens.clone());
        match may_offer
            .then(|| call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated))
        {
            Some(Ok(mut arguments)) => {
                arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
                call.tokens = arguments.into_token_stream();
            }
            _ => self.tokens(call.tokens.clone()),
        }
    }

    /// A macro that is given only names may declare them anew.
    fn visit_stmt_macro_mut(&mut self, call: &mut syn::StmtMacro) {
        self.maybe_offloaded(is_offloaded(&call.attrs), |this| this.visit_macro_mut(&mut call.mac));
        let tokens = || call.mac.tokens.clone().into_iter();
        let is_standard = call
            .mac
            .path
            .get_ident()
            .is_some_and(|it| it == "dbg" || it.to_string().contains("assert"));
        if !is_standard
            && !tokens()
                .any(|it| matches!(it, TokenTree::Literal(it) if it.to_string().ends_with('"')))
        {
            for token in tokens() {
                if let TokenTree::Ident(name) = token
                    && name != "self"
                    && self.lookup(&name).is_some()
                {
                    self.bind(&parse_quote!(#name));
                }
            }
        }
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let (mut defined, outer) = (Vec::new(), self.enter_items(block));
        self.scoped(|this| {
            for (at, statement) in block.stmts.iter_mut().enumerate() {
                this.visit_stmt_mut(statement);
                let is_closure = matches!(statement, Stmt::Local(Local { pat: Pat::Ident(_), .. }));
                defined.extend(
                    this.scope.last().filter(|_| is_closure).map(|&variable| (at, variable)),
                );
            }
        });
        self.items.truncate(outer);
        // The loop must reach what a `move` closure has taken. If only loops call it, it can borrow that instead.
        for (at, variable) in defined.into_iter().rev() {
            let Variable { is_copied, users, .. } = &self.variables[variable];
            if *is_copied
                && users.iter().all(|user| user.is_some_and(|it| self.variables[it].is_for_loops))
                && let Stmt::Local(Local { init: Some(init), .. }) = &mut block.stmts[at]
                && let Expr::Closure(closure) = &mut *init.expr
            {
                (self.variables[variable].is_for_loops, closure.capture) = (true, None);
            }
        }
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        let (first_use, first_own) = (self.uses.len(), self.variables.len());
        if let Some(init) = &mut local.init {
            self.maybe_offloaded(is_offloaded(&local.attrs), |this| {
                this.visit_local_init_mut(init)
            });
        }
        self.bind(&local.pat);
        if let (Pat::Ident(name), Some(Expr::Closure(written))) =
            (&local.pat, local.init.as_ref().map(|it| &*it.expr))
            && name.mutability.is_none()
            && !holds_directive(quote!(#written))
        {
            let own = self.variables.len() - 1;
            let free: Vec<_> = self.uses[first_use..]
                .iter()
                .filter(|it| it.1.is_none_or(|at| at < first_own))
                .cloned()
                .collect();
            for meant in free.iter().filter_map(|it| it.1) {
                let users = &mut self.variables[meant].users;
                users
                    .iter_mut()
                    .rfind(|it| it.is_none())
                    .into_iter()
                    .for_each(|user| *user = Some(own));
            }
            self.variables[own].closure = Some(Closure { written: written.clone(), free });
        }
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.scoped(|this| {
            this.bind(&arm.pat);
            visit_mut::visit_arm_mut(this, arm);
        });
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let is_marked = attributes(expr).is_some_and(|it| is_offloaded(it));
        self.maybe_offloaded(is_marked, |this| match expr {
            Expr::Path(it) => it.path.get_ident().into_iter().for_each(|ident| this.used(ident)),
            Expr::Let(it) => {
                this.visit_expr_mut(&mut it.expr);
                this.bind(&it.pat);
            }
            Expr::If(it) => {
                this.scoped(|this| {
                    this.visit_expr_mut(&mut it.cond);
                    this.visit_block_mut(&mut it.then_branch);
                });
                it.else_branch.iter_mut().for_each(|(_, otherwise)| this.visit_expr_mut(otherwise));
            }
            Expr::While(_) => this.scoped(|this| visit_mut::visit_expr_mut(this, expr)),
            Expr::ForLoop(it) => this.scoped(|this| {
                this.visit_expr_mut(&mut it.expr);
                this.bind(&it.pat);
                this.body(&mut it.body);
            }),
            Expr::Block(it) if is_marked => this.body(&mut it.block),
            Expr::Closure(it) => this.scoped(|this| this.closure(it)),
            Expr::MethodCall(it) if this.offloaded.is_some() && !this.is_in_body => {
                it.args.iter_mut().for_each(|argument| this.spell_out(argument));
                visit_mut::visit_expr_method_call_mut(this, it);
            }
            Expr::Call(_) | Expr::MethodCall(_) if this.offloaded.is_none() => this.host_call(expr),
            _ => visit_mut::visit_expr_mut(this, expr),
        });
    }
}

/// Copies each closure of the function into the offloaded code that uses it.
pub(crate) fn inline(signature: &Signature, body: &mut Block, errors: &mut Errors) {
    let (variables, scope, items, uses) = Default::default();
    let mut inliner =
        Inliner { variables, scope, items, uses, offloaded: None, is_in_body: false, errors };
    for input in &signature.inputs {
        match input {
            syn::FnArg::Typed(parameter) => inliner.bind(&parameter.pat),
            syn::FnArg::Receiver(receiver) => {
                let mutability = receiver.mutability.filter(|_| receiver.reference.is_none());
                inliner.bind(&Pat::Ident(syn::PatIdent {
                    attrs: Vec::new(),
                    by_ref: None,
                    mutability,
                    ident: receiver.self_token.into(),
                    subpat: None,
                }))
            }
        }
    }
    inliner.visit_block_mut(body);
}
