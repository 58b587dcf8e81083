//! Where private arrays live, and which structs pass through shared memory.

use super::{Chooser, MAX_SCRATCH};
use crate::{
    analysis::{coverage::filled_element, is_large_array},
    program::{ArrayId, Expr, Home, Op, Stmt, VarId, each_stmt},
    schedule::ImplicitArg,
    target::{SECTOR_BYTES, STATIC_SHARED_BYTES},
};

/// A private array of up to this size stays in registers or in the cache.
const MAX_CACHED_BYTES: usize = 512;

impl Chooser<'_> {
    /// The bytes of private `vec!`s that one thread needs.
    pub(super) fn scratch(&mut self) -> Result<u64, String> {
        let mut bytes = 0u64;
        for (id, array) in self
            .program
            .arrays
            .iter()
            .enumerate()
            .filter(|(_, array)| matches!(array.home, Home::Scratch(_)))
        {
            let Some(len) = self.findings.scratch[id] else {
                return Err(format!(
                    "the length of the private vector `{}` is not known at launch; give it the greatest length, and use a slice of it",
                    array.name
                ));
            };
            bytes = bytes.saturating_add(len.saturating_mul(array.element.size() as u64)).max(1);
            self.implicit.push((ImplicitArg::Scratch(id), len));
        }
        if bytes > MAX_SCRATCH.0 {
            return Err(format!(
                "the private vectors of one iteration take {bytes} bytes, and the limit is {}; use rows of an array from outside the loop",
                MAX_SCRATCH.0
            ));
        }
        Ok(bytes)
    }

    /// Whether no two iterations reach the same element of an array, not even in different fields.
    fn owns(&self, array: ArrayId) -> bool {
        self.patterns().filter(|it| it.array == array).all(|it| {
            let mut levels: Vec<_> =
                it.steps.iter().map(|it| it.abs()).zip(&self.extents).collect();
            levels.sort_unstable();
            let wider = |span: i128, (step, &extent): (i128, &u64)| {
                (extent == 1 || step > span).then(|| span + step * i128::from(extent - 1))
            };
            it.regular
                && it.inner.is_empty()
                && !it.gathers
                && levels.into_iter().try_fold(0, wider).is_some()
        })
    }

    /// Finds the arrays of large structs of which neighbouring threads store neighbouring elements.
    pub(super) fn stage_structs(&mut self) {
        // The loads of a search are many, and need the cache more than the stores need its memory.
        if self.findings.is_open_ended {
            return;
        }
        let (fastest, mut room) = (self.schedule.order[0], STATIC_SHARED_BYTES);
        for (id, array) in self.program.arrays.iter().enumerate() {
            let size = array.element.size() as u64;
            let bytes = (size + 8) * u64::from(self.schedule.threads);
            if array.written
                && array.home == Home::Captured
                && size > SECTOR_BYTES
                && array.element.align() >= 4
                && bytes <= room
                && self.patterns().all(|it| it.array != id || it.steps[fastest] == 1)
                && filled_element(self.program, id).is_some_and(|it| !it.is_update || self.owns(id))
            {
                room -= bytes;
                self.schedule.staged.push(id);
                self.note(format!(
                    "each warp stores its elements of `{}` together, through shared memory",
                    array.name
                ));
            }
        }
    }

    /// Moves private arrays out of local memory, which at this size spills past the caches.
    pub(super) fn place_private_arrays(&mut self) {
        let program = &self.program;
        let mut declared = Vec::new();
        each_stmt(&program.nest.body, &mut |stmt| {
            declared.extend(if let Stmt::Let(var, value) = stmt {
                Some((*var, value.as_ref()))
            } else {
                None
            })
        });
        let (mut uses, mut subscripted) =
            (vec![0; program.vars.len()], vec![0; program.vars.len()]);
        program.nest.each_expr(&mut |expr| {
            expr.each(&mut |part| match part.op {
                Op::Var(var) => uses[var] += 1,
                Op::Element => {
                    part.args[0].as_var().into_iter().for_each(|var| subscripted[var] += 1)
                }
                _ => {}
            });
        });
        let movable = |&(var, value): &(VarId, Option<&Expr>)| {
            is_large_array(program, var)
                && program.vars[var].ty.size() > MAX_CACHED_BYTES
                && program.vars[var].ty.align() <= 8
                && uses[var] == subscripted[var]
                && value.is_none_or(|value| matches!(value.op, Op::Zero | Op::Repeat))
        };
        let arrays: Vec<VarId> = declared.into_iter().filter(movable).map(|(var, _)| var).collect();
        let bytes: usize =
            arrays.iter().map(|&var| program.vars[var].ty.size().next_multiple_of(8)).sum();
        if bytes == 0 {
        } else if bytes * 128 <= self.request.target.shared_bytes as usize {
            (self.schedule.interleaved, self.schedule.threads) = (arrays, 32);
            self.note(format!("{bytes} bytes of private arrays a thread in shared memory"));
        } else {
            self.note(format!("private arrays in local memory: {bytes} bytes a thread leave too few threads for shared memory"));
        }
    }
}
