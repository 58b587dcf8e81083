//! Which launches can run as one loop, and what that loop is.

use crate::pipeline::build;
use offload_kernels_gen::fusion::Fusion;

/// Fuses two loops over arrays of 4,096 elements. In the second, `table` starts at `table_at`.
fn fused(first: (&str, &str), second: &str, table_at: u64) -> Option<Fusion> {
    let loops = [build(first.0, first.1, false).unwrap(), build("", second, false).unwrap()];
    let words = [(&loops[0], 1 << 20), (&loops[1], table_at)].map(|(linked, table_at)| {
        linked.words(|name| match name {
            "line" => vec![1 << 30, 4096],
            "grid" => vec![1 << 31, 64, 64, 64, 1],
            "table" => vec![table_at, 4096],
            _ => vec![64],
        })
    });
    Fusion::of(&[(&loops[0].program, &words[0]), (&loops[1].program, &words[1])])
}

const BOX: (&str, &str) = (
    "collapse = 2",
    "for j in 0..n { for i in 0..n { if i == j { continue; } line[j * n + i] = table[i * n + j]; } }",
);

#[test]
fn a_line_follows_the_cells_of_a_box() {
    let fusion = fused(BOX, "for c in 0..n * n { line[c] += table[c]; }", 1 << 20).unwrap();
    assert_eq!(fusion.program.verify(), Ok(()));
    insta::assert_snapshot!(fusion.program);
}

#[test]
fn what_a_neighbour_stores_is_computed_again() {
    let first = ("", "for c in 0..n { let own = table[c]; line[c] = table[c + 1] - own; }");
    let second = "for c in 0..n - 1 { line[c + n] = line[c + 2] - line[c]; }";
    assert!(fused(first, second, 1 << 20).is_none(), "the second loop stores to `line` too");
    let second = "for c in 0..n - 1 { grid[[0, c]] = line[c + 2] - line[c]; }";
    let fusion = fused(first, second, 1 << 20).unwrap();
    assert_eq!(fusion.program.verify(), Ok(()));
    insta::assert_snapshot!(fusion.program);
}

#[test]
fn loops_stay_apart_if_iterations_would_meet() {
    for second in [
        // It overwrites what another iteration has read.
        "for c in 0..n * n { table[c] = line[c]; }",
        // It reads what another has written.
        "for c in 0..n * n { table[c] = line[n * n - 1 - c]; }",
        // It has fewer iterations.
        "for c in 1..n * n { line[c] += 1; }",
    ] {
        assert!(fused(BOX, second, 1 << 20).is_none(), "{second}");
    }
}

#[test]
fn arrays_must_be_the_same_or_apart() {
    let (first, second) =
        (("", "for c in 0..n { line[c] = table[c]; }"), "for c in 0..n { table[c] = line[c]; }");
    let can_fuse = [1 << 20, (1 << 20) + 8, 1 << 21].map(|at| fused(first, second, at).is_some());
    assert_eq!(can_fuse, [true, false, true]);
}
