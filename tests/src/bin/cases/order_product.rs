//! A product whose running value stays near 1 may differ in its last bits only.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let factors: Vec<f32> = (0..1 << 16).map(|i| if i % 2 == 0 { 2.0 } else { 0.5 }).collect();
    let mut product = 1.0f32;
    #[offload(reduction(*: product))]
    for i in 0..factors.len() {
        product *= factors[i];
    }
    assert!((product - 1.0).abs() < 1e-3, "got {product}");
}
