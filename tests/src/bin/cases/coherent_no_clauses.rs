//! With no data clause at all, a time loop moves each array once, and a look at one element
//! moves little more than that element.
use offload::{Device, offload};

const N: usize = 1 << 18;
const BYTES: usize = N * 8;

#[offload]
fn average(to: &mut [f64], from: &[f64]) {
    #[offload]
    for i in 0..from.len() {
        to[i] = 0.5 * (from[i] + from[(i + 1) % from.len()]);
    }
}

#[offload]
fn in_one_function(u: &mut [f64], source: &[f64]) {
    for _ in 0..40 {
        #[offload]
        for i in 0..u.len() {
            u[i] += source[i];
        }
        #[offload]
        for x in u.iter_mut() {
            *x *= 0.5;
        }
    }
}

#[offload(data)]
fn through_calls(u: &mut Vec<f64>, v: &mut Vec<f64>) {
    for _ in 0..40 {
        assert_eq!(u.len(), v.len());
        average(v, u);
        std::mem::swap(u, v);
    }
}

#[offload(data)]
fn with_a_probe(u: &mut [f64], v: &mut [f64]) -> f64 {
    let mut seen = 0.0;
    for _ in 0..40 {
        average(v, u);
        v[0] = 3.0;
        average(u, v);
        seen += u[0];
    }
    seen
}

/// Asserts that `run` moves at most so many whole arrays each way.
fn moves_at_most(up: usize, down: usize, run: impl FnOnce()) {
    let profile = offload::profile(run);
    if matches!(offload::device(), Device::Emulated | Device::Cuda(_)) {
        let arrays = |bytes: usize| (bytes + BYTES / 2) / BYTES;
        let moved = (arrays(profile.bytes_to_device() as usize), arrays(profile.bytes_to_host() as usize));
        assert!(moved.0 <= up && moved.1 <= down, "{moved:?} arrays moved up and down");
        assert!(profile.launches() > 0);
    }
}

pub(crate) fn main() {
    let (mut u, mut v) = (vec![1.0; N], vec![1.0; N]);
    moves_at_most(2, 1, || in_one_function(&mut u, &v));
    moves_at_most(2, 2, || through_calls(&mut u, &mut v));
    assert!(u.iter().chain(&v).all(|&x| x == 1.0));
    moves_at_most(2, 2, || assert_eq!(with_a_probe(&mut u, &mut v), 80.0));
    assert_eq!((u[0], u[1], v[0]), (2.0, 1.0, 3.0));
}
