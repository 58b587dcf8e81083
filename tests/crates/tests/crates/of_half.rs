use crate::compare::inputs;
use half::{bf16, f16};
use offload::offload;

macro_rules! halves {
    ($($module:ident: $half:ident;)*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn arithmetic_is_exact() {
                type Input = ($half, $half);
                let all: Vec<Input> = inputs(|random| [(); 2].map(|()| $half::from_bits(random.u16(..))).into());
                check!(exact, all, |(a, b)| -> $half [
                    a + b, a - b, a * b, a / b, a % b, -a, &a + &b, { let mut c = a; c *= b; c },
                    a.min(b), a.max(b), a.clamp($half::NEG_ONE, $half::ONE), a.signum(), a.copysign(b),
                    if a < b { a } else if a == b { $half::ZERO } else { b },
                    if a.is_finite() && a.is_sign_negative() { a } else { $half::from(3u8) },
                    [a, b, a].iter().sum::<$half>(), [a, b].into_iter().product::<$half>(),
                    $half::from_f32(f32::from(a) * 0.37), $half::from_f64(a.to_f64() / 3.0),
                ]);
            }

            #[offload]
            fn around(bits: &[u16]) -> Vec<(u32, [u16; 12])> {
                let mut results = vec![(0, [0; 12]); bits.len()];
                #[offload]
                for i in 0..bits.len() {
                    let (low, high) = ($half::from_bits(bits[i]), $half::from_bits(bits[i].wrapping_add(1)));
                    if low.is_nan() || high.is_nan() {
                        continue;
                    }
                    let tie = (low.to_f64() + high.to_f64()) / 2.0;
                    results[i].0 = low.to_f32().to_bits();
                    for (at, change) in [0.0, 1e-5, -1e-5, 2e-7, 1e-12, -1e-12].into_iter().enumerate() {
                        let value = tie * (1.0 + change);
                        results[i].1[at] = $half::from_f32(value as f32).to_bits();
                        results[i].1[at + 6] = $half::from_f64(value).to_bits();
                    }
                }
                results
            }

            #[test]
            fn every_value_and_every_tie_converts_exactly() {
                let bits: Vec<u16> = (0..=u16::MAX).collect();
                offload_differential::on_each_device(|| around(&bits), |device, expected, found| {
                    assert_eq!(expected.iter().zip(found).find(|(a, b)| a != b), None, "on {device:?}");
                });
            }
        }
    )*};
}

halves!(ieee: f16; brain: bf16;);

#[offload]
fn total(terms: &[f16]) -> f16 {
    let mut sum = f16::ZERO;
    #[offload(reduction(+: sum))]
    for &term in terms {
        sum += term;
    }
    sum
}

#[offload]
fn largest(terms: &[f16]) -> f16 {
    let mut most = f16::MIN;
    #[offload(reduction(max: most))]
    for &term in terms {
        most = most.max(term);
    }
    most
}

#[offload]
fn tally(terms: &[f16]) -> f16 {
    let mut bins = vec![f16::ZERO; 2];
    #[offload(atomic(bins))]
    for &term in terms {
        bins[0] += term;
    }
    bins[0]
}

#[test]
fn reductions_and_atomic_updates_give_the_serial_result() {
    let terms: Vec<f16> = (0..300u16).map(|at| f16::from_f32(f32::from(at % 7) - 2.0)).collect();
    offload_differential::agree(|| [total, largest, tally].map(|update| update(&terms)));
}
