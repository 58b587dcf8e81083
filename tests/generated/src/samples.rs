//! The numbers that inputs hold.

use crate::random::Random;
use std::{fmt::Debug, sync::OnceLock};

/// How many edge values each type has. It is prime, so that [`operands`] can pair them all.
pub(crate) const EDGES: usize = 37;
/// After so many elements an input repeats. It is prime, so that no stride hides a wrong subscript.
const PERIOD: usize = 32_749;

/// A type of number that generated loops compute with.
pub trait Sample: Copy + Debug + 'static {
    /// The values at which operations change their behaviour.
    fn edges() -> [Self; EDGES];
    /// A small value, an edge or any, for each position of a period.
    fn period() -> &'static [Self];
    /// Its bits, which are the same for all NaNs. Neighbouring floats of one sign differ by one.
    fn word(self) -> u64;
    /// The number that has this [`word`](Self::word), as text.
    fn show(word: u64) -> String;
}

fn period<T: Sample>(any: impl Fn(u64) -> T, small: impl Fn(u64) -> T, rarity: usize) -> Vec<T> {
    let (mut random, edges) = (Random(size_of::<T>() as u64), T::edges());
    let sample = |_| match random.below(rarity) {
        0 => random.pick(&edges),
        _ if random.below(3) == 0 => small(random.bits() % 9),
        _ => any(random.bits()),
    };
    (0..PERIOD).map(sample).collect()
}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        impl Sample for $ty {
            fn edges() -> [Self; EDGES] {
                let (top, half) = (1i64 << (Self::BITS - 1), 1i64 << (Self::BITS / 2));
                let edges = [
                    0, 1, 2, 3, 7, 8, 10, 15, 16, 31, 32, 33, 63, 64, 100, 127, 128, 255, 256,
                    -1, -2, -3, -7, -128, -129, 0x7fff, 0x8000, 0x7fff_ffff, 0x8000_0000,
                    (1 << 24) + 1, (1 << 53) + 1, half - 1, half,
                    top, top.wrapping_add(1), top.wrapping_sub(1), top.wrapping_sub(2),
                ];
                edges.map(|edge| edge as Self)
            }

            fn period() -> &'static [Self] {
                static VALUES: OnceLock<Vec<$ty>> = OnceLock::new();
                // Half of them are shifted, so that all magnitudes occur.
                let any = |bits: u64| (bits as Self).wrapping_shr((bits >> 57).saturating_sub(64) as u32);
                VALUES.get_or_init(|| period(any, |small| small as Self, 5))
            }

            fn word(self) -> u64 {
                self as u64
            }

            fn show(word: u64) -> String {
                (word as Self).to_string()
            }
        }
    )*};
}

macro_rules! floats {
    ($($ty:ty)*) => {$(
        impl Sample for $ty {
            fn edges() -> [Self; EDGES] {
                let (one, half): (Self, Self) = (1.0, 0.5);
                [
                    0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 2.0, -3.0, 0.1, 10.0, 1e-9,
                    half.next_down(), one.next_up(), one.next_down(), -one.next_down(),
                    127.5, -128.5, 255.9, 32768.0, -32769.0, 2147483648.0, -2147483904.0,
                    4294967296.0, 9223372036854775808.0, 18446744073709551616.0,
                    1.0 / Self::EPSILON + 1.0, Self::MIN_POSITIVE, Self::MIN_POSITIVE / 4.0,
                    -Self::from_bits(1), Self::MAX, Self::MIN, Self::INFINITY, Self::NEG_INFINITY,
                    Self::NAN,
                ]
            }

            fn period() -> &'static [Self] {
                static VALUES: OnceLock<Vec<$ty>> = OnceLock::new();
                // Edges are rare, or most long sums would be infinite.
                let any = |bits: u64| bits as i32 as Self / [7e6, 3e9][(bits >> 63) as usize];
                VALUES.get_or_init(|| period(any, |small| small as Self / 2.0, 16))
            }

            fn word(self) -> u64 {
                if self.is_nan() { u64::MAX } else { self.to_bits().into() }
            }

            fn show(word: u64) -> String {
                format!("{:?}", Self::from_bits(word as _))
            }
        }
    )*};
}

integers!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize);
floats!(f32 f64);

/// `len` samples in an allocation of just that size, so that a memory checker sees a read past them.
/// Each `series` gives others.
pub(crate) fn samples<T: Sample>(len: usize, series: usize) -> Vec<T> {
    let (mut values, mut rest) = (Vec::with_capacity(len), &T::period()[series * 4001..]);
    while values.len() < len {
        values.extend_from_slice(&rest[..rest.len().min(len - values.len())]);
        rest = T::period();
    }
    values
}

/// Three runs of `n` operands. At their starts, any two runs of any sets pair every edge with every edge.
pub(crate) fn operands<T: Sample>(n: usize, set: usize) -> Vec<T> {
    let (mut values, edges) = (samples(3 * n, set), T::edges());
    for (run, values) in values.chunks_mut(n).enumerate() {
        for (at, value) in values[..EDGES * EDGES].iter_mut().enumerate() {
            *value = edges[(at + (3 * set + run) * (at / EDGES)) % EDGES];
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn operands_pair_all_edges() {
        let n = EDGES * EDGES;
        let (first, last) = (operands::<i64>(n, 0), operands::<f64>(n, 2));
        let pairs: HashSet<_> = (0..n).map(|at| (first[at], last[2 * n + at].word())).collect();
        assert_eq!(pairs.len(), n);
    }
}
