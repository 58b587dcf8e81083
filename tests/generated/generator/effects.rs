//! What iterations share: reductions, atomics, appends and scans.
//!
//! Floats are summed only where every sum is exact, so that the order of the updates does not show.

use crate::Generator;

/// A clause, the start of its variable `total`, and a statement that updates that.
pub(crate) type Template = (&'static str, &'static str, &'static str);

/// These suit a `vector` loop too.
pub(crate) const INTEGER_REDUCTIONS: &[Template] = &[
    ("reduction(+: total)", "5T", "total = total.wrapping_add($);"),
    ("reduction(+: total)", "-3i64", "total += $ as i16 as i64;"),
    ("reduction(+: total)", "7i64", "total -= $ as u8 as i64;"),
    ("reduction(*: total)", "3T", "total = total.wrapping_mul($ | 1);"),
    ("reduction(max: total)", "1T", "total = total.max($);"),
    ("reduction(min: total)", "T::MAX", "total = total.min($ | i as T);"),
    ("reduction(max: total)", "T::MIN", "let seen = $ & i as T; if seen > total { total = seen; }"),
    ("reduction(^: total)", "9T", "total ^= $;"),
    ("reduction(|: total)", "64T", "total |= $ & i as T & 0x2d;"),
    ("reduction(&: total)", "!64T", "total &= $ | !(i as T) | 0x2d;"),
];

const INTEGER: &[Template] = &[
    ("reduction(||: total)", "false", "total = total || i == 40 && ?;"),
    ("reduction(&&: total)", "true", "total &= i != 40 || ?;"),
    ("reduction(+: total)", "[0u32; 5]", "total[$ as usize % 5] += 1;"),
    ("reduction(max: total)", "[T::MIN; 2]", "total[1] = total[1].max($);"),
    ("atomic(total)", "vec![0i64; 13]", "total[i % 13] += $ as i8 as i64;"),
    ("atomic(total)", "vec![0i32; 200]", "total[$ as usize % 200] -= 3;"),
    ("atomic(total)", "vec![0u32; 13]", "offload::fetch_add(&mut total[i % 13], # % 9);"),
    ("atomic(total)", "vec![0T; 13]", "total[i % 13] ^= $;"),
    ("atomic(total)", "vec![0T; n / 3 + 1]", "total[i / 3] |= $;"),
    ("atomic(total)", "vec![!0T; n / 3 + 1]", "total[i / 3] &= $;"),
    ("atomic(total)", "vec![1T; 97]", "total[i % 97] = total[i % 97].max($);"),
    ("atomic(total)", "vec![99T; n / 3 + 1]", "total[i / 3] = total[i / 3].min($);"),
];

/// This panics where overflow is checked.
const WRAPPING: Template = ("atomic(total)", "vec![0T; 13]", "total[i % 13] += $;");

const FLOAT: &[Template] = &[
    ("reduction(+: total)", "0.5T", "total += ($ as u8 & 1) as T;"),
    ("reduction(max: total)", "-9T", "total = total.max($ + 0.0);"),
    ("reduction(min: total)", "9T", "let seen = $ + 0.0; if seen < total { total = seen; }"),
    ("atomic(total)", "vec![0.5T; 13]", "total[i % 13] += ($ as u8 & 3) as T;"),
    ("atomic(total)", "vec![9T; n / 3 + 1]", "total[i / 3] = total[i / 3].min($ + 0.0);"),
];

/// These cannot stand in an inner loop. A scan leaves `scanned` for the body to store.
const IN_ORDER: &[Template] = &[
    ("append(total)", "vec![0T]", "if ? { total.push($); }"),
    ("append(total)", "vec![0usize]", "if ? { total.push(i); total.push(# as usize); }"),
    ("scan(+: total)", "2u64", "total += $ as u8 as u64; let scanned = total % 1000;"),
    ("scan(+: total)", "-2i32", "let scanned = total; total += $ as i8 as i32;"),
    ("scan(+: total)", "1u32", "let scanned = total; total += (scanned ^ #) % 3;"),
];

/// A filled [`Template`].
pub(crate) struct Effect {
    pub(crate) clause: &'static str,
    pub(crate) start: String,
    pub(crate) update: String,
}

impl Effect {
    /// Its variable as a slice of numbers.
    pub(crate) fn numbers(&self) -> &'static str {
        match self.start.as_str() {
            "true" | "false" => "&[total as u8]",
            start if start.ends_with(']') => "&total",
            _ => "&[total]",
        }
    }
}

impl Generator {
    pub(crate) fn effect_of(&mut self, templates: &[Template], ty: &'static str) -> Effect {
        let ((clause, start, update), depth) = (self.random.pick(templates), self.random.below(2));
        Effect { clause, start: self.fill(start, ty, 0), update: self.fill(update, ty, depth) }
    }

    pub(crate) fn effect(&mut self, in_inner_loop: bool) -> Effect {
        let ty = self.integer_ty();
        match self.random.below(16) {
            0 | 1 => self.effect_of(FLOAT, self.types[2]),
            2..6 if !in_inner_loop => self.effect_of(IN_ORDER, ty),
            6 if self.wraps => self.effect_of(&[WRAPPING], ty),
            6..12 => self.effect_of(INTEGER, ty),
            _ => self.effect_of(INTEGER_REDUCTIONS, ty),
        }
    }
}
