//! The usual search for a maximum and its place finds the first of equal values, as the serial loop does.
use offload::offload;

#[offload]
fn peak(samples: &[f64]) -> (f64, usize) {
    let (mut top, mut place) = (f64::NEG_INFINITY, 0);
    #[offload(reduction(max: top))]
    for i in 0..samples.len() {
        if samples[i] > top {
            top = samples[i];
            place = i;
        }
    }
    (top, place)
}

pub(crate) fn main() {
    assert_eq!(peak(&vec![1.0; 100_000]), (1.0, 0));
    let saw: Vec<f64> = (0..100_000).map(|i| f64::from(i % 977)).collect();
    assert_eq!(peak(&saw), (976.0, 976));
}
