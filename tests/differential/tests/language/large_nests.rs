//! The schedules of large nests, in which a thread takes several points or several steps of an inner
//! loop. They are forced, so that the nests can be small.
//!
//! No extent is a multiple of a thread's points, and the sums round, so their order shows.

use crate::inputs::{integers, scrambled};
use num_complex::Complex32;
use offload::{__private::with_schedule, Device, offload, with_device};
use offload_differential::on_each_device;
use std::fmt::Debug;

const REGISTER_TILE: &str = "const usize own_";

pub(crate) fn thirds(len: usize) -> Vec<f32> {
    (0..len).map(|at| scrambled(at) as f32 / 3.0 - 160.0).collect()
}

/// Checks the result of `program` on every device under the schedule of a large launch, and whether its kernel holds `text`.
#[track_caller]
pub(crate) fn check<T: PartialEq + Debug>(text: &str, holds: bool, program: impl Fn() -> Vec<T>) {
    check_as_it_is(text, holds, || with_schedule(usize::MAX, &program).0)
}

#[track_caller]
fn check_as_it_is<T: PartialEq + Debug>(text: &str, holds: bool, program: impl Fn() -> Vec<T>) {
    on_each_device(&program, |device, expected, found| {
        let wrong = expected.iter().zip(found).enumerate().find(|(_, (a, b))| a != b);
        assert_eq!(wrong, None, "on {device:?}");
    });
    let kernels = with_device(Device::Emulated, || offload::kernels(&program));
    offload_differential::compile_for_every_gpu(&kernels);
    assert_eq!(kernels[0].source.contains(text), holds, "{}", kernels[0].source);
}

#[test]
#[offload]
fn products_of_every_tile_shape() {
    let shapes = [(19, 149, 64), (11, 261, 32), (13, 77, 16), (103, 39, 16)];
    for (rows, columns, depth) in shapes {
        let (a, b) = (thirds(rows * depth), thirds(depth * columns));
        check(&format!("point < {};", depth / 2), true, || {
            let mut c = vec![0.5; rows * columns];
            #[offload(collapse = 2)]
            for i in 0..rows {
                for j in 0..columns {
                    let products = (0..depth).map(|k| a[i * depth + k] * b[k * columns + j]);
                    c[i * columns + j] += products.sum::<f32>();
                }
            }
            c
        });
    }
}

#[test]
#[offload]
fn a_batch_of_products_that_update_their_elements() {
    let (batch, n, depth) = (3, 43, 16);
    let a: Vec<_> = thirds(batch * n * depth).iter().map(|&x| Complex32::new(x, 0.1)).collect();
    check(REGISTER_TILE, true, || {
        let mut c = vec![Complex32::new(1.0, 2.0); batch * n * n];
        #[offload(collapse = 3)]
        for m in 0..batch {
            for j in (1..n).rev() {
                for i in 2..n {
                    let at = (m * n + i) * n + j;
                    c[at] *= 0.5;
                    for k in 0..depth {
                        c[at] += a[(m * n + i) * depth + k] * a[(m * depth + k) * n + j].conj();
                    }
                    c[at].re += 1.0;
                }
            }
        }
        c
    });
}

#[test]
#[offload]
fn variables_that_live_across_nested_and_following_loops() {
    let n = 71;
    let (a, b) = (thirds(n * 16), thirds(16 * n + 5));
    check(REGISTER_TILE, true, || {
        let mut nearest = vec![(0.0, 0); n * n];
        #[offload(collapse = 2)]
        for i in 0..n {
            for j in 0..n {
                let (scale, mut best) = (b[j + 5], (f32::MAX, 0u8));
                for group in 0..4 {
                    let mut distance = 0.0;
                    for k in 4 * group..4 * group + 4 {
                        distance += (a[i * 16 + k] - b[k * n + j]).abs();
                    }
                    if distance < best.0 {
                        best = (distance, group as u8);
                    }
                }
                for k in 0..2 {
                    best.0 += scale * a[k];
                }
                if best.1 != 1 {
                    nearest[i * n + j] = best;
                }
            }
        }
        nearest
    });
}

#[test]
#[offload]
fn inner_loops_that_points_cannot_share() {
    let n = 67;
    let (a, b) = (thirds(n * 16), thirds(16 * n));
    check(REGISTER_TILE, false, || {
        let mut c = vec![0.0; n * n];
        #[offload(collapse = 2)]
        for i in 0..n {
            for j in 0..=i {
                c[i * n + j] = (0..16).map(|k| a[i * 16 + k] * b[k * n + j]).sum();
            }
        }
        c
    });
    check(REGISTER_TILE, false, || {
        let mut c = vec![0.0; 30 * n];
        #[offload(collapse = 2)]
        for i in 0..15 {
            for j in 0..n {
                for k in 0..16 {
                    if c[(i * n + j) * 2] < a[i * 16 + k] {
                        c[(i * n + j) * 2 + k % 2] += b[k * n + j];
                    }
                }
            }
        }
        c
    });
    check(REGISTER_TILE, false, || {
        let mut c = vec![0.0; 15 * n];
        #[offload(collapse = 2)]
        for i in 0..15 {
            for j in 0..n {
                let mut own = 0.5;
                for k in 0..16 {
                    if own > 100.0 {
                        break;
                    }
                    own += a[i * 16 + k] * b[k * n + j];
                }
                c[i * n + j] = own;
            }
        }
        c
    });
    check(REGISTER_TILE, false, || {
        let mut c = vec![0.0; 15 * n];
        #[offload(collapse = 2)]
        for i in 0..15 {
            for j in 0..n {
                if b[j] > 0.0 {
                    c[i * n + j] = (0..16).map(|k| a[i * 16 + k] * b[k * n + j]).sum();
                }
            }
        }
        c
    });
}

#[test]
#[offload]
fn windows_of_a_size_that_only_the_launch_knows() {
    let (rows, columns) = (41, 139);
    let image = thirds(rows * columns);
    for reach in [1, 2] {
        check(&format!("#pragma unroll {}", 2 * reach + 1), true, || {
            let mut blurred = vec![0.0; rows * columns];
            #[offload(collapse = 2)]
            for j in reach..rows - reach {
                for i in reach..columns - reach {
                    let mut sum = 0.0;
                    for y in j - reach..=j + reach {
                        for x in i - reach..=i + reach {
                            sum += image[y * columns + x];
                        }
                    }
                    blurred[j * columns + i] += sum;
                }
            }
            blurred
        });
    }
}

#[test]
#[offload]
fn a_window_with_a_reduction_and_one_that_shrinks_at_the_edges() {
    let n = 79;
    let image = integers(n * n);
    check("#pragma unroll 3", true, || {
        let (mut peaks, mut highest) = (vec![0; n * n], i32::MIN);
        #[offload(collapse = 2, reduction(max: highest))]
        for j in 1..n - 1 {
            for i in 0..n {
                let mut least = i32::MAX;
                for y in 0..3 {
                    if y == 1 && image[j * n + i] < 0 {
                        continue;
                    }
                    least = least.min(image[(j + y - 1) * n + i]);
                }
                peaks[j * n + i] = least;
                highest = highest.max(least);
            }
        }
        peaks.push(highest);
        peaks
    });
    check("#pragma unroll", false, || {
        let mut peaks = vec![0; n * n];
        #[offload(collapse = 2)]
        for j in 0..n {
            for i in 0..n {
                for y in j.saturating_sub(1)..n.min(j + 2) {
                    peaks[j * n + i] ^= image[y * n + i];
                }
            }
        }
        peaks
    });
}

#[test]
#[offload]
fn transpositions_with_and_without_aligned_rows() {
    for (rows, columns, packed) in [(73, 136, true), (76, 133, false)] {
        let a = thirds(rows * columns);
        check("rs::load_pack<8>", packed, || {
            let mut turned = vec![1.0; (columns - 3) * rows];
            #[offload(collapse = 2)]
            for i in 0..rows {
                for j in 0..columns - 3 {
                    turned[j * rows + i] += a[i * columns + j];
                }
            }
            turned
        });
    }
}

#[test]
#[offload]
fn few_threads_with_long_loops() {
    let (rows, columns) = (1013, 601);
    let a = thirds(rows * columns);
    check_as_it_is("#pragma unroll 64", true, || {
        let mut sums = vec![0.0; rows * columns];
        #[offload]
        for i in 0..columns {
            let mut sum = 0.0;
            for j in 0..rows {
                sum += a[j * columns + i];
                sums[j * columns + i] = sum;
            }
        }
        sums
    });
}
