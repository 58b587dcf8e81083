//! Subscripts as polynomials, to tell when one is another a few iterations later.

use crate::ir::{Binary, Expr, Kind, Local};
use std::collections::{BTreeMap, HashMap};

/// The most factors, over all its terms, of a polynomial that is followed.
const MOST_FACTORS: usize = 32;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Factor {
    Local(Local),
    /// A capture or a constant, with its fields.
    Fixed(String),
    /// A variable modulo a number.
    Remainder(Local, i128),
    /// A variable divided by a number.
    Quotient(Local, i128),
}

impl Factor {
    pub(super) fn local(&self) -> Option<Local> {
        match *self {
            Self::Local(local) | Self::Remainder(local, _) | Self::Quotient(local, _) => {
                Some(local)
            }
            Self::Fixed(_) => None,
        }
    }
}

/// The coefficient of each product of factors. None is zero.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Polynomial(BTreeMap<Vec<Factor>, i128>);

fn fixed(expr: &Expr) -> Option<String> {
    match &expr.kind {
        Kind::Capture(at) => Some(at.to_string()),
        Kind::Constant(name, _) => Some(name.clone()),
        Kind::Field(base, field) => Some(format!("{}.{field}", fixed(base)?)),
        Kind::Deref(base) => fixed(base),
        _ => None,
    }
}

impl Polynomial {
    fn sum(terms: impl IntoIterator<Item = (Vec<Factor>, Option<i128>)>) -> Option<Self> {
        let mut sum = BTreeMap::<_, i128>::new();
        for (mut factors, by) in terms {
            factors.sort_unstable();
            let coefficient = sum.entry(factors).or_default();
            *coefficient = coefficient.checked_add(by?)?;
        }
        sum.retain(|_, by| *by != 0);
        Some(Self(sum)).filter(|sum| sum.factors().count() <= MOST_FACTORS)
    }

    fn times(&self, number: i128) -> impl Iterator<Item = (Vec<Factor>, Option<i128>)> {
        self.0.iter().map(move |(factors, by)| (factors.clone(), by.checked_mul(number)))
    }

    pub(super) fn single(factor: Factor) -> Self {
        Self(BTreeMap::from([(vec![factor], 1)]))
    }

    /// What `expr` equals, given the values of the variables that never change.
    pub(super) fn of(expr: &Expr, values: &HashMap<Local, Self>) -> Option<Self> {
        match &expr.kind {
            Kind::Integer(value, _) => Self::sum([(Vec::new(), Some(*value))]),
            Kind::Local(local) => values.get(local).cloned(),
            Kind::Cast(value, _) => Self::of(value, values),
            Kind::Binary(op, parts, _) => {
                let (a, b) = (Self::of(&parts[0], values)?, Self::of(&parts[1], values)?);
                match (op, &parts[1].kind, a.factors().next()) {
                    (Binary::Add, ..) => Self::sum(a.times(1).chain(b.times(1))),
                    (Binary::Sub, ..) => Self::sum(a.times(1).chain(b.times(-1))),
                    (Binary::Mul, ..) => Self::sum(a.0.iter().flat_map(|(own, by)| {
                        b.times(*by).map(|(other, by)| ([&own[..], &other].concat(), by))
                    })),
                    (
                        Binary::Div | Binary::Rem,
                        &Kind::Integer(by, _),
                        Some(&Factor::Local(it)),
                    ) if a == Self::single(Factor::Local(it)) => {
                        let divides = *op == Binary::Div;
                        let factor = if divides { Factor::Quotient } else { Factor::Remainder };
                        Some(Self::single(factor(it, by)))
                    }
                    _ => None,
                }
            }
            _ => fixed(expr).map(|name| Self::single(Factor::Fixed(name))),
        }
    }

    pub(super) fn factors(&self) -> impl Iterator<Item = &Factor> {
        self.0.keys().flatten()
    }

    /// What it grows by with each step of `index`, unless that depends on `index` itself.
    fn slope(&self, index: Local) -> Option<Self> {
        let terms = self.times(1).filter_map(|(mut factors, by)| {
            factors.remove(factors.iter().position(|it| *it == Factor::Local(index))?);
            Some((factors, by))
        });
        Self::sum(terms).filter(|slope| slope.factors().all(|it| it.local() != Some(index)))
    }
}

/// The number of steps of `index` after which the first of each pair equals the second.
pub(super) fn shift(pairs: &[(&Polynomial, &Polynomial)], index: Local) -> Option<i128> {
    let mut steps = None;
    for (first, second) in pairs {
        let difference = Polynomial::sum(second.times(1).chain(first.times(-1)))?;
        let slope = first.slope(index)?;
        if let (None, Some((factors, by))) = (steps, slope.0.first_key_value()) {
            steps = Some(difference.0.get(factors)?.checked_div(*by)?);
        }
        (Polynomial::sum(slope.times(steps.unwrap_or_default()))? == difference).then_some(())?;
    }
    steps
}
