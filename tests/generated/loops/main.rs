//! Random annotated loops give the same bits on every device.
//!
//! `SEEDS=1000..1250 cargo test -p offload-generated` tries others than the first few.

mod inputs;
mod routines;

#[allow(warnings, arithmetic_overflow, clippy::all)]
mod seeds {
    use crate::{inputs::*, routines::*};
    use num_complex::Complex;
    use offload::offload;

    include!(concat!(env!("OUT_DIR"), "/seeds.rs"));
}
