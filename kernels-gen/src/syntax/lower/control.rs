//! Blocks, branches, loops, jumps and closures.

use super::{Edition, Exit, ExitKind, Lowering};
use crate::{
    builtins::Method,
    ir::{self, Arm, Kind, Label, Pat, Role},
    syntax::{Directive, FieldPath, Target, path::Name},
};
use proc_macro2::Span;
use quote::{quote, quote_spanned};
use syn::{Expr, Item, Lifetime, Stmt, UseTree};

/// The names that a `const`, `static` or `use` item declares.
fn declared(item: &Stmt) -> Vec<syn::Ident> {
    fn used(tree: &UseTree) -> Vec<syn::Ident> {
        match tree {
            UseTree::Path(it) => used(&it.tree),
            UseTree::Name(syn::UseName { ident })
            | UseTree::Rename(syn::UseRename { rename: ident, .. }) => vec![ident.clone()],
            UseTree::Group(it) => it.items.iter().flat_map(used).collect(),
            UseTree::Glob(_) => Vec::new(),
        }
    }
    match item {
        Stmt::Item(Item::Const(it)) => vec![it.ident.clone()],
        Stmt::Item(Item::Static(it)) => vec![it.ident.clone()],
        Stmt::Item(Item::Use(it)) => used(&it.tree),
        _ => Vec::new(),
    }
}

impl Lowering<'_> {
    pub(super) fn block(&mut self, block: &mut syn::Block, label: Option<Label>) -> ir::Expr {
        let span = block.brace_token.span.open();
        let outer = self.enter_items(&block.stmts);
        let statements = self.scoped(|this| this.statements(&mut block.stmts));
        self.items.truncate(outer);
        self.node(Kind::Block(label, statements), span)
    }

    /// Brings the items of a block into scope, and returns how many blocks with items were open before.
    pub(super) fn enter_items(&mut self, statements: &[Stmt]) -> usize {
        let items: Vec<_> = statements
            .iter()
            .filter(|it| {
                matches!(
                    it,
                    Stmt::Item(Item::Const(_) | Item::Static(_) | Item::Use(_) | Item::Type(_))
                )
            })
            .collect();
        // A variable from outside the block would hide what the item names, where rustc has the item.
        for item in &items {
            let hides = |ident: &syn::Ident| {
                self.around.variables.contains(&ident.to_string())
                    || self.lookup(&Name::of(ident)).is_some()
            };
            if let Some(ident) = declared(item).into_iter().find(hides) {
                self.refuse(ident, "an item with the name of a variable", "rename it");
            }
        }
        let outer = self.items.len();
        self.items.extend((!items.is_empty()).then(|| quote!(#(#items)*)));
        outer
    }

    /// Lowers statements. The last expression of the result is their value.
    pub(super) fn statements(&mut self, statements: &mut [Stmt]) -> Vec<ir::Expr> {
        let mut lowered = Vec::new();
        let (mut has_value, mut group) = (false, None);
        for at in 0..statements.len() {
            self.regroup(&mut group, statements, at);
            if let Some(exit) = self.exit_statements(&mut statements[at..]) {
                group.into_iter().for_each(|group| self.close(group, statements));
                lowered.push(exit);
                return lowered;
            }
            let statement = &mut statements[at];
            if let Stmt::Macro(call) = statement {
                let expr = syn::ExprMacro {
                    attrs: std::mem::take(&mut call.attrs),
                    mac: call.mac.clone(),
                };
                *statement = Stmt::Expr(Expr::Macro(expr), call.semi_token);
            }
            match statement {
                Stmt::Local(local) => lowered.push(self.local(local)),
                Stmt::Expr(expr, _) => lowered.push(self.expr(expr)),
                Stmt::Item(
                    Item::Const(_) | Item::Static(_) | Item::Use(_) | Item::Type(_) | Item::Fn(_),
                ) => continue,
                other => {
                    self.refuse(&*other, "an item", "declare it outside");
                    continue;
                }
            }
            has_value = matches!(statement, Stmt::Expr(_, None));
        }
        lowered.extend((!has_value).then(ir::Expr::default));
        lowered
    }

    fn local(&mut self, local: &mut syn::Local) -> ir::Expr {
        self.refuse_directives(&mut local.attrs);
        let value = local.init.as_mut().map(|init| self.boxed(&mut init.expr));
        if crate::syntax::marks::is_copy(local) {
            self.tie_to_original(local);
        }
        let mut variants = match &mut local.init {
            Some(init) if init.diverge.is_some() => {
                self.ask_for_variants(&mut init.expr, &[&local.pat])
            }
            _ => Vec::new(),
        };
        let diverge = local
            .init
            .as_mut()
            .and_then(|init| init.diverge.as_mut())
            .map(|(_, it)| self.boxed(it));
        let pattern = match diverge {
            Some(_) => self.refutable(&mut local.pat, &mut variants),
            None => self.pattern(&mut local.pat, false),
        };
        if let (Pat::Bind(local, ..), Some(true)) =
            (&pattern, value.as_ref().map(|it| self.is_number(it)))
        {
            self.numbers.insert(*local);
        }
        if let (Pat::Bind(local, ..), Some(true)) =
            (&pattern, value.as_ref().map(|it| self.is_vector(it)))
        {
            self.vectors.insert(*local);
        }
        self.node(Kind::Let { pattern, value, diverge }, local.let_token.span)
    }

    fn refuse_directives(&mut self, attributes: &mut Vec<syn::Attribute>) {
        for attribute in attributes.iter() {
            if Directive::is(attribute) {
                let help = "loops inside run in order; `collapse = N` on the outer loop or `#[offload(vector)]` here makes one parallel";
                self.refuse(attribute, "this directive", help);
            }
        }
        attributes.retain(|attribute| !Directive::is(attribute));
    }

    pub(super) fn with_exit<T>(
        &mut self,
        name: Option<&syn::Label>,
        kind: ExitKind,
        lower: impl FnOnce(&mut Self, Label) -> T,
    ) -> T {
        self.labels += 1;
        let name = name.map(|label| label.name.ident.to_string());
        self.exits.push(Exit { name, label: self.labels, kind });
        let result = self.scoped(|this| lower(this, this.labels));
        self.exits.pop();
        result
    }

    /// Lowers a loop's pattern, noting that the items of a range are numbers.
    pub(super) fn loop_pattern(&mut self, pattern: &mut syn::Pat, head: &ir::Expr) -> Pat {
        let pattern = self.pattern(pattern, false);
        if let (Pat::Bind(local, ..), Kind::Range { .. }) = (&pattern, &head.kind) {
            self.numbers.insert(*local);
        }
        if let (Pat::Items(None, parts, None), Some((Method::Enumerate, _))) =
            (&pattern, head.as_call())
            && let Some(Pat::Bind(local, ir::Passing::Value, _)) = parts.first()
        {
            self.numbers.insert(*local);
        }
        pattern
    }

    fn role(&mut self, attributes: &mut Vec<syn::Attribute>) -> Role {
        let vector = attributes.iter().position(|attribute| {
            Directive::is(attribute)
                && Directive::of(attribute, &mut Default::default()).target == Target::Vector
        });
        let vector = vector.map(|at| attributes.remove(at));
        self.refuse_directives(attributes);
        let Some(attribute) = vector else { return Role::Sequential };
        let mut reductions = Vec::new();
        for (op, variable) in Directive::of(&attribute, self.errors).reductions {
            match FieldPath::exactly(&variable)
                .filter(|path| path.fields.is_empty())
                .map(|path| self.lookup(&path.root))
            {
                Some(Some(local)) => reductions.push((op, local)),
                // The loop's own reduction already covers the threads of a `vector` loop.
                _ if self
                    .roles
                    .reduced
                    .iter()
                    .any(|outer| crate::syntax::path::same(outer, &variable)) => {}
                _ => {
                    let help =
                        "name a variable that is declared with `let mut` in the offloaded loop";
                    self.errors.at(&variable, "a `vector` loop cannot reduce into this", help);
                }
            }
        }
        Role::Vector(reductions)
    }

    pub(super) fn control(&mut self, expr: &mut Expr, span: Span) -> Kind {
        match expr {
            Expr::Block(it) => {
                self.refuse_directives(&mut it.attrs);
                match &it.label {
                    Some(name) => self.with_exit(Some(name), ExitKind::Block, |this, label| {
                        this.block(&mut it.block, Some(label))
                    }),
                    None => self.block(&mut it.block, None),
                }
                .kind
            }
            Expr::If(it) => {
                self.refuse_directives(&mut it.attrs);
                self.join_test_and_store(it);
                let (condition, then) = self.scoped(|this| {
                    (this.expr(&mut it.cond), this.block(&mut it.then_branch, None))
                });
                let otherwise = it.else_branch.as_mut().map(|(_, branch)| self.expr(branch));
                Kind::If(Box::new([condition, then, otherwise.unwrap_or_default()]))
            }
            Expr::Let(it) => {
                let value = self.boxed(&mut it.expr);
                let mut variants = self.ask_for_variants(&mut it.expr, &[&it.pat]);
                Kind::Matches(self.refutable(&mut it.pat, &mut variants), value)
            }
            Expr::Match(it) => {
                let value = self.boxed(&mut it.expr);
                let patterns: Vec<_> = it.arms.iter().map(|arm| &arm.pat).collect();
                let mut variants = self.ask_for_variants(&mut it.expr, &patterns);
                let arms = it.arms.iter_mut().map(|arm| {
                    arm.comma.get_or_insert_default();
                    self.scoped(|this| Arm {
                        pattern: this.refutable(&mut arm.pat, &mut variants),
                        guard: arm.guard.as_mut().map(|(_, guard)| this.expr(guard)),
                        body: this.expr(&mut arm.body),
                    })
                });
                Kind::Match(value, arms.collect())
            }
            Expr::ForLoop(it) => {
                let role = self.role(&mut it.attrs);
                let kind = match role {
                    Role::Sequential => ExitKind::Sequential,
                    _ => ExitKind::Parallel { innermost: true },
                };
                let head = self.head(&mut it.expr);
                self.count_in_cores(&mut it.expr, &head);
                let lowered = self.with_exit(it.label.as_ref(), kind, |this, label| {
                    let pattern = this.loop_pattern(&mut it.pat, &head);
                    let body = Box::new(this.block(&mut it.body, None));
                    Kind::For { label, role, pattern, head: Box::new(head), body }
                });
                self.bound_by_guard(it, &lowered, false);
                lowered
            }
            Expr::While(it) => {
                self.with_exit(it.label.as_ref(), ExitKind::Sequential, |this, label| {
                    this.refuse_directives(&mut it.attrs);
                    Kind::While(
                        label,
                        Box::new([this.expr(&mut it.cond), this.block(&mut it.body, None)]),
                    )
                })
            }
            Expr::Loop(it) => {
                self.with_exit(it.label.as_ref(), ExitKind::Sequential, |this, label| {
                    this.refuse_directives(&mut it.attrs);
                    Kind::While(
                        label,
                        Box::new([
                            this.node(Kind::Bool(true), span),
                            this.block(&mut it.body, None),
                        ]),
                    )
                })
            }
            Expr::Break(it) => {
                let value =
                    Box::new(it.expr.as_mut().map(|value| self.expr(value)).unwrap_or_default());
                self.jump(it.label.as_ref(), true, span)
                    .map_or(Kind::Unit, |label| Kind::Break(label, value))
            }
            Expr::Continue(it) => {
                self.jump(it.label.as_ref(), false, span).map_or(Kind::Unit, Kind::Continue)
            }
            Expr::Return(it) => {
                let value =
                    Box::new(it.expr.as_mut().map(|value| self.expr(value)).unwrap_or_default());
                let (runtime, given) =
                    (self.runtime(span), it.expr.clone().map_or(quote!(()), |it| quote!(#it)));
                if let Some(returns) = self.leave_function(span, "`return`") {
                    self.edit(Edition::Typed, expr, |_| quote_spanned!(span=> ({ let _: #returns = #given; #runtime::never() })));
                }
                Kind::Return(value)
            }
            Expr::Try(_) => self.question_mark(expr),
            Expr::Closure(closure) => self.closure(closure, span),
            // What is unsafe in it is refused by itself, or acts as a subscript.
            Expr::Unsafe(it) => self.block(&mut it.block, None).kind,
            Expr::Infer(_) => Kind::Unit,
            _ => self.refuse(&*expr, "this expression", "compute it before the loop"),
        }
    }

    fn question_mark(&mut self, expr: &mut Expr) -> Kind {
        let Expr::Try(it) = expr else { return Kind::Unit };
        let (value, span) = (self.boxed(&mut it.expr), it.question_token.span);
        let (returns, runtime, given) =
            (self.leave_function(span, "`?`"), self.runtime(span), it.expr.clone());
        let (ty, result) = match self.closure_result.clone().filter(|_| returns.is_none()) {
            Some(known) => known,
            None => {
                self.slot(span, quote!(Slot), |slot| quote_spanned!(span=> #slot.made().fact()))
            }
        };
        match returns {
            Some(returns) => {
                self.questions.typed.extend(quote!(let _: #returns = #result.tie(#runtime::any());))
            }
            None => self.closure_result = Some((ty, result.clone())),
        }
        let kind = quote_spanned!(span=> Operands::<#runtime::op::From, _, _>);
        let (from, errors) =
            self.slot(span, kind, |slot| quote_spanned!(span=> #slot.conversion()));
        self.edit(
            Edition::Typed,
            expr,
            |_| quote_spanned!(span=> #runtime::attempt(#given, #result, #errors)),
        );
        Kind::Try(value, [ty, from])
    }

    /// Has the copy for all cores run an inclusive range as a counted loop, which can be vectorised.
    pub(super) fn count_in_cores(&self, written: &mut Expr, head: &ir::Expr) {
        if let Kind::Range { inclusive: true, .. } = head.kind {
            let runtime = self.runtime(Span::call_site());
            self.edit(Edition::Cores, written, |range| quote!(#runtime::counted(#range)));
        }
    }

    /// The return type of the routine that a jump leaves. Leaving a closure needs no edit.
    fn leave_function(&mut self, span: Span, jump: &str) -> Option<proc_macro2::TokenStream> {
        if self.exits.iter().any(|exit| exit.kind == ExitKind::Closure) {
            return None;
        }
        if self.returns.is_none() {
            let problem = format!("{jump} can leave only the innermost body of an offloaded loop");
            self.errors.between(
                (span, span),
                problem,
                "move it into that body, or out of the offloaded code",
            );
        }
        self.returns.clone()
    }

    fn jump(&mut self, name: Option<&Lifetime>, breaks: bool, span: Span) -> Option<Label> {
        let name = name.map(|name| name.ident.to_string());
        let found = self.exits.iter().rposition(|exit| match &name {
            Some(_) => exit.name == name,
            None => exit.kind != ExitKind::Block,
        });
        let parallel = |exit: &Exit| matches!(exit.kind, ExitKind::Parallel { .. });
        let allowed = found.filter(|&at| {
            let stays = !self.exits[at + 1..].iter().any(parallel);
            stays
                && (!parallel(&self.exits[at])
                    || !breaks && self.exits[at].kind == ExitKind::Parallel { innermost: true })
        });
        if allowed.is_none() {
            let jump = if breaks { "`break`" } else { "this `continue`" };
            let problem = format!(
                "{jump} cannot leave a part of a parallel nest, whose iterations run at once"
            );
            let help = "use a plain `continue`, or let this loop run in order: lower `collapse`, or remove `vector`";
            self.errors.between((span, span), problem, help);
        }
        allowed.map(|at| self.exits[at].label)
    }
}
