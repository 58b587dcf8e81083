//! However `cpu` cuts a loop into parts, and whatever it copies for them, the result is the serial one.
use ndarray::{Array3, ShapeBuilder, s};
use offload::{Device, DeviceData, offload, with_device};

#[offload(routine)]
fn collatz(mut n: u64) -> u32 {
    let mut steps = 0;
    while n > 1 {
        (n, steps) = (if n % 2 == 0 { n / 2 } else { 3 * n + 1 }, steps + 1);
    }
    steps
}

/// It has few iterations, and only the data tell that each is long.
#[offload]
fn open_ended(count: u64) -> (Vec<(u64, u32)>, f64, Vec<u32>) {
    let (mut found, mut sum, mut tally) = (Vec::new(), 0.5, vec![0; 3]);
    #[offload(append(found), reduction(+: sum), atomic(tally))]
    for chain in 0..count {
        let (mut n, mut longest) = (1000 * chain + 1, 0);
        while n % 200 != 0 {
            (n, longest) = (n + 1, longest.max(collatz(n)));
            tally[n as usize % 3] += 1;
        }
        found.push((chain, longest));
        sum += f64::from(longest);
    }
    (found, sum, tally)
}

/// As they are written, these heads can only skip their items one by one.
#[offload]
fn slow_to_skip() -> Array3<usize> {
    let mut cells = Array3::zeros((41, 43, 47).f());
    #[offload]
    for ((k, j, i), cell) in cells.indexed_iter_mut() {
        *cell = 10_000 * k + 100 * j + i;
    }
    #[offload]
    for (at, cell) in cells.iter_mut().enumerate() {
        *cell ^= at;
    }
    let (old, list) = (cells.clone(), Vec::from_iter(0..70_001));
    let mut turned = cells.slice_mut(s![1..;2, ..;-1, 3..]);
    #[offload]
    for (at, (((k, j, i), cell), added)) in turned.indexed_iter_mut().zip(&list).skip(5).step_by(3).enumerate() {
        *cell += at + k * j * i + added;
    }
    #[offload]
    for ((cell, ((k, ..), old)), added) in cells.iter_mut().zip(old.indexed_iter()).zip(&list) {
        *cell += k * old + added;
    }
    #[offload]
    for ((_, j, i), cell) in cells.slice_mut(s![.., 2..2, ..]).indexed_iter_mut() {
        *cell = j + i;
    }
    cells
}

#[derive(Debug, DeviceData, PartialEq)]
struct Mesh {
    weights: [u32; 2],
    calls: u32,
    cells: Vec<u32>,
}

#[offload(routine)]
impl Mesh {
    fn weighted(&self, i: usize) -> u32 {
        self.weights[i % 2] * self.cells[i] + self.calls
    }

    fn set_weight(&mut self, i: usize) {
        self.weights[i] = 3 + i as u32;
    }

    fn count_call(&mut self) {
        self.calls += 1;
    }
}

/// A struct that a loop writes is never stood in for by a copy.
#[offload]
fn through_routines(mesh: &mut Mesh) -> Vec<u32> {
    #[offload]
    for i in 0..2 {
        mesh.set_weight(i);
    }
    #[offload(serial)]
    {
        mesh.count_call();
    }
    let (mut out, shared) = (vec![0; mesh.cells.len()], &*mesh);
    #[offload]
    for i in 0..out.len() {
        out[i] = shared.weighted(i);
    }
    out
}

pub(crate) fn main() {
    let run = || {
        let mut mesh = Mesh { weights: [0; 2], calls: 6, cells: (0..100_000).collect() };
        ([0, 1, 5, 45].map(open_ended), slow_to_skip(), through_routines(&mut mesh), mesh)
    };
    assert!(run() == with_device(Device::Serial, run));
}
