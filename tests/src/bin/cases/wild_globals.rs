//! A loop sees the present value of a global: a table in a `static`, one that is made at first use,
//! and a setting that changes between launches.
use offload::offload;
use std::sync::{LazyLock, RwLock};

static WEIGHTS: [f64; 4] = [1.0, 2.0, 3.0, 4.0];
static SQUARES: LazyLock<Vec<f64>> = LazyLock::new(|| (0..100).map(|k| f64::from(k * k)).collect());
static GAIN: RwLock<f64> = RwLock::new(1.0);

#[offload]
fn look_up(out: &mut [f64]) {
    let gain = GAIN.read().unwrap();
    #[offload]
    for i in 0..out.len() {
        out[i] = *gain * (WEIGHTS[i % 4] + SQUARES[i % 100]);
    }
}

pub(crate) fn main() {
    let mut out = vec![0.0; 500];
    for gain in [1.0, 10.0] {
        *GAIN.write().unwrap() = gain;
        look_up(&mut out);
        assert_eq!(out[107], gain * 53.0);
    }
}
