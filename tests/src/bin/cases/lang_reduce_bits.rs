//! A floating-point sum has the same bits on every run.
use offload::offload;

#[offload]
fn sum(x: &[f64]) -> f64 {
    let mut s = 0.0;
    #[offload(reduction(+: s))]
    for i in 0..x.len() {
        s += x[i];
    }
    s
}

#[offload]
pub(crate) fn main() {
    let x: Vec<f64> = (0..300_007)
        .map(|i| (i as f64 * 0.37).sin() * 10f64.powi(i % 13 - 6))
        .collect();
    let near: f64 = x.iter().sum();
    let slack = 1e-10 * x.iter().map(|v| v.abs()).sum::<f64>();
    let first = sum(&x);
    assert!((first - near).abs() < slack);

    #[offload(data, copyin(x))]
    for _ in 0..40 {
        assert_eq!(sum(&x).to_bits(), first.to_bits());
    }
}
