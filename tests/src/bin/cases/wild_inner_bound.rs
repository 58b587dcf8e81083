//! In a collapsed nest, an inner range that no index decides can come from a host method.
use offload::offload;
use std::ops::Range;

struct Patch {
    name: String,
    n: usize,
    cells: ndarray::Array2<f64>,
}

#[offload]
impl Patch {
    fn interior(&self) -> Range<usize> {
        1..self.n - 1
    }

    fn heat(&mut self) {
        #[offload(collapse = 2)]
        for row in self.interior() {
            for column in self.interior() {
                self.cells[[row, column]] += 1.0;
            }
        }
    }
}

pub(crate) fn main() {
    let mut patch = Patch { name: "left".into(), n: 4, cells: ndarray::Array2::zeros((4, 4)) };
    patch.heat();
    assert_eq!(patch.cells.sum(), 4.0, "in {}", patch.name);
}
