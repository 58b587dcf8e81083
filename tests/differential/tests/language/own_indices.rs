//! Stores through a marked `IndexMut`, which use all cores wherever that is sound.

use offload::{Device, DeviceData, offload, profile, with_device};
use offload_differential::agree;
use std::ops::{Index, IndexMut};

#[derive(Clone, Debug, DeviceData)]
struct Grid<T> {
    width: usize,
    cells: Vec<T>,
}

#[offload(routine)]
impl<T> Index<(usize, usize)> for Grid<T> {
    type Output = T;

    fn index(&self, (row, column): (usize, usize)) -> &T {
        assert!(column < self.width, "no column {column}");
        let at = row * self.width + column;
        debug_assert!(at < self.cells.len());
        &self.cells[at]
    }
}

#[offload(routine)]
impl<T> IndexMut<(usize, usize)> for Grid<T> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T {
        assert!(column < self.width, "no column {column}");
        let at = row * self.width + column;
        debug_assert!(at < self.cells.len());
        &mut self.cells[at]
    }
}

#[offload(collapse = 2)]
fn relax(to: &mut Grid<f64>, from: &Grid<f64>, n: usize) {
    for row in 1..n {
        for column in 0..n {
            to[(row, column)] += from[(row - 1, column)] * to[(row, column)].sqrt();
        }
    }
}

#[test]
fn a_grid_is_read_and_written_on_all_cores() {
    let run = |width: usize| {
        let from = Grid { width, cells: (0..width * width).map(|at| at as f64).collect() };
        let mut to = from.clone();
        relax(&mut to, &from, width);
        to
    };
    agree(|| run(40));
    let report = with_device(Device::Cpu, || profile(|| _ = run(300))).to_string();
    assert!(report.contains("on all cores"), "{report}");
}

/// Its stores go to the half that its loads do not come from.
#[derive(Debug, DeviceData)]
struct Doubled(Vec<u32>);

#[offload(routine)]
impl Index<usize> for Doubled {
    type Output = u32;

    fn index(&self, at: usize) -> &u32 {
        &self.0[2 * at]
    }
}

#[offload(routine)]
impl IndexMut<usize> for Doubled {
    fn index_mut(&mut self, at: usize) -> &mut u32 {
        &mut self.0[2 * at + 1]
    }
}

#[offload]
#[test]
#[allow(clippy::assign_op_pattern, reason = "`*=` would read through `index_mut`")]
fn an_index_mut_that_differs_from_its_index_is_obeyed() {
    agree(|| {
        let mut both = Doubled((0..200).collect());
        #[offload]
        for at in 0..100 {
            both[at] = both[at] * 3;
        }
        both
    });
}
