use offload::offload;

#[offload]
fn no_directive(a: &mut [f32]) {
    for i in 0..a.len() { //~ would run serially
        a[i] = 0.0;
    }
}

#[offload(copy(a))]
fn two_loops(a: &mut [f32]) { //~ one top-level `for`
    for i in 0..a.len() {
        a[i] = 0.0;
    }
    for i in 0..a.len() {
        a[i] = 1.0;
    }
}

#[offload] //~ derive(offload::DeviceCopy)
struct Point(f32);

#[offload]
fn misplaced(a: &mut [f32], n: usize) {
    #[offload] //~ only a `for` loop
    while a[0] < 1.0 {
        a[0] += 1.0;
    }
    #[offload(vector)] //~ inside an offloaded loop
    for i in 0..n {
        a[i] = 0.0;
    }
    #[offload(graph)] //~ data region
    for i in 0..n {
        a[i] = 0.0;
    }
    #[offload(serial)] //~ braces
    a.fill(0.0);
    #[offload]
    for j in 0..n {
        #[offload] //~ collapse = N
        for i in 0..n {
            a[j * n + i] = 0.0;
        }
    }
}

#[offload]
fn nests(a: &mut [u32], visits: &mut [u32], n: usize) {
    #[offload(collapse = 3)] //~ this nest has 2
    for j in 0..n {
        for i in 0..n {
            a[j * n + i] = 0;
        }
    }
    #[offload(collapse = 2)]
    for r in 0..10 {
        visits[r] += 1; //~ collapse
        for c in 0..10 {
            a[r * 10 + c] += 1;
        }
    }
    #[offload(collapse = 2)]
    for r in 0..n {
        let mut sum = 0;
        for c in 0..n {
            sum += a[r * n + c]; //~ between collapsed loops
        }
        visits[r] = sum; //~ collapse
    }
}

#[offload]
async fn paused(a: &mut [f32]) {
    #[offload(data, copy(a))]
    {
        std::future::ready(()).await; //~ cannot span `.await`
    }
}

fn main() {}
