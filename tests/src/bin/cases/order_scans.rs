//! A prefix sum of floats, and a sum beside a scan, have the same bits on `cpu` and on the device.
use num_complex::Complex64;
use offload::{Device, offload, with_device};

#[offload]
fn running(x: &[f32]) -> Vec<f64> {
    let (mut out, mut sum, mut squares) = (vec![[0.0; 2]; x.len()], 0.3, 0.0);
    #[offload(scan(+: sum), reduction(+: squares))]
    for (out, &term) in out.iter_mut().zip(x) {
        out[0] = sum;
        if term > 6000.0 {
            continue;
        }
        sum += term;
        for step in 0..2 {
            sum = sum - if step == 1 { break } else { 0.1 * term };
        }
        out[1] = sum;
        squares += term * term;
    }
    out.into_iter().flatten().chain([sum, squares]).map(f64::from).collect()
}

#[offload]
fn in_a_nest(x: &[f32]) -> Vec<f64> {
    let (mut out, mut sum) = (vec![0.0; x.len()], Complex64::new(1.0, -0.0));
    #[offload(collapse = 2, scan(+: sum))]
    for row in 0..x.len() / 50 {
        for column in 0..50 {
            if column < 47 {
                sum += Complex64::new(0.1, 0.7) * f64::from(x[row * 50 + column]);
                out[row * 50 + column] = sum.re - sum.im;
            }
        }
    }
    #[offload(collapse = 2, scan(+: sum))]
    for row in 0..x.len().min(90) {
        for column in 0..row {
            sum.re += 0.3 * f64::from(x[column]);
        }
    }
    [out, vec![sum.re, sum.im]].concat()
}

#[offload]
fn beside_a_count(x: &[f32]) -> Vec<f64> {
    let (mut out, mut left, mut sum) = (vec![0; x.len()], x.len() as u32, 0.0);
    #[offload(scan(+: left), reduction(+: sum))]
    for i in 0..x.len() {
        left -= u32::from(x[i] > 0.0);
        out[i] = left;
        sum += x[i];
    }
    out.into_iter().chain([left]).map(f64::from).chain([sum.into()]).collect()
}

pub(crate) fn main() {
    for n in [0, 5, 1000, 8192, 20_001] {
        let term = |i: usize| (i.wrapping_mul(2_654_435_761) % 100_003) as f32 / 7.0 - 7000.0;
        let x: Vec<f32> = (0..n).map(term).collect();
        for (at, scan) in [running, in_a_nest, beside_a_count].into_iter().enumerate() {
            let [serial, cpu] = [Device::Serial, Device::Cpu].map(|it| with_device(it, || scan(&x)));
            let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-4 * a.abs() + 9.0;
            assert!(serial.iter().zip(&cpu).all(is_close), "scan {at} of {n} terms");
            if offload::device() != Device::Serial {
                let differs = |(a, b): (&f64, &f64)| a.to_bits() != b.to_bits();
                let first = scan(&x).iter().zip(&cpu).position(differs);
                assert_eq!(first, None, "scan {at} of {n} terms");
            }
        }
    }
}
