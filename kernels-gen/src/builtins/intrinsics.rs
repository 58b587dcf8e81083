//! The functions that a typed program can call: those of C's library, and those of the prelude.

use std::{fmt, sync::LazyLock};

/// How a function's result on a device relates to the host's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exactness {
    /// The bits are the same.
    Exact,
    /// The bits are the same, but the result jumps where its argument changes in the last bit.
    Stepped,
    /// The last bits may differ.
    Rounded,
}

macro_rules! intrinsics {
    ($($home:ident $exactness:ident $cost:ident: $($name:ident)+;)+) => {
        /// A pure function. Its name in a kernel is that of its variant, in snake case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        pub enum Intrinsic {
            $($($name,)+)+
        }

        const TABLE: &[(&str, Home, Exactness, Cost)] =
            &[$($((stringify!($name), Home::$home, Exactness::$exactness, Cost::$cost),)+)+];
    };
}

#[derive(PartialEq)]
enum Home {
    Library,
    Prelude,
    /// It only tells the analysis something, and reaches no kernel. `Unfollowed` is its first
    /// argument, of which the analysis is to know only that it is below the second, if there is one.
    Analysis,
}

#[derive(PartialEq)]
enum Cost {
    Instruction,
    Sequence,
}

intrinsics! {
    Library Exact Instruction: Fabs Fma;
    Library Exact Sequence: Sqrt;
    Library Stepped Instruction: Copysign;
    Library Stepped Sequence: Floor Ceil Trunc Round Rint;
    Library Rounded Sequence: Cbrt Exp Exp2 Expm1 Log Log2 Log10 Log1p Pow Hypot
        Sin Cos Tan Asin Acos Atan Atan2 Sinh Cosh Tanh Erf Erfc Tgamma Lgamma;
    Prelude Exact Instruction: Conj FloatAbs;
    Prelude Exact Sequence: Inv ComplexPowi ComplexPowu ToBits NextUp Midpoint
        WrappingPow PowFits Count CountThrough DivCeil DivEuclid RemEuclid Isqrt Ilog
        CountOnes LeadingZeros TrailingZeros RotateLeft ReverseBits SwapBytes;
    Prelude Stepped Sequence: FromBits FloatDivEuclid FloatRemEuclid;
    Prelude Rounded Sequence: Asinh Acosh Atanh Powi Rsqrt FromPolar ComplexCbrt ComplexSqrt ComplexExp ComplexLn ComplexPowf
        ComplexSin ComplexCos ComplexSinh ComplexCosh;
    Analysis Exact Instruction: AnyBelow Unfollowed;
}

impl Intrinsic {
    /// Its name in a kernel, without the prelude's namespace.
    pub fn name(self) -> &'static str {
        static NAMES: LazyLock<Vec<String>> =
            LazyLock::new(|| TABLE.iter().map(|row| super::snake_case(row.0)).collect());
        &NAMES[self as usize]
    }

    /// Whether C's library has it, for either float.
    pub fn is_in_library(self) -> bool {
        TABLE[self as usize].1 == Home::Library
    }

    /// How its result relates to the host's.
    pub fn exactness(self) -> Exactness {
        TABLE[self as usize].2
    }

    /// Whether it takes no more than one instruction.
    pub fn is_cheap(self) -> bool {
        TABLE[self as usize].3 == Cost::Instruction
    }
}

impl fmt::Display for Intrinsic {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}
