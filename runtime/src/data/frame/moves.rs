//! Swaps and moves of values, whose arrays stay where they are and get other holders.

use super::{
    Answer, Argument, Call, Frame, Handle, Slot, Step, Use, host, kind::Class, leaving, meet,
    resolve::Part,
};
use crate::{
    data::blanks,
    memory::{Holder, Leaving},
};
use std::sync::atomic::Ordering::Relaxed;

impl<T: ?Sized, A: Answer<T>> Slot<T, A> {
    /// Comes before its value moves to the place `to`. Gives the handle for the other hooks of that.
    #[inline]
    pub fn move_to(self, handle: Handle<'_>, from: u16, to: u16, line: u32) -> Handle<'_> {
        let kind = A::kind();
        let may_hold_arrays = kind.needs_drop && !kind.is_borrow && kind.class != Class::Plain;
        let frame = handle.unless(!may_hold_arrays).frame();
        handle
            .unless(frame.is_some_and(|it| !host::is_all_home() && it.follow_move(from, to, line)))
    }

    /// The same for a variable that only waits with a value, whose arrays come back if they cannot move.
    #[inline]
    pub fn move_on(self, handle: Handle<'_>, from: u16, to: u16, line: u32) -> Handle<'_> {
        let handle = self.move_to(handle, from, to, line);
        self.touch(handle.unless(!A::kind().is_owner), from, Use::WRITE, line);
        handle
    }

    /// Comes before the function returns its value.
    #[inline]
    pub fn return_value(self, handle: Handle, place: u16, line: u32) {
        if let Some(frame) = handle.unless(!A::kind().is_owner).frame() {
            frame.return_value(place, line);
        }
    }
}

impl Frame<'_> {
    /// Gives the arrays of a variable that is returned to the one in which a marked caller stores them.
    #[inline(never)]
    fn return_value(&self, place: u16, line: u32) {
        let Some((caller, call)) = self.lender.filter(|_| !host::is_all_home()) else { return };
        // SAFETY: the caller's frame outlives this call.
        let (caller, kind): (&Frame, _) = (unsafe { caller.cast().as_ref() }, self.kind(place));
        let is_alike = |&to: &u16| kind.name == caller.kind(to).name && caller.kind(to).is_owner;
        let to = call.result.filter(is_alike).and_then(|to| caller.swapped(Argument::Unique(to)));
        let Some((from, to)) = self.swapped(Argument::Unique(place)).zip(to) else { return };
        // A panic may free the value on its way. So only what would then be discarded can go along.
        host::send_home(host::holding(), &self.function.site_at(line), |it| {
            let is_kept = leaving(it, Some(&from), &kind) == Leaving::Discarded;
            (meet(&it.holders, &[from]) && !is_kept).then_some(Leaving::Evicted)
        });
        self.exchange(from, to, line);
    }

    /// The one variable or field that an argument of `swap` points to, if that is known.
    fn swapped(&self, argument: Argument) -> Option<Holder> {
        let (place, mut all) = (argument.place()?, Vec::new());
        self.targets(place, Part::default(), &mut |frame, holder| {
            frame.tagged.fetch_or(super::bit(holder.variable), Relaxed);
            all.push(holder);
        });
        all.pop().filter(|only| all.is_empty() && !only.path.is_open && !only.is_weak)
    }

    /// Follows `mem::swap`: the arrays stay where they are, and their holders change places.
    pub(super) fn swap(&self, call: &Call) {
        let &[first, second] = call.arguments else { return };
        let is_name = |argument| {
            matches!(argument, Argument::Unique(place) if self.kind(place).is_borrow
                && matches!(self.function.places[place as usize], Step::Variable(_)))
        };
        // The macro has made each of two references that are swapped a name for the other.
        if host::is_all_home() || call.is_followed && is_name(first) && is_name(second) {
            return;
        }
        let (Some(a), Some(b), false) =
            (self.swapped(first), self.swapped(second), is_name(first) || is_name(second))
        else {
            return self.swap_within(call);
        };
        self.exchange(a, b, call.line);
    }

    /// Makes each of two variables or fields the holder of the other's arrays.
    fn exchange(&self, a: Holder, b: Holder, line: u32) {
        let targets = [a, b];
        blanks::forget(|blank| meet(&blank.holders, &targets));
        host::on_each(host::holding(), |memory| {
            let is_lost = |it: &Holder| {
                targets.iter().any(|target| {
                    it.meets(target) && (it.is_inline || it.is_vague || !it.is_within(target))
                })
            };
            let lost =
                memory.choose(|it| it.holders.iter().any(is_lost).then_some(Leaving::Evicted));
            let has_downloaded = memory.send_home(&lost, &self.function.site_at(line));
            memory.change_holders(|holders| {
                for holder in holders {
                    if let Some((from, to)) =
                        [(a, b), (b, a)].iter().find(|it| holder.is_within(&it.0))
                    {
                        *holder = holder.moved(from, to);
                    }
                }
            });
            has_downloaded
        });
        crate::memory::new_epoch();
    }

    /// Follows a swap of places that have no exact name, such as two entries of one table.
    fn swap_within(&self, call: &Call) {
        let targets = |argument: &Argument| {
            let mut all = Vec::new();
            self.targets(argument.place()?, Part::default(), &mut |_, it| all.push(it))
                .then_some(all)
        };
        let [a, b] = [0, 1].map(|at| targets(&call.arguments[at]));
        let places = || call.arguments.iter().filter_map(|it| it.place());
        let is_entry = |place| {
            let mut steps = self.function.chain(place).map(|it| self.function.places[it as usize]);
            steps.any(|it| matches!(it, Step::Subscript(of) if self.kind(of).class == Class::Table))
        };
        let has_headers = places().all(|place| self.kind(place).has_header && is_entry(place));
        if has_headers && a == b && a.is_some_and(|all| all.len() == 1) {
            return;
        }
        let holders = |argument: &Argument| {
            let (place, is_pointer) = match *argument {
                Argument::Bare(place) => (place, true),
                other => (other.place()?, false),
            };
            let kind = self.kind(place);
            let is_owner = kind.is_borrow == is_pointer && !kind.can_hold_borrow();
            Some(self.holders(place, Part::default())).filter(|all| is_owner && !all.is_empty())
        };
        let [Some(a), Some(b)] = [0, 1].map(|at| holders(&call.arguments[at])) else {
            return self.hand_over(call, 0);
        };
        places().for_each(|place| self.settle_inline(place, Leaving::Evicted, call.line));
        // An array of either may now be in either, so both hold it.
        let both = [a, b].concat();
        blanks::forget(|blank| meet(&blank.holders, &both));
        host::on_each(host::holding(), |memory| {
            memory.change_holders(|holders| {
                if meet(holders, &both) {
                    for &holder in &both {
                        let mut holder = Holder { is_vague: false, ..holder };
                        holder.path.is_open = true;
                        holders.extend(Some(holder).filter(|it| !holders.contains(it)));
                    }
                }
            });
            false
        });
        crate::memory::new_epoch();
    }

    /// Follows the move of one place's value to another, whose own ends. It says whether it could.
    #[inline(never)]
    fn follow_move(&self, from: u16, to: u16, line: u32) -> bool {
        let (kind, is_held) = (self.kind(from), !self.tagged_targets(from).is_empty());
        if !is_held || kind.can_hold_borrow() || kind.name != self.kind(to).name {
            return false;
        }
        let [a, b] = [from, to].map(|place| self.swapped(Argument::Unique(place)));
        let Some((a, b)) = a.zip(b).filter(|(a, b)| !a.meets(b)) else { return false };
        self.overwrite(to, &self.function.site_at(line));
        self.exchange(a, b, line);
        true
    }
}
