//! The compiler from source text to findings, with no rustc and no device in between.

mod clauses;
mod enumeration;
mod fusion;
mod growth;
mod layers;
mod nests;
mod passes;
mod pipeline;
mod prover;

/// The seeds of a property test: `usual` of them, or as many as `OFFLOAD_TEST_SEEDS` says.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("OFFLOAD_TEST_SEEDS").map_or(usual, |count| count.trim().parse().unwrap())
}
