//! Literals, operators, casts and aggregates.

use super::{DEEPEST_NESTING, Edition, Lowering, updates::destructured};
use crate::{
    ir::{self, Binary, Kind, Slot, Typed, Unary},
    syntax::path::{bare, bare_mut, member_name, mentions, spelled},
    types::Scalar,
};
use proc_macro2::{Ident, Span};
use quote::{quote, quote_spanned};
use syn::{BinOp, Expr, Lit, RangeLimits, UnOp, spanned::Spanned};

/// The first and last token of an expression, as far as they are cheap to find.
pub(super) fn extent(expr: &Expr) -> (Span, Span) {
    let both = |span| (span, span);
    match expr {
        Expr::Index(index) => (extent(&index.expr).0, index.bracket_token.span.close()),
        Expr::Field(field) => (extent(&field.base).0, field.member.span()),
        Expr::Unary(unary) => (unary.op.span(), extent(&unary.expr).1),
        Expr::Binary(binary) => both(binary.op.span()),
        Expr::Assign(assign) => both(assign.eq_token.span),
        Expr::MethodCall(call) => both(call.method.span()),
        Expr::Call(call) => extent(&call.func),
        Expr::Cast(cast) => both(cast.as_token.span),
        Expr::Paren(inner) => both(inner.paren_token.span.join()),
        Expr::Group(inner) => extent(&inner.expr),
        Expr::Macro(call) => both(call.mac.path.span()),
        Expr::If(it) => both(it.if_token.span),
        Expr::Match(it) => both(it.match_token.span),
        Expr::ForLoop(it) => both(it.for_token.span),
        Expr::While(it) => both(it.while_token.span),
        Expr::Loop(it) => both(it.loop_token.span),
        Expr::Block(it) => both(it.block.brace_token.span.open()),
        _ => both(expr.span()),
    }
}

/// The operator, and whether it assigns.
pub(in crate::syntax) fn operator(op: &BinOp) -> Option<(Binary, bool)> {
    use BinOp::*;
    Some(match op {
        Add(_) => (Binary::Add, false),
        Sub(_) => (Binary::Sub, false),
        Mul(_) => (Binary::Mul, false),
        Div(_) => (Binary::Div, false),
        Rem(_) => (Binary::Rem, false),
        BitAnd(_) => (Binary::BitAnd, false),
        BitOr(_) => (Binary::BitOr, false),
        BitXor(_) => (Binary::BitXor, false),
        Shl(_) => (Binary::Shl, false),
        Shr(_) => (Binary::Shr, false),
        And(_) => (Binary::And, false),
        Or(_) => (Binary::Or, false),
        Eq(_) => (Binary::Eq, false),
        Ne(_) => (Binary::Ne, false),
        Lt(_) => (Binary::Lt, false),
        Le(_) => (Binary::Le, false),
        Gt(_) => (Binary::Gt, false),
        Ge(_) => (Binary::Ge, false),
        AddAssign(_) => (Binary::Add, true),
        SubAssign(_) => (Binary::Sub, true),
        MulAssign(_) => (Binary::Mul, true),
        DivAssign(_) => (Binary::Div, true),
        RemAssign(_) => (Binary::Rem, true),
        BitAndAssign(_) => (Binary::BitAnd, true),
        BitOrAssign(_) => (Binary::BitOr, true),
        BitXorAssign(_) => (Binary::BitXor, true),
        ShlAssign(_) => (Binary::Shl, true),
        ShrAssign(_) => (Binary::Shr, true),
        _ => return None,
    })
}

/// A number as written, with its sign.
fn signed_literal(expr: &Expr) -> Option<(bool, &Lit)> {
    match bare(expr) {
        Expr::Lit(literal) => Some((false, &literal.lit)),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => match bare(&unary.expr) {
            Expr::Lit(literal) => Some((true, &literal.lit)),
            _ => None,
        },
        _ => None,
    }
}

/// Whether `expr` is a literal that takes its type from a cast directly around it.
fn is_literal_under_signs(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(_) => true,
        Expr::Unary(unary) => {
            !matches!(unary.op, UnOp::Deref(_)) && is_literal_under_signs(&unary.expr)
        }
        _ => false,
    }
}

/// What the surroundings of an expression say of its type.
#[derive(Clone, Copy)]
pub(super) enum Hint {
    Nothing,
    /// It is a subscript, or built-in arithmetic inside one.
    Subscript,
    /// It stands directly under a cast to this type.
    Cast(Typed),
}

impl Lowering<'_> {
    pub(super) fn expr(&mut self, expr: &mut Expr) -> ir::Expr {
        self.hinted(expr, Hint::Nothing)
    }

    pub(super) fn boxed(&mut self, expr: &mut Expr) -> Box<ir::Expr> {
        Box::new(self.expr(expr))
    }

    pub(super) fn each<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Vec<ir::Expr> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn hinted(&mut self, expr: &mut Expr, hint: Hint) -> ir::Expr {
        let expr = bare_mut(expr);
        let spans = extent(expr);
        let at = self.position(spans);
        if self.depth >= DEEPEST_NESTING {
            let problem = format!("this is nested more than {DEEPEST_NESTING} levels deep");
            self.errors.between(spans, problem, "name its parts with `let`");
            return ir::Expr { kind: Kind::Unit, at };
        }
        self.sources[at].spelling = match &*expr {
            Expr::Path(it) => spelled(it),
            Expr::Call(it) => spelled(&it.func),
            Expr::MethodCall(it) => spelled(&it.turbofish),
            Expr::Cast(it) => spelled(&it.ty),
            Expr::Struct(it) => spelled(&it.path),
            Expr::Const(_) | Expr::Macro(_) | Expr::Lit(_) => spelled(expr),
            _ => String::new(),
        };
        self.depth += 1;
        let kind = self.place_from_outside(expr).unwrap_or_else(|| self.kind(expr, hint, spans.0));
        self.depth -= 1;
        ir::Expr { kind, at }
    }

    fn kind(&mut self, expr: &mut Expr, hint: Hint, span: Span) -> Kind {
        if signed_literal(expr).is_some() {
            return self.literal(expr, hint, span);
        }
        if let Some(exit) = self.exit_expression(expr) {
            return exit;
        }
        match expr {
            Expr::Path(_) => self.path(expr, span),
            Expr::Field(_) => self.field(expr),
            Expr::Index(_) => self.index(expr),
            Expr::Reference(_) => self.borrow(expr),
            Expr::Unary(unary) => self.unary(unary, hint),
            Expr::Assign(assign) if let Some(block) = destructured(assign) => {
                *expr = block;
                self.expr(expr).kind
            }
            Expr::Binary(_) | Expr::Assign(_) => {
                let scan = self.scan_updated_by(expr);
                let kind = self.atomic_update(expr).unwrap_or_else(|| self.binary(expr, hint));
                scan.into_iter().for_each(|scan| Self::update_term(expr, scan));
                kind
            }
            Expr::Cast(_) => self.cast(expr, span),
            Expr::Range(range) => Kind::Range {
                start: range.start.as_mut().map(|start| Box::new(self.hinted(start, hint))),
                end: range.end.as_mut().map(|end| Box::new(self.hinted(end, hint))),
                inclusive: matches!(range.limits, RangeLimits::Closed(_)),
            },
            Expr::Tuple(tuple) => {
                Kind::Tuple(tuple.elems.iter_mut().map(|item| self.hinted(item, hint)).collect())
            }

            Expr::Array(array) => {
                Kind::Array(array.elems.iter_mut().map(|item| self.hinted(item, hint)).collect())
            }
            Expr::Repeat(repeat) => {
                let (value, len) = (self.expr(&mut repeat.expr), &repeat.len);
                let runtime = self.runtime(span);
                let slot = self.fact(quote_spanned!(span=> #runtime::constant::<usize>(&(#len))));
                let len = self.node(Kind::Constant(String::new(), slot), span);
                Kind::Repeat(Box::new([value, len]))
            }
            Expr::Struct(literal) => {
                let path = literal.path.clone();
                let mut fields = Vec::new();
                for field in &mut literal.fields {
                    field.colon_token.get_or_insert_default();
                    fields.push((member_name(&field.member), self.expr(&mut field.expr)));
                }
                let rest = literal.rest.as_mut().map(|rest| self.boxed(rest));
                self.construct(expr, &path, fields, rest)
            }
            Expr::Const(_) => self.constant(expr, "constant", span, false),
            Expr::Call(call) => self.own_zip(call).unwrap_or_else(|| self.call(expr, span)),
            Expr::MethodCall(_) => self.method(expr, span),
            Expr::Macro(_) => self.macro_call(expr, span),
            _ => self.control(expr, span),
        }
    }

    /// The kind of a literal, which `typed` gives the type if it has no suffix.
    pub(super) fn number(
        &mut self,
        expr: &Expr,
        typed: impl FnOnce(&mut Self, bool) -> Typed,
    ) -> Kind {
        let Some((negative, literal)) = signed_literal(expr) else {
            return self.refuse(expr, "this pattern", "compare with a number or a `const`");
        };
        let (digits, suffix, float) = match literal {
            Lit::Bool(value) => return Kind::Bool(value.value),
            Lit::Byte(value) => {
                return Kind::Integer(value.value().into(), Typed::Known(Scalar::U8));
            }
            Lit::Int(value) => {
                (value.base10_digits(), value.suffix(), value.suffix().starts_with('f'))
            }
            Lit::Float(value) => (value.base10_digits(), value.suffix(), true),
            _ => {
                return self.refuse(
                    literal,
                    "text",
                    "kernels have numbers only; use bytes, such as `b'a'` and `b\"text\"`",
                );
            }
        };
        let digits = format!("{}{digits}", if negative { "-" } else { "" });
        let typed = match Scalar::named(suffix) {
            Some(scalar) => Typed::Known(scalar),
            None if matches!(suffix, "" | "i128" | "u128") => typed(self, float),
            None => {
                return self.refuse(literal, &format!("`{suffix}`"), "floats are `f32` or `f64`");
            }
        };
        match digits.parse().or_else(|_| digits.parse().map(u128::cast_signed)) {
            _ if float => Kind::Float(digits, typed),
            Ok(value) => Kind::Integer(value, typed),
            Err(_) => self.refuse(literal, "a number this large", "integers have up to 128 bits"),
        }
    }

    fn literal(&mut self, expr: &mut Expr, hint: Hint, span: Span) -> Kind {
        // It can be a routine's error, which the host then gets back.
        if self.returns.as_ref().is_some_and(|ty| mentions(ty.clone(), &|it| it == "Result"))
            && matches!(signed_literal(expr), Some((false, Lit::Str(_))))
        {
            let runtime = self.runtime(span);
            return Kind::Constant(
                "text".into(),
                self.fact(quote_spanned!(span=> #runtime::text(#expr))),
            );
        }
        let hint = match signed_literal(expr) {
            Some((_, Lit::ByteStr(text))) => {
                let byte = |byte: u8| {
                    self.node(Kind::Integer(byte.into(), Typed::Known(Scalar::U8)), span)
                };
                let bytes = Kind::Array(text.value().into_iter().map(byte).collect());
                return Kind::Borrow(Box::new(self.node(bytes, span)), false);
            }
            Some((_, Lit::Int(it))) if !it.suffix().is_empty() => Hint::Nothing,
            _ => hint,
        };
        self.number(&expr.clone(), |this, float| match hint {
            Hint::Subscript if float => Typed::Asked(this.tie(expr, span, "ty")),
            Hint::Subscript => Typed::Subscript,
            Hint::Cast(Typed::Known(to)) if to.is_float() == float => Typed::Known(to),
            Hint::Cast(Typed::Known(_)) => {
                Typed::Known(if float { Scalar::F64 } else { Scalar::I32 })
            }
            // The linker falls back in the same way if the cast turns out to change the kind.
            Hint::Cast(asked) => asked,
            Hint::Nothing => Typed::Asked(this.tie(expr, span, "ty")),
        })
    }

    fn cast(&mut self, expr: &mut Expr, span: Span) -> Kind {
        let Expr::Cast(cast) = expr else { return Kind::Unit };
        let (to, slot) = match self.primitive(&cast.ty) {
            Some(scalar) => (Typed::Known(scalar), None),
            None => {
                let (slot, name) =
                    self.slot(span, quote!(Slot), |name| quote_spanned!(span=> #name.ty()));
                (Typed::Asked(slot), Some(name))
            }
        };
        let hint = if is_literal_under_signs(&cast.expr) { Hint::Cast(to) } else { Hint::Nothing };
        let value = self.hinted(&mut cast.expr, hint);
        if let Some(name) = slot {
            self.edit(Edition::Typed, expr, |expr| quote_spanned!(span=> #name.tie(#expr)));
        }
        Kind::Cast(Box::new(value), to)
    }

    /// Whether `expr` is a built-in number whatever the types of the variables around it.
    pub(super) fn is_number(&self, expr: &ir::Expr) -> bool {
        match &expr.kind {
            Kind::Bool(_) | Kind::Integer(..) | Kind::Float(..) | Kind::Cast(..) => true,
            Kind::Unary(_, _, None) | Kind::Binary(_, _, None) => true,
            Kind::Binary(op, ..) => op.is_comparison(),
            Kind::Local(local) => self.numbers.contains(local),
            _ => false,
        }
    }

    /// Declares the slot that asks whether a routine implements the operator trait `name`.
    pub(super) fn operands(&mut self, name: &str, span: Span) -> (Slot, Ident) {
        let (runtime, name) = (self.runtime(span), Ident::new(name, span));
        let kind = quote_spanned!(span=> Operands::<#runtime::op::#name, _, _>);
        self.slot(span, kind, |slot| quote_spanned!(span=> #slot.fact()))
    }

    fn unary(&mut self, unary: &mut syn::ExprUnary, hint: Hint) -> Kind {
        let (op, span) = match unary.op {
            UnOp::Neg(minus) => (Unary::Neg, minus.span),
            UnOp::Not(bang) => (Unary::Not, bang.span),
            _ => return self.dereference(unary),
        };
        let operand = self.hinted(&mut unary.expr, hint);
        let slot = (!self.is_number(&operand) && !matches!(hint, Hint::Subscript)).then(|| {
            let (slot, name) = self.operands(&format!("{op:?}"), span);
            self.edit(
                Edition::Typed,
                &mut unary.expr,
                |it| quote_spanned!(span=> (*#name.only(&(#it)))),
            );
            slot
        });
        Kind::Unary(op, Box::new(operand), slot)
    }

    fn binary(&mut self, expr: &mut Expr, hint: Hint) -> Kind {
        let binary = match expr {
            Expr::Assign(assign) => {
                let place = match bare_mut(&mut assign.left) {
                    Expr::Infer(_) => ir::Expr::default(),
                    place => self.expr(place),
                };
                let value = self.expr(&mut assign.right);
                return self.assignment(place, value);
            }
            Expr::Binary(binary) => binary,
            _ => return Kind::Unit,
        };
        let Some((op, assigns)) = operator(&binary.op) else {
            return self.refuse(binary.op, "this operator", "write it with the others");
        };
        let span = binary.op.span();
        let in_subscript = matches!(hint, Hint::Subscript) && !op.is_comparison();
        let left_hint = if in_subscript { hint } else { Hint::Nothing };
        let right_hint =
            if matches!(op, Binary::Shl | Binary::Shr) { Hint::Nothing } else { left_hint };
        let operands =
            [self.hinted(&mut binary.left, left_hint), self.hinted(&mut binary.right, right_hint)];
        let built_in = in_subscript
            || matches!(op, Binary::And | Binary::Or)
            || operands.iter().all(|operand| self.is_number(operand))
            // The linker compares a number with nothing but a number of its type.
            || op.is_comparison() && operands.iter().any(|operand| self.is_number(operand)) && !matches!(op, Binary::Eq | Binary::Ne);
        let slot = (!built_in).then(|| {
            let name = match op {
                Binary::Lt | Binary::Le | Binary::Gt | Binary::Ge => "PartialCmp".into(),
                _ => format!("{op:?}{}", if assigns { "Assign" } else { "" }),
            };
            let (slot, name) = self.operands(&name, span);
            self.edit(Edition::Typed, &mut binary.left, |it| match op {
                _ if assigns => quote_spanned!(span=> (*#name.left_mut(&mut (#it)))),
                _ if op.is_comparison() => quote_spanned!(span=> (*#name.left_ref(&(#it)))),
                _ => quote_spanned!(span=> #name.left(#it)),
            });
            self.edit(Edition::Typed, &mut binary.right, |it| match op {
                _ if op.is_comparison() => quote_spanned!(span=> (*#name.right_ref(&(#it)))),
                _ => quote_spanned!(span=> #name.right(#it)),
            });
            slot
        });
        let operands = Box::new(operands);
        if assigns { Kind::Compound(op, operands, slot) } else { Kind::Binary(op, operands, slot) }
    }
}
