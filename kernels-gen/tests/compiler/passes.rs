//! Each pass on a small program: a snapshot of what it gets, and of what it leaves.

use crate::pipeline::build;
use offload_kernels_gen::{
    analysis::Analysis,
    pipeline::lower,
    program::{Program, Stmt},
    schedule::{Mapping, Request, Schedule, SharedLoop, Sharing, candidates},
    target::Target,
};

/// Snapshots the pass whose name `name` starts with, under the first of the loop's schedules that `is_wanted`, which may change it.
fn check(
    name: &str,
    clauses: &str,
    source: &str,
    is_wanted: impl Fn(&Program, &mut Schedule) -> bool,
) {
    let linked = build(clauses, source, false).unwrap();
    let words = &linked.words(|name| match name {
        "grid" => vec![0, 64, 64, 64, 1],
        "line" | "table" => vec![0, 4096],
        _ => vec![64],
    });
    let findings = Analysis::of(&linked.program).run(&linked.program, words).unwrap();
    let request = Request {
        words,
        block: None,
        span: 4096,
        has_packed_tables: false,
        is_general: false,
        target: Target::H100,
    };
    let all = candidates(&linked.program, &findings, request, true);
    let plans = (0..all.count()).map(|rank| all.plan(rank).unwrap());
    let plans = plans.flat_map(|plan| [Some(plan.clone()), plan.counting()]).flatten();
    let mut variants: Vec<_> = plans.map(|plan| plan.variant).collect();
    variants.retain_mut(|it| is_wanted(&linked.program, &mut it.schedule));
    let variant = variants.first().expect("a schedule has the pass");
    let (mut last, mut change) = (linked.program.to_string(), None);
    lower(&linked.program, variant, &mut |pass, program| {
        let before = std::mem::replace(&mut last, program.to_string());
        if name.starts_with(pass) && before != last {
            change = Some(format!("{before}\nbecomes\n\n{last}"));
        }
    });
    insta::assert_snapshot!(name, change.expect("the pass changes the program"));
}

fn is_plain(_: &Program, schedule: &mut Schedule) -> bool {
    schedule.depth == 1 && schedule.sharing.is_none() && schedule.coarsen.is_none()
}

#[test]
fn set_depth() {
    let source = "for i in 0..n { let row = i * n; for j in 1..n { line[row + j] = j; } }";
    check("set_depth", "", source, |_, it| it.depth == 2);
}

#[test]
fn set_depth_by_interchange() {
    let source = "for i in 0..n { for k in 0..n { let a = table[k]; for j in 0..n { grid[[i, j]] ^= a; } } }";
    check("set_depth_by_interchange", "", source, |_, it| it.depth == 2);
}

#[test]
fn fold_sizes() {
    let source = "for i in 0..n { let mut sum = 0; for k in 0..8.min(2 * n - i) { sum += table[i + k]; } line[i] = sum; }";
    check("fold_sizes", "", source, is_plain);
}

#[test]
fn promote_elements() {
    let source = "for i in 0..n { for k in 0..n { if k != i { line[i] += table[k]; } } }";
    check("promote_elements", "", source, is_plain);
}

#[test]
fn pad_to_box() {
    let source = "for i in 0..n { for j in i..n { let mut sum = 0; for k in 0..n { sum += table[k * n + i] * table[k * n + j]; } grid[[i, j]] = sum; } }";
    check("pad_to_box", "collapse = 2", source, |_, it| it.padded.is_some());
}

#[test]
fn specialise() {
    check("specialise", "", "for i in 0..n { line[i] = table[table[i]]; }", is_plain);
}

#[test]
fn unroll() {
    let source = "for i in 0..n { let mut sum = 0; for k in 0..n / 20 { sum += table[i + k]; } line[i] = sum; }";
    check("unroll", "", source, |_, it| !it.unrolled.is_empty());
}

#[test]
fn remove_dead_code() {
    let source = "for i in 0..n { let mut idle = i; for k in 0..i { idle += k; } line[i] = i; }";
    check("remove_dead_code", "", source, is_plain);
}

#[test]
fn register_tile() {
    let source = "for i in 0..n { for j in 0..n { for k in 0..n { grid[[i, j]] += table[i * n + k] * table[k * n + j]; } } }";
    check("register_tile", "collapse = 2", source, |_, it| it.register_tile.is_some());
}

#[test]
fn register_tile_of_all_pairs() {
    let source =
        "for i in 0..n { let mut sum = 0; for k in 0..n { sum += table[k] ^ i; } line[i] = sum; }";
    check("register_tile_of_all_pairs", "", source, |_, it| it.register_tile.is_some());
}

#[test]
fn split_border() {
    let source = "for j in 0..n { for i in 0..n { if j > 0 { grid[[j, i]] = table[j * n + (i + 1) % n] + table[j * n + i]; } } }";
    check("split_border", "collapse = 2", source, |_, it| it.interior.is_some());
}

#[test]
fn shared_tile() {
    let source = "for i in 0..n { for j in 0..n { for k in 0..n { grid[[i, j]] += table[i * n + k] * table[k * n + j]; } } }";
    check("shared_tile", "collapse = 2", source, |_, it| it.shared_tile.is_some());
}

#[test]
fn march() {
    let source = "for j in 1..n - 1 { for i in 1..n { let at = j * n + i; line[at] = table[at - n] + table[at - 1] + table[at] + table[at + n]; } }";
    check("march", "collapse = 2", source, |_, it| it.march.is_some());
}

#[test]
fn interleave_and_prefetch() {
    let source = "for i in 0..n { let mut held = [1, 1, 1]; for k in 0..n { held[k % 3] += table[k * n + i]; } line[i] = held[i % 3]; }";
    for name in ["interleave", "prefetch"] {
        check(name, "", source, |program, it| {
            it.interleaved.extend(program.vars.iter().position(|var| var.name == "held"));
            is_plain(program, it)
        });
    }
}

#[test]
fn share_loops() {
    let source = "for i in 0..n { let mut hash = 0; for j in 0..n { hash = hash * 31 + table[i * n + j]; } line[i] = hash; }";
    check("share_loops", "", source, |_, it| {
        matches!(it.sharing, Some(Sharing::Groups { lanes: 8, .. }))
    });
}

#[test]
fn share_loops_with_an_extreme() {
    let source = "for i in 0..n { let mut most = 0; let mut at = 0; for j in 0..n { if table[i * n + j] > most { most = table[i * n + j]; at = j; } } line[i] = at; }";
    check("share_loops_with_an_extreme", "", source, |_, it| {
        matches!(it.sharing, Some(Sharing::Groups { lanes: 32, .. }))
    });
}

#[test]
fn batch_gathers() {
    let source = "for i in 0..n { let mut sum = 0; for k in 0..4 { sum += table[table[4 * i + k]]; } line[i] = sum; }";
    check("batch_gathers", "", source, |_, it| !it.batched.is_empty());
}

#[test]
fn speculate() {
    // The tests have no floats, so this shows the groups and their second try alone.
    let source =
        "for i in 0..n { let mut sum = 0; for j in 0..n { sum += i * table[j]; } line[i] = sum; }";
    check("speculate", "", source, |program, it| {
        let label = program.nest.body.iter().find_map(|stmt| match stmt {
            Stmt::For(inner) => Some(inner.label),
            _ => None,
        });
        it.speculated.extend(label.map(|label| SharedLoop { label, steps: 4 }));
        is_plain(program, it)
    });
}

#[test]
fn map_threads_that_refill() {
    let source = "for i in 0..n { let mut at = table[i]; while at > 1 { if at == 7 { break; } at = at / 2; } line[i] = at; }";
    check("map_threads_that_refill", "", source, |_, it| it.refill.is_some());
}

#[test]
fn count_pushes() {
    let source =
        "for i in 0..n { line[i] = i; for k in 0..table[i] { if k != i { found.push(k * k); } } }";
    check("count_pushes", "append(found)", source, |_, it| {
        matches!(it.mapping, Mapping::Count { .. })
    });
}

#[test]
fn balance_rows() {
    let source = "for i in 0..n { let mut sum = 0; for k in table[i]..table[i + 1] { sum += i * table[k]; } line[i] = sum; }";
    check("balance_rows", "", source, |_, it| matches!(it.sharing, Some(Sharing::Balanced { .. })));
}

#[test]
fn aggregate_atomics_and_privatise() {
    let source = "for i in 0..n { grid[[table[i] % n, 0]] -= i; }";
    check(
        "aggregate_atomics",
        "atomic(line)",
        "for i in 0..n { line[table[i] % 4096] -= i; line[0] |= 1; }",
        |_, it| !it.aggregated.is_empty(),
    );
    check("privatise", "atomic(grid)", source, |_, it| !it.privatised.is_empty());
}

#[test]
fn coarsen() {
    check("coarsen", "", "for i in 0..n { line[i] += table[table[i]]; }", |_, it| {
        it.coarsen.is_some()
    });
}

#[test]
fn combine_shares() {
    check(
        "combine_shares",
        "reduction(max: most)",
        "for i in 0..n { most = most.max(table[i]); }",
        is_plain,
    );
}

#[test]
fn map_threads() {
    let source =
        "for i in 0..n { for j in 0..n { if j != i { grid[[j, i]] = table[i * j * 2]; } } }";
    check("map_threads", "collapse = 2", source, |_, it| it.coarsen.is_none());
}

#[test]
fn separate_loads() {
    let source = "for i in 0..n { grid[[i, 0]] = if i > 3 { grid[[i, 1]] } else { table[i] }; }";
    check("separate_loads", "", source, is_plain);
}
