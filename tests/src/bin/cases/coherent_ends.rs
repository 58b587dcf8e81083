//! `first` and `last` bring back one element.
use ndarray::Array2;
use offload::{Device, offload, profile};

#[offload]
fn raise(cells: &mut [f64]) {
    #[offload]
    for i in 0..cells.len() {
        cells[i] += i as f64;
    }
}

#[offload(data)]
fn ends() -> [Option<f64>; 5] {
    let (mut line, mut grid) = (vec![1.0; 1000], Array2::<f64>::zeros((20, 50)));
    raise(&mut line);
    raise(grid.as_slice_mut().unwrap());
    let (first, last) = (line.first().copied(), line.last().copied());
    let (inner, none) = (line[..500].last().copied(), line[..0].last().copied());
    [first, last, inner, none, grid.last().copied()]
}

#[offload(data)]
pub(crate) fn main() {
    let mut seen = [None; 5];
    let counted = profile(|| seen = ends());
    assert_eq!(seen, [Some(1.0), Some(1000.0), Some(500.0), None, Some(999.0)]);
    let is_remote = !matches!(offload::device(), Device::Cpu | Device::Serial);
    assert_eq!(counted.bytes_to_host(), if is_remote { 32 } else { 0 });

    // The last entry of a list of slices leads to all of its own array.
    let mut cells = vec![0.0; 1000];
    let mut halves: Vec<&mut [f64]> = cells.chunks_mut(500).collect();
    raise(halves[1]);
    let sum: f64 = halves.last().unwrap().iter().sum();
    assert_eq!(sum, 124_750.0);
}
