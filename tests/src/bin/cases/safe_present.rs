//! `present` panics with the array's name where the array is absent, mapped only in part,
//! or no longer mapped, and the region around the failure still works.
use crate::failure;
use offload::{Device, offload};

#[offload]
fn warm(salinity: &mut [i32]) {
    #[offload(present(salinity))]
    for i in 0..salinity.len() {
        salinity[i] += 1;
    }
}

#[offload]
fn cool(humidity: &mut [i32]) {
    #[offload(default(present))]
    for i in 0..humidity.len() {
        humidity[i] -= 1;
    }
}

fn missing(name: &str, run: impl FnOnce()) {
    if matches!(offload::device(), Device::Emulated | Device::Cuda(_)) {
        let text = failure(run);
        assert!(text.contains(name), "no {name} in: {text}");
    }
}

#[offload]
pub(crate) fn main() {
    let mut a = vec![0; 15];
    missing("salinity", || warm(&mut a));
    missing("humidity", || cool(&mut a));
    #[offload(data, copy(a[2..10]))]
    {
        warm(&mut a[2..10]);
        missing("salinity", || warm(&mut a[5..15]));
        missing("salinity", || warm(&mut a[1..3]));
        missing("salinity", || warm(&mut a[10..11]));
        missing("humidity", || cool(&mut a));
        cool(&mut a[9..10]);
    }
    missing("salinity", || warm(&mut a[2..10]));
    assert_eq!(a, [0, 0, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0]);
}
