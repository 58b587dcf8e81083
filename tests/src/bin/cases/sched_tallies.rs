//! Small arrays that every iteration updates come out the same when each block keeps a copy of them.
use ndarray::Array2;
use offload::{Device, offload};

#[derive(Debug, PartialEq)]
struct Counts {
    hits: Vec<u32>,
    weights: Array2<f64>,
    least: Vec<i64>,
    bits: Vec<u32>,
    bins: [i32; 40],
    total: u64,
}

#[offload]
fn count(keys: &[u32], bins: usize) -> Counts {
    let (mut hits, mut weights) = (vec![7u32; bins + 5], Array2::from_elem((3, bins), -0.0));
    let (mut least, mut bits) = (vec![1000; bins], vec![!0u32; bins]);
    #[offload(atomic(hits, weights, least, bits))]
    for i in 0..keys.len() {
        let bin = keys[i] as usize % bins;
        hits[5 + bin] = hits[5 + bin].max(keys[i]);
        weights[[i % 2, bin]] += (i % 2) as f64 * 0.25;
        let half = (bin as f32 * 0.5) as usize;
        least[half] = least[half].min(5 - i as i64);
        bits[bin] &= !(1 << (keys[i] % 29));
    }
    let (mut counts, mut total) = ([3; 40], 0);
    #[offload(reduction(+: counts, total))]
    for &key in keys {
        counts[key as usize % 40] += 2;
        counts[39] -= 1;
        total += u64::from(key);
    }
    Counts { hits, weights, least, bits, bins: counts, total }
}

#[offload]
pub(crate) fn main() {
    let keys: Vec<u32> = (0..300_001u32).map(|at| at.wrapping_mul(2_654_435_761) >> 7).collect();
    for bins in [1, 200, 300] {
        let (got, want) = (count(&keys, bins), offload::with_device(Device::Serial, || count(&keys, bins)));
        assert_eq!(format!("{got:?}"), format!("{want:?}"));
    }

    // A fill is exact at both ends, whatever their alignment.
    let mut pairs = vec![[1u16, 2]; 50];
    #[offload(data, copy(pairs))]
    {
        let halves = pairs.as_flattened_mut();
        offload::fill(halves[3..97].as_chunks_mut::<2>().0, [0x0304, 0x0506]);
    }
    let want = [&[1, 2, 1][..], &[0x0304, 0x0506].repeat(47), &[2, 1, 2]].concat();
    assert_eq!(pairs.as_flattened(), want);
}
