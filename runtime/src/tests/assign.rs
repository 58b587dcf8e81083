//! `fill`, `copy` and `host_data`, against `ndarray`.

use super::{add, emulated, failure};
use crate::{
    Device, DeviceCopy,
    context::{Context, with_context},
    copy, driver, fill, host_data, offload, profile, with_device,
};
use ndarray::{Array2, Array3, ShapeBuilder, s};
use std::fmt::Debug;

#[offload]
fn fills<T: DeviceCopy + PartialEq + Debug>(old: T, new: T) {
    let parts = [
        s![.., .., ..],
        s![1..3, ..;2, ..;-3],
        s![.., 2..3, ..],
        s![3..4, 1..2, 4..5],
        s![0..0, .., ..],
    ];
    for (part, device) in
        parts.iter().flat_map(|part| [(part, Device::Emulated), (part, Device::Cpu)])
    {
        let mut got = Array3::from_elem((4, 5, 7), old);
        let mut want = got.clone();
        want.slice_mut(part).fill(new);
        with_device(device, || {
            #[offload(data, copy(got))]
            fill(&mut got.slice_mut(part), new);
        });
        assert_eq!(got, want);
    }
}

#[test]
fn fill_takes_any_strides_and_element() {
    fills(1u8, 200);
    fills(1i16, -2);
    fills(1.0f64, -0.5);
    fills([1u8; 3], [2, 3, 4]);
    fills((1u8, 2u32), (3, 4));
    fills([0u16; 31], std::array::from_fn(|at| at as u16));
    fills([0u64; 20], std::array::from_fn(|at| at as u64));
}

#[test]
fn an_assignment_is_done_where_the_data_is() {
    emulated(assign_in_a_region);
}

#[offload(data)]
fn assign_in_a_region() {
    let (mut long, mut other) = (vec![0u32; 100_003], vec![0u32; 100_003]);
    fill(&mut long, 7);
    assert!(long.iter().all(|&value| value == 7));
    #[offload(data, copy(long))]
    let counted = profile(|| {
        fill(&mut long[1..], 9);
        long[2..].fill(8);
        other.copy_from_slice(&long);
        long[3..5].copy_from_slice(&other[..2]);
    });
    // Only `other` comes back, as the profile ends.
    assert_eq!(
        (counted.bytes_to_device(), counted.bytes_to_host(), counted.launches()),
        (0, 400_012, 4)
    );
    assert!(long[..6] == [7, 9, 8, 7, 9, 8] && other[..6] == [7, 9, 8, 8, 8, 8]);
}

#[test]
#[offload(data)]
fn copy_works_between_any_two_places() {
    let second = Context::private(Box::leak(driver::emulated().unwrap()));
    let places = [Device::Serial, Device::Emulated].map(Context::of).into_iter().chain([second]);
    for (target, source) in places.clone().flat_map(|a| places.clone().map(move |b| (a, b))) {
        let mut from = Array2::from_shape_fn((6, 9), |(r, c)| (10 * r + c) as i64);
        let mut to = Array2::from_elem((7, 5).f(), -2);
        let mut want = &to + 1;
        want.slice_mut(s![1..;-1, ..]).assign(&(&from.slice(s![.., ..;2]) + 1));
        with_context(source, || add(from.as_slice_mut().unwrap(), 1));
        with_context(target, || {
            add(to.as_slice_memory_order_mut().unwrap(), 1);
            copy(&mut to.slice_mut(s![1..;-1, ..]), &from.slice(s![.., ..;2]));
        });
        assert_eq!(to, want);
    }
}

#[test]
fn copy_checks_everything_before_it_writes() {
    let mut to = vec![vec![0; 2], vec![0; 3]];
    let message = failure(|| copy(&mut to, &vec![vec![1; 2], vec![1; 4]]));
    assert!(message.contains("[4] of `i32` to an array [3] of `i32`") && to[0] == [0; 2]);
    assert!(failure(|| copy(&mut to[0], &[1u32; 2])).contains("`u32`"));
    assert!(failure(|| copy(&mut &to[0][..], &[1; 2])).contains("shared reference"));
}

#[test]
#[offload(data)]
fn host_data_is_ordered_between_loops() {
    emulated(|| {
        let mut parent = Array2::<i64>::zeros((5, 3));
        // SAFETY: the host can reach the memory of `emulated`, and it has five elements.
        let scale = |data: crate::RawArray<i64>| unsafe {
            *data.as_ptr().offset(4 * data.strides()[0]) *= 10
        };
        add(parent.as_slice_mut().unwrap(), 2);
        host_data(&mut parent.column_mut(1), scale);
        add(parent.as_slice_mut().unwrap(), 1);
        assert_eq!(parent.column(1).to_vec(), [3, 3, 3, 3, 21]);
        // An array that no marked code keeps goes there and back.
        let unmarked = |column| host_data(column, scale);
        std::hint::black_box(unmarked)(&mut parent.column_mut(2));
        assert_eq!(parent.row(4).to_vec(), [3, 21, 30]);
    });
}

#[test]
fn nvrtc_compiles_the_kernel() {
    match driver::compile_with_nvrtc(&offload_kernels_gen::emit::assigning_kernel("assign"), false)
    {
        Err(driver::NvrtcError::Missing(why)) if std::env::var_os("CI").is_none() => {
            eprintln!("skipped: {why}");
        }
        cubin => assert!(cubin.unwrap().starts_with(b"\x7fELF")),
    }
}
