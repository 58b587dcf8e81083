//! Inside one data region every launch sees the current bound and scalars,
//! and a host edit that is followed by `update_device`.
use offload::{offload, update_device, update_host};

#[offload]
pub(crate) fn main() {
    let mut hits = vec![0i64; 9];
    let mut weight = vec![1i64; 9];
    let mut count = 4;
    let mut gain = 1i64;
    #[offload(data, copy(hits), copyin(weight))]
    for round in 0..3 {
        #[offload(present(hits, weight))]
        for i in 0..count {
            hits[i] += gain * weight[i];
        }
        gain *= 10;
        if round == 0 {
            count = 7;
            weight[1] = 5;
            update_device(&weight[1..2]);
        } else if round == 1 {
            count = 2;
            update_host(&mut hits[3..8]);
            assert_eq!(hits[3..8], [11, 10, 10, 10, 0]);
        }
    }
    assert_eq!(hits, [111, 551, 11, 11, 10, 10, 10, 0, 0]);
}
