//! What kernels have built in: the [`Method`]s of Rust's own types, and the [`Intrinsic`]s that they become.
//!
//! A name alone never selects a built-in. From the table of methods the runtime generates the probes
//! with which rustc proves what a call resolves to.

mod intrinsics;
mod methods;

pub use intrinsics::{Exactness, Intrinsic};
pub use methods::{Effect, Method, Owner, Signature};

/// The hidden sibling that describes the routine `name`.
///
/// rustc quotes it when a loop calls a function that is no routine, so it reads as an explanation.
pub fn sibling(name: &str) -> String {
    format!("{name}_as_an_offload_routine")
}

/// The name in Rust or C++ of a variant: `exp_m1` for `ExpM1`.
pub fn snake_case(variant: &str) -> String {
    let mut name = String::new();
    for letter in variant.chars() {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}
