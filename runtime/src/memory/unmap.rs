//! The ways out of a data region: a visible exit, a hidden one, and unwinding.

use super::{
    Clause, DeviceArray, Motion, Presence, Region, Slot,
    region::{Named, OPEN},
    table::is_same_array,
};
use crate::{
    check,
    context::State,
    profile,
    queue::{DEFAULTS, Touch, fault},
};
use std::{
    collections::BTreeSet,
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    thread,
};

impl State {
    /// Drops a reference to an entry, and with the last releases its memory.
    pub(crate) fn unmap(&mut self, slot: Slot) {
        if let Some(gone) = self.table.release(slot) {
            self.publish();
            if let Some(buffer) = gone.buffer {
                self.release(buffer);
            }
        }
    }
}

impl Region {
    /// Copies back and unmaps. `clauses` are those given to `enter`, borrowed afresh; each applies
    /// to the buffer that its place holds now.
    pub fn exit(&mut self, clauses: &[Clause]) {
        if self.outer.is_none() {
            return;
        }
        self.flush_graph();
        let failure = fault::settle().or_else(|| self.copy_back(clauses).err());
        self.close();
        if let Some(message) = failure {
            panic!("{message}");
        }
    }

    fn flush_graph(&self) {
        if self.is_graph && self.context.driver.is_some() {
            self.context.lock().remote().queue.flush_graphs();
        }
    }

    /// Downloads what is about to be unmapped, and unmaps it under the same lock.
    fn copy_back(&mut self, clauses: &[Clause]) -> Result<(), String> {
        if !self.maps {
            return Ok(());
        }
        let mut state = self.context.lock();
        if !self.is_plain_exit(&state, clauses) {
            let mut arrays = Named::all(clauses);
            arrays.retain(|named| named.array.field.is_null());
            self.follow_swaps(&mut state, &arrays, clauses)?;
            if self.context.driver.is_some() {
                if check::is_on() {
                    self.check_exit(&mut state, &arrays, clauses);
                }
                self.download(&mut state, &arrays);
            }
        }
        self.release(&mut state);
        Ok(())
    }

    /// Whether the clauses name what they did, and outer regions keep all of it. This is the usual
    /// end of a nested region, and allocates nothing.
    fn is_plain_exit(&self, state: &State, clauses: &[Clause]) -> bool {
        const FEW: usize = 32;
        let (mut held, mut is_plain) = (self.held.iter(), self.held.len() <= FEW);
        Named::for_each(clauses, |array, _, _| {
            is_plain = is_plain
                && (!array.field.is_null()
                    || held.next().is_some_and(|held| {
                        let ours = self.held.iter().filter(|other| other.slot == held.slot);
                        is_same_array(array, &held.named.array)
                            && state.table.references(held.slot) > ours.count()
                    }));
        });
        is_plain && held.next().is_none()
    }

    /// Checks that the arrays that the clauses name now are those that were mapped, in any order.
    /// Where one was swapped with an array of an outer region, the two regions trade entries.
    fn follow_swaps(
        &mut self,
        state: &mut State,
        arrays: &[Named],
        clauses: &[Clause],
    ) -> Result<(), String> {
        let key = |named: &Named| (named.array.base, named.array.len());
        let mut before: Vec<_> = self.held.iter().collect();
        let mut after: Vec<_> = arrays.iter().collect();
        before.sort_unstable_by_key(|held| key(&held.named));
        after.sort_unstable_by_key(|named| key(named));
        let (mut before, mut gone, mut new) = (before.into_iter().peekable(), vec![], vec![]);
        for named in after {
            while let Some(held) = before.next_if(|held| key(&held.named) < key(named)) {
                gone.push(held);
            }
            let is_present = matches!(state.find(&named.array), Presence::Present(_));
            if before.next_if(|held| is_present && key(&held.named) == key(named)).is_none() {
                new.push(named);
            }
        }
        gone.extend(before);
        gone.sort_unstable_by_key(|held| (held.named.clause, held.named.leaf));
        new.sort_unstable_by_key(|named| (named.clause, named.leaf));

        let moved = |name: String| {
            format!(
                "offload: {}: `{name}` has moved or changed length inside this data region, so \
                 its device copy was discarded; resize or replace it outside the region",
                self.site
            )
        };
        let (mut gone, last) = (gone.into_iter(), self.last_held(state));
        let mut trades = Vec::new();
        for named in new {
            let (Some(held), Presence::Present(DeviceArray { slot: Some(slot), .. })) =
                (gone.next(), state.find(&named.array))
            else {
                return Err(moved(named.name(clauses).to_string()));
            };
            let is_whole = state.table.mapping(slot).host.len() == named.array.len();
            if last.contains(&held.slot) {
                if !is_whole {
                    return Err(moved(named.name(clauses).to_string()));
                }
                trades.push((held.slot, slot));
            } else if named.array.len() != held.named.array.len() && !is_whole {
                return Err(moved(named.name(clauses).to_string()));
            }
        }
        if let Some(held) = gone.next() {
            return Err(moved(held.named.clause_name.to_owned()));
        }
        trades.sort_unstable();
        trades.dedup();
        trades.into_iter().for_each(|(ours, theirs)| state.table.exchange(ours, theirs));
        Ok(())
    }

    /// The entries that no other region holds.
    fn last_held(&self, state: &State) -> BTreeSet<Slot> {
        let mut slots: Vec<_> = self.held.iter().map(|held| held.slot).collect();
        slots.sort_unstable();
        let is_all = |ours: &&[Slot]| ours.len() == state.table.references(ours[0]);
        slots.chunk_by(Slot::eq).filter(is_all).map(|ours| ours[0]).collect()
    }

    /// Panics if the end of the region would leave the host with other values than the serial program.
    #[cold]
    fn check_exit(&self, state: &mut State, arrays: &[Named], clauses: &[Clause]) {
        let last = self.last_held(state);
        let ends = |named: &&Named| matches!(state.find(&named.array), Presence::Present(DeviceArray { slot: Some(slot), .. }) if last.contains(&slot));
        let (back, others): (Vec<&Named>, Vec<_>) =
            arrays.iter().filter(ends).partition(|it| it.comes_back());
        // SAFETY: the places are borrowed afresh.
        unsafe {
            for named in back {
                let by = ("the end of this region", self.site);
                check::before_download(state, &named.array, Some(&named.name(clauses)), by);
            }
            for named in others.into_iter().filter(|named| named.motion == Motion::CopyIn) {
                check::discarding(state, &named.array, &named.name(clauses), self.site);
            }
        }
    }

    fn download(&self, state: &mut State, arrays: &[Named]) {
        let mut last = self.last_held(state);
        let (mut due, mut parts) = (Vec::new(), Vec::<Touch>::new());
        for named in arrays.iter().filter(|named| named.comes_back()) {
            if let Presence::Present(copy @ DeviceArray { slot: Some(slot), .. }) =
                state.find(&named.array)
                && last.contains(&slot)
            {
                let own = copy.touch(&named.array, false);
                if parts.iter().any(|part| part.start < own.end && own.start < part.end) {
                    // Threads share one download, so it must not hold an element twice.
                    parts.clear();
                    // SAFETY: as below.
                    unsafe { state.download(&mem::take(&mut due), self.site, None) }
                }
                if state.table.mapping(slot).host.len() == named.array.len() {
                    // No other clause needs to bring this entry back.
                    last.remove(&slot);
                } else {
                    parts.push(own);
                }
                due.push((named.array, copy));
                profile::implicit_copy(self.site, named.clause_name, named.bytes() as u64);
            }
        }
        // SAFETY: the places are borrowed afresh and writable, and the table has matched their types.
        unsafe { state.download(&due, self.site, None) }
    }

    fn release(&mut self, state: &mut State) {
        mem::take(&mut self.held).iter().rev().for_each(|held| state.unmap(held.slot));
    }

    /// Unmaps what is left, and gives the thread its state back.
    fn close(&mut self) {
        let Some(outer) = self.outer.take() else { return };
        if self.maps {
            DEFAULTS.set(outer);
            OPEN.with(|open| open[self.context.index].update(|count| count - 1));
        }
        if !self.held.is_empty() {
            self.release(&mut self.context.lock());
        }
        self.visit = None;
    }

    /// The clause whose results unmapping would discard.
    fn unsaved(&self) -> Option<&'static str> {
        self.context.driver?;
        let state = self.context.lock();
        let slots = self.last_held(&state);
        let last = || self.held.iter().filter(|held| slots.contains(&held.slot));
        let written = || last().filter(|held| state.table.has_results(held.slot));
        written().next()?;
        // After a swap, the results may be in the buffer that another clause mapped.
        let due = written().chain(last()).find(|held| held.named.comes_back())?;
        Some(due.named.clause_name)
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if self.outer.is_none() {
            return;
        }
        if thread::panicking() {
            // A device that has failed for good panics again here, which must not abort.
            let fault = catch_unwind(AssertUnwindSafe(|| {
                self.flush_graph();
                fault::settle()
            }));
            if let Ok(Some(message)) = fault {
                eprintln!("offload: a kernel had panicked before this panic:\n{message}");
            }
            _ = catch_unwind(AssertUnwindSafe(|| self.close()));
            return;
        }
        self.flush_graph();
        let failure = fault::settle().or_else(|| {
            Some(format!(
                "offload: {}: this data region was left from inside a macro, so `{}` could not be \
                 copied back; write the `return`, `?`, `break` or `continue` out in the region",
                self.site,
                self.unsaved()?,
            ))
        });
        self.close();
        if let Some(message) = failure {
            panic!("{message}");
        }
    }
}
