//! Two views that interleave in one parent share an address range but no element:
//! moving one must neither overwrite the other nor make it look present.
use ndarray::{Array2, ArrayViewMut1, s};
use offload::offload;

#[offload]
fn add(a: &mut ArrayViewMut1<i32>, amount: i32) {
    let n = a.len();
    #[offload]
    for i in 0..n {
        a[i] += amount;
    }
}

#[offload]
pub(crate) fn main() {
    let n = 257;
    let mut parent = Array2::from_shape_fn((n, 3), |(r, c)| (3 * r + c) as i32);
    let (mut left, mut middle, mut right) =
        parent.multi_slice_mut((s![.., 0], s![.., 1], s![.., 2]));

    #[offload]
    for i in 0..n {
        let kept = left[i];
        left[i] = right[i];
        right[i] = kept;
    }

    // The host changes the elements in the gaps of a mapped view.
    #[offload(data, copy(left))]
    {
        add(&mut left, 1000);
        middle.fill(5);
        offload::update_host(&mut left);
        assert_eq!((left[1], middle[1]), (1005, 5));
        // A view that is not present is copied in and back.
        add(&mut middle, 2);
        assert_eq!(middle[n / 2], 7);
    }

    #[offload(data, copy(left, right))]
    {
        add(&mut right, 20_000);
        add(&mut left, 1000);
        middle[9] += 1;
    }

    for (r, row) in (0..).zip(parent.rows()) {
        assert_eq!(
            row.to_vec(),
            [3 * r + 2002, 7 + (r == 9) as i32, 3 * r + 20_000]
        );
    }
}
