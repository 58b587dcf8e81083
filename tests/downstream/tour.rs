//! Every kind of expansion, in a program that is as strict about lints as a user's can be.
#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, rust_2018_idioms, unused_qualifications, unused_results)]
#![deny(let_underscore_drop, trivial_casts, trivial_numeric_casts, unused_lifetimes)]
#![deny(clippy::all, clippy::pedantic, clippy::nursery, clippy::undocumented_unsafe_blocks)]

use offload::{DeviceCopy, DeviceData, Field, offload};
use std::{num::ParseIntError, ops::Add};

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
struct Pair<T> {
    low: T,
    high: T,
}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(u8)]
enum Edge {
    Fixed(i32),
    Periodic,
}

#[derive(DeviceData)]
struct Line {
    edge: Edge,
    cells: Vec<i32>,
}

#[offload(routine)]
impl Add for Pair<i32> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { low: self.low + other.low, high: self.high + other.high }
    }
}

#[offload(routine)]
trait Width {
    fn width(&self) -> i32;

    fn is_point(&self) -> bool {
        self.width() == 0
    }
}

#[offload(routine)]
impl Width for Pair<i32> {
    fn width(&self) -> i32 {
        self.high - self.low
    }
}

#[offload(routine)]
impl Line {
    fn left_of(&self, i: usize) -> i32 {
        match self.edge {
            _ if i > 0 => self.cells[i - 1],
            Edge::Fixed(value) => value,
            Edge::Periodic => self.cells[self.cells.len() - 1],
        }
    }
}

/// A routine that another module imports.
pub mod order {
    use offload::offload;

    /// The smaller number and the larger.
    #[offload(routine)]
    #[must_use]
    pub fn sorted(a: i32, b: i32) -> (i32, i32) {
        (a.min(b), a.max(b))
    }
}

#[offload]
impl Line {
    fn steps(&self) -> Vec<Pair<i32>> {
        use order::sorted;
        let mut steps = vec![Pair { low: 0, high: 1 }; self.cells.len()];
        #[offload(copyin(self), copy(steps))]
        for (i, step) in steps.iter_mut().enumerate() {
            let (low, high) = sorted(self.left_of(i), self.cells[i]);
            *step = *step + Pair { low, high };
        }
        steps
    }
}

#[offload]
fn widest<W: Width + DeviceCopy>(spans: &[W]) -> (i32, bool) {
    let (mut widest, mut has_point) = (0, false);
    #[offload(reduction(max: widest), reduction(||: has_point))]
    for span in spans {
        widest = widest.max(span.width());
        has_point = has_point || span.is_point();
    }
    (widest, has_point)
}

#[offload]
fn sort_out(keys: &[usize]) -> ([u32; 3], Vec<u32>, Vec<usize>) {
    let (mut counts, mut starts, mut options, mut total) = ([0; 3], vec![0; 3], Vec::new(), 0);
    #[offload(atomic(counts), append(options))]
    for (i, &key) in keys.iter().enumerate() {
        assert!(key < 3, "key {key} has no bin");
        counts[key] += 1;
        if key == 0 {
            options.push(i);
        }
    }
    #[offload(scan(+: total))]
    for bin in 0..3 {
        starts[bin] = total;
        total += counts[bin];
    }
    (counts, starts, options)
}

#[offload(collapse = 2, present(cells))]
fn raise(cells: &mut [i64], n: usize, by: i64) {
    for row in 0..n {
        for column in 0..n {
            cells[row * n + column] += by;
        }
    }
}

#[offload]
fn row_sums(cells: &mut [i64], n: usize, raises: &[&str]) -> Result<Vec<i64>, ParseIntError> {
    let mut sums = vec![0; n];
    #[offload(data, copy(cells), copyout(sums), if(n > 0))]
    {
        #[offload(data, graph)]
        for text in raises {
            if text.is_empty() {
                return Ok(Vec::new());
            }
            raise(cells, n, text.parse()?);
        }
        #[offload(serial, async(1))]
        {
            cells[0] = 0;
        }
        #[offload(variant = "default", default(present))]
        #[offload(variant = "wide", block = 512)]
        for row in 0..n {
            let mut sum = 0;
            #[offload(vector, reduction(+: sum))]
            for column in 0..n {
                sum += cells[row * n + column];
            }
            sums[row] = sum;
        }
    }
    Ok(sums)
}

#[offload]
fn ending_in_a_region(cells: &mut Vec<i64>) -> usize {
    #[offload(data, copy(cells))]
    {
        raise(cells, 1, 1);
    }
    #[offload(data, copyin(cells))]
    loop {
        if cells.len() < 9 {
            return cells.len();
        }
    }
}

#[offload]
fn main() {
    let mut line = Line { edge: Edge::Periodic, cells: vec![1, 5, 2] };
    assert_eq!(line.steps()[0], Pair { low: 1, high: 3 });
    line.edge = Edge::Fixed(-9);
    assert_eq!(widest(&line.steps()), (11, false));

    assert_eq!(sort_out(&[2, 0, 2, 0, 0]), ([3, 0, 2], vec![0, 3, 3], vec![1, 3, 4]));

    assert_eq!(row_sums(&mut [1, 2, 3, 4], 2, &["10", "20"]), Ok(vec![32, 67]));
    let mut cells = vec![0];
    assert!(row_sums(&mut cells, 1, &["7", "seven"]).is_err());
    assert_eq!((ending_in_a_region(&mut cells), cells[0]), (1, 8));

    let (mut field, mut next) = (Field::from(vec![0_u32; 4]), [0_u32]);
    #[offload(atomic(next), fast_math, name = "tickets")]
    for i in 0..field.len() {
        field[i] = offload::fetch_add(&mut next[0], 1);
    }
    assert_eq!(field.host().sum(), 6);
}
