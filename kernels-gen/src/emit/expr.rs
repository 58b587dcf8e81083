//! Expressions, with Rust's arithmetic in C++'s syntax.

use super::{
    Emitter,
    names::{ascii, member},
};
use crate::{
    ir::{Binary, Unary},
    program::{Expr, Home, Op, Origin},
    types::{Scalar, Ty},
};

/// How tightly an expression binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Binds {
    Select,
    Or,
    And,
    Compare,
    Bits,
    Sum,
    Product,
    Prefix,
    Postfix,
}

fn float_literal(bits: i128, scalar: Scalar) -> String {
    let (value, digits, suffix) = match scalar {
        Scalar::F32 => {
            (f32::from_bits(bits as u32).into(), format!("{:?}", f32::from_bits(bits as u32)), "f")
        }
        _ => (f64::from_bits(bits as u64), format!("{:?}", f64::from_bits(bits as u64)), ""),
    };
    let sign = if f64::is_sign_negative(value) { "-" } else { "" };
    match value {
        _ if value.is_nan() => format!("{sign}rs::nan<{}>()", scalar.name()),
        _ if value.is_infinite() => format!("{sign}rs::infinity<{}>()", scalar.name()),
        _ => digits + suffix,
    }
}

/// Whether C++ computes in this type without promotion, and wraps.
fn wraps(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::U32 | Scalar::U64 | Scalar::Usize)
}

/// Whether an integer is a sum of variables and constants, as in `i + n - 1`.
fn is_shifted(expr: &Expr) -> bool {
    let is_other = |part: &Expr| {
        !matches!(
            part.op,
            Op::Var(_) | Op::Const(_) | Op::Cast | Op::Binary(Binary::Add | Binary::Sub)
        )
    };
    expr.size > 1 && !expr.any(&is_other)
}

/// The integer that `expr` negates, in whichever way it says so. All are spelt `rs::neg`, which is a work-around.
pub(super) fn negated(expr: &Expr) -> Option<&Expr> {
    let scalar = expr.ty.scalar().filter(|it| it.is_integer() && *it != Scalar::I128)?;
    let is = |arg: &Expr, value| arg.constant() == Some(scalar.wrap(value));
    match (&expr.op, &expr.args[..]) {
        (Op::Unary(Unary::Neg), [operand]) => Some(operand),
        (Op::Binary(Binary::Sub), [zero, operand]) if is(zero, 0) => Some(operand),
        (Op::Binary(Binary::Mul), [factor, operand]) if is(factor, -1) => Some(operand),
        (Op::Binary(Binary::Mul), [operand, factor]) if is(factor, -1) => Some(operand),
        (Op::Binary(Binary::Div), [operand, by]) if scalar.is_signed() && is(by, -1) => {
            Some(operand)
        }
        _ => None,
    }
}

impl Emitter<'_> {
    /// An expression where its type is given, as in an initialiser or a call.
    pub(super) fn expr(&mut self, expr: &Expr) -> String {
        self.operand(expr, Binds::Select, true)
    }

    /// An expression that binds at least as tightly as `least`. If `bare`, a small constant needs no type.
    pub(super) fn operand(&mut self, expr: &Expr, least: Binds, bare: bool) -> String {
        let (text, binds) = match expr.constant() {
            Some(small) if bare && expr.ty != Ty::BOOL && small.abs() < 1 << 31 => {
                (small.to_string(), Binds::Prefix)
            }
            _ => self.spell(expr),
        };
        if binds < least { format!("({text})") } else { text }
    }

    /// The value of a variable. C++ widens an unsigned integer by itself.
    pub(super) fn initialiser(&mut self, value: &Expr) -> String {
        let widens = value.op == Op::Cast
            && value.args[0].ty == Ty::Scalar(Scalar::U32)
            && wraps(value.scalar());
        self.expr(if widens { &value.args[0] } else { value })
    }

    /// An expression that is assigned to, or of which a part or the address is taken.
    pub(super) fn place(&mut self, place: &Expr) -> String {
        let (text, binds) = self.spell(place);
        if binds < Binds::Postfix { format!("({text})") } else { text }
    }

    fn list(&mut self, args: &[Expr]) -> String {
        args.iter().map(|arg| self.expr(arg)).collect::<Vec<_>>().join(", ")
    }

    /// A call of the prelude, at the type of its first argument.
    fn prelude(&mut self, name: &str, args: &[Expr]) -> (String, Binds) {
        (format!("rs::{name}<{}>({})", args[0].scalar().name(), self.list(args)), Binds::Postfix)
    }

    pub(super) fn var(&mut self, var: usize) -> String {
        if let Some(name) = &self.var_names[var] {
            return name.clone();
        }
        let declared = &self.program.vars[var];
        let name = match &declared.origin {
            Origin::Constant(table) => {
                let (name, ty, value) =
                    (self.names.table(&declared.name), self.ty(&declared.ty), self.braced(table));
                self.definitions.push(format!("__device__ const {ty} {name} = {value};\n"));
                name
            }
            _ => self.names.fresh(&declared.name),
        };
        self.var_names[var].insert(name).clone()
    }

    /// An expression between the braces of an aggregate.
    pub(super) fn item(&mut self, expr: &Expr) -> String {
        match expr.op {
            Op::Aggregate => self.braced(expr),
            Op::Select if expr.ty.scalar().is_none() => format!("rs::chosen({})", self.expr(expr)),
            _ => self.expr(expr),
        }
    }

    /// The braces that initialise an aggregate.
    fn braced(&mut self, expr: &Expr) -> String {
        match &expr.ty {
            Ty::Array(..) => {
                let items: Vec<String> = expr.args.iter().map(|arg| self.item(arg)).collect();
                let lines: Vec<String> = items.chunks(10).map(|line| line.join(", ")).collect();
                format!("{{{{{}}}}}", lines.join(",\n    "))
            }
            ty => format!(
                "{{{}}}",
                self.stored_fields(ty)
                    .iter()
                    .map(|field| self.item(&expr.args[field.0]))
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
        }
    }

    fn spell(&mut self, expr: &Expr) -> (String, Binds) {
        let args = &expr.args;
        if let Some(operand) = negated(expr) {
            return self.prelude("neg", std::slice::from_ref(operand));
        }
        let text = match &expr.op {
            Op::Const(bits) => match expr.scalar() {
                Scalar::Bool => (*bits != 0).to_string(),
                scalar if scalar.is_float() => {
                    return (float_literal(*bits, scalar), Binds::Prefix);
                }
                Scalar::I32 if *bits > i32::MIN.into() => return (bits.to_string(), Binds::Prefix),
                _ if *bits > i64::MAX.into() || *bits == i64::MIN.into() => {
                    format!("{}({:#x}ull)", self.ty(&expr.ty), *bits as u64)
                }
                _ => format!("{}({bits})", self.ty(&expr.ty)),
            },
            Op::Zero => format!("{}{{}}", self.ty(&expr.ty)),
            Op::Var(var) => self.var(*var),
            Op::Unary(op) => return self.unary(*op, &args[0]),
            Op::Binary(op) => return self.binary(*op, args),
            Op::Fits(Binary::Sub) if args[0].constant() == Some(0) => {
                let (least, _) = args[1].scalar().range();
                let relation = if least == 0 { Binary::Eq } else { Binary::Ne };
                return self
                    .binary(relation, &[args[1].clone(), Expr::integer(least, args[1].scalar())]);
            }
            Op::Fits(op) => return self.prelude(&format!("{op:?}_fits").to_lowercase(), args),
            Op::Cast if args[0].scalar().is_float() && !expr.scalar().is_float() => {
                format!("rs::saturate<{}>({})", expr.ty, self.expr(&args[0]))
            }
            Op::Cast if expr.ty.size() == 2 && args[0].ty.size() > 2 => {
                format!("rs::low<{}>({})", expr.ty, self.expr(&args[0]))
            }
            Op::Cast => format!("{}({})", expr.ty, self.expr(&args[0])),
            Op::Select => {
                let [condition, then] = [0, 1].map(|at| self.operand(&args[at], Binds::Or, false));
                return (
                    format!(
                        "{condition} ? {then} : {}",
                        self.operand(&args[2], Binds::Select, false)
                    ),
                    Binds::Select,
                );
            }
            Op::Call(crate::builtins::Intrinsic::Unfollowed) => return self.spell(&args[0]),
            Op::Call(name) if name.is_in_library() => {
                format!("{name}({})", self.list(args))
            }
            Op::Call(name) => return self.prelude(name.name(), args),
            Op::Primitive(it) => return self.primitive(*it, expr),
            Op::Field(at) => {
                format!("{}.{}", self.place(&args[0]), member(&args[0].ty.fields()[*at].0))
            }
            Op::Element => format!("{}[{}]", self.place(&args[0]), self.expr(&args[1])),
            Op::Aggregate => self.ty(&expr.ty) + &self.braced(expr),
            Op::Repeat => format!(
                "{}({})",
                self.ty(&expr.ty).replacen("Array", "repeat", 1),
                self.expr(&args[0])
            ),
            Op::Tag if matches!(&args[0].ty, Ty::Enum(of) if of.is_plain()) => {
                return self.spell(&args[0]);
            }
            Op::Tag => format!("{}.tag.value", self.place(&args[0])),
            Op::Payload(..) if expr.ty.size() == 0 => format!("{}{{}}", self.ty(&expr.ty)),
            Op::Payload(variant, field) => {
                let Ty::Enum(of) = &args[0].ty else { unreachable!("only an enum has variants") };
                let variant = &of.variants[*variant];
                format!(
                    "{}.as_{}.{}",
                    self.place(&args[0]),
                    ascii(variant.name),
                    member(variant.fields[*field].0)
                )
            }
            Op::Load(access) => {
                let (array, base) = (&self.program.arrays[access.array], self.expr(&args[0]));
                let element = |this: &mut Self| {
                    format!(
                        "{}{}",
                        if array.written { "" } else { "const " },
                        this.ty(&array.element)
                    )
                };
                let base = if args[0].as_var().is_some_and(|var| self.array_at(var).is_some()) {
                    base
                } else if !matches!(array.home, Home::InTable | Home::Table) {
                    format!("(({}*){base})", element(self))
                } else if self.variant.assumptions.packed.contains(&access.array) {
                    format!("rs::packed(rs::at_address<{}>({base}))", element(self))
                } else {
                    format!("rs::at_address<{}>({base})", element(self))
                };
                format!("{base}[{}]", self.offset(expr))
            }
        };
        (text, Binds::Postfix)
    }

    /// An offset in elements. Each subscript is in range, so in 32 bits no term can overflow.
    fn offset(&mut self, load: &Expr) -> String {
        let (subscripts, strides) = load.subscripts_and_strides();
        // Behind a cast to 32 bits, the compiler does not see which accesses it can join.
        let is_packed =
            load.access().is_some_and(|it| self.variant.assumptions.packed.contains(&it.array));
        if let ([only], [stride]) = (subscripts, strides)
            && stride.constant() == Some(1)
            && (only.size == 1 || is_packed || !self.variant.assumptions.narrow || only.loads())
        {
            return self.expr(only);
        }
        let index = if self.variant.assumptions.narrow { "int" } else { "isize" };
        let terms = subscripts
            .iter()
            .zip(strides)
            .filter(|(subscript, _)| subscript.constant() != Some(0))
            .map(|(subscript, stride)| {
                // With the constant outside the cast, neighbours differ by an offset in the instruction.
                let (term, binds) =
                    match (&subscript.op, subscript.args.get(1).and_then(Expr::constant)) {
                        (Op::Const(fixed), _) if *fixed < 1 << 30 => {
                            (fixed.to_string(), Binds::Postfix)
                        }
                        (Op::Binary(op @ (Binary::Add | Binary::Sub)), Some(by @ ..1024)) => (
                            format!(
                                "{index}({}) {} {by}",
                                self.expr(&subscript.args[0]),
                                op.symbol()
                            ),
                            Binds::Sum,
                        ),
                        _ => (format!("{index}({})", self.expr(subscript)), Binds::Postfix),
                    };
                let stride = match stride.constant() {
                    Some(1) => return term,
                    _ if stride.as_var().is_some() => self.expr(stride),
                    _ => format!("{index}({})", self.expr(stride)),
                };
                if binds == Binds::Sum {
                    format!("({term}) * {stride}")
                } else {
                    format!("{term} * {stride}")
                }
            });
        Some(terms.collect::<Vec<_>>().join(" + "))
            .filter(|sum| !sum.is_empty())
            .unwrap_or("0".into())
    }

    fn unary(&mut self, op: Unary, operand: &Expr) -> (String, Binds) {
        let scalar = operand.scalar();
        let text = self.operand(operand, Binds::Postfix, false);
        match op {
            Unary::Neg => (format!("-{text}"), Binds::Prefix),
            Unary::Not if scalar == Scalar::Bool => (format!("!{text}"), Binds::Prefix),
            Unary::Not if scalar.size() < 4 => {
                (format!("{}(~{text})", scalar.name()), Binds::Postfix)
            }
            Unary::Not => (format!("~{text}"), Binds::Prefix),
        }
    }

    /// Whether C++'s own operator on these operands means what Rust's does, and has their type.
    pub(super) fn is_native(op: Binary, args: &[Expr]) -> bool {
        use Binary::*;
        let scalar = args[0].scalar();
        let known_amount =
            args[1].constant().is_some_and(|amount| (0..scalar.bits().into()).contains(&amount));
        match op {
            Min | Max => false,
            Div if matches!(args[1].ty, Ty::Complex(_)) => false,
            Add | Sub | Mul => scalar.is_float() || wraps(scalar) || scalar == Scalar::I128,
            Rem if scalar.is_float() => false,
            Shl => known_amount && wraps(scalar),
            Shr => known_amount && scalar.size() >= 4,
            Div | Rem | BitAnd | BitOr | BitXor => scalar.size() >= 4,
            _ => true,
        }
    }

    fn binary(&mut self, op: Binary, args: &[Expr]) -> (String, Binds) {
        use Binary::*;
        let (scalar, native) = (args[0].scalar(), Self::is_native(op, args));
        // Only then can it show which of two equal floats is taken.
        let may_be_zeros = scalar.is_float()
            && !self.program.fast_math
            && !args.iter().any(|it| it.float().is_some_and(|it| it != 0.0));
        match op {
            Min | Max if may_be_zeros => {
                return self.prelude(&format!("float_{}", op.symbol()), args);
            }
            Min | Max | Rem if scalar.is_float() => {
                return (
                    format!(
                        "f{}({})",
                        if op == Rem { "mod" } else { op.symbol() },
                        self.list(args)
                    ),
                    Binds::Postfix,
                );
            }
            Rem if wraps(scalar) && is_shifted(&args[0]) && args[1].constant().is_none() => {
                return self.prelude("wrapped", args);
            }
            Min | Max if scalar.size() <= 4 => {
                return (
                    format!("rs::unfused({})", self.prelude(op.symbol(), args).0),
                    Binds::Postfix,
                );
            }
            Lt | Le | Gt | Ge if may_be_zeros => {
                let (first, second) =
                    (self.operand(&args[0], Binds::Sum, false), self.expr(&args[1]));
                return (format!("{first} {} rs::compared({second})", op.symbol()), Binds::Compare);
            }
            Div if scalar.is_float() && !native => return self.prelude("complex_div", args),
            Min | Max | Add | Sub | Mul | Shl | Shr if !native => {
                return self.prelude(&format!("{op:?}").to_lowercase(), args);
            }
            _ => {}
        }
        let (binds, left, right) = match op {
            Mul | Div | Rem => (Binds::Product, Binds::Product, Binds::Prefix),
            Add | Sub => (Binds::Sum, Binds::Sum, Binds::Product),
            And => (Binds::And, Binds::And, Binds::Compare),
            Or => (
                Binds::Or,
                if args[0].op == Op::Binary(Or) { Binds::Or } else { Binds::Compare },
                Binds::Compare,
            ),
            _ if op.is_comparison() => (Binds::Compare, Binds::Sum, Binds::Sum),
            _ => (Binds::Bits, Binds::Prefix, Binds::Prefix),
        };
        let typed = |at: usize| args[at].constant().is_none();
        let (first, second) = (
            self.operand(&args[0], left, typed(1) && !matches!(op, Shl | Shr)),
            self.operand(&args[1], right, typed(0)),
        );
        let text = format!("{first} {} {second}", op.symbol());
        // In C++ a comparison binds more tightly than `&`, so bit operators always get parentheses.
        match (native, binds) {
            (false, _) => (format!("{}({text})", scalar.name()), Binds::Postfix),
            (true, Binds::Bits) => (text, Binds::Select),
            _ => (text, binds),
        }
    }
}
