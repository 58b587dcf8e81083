//! Two kernels that alternate keep their order although each one's own launches are
//! independent, and an upload between two launches lands between them.
use ndarray::Array2;
use offload::offload;

#[offload]
pub(crate) fn main() {
    let (steps, n) = (250, 90);
    let mut u = Array2::from_shape_fn((steps + 1, n), |(_, i)| i as u64);
    let mut v = Array2::<u64>::zeros((steps, n));
    let back: Vec<usize> = (0..n).rev().collect();
    #[offload(data, copy(u), create(v), copyin(back))]
    for t in 0..steps {
        // The dependence passes through a subscript read from data.
        #[offload]
        for i in 0..n {
            v[[t, i]] = u[[t, back[i]]] + 1000;
        }
        #[offload]
        for i in 0..n {
            u[[t + 1, i]] = v[[t, i]] + 1;
        }
    }
    for ((t, i), &got) in u.indexed_iter() {
        assert_eq!(
            got as usize,
            1001 * t + if t % 2 == 0 { i } else { n - 1 - i }
        );
    }

    let mut gain = vec![0usize; 1];
    let mut rows = vec![0usize; steps * n];
    #[offload(data, copyin(gain), copy(rows))]
    for t in 0..steps {
        if t % 4 == 0 {
            gain[0] = t + 1;
            offload::update_device(&gain);
        }
        #[offload]
        for i in 0..n {
            rows[t * n + i] = gain[0] * i;
        }
    }
    assert!((0..steps * n).all(|k| rows[k] == (k / n / 4 * 4 + 1) * (k % n)));
}
