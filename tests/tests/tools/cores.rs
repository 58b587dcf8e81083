//! The profile says whether `cpu` shares a loop among its cores.

use offload::{Device, DeviceData, offload, profile, with_device};

const SIDE: usize = 1100;

#[derive(Clone, DeviceData, PartialEq)]
struct Grid {
    side: usize,
    old: Vec<u32>,
    new: Vec<u32>,
}

#[offload(routine)]
impl Grid {
    fn id(&self, j: usize, i: usize) -> usize {
        j * self.side + i
    }

    fn old_at(&self, j: usize, i: usize) -> u32 {
        self.old[self.id(j, i)]
    }

    fn new_at(&self, j: usize, i: usize) -> u32 {
        self.new[self.id(j, i)]
    }
}

#[offload]
impl Grid {
    fn transpose(&mut self) {
        #[offload(collapse = 2)]
        for j in 0..self.side {
            for i in 0..self.side {
                let at = self.id(j, i);
                self.new[at] = self.old_at(i, j);
            }
        }
    }

    fn double(&mut self) {
        #[offload(collapse = 2)]
        for j in 0..self.side {
            for i in 0..self.side {
                let at = self.id(j, i);
                self.new[at] = 2 * self.new_at(j, i);
            }
        }
    }

    fn smooth(&mut self) {
        #[offload]
        for (cell, near) in self.new.iter_mut().zip(self.old.windows(3)) {
            *cell = near.iter().sum();
        }
    }
}

#[track_caller]
fn runs(expected: &str, step: fn(&mut Grid)) {
    let old: Vec<u32> = (0..(SIDE * SIDE) as u32).collect();
    let mut serial = Grid { side: SIDE, new: old.clone(), old };
    let mut shared = serial.clone();
    with_device(Device::Serial, || step(&mut serial));
    let table = with_device(Device::Cpu, || profile(|| step(&mut shared))).to_string();
    assert!(table.contains(expected), "{table}");
    assert!(shared == serial);
}

#[test]
fn a_method_holds_only_the_arrays_that_it_names() {
    runs("on all cores", Grid::transpose);
}

#[test]
fn a_method_that_names_a_written_array_holds_all_of_it() {
    runs("on one core: iterations borrow overlapping parts", Grid::double);
}

#[test]
fn windows_of_a_constant_length_are_shared() {
    runs("on all cores", Grid::smooth);
}
