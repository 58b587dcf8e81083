//! Joins loops that follow each other into one, so that what one stores the next finds in a register.
//!
//! Iteration `i` of the fused loop is iteration `i` of each in turn. If the analysis proves its
//! iterations independent, it does what the loops do one after the other.

mod neighbours;

use crate::{
    analysis::{Analysis, Findings},
    ir::Binary::{Add, Mul, Sub},
    program::{
        Access, Array, ArrayId, Expr, Home, Label, Nest, Op, Origin, Program, Sizes, Stmt, VarId,
        any_stmt, flow, rewrite,
    },
    schedule::{ImplicitArg, Mapping, Variant, certain_loads},
};
use std::ops::Range;

/// The most statements of a fused iteration. Longer ones wait for their arithmetic, not for memory.
const MAX_WORK: u64 = 256;
/// The most bytes of its reductions, with which their grouping and their shares are as without fusion.
const MAX_REDUCED_BYTES: usize = 64;

/// The most iterations along any loop that a loop may have beyond the next.
const MAX_EXCESS: u64 = 8;

/// Several loops as one. Its words are those of the last loop, then those of the one before, and so on.
pub struct Fusion {
    /// The fused loop.
    pub program: Program,
    /// What holds for the launches that it was made for.
    pub findings: Findings,
    /// The pairs of words that it takes to be equal, as they describe one array.
    equal_words: Vec<[usize; 2]>,
}

/// The program with the parallel loops that a launch has, if that can be fused.
pub fn fusable(program: &Program, variant: &Variant) -> Option<Program> {
    (variant.schedule.sizes == Sizes::default()).then_some(())?;
    let mut program = program.clone();
    program.count_labels();
    program.set_depth(variant.schedule.depth);
    can_fuse(&program, variant).then_some(program)
}

/// Whether a launch is of a plain loop that cannot fail. One that reduces can only be the last.
fn can_fuse(program: &Program, Variant { schedule, implicit, .. }: &Variant) -> bool {
    use ImplicitArg::{Done, Partials, Result};
    let nest = &program.nest;
    let mut head = Nest { body: Vec::new(), ..nest.clone() };
    let mut head_loads = false;
    head.drop_proved(&vec![false; program.checks.len()], &[]);
    head.each_expr(&mut |expr| head_loads |= expr.loads());
    let reduced: usize = program.reductions.iter().map(|it| it.ty.size()).sum();
    matches!(
        schedule.mapping,
        Mapping::Line | Mapping::Looped | Mapping::Grid { .. } | Mapping::Tree { .. }
    ) && implicit.iter().all(|it| it.is_size() || matches!(it, Partials | Result(_) | Done))
        && program.arrays.iter().all(|it| it.home == Home::Captured && !it.independent)
        && program.reductions.iter().all(|it| it.input.is_some())
        && reduced <= MAX_REDUCED_BYTES
        && nest.outermost > 0
        && !head_loads
        && schedule.march.is_none()
        && !any_stmt(&nest.body, &|it| {
            matches!(it, Stmt::Atomic { .. } | Stmt::For(_) | Stmt::Loop(..))
        })
}

/// The variables of an array's address, extents and strides.
fn descriptor(array: &Array) -> impl Iterator<Item = VarId> + Clone {
    array.pointer.iter().chain(&array.extents).chain(&array.strides).copied()
}

/// How the names of one program read in another.
struct Renaming {
    vars: Vec<VarId>,
    arrays: Vec<ArrayId>,
    first_access: usize,
    first_label: Label,
}

impl Renaming {
    fn expr(&self, to: &Program, expr: &Expr) -> Expr {
        let args = || expr.args.iter().map(|arg| self.expr(to, arg)).collect();
        match expr.op {
            Op::Var(var) => to.var(self.vars[var]),
            Op::Load(access) => {
                let (id, array) = (self.first_access + access.id, self.arrays[access.array]);
                let op = Op::Load(Access { id, array, ..access });
                Expr::with_stability(op, args(), expr.ty.clone(), expr.stable)
            }
            _ => expr.with_args(args()),
        }
    }

    fn block(&self, to: &Program, block: &mut Vec<Stmt>) {
        rewrite(block, &|expr| self.expr(to, expr));
        flow::expand(block, &mut |mut stmt, out| {
            match &mut stmt {
                Stmt::Let(var, _) => *var = self.vars[*var],
                Stmt::Block(label, _) | Stmt::Break(label) | Stmt::Continue(label) => {
                    *label += self.first_label
                }
                _ => {}
            }
            out.push(stmt);
        });
    }
}

/// Whether the subscripts of a load are only sums and products. The pattern of any other may rest on
/// the conditions around one of its uses.
fn is_polynomial(load: &Expr) -> bool {
    let is_other =
        |part: &Expr| !matches!(part.op, Op::Var(_) | Op::Const(_) | Op::Binary(Add | Sub | Mul));
    load.args.iter().all(|arg| arg.stable && !arg.any(&is_other))
}

/// Moves a nest's guard into its body, and its loops too if they are to follow the counters of `other`.
/// If that `is_wider`, its further iterations end there.
fn flatten(nest: &mut Nest, other: Option<&Nest>, is_wider: bool, program: &Program) {
    if let Some(guard) = nest.guard.take() {
        nest.body = vec![Stmt::when(guard, std::mem::take(&mut nest.body))];
    }
    let Some(other) = other else { return };
    let (levels, counter) = (std::mem::take(&mut nest.levels), |var: VarId| program.var(var));
    let cell = || {
        other.levels.iter().fold(Expr::usize(0), |cell, it| match cell.constant() {
            Some(0) => counter(it.counter),
            _ => cell.times(&it.count).plus(&counter(it.counter)),
        })
    };
    let (is_alike, label) = (levels.len() == other.levels.len(), nest.label);
    let heads = levels.into_iter().zip(&other.levels).flat_map(|(own, other)| {
        let value = if is_alike { counter(other.counter) } else { cell() };
        let in_range = is_wider.then(|| Stmt::require(&value.below(&own.count), label));
        in_range.into_iter().chain([Stmt::Let(own.counter, Some(value))]).chain(own.inside)
    });
    nest.body.splice(..0, heads);
}

impl Fusion {
    /// Takes in the variables and arrays of a loop whose words come next, and says what they are called.
    fn adopt(&mut self, first: &Program, words: &[u64]) -> Renaming {
        let program = &mut self.program;
        program.count_labels();
        let (first_var, first_word, known) =
            (program.vars.len(), program.words, program.arrays.len());
        program.vars.extend(first.vars.iter().cloned().map(|mut var| {
            if let Origin::Parameter(word) = &mut var.origin {
                *word += first_word;
            }
            var
        }));
        let (mut vars, mut arrays): (Vec<_>, _) =
            ((first_var..program.vars.len()).collect(), Vec::new());
        for mut array in first.arrays.iter().cloned() {
            let own = array.pointer.iter_mut().chain(&mut array.extents).chain(&mut array.strides);
            own.for_each(|var| *var += first_var);
            let places = |array: &Array| {
                descriptor(array).map(|var| program.word_of(var)).collect::<Option<Vec<_>>>()
            };
            let twin = program.arrays[..known].iter().enumerate().find_map(|(id, other)| {
                let (a, b) = (places(&array)?, places(other)?);
                let is_alike = array.read && other.read && array.element == other.element;
                let is_same = a.iter().map(|&it| words[it]).eq(b.iter().map(|&it| words[it]));
                (is_alike && array.strides.len() == other.strides.len() && is_same)
                    .then_some((id, a, b))
            });
            let Some((id, own_words, other_words)) = twin else {
                arrays.push(program.arrays.len());
                program.arrays.push(array);
                continue;
            };
            self.equal_words.extend(own_words.into_iter().zip(other_words).map(<[_; 2]>::from));
            descriptor(&array)
                .zip(descriptor(&program.arrays[id]))
                .for_each(|(own, other)| vars[own - first_var] = other);
            program.arrays[id].written |= array.written;
            arrays.push(id);
        }
        let (first_access, first_label) = (program.access_lines.len(), program.last_label + 1);
        program.access_lines.extend(&first.access_lines);
        program.host_types.extend(first.host_types.iter().cloned());
        (program.words, program.name) = (first_word + first.words, format!("{}_fused", first.name));
        Renaming { vars, arrays, first_access, first_label }
    }

    /// Puts a loop before those that it has, if they share an array. It has their iterations, and more if it `is_wider`.
    fn prepend(&mut self, first: &Program, is_wider: bool, words: &[u64]) -> Option<()> {
        let shared = self.equal_words.len();
        let (names, mut nest) = (self.adopt(first, words), first.nest.clone());
        (self.equal_words.len() > shared).then_some(())?;
        let program = &mut self.program;
        nest.drop_proved(&vec![false; first.checks.len()], &[]);
        nest.blocks_mut().for_each(|block| names.block(program, block));
        for expr in nest.levels.iter_mut().map(|it| &mut it.count).chain(&mut nest.guard) {
            *expr = names.expr(program, expr);
        }
        nest.levels.iter_mut().for_each(|level| level.counter = names.vars[level.counter]);
        let label = nest.label + names.first_label;
        flow::expand(&mut nest.body, &mut |stmt, out| {
            out.push(if matches!(stmt, Stmt::Continue(to) if to == label) {
                Stmt::Break(label)
            } else {
                stmt
            })
        });

        let mut last = std::mem::take(&mut program.nest);
        let leads = is_wider || nest.levels.len() > last.levels.len();
        flatten(&mut nest, Some(&last).filter(|_| !leads), false, program);
        flatten(&mut last, Some(&nest).filter(|_| leads), is_wider, program);
        if !flow::exits(&nest.body).is_empty() {
            nest.body = vec![Stmt::Block(label, nest.body)];
        }
        program.nest = Nest {
            setup: [nest.setup, last.setup].concat(),
            outermost: if leads { nest.outermost } else { last.outermost },
            levels: if leads { nest.levels } else { last.levels },
            body: [nest.body, last.body].concat(),
            ..last
        };
        Some(())
    }

    /// Spells the accesses to one element alike, so that the passes and the CUDA compiler see that they are.
    fn unify_accesses(&mut self) {
        let (patterns, mut known) = (&self.findings.patterns, Vec::<Expr>::new());
        let element = |load: &Expr| {
            let Op::Load(access) = load.op else { return None };
            is_polynomial(load).then_some(())?;
            let pattern = patterns[access.id].as_ref().filter(|it| it.regular && !it.gathers)?;
            Some((pattern.array, pattern.first, &pattern.steps))
        };
        let earlier = |known: &[Expr], load: &Expr| {
            let own = element(load)?;
            known
                .iter()
                .find(|it| element(it) == Some(own))
                .map(|it| load.with_args(it.args.clone()))
        };
        for stmt in &mut self.program.nest.body {
            rewrite(std::slice::from_mut(stmt), &|expr| {
                expr.replace(&|part| earlier(&known, part))
            });
            for expr in stmt.exprs() {
                certain_loads(expr, &mut |part| {
                    if element(part).is_some() && earlier(&known, part).is_none() {
                        known.push(part.clone());
                    }
                });
            }
        }
    }

    /// The loops of these launches as one, if that does the same. Each must be [`fusable`].
    pub fn of(launches: &[(&Program, &[u64])]) -> Option<Self> {
        let each =
            launches.iter().map(|(program, words)| Analysis::of(program).run(program, words).ok());
        let mut all: Vec<Findings> = each.collect::<Option<_>>()?;
        let (&(last, _), earlier) = launches.split_last()?;
        let is_plain = |it: &Program| it.reductions.is_empty() && it.fast_math == last.fast_math;
        (all.iter().all(|it| it.lists.is_empty()) && earlier.iter().all(|it| is_plain(it.0)))
            .then_some(())?;
        let counts = |it: &Findings| it.counts.iter().copied().collect::<Option<Vec<u64>>>();
        let mut boxes: Vec<_> = all.iter().map(counts).collect::<Option<_>>()?;

        let words: Vec<u64> =
            launches.iter().rev().flat_map(|(it, words)| &words[..it.words]).copied().collect();
        let mut fusion =
            Self { program: last.clone(), findings: all.pop()?, equal_words: Vec::new() };
        fusion.program.nest.drop_proved(&vec![false; last.checks.len()], &[]);
        let mut whole = boxes.pop()?;
        for ((first, _), own) in earlier.iter().zip(boxes).rev() {
            // The order of a reduction follows from its loop's iterations.
            let is_wider =
                is_wider(&own, &whole).filter(|&it| !it || last.reductions.is_empty())?;
            fusion.prepend(first, is_wider, &words)?;
            if is_wider || own.len() > whole.len() {
                whole = own;
            }
        }
        // One loop may only have read what another writes.
        let Program { nest, arrays, .. } = &mut fusion.program;
        nest.rewrite(&|expr| unsettled(expr, arrays));
        let (as_joined, _) = Analysis::of_form(&fusion.program, &words, &fusion.findings, &[]);
        neighbours::recompute(&mut fusion.program, &as_joined.patterns);
        fusion.findings = Analysis::of(&fusion.program).run(&fusion.program, &words).ok()?;
        fusion.unify_accesses();
        let Findings { lists, work, .. } = &fusion.findings;
        (lists.is_empty() && *work <= MAX_WORK && fusion.admits(&words)).then_some(fusion)
    }

    /// Each array that it reaches, with the addresses that it spans.
    fn spans<'a>(&'a self, words: &'a [u64]) -> impl Iterator<Item = (&'a Array, Range<i128>)> {
        let value = |var: &VarId| {
            self.program.word_of(*var).map_or(0, |word| i128::from(words[word] as i64))
        };
        self.program.arrays.iter().filter(|it| it.read).map(move |array| {
            let strides = array.strides.iter().map(value).chain([1]);
            let each =
                array.extents.iter().map(value).zip(strides).map(|(len, by)| (len - 1).max(0) * by);
            let (low, high) =
                each.fold((0, 0), |(low, high), far| (low + far.min(0), high + far.max(0)));
            let (first, size) =
                (array.pointer.as_ref().map_or(0, value), array.element.size() as i128);
            (array, first + low * size..first + (high + 1) * size)
        })
    }

    /// The most elements that one of its arrays spans.
    pub fn span(&self, words: &[u64]) -> u64 {
        let each = self
            .spans(words)
            .map(|(array, it)| (it.end - it.start) as u64 / array.element.size().max(1) as u64);
        each.max().unwrap_or(0)
    }

    /// Whether launches of the same sizes have their arrays as it needs them: the same ones shared, and the others apart.
    pub fn admits(&self, words: &[u64]) -> bool {
        let spans: Vec<_> = self.spans(words).collect();
        let is_apart = |at: usize| {
            let (array, own) = &spans[at];
            let meets = |(other, it): &(&Array, Range<i128>)| {
                (array.written || other.written) && own.start < it.end && it.start < own.end
            };
            !spans[..at].iter().any(meets)
        };
        self.equal_words.iter().all(|&[a, b]| words[a] == words[b])
            && (0..spans.len()).all(is_apart)
    }
}

/// Whether a loop with the counts `first` has a few more iterations than one with `next`, if they can share theirs.
fn is_wider(first: &[u64], next: &[u64]) -> Option<bool> {
    if first.len() != next.len() {
        let cells = |counts: &[u64]| counts.iter().try_fold(1u64, |all, &it| all.checked_mul(it));
        return (first.len().min(next.len()) == 1 && cells(first)? == cells(next)?)
            .then_some(false);
    }
    let covers =
        |(own, other): (&u64, &u64)| own.checked_sub(*other).is_some_and(|it| it <= MAX_EXCESS);
    first.iter().zip(next).all(covers).then_some(first != next)
}

/// `expr` without the claim that a load from a written array always gives the same.
fn unsettled(expr: &Expr, arrays: &[Array]) -> Expr {
    expr.replace(&|part| {
        part.access().filter(|it| part.op == Op::Load(*it) && arrays[it.array].written)?;
        let args = part.args.iter().map(|arg| unsettled(arg, arrays));
        Some(Expr::new(part.op.clone(), args.collect(), part.ty.clone()))
    })
}
