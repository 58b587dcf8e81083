//! Statements, patterns, references, closures and chains.

use crate::inputs::{N, integers, reals};
use num_complex::{Complex, Complex64};
use offload::{DeviceCopy, offload};
use offload_differential::agree;
use std::{
    cmp::{Ordering, max, min},
    mem::swap,
};

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(u8)]
enum Shape {
    Point,
    Disc(f64),
    Ring(f64, f32),
    Tile { width: f64, corners: [i16; 2] },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, DeviceCopy)]
enum Axis {
    X = 1,
    Y = 4,
    Z = -2,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceCopy)]
struct Cell {
    alive: bool,
    mass: f64,
    at: (u8, u32),
    flux: [f32; 2],
}

#[test]
#[offload]
fn patterns() {
    agree(|| {
        const LIMIT: i32 = 100;
        let (x, k) = (reals(N), integers(N));
        let mut shapes = vec![Shape::Point; N];
        let mut out = vec![(0.0, Axis::X, Cell::default()); N];
        #[offload]
        for i in 0..N {
            shapes[i] = match k[i] {
                i32::MIN..-400 | LIMIT => Shape::Point,
                small @ -400..=0 if small % 2 == 0 => Shape::Disc(x[i]),
                ..=0 => Shape::Ring(x[i], 0.5),
                large => Shape::Tile { corners: [large as i16, -1], width: x[i] },
            };
            if let Shape::Tile { corners: [_, last], .. } = &mut shapes[i] {
                *last -= 1;
            }
            let size = match shapes[i] {
                Shape::Disc(r) | Shape::Ring(r, _) | Shape::Tile { width: r, corners: [7, _] } => r,
                Shape::Tile { ref width, corners } => width * corners[1] as f64,
                other => f64::from(u8::from(other == Shape::Point)),
            };
            let axis = [Axis::X, Axis::Y, Axis::Z][i % 3];
            let cell = Cell { mass: size, at: (i as u8, 3), ..Default::default() };
            let Cell { at: (low, _), flux: [mut left, right], .. } = cell;
            left += low as f32 - right;
            let (mut a, mut b);
            (a, b) = (size, axis as i32 as f64);
            (a, b) = (b, a + b);
            if let [first, rest @ .., last] = &x[i..min(i + 5, N)]
                && let Some(middle) = rest.get(1)
                && axis != Axis::Y
            {
                a += first * middle - last;
            }
            let alive = matches!((axis, k[i] > 0), (Axis::X | Axis::Z, true));
            out[i] = (a - b, axis, Cell { alive, flux: [left; 2], ..cell });
        }
        (shapes, out)
    });
}

#[test]
#[offload]
#[allow(clippy::needless_late_init, clippy::unnecessary_lazy_evaluations)]
fn jumps() {
    agree(|| {
        let (k, mut out) = (integers(N), vec![0u32; N]);
        #[offload]
        'cells: for i in 0..N {
            let (mut value, mut steps) = (k[i].unsigned_abs() + 1, 0);
            let odd = loop {
                if value % 2 == 1 {
                    break value;
                }
                value /= 2;
            };
            'rows: for row in 0..5 {
                for column in (row..6).rev() {
                    match (odd + row * column) % 11 {
                        0 => continue 'rows,
                        1 => break 'rows,
                        2 => continue 'cells,
                        3 => break,
                        _ => steps += 1,
                    }
                }
            }
            let mut next = Some(odd);
            while let Some(current) = next {
                next = (current > 1).then(|| current / 3);
                steps += 1;
            }
            let sign = 'sign: {
                if k[i] < 0 {
                    break 'sign 1;
                }
                let found;
                if odd > 9 {
                    found = 2
                } else {
                    found = 3
                }
                found
            };
            debug_assert!(steps > 0, "no steps at {i}: {}", k[i]);
            assert_ne!(sign, 0);
            out[i] = steps * 4 + sign;
        }
        out
    });
}

#[test]
#[offload]
fn references_chosen_at_run_time() {
    agree(|| {
        const SHORT: [f64; 2] = [0.5, 0.25];
        let (x, y, k) = (reals(N), reals(2 * N), integers(N));
        let (mut even, mut odd) = (vec![0.0; N], vec![1.0; N]);
        #[offload]
        for i in 0..N {
            let source: &[f64] = match k[i] % 3 {
                0 => &x[i..],
                1 => &y[2 * i..2 * i + 2],
                _ => &SHORT,
            };
            let (mut low, mut high) = (0.0, [1.0, 2.0]);
            let target = if k[i] > 0 { &mut low } else { &mut high[i % 2] };
            *target += source[0] + source.iter().take(3).sum::<f64>();
            let cell = if k[i] % 2 == 0 { &mut even[i] } else { &mut odd[i] };
            *cell += low + high[0] * high[1];
            let mut few = [3.0, x[i], y[i]];
            if let Some(negative) = few.iter_mut().find(|value| **value < 0.0) {
                *negative = 0.0;
            }
            let (head, tail) = few.split_at_mut(1);
            swap(&mut head[0], &mut tail[1]);
            let mut rest = &y[i..i + 4];
            while let Some((first, others)) = rest.split_first() {
                few[1] += first;
                rest = others;
            }
            let triple: [f64; 3] = y[i..i + 3].try_into().unwrap();
            odd[i] += few[0] - few[1] * triple[2];
        }
        (even, odd)
    });
}

#[test]
#[offload]
fn closures_and_fixed_arrays() {
    agree(|| {
        const WEIGHTS: [[f64; 3]; 2] = [[1.0, -2.0, 1.0], [0.5, 0.0, -0.5]];
        static OFFSETS: &[(isize, f64)] = &[(-1, 0.25), (0, 0.5), (1, 0.25)];
        let (x, mut out) = (reals(N), vec![[0.0; 6]; N]);
        #[offload]
        for i in 0..N {
            let at = |by: isize| x[(i as isize + by).rem_euclid(N as isize) as usize];
            let near = [-1, 0, 1].map(at);
            let mut calls = 0;
            let mut dot = |row: &[f64; 3]| -> f64 {
                calls += 1;
                if calls > 5 {
                    return 0.0;
                }
                row.iter().zip(near).map(|(weight, value)| weight * value).sum()
            };
            let mut all: [f64; 6] = std::array::from_fn(|k| dot(&WEIGHTS[k % 2]));
            for &(by, weight) in OFFSETS {
                all[0] += weight * at(by);
            }
            all[1..4].reverse();
            all.swap(0, max(i % 6, 2));
            all.iter_mut().for_each(|value| *value *= calls as f64);
            let mut matrix = [[0.0; 2]; 2];
            matrix[i % 2] = [all[3], all[4]];
            all[5] += matrix.iter().flatten().sum::<f64>();
            out[i] = if all[..2] == all[2..4] { [1.0; 6] } else { all };
        }
        out
    });
}

#[test]
#[offload]
fn chains() {
    agree(|| {
        let (x, k) = (reals(9_010), integers(9_010));
        let mut out = vec![([0.0; 5], [0usize; 6]); 9_000];
        #[offload]
        for (i, (reals, counts)) in out.iter_mut().enumerate() {
            let (xs, ks) = (&x[i..i + 6], &k[i..i + 6]);
            let squares = xs.iter().map(|value| value * value);
            let nearest = squares.clone().enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
            let top = xs.iter().max_by(|a, b| a.partial_cmp(b).expect("no NaN")).unwrap();
            *reals = [
                squares.sum::<f64>().sqrt() + nearest.1 + top,
                xs.iter().copied().fold(f64::NEG_INFINITY, f64::max),
                xs.iter().take_while(|&&value| value < 30.0).chain(&xs[4..]).product(),
                (0..3).flat_map(|a| (0..a).map(move |b| xs[a] - xs[b])).sum(),
                xs.iter().cloned().reduce(f64::min).unwrap_or(0.0),
            ];
            let positive = ks.iter().filter_map(|&count| usize::try_from(count).ok());
            *counts = [
                nearest.0,
                positive.enumerate().map(|(at, count)| at * count).skip(1).take(3).sum(),
                ks.iter().rposition(|&count| count > 0).unwrap_or(9),
                (0..6).max_by_key(|&at| ks[at] / 200).unwrap(),
                ks.iter().skip_while(|count| **count < 0).count(),
                match ks.iter().rfind(|count| **count % 2 == 0).map(|count| count.cmp(&0)) {
                    Some(Ordering::Less) => 1,
                    Some(order) => 2 + usize::from(order.is_gt()),
                    None => usize::from(ks.windows(2).all(|pair| pair[0] <= pair[1])),
                },
            ];
        }
        out
    });
}

#[test]
#[offload]
fn options() {
    for limit in [None, Some(20.0)] {
        agree(|| {
            let (x, k, mut out) = (reals(N), integers(N), vec![0.0; N]);
            #[offload]
            for i in 0..N {
                let before = i.checked_sub(1).and_then(|at| x.get(at)).copied();
                let mut best: Option<(usize, f64)> = None;
                for j in i..N.min(i + 3) {
                    if best.is_none_or(|(_, value)| x[j] > value) && k[j] > 0 {
                        best = Some((j, x[j]));
                    }
                }
                if let Some((_, value)) = best.as_mut() {
                    *value += 1.0;
                }
                let Some(value) = before.or_else(|| best.map(|best| best.1)) else { continue };
                let taken = best.take().zip(limit).map_or_else(|| 0.5, |(best, by)| best.1 * by);
                out[i] = match limit {
                    Some(most) if value > most => most,
                    _ => value + taken + x.last().map_or(0.0, |last| *last),
                } + f64::from(u8::from(best.is_none() && before == Some(1.0)));
            }
            out
        });
    }
}

#[test]
#[offload]
fn complex_numbers() {
    agree(|| {
        let (x, k) = (reals(N), integers(N));
        let (mut out, shift) = (vec![Complex64::default(); N], Complex::new(0.5, -1.0));
        let mut whole = vec![Complex::new(1i32, 2); N];
        #[offload]
        for i in 0..N {
            let mut z = Complex { re: x[i], im: 1.5 } * Complex64::i() + shift;
            z *= 2.0;
            z /= 1.0 - z.conj();
            z.im += 1.0;
            let Complex { re, .. } = -z * z.norm_sqr();
            let sum: Complex64 = [z, Complex::from(re), x[i].into()].iter().sum();
            out[i] = if sum == Complex::ZERO { Complex::ONE } else { sum.powi(2) };
            whole[i] = whole[i] * Complex::new(k[i], 3) - whole[i].conj() * 2;
        }
        (out, whole)
    });
}

#[test]
#[offload]
fn private_vectors() {
    agree(|| {
        let (x, levels, mut out) = (reals(9_020), 9, vec![0.0; 9_000]);
        #[offload]
        for i in 0..out.len() {
            let mut old = x[i..i + levels].to_vec();
            let mut new = vec![0.0; old.len()];
            for _ in 0..3 {
                for k in 1..levels - 1 {
                    new[k] = 0.5 * (old[k - 1] + old[k + 1]);
                }
                swap(&mut old, &mut new);
            }
            let mut pairs = vec![(0u8, [0.0; 2]); levels + 1];
            pairs[i % levels].1[1] = new[2];
            let mut copy = old.clone();
            copy[1] = 0.0;
            out[i] = old[1] + copy.iter().sum::<f64>() + pairs.iter().map(|p| p.1[1]).sum::<f64>();
        }
        out
    });
}

#[test]
#[offload]
#[allow(non_snake_case)]
fn names() {
    #[derive(Clone, Copy, Debug, DeviceCopy)]
    struct Größe {
        r#type: f64,
        double: f64,
        ρ: f64,
        Größe: u8,
    }

    #[offload(routine)]
    fn heat(T: f64, Δt: f64) -> f64 {
        let E = T * Δt;
        E + 1.0
    }

    agree(|| {
        let (float, M_PI, α, r#in) = (reals(N), 3.0, 0.5, 2);
        let mut delete = vec![Größe { r#type: 0.0, double: 0.0, ρ: 0.0, Größe: 0 }; N];
        #[offload(name = "größe */ 2")]
        for threadIdx in 0..N {
            let (int, memcpy, _x, __x, x_) = (float[threadIdx], α, 1.0, 2.0, 3.0);
            let (sqrt, β, u3b2, I) = (int.abs().sqrt(), memcpy * M_PI, 4.0, r#in);
            let ρ = heat(β, u3b2) + _x - __x * x_;
            delete[threadIdx] = Größe { r#type: sqrt, double: int, ρ, Größe: I };
        }
        delete.iter().map(|it| (it.r#type, it.double, it.ρ, it.Größe)).collect::<Vec<_>>()
    });
}

#[test]
#[should_panic(expected = "cannot exchange references")]
#[offload]
fn references_are_not_swapped_as_their_targets() {
    let (mut x, mut y) = (reals(9), vec![0.0; 9]);
    offload::with_device(offload::Device::Cpu, || {
        #[offload]
        for i in 0..9 {
            let (mut first, mut second) = (&mut x[i], &mut y[i]);
            swap(&mut first, &mut second);
            *first = *second;
        }
    });
}
