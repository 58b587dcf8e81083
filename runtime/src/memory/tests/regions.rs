//! Data regions and updates.

use crate::{
    Device, DeviceCopy,
    capture::{Capture, Collector, Described},
    context::Context,
    fill,
    memory::{Presence, Region},
    profile,
    queue::tests::{
        SITE, add, clauses, emulated, failure, host_array, is_present, on_mock, region,
    },
    update_device, update_host, with_device,
};
use offload_kernels_gen::types::{Enum, Scalar, Shape, Ty, Variant};
use std::{mem, thread};

#[test]
fn each_clause_moves_what_it_says() {
    emulated(|| {
        let [mut a, mut b, mut c, mut d] = [1, 2, 3, 4].map(|value| vec![value as i64; 4]);
        let counted = profile(|| {
            region!(Copy(a), CopyIn(b), CopyOut(c), Create(d) => {
                region!(Copy(b), CopyOut(a[1..]), Present(d) => {
                    [&a, &b, &c, &d].into_iter().for_each(|array| add(array, 10))
                });
                assert_eq!((a[1], b[0]), (1, 2));
            })
        });
        assert_eq!([a[1], b[0], c[0], d[0]], [11, 2, 10, 4]);
        assert_eq!((counted.bytes_to_device(), counted.bytes_to_host()), (64, 64));
        assert!(!is_present(&a));
    });
}

#[test]
fn an_array_may_stand_in_two_clauses_in_any_order() {
    emulated(|| {
        let mut a = vec![1i64; 4];
        region!(CopyOut(a), CopyIn(a) => add(&a, 1));
        assert_eq!(a, [2; 4]);
        region!(CopyIn(a[1..3]), CopyOut(a) => add(&a, 1));
        assert_eq!(a, [1, 3, 3, 1]);
        region!(Copy(a[..1]), CopyIn(a) => add(&a, 1));
        assert_eq!(a, [2, 3, 3, 1]);
    });
}

#[test]
fn updates_move_parts_and_change_the_version() {
    emulated(|| {
        let mut a = vec![0i64; 4];
        let version = |a: &Vec<i64>| match Context::current().lock().find(&host_array(a)) {
            Presence::Present(copy) => copy.version,
            _ => unreachable!(),
        };
        region!(Copy(a) => {
            add(&a, 1);
            let before = version(&a);
            update_host(&mut a[1..2]);
            assert_eq!((&a[..], version(&a)), (&[0, 1, 0, 0][..], before));
            a[3] = 7;
            update_device(&a[3..]);
            assert_ne!(version(&a), before);
        });
        assert_eq!(a, [1, 1, 1, 7]);
    });
}

#[test]
fn a_clause_applies_to_the_buffer_that_the_name_holds_at_the_end() {
    emulated(|| {
        let (mut a, mut b) = (vec![1i64; 4], vec![2i64; 6]);
        region!(Copy(a), Create(b) => {
            add(&b, 5);
            mem::swap(&mut a, &mut b);
        });
        assert_eq!((&a[..], &b[..]), (&[5; 6][..], &[1; 4][..]));

        region!(Copy(a) => {
            region!(Copy(b) => {
                add(&a, 10);
                add(&b, 20);
                mem::swap(&mut a, &mut b);
            });
            assert!(b == [15; 6] && is_present(&a) && !is_present(&b));
        });
        assert!(a == [21; 4] && !is_present(&a));

        region!(Copy(a), Copy(b) => region!(Present(a) => {
            add(&a, 1);
            mem::swap(&mut a, &mut b);
        }));
        assert!(a == [15; 6] && b == [22; 4]);
    });
}

#[test]
fn a_moved_or_resized_array_is_named_and_unmapped() {
    let changes: [fn(&mut Vec<Vec<i64>>); 5] = [
        |rows| rows[1] = vec![0; 4],
        |rows| rows[1].truncate(2),
        |rows| rows[1].push(0),
        |rows| rows[1].clear(),
        |rows| rows.push(vec![0]),
    ];
    for device in [Device::Emulated, Device::Cpu] {
        with_device(device, || {
            for (change, name) in changes.into_iter().zip(["[1]", "[1]", "[1]", "", "[2]"]) {
                let mut rows = vec![vec![0; 4], vec![0; 4]];
                let message = failure(|| region!(Copy(rows) => change(&mut rows)));
                assert!(
                    message.contains(&format!("model.rs:12: `rows{name}` has moved")),
                    "{message}"
                );
                assert!(!is_present(&rows[0]));
            }
        });
    }
}

#[test]
fn a_failed_entry_leaves_nothing_mapped() {
    for device in [Device::Emulated, Device::Cpu] {
        with_device(device, || {
            let (mut a, mut b) = (vec![0i64; 9], vec![0i64; 90]);
            let absent = failure(|| region!(Copy(b), Present(a) => ()));
            assert!(absent.contains("`a` is not present") && !is_present(&b));
            region!(Copy(a[2..6]) => {
                let partial = failure(|| region!(Copy(b), Copy(a[4..]) => ()));
                assert!(partial.contains("`a[4..]` is only partly present: it overlaps `a[2..6]`"));
                assert!(failure(|| update_host(&mut a)).contains("only partly present"));
                assert!(is_present(&a[3..5]) && !is_present(&b));
            });
        });
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
enum Cell {
    Wall = 1,
    Fluid(f32) = 200,
}

impl Described for Cell {
    fn ty() -> Ty {
        let variants = vec![
            Variant { name: "Wall", tag: 1, fields: Vec::new(), offsets: Vec::new() },
            Variant { name: "Fluid", tag: 200, fields: vec![("0", f32::ty())], offsets: vec![4] },
        ];
        let plain = Enum::plain("Cell", Scalar::U8, &[], offload_kernels_gen::ir::Impls::NONE);
        Ty::Enum(Enum { size: 8, align: 4, variants, ..plain }.into())
    }
}

// SAFETY: the description has the enum's layout, and the one leaf is its address.
unsafe impl Capture for Cell {
    const VALUE: bool = true;

    fn shape() -> Shape {
        Shape::Value(Self::ty())
    }

    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the caller's promise.
        unsafe { leaves.value(this) }
    }
}

impl DeviceCopy for Cell {}

#[test]
fn an_enum_without_a_zero_is_copied_and_filled_but_not_created() {
    for device in [Device::Emulated, Device::Cpu] {
        with_device(device, || {
            let mut cells = vec![Cell::Wall; 2];
            let message = failure(|| region!(CopyOut(cells) => ()));
            assert!(message.contains("`cells` as zeros, and zero is not a value of `Cell`"));
            region!(Copy(cells) => fill(&mut cells[1..], Cell::Fluid(0.5)));
            assert_eq!(cells, [Cell::Wall, Cell::Fluid(0.5)]);
        });
    }
}

#[test]
fn what_is_read_only_is_never_written_back() {
    emulated(|| {
        let shared = vec![1i64; 4];
        let mut pair = (vec![1i64; 4], &shared[..], 3.5);
        region!(Copy(pair) => {
            add(&pair.0, 1);
            add(&shared, 1);
            assert!(failure(|| update_host(&mut pair.1)).contains("shared reference"));
        });
        assert!(pair.0 == [2; 4] && shared == [1; 4]);
    });
}

#[test]
fn a_hidden_exit_panics_only_if_it_loses_results() {
    emulated(|| {
        let mut a = vec![0i64; 4];
        drop(Region::enter(&SITE, clauses!(Copy(a)), true, None, false));
        let message = failure(|| {
            let _region = Region::enter(&SITE, clauses!(Copy(a)), true, None, false);
            add(&a, 1);
        });
        assert!(message.contains("`a` could not be copied back") && !is_present(&a));
    });
}

#[test]
fn serial_and_disabled_regions_map_nothing() {
    let mut a = vec![0i64; 4];
    with_device(Device::Serial, || region!(Present(a) => assert!(!is_present(&a))));
    emulated(|| {
        let mut region = Region::enter(&SITE, clauses!(Copy(a)), false, None, false);
        assert!(!is_present(&a));
        region.exit(clauses!(Copy(a)));
    });
}

#[test]
fn regions_and_updates_follow_their_data() {
    emulated(|| {
        let (mut a, mut b) = (vec![0i64; 4], vec![0i64; 4]);
        region!(Copy(a) => with_device(Device::Cpu, || {
            let holder = |array| Context::current().holder(&host_array(array)).map(|it| it.device);
            assert_eq!((holder(&a), holder(&b)), (Some(Device::Emulated), None));
            region!(CopyIn(a), Copy(b) => [&a, &b].into_iter().for_each(|array| add(array, 1)));
            update_host(&mut a);
            assert!(a == [1; 4] && b == [1; 4]);
        }));
    });
}

#[test]
fn threads_share_one_array_and_own_parts_of_another() {
    let (shared, mut whole) = (vec![1i64; 50], vec![0i64; 200]);
    thread::scope(|scope| {
        for (amount, part) in (1..).zip(whole.chunks_mut(50)) {
            let mut shared = &shared;
            scope.spawn(move || {
                emulated(|| {
                    for _ in 0..200 {
                        region!(Copy(*part), CopyIn(shared) => add(part, amount));
                        update_device(shared);
                    }
                });
            });
        }
    });
    assert!((0..200).all(|at| whole[at] == 200 * (1 + at as i64 / 50)));
}

#[test]
fn a_nested_region_does_not_wait_and_memory_stays_flat() {
    on_mock(1 << 30, |mock| {
        let mut a = vec![0u8; 3000];
        for round in 0..100_000 {
            region!(Create(a[..1 + round % 3000]) => ());
        }
        region!(Create(a) => region!(Copy(a) => ()));
        let log = mock.log();
        assert_eq!((log.allocations, log.waits), (12, 0));
    });
}

#[test]
fn thousands_of_arrays_enter_one_region() {
    emulated(|| {
        let mut rows: Vec<_> = (0..5000).map(|row| vec![row as i64; row % 5]).collect();
        region!(Copy(rows) => {
            rows.iter().for_each(|row| add(row, 1));
            rows.reverse();
        });
        assert!(rows.iter().rev().zip(0..).all(|(row, at)| *row == vec![at as i64 + 1; at % 5]));
    });
}

#[test]
fn the_pool_is_emptied_before_memory_runs_out() {
    on_mock(1 << 20, |mock| {
        let (mut a, mut b) = (vec![0u8; 600 << 10], vec![0u8; 1000 << 10]);
        region!(Create(a) => ());
        region!(Create(b) => ());
        assert_eq!(mock.log().blocks.len(), 1);
        let message = failure(|| region!(Create(a), Create(b) => ()));
        assert!(message.contains("`a` needs 600.0 KiB"), "{message}");
        assert!(message.contains("1000.0 KiB for `b`, mapped at model.rs:12"), "{message}");
        assert!(Context::current().lock().table.is_empty());
    });
}
