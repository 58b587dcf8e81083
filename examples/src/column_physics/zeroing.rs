//! Loop 1, in both its forms. In the original, the fused form slowed the whole step on CPUs by 8%.

use crate::column_physics::{Grid, State, Zeroing, state::Levels};
use offload::offload;

/// Zeroes 19 of the scheme's work arrays, which must be present. The first four are the forcings.
#[offload(data)]
pub fn zero(state: &mut State, form: Zeroing) {
    match form {
        Zeroing::Fused => zero_all(state.grid, &mut state.levels),
        Zeroing::Split => {
            zero_first_ten(state.grid, &mut state.levels);
            zero_last_nine(state.grid, &mut state.levels);
        }
    }
}

#[offload(collapse = 2, default(present))]
fn zero_all(grid: Grid, levels: &mut Levels) {
    let n = grid.levels();
    for k in 0..n {
        for i in 0..grid.ncol {
            levels.f_thl[[k, i]] = 0.0;
            levels.f_rt[[k, i]] = 0.0;
            levels.f_u[[k, i]] = 0.0;
            levels.f_v[[k, i]] = 0.0;
            levels.zt[[k, i]] = 0.0;
            levels.mass[[k, i]] = 0.0;
            levels.rho[[k, i]] = 0.0;
            levels.p[[k, i]] = 0.0;
            levels.ex[[k, i]] = 0.0;
            levels.thv[[k, i]] = 0.0;
            levels.rho_m[[k, i]] = 0.0;
            levels.thv_m[[k, i]] = 0.0;
            levels.wt[[k, i]] = 0.0;
            levels.exchange[[k, i]] = 0.0;
            levels.lo[[k, i]] = 0.0;
            levels.up[[k, i]] = 0.0;
            levels.di[[k, i]] = 0.0;
            levels.cf[[k, i]] = 0.0;
            levels.rc[[k, i]] = 0.0;
        }
    }
}

#[offload(collapse = 2, default(present))]
fn zero_first_ten(grid: Grid, levels: &mut Levels) {
    let n = grid.levels();
    for k in 0..n {
        for i in 0..grid.ncol {
            levels.f_thl[[k, i]] = 0.0;
            levels.f_rt[[k, i]] = 0.0;
            levels.f_u[[k, i]] = 0.0;
            levels.f_v[[k, i]] = 0.0;
            levels.zt[[k, i]] = 0.0;
            levels.mass[[k, i]] = 0.0;
            levels.rho[[k, i]] = 0.0;
            levels.p[[k, i]] = 0.0;
            levels.ex[[k, i]] = 0.0;
            levels.thv[[k, i]] = 0.0;
        }
    }
}

#[offload(collapse = 2, default(present))]
fn zero_last_nine(grid: Grid, levels: &mut Levels) {
    let n = grid.levels();
    for k in 0..n {
        for i in 0..grid.ncol {
            levels.rho_m[[k, i]] = 0.0;
            levels.thv_m[[k, i]] = 0.0;
            levels.wt[[k, i]] = 0.0;
            levels.exchange[[k, i]] = 0.0;
            levels.lo[[k, i]] = 0.0;
            levels.up[[k, i]] = 0.0;
            levels.di[[k, i]] = 0.0;
            levels.cf[[k, i]] = 0.0;
            levels.rc[[k, i]] = 0.0;
        }
    }
}
