//! A body ten times as long takes about ten times the allocations and the memory.

use crate::pipeline::build;
use offload_kernels_gen::{
    analysis::Analysis,
    pipeline::compile,
    schedule::{Request, candidates},
    target::Target,
};

const USUAL: usize = 30;

/// The allocations and the most bytes that all stages take for `count` statements, numbered at `#`.
fn cost(statement: &str, count: usize) -> [u64; 2] {
    let body: String = (0..count).map(|at| statement.replace('#', &at.to_string())).collect();
    let source = format!("for i in 0..n {{ let mut sum = 0; {body} grid[[i, 0]] += sum; }}");
    let measured = allocation_counter::measure(|| {
        let linked = build("", &source, true).unwrap();
        let (program, words) = (
            &linked.program,
            &linked.words(|name| match name {
                "grid" => vec![0, 1000, 1000, 1000, 1],
                "line" | "table" => vec![0, 1_000_000],
                _ => vec![1000],
            }),
        );
        let findings = Analysis::of(program).run(program, words).unwrap();
        let request = Request {
            words,
            block: None,
            span: 1_000_000,
            has_packed_tables: false,
            is_general: false,
            target: Target::H100,
        };
        let plan = candidates(program, &findings, request, false).plan(0).unwrap();
        let text = compile(program, &plan.variant, &[]);
        assert!(text.source.lines().count() > count);
    });
    [measured.count_total, measured.bytes_max]
}

fn grows_linearly(statement: &str) {
    let (usual, large) = (cost(statement, USUAL), cost(statement, 10 * USUAL));
    assert!(large[0] < 15 * usual[0] && large[1] < 15 * usual[1], "{usual:?} became {large:?}");
}

#[test]
fn arithmetic() {
    grows_linearly("sum = (sum * 3 + table[i + #]) % 1009;");
}

#[test]
fn updates_of_a_row() {
    grows_linearly("grid[[i, #]] += table[i];");
}

#[test]
fn stores_to_a_flat_array() {
    grows_linearly("line[i * n + #] = table[i];");
    grows_linearly("line[# * n + i] = table[i];");
}

#[test]
fn gathers() {
    grows_linearly("grid[[i, #]] = table[table[i + #]];");
}

#[test]
fn branches() {
    grows_linearly("if table[i] > # { sum += 1; } else if i > # { grid[[i, 1]] = sum; }");
}

#[test]
fn inner_loops() {
    grows_linearly("for k in 1..n { line[i * n + k] += line[i * n + k - 1] + #; }");
}
