//! A subscript or a division that a guard keeps from running must not panic,
//! although it would fail somewhere in the loop's range.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let n = 300;
    let x: Vec<usize> = (0..n).map(|i| i % 5).collect();
    let (stub, nothing) = (vec![9usize; 1], Vec::<usize>::new());
    let (use_stub, zero) = (x[0] > 0, x[0]);
    let mut out = vec![[0usize; 6]; n];
    #[offload]
    for i in 0..n {
        let rising = i > 0 && x[i - 1] < x[i];
        let peak = i + 1 == n || x[i + 1] < x[i];
        let mut back = i;
        while back > 0 && x[back - 1] < x[back] {
            back -= 1;
        }
        let unused = if use_stub {
            stub[i] + nothing[0] + n / zero
        } else {
            0
        };
        let share = if x[i] != 0 { 12 / x[i] } else { 99 };
        let mut ahead = 0;
        for k in 0..1000 {
            if i + k >= n {
                break;
            }
            ahead += x[i + k];
        }
        for k in 0..zero {
            ahead += nothing[i + k];
        }
        out[i] = [rising as usize, peak as usize, back, unused, share, ahead];
    }
    for i in 0..n {
        let (v, ahead) = (i % 5, x[i..].iter().sum());
        let share = [99, 12, 6, 4, 3][v];
        assert_eq!(
            out[i],
            [(v > 0) as usize, (v == 4) as usize, i - v, 0, share, ahead]
        );
    }

    // The range is padded beyond the array, and a `continue` guards the store.
    let mut y = vec![0; n];
    #[offload]
    for i in 0..512 {
        if i >= n {
            continue;
        }
        y[i] = x[i] + 1;
    }
    assert!((0..n).all(|i| y[i] == i % 5 + 1));
}
