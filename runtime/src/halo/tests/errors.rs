//! Bad input gets an error on every rank, and no rank is left waiting.

use super::Grid;
use crate::halo::{Box3, BoxArray, Error, Exchange, Layout, Ranks};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[track_caller]
fn all_refuse<R>(expected: &str, attempt: impl Fn(&Ranks) -> Result<R, Error> + Sync) {
    for error in Ranks::on_threads(3, |ranks| attempt(ranks).err()) {
        let message = error.expect("it is refused").to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[track_caller]
fn ends_the_job(expected: &str, run: impl Fn(&Ranks) + Sync) {
    let panic = catch_unwind(AssertUnwindSafe(|| Ranks::on_threads(3, run))).unwrap_err();
    let message = panic.downcast_ref::<String>().unwrap();
    assert!(message.contains(expected), "{message}");
}

fn along_x(lo: i64, hi: i64) -> Box3 {
    Box3 { lo: [lo, 0, 0], hi: [hi, 0, 0] }
}

fn array(ranks: &Ranks) -> BoxArray<f64> {
    BoxArray::new(&Grid::SMALL.layout(ranks), [2, 2, 1], 3, 0.0).unwrap()
}

#[test]
fn a_bad_layout_is_refused() {
    let line = along_x(0, 9);
    for (domain, second, expected) in [
        (line, (along_x(4, 6), 1), "boxes 0 and 1 overlap in [4, 0, 0]..=[4, 0, 0]"),
        (line, (along_x(5, 9), 3), "box 1 is owned by rank 3"),
        (line, (along_x(5, 10), 1), "outside the domain"),
        (line, (along_x(6, 5), 1), "box 1, [6, 0, 0]..=[5, 0, 0], is empty"),
        (Box3::of_size([9, 0, 9]), (line, 1), "the domain [0, 0, 0]..=[8, -1, 8] is empty"),
        (along_x(i64::MIN, i64::MAX), (line, 1), "too large"),
    ] {
        all_refuse(expected, |ranks| {
            Layout::new(ranks, domain, [true; 3], [(along_x(0, 4), 0), second])
        });
    }
}

#[test]
fn ranks_that_disagree_on_a_layout_or_an_array_are_refused() {
    let (line, is_odd) = (along_x(0, 9), |ranks: &Ranks| ranks.rank() == 2);
    all_refuse("ranks 0 and 2 disagree on the layout's domain or periodicity", |ranks| {
        Layout::regular(ranks, line, [is_odd(ranks); 3], 2)
    });
    all_refuse("disagree on the layout's boxes", |ranks| {
        Layout::regular(ranks, line, [true; 3], 2 + usize::from(is_odd(ranks)))
    });
    // The one rank that sees a bad owner must not turn back alone.
    all_refuse("disagree on the owners", |ranks| {
        Layout::new(ranks, line, [true; 3], [(line, if is_odd(ranks) { 99 } else { 0 })])
    });
    all_refuse("disagree on the array's", |ranks| {
        BoxArray::new(&Grid::SMALL.layout(ranks), [ranks.rank(); 3], 1, 0.0)
    });
}

#[test]
fn a_bad_array_is_refused() {
    for (ghosts, components, expected) in [
        (1, 0, "at least one component"),
        (1000, 1, "more than 2^31 cells"),
        (usize::MAX, 1, "more than 2^31 cells"),
        (1, usize::MAX, "more than any memory holds"),
    ] {
        all_refuse(expected, |ranks| {
            BoxArray::new(&Grid::SMALL.layout(ranks), [ghosts; 3], components, 0.0)
        });
    }
}

#[test]
fn a_bad_exchange_is_refused_and_the_array_stays_usable() {
    type Attempt = fn(Exchange<f64>) -> Result<(), Error>;
    let attempts: [(Attempt, &str); 5] = [
        (|it| it.ghosts([2; 3]).fill(), "[2, 2, 2] ghost layers, but the array stores [2, 2, 1]"),
        (|it| it.components(1..4).sum(), "the components 1..4, but the array has 0..3"),
        (|it| it.into_ghosts([1; 3]).fill(), "an option of a sum"),
        (|it| it.faces_only().sum(), "an option of a fill"),
        (|it| it.ghosts([1; 3]).into_ghosts([2, 0, 0]).sum(), "takes only [1, 1, 1]"),
    ];
    for (attempt, expected) in attempts {
        all_refuse(expected, |ranks| {
            let mut array = array(ranks);
            let outcome = attempt(array.exchange());
            array.exchange().components(3..3).fill().unwrap();
            array.exchange().fill().unwrap();
            outcome
        });
    }
}

#[test]
fn ranks_that_disagree_on_an_exchange_end_the_job() {
    // Neither, one or both of the two exchanges have run before.
    for known in 0..=2 {
        ends_the_job("disagree on an exchange", |ranks| {
            let mut array = array(ranks);
            let mut fill = |first| array.exchange().components(first..first + 1).fill().unwrap();
            (0..known).for_each(&mut fill);
            fill(usize::from(ranks.rank() == 1));
        });
    }
    ends_the_job("disagree on an exchange", |ranks| {
        _ = array(ranks).exchange().ghosts([ranks.rank(); 3]).fill();
    });
}

#[test]
fn a_rank_that_ends_early_leaves_none_waiting() {
    ends_the_job("waits for rank 1, which has ended", |ranks| {
        if ranks.rank() == 1 {
            array(ranks);
        } else {
            array(ranks).exchange().fill().unwrap();
        }
    });
    ends_the_job("rank 2 gives up", |ranks| {
        let mut array = array(ranks);
        let flight = array.exchange().start_fill().unwrap();
        assert!(ranks.rank() != 2, "rank {} gives up", ranks.rank());
        flight.finish();
        ranks.gather(0);
    });
}
