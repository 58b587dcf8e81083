//! The loops between the model and the scheme: 2 to 6 on the way in, and 14 to 20 on the way out.

use crate::column_physics::{
    Grid,
    constants::{CP, EPS, FIRST_TRACER, G, H, LI, LV, P0, RD, RT, THL, U, V, energy},
    state::{Input, Layers, Levels, Output, Tracers},
};
use ndarray::Array2;
use offload::offload;

/// Loop 2.
#[offload(collapse = 3, default(present))]
pub(super) fn zero_tracer_forcings(grid: Grid, tracers: &mut Tracers) {
    let n = grid.levels();
    for j in 0..grid.tracers {
        for k in 0..n {
            for i in 0..grid.ncol {
                tracers.forcing[[j, k, i]] = 0.0;
            }
        }
    }
}

/// Loop 3.
#[offload(collapse = 2, default(present))]
pub(super) fn conserved_variables(grid: Grid, input: &Input, layers: &mut Layers) {
    for r in 0..grid.layers {
        for i in 0..grid.ncol {
            let (t, qv, ql) = (input.t[[r, i]], input.qv[[r, i]], input.ql[[r, i]]);
            let ex = (input.p[[r, i]] / P0).powf(RD / CP);
            layers.ex[[r, i]] = ex;
            layers.thl[[r, i]] = (t - LV * ql / CP) / ex;
            layers.rt[[r, i]] = qv + ql;
            layers.thv[[r, i]] = t / ex * (1.0 + EPS * qv - ql);
        }
    }
}

/// Loop 4.
#[offload(collapse = 2, default(present))]
pub(super) fn flip_in(
    grid: Grid,
    input: &Input,
    wp2: &Array2<f64>,
    layers: &Layers,
    levels: &mut Levels,
) {
    let n = grid.levels();
    for k in 0..n {
        for i in 0..grid.ncol {
            let r = grid.layers - k;
            levels.zm[[k, i]] = input.zi[[r, i]];
            levels.w2[[k, i]] = wp2[[r, i]];
            if k > 0 {
                let mass = input.dp[[r, i]] / G;
                levels.zt[[k, i]] = input.z[[r, i]];
                levels.mass[[k, i]] = mass;
                levels.rho[[k, i]] = mass / (input.zi[[r, i]] - input.zi[[r + 1, i]]);
                levels.p[[k, i]] = input.p[[r, i]];
                levels.ex[[k, i]] = layers.ex[[r, i]];
                levels.thv[[k, i]] = layers.thv[[r, i]];
                levels.phi[[THL, k, i]] = layers.thl[[r, i]];
                levels.phi[[RT, k, i]] = layers.rt[[r, i]];
                levels.phi[[U, k, i]] = input.u[[r, i]];
                levels.phi[[V, k, i]] = input.v[[r, i]];
            }
        }
    }
}

/// Loop 5.
#[offload(collapse = 3, default(present))]
pub(super) fn flip_tracers_in(grid: Grid, tracers: &Tracers, levels: &mut Levels) {
    let n = grid.levels();
    for j in 0..grid.tracers {
        for k in 1..n {
            for i in 0..grid.ncol {
                levels.phi[[FIRST_TRACER + j, k, i]] = tracers.old[[j, grid.layers - k, i]];
            }
        }
    }
}

/// Loop 6: the ghost layer and the surface fluxes.
#[offload(default(present))]
pub(super) fn surface(grid: Grid, input: &Input, levels: &mut Levels) {
    for i in 0..grid.ncol {
        levels.zt[[0, i]] = -levels.zt[[1, i]];
        levels.rho[[0, i]] = levels.rho[[1, i]];
        levels.thv[[0, i]] = levels.thv[[1, i]];
        levels.flux[[THL, i]] = input.shf[i] / (CP * levels.ex[[1, i]]);
        levels.flux[[RT, i]] = input.ev[i];
        levels.flux[[U, i]] = -0.005 * levels.phi[[U, 1, i]];
        levels.flux[[V, i]] = -0.005 * levels.phi[[V, 1, i]];
        for j in 0..grid.tracers {
            levels.flux[[FIRST_TRACER + j, i]] = 0.0;
        }
    }
}

/// Loop 14.
#[offload(collapse = 2, default(present))]
pub(super) fn flip_out(
    grid: Grid,
    levels: &Levels,
    wp2: &mut Array2<f64>,
    layers: &mut Layers,
    output: &mut Output,
) {
    let n = grid.levels();
    for k in 0..n {
        for i in 0..grid.ncol {
            let r = grid.layers - k;
            wp2[[r, i]] = levels.w2[[k, i]];
            if k > 0 {
                layers.thl[[r, i]] = levels.phi[[THL, k, i]];
                layers.rt[[r, i]] = levels.phi[[RT, k, i]];
                layers.u[[r, i]] = levels.phi[[U, k, i]];
                layers.v[[r, i]] = levels.phi[[V, k, i]];
                layers.rc[[r, i]] = levels.rc[[k, i]];
                layers.wt[[r, i]] = levels.wt[[k, i]];
                output.cf[[r, i]] = levels.cf[[k, i]];
            }
        }
    }
}

/// Loop 14, for the tracers.
#[offload(collapse = 3, default(present))]
pub(super) fn flip_tracers_out(grid: Grid, levels: &Levels, tracers: &mut Tracers) {
    let n = grid.levels();
    for j in 0..grid.tracers {
        for k in 1..n {
            for i in 0..grid.ncol {
                tracers.new[[j, grid.layers - k, i]] = levels.phi[[FIRST_TRACER + j, k, i]];
            }
        }
    }
}

/// Loop 15, which may be empty. Here `thl` and `rt` still hold their old values.
#[offload(collapse = 2, default(present))]
pub(super) fn above_the_top(grid: Grid, input: &Input, layers: &mut Layers, output: &mut Output) {
    for r in 0..grid.top {
        for i in 0..grid.ncol {
            layers.u[[r, i]] = input.u[[r, i]];
            layers.v[[r, i]] = input.v[[r, i]];
            layers.rc[[r, i]] = 0.0;
            layers.wt[[r, i]] = 0.0;
            output.cf[[r, i]] = 0.0;
        }
    }
}

/// Loop 15, for the tracers.
#[offload(collapse = 3, default(present))]
pub(super) fn tracers_above_the_top(grid: Grid, tracers: &mut Tracers) {
    for j in 0..grid.tracers {
        for r in 0..grid.top {
            for i in 0..grid.ncol {
                tracers.new[[j, r, i]] = tracers.old[[j, r, i]];
            }
        }
    }
}

/// Loop 16.
#[offload(collapse = 2, default(present))]
pub(super) fn static_energy(grid: Grid, input: &Input, layers: &mut Layers) {
    for r in 0..grid.layers {
        for i in 0..grid.ncol {
            let heat = CP * layers.thl[[r, i]] * layers.ex[[r, i]] + LV * layers.rc[[r, i]];
            layers.s[[r, i]] = heat + G * input.z[[r, i]] + input.phis[i];
        }
    }
}

/// Loop 17.
#[offload(default(present))]
pub(super) fn turbulent_top(grid: Grid, layers: &Layers, output: &mut Output) {
    for i in 0..grid.ncol {
        let mut kt = grid.top;
        while kt + 1 < grid.layers && layers.wt[[kt, i]] <= 0.01 && layers.rc[[kt, i]] == 0.0 {
            kt += 1;
        }
        output.kt[i] = kt;
    }
}

/// Loop 18: takes the energy that a column has gained from nowhere out of its turbulent layers.
#[offload(default(present))]
pub(super) fn fix_energy(grid: Grid, input: &Input, layers: &mut Layers, output: &mut Output) {
    for i in 0..grid.ncol {
        let (mut before, mut after) = (0.0, 0.0);
        for r in 0..grid.layers {
            let mass = input.dp[[r, i]] / G;
            let (qv, ql) = (input.qv[[r, i]], input.ql[[r, i]]);
            before += energy(input.s[[r, i]], input.u[[r, i]], input.v[[r, i]], qv, ql) * mass;
            let (qv, ql) = (layers.rt[[r, i]] - layers.rc[[r, i]], layers.rc[[r, i]]);
            after += energy(layers.s[[r, i]], layers.u[[r, i]], layers.v[[r, i]], qv, ql) * mass;
        }
        let excess = after - (before + H * (input.shf[i] + (LV + LI) * input.ev[i]));
        output.leak[i] = excess / H;
        let kt = output.kt[i];
        let correction = G * excess / (input.pint[[grid.layers, i]] - input.pint[[kt, i]]);
        for r in kt..grid.layers {
            layers.s[[r, i]] -= correction;
        }
    }
}

/// Loop 19.
#[offload(collapse = 2, default(present))]
pub(super) fn tendencies(grid: Grid, input: &Input, layers: &Layers, output: &mut Output) {
    for r in 0..grid.layers {
        for i in 0..grid.ncol {
            output.ds[[r, i]] = (layers.s[[r, i]] - input.s[[r, i]]) / H;
            output.du[[r, i]] = (layers.u[[r, i]] - input.u[[r, i]]) / H;
            output.dv[[r, i]] = (layers.v[[r, i]] - input.v[[r, i]]) / H;
            output.dqv[[r, i]] = (layers.rt[[r, i]] - layers.rc[[r, i]] - input.qv[[r, i]]) / H;
            output.dql[[r, i]] = (layers.rc[[r, i]] - input.ql[[r, i]]) / H;
        }
    }
}

/// Loop 19, for the tracers.
#[offload(collapse = 3, default(present))]
pub(super) fn tracer_tendencies(grid: Grid, tracers: &mut Tracers) {
    for j in 0..grid.tracers {
        for r in 0..grid.layers {
            for i in 0..grid.ncol {
                tracers.tendency[[j, r, i]] = (tracers.new[[j, r, i]] - tracers.old[[j, r, i]]) / H;
            }
        }
    }
}

/// Loop 20.
#[offload(default(present), reduction(max: largest))]
pub(super) fn largest_leak(grid: Grid, output: &Output) -> f64 {
    let mut largest = 0.0_f64;
    for i in 0..grid.ncol {
        largest = largest.max(output.leak[i].abs());
    }
    largest
}
