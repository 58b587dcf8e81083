//! Takes the branches out of the divisions and square roots of an inner loop, so that its steps overlap.
//!
//! Each of those branches for operands of an extreme size, and the CUDA compiler moves nothing across.
//! Here a group of steps takes its operands to be usual. If one was not, the group is made again as written.
//! So is one in which a test such as `j != i` fails.

use crate::{
    ir::Binary,
    program::{Expr, For, Op, Primitive, Program, Stmt, flow, rewrite},
    schedule::{Variant, speculation::usual_form},
    types::Ty,
};

fn without_branches(expr: &Expr, extremity: &Expr) -> Expr {
    expr.replace(&|part| {
        let operands = part.args.iter().map(|arg| without_branches(arg, extremity));
        let args = || [extremity.clone()].into_iter().chain(operands).collect::<Vec<_>>();
        Some(usual_form(part)?.of(args(), part.ty.clone()))
    })
}

/// Takes the tests like `j != i` out of a step, as if they had their usual outcome. Returns when they do.
fn take_rare_tests(it: &For, body: &mut Vec<Stmt>) -> Option<Expr> {
    let (own, mut usual) = (flow::declared(body), None::<Expr>);
    let is_rare = |test: &Expr| {
        matches!(test.op, Op::Binary(Binary::Eq | Binary::Ne))
            && test.args.iter().any(|arg| arg.as_var() == Some(it.var))
            && test.stable
            && !test.loads()
            && !flow::mentions(test, &own)
    };
    for stmt in std::mem::take(body) {
        match stmt {
            Stmt::If(test, then, otherwise) if is_rare(&test) => {
                let differs = test.args[0].binary(Binary::Ne, &test.args[1]);
                body.extend(if differs == test { then } else { otherwise });
                usual = Some(usual.map_or(differs.clone(), |all| all.and(&differs)));
            }
            other => body.push(other),
        }
    }
    usual
}

/// The `steps` steps from `first` on, as far as they are below `count`.
fn group(program: &mut Program, it: &For, steps: u32, [first, count]: [&Expr; 2]) -> Vec<Stmt> {
    let (width, mut out, mut attempt) = (Expr::usize(steps as usize), Vec::new(), Vec::new());
    let len = program.bind(&mut out, "len", count.minus(first).binary(Binary::Min, &width));
    let is_done = program.bind_mut(&mut out, "is_done", Expr::bool(false));
    let (var, step) = program.fresh("step", Ty::USIZE);
    let each = |end: &Expr, body: &[Stmt]| {
        let body = [&[it.declare_at(&first.plus(&step))], body].concat();
        For::new(it.label, var, [Expr::usize(0), end.clone()], body)
    };
    let restore = flow::carried(&it.body).into_iter().map(|var| {
        let (own, name) = (program.var(var), format!("saved_{}", program.vars[var].name));
        Stmt::set(&own, program.bind(&mut attempt, &name, own.clone()))
    });
    let restore: Vec<_> = restore.collect();
    let (extremity, mut body) =
        (program.bind_mut(&mut attempt, "extremity", Expr::u32(0)), it.body.clone());
    let is_whole = program.bind_mut(&mut out, "is_whole", len.is(steps));
    if let Some(usual) = take_rare_tests(it, &mut body) {
        let test = Stmt::set(&is_whole, is_whole.binary(Binary::BitAnd, &usual));
        out.push(each(&width, &[test]).unrolled(steps).into());
    }
    rewrite(&mut body, &|expr| without_branches(expr, &extremity));
    attempt.push(each(&width, &body).unrolled(steps).into());
    attempt.push(Stmt::set(&is_done, Primitive::IsUsual.of([extremity], Ty::BOOL)));
    attempt.push(Stmt::when(is_done.negated(), restore));
    out.push(Stmt::when(is_whole, attempt));
    out.push(Stmt::when(is_done.negated(), [each(&len, &it.body).unrolled(1).into()]));
    out
}

pub(crate) fn speculate(program: &mut Program, variant: &Variant) {
    for how in &variant.schedule.speculated {
        program.edit_body(|program, body| {
            flow::expand(body, &mut |stmt, out| match &stmt {
                Stmt::For(it) if it.label == how.label => {
                    let count = program.bind(out, "steps", it.steps());
                    let groups = program.repeat(
                        "group",
                        [Expr::usize(0), count.clone()],
                        |program, first| group(program, it, how.steps, [first, &count]),
                    );
                    out.push(groups.by(Expr::usize(how.steps as usize)).unrolled(1).into());
                }
                _ => out.push(stmt),
            })
        });
    }
}
