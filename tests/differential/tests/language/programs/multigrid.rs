//! A V-cycle over a vector of levels, in flat arrays.

use offload::{DeviceData, offload};
use offload_differential::agree;

#[derive(Debug, DeviceData)]
struct Level {
    n: usize,
    u: Vec<f64>,
    f: Vec<f64>,
}

#[offload]
impl Level {
    #[offload(routine)]
    #[inline(always)]
    fn at(&self, i: usize, j: usize) -> usize {
        i * (self.n + 1) + j
    }

    #[offload(routine)]
    fn residual(&self, i: usize, j: usize) -> f64 {
        let Level { u, f, n } = self;
        let p = self.at(i, j);
        f[p] - (4.0 * u[p] - u[p - 1] - u[p + 1] - u[p - n - 1] - u[p + n + 1]) * (n * n) as f64
    }

    fn smooth(&mut self) {
        let h2 = (self.n as f64).powi(-2);
        for colour in 0..2 {
            #[offload(collapse = 2, present(self))]
            for i in 1..self.n {
                for j in 1..self.n {
                    if (i + j) % 2 == colour {
                        let p = self.at(i, j);
                        self.u[p] += 0.25 * h2 * self.residual(i, j);
                    }
                }
            }
        }
    }
}

#[offload]
fn cycle(levels: &mut [Level]) {
    levels[0].smooth();
    let [fine, coarser @ ..] = levels else { return };
    let Some(coarse) = coarser.first_mut() else { return };
    #[offload(collapse = 2, default(present))]
    for i in 1..coarse.n {
        for j in 1..coarse.n {
            let mut sum = 0.0;
            for di in -1isize..=1 {
                for dj in -1isize..=1 {
                    let (fi, fj) =
                        ((2 * i).wrapping_add_signed(di), (2 * j as isize + dj) as usize);
                    sum += fine.residual(fi, fj) / (4 << (di.abs() + dj.abs())) as f64;
                }
            }
            let p = coarse.at(i, j);
            (coarse.f[p], coarse.u[p]) = (sum, 0.0);
        }
    }
    cycle(coarser);
    let n = levels[0].n;
    #[offload(collapse = 2)]
    for i in 1..n {
        for j in 1..n {
            let coarse = &levels[1];
            let corners = [i / 2, i.div_ceil(2)]
                .map(|i| [j / 2, j.div_ceil(2)].map(|j| coarse.u[coarse.at(i, j)]));
            levels[0].u[i * (n + 1) + j] += 0.25 * corners.iter().flatten().sum::<f64>();
        }
    }
    levels[0].smooth();
}

#[test]
#[offload]
fn v_cycle() {
    agree(|| {
        let level = |n: usize| {
            let cells = (n + 1) * (n + 1);
            Level { n, u: vec![0.0; cells], f: crate::inputs::reals(cells) }
        };
        let mut levels: Vec<Level> = [128, 64, 32].map(level).into();
        #[offload(data, copy(levels))]
        cycle(&mut levels);
        levels
    });
}
