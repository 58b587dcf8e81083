//! Data regions, updates, and what stays on a device without them.

use super::{add, emulated, failure, is_present, on_mock};
use crate::{
    Device, DeviceCopy, Profile, context::Context, fill, offload, profile, update_device,
    update_host, with_device,
};
use std::mem;

fn moved(profile: &Profile) -> (u64, u64) {
    (profile.bytes_to_device(), profile.bytes_to_host())
}

#[offload(data)]
mod marked {
    use super::*;

    #[test]
    fn clauses_say_when_an_upload_happens_and_change_no_result() {
        emulated(|| {
            let [mut a, mut b, mut c, mut d] =
                [1, 2, 3, 4].map(|first| Vec::from_iter(first..first + 4));
            let entry = profile(|| {
                #[offload(data, copy(a), copyin(b), copyout(c), create(d))]
                assert!(is_present(&a) && is_present(&d));
            });
            assert!(moved(&entry) == (64, 0) && !is_present(&a));
            #[offload(data, copy(a), copyin(b), copyout(c), create(d))]
            for array in [&mut a, &mut b, &mut c, &mut d] {
                add(&mut array[1..], 10);
            }
            assert_eq!([a, b, c, d].map(|it| it[0] + it[1]), [13, 15, 17, 19]);
        });
    }

    #[test]
    fn updates_move_only_what_is_stale() {
        emulated(|| {
            let mut a = vec![0i64; 4];
            #[offload(data, copy(a))]
            {
                add(&mut a, 1);
                assert_eq!(moved(&profile(|| update_device(&a))), (0, 0));
                assert_eq!(moved(&profile(|| update_host(&mut a[1..2]))), (0, 8));
                a[1] = 7;
                assert_eq!(moved(&profile(|| update_host(&mut a))), (0, 24));
                assert_eq!(moved(&profile(|| update_device(&a))), (8, 0));
            }
            assert_eq!(a, [1, 7, 1, 1]);
        });
    }

    #[test]
    fn a_swap_moves_nothing_and_only_the_result_comes_back() {
        emulated(|| {
            let mut a = Vec::from_iter(0..100);
            let counted = profile(|| {
                let mut b = vec![5i64; 200];
                for _ in 0..3 {
                    add(&mut a, 1);
                    add(&mut b, 10);
                    mem::swap(&mut a, &mut b);
                }
            });
            assert_eq!((a, moved(&counted)), (vec![26; 200], (800, 1600)));
        });
    }

    #[test]
    fn a_failed_entry_leaves_nothing_present() {
        for device in [Device::Emulated, Device::Cpu] {
            with_device(device, || {
                let (mut a, mut b) = (vec![0i64; 9], vec![0i64; 90]);
                let absent = failure(|| {
                    #[offload(data, copy(b), present(a))]
                    {}
                });
                assert!(absent.contains("`a` is not present") && !is_present(&b));
                #[offload(data, copy(a[2..6]))]
                let partial = failure(|| {
                    #[offload(data, copy(b), present(a[4..]))]
                    {}
                });
                assert!(partial.contains("`a[4..]` is only partly present: it overlaps `a[2..6]`"));
            });
        }
    }

    #[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
    #[repr(u8)]
    enum Cell {
        Wall = 1,
        Fluid(f32) = 200,
    }

    #[test]
    fn an_enum_without_a_zero_keeps_its_values_under_any_clause() {
        emulated(|| {
            let mut cells = vec![Cell::Wall; 2];
            #[offload(data, copyout(cells))]
            fill(&mut cells[1..], Cell::Fluid(0.5));
            assert_eq!(cells, [Cell::Wall, Cell::Fluid(0.5)]);
        });
    }

    #[test]
    fn serial_and_disabled_regions_make_nothing_present() {
        let mut a = vec![0i64; 4];
        with_device(Device::Serial, || {
            #[offload(data, present(a))]
            assert!(!is_present(&a));
        });
        emulated(|| {
            #[offload(data, if(false), copy(a))]
            assert!(!is_present(&a));
        });
    }

    #[test]
    fn a_loop_follows_a_region_and_takes_other_arrays_off_their_device() {
        emulated(|| {
            let (mut a, mut b) = (Vec::from_iter(0..4), Vec::from_iter(0..4));
            add(&mut b, 1);
            #[offload(data, copy(a))]
            with_device(Device::Cpu, || {
                assert_eq!(moved(&profile(|| add(&mut a, 1))), (0, 0));
                assert_eq!(moved(&profile(|| add(&mut b, 1))), (0, 32));
                assert_eq!(moved(&profile(|| update_host(&mut a))), (0, 32));
            });
            assert!(a == [1, 2, 3, 4] && b == [2, 3, 4, 5]);
        });
    }

    #[test]
    fn a_nested_region_does_not_wait_and_memory_stays_flat() {
        on_mock(1 << 30, |mock| {
            for round in 0..30_000 {
                let a = Vec::from([0u8; 3000]);
                #[offload(data, create(a[..1 + round % 3000]))]
                {
                    #[offload(data, copyin(a[..1]))]
                    {}
                }
            }
            let log = mock.log();
            assert_eq!((log.allocations, log.waits), (12, 0));
        });
    }

    #[test]
    fn thousands_of_arrays_enter_one_region() {
        emulated(|| {
            let mut rows: Vec<_> = (0..3000).map(|row| vec![row as i64; row % 5]).collect();
            #[offload(data, copy(rows))]
            {
                for row in &mut rows {
                    add(row, 1);
                }
                assert_eq!(moved(&profile(|| rows.reverse())), (0, 0));
            }
            assert!(
                rows.iter().rev().zip(0..).all(|(row, at)| *row == vec![at as i64 + 1; at % 5])
            );
        });
    }

    #[test]
    fn what_is_only_kept_makes_room_before_memory_runs_out() {
        on_mock(1 << 20, |mock| {
            let (a, b) = (vec![0u8; 600 << 10], vec![0u8; 1000 << 10]);
            #[offload(data, create(a))]
            {}
            #[offload(data, create(b))]
            {}
            assert_eq!(mock.log().blocks.len(), 1);
            let message = failure(|| {
                #[offload(data, create(a), create(b))]
                {}
            });
            assert!(message.contains("`a` needs 600.0 KiB"), "{message}");
            assert!(message.contains("1000.0 KiB for `b`, mapped at "), "{message}");
            assert!(Context::current().lock().present().is_empty());
        });
    }
}
