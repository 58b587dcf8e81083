//! Moves private arrays to shared memory, with the elements of neighbouring threads side by side.

use crate::{
    program::{Expr, Origin, Program, Stmt, flow::expand},
    schedule::Variant,
    types::Ty,
};

pub(crate) fn interleave(program: &mut Program, variant: &Variant) {
    let (arrays, mut words) = (&variant.schedule.interleaved, 0);
    if arrays.is_empty() {
        return;
    }
    for &var in arrays {
        program.vars[var].origin = Origin::Interleaved(words);
        words += program.vars[var].ty.size().div_ceil(8);
    }
    program.edit_body(|program, body| {
        expand(body, &mut |stmt, out| match stmt {
            Stmt::Let(var, Some(ref value))
                if let (true, Ty::Array(element, len)) = (arrays.contains(&var), &value.ty) =>
            {
                let first = value.args.first().cloned().unwrap_or(Expr::zero(Ty::clone(element)));
                let fill = program.repeat("at", [0, *len as u32].map(Expr::u32), |program, at| {
                    vec![Stmt::Assign(program.var(var).element(at), first)]
                });
                out.extend([Stmt::Let(var, None), fill.into()]);
            }
            other => out.push(other),
        })
    });
}
