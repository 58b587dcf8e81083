//! The methods and operators of `ndarray` that work on all elements of a view, bit for bit.

// The two crates have no name in common.
use ndarray::*;
use num_complex::Complex;
use offload::*;
use offload_differential::{agree, panics_under_every_schedule};

/// Numbers whose sum depends on their order.
fn noise(len: usize) -> Vec<f64> {
    (0..len).map(|at| (at as f64 * 1.7 + 0.3).sin() * f64::powi(1.5, at as i32 % 7 - 3)).collect()
}

/// What `run` gives for a 6 × 19 matrix in each of several layouts.
fn in_each_layout<R>(run: impl Fn(ArrayView2<f64>) -> R) -> Vec<R> {
    let rows = Array2::from_shape_vec((6, 19), noise(114)).unwrap();
    let columns = Array2::from_shape_vec((6, 19).f(), noise(114)).unwrap();
    let large = Array2::from_shape_vec((19, 38), noise(722)).unwrap();
    let line = Array::from(noise(19));
    let views = [
        rows.view(),
        columns.view(),
        rows.slice(s![..;-1, ..;-1]),
        large.slice(s![..6, ..;2]),
        large.slice(s![..6, 3..22]),
        large.slice(s![.., ..6]).reversed_axes(),
        line.broadcast((6, 19)).unwrap(),
    ];
    views.map(run).into()
}

#[offload]
fn of_rows(a: ArrayView2<f64>) -> Vec<[f64; 8]> {
    let (mut out, weights) = (vec![[0.0; 8]; a.nrows()], Array1::from(noise(a.ncols())));
    #[offload]
    for (i, row) in a.rows().into_iter().enumerate() {
        let gap = &row - &weights;
        out[i] = [
            row.sum(),
            row.product(),
            row.mean().unwrap(),
            row.dot(&weights),
            gap.dot(&gap),
            row.mapv(f64::abs).sum(),
            (2.0 * -&row + &weights / 3.0).map(|x| x * x).sum(),
            row.fold(0.0, |sum, &x| sum * 0.9 + x) + a.dot(&row).sum(),
        ];
    }
    out
}

#[test]
fn sums_of_rows_follow_the_layout_on_the_host() {
    agree(|| in_each_layout(of_rows));
}

#[offload]
fn of_windows(a: ArrayView2<f64>, b: ArrayView2<f64>) -> Vec<[f64; 5]> {
    let mut out = vec![[0.0; 5]; 3];
    #[offload]
    for i in 0..3 {
        let (window, other) = (a.slice(s![i.., i..]), b.slice(s![i.., i..]));
        out[i] = [
            window.sum(),
            (&window * &other).sum(),
            (window.to_owned() + other).sum(),
            (&window - &other.row(0)).sum(),
            window.fold(0.0, |sum, &x| sum * 0.9 + x),
        ];
    }
    out
}

#[test]
fn sums_of_matrices_do_too() {
    agree(|| in_each_layout(|a| in_each_layout(|b| of_windows(a, b))));
}

#[offload]
fn relax(mut to: ArrayViewMut2<f64>, from: ArrayView2<f64>, one: &Array1<f64>) {
    #[offload]
    for (mut row, other) in to.outer_iter_mut().zip(from.outer_iter()) {
        row.assign(&(&other * 2.0));
        let before = &row + one;
        row.scaled_add(0.3, &other);
        row /= before.sum();
        let mut copy = other.to_owned();
        copy[1] = 5.0;
        copy *= &before;
        row -= &copy;
        let mut count = 0.0;
        let ranked = other.mapv(|x| {
            count += 1.0;
            x * count
        });
        row += &ranked;
        row.mapv_inplace(|x| x * count);
        row.slice_mut(s![..2]).fill(ranked[3]);
    }
}

#[test]
fn new_arrays_keep_their_values_when_their_sources_change() {
    agree(|| {
        in_each_layout(|from| {
            let mut to = Array2::zeros(from.dim());
            relax(to.view_mut(), from, &Array1::ones(1));
            to
        })
    });
}

#[test]
fn shapes_that_do_not_broadcast_panic() {
    panics_under_every_schedule("incompatible shapes", || {
        let from = Array2::ones((2, 5));
        relax(from.clone().view_mut(), from.view(), &Array1::ones(2));
    });
}

#[offload]
fn along(a: ArrayView3<f64>, axis: Axis) -> (Array3<f64>, Vec<f64>) {
    let (mut running, mut totals) = (a.to_owned(), vec![0.0; a.len_of(axis)]);
    #[offload]
    for mut lane in running.lanes_mut(axis) {
        for at in 1..lane.len() {
            lane[at] += lane[at - 1];
        }
    }
    #[offload]
    for (at, plane) in a.axis_iter(axis).enumerate() {
        let other = Axis(at % 2);
        totals[at] = plane.sum() + plane.index_axis(other, 1).sum() / plane.len_of(other) as f64;
    }
    (running, totals)
}

#[test]
fn an_axis_can_be_chosen_at_run_time() {
    let a = Array3::from_shape_vec((3, 9, 10), noise(270)).unwrap();
    agree(|| [0, 1, 2].map(|axis| along(a.view(), Axis(axis))));
}

#[offload(routine)]
fn gap<T: NdFloat>(a: ArrayView1<T>, b: ArrayView1<T>) -> Array1<T> {
    if a[0] < b[0] { &b - &a } else { (&a - &b) * a[1] }
}

#[offload]
fn distances<T: NdFloat>(a: &Array2<T>) -> Array2<T> {
    let mut out = Array2::<T>::zeros((a.nrows(), a.nrows()));
    #[offload]
    for ((i, j), out) in out.indexed_iter_mut() {
        *out = gap(a.row(i), a.row(j)).pow2().sum().sqrt() + a.row(i).abs().sqrt().sum();
    }
    out
}

#[offload]
#[test]
fn other_types_and_spellings() {
    agree(|| {
        let a = Array2::from_shape_vec((6, 19), noise(114)).unwrap();
        let (mut b, mut counts) = (a.clone(), a.mapv(|x| (x * 9.0) as i32));
        let waves = a.mapv(|x| Complex::new(x, 0.5 - x));
        let mut out = vec![Complex::new(0.0, 0.0); 6];
        #[offload]
        for i in 0..6 {
            let (mean, spread) = (a.row(i).mean().unwrap_or(0.0), a.row(i).std(1.0));
            b.slice_mut(s![i, ..]).assign(&((&a.row(i) - mean) / spread));
            b.row_mut(i).map_inplace(|x| *x = x.max(0.0));
            let mut row = counts.row_mut(i);
            let next = &row / 2 + row.sum();
            row.assign(&next);
            row %= 5;
            let large = a.row(i).mapv(|x| x > mean).iter().filter(|&&it| it).count();
            let mut last = 0.0;
            a.column(i).for_each(|x| last = last / 2.0 + x);
            out[i] = waves.row(i).dot(&waves.row(5 - i)) * waves.column(i).product();
            out[i] += large as f64 + last + a.column(i).dot(&a)[3] + a.row(i).to_vec()[2];
        }
        (distances(&a.mapv(|x| x as f32)), b, counts, out)
    });
}
