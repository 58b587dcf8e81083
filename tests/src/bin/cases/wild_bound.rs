//! Code that is generic over a library's own number trait, which has a blanket impl and names nothing
//! of offload, runs as a kernel for `f32` and `f64`. A correlation has the bits of the serial twin.

use crate::launched;
use num_complex::Complex;
use num_traits::{Float, FromPrimitive};
use offload::offload;
use std::fmt::Debug;

trait Sample: Float + FromPrimitive + Debug + Send + Sync + 'static {}
impl<T: Float + FromPrimitive + Debug + Send + Sync + 'static> Sample for T {}

struct Matcher<T> {
    pattern: Vec<Complex<T>>,
    gain: T,
}

#[offload]
impl<T: Sample> Matcher<T> {
    fn power(&self, out: &mut [T], signal: &[Complex<T>]) {
        #[offload]
        for lag in 0..out.len() {
            let mut sum = Complex::new(T::zero(), T::zero());
            for (k, p) in self.pattern.iter().enumerate() {
                sum = sum + signal[lag + k] * p.conj();
            }
            out[lag] = sum.norm_sqr() * self.gain;
        }
    }
}

fn check<T: Sample>() {
    let number = |i: usize| T::from_f64((i * 17 % 23) as f64 / 7.0 - 1.5).unwrap();
    let signal: Vec<_> = (0..260).map(|i| Complex::new(number(i), number(i * i))).collect();
    let matcher = Matcher { pattern: signal[40..51].to_vec(), gain: number(1) };
    let mut out = vec![T::nan(); 250];
    launched(|| matcher.power(&mut out, &signal));
    let zero = Complex::new(T::zero(), T::zero());
    let twin = signal.windows(11).map(|window| {
        let sum = window.iter().zip(&matcher.pattern).fold(zero, |sum, (s, p)| sum + s * p.conj());
        sum.norm_sqr() * matcher.gain
    });
    assert_eq!(out, twin.collect::<Vec<_>>());
}

pub(crate) fn main() {
    check::<f32>();
    check::<f64>();
}
