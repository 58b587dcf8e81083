//! The analysis against the enumeration of every iteration, on random nests.

use crate::{
    enumeration::{Iteration, Sizes, Trace, enumerate},
    nests::{SCALARS, nest},
    pipeline::{Linked, build},
};
use fastrand::Rng;
use offload_kernels_gen::{
    analysis::{Analysis, Findings, ParamRange},
    program::Program,
};
use std::collections::{BTreeMap, HashSet};

const LAUNCHES: usize = 4;

fn sizes(random: &mut Rng, checks_overflow: bool) -> Sizes {
    let mut extent = |roomy| if random.u8(..4) > 0 { roomy } else { random.u64(..12) };
    let (line, grid) = (extent(1000), [extent(200), extent(200)]);
    let table = (0..random.usize(4..30)).map(|_| random.u64(..9)).collect();
    Sizes { scalars: [(); 3].map(|()| random.u64(..8)), line, grid, table, checks_overflow }
}

fn words(sizes: &Sizes, capture: &str) -> Vec<u64> {
    match capture {
        "line" => vec![0, sizes.line],
        "table" => vec![0, sizes.table.len() as u64],
        "grid" => vec![0, sizes.grid[0], sizes.grid[1], sizes.grid[1], 1],
        _ => vec![sizes.scalars[SCALARS.iter().position(|name| *name == capture).unwrap()]],
    }
}

fn races(Trace { iterations, .. }: &Trace) -> bool {
    (0..iterations.len()).any(|at| iterations[..at].iter().any(|it| it.collides(&iterations[at])))
}

/// What is false in the findings, if anything, when their drifts have these values.
fn flaw(
    program: &Program,
    findings: &Findings,
    drifts: &[i64],
    trace: &Trace,
) -> Option<&'static str> {
    let touches = || trace.iterations.iter().flat_map(|it| &it.touches);
    let array = |name| program.arrays.iter().position(|array| array.name == name).unwrap();
    let is_checked = |line| {
        program
            .checks
            .iter()
            .zip(&findings.unproved)
            .any(|(check, &kept)| kept && check.line == line)
    };
    let is_launched = |counters: &Vec<u64>| {
        let within = |(level, extent): (usize, &Option<u64>)| {
            extent.is_none_or(|extent| counters.get(level).unwrap_or(&0) < &extent)
        };
        findings.extents.iter().enumerate().all(within)
            && findings.triangles.iter().all(|it| {
                let [inner, outer] =
                    [it.inner, it.outer].map(|level| counters.get(level).map(|&it| i128::from(it)));
                inner.zip(outer).is_none_or(|(inner, outer)| inner < it.base + it.slope * outer)
            })
    };
    let is_reached = touches().all(|touch| {
        let reach = findings.reach[array(touch.array)];
        let hull = if touch.writes { reach.written } else { reach.read };
        let mut trails = findings
            .trails
            .iter()
            .filter(|it| (it.array, it.writes) == (array(touch.array), touch.writes));
        hull.is_some_and(|(low, high)| (low..=high).contains(&(touch.offset as i64)))
            && trails.any(|trail| {
                let shift: i64 = trail.slopes.iter().zip(drifts).map(|(by, at)| by * at).sum();
                (trail.low..=trail.high).contains(&(touch.offset as i64 - shift))
            })
    });
    let is_stored = findings.reach.iter().enumerate().all(|(id, reach)| {
        let stored = touches().filter(|touch| touch.writes && array(touch.array) == id);
        let stored: HashSet<_> = stored.map(|touch| touch.offset).collect();
        findings.unproved.contains(&true) || reach.stored.unwrap_or(0) <= stored.len() as u64
    });
    let flaws = [
        (races(trace), "it accepts a race"),
        (!trace.panics.iter().all(|panic| is_checked(panic.0)), "it drops a check that fails"),
        (
            !trace.panics.iter().all(|panic| is_launched(&panic.1)),
            "it skips an iteration that panics",
        ),
        (!trace.iterations.iter().all(|it| is_launched(&it.counters)), "it skips an iteration"),
        (!is_reached, "an access is outside the footprint"),
        (!is_stored, "an element that is surely stored is not"),
    ];
    flaws.into_iter().find_map(|(found, flaw)| found.then_some(flaw))
}

/// Whether the two iterations that a refusal names collide, if it names any.
fn witness_holds(refusal: &str, trace: &Trace) -> Option<bool> {
    let named = refusal.split("iteration (").skip(1).map(|rest| {
        let pairs = rest.split(')').next()?.split(", ").map(|pair| pair.split_once(" = "));
        let pairs: Vec<_> = pairs.collect::<Option<_>>()?;
        trace.iterations.iter().find(|it| {
            pairs.iter().enumerate().all(|(level, (name, value))| {
                let own = if name.ends_with("_step") { &it.counters } else { &it.indices };
                own[level].to_string() == *value
            })
        })
    });
    match named.collect::<Vec<Option<&Iteration>>>()[..] {
        [] => None,
        [Some(first), Some(second)] => {
            Some(first.indices != second.indices && first.collides(second))
        }
        _ => Some(false),
    }
}

/// What enumeration finds a launch to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Truth {
    /// Fewer than two iterations touch anything.
    Trivial,
    Independent,
    Racy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Accepted,
    DoesNotBuild,
    Refused,
    RefusedWithWitness,
    RefusedWithFalseWitness,
}

/// The verdict on one launch, or what is false in the findings.
fn judge(linked: &Linked, sizes: &Sizes, trace: &Trace) -> Result<Verdict, String> {
    let (program, words) = (&linked.program, linked.words(|name| words(sizes, name)));
    let analysis = Analysis::of(program);
    // Findings for a range of each scalar, made at one end of it, hold for this launch too.
    let drifting = (0..words.len()).filter(|&word| Analysis::drift_limit(program, word).is_some());
    let drifts: Vec<_> = drifting
        .map(|word| ParamRange { word, low: words[word] / 2, high: words[word] + word as u64 % 3 })
        .collect();
    let mut other = words.clone();
    drifts.iter().for_each(|drift| other[drift.word] = drift.low);
    let values: Vec<_> = drifts.iter().map(|drift| words[drift.word] as i64).collect();
    if let Ok(findings) = analysis.run_over(program, &other, &drifts)
        && let Some(flaw) = flaw(program, &findings, &values, trace)
    {
        return Err(format!("with {drifts:?}, {flaw}\n{findings:?}"));
    }
    Ok(match analysis.run(program, &words) {
        Ok(findings) => match flaw(program, &findings, &[], trace) {
            Some(flaw) => return Err(format!("{flaw}\n{findings:?}")),
            None => Verdict::Accepted,
        },
        Err(refusal) => match witness_holds(&refusal, trace) {
            Some(true) => Verdict::RefusedWithWitness,
            Some(false) => Verdict::RefusedWithFalseWitness,
            None => Verdict::Refused,
        },
    })
}

/// Checks each launch of each nest, and gives the share of independent ones that are accepted.
fn survey(affine: bool, seeds: u64) -> f64 {
    let mut counts = BTreeMap::<_, u32>::new();
    for seed in crate::seeds(seeds) {
        let random = &mut Rng::with_seed(seed);
        let (nest, checks_overflow) = (nest(random, affine), random.bool());
        let built =
            build(&format!("collapse = {}", nest.heads.len()), &nest.source, checks_overflow);
        for _ in 0..LAUNCHES {
            let sizes = sizes(random, checks_overflow);
            let Some(trace) = enumerate(&nest, &sizes) else { continue };
            let truth = match trace.iterations.len() {
                _ if races(&trace) => Truth::Racy,
                2.. => Truth::Independent,
                _ => Truth::Trivial,
            };
            let verdict =
                built.as_ref().map_or(Ok(Verdict::DoesNotBuild), |it| judge(it, &sizes, &trace));
            let verdict = verdict
                .unwrap_or_else(|flaw| panic!("seed {seed}: {flaw}\n{sizes:?}\n{}", nest.source));
            *counts.entry((truth, verdict)).or_default() += 1;
        }
    }
    counts.iter().for_each(|(outcome, count)| println!("{outcome:?}: {count}"));
    assert!(counts[&(Truth::Racy, Verdict::RefusedWithWitness)] > 20);
    let independent = counts.iter().filter(|(outcome, _)| outcome.0 == Truth::Independent);
    f64::from(counts[&(Truth::Independent, Verdict::Accepted)])
        / f64::from(independent.map(|it| it.1).sum::<u32>())
}

#[test]
fn on_affine_nests_it_is_sound_and_seldom_in_doubt() {
    assert!(survey(true, 300) > 0.95);
}

#[test]
fn on_any_nest_it_is_sound() {
    assert!(survey(false, 120) > 0.7);
}

/// Random loops seldom go on after their counter has wrapped.
#[test]
fn a_counter_that_can_wrap_is_not_taken_to_fall() {
    let nest = "for i in 0..n { let (mut k, mut trips) = (2, 0); \
        while trips < 4 && k != m { line[3 * i + k.min(9)] = 1; k -= 1; trips += 1; } }";
    let is_accepted = |checks_overflow| {
        let linked = build("", nest, checks_overflow).unwrap();
        let words = linked.words(|name| if name == "line" { vec![0, 100] } else { vec![7] });
        Analysis::of(&linked.program).run(&linked.program, &words).is_ok()
    };
    assert!(is_accepted(true) && !is_accepted(false));
}
