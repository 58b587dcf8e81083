//! The scheme, loops 7 to 13: implicit eddy diffusion and a statistical cloud.

use crate::column_physics::{
    Grid,
    constants::{CP, DT, EPS, FIRST_TRACER, G, LV, RT, RV, THL, U, V, W_MIN, saturation},
    state::{Levels, Tracers},
};
use offload::offload;

#[offload(data)]
pub(super) fn substep(grid: Grid, tracers: &Tracers, levels: &mut Levels) {
    to_interfaces(grid, levels);
    diffusivity(grid, levels);
    to_layers(grid, levels);
    diagonals(grid, levels);
    right_hand_sides(grid, tracers, levels);
    solve(grid, levels);
    cloud(grid, levels);
}

/// Loop 7.
#[offload(collapse = 2, default(present))]
fn to_interfaces(grid: Grid, levels: &mut Levels) {
    let n = grid.levels();
    for k in 0..n - 1 {
        for i in 0..grid.ncol {
            let zt = levels.zt[[k, i]];
            let share = (levels.zm[[k, i]] - zt) / (levels.zt[[k + 1, i]] - zt);
            let (rho, thv) = (levels.rho[[k, i]], levels.thv[[k, i]]);
            levels.rho_m[[k, i]] = rho + (levels.rho[[k + 1, i]] - rho) * share;
            levels.thv_m[[k, i]] = thv + (levels.thv[[k + 1, i]] - thv) * share;
        }
    }
}

/// Loop 8.
#[offload(collapse = 2, default(present))]
fn diffusivity(grid: Grid, levels: &mut Levels) {
    let n = grid.levels();
    for k in 0..n {
        for i in 0..grid.ncol {
            if k == 0 || k == n - 1 {
                levels.exchange[[k, i]] = 0.0;
                continue;
            }
            let dz = levels.zt[[k + 1, i]] - levels.zt[[k, i]];
            let dthv = levels.thv[[k + 1, i]] - levels.thv[[k, i]];
            let du = levels.phi[[U, k + 1, i]] - levels.phi[[U, k, i]];
            let dv = levels.phi[[V, k + 1, i]] - levels.phi[[V, k, i]];
            let stability = G * dthv / (levels.thv_m[[k, i]] * dz);
            let shear = (du * du + dv * dv) / (dz * dz);
            let length = 0.4 * levels.zm[[k, i]] / (1.0 + 0.4 * levels.zm[[k, i]] / 150.0);
            let w = levels.w2[[k, i]].sqrt();
            let eddy = 0.5 * length * w;
            levels.exchange[[k, i]] = DT * levels.rho_m[[k, i]] * eddy / dz;
            let produced = levels.w2[[k, i]] + DT * eddy * (shear - stability).max(0.0);
            levels.w2[[k, i]] = (produced / (1.0 + 0.1 * DT * w / length)).max(W_MIN);
        }
    }
}

/// Loop 9.
#[offload(collapse = 2, default(present))]
fn to_layers(grid: Grid, levels: &mut Levels) {
    let n = grid.levels();
    for k in 1..n {
        for i in 0..grid.ncol {
            let (zm, w2) = (levels.zm[[k - 1, i]], levels.w2[[k - 1, i]]);
            let share = (levels.zt[[k, i]] - zm) / (levels.zm[[k, i]] - zm);
            levels.wt[[k, i]] = w2 + (levels.w2[[k, i]] - w2) * share;
        }
    }
}

/// Loop 10.
#[offload(collapse = 2, default(present))]
fn diagonals(grid: Grid, levels: &mut Levels) {
    let n = grid.levels();
    for k in 1..n {
        for i in 0..grid.ncol {
            let lo = -levels.exchange[[k - 1, i]] / levels.mass[[k, i]];
            let up = -levels.exchange[[k, i]] / levels.mass[[k, i]];
            levels.lo[[k, i]] = lo;
            levels.up[[k, i]] = up;
            levels.di[[k, i]] = 1.0 - lo - up;
        }
    }
}

/// Loop 11. With no tracers, their forcing is empty and not mapped.
#[offload(collapse = 3, present(levels))]
fn right_hand_sides(grid: Grid, tracers: &Tracers, levels: &mut Levels) {
    let (mixed, n) = (grid.mixed(), grid.levels());
    for j in 0..mixed {
        for k in 1..n {
            for i in 0..grid.ncol {
                let forcing = match j {
                    THL => levels.f_thl[[k, i]],
                    RT => levels.f_rt[[k, i]],
                    U => levels.f_u[[k, i]],
                    V => levels.f_v[[k, i]],
                    _ => tracers.forcing[[j - FIRST_TRACER, k, i]],
                };
                let mut rhs = levels.phi[[j, k, i]] + DT * forcing;
                if k == 1 {
                    rhs += DT * levels.flux[[j, i]] / levels.mass[[k, i]];
                }
                levels.rhs[[j, k, i]] = rhs;
            }
        }
    }
}

/// Loop 12: a tridiagonal solve for each quantity and column.
#[offload(collapse = 2, default(present))]
fn solve(grid: Grid, levels: &mut Levels) {
    let (mixed, n) = (grid.mixed(), grid.levels());
    for j in 0..mixed {
        for i in 0..grid.ncol {
            let mut e = vec![0.0; n];
            let mut x = vec![0.0; n];
            for k in 1..n {
                let lo = levels.lo[[k, i]];
                let q = 1.0 / (levels.di[[k, i]] - lo * e[k - 1]);
                e[k] = q * levels.up[[k, i]];
                x[k] = q * (levels.rhs[[j, k, i]] - lo * x[k - 1]);
            }
            levels.phi[[j, n - 1, i]] = x[n - 1];
            for k in (1..n - 1).rev() {
                levels.phi[[j, k, i]] = x[k] - e[k] * levels.phi[[j, k + 1, i]];
            }
        }
    }
}

/// Loop 13.
#[offload(collapse = 2, default(present))]
fn cloud(grid: Grid, levels: &mut Levels) {
    let n = grid.levels();
    for k in 1..n {
        for i in 0..grid.ncol {
            let (thl, rt, ex) =
                (levels.phi[[THL, k, i]], levels.phi[[RT, k, i]], levels.ex[[k, i]]);
            let tl = thl * ex;
            let q = saturation(tl, levels.p[[k, i]]);
            let chi = (rt - q) / (1.0 + LV * LV * q / (CP * RV * tl * tl));
            let sigma = q * (0.02 + 0.3 * levels.wt[[k, i]].sqrt().min(1.0));
            let rc = if chi <= -sigma {
                0.0
            } else if chi >= sigma {
                chi
            } else {
                (chi + sigma) * (chi + sigma) / (4.0 * sigma)
            };
            levels.cf[[k, i]] = (0.5 + chi / (2.0 * sigma)).clamp(0.0, 1.0);
            levels.rc[[k, i]] = rc;
            levels.thv[[k, i]] = (thl + LV * rc / (CP * ex)) * (1.0 + EPS * (rt - rc) - rc);
        }
    }
}
