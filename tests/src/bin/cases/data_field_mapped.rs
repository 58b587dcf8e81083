//! A field lends itself to code for slices without a transfer. Host code that uses the view gets the
//! serial program's values or a panic, and the field keeps its own either way.
use ndarray::{Array2, Ix1, s};
use offload::{Field, offload, update_device, update_host};
use std::panic::{self, AssertUnwindSafe};

#[offload(present(a))]
fn double(a: &mut [i64]) {
    for x in a.iter_mut() {
        *x *= 2;
    }
}

fn doubled(len: usize) -> Field<i64, Ix1> {
    let mut field = Field::from(vec![3; len]);
    field.mapped_mut(|mut view| double(view.as_slice_mut().unwrap()));
    field
}

#[track_caller]
fn is_right_or_refused(due: i64, read: impl FnOnce() -> i64) {
    panic::set_hook(Box::new(|_| ()));
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    drop(panic::take_hook());
    match outcome {
        Ok(found) => assert_eq!(found, due),
        Err(panic) => assert!(panic.downcast_ref::<String>().unwrap().contains("data_field_mapped.rs")),
    }
}

pub(crate) fn main() {
    for len in [1, 700_000] {
        let mut field = doubled(len);
        is_right_or_refused(6, || field.mapped(|view| view[len - 1]));
        is_right_or_refused(12, || {
            field.mapped_mut(|mut view| {
                double(view.as_slice_mut().unwrap());
                view[len / 2]
            })
        });
        // The host has written nothing, so this changes nothing.
        field.mapped(|view| update_device(&view));
        assert_eq!(field.downloads(), 0);

        field.mapped_mut(|mut view| {
            update_host(&mut view);
            view[0] += 1;
            update_device(&view);
            double(view.as_slice_mut().unwrap());
        });
        is_right_or_refused(26, || field.mapped(|view| view[0]));
        assert_eq!(field.host().sum(), 24 * len as i64 + 2);
        assert_eq!(field.mapped(|view| view[0]), 26);
    }

    // A member has gaps on the device, and this one runs backwards too.
    let mut parent = Array2::from_shape_fn((5, 3), |(row, column)| (10 * row + column) as i64);
    let mut gang = Field::from(parent.slice_mut(s![..;-1, ..]));
    gang.members(ndarray::Axis(1))[1].mapped_mut(|mut view| offload::fill(&mut view.slice_mut(s![..2]), -1));
    drop(gang);
    assert_eq!(parent.column(1).to_vec(), [1, 11, 21, -1, -1]);
}
