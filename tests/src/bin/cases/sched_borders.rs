//! Stencils whose interior is split from their border, and all pairs, give the serial loop's bits.
use crate::under_each_schedule;
use ndarray::Array3;
use offload::{DeviceCopy, offload};

const BORDER: &str = "run the border too";

#[offload]
fn clamped(image: &[f32], width: usize, radius: i32) -> Vec<f32> {
    let (height, mut out) = (image.len() / width, vec![0.0; image.len()]);
    #[offload]
    for y in 0..height {
        for x in 0..width {
            let mut sum = 0.0;
            for dy in -radius..=radius {
                for dx in -1..=2 {
                    let row = (y as i32 + dy).clamp(0, height as i32 - 1) as usize;
                    let column = (x as i32 + dx).clamp(0, width as i32 - 1) as usize;
                    sum = sum * 0.5 + image[row * width + column];
                }
            }
            out[y * width + x] = sum;
        }
    }
    out
}

#[offload]
fn padded(image: &[f32], width: usize) -> Vec<f32> {
    let (height, mut out) = (image.len() / width, vec![1.0; image.len()]);
    #[offload(collapse = 2)]
    for y in 0..height {
        for x in 3..width {
            if y == 0 {
                continue;
            }
            for row in y.saturating_sub(2)..(y + 2).min(height) {
                for dx in [-4, 1] {
                    let column = x.wrapping_add_signed(dx);
                    if column < width {
                        out[y * width + x] += image[row * width + column];
                    }
                }
            }
        }
    }
    out
}

#[derive(Clone, Copy, DeviceCopy)]
struct Sizes {
    across: usize,
    down: usize,
}

#[offload]
fn periodic(field: &Array3<f32>, sizes: Sizes) -> Vec<f32> {
    let (levels, mut out) = (field.dim().0, field.clone());
    #[offload(collapse = 3)]
    for k in 0..levels {
        for j in 0..sizes.down {
            for i in 0..sizes.across {
                let west = if i == 0 { sizes.across - 1 } else { i - 1 };
                let south = (j as isize - 2).rem_euclid(sizes.down as isize) as usize;
                let along = field[[k, j, west]] - field[[k, j, (i + 1) & (sizes.across - 1)]];
                let above = field[[(k + levels + 1) % levels, j, i]];
                out[[k, j, i]] = along + field[[k, south, i]] * above - field[[k, j, i]];
            }
        }
    }
    out.into_iter().collect()
}

#[offload]
fn nearest(points: &[f32], centres: &[f32]) -> Vec<f32> {
    let mut found = vec![0.0; points.len()];
    #[offload]
    for (found, point) in found.iter_mut().zip(points) {
        let (mut least, mut sum) = (f32::MAX, 0.0);
        for centre in centres {
            let distance = (point - centre).abs();
            if distance < least {
                least = distance;
                sum += centre;
            }
        }
        *found = least + sum;
    }
    found
}

#[track_caller]
fn check(text: &str, work: impl Fn() -> Vec<f32>) {
    under_each_schedule(text, || work().into_iter().map(|it| it.to_bits().into()).collect());
}

pub(crate) fn main() {
    let noise = |len: usize| Vec::from_iter((0..len).map(|at| (at * at % 1009) as f32 / 7.0));
    for (width, height, radius) in [(44, 23, 1), (37, 9, 2)] {
        let image = noise(width * height);
        check(BORDER, || clamped(&image, width, radius));
        check(BORDER, || padded(&image, width));
    }
    let field = Array3::from_shape_vec((7, 10, 64), noise(7 * 10 * 64)).unwrap();
    check(BORDER, || periodic(&field, Sizes { across: 64, down: 10 }));
    // A width that is no power of two makes the mask no wrap.
    check("", || periodic(&field, Sizes { across: 63, down: 9 }));
    check("point < 4", || nearest(&noise(333), &noise(90)[20..]));
}
