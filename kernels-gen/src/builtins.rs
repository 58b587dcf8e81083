//! The names of the methods and functions that kernels have built in.
//!
//! A name alone never selects a built-in: the macro uses these lists to ask rustc what a call
//! resolves to, and the runtime answers for the types that each list belongs to.

/// Methods of `f32`, `f64` and `num_traits::Float`.
pub const FLOAT: &[&str] = &[
    "abs",
    "abs_sub",
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "ceil",
    "clamp",
    "copysign",
    "cos",
    "cosh",
    "div_euclid",
    "exp",
    "exp2",
    "exp_m1",
    "floor",
    "fract",
    "from_bits",
    "hypot",
    "is_finite",
    "is_infinite",
    "is_nan",
    "is_normal",
    "is_sign_negative",
    "is_sign_positive",
    "is_subnormal",
    "ln",
    "ln_1p",
    "log",
    "log10",
    "log2",
    "max",
    "min",
    "mul_add",
    "powf",
    "powi",
    "recip",
    "rem_euclid",
    "round",
    "round_ties_even",
    "signum",
    "sin",
    "sin_cos",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
    "to_bits",
    "to_degrees",
    "to_radians",
    "trunc",
];

/// Methods of the integers.
pub const INTEGER: &[&str] = &[
    "abs",
    "abs_diff",
    "cast_signed",
    "cast_unsigned",
    "checked_add",
    "checked_add_signed",
    "checked_div",
    "checked_mul",
    "checked_neg",
    "checked_rem",
    "checked_sub",
    "count_ones",
    "count_zeros",
    "div_ceil",
    "div_euclid",
    "ilog10",
    "ilog2",
    "is_multiple_of",
    "is_negative",
    "is_positive",
    "is_power_of_two",
    "isqrt",
    "leading_ones",
    "leading_zeros",
    "midpoint",
    "next_multiple_of",
    "next_power_of_two",
    "overflowing_add",
    "overflowing_mul",
    "overflowing_sub",
    "pow",
    "rem_euclid",
    "reverse_bits",
    "rotate_left",
    "rotate_right",
    "saturating_add",
    "saturating_add_signed",
    "saturating_mul",
    "saturating_sub",
    "signum",
    "swap_bytes",
    "trailing_ones",
    "trailing_zeros",
    "unsigned_abs",
    "wrapping_abs",
    "wrapping_add",
    "wrapping_add_signed",
    "wrapping_div",
    "wrapping_mul",
    "wrapping_neg",
    "wrapping_pow",
    "wrapping_rem",
    "wrapping_shl",
    "wrapping_shr",
    "wrapping_sub",
];

/// Methods of `Ord`.
pub const ORDERED: &[&str] = &["clamp", "max", "min"];

/// Methods of `bool`.
pub const BOOLEAN: &[&str] = &["then", "then_some"];

/// Methods of `Complex`.
pub const COMPLEX: &[&str] = &[
    "arg",
    "conj",
    "cos",
    "cosh",
    "exp",
    "inv",
    "is_finite",
    "is_infinite",
    "is_nan",
    "l1_norm",
    "ln",
    "norm",
    "norm_sqr",
    "powf",
    "powi",
    "powu",
    "scale",
    "sin",
    "sinh",
    "sqrt",
    "to_polar",
    "unscale",
];

/// Functions of `Complex` that make one.
pub const COMPLEX_CONSTRUCTORS: &[&str] = &["cis", "from", "from_polar", "new"];

/// Methods of `Option`.
pub const OPTION: &[&str] = &[
    "and_then",
    "cloned",
    "copied",
    "filter",
    "is_none",
    "is_none_or",
    "is_some",
    "is_some_and",
    "map",
    "map_or",
    "or",
    "unwrap",
    "unwrap_or",
    "unwrap_or_default",
    "unwrap_or_else",
];

/// Methods of arrays that read their shape and none of their elements.
pub const SHAPE: &[&str] = &["dim", "is_empty", "len", "ncols", "ndim", "nrows", "shape"];

/// The other methods of arrays.
pub const SEQUENCE: &[&str] = &[
    "as_mut_slice",
    "as_slice",
    "column",
    "column_mut",
    "contains",
    "copy_from_slice",
    "fill",
    "first",
    "first_mut",
    "get",
    "get_mut",
    "last",
    "last_mut",
    "map",
    "partition_point",
    "reverse",
    "row",
    "row_mut",
    "split_at",
    "split_at_mut",
    "swap",
    "view",
    "view_mut",
];

/// Conversions, which any type may have; a kernel has them between built-in types.
pub const CONVERSIONS: &[&str] = &[
    "as_",
    "clone",
    "from",
    "from_f32",
    "from_f64",
    "from_i32",
    "from_i64",
    "from_u32",
    "from_u64",
    "from_usize",
    "into",
    "to_f32",
    "to_f64",
    "to_i32",
    "to_i64",
    "to_u32",
    "to_u64",
    "to_usize",
];

/// Methods that turn an array into an iterator.
pub const SOURCES: &[&str] = &[
    "chunks",
    "chunks_exact",
    "chunks_exact_mut",
    "chunks_mut",
    "indexed_iter",
    "indexed_iter_mut",
    "into_iter",
    "iter",
    "iter_mut",
    "outer_iter",
    "outer_iter_mut",
    "windows",
];

/// Methods that turn an iterator into another that can start anywhere.
pub const ADAPTORS: &[&str] =
    &["cloned", "copied", "enumerate", "map", "rev", "skip", "step_by", "take", "zip"];

/// Methods that use up an iterator or a range.
pub const CONSUMERS: &[&str] = &[
    "all", "any", "contains", "count", "find", "fold", "for_each", "is_empty", "len", "max", "min",
    "position", "product", "reduce", "sum",
];

/// Functions without arguments, which are evaluated on the host like a `const`.
pub const CONSTANTS: &[&str] = &[
    "default",
    "epsilon",
    "i",
    "infinity",
    "max_value",
    "min_positive_value",
    "min_value",
    "nan",
    "neg_infinity",
    "neg_zero",
    "one",
    "zero",
];

/// Whether a call of a method or associated function with this name may be a built-in.
pub fn is_built_in(name: &str) -> bool {
    [FLOAT, INTEGER, BOOLEAN, COMPLEX, COMPLEX_CONSTRUCTORS, OPTION, SHAPE, SEQUENCE, CONVERSIONS]
        .iter()
        .any(|names| names.contains(&name))
}

/// The hidden sibling that describes the routine `name`.
///
/// rustc quotes it when a loop calls a function that is no routine, so it reads as an explanation.
pub fn sibling(name: &str) -> String {
    format!("{name}_as_an_offload_routine")
}
