//! A loop that stores through a marked `IndexMut` uses all cores on `cpu`.
use offload::{Device, DeviceData, offload, profile, with_device};

#[derive(DeviceData)]
struct Grid {
    width: usize,
    data: Vec<f64>,
}

#[offload(routine)]
impl std::ops::Index<[usize; 2]> for Grid {
    type Output = f64;
    fn index(&self, [row, column]: [usize; 2]) -> &f64 {
        &self.data[row * self.width + column]
    }
}

#[offload(routine)]
impl std::ops::IndexMut<[usize; 2]> for Grid {
    fn index_mut(&mut self, [row, column]: [usize; 2]) -> &mut f64 {
        &mut self.data[row * self.width + column]
    }
}

#[offload(collapse = 2)]
fn waves(grid: &mut Grid, n: usize) {
    for row in 0..n {
        for column in 0..n {
            grid[[row, column]] = ((row * column) as f64).sin();
        }
    }
}

pub(crate) fn main() {
    let mut grid = Grid { width: 500, data: vec![0.0; 250_000] };
    let report = with_device(Device::Cpu, || profile(|| waves(&mut grid, 500))).to_string();
    assert!(!report.contains("on one core"), "{report}");
}
