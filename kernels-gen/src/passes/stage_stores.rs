//! Has a thread fill or update a large struct in registers, and its warp store their structs together.
//!
//! Left to itself, each thread would store a number at a time, into a sector of its own.

use crate::{
    analysis::coverage::{Filled, filled_element},
    program::{Expr, Primitive, Program, Stmt, rewrite},
    schedule::Variant,
};

pub(crate) fn stage_stores(program: &mut Program, variant: &Variant) {
    for &array in &variant.schedule.staged {
        let Some(Filled { element, stores, is_update }) = filled_element(program, array) else {
            continue;
        };
        let var = program.add_var(&program.name_after(&element, "new"), element.ty.clone(), true);
        let (held, body) = ([(element.clone(), program.var(var))], &mut program.nest.body);
        rewrite(&mut body[stores.clone()], &|expr: &Expr| expr.substitute(&held));
        let store = Primitive::StoreTogether(variant.schedule.threads);
        body.insert(stores.end, store.run([element.clone(), held[0].1.clone()]));
        body.insert(stores.start, Stmt::Let(var, is_update.then_some(element)));
    }
}
