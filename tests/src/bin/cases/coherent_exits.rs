//! However a region ends, and whatever happens to a `Vec` in it, finished loops keep their results.
use offload::offload;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[offload]
fn count_up(a: &mut [u32]) {
    #[offload]
    for x in a.iter_mut() {
        *x += 1;
    }
}

#[offload]
fn until_it_fails(a: &mut [u32]) {
    #[offload(data, copy(a))]
    for step in 1.. {
        count_up(a);
        assert!(step < 5, "the host gives up");
    }
}

#[offload]
fn grow(a: &mut Vec<u32>) {
    #[offload(data, copy(a))]
    for _ in 0..3 {
        count_up(a);
        a.extend([0; 1000]);
    }
}

pub(crate) fn main() {
    let mut a = vec![0; 100];
    assert!(catch_unwind(AssertUnwindSafe(|| until_it_fails(&mut a))).is_err());
    assert_eq!(a, [5; 100]);

    grow(&mut a);
    assert_eq!(a, [vec![8; 100], vec![2; 1000], vec![1; 1000], vec![0; 1000]].concat());
}
