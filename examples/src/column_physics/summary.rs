//! What a finished step is judged by: sums with known values, and the laws of conservation.

use super::{
    Grid, State,
    constants::{G, H, LI, LV, energy},
};
use ndarray::{Array2, s};

/// The names of the figures of [`State::summary`], with the relative error to allow in each.
pub const FIGURES: [(&str, f64); 10] = [
    ("tendency of s", 1e-9),
    ("tendency of u", 1e-9),
    ("tendency of v", 1e-9),
    ("tendency of qv", 1e-9),
    ("tendency of ql", 1e-9),
    ("tendency of tracers", 1e-9),
    ("cloud fraction", 1e-9),
    ("wp2", 1e-9),
    ("kt", 0.0),
    ("largest leak", 1e-7),
];

/// A grid whose summary is known.
pub struct Case {
    /// The grid.
    pub grid: Grid,
    /// The expected value of each of [`FIGURES`].
    pub expected: [f64; 10],
}

/// The model's chunk for CPUs.
pub const CHUNK: Case = Case {
    grid: Grid { ncol: 16, pcols: 16, layers: 32, top: 2, tracers: 2 },
    expected: [
        1.0994532610e+02,
        9.9978684889e-03,
        3.9831287187e-03,
        4.8556768227e-05,
        3.5698975875e-05,
        1.5783281416e-12,
        2.1249360694e+01,
        4.4152808523e+01,
        254.0,
        1.9659582982e+01,
    ],
};

/// The size of the model's regression test for GPUs.
pub const REGRESSION: Case = Case {
    grid: Grid { ncol: 760, pcols: 768, layers: 58, top: 0, tracers: 4 },
    expected: [
        6.2288862099e+03,
        9.7884154756e-01,
        4.2335578252e-01,
        2.6801191566e-03,
        1.7304618748e-03,
        4.4336731685e-10,
        1.4435540910e+03,
        3.4226013987e+03,
        21460.0,
        2.1453188500e+01,
    ],
};

/// Many layers, of which the top nine are not active.
pub const TALL: Case = Case {
    grid: Grid { ncol: 64, pcols: 67, layers: 93, top: 9, tracers: 2 },
    expected: [
        9.0355619800e+02,
        1.4122063758e-01,
        6.0586007869e-02,
        3.9881373734e-04,
        2.5813931952e-04,
        1.9216682181e-11,
        2.0316949345e+02,
        4.3731962547e+02,
        2881.0,
        2.0465714422e+01,
    ],
};

impl Case {
    /// A sentence for each figure of `state` that is not as expected.
    pub fn misses(&self, state: &State) -> Vec<String> {
        let figures = FIGURES.into_iter().zip(state.summary()).zip(self.expected);
        let miss = |(((name, tolerance), found), expected): (((&str, f64), f64), f64)| {
            let close = (found - expected).abs() <= tolerance * expected;
            (!close).then(|| format!("{name} is {found:.10e}, expected {expected:.10e}"))
        };
        figures.filter_map(miss).collect()
    }
}

impl State {
    /// The results in the columns in use, in the order of [`FIGURES`]. `kt` counts from 1.
    pub fn results(&self) -> [Vec<f64>; 10] {
        let (output, ncol) = (&self.output, self.grid.ncol);
        let used = |array: &Array2<f64>| array.slice(s![.., ..ncol]).iter().copied().collect();
        [
            used(&output.ds),
            used(&output.du),
            used(&output.dv),
            used(&output.dqv),
            used(&output.dql),
            self.tracers.tendency.slice(s![.., .., ..ncol]).iter().copied().collect(),
            used(&output.cf),
            used(&self.wp2),
            output.kt[..ncol].iter().map(|&kt| (kt + 1) as f64).collect(),
            vec![self.largest_leak],
        ]
    }

    /// The sum of the absolute values of each result.
    pub fn summary(&self) -> [f64; 10] {
        self.results().map(|values| values.iter().map(|x| x.abs()).sum())
    }

    /// Whether every column's energy, water and tracers have changed by their surface fluxes
    /// alone, to a relative 1e-13.
    pub fn conserves(&self) -> bool {
        let Self { grid, input, output, tracers, .. } = self;
        (0..grid.ncol).all(|i| {
            // `amount(r, t)` is the content of a kilogram of layer `r`, `t` seconds into the step.
            let balanced = |amount: &dyn Fn(usize, f64) -> f64, flux: f64| {
                let total =
                    |t| (0..grid.layers).map(|r| amount(r, t) * input.dp[[r, i]] / G).sum::<f64>();
                (total(H) - total(0.0) - H * flux).abs() <= 1e-13 * total(0.0)
            };
            let air = |r: usize, t: f64| {
                let old = [&input.s, &input.u, &input.v, &input.qv, &input.ql];
                let rate = [&output.ds, &output.du, &output.dv, &output.dqv, &output.dql];
                std::array::from_fn::<_, 5, _>(|q| old[q][[r, i]] + t * rate[q][[r, i]])
            };
            let total_energy = |r, t| {
                let [s, u, v, qv, ql] = air(r, t);
                energy(s, u, v, qv, ql)
            };
            let tracer = |j, r, t: f64| tracers.old[[j, r, i]] + t * tracers.tendency[[j, r, i]];
            balanced(&total_energy, input.shf[i] + (LV + LI) * input.ev[i])
                && balanced(&|r, t| air(r, t)[3..].iter().sum(), input.ev[i])
                && (0..grid.tracers).all(|j| balanced(&|r, t| tracer(j, r, t), 0.0))
        })
    }
}
