//! Random annotated loops give the same bits on every device.
//!
//! `SEEDS=1000..1250 cargo test -p offload-generated` tries others than the first few.

use offload_generated::{Program, Size};

fn check(program: &Program) {
    let size = [Size::Small, Size::Small, Size::Tiny, Size::Cut][program.seed as usize % 4];
    if let Some(fault) = program.compare(size).fault {
        panic!("{size:?}: {fault}");
    }
}

macro_rules! programs {
    ($($name:ident: $program:expr,)*) => {
        mod tests {
            use super::*;
            $(#[test] fn $name() { crate::check(&$program) })*
        }
    };
}

#[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all)]
mod seeds {
    include!(concat!(env!("OUT_DIR"), "/seeds.rs"));
}
