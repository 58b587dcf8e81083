//! Particles on a periodic grid, as a struct of arrays, in a Fortran programmer's style.

use offload::{DeviceData, Field, offload};
use offload_differential::agree;

#[derive(Debug, DeviceData)]
struct Species {
    charge: f64,
    x: Vec<f64>,
    v: Vec<f64>,
}

#[offload(routine)]
fn weights(x: f64, ng: usize, cell: &mut [usize; 2], weight: &mut [f64; 2]) {
    cell[0] = x as usize % ng;
    cell[1] = if cell[0] + 1 == ng { 0 } else { cell[0] + 1 };
    // Sixteenths add up exactly in any order.
    weight[1] = (x.fract() * 16.0).round() / 16.0;
    weight[0] = 1.0 - weight[1];
}

#[test]
#[offload]
#[allow(non_snake_case, clippy::assign_op_pattern, clippy::needless_late_init)]
fn two_streams() {
    agree(|| {
        let (Np, Ng, dt) = (12_000, 64, 0.1);
        let Lx = Ng as f64;
        let beam = |charge: f64| Species {
            charge,
            x: crate::inputs::reals(Np).iter().map(|x| (x * charge).rem_euclid(Lx)).collect(),
            v: vec![charge; Np],
        };
        let mut plasma = [beam(1.0), beam(-1.0)];
        let (mut rho, mut E) = (Field::from(vec![0.0; Ng]), Field::from(vec![0.0; Ng]));
        for _ in 0..2 {
            offload::fill(&mut rho, 0.0);
            #[offload(collapse = 2, atomic(rho))]
            for s in plasma.iter() {
                for p in 0..s.x.len() {
                    let (mut cell, mut W) = ([0; 2], [0.0; 2]);
                    weights(s.x[p], Ng, &mut cell, &mut W);
                    for side in 0..2 {
                        rho[cell[side]] = rho[cell[side]] + s.charge * W[side];
                    }
                }
            }
            #[offload(serial)]
            {
                let mut enclosed = 0.0;
                for g in 0..Ng {
                    enclosed = enclosed + rho[g];
                    E[g] = enclosed / Np as f64;
                }
            }
            for s in &mut plasma {
                #[offload]
                for p in 0..Np {
                    let (mut cell, mut W) = (Default::default(), Default::default());
                    weights(s.x[p], Ng, &mut cell, &mut W);
                    let Ep: f64;
                    Ep = E[cell[0]] * W[0] + E[cell[1]] * W[1];
                    s.v[p] = s.v[p] + s.charge * Ep * dt;
                    s.x[p] = s.x[p] + s.v[p] * dt;
                    while !(0.0..Lx).contains(&s.x[p]) {
                        s.x[p] -= Lx.copysign(s.x[p]);
                    }
                }
            }
        }
        (plasma, E.into_inner())
    });
}
