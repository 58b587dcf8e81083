//! A loop can call one `Box<dyn Trait>` that is the same for all iterations, if the trait and its impls
//! are routines. The same loop, given another implementor, runs that one's code with that one's fields.

use crate::launched;
use offload::offload;

#[offload(routine)]
trait Law: Send + Sync {
    fn energy(&self, distance: f64) -> f64;
}

#[derive(Clone, Copy)]
#[derive(offload::DeviceCopy)]
struct Well {
    rest: f64,
    stiffness: f64,
}

#[derive(Clone, Copy)]
#[derive(offload::DeviceCopy)]
struct Repulsion(f64);

#[offload(routine)]
impl Law for Well {
    fn energy(&self, distance: f64) -> f64 {
        self.stiffness * (distance - self.rest) * (distance - self.rest)
    }
}

#[offload(routine)]
impl Law for Repulsion {
    fn energy(&self, distance: f64) -> f64 {
        self.0 / distance
    }
}

struct Model {
    law: Box<dyn Law>,
    cutoff: f64,
}

#[offload]
fn site_energies(out: &mut [f64], places: &[f64], model: &Model) {
    #[offload]
    for i in 0..out.len() {
        out[i] = 0.0;
        for j in 0..places.len() {
            let distance = (places[j] - places[i]).abs();
            if j != i && distance < model.cutoff {
                out[i] += model.law.energy(distance);
            }
        }
    }
}

pub(crate) fn main() {
    let (places, mut out) = ([0.0, 1.0, 3.0, 7.0], [f64::NAN; 4]);
    let model = Model { law: Box::new(Well { rest: 1.0, stiffness: 0.5 }), cutoff: 5.0 };
    launched(|| site_energies(&mut out, &places, &model));
    assert_eq!(out, [2.0, 0.5, 7.0, 4.5]);
    let model = Model { law: Box::new(Repulsion(12.0)), cutoff: 5.0 };
    launched(|| site_energies(&mut out, &places, &model));
    assert_eq!(out, [16.0, 18.0, 13.0, 3.0]);
}
