//! Scatters that are long enough for all cores, whose updates go to private copies where none can tell.
use offload::{Device, DeviceCopy, fetch_add, offload, profile, with_device};
use std::ops::SubAssign;

const STEPS: usize = 120_000;

#[derive(Clone, Copy, Debug, DeviceCopy, PartialEq)]
struct Pull([f64; 3]);

#[offload(routine)]
impl SubAssign for Pull {
    fn sub_assign(&mut self, other: Pull) {
        for axis in 0..3 {
            self.0[axis] -= other.0[axis];
        }
    }
}

#[offload]
fn scatter(bins: &[usize]) -> (Vec<Pull>, Vec<f32>, Vec<i16>, Vec<bool>) {
    let (mut pulls, mut least) = (vec![Pull([1.0; 3]); 700], vec![1e9f32; 700]);
    let (mut most, mut is_seen) = (vec![-999i16; 700], vec![false; 700]);
    #[offload(atomic(pulls, least, most, is_seen))]
    for (i, &bin) in bins.iter().enumerate() {
        pulls[bin] -= Pull([1.0, i as f64, 0.0]);
        least[bin] = least[bin].min(i as f32);
        most[bin] = most[bin].max(-((i % 901) as i16));
        is_seen[bin] = true;
    }
    (pulls, least, most, is_seen)
}

/// Both arrays hold one type, and the old values of one are used.
#[offload]
fn tickets(bins: &[usize]) -> (Vec<f64>, f64) {
    let (mut weights, mut next, mut sum) = (vec![0.0; 20_000], vec![0.0; 20_000], 0.0f64);
    #[offload(atomic(weights, next), reduction(+: sum))]
    for &bin in bins {
        weights[bin] += 2.0;
        sum += fetch_add(&mut next[bin], 1.0);
    }
    (weights, sum)
}

/// Two operators on one type, in arrays that are large enough to share without copies.
#[offload]
fn ranges(bins: &[usize]) -> (Vec<u32>, Vec<u32>) {
    let (mut low, mut high) = (vec![u32::MAX; 20_000], vec![0u32; 20_000]);
    #[offload(atomic(low, high))]
    for (i, &bin) in bins.iter().enumerate() {
        low[bin] = low[bin].min(i as u32);
        high[bin] = high[bin].max(i as u32);
    }
    (low, high)
}

pub(crate) fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(8).build_global().unwrap();
    let bins = Vec::from_iter((0..STEPS).map(|i| (i / 200 + i % 7 * 13) % 690));
    let all = || (scatter(&bins), tickets(&bins), ranges(&bins));
    assert!(all() == with_device(Device::Serial, all));
    let table = with_device(Device::Cpu, || profile(|| _ = scatter(&bins))).to_string();
    assert!(table.contains("on all cores"), "{table}");
}
