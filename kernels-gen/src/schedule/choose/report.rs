//! What the profile says of a schedule: what was applied, and what the user could change.

use super::Chooser;
use crate::{
    analysis::Motion,
    program::Stmt,
    schedule::{Mapping, Variant},
};

impl Chooser<'_> {
    pub(super) fn report(&mut self, small: bool) {
        let Variant { mapping, narrow, ref order, .. } = self.schedule.variant;
        let (fastest, checks) =
            (order[0], self.findings.unproved.iter().filter(|&&unproved| unproved).count());
        let mut notes = vec![format!(
            "`{}` runs along neighbouring threads, with {}-bit indices and {checks} of {} checks left in the kernel",
            self.loop_name(fastest),
            if narrow { 32 } else { 64 },
            self.findings.unproved.len()
        )];
        notes.push(match mapping {
            _ if self.schedule.mergeable => "independent launches are merged".into(),
            Mapping::Ragged { .. } => "ragged: the rows are counted on the device, and each thread finds its cell by bisection".into(),
            _ if small => "not merged: it reduces, appends, has private vectors or a block shape".into(),
            _ => "not merged: it is large enough to start at once".into(),
        });
        self.schedule.notes.extend(notes);
        let scattered = |motion: &&Motion| {
            motion.steps[fastest].unsigned_abs()
                * self.program.arrays[motion.array].element.size() as u128
                >= 128
                && motion.steps[fastest].abs() > 1
        };
        let idle = self.cells() < u64::from(self.request.multiprocessors) * 128
            && !matches!(mapping, Mapping::Ragged { .. });
        let mut advice = Vec::new();
        if self.program.nest.has_vector_loop() {
        } else if idle
            && self.findings.work >= 32
            && matches!(self.program.nest.body.last(), Some(Stmt::For(_)))
        {
            advice.push("few threads run a long inner loop: if its iterations are independent, join it with `collapse`, or share it with `vector`".into());
        } else if let Some(motion) = self.motions().find(scattered) {
            let name = &self.program.arrays[motion.array].name;
            advice.push(format!("uncoalesced: neighbouring threads reach `{name}` {} elements apart; change its order in memory, or collapse the loop along its rows", motion.steps[fastest].abs()));
        }
        self.schedule.advice = advice;
    }
}
