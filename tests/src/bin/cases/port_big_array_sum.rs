//! A sum into a fixed array of 240 KB, which is within the documented limit, fits the 2 MiB stack of a
//! spawned thread or a `#[test]`, as the serial loop does, even without `-O`. So does a private one.
use offload::{Device, offload};

const BINS: usize = 30_000;

#[offload]
fn spectrum(samples: &[u32]) -> Vec<f64> {
    let mut power = [0.0f64; BINS];
    #[offload(reduction(+: power))]
    for &sample in samples {
        power[sample as usize % BINS] += 0.5;
    }
    power.to_vec()
}

#[offload]
fn last_of_scratch(out: &mut [f64]) {
    #[offload]
    for i in 0..out.len() {
        let mut scratch = [1.0f64; BINS];
        for k in 1..BINS {
            scratch[k] += scratch[k - 1];
        }
        out[i] = scratch[BINS - 1 - i];
    }
}

pub(crate) fn main() {
    // `emulated` takes half a minute to combine the arrays of all its threads.
    if offload::device() != Device::Emulated {
        let samples: Vec<u32> = (0..6_000_000).collect();
        let power = std::thread::spawn(move || spectrum(&samples)).join().unwrap();
        assert_eq!(power.iter().sum::<f64>(), 3_000_000.0);
    }

    let mut out = [0.0; 64];
    std::thread::scope(|scope| _ = scope.spawn(|| last_of_scratch(&mut out)));
    assert!((0..64).all(|i| out[i] == (BINS - i) as f64));
}
