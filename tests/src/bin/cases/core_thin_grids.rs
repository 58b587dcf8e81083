//! Every cell of a long, thin space is visited exactly once, wherever the long axis stands.
use ndarray::{Array2, Array3, Array4};
use offload::offload;

#[offload]
pub(crate) fn main() {
    for (p, q) in [(2, 1 << 20), (1 << 20, 2)] {
        let mut a = Array2::<u8>::zeros((p, q));
        #[offload(collapse = 2)]
        for i in 0..p {
            for j in 0..q {
                a[[i, j]] += 1;
            }
        }
        assert!(a.iter().all(|&v| v == 1), "{p} x {q}");
    }
    let long = 270_001;
    for (p, q, r) in [(long, 2, 3), (3, long, 2), (2, 3, long)] {
        let mut a = Array3::<u8>::zeros((p, q, r));
        #[offload(collapse = 3)]
        for i in 0..p {
            for j in 0..q {
                for k in 0..r {
                    a[[i, j, k]] += 1;
                }
            }
        }
        assert!(a.iter().all(|&v| v == 1), "{p} x {q} x {r}");
    }
    for axis in 0..4 {
        let mut shape = [2, 3, 1, 2];
        shape[axis] = 70_001;
        let [p, q, r, s] = shape;
        let mut a = Array4::<u8>::zeros(shape);
        #[offload(collapse = 4)]
        for i in 0..p {
            for j in 0..q {
                for k in 0..r {
                    for l in 0..s {
                        a[[i, j, k, l]] += 1;
                    }
                }
            }
        }
        assert!(a.iter().all(|&v| v == 1), "{shape:?}");
    }
}
