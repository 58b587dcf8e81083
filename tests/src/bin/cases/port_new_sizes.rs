//! A table whose length changes at every call costs no new kernel each time, and memory stays flat.
use offload::offload;

#[offload]
fn filter(out: &mut [f32], signal: &[f32], taps: &[f32]) {
    #[offload]
    for i in 0..out.len() {
        let mut sum = 0.0;
        for k in 0..taps.len() {
            sum += taps[k] * signal[i + k];
        }
        out[i] = sum;
    }
}

fn resident_kib() -> usize {
    let text = std::fs::read_to_string("/proc/self/statm").unwrap();
    text.split(' ').nth(1).unwrap().parse::<usize>().unwrap() * 4
}

pub(crate) fn main() {
    let (mut out, ones) = (vec![0.0; 64], vec![1.0; 1000]);
    let mut call = |round: usize| {
        let (n, taps) = (1 + round % 61, 1 + round / 61);
        filter(&mut out[..n], &ones[..n + taps], &ones[..taps]);
        assert_eq!(out[n - 1], taps as f32);
    };
    let kernels = offload::kernels(|| (0..5_000).for_each(&mut call)).len();
    let before = resident_kib();
    (5_000..30_000).for_each(&mut call);
    let growth = resident_kib().saturating_sub(before);
    println!("{kernels} kernels, {growth} KiB");
    assert!(kernels <= 16 && growth < 4096);
}
