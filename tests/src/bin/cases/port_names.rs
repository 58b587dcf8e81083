//! Any Rust name serves for a kernel, a variable or a field: other alphabets, C++ keywords, and
//! names that C or CUDA have a use for.
#![allow(non_snake_case, non_camel_case_types)]
use offload::{DeviceCopy, offload};

#[derive(Clone, Copy, DeviceCopy)]
struct State {
    ψ: f64,
    r#type: f64,
    class: f64,
    State: f64,
    stdin: f64,
}

#[offload(routine)]
fn δx(x: f64) -> f64 {
    x + 1.0
}

macro_rules! kernels {
    ($($name:ident)*) => {
        $(
            #[offload]
            fn $name(a: &mut [f64], s: State) {
                #[offload]
                for λ in 0..a.len() {
                    let (int, memcpy, M_PI, half) = (s.ψ, s.r#type, s.class, s.State + s.stdin);
                    a[λ] = δx(a[λ]) + int + memcpy + M_PI + half;
                }
            }
        )*
        const ALL: &[fn(&mut [f64], State)] = &[$($name),*];
    };
}
kernels!(拡散 double gamma select signal abort toupper exit memmove WARP_SZ va_list A7 State);

mod types {
    #[derive(Clone, Copy, offload::DeviceCopy)]
    pub(super) struct float2 {
        pub(super) NULL: f64,
        pub(super) _Bool: f64,
    }

    /// Its first field would hide the type of its second.
    #[derive(Clone, Copy, offload::DeviceCopy)]
    pub(super) struct FILE {
        pub(super) float2: f64,
        pub(super) cudaStreamDefault: float2,
    }
}

const SEEK_SET: [f64; 3] = [1.0, 2.0, 3.0];

#[offload]
fn size_t(a: &mut [f64], stdout: types::FILE) {
    #[offload]
    for threadIdx in 0..a.len() {
        let (sqrt, atomicCAS) = (stdout.cudaStreamDefault, SEEK_SET[threadIdx % 3]);
        a[threadIdx] = (stdout.float2 + sqrt.NULL + sqrt._Bool).sqrt() * atomicCAS;
    }
}

pub(crate) fn main() {
    let mut a = [0.0; 10];
    for kernel in ALL {
        kernel(&mut a, State { ψ: 1.0, r#type: 2.0, class: 3.0, State: 4.0, stdin: 5.0 });
    }
    assert_eq!(a, [16.0 * ALL.len() as f64; 10]);
    let pair = types::float2 { NULL: 1.0, _Bool: 3.0 };
    size_t(&mut a, types::FILE { float2: 5.0, cudaStreamDefault: pair });
    assert_eq!(a[..4], [3.0, 6.0, 9.0, 3.0]);
}
