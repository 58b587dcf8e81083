//! The methods of ranges and iterators that do not use them up.

use super::{Linked, Linker, iterators::Iter, streams::Sieve, values::Value};
use crate::{builtins::Method as M, ir::Binary, program::Expr, types::Ty};

impl Linker<'_> {
    pub(super) fn iterator_method(
        &mut self,
        name: M,
        receiver: &Value,
        args: &[Value],
        result: Option<&Ty>,
    ) -> Linked {
        if let (M::Contains, Value::Range(start, end, inclusive)) = (name, receiver) {
            let value = self.share("value", self.data(&args[0])?);
            let above =
                start.as_ref().map_or(Expr::bool(true), |start| start.binary(Binary::Le, &value));
            let below = end.as_ref().map_or(Expr::bool(true), |end| {
                value.binary(if *inclusive { Binary::Le } else { Binary::Lt }, end)
            });
            return Ok(Value::Data(above.and(&below)));
        }
        if let (M::Start | M::End, Value::Range(..)) = (name, receiver) {
            return self.member(receiver, name.name());
        }
        let mut inner = Box::new(self.iterator(receiver.clone())?);
        // The closure of a `map` runs for the items that are passed over too, and may draw random numbers.
        if matches!(name, M::Skip | M::StepBy | M::Nth) && inner.maps() && self.sharing.is_in_body()
        {
            inner = Box::new(Iter::Sifted(inner, Sieve::All, Value::UNIT));
        }
        let mut number = || Ok(self.keep(name.name(), self.data(&args[0])?));
        Ok(Value::Iter(Box::new(match name {
            M::Enumerate => Iter::Enumerate(inner),
            M::Rev => self.backwards(*inner)?,
            M::Copied => Iter::Copied(inner),
            M::Cloned => Iter::Cloned(inner),
            M::Skip => {
                let mut skipped = number()?;
                // Whole rounds change nothing, and with them the positions could wrap.
                if let Iter::Cycle(round) = &*inner {
                    let len = self.count(round)?.binary(Binary::Max, &Expr::usize(1));
                    skipped = self.keep("skipped", skipped.binary(Binary::Rem, &len));
                }
                Iter::Skip(inner, skipped)
            }
            M::Take => Iter::Take(inner, number()?),
            M::StepBy => {
                let step = number()?;
                self.check(
                    step.binary(Binary::Ne, &Expr::usize(0)),
                    "assertion failed: step != 0",
                    &[],
                );
                Iter::StepBy(inner, step)
            }
            M::Zip => self.zipped(inner, &args[0])?,
            M::Scan => Iter::Scan(inner, self.first_state(&args[0])?, args[1].clone()),
            M::Map => Iter::Map(inner, args[0].clone()),
            M::Chain => Iter::Chain(inner, Box::new(self.iterator(args[0].clone())?)),
            M::Flatten => Iter::Flatten(inner),
            M::FlatMap | M::FilterMap => Iter::Flatten(Box::new(Iter::Map(inner, args[0].clone()))),
            M::Filter => Iter::Sifted(inner, Sieve::Filter, args[0].clone()),
            M::TakeWhile => Iter::Sifted(inner, Sieve::TakeWhile, args[0].clone()),
            M::SkipWhile => Iter::Sifted(inner, Sieve::SkipWhile, args[0].clone()),
            M::MapWhile => Iter::Sifted(inner, Sieve::MapWhile, args[0].clone()),
            M::Inspect => Iter::Sifted(inner, Sieve::Inspect, args[0].clone()),
            M::Peekable => *inner,
            M::Cycle => self.count(&inner).map(|_| Iter::Cycle(inner))?,
            M::Remainder => return self.remainder(&inner),
            M::Len => return self.count(&inner).map(Value::Data),
            M::IsEmpty => {
                return Ok(Value::Data(self.count(&inner)?.binary(Binary::Eq, &Expr::usize(0))));
            }
            _ => return self.consume(name, *inner, args, result),
        })))
    }
}
