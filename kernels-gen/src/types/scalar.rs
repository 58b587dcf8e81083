//! The built-in numbers.

use nanoserde::{DeBin, SerBin};

/// A built-in number or `bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, SerBin, DeBin)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    Isize,
    U8,
    U16,
    U32,
    U64,
    Usize,
    F32,
    F64,
    /// Only the witness of an integer sum that is checked for overflow.
    I128,
}

impl Scalar {
    /// The scalar that Rust spells `name`.
    pub fn named(name: &str) -> Option<Self> {
        use Scalar::*;
        [Bool, I8, I16, I32, I64, Isize, U8, U16, U32, U64, Usize, F32, F64]
            .into_iter()
            .find(|scalar| scalar.name() == name)
    }

    /// Its name in Rust, which kernels use too.
    pub fn name(self) -> &'static str {
        const NAMES: [&str; 14] = [
            "bool", "i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize", "f32",
            "f64", "i128",
        ];
        NAMES[self as usize]
    }

    /// Its size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::Isize | Self::Usize | Self::F64 => 8,
            Self::I128 => 16,
        }
    }

    /// Its size in bits.
    pub fn bits(self) -> u32 {
        8 * self.size() as u32
    }

    /// Whether it is `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether it is an integer of either sign.
    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Bool
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::Isize | Self::I128)
    }

    /// The unsigned integer of the same size.
    pub fn unsigned(self) -> Self {
        match self {
            Self::I8 => Self::U8,
            Self::I16 => Self::U16,
            Self::I32 | Self::F32 => Self::U32,
            Self::I64 | Self::F64 => Self::U64,
            Self::Isize => Self::Usize,
            other => other,
        }
    }

    /// The least and the greatest value of an integer or `bool`.
    pub fn range(self) -> (i128, i128) {
        match self {
            Self::Bool => (0, 1),
            Self::I128 => (i128::MIN, i128::MAX),
            _ if self.is_signed() => (-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1),
            _ => (0, (1 << self.bits()) - 1),
        }
    }

    /// `value` as an `as` cast to this type leaves it. A float keeps its low bits.
    pub fn wrap(self, value: i128) -> i128 {
        let spare = 128 - self.bits();
        if self.is_signed() {
            value << spare >> spare
        } else {
            ((value as u128) << spare >> spare) as i128
        }
    }

    /// Reads the value at the start of `bytes`; of a float, its bits.
    pub fn read(self, bytes: &[u8]) -> i128 {
        let mut wide = [0; 16];
        wide[..self.size()].copy_from_slice(&bytes[..self.size()]);
        self.wrap(i128::from_le_bytes(wide))
    }
}
