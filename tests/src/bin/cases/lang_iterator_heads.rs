//! Iterator heads visit what `std` visits: `zip` stops at the shorter side, `chunks` keeps
//! a short tail, `chunks_exact` leaves it alone, and `rev` and `step_by` do not commute.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let x: Vec<i32> = (0..10).map(|v| v * v).collect();
    let mut a = vec![-1; 12];
    #[offload]
    for (i, (to, &from)) in a.iter_mut().zip(x.iter()).enumerate() {
        *to = from + i as i32;
    }
    assert_eq!(a, [0, 2, 6, 12, 20, 30, 42, 56, 72, 90, -1, -1]);

    let mut sums = vec![-1; 4];
    #[offload]
    for (sum, chunk) in sums.iter_mut().zip(x.chunks(4)) {
        *sum = chunk.iter().sum::<i32>() * 10 + chunk.len() as i32;
    }
    assert_eq!(sums, [144, 1264, 1452, -1]);

    let mut b = vec![-1; 11];
    #[offload]
    for (c, chunk) in b.chunks_exact_mut(3).enumerate() {
        chunk[0] = c as i32;
        chunk[2] = 7;
    }
    #[offload]
    for chunk in b.chunks_mut(4) {
        let last = chunk.len() - 1;
        chunk[last] += 100;
    }
    assert_eq!(b, [0, -1, 7, 101, -1, 7, 2, 99, 7, -1, 99]);

    for (len, want) in [(2, [0; 5]), (6, [4, 8, 12, 16, 0])] {
        let (part, mut slope) = (&x[..len], [0; 5]);
        #[offload]
        for (i, w) in part.windows(3).enumerate() {
            slope[i] = w[2] - w[0];
        }
        assert_eq!(slope, want);
    }

    let mut marks = vec![0; 9];
    #[offload]
    for i in (1..9).step_by(3).rev() {
        marks[i] += 1;
    }
    #[offload]
    for i in (1..9).rev().step_by(3) {
        marks[i] += 10;
    }
    assert_eq!(marks, [0, 1, 10, 0, 1, 10, 0, 1, 10]);
}
