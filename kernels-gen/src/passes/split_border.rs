//! Leaves the nest its interior. The first threads of the launch run the border before their own iterations.
//!
//! The border is a slab for each parallel loop: that loop's margins, within the interior of the loops
//! around it and with all of the loops inside it.

use crate::{
    ir::Binary,
    program::{Axis, Expr, For, Label, Primitive, Program, Stmt, VarId, each_stmt, flow, rewrite},
    schedule::Variant,
    types::Scalar,
};
use std::collections::BTreeMap;

/// Gives a block its own variables and labels, so that no pass takes it for the one that it is a copy of.
fn rename(program: &mut Program, block: &mut Vec<Stmt>) {
    let (mut vars, mut labels) = (BTreeMap::<VarId, VarId>::new(), BTreeMap::<Label, Label>::new());
    vars.extend(flow::declared(block).into_iter().map(|var| (var, var)));
    for (old, new) in &mut vars {
        program.vars.push(program.vars[*old].clone());
        *new = program.vars.len() - 1;
    }
    each_stmt(block, &mut |stmt| labels.extend(stmt.label().map(|it| (it, program.fresh_label()))));
    let renamed = |part: &Expr| vars.get(&part.as_var()?).map(|&var| program.var(var));
    rewrite(block, &|expr| expr.replace(&renamed));
    flow::retain(block, &mut |stmt| {
        match stmt {
            Stmt::Let(var, _) | Stmt::Atomic { old: Some(var), .. } => *var = vars[var],
            Stmt::For(it) => (it.var, it.label) = (vars[&it.var], labels[&it.label]),
            Stmt::Loop(label, _) | Stmt::Block(label, _) => *label = labels[label],
            Stmt::Break(label) | Stmt::Continue(label) => *label = labels[label],
            _ => {}
        }
        true
    });
}

/// The number of this thread, and of all threads.
fn position(scalar: Scalar) -> [Expr; 2] {
    use Primitive::*;
    let digits = [
        (ThreadIndex(Axis::X), BlockSize(Axis::X)),
        (ThreadIndex(Axis::Y), BlockSize(Axis::Y)),
        (BlockIndex(Axis::X), GridSize(Axis::X)),
        (BlockIndex(Axis::Y), GridSize(Axis::Y)),
        (BlockIndex(Axis::Z), GridSize(Axis::Z)),
    ];
    let digits = digits.map(|(digit, base)| [digit, base].map(|it| it.read().cast(scalar)));
    let joined = |[high, all]: [Expr; 2], [digit, base]: [Expr; 2]| {
        [high.times(&base).plus(&digit), all.times(&base)]
    };
    digits.into_iter().rev().reduce(joined).expect("there are digits")
}

fn product(factors: impl IntoIterator<Item = Expr>) -> Expr {
    factors.into_iter().reduce(|all, one| all.times(&one)).expect("a nest has a loop")
}

/// Declares the counters of the border's iteration with the number `cell`.
fn counters(
    program: &mut Program,
    margins: &[[u32; 2]],
    [whole, inner]: [&[Expr]; 2],
    cell: Expr,
) -> Vec<Stmt> {
    let mut out = Vec::new();
    let width = |level: usize| cell.constant_like(margins[level][0] + margins[level][1]);
    let slabs: Vec<usize> = (0..margins.len()).filter(|&level| margins[level] != [0, 0]).collect();
    let rest = program.bind_mut(&mut out, "rest", cell.clone());
    let slab = program.bind_mut(&mut out, "slab", Expr::u32(slabs[0] as u32));
    for &[own, next] in slabs.array_windows() {
        let size = product([&inner[..own], &[width(own)], &whole[own + 1..]].concat());
        let is_past = slab.is(own as u32).and(&rest.binary(Binary::Ge, &size));
        let go_on = [Stmt::set(&rest, rest.minus(&size)), Stmt::set(&slab, Expr::u32(next as u32))];
        out.push(Stmt::when(is_past, go_on));
    }
    for (level, &[before, after]) in margins.iter().enumerate().rev() {
        let (has_margins, before) = (before + after > 0, cell.constant_like(before));
        let [is_own, is_around] = [Binary::Eq, Binary::Gt]
            .map(|op| Expr::bool(has_margins).and(&slab.binary(op, &Expr::u32(level as u32))));
        let extent = is_own.select(&width(level), &is_around.select(&inner[level], &whole[level]));
        let extent = program.bind(&mut out, "extent", extent);
        let at = program.bind(&mut out, "at", rest.binary(Binary::Rem, &extent));
        out.extend((level > 0).then(|| Stmt::set(&rest, rest.binary(Binary::Div, &extent))));
        let is_after = is_own.and(&at.binary(Binary::Ge, &before));
        let skipped = is_after.select(&inner[level], &is_around.select(&before, &before.like(0.0)));
        let counter = at.plus(&skipped).cast(Scalar::Usize);
        out.push(Stmt::Let(program.nest.levels[level].counter, Some(counter)));
    }
    out
}

/// The loop in which the threads share the iterations of the border.
fn border(program: &mut Program, margins: &[[u32; 2]], scalar: Scalar) -> Vec<Stmt> {
    let (nest, mut sizes) = (program.nest.clone(), Vec::new());
    let (mut whole, mut inner) = (Vec::new(), Vec::new());
    for (level, &[before, after]) in nest.levels.iter().zip(margins) {
        let count = program.bind(&mut sizes, "count", level.count.cast(scalar));
        inner.push(count.minus(&count.constant_like(before + after)));
        whole.push(count);
    }
    let heads = nest.levels.iter().flat_map(|level| &level.inside);
    let mut out = vec![Stmt::Comment("The first threads run the border too.".into())];
    out.extend(flow::with_lets(heads.clone(), sizes));
    let known = flow::declared(&out);

    let (var, cell) = program.fresh("cell", whole[0].ty.clone());
    let mut body = counters(program, margins, [&whole, &inner], cell);
    body.extend(
        heads.filter(|it| flow::defined(it).is_none_or(|it| !known.contains(&it))).cloned(),
    );
    body.extend(nest.guard.iter().map(|guard| Stmt::require(guard, nest.label)));
    body.extend(nest.body);
    let [thread, threads] = position(scalar);
    let [thread, threads, cells] = [
        ("thread", thread),
        ("threads", threads),
        ("cells", product(whole).minus(&product(inner))),
    ]
    .map(|(name, value)| program.bind(&mut out, name, value));
    out.push(For::new(nest.label, var, [thread, cells], body).by(threads).unrolled(1).into());
    rename(program, &mut out);
    out
}

pub(crate) fn split_border(program: &mut Program, variant: &Variant) {
    let Some(interior) = &variant.schedule.interior else { return };
    // The schedule has counted the questions without the checks.
    program.nest.drop_proved(&variant.assumptions.unproved, &[]);
    let border = border(program, &interior.margins, variant.index_type());
    program.narrow_to_interior(&interior.margins, &interior.answers);
    program.nest.setup.extend(border);
}
