//! Beyond a limit a loop is refused with the way out, before it writes anything.
use crate::failure;
use offload::{Device, offload};

/// Each routine calls the next four times.
macro_rules! fan_out {
    ($last:ident) => {
        #[offload(routine)]
        fn $last(x: f32) -> f32 {
            let half = x * 0.5;
            half * half + 1.0
        }
    };
    ($own:ident $next:ident $($rest:ident)*) => {
        #[offload(routine)]
        fn $own(x: f32) -> f32 {
            $next($next($next($next(x))))
        }
        fan_out!($next $($rest)*);
    };
}

fan_out!(f0 f1 f2 f3 f4 f5 f6 f7 f8 f9 f10 f11 f12 f13 f14 f15);

#[offload]
fn a_billion_statements(out: &mut [u64]) {
    #[offload]
    for i in 0..out.len() {
        out[i] = f0(i as f32) as u64;
    }
}

#[offload]
fn large_variable(out: &mut [u64]) {
    #[offload]
    for i in 0..out.len() {
        let mut work = [1; 40_000];
        work[out[i] as usize] = 2;
        out[i] = work[i];
    }
}

#[offload]
fn large_vector(out: &mut [u64]) {
    let len = 1 << 40;
    #[offload]
    for i in 0..out.len() {
        let work = vec![1; len];
        out[i] = work[i];
    }
}

#[offload]
fn wrapped_bound(out: &mut [u64]) {
    let last = (out.len() - 4).wrapping_sub(1);
    #[offload]
    for i in 0..last {
        if out[3] == i as u64 + 7 {
            panic!();
        }
    }
}

#[offload]
fn large_block(out: &mut [u64]) {
    #[offload(block = (64, 32))]
    for i in 0..out.len() {
        out[i] = 1;
    }
}

pub(crate) fn main() {
    let of_the_compiler: [(fn(&mut [u64]), _); _] = [
        (a_billion_statements, "more than 200000 statements; split it"),
        (large_variable, "more than 262144 bytes; make the large arrays `vec!"),
        (large_block, "from 1 to 1024"),
    ];
    let of_a_kernel: [(fn(&mut [u64]), _); _] =
        [(large_vector, "the limit is 16777216"), (wrapped_bound, "wrapped below zero?")];
    let limits = match offload::device() {
        Device::Serial => Vec::new(),
        Device::Cpu => of_the_compiler.to_vec(),
        _ => [&of_the_compiler[..], &of_a_kernel].concat(),
    };
    for (run, reason) in limits {
        let mut out = [0; 4];
        let text = failure(|| run(&mut out));
        assert!(text.contains(reason) && text.contains(file!()), "no {reason} in: {text}");
        assert_eq!(out, [0; 4]);
    }
}
