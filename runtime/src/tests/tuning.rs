//! Choosing a schedule by measurement, with kernels that compile in the background.

use super::{emulated, in_process};
use crate::{kernels, offload, profile};
use std::{env, fs, path::Path, time::Instant};

#[offload]
fn add_row_sums(sums: &mut [f32], cells: &[f32], n: usize) {
    #[offload]
    for i in 0..sums.len() {
        let mut sum = sums[i];
        for j in 0..n {
            sum += cells[i * n + j];
        }
        sums[i] = sum;
    }
}

/// Runs a loop until its profile names a winner, and prints that profile.
fn run_until_settled() {
    let (rows, n) = (160, 4096);
    let cells: Vec<f32> = (0..rows * n).map(|at| (at as f32).sin()).collect();
    let (mut sums, mut expected) = (vec![0.0; rows], vec![0.0; rows]);
    let text = || kernels(|| add_row_sums(&mut vec![0.0; rows], &cells, n));
    let first = text();
    let start = Instant::now();
    loop {
        let report = profile(|| add_row_sums(&mut sums, &cells, n)).to_string();
        for (sum, row) in expected.iter_mut().zip(cells.chunks(n)) {
            *sum = row.iter().fold(*sum, |sum, cell| sum + cell);
        }
        assert_eq!(sums, expected);
        assert!(report.contains("not merged"), "too small to be tuned:\n{report}");
        if report.contains("the fastest was") {
            println!("{report}");
            return assert_eq!(text(), first);
        }
        assert!(start.elapsed().as_secs() < 600, "it never settles:\n{report}");
    }
}

#[test]
fn schedules_race_with_the_same_bits_and_the_next_run_knows_the_winner() {
    let is_child = env::var_os("OFFLOAD_TEST_CHILD").is_some();
    let cache = (!is_child).then(|| tempfile::tempdir().unwrap());
    let folder = cache.as_ref().map_or(Path::new(""), |it| it.path());
    let variables = [("OFFLOAD_TUNE", "1"), ("OFFLOAD_CACHE", folder.to_str().unwrap())];
    let winners = ["this run timed", "an earlier run timed"].map(|when| {
        let output = in_process(&variables, || emulated(run_until_settled));
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let printed = String::from_utf8(output.stdout).unwrap();
        printed.split_once(when).expect(&printed).1.lines().next().unwrap().to_owned()
    });
    assert_eq!(winners[0], winners[1]);
    assert!(
        fs::read_dir(folder.join("kernels")).unwrap().count() >= 3,
        "two kernels and a verdict"
    );
}
