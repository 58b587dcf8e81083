//! What a program leaves behind, and how two outcomes differ.

use crate::{Case, Sample};

/// By how many floats the results of a function such as `exp` may lie apart.
const LAST_BITS: u64 = 8;

struct Output {
    name: &'static str,
    words: Vec<u64>,
    show: fn(u64) -> String,
    /// How many expressions each iteration has, if it holds those of a formula.
    expressions: Option<usize>,
    tolerance: u64,
}

/// The arrays and reductions of one run.
#[derive(Default)]
pub struct Outcome(Vec<Output>);

impl Outcome {
    fn push<T: Sample>(&mut self, name: &'static str, values: &[T], row: Option<usize>, by: u64) {
        let words = values.iter().map(|value| value.word()).collect();
        self.0.push(Output { name, words, show: T::show, expressions: row, tolerance: by });
    }

    /// Keeps numbers whose bits must agree, but for those of NaNs.
    pub fn keep<T: Sample>(&mut self, name: &'static str, values: &[T]) {
        self.push(name, values, None, 0);
    }

    /// The same for the values of `N` expressions in each iteration.
    pub fn keep_rows<T: Sample, const N: usize>(&mut self, name: &'static str, rows: &[[T; N]]) {
        self.push(name, rows.as_flattened(), Some(N), 0);
    }

    /// The same for values whose last bits may differ. Their signs may not.
    pub fn keep_close<T: Sample, const N: usize>(&mut self, name: &'static str, rows: &[[T; N]]) {
        self.push(name, rows.as_flattened(), Some(N), LAST_BITS);
    }

    /// Describes the first element in which `found` differs.
    pub(crate) fn difference(&self, found: &Self, case: &Case) -> Option<String> {
        let mut outputs = self.0.iter().zip(&found.0).filter(|(a, b)| a.words != b.words);
        outputs.find_map(|(expected, found)| {
            let Output { name, words, show, expressions, tolerance } = expected;
            if words.len() != found.words.len() {
                let (wanted, len) = (words.len(), found.words.len());
                return Some(format!("`{name}` has {len} elements, not {wanted}"));
            }
            let differs = |&at: &usize| words[at].abs_diff(found.words[at]) > *tolerance;
            let mut wrong = (0..words.len()).filter(differs);
            let (at, more) = (wrong.next()?, wrong.count());
            let (place, operands) = match expressions {
                Some(row) => (format!("[{}][{}]", at / row, at % row), case.operands_at(at / row)),
                None => (format!("[{at}]"), String::new()),
            };
            let (wanted, got) = (show(words[at]), show(found.words[at]));
            Some(format!("`{name}{place}` is {got}, not {wanted}; {more} more differ{operands}"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Program, Size, Sizes, Space};

    fn differ(keep: fn(&mut Outcome, f32), values: [f32; 2]) -> bool {
        let program = Program { seed: 0, space: Space::Plane, growth: 0, run: |_, _| () };
        let [expected, found] = values.map(|value| {
            let mut outcome = Outcome::default();
            keep(&mut outcome, value);
            outcome
        });
        expected.difference(&found, &Case::new(Sizes::new(&program, Size::Tiny))).is_some()
    }

    #[test]
    fn only_payloads_and_the_last_bits_of_functions_may_differ() {
        let pairs = [[f32::NAN, -f32::NAN], [1.0, 1.000_000_1], [0.0, -0.0], [f32::NAN, f32::MAX]];
        let exact = pairs.map(|pair| differ(|kept, x| kept.keep("x", &[x]), pair));
        let close = pairs.map(|pair| differ(|kept, x| kept.keep_close("x", &[[x]]), pair));
        assert_eq!((exact, close), ([false, true, true, true], [false, false, true, true]));
    }
}
