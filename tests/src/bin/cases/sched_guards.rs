//! A guard on a loop's own index keeps its meaning when it becomes a bound of that loop.
use offload::{Device, offload};

macro_rules! agree {
    ($(|$col:ident, $row:ident, $x:ident, $n:ident| $head:expr => $body:block)*) => {$({
        #[offload]
        fn mark($x: &mut [[i32; 300]], $n: i32) {
            #[offload(collapse = 2)]
            for $col in 0..$n {
                for $row in $head $body
            }
        }
        for n in [0, 1, 9, 300] {
            let (mut got, mut want) = (vec![[0; 300]; 300], vec![[0; 300]; 300]);
            mark(&mut got, n);
            offload::with_device(Device::Serial, || mark(&mut want, n));
            assert!(got == want, "{} with n = {n}", stringify!($body));
        }
    })*};
}

/// A `serial` block runs however long it is.
#[offload]
fn running_sums(a: &mut [u64]) {
    #[offload(serial)]
    {
        for i in 1..a.len() {
            a[i] += a[i - 1];
        }
    }
}

pub(crate) fn main() {
    agree! {
        |col, row, x, n| 0..n => { if row <= col { x[col as usize][row as usize] += row + 1; } }
        |col, row, x, n| -5..=n => { if col < row && row < n { x[col as usize][row as usize] += 2; } }
        |col, row, x, n| -5..n => { if row < 0 || col > row { continue; } x[col as usize][row as usize] += 3; }
        |col, row, x, n| 0..n => { if row >= col || row < 3 { x[col as usize][row as usize] += 4; } }
        |col, row, x, n| 0..n => { if row > 2 && col >= row { continue; } x[col as usize][row as usize] += 5; }
        |col, row, x, n| 0..n => { if false && row < col { x[col as usize][row as usize] += 6; } }
    }
    let mut a = vec![1; 200_000];
    running_sums(&mut a);
    assert!(a.into_iter().eq(1..=200_000));
}
