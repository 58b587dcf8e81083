//! The clauses of a loop.

use crate::inputs::{N, integers, reals};
use geometry::Vec3;
use ndarray::Array2;
use num_complex::Complex64;
use offload::{Device, DeviceCopy, fetch_add, offload};
use offload_differential::agree;

#[derive(Clone, Copy, Debug, Default, DeviceCopy)]
struct Moments {
    count: f32,
    sums: [f64; 2],
    wave: Complex64,
}

#[test]
#[offload]
fn every_form_of_update() {
    agree(|| {
        let (x, k) = (reals(N), integers(N));
        let (mut sum, mut debt, mut product) = (0.5, 0.0, 3.0);
        let (mut low, mut high, mut top, mut least) = (i32::MAX, f64::MIN, 0, [0.0f32; 2]);
        let (mut all, mut any, mut seen) = (true, false, false);
        let (mut ones, mut zeros, mut parity) = (0u16, !0u64, 0i8);
        let (mut moments, mut bins) = (Moments::default(), [[0.0f32; 3]; 4]);
        #[offload(
            reduction(+: sum, debt, moments, bins),
            reduction(*: product),
            reduction(min: low, least),
            reduction(max: high, top),
            reduction(&&: all),
            reduction(||: any, seen),
            reduction(|: ones),
            reduction(&: zeros),
            reduction(^: parity)
        )]
        for i in 0..N {
            sum = x[i] + sum - 1.0;
            for step in 0..2 {
                debt -= x[i] * step as f64;
                least[step] = f32::min(least[step], x[i] as f32 + step as f32);
            }
            product *= if i % 9000 == 0 { -2.0 } else { 1.0 };
            low = std::cmp::min(low, k[i]);
            if x[i].abs() > high {
                high = x[i].abs();
            }
            top = if k[i] > top { k[i] } else { top };
            all = all && k[i] < 499;
            any |= k[i] == 3;
            if k[i] == 1000 {
                seen = true;
            }
            ones |= 1 << (i % 11);
            zeros &= !(1 << (k[i] & 31));
            parity ^= k[i] as i8;
            moments.count += 1.0;
            moments.sums[i % 2] += x[i];
            moments.wave += Complex64::new(x[i], 1.0);
            bins[i % 4][k[i].rem_euclid(3) as usize] += 1.0;
        }
        let flags = (all, any, seen, ones, zeros, parity);
        (sum, debt, product, low, high, top, least, flags, moments, bins)
    });
}

#[derive(Clone, Copy, DeviceCopy)]
struct Summary {
    sum: f64,
    peak: f64,
}

#[offload(routine)]
impl std::ops::AddAssign for Summary {
    fn add_assign(&mut self, other: Self) {
        self.sum += other.sum;
        self.peak = self.peak.max(other.peak);
    }
}

#[test]
#[should_panic(expected = "a `Summary` cannot be updated atomically")]
#[offload]
fn an_operator_that_is_no_sum_is_not_made_atomic() {
    let (x, mut all) = (reals(N), vec![Summary { sum: 0.0, peak: 0.0 }; 2]);
    offload::with_device(Device::Cpu, || {
        #[offload(atomic(all))]
        for &value in &x {
            all[usize::from(value > 0.0)] += Summary { sum: value, peak: value };
        }
    });
}

#[offload(routine)]
fn deposit(counts: &mut [u32], peaks: &mut [f64], at: usize, value: f64) {
    counts[at] += 1;
    peaks[at] = peaks[at].max(value);
}

#[test]
#[offload]
fn structs_and_routines_in_updates() {
    agree(|| {
        let (x, mut forces, mut waves) = (reals(N), vec![Vec3::ZERO; 9], [Complex64::ZERO; 2]);
        let (mut centre, mut corner) = (Vec3::ZERO, Vec3::ZERO);
        #[offload(atomic(forces, waves), reduction(+: centre), reduction(max: corner))]
        for i in 1..N {
            let pull = Vec3::new(x[i], x[i - 1], 1.0);
            forces[i % 9] += pull;
            forces[i % 7] -= pull * 0.5;
            waves[i % 2] += x[i];
            centre = centre + pull - Vec3::new(0.0, 0.0, 2.0);
            corner = corner.max(pull);
        }
        let (mut counts, mut peaks) = (vec![0; 5], vec![0.0; 5]);
        #[offload(atomic(counts, peaks))]
        for (i, &value) in x.iter().enumerate() {
            deposit(&mut counts, &mut peaks, value.abs() as usize % 5, value);
            if let Some(count) = counts.get_mut(i % 8) {
                *count += 2;
            }
        }
        (forces, waves, centre, corner, counts, peaks)
    });
}

#[test]
#[offload]
fn results_that_stay_on_the_device() {
    agree(|| {
        let (mut x, mut dots, mut copy) = (reals(N), vec![1.0; 3], vec![0.0; N]);
        #[offload(data, copy(x, dots, copy))]
        for round in 0..2 {
            #[offload(reduction(+: dots[round]), present(x, dots), async(1))]
            for i in 0..N {
                dots[round] += x[i];
            }
            #[offload(serial)]
            {
                dots[2] = (dots[round] / 4096.0).floor();
                x[0] = x[N - 1];
            }
            offload::copy(&mut copy, &x);
            offload::fill(&mut x[10..20], 3.0);
            #[offload(default(present), block = 32 * (round + 1), if(round == 0))]
            for i in 0..N {
                x[i] -= dots[2] + copy[N - 1 - i];
            }
        }
        (x, dots, copy)
    });
}

#[test]
#[offload]
fn atomics() {
    agree(|| {
        let (x, k) = (reals(N), integers(N));
        let (mut counts, mut grid) = (vec![0u32; 16], Array2::<f64>::zeros((4, 5)));
        let (mut peaks, mut masks) = ([f32::MIN; 7], vec![0u8; 9]);
        let (mut cells, mut tickets) = (vec![Moments::default(); 3], vec![0usize; N]);
        let (mut next, mut nested) = (vec![0usize; 1], vec![vec![0i16; 2]; 2]);
        #[offload(atomic(counts, grid, peaks, masks, cells, next, nested))]
        for i in 0..N {
            let bin = k[i].unsigned_abs() as usize;
            let slot = bin % counts.len();
            counts[slot] += 1;
            for (di, weight) in [(0, 0.25), (1, 0.75)] {
                grid[[(bin + di) % 4, i % 5]] -= weight * x[i];
            }
            peaks[bin % 7] = peaks[bin % 7].max(x[i] as f32);
            masks[bin % 9] |= 1 << (i % 7);
            cells[bin % 3].sums[1] += x[i];
            cells[bin % 3].wave += Complex64::new(1.0, x[i]);
            nested[i % 2][bin % 2] ^= k[i] as i16;
            tickets[i] = fetch_add(&mut next[0], 2);
        }
        tickets.sort_unstable();
        (counts, grid, peaks, masks, cells, tickets, nested)
    });
}

#[test]
#[offload]
fn scans_and_appends() {
    agree(|| {
        let (x, k) = (reals(N), integers(N));
        let (mut offset, mut starts, mut packed) = (0usize, vec![0; N], vec![0; N]);
        #[offload(scan(+: offset), unsafe(independent(packed)))]
        for i in 0..N {
            starts[i] = offset;
            if k[i] > 0 {
                packed[offset] = k[i];
                offset += 1;
            }
        }
        let (mut running, mut totals) = (0.5, vec![0.0; N]);
        #[offload(scan(+: running))]
        for (total, value) in totals.iter_mut().zip(&x).rev() {
            running += value;
            *total = running;
        }
        let (mut pairs, mut large, mut most) = (vec![(0, 0, true)], Vec::new(), 0);
        #[offload(collapse = 2, append(pairs, large), reduction(max: most))]
        for i in 0..400 {
            for j in i + 1..400 {
                if (k[i] - k[j]).abs() < 3 {
                    pairs.push((i, j as u16, false));
                    pairs.push((j, i as u16, true));
                } else if x[i] * x[j] > 3500.0 {
                    large.push([x[i], x[j]]);
                }
                most = most.max(k[i] + k[j]);
            }
        }
        (offset, starts, packed, running, totals, pairs, large, most)
    });
}

#[offload(routine)]
fn dot(first: &[f64], second: &[f64]) -> f64 {
    let mut sum = 0.0;
    #[offload(vector, reduction(+: sum))]
    for (a, b) in first.iter().zip(second) {
        sum += a * b;
    }
    sum
}

#[test]
#[offload]
fn vector_loops() {
    agree(|| {
        let (x, mut out, mut total) = (reals(N), Array2::<f64>::zeros((600, 70)), 0.0);
        #[offload(reduction(+: total))]
        for i in 0..600 {
            let (row, mut most, mut pair) = (&x[i * 100..][..i % 71], f64::MIN, [1.0; 2]);
            #[offload(vector, reduction(max: most), reduction(+: pair))]
            for (j, &value) in row.iter().enumerate() {
                if value == 0.0 {
                    continue;
                }
                most = most.max(value);
                pair[j % 2] += value;
            }
            let scale = dot(row, &x) + pair[0] - pair[1];
            #[offload(vector, reduction(+: total))]
            for j in (0..row.len()).rev() {
                out[[i, j]] = (row[j] - most) * scale;
                total += row[j];
            }
            total += 1.0;
        }
        (out, total)
    });
}

#[offload]
fn outer(to: &mut Array2<f64>, x: &[f64]) {
    #[offload(variant = "rows")]
    #[offload(variant = "cells", collapse = 2, block = (8, 4), name = "cell by cell")]
    #[offload(variant = "fused", collapse = 2, fast_math)]
    for i in 0..to.nrows() {
        for j in 0..to.ncols() {
            to[[i, j]] += x[i] * x[j];
        }
    }
}

#[test]
fn variants() {
    agree(|| {
        let (mut to, x) = (Array2::zeros((260, 270)), reals(270));
        for name in ["rows", "cells", "fused"] {
            offload::with_variant(name, || outer(&mut to, &x));
        }
        to
    });
}

/// `cpu` runs the shortest as written, the next in shares on one core, and the longest on all.
#[test]
#[offload]
fn reductions_of_every_size() {
    agree(|| {
        [0, 1, 7, 250, 1001, 9999, N].map(|len| {
            let (x, mut doubled, mut dots) = (reals(len), vec![0.0; len], vec![0.5, 0.25]);
            let (mut sum, mut top) = (1.5, f64::MIN);
            #[offload(reduction(+: sum, dots[1]), reduction(max: top))]
            for i in 0..len {
                doubled[i] = 2.0 * x[i];
                sum -= x[i];
                dots[1] += x[i] * doubled[i];
                top = top.max(x[i]);
            }
            (sum, top, dots, doubled)
        })
    });
}
