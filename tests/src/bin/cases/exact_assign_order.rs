//! `+=` on a `Complex` is a method call, so its place is found before its right side runs.
use num_complex::Complex64;
use offload::offload;

#[offload(routine)]
fn draw(count: &mut usize) -> Complex64 {
    *count += 1;
    Complex64::new(1.0, 0.0)
}

#[offload]
pub(crate) fn main() {
    let mut bins = vec![[Complex64::new(0.0, 0.0); 2]; 1];
    #[offload]
    for i in 0..bins.len() {
        let mut count = 0;
        bins[i][count] += draw(&mut count);
    }
    assert_eq!([bins[0][0].re, bins[0][1].re], [1.0, 0.0]);
}
