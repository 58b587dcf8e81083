//! A mistake that has nothing to do with offloading is reported as rustc would.
use offload::offload;

#[offload]
fn mismatched(a: &mut [f32], b: &[f64]) {
    #[offload]
    for i in 0..100 {
        a[i] = b[i]; //~ mismatched types
    }
}

#[offload]
fn mixed(a: &mut [f32], n: usize) {
    #[offload]
    for i in 0..100 {
        a[i] = a[i] * n; //~ cannot multiply
    }
}

#[offload]
fn signed_subscript(a: &mut [f32], n: i32) {
    #[offload]
    for i in 0..n {
        a[i] = 0.0; //~ cannot be indexed by `i32` //~ `a[i as usize]`
    }
}

#[offload]
fn unknown_variable(a: &mut [f32]) {
    #[offload]
    for i in 0..100 {
        a[i] = scale; //~ cannot find value
    }
}

#[offload]
fn unknown_field(a: &mut [(f32, f32)]) {
    #[offload]
    for i in 0..100 {
        a[i].2 = 0.0; //~ no field
    }
}

/// rustc does not see that the typed copy's error is the same in these two.
#[offload(routine)]
fn twice(x: f32) -> f64 {
    2.0 * x //~ mismatched types //~ mismatched types
}

#[offload]
fn wrong_argument(a: &mut [f64]) {
    #[offload]
    for i in 0..100 {
        a[i] = twice(i); //~ mismatched types //~ mismatched types
    }
}

#[offload]
fn immutable(a: &mut [f32]) {
    #[offload]
    for i in 0..100 {
        let x = a[i];
        x += 1.0; //~ cannot assign twice
        a[i] = x;
    }
}

#[offload]
fn unknown_names(a: &mut [f32], n: usize) {
    #[offload(data, copy(b))] //~ cannot find value `b`
    {
        a[0] = 0.0;
    }
    #[offload(unsafe(independent(c)))] //~ `c`
    for i in 0..n {
        a[i] = 0.0;
    }
    #[offload(atomic(d))] //~ `d`
    for i in 0..n {
        a[i] = 0.0;
    }
}

fn main() {}
