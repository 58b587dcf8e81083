//! Overlap that rests on run-time values panics before anything is written, even just after
//! the same loop passed its proof with other values.
use offload::{Device, offload};
use std::panic::{AssertUnwindSafe, catch_unwind};

#[offload]
fn rows(a: &mut [usize], log: &mut [usize], pitch: usize, width: usize) {
    #[offload]
    for j in 0..10 {
        log[j] += 1;
        for i in 0..width {
            a[j * pitch + i] += 1;
        }
    }
}

#[offload]
fn copy_within(a: &mut [usize], from: usize, to: usize, n: usize) {
    #[offload]
    for i in 0..n {
        a[to + i] = a[from + i];
    }
}

fn refused(run: impl FnOnce()) -> bool {
    catch_unwind(AssertUnwindSafe(|| (run(), offload::wait()))).is_err()
}

pub(crate) fn main() {
    let (mut a, mut log) = (vec![0; 100], vec![0; 10]);
    rows(&mut a, &mut log, 8, 8);
    if offload::device() != Device::Serial {
        assert!(refused(|| rows(&mut a, &mut log, 8, 9)));
        assert!(refused(|| rows(&mut a, &mut log, 0, 1)));
    }
    rows(&mut a, &mut log, 8, 8);
    assert!((0..100).all(|k| a[k] == if k < 80 { 2 } else { 0 }));
    assert_eq!(log, [2; 10]);

    let mut b: Vec<usize> = (0..100).collect();
    copy_within(&mut b, 0, 40, 40);
    if offload::device() != Device::Serial {
        assert!(refused(|| copy_within(&mut b, 0, 40, 41)));
        assert!(refused(|| copy_within(&mut b, 1, 0, 40)));
    }
    copy_within(&mut b, 30, 30, 60);
    assert!((0..100).all(|k| b[k] == if k < 80 { k % 40 } else { k }));
}
