//! An array that lies in a small value or a `Field` is never left on the device, as a use of those has no hook.
use ndarray::{ArrayViewMut1, Ix1};
use offload::{DeviceCopy, DeviceData, Field, offload};

#[derive(Clone, Copy, DeviceCopy)]
struct State {
    q: [f64; 3],
}

#[derive(DeviceData)]
struct Body {
    state: State,
    mass: f64,
    trail: Vec<f64>,
}

struct World {
    bodies: Vec<Body>,
    state: State,
    levels: Field<f64, Ix1>,
}

impl World {
    fn levels(&mut self) -> ArrayViewMut1<'_, f64> {
        self.levels.host_mut()
    }

    fn own(&mut self) -> &mut [f64] {
        &mut self.state.q
    }

    fn first(&mut self) -> &mut [f64] {
        &mut self.bodies[0].state.q
    }
}

#[offload]
fn double(values: &mut [f64]) {
    #[offload]
    for value in values {
        *value *= 2.0;
    }
}

#[offload]
pub(crate) fn main() {
    let state = State { q: [1.0; 3] };
    let mut bodies = vec![Body { state, mass: 1.0, trail: vec![0.0] }];
    let q = &mut bodies[0].state.q;
    double(q);
    let seen = bodies[0].state;
    let mass = std::slice::from_mut(&mut bodies[0].mass);
    double(mass);
    #[offload]
    for Body { state, mass, trail } in &mut bodies {
        *mass += 10.0;
        trail[0] = state.q[0];
    }
    assert_eq!((seen.q[0], bodies[0].mass, bodies[0].trail[0]), (2.0, 12.0, 2.0));

    let mut world = World { bodies, state, levels: Field::from(vec![1.0; 1000]) };
    let own = world.own();
    double(own);
    let seen = world.state;
    let first = world.first();
    double(first);
    let other = world.bodies[0].state;
    let first = world.first();
    double(first);
    world.bodies[0].state = state;
    assert_eq!((seen.q[0], other.q[0], world.bodies[0].state.q[0]), (2.0, 4.0, 1.0));

    let mut levels = world.levels();
    #[offload]
    for at in 0..1000 {
        levels[at] *= 3.0;
    }
    assert_eq!(world.levels[999], 3.0);
}
