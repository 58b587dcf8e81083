//! An inherent method hides a marked trait's method. The kernel must not run the trait's.
use offload::{DeviceCopy, offload};

#[offload(routine)]
trait Energy {
    fn energy(&self) -> f64;
}

#[derive(Clone, Copy, DeviceCopy)]
struct Atom(f64);

#[offload(routine)]
impl Energy for Atom {
    fn energy(&self) -> f64 {
        1.0
    }
}

impl Atom {
    fn energy(&self) -> f64 {
        self.0
    }
}

#[offload]
fn run() {
    let (atoms, mut out) = (vec![Atom(9.0); 2], vec![0.0; 2]);
    #[offload]
    for i in 0..out.len() {
        out[i] = atoms[i].energy();
    }
    assert_eq!(out, [9.0; 2]);
}

pub(crate) fn main() {
    crate::refused_at_launch("hides", run);
}
