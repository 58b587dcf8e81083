//! Arrays that stay on a device with no clause, and those that cannot.

use super::{add, emulated, failure, in_process};
use crate::{offload, profile};

const LEN: usize = 1 << 14;
const BYTES: u64 = 8 * LEN as u64;

fn numbered() -> Vec<i64> {
    (0..LEN as i64).collect()
}

#[offload]
fn add_array(a: &mut [i64], b: &[i64]) {
    #[offload]
    for i in 0..a.len() {
        a[i] += b[i];
    }
}

#[offload(data)]
fn add_temporaries(a: &mut [i64]) {
    for _ in 0..5 {
        let mut temporary = vec![1; LEN];
        add(&mut temporary, 1);
        add_array(a, &temporary);
    }
}

#[test]
fn a_local_vec_that_only_loops_use_never_travels() {
    emulated(|| {
        let mut a = numbered();
        let counted = profile(|| add_temporaries(&mut a));
        assert_eq!((counted.bytes_to_device(), counted.bytes_to_host(), a[7]), (BYTES, BYTES, 17));
    });
}

#[offload(data)]
fn add_in_turn(arrays: &mut [Vec<i64>]) {
    for _ in 0..3 {
        for array in arrays.iter_mut() {
            add(array, 1);
        }
    }
}

#[test]
fn a_full_device_sends_home_what_is_only_kept() {
    let output = in_process(&[("OFFLOAD_EMULATED_MEMORY", "600000")], || {
        emulated(|| {
            let mut arrays = vec![numbered(); 8];
            let counted = profile(|| add_in_turn(&mut arrays[..2]));
            assert_eq!(counted.bytes_to_host(), 2 * BYTES);
            let counted = profile(|| add_in_turn(&mut arrays));
            assert!(counted.bytes_to_host() > 8 * BYTES);
            assert!(arrays.iter().map(|it| it[5]).eq([11, 11, 8, 8, 8, 8, 8, 8]));
            let mut large = vec![1; 8 * LEN];
            assert!(failure(|| add(&mut large, 1)).contains("`a` needs 1.0 MiB"));
        });
    });
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[offload(data)]
fn add_in_nested_closures(a: &mut [i64], step: fn(&mut [i64], i64)) {
    let mut steps = || (0..5).for_each(|_| step(&mut a[1..], 1));
    steps();
    steps();
}

#[test]
fn closures_and_function_pointers_move_nothing() {
    emulated(|| {
        let mut a = numbered();
        let counted = profile(|| add_in_nested_closures(&mut a, add));
        assert_eq!((counted.bytes_to_host(), a[7]), (BYTES - 8, 17));
    });
}

fn unmarked_step(a: &mut [i64]) {
    add(a, 1);
}

#[offload]
fn run_through_unmarked_code(a: &mut [i64]) {
    #[offload(data, copy(a))]
    for _ in 0..50 {
        unmarked_step(a);
    }
}

#[test]
fn an_unmarked_function_on_the_way_gets_one_warning() {
    let output = in_process(&[], || {
        let mut a = numbered();
        emulated(|| run_through_unmarked_code(&mut a));
        emulated(|| (0..50).for_each(|_| add_temporaries(&mut a)));
        assert_eq!(a[3], 553);
    });
    let printed = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && printed.matches("warning").count() == 1, "{printed}");
    assert!(printed.contains("`a` travels") && printed.contains("::unmarked_step` is not marked"));
}
