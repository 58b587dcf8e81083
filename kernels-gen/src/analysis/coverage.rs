//! Finds the elements that an iteration fills whole or mostly updates, whether at once or part by part.

use crate::program::{ArrayId, Expr, Op, Program, Stmt, any_stmt, each_stmt, flow};
use std::ops::Range;

/// The most stores that are followed.
const MAX_STORES: usize = 256;

/// The one element of an array that the body reaches, and of which it stores much.
pub(crate) struct Filled {
    pub(crate) element: Expr,
    /// The statements of the body from the first that reaches it up to the last.
    pub(crate) stores: Range<usize>,
    /// Whether it reads some of the element, or leaves some as it is.
    pub(crate) is_update: bool,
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

/// The one element of an array that the body reaches, if it surely stores a third of that.
pub(crate) fn filled_element(program: &Program, array: ArrayId) -> Option<Filled> {
    let (body, is_own) =
        (&program.nest.body, |part: &Expr| matches!(part.op, Op::Load(it) if it.array == array));
    let (mut mentions, mut targets) = (Vec::new(), 0);
    let mut everywhere = 0;
    program
        .nest
        .each_expr(&mut |expr| expr.each(&mut |part| everywhere += usize::from(is_own(part))));
    each_stmt(body, &mut |stmt| {
        for expr in stmt.exprs() {
            expr.each(&mut |part| mentions.extend(is_own(part).then_some(part)));
        }
        targets += usize::from(matches!(stmt, Stmt::Assign(place, _) if is_own(place.root())))
    });
    let element = *mentions.first().filter(|first| mentions.iter().all(|it| it == *first))?;
    let reaches = |stmt: &Stmt| {
        any_stmt(std::slice::from_ref(stmt), &|it| it.exprs().iter().any(|it| it.any(&is_own)))
    };
    let stores = body.iter().position(reaches)?..body.iter().rposition(reaches)? + 1;
    let (block, mut found) = (&body[stores.clone()], Vec::new());
    stored(program, block, element, &mut Vec::new(), &mut found);
    let (mut bytes, mut is_update) = (0, targets < mentions.len());
    element.ty.for_each_scalar(0, &mut |offset, number| match found
        .iter()
        .any(|bytes| bytes.contains(&offset))
    {
        true => bytes += number.size(),
        false => is_update = true,
    });
    // An update loads the element first, which a check that is yet to come might forbid.
    let interferes = |stmt: &Stmt| match stmt {
        Stmt::Check(..) => is_update,
        Stmt::Atomic { place, .. } => is_own(place.root()),
        other => matches!(other, Stmt::Break(_) | Stmt::Continue(_)),
    };
    let stays = element.args.iter().all(|arg| arg.stable)
        && !flow::mentions(element, &flow::declared(block));
    let suits = stays && !any_stmt(block, &interferes) && !element.ty.holds_enum();
    (suits && everywhere == mentions.len() && 3 * bytes >= element.ty.size()).then(|| Filled {
        element: element.clone(),
        stores,
        is_update,
    })
}
