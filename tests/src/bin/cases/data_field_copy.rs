//! Fields move when a plain model of their status says so, and touch only their own elements.
use ndarray::{Array4, Axis, Ix1, Ix4, s};
use offload::{Comparison, Device, Field, FieldViewMut, offload};

#[offload(collapse = 4)]
fn add_one(a: &mut FieldViewMut<f64, Ix4>) {
    let (blocks, planes, levels, columns) = a.dim();
    for b in 0..blocks {
        for p in 0..planes {
            for l in 0..levels {
                for c in 0..columns {
                    a[[b, p, l, c]] += 1.0;
                }
            }
        }
    }
}

#[offload]
fn read<S>(a: &Field<i32, Ix1, S>) -> i32 {
    let mut sum = 0;
    #[offload(reduction(+: sum))]
    for i in 0..a.len() {
        sum += a[i];
    }
    sum
}

#[offload(name = "update")]
fn update(a: &mut Field<i32, Ix1>, by: i32) {
    for i in 0..a.len() {
        a[i] += by;
    }
}

#[offload(name = "overwrite")]
fn overwrite(a: &mut Field<i32, Ix1>, first: i32) {
    for i in 0..a.len() {
        a[i] = first ^ i as i32;
    }
}

fn has_own_memory() -> bool {
    matches!(offload::device(), Device::Emulated | Device::Cuda(_))
}

#[track_caller]
fn has_moved<D: ndarray::Dimension>(field: &Field<i32, D>, up_and_down: [u64; 2]) {
    let due = if has_own_memory() { up_and_down } else { [0; 2] };
    assert_eq!([field.uploads(), field.downloads()], due);
}

fn exactly_the_slice_changes() {
    let positions = (0..3 * 8 * 7 * 128).map(f64::from).collect();
    let start = Array4::from_shape_vec((3, 8, 7, 128), positions).unwrap();
    let slices = [
        s![.., .., .., ..],
        s![.., 0..1, .., ..],
        s![.., 3..8, .., ..],
        s![.., .., .., ..100],
        s![.., .., ..5, ..],
        s![.., 1..3, .., ..100],
        s![.., .., .., ..;2],
    ];
    for slice in slices {
        let (mut parent, mut want) = (start.clone(), start.clone());
        add_one(&mut Field::from(parent.slice_mut(slice)));
        want.slice_mut(slice).mapv_inplace(|x| x + 1.0);
        assert_eq!(parent, want);
    }
}

fn only_a_stale_side_is_filled() {
    let mut field = Field::from(vec![1; 10]);
    field[0] = 11;
    assert_eq!([read(&field), read(&field), field.host().sum()], [20; 3]);
    has_moved(&field, [1, 0]);

    let mut field = Field::from(vec![1; 10]);
    overwrite(&mut field, 0);
    assert_eq!([field.host().sum(), field.host().sum()], [45; 2]);
    has_moved(&field, [0, 1]);
}

fn a_gang_goes_up_once() {
    let mut gang = Field::from(ndarray::Array2::from_shape_fn((4, 23), |(_, member)| member as i32));
    for (number, member) in (0..).zip(gang.members(Axis(1))) {
        assert_eq!(read(&member), 4 * number);
    }
    has_moved(&gang, [1, 0]);
}

fn random_requests_follow_the_model(mut seed: u64) {
    let (mut values, mut field) = (vec![5; 9], Field::from(vec![5; 9]));
    let (mut on_host, mut on_device, mut moved) = (true, false, [0; 2]);
    for _ in 0..60 {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let (request, x) = ((seed >> 33) % 6, (seed >> 56) as i32);
        moved[0] += u64::from(request < 2 && !on_device);
        moved[1] += u64::from(request > 2 && !on_host);
        (on_host, on_device) = match request {
            0 => {
                assert_eq!(read(&field), values.iter().sum::<i32>());
                (on_host, true)
            }
            1 => {
                update(&mut field, x);
                values.iter_mut().for_each(|value| *value += x);
                (false, true)
            }
            2 => {
                overwrite(&mut field, x);
                values = (0..9).map(|i| x ^ i).collect();
                (false, true)
            }
            3 => {
                assert_eq!(field.host().to_vec(), values);
                (true, on_device)
            }
            4 => {
                (field[3], values[3]) = (x, x);
                (true, false)
            }
            _ => {
                field.evict();
                (true, false)
            }
        };
        has_moved(&field, moved);
    }
    assert_eq!(field.into_inner().to_vec(), values);
}

/// The speeds that `compare field_copy` reports rest on these counts of bytes.
fn pinned_and_ordinary_memory_move_the_same_bytes() {
    let round_trip = |field: &mut Field<i32, Ix1>| {
        update(field, 1);
        field.host();
    };
    let both = || [Field::from(vec![2; 5000]), Field::from(vec![2; 5000]).pinned()];
    let report = Comparison::new("round trip", both, |[a, b]| vec![f64::from(a.host().sum() + b.host().sum())])
        .closure("ordinary", |both| round_trip(&mut both[0]))
        .closure("pinned", |both| round_trip(&mut both[1]))
        .runs(0, 1)
        .run();
    assert!(report.agrees() && report.reference() == [25_000.0]);
    let due = if has_own_memory() { 20_000 } else { 0 };
    assert!(report.rows().iter().all(|row| [row.bytes_to_device, row.bytes_to_host] == [due; 2]));
}

pub(crate) fn main() {
    exactly_the_slice_changes();
    only_a_stale_side_is_filled();
    a_gang_goes_up_once();
    (0..20).for_each(random_requests_follow_the_model);
    pinned_and_ordinary_memory_move_the_same_bytes();
}
