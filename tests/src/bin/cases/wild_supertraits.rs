//! A trait object has the methods of its supertraits.

use crate::launched;
use offload::{DeviceCopy, offload};

trait Labelled {
    fn label(&self) -> String;
}

#[offload(routine)]
trait Weighed {
    fn weight(&self) -> f64;
}

#[offload(routine)]
trait Extended: Weighed + Sync {
    fn extent(&self, axis: usize) -> f64;
}

#[offload(routine)]
trait Charged<T> {
    fn charge(&self) -> T;
}

#[offload(routine)]
trait Particle: Extended + Labelled + Charged<f32> {
    fn density(&self) -> f64 {
        self.weight() / self.extent(0)
    }
}

#[derive(Clone, Copy, DeviceCopy)]
struct Rod(f64);

impl Labelled for Rod {
    fn label(&self) -> String {
        "rod".into()
    }
}

#[offload(routine)]
impl Weighed for Rod {
    fn weight(&self) -> f64 {
        8.0
    }
}

#[offload(routine)]
impl Extended for Rod {
    fn extent(&self, axis: usize) -> f64 {
        self.0 + axis as f64
    }
}

#[offload(routine)]
impl Charged<f32> for Rod {
    fn charge(&self) -> f32 {
        -1.0
    }
}

#[offload(routine)]
impl Particle for Rod {}

#[offload]
fn survey(it: &dyn Particle) -> Vec<[f64; 4]> {
    #[offload]
    (0..2).map(|axis| [it.weight(), it.extent(axis), it.charge() as f64, it.density()]).collect()
}

pub(crate) fn main() {
    launched(|| assert_eq!(survey(&Rod(2.0)), [[8.0, 2.0, -1.0, 4.0], [8.0, 3.0, -1.0, 4.0]]));
}
