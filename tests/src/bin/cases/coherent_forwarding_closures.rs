//! A closure of unmarked code that only calls a marked function costs no transfer.
use offload::offload;

#[offload]
fn add(to: &mut [f64], from: &[f64], factor: f64) {
    #[offload]
    for (to, from) in to.iter_mut().zip(from) {
        *to += factor * from;
    }
}

#[offload]
fn double_first(to: &mut [f64]) {
    let first = to[0];
    #[offload]
    to.iter_mut().for_each(|to| *to = 2.0 * first);
}

#[offload(data)]
fn repeat(work: impl Fn(&[f64], &mut [f64])) -> f64 {
    let (mut u, rate) = (Vec::from([1.0; 1000]), Vec::from([2.0; 1000]));
    for _ in 0..10 {
        work(&rate, &mut u);
    }
    u[999]
}

fn forwarding() {
    let (factor, mut results) = (0.5, (0.0, 0.0));
    let profile = offload::profile(|| {
        results = (repeat(|rate, u| add(u, rate, factor)), repeat(|_, u| double_first(u)));
    });
    assert_eq!(results, (11.0, 1024.0));
    assert!(profile.bytes_to_device() <= 3 * 8000, "{profile}");
}

/// Its two closures cannot be told apart, and one uses the array itself.
fn mixed() {
    assert_eq!(repeat(|rate, u| add(u, rate, 1.0)), 21.0);
    let also_on_host = repeat(|rate, u| {
        add(u, rate, 1.0);
        u[999] -= 1.0;
    });
    assert_eq!(also_on_host, 11.0);
}

pub(crate) fn main() {
    forwarding();
    mixed();
}
