//! Nests that are interchanged, padded, folded with their sizes or kept in registers give the serial loop's bits.
use crate::{failure, runs_kernels};
use offload::{DeviceCopy, offload};

#[offload]
fn product_by_rows(a: &[f32], n: usize) -> Vec<f32> {
    let mut c = vec![1.0; n * n];
    #[offload]
    for i in 0..n {
        for j in 0..n {
            c[i * n + j] *= 0.5;
        }
        for k in 0..n {
            let factor = a[i * n + k];
            for j in 0..n {
                c[i * n + j] += factor * a[k * n + j];
            }
        }
    }
    c
}

/// The second loop reads what another step of the first has stored, so they must stay apart.
#[offload]
fn mirrored(a: &[f32], n: usize) -> Vec<f32> {
    let (mut b, mut c) = (vec![0.0; n * n], vec![0.0; n * n]);
    #[offload]
    for i in 0..n {
        for j in 0..n {
            b[i * n + j] = a[i * n + j] + 1.0;
        }
        for j in 0..n {
            c[i * n + j] = b[i * n + n - 1 - j];
        }
    }
    c
}

#[offload]
fn in_chunks(a: &[f32], width: usize) -> Vec<f32> {
    let mut sums = vec![0.0; a.len().div_ceil(width)];
    #[offload]
    for (sum, row) in sums.iter_mut().zip(a.chunks(width)) {
        *sum = row.iter().map(|x| x * x).sum();
    }
    sums
}

#[offload]
fn upper_products(a: &[f32], n: usize) -> Vec<f32> {
    let mut c = vec![-1.0; n * n];
    #[offload(collapse = 2)]
    for i in 0..n {
        for j in i + 1..n {
            for k in 0..a.len() / n {
                c[i * n + j] += a[k * n + i] * a[k * n + j];
            }
        }
    }
    c
}

#[offload]
fn pulls(x: &[f32], extra: usize) -> Vec<f32> {
    let mut pull = vec![[0.25; 2]; x.len()];
    #[offload]
    for i in 0..x.len() + extra {
        for j in 0..x.len() {
            if j != i {
                pull[i][0] += 1.0 / (1.0 + (x[j] - x[i]).abs());
            }
        }
    }
    pull.into_flattened()
}

#[derive(Clone, Copy, DeviceCopy)]
struct Particle {
    place: [f32; 6],
    speed: [f32; 6],
    mass: f32,
}

#[offload]
fn pushed(x: &[f32]) -> Vec<f32> {
    let new = |&x: &f32| Particle { place: [x; 6], speed: [1.0 - x; 6], mass: x + 2.0 };
    let mut all: Vec<_> = x.iter().map(new).collect();
    #[offload]
    for it in all.iter_mut() {
        it.speed[2] -= it.place[0] / it.mass;
        for axis in 0..6 {
            it.place[axis] += it.speed[axis];
        }
    }
    all.iter().flat_map(|it| [it.place, it.speed, [it.mass; 6]]).flatten().collect()
}

#[offload]
fn binned(x: &[f32], bins: usize) -> Vec<f32> {
    let mut counts = vec![0.0; bins];
    #[offload(atomic(counts))]
    for i in 0..x.len() {
        for j in 0..8 {
            counts[((x[i] * 97.0) as usize + j) % bins] += 1.0;
        }
    }
    counts
}

/// A repeated launch must see each change to the entries of a table.
#[offload]
fn over_a_table() -> Vec<f32> {
    let mut rows = vec![vec![1.0f32; 300]; 5];
    for step in 0..12 {
        #[offload]
        for row in rows.iter_mut() {
            for at in 0..row.len() {
                row[at] += (step * at) as f32;
            }
        }
        match step {
            3 => rows.swap(0, 4),
            5 => rows[1].truncate(200),
            7 => rows[2][9] = -3.0,
            9 => rows.push(vec![2.0; 280]),
            _ => {}
        }
    }
    rows.concat()
}

/// Runs `work` under one schedule after another, until a kernel holds `text`.
#[track_caller]
fn check(text: &str, work: impl Fn() -> Vec<f32>) {
    let bits = || Vec::from_iter(work().into_iter().map(f32::to_bits));
    let expected = offload::with_device(offload::Device::Serial, bits);
    for rank in 0.. {
        let run = || offload::kernels(|| assert!(bits() == expected, "schedule {rank} differs"));
        let (launched, schedules) = offload::__private::with_schedule(rank, run);
        if !runs_kernels() || launched.iter().any(|it| it.source.contains(text)) {
            return;
        }
        assert!(rank + 1 < schedules, "no kernel holds {text:?}");
    }
}

pub(crate) fn main() {
    let noise = |len: usize| Vec::from_iter((0..len).map(|at| (at * at % 1009) as f32 / 7.0));
    check("a_tile", || product_by_rows(&noise(35 * 35), 35));
    check("lane", || mirrored(&noise(9 * 9), 9));
    check("< 7;", || in_chunks(&noise(7 * 40), 7));
    check("", || in_chunks(&noise(7 * 40 + 3), 7));
    check("in_triangle", || upper_products(&noise(70 * 35), 70));
    check("is_whole &", || pulls(&noise(45), 0));
    check("store_together", || pushed(&noise(70)));
    check("counts_of_block", || binned(&noise(500), 200));
    check("shared_pool", || binned(&noise(500), 14_000));
    assert!(failure(|| drop(pulls(&noise(45), 1))).contains("out of bounds"));
    assert_eq!(over_a_table(), offload::with_device(offload::Device::Serial, over_a_table));
}
