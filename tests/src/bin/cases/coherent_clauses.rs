//! No data clause changes a result: a wrong one costs time, or is refused aloud.
use offload::offload;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[offload]
fn add_to_even(a: &mut [i32], x: i32) {
    #[offload]
    for i in 0..a.len() / 2 {
        a[2 * i] += x;
    }
}

#[offload]
pub(crate) fn main() {
    let want = [8, 7].repeat(50);

    let mut a = vec![7; 100];
    #[offload(data, copyout(a))]
    add_to_even(&mut a, 1);
    assert_eq!(a, want, "copyout");

    let mut a = vec![7; 100];
    #[offload(copyout(a))]
    for i in 0..50 {
        a[2 * i] = 8;
    }
    assert_eq!(a, want, "copyout on a loop that writes a part");

    let mut a = vec![7; 100];
    #[offload(data, create(a))]
    add_to_even(&mut a, 1);
    assert_eq!(a, want, "create");

    // Bringing the results back is right, and so is a panic. Dropping them is not.
    let mut a = vec![7; 100];
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        #[offload(data, copyin(a))]
        add_to_even(&mut a, 1);
    }));
    assert!(outcome.is_err() || a == want, "copyin");
}
