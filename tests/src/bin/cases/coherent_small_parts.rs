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

#[offload(data)]
impl World {
    fn marked(&mut self) -> &mut [f64] {
        &mut self.state.q
    }
}

/// Each way to the array doubles it, and the host then looks at the value around it.
#[offload(data)]
fn other_ways(world: &mut World) -> [f64; 3] {
    double(world.marked());
    let by_accessor = world.state;
    let World { state: State { q }, .. } = &mut *world;
    double(q);
    let by_pattern = world.state;
    let mut borrows: Vec<&mut [f64]> = Vec::new();
    borrows.push(&mut world.state.q);
    double(borrows[0]);
    [by_accessor, by_pattern, world.state].map(|it| it.q[0])
}

#[derive(Clone, Copy, DeviceCopy)]
struct Clock {
    time: f64,
    history: [f64; 64],
}

macro_rules! declare {
    ($name:ident) => {
        let mut $name = vec![1.0; 1000];
    };
}

/// A number that lies in a large element, and a vector that no hook knows.
#[offload]
fn unseen() -> [f64; 2] {
    let mut clock = Clock { time: 1.0, history: [0.0; 64] };
    let clocks = std::slice::from_mut(&mut clock);
    #[offload]
    for clock in clocks {
        clock.time += 1.0;
    }
    declare!(hidden);
    let mut borrows: Vec<&mut [f64]> = Vec::new();
    borrows.push(&mut hidden);
    double(borrows[0]);
    [clock.time, hidden[0]]
}

#[repr(C)]
struct Overlaid {
    time: f64,
    history: [f64; 64],
}

struct AroundOverlaid(Box<Overlaid>);

impl AroundOverlaid {
    fn all(&mut self) -> &mut [f64] {
        // SAFETY: the struct is so many numbers, with no padding.
        unsafe { std::slice::from_raw_parts_mut((&raw mut *self.0).cast(), 65) }
    }
}

/// A long array that lies over a number.
#[offload(data)]
fn overlaid() -> f64 {
    let mut around = AroundOverlaid(Box::new(Overlaid { time: 1.0, history: [0.0; 64] }));
    let all = around.all();
    double(all);
    around.0.time
}

/// Short parts of a vector stay with it, however they are reached.
#[offload(data)]
fn short_parts(world: &mut World) {
    for _ in 0..10 {
        for Body { trail, .. } in &mut world.bodies {
            double(&mut trail[..1]);
        }
    }
}

#[offload]
pub(crate) fn main() {
    assert_eq!((unseen(), overlaid()), ([2.0; 2], 2.0));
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

    assert_eq!(other_ways(&mut world), [4.0, 8.0, 16.0]);
    let moved = offload::profile(|| short_parts(&mut world)).bytes_to_host();
    assert!(moved <= 8 || crate::is_checked(), "{moved} bytes");

    let mut levels = world.levels();
    #[offload]
    for at in 0..1000 {
        levels[at] *= 3.0;
    }
    assert_eq!(world.levels[999], 3.0);
}
