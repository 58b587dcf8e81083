//! The generated programs. `SEEDS=0..500 cargo test -p offload-host-programs` runs others.

#![allow(unused, clippy::all)]

include!(concat!(env!("OUT_DIR"), "/seeds.rs"));
