//! A loop can use an enum whose variants hold arrays, and an `Option` of an array.
use offload::{DeviceData, offload};

#[derive(DeviceData)]
enum Spacing {
    Even(f64),
    Table(Vec<f64>),
}

#[offload]
fn widths(to: &mut [f64], spacing: &Spacing, scale: &Option<Vec<f64>>) {
    #[offload]
    for i in 0..to.len() {
        to[i] = match spacing {
            Spacing::Even(width) => *width,
            Spacing::Table(widths) => widths[i],
        };
        if let Some(scale) = scale {
            to[i] *= scale[i];
        }
    }
}

pub(crate) fn main() {
    let mut to = [0.0; 2];
    widths(&mut to, &Spacing::Table(vec![1.0, 2.0]), &Some(vec![3.0; 2]));
    assert_eq!(to, [3.0, 6.0]);
    widths(&mut to, &Spacing::Even(0.5), &None);
    assert_eq!(to, [0.5; 2]);
}
