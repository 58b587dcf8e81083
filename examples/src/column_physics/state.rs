//! The arrays of a step, grouped by how they move, and the synthetic atmosphere that fills them.

use super::constants::{CP, FIRST_TRACER, G, RD, W_MIN, saturation};
use ndarray::{Array2, Array3};
use offload::{DeviceData, offload};

/// The extents of a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// The columns in use.
    pub ncol: usize,
    /// The columns that the arrays have room for.
    pub pcols: usize,
    /// The model's layers.
    pub layers: usize,
    /// The highest layer that the scheme acts on.
    pub top: usize,
    /// The number of tracers.
    pub tracers: usize,
}

impl Grid {
    /// The scheme's levels: the active layers and the ghost.
    pub(super) fn levels(self) -> usize {
        self.layers + 1 - self.top
    }

    /// The number of mixed quantities.
    pub(super) fn mixed(self) -> usize {
        FIRST_TRACER + self.tracers
    }
}

/// The model's state, which is copied in.
#[derive(Clone, DeviceData)]
pub(super) struct Input {
    /// Pressure on interfaces.
    pub(super) pint: Array2<f64>,
    /// Height of interfaces.
    pub(super) zi: Array2<f64>,
    pub(super) p: Array2<f64>,
    pub(super) dp: Array2<f64>,
    pub(super) z: Array2<f64>,
    pub(super) t: Array2<f64>,
    /// Dry static energy.
    pub(super) s: Array2<f64>,
    /// Vapour.
    pub(super) qv: Array2<f64>,
    /// Cloud liquid.
    pub(super) ql: Array2<f64>,
    pub(super) u: Array2<f64>,
    pub(super) v: Array2<f64>,
    /// Surface geopotential.
    pub(super) phis: Vec<f64>,
    /// Surface heat flux.
    pub(super) shf: Vec<f64>,
    /// Evaporation.
    pub(super) ev: Vec<f64>,
}

/// The tendencies and diagnostics, which are copied out.
#[derive(Clone, DeviceData)]
pub(super) struct Output {
    pub(super) ds: Array2<f64>,
    pub(super) du: Array2<f64>,
    pub(super) dv: Array2<f64>,
    pub(super) dqv: Array2<f64>,
    pub(super) dql: Array2<f64>,
    /// Cloud fraction.
    pub(super) cf: Array2<f64>,
    /// The highest turbulent or cloudy layer.
    pub(super) kt: Vec<usize>,
    /// The power that the fixer removed.
    pub(super) leak: Vec<f64>,
}

/// Work arrays on the model's layers. From the flip out on, they hold the new values.
#[derive(Clone, DeviceData)]
pub(super) struct Layers {
    /// The Exner function.
    pub(super) ex: Array2<f64>,
    pub(super) thl: Array2<f64>,
    pub(super) rt: Array2<f64>,
    /// Virtual potential temperature.
    pub(super) thv: Array2<f64>,
    pub(super) u: Array2<f64>,
    pub(super) v: Array2<f64>,
    pub(super) s: Array2<f64>,
    /// Cloud water.
    pub(super) rc: Array2<f64>,
    /// Variance of the vertical wind.
    pub(super) wt: Array2<f64>,
}

/// Work arrays on the scheme's levels.
#[derive(Clone, DeviceData)]
pub(super) struct Levels {
    /// The forcings of the first four mixed quantities.
    pub(super) f_thl: Array2<f64>,
    pub(super) f_rt: Array2<f64>,
    pub(super) f_u: Array2<f64>,
    pub(super) f_v: Array2<f64>,
    /// Height of layers.
    pub(super) zt: Array2<f64>,
    /// Height of interfaces.
    pub(super) zm: Array2<f64>,
    pub(super) mass: Array2<f64>,
    pub(super) rho: Array2<f64>,
    pub(super) p: Array2<f64>,
    pub(super) ex: Array2<f64>,
    pub(super) thv: Array2<f64>,
    /// Density and virtual potential temperature on interfaces.
    pub(super) rho_m: Array2<f64>,
    pub(super) thv_m: Array2<f64>,
    /// Variance of the vertical wind, on interfaces and on layers.
    pub(super) w2: Array2<f64>,
    pub(super) wt: Array2<f64>,
    /// The mass that crosses an interface in a substep.
    pub(super) exchange: Array2<f64>,
    /// The diagonals of the diffusion matrix.
    pub(super) lo: Array2<f64>,
    pub(super) up: Array2<f64>,
    pub(super) di: Array2<f64>,
    pub(super) cf: Array2<f64>,
    pub(super) rc: Array2<f64>,
    /// Surface fluxes, at `[[j, i]]`.
    pub(super) flux: Array2<f64>,
    /// The mixed quantities, at `[[j, k, i]]`.
    pub(super) phi: Array3<f64>,
    pub(super) rhs: Array3<f64>,
}

/// The arrays that are mapped only if there are tracers.
#[derive(Clone, DeviceData)]
pub(super) struct Tracers {
    pub(super) old: Array3<f64>,
    pub(super) forcing: Array3<f64>,
    pub(super) new: Array3<f64>,
    pub(super) tendency: Array3<f64>,
}

/// Everything that a step reads and writes.
#[derive(Clone)]
pub struct State {
    pub(super) grid: Grid,
    pub(super) input: Input,
    /// Variance of the vertical wind on interfaces, which is copied both ways.
    pub(super) wp2: Array2<f64>,
    pub(super) output: Output,
    pub(super) layers: Layers,
    pub(super) levels: Levels,
    pub(super) tracers: Tracers,
    pub(super) largest_leak: f64,
}

#[offload]
impl State {
    /// A smooth synthetic atmosphere.
    ///
    /// # Panics
    ///
    /// If the columns do not fit, or no layer is active.
    pub fn new(grid: Grid) -> Self {
        assert!(grid.ncol <= grid.pcols && grid.top < grid.layers, "impossible grid: {grid:?}");
        let mut state = Self::zeros(grid);
        (0..grid.ncol).for_each(|i| state.fill_column(i));
        state
    }

    /// The bytes that a step takes in.
    pub fn bytes_of_input(&self) -> u64 {
        let input = &self.input;
        let given = 2 * input.pint.len() + 9 * input.p.len() + 3 * input.shf.len();
        8 * (self.wp2.len() + self.tracers.old.len() + given) as u64
    }

    /// Runs `work` with the scheme's work arrays present, to time a loop apart from the step.
    pub fn with_work_arrays<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let result;
        #[offload(data, create(self.levels))]
        {
            result = work(self);
        }
        result
    }

    fn zeros(grid: Grid) -> Self {
        let rows = |count: usize| Array2::zeros((count, grid.pcols));
        let stack = |count: usize, rows: usize| Array3::zeros((count, rows, grid.pcols));
        let (layers, levels) = (grid.layers, grid.levels());
        let surface = || vec![0.0; grid.pcols];
        Self {
            grid,
            input: Input {
                pint: rows(layers + 1),
                zi: rows(layers + 1),
                p: rows(layers),
                dp: rows(layers),
                z: rows(layers),
                t: rows(layers),
                s: rows(layers),
                qv: rows(layers),
                ql: rows(layers),
                u: rows(layers),
                v: rows(layers),
                phis: surface(),
                shf: surface(),
                ev: surface(),
            },
            wp2: rows(layers + 1),
            output: Output {
                ds: rows(layers),
                du: rows(layers),
                dv: rows(layers),
                dqv: rows(layers),
                dql: rows(layers),
                cf: rows(layers),
                kt: vec![0; grid.pcols],
                leak: surface(),
            },
            layers: Layers {
                ex: rows(layers),
                thl: rows(layers),
                rt: rows(layers),
                thv: rows(layers),
                u: rows(layers),
                v: rows(layers),
                s: rows(layers),
                rc: rows(layers),
                wt: rows(layers),
            },
            levels: Levels {
                f_thl: rows(levels),
                f_rt: rows(levels),
                f_u: rows(levels),
                f_v: rows(levels),
                zt: rows(levels),
                zm: rows(levels),
                mass: rows(levels),
                rho: rows(levels),
                p: rows(levels),
                ex: rows(levels),
                thv: rows(levels),
                rho_m: rows(levels),
                thv_m: rows(levels),
                w2: rows(levels),
                wt: rows(levels),
                exchange: rows(levels),
                lo: rows(levels),
                up: rows(levels),
                di: rows(levels),
                cf: rows(levels),
                rc: rows(levels),
                flux: rows(grid.mixed()),
                phi: stack(grid.mixed(), levels),
                rhs: stack(grid.mixed(), levels),
            },
            tracers: Tracers {
                old: stack(grid.tracers, layers),
                forcing: stack(grid.tracers, levels),
                new: stack(grid.tracers, layers),
                tendency: stack(grid.tracers, layers),
            },
            largest_leak: 0.0,
        }
    }

    fn fill_column(&mut self, i: usize) {
        let Self { grid, input, wp2, tracers, .. } = self;
        let (a, b) = ((0.37 * (i + 1) as f64).sin(), (0.11 * (i + 1) as f64).cos());
        let ps = 1e5 + 1500.0 * a;
        input.phis[i] = 2000.0 * b.max(0.0);
        input.shf[i] = 30.0 + 20.0 * a;
        input.ev[i] = 4e-5 * (1.0 + 0.5 * b);
        for r in 0..=grid.layers {
            let x = r as f64 / grid.layers as f64;
            input.pint[[r, i]] = 1000.0 + (ps - 1000.0) * x * (1.0 + 0.8 * x - 0.8 * x * x);
            wp2[[r, i]] = W_MIN + 0.5 * (input.pint[[r, i]] / ps).powf(8.0 + 5.0 * a);
        }
        for r in (0..grid.layers).rev() {
            let (above, below) = (input.pint[[r, i]], input.pint[[r + 1, i]]);
            let p = 0.5 * (above + below);
            let y = p / ps;
            let t = ((288.0 + 10.0 * b) * y.powf(0.19)).max(210.0);
            input.p[[r, i]] = p;
            input.dp[[r, i]] = below - above;
            input.t[[r, i]] = t;
            input.qv[[r, i]] = (0.75 + 0.22 * a) * y * y * saturation(t, p);
            input.ql[[r, i]] = 2e-4 * a.max(0.0) * (1.0 - ((y - 0.85) / 0.05).powi(2)).max(0.0);
            input.u[[r, i]] = 10.0 + 3.0 * a + 20.0 * (1.0 - y);
            input.v[[r, i]] = 5.0 * b * y;
            input.zi[[r, i]] = input.zi[[r + 1, i]] + RD * t / G * (below / above).ln();
            input.z[[r, i]] = 0.5 * (input.zi[[r, i]] + input.zi[[r + 1, i]]);
            input.s[[r, i]] = CP * t + G * input.z[[r, i]] + input.phis[i];
            for j in 0..grid.tracers {
                tracers.old[[j, r, i]] = 1e-9 * (1.0 + 0.5 * a) * y.powi(j as i32 + 1);
            }
        }
    }
}
