//! Fields against a plain model, on `emulated`, and on the first GPU if there is one.

use super::Field;
use crate::{
    Device,
    context::{Context, with_context},
    data::{copy, fill, host_data, update_device, update_host},
    driver::{self, Command, Source},
    memory::Access,
    offload, profile,
};
use fastrand::Rng;
use ndarray::{Array, Array1, Array2, Array3, Axis, Dimension, Ix1, Ix2, ShapeBuilder, s};
use std::{mem, sync::OnceLock, thread};

fn on_each_device(test: impl Fn()) {
    let gpu = Context::open(Device::Cuda(0)).ok();
    for context in [Context::of(Device::Emulated)].into_iter().chain(gpu) {
        with_context(context, &test);
    }
}

/// A second device, with memory of its own.
fn other_device() -> &'static Context {
    static OTHER: OnceLock<&'static Context> = OnceLock::new();
    OTHER.get_or_init(|| Context::private(Box::leak(driver::emulated().unwrap())))
}

/// Does what a launch of `field = scale * field + shift` does, and gives up no lock in between.
fn launch<D: Dimension, S>(field: &Field<f64, D, S>, access: Access, scale: f64, shift: f64) {
    let (context, array) = (Context::current(), &field.state.array);
    let driver = context.driver.unwrap();
    static KERNELS: [OnceLock<driver::Function>; 64] = [const { OnceLock::new() }; 64];
    let (name, text, parameters) =
        ("affine", include_str!("../driver/fixtures/kernels.cu"), &[0, 1, 3]);
    let source = Source {
        name,
        text,
        parameters,
        fast_math: false,
        cooperative: false,
        starts_early: false,
        shared_bytes: 0,
    };
    let function = *KERNELS[context.index].get_or_init(|| driver.compile(&source).unwrap());
    if access != Access::Write {
        field.state.approach(context);
    }
    let mut state = context.lock();
    let copy = field.state.on_device(state.memory(), access, None);
    let stream =
        state.memory().queue.stream_for(&[copy.touch(array, access != Access::Read)], None);
    for index in ndarray::indices(field.shape()).into_iter().filter(|_| access != Access::Read) {
        let at: isize = (0..array.rank).map(|axis| index[axis] as isize * copy.strides[axis]).sum();
        let words =
            &[copy.ptr.wrapping_add_signed(8 * at as i64), scale.to_bits(), shift.to_bits(), 1];
        // SAFETY: the words fit the kernel, and name one element of the field.
        unsafe { driver.launch(&Command { function, grid: [1; 3], block: [1; 3], words }, stream) };
    }
}

fn read<D: Dimension, S>(field: &Field<f64, D, S>) {
    launch(field, Access::Read, 1.0, 0.0);
}

fn add<D: Dimension, S: AsMut<[f64]>>(field: &mut Field<f64, D, S>, amount: f64) {
    launch(field, Access::ReadWrite, 1.0, amount);
}

fn overwrite<D: Dimension, S: AsMut<[f64]>>(field: &mut Field<f64, D, S>, value: f64) {
    launch(field, Access::Write, 0.0, value);
}

/// What the current device holds, read without changing where the field is fresh afterwards.
#[offload(data)]
fn seen_on_device<D: Dimension, S>(field: &Field<f64, D, S>) -> Array<f64, D> {
    let mut seen = Array::zeros(field.view.raw_dim());
    field.mapped(|view| copy(&mut seen, &view));
    seen
}

fn counts<D: Dimension, S>(field: &Field<f64, D, S>) -> (u64, u64) {
    (field.uploads(), field.downloads())
}

fn numbered<D: Dimension>(shape: impl ShapeBuilder<Dim = D>) -> Array<f64, D> {
    let mut numbers = (0..).map(f64::from);
    Array::from_shape_simple_fn(shape, || numbers.next().unwrap())
}

#[test]
fn adding_to_a_wrapped_slice_changes_exactly_that_slice() {
    let slices = [
        s![.., .., .., ..],
        s![.., 1..2, .., ..],
        s![.., 3..8, .., ..],
        s![.., .., .., ..5],
        s![.., .., ..2, ..],
        s![.., 1..3, .., ..5],
        s![.., .., .., ..;2],
        s![..;-1, 2..;3, .., ..;-2],
        s![.., 2..2, .., ..],
    ];
    on_each_device(|| {
        for slice in slices {
            let (mut parent, mut expected) = (numbered((2, 8, 3, 6)), numbered((2, 8, 3, 6)));
            add(&mut Field::from(parent.slice_mut(slice)), 1.0);
            expected.slice_mut(slice).mapv_inplace(|x| x + 1.0);
            assert_eq!(parent, expected);
            assert_eq!(seen_on_device(&Field::from(parent.slice(slice))), expected.slice(slice));

            let mut discarded = Field::from(parent.slice_mut(slice));
            add(&mut discarded, 1.0);
            discarded.discard();
            assert_eq!(parent, expected);
        }
    });
}

#[test]
fn a_field_moves_only_when_the_other_side_has_changed_it() {
    on_each_device(|| {
        let mut field = Field::<f64, _>::zeros(10);
        let moved = profile(|| {
            field[3] = 1.0;
            read(&field);
            read(&field);
            assert_eq!((field[3], counts(&field)), (1.0, (1, 0)));
        });
        assert_eq!((moved.bytes_to_device(), moved.bytes_to_host()), (80, 0));

        let mut field = Field::from(vec![1.0; 10]);
        overwrite(&mut field, 7.0);
        assert_eq!((field[0], field[9], counts(&field)), (7.0, 7.0, (0, 1)));
    });
}

#[test]
fn a_fill_value_is_applied_by_the_side_that_asks() {
    on_each_device(|| {
        for value in [0.0, -0.0, 2.5_f64] {
            let on_device = Field::from_elem((3, 4).f(), value);
            assert!(seen_on_device(&on_device).iter().all(|x| x.to_bits() == value.to_bits()));
            let on_host = Field::from_elem(5, value).pinned().clone();
            assert!(on_host.iter().all(|x| x.to_bits() == value.to_bits()));
            assert_eq!((counts(&on_device), counts(&on_host)), ((0, 0), (0, 0)));
        }
    });
}

#[test]
fn a_gang_moves_in_one_transfer() {
    on_each_device(|| {
        let mut gang = Field::from(numbered((2, 5, 3)));
        let mut members = gang.members(Axis(1));
        (0..).zip(&mut members).for_each(|(at, member)| add(member, f64::from(100 * at)));
        assert_eq!(counts(&members[0]), (1, 0));
        assert!((0..5).all(|at| members[at][[1, 2]] == (17 + 103 * at) as f64));
        drop(members);
        assert_eq!((gang[[1, 4, 2]], counts(&gang)), (429.0, (1, 1)));
    });
}

#[test]
fn a_member_that_is_borrowed_on_the_host_is_left_alone() {
    on_each_device(|| {
        let mut gang = Field::from(Array2::zeros((4, 2)));
        let [mut a, mut b] = gang.members(Axis(1)).try_into().unwrap();
        let mut borrowed = a.host_mut();
        add(&mut b, 1.0);
        borrowed[0] = 5.0;
        assert_eq!(b[0], 1.0);
        borrowed[1] = 6.0;
        assert_eq!(seen_on_device(&a).to_vec(), [5.0, 6.0, 0.0, 0.0]);
        add(&mut b, 1.0);
        a[3] = 7.0;
        mem::forget((a, b));
        assert_eq!(gang.host(), ndarray::array![[5.0, 2.0], [6.0, 2.0], [0.0, 2.0], [7.0, 2.0]]);
    });
}

#[test]
fn random_requests_agree_with_the_status_table() {
    on_each_device(|| {
        for seed in 0..60 {
            let (rng, mut values) = (&mut Rng::with_seed(seed), Array1::from_elem(3, 4.0));
            let mut host = rng.bool();
            let field = if host { Field::from(values.clone()) } else { Field::from_elem(3, 4.0) };
            let mut field = if rng.bool() { field.pinned() } else { field };
            let (mut device, mut expected) = (false, (0, 0));
            for _ in 0..40 {
                let request = rng.u8(..9);
                expected.0 += u64::from(request < 3 && host && !device);
                expected.1 += u64::from(request > 4 && device && !host);
                (host, device) = match request {
                    0 | 1 => (host, true),
                    2..=4 => (false, true),
                    5 | 6 => (true, device),
                    _ => (true, false),
                };
                match request {
                    0 => assert_eq!(seen_on_device(&field), values),
                    1 => field.prefetch(rng.usize(..3)),
                    2 => _ = (add(&mut field, 1.0), values += 1.0),
                    3 => _ = (overwrite(&mut field, 8.0), values.fill(8.0)),
                    4 => _ = (fill(&mut field, 9.0), values.fill(9.0)),
                    5 => assert_eq!(field.host(), values),
                    6 => _ = (field.prefetch_host(rng.usize(..3)), update_host(&mut field)),
                    7 => _ = (field[1] *= 2.0, values[1] *= 2.0),
                    _ => field.evict(),
                }
                assert_eq!(counts(&field), expected, "seed {seed}");
            }
            assert_eq!(field.into_inner(), values);
        }
    });
}

/// Makes random requests of a field and its members, on three devices, and the same of `values`.
fn wander<S: AsMut<[f64]>>(
    rng: &mut Rng,
    field: &mut Field<f64, Ix2, S>,
    mut values: ndarray::ArrayViewMut2<f64>,
    depth: u32,
) {
    let devices =
        [Context::current(), Context::current(), other_device(), Context::of(Device::Cpu)];
    let (value, request) = (f64::from(rng.u8(..)), rng.u8(..10));
    if request >= 8 && depth > 0 {
        let axis = Axis(rng.usize(..2));
        let at = rng.usize(..=values.len_of(axis));
        let (mut fields, mut values) = (field.split_at(axis, at), values.split_at(axis, at));
        for _ in 0..rng.u8(..8) {
            match rng.bool() {
                true => wander(rng, &mut fields.0, values.0.view_mut(), depth - 1),
                false => wander(rng, &mut fields.1, values.1.view_mut(), depth - 1),
            }
        }
        return;
    }
    with_context(devices[rng.usize(..if request < 2 { 3 } else { 4 })], || match request {
        0 => _ = (add(field, value), values += value),
        1 => _ = (overwrite(field, value), values.fill(value)),
        2 => _ = (field.mapped_mut(|mut view| fill(&mut view, value)), values.fill(value)),
        3 => _ = (field.iter_mut().for_each(|x| *x += value), values += value),
        4 => field.prefetch(rng.usize(..3)),
        5 => field.prefetch_host(rng.usize(..3)),
        6 => assert_eq!(field.host(), values),
        _ => assert_eq!(seen_on_device(field), values),
    });
}

#[test]
fn members_of_members_keep_their_values_across_devices() {
    on_each_device(|| {
        for seed in 0..150 {
            let (rng, mut values) =
                (&mut Rng::with_seed(seed), numbered((3, 4).set_f(seed % 2 == 0)));
            if rng.bool() {
                values.invert_axis(Axis(1));
            }
            let mut field = Field::from(values.clone());
            if rng.bool() {
                field = Field::from_elem((3, 4), 6.0);
                values.fill(6.0);
            }
            let mut field = if rng.bool() { field.pinned() } else { field };
            (0..20).for_each(|_| wander(rng, &mut field, values.view_mut(), 3));
            assert_eq!(field.clone().into_inner(), values, "seed {seed}");
        }
    });
}

#[test]
fn threads_share_fields_and_move_them_between_devices() {
    on_each_device(|| {
        let devices = [Context::current(), other_device()];
        let (mut gang, mut shared) = (Field::<f64, _>::zeros((2, 4)), Field::<f64, _>::zeros(2));
        add(&mut shared, 3.0);
        thread::scope(|scope| {
            for (at, mut member) in gang.members(Axis(1)).into_iter().enumerate() {
                let shared = &shared;
                scope.spawn(move || {
                    for step in 0..200 {
                        let amount =
                            with_context(devices[(at + step) % 2], || seen_on_device(shared)[0]);
                        with_context(devices[(at + step / 3) % 2], || add(&mut member, amount));
                        member[0] += shared[1];
                    }
                });
            }
        });
        assert_eq!(gang.host(), ndarray::array![[1200.0; 4], [600.0; 4]]);
    });
}

#[test]
#[offload(data)]
fn copies_and_clones_stay_on_the_device() {
    on_each_device(|| {
        let (mut a, mut b) =
            (Field::from(numbered((2, 3))), Field::from(Array2::zeros((2, 3).f())));
        update_device(&a);
        add(&mut a, 1.0);
        let moved = profile(|| {
            copy(&mut b, &a);
            a = b.clone();
            add(&mut b, 1.0);
            let mut c = b.clone();
            a.mapped(|from| c.mapped_mut(|mut to| copy(&mut to, &from)));
        });
        assert_eq!((moved.bytes_to_device(), moved.bytes_to_host()), (0, 0));
        assert_eq!(
            (a.into_inner(), b.into_inner()),
            (numbered((2, 3)) + 1.0, numbered((2, 3)) + 2.0)
        );
    });
}

#[test]
fn the_host_copy_can_be_fetched_while_a_view_is_lent() {
    on_each_device(|| {
        let mut field = Field::from(vec![1.0; 4]);
        add(&mut field, 1.0);
        field.mapped(|view| {
            assert_eq!(field[0], 2.0);
            assert_eq!(view, field.host());
            assert_eq!(seen_on_device(&field)[0], 2.0);
        });
    });
}

#[test]
fn host_data_lends_the_fresh_copy() {
    for device in [Device::Emulated, Device::Cpu] {
        let mut field = Field::from(vec![1.0, 2.0]);
        // SAFETY: on these devices the host can use the pointer, and there are two elements.
        let double = |data: crate::RawArray<f64>| unsafe { *data.as_ptr().add(1) *= 2.0 };
        crate::with_device(device, || host_data(&mut field, double));
        assert_eq!(field[1], 4.0);
    }
}

#[test]
fn fields_without_bytes_work() {
    on_each_device(|| {
        let mut empty = Field::from(Array3::<f64>::zeros((2, 0, 3))).pinned();
        add(&mut empty, 1.0);
        assert!(empty.members(Axis(1)).is_empty() && empty.clone().host().is_empty());
        let mut units = Field::<(), Ix1>::from_elem(3, ());
        units.mapped_mut(|view| assert_eq!(view.len(), 3));
        assert_eq!(units.clone().iter().count(), 3);
    });
}

#[test]
#[should_panic(expected = "repeats elements")]
fn a_broadcast_view_is_refused() {
    _ = Field::from(Array1::<f64>::zeros(3).broadcast((2, 3)).unwrap());
}

#[test]
#[should_panic(expected = "out of bounds for a field of shape [2, 3]")]
fn a_bad_index_names_the_shape() {
    _ = Field::<f64, _>::zeros((2, 3))[(0, 3)];
}

#[test]
#[ignore = "needs 20 GiB of memory"]
fn a_field_of_more_than_four_gib_makes_the_round_trip() {
    let (rows, columns) = (600_000, 1000);
    let mut parent =
        Array2::from_shape_fn((rows, columns), |(row, column)| (row * columns + column) as u64);
    for slice in [s![.., ..], s![.., ..950]] {
        let mut from = Field::from(parent.slice_mut(slice));
        let mut to = Field::<u64, _>::zeros(from.dim());
        from.mapped_mut(|view| copy(&mut to, &view));
        assert!(from.len() * 8 > 1 << 32 && from.host() == to.host());
        assert!(
            to.host()
                .indexed_iter()
                .all(|((row, column), &x)| x == (row * columns + column) as u64)
        );
    }
}
