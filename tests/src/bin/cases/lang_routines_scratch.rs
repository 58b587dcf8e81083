//! Scratch of run-time length is private to an iteration and fresh in each, a table from outside
//! is shared, and routines keep apart by module, change their parameters and return early.
use ndarray::Array3;
use offload::offload;

mod rising {
    #[offload::offload(routine)]
    pub(super) fn apply(column: &mut [u64], mut seed: u64) {
        for k in 0..column.len() {
            column[k] += seed;
            seed += 1;
        }
    }
}

mod falling {
    #[offload::offload(routine)]
    pub(super) fn apply(column: &[u64], stop: u64) -> u64 {
        let mut total = 0;
        for k in (0..column.len()).rev() {
            if column[k] == stop {
                return total;
            }
            total += column[k];
        }
        total + 1
    }
}

use falling::apply as total_above;

#[offload]
pub(crate) fn main() {
    let (p, q, r) = (5, 19, 37);
    let table = [10u64, 20];
    for depth in [1usize, 7, 130, 3] {
        let mut out = Array3::<u64>::zeros((p, q, r));
        #[offload(collapse = 3)]
        for i in 0..p {
            for j in 0..q {
                for k in 0..r {
                    let seed = ((i * q + j) * r + k) as u64 * 1000;
                    let mut first = vec![0u64; depth];
                    let mut second = vec![2u64; depth + 1];
                    rising::apply(&mut first, seed);
                    rising::apply(&mut second[1..], 5);
                    out[[i, j, k]] = total_above(&first, seed) + second[depth] + table[k % 2];
                }
            }
        }
        let d = depth as u64;
        for (flat, &v) in out.iter().enumerate() {
            let above: u64 = (1..d).map(|k| flat as u64 * 1000 + k).sum();
            assert_eq!(v, above + 6 + d + table[flat % r % 2]);
        }
    }
}
