//! The table of built-in methods and functions.

use crate::ir::Passing;
use std::{collections::HashMap, fmt, sync::LazyLock};

macro_rules! owners {
    ($($(#[$doc:meta])* $name:ident)+) => {
        /// The types that have a built-in method. The runtime says which types belong to each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(missing_docs)]
        pub enum Owner {
            $($(#[$doc])* $name,)+
        }

        impl Owner {
            /// All of them.
            pub const ALL: &[Self] = &[$(Self::$name),+];
        }
    };
}

owners! {
    Float Integer SignedInteger UnsignedInteger Bool Complex Option Result Ordering
    Range RangeInclusive Vec FixedArray Slice ChunksExact Peekable
    /// What holds the extents of an `ndarray` or a `Field`.
    ArrayHeader
    /// The same, with two dimensions.
    MatrixHeader
    /// The `ArrayRef` that an `ndarray` derefs to, or a `Field`.
    Array
    /// The same, with two dimensions.
    Matrix
    /// The same, with one or two dimensions.
    Factor
    FloatTrait PrimInt Ord PartialOrd Iterator
    /// Traits of `num_traits` that are called on built-in numbers too, if they are in scope.
    ToPrimitive
    /// As `ToPrimitive`.
    Zero
    /// As `ToPrimitive`.
    One
    /// As `ToPrimitive`.
    AsPrimitive
    /// Traits of `num_traits` that only generic code needs.
    Signed
    /// As `Signed`: `CheckedAdd`, `WrappingAdd`, `Euclid` and their kin.
    Arithmetic
    /// A function of any type, which only its path or its types can prove.
    Any
}

/// What a method does with its receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It computes a value from values.
    Computes,
    /// It converts between built-in types.
    Converts,
    /// It has no arguments, and always gives the same.
    Constant,
    /// It reads an array's shape and none of its elements.
    Measures,
    /// It gives a view of an `ndarray`, and reads no element.
    Views,
    /// It reaches some elements of an array.
    Picks,
    /// It may reach any element of an array.
    Sweeps,
    /// It turns an array into an iterator.
    Iterates,
    /// It turns an iterator into another that can start anywhere.
    Adapts,
    /// It turns an iterator into another that must start at its beginning.
    Streams,
    /// It uses up a part of an iterator.
    Searches,
    /// It uses up an iterator or a range.
    Consumes,
}

/// One owner's method of some name.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    /// The types that have it.
    pub owner: Owner,
    /// How it takes `self`.
    pub receiver: Passing,
    /// What it does.
    pub effect: Effect,
}

macro_rules! methods {
    ($($($name:ident)+ => $signatures:tt)+) => {
        /// A method or function. Its name in Rust is that of its variant, in snake case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        pub enum Method {
            $($($name,)+)+
        }

        const TABLE: &[(Method, &str, &[Signature])] =
            &[$($((Method::$name, stringify!($name), signatures!$signatures),)+)+];
    };
}

macro_rules! signatures {
    ($($($owner:ident)|+: $receiver:ident $effect:ident),*) => {
        &[$($(Signature { owner: Owner::$owner, receiver: Passing::$receiver, effect: Effect::$effect },)+)*]
    };
}

methods! {
    // Floats and complex numbers.
    Acos Acosh Asin Asinh Atan Atanh Cbrt Cos Cosh Exp Exp2 IsFinite IsInfinite IsNan IsNormal Ln Log
    Log10 Log2 Powf Sin Sinh Sqrt Tan Tanh => (Float | FloatTrait | Complex: Value Computes, Array: Shared Computes)
    Powi => (Float | FloatTrait: Value Computes, Complex | Array: Shared Computes)
    AbsSub Atan2 Ceil Copysign ExpM1 Floor Fract Hypot IsSignNegative IsSignPositive IsSubnormal Ln1p
    MulAdd Recip Round SinCos ToDegrees ToRadians Trunc => (Float | FloatTrait: Value Computes)
    FromBits NextDown NextUp RoundTiesEven ToBits => (Float: Value Computes)
    TotalCmp => (Float: Shared Computes)
    Arg Expf Fdiv Finv Norm Powc ToPolar Cis FromPolar New => (Complex: Value Computes)
    Conj Inv L1Norm NormSqr Powu Scale Unscale => (Complex: Shared Computes)

    // Floats and integers.
    Abs Signum => (Float | FloatTrait | SignedInteger: Value Computes, Signed | Array: Shared Computes)
    IsNegative IsPositive => (SignedInteger: Value Computes, Signed: Shared Computes)
    DivEuclid RemEuclid => (Float | Integer: Value Computes, Arithmetic: Shared Computes)
    FromBeBytes FromLeBytes FromNeBytes Midpoint ToBeBytes ToLeBytes ToNeBytes
        => (Float | Integer: Value Computes)
    Clamp => (Float | FloatTrait | Integer | Ord: Value Computes)
    Max Min => (Float | FloatTrait | Integer | Ord: Value Computes, Iterator: Value Consumes)
    Cmp => (Ord: Shared Computes)
    PartialCmp => (PartialOrd: Shared Computes)
    IsZero => (Zero: Shared Computes)
    IsOne => (One: Shared Computes)

    // Integers.
    CountOnes CountZeros FromBe FromLe LeadingOnes LeadingZeros Pow ReverseBits
    SaturatingAdd SaturatingSub SwapBytes ToBe ToLe TrailingOnes TrailingZeros
        => (Integer | PrimInt: Value Computes)
    RotateLeft RotateRight => (Integer | PrimInt: Value Computes, Slice: Mutable Sweeps)
    CheckedAdd CheckedDiv CheckedMul CheckedNeg CheckedRem CheckedShl CheckedShr CheckedSub SaturatingMul
    WrappingAdd WrappingMul WrappingNeg WrappingShl WrappingShr WrappingSub
        => (Integer: Value Computes, Arithmetic: Shared Computes)
    AbsDiff CheckedDivEuclid CheckedPow CheckedRemEuclid Ilog Ilog10 Ilog2 Isqrt OverflowingAdd
    OverflowingDiv OverflowingDivEuclid OverflowingMul OverflowingNeg OverflowingPow OverflowingRem
    OverflowingRemEuclid OverflowingShl OverflowingShr OverflowingSub SaturatingDiv SaturatingPow
    WrappingDiv WrappingDivEuclid WrappingPow WrappingRem WrappingRemEuclid => (Integer: Value Computes)
    CastUnsigned CheckedAbs OverflowingAbs SaturatingAbs SaturatingNeg UnsignedAbs WrappingAbs
        => (SignedInteger: Value Computes)
    CastSigned CheckedAddSigned CheckedSubSigned DivCeil IsMultipleOf IsPowerOfTwo NextMultipleOf
    NextPowerOfTwo OverflowingAddSigned OverflowingSubSigned SaturatingAddSigned SaturatingSubSigned
    WrappingAddSigned WrappingSubSigned => (UnsignedInteger: Value Computes)

    // Bytes.
    IsAscii IsAsciiAlphabetic IsAsciiAlphanumeric IsAsciiControl IsAsciiDigit IsAsciiGraphic IsAsciiHexdigit
    IsAsciiLowercase IsAsciiPunctuation IsAsciiUppercase IsAsciiWhitespace ToAsciiLowercase ToAsciiUppercase
        => (UnsignedInteger: Shared Computes)

    // Conversions and constants.
    ToF32 ToF64 ToI8 ToI16 ToI32 ToI64 ToIsize ToU8 ToU16 ToU32 ToU64 ToUsize => (ToPrimitive: Shared Converts)
    As => (AsPrimitive: Value Converts)
    From => (Complex | Any: Value Converts)
    Into TryFrom TryInto FromF32 FromF64 FromI8 FromI16 FromI32 FromI64 FromIsize FromU8 FromU16
    FromU32 FromU64 FromUsize => (Any: Value Converts)
    Clone => (Any: Shared Converts)
    Default Epsilon I Infinity MaxValue MinPositiveValue MinValue Nan NegInfinity NegZero One Zero
        => (Any: Value Constant)

    // `bool`, `Ordering`, `Option` and `Result`.
    Then => (Bool | Ordering: Value Computes)
    ThenSome => (Bool: Value Computes)
    IsEq IsGe IsGt IsLe IsLt IsNe ThenWith => (Ordering: Value Computes)
    And AndThen Expect MapOr MapOrElse Or OrElse Unwrap UnwrapOr UnwrapOrDefault UnwrapOrElse
        => (Option | Result: Value Computes)
    AsRef => (Option | Result: Shared Computes)
    AsMut => (Option | Result: Mutable Computes)
    AsDeref IsNone IsSome => (Option: Shared Computes)
    IsNoneOr IsSomeAnd OkOr OkOrElse => (Option: Value Computes)
    AsDerefMut GetOrInsert GetOrInsertWith Replace => (Option: Mutable Computes)
    IsErr IsOk => (Result: Shared Computes)
    Err IsErrAnd IsOkAnd MapErr Ok => (Result: Value Computes)

    // Arrays.
    Len => (Vec | Slice | ArrayHeader | Array: Shared Measures, Iterator: Shared Consumes)
    IsEmpty => (Vec | Slice | ArrayHeader | Array: Shared Measures, Range: Shared Consumes)
    Dim LenOf Ndim Shape => (ArrayHeader | Array: Shared Measures)
    Ncols Nrows => (MatrixHeader | Matrix: Shared Measures)
    AxisIter Columns IndexAxis Lanes Rows Slice T View => (Array: Shared Views)
    AxisIterMut ColumnsMut IndexAxisMut LanesMut RowsMut SliceMut ViewMut => (Array: Mutable Views)
    Column Row => (Matrix: Shared Picks)
    ColumnMut RowMut => (Matrix: Mutable Picks)
    First Get => (Slice | Array: Shared Picks)
    Last => (Slice | Array: Shared Picks, Iterator: Value Consumes)
    FirstMut GetMut LastMut Swap => (Slice | Array: Mutable Picks)
    GetUnchecked => (Slice: Shared Picks)
    GetUncheckedMut => (Slice: Mutable Picks)
    Uget => (Array: Shared Picks)
    UgetMut => (Array: Mutable Picks)
    Reverse => (Slice: Mutable Picks, Ordering: Value Computes)
    AsSlice => (Vec | FixedArray: Shared Sweeps)
    AsMutSlice => (Vec | FixedArray: Mutable Sweeps)
    BinarySearch BinarySearchBy BinarySearchByKey PartitionPoint SplitAt SplitFirst SplitLast
        => (Slice: Shared Sweeps)
    CloneFromSlice CopyFromSlice SplitAtMut SplitFirstMut SplitLastMut SwapWithSlice => (Slice: Mutable Sweeps)
    EndsWith StartsWith => (Slice: Shared Sweeps)
    CopyWithin FillWith => (Slice: Mutable Sweeps)
    Clear Dedup Extend ExtendFromSlice Insert Pop Push Remove Resize Retain SwapRemove Truncate
        => (Vec: Mutable Sweeps)
    Sort SortBy SortByKey SortUnstable SortUnstableBy SortUnstableByKey => (Slice: Mutable Sweeps)
    Contains => (Slice: Shared Sweeps, Range: Shared Consumes)
    ToVec => (Slice | Array: Shared Sweeps)
    Fill => (Slice | Array: Mutable Sweeps)
    Mapv Mean Pow2 Std Var => (Array: Shared Sweeps)
    ToOwned => (Slice | ArrayHeader | Array: Shared Sweeps)
    Assign MapInplace MapvInplace ScaledAdd => (Array: Mutable Sweeps)
    Dot => (Factor: Shared Sweeps)
    Iter => (Slice | Array: Shared Iterates)
    IterMut => (Slice | Array: Mutable Iterates)
    Chunks ChunksExact => (Slice: Shared Iterates)
    Windows => (Slice | Array: Shared Iterates)
    ChunksExactMut ChunksMut => (Slice: Mutable Iterates)
    IndexedIter OuterIter => (Array: Shared Iterates)
    IndexedIterMut OuterIterMut => (Array: Mutable Iterates)
    IntoIter => (Any: Value Iterates)

    // Ranges and iterators.
    End Start => (RangeInclusive: Shared Consumes)
    Remainder => (ChunksExact: Shared Consumes)
    Peek => (Peekable: Mutable Searches)
    Enumerate Rev Skip StepBy => (Iterator: Value Adapts)
    Cloned Copied => (Iterator: Value Adapts, Option | Result: Value Computes)
    Map => (Iterator: Value Adapts, Option | Result | FixedArray: Value Computes, Array: Shared Computes)
    Take => (Iterator: Value Adapts, Option: Mutable Computes)
    Zip => (Iterator: Value Adapts, Option: Value Computes)
    Chain Cycle FilterMap FlatMap Inspect MapWhile Peekable Scan SkipWhile TakeWhile => (Iterator: Value Streams)
    Filter Flatten => (Iterator: Value Streams, Option: Value Computes)
    All Any Find FindMap Next Nth Position Rfind Rposition TryFold => (Iterator: Mutable Searches)
    Collect Count MaxBy MaxByKey MinBy MinByKey Reduce Rfold => (Iterator: Value Consumes)
    Fold ForEach Product Sum => (Iterator: Value Consumes, Array: Shared Sweeps)

    // Free functions, which have no owner.
    FromFn MemReplace MemSwap MemTake PtrEq Once Repeat RepeatN RepeatWith Successors ZipExact ZipIndexed => ()
    NewVector AssignVector SwapVectors Zeros => ()
}

static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let name = |&(method, variant, _): &(Method, &str, _)| match method {
        Method::As => "as_".into(),
        Method::Ln1p => "ln_1p".into(),
        _ => super::snake_case(variant),
    };
    TABLE.iter().map(name).collect()
});

impl Method {
    /// All of them.
    pub fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().map(|row| row.0)
    }

    /// The method or associated function that a call of this name may be.
    pub fn named(name: &str) -> Option<Self> {
        static BY_NAME: LazyLock<HashMap<&str, Method>> = LazyLock::new(|| {
            let owned = Method::all().filter(|it| !it.signatures().is_empty());
            owned.map(|it| (it.name(), it)).collect()
        });
        BY_NAME.get(name).copied()
    }

    /// Its name in Rust.
    pub fn name(self) -> &'static str {
        &NAMES[self as usize]
    }

    /// Each owner's method of this name.
    pub fn signatures(self) -> &'static [Signature] {
        TABLE[self as usize].2
    }

    /// Whether any owner's method of this name has one of `effects`.
    pub fn may(self, effects: &[Effect]) -> bool {
        self.signatures().iter().any(|it| effects.contains(&it.effect))
    }

    /// Whether it takes `&mut self` wherever it has one of `effects`.
    pub fn changes(self, effects: &[Effect]) -> bool {
        let mut signatures = self.signatures().iter();
        signatures.any(|it| effects.contains(&it.effect) && it.receiver == Passing::Mutable)
    }

    /// Whether `owner` has it.
    pub fn belongs_to(self, owner: Owner) -> bool {
        self.signatures().iter().any(|it| it.owner == owner)
    }
}

impl Effect {
    /// Those of the methods that reach an array's elements, at once or through what they give.
    pub const ON_ELEMENTS: &[Self] = &[Self::Views, Self::Picks, Self::Sweeps, Self::Iterates];
}

impl fmt::Display for Method {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

#[cfg(feature = "syntax")]
impl quote::ToTokens for Owner {
    fn to_tokens(&self, tokens: &mut proc_macro2::TokenStream) {
        quote::format_ident!("{self:?}").to_tokens(tokens);
    }
}

impl nanoserde::SerBin for Method {
    fn ser_bin(&self, output: &mut Vec<u8>) {
        (*self as u16).ser_bin(output);
    }
}

impl nanoserde::DeBin for Method {
    fn de_bin(offset: &mut usize, bytes: &[u8]) -> Result<Self, nanoserde::DeBinErr> {
        u16::de_bin(offset, bytes).map(|at| TABLE[usize::from(at)].0)
    }
}
