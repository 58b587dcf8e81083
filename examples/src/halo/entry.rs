//! `compare halo`. Every rank runs all of it, and the times are those of rank 0.

use super::{Case, job, oracle::KNOWN};
use crate::harness::Harness;
use anyhow::{Result, ensure};
use offload::{
    Comparison,
    halo::{Exchange, Ranks},
};
use std::{
    cell::RefCell,
    hint,
    sync::Mutex,
    time::{Duration, Instant},
};

const RUNS: (usize, usize) = (3, 31);

/// The options of this entry.
#[derive(clap::Args)]
#[group(id = "halo")]
pub struct Arguments {
    /// What to time: latency, typical, many-peers, or CELLS:SIDE:GHOSTS:COMPONENTS
    /// [default: latency,typical]
    #[arg(long, value_name = "CASE", value_delimiter = ',')]
    case: Vec<Case>,
    /// Without mpirun, how many ranks run as threads [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    ranks: Option<u16>,
    /// How late the last rank starts in the table with a delayed sender
    #[arg(long, value_name = "MILLISECONDS", default_value = "10")]
    delay: u16,
}

type Tune = for<'a> fn(Exchange<'a, f64>) -> Exchange<'a, f64>;

const ROWS: [(&str, Tune); 3] = [
    ("wait-all", |exchange| exchange.threshold(usize::MAX)),
    ("on-arrival", |exchange| exchange.threshold(0)),
    ("launch-per-tag", |exchange| exchange.threshold(usize::MAX).launch_per_tag()),
];

/// Checks the oracle, and times fills and planning, on the ranks of an MPI job or else on threads.
pub fn compare(harness: &mut Harness) -> Result<()> {
    let options = harness.options;
    if let Some(ranks) = job::world() {
        ensure!(options.halo.ranks.is_none(), "under mpirun, its -np takes the place of --ranks");
        harness.note(format_args!("halo: MPI ranks: {}", ranks.size()))?;
        return on_rank(harness, &ranks);
    }
    let count = options.halo.ranks.unwrap_or(4);
    harness.note(format_args!("halo: ranks as threads: {count}"))?;
    let first = Mutex::new(harness);
    let outcomes = Ranks::on_threads(count.into(), |ranks| match ranks.rank() {
        0 => on_rank(&mut first.lock().expect("only this thread locks it"), ranks),
        _ => on_rank(&mut Harness::silent(options), ranks),
    });
    outcomes.into_iter().collect()
}

fn on_rank(harness: &mut Harness, ranks: &Ranks) -> Result<()> {
    let options = harness.options;
    let cases = match &options.halo.case[..] {
        [] if options.small => &[Case::cube(16, 8, 1, 2)],
        [] => &[Case::LATENCY, Case::TYPICAL][..],
        chosen => chosen,
    };
    for &case in cases {
        if !fills(harness, ranks, case)? {
            return Ok(());
        }
    }
    planning(harness, ranks)?;
    for (case, totals) in KNOWN {
        let found = [case.examine(ranks, usize::MAX)?, case.examine(ranks, 0)?];
        let claim = format!("fill, fill as f32 and sum give the oracle's values on {case}");
        harness.check(claim, found == [(0, totals); 2])?;
    }
    Ok(())
}

/// Times a fill, with and without a delayed sender. It returns whether the workload is to go on.
fn fills(harness: &mut Harness, ranks: &Ranks, case: Case) -> Result<bool> {
    let array = &RefCell::new(case.array(ranks)?);
    let reset = || {
        let array = &mut array.borrow_mut();
        case.prepare_fill(array);
        // This uploads it, outside the timing.
        array.mapped(|_| ());
    };
    // This makes the plan, so that each row counts the launches and bytes of a repeated exchange.
    array.borrow_mut().exchange().fill()?;
    reset();
    let delay = Duration::from_millis(harness.options.halo.delay.into());
    let mut tables = vec![(format!("halo: fill of {case}"), Duration::ZERO, &ROWS[..])];
    if ranks.size() > 1 && !delay.is_zero() {
        tables.push((
            format!("halo: the same, with the last rank {delay:?} late"),
            delay,
            &ROWS[..2],
        ));
    }
    for (title, delay, rows) in tables {
        let together = || {
            offload::wait();
            ranks.gather(0);
        };
        let mut comparison = Comparison::new(title, together, |()| {
            let wrong = case.misfilled(ranks, &array.borrow());
            reset();
            vec![wrong as f64]
        });
        for &(name, tune) in rows {
            comparison = comparison.closure(name, move |()| {
                // Sleeping would add the scheduler's jitter, which is as large as what is measured.
                let start = Instant::now();
                while ranks.rank() + 1 == ranks.size() && start.elapsed() < delay {
                    hint::spin_loop();
                }
                tune(array.borrow_mut().exchange()).fill().expect("the same fill has run before");
            });
        }
        let Some(report) = harness.compare(comparison, RUNS)? else { return Ok(false) };
        harness.check("every cell has the oracle's value", report.reference() == [0.0])?;
        reset();
    }
    Ok(true)
}

/// Times what precedes a repeated fill, on small boxes and on ten times as many.
fn planning(harness: &mut Harness, ranks: &Ranks) -> Result<()> {
    const SOUND: &str = "the case is sound";
    let across = if harness.options.small { 2 } else { 16 };
    let case =
        |layers| Case { size: [across, across, layers].map(|n| 4 * n), ..Case::cube(0, 4, 1, 1) };
    let title = "halo: planning, on boxes of side 4";
    let mut comparison = Comparison::new(title, || _ = ranks.gather(0), |()| Vec::new());
    for layers in [across, 10 * across] {
        let (case, boxes) = (case(layers), across * across * layers);
        comparison = comparison
            .closure(format!("layout of {boxes}"), move |()| _ = case.layout(ranks).expect(SOUND))
            .closure(format!("layout and first fill of {boxes}"), move |()| {
                case.array(ranks).and_then(|mut array| array.exchange().fill()).expect(SOUND);
            });
    }
    harness.compare(comparison, (1, 3)).map(drop)
}
