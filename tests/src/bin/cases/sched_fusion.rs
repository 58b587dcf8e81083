//! Large loops that follow each other give the serial results, whether or not they can be fused.
use ndarray::{Array2, s};
use offload::{Device, offload, with_device};

/// With fewer cells, a short loop would wait to be merged instead.
const N: usize = 728;
/// Enough for a run to be fused, and then to be used.
const STEPS: usize = 4;

fn noise(seed: usize) -> Vec<f64> {
    (0..N * N).map(|at| ((at * 7919 + seed * 104_729) % 1009) as f64 / 7.0).collect()
}

/// A stencil, two loops over its result, and a sum. The arrays swap roles.
#[offload]
fn relax() -> (Vec<f64>, Vec<f64>, Vec<u64>) {
    let (mut u, mut next, mut mean, mut largest) = (noise(1), noise(2), noise(3), Vec::new());
    for step in 0..STEPS {
        let weight = 1.0 / (step + 1) as f64;
        #[offload(collapse = 2)]
        for j in 0..N {
            for i in 0..N {
                next[j * N + i] = 0.5 * (u[j * N + (i + 1) % N] + u[(j + N - 1) % N * N + i]);
            }
        }
        #[offload]
        for c in 0..N * N {
            if c % 5 == 0 {
                continue;
            }
            mean[c] += weight * (next[c] - mean[c]);
        }
        let mut most = 0;
        #[offload(reduction(max: most))]
        for c in 0..N * N {
            next[c] -= 0.25 * mean[c];
            most = most.max(next[c].to_bits());
        }
        largest.push(most);
        std::mem::swap(&mut u, &mut next);
    }
    (u, mean, largest)
}

#[offload]
fn scale(to: &mut [f64], from: &[f64], by: f64) {
    #[offload]
    for (to, from) in to.iter_mut().zip(from) {
        *to = *to * 0.5 + by * from;
    }
}

/// The same two kernels meet arrays that are the same, shifted, shorter and apart, and the host looks between them.
#[offload]
fn alias() -> (Vec<f64>, Vec<f64>, Vec<f64>, f64) {
    let (mut a, mut b, mut c, mut seen) = (noise(4), noise(5), noise(6), 0.0);
    for step in 0..STEPS + 6 {
        let (shift, len) = match step {
            5 => (16, N * N - 16),
            6 => (0, N * N - 32),
            _ => (0, N * N - 16),
        };
        scale(&mut a[..N * N - 16], &b, 0.3);
        if step == 7 {
            seen = a[99];
        }
        let (to, from) = if step == 8 { (&mut b, &c) } else { (&mut c, &a) };
        let from = &from[shift..][..len];
        #[offload]
        for i in 0..len {
            to[i] = from[i] - to[i];
        }
        offload::wait();
    }
    (a, b, c, seen)
}

/// Each loop reads what another iteration of the one before has written, or overwrites what it has read.
#[offload]
fn cross() -> (Array2<f64>, Array2<f64>) {
    let [mut a, mut b] = [7, 8].map(|seed| Array2::from_shape_vec((N, N), noise(seed)).unwrap());
    for _ in 0..STEPS {
        #[offload(collapse = 2)]
        for j in 0..N {
            for i in 0..N {
                a[[j, i]] = 0.5 * (a[[j, i]] + b[[i, j]]);
            }
        }
        #[offload(collapse = 2)]
        for j in 0..N {
            for i in 0..N {
                b[[j, i]] = b[[j, i]] * 0.5 + 1.0;
            }
        }
        let flipped = b.slice(s![..;-1, ..]);
        #[offload(collapse = 2)]
        for j in 0..N {
            for i in 0..N {
                a[[j, i]] -= 0.25 * flipped[[j, i]];
            }
        }
        #[offload(collapse = 2)]
        for j in 0..N {
            for i in 0..N {
                if i <= j {
                    a[[j, i]] *= 1.5;
                }
            }
        }
    }
    (a, b)
}

/// A sum of floats has the same bits whether or not its loop is fused.
#[offload]
fn norms() -> Vec<f64> {
    let (x, mut y, mut norms) = (noise(9), noise(10), Vec::new());
    for _ in 0..STEPS {
        #[offload(collapse = 2)]
        for j in 0..N {
            for i in 0..N {
                y[j * N + i] = x[j * N + i] / 3.0;
            }
        }
        let mut norm = 0.0;
        #[offload(reduction(+: norm))]
        for c in 0..N * N {
            norm += x[c] * y[c];
        }
        norms.push(norm);
    }
    norms
}

/// Each update needs the fluxes of its neighbours. Those at the edge of the second pair are no loop's.
#[offload]
fn fluxes() -> [Vec<f64>; 4] {
    let [mut u, mut next, mut east, mut north] = [11, 12, 13, 14].map(noise);
    for _ in 0..STEPS {
        #[offload(collapse = 2)]
        for j in 0..N - 1 {
            for i in 0..N - 1 {
                let c = j * N + i;
                east[c] = (u[c + 1] - u[c]) * u[c];
                north[c] = u[c + N] - u[c];
            }
        }
        #[offload(collapse = 2)]
        for j in 1..N - 1 {
            for i in 1..N - 1 {
                let c = j * N + i;
                next[c] = u[c] + 1e-4 * (east[c] - east[c - 1] + north[c] - north[c - N]);
            }
        }
        offload::wait();
        #[offload]
        for c in 2..N * N - 1 {
            east[c] = next[c] - next[c - 1];
        }
        #[offload]
        for c in 2..N * N - 1 {
            u[c] = next[c] + 1e-3 * (east[c + 1] - east[c - 2]);
        }
        offload::wait();
    }
    [u, next, east, north]
}

pub(crate) fn main() {
    assert!(fluxes() == with_device(Device::Serial, fluxes));
    assert!(relax() == with_device(Device::Serial, relax));
    assert!(alias() == with_device(Device::Serial, alias));
    assert!(cross() == with_device(Device::Serial, cross));
    let norms = norms();
    assert_eq!(norms, [norms[0]; STEPS]);
}
