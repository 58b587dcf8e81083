//! In a loop, `dot` and `sum` of ndarray's rows and columns work, as does a sum over a product of two
//! views. A table of similarities agrees with the serial twin up to the order of the terms.

use ndarray::Array2;
use offload::offload;

#[offload]
fn similarities(points: &Array2<f64>, probes: &Array2<f64>) -> Array2<f64> {
    let mut out = Array2::zeros((points.nrows(), probes.ncols()));
    #[offload(collapse = 2)]
    for i in 0..points.nrows() {
        for j in 0..probes.ncols() {
            let (point, probe) = (points.row(i), probes.column(j));
            let size = (&point * &point).sum().sqrt();
            out[[i, j]] = point.dot(&probe) / (size * probe.sum());
        }
    }
    out
}

pub(crate) fn main() {
    let points = Array2::from_shape_fn((45, 13), |(i, k)| ((i * 5 + k * k) % 17) as f64 - 6.5);
    let probes = Array2::from_shape_fn((13, 21), |(k, j)| 0.25 + ((k + 3 * j) % 11) as f64);
    let mut out = Array2::zeros((0, 0));
    launched(|| out = similarities(&points, &probes));
    assert_eq!(out.dim(), (45, 21));
    for ((i, j), &got) in out.indexed_iter() {
        let (mut product, mut square, mut total) = (0.0, 0.0, 0.0);
        for k in 0..13 {
            product += points[[i, k]] * probes[[k, j]];
            square += points[[i, k]] * points[[i, k]];
            total += probes[[k, j]];
        }
        assert!((got - product / (f64::sqrt(square) * total)).abs() < 1e-12);
    }
}

/// Runs `work`, which must launch a kernel on a device that has kernels.
fn launched(work: impl FnOnce()) {
    let launches = offload::profile(work).launches();
    if matches!(offload::device(), offload::Device::Emulated | offload::Device::Cuda(_)) {
        assert!(launches > 0, "no kernel was launched");
    }
}
