//! Names and places: locals, constants, captures, subscripts and borrows.

use super::{
    Capture, Edition, Lowering,
    expressions::{Hint, extent},
};
use crate::{
    ir::{self, Kind},
    syntax::{
        FieldPath, hidden, in_place_of,
        path::{Name, bare, bare_mut, member_name, same, spelled},
    },
};
use proc_macro2::Span;
use quote::{quote, quote_spanned};
use syn::{Expr, spanned::Spanned, visit::Visit};

pub(super) fn is_capitalised(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(char::is_uppercase)
}

/// Whether `name` is written like a type or a variant, not like a `const`.
pub(super) fn is_camel_case(name: &str) -> bool {
    is_capitalised(name) && name.contains(char::is_lowercase)
}

/// `expr` without the `*`s that stand outside its last field.
fn without_derefs(expr: &Expr) -> &Expr {
    match bare(expr) {
        Expr::Unary(deref) => without_derefs(&deref.expr),
        other => other,
    }
}

/// What is done to a place whose type is asked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Use {
    Subscript,
    Field,
    Dereference,
}

/// Places that have one type and one use: those that start at this variable and take these steps.
pub(super) type Kindred = (Name, Option<ir::Local>, String, Use);

/// The variable that a place starts from, and its steps without their subscripts.
fn steps(place: &Expr) -> Option<(Name, String)> {
    let (inner, step) = match bare(place) {
        Expr::Path(it) => return Some((Name::of(it.path.get_ident()?), String::new())),
        Expr::Index(it) if !matches!(bare(&it.index), Expr::Range(_)) => (&it.expr, "[]".into()),
        Expr::Field(it) => (&it.base, format!(".{}", member_name(&it.member))),
        Expr::Unary(it) if matches!(it.op, syn::UnOp::Deref(_)) => (&it.expr, "*".into()),
        _ => return None,
    };
    steps(inner).map(|(root, before)| (root, before + &step))
}

impl Lowering<'_> {
    /// Whether `path` starts at a variable that is declared outside the loop.
    pub(super) fn is_from_outside(&self, path: &FieldPath) -> bool {
        let root = &path.root.text;
        self.returns.is_none()
            && self.lookup(&path.root).is_none()
            && (!is_capitalised(root) || self.around.variables.contains(root))
            && !self.around.constants.contains(&path.root)
    }

    /// Whether `expr` holds a variable of the loop, which may hide one that a clause names.
    fn names_a_local(&self, expr: &Expr) -> bool {
        struct Names(Vec<Name>);
        impl Visit<'_> for Names {
            fn visit_expr_path(&mut self, path: &syn::ExprPath) {
                self.0.extend(path.path.get_ident().map(Name::of));
            }
        }
        let mut names = Names(Vec::new());
        names.visit_expr(expr);
        names.0.iter().any(|name| self.lookup(name).is_some())
    }

    /// Lowers `expr` if it is a reduction's variable or a capture.
    pub(super) fn place_from_outside(&mut self, expr: &mut Expr) -> Option<Kind> {
        let place = FieldPath::of_place(expr).filter(|path| self.is_from_outside(path))?;
        let exact = FieldPath::exactly(expr);
        let reduced =
            self.roles.reduced.iter().position(|target| match FieldPath::exactly(target) {
                Some(path) => Some(path) == exact,
                None => same(target, expr) && !self.names_a_local(expr),
            });
        if let Some(at) = reduced {
            let span = expr.span();
            self.edit(Edition::Cores, expr, |_| {
                let name = hidden(format_args!("partial{at}"), span);
                quote!(#name)
            });
            return Some(Kind::Accumulator(at));
        }
        let path = exact.filter(|_| !matches!(expr, Expr::Unary(_)))?;
        for target in self.roles.reduced.iter().filter_map(FieldPath::exactly) {
            if target.contains(&place) {
                return None;
            }
            if path.contains(&target) {
                let problem = format!(
                    "`{path}` holds `{target}`, which has no value until its reduction ends"
                );
                self.errors.at(
                    &expr,
                    problem,
                    "reduce into a local variable, and store it after the loop",
                );
            }
        }
        if self.roles.appended.contains(&path) {
            let problem = format!("`{path}` is named in `append`, so the loop can only push to it");
            self.errors.at(
                &expr,
                problem,
                format!("write `{path}.push(value);`, and use it after the loop"),
            );
        }
        self.prove_references(expr, false);
        let at = self.capture(&path, expr)?;
        let span = expr.span();
        self.edit(Edition::Cores, expr, |_| {
            let name = hidden(format_args!("local{at}"), span);
            quote_spanned!(span=> (*#name))
        });
        Some(Kind::Capture(at))
    }

    /// The number of the capture `path`, or nothing if it is a field of a capture.
    pub(super) fn capture(&mut self, path: &FieldPath, expr: &Expr) -> Option<usize> {
        let known = self.captures.iter().position(|capture| capture.path == *path);
        if known.is_some() || self.edition == Edition::Cores {
            return known;
        }
        let place = without_derefs(expr).clone();
        self.captures.push(Capture { path: path.clone(), place, indexed: false });
        Some(self.captures.len() - 1)
    }

    pub(super) fn path(&mut self, expr: &mut Expr, span: Span) -> Kind {
        let Expr::Path(path) = &*expr else { return Kind::Unit };
        let last = path.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let ident = path.path.get_ident().filter(|_| path.qself.is_none());
        if let Some(local) = ident.and_then(|ident| self.lookup(&Name::of(ident))) {
            if last == "self" {
                let name = hidden("self", span);
                self.edit(Edition::Typed, expr, |_| quote!(#name));
            }
            return Kind::Local(local);
        }
        if last == "None" && path.qself.is_none() {
            let path = path.path.clone();
            return self.construct(expr, &path, Vec::new(), None);
        }
        if !is_capitalised(&last) && ident.is_none() {
            return self.refuse(path, "a function as a value", "call it in a closure: `|x| f(x)`");
        }
        // The arguments of `Complex` in `Complex::ZERO` are inferred, as those of a variant are.
        let owner = path.path.segments.iter().rev().nth(1);
        let inferred =
            is_camel_case(&last) || owner.is_some_and(|it| is_capitalised(&it.ident.to_string()));
        self.constant(expr, &last, span, inferred)
    }

    /// Has the host evaluate `expr` once. If `inferred`, its type may depend on where it stands.
    pub(super) fn constant(
        &mut self,
        expr: &mut Expr,
        name: &str,
        span: Span,
        inferred: bool,
    ) -> Kind {
        let runtime = self.runtime(span);
        let slot = if inferred {
            let value = expr.clone();
            let answer =
                |slot: &_| quote_spanned!(span=> #runtime::Evaluated::of(#slot.tie(#value)).fact());
            let (slot, tie) = self.slot(span, quote!(Slot), answer);
            self.edit(Edition::Typed, expr, |expr| quote_spanned!(span=> #tie.tie(#expr)));
            slot
        } else {
            // A `static mut` could change after the kernel has taken its value.
            self.fact(quote_spanned!(span=> { #[deny(static_mut_refs)] let constant = &#expr; #runtime::constant(#runtime::Captured::at(constant).clause().view(constant)) }))
        };
        Kind::Constant(name.into(), slot)
    }

    /// Asks for the type of `written`, which has been lowered to `base`, once for all places of its kin.
    fn ask_for_base(
        &mut self,
        written: &mut Expr,
        kindred: Option<Kindred>,
        base: &ir::Expr,
        how: Use,
        span: Span,
    ) {
        let known = kindred.as_ref().and_then(|key| self.bases.get(key)).copied();
        let slot = known.unwrap_or_else(|| {
            let (slot, name) = self.slot(span, quote!(Receiver), |slot| match how {
                Use::Subscript => {
                    quote_spanned!(span=> #slot.peeled().peeled().base().subscripted())
                }
                Use::Field => quote_spanned!(span=> #slot.peeled().peeled().base().named()),
                Use::Dereference => quote_spanned!(span=> #slot.base().dereferenced()),
            });
            let first = self.sources[base.at].spans.0;
            self.edit(Edition::Typed, written, |it| quote_spanned!(first=> (*#name.tie(&(#it)))));
            self.bases.extend(kindred.map(|key| (key, slot)));
            slot
        });
        self.unit.bases[base.at] = Some(slot);
    }

    fn kindred(&self, place: &Expr, how: Use) -> Option<Kindred> {
        let (root, steps) = steps(place)?;
        let local = self.lookup(&root);
        // An item of an inner block may have the name of another.
        (local.is_some() || self.items.is_empty()).then_some((root, local, steps, how))
    }

    /// Lowers a part of a field path from outside the loop, whose every `*` follows a reference.
    fn within_path(&mut self, place: &mut Expr) -> ir::Expr {
        let is_reduced =
            self.roles.reduced.iter().any(|it| FieldPath::exactly(it) == FieldPath::exactly(place));
        match bare_mut(place) {
            Expr::Unary(it) if !is_reduced => {
                let (span, pointer) = (it.op.span(), self.within_path(&mut it.expr));
                self.node(Kind::Deref(Box::new(pointer)), span)
            }
            _ => self.expr(place),
        }
    }

    pub(super) fn field(&mut self, expr: &mut Expr) -> Kind {
        // A global may hold more than a kernel can, so only the field that is named is taken.
        if let Some(path) = FieldPath::exactly(expr)
            && self.lookup(&path.root).is_none()
            && !self.is_from_outside(&path)
            && !is_camel_case(&path.root.text)
        {
            return self.constant(expr, &path.to_string().replace('.', "_"), expr.span(), false);
        }
        let is_path = FieldPath::exactly(expr).is_some_and(|path| self.is_from_outside(&path));
        let Expr::Field(field) = expr else { return Kind::Unit };
        let (kindred, name) = (self.kindred(&field.base, Use::Field), member_name(&field.member));
        let base =
            if is_path { self.within_path(&mut field.base) } else { self.expr(&mut field.base) };
        // Only a reference can have been coerced to another type, and neither captures nor structs hold one.
        let may_be_coerced = match &base.kind {
            _ if matches!(
                base.root().kind,
                Kind::Capture(_) | Kind::Accumulator(_) | Kind::Constant(..)
            ) =>
            {
                false
            }
            Kind::Field(_, name) => name.starts_with(|first: char| first.is_ascii_digit()),
            other => !matches!(other, Kind::Deref(_)),
        };
        if may_be_coerced {
            self.ask_for_base(&mut field.base, kindred, &base, Use::Field, field.member.span());
        }
        Kind::Field(Box::new(base), name)
    }

    pub(super) fn dereference(&mut self, unary: &mut syn::ExprUnary) -> Kind {
        let kindred = self.kindred(&unary.expr, Use::Dereference);
        let pointer = self.expr(&mut unary.expr);
        self.ask_for_base(&mut unary.expr, kindred, &pointer, Use::Dereference, unary.op.span());
        Kind::Deref(Box::new(pointer))
    }

    pub(super) fn index(&mut self, expr: &mut Expr) -> Kind {
        let Expr::Index(index) = expr else { return Kind::Unit };
        let (first, span) = (extent(&index.expr).0, index.bracket_token.span.join());
        let kindred = self.kindred(&index.expr, Use::Subscript);
        let base = self.expr(&mut index.expr);
        self.ask_for_base(&mut index.expr, kindred, &base, Use::Subscript, span);
        let subscript = self.hinted(&mut index.index, Hint::Subscript);
        if let Kind::Capture(at) = base.kind {
            self.captures[at].indexed = true;
        }
        // On all cores, shared arrays are reached through raw pointers and never borrowed whole.
        if self.edition == Edition::Cores && matches!(base.root().kind, Kind::Capture(_)) {
            let (runtime, array, subscript) = (self.runtime(span), &index.expr, &index.index);
            let view = match base.kind {
                Kind::Capture(at) => in_place_of(&hidden(format_args!("view{at}"), span), span),
                _ => quote_spanned!(span=> #runtime::Subscripted(&raw const #array).view()),
            };
            let checked = hidden("checked", span);
            // It spans what the user wrote, so that rustc sees an error in both copies as one.
            let star = quote_spanned!(first=> *);
            *expr = Expr::Verbatim(
                quote_spanned!(span=> (#star #runtime::At::at(#view, #subscript, #checked))),
            );
        }
        Kind::Index(Box::new([base, subscript]))
    }

    pub(super) fn borrow(&mut self, expr: &mut Expr) -> Kind {
        let Expr::Reference(reference) = expr else { return Kind::Unit };
        let (mutable, span) = (reference.mutability.is_some(), reference.and_token.span);
        let place = self.boxed(&mut reference.expr);
        if mutable && matches!(place.kind, Kind::Capture(_)) {
            let (runtime, place) = (self.runtime(span), &reference.expr);
            let check = quote_spanned!(span=> #runtime::Receiver::NEW.tied(&#place).written(););
            self.edit(Edition::Typed, expr, |expr| quote_spanned!(span=> ({ #check #expr })));
        }
        Kind::Borrow(place, mutable)
    }

    /// Lowers the place that a reduction ends in, which the body sees as an accumulator.
    pub(super) fn reduction_target(&mut self, target: &Expr) -> (String, ir::Expr) {
        let reduced = std::mem::take(&mut self.roles.reduced);
        let mut typed = target.clone();
        let lowered = self.expr(&mut typed);
        self.questions.typed.extend(quote!(let _ = &#typed;));
        self.roles.reduced = reduced;
        (spelled(without_derefs(target)), lowered)
    }
}
