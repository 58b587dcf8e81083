//! Items that a serial iterator makes and then drops, while a kernel never makes them.
//!
//! That is the same only if making one has no effect.

use super::{Linked, Linker, iterators::Iter, streams::Sieve, values::Value};
use crate::{ir::Binary, program::Expr};

const ONE_TOO_MANY: &str = "this `zip` may make one item too many of its first side, whose closure may have a side effect; make that side the argument of `zip`, or call `map` after `zip`";

impl Linker<'_> {
    /// Gives up a chain whose stages so far have an effect.
    pub(super) fn passed_over(&mut self) -> Linked {
        if self.has_effects(&self.block, self.sharing.first_of_body(), &[]) {
            return Err(self.as_written("a closure in its chain has a side effect, and also runs for items that are passed over; call `map` after `zip`, `rev`, `skip` and `step_by`"));
        }
        Ok(Value::UNIT)
    }

    /// Whether it has a count, and making one of its items changes anything.
    pub(super) fn has_effectful_items(&mut self, iter: &Iter) -> Linked<bool> {
        if !iter.maps() || iter.count().is_none() || !self.sharing.is_in_body() {
            return Ok(false);
        }
        let at = self.program.add_var("at", crate::types::Ty::USIZE, false);
        let (stmts, _) = self.apart(|this| this.item(iter, &this.program.var(at)))?;
        Ok(self.has_effects(&stmts, at, &[]))
    }

    /// `zip`, which may take one more item of a longer first side before it finds that the second has ended.
    pub(super) fn zipped(&mut self, mut first: Box<Iter>, second: &Value) -> Linked<Iter> {
        let second = self.iterator(second.clone())?;
        let is_endless = |side: &Iter| side.count() == Some(Expr::usize(usize::MAX));
        let repeats = first.holds(&|it| matches!(it, Iter::Repeat));
        let is_generated =
            |it: &Iter| matches!(it, Iter::Repeat | Iter::Successors(..) | Iter::Scan(..));
        // Whether `std` takes that item depends on what consumes the `zip`.
        if (repeats || second.holds(&is_generated))
            && !is_endless(&second)
            && (repeats && first.count().is_none() || self.has_effectful_items(&first)?)
        {
            return self.refuse(ONE_TOO_MANY);
        }
        if is_endless(&first) && self.has_effectful_items(&first)? {
            first = Box::new(Iter::Sifted(first, Sieve::All, Value::UNIT));
        }
        Ok(Iter::Zip(first, second.into()))
    }

    /// Refuses to fold a `zip` that takes such an item, as a fold of `std` does so only for some second sides.
    pub(super) fn check_folded(&self, iter: &Iter) -> Linked<()> {
        let takes_one_more = |it: &Iter| matches!(it, Iter::Zip(first, _) if matches!(**first, Iter::Sifted(_, Sieve::All, _)));
        if iter.holds(&takes_one_more) { self.refuse(ONE_TOO_MANY) } else { Ok(()) }
    }

    /// `iter` from its back. There, `zip` and `take` first drop the items that they have too many.
    pub(super) fn backwards(&mut self, iter: Iter) -> Linked<Iter> {
        self.check_trimmed(&iter).map(|()| iter.reversed())
    }

    fn check_trimmed(&mut self, iter: &Iter) -> Linked<()> {
        let (sources, trims): (Vec<&Iter>, _) = match iter {
            Iter::Zip(first, second) => (vec![first, second], true),
            Iter::Take(inner, _) => (vec![inner], true),
            Iter::Chain(first, second) => (vec![first, second], false),
            Iter::Enumerate(inner)
            | Iter::Copied(inner)
            | Iter::Cloned(inner)
            | Iter::Map(inner, _)
            | Iter::Sifted(inner, ..) => (vec![inner], false),
            _ => return Ok(()),
        };
        for source in sources {
            if trims && self.has_effectful_items(source)? {
                let [made, given]: [Expr; 2] = [self.count(source)?, self.count(iter)?];
                let message = "a kernel cannot make the side effects of the items that `rev` trims here, as {} are cut to {}; give the iterators one length before `map`";
                let fits = made.binary(Binary::Le, &given);
                // The host makes those items, of which the proof knows nothing.
                if fits.constant() != Some(1) {
                    self.program.as_written = Some("`rev` may trim items that have side effects");
                    self.program.has_no_copy = true;
                }
                self.check(fits, message, &[&made, &given]);
            }
            self.check_trimmed(source)?;
        }
        Ok(())
    }
}
