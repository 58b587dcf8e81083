//! The views and slices of a `Field`.

use ndarray::{Array2, Axis, NewAxis, ShapeBuilder, s};
use offload::{Device, Field, offload, with_device};
use offload_differential::agree;

fn numbers() -> Array2<f64> {
    Array2::from_shape_fn((7, 12).f(), |(i, j)| ((i * 12 + j) as f64).sin())
}

#[offload]
#[test]
fn views_in_heads_and_bodies() {
    agree(|| {
        let (from, mut to) = (Field::from(numbers()), Field::<f64, _>::zeros((7, 12)));
        #[offload]
        for ((i, j), x) in to.slice_mut(s![1..;2, ..;-3]).indexed_iter_mut() {
            *x = from.row(i).dot(&from.row(j)) + from.slice(s![i.., j]).sum();
        }
        #[offload]
        for (mut to, from) in to.lanes_mut(Axis(0)).into_iter().zip(from.columns()) {
            to.scaled_add(from.sum(), &from);
        }
        #[offload]
        for i in 0..7 {
            to.row_mut(i).mapv_inplace(|x| x * from.column(i).sum());
        }
        to.into_inner()
    });
}

#[offload]
#[test]
fn slices_are_copied_and_filled_on_the_device() {
    let mut expected = Array2::from_elem((7, 12), 1.0);
    let (mut from, mut to) = (Field::from(numbers()), Field::from(expected.clone()));
    expected.slice_mut(s![2..5, -4..]).assign(&(numbers() * 2.0).slice(s![..-1;-2, 1..9;2]));
    expected.slice_mut(s![0, 3..]).fill(9.0);
    with_device(Device::Emulated, || {
        #[offload]
        for x in from.iter_mut() {
            *x *= 2.0;
        }
        offload::copy(&mut to.slice_mut(s![2..5, -4..]), &from.slice(s![..-1;-2, 1..9;2]));
        offload::fill(&mut to.slice_mut(s![0, NewAxis, 1..]).slice_mut(s![.., 2..]), 9.0);
    });
    assert_eq!((from.downloads(), to.downloads()), (0, 0));
    assert_eq!(to.host(), expected);
}
