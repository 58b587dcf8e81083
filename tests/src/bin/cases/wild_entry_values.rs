//! A loop can write the numbers that lie beside text or arrays in a `Vec` of structs.

use crate::{launched, refused_at_launch};
use offload::{DeviceData, offload};

#[derive(Clone, Debug, PartialEq, DeviceData)]
struct Body {
    name: String,
    trail: Vec<Vec<f32>>,
    place: [f64; 2],
    is_seen: bool,
    pull: f64,
}

#[offload(routine)]
impl Body {
    fn advance(&mut self, dt: f64) {
        self.place[1] += self.pull * dt;
        self.trail[0][0] = self.place[1] as f32;
        self.is_seen = self.pull > 0.0;
    }
}

#[offload]
fn steps(bodies: &mut Vec<Body>) {
    for _ in 0..2 {
        #[offload]
        for i in 0..bodies.len() {
            let mut pull = 0.0;
            for j in 0..bodies.len() {
                pull += bodies[j].place[1] - bodies[i].place[1];
            }
            bodies[i].pull = pull;
        }
        #[offload]
        bodies.iter_mut().for_each(|body| body.advance(0.25));
        let first = &mut bodies[0].place;
        #[offload]
        for x in first.iter_mut() {
            *x += 1.0;
        }
    }
}

#[offload]
fn racing(bodies: &mut [Body]) {
    #[offload]
    for i in 1..bodies.len() {
        let (before, own) = (i - 1, i);
        bodies[own].pull = bodies[before].pull;
    }
}

#[offload]
fn nested(groups: &mut [Vec<Body>]) {
    #[offload]
    for group in groups.iter_mut() {
        group[1].pull = 7.0;
    }
}

#[derive(Clone, Copy, DeviceData)]
struct Planet {
    name: &'static str,
    mass: f64,
}

#[offload]
fn changed_copies(planets: &[Planet]) -> f64 {
    #[offload]
    (0..planets.len())
        .map(|i| {
            let mut copy = planets[i];
            copy.mass *= 2.0;
            copy.mass
        })
        .sum()
}

#[derive(DeviceData)]
struct Agent {
    path: Vec<f64>,
    length: f64,
}

#[offload]
fn in_a_fixed_array() -> [f64; 2] {
    let mut agents = [2.0, 3.0].map(|step| Agent { path: vec![step; 2], length: 0.0 });
    #[offload]
    for i in 0..2 {
        let agent = agents.get_mut(i).unwrap();
        agent.length = agent.path.iter().sum();
    }
    agents.map(|it| it.length)
}

pub(crate) fn main() {
    launched(|| assert_eq!(in_a_fixed_array(), [4.0, 6.0]));
    let planets = [Planet { name: "Mars", mass: 1.0 }].to_vec();
    assert_eq!((changed_copies(&planets), planets[0].mass), (2.0, 1.0));

    let body = |at: usize| Body {
        name: format!("body {at}"),
        trail: vec![vec![0.0; 2]; 1 + at % 3],
        place: [0.0, at as f64],
        is_seen: false,
        pull: 0.0,
    };
    let mut bodies: Vec<_> = (0..5).map(body).collect();
    let mut expected = bodies.clone();
    offload::with_device(offload::Device::Serial, || steps(&mut expected));
    assert_eq!(offload::kernels(|| steps(&mut bodies)).len(), 3);
    assert_eq!(bodies, expected);
    launched(|| steps(&mut bodies[..1].to_vec()));
    refused_at_launch("`bodies.pull`", || racing(&mut bodies));
    let mut groups = [bodies];
    nested(&mut groups);
    assert_eq!(groups[0][1].pull, 7.0);
}
