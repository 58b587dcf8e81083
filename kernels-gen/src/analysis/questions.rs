//! Puts a question to the solver, with the constraints that bear on it and no others.
//!
//! Leaving a constraint out can only add solutions, so "there is none" holds whatever the effort.

use super::{
    solver::{self, Row},
    space::{Definition, Form, Space, Symbol},
};

/// What one question can take, which does not grow with the program.
#[derive(Clone, Copy)]
struct Effort {
    symbols: usize,
    /// The coefficients that the solver can work through.
    budget: usize,
    /// Through how many definitions a constraint can bear on the question.
    depth: usize,
}

/// For the many questions about one iteration, where doubt mostly costs a check.
const QUICK: Effort = Effort { symbols: 12, budget: 20_000, depth: 1 };
/// For those about two, where doubt refuses the loop.
const THOROUGH: Effort = Effort { symbols: 48, budget: 2_000_000, depth: 3 };

/// The constraints of a question, and the symbols in them.
struct System {
    forms: Vec<Form>,
    symbols: Vec<Symbol>,
    room: usize,
    /// Whether no constraint was left out.
    whole: bool,
}

impl System {
    fn admit(&mut self, form: Form) {
        let known = self.symbols.len();
        for &(symbol, _) in &form.terms {
            if !self.symbols.contains(&symbol) {
                self.symbols.push(symbol);
            }
        }
        if self.symbols.len() > self.room {
            self.symbols.truncate(known);
            self.whole = false;
        } else {
            self.forms.push(form);
        }
    }
}

struct Question<'a> {
    space: &'a Space,
    related: &'a [Form],
    /// The first symbol that two iterations do not share.
    shared: Symbol,
    effort: Effort,
}

impl Space {
    /// Whether `extra` can hold where `path` does. In doubt it can.
    pub(super) fn possible(&self, path: &[Form], extra: &[Form]) -> bool {
        let mut open = Vec::new();
        for constraint in extra {
            match self.range(constraint) {
                (_, ..0) => return false,
                (0.., _) => {}
                _ => open.push(constraint.clone()),
            }
        }
        let mut question =
            Question { space: self, related: path, shared: usize::MAX, effort: QUICK };
        open.is_empty() || question.solvable(&open, &[]) != Some(false)
    }

    /// Whether two iterations that agree on all below `shared` can meet `system` and `related`.
    pub(super) fn solvable(
        &self,
        system: &[Form],
        related: &[Form],
        shared: Symbol,
    ) -> Option<bool> {
        Question { space: self, related, shared, effort: THOROUGH }.solvable(system, &[])
    }
}

impl Question<'_> {
    /// `part` in the iteration that `symbol` belongs to.
    fn beside(&self, part: Symbol, symbol: Symbol) -> Symbol {
        if symbol < self.space.symbols.len() { part } else { self.space.twin(part, self.shared) }
    }

    /// A constraint from the definition of `symbol`, in its iteration.
    fn own(&self, form: &Form, symbol: Symbol) -> Form {
        form.renamed(&|part| self.beside(part, symbol))
    }

    fn facts(&self, symbol: Symbol) -> impl Iterator<Item = Form> {
        self.space.definition(symbol).facts.iter().map(move |fact| self.own(fact, symbol))
    }

    /// Whether `symbol` is defined by one of `to`, as `i % 2` is by `i` through the quotient's facts.
    fn leads(&self, symbol: Symbol, to: &[Symbol], depth: usize) -> bool {
        let Definition { facts, cases, .. } = self.space.definition(symbol);
        let forms = facts.iter().chain(cases.iter().filter(|_| self.effort.depth > 1).flatten());
        let mut parts = forms.flat_map(|form| &form.terms).map(|term| self.beside(term.0, symbol));
        parts.any(|part| {
            to.contains(&part) || depth > 1 && part != symbol && self.leads(part, to, depth - 1)
        })
    }

    /// `given` and what bears on it, the nearest first.
    fn gather(&self, given: &[Form]) -> System {
        let (forms, symbols) = Default::default();
        let mut system = System { forms, symbols, room: self.effort.symbols, whole: true };
        given.iter().for_each(|form| system.admit(form.clone()));
        let (mut unused, mut followed): (Vec<&Form>, _) = (self.related.iter().collect(), 0);
        loop {
            while let Some(&symbol) = system.symbols.get(followed) {
                let direct = unused.extract_if(.., |form| form.coefficient(symbol) != 0);
                self.facts(symbol).chain(direct.cloned()).for_each(|form| system.admit(form));
                followed += 1;
            }
            let depth = self.effort.depth;
            let bears =
                |form: &&Form| form.terms.iter().any(|it| self.leads(it.0, &system.symbols, depth));
            let Some(at) = unused.iter().position(bears) else { return system };
            system.admit(unused.remove(at).clone());
        }
    }

    /// Nothing if that cannot be told. The cases of the symbols that are `decided` are in `given`.
    fn solvable(&mut self, given: &[Form], decided: &[Symbol]) -> Option<bool> {
        let (space, System { mut forms, symbols, whole, .. }) = (self.space, self.gather(given));
        for &symbol in &symbols {
            let (own, definition) = (Form::of(symbol), space.definition(symbol));
            forms.extend([own.offset(-definition.low), own.negated().offset(definition.high)]);
        }
        let row = |form: &Form| -> Row {
            symbols.iter().map(|&symbol| form.coefficient(symbol)).chain([form.constant]).collect()
        };
        if !solver::solvable(forms.iter().map(row).collect(), &mut self.effort.budget)? {
            return Some(false);
        }
        let is_open =
            |it: &&Symbol| !space.definition(**it).cases.is_empty() && !decided.contains(it);
        let Some(&symbol) = symbols.iter().find(is_open) else { return whole.then_some(true) };
        for case in &space.definition(symbol).cases {
            let case = case.iter().map(|constraint| self.own(constraint, symbol));
            let given: Vec<_> = given.iter().cloned().chain(case).collect();
            if self.solvable(&given, &[decided, &[symbol]].concat())? {
                return Some(true);
            }
        }
        Some(false)
    }
}
