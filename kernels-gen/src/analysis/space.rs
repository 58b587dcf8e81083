//! Affine forms over symbols, and what is known about the symbols.

use std::collections::HashMap;

pub(super) type Symbol = usize;

/// Limits magnitudes, so that sums and differences of forms cannot overflow.
const LARGEST: i128 = 1 << 100;

/// `constant + Σ coefficient · symbol`. As a constraint it says that this is at least zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Form {
    pub(super) constant: i128,
    /// In order of the symbols, with no coefficient of zero.
    pub(super) terms: Vec<(Symbol, i128)>,
}

impl From<i128> for Form {
    fn from(constant: i128) -> Self {
        Self { constant, terms: Vec::new() }
    }
}

impl Form {
    pub(super) fn of(symbol: Symbol) -> Self {
        Self { constant: 0, terms: vec![(symbol, 1)] }
    }

    pub(super) fn value(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub(super) fn coefficient(&self, symbol: Symbol) -> i128 {
        self.terms.iter().find(|term| term.0 == symbol).map_or(0, |term| term.1)
    }

    pub(super) fn plus(&self, other: &Self) -> Self {
        let mut terms = [&self.terms[..], &other.terms].concat();
        terms.sort_by_key(|term| term.0);
        terms.dedup_by(|later, earlier| {
            earlier.1 += if later.0 == earlier.0 { later.1 } else { 0 };
            later.0 == earlier.0
        });
        terms.retain(|term| term.1 != 0);
        Self { constant: self.constant + other.constant, terms }
    }

    pub(super) fn negated(&self) -> Self {
        Self {
            constant: -self.constant,
            terms: self.terms.iter().map(|&(symbol, by)| (symbol, -by)).collect(),
        }
    }

    pub(super) fn minus(&self, other: &Self) -> Self {
        self.plus(&other.negated())
    }

    pub(super) fn offset(&self, by: i128) -> Self {
        Self { constant: self.constant + by, terms: self.terms.clone() }
    }

    pub(super) fn times(&self, factor: i128) -> Option<Self> {
        let scale = |by: i128| by.checked_mul(factor).filter(|product| product.abs() < LARGEST);
        let terms = self
            .terms
            .iter()
            .filter(|_| factor != 0)
            .map(|&(symbol, by)| Some((symbol, scale(by)?)));
        Some(Self { constant: scale(self.constant)?, terms: terms.collect::<Option<_>>()? })
    }

    /// The constraint that it is less than `other`.
    pub(super) fn below(&self, other: &Self) -> Self {
        other.minus(self).offset(-1)
    }

    /// The constraints that it equals `other`.
    pub(super) fn equals(&self, other: &Self) -> Vec<Self> {
        vec![self.minus(other), other.minus(self)]
    }

    pub(super) fn renamed(&self, rename: &impl Fn(Symbol) -> Symbol) -> Self {
        let mut terms: Vec<_> =
            self.terms.iter().map(|&(symbol, by)| (rename(symbol), by)).collect();
        terms.sort_unstable();
        Self { constant: self.constant, terms }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Definition {
    pub(super) low: i128,
    pub(super) high: i128,
    /// Its value follows from those of the symbols below this one.
    pub(super) anchor: Symbol,
    /// Whether it stands for something that the host cannot know, such as an element of an array.
    pub(super) opaque: bool,
    /// Constraints that hold wherever it occurs.
    pub(super) facts: Vec<Form>,
    /// If there are any, one of these sets of constraints holds.
    pub(super) cases: Vec<Vec<Form>>,
}

/// Names a pure function of forms, so that equal calls get one symbol.
pub(super) type Key = (&'static str, usize, Vec<Form>);

#[derive(Default)]
pub(super) struct Space {
    pub(super) symbols: Vec<Definition>,
    numbered: HashMap<Key, Symbol>,
}

impl Space {
    /// A symbol that can take any value in the range, unrelated to all before it.
    pub(super) fn free(&mut self, (low, high): (i128, i128), opaque: bool) -> Symbol {
        let symbol = self.symbols.len();
        self.symbols.push(Definition {
            low,
            high,
            anchor: symbol + 1,
            opaque,
            ..Definition::default()
        });
        symbol
    }

    /// A constraint that stands for one of `cases` holding, as for `i != k`, unless that says nothing.
    pub(super) fn one_of(&mut self, cases: Vec<Vec<Form>>) -> Option<Form> {
        let is_void = |case: &Vec<Form>| case.iter().all(|form| self.is_opaque(form));
        (!cases.iter().any(is_void)).then(|| {
            let symbol = self.free((0, 0), false);
            self.symbols[symbol].cases = cases;
            Form::of(symbol)
        })
    }

    /// The symbol for a pure function. `define` is called only for a new one.
    pub(super) fn function(
        &mut self,
        key: Key,
        range: (i128, i128),
        define: impl FnOnce(&Form, &mut Definition),
    ) -> Form {
        if let Some(&symbol) = self.numbered.get(&key) {
            return Form::of(symbol);
        }
        let inputs = || key.2.iter().flat_map(|form| &form.terms).map(|term| &self.symbols[term.0]);
        let (anchor, opaque) =
            (inputs().map(|it| it.anchor).max().unwrap_or(0), inputs().any(|it| it.opaque));
        let (symbol, mut definition) = (
            self.symbols.len(),
            Definition { low: range.0, high: range.1, anchor, opaque, ..Definition::default() },
        );
        define(&Form::of(symbol), &mut definition);
        self.symbols.push(definition);
        self.numbered.insert(key, symbol);
        Form::of(symbol)
    }

    /// For each symbol, whether it is in one of `forms`, or is an argument of a function that is.
    pub(super) fn inputs_of<'f>(&self, forms: impl Iterator<Item = &'f Form>) -> Vec<bool> {
        let mut found = vec![false; self.symbols.len()];
        forms.flat_map(|form| &form.terms).for_each(|term| found[term.0] = true);
        let mut functions: Vec<_> = self.numbered.iter().filter(|it| it.0.0 != "load").collect();
        functions.sort_unstable_by_key(|it| std::cmp::Reverse(it.1));
        for (key, &symbol) in functions {
            let is_found = found[symbol];
            key.2.iter().flat_map(|form| &form.terms).for_each(|term| found[term.0] |= is_found);
        }
        found
    }

    /// That of a symbol or its twin.
    pub(super) fn definition(&self, symbol: Symbol) -> &Definition {
        &self.symbols[symbol % self.symbols.len()]
    }

    pub(super) fn is_opaque(&self, form: &Form) -> bool {
        form.terms.iter().any(|term| self.symbols[term.0].opaque)
    }

    /// Bounds on a form that hold on every path.
    pub(super) fn range(&self, form: &Form) -> (i128, i128) {
        self.range_with(form, |symbol| (self.symbols[symbol].low, self.symbols[symbol].high))
    }

    fn range_with(&self, form: &Form, of: impl Fn(Symbol) -> (i128, i128)) -> (i128, i128) {
        let sum = form.terms.iter().try_fold(
            (form.constant, form.constant),
            |(low, high), &(symbol, by)| {
                let (least, most) = of(symbol);
                let (a, b) = (least.checked_mul(by)?, most.checked_mul(by)?);
                Some((low.checked_add(a.min(b))?, high.checked_add(a.max(b))?))
            },
        );
        // Beyond the limit a bound says nothing, and stays out of every type's range.
        let (low, high) = sum.unwrap_or((-LARGEST, LARGEST));
        let within = |bound: i128| Some(bound).filter(|it| it.unsigned_abs() < LARGEST as u128 / 2);
        (within(low).unwrap_or(-LARGEST), within(high).unwrap_or(LARGEST))
    }

    /// Bounds on a form that use the simplest constraints of `path`.
    pub(super) fn range_on(&self, form: &Form, path: &[Form]) -> (i128, i128) {
        let (mut low, mut high) = self.range_with(form, |symbol| {
            let own = path
                .iter()
                .filter(|constraint| matches!(constraint.terms[..], [(only, _)] if only == symbol));
            own.fold(
                (self.symbols[symbol].low, self.symbols[symbol].high),
                |(low, high), constraint| match constraint.terms[0].1 {
                    by @ 1.. => (low.max(-constraint.constant.div_euclid(by)), high),
                    by => (low, high.min(constraint.constant.div_euclid(-by))),
                },
            )
        });
        for constraint in
            path.iter().filter(|constraint| constraint.terms.len() == form.terms.len())
        {
            low = form.minus(constraint).value().map_or(low, |bound| low.max(bound));
            high = form.plus(constraint).value().map_or(high, |bound| high.min(bound));
        }
        (low, high)
    }

    /// The second iteration's twin of a symbol, in a question about two that agree on all below `shared`.
    pub(super) fn twin(&self, symbol: Symbol, shared: Symbol) -> Symbol {
        if self.symbols[symbol].anchor <= shared { symbol } else { symbol + self.symbols.len() }
    }
}
