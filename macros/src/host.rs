//! Finds the directives in a host function, and has each one expanded.

use crate::{
    closures,
    hooks::{self, Position},
    launch, offers, region, routine, runtime, sources,
    spellings::Spellings,
    survey::Survey,
};
use offload_kernels_gen::syntax::{
    Directive, Errors, Surroundings, Target, WithoutDirectives, expect_type, hidden, is_chain,
    shares_an_array,
};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{
    Attribute, Block, Expr, ImplItem, Item, Pat, Signature, Stmt, Token, TraitItem,
    ext::IdentExt,
    parse_quote,
    punctuated::Punctuated,
    spanned::Spanned,
    visit::Visit,
    visit_mut::{self, VisitMut},
};

pub(crate) fn holds_directive(tokens: TokenStream) -> bool {
    let mut after_hash = false;
    tokens.into_iter().any(|token| {
        let found = matches!(&token, TokenTree::Group(group) if holds_directive(group.stream())
            || after_hash && group.stream().into_iter().any(|it| matches!(it, TokenTree::Ident(name) if name == "offload")));
        after_hash = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '#');
        found
    })
}

/// The attributes written in front of `expr`, which the parser gives to its leftmost operand.
pub(crate) fn attributes(expr: &mut Expr) -> Option<&mut Vec<Attribute>> {
    macro_rules! own {
        ($($kind:ident)*) => {
            match expr {
                $(Expr::$kind(it) => Some(&mut it.attrs),)*
                _ => None,
            }
        };
    }
    match expr {
        Expr::Assign(syn::ExprAssign { attrs, left, .. })
        | Expr::Binary(syn::ExprBinary { attrs, left, .. })
        | Expr::Cast(syn::ExprCast { attrs, expr: left, .. }) => {
            if attrs.is_empty() {
                attributes(left)
            } else {
                Some(attrs)
            }
        }
        _ => {
            own!(Array Async Await Block Break Call Closure Continue Field ForLoop Group If Index Infer Lit Loop Macro Match MethodCall Paren Path Reference Repeat Return Struct Try Tuple Unary Unsafe While)
        }
    }
}

/// The directives on one statement, and the expression for the holders of their arrays.
type Directives = (Vec<(Directive, Span)>, TokenStream);

struct Expander<'a> {
    function: String,
    around: Surroundings,
    /// How many kernels the function has, and how many have been met.
    kernels: (usize, usize),
    errors: &'a mut Errors,
}

impl Expander<'_> {
    fn take_directives(&mut self, attributes: &mut Vec<Attribute>) -> Directives {
        let taken = attributes.extract_if(.., |attribute| Directive::is(attribute));
        let taken = taken
            .map(|attribute| (Directive::of(&attribute, self.errors), attribute.path().span()))
            .collect();
        (taken, hooks::take_holders(attributes))
    }

    /// Expands a loop, a chain or a `serial` block under its directives.
    fn kernel(&mut self, expr: &mut Expr, kernels: &[(Directive, Span)], holders: &TokenStream) {
        let (directive, span) = &kernels[0];
        let misplaced = match (directive.target, &*expr) {
            (Target::Loop, Expr::ForLoop(_)) | (Target::Serial, Expr::Block(_)) => None,
            (Target::Loop, _) if is_chain(expr) => None,
            (Target::Serial, _) => {
                Some(("`serial` stands on a block", "put braces around the statement"))
            }
            (Target::Vector, _) => Some((
                "a `vector` loop stands inside an offloaded loop",
                "put `#[offload]` on the loop around it",
            )),
            (Target::Routine, _) => Some((
                "`routine` stands on a `fn`, an `impl`, a `trait` or a `mod`",
                "move it there",
            )),
            (_, Expr::MethodCall(_)) => Some((
                "this is no iterator chain that can be offloaded",
                "start it at a range, `iter`, `par_iter` or `Zip`, and end it in `for_each`, `sum`, `fold`, `reduce`, `min`, `max`, `any`, `all`, `count`, `find`, `position` or `collect`",
            )),
            _ => Some((
                "only a `for` loop or an iterator chain can be offloaded",
                "write `#[offload(data, ...)]` for a data region, or `#[offload(serial)]` to run a block once on the device",
            )),
        };
        self.kernels.1 += 1;
        let is_one_of_several = self.kernels.0.max(self.kernels.1) > 1;
        let name = if is_one_of_several {
            format!("{}_{}", self.function, self.kernels.1)
        } else {
            self.function.clone()
        };
        let expanded = match misplaced {
            Some((problem, help)) => {
                self.errors.between((*span, *span), problem, help);
                None
            }
            None => launch::expand(expr, kernels, &name, (&self.around, holders), self.errors),
        };
        match expanded {
            Some(expanded) => *expr = Expr::Verbatim(expanded),
            // The user's own code stays, so that no unrelated errors follow.
            None => WithoutDirectives.visit_expr_mut(expr),
        }
    }

    fn expand(&mut self, expr: &mut Expr, (directives, holders): Directives) {
        let (regions, kernels): (Vec<_>, Vec<_>) =
            directives.into_iter().partition(|(it, _)| it.target == Target::Data);
        match kernels.first() {
            Some((directive, _))
                if directive.target == Target::Loop && !matches!(expr, Expr::ForLoop(_)) =>
            {
                let mut chains = Chains {
                    expander: self,
                    kernels: &kernels,
                    holders: &holders,
                    hands_over: shares_an_array(expr),
                    found: 0,
                };
                chains.visit_expr_mut(expr);
                if chains.found == 0 {
                    self.kernel(expr, &kernels, &holders);
                }
            }
            Some(_) => self.kernel(expr, &kernels, &holders),
            None => {
                visit_mut::visit_expr_mut(self, expr);
                offers::expand(expr, &self.around);
            }
        }
        for (directive, span) in regions.iter().rev() {
            region::expand(expr, (directive, &holders), *span, &self.function, self.errors);
        }
    }
}

/// Expands each iterator chain in an expression that has a directive. The rest of it is host code.
struct Chains<'a, 'b> {
    expander: &'a mut Expander<'b>,
    kernels: &'a [(Directive, Span)],
    holders: &'a TokenStream,
    /// Whether the host needs the arrays of each chain as soon as it has run.
    hands_over: bool,
    found: usize,
}

impl VisitMut for Chains<'_, '_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            _ if is_chain(expr) => {
                self.found += 1;
                self.expander.kernel(expr, self.kernels, self.holders);
                // A block at the start of a statement would end it.
                if let Expr::Verbatim(block) = expr {
                    let (holders, value) = (self.holders, hidden("value", Span::call_site()));
                    *block = match self.hands_over {
                        true => {
                            quote!(({ let #value = #block; #holders.hand_over_at(::core::line!()); #value }))
                        }
                        false => quote!((#block)),
                    };
                }
            }
            Expr::Closure(_)
            | Expr::Block(_)
            | Expr::ForLoop(_)
            | Expr::While(_)
            | Expr::Loop(_) => {}
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }
}

impl VisitMut for Expander<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let directives = attributes(expr).map(|attributes| self.take_directives(attributes));
        self.expand(expr, directives.unwrap_or_default());
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::Macro(call) if call.attrs.iter().any(Directive::is) => {
                let mut expr = Expr::Macro(syn::ExprMacro {
                    attrs: call.attrs.clone(),
                    mac: call.mac.clone(),
                });
                self.visit_expr_mut(&mut expr);
                *statement = Stmt::Expr(expr, call.semi_token);
            }
            Stmt::Local(syn::Local { attrs, pat, init: Some(init), .. })
                if attrs.iter().any(Directive::is) =>
            {
                if let Pat::Type(typed) = pat {
                    expect_type(&mut init.expr, &typed.ty);
                }
                let directives = self.take_directives(attrs);
                self.expand(&mut init.expr, directives);
            }
            _ => visit_mut::visit_stmt_mut(self, statement),
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if (holds_directive(call.tokens.clone()) || offers::may_hold_one(call.tokens.clone()))
            && let Ok(mut arguments) =
                call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        {
            arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            call.tokens = arguments.into_token_stream();
        }
    }

    fn visit_item_mut(&mut self, item: &mut Item) {
        if let Item::Fn(function) = item
            && !function.attrs.iter().any(Directive::is)
        {
            expand_function(&function.sig, &mut function.block, Position::Elsewhere, self.errors);
        }
    }
}

fn expand_function(
    signature: &Signature,
    body: &mut Block,
    position: Position,
    errors: &mut Errors,
) -> Survey {
    let mut survey = Survey::default();
    survey.visit_signature(signature);
    survey.visit_block(body);
    let closures =
        sources::closure_parameters(signature).iter().map(|it| it.name.to_string()).collect();
    let around = Surroundings {
        runtime: runtime(),
        variables: std::mem::take(&mut survey.variables),
        constants: crate::survey::constants(signature, body),
        closures,
    };
    let function = signature.ident.unraw().to_string();
    if let (Some(Stmt::Expr(Expr::MethodCall(last), None)), syn::ReturnType::Type(_, ty)) =
        (body.stmts.last(), &signature.output)
        && last.attrs.iter().any(Directive::is)
        && let Some(Stmt::Expr(last, None)) = body.stmts.last_mut()
    {
        expect_type(last, ty);
    }
    Spellings::default().visit_block_mut(body);
    closures::inline(signature, body, errors);
    hooks::add_hooks(signature, body, position);
    Expander { function, around, kernels: (survey.kernels, 0), errors }.visit_block_mut(body);
    survey
}

/// Whether the clauses on an item only say that it is marked.
pub(crate) fn only_marks(clauses: &TokenStream) -> bool {
    matches!(clauses.to_string().trim_end_matches([',', ' ']), "" | "data")
}

/// Expands a function that has a directive itself. Clauses there belong to its one top-level `for`.
pub(crate) fn expand_marked(
    clauses: TokenStream,
    attributes: &mut Vec<Attribute>,
    signature: &Signature,
    body: &mut Block,
    errors: &mut Errors,
) {
    let mut shorthand: Vec<Attribute> = vec![parse_quote!(#[offload(#clauses)])];
    shorthand.extend(attributes.extract_if(.., |attribute| Directive::is(attribute)));
    let lists = || shorthand.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    let is_host_code = lists().any(|list| !list.tokens.is_empty());
    shorthand.retain(|it| it.meta.require_list().is_ok_and(|list| !only_marks(&list.tokens)));
    let mut loops = body.stmts.iter_mut().filter_map(|statement| match statement {
        Stmt::Expr(Expr::ForLoop(nest), _) => Some(nest),
        _ => None,
    });
    let marked = !shorthand.is_empty();
    match (loops.next(), loops.next()) {
        _ if !marked => {}
        (Some(only), None) => _ = only.attrs.splice(..0, shorthand),
        _ if Directive::of(&shorthand[0], &mut Errors::default()).target != Target::Loop => {
            *body = parse_quote!({ #(#shorthand)* #body });
        }
        _ => {
            let problem = format!(
                "clauses on a function apply to its one top-level `for`, and `{}` has none or several",
                signature.ident
            );
            errors.at(
                &signature.ident,
                problem,
                "write a bare `#[offload]` on the function, and a directive on each loop",
            );
        }
    }
    let survey = expand_function(signature, body, Position::Anywhere, errors);
    if let (Some(first), 0, false) = (survey.first_for, survey.directives, is_host_code) {
        let help = "put `#[offload]` on the loop too; if this is host code that calls offloaded loops, write `#[offload(data)]` on the function";
        errors.between(
            (first, first),
            "this loop has no directive, so it would run serially",
            help,
        );
    }
}

/// Expands the functions of an `impl`, a `trait` or a `mod`.
pub(crate) fn expand_members(item: &mut Item, errors: &mut Errors) {
    let is_routine = |attribute: &Attribute| {
        Directive::is(attribute)
            && Directive::of(attribute, &mut Errors::default()).target == Target::Routine
    };
    match item {
        Item::Impl(block) => {
            let is_plain = block.trait_.is_none() && block.generics.params.is_empty();
            let position = if is_plain { Position::PlainImpl } else { Position::Elsewhere };
            let mut siblings = quote!();
            for member in &mut block.items {
                match member {
                    ImplItem::Fn(function) if function.attrs.iter().any(is_routine) => {
                        siblings.extend(routine::of_member(function, errors))
                    }
                    // One with a directive of its own is expanded in its turn.
                    ImplItem::Fn(function) if !function.attrs.iter().any(Directive::is) => {
                        expand_function(&function.sig, &mut function.block, position, errors);
                    }
                    _ => {}
                }
            }
            block.items.push(ImplItem::Verbatim(siblings));
        }
        Item::Mod(syn::ItemMod { content: Some((_, items)), .. }) => {
            for item in items {
                match item {
                    Item::Fn(function) if !function.attrs.iter().any(Directive::is) => {
                        expand_function(
                            &function.sig,
                            &mut function.block,
                            Position::Anywhere,
                            errors,
                        );
                    }
                    Item::Impl(syn::ItemImpl { attrs, .. })
                    | Item::Trait(syn::ItemTrait { attrs, .. })
                    | Item::Mod(syn::ItemMod { attrs, .. })
                        if !attrs.iter().any(Directive::is) =>
                    {
                        expand_members(item, errors)
                    }
                    _ => {}
                }
            }
        }
        Item::Trait(declaration) => {
            for member in &mut declaration.items {
                if let TraitItem::Fn(syn::TraitItemFn { attrs, sig, default: Some(body), .. }) =
                    member
                    && !attrs.iter().any(Directive::is)
                {
                    expand_function(sig, body, Position::Elsewhere, errors);
                }
            }
        }
        _ => {}
    }
}
