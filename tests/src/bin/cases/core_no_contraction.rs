//! Floating-point arithmetic is Rust's, bit for bit: nothing is fused, regrouped,
//! flushed to zero or divided approximately.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let n = 500;
    let tiny = 1.0 / (1u64 << 30) as f64;
    let (a, b, c) = (vec![1.0 + tiny; n], vec![1.0 - tiny; n], vec![-1.0f64; n]);
    let (mut twice_rounded, mut absorbed) = (vec![9.0; n], vec![9.0; n]);
    #[offload]
    for i in 0..n {
        twice_rounded[i] = a[i] * b[i] + c[i];
        absorbed[i] = a[i] + 1e17 - 1e17;
    }
    assert_eq!(twice_rounded, vec![0.0; n]);
    assert_eq!(absorbed, vec![0.0; n]);

    let x: Vec<f32> = (0..n).map(|i| 1.0 + i as f32 / 977.0).collect();
    let least = f32::MIN_POSITIVE;
    let (mut poly, mut ratio, mut faint) = (x.clone(), x.clone(), x.clone());
    #[offload]
    for i in 0..n {
        let square = x[i] * x[i];
        poly[i] = square - x[i] * 1.1;
        ratio[i] = x[i] / 3.0 / square;
        faint[i] = x[i] * least / 64.0;
    }
    for (i, &v) in x.iter().enumerate() {
        assert_eq!(poly[i].to_bits(), (v * v - v * 1.1).to_bits());
        assert_eq!(ratio[i].to_bits(), (v / 3.0 / (v * v)).to_bits());
        assert_eq!(faint[i].to_bits(), (v * least / 64.0).to_bits());
        assert!(faint[i].is_subnormal());
    }
}
