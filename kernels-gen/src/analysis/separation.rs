//! The usual proof, for all accesses at once: each step of a loop has a part of the array to itself.

use super::{
    accesses::Visit,
    solver::gcd,
    space::{Form, Space, Symbol},
};

impl Space {
    /// Whether no two of `visits` meet in iterations that first differ in `counter`. In doubt they do.
    pub(super) fn separates(&self, counter: Symbol, visits: &[&Visit]) -> bool {
        let axes = visits.iter().map(|visit| visit.subscripts.len()).min().unwrap_or(0);
        (0..axes).any(|axis| self.tells(counter, visits.iter().map(|it| &it.subscripts[axis])))
    }

    /// Whether the value of any of `subscripts` gives `counter` away, as `k * n * n + j * n + i` does `j`.
    ///
    /// Beside what both iterations share, each is `step * counter + near + far`. All `near`s are less
    /// than a step apart, and all `far`s differ by multiples of a period that the others cannot span.
    fn tells<'a>(&self, counter: Symbol, subscripts: impl Iterator<Item = &'a Form>) -> bool {
        let is_common = |symbol: Symbol| symbol == counter || self.twin(symbol, counter) == symbol;
        let mut subscripts = subscripts.peekable();
        let Some(&first) = subscripts.peek() else { return true };
        let common = |form: &'a Form| form.terms.iter().filter(|term| is_common(term.0));
        let step = first.coefficient(counter).abs();
        let (mut low, mut high, mut period) = (i128::MAX, i128::MIN, 0);
        for subscript in subscripts {
            if step == 0 || !common(subscript).eq(common(first)) {
                return false;
            }
            let mut near = Form::default();
            for &(symbol, by) in subscript.terms.iter().filter(|term| !is_common(term.0)) {
                if by.abs() < step {
                    near.terms.push((symbol, by))
                } else {
                    period = gcd(period, by)
                }
            }
            match subscript.constant - first.constant {
                apart if apart.abs() < step => near.constant = apart,
                apart => period = gcd(period, apart),
            }
            let (least, most) = self.range(&near);
            (low, high) = (low.min(least), high.max(most));
        }
        let steps = self.symbols[counter].high - self.symbols[counter].low;
        let span = step.saturating_mul(steps).saturating_add(high - low);
        high - low < step && (period == 0 || span < period)
    }
}
