//! Short bodies in large loops: gathers, structs, short runs, and the edges of a grid.

use crate::{
    inputs::scrambled,
    large_nests::{check, thirds},
};
use offload::{__private::with_schedule, DeviceCopy, offload};
use offload_differential::{agree, on_each_device};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Whole groups of points, and a few over.
const LEN: usize = (1 << 13) + 3;
const CHECKS_FIRST: &str = "if (inside == 0)";

fn places() -> Vec<u32> {
    (0..LEN).map(|at| scrambled(at) as u32).collect()
}

#[test]
#[offload]
fn gathers_are_checked_for_all_points_first() {
    let (table, at) = (thirds(1001), places());
    check(CHECKS_FIRST, true, || {
        let mut out = thirds(LEN);
        #[offload]
        for i in 1..LEN {
            let (mut sum, mut next) = (out[i], at[i] as usize);
            for _ in 0..2 {
                next = at[next] as usize;
                sum += if next % 3 == 0 { table[next + 1] } else { 0.5 };
            }
            out[i] = sum;
        }
        out
    });
    check(CHECKS_FIRST, true, || {
        let (mut out, mut count) = (at.clone(), 0u32);
        #[offload(reduction(^: count))]
        for i in 0..LEN {
            out[i] = at[out[i] as usize];
            count ^= out[i] << (i % 8);
            if at[i] > 500 {
                continue;
            }
            out[i] += at[out[i] as usize];
        }
        out.push(count);
        out
    });
}

#[test]
#[offload]
fn a_bad_subscript_is_reported_at_any_point_of_a_thread() {
    let table = thirds(1000);
    for bad in [4096, 4097, 4099, LEN - 1] {
        let mut at = places();
        at[bad] = 7654;
        let program = || {
            let mut out = vec![0.0; LEN];
            let ran = catch_unwind(AssertUnwindSafe(|| {
                #[offload]
                for i in 0..LEN {
                    out[i] = table[at[i] as usize];
                }
                offload::wait();
            }));
            *ran.unwrap_err().downcast::<String>().unwrap()
        };
        on_each_device(
            || with_schedule(usize::MAX, program).0,
            |device, expected, found| {
                assert!(found.contains(expected), "on {device:?}: {found}");
            },
        );
    }
}

#[derive(Clone, Copy, Debug, DeviceCopy, PartialEq)]
struct Cell {
    mass: f32,
    flow: [f32; 4],
    heat: f32,
}

#[test]
#[offload]
fn structs_and_runs_move_in_packs_only_from_an_aligned_start() {
    let numbers = thirds(4 * LEN + 4);
    let cell = |at: usize| Cell { mass: numbers[at], flow: [numbers[at + 1]; 4], heat: 1.0 };
    for start in [0, 1, 2, 4] {
        check("rs::packed(to)", start == 0 || start == 4, || {
            let (mut all, from) = (vec![0.0; numbers.len()], &numbers[start..]);
            #[offload(data, copy(all))]
            {
                let to = &mut all[start..];
                #[offload]
                for i in 0..LEN {
                    for k in 0..4 {
                        to[4 * i + k] = from[4 * i + 3 - k] - from[4 * i];
                    }
                }
            }
            all
        });
        check("rs::packed(cells)", start != 1, || {
            let mut all: Vec<_> = (0..LEN).map(cell).collect();
            #[offload(data, copy(all))]
            {
                let cells = &mut all[start..];
                #[offload]
                for cell in cells.iter_mut() {
                    cell.flow[1] += cell.mass * cell.flow[0];
                    cell.heat -= cell.flow[3];
                }
            }
            all
        });
    }
}

#[test]
#[offload]
fn a_test_for_the_edges_proves_the_subscripts_behind_it() {
    let n = 23;
    let old = thirds(n * n * n);
    let smooth = |last: usize| {
        let mut new = vec![0.0; old.len()];
        #[offload(collapse = 3)]
        for k in 0..n {
            for j in 0..n {
                for i in 0..n {
                    let at = (k * n + j) * n + i;
                    if i == 0 || j == 0 || k == 0 || i == n - 1 || j == n - 1 || k == last {
                        continue;
                    }
                    new[at] = old[at - 1] + old[at + n] - old[at - n * n] + old[at + n * n];
                }
            }
        }
        offload::wait();
        new
    };
    check("rs::fail", false, || smooth(n - 1));
    let misses_an_edge = || catch_unwind(AssertUnwindSafe(|| smooth(n - 2))).is_err();
    on_each_device(misses_an_edge, |device, _, panics| assert!(panics, "on {device:?}"));
}

#[test]
#[offload]
fn remainders_near_and_far_from_the_period() {
    agree(|| {
        [1u32, 2, 7, 100, 1 << 31, u32::MAX].map(|period| {
            let mut rests = vec![(0, 0, 0, 0); 256];
            #[offload]
            for i in 0..256u32 {
                let (byte, signed) = (i as i8, period as i8 | 1);
                let small = if signed == -1 { 0 } else { byte.rem_euclid(signed) };
                let wide = (i64::from(i) - 128).rem_euclid(i64::from(period));
                rests[i as usize] = ((i + 1) % period, (u32::MAX - i) % period, small, wide);
            }
            rests
        })
    });
}

#[test]
#[offload]
fn large_structs_that_an_iteration_fills_are_stored_by_the_warp() {
    let x = thirds(300);
    offload_differential::agree_under_every_schedule(&["its elements of `whole` together"], || {
        let (mut whole, mut partly, mut pairs) =
            (vec![[0.0; 9]; 291], vec![[1.0; 9]; 291], vec![[0.0; 6]; 291]);
        #[offload]
        for i in 0..291 {
            let mut sum = 0.0;
            for q in 0..9 {
                sum += x[i + q];
                whole[i][q] = sum;
                if sum > 0.0 {
                    partly[i][q] = sum;
                }
            }
            if i != 70 {
                pairs[i] = [f64::from(sum); 6];
            }
        }
        (whole, partly, pairs)
    });
}
