//! A `Field` needs no clauses, always shows its fresh copy, and moves only when
//! the other side has changed it.
use ndarray::{Array2, Ix1, Ix2};
use offload::{Device, Field, offload};

const ROWS: usize = 200;
const COLS: usize = 300;
const BYTES: usize = ROWS * COLS * 8;

#[offload]
fn add_rows(u: &mut Field<f64, Ix2>, rate: &Field<f64, Ix1>) {
    #[offload(collapse = 2)]
    for r in 0..ROWS {
        for c in 0..COLS {
            u[[r, c]] += rate[r];
        }
    }
}

/// Asserts how many grids `run` moves each way, to the nearest whole grid.
fn moves(up: std::ops::RangeInclusive<usize>, down: usize, run: impl FnOnce()) {
    let profile = offload::profile(|| {
        run();
        offload::wait();
    });
    if matches!(offload::device(), Device::Emulated | Device::Cuda(_)) {
        let grids = |bytes: usize| (bytes + BYTES / 2) / BYTES;
        assert!(up.contains(&grids(profile.bytes_to_device() as usize)));
        assert_eq!(grids(profile.bytes_to_host() as usize), down);
    }
}

pub(crate) fn main() {
    let mut u = Field::from(Array2::from_elem((ROWS, COLS), 1.0));
    let mut rate = Field::from(vec![2.0; ROWS]);
    moves(0..=1, 0, || (0..20).for_each(|_| add_rows(&mut u, &rate)));
    moves(0..=0, 1, || assert!(u.host().iter().all(|&v| v == 41.0)));
    moves(0..=0, 0, || assert_eq!(u.host()[[7, 7]], 41.0));
    // Reading on the host left the device's copy fresh.
    moves(0..=0, 0, || add_rows(&mut u, &rate));

    // A host store must first bring back the elements that it leaves alone.
    u.host_mut()[[3, 4]] = -100.0;
    rate.host_mut()[5] = 10.0;
    // A moved field keeps its state.
    let mut boxed = Box::new(u);
    add_rows(&mut boxed, &rate);
    let mut other = Field::from(Array2::from_elem((ROWS, COLS), 0.0));
    std::mem::swap(&mut *boxed, &mut other);
    add_rows(&mut boxed, &rate);

    let mut want = Array2::from_elem((ROWS, COLS), 45.0);
    want.row_mut(5).fill(53.0);
    want[[3, 4]] = -98.0;
    assert_eq!(other.host(), want);
    assert_eq!((boxed.host()[[0, 0]], boxed.host()[[5, 9]]), (2.0, 10.0));
}
