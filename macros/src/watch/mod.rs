//! Hooks in a function's host code, through which `OFFLOAD_CHECK` finds reads of stale elements.
//!
//! A hook must never change what builds or what it does. So it stands only on the arrays that the
//! function's directives name, and only where the syntax shows how the place is used.

mod names;
mod prints;

use crate::{
    host::{attributes, holds_directive},
    quiet,
    region::{self, calls},
    runtime,
};
use names::{Names, is_offloaded};
use offload_kernels_gen::syntax::{FieldPath, hidden, spelled};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use std::mem;
use syn::{
    Attribute, BinOp, Block, Expr, Pat, UnOp, parse_quote, parse_quote_spanned,
    spanned::Spanned,
    visit::{self, Visit},
    visit_mut::{self, VisitMut},
};

/// Methods that read no element.
const SHAPE: [&str; 8] = ["len", "is_empty", "dim", "shape", "nrows", "ncols", "view", "view_mut"];
/// Methods that may write all that they are called on.
const WRITERS: [&str; 6] =
    ["fill", "assign", "copy_from_slice", "clone_from_slice", "iter_mut", "indexed_iter_mut"];
/// Methods that leave some items of an iterator unread.
const PARTIAL: [&str; 14] = [
    "take",
    "skip",
    "step_by",
    "nth",
    "next",
    "next_back",
    "last",
    "find",
    "find_map",
    "position",
    "take_while",
    "map_while",
    "len",
    "count",
];
/// Methods that run an iterator, and give a value that borrows nothing.
const CONSUMERS: [&str; 7] = ["for_each", "sum", "product", "all", "any", "count", "position"];
/// Functions that take an array and do not read its host copy.
const HARMLESS: [&str; 11] = [
    "update_host",
    "update_device",
    "copy",
    "fill",
    "host_data",
    "swap",
    "drop",
    "from",
    "new",
    "black_box",
    "size_of_val",
];

fn has_subscript(place: &Expr) -> bool {
    FieldPath::exactly(place).is_none()
}

/// Whether evaluating it a second time changes nothing.
fn is_pure(expr: &Expr) -> bool {
    struct Pure(bool);
    impl Visit<'_> for Pure {
        fn visit_expr(&mut self, expr: &Expr) {
            use Expr::*;
            self.0 &= match expr {
                Binary(it) => !is_update(it.op),
                MethodCall(call) => SHAPE[..6].contains(&&*call.method.to_string()),
                Array(_) | Cast(_) | Field(_) | Group(_) | Index(_) | Lit(_) | Paren(_) => true,
                Path(_) | Range(_) | Tuple(_) | Unary(_) => true,
                _ => false,
            };
            visit::visit_expr(self, expr);
        }
    }
    let mut pure = Pure(true);
    pure.visit_expr(expr);
    pure.0
}

fn is_update(op: BinOp) -> bool {
    let text = op.to_token_stream().to_string();
    text.ends_with('=') && !is_comparison(op)
}

fn is_comparison(op: BinOp) -> bool {
    use BinOp::*;
    matches!(op, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_))
}

/// Clones each subscript that is a variable, as a range would otherwise move.
struct Unmoved;

impl VisitMut for Unmoved {
    fn visit_expr_index_mut(&mut self, it: &mut syn::ExprIndex) {
        visit_mut::visit_expr_index_mut(self, it);
        if let subscript @ (Expr::Path(_) | Expr::Field(_) | Expr::Group(_)) = &mut *it.index {
            *subscript = parse_quote!(::core::clone::Clone::clone(&#subscript));
        }
    }
}

/// `place` from `&place`.
fn shared(expr: &mut Expr) -> Option<&mut Expr> {
    match expr {
        Expr::Reference(it) if it.mutability.is_none() => Some(&mut it.expr),
        _ => None,
    }
}

/// Where generated tokens stand: at the user's, but as a macro's own, which lints leave alone.
fn near(expr: &Expr) -> Span {
    Span::call_site().located_at(expr.span())
}

/// What the code that is being visited can afford.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// It runs seldom, so each hook asks whether the check is on.
    Cold,
    /// It is a closure that may run for each element, and gets no hooks.
    Hot,
    /// It is a copy that runs only under the check.
    Checked,
}

/// Whether it is a loop or an iterator's end, whose result borrows no temporary of its own.
fn repeats(expr: &Expr) -> bool {
    match expr {
        Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => true,
        Expr::MethodCall(call) => CONSUMERS.contains(&&*call.method.to_string()),
        _ => false,
    }
}

/// Whether a second copy of it would declare a kernel or an item again.
fn declares(expr: &Expr) -> bool {
    struct Items(bool);
    impl Visit<'_> for Items {
        fn visit_item(&mut self, _: &syn::Item) {
            self.0 = true;
        }
    }
    let mut items = Items(holds_directive(expr.to_token_stream()));
    items.visit_expr(expr);
    items.0
}

struct Hooks {
    names: Vec<FieldPath>,
    mode: Mode,
    count: usize,
    /// Whether the current method call is in a chain that stops early.
    is_cut_short: bool,
}

impl Hooks {
    fn watches(&self, place: &Expr) -> bool {
        let path = FieldPath::of_place(place).filter(|_| self.mode != Mode::Hot);
        path.is_some_and(|path| self.names.iter().any(|it| it.contains(&path)))
    }

    fn is_on(&self) -> TokenStream {
        let runtime = runtime();
        if self.mode == Mode::Checked { quote!(true) } else { quote!(#runtime::is_checked()) }
    }

    /// Puts the hooks of code that repeats in a second copy, as even idle ones would keep the
    /// optimiser from vectorising it. Says whether that was possible.
    fn duplicate(&mut self, expr: &mut Expr) -> bool {
        let mut bare = expr.clone();
        let own = attributes(&mut bare).map(mem::take).unwrap_or_default();
        if self.mode == Mode::Checked || declares(&bare) {
            return false;
        }
        let (mut hooked, count) = (bare.clone(), self.count);
        let outside = mem::replace(&mut self.mode, Mode::Checked);
        self.expr(&mut hooked, false);
        self.mode = outside;
        if self.count > count {
            let (is_on, quiet) = (self.is_on(), quiet());
            let choice = quote_spanned!(near(expr)=> #(#own)* if #is_on { #quiet { #hooked } } else { #bare });
            *expr = if matches!(bare, Expr::MethodCall(_)) && own.is_empty() {
                parse_quote_spanned!(near(expr)=> (#choice))
            } else {
                parse_quote!(#choice)
            };
        }
        true
    }

    fn call(&mut self, place: &Expr, name: &str, method: TokenStream) -> TokenStream {
        let (runtime, is_on, span) = (runtime(), self.is_on(), near(place));
        let site = region::site(name, place.span());
        self.count += 1;
        quote_spanned!(span=> (&#runtime::Sight(&#place, &#site, #is_on)).#method)
    }

    /// A hook that looks at a second evaluation of the place, which happens only under the check.
    fn note(&mut self, place: &Expr, how: TokenStream) -> Option<TokenStream> {
        (self.watches(place) && is_pure(place)).then(|| {
            let (runtime, mut again) = (runtime(), place.clone());
            Unmoved.visit_expr_mut(&mut again);
            let hook =
                self.call(&again, &spelled(place), quote!(__offload_note(#runtime::Use::#how)));
            let is_on = self.is_on();
            quote!(if #is_on { #hook } else { ::core::option::Option::None })
        })
    }

    /// Visits a place, and sends the one evaluation of it through a hook.
    fn pass(&mut self, place: &mut Expr, how: TokenStream) {
        let is_bare = attributes(place).is_none_or(|attributes| attributes.is_empty());
        let name = (is_bare && self.watches(place)).then(|| spelled(place));
        self.place(place);
        if let (Some(name), runtime) = (name, runtime()) {
            let hook = self.call(place, &name, quote!(__offload_pass(#runtime::Use::#how)));
            *place = parse_quote_spanned!(near(place)=> (*#hook));
        }
    }

    /// Visits an expression that may be borrowed or assigned to.
    fn place(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Index(it) => {
                self.place(&mut it.expr);
                self.visit_expr_mut(&mut it.index);
            }
            Expr::Field(syn::ExprField { base: expr, .. })
            | Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Group(syn::ExprGroup { expr, .. })
            | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => self.place(expr),
            _ => self.visit_expr_mut(expr),
        }
    }

    /// Visits an operand that is compared or printed, and so is read whole through a reference.
    fn inspected(&mut self, operand: &mut Expr) {
        match shared(operand) {
            Some(place) => self.pass(place, quote!(Inspect)),
            None => self.pass(operand, quote!(Inspect)),
        }
    }

    fn method_call(
        &mut self,
        call: &mut syn::ExprMethodCall,
        is_cut_short: bool,
    ) -> Vec<TokenStream> {
        let method = call.method.to_string();
        let hook = match &*method {
            name if SHAPE.contains(&name) || is_cut_short => None,
            name if WRITERS.contains(&name) => self.note(&call.receiver, quote!(Write)),
            name => self.note(&call.receiver, quote!(Method(#name))),
        };
        self.is_cut_short = is_cut_short || PARTIAL.contains(&&*method);
        self.place(&mut call.receiver);
        self.is_cut_short = false;
        call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
        hook.into_iter().collect()
    }

    /// `is_statement` says that its value is dropped, so that it is there to write something.
    fn function_call(&mut self, call: &mut syn::ExprCall, is_statement: bool) -> Vec<TokenStream> {
        let name = match &*call.func {
            Expr::Path(it) => it.path.segments.last().map(|last| last.ident.to_string()),
            _ => None,
        };
        let mut may_hook = name.is_some_and(|name| {
            !name.starts_with(char::is_uppercase) && !HARMLESS.contains(&&*name)
        });
        let mut hooks = Vec::new();
        self.place(&mut call.func);
        for argument in &mut call.args {
            let (place, may_write) = match &*argument {
                Expr::Reference(it) => (&*it.expr, it.mutability.is_some()),
                bare => (bare, is_statement),
            };
            let is_lent = matches!(argument, Expr::Reference(_)) && !may_write
                || !matches!(argument, Expr::Reference(_)) && !has_subscript(place);
            if may_hook && is_lent {
                hooks.extend(self.note(place, quote!(Lend(#may_write))));
            }
            // The hooks come before all arguments, one of which might end a borrow of the array.
            may_hook &= matches!(place, Expr::Path(_) | Expr::Lit(_)) || self.watches(place);
            self.visit_expr_mut(argument);
        }
        hooks
    }

    fn expr(&mut self, expr: &mut Expr, is_statement: bool) {
        let (span, is_cut_short) = (near(expr), mem::take(&mut self.is_cut_short));
        if attributes(expr).is_some_and(|attributes| is_offloaded(attributes)) {
            return;
        }
        if !is_cut_short && repeats(expr) && self.duplicate(expr) {
            return;
        }
        // A directive must stay at the start of its statement.
        let is_bare = attributes(expr).is_none_or(|attributes| attributes.is_empty());
        let mut before = Vec::new();
        match expr {
            Expr::Index(_) | Expr::Field(_) => {
                let is_element = is_bare && has_subscript(expr);
                let hook = is_element.then(|| self.note(expr, quote!(Take))).flatten();
                self.place(expr);
                // A block, unlike a tuple, lets a mutable reference be reborrowed.
                if let Some(hook) = hook {
                    *expr = parse_quote_spanned!(span=> ({ _ = #hook; #expr }));
                }
            }
            Expr::Struct(it) => {
                it.fields.iter_mut().for_each(|field| self.visit_expr_mut(&mut field.expr));
                it.rest.iter_mut().for_each(|rest| self.place(rest));
            }
            Expr::Reference(syn::ExprReference { expr: place, .. })
            | Expr::RawAddr(syn::ExprRawAddr { expr: place, .. })
            | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: place, .. })
            | Expr::Let(syn::ExprLet { expr: place, .. }) => self.place(place),
            Expr::Match(it) => {
                self.place(&mut it.expr);
                it.arms.iter_mut().for_each(|arm| self.visit_arm_mut(arm));
            }
            Expr::Assign(it) => {
                let is_element = is_bare && has_subscript(&it.left);
                let hook = is_element.then(|| self.note(&it.left, quote!(Write))).flatten();
                // The left side may be a pattern of places.
                if FieldPath::of_place(&it.left).is_some() {
                    self.place(&mut it.left);
                }
                self.visit_expr_mut(&mut it.right);
                if let Some(hook) = hook {
                    *expr = parse_quote_spanned!(span=> (#expr, #hook).0);
                }
            }
            Expr::Binary(it) if is_update(it.op) => {
                let is_element = is_bare && has_subscript(&it.left);
                let hook = is_element.then(|| self.note(&it.left, quote!(Take))).flatten();
                self.place(&mut it.left);
                self.visit_expr_mut(&mut it.right);
                if let (Some(hook), syn::ExprBinary { left, op, right, .. }) = (hook, &*it) {
                    let operand = hidden("operand", span);
                    *expr = parse_quote_spanned!(span=> (match (#right,) { (#operand,) => { _ = #hook; #left #op #operand } }));
                }
            }
            Expr::Binary(it) if is_comparison(it.op) => {
                self.inspected(&mut it.left);
                self.inspected(&mut it.right);
            }
            Expr::MethodCall(call) => before = self.method_call(call, is_cut_short),
            Expr::Call(call) => before = self.function_call(call, is_statement),
            Expr::ForLoop(it) => {
                if let Some(place) = shared(&mut it.expr) {
                    self.pass(place, quote!(Method("iter")));
                } else if let Some(hook) = self.note(&it.expr, quote!(Method("into_iter"))) {
                    let head = &it.expr;
                    *it.expr = parse_quote_spanned!(span=> (#hook, #head).1);
                } else {
                    self.visit_expr_mut(&mut it.expr);
                }
                self.visit_block_mut(&mut it.body);
            }
            // Without a call in it, the value is taken after the region has ended.
            Expr::Return(syn::ExprReturn { expr: Some(value), .. })
            | Expr::Break(syn::ExprBreak { expr: Some(value), .. })
                if !calls(value) => {}
            Expr::Closure(_) if self.mode != Mode::Checked => {
                let is_hot = !holds_directive(expr.to_token_stream());
                let outside =
                    mem::replace(&mut self.mode, if is_hot { Mode::Hot } else { Mode::Cold });
                visit_mut::visit_expr_mut(self, expr);
                self.mode = outside;
            }
            Expr::Repeat(it) => self.visit_expr_mut(&mut it.expr),
            Expr::Const(_) => {}
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        if is_bare && !before.is_empty() {
            *expr = parse_quote_spanned!(span=> ((#(#before,)*), #expr).1);
        }
    }
}

impl VisitMut for Hooks {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_pat_mut(&mut self, _: &mut Pat) {}
    fn visit_path_mut(&mut self, _: &mut syn::Path) {}
    fn visit_attribute_mut(&mut self, _: &mut Attribute) {}

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.expr(expr, false);
    }

    fn visit_stmt_mut(&mut self, statement: &mut syn::Stmt) {
        match statement {
            syn::Stmt::Expr(expr, semicolon) => self.expr(expr, semicolon.is_some()),
            _ => visit_mut::visit_stmt_mut(self, statement),
        }
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        let Some(init) = local.init.as_mut().filter(|_| !is_offloaded(&local.attrs)) else {
            return;
        };
        let pattern = if let Pat::Type(typed) = &local.pat { &*typed.pat } else { &local.pat };
        match pattern {
            // Its temporaries end with the statement in any case.
            _ if matches!(&*init.expr, Expr::MethodCall(it) if it.method == "collect")
                && init.diverge.is_none()
                && self.duplicate(&mut init.expr) => {}
            Pat::Ident(syn::PatIdent { by_ref: None, subpat: None, .. }) => {
                self.visit_expr_mut(&mut init.expr)
            }
            _ => self.place(&mut init.expr),
        }
        init.diverge.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        self.assert_or_print(call);
    }
}

/// Adds the hooks to the body of a function whose directives are still in place.
pub(crate) fn add_hooks(body: &mut Block) {
    let mut names = Names::default();
    names.visit_block(body);
    let mut hooks = Hooks { names: names.paths, mode: Mode::Cold, count: 0, is_cut_short: false };
    if !hooks.names.is_empty() {
        hooks.visit_block_mut(body);
    }
    if hooks.count > 0 {
        let (runtime, quiet) = (runtime(), quiet());
        body.stmts.insert(0, parse_quote!(#quiet use #runtime::{Unwatched as _, Watched as _};));
    }
}
