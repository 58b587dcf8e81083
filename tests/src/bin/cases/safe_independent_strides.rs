//! Loops whose accesses interleave without meeting are accepted: pairs, red-black sweeps
//! and a reversal in place.
use ndarray::Array2;
use offload::offload;

#[offload]
pub(crate) fn main() {
    let n = 200;
    let mut a: Vec<usize> = (0..n).collect();
    #[offload]
    for i in 0..n / 2 {
        let kept = a[2 * i];
        a[2 * i] = a[2 * i + 1];
        a[2 * i + 1] = kept;
    }
    #[offload]
    for i in 0..n / 2 {
        let kept = a[i];
        a[i] = a[n - 1 - i];
        a[n - 1 - i] = kept;
    }
    assert!((0..n).all(|i| a[i] == (n - 1 - i) ^ 1));

    let mut line = a.clone();
    for colour in 0..2 {
        #[offload]
        for i in (1 + colour..n - 1).step_by(2) {
            line[i] = line[i - 1] + line[i + 1];
        }
        for i in (1..n - 1).filter(|i| i % 2 != colour) {
            a[i] = a[i - 1] + a[i + 1];
        }
    }
    assert_eq!(line, a);

    // A checkerboard as four lattices: the first two are red and the others black.
    let (h, w) = (23, 38);
    let mut u = Array2::from_shape_fn((h, w), |(r, c)| (r * 31 + c * c) % 17);
    let mut want = u.clone();
    for (top, left) in [(1, 1), (2, 2), (1, 2), (2, 1)] {
        #[offload(collapse = 2)]
        for r in (top..h - 1).step_by(2) {
            for c in (left..w - 1).step_by(2) {
                u[[r, c]] = u[[r - 1, c]] + u[[r + 1, c]] + u[[r, c - 1]] + u[[r, c + 1]];
            }
        }
    }
    for colour in 0..2 {
        let cells = (1..h - 1).flat_map(|r| (1..w - 1).map(move |c| (r, c)));
        for (r, c) in cells.filter(|(r, c)| (r + c) % 2 == colour) {
            let upright = want[[r - 1, c]] + want[[r + 1, c]];
            want[[r, c]] = upright + want[[r, c - 1]] + want[[r, c + 1]];
        }
    }
    assert_eq!(u, want);
}
