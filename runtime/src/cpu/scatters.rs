//! Finds the atomic updates of a loop that threads can make in private copies.

use super::privatised::Scatter;
use offload_kernels_gen::{
    ir::{Binary, Reduce},
    program::{Access, Expr, Program, Stmt, each_stmt},
    types::{Scalar, Ty},
};

/// The operator that merges a copy which has taken updates by `op`.
fn merging(op: Binary) -> Option<Reduce> {
    Some(match op {
        Binary::Add | Binary::Sub => Reduce::Sum,
        Binary::Min => Reduce::Min,
        Binary::Max => Reduce::Max,
        Binary::BitAnd => Reduce::And,
        Binary::BitOr => Reduce::Or,
        Binary::BitXor => Reduce::Xor,
        _ => return None,
    })
}

/// The one scalar that fills all bytes of a type.
fn only_scalar(ty: &Ty) -> Option<Scalar> {
    match ty {
        Ty::Scalar(scalar) | Ty::Complex(scalar) => Some(*scalar),
        Ty::Array(element, _) => only_scalar(element),
        _ if ty.holds_enum() => None,
        _ => {
            let fields = ty.fields();
            let is_full = fields.iter().map(|it| it.1.size()).sum::<usize>() == ty.size();
            all_alike(fields.iter().map(|it| only_scalar(&it.1))).filter(|_| is_full)
        }
    }
}

/// The value that all items have, if there are any.
fn all_alike<T: PartialEq>(mut items: impl Iterator<Item = Option<T>>) -> Option<T> {
    let first = items.next()?;
    if items.all(|it| it == first) { first } else { None }
}

fn has_struct(ty: &Ty) -> bool {
    ty.any(&|part| !matches!(part, Ty::Scalar(_) | Ty::Array(..)))
}

impl Scatter {
    /// That of a loop, and whether it covers all its atomic updates.
    ///
    /// The body tells an update only by its address and type, so all those of one scalar go together.
    pub(crate) fn of(program: &Program) -> (Self, bool) {
        let mut updates: Vec<(Access, Scalar, Option<Reduce>)> = Vec::new();
        let mut is_known = true;
        each_stmt(&program.nest.body, &mut |stmt| {
            if let Stmt::Atomic { op, place, old, .. } = stmt {
                // A check for overflow uses the old value too.
                let merge = merging(*op).filter(|_| old.is_none());
                is_known &= place.access().is_some();
                updates.extend(place.access().map(|access| (access, place.scalar(), merge)));
            }
        });
        if updates.is_empty() || !is_known {
            return (Self::NONE, is_known);
        }
        let accesses = Vec::from_iter(updates.iter().map(|it| it.0));
        program.nest.each_expr(&mut |expr| {
            for (own, _, merge) in &mut updates {
                let is_other_use = |part: &Expr| {
                    let is_update = |it: Access| accesses.iter().any(|update| update.id == it.id);
                    part.access().is_some_and(|it| it.array == own.array && !is_update(it))
                };
                merge.take_if(|_| expr.any(&is_other_use));
            }
        });
        let operators: [_; Scalar::I128 as usize] = std::array::from_fn(|scalar| {
            all_alike(updates.iter().filter(|it| it.1 as usize == scalar).map(|it| it.2))
        });
        let elements = accesses.iter().map(|it| &program.arrays[it.array].element);
        // The operator of a struct of integers might check its own overflow, which the identity would trip.
        let of_structs = all_alike(elements.clone().filter(|it| has_struct(it)).map(only_scalar))
            .filter(|&it| it.is_float() && operators[it as usize] == Some(Reduce::Sum));
        let is_whole = updates.iter().all(|it| operators[it.1 as usize].is_some())
            && (of_structs.is_some() || !elements.clone().any(has_struct));
        (Self { operators, of_structs }, is_whole)
    }
}
