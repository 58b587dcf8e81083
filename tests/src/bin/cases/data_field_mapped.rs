//! A field lends itself to marked code for slices without a transfer, and any code that gets the view
//! sees the serial program's values.
use ndarray::{Array2, Ix1, s};
use offload::{Field, offload};

#[offload(present(a))]
fn double(a: &mut [i64]) {
    for x in a.iter_mut() {
        *x *= 2;
    }
}

#[offload(data)]
fn in_marked_code(len: usize) -> Field<i64, Ix1> {
    let mut field = Field::from(vec![3; len]);
    let counts = offload::profile(|| {
        for _ in 0..2 {
            field.mapped_mut(|mut view| double(view.as_slice_mut().unwrap()));
        }
    });
    assert!(counts.bytes_to_device() <= 8 * len as u64 && counts.bytes_to_host() == 0);
    let seen = field.mapped_mut(|mut view| {
        view[0] += 1;
        double(view.as_slice_mut().unwrap());
        view[len - 1]
    });
    assert_eq!(seen, if len == 1 { 26 } else { 24 });
    field
}

pub(crate) fn main() {
    for len in [1, 100_000] {
        let mut field = in_marked_code(len);
        assert_eq!(field.mapped(|view| view[0]), 26);
        field.mapped_mut(|mut view| {
            view[0] -= 2;
            double(view.as_slice_mut().unwrap());
            assert_eq!(view[len / 2], 48);
        });
        assert_eq!(field.host().sum(), 48 * len as i64);
    }

    // A member has gaps on the device, and this one runs backwards too.
    let mut parent = Array2::from_shape_fn((5, 3), |(row, column)| (10 * row + column) as i64);
    fill_two(&mut Field::from(parent.slice_mut(s![..;-1, ..])).members(ndarray::Axis(1))[1]);
    assert_eq!(parent.column(1).to_vec(), [1, 11, 21, -1, -1]);
}

#[offload(data)]
fn fill_two(member: &mut offload::FieldViewMut<i64, Ix1>) {
    member.mapped_mut(|mut view| offload::fill(&mut view.slice_mut(s![..2]), -1));
}
