//! A struct that holds arrays can keep fields that no loop reads, such as a name or a timer.
use offload::{DeviceData, offload};

#[derive(DeviceData)]
struct Model {
    title: String,
    started: std::time::Instant,
    cells: Vec<f64>,
}

#[offload]
pub(crate) fn main() {
    let mut model = Model { title: "blast".into(), started: std::time::Instant::now(), cells: vec![1.0; 8] };
    #[offload(data, copy(model))]
    {
        #[offload]
        for x in model.cells.iter_mut() {
            *x *= 2.0;
        }
    }
    assert!(model.cells[7] == 2.0 && model.title == "blast" && model.started <= std::time::Instant::now());
}
