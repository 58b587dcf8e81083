//! A `Field` stands in for a solver's `Array2`: `indexed_iter` as a head, and `slice` to copy the interior.
use ndarray::s;
use offload::{Field, offload};

#[offload]
pub(crate) fn main() {
    let (mut old, mut new) = (Field::<f64, _>::zeros((4, 4)), Field::<f64, _>::zeros((4, 4)));
    #[offload]
    for ((row, column), x) in new.indexed_iter_mut() {
        *x = (row + column) as f64;
    }
    offload::copy(&mut old.slice_mut(s![1..3, 1..3]), &new.slice(s![1..3, 1..3]));
    assert_eq!(old.host().sum(), 12.0);
}
