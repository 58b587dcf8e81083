//! Proves that no iteration touches an element that another writes.

use super::{
    accesses::{Touch, Visit},
    space::{Form, Symbol},
    values::Known,
    walk::Walk,
};
use crate::program::{Label, Stmt};
use std::collections::{BTreeMap, HashSet};

/// Nobody has asked for an inner loop to be parallel, so the solver is not put to more pairs than these make.
const MAX_PAIRED_VISITS: usize = 32;

/// Two accesses that may meet in iterations that first differ in one counter.
struct Collision<'v> {
    visits: [&'v Visit; 2],
    counter: Symbol,
    system: Vec<Form>,
    paths: Vec<Form>,
    /// Whether the solver found that they do, rather than giving up.
    solved: bool,
}

fn conflicts(first: Touch, second: Touch) -> bool {
    let changes = |touch| !matches!(touch, Touch::Read | Touch::Lent { mutable: false });
    (changes(first) || changes(second))
        && !(first == second && matches!(first, Touch::Atomic | Touch::Result))
}

impl Walk<'_> {
    /// Whether `second`, in a later step of `counter` than `first`, may reach the same element.
    fn collision<'v>(
        &self,
        first: &'v Visit,
        second: &'v Visit,
        counter: Symbol,
    ) -> Option<Collision<'v>> {
        let twin = |form: &Form| form.renamed(&|symbol| self.space.twin(symbol, counter));
        let mut system = vec![Form::of(counter).below(&twin(&Form::of(counter)))];
        for (own, other) in first.subscripts.iter().zip(&second.subscripts) {
            let (ranges, difference) =
                ([own, other].map(|form| self.space.range(form)), twin(other).minus(own));
            let by_counter_alone = matches!(difference.terms[..], [(a, by), (_, back)] if a == counter && by == -back && difference.coefficient(self.space.twin(counter, counter)) == back);
            if ranges[0].1 < ranges[1].0
                || ranges[1].1 < ranges[0].0
                || by_counter_alone
                    && (difference.constant == 0
                        || difference.constant % difference.terms[0].1 != 0)
            {
                return None;
            }
            system.extend(own.equals(&twin(other)));
        }
        let paths: Vec<Form> =
            first.path.iter().cloned().chain(second.path.iter().map(twin)).collect();
        let mut answer = self.space.solvable(&system, &paths, counter);
        if let Some(index) = self.shared_index([first, second], counter).map(Form::of) {
            let mut orders = [index.below(&twin(&index)), twin(&index).below(&index)].into_iter();
            let is_impossible = |order| {
                self.space.solvable(&[&system[..], &[order]].concat(), &paths, counter)
                    == Some(false)
            };
            answer = if orders.all(is_impossible) { Some(false) } else { answer };
        }
        (answer != Some(false)).then_some(Collision {
            visits: [first, second],
            counter,
            system,
            paths,
            solved: answer.is_some(),
        })
    }

    fn first_collision<'v>(
        &self,
        visits: &[&'v Visit],
        counters: &[Symbol],
        wanted: impl Fn(&Visit, &Visit) -> bool,
    ) -> Option<Collision<'v>> {
        let moves =
            |counter: &Symbol| self.space.symbols[*counter].low < self.space.symbols[*counter].high;
        let is_open = |counter: &Symbol| moves(counter) && !self.space.separates(*counter, visits);
        let counters: Vec<Symbol> = counters.iter().copied().filter(is_open).collect();
        let mut lanes: Vec<Symbol> = visits.iter().filter_map(|visit| visit.lane).collect();
        lanes.dedup();
        lanes.retain(|&lane| {
            let own: Vec<_> = visits.iter().copied().filter(|it| it.lane == Some(lane)).collect();
            moves(&lane) && !self.space.separates(lane, &own)
        });
        if counters.is_empty() && lanes.is_empty() {
            return None;
        }
        let pairs =
            visits.iter().flat_map(|&first| visits.iter().map(move |&second| (first, second)));
        pairs
            .filter(|(first, second)| conflicts(first.touch, second.touch) && wanted(first, second))
            .find_map(|(first, second)| {
                let lends =
                    [first, second].iter().any(|visit| matches!(visit.touch, Touch::Lent { .. }));
                let lane = first.lane.filter(|_| first.lane == second.lane && !lends);
                counters
                    .iter()
                    .copied()
                    .chain(lane.filter(|lane| lanes.contains(lane)))
                    .find_map(|counter| self.collision(first, second, counter))
            })
    }

    /// An access to a reduction's element, which is wrong even in a loop of one iteration.
    fn meets_result<'v>(&self, visits: &[&'v Visit]) -> Option<&'v Visit> {
        let mut results = visits.iter().filter(|visit| visit.touch == Touch::Result);
        results.find_map(|result| {
            let mut accesses = visits
                .iter()
                .copied()
                .filter(|it| matches!(it.touch, Touch::Read | Touch::Write | Touch::Atomic));
            accesses.find(|access| {
                let pairs = result.subscripts.iter().zip(&access.subscripts);
                let equal: Vec<_> = pairs.flat_map(|(own, other)| own.equals(other)).collect();
                self.space.solvable(&equal, &access.path, usize::MAX) != Some(false)
            })
        })
    }

    /// Proves each written array free of races, and notes whether the host's references are apart too.
    pub(super) fn prove_independence(&mut self) -> Result<(), String> {
        let mut shares_references = None;
        for (id, array) in self.program.arrays.iter().enumerate().filter(|(_, array)| array.written)
        {
            let mut seen = HashSet::new();
            let distinct = self.visits.iter().filter(|visit| {
                visit.array == id
                    && seen.insert((&visit.subscripts, &visit.path, visit.touch, visit.lane))
            });
            let visits: Vec<&Visit> = distinct.collect();
            let lends = |visit: &Visit| matches!(visit.touch, Touch::Lent { .. });
            if !array.independent
                && let Some(collision) =
                    self.first_collision(&visits, &self.counters, |a, b| !lends(a) && !lends(b))
            {
                return Err(self.describe(&collision));
            }
            if let Some(visit) = self.meets_result(&visits).filter(|_| !array.independent) {
                return Err(format!(
                    "line {} can reach the element of `{}` that takes a reduction's result, which has \
                     no value until the loop ends; reduce into a variable, and store it afterwards",
                    visit.line, array.name
                ));
            }
            // Under a claim, only a reference to more than the elements that it touches is in doubt.
            let is_run = |visit: &Visit| lends(visit) && (!array.independent || visit.run);
            let overlaps = |counter: &Symbol| {
                self.first_collision(&visits, &[*counter], |a, b| is_run(a) || is_run(b)).is_some()
            };
            if visits.iter().any(|visit| is_run(visit)) {
                let mut earlier =
                    self.counters.iter().take(shares_references.unwrap_or(usize::MAX));
                shares_references = earlier.position(overlaps).or(shares_references);
            }
        }
        self.findings.shares_references = shares_references;
        Ok(())
    }

    /// Those of the inner loops `asked` whose steps touch no element that another writes. No claim counts here.
    pub(super) fn independent_loops(&self, asked: &[Label]) -> Vec<Label> {
        let mut found: BTreeMap<Label, bool> = asked.iter().map(|&label| (label, true)).collect();
        for (label, counter, visits) in &self.walked {
            let Some(is_independent @ true) = found.get_mut(label) else { continue };
            let (mut by_array, mut seen) = (BTreeMap::<_, Vec<&Visit>>::new(), HashSet::new());
            for visit in &self.visits[visits.clone()] {
                if !matches!(visit.touch, Touch::Lent { .. })
                    && seen.insert((visit.array, &visit.subscripts, &visit.path, visit.touch))
                {
                    by_array.entry(visit.array).or_default().push(visit);
                }
            }
            *is_independent = by_array.values().all(|visits| {
                self.space.separates(*counter, visits)
                    || visits.len() <= MAX_PAIRED_VISITS
                        && self.first_collision(visits, &[*counter], |_, _| true).is_none()
            });
        }
        found.into_iter().filter_map(|(label, it)| it.then_some(label)).collect()
    }

    /// The least value that `form` takes in `system`, which is then fixed to it.
    fn fix(
        &self,
        collision: &Collision,
        system: &mut Vec<Form>,
        form: &Form,
        (mut low, mut high): (i128, i128),
    ) -> Option<i128> {
        while low < high {
            let middle = low + (high - low) / 2;
            let at_most = [&system[..], &[form.negated().offset(middle)]].concat();
            if self.space.solvable(&at_most, &collision.paths, collision.counter)? {
                high = middle
            } else {
                low = middle + 1
            }
        }
        system.extend(form.equals(&low.into()));
        Some(low)
    }

    /// Whether the solver knows all that restricts a symbol, so that its solutions are real.
    fn is_exact(&self, symbol: Symbol) -> bool {
        let definition = &self.space.symbols[symbol];
        let is_defined = !definition.facts.is_empty() || !definition.cases.is_empty();
        let mut inputs = definition.facts.iter().take(1).flat_map(|fact| &fact.terms);
        !definition.opaque
            && (definition.anchor == symbol + 1 || is_defined)
            && inputs.all(|&(input, _)| input >= symbol || self.is_exact(input))
    }

    /// Two iterations that collide, by the user's index variables, unless a guard on data parts them.
    fn witness(&self, collision: &Collision) -> Option<[String; 2]> {
        let mut forms = collision.visits.iter().flat_map(|visit| &visit.subscripts);
        let is_exact = |form: &Form| form.terms.iter().all(|term| self.is_exact(term.0));
        // A refusal for a range of launches is never shown.
        (self.drifts.is_empty()
            && collision.solved
            && forms.all(is_exact)
            && self.counters.contains(&collision.counter))
        .then_some(())?;
        let indices = self.program.nest.levels.iter().map(|level| {
            let step_of = |var: usize| {
                self.program.vars[level.counter].name.strip_suffix("_step")
                    == Some(&self.program.vars[var].name)
            };
            let var = level.inside.iter().find_map(|stmt| {
                if let Stmt::Let(var, _) = *stmt {
                    Some(var).filter(|&var| step_of(var))
                } else {
                    None
                }
            });
            let var = var
                .filter(|&var| matches!(self.vars[var], Known::Integer(_)))
                .unwrap_or(level.counter);
            if let Known::Integer(form) = &self.vars[var] {
                Some((&self.program.vars[var].name, form))
            } else {
                None
            }
        });
        let (indices, mut system) =
            (indices.collect::<Option<Vec<_>>>()?, collision.system.clone());
        let [first, second] = [usize::MAX, collision.counter].map(|shared| {
            let each = indices.iter().map(|(name, form)| {
                let own = form.renamed(&|symbol| self.space.twin(symbol, shared));
                Some(format!(
                    "{name} = {}",
                    self.fix(collision, &mut system, &own, self.space.range(form))?
                ))
            });
            each.collect::<Option<Vec<_>>>().map(|each| format!("({})", each.join(", ")))
        });
        Some([first?, second?])
    }

    fn describe(&self, collision: &Collision) -> String {
        let [first, second] = collision.visits;
        let name = &self.program.arrays[first.array].name;
        let verbs = |visit: &Visit| match visit.touch {
            Touch::Read => ["read", "reads"],
            Touch::Atomic => ["update", "updates"],
            Touch::Result => ["reduce into", "reduces into"],
            _ => ["write", "writes"],
        };
        let ([verb, does], line) = (verbs(first), first.line);
        let also = format!("{} (line {})", verbs(second)[1], second.line);
        let problem = match self.witness(collision) {
            Some([one, other]) => format!(
                "iteration {one} can {verb} (line {line}) an element of `{name}` that iteration {other} {also}"
            ),
            None => format!(
                "it cannot be proved that no iteration {does} (line {line}) an element of `{name}` that another {also}"
            ),
        };
        format!(
            "{problem}; nothing was written. Check the sizes and offsets, or write to a second array; \
             for an update add `atomic({name})`, and if they never meet, `unsafe(independent({name}))`"
        )
    }
}
