//! The place of an extreme, and early exits, are those of the serial loop under every schedule.
use offload::{Device, offload, with_device};
use std::fmt::Debug;

fn agrees<T: PartialEq + Debug>(work: impl Fn() -> T) {
    let expected = with_device(Device::Serial, &work);
    assert_eq!(work(), expected);
    for rank in 0..4 {
        assert_eq!(offload::__private::with_schedule(rank, &work).0, expected);
    }
}

#[offload]
fn extremes(x: &[f32], width: usize) -> impl PartialEq + Debug + use<> {
    let (mut least, mut most, mut low, mut high) = (f32::MAX, 0.0, None, (0, 0));
    let (mut sum, mut best) = (0.0, (u32::MAX, 0));
    #[offload(collapse = 2, reduction(min: least, best), reduction(max: most), reduction(+: sum))]
    for j in 0..x.len() / width {
        for i in 0..width {
            let value = x[j * width + i];
            sum += value;
            if i > 0 && value < least {
                least = value;
                low = Some((j, i, x[j * width]));
            }
            if most <= x[j * width + i] {
                (most, high) = (x[j * width + i], (j, i));
            }
            best = best.min((value as u32, usize::MAX - i));
        }
    }
    (least, most, low, high, sum, best)
}

#[offload]
fn closest_pair(x: &[f32]) -> (f32, usize, usize) {
    let mut best = (f32::INFINITY, 0, 0);
    #[offload(reduction(min: best))]
    for i in 0..300 {
        for j in 0..i {
            let gap = (x[i] - x[j]).abs();
            if gap < best.0 {
                best = (gap, i, j);
            }
        }
    }
    best
}

#[derive(Debug, PartialEq)]
enum Fault {
    Missing(usize),
    Text(String),
}

#[offload]
fn gather(out: &mut [f32], x: &[f32], at: &[usize]) -> Result<(), Fault> {
    #[offload]
    for (i, slot) in out.iter_mut().enumerate() {
        let value = x.get(at[i]).ok_or(Fault::Missing(i))?;
        *slot += value;
        if *slot > 1e6 {
            let text = format!("{value} makes {slot} of {}", at[i]);
            return Err(Fault::Text(text));
        }
    }
    Ok(())
}

#[offload]
fn first_above(x: &[f32], limit: f32) -> (Option<&f32>, usize) {
    let (mut found, mut rounds) = (None, 0);
    'rounds: while rounds < 3 {
        rounds += 1;
        #[offload]
        for value in x {
            if *value > limit {
                found = Some(value);
                break;
            } else if *value == limit {
                break 'rounds;
            }
        }
    }
    (found, rounds)
}

#[offload]
fn halves(k: &mut [u32]) -> Option<()> {
    #[offload]
    for k in k {
        *k = k.checked_sub(3)? / 2;
    }
    Some(())
}

pub(crate) fn main() {
    let x: Vec<f32> = (0..70_000).map(|i| (i * 37 % 101) as f32).collect();
    agrees(|| extremes(&x, 350));
    agrees(|| extremes(&[], 7));
    agrees(|| closest_pair(&x));
    for (wrong, start) in [(None, 0.0), (Some(60_000), 0.0), (Some(60_000), 999_950.0)] {
        let mut at: Vec<_> = (0..x.len()).rev().collect();
        wrong.into_iter().for_each(|i: usize| at[i..].fill(1 << 20));
        agrees(|| gather(&mut vec![start; x.len()], &x, &at));
    }
    for limit in [90.5, 100.0, 200.0] {
        agrees(|| first_above(&x, limit));
    }
    agrees(|| [halves(&mut [9; 500]), halves(&mut [9, 2, 9])]);
}
