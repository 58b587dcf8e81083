//! The generated code works through raw pointers inside `unsafe`, which must make nothing legal.
use offload::offload;

#[offload]
fn shared_slice(a: &[f32]) {
    #[offload]
    for i in 0..100 {
        a[i] = 0.0; //~ cannot assign
    }
}

#[offload]
fn shared_atomic(a: &[u32]) {
    #[offload(atomic(a))]
    for _ in 0..100 {
        a[0] += 1; //~ cannot assign
    }
}

#[offload]
fn immutable_total(a: &[f32], total: &f32) {
    #[offload(reduction(+: *total))] //~ cannot take the result
    for i in 0..100 {
        let _ = a[i];
    }
}

#[offload]
fn immutable_copy() {
    let a = vec![0.0f32; 100];
    #[offload(data, copy(a))] //~ cannot borrow
    {}
}

#[offload]
fn aliased(a: &mut [f32]) {
    let b = &*a;
    #[offload]
    for i in 0..100 {
        a[i] = b[99 - i]; //~ because it is borrowed
    }
}

#[offload]
fn aliased_by_its_bound(a: &mut [usize]) {
    let b = &*a;
    #[offload]
    for i in 0..b[0] {
        a[i] = 0; //~ because it is borrowed
    }
}

#[offload]
fn raw_pointer_in_a_loop(a: &mut [f32], raw: *const [f32; 100]) {
    #[offload]
    for i in 0..100 {
        a[i] = (*raw)[i]; //~ cannot be used
    }
}

#[offload]
fn raw_pointer_in_a_clause(raw: *const Vec<f32>) {
    #[offload(data, copyin(*raw))] //~ unsafe
    {}
}

union Either<'a> {
    address: [usize; 2],
    slice: &'a [f32],
}

#[offload]
fn union_in_a_clause(either: Either) {
    #[offload(data, copyin(either.slice))] //~ unsafe
    {}
}

#[offload]
fn union_in_a_loop(a: &mut [usize], either: Either) {
    #[offload]
    for i in 0..100 {
        a[i] = either.address[0]; //~ unsafe //~ unsafe
    }
}

static mut TABLE: [f32; 4] = [0.0; 4];

#[offload]
fn static_in_a_clause() {
    #[offload(data, copyin(TABLE))] //~ unsafe
    {}
}

#[offload]
fn static_in_a_loop(a: &mut [f32]) {
    #[offload]
    for i in 0..4 {
        a[i] = TABLE[i]; //~ unsafe //~ unsafe
    }
}

#[repr(C, packed)]
struct Packed {
    tag: u8,
    scale: f64,
}

#[offload]
fn misaligned(a: &mut [f64], packed: &Packed) {
    #[offload]
    for i in 0..100 {
        a[i] = packed.scale; //~ unaligned
    }
}

fn main() {}
