//! What the profile says of a schedule: what was applied, and what the user could change.

use super::Chooser;
use crate::{
    analysis::AccessPattern,
    program::{Stmt, each_stmt},
    schedule::{Grouping, Mapping, SharedLoop, Sharing},
    target::LINE_BYTES,
};

impl Chooser<'_> {
    pub(super) fn loop_names(&self, loops: &[SharedLoop]) -> String {
        let mut names = Vec::new();
        each_stmt(&self.program.nest.body, &mut |stmt| match stmt {
            Stmt::For(it) if loops.iter().any(|shared| shared.label == it.label) => {
                names.push(format!("`{}`", self.var_name(it.var)))
            }
            _ => {}
        });
        names.dedup();
        names.join(", ")
    }

    /// Completes the notes, and returns the advice.
    pub(super) fn report(&mut self, is_small: bool, is_merged: bool) -> Vec<String> {
        let (mapping, fastest) = (self.schedule.mapping, self.schedule.order[0]);
        let joined = (self.choice.marked..self.schedule.depth).map(|level| {
            format!(
                "the inner loop over `{}` is independent, and joins the parallel ones",
                self.loop_name(level)
            )
        });
        let moved = self.interchanged.iter().map(|&level| {
            format!("one loop over `{}` moves around the rest of the body", self.loop_name(level))
        });
        let mut notes: Vec<String> = moved.chain(joined).collect();
        let constants = self.schedule.sizes.constants.iter();
        notes.extend(constants.map(|&(var, value)| {
            format!("`{}` is {value} in the kernel's text", self.var_name(var))
        }));
        notes.extend(
            self.schedule
                .promotes
                .then(|| "the elements that an inner loop updates stay in registers".into()),
        );
        notes.extend(self.schedule.padded.map(|_| "the triangle is padded to whole tiles".into()));
        notes.extend(
            self.schedule.interior.as_ref().map(|_| {
                "the interior runs without the clamps, wraps and tests of the border".into()
            }),
        );
        notes.extend(self.schedule.sharing.as_ref().map(|sharing| match sharing {
            Sharing::Groups { lanes, loops } => {
                format!(
                    "{lanes} threads run each iteration, and share the steps of {}",
                    self.loop_names(loops)
                )
            }
            Sharing::Balanced { inner, .. } => {
                format!(
                    "each block deals out the steps of {} evenly among its threads",
                    self.loop_names(&[*inner])
                )
            }
        }));
        notes.extend(
            self.schedule
                .refill
                .map(|_| "a thread that leaves the inner loop takes another iteration".into()),
        );
        notes.push(format!(
            "`{}` runs along neighbouring threads, with {}-bit indices and {} of {} checks left in the kernel",
            self.loop_name(fastest),
            if self.assumptions.narrow { 32 } else { 64 },
            self.findings.unproved.iter().filter(|&&unproved| unproved).count(),
            self.findings.unproved.len()
        ));
        notes.push(match mapping {
            _ if is_merged => "independent launches are merged",
            Mapping::Ragged { .. } => "ragged: the rows are counted on the device, and each thread finds its cell by bisection",
            Mapping::Tree { .. } if Grouping::of(self.program, self.findings).is_some() => "its floats are combined in pairs of neighbours, as on every device",
            _ if is_small => "not merged: it reduces, appends, has private vectors or a block shape",
            _ => "not merged: it is large enough to start at once",
        }.into());
        self.notes.extend(notes);
        self.advice().into_iter().collect()
    }

    fn advice(&self) -> Option<String> {
        let (fastest, target) = (self.schedule.order[0], self.request.target);
        let is_scattered = |it: &&AccessPattern| {
            it.byte_steps[fastest].unsigned_abs() >= LINE_BYTES.into()
                && it.steps[fastest].abs() > 1
        };
        let is_idle = self.cells() < u64::from(target.multiprocessors) * 128
            && !self.findings.extents.contains(&None);
        if self.schedule.sharing.is_some() {
            None
        } else if is_idle
            && self.findings.work >= 32
            && matches!(self.program.nest.body.last(), Some(Stmt::For(_)))
        {
            Some("few threads run a long inner loop: if its iterations are independent, join it with `collapse`, or share it with `vector`".into())
        } else {
            let access = self.patterns().find(is_scattered)?;
            let (name, apart) =
                (&self.program.arrays[access.array].name, access.steps[fastest].abs());
            Some(format!(
                "uncoalesced: neighbouring threads reach `{name}` {apart} elements apart; change its order in memory, or collapse the loop along its rows"
            ))
        }
    }
}
