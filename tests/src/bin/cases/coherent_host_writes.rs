//! Loops read what host code wrote in a region, with no `update_device`, and no write is lost.
use offload::offload;

#[offload]
fn smooth(to: &mut [i64], from: &[i64], weight: &[i64]) {
    #[offload]
    for i in 1..from.len() - 1 {
        to[i] = (from[i - 1] + weight[i] * from[i] + from[i + 1]) % 1009;
    }
}

fn smooth_serially(to: &mut [i64], from: &[i64], weight: &[i64]) {
    for i in 1..from.len() - 1 {
        to[i] = (from[i - 1] + weight[i] * from[i] + from[i + 1]) % 1009;
    }
}

/// What ordinary host code does to the arrays between two steps.
fn disturb(u: &mut [i64], weight: &mut [i64], step: usize) {
    match step % 4 {
        0 => u[10..20].fill(step as i64),
        1 => u.sort_unstable(),
        2 => weight.iter_mut().for_each(|w| *w += 1),
        _ => u.copy_within(..50, 100),
    }
}

#[offload]
pub(crate) fn main() {
    let n = 500;
    let start = || ((0..n as i64).collect::<Vec<_>>(), vec![0; n], vec![2; n]);

    let (mut u, mut v, mut weight) = start();
    #[offload(data, copy(u, v), copyin(weight))]
    for step in 0..12 {
        smooth(&mut v, &u, &weight);
        v[0] = v[n - 2];
        v[n - 1] = v[1];
        std::mem::swap(&mut u, &mut v);
        disturb(&mut u, &mut weight, step);
    }

    let (mut want, mut other, mut want_weight) = start();
    for step in 0..12 {
        smooth_serially(&mut other, &want, &want_weight);
        other[0] = other[n - 2];
        other[n - 1] = other[1];
        std::mem::swap(&mut want, &mut other);
        disturb(&mut want, &mut want_weight, step);
    }
    assert_eq!((u, v, weight), (want, other, want_weight));
}
