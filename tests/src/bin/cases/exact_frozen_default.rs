//! `default()` is a call: a later launch must see what it gives then.
use offload::{DeviceCopy, offload};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static GAIN: AtomicU32 = AtomicU32::new(1);

#[derive(Clone, Copy, DeviceCopy)]
struct Settings {
    gain: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { gain: GAIN.load(Relaxed) }
    }
}

#[offload]
fn add_gain(a: &mut [u32]) {
    #[offload]
    for i in 0..a.len() {
        a[i] += Settings::default().gain;
    }
}

fn run() {
    let mut a = [0; 2];
    add_gain(&mut a);
    GAIN.store(10, Relaxed);
    add_gain(&mut a);
    assert_eq!(a, [11; 2]);
}

pub(crate) fn main() {
    crate::refused_at_launch("`default`", run);
}
