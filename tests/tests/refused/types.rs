use offload::offload;
use std::collections::HashMap;

#[derive(Clone, Copy)]
struct Point {
    x: f32,
    y: f32,
}

#[offload]
fn element(points: &mut Vec<Point>) {
    #[offload]
    for i in 0..100 {
        points[i].x += points[i].y; //~ DeviceCopy
    }
}

#[offload]
fn local(a: &mut [f32]) {
    #[offload]
    for i in 0..100 {
        let point = Point { x: a[i], y: 0.0 }; //~ DeviceCopy
        a[i] = point.x + point.y;
    }
}

#[offload]
fn map(a: &mut [f32], table: &HashMap<usize, f32>) {
    #[offload]
    for i in 0..100 {
        a[i] = table[&i]; //~ arrays are slices //~ arrays are slices
    }
}

#[offload]
fn letters(a: &mut [char]) {
    #[offload]
    for i in 0..100 {
        a[i] = a[i + 100]; //~ char
    }
}

#[offload]
fn clause(names: Vec<String>) {
    #[offload(data, copyin(names))] //~ data clause
    {}
}

#[derive(Clone, Copy, offload::DeviceCopy)]
struct Labelled {
    label: &'static str, //~ DeviceCopy
}

fn main() {}
