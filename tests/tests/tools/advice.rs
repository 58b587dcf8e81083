//! Each classic loss earns its advice, and following the advice ends it.

use offload::{Device, Field, offload, profile, with_device, with_variant};

/// What the profile of `run` advises, a line each.
fn advice(run: impl FnOnce()) -> Vec<String> {
    let table = with_device(Device::Emulated, || profile(run)).to_string();
    table.lines().skip_while(|line| *line != "advice:").skip(1).map(String::from).collect()
}

#[track_caller]
fn advises(expected: &str, run: impl FnOnce()) {
    let advice = advice(run);
    let is_expected = |line: &str| line.contains(file!()) && line.contains(expected);
    assert!(matches!(&advice[..], [only] if is_expected(only)), "{advice:#?}");
}

#[track_caller]
fn is_content(run: impl FnOnce()) {
    assert_eq!(advice(run), [""; 0]);
}

#[offload]
fn count_up(cells: &mut [u64]) {
    #[offload]
    for i in 0..cells.len() {
        cells[i] += 1;
    }
}

fn unmarked(work: fn(&mut [u64]), cells: &mut [u64], count: usize) {
    (0..count).for_each(|_| work(cells));
}

#[offload(data)]
fn marked(work: fn(&mut [u64]), cells: &mut [u64], count: usize) {
    (0..count).for_each(|_| work(cells));
}

#[test]
#[offload(data)]
fn an_array_copied_at_every_call() {
    let mut cells = vec![1; 64];
    advises("(count_up): this loop copies `cells` at 20 of its 20 calls", || {
        unmarked(count_up, &mut cells, 20)
    });
    is_content(|| unmarked(count_up, &mut cells, 3));
    is_content(|| marked(count_up, &mut cells, 20));
    let mut field = Field::from(cells);
    is_content(|| {
        (0..20).for_each(|_| field.mapped_mut(|mut it| count_up(it.as_slice_mut().unwrap())))
    });
}

#[offload]
fn step(cells: &mut [u64]) {
    #[offload(data, copy(cells), name = "step")]
    count_up(cells);
}

#[test]
fn a_data_region_inside_a_hot_loop() {
    let mut cells = vec![1; 64];
    advises("(step): this data region copies `cells` at 20 of its 20 entries", || {
        unmarked(step, &mut cells, 20)
    });
    is_content(|| marked(step, &mut cells, 20));
}

/// Only the user can know that no two steps of a row meet.
#[offload]
fn halve(cells: &mut [f32], width: usize) {
    let turned: Vec<usize> = (0..width).rev().collect();
    #[offload(variant = "rows", unsafe(independent(cells)))]
    #[offload(variant = "cells", collapse = 2, unsafe(independent(cells)))]
    for row in 0..cells.len() / width {
        for column in 0..width {
            cells[row * width + turned[column]] *= 0.5;
        }
    }
}

#[test]
fn a_nest_that_should_be_collapsed() {
    let run = || halve(&mut [1.0; 50 * 200], 200);
    advises("few threads run a long inner loop", run);
    is_content(|| with_variant("cells", run));
}

#[test]
fn uncoalesced_access() {
    let run = || halve(&mut vec![1.0; 20_000 * 32], 32);
    advises("uncoalesced: neighbouring threads reach `cells` 32 elements apart", run);
    is_content(|| with_variant("cells", run));
}
