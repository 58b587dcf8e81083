//! What the generated programs call, and the comparison of their runs.

use ndarray::{ArrayView2, ArrayViewMut2};
use offload::{Device, DeviceData, offload, with_device};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// All that a program's host code has seen.
#[derive(Debug, Default, PartialEq)]
pub struct Log(Vec<(u32, i64)>);

impl Log {
    /// Notes a number.
    #[track_caller]
    pub fn note(&mut self, value: i64) {
        self.0.push((std::panic::Location::caller().line(), value));
    }

    /// Notes a hash of an array.
    #[track_caller]
    pub fn see(&mut self, values: &[i64]) {
        self.note(hash(values));
    }

    /// Whether to take a branch, which follows from the notes so far.
    pub fn coin(&mut self) -> bool {
        self.0.push((0, 0));
        self.0.len().is_multiple_of(3)
    }
}

/// A number that depends on each value and its position.
pub fn hash<'a>(values: impl IntoIterator<Item = &'a i64>) -> i64 {
    values.into_iter().fold(0, |hash, value| (hash * 31 + value) % 1_000_003)
}

/// Values that differ from their neighbours.
pub fn numbered(len: usize, first: i64) -> Vec<i64> {
    (first..).take(len).collect()
}

/// Panics without a message.
pub fn give_up() {
    resume_unwind(Box::new(()));
}

/// Runs `run` until it ends or gives up.
pub fn attempt(run: impl FnOnce()) {
    match catch_unwind(AssertUnwindSafe(run)) {
        Err(panic) if !panic.is::<()>() => resume_unwind(panic),
        _ => {}
    }
}

/// A loop that reads and writes its array.
#[offload]
pub fn stir(x: &mut [i64], k: i64) {
    #[offload]
    for i in 0..x.len() {
        x[i] = (3 * x[i] + k) % 1009;
    }
}

/// One that overwrites all of it.
#[offload(copyout(x))]
pub fn number(x: &mut [i64], k: i64) {
    for i in 0..x.len() {
        x[i] = k + i as i64;
    }
}

/// One that writes only some of it, under clauses that say otherwise.
#[offload(copyout(x), copyin(y))]
pub fn mix(x: &mut [i64], y: &[i64]) {
    for i in 0..x.len() {
        if i % 3 != 0 {
            x[i] = (y[i % y.len()] + i as i64) % 1009;
        }
    }
}

/// One that only reads.
#[offload(reduction(+: sum))]
pub fn total(x: &[i64]) -> i64 {
    let mut sum = 0;
    for i in 0..x.len() {
        sum += x[i] * (i as i64 + 1);
    }
    sum
}

/// One over a view of any strides.
#[offload(collapse = 2)]
pub fn stir_view(mut x: ArrayViewMut2<i64>, k: i64) {
    for row in 0..x.nrows() {
        for column in 0..x.ncols() {
            x[[row, column]] = (3 * x[[row, column]] + k + row as i64) % 1009;
        }
    }
}

/// One that reads such a view.
#[offload(collapse = 2, reduction(+: sum))]
pub fn total_of_view(x: ArrayView2<i64>) -> i64 {
    let mut sum = 0;
    for row in 0..x.nrows() {
        for column in 0..x.ncols() {
            sum += x[[row, column]] * (row as i64 + 1);
        }
    }
    sum
}

/// One over a table of arrays.
#[offload(collapse = 2)]
pub fn stir_rows(rows: &mut [Vec<i64>], k: i64) {
    for row in 0..rows.len() {
        for i in 0..rows[row].len() {
            rows[row][i] = (3 * rows[row][i] + k) % 1009;
        }
    }
}

/// Marked host code that reads through a `&`.
#[offload(data)]
pub fn ends(x: &[i64]) -> i64 {
    x[0] + total(x) + x[x.len() - 1]
}

/// Unmarked code with a loop in its middle.
pub fn unmarked_stir(x: &mut [i64], k: i64) {
    x[0] += 1;
    stir(x, k);
    x[1] = x[2];
}

/// Calls a closure from unmarked code.
pub fn twice(mut run: impl FnMut()) {
    run();
    run();
}

/// Lends an array to a closure from unmarked code.
pub fn lend(x: &mut [i64], run: impl FnOnce(&mut [i64])) {
    run(x);
    x[0] = x[1];
}

/// The same from marked code.
#[offload(data)]
pub fn marked_lend(x: &mut [i64], run: impl FnOnce(&mut [i64])) {
    stir(x, 1);
    run(x);
    x[0] = x[1];
}

/// Arrays behind fields and methods.
#[derive(Clone, DeviceData)]
pub struct Pair {
    /// One array.
    pub u: Vec<i64>,
    /// The other.
    pub v: Vec<i64>,
}

#[offload(data)]
impl Pair {
    /// Computes one array from the other, and swaps them.
    pub fn step(&mut self) {
        mix(&mut self.v, &self.u);
        std::mem::swap(&mut self.u, &mut self.v);
    }

    /// Reads through `&self`.
    pub fn first(&self) -> i64 {
        self.u[0] + total(&self.v)
    }

    /// Returns a view.
    pub fn part(&mut self, is_first: bool) -> &mut [i64] {
        if is_first { &mut self.u } else { &mut self.v[1..] }
    }
}

impl Pair {
    /// Reads and writes in unmarked code.
    pub fn unmarked_step(&mut self) {
        self.u[0] = self.v[1];
        self.step();
    }
}

/// A new array, which a loop has written.
#[offload(data)]
pub fn mixed(from: &[i64], k: i64) -> Vec<i64> {
    let mut to = vec![k; 64];
    mix(&mut to, from);
    to
}

/// Reads an array as it is dropped.
pub struct Witness<'a>(pub &'a mut [i64], pub &'a mut i64);

impl Drop for Witness<'_> {
    fn drop(&mut self) {
        *self.1 = hash(&*self.0);
    }
}

/// A program, with the two arrays that its caller lends it.
pub type Program = fn(&mut Vec<i64>, &mut [i64], &mut Log) -> Vec<i64>;

/// Asserts that a program sees the same on `emulated`, and on the default device, as on `serial`.
pub fn compare(program: Program) {
    let run = |device| {
        let (mut p, mut q, mut log) = (numbered(64, 5), numbered(48, 7), Log::default());
        with_device(device, || {
            attempt(|| {
                let result = program(&mut p, &mut q, &mut log);
                log.see(&result);
            })
        });
        log.see(&p);
        log.see(&q);
        log.0
    };
    let expected = run(Device::Serial);
    for device in [Device::Emulated, offload::device()] {
        let found = run(device);
        let first = expected.iter().zip(&found).find(|(expected, found)| expected != found);
        assert_eq!((first, found.len()), (None, expected.len()), "(line, value) on {device}");
    }
}
