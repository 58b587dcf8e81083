//! Items that a serial iterator makes and then drops, while a kernel never makes them.
//!
//! That is the same only if making one has no effect and cannot panic.

use super::{
    Linked, Linker,
    iterators::Iter,
    streams::{Sieve, UNNAMED},
    values::Value,
};
use crate::{
    ir::Binary,
    program::{Expr, Stmt, VarId, any_stmt},
};

const ONE_TOO_MANY: &str = "this `zip` may make one item too many of its first side, whose closure may have a side effect; make that side the argument of `zip`, or call `map` after `zip`";

const DROPPED: &str = "a closure in its chain may panic or has a side effect, and also runs for items that are passed over; call `map` after `zip`, `rev`, `skip` and `step_by`";

fn may_panic(block: &[Stmt]) -> bool {
    any_stmt(block, &|stmt| matches!(stmt, Stmt::Check(..)))
}

impl Iter {
    /// The iterators that an adaptor with a count adapts.
    fn sides(&self) -> Vec<&Self> {
        match self {
            Self::Zip(first, second) | Self::Exact(first, second) => vec![first, second],
            Self::Enumerate(inner)
            | Self::Rev(inner)
            | Self::StepBy(inner, _)
            | Self::Skip(inner, _)
            | Self::Take(inner, _)
            | Self::Copied(inner)
            | Self::Cloned(inner)
            | Self::Map(inner, _) => vec![inner],
            _ => Vec::new(),
        }
    }

    /// Whether it drops none of the items that it takes from this side.
    fn keeps_all(&self, side: usize, is_reversed: bool) -> Option<Expr> {
        // `zip` takes an item of its first side before it finds that the second has ended. From the
        // back, it and `take` first pass over the items that they have too many.
        let may_drop = match self {
            Self::Skip(..) | Self::StepBy(..) => true,
            Self::Zip(..) => side == 0 || is_reversed,
            other => is_reversed && matches!(other, Self::Take(..)),
        };
        let made = self.sides().get(side)?.count()?;
        Some(if may_drop { made.binary(Binary::Le, &self.count()?) } else { Expr::bool(true) })
    }

    /// The same for the adaptor and the side at the end of `path`.
    fn keeps_all_at(&self, path: &[u8], is_reversed: bool) -> Option<Expr> {
        let (side, rest) = path.split_first()?;
        let side = usize::from(side - b'0');
        if rest.is_empty() {
            return self.keeps_all(side, is_reversed);
        }
        self.sides().get(side)?.keeps_all_at(rest, is_reversed || matches!(self, Self::Rev(_)))
    }
}

impl Linker<'_> {
    /// Has a chain run as written where it drops an item, if its stages so far have an effect or can panic.
    pub(super) fn passed_over(&mut self, path: &str) -> Linked {
        if may_panic(&self.block)
            || self.has_effects(&self.block, self.sharing.first_of_body(), &[])
        {
            let keeps_all =
                self.sharing.head.as_ref().and_then(|it| it.keeps_all_at(path.as_bytes(), false));
            let premise = self.premise(keeps_all.ok_or_else(|| self.as_written(DROPPED))?, DROPPED);
            self.program.nest.setup.extend(premise);
        }
        Ok(Value::UNIT)
    }

    /// The same for the closures in the head of a parallel loop.
    pub(super) fn review_head(&mut self, iter: &Iter, is_reversed: bool) -> Linked<()> {
        for (at, side) in iter.sides().into_iter().enumerate() {
            if let Some(keeps_all) =
                iter.keeps_all(at, is_reversed).filter(|it| it.constant() != Some(1))
                && side.holds(&|it| matches!(it, Iter::Map(..)))
                && may_panic(&self.any_item(side)?.0)
            {
                let premise = self.premise(keeps_all, DROPPED);
                self.block.extend(premise);
            }
            self.review_head(side, is_reversed || matches!(iter, Iter::Rev(_)))?;
        }
        Ok(())
    }

    /// The statements that make an item, and the variable of its number, which is older than all of theirs.
    fn any_item(&mut self, iter: &Iter) -> Linked<(Vec<Stmt>, VarId)> {
        let at = self.program.add_var("at", crate::types::Ty::USIZE, false);
        Ok((self.apart(|this| this.item(iter, &this.program.var(at)))?.0, at))
    }

    /// Whether it has a count, and making one of its items changes anything.
    pub(super) fn has_effectful_items(&mut self, iter: &Iter) -> Linked<bool> {
        if !iter.maps() || iter.count().is_none() || !self.sharing.is_in_body() {
            return Ok(false);
        }
        let (stmts, at) = self.any_item(iter)?;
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

    /// Makes the items of `source` that `iter` trims, if that can panic.
    fn make_trimmed(&mut self, source: &Iter, iter: &Iter) -> Linked<()> {
        let (Some(made), Some(given)) = (source.count(), iter.count()) else { return Ok(()) };
        if made == given || !may_panic(&self.any_item(source)?.0) {
            return Ok(());
        }
        let is_asked = if matches!(iter, Iter::Take(..)) {
            Expr::usize(0).below(&given)
        } else {
            Expr::bool(true)
        };
        let (start, end) = (self.keep("given", given), self.keep("made", made));
        let trimmed = Iter::Range { start, end, inclusive: false };
        self.when(is_asked, |this| {
            this.each(&trimmed, "trimmed", UNNAMED, None, &mut |this, at, _| {
                this.item(source, &this.data(&at)?).map(drop)
            })
        })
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
            } else if trims && source.maps() && self.sharing.is_in_body() {
                self.make_trimmed(source, iter)?;
            }
            self.check_trimmed(source)?;
        }
        Ok(())
    }
}
