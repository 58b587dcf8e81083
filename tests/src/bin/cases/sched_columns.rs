//! Columns that run side by side on `cpu` keep their own variables, and their statements their order.
use ndarray::Array2;
use offload::{Device, offload};

const LEVELS: usize = 24;

#[offload(routine)]
fn damped(value: f64) -> (f64, f64) {
    (value / (1.0 + value * value), 0.5 * value)
}

#[offload]
fn sweep(x: &mut Array2<f64>, source: &Array2<f64>) {
    let (levels, columns) = x.dim();
    #[offload]
    for i in 0..columns {
        let (mut up, mut down) = ([0.0; LEVELS], vec![1.0; levels]);
        let (weight, start) = damped(source[[0, i]]);
        let mut carried = start + 1.0;
        'levels: for k in 1..levels {
            carried = carried * weight + source[[k, i]];
            for skipped in [3, 7] {
                if k + i % 2 == skipped {
                    continue 'levels;
                }
            }
            up[k] = up[k - 1] + carried;
            down[k] = down[k - 1] * 0.5 - x[[k, i]];
        }
        let top = up[down.len() - 1];
        for k in (0..=levels - 1).rev().step_by(2) {
            let weight = top - weight;
            x[[k, i]] += up[k] * weight + down[k] + carried;
        }
        for k in i % 3..5 {
            x[[k, i]] *= top;
        }
    }
}

/// Each column's arrays start with their own values and lengths, whatever the last batch left.
#[offload]
fn uneven_scratch(x: &mut Array2<f64>, source: &Array2<f64>) {
    let (levels, columns) = x.dim();
    #[offload]
    for i in 0..columns {
        let (mut own, mut alike) = ([source[[0, i]]; LEVELS], vec![0.5; levels + i % 5]);
        alike[1] += own[2];
        for k in 0..levels {
            x[[k, i]] += own[k] * alike[k] + alike.len() as f64;
            (own[k], alike[k]) = (-1.0, -2.0);
        }
        x[[0, i]] += alike[levels - 1 + i % 5];
    }
}

#[offload]
fn renamed(x: &mut Array2<f64>, source: &Array2<f64>) {
    let (levels, columns) = x.dim();
    #[offload]
    for i in 0..columns {
        let mut sum = 0.25;
        for k in 0..levels {
            sum += source[[k, i]];
        }
        let sum = sum * 2.0;
        for i in 0..1 {
            _ = i;
        }
        let i = columns - 1 - i;
        for k in 0..levels {
            x[[k, i]] += sum;
        }
    }
}

#[offload]
fn many_stores(x: &mut Array2<f64>, source: &Array2<f64>) {
    let [mut a, mut b, mut c, mut d, mut e, mut f] = [(); 6].map(|()| source.clone());
    #[offload(collapse = 2)]
    for k in 0..x.nrows() {
        for i in 0..x.ncols() {
            let mut old = a[[k, i]];
            a[[k, i]] = 1.0;
            b[[k, i]] += a[[k, i]] + old;
            old -= b[[k, i]] * 0.3;
            c[[k, i]] = old;
            d[[k, i]] *= c[[k, i]];
            a[[k, i]] = d[[k, i]];
            e[[k, i]] = a[[k, i]] - old;
            f[[k, i]] -= e[[k, i]];
            x[[k, i]] = f[[k, i]] + i as f64
        }
    }
}

/// Tiles end within rows and span empty ones, and every stretch sees the same indices and types.
#[offload]
fn many_flat_stores(x: &mut Array2<f64>, source: &Array2<f64>) {
    let (levels, columns) = x.dim();
    let [mut a, mut b, mut c, mut d, mut e, mut f] = [(); 6].map(|()| vec![0.5; x.len()]);
    let mut narrow = vec![0f32; x.len()];
    #[offload(collapse = 2)]
    for k in 0..levels {
        let row = k * columns;
        for i in (k % 3 * 100).min(columns)..columns {
            let at = row + i;
            let row = row as f64 * 0.5;
            let tenth = 0.1;
            let old = source[[k, i]] + row;
            narrow[at] = tenth;
            a[at] += tenth as f64;
            b[at] -= old;
            c[at] = a[at] * b[at] + row;
            d[at] += c[at] + k as f64;
            e[at] *= d[at] - old;
            f[at] = e[at] + narrow[at] as f64;
            x[[k, i]] += f[at];
        }
    }
    #[offload(collapse = 3)]
    for half in 0..2 {
        for k in half * 12..=half * 12 + 11 {
            for i in 0..columns {
                let at = k * columns + i;
                let i = i + 1;
                a[at] += i as f64;
                b[at] += a[at];
                c[at] += b[at];
                d[at] += c[at];
                e[at] += d[at];
                f[at] += e[at];
                x[[k, i - 1]] += f[at];
            }
        }
    }
}

/// Variables that borrow cannot be kept for a lane, and must not keep the loop from building.
#[offload]
fn borrowing(x: &mut Array2<f64>, source: &Array2<f64>) {
    let (levels, columns) = x.dim();
    #[offload]
    for i in 0..columns {
        let (ref scale, pair) = (source[[0, i]] + 1.0, (source[[1, i]], 0.5));
        for k in 0..levels {
            x[[k, i]] += scale * pair.0 + pair.1;
        }
    }
    let all = source;
    #[offload]
    for i in 0..columns {
        let (from, pair) = (all, (source[[1, i]], 0.5));
        for k in 0..levels {
            x[[k, i]] += from[[k, i]] * pair.0 + pair.1;
        }
    }
}

pub(crate) fn main() {
    for columns in [0, 1, 16, 127, 129, 3001] {
        let source = Array2::from_shape_fn((LEVELS, columns), |(k, i)| (k * 31 + i * 7) as f64 % 13.0);
        for work in [sweep, uneven_scratch, renamed, many_stores, many_flat_stores, borrowing] {
            let (mut got, mut want) = (&source * 0.5, &source * 0.5);
            work(&mut got, &source);
            offload::with_device(Device::Serial, || work(&mut want, &source));
            assert!(got == want, "with {columns} columns");
        }
    }
}
