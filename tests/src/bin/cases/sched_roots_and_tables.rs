//! Quotients by roots under `fast_math`, and wide loads from tables that lie at any address.
use offload::{Device, DeviceCopy, kernels, offload, with_device};

#[offload]
fn forces(squares: &[f64]) -> Vec<[f64; 6]> {
    let mut forces = vec![[0.0; 6]; squares.len()];
    #[offload(fast_math)]
    for (force, &square) in forces.iter_mut().zip(squares) {
        let (distance, mut moved) = (square.sqrt(), square);
        let (cube, before) = (distance * distance * distance, moved.sqrt());
        moved += 1.0;
        *force = [
            2.0 / (square * distance),
            square / cube,
            -1.0 / distance.powi(5) + 1e300 / (1e40 * distance * square),
            1.0 / square.powf(1.5) / distance,
            1.0 / (distance * moved.sqrt() * moved),
            1.0 / (before * moved),
        ];
    }
    forces
}

#[derive(Clone, Copy, DeviceCopy)]
struct Sample {
    weight: f64,
    parts: [f64; 3],
}

#[offload]
fn look_up(rows: &[&[Sample]], count: usize) -> Vec<f64> {
    let mut found = vec![0.0; count];
    #[offload]
    for at in 0..count {
        let sample = rows[at % rows.len()][at * 7 % 50];
        found[at] = sample.weight * (sample.parts[0] + sample.parts[1] + sample.parts[2]);
    }
    found
}

/// Its samples start 8 bytes after a multiple of 16.
#[repr(C, align(16))]
struct Shifted(f64, [Sample; 50]);

pub(crate) fn main() {
    let squares = [0.25, 3.0, 1e-9, 7e11, 0.0];
    let expected = with_device(Device::Serial, || forces(&squares));
    let launched = kernels(|| {
        for (found, expected) in forces(&squares).as_flattened().iter().zip(expected.as_flattened()) {
            let is_same = found == expected || found.is_nan() && expected.is_nan();
            assert!(is_same || (found / expected - 1.0).abs() < 1e-12, "{found} for {expected}");
        }
    });
    assert!(!crate::runs_kernels() || launched[0].source.contains("rs::rsqrt<"));

    let samples = std::array::from_fn(|at| Sample { weight: at as f64, parts: [1.0, at as f64, 0.5] });
    let (plain, shifted) = (samples.to_vec(), Box::new(Shifted(0.0, samples)));
    for rows in [[&plain[..], &plain[..]], [&plain[..], &shifted.1[..]]] {
        let count = 1 << 19;
        assert!(look_up(&rows, count) == with_device(Device::Serial, || look_up(&rows, count)));
    }
}
