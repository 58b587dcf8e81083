//! An assignment reads its whole right side before it writes: tuples, arrays and structs that are
//! built from their own old value, in variables and in array elements.
use offload::{Device, DeviceCopy, offload, with_device};

#[derive(Clone, Copy, DeviceCopy, PartialEq, Debug)]
struct Point {
    x: i64,
    y: i64,
}

#[offload]
fn shuffle(p: &mut [Point], m: &mut [[[i64; 2]; 2]], flat: &mut [i64]) {
    #[offload]
    for i in 0..p.len() {
        let (mut a, mut b) = (p[i].x, p[i].y);
        for _ in 0..5 {
            (a, b) = (b, a + b);
        }
        p[i] = Point { x: -p[i].y + a, y: p[i].x + b };
        Point { x: p[i].y, y: p[i].x } = p[i];
        m[i] = [[m[i][1][1], m[i][1][0]], [m[i][0][1], m[i][0][0]]];
        m[i] = std::array::from_fn(|r| std::array::from_fn(|c| m[i][c][r] + r as i64));
        (flat[2 * i], flat[2 * i + 1]) = (flat[2 * i + 1], flat[2 * i] - flat[2 * i + 1]);
        let (mut v, mut k) = ([1, 2, 3], 0);
        (k, v[k]) = (2, v[k] + a);
        [v[0], v[1], _] = [v[1], v[0], v[2]];
        m[i][0][0] += v[0] + 10 * v[1] + 100 * v[2];
    }
}

pub(crate) fn main() {
    let mut p: Vec<_> = (0..5000).map(|i| Point { x: i, y: 3 * i + 1 }).collect();
    let mut m: Vec<_> = (0..5000).map(|i| [[i, 2], [3 * i, 4]]).collect();
    let mut flat: Vec<_> = (0..10_000).map(|i| i * i).collect();
    let mut expected = (p.clone(), m.clone(), flat.clone());
    shuffle(&mut p, &mut m, &mut flat);
    with_device(Device::Serial, || shuffle(&mut expected.0, &mut expected.1, &mut expected.2));
    assert!((p, m, flat) == expected);
}
