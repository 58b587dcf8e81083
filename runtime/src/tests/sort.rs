//! `sort`, `sort_by_key` and `argsort`, against the standard library's stable sort.

use super::{add, emulated, failure};
use crate::{
    Device, DeviceCopy, Field, SortKey, argsort, driver, offload, profile, sort, sort_by_key,
    with_device,
};
use ndarray::{Array2, s};
use offload_kernels_gen::{emit::RadixSort, types::Scalar};
use std::{cmp::Ordering, fmt::Debug, iter::repeat_with};

const DEVICES: [Device; 3] = [Device::Serial, Device::Cpu, Device::Emulated];

fn random(len: usize, mask: u64) -> impl Iterator<Item = u64> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    repeat_with(move || random.u64(..) & mask).take(len)
}

fn stable_order<K>(keys: &[K], compare: impl Fn(&K, &K) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..keys.len());
    order.sort_by(|&a, &b| compare(&keys[a], &keys[b]));
    order
}

fn sorts_pairs<K: SortKey, V: DeviceCopy + PartialEq + Debug>(
    devices: &[Device],
    keys: Vec<K>,
    compare: fn(&K, &K) -> Ordering,
    value: impl Fn(usize) -> V,
) {
    let order = stable_order(&keys, compare);
    for &device in devices {
        let (mut sorted, mut values) = (keys.clone(), Vec::from_iter((0..keys.len()).map(&value)));
        with_device(device, || sort_by_key(&mut sorted, &mut values));
        let is_right = |(at, &from): (usize, &usize)| {
            compare(&sorted[at], &keys[from]).is_eq() && values[at] == value(from)
        };
        assert!(order.iter().enumerate().all(is_right), "{} keys on {device:?}", keys.len());
    }
}

#[test]
fn pairs_keep_their_order_across_tiles_and_whichever_bytes_differ() {
    let tile = (1..)
        .find(|&pairs| RadixSort::new(Scalar::U32, 4, 0, u32::MAX).tiles(pairs + 1) == 2)
        .unwrap();
    let masks = [0, 0x700, 0x300_0001, 0xff_ffff, u64::MAX];
    let short = [0, 1, 2, 33, 300].into_iter().flat_map(|len| masks.map(|mask| (len, mask)));
    for (len, mask) in short.chain([(tile, 0xff00), (2 * tile + 45, 0x8000_00ff)]) {
        let keys = random(len, mask).map(|key| key as u32).collect();
        sorts_pairs(&DEVICES, keys, u32::cmp, |at| at as u32);
    }
}

#[test]
fn cores_share_a_long_sort() {
    let keys = random(70_001, 0x8000_0000_0003_00ff).map(|key| key as i64).collect();
    let pool = rayon_core::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    pool.install(|| sorts_pairs(&[Device::Cpu], keys, i64::cmp, |at| [at; 3]));
}

#[test]
fn keys_of_any_sign_move_values_of_any_size() {
    let special = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 5e-324];
    let floats = || random(260, u64::MAX).map(f64::from_bits).chain(special.repeat(2));
    sorts_pairs(&DEVICES, floats().collect(), f64::total_cmp, |at| at as u64);
    let narrow = random(260, u64::MAX).map(|it| f32::from_bits(it as u32));
    let narrow = narrow.chain(special.map(|it| it as f32)).collect();
    sorts_pairs(&DEVICES, narrow, f32::total_cmp, |_| [0u8; 0]);
    let bytes = || random(300, u64::MAX).map(|key| key as i8).collect();
    sorts_pairs(&DEVICES, bytes(), i8::cmp, |at| at as u16);
    sorts_pairs(&DEVICES, bytes(), i8::cmp, |at| [at as u8, 1, 2]);
    sorts_pairs(&DEVICES, bytes(), i8::cmp, |at| (at as u8, [at as f64; 4]));
}

#[test]
fn argsort_leaves_the_keys() {
    for (mask, device) in
        [0, 0x30, 0x101, 0x1_0101].into_iter().flat_map(|it| DEVICES.map(|on| (it, on)))
    {
        let keys = Vec::from_iter(random(300, mask).map(|key| key as u32));
        let (field, mut order) = (Field::from(keys.clone()), vec![7u32; 300]);
        with_device(device, || argsort(&field, &mut order));
        assert!(order.iter().map(|&at| at as usize).eq(stable_order(&keys, u32::cmp)));
        assert!(field.iter().eq(&keys));
    }
}

#[test]
#[offload(data)]
fn columns_of_one_array_are_sorted_in_either_direction() {
    for device in DEVICES {
        let mut table = Array2::from_shape_fn((5, 3), |(row, column)| {
            ([3, 1, 4, 1, 2][row] * 10 + column * row) as u32
        });
        with_device(device, || {
            let (mut keys, mut values) = table.multi_slice_mut((s![..;-1, 0], s![..;-1, 2]));
            sort_by_key(&mut keys, &mut values);
        });
        let rows = [[40, 30, 44], [30, 11, 30], [20, 42, 28], [10, 13, 12], [10, 24, 16]];
        assert_eq!(table, ndarray::arr2(&rows), "{device:?}");
    }
}

#[test]
#[offload(data)]
fn arrays_stay_on_the_device() {
    emulated(|| {
        let (mut keys, mut order) = (Vec::from_iter((0..500i64).rev()), Vec::from_iter(0..500i64));
        let counted = profile(|| {
            add(&mut keys, 1);
            argsort(&keys, &mut order);
            let (low, high) = keys.split_at_mut(250);
            sort_by_key(low, high);
            add(&mut order, 1);
            add(&mut keys, 1);
        });
        assert_eq!((counted.bytes_to_device(), counted.bytes_to_host()), (4000, 8000));
        assert!(order.iter().copied().eq((1..=500).rev()));
        assert!(keys.iter().copied().eq((252..502).chain(2..252)));
    });
}

#[test]
fn unsuitable_arrays_are_refused_and_left_alone() {
    let mut keys = vec![2u32, 1];
    assert!(failure(|| sort_by_key(&mut keys, &mut [0; 3])).contains("2 keys and an array of 3"));
    assert!(failure(|| argsort(&keys, &mut [0u32; 1])).contains("2 keys and an array of 1"));
    assert!(failure(|| sort(&mut &keys[..])).contains("shared reference"));
    assert!(failure(|| sort(&mut Array2::<u8>::zeros((2, 3)))).contains("the shape [2, 3]"));
    assert_eq!(keys, [2, 1]);
}

#[test]
fn a_sort_without_room_loses_nothing() {
    let output = super::in_process(&[("OFFLOAD_EMULATED_MEMORY", "10000")], || {
        let (keys, mut order) = (vec![1u32; 1000], Vec::from_iter((0..1000u32).rev()));
        let message = failure(|| emulated(|| argsort(&keys, &mut order)));
        assert!(
            message.contains("the workspace of a sort") && order.into_iter().eq((0..1000).rev())
        );
    });
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn nvrtc_compiles_the_kernels() {
    let huge = RadixSort::new(Scalar::F64, 8, 1 << 30, 96 << 10);
    let texts = [
        RadixSort::new(Scalar::I16, 0, 1, u32::MAX).sweeping_kernel("sweep"),
        huge.sweeping_kernel("sweep"),
        huge.counting_kernel("count"),
        huge.permuting_kernel("permute", 2),
    ];
    for text in texts {
        match driver::compile_with_oldest_and_newest(&text) {
            Err(driver::NvrtcError::Missing(why)) if std::env::var_os("CI").is_none() => {
                return eprintln!("skipped: {why}");
            }
            outcome => outcome.unwrap(),
        }
    }
}
