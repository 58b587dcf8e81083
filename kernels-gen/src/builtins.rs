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
    "from_be_bytes",
    "from_bits",
    "from_le_bytes",
    "from_ne_bytes",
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
    "midpoint",
    "min",
    "mul_add",
    "next_down",
    "next_up",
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
    "to_be_bytes",
    "to_bits",
    "to_degrees",
    "to_le_bytes",
    "to_ne_bytes",
    "to_radians",
    "total_cmp",
    "trunc",
];

/// Methods of the integers.
pub const INTEGER: &[&str] = &[
    "abs",
    "abs_diff",
    "cast_signed",
    "cast_unsigned",
    "checked_abs",
    "checked_add",
    "checked_add_signed",
    "checked_div",
    "checked_div_euclid",
    "checked_mul",
    "checked_neg",
    "checked_pow",
    "checked_rem",
    "checked_rem_euclid",
    "checked_shl",
    "checked_shr",
    "checked_sub",
    "checked_sub_signed",
    "count_ones",
    "count_zeros",
    "div_ceil",
    "div_euclid",
    "from_be",
    "from_be_bytes",
    "from_le",
    "from_le_bytes",
    "from_ne_bytes",
    "ilog",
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
    "overflowing_abs",
    "overflowing_add",
    "overflowing_add_signed",
    "overflowing_div",
    "overflowing_div_euclid",
    "overflowing_mul",
    "overflowing_neg",
    "overflowing_pow",
    "overflowing_rem",
    "overflowing_rem_euclid",
    "overflowing_shl",
    "overflowing_shr",
    "overflowing_sub",
    "overflowing_sub_signed",
    "pow",
    "rem_euclid",
    "reverse_bits",
    "rotate_left",
    "rotate_right",
    "saturating_abs",
    "saturating_add",
    "saturating_add_signed",
    "saturating_div",
    "saturating_mul",
    "saturating_neg",
    "saturating_pow",
    "saturating_sub",
    "saturating_sub_signed",
    "signum",
    "swap_bytes",
    "to_be",
    "to_be_bytes",
    "to_le",
    "to_le_bytes",
    "to_ne_bytes",
    "trailing_ones",
    "trailing_zeros",
    "unsigned_abs",
    "wrapping_abs",
    "wrapping_add",
    "wrapping_add_signed",
    "wrapping_div",
    "wrapping_div_euclid",
    "wrapping_mul",
    "wrapping_neg",
    "wrapping_pow",
    "wrapping_rem",
    "wrapping_rem_euclid",
    "wrapping_shl",
    "wrapping_shr",
    "wrapping_sub",
    "wrapping_sub_signed",
];

/// Methods of `num_traits::Signed`.
pub const SIGNED: &[&str] = &["abs", "is_negative", "is_positive", "signum"];

/// Methods of `Ord`.
pub const ORDERED: &[&str] = &["clamp", "cmp", "max", "min"];

/// Methods of `bool`.
pub const BOOLEAN: &[&str] = &["then", "then_some"];

/// Methods of `Complex`.
pub const COMPLEX: &[&str] = &[
    "acos",
    "acosh",
    "arg",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "cbrt",
    "conj",
    "cos",
    "cosh",
    "exp",
    "exp2",
    "expf",
    "fdiv",
    "finv",
    "inv",
    "is_finite",
    "is_infinite",
    "is_nan",
    "is_normal",
    "l1_norm",
    "ln",
    "log",
    "log10",
    "log2",
    "norm",
    "norm_sqr",
    "powc",
    "powf",
    "powi",
    "powu",
    "scale",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
    "to_polar",
    "unscale",
];

/// Functions of `Complex` that make one.
pub const COMPLEX_CONSTRUCTORS: &[&str] = &["cis", "from", "from_polar", "new"];

/// Methods of `Option`.
pub const OPTION: &[&str] = &[
    "and",
    "and_then",
    "as_mut",
    "as_ref",
    "cloned",
    "copied",
    "filter",
    "flatten",
    "is_err",
    "is_none",
    "is_none_or",
    "is_ok",
    "is_some",
    "is_some_and",
    "map",
    "map_or",
    "map_or_else",
    "ok",
    "or",
    "or_else",
    "replace",
    "take",
    "unwrap",
    "unwrap_or",
    "unwrap_or_default",
    "unwrap_or_else",
    "zip",
];

/// Methods of arrays that read their shape and none of their elements.
pub const SHAPE: &[&str] = &["dim", "is_empty", "len", "len_of", "ncols", "ndim", "nrows", "shape"];

/// The other methods of arrays.
pub const SEQUENCE: &[&str] = &[
    "as_mut_slice",
    "as_slice",
    "clone_from_slice",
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
    "split_first",
    "split_first_mut",
    "split_last",
    "split_last_mut",
    "swap",
    "swap_with_slice",
    "to_vec",
    "view",
    "view_mut",
];

/// Methods of `ndarray` that give views, and read no element.
pub const VIEWS: &[&str] = &[
    "axis_iter",
    "axis_iter_mut",
    "columns",
    "columns_mut",
    "index_axis",
    "index_axis_mut",
    "rows",
    "rows_mut",
    "slice",
    "slice_mut",
    "t",
];

/// Methods of ranges, apart from those of iterators.
pub const RANGE: &[&str] = &["contains", "end", "is_empty", "start"];

/// Methods of `Ordering`.
pub const ORDERING: &[&str] =
    &["is_eq", "is_ge", "is_gt", "is_le", "is_lt", "is_ne", "reverse", "then", "then_with"];

/// Tests from traits that any type may have; a kernel has them for numbers.
pub const TESTS: &[&str] = &["is_one", "is_zero", "partial_cmp"];

/// Conversions, which any type may have; a kernel has them between built-in types.
pub const CONVERSIONS: &[&str] = &[
    "as_",
    "clone",
    "from",
    "from_f32",
    "from_f64",
    "from_i16",
    "from_i32",
    "from_i64",
    "from_i8",
    "from_isize",
    "from_u16",
    "from_u32",
    "from_u64",
    "from_u8",
    "from_usize",
    "into",
    "to_f32",
    "to_f64",
    "to_i16",
    "to_i32",
    "to_i64",
    "to_i8",
    "to_isize",
    "to_u16",
    "to_u32",
    "to_u64",
    "to_u8",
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

/// Methods that turn an iterator into another that must start at its beginning.
pub const STREAMS: &[&str] =
    &["chain", "filter", "filter_map", "flat_map", "flatten", "skip_while", "take_while"];

/// Methods that use up a part of an iterator.
pub const SEARCHES: &[&str] =
    &["all", "any", "find", "find_map", "next", "nth", "position", "rfind", "rposition"];

/// Methods that use up an iterator or a range.
pub const CONSUMERS: &[&str] = &[
    "count",
    "fold",
    "for_each",
    "last",
    "len",
    "max",
    "max_by",
    "max_by_key",
    "min",
    "min_by",
    "min_by_key",
    "product",
    "reduce",
    "sum",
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
    let numbers =
        [FLOAT, INTEGER, ORDERED, BOOLEAN, COMPLEX, COMPLEX_CONSTRUCTORS, CONVERSIONS, TESTS];
    let others =
        [OPTION, ORDERING, SHAPE, SEQUENCE, VIEWS, RANGE, ADAPTORS, STREAMS, CONSUMERS, SEARCHES];
    numbers.iter().chain(&others).any(|names| names.contains(&name))
}

/// The hidden sibling that describes the routine `name`.
///
/// rustc quotes it when a loop calls a function that is no routine, so it reads as an explanation.
pub fn sibling(name: &str) -> String {
    format!("{name}_as_an_offload_routine")
}
