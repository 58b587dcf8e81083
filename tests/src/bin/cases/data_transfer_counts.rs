//! A region moves each array once, whatever its callees' clauses say; scratch never moves;
//! and without a region an array that is only read does not come back.
use offload::{Device, offload};

const N: usize = 128;
const BYTES: usize = N * N * 8;

#[offload]
fn step(total: &mut [f64], work: &mut [f64], input: &[f64]) {
    #[offload(copyin(input), copyout(work))]
    for k in 0..N * N {
        work[k] = 2.0 * input[k];
    }
    #[offload(collapse = 2, copy(total), copyin(work))]
    for r in 0..N {
        for c in 0..=r {
            total[r * N + c] += work[r * N + c];
        }
    }
}

/// Asserts how many arrays `run` moves each way, to the nearest whole array.
fn moves(up: usize, down: usize, run: impl FnOnce()) {
    let profile = offload::profile(|| {
        run();
        offload::wait();
    });
    if matches!(offload::device(), Device::Emulated | Device::Cuda(_)) {
        let arrays = |bytes: usize| (bytes + BYTES / 2) / BYTES;
        assert_eq!(arrays(profile.bytes_to_device() as usize), up);
        assert_eq!(arrays(profile.bytes_to_host() as usize), down);
    }
}

#[offload]
pub(crate) fn main() {
    let input = vec![1.5; N * N];
    let mut total = vec![1.0; N * N];
    moves(2, 1, || {
        let mut work = vec![0.0; N * N];
        #[offload(data, copy(total), copyin(input), create(work))]
        for _ in 0..300 {
            step(&mut total, &mut work, &input);
        }
    });
    moves(2, 1, || {
        #[offload]
        for k in 0..N * N {
            total[k] += input[k];
        }
    });
    moves(0, 0, || {
        #[offload(if(N > 1000))]
        for k in 0..N * N {
            total[k] += input[k];
        }
        offload::update_device(&total);
        offload::update_host(&mut total);
    });
    assert!((0..N * N).all(|k| total[k] == if k % N <= k / N { 904.0 } else { 4.0 }));
}
