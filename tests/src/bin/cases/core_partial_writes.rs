//! Elements that a loop does not write keep their host values, in C and in Fortran order.
use ndarray::{Array2, ShapeBuilder};
use offload::offload;

#[offload]
pub(crate) fn main() {
    let n = 1001;
    let mut even = vec![7; n];
    #[offload]
    for i in 0..(n + 1) / 2 {
        even[2 * i] = -1;
    }
    assert!((0..n).all(|i| even[i] == if i % 2 == 0 { -1 } else { 7 }));

    // The subscript spans the array, but the store is conditional.
    let mut some = vec![7; n];
    #[offload]
    for i in 0..n {
        if even[i] > 0 {
            some[i] = 3;
        }
    }
    assert!((0..n).all(|i| some[i] == if i % 2 == 0 { 7 } else { 3 }));

    // Every element is stored, but read first.
    let mut before = vec![0; n];
    #[offload]
    for i in 0..n {
        before[i] = some[i];
        some[i] = 0;
    }
    assert_eq!(before.iter().sum::<i32>(), 501 * 7 + 500 * 3);
    assert_eq!(some, vec![0; n]);

    for fortran in [false, true] {
        let src = Array2::from_shape_fn((37, 41).set_f(!fortran), |(r, c)| 100 * r + c);
        let mut dst = Array2::from_elem((37, 41).set_f(fortran), 7);
        // The first and last elements are stored, but not all between them.
        #[offload(collapse = 2)]
        for r in 0..37 {
            for c in r..r + 5 {
                dst[[r, c]] = src[[r, c]];
            }
        }
        for ((r, c), &v) in dst.indexed_iter() {
            assert_eq!(v, if r <= c && c < r + 5 { 100 * r + c } else { 7 });
        }
    }
}
