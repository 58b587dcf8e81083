//! Finds the elements that an iteration fills whole, whether at once or part by part.

use crate::program::{ArrayId, Expr, Op, Program, Stmt, any_stmt, each_stmt, flow};
use std::ops::Range;

/// The most stores that are followed.
const MAX_STORES: usize = 256;

/// An element of which the body stores every number, and reads none.
pub(crate) struct Filled {
    pub(crate) element: Expr,
    /// The statements of the body from the first that stores to it up to the last.
    pub(crate) stores: Range<usize>,
}

/// The offset of a place in its element, given the values of some loops' variables.
fn offset(place: &Expr, values: &[(Expr, Expr)]) -> Option<usize> {
    let own = match place.op {
        Op::Load(_) => return Some(0),
        Op::Field(at) => place.args[0].ty.fields()[at].2,
        Op::Element => {
            usize::try_from(place.args[1].substitute(values).constant()?).ok()? * place.ty.size()
        }
        _ => return None,
    };
    Some(offset(&place.args[0], values)? + own)
}

/// Adds the bytes of `element` that a block without jumps surely stores.
fn stored(
    program: &Program,
    block: &[Stmt],
    element: &Expr,
    values: &mut Vec<(Expr, Expr)>,
    found: &mut Vec<Range<usize>>,
) {
    for stmt in block {
        match stmt {
            Stmt::Assign(place, _) if place.root() == element => {
                found.extend(offset(place, values).map(|start| start..start + place.ty.size()))
            }
            Stmt::If(_, then, otherwise) => {
                let [mut first, mut second] = [Vec::new(), Vec::new()];
                stored(program, then, element, values, &mut first);
                stored(program, otherwise, element, values, &mut second);
                found.extend(first.into_iter().filter(|bytes| second.contains(bytes)));
            }
            Stmt::For(it)
                if let (Some(start), Some(end)) = (it.start.constant(), it.end.constant()) =>
            {
                let is_own =
                    |stmt: &Stmt| stmt.target().is_some_and(|place| place.root() == element);
                let steps =
                    (start..end).take(if any_stmt(&it.body, &is_own) { MAX_STORES } else { 0 });
                for step in steps {
                    if found.len() < MAX_STORES {
                        values.push((program.var(it.var), it.start.constant_like(step)));
                        stored(program, &it.body, element, values, found);
                        values.pop();
                    }
                }
            }
            _ => {}
        }
    }
}

/// The one element of an array that the body fills, if that is all that it does with the array.
pub(crate) fn filled_element(program: &Program, array: ArrayId) -> Option<Filled> {
    let (body, is_own) =
        (&program.nest.body, |part: &Expr| matches!(part.op, Op::Load(it) if it.array == array));
    let (mut places, mut mentions) = (Vec::new(), 0);
    program
        .nest
        .each_expr(&mut |expr| expr.each(&mut |part| mentions += usize::from(is_own(part))));
    each_stmt(body, &mut |stmt| match stmt {
        Stmt::Assign(place, _) if is_own(place.root()) => places.push(place.root()),
        _ => {}
    });
    let element = *places
        .first()
        .filter(|first| places.len() == mentions && places.iter().all(|it| it == *first))?;
    let fills = |stmt: &Stmt| {
        any_stmt(std::slice::from_ref(stmt), &|it| {
            it.target().is_some_and(|place| is_own(place.root()))
        })
    };
    let stores = body.iter().position(fills)?..body.iter().rposition(fills)? + 1;
    let block = &body[stores.clone()];
    let jumps = any_stmt(block, &|stmt| matches!(stmt, Stmt::Break(_) | Stmt::Continue(_)));
    let stays = element.args.iter().all(|arg| arg.stable)
        && !flow::mentions(element, &flow::declared(block));
    let (mut found, mut is_whole) = (Vec::new(), stays && !jumps && !element.ty.holds_enum());
    stored(program, block, element, &mut Vec::new(), &mut found);
    element.ty.for_each_scalar(0, &mut |offset, _| {
        is_whole &= found.iter().any(|bytes| bytes.contains(&offset))
    });
    is_whole.then(|| Filled { element: element.clone(), stores })
}
