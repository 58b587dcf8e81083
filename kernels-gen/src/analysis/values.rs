//! What an expression's value is known to be, for the sizes of one launch.

use super::{accesses::Touch, space::Form, walk::Walk};
use crate::{
    builtins::Intrinsic,
    ir::{Binary, Unary},
    program::{Expr, Op},
    types::{Scalar, Ty},
};
use std::rc::Rc;

/// The most elements of a fixed array that are followed one by one.
const MAX_PARTS: usize = 64;
/// The most alternatives of a condition that are told apart.
const MAX_CASES: usize = 8;
/// An integer that can wrap in more ways is not followed.
const MAX_TURNS: i128 = 3;

/// Alternatives, each a set of constraints. None at all is "never", and one empty set "maybe".
pub(super) type Cases = Vec<Vec<Form>>;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Known {
    Nothing,
    /// An integer that equals this form modulo the size of its type.
    Integer(Form),
    /// What follows if a condition is true, and if it is false.
    Truth(Rc<[Cases; 2]>),
    Parts(Rc<[Known]>),
}

fn either(first: &Cases, second: &Cases) -> Cases {
    if first.len() + second.len() > MAX_CASES {
        vec![Vec::new()]
    } else {
        [&first[..], second].concat()
    }
}

fn both(first: &Cases, second: &Cases) -> Cases {
    if first.len() * second.len() > MAX_CASES {
        return if first.len() < second.len() { first } else { second }.clone();
    }
    first.iter().flat_map(|a| second.iter().map(move |b| [&a[..], b].concat())).collect()
}

impl Known {
    pub(super) fn truth(yes: Cases, no: Cases) -> Self {
        Self::Truth(Rc::new([yes, no]))
    }

    pub(super) fn constant(value: i128, scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bool if value != 0 => Self::truth(vec![Vec::new()], Vec::new()),
            Scalar::Bool => Self::truth(Vec::new(), vec![Vec::new()]),
            Scalar::F32 | Scalar::F64 | Scalar::I128 => Self::Nothing,
            _ => Self::Integer(value.into()),
        }
    }

    /// The value that has these bytes.
    pub(super) fn read(ty: &Ty, bytes: &[u8]) -> Self {
        match ty {
            Ty::Scalar(scalar) => Self::constant(scalar.read(bytes), *scalar),
            Ty::Enum(of) if of.is_plain() => Self::constant(of.tag.read(bytes), of.tag),
            Ty::Array(element, len) if *len <= MAX_PARTS => Self::Parts(
                (0..*len).map(|at| Self::read(element, &bytes[at * element.size()..])).collect(),
            ),
            Ty::Array(..) | Ty::Enum(_) | Ty::Complex(_) => Self::Nothing,
            _ => Self::Parts(
                ty.fields()
                    .iter()
                    .map(|(_, ty, offset)| Self::read(ty, &bytes[*offset..]))
                    .collect(),
            ),
        }
    }

    pub(super) fn cases(&self) -> Rc<[Cases; 2]> {
        match self {
            Self::Truth(cases) => cases.clone(),
            _ => Rc::new([vec![Vec::new()], vec![Vec::new()]]),
        }
    }
}

/// The integer type of a value, if the analysis follows it.
pub(super) fn integer(ty: &Ty) -> Option<Scalar> {
    match ty {
        Ty::Enum(of) if of.is_plain() => Some(of.tag),
        _ => ty.scalar().filter(|scalar| scalar.is_integer() && *scalar != Scalar::I128),
    }
}

impl Walk<'_> {
    /// The form that equals an integer exactly.
    pub(super) fn exact(&mut self, known: &Known, scalar: Scalar) -> Form {
        let (least, most) = scalar.range();
        let Known::Integer(form) = known else {
            return Form::of(self.space.free((least, most), true));
        };
        let form = self.centred(form, scalar);
        let mut outside = [form.below(&least.into()), Form::from(most).below(&form)].into_iter();
        if outside.any(|side| self.space.possible(&self.path, &[side])) {
            let (modulus, (low, high)) = (most - least + 1, self.space.range(&form));
            let [first, last] = [low, high].map(|bound| (bound - least).div_euclid(modulus));
            let key = ("wrap", scalar as usize, vec![form.clone()]);
            return self.space.function(key, (least, most), |own, definition| {
                if last - first < MAX_TURNS {
                    let each =
                        (first..=last).map(|turns| own.equals(&form.offset(-turns * modulus)));
                    definition.cases = each.collect();
                }
            });
        }
        form
    }

    /// Of the forms that an integer is congruent to, the one most nearly in its type's range.
    fn centred(&self, form: &Form, scalar: Scalar) -> Form {
        let ((low, high), modulus) =
            (self.space.range_on(form, &self.path), 1i128 << scalar.bits());
        let inside = |bound: i128| (scalar.range().0..=scalar.range().1).contains(&bound);
        if inside(low) || inside(high) || high - low >= modulus {
            return form.clone();
        }
        form.offset(-(high - scalar.range().0).div_euclid(modulus) * modulus)
    }

    pub(super) fn integer(&mut self, expr: &Expr) -> Form {
        let known = self.value(expr);
        self.exact(&known, expr.scalar())
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Known {
        let args = &expr.args;
        match &expr.op {
            Op::Const(value) => Known::constant(*value, expr.scalar()),
            Op::Zero if expr.ty.size() <= 8 * MAX_PARTS => {
                Known::read(&expr.ty, &[0; 8 * MAX_PARTS])
            }
            Op::Var(var) => {
                if let (Known::Nothing, Some(scalar)) = (&self.vars[*var], integer(&expr.ty)) {
                    self.vars[*var] = Known::Integer(self.exact(&Known::Nothing, scalar));
                }
                self.vars[*var].clone()
            }
            _ if expr.access().is_some() => self.access(expr, Touch::Read),
            Op::Call(Intrinsic::Unfollowed) => {
                args[0].loads().then(|| self.value(&args[0]));
                let bound = args
                    .get(1)
                    .map(|it| Expr::call(Intrinsic::AnyBelow, vec![it.clone()], Ty::USIZE));
                bound.map_or(Known::Nothing, |any| self.value(&any))
            }
            Op::Aggregate if args.len() <= MAX_PARTS => {
                Known::Parts(args.iter().map(|arg| self.value(arg)).collect())
            }
            Op::Field(at) => match self.value(&args[0]) {
                Known::Parts(parts) => parts[*at].clone(),
                _ => Known::Nothing,
            },
            Op::Tag if integer(&args[0].ty).is_some() => self.value(&args[0]),
            Op::Element => {
                let (array, at) = (self.value(&args[0]), self.integer(&args[1]));
                let Known::Parts(parts) = array else { return Known::Nothing };
                let (low, high) = self.space.range_on(&at, &self.path);
                let reached =
                    parts.iter().zip(0..).filter(|(_, position)| (low..=high).contains(position));
                let arrivals: Vec<_> = reached
                    .map(|(part, position)| (part.clone(), at.equals(&position.into())))
                    .collect();
                self.merge(
                    &expr.ty,
                    &arrivals.iter().map(|(part, path)| (part, &path[..])).collect::<Vec<_>>(),
                )
            }
            Op::Select => {
                let cases = self.value(&args[0]).cases();
                let sides: Vec<_> = cases
                    .iter()
                    .zip(&args[1..])
                    .filter_map(|(case, side)| self.assuming(case, side))
                    .collect();
                self.merge(
                    &expr.ty,
                    &sides.iter().map(|(known, path)| (known, &path[..])).collect::<Vec<_>>(),
                )
            }
            Op::Binary(op @ (Binary::And | Binary::Or)) => {
                let (first, on) = (self.value(&args[0]).cases(), usize::from(*op == Binary::Or));
                let Some((second, _)) = self.assuming(&first[on], &args[1]) else {
                    return Known::Truth(first);
                };
                let second = second.cases();
                let (continued, decided) = (
                    both(&first[on], &second[on]),
                    either(&first[1 - on], &both(&first[on], &second[1 - on])),
                );
                if on == 0 {
                    Known::truth(continued, decided)
                } else {
                    Known::truth(decided, continued)
                }
            }
            Op::Unary(Unary::Not) if expr.ty == Ty::BOOL => {
                let cases = self.value(&args[0]).cases();
                Known::truth(cases[1].clone(), cases[0].clone())
            }
            Op::Cast if args[0].ty == Ty::BOOL && integer(&expr.ty).is_some() => {
                let (condition, [one, zero]) =
                    (args[0].clone(), [1, 0].map(|value| Expr::integer(value, expr.scalar())));
                self.value(&condition.select(&one, &zero))
            }
            _ => {
                let known: Vec<Known> = args.iter().map(|arg| self.value(arg)).collect();
                match args.first().and_then(|arg| integer(&arg.ty)) {
                    Some(scalar) if args.iter().all(|arg| integer(&arg.ty).is_some()) => {
                        self.on_integers(expr, scalar, &known).unwrap_or(Known::Nothing)
                    }
                    _ => Known::Nothing,
                }
            }
        }
    }

    /// The value of `expr` where `cases` hold, with the constraints that adds; nothing if they cannot.
    fn assuming(&mut self, cases: &Cases, expr: &Expr) -> Option<(Known, Vec<Form>)> {
        let before = self.path.len();
        self.assume(cases).then(|| (self.value(expr), self.path.split_off(before)))
    }

    /// The value that is one of these, each under its own further constraints.
    pub(super) fn merge(&mut self, ty: &Ty, arrivals: &[(&Known, &[Form])]) -> Known {
        let Some((first, _)) = arrivals.first() else { return Known::Nothing };
        if arrivals.iter().all(|(known, _)| known == first) {
            return Known::clone(first);
        }
        if let Known::Parts(parts) = first {
            let types = match ty {
                Ty::Array(element, len) => vec![Ty::clone(element); *len],
                _ => ty.fields().into_iter().map(|(_, ty, _)| ty).collect(),
            };
            let merged = (0..parts.len()).map(|at| {
                let each = arrivals.iter().map(|&(known, path)| {
                    (
                        if let Known::Parts(parts) = known { &parts[at] } else { &Known::Nothing },
                        path,
                    )
                });
                self.merge(&types[at], &each.collect::<Vec<_>>())
            });
            return Known::Parts(merged.collect());
        }
        if *ty == Ty::BOOL {
            let side = |side: usize| {
                arrivals.iter().fold(Vec::new(), |all, (known, path)| {
                    either(&all, &both(&vec![path.to_vec()], &known.cases()[side]))
                })
            };
            return Known::truth(side(0), side(1));
        }
        let Some(scalar) = integer(ty) else { return Known::Nothing };
        let (before, mut hull, mut forms) = (self.path.len(), (i128::MAX, i128::MIN), Vec::new());
        for (known, path) in arrivals {
            self.path.extend_from_slice(path);
            let form = self.exact(known, scalar);
            let (low, high) = self.space.range_on(&form, &self.path);
            hull = (hull.0.min(low).max(scalar.range().0), hull.1.max(high).min(scalar.range().1));
            self.path.truncate(before);
            forms.push(form);
        }
        let symbol = self.space.free(hull, forms.iter().any(|form| self.space.is_opaque(form)));
        let cases = forms
            .iter()
            .zip(arrivals)
            .map(|(form, (_, path))| [Form::of(symbol).equals(form), path.to_vec()].concat());
        self.space.symbols[symbol].cases = cases.collect();
        Known::Integer(Form::of(symbol))
    }
}
