//! Places: variables, and the fields, targets and elements in them.

use super::{
    Context, Hooks, Mention, methods,
    sinks::{self, take},
    table::{CAPTURED, Effect, Origin, PlaceId, Step, Use, VariableId, short},
};
use crate::quiet;
use proc_macro2::{Ident, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, Member, UnOp, ext::IdentExt, visit::Visit};

/// A variable's name. Under `macro_rules`, two different `i`s print alike.
#[derive(Clone)]
pub(super) struct Name(pub Ident);

impl Name {
    fn is(&self, other: &Ident) -> bool {
        // At one location, spans print alike exactly if they resolve names alike.
        let context = |it: &Ident| format!("{:?}", Span::call_site().resolved_at(it.span()));
        self.0.unraw() == other.unraw() && context(&self.0) == context(other)
    }
}

/// How a place is used.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// It is moved, copied or reborrowed.
    Value,
    Shared,
    Unique,
    /// It is the receiver of a method, which does this to an element.
    Receiver(Effect),
}

impl Mode {
    fn on_element(self) -> Effect {
        match self {
            Self::Value => Effect::Copy,
            Self::Shared => Effect::Read,
            Self::Unique => Effect::Write,
            Self::Receiver(effect) => effect,
        }
    }
}

pub(super) fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            bare(expr)
        }
        _ => expr,
    }
}

pub(super) fn bare_mut(expr: &mut Expr) -> &mut Expr {
    match expr {
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            bare_mut(expr)
        }
        _ => expr,
    }
}

/// The name that an expression is.
pub(super) fn name_of(expr: &Expr) -> Option<&Ident> {
    match bare(expr) {
        Expr::Path(it) if it.qself.is_none() => it.path.get_ident(),
        _ => None,
    }
}

/// What a place starts from, or the expression itself if it is no place.
pub(super) fn root_of(expr: &Expr) -> &Expr {
    match bare(expr) {
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Index(syn::ExprIndex { expr: inner, .. })
        | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: inner, .. }) => root_of(inner),
        root => root,
    }
}

pub(super) fn is_place(expr: &Expr) -> bool {
    matches!(
        bare(expr),
        Expr::Path(_)
            | Expr::Field(_)
            | Expr::Index(_)
            | Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), .. })
    )
}

/// Whether it is made of places, literals, operators and queries of a shape, so that unreachable code
/// can repeat it.
pub(crate) fn is_simple(expr: &Expr) -> bool {
    struct Simple(bool);
    impl Visit<'_> for Simple {
        fn visit_attribute(&mut self, _: &syn::Attribute) {
            self.0 = false;
        }

        fn visit_expr(&mut self, expr: &Expr) {
            use Expr::*;
            self.0 &= match expr {
                MethodCall(call) => methods::is_shape(&call.method.to_string()),
                Call(call) => super::calls::is_constructor(&call.func),
                Macro(call) => call.mac.path.segments.last().is_some_and(|it| it.ident == "s"),
                Array(_) | Binary(_) | Cast(_) | Field(_) | Group(_) | Index(_) | Lit(_)
                | Paren(_) => true,
                Path(_) | Range(_) | Reference(_) | Tuple(_) | Unary(_) => true,
                _ => false,
            };
            syn::visit::visit_expr(self, expr);
        }
    }
    let mut simple = Simple(true);
    simple.visit_expr(expr);
    simple.0
}

/// Whether a subscript is `name`, or is made of that by arithmetic.
fn is_term(subscript: &Expr, name: &Ident) -> bool {
    match bare(subscript) {
        Expr::Array(syn::ExprArray { elems, .. }) | Expr::Tuple(syn::ExprTuple { elems, .. }) => {
            elems.iter().any(|it| is_term(it, name))
        }
        Expr::Binary(it) => is_term(&it.left, name) || is_term(&it.right, name),
        other => name_of(other) == Some(name),
    }
}

/// The names in some tokens that may be variables, those in format strings included.
pub(super) fn names_in(tokens: TokenStream, names: &mut Vec<Ident>) {
    let (mut is_member, mut is_joined) = (false, false);
    for token in tokens {
        match &token {
            TokenTree::Group(group) => names_in(group.stream(), names),
            TokenTree::Ident(name) if !is_member => names.push(name.clone()),
            TokenTree::Literal(literal) => names.extend(super::macros::captured_names(literal)),
            _ => {}
        }
        let dot = matches!(&token, TokenTree::Punct(it) if it.as_char() == '.');
        is_member = dot && !is_joined;
        is_joined = dot && matches!(&token, TokenTree::Punct(it) if it.spacing() == Spacing::Joint);
    }
}

impl Hooks {
    /// The variable that a name means, unless it is none or plainly a number.
    pub(super) fn variable(&self, name: &Ident) -> Option<VariableId> {
        self.scope.iter().rfind(|(known, _)| known.is(name))?.1
    }

    pub(super) fn is_number(&self, name: &Ident) -> bool {
        self.scope.iter().rfind(|(known, _)| known.is(name)).is_some_and(|(_, it)| it.is_none())
            && !self.is_flat
    }

    /// The variables that some tokens may name.
    pub(super) fn variables_in(&self, tokens: TokenStream) -> Vec<VariableId> {
        let (mut names, mut variables) = (Vec::new(), Vec::new());
        names_in(tokens, &mut names);
        for variable in names.iter().filter_map(|name| self.variable(name)) {
            if !variables.contains(&variable) {
                variables.push(variable);
            }
        }
        variables
    }

    /// Whether an expression is a place in a variable that is followed.
    pub(super) fn is_followed(&self, expr: &Expr) -> bool {
        name_of(root_of(expr)).and_then(|name| self.variable(name)).is_some()
    }

    /// Has unreachable code give the slot of a place the type of `expr`.
    fn tie(&mut self, place: PlaceId, expr: &Expr) {
        let variable = self.table.root(place);
        let (body, is_tied_at_use) = (variable.body, variable.is_tied_at_use);
        let is_root = matches!(self.table.places[place].step, Step::Variable(_));
        if self.table.places[place].tie.is_some() || is_root && !is_tied_at_use {
            return;
        }
        // Inside a closure it would be captured, perhaps more of it than the closure uses.
        let is_path = self.table.prefix(place) == place && body != CAPTURED;
        let mut contexts = self.contexts.iter().rev();
        let Some(&Context { start, .. }) = contexts.find(|it| !is_path || it.body == body) else {
            return;
        };
        let (slot, cfgs, quiet) = (self.table.named(place), self.cfgs.clone(), quiet());
        let address = if is_root { quote!(&#expr) } else { quote!(&raw const #expr) };
        self.sinks
            .declare(start, quote!(#(#cfgs)* #quiet if false { loop {} #slot.tie(#address); }));
        self.table.places[place].tie = Some(cfgs);
    }

    /// Visits a place expression. It gives the place, unless that is in no variable that is followed, or
    /// its hook has been added already.
    pub(super) fn place(&mut self, expr: &mut Expr, mode: Mode) -> Option<PlaceId> {
        self.note_owner(expr, mode);
        let place = self.step(expr, mode, true)?;
        let is_copy = mode == Mode::Value && self.table.prefix(place) != place;
        self.mention(
            place,
            !matches!(mode, Mode::Shared | Mode::Receiver(Effect::Read)) && !is_copy,
        );
        Some(place)
    }

    /// Notes what a borrow that is made of a place in this way may point into.
    fn note_owner(&mut self, place: &Expr, mode: Mode) {
        let Expr::Path(_) = root_of(place) else { return };
        let (name, is_borrowed) = (name_of(root_of(place)), mode != Mode::Value);
        let known = name.and_then(|name| self.scope.iter().rfind(|(known, _)| known.is(name)));
        let may_be_reference = |name: &Ident| {
            self.capitals.contains(name) || !name.to_string().starts_with(char::is_uppercase)
        };
        match known {
            Some(&(_, Some(variable))) => self.table.variables[variable].is_borrowed |= is_borrowed,
            Some(_) => {
                self.log.borrows_unfollowed |=
                    !self.is_flat && matches!(mode, Mode::Shared | Mode::Unique)
            }
            None => {
                let is_hidden = name.is_some_and(may_be_reference);
                self.log.borrows_unfollowed |= is_borrowed || is_hidden;
                self.log.names_hidden |= is_hidden;
            }
        }
    }

    pub(super) fn mention(&mut self, place: PlaceId, is_unique: bool) {
        self.table.root(place).is_used = true;
        self.log.mentions.push(Mention { place: self.table.prefix(place), is_unique });
    }

    /// `is_whole` says that all of the place is used, and not just a field.
    fn step(&mut self, expr: &mut Expr, mode: Mode, is_whole: bool) -> Option<PlaceId> {
        let expr = bare_mut(expr);
        let written = (self.is_followed(expr) && is_simple(expr)).then(|| expr.clone());
        let place = match expr {
            Expr::Path(_) => self.table.variables[self.variable(name_of(expr)?)?].place,
            Expr::Field(field) => {
                let of = self.step(&mut field.base, mode, false)?;
                self.table.places[of].has_known_head = true;
                let name = match &field.member {
                    Member::Named(name) => name.unraw().to_string(),
                    Member::Unnamed(index) => index.index.to_string(),
                };
                self.table.shared_place(Step::Field(of, name))
            }
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr: pointer, .. }) => {
                let of = self.step(pointer, mode, false)?;
                self.table.places[of].has_known_head = true;
                self.table.shared_place(Step::Deref(of))
            }
            Expr::Index(index) => self.subscript(index, mode)?,
            _ => return (self.value(expr), None).1,
        };
        // A closure that captures by value takes just the path that it uses.
        if let Some(written) =
            written.filter(|_| is_whole || self.table.root(place).body != CAPTURED)
        {
            self.tie(place, &written);
        }
        Some(place)
    }

    fn subscript(&mut self, index: &mut syn::ExprIndex, mode: Mode) -> Option<PlaceId> {
        let (written, effect, outside) =
            (*index.expr.clone(), mode.on_element(), self.context().outside);
        let base = self.step(&mut index.expr, mode, true);
        let Some(base) = base.filter(|_| !self.is_flat) else {
            self.value(&mut index.index);
            if let Some(base) = base {
                self.mention(base, effect == Effect::Write);
                self.touch(base, Use::all(effect));
            }
            return None;
        };
        self.table.places[base].has_known_head = true;
        let own = self.table.add_place(Step::Subscript(base));
        let (handle, line) = (self.handle.clone(), self.context().line);
        self.table.hooked(base, Use::all(effect));
        self.log.uses.push((base, Use::all(effect)));
        // A number in the subscript holds no borrow that a look at the array could meet.
        let names = self.statement_names.clone();
        self.statement_names.retain(|name| !is_term(&index.index, name));
        let cell = self.note_elements(base, &written, outside);
        self.statement_names = names;
        let (lends, (base, own_number)) = (self.log.lends, (short(base), short(own)));
        self.value(&mut index.index);
        let fixed = Expr::Verbatim(quote!((#base, #own_number), &#cell, (#effect, #line)));
        *index.index = sinks::call(quote!(#handle.subscript), [fixed, take(&mut index.index)]);
        self.sinks.rewrites += 1;
        let (cursor, has_lent) = (self.sinks.after(&mut index.index), self.log.lends > lends);
        let context = self.context();
        (context.cursor, context.outside) = (cursor, outside.filter(|_| !has_lent));
        Some(own)
    }

    /// Visits an operand that is used in a way of which nothing more is known.
    pub(super) fn operand(&mut self, expr: &mut Expr, mode: Mode) {
        if !is_place(expr) || self.has_attributes(expr) {
            return self.value(expr);
        }
        let Some(place) = self.place(expr, mode) else { return };
        let is_path = self.table.prefix(place) == place;
        if mode == Mode::Value {
            self.may_take(place, None);
        } else {
            self.table.root(place).is_held = true;
        }
        self.touch(
            place,
            if mode == Mode::Value && is_path { Use::WRITE } else { Use::all(mode.on_element()) },
        );
    }

    /// Notes that the closures at hand may capture a place by value.
    pub(super) fn may_take(&mut self, place: PlaceId, call: Option<usize>) {
        let (body, is_path) = (self.table.root(place).body, self.table.prefix(place) == place);
        for closure in
            self.bodies.iter().rev().take_while(|it| it.number != body && it.number != 0 && is_path)
        {
            if !self.table.takes.contains(&(closure.number, place, call)) {
                self.table.takes.push((closure.number, place, call));
            }
        }
    }

    /// Makes a name that may have been bound anew, out of sight, stand for both the old variable and a
    /// new one.
    pub(super) fn rebind(&mut self, name: &Ident, binding: sinks::Sink, sources: &[Mention]) {
        let old = self.variable(name).map(|old| self.table.variables[old].place);
        let (new, cfgs) = (self.add_variable(name, self.body().number), self.cfgs.clone());
        let variable = &mut self.table.variables[new];
        (variable.binding, variable.is_tied_at_use) = (Some((binding, cfgs)), true);
        variable.origins.push(Origin::Other);
        variable.origins.extend(old.map(|place| Origin::Alias {
            place,
            borrows: super::table::Borrows::Always,
            is_whole: true,
            is_lasting: false,
        }));
        old.into_iter().for_each(|old| self.table.root(old).is_held = true);
        self.add_sources(new, sources);
        self.scope.push((Name(name.clone()), Some(new)));
    }

    /// Writes all that some tokens may name.
    pub(super) fn touch_all(&mut self, tokens: &impl ToTokens) {
        let mut variables = self.variables_in(tokens.to_token_stream());
        if tokens.to_token_stream().to_string().contains('!') {
            // A macro of the function means the variables of where it is defined, which may be hidden by now.
            let named = self
                .scope
                .iter()
                .filter(|(known, _)| self.macro_names.iter().any(|it| known.is(it)));
            variables.extend(named.filter_map(|it| it.1));
        }
        for variable in variables {
            let place = self.table.variables[variable].place;
            self.table.variables[variable].is_held = true;
            self.mention(place, true);
            self.may_take(place, None);
            self.touch(place, Use::WRITE);
        }
    }
}
