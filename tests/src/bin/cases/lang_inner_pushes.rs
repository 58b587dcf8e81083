//! Pushes from inner loops arrive in the serial order, and a test with its store is one atomic step.
use crate::launched;
use offload::{Device, offload, with_device};
use rayon::prelude::*;

#[offload]
fn neighbours(at: &[f32]) -> (Vec<(usize, usize)>, Vec<f32>, f32) {
    let (mut pairs, mut gaps, mut total) = (vec![(0, 0)], Vec::new(), 0.0);
    #[offload(append(pairs, gaps), reduction(+: total))]
    for i in 0..at.len() {
        if i % 7 == 3 {
            continue;
        }
        gaps.push(-1.0);
        for j in i + 1..at.len() {
            let gap = (at[i] - at[j]).abs();
            if gap > 80.0 {
                break;
            }
            if gap < 9.0 {
                pairs.push((i, j));
                total += gap;
            }
        }
    }
    (pairs, gaps, total)
}

#[offload]
fn picture(width: usize, height: usize) -> Vec<u8> {
    #[offload]
    (0..height)
        .into_par_iter()
        .flat_map(|y| (0..width).into_par_iter().map(move |x| (x * 3 + y) as u8))
        .flat_map_iter(|grey| [grey, grey / 2])
        .collect()
}

/// What it writes decides a push, and a `while` holds the others.
#[offload]
fn digits(numbers: &[u32], sums: &mut [u32]) -> Vec<u32> {
    let mut all = Vec::new();
    #[offload(append(all), collapse = 2)]
    for row in 0..numbers.len() / 4 {
        for column in 0..4 {
            let at = row * 4 + column;
            let (mut rest, mut seen) = (numbers[at], vec![0; 10]);
            while rest > 0 {
                sums[at] += rest % 10;
                seen[rest as usize % 10] += 1;
                if sums[at] % 2 == 0 && seen[1] == 0 {
                    all.push(rest % 10);
                }
                rest /= 10;
            }
            if sums[at] > 12 {
                (0..3).for_each(|k| all.push(100 + k));
            }
        }
    }
    all
}

/// No count can tell how long its inner loop is.
#[offload]
fn drain(levels: &mut [u32]) -> Vec<u32> {
    let mut all = Vec::new();
    #[offload(append(all))]
    for level in levels.iter_mut() {
        while *level > 0 {
            *level /= 2;
            all.push(*level);
        }
    }
    all
}

#[offload]
fn nearest(depths: &mut [f32], is_hit: &mut [bool], owners: &mut [u8], hits: &[(usize, f32)]) -> u32 {
    let mut claimed = 0;
    #[offload(atomic(depths, is_hit, owners), reduction(+: claimed))]
    for &(pixel, depth) in hits {
        if depth < depths[pixel] {
            depths[pixel] = depth;
        }
        is_hit[pixel] = true;
        if pixel > 0 && owners[pixel] == 0 {
            owners[pixel] = 9;
            claimed += 1;
        }
    }
    claimed
}

fn agrees<T: PartialEq + std::fmt::Debug>(run: impl Fn() -> T) {
    launched(|| assert_eq!(run(), with_device(Device::Serial, &run)));
}

pub(crate) fn main() {
    for count in [1, 5, 700] {
        let numbers: Vec<u32> = (0..4 * count).map(|k| k * 7919 % 10_007).collect();
        let at: Vec<f32> = numbers.iter().take(300).map(|&k| (k % 97) as f32).collect();
        agrees(|| neighbours(&at));
        agrees(|| picture(count as usize - 1, 9));
        agrees(|| {
            let mut sums = vec![1; numbers.len()];
            (digits(&numbers, &mut sums), sums)
        });
        agrees(|| {
            let (mut depths, mut is_hit, mut owners) = (vec![5e3; 41], vec![false; 41], vec![0; 41]);
            depths[4] = f32::NAN;
            let hits: Vec<_> = numbers.iter().map(|&k| (k as usize % 37, k as f32)).collect();
            let claimed = nearest(&mut depths, &mut is_hit, &mut owners, &hits);
            (format!("{depths:?}"), is_hit, owners, claimed)
        });
    }
    assert_eq!(drain(&mut [4, 0, 3]), [2, 1, 0, 1, 0]);
}
