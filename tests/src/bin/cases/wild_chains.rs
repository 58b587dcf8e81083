//! Chains of `std`, rayon and `ndarray` give what they give as written, and each is a kernel.
use ndarray::{Array1, Array2, Axis, ShapeBuilder, Zip, azip, par_azip, s};
use offload::{Device, offload, with_device};
use rayon::prelude::*;
use std::fmt::Debug;

#[derive(Clone, Copy, Debug, PartialEq, offload::DeviceCopy)]
struct Body {
    mass: f64,
    id: u32,
}

/// Runs `work`, which must launch a kernel and agree with the serial device.
#[track_caller]
fn agrees<T: PartialEq + Debug>(work: impl Fn() -> T) {
    let mut got = None;
    let launches = offload::profile(|| got = Some(work())).launches();
    assert_eq!(got.unwrap(), with_device(Device::Serial, &work));
    assert!(launches > 0 || !matches!(offload::device(), Device::Emulated | Device::Cuda(_)));
}

macro_rules! agree {
    ([$($name:ident: $ty:ty),*] $($chain:expr;)*) => {agree!(@ ($($name: $ty),*) ($($name),*) $($chain;)*)};
    (@ $parameters:tt $arguments:tt $($chain:expr;)*) => {$({
        #[offload]
        #[allow(unused_variables)]
        fn run $parameters -> String {
            #[offload]
            let value = $chain;
            format!("{value:?}")
        }
        agrees(|| run $arguments);
    })*};
}

fn values(x: &[f64], k: &[i32], bodies: &[Body]) {
    agree! { [x: &[f64], k: &[i32], bodies: &[Body]]
        x.iter().sum::<f64>();
        x.par_iter().zip(k).map(|(a, &b)| a * f64::from(b)).sum::<f64>().sqrt();
        k.iter().filter(|&&v| v % 3 == 0).count();
        (1..10u64).product::<u64>();
        x.iter().fold(0.0, |most: f64, &v| most.max(v));
        x.iter().cloned().fold(f64::INFINITY, f64::min);
        x.iter().fold((0.0, 0usize), |(sum, n), v| (sum + v, n + 1));
        x.iter().fold([0.0; 2], |acc, v| [acc[0] + v, acc[1] + v * v]);
        x.iter().enumerate().fold((0, -1.0), |best, (i, &v)| if v > best.1 { (i, v) } else { best });
        x.par_iter().map(|v| v * 2.0).reduce(|| 0.0, |a, b| a + b);
        x.par_iter().fold(|| 0.0, |a, b| a + b).sum::<f64>();
        x.iter().copied().reduce(f64::max);
        x.iter().enumerate().reduce(|a, b| if a.1 > b.1 { a } else { b });
        k.iter().max();
        k.par_iter().map(|v| v * 2).min();
        k.iter().enumerate().max_by_key(|&(_, v)| v);
        k.iter().enumerate().min_by_key(|(_, v)| v.abs());
        x.iter().enumerate().min_by(|a, b| a.1.partial_cmp(b.1).unwrap());
        x.iter().copied().max_by(f64::total_cmp);
        bodies.par_iter().filter(|b| b.id > 9).max_by(|a, b| b.mass.total_cmp(&a.mass));
        x.iter().filter(|v| **v < 0.0).max_by(|a, b| a.total_cmp(b));
        x.iter().any(|&v| v > 95.0);
        k.par_iter().all(|&v| v < 50);
        x.iter().position(|&v| v == 77.0);
        bodies.iter().find(|b| b.mass > 50.0 && b.id > 4000);
        x.par_iter().map(|v| v * 3.0).find_first(|&v| v > 1e9);
        k.iter().enumerate().find_map(|(i, &v)| (v == 30).then_some(i * 2));
        (0..x.len()).into_par_iter().map(|i| x[i] + 1.0).collect::<Vec<_>>();
        k.iter().filter_map(|&v| u8::try_from(v).ok()).collect::<Vec<_>>();
        k.iter().map(|&v| if v < 48 { Ok(v) } else { Err(v) }).collect::<Result<Vec<_>, _>>();
        k.iter().map(|&v| if v < 48 { Ok(v) } else { Err(format!("{v}")) }).collect::<Result<Vec<_>, _>>();
        k.iter().map(|v| v.checked_mul(1 << 8)).sum::<Option<i32>>();
        (0..k.len()).max_by_key(|&i| std::cmp::Reverse(k[i]));
        (0..k.len()).find(|&i| k[i + 1] < k[i]);
        x.par_chunks(7).map(|c| c.iter().sum::<f64>()).enumerate().map(|(i, s)| s * i as f64).sum::<f64>();
        x.windows(2).rev().skip(3).step_by(2).map(|w| w[1] - w[0]).sum::<f64>();
        (0..100usize).flat_map(|i| (0..i).map(move |j| i * j)).sum::<usize>();
        (x, k).into_par_iter().map(|(a, b)| a + f64::from(*b)).sum::<f64>();
        k.iter().try_for_each(|&v| if v == 41 { Err(format!("{v} is wrong")) } else { Ok(()) });
    }
}

#[offload]
fn stores(x: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let (mut out, mut rows) = (vec![0.0; x.len()], vec![0.0; x.len()]);
    let scale = |v: f64| v * x[1];
    #[offload]
    out.par_iter_mut().zip(x.par_iter().map(|&v| scale(v))).for_each(|(o, v)| {
        if v > 900.0 {
            return;
        }
        *o = v;
    });
    #[offload]
    rows.par_chunks_mut(10).enumerate().for_each(|(j, row)| row.iter_mut().for_each(|v| *v = j as f64));
    #[offload]
    (0..x.len()).filter(|i| i % 2 == 0).for_each(|i| out[i] += 1.0);
    #[offload]
    for (o, v) in out.iter_mut().zip(x).filter(|(_, v)| **v > 5.0) {
        *o += v;
    }
    (out, rows)
}

#[offload]
fn zips(a: &Array2<f64>, b: &Array2<f64>) -> (Array2<f64>, Array1<f64>, Array2<f64>, f64) {
    let (mut c, mut sums) = (Array2::zeros(a.dim()), Array1::zeros(a.nrows()));
    #[offload]
    Zip::indexed(&mut c).and(a).for_each(|(i, j), c, &a| *c = a + (i * j) as f64);
    #[offload]
    azip!((c in &mut c, &a in a, &b in b) *c += a * b);
    #[offload]
    par_azip!((index i, sum in &mut sums, row in b.rows()) { *sum = row[0] + i as f64 });
    #[offload]
    Zip::from(c.slice_mut(s![1.., ..])).and(a.slice(s![..-1, ..])).par_for_each(|c, a| *c -= a);
    #[offload]
    c.axis_iter_mut(Axis(0)).into_par_iter().enumerate().for_each(|(i, mut row)| row[0] += i as f64);
    #[offload]
    c.par_mapv_inplace(|v| v * 0.5);
    #[offload]
    let d = Zip::from(a).and(b).par_map_collect(|a, b| a - b);
    #[offload]
    let dot = Zip::from(a).and(b).fold(0.0, |sum, a, b| sum + a * b);
    #[offload]
    Zip::from(c.slice_mut(s![1..-1, 1..-1])).and(a.windows((3, 3))).for_each(|c, w| *c += w[[0, 1]] - w[[2, 2]]);
    #[offload]
    let columns = Zip::from(b).map_collect(|b| b + 1.0);
    assert_eq!((columns.strides(), &columns), (b.strides(), &(b + 1.0)));
    (c, sums, d, dot)
}

#[offload]
fn generic<T: num_traits::Float + std::iter::Sum + Send + Sync>(x: &[T]) -> (T, Vec<T>, T) {
    #[offload]
    let squares: T = x.par_iter().map(|&v| v * v).sum();
    #[offload]
    let doubled = x.iter().map(|&v| v + v).collect();
    #[offload]
    (squares, doubled, x.iter().fold(T::zero(), |most, &v| most.max(v)))
}

/// What no kernel can give is found as written.
#[offload]
fn as_written(x: &[f64]) {
    #[offload]
    let large: Vec<&f64> = x.iter().filter(|v| **v > 99.0).collect();
    assert!(large.len() > 9 && large.iter().all(|v| **v == 100.0));
    #[offload]
    let root = (1u64..).find(|n| n * n > 5000);
    assert_eq!(root, Some(71));
}

/// A copy of a closure has the types of the closure, and a parameter is called as written.
#[offload]
fn closures(out: &mut [f64], shift: impl Fn(f64) -> f64) -> f32 {
    let third = || 1.0 / 3.0;
    #[offload]
    for x in out.iter_mut() {
        *x = third() as f64;
    }
    #[offload]
    out.iter_mut().for_each(|x| *x = shift(*x));
    third()
}

pub(crate) fn main() {
    let mut out = [0.0; 3];
    assert_eq!(f64::from(closures(&mut out, |x| x * 2.0)) * 2.0, out[2]);
    let x: Vec<f64> = (0..5000).map(|i| f64::from(i * 37 % 101)).collect();
    let k: Vec<i32> = (0..5000).map(|i| i * 53 % 97 - 48).collect();
    let bodies: Vec<_> = x.iter().zip(0..).map(|(&mass, id)| Body { mass, id }).collect();
    values(&x, &k, &bodies);
    as_written(&x);
    agrees(|| stores(&x));
    agrees(|| generic(&x));
    let a = Array2::from_shape_fn((19, 31), |(i, j)| (i * 7 + j) as f64);
    let b = Array2::from_shape_fn((19, 31).f(), |(i, j)| (i + 2 * j) as f64);
    agrees(|| zips(&a, &b));
    assert!(std::panic::catch_unwind(|| zips(&a, &Array2::zeros((31, 19)))).is_err());
}
