//! `fill` and `assign` act on an array's true values, in a method that a region calls too.
use ndarray::{Array1, s};
use offload::{DeviceData, offload};

#[derive(DeviceData)]
struct Model {
    force: Vec<f64>,
    old: Array1<f64>,
    new: Array1<f64>,
}

#[offload]
impl Model {
    fn step(&mut self) {
        self.force.fill(0.0);
        #[offload]
        for i in 0..self.force.len() {
            self.force[i] += 1.0;
            self.new[i] = self.old[i] + 1.0;
        }
        self.old.slice_mut(s![1..7]).assign(&self.new.slice(s![1..7]));
    }

    fn run(&mut self) {
        #[offload(data, copy(self))]
        for _ in 0..3 {
            self.step();
        }
    }
}

pub(crate) fn main() {
    let mut model = Model { force: vec![0.0; 8], old: Array1::zeros(8), new: Array1::zeros(8) };
    model.run();
    assert_eq!((model.force[3], model.old[3]), (1.0, 3.0));
}
