//! A `vec!` that a marked function makes, and that only its loops use, never travels.
use offload::offload;

#[offload]
fn step(cells: &mut [f64]) {
    let mut change = vec![0.0; cells.len()];
    #[offload]
    for i in 1..cells.len() {
        change[i] = cells[i - 1] - cells[i];
    }
    #[offload]
    for i in 1..cells.len() {
        cells[i] += 0.5 * change[i];
    }
}

#[offload]
fn run(cells: &mut [f64]) {
    #[offload(data, copy(cells))]
    for _ in 0..10 {
        step(cells);
    }
}

pub(crate) fn main() {
    let mut cells = vec![1.0; 10_000];
    cells[0] = 1025.0;
    let counts = offload::profile(|| run(&mut cells));
    assert_eq!((cells[1], cells[10], cells[11]), (1024.0, 2.0, 1.0));
    // `cells` goes up once and comes down once.
    assert!(counts.bytes_to_device() < 120_000 && counts.bytes_to_host() < 120_000);
}
