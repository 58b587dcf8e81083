//! `fill`, `copy` and `host_data`, against `ndarray`.

use crate::{
    Device, DeviceCopy,
    context::Context,
    copy,
    device::with_context,
    driver, fill, host_data,
    memory::Region,
    profile,
    queue::tests::{SITE, add, clauses, emulated, failure, region},
    with_device,
};
use ndarray::{Array2, Array3, ShapeBuilder, s};
use std::fmt::Debug;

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
        with_device(device, || region!(Copy(got) => fill(&mut got.slice_mut(part), new)));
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
fn fill_is_done_where_the_data_is() {
    emulated(|| {
        let mut long = vec![0u32; 100_003];
        fill(&mut long, 7);
        assert!(long.iter().all(|&value| value == 7));
        region!(Copy(long) => {
            let counted = profile(|| fill(&mut &mut long[1..], 9));
            assert_eq!((long[1], counted.bytes_to_device(), counted.launches()), (7, 0, 1));
        });
        assert!(long[0] == 7 && long[1..].iter().all(|&value| value == 9));
    });
}

#[test]
fn copy_works_between_any_two_places() {
    let second = Context::private(Box::leak(driver::emulated().unwrap()));
    let places = [Device::Serial, Device::Emulated].map(Context::of).into_iter().chain([second]);
    for (target, source) in places.clone().flat_map(|a| places.clone().map(move |b| (a, b))) {
        let mut from = Array2::from_shape_fn((6, 9), |(r, c)| (10 * r + c) as i16);
        let mut to = Array2::from_elem((7, 5).f(), -1);
        let mut want = to.clone();
        want.slice_mut(s![1..;-1, ..]).assign(&from.slice(s![.., ..;2]));
        let mut outer =
            with_context(target, || Region::enter(&SITE, clauses!(Copy(to)), true, None, false));
        let mut inner = with_context(source, || {
            Region::enter(&SITE, clauses!(CopyIn(from)), true, None, false)
        });
        if source.driver.is_some() {
            from.fill(0);
        }
        with_device(Device::Cpu, || {
            copy(&mut to.slice_mut(s![1..;-1, ..]), &from.slice(s![.., ..;2]))
        });
        inner.exit(clauses!(CopyIn(from)));
        outer.exit(clauses!(Copy(to)));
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
fn interleaved_views_move_apart() {
    emulated(|| {
        let mut parent = Array2::<i64>::zeros((5, 3));
        let (mut left, mut middle, mut right) =
            parent.multi_slice_mut((s![.., 0], s![.., 1], s![..;-1, 2]));
        region!(Copy(left), Copy(right) => {
            add(&left, 1);
            add(&right.slice(s![..;2]), 3);
            fill(&mut middle, 2);
        });
        assert_eq!(parent.row(0).to_vec(), [1, 2, 3]);
        assert_eq!(parent.row(1).to_vec(), [1, 2, 0]);
    });
}

#[test]
fn host_data_is_ordered_between_loops() {
    emulated(|| {
        let mut parent = Array2::<i64>::zeros((5, 3));
        let mut column = parent.column_mut(1);
        assert!(failure(|| host_data(&mut column, |_| ())).contains("not present"));
        region!(Copy(column) => {
            add(&column, 2);
            host_data(&mut column, |data| {
                assert_eq!((data.len(), data.strides()), (5, &[1][..]));
                // SAFETY: the host can reach the memory of `emulated`, and it has five elements.
                unsafe { *data.as_ptr().add(4) *= 10 };
            });
            add(&column, 1);
        });
        assert_eq!(column.to_vec(), [3, 3, 3, 3, 21]);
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
