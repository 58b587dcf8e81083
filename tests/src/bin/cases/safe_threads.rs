//! Host threads may reach one loop for the first time together, share a read-only array
//! and own neighbouring parts of one buffer.
use offload::offload;
use std::{sync::Barrier, thread};

#[offload]
fn add_scaled(part: &mut [u64], shared: &[u64], scale: u64) -> u64 {
    let mut total = 0;
    #[offload(reduction(+: total))]
    for i in 0..part.len() {
        part[i] += scale * shared[i];
        total += part[i];
    }
    total
}

#[offload]
fn work(part: &mut [u64], shared: &[u64], scale: u64) {
    let unit = scale * shared.iter().sum::<u64>();
    for round in 0..15 {
        assert_eq!(add_scaled(part, shared, scale), (3 * round + 1) * unit);
        #[offload(data, copy(part), copyin(shared))]
        {
            assert_eq!(add_scaled(part, shared, scale), (3 * round + 2) * unit);
            assert_eq!(add_scaled(part, shared, scale), (3 * round + 3) * unit);
        }
    }
}

pub(crate) fn main() {
    let (threads, n) = (4, 5003);
    let shared: Vec<u64> = (0..n as u64).collect();
    let mut whole = vec![0; threads * n];
    let gate = Barrier::new(threads);
    thread::scope(|scope| {
        for (scale, part) in (1..).zip(whole.chunks_mut(n)) {
            let (shared, gate) = (&shared, &gate);
            scope.spawn(move || {
                gate.wait();
                work(part, shared, scale);
            });
        }
    });
    assert!((0..threads * n).all(|k| whole[k] == (45 * (k / n + 1) * (k % n)) as u64));
}
