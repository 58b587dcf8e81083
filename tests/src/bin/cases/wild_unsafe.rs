//! `get_unchecked` and `get_unchecked_mut` in `unsafe` blocks, inside a loop or around it, act as plain
//! subscripts. A decimating filter and a table lookup give the serial twin's values.

use crate::launched;
use offload::offload;

#[offload]
fn decimate(out: &mut [i32], samples: &[i32], taps: &[i32]) {
    assert!(2 * out.len() + taps.len() <= samples.len() + 2);
    // SAFETY: the assertion bounds the last sample that is read.
    unsafe {
        #[offload]
        for k in 0..out.len() {
            let mut sum = 0;
            for t in 0..taps.len() {
                sum += *samples.get_unchecked(2 * k + t) * *taps.get_unchecked(t);
            }
            *out.get_unchecked_mut(k) = sum;
        }
    }
}

#[offload]
fn recolour(pixels: &mut [u8], curve: &[u8; 256]) {
    #[offload]
    for pixel in pixels.iter_mut() {
        // SAFETY: a byte is below 256.
        *pixel = unsafe { *curve.get_unchecked(usize::from(*pixel)) };
    }
}

pub(crate) fn main() {
    let samples: Vec<i32> = (0..603).map(|i| i * i % 97 - 48).collect();
    let taps = [1, -4, 6, 3, 2];
    let mut out = vec![0; 300];
    launched(|| decimate(&mut out, &samples, &taps));
    let twin =
        samples.windows(5).step_by(2).map(|w| w.iter().zip(taps).map(|(s, t)| s * t).sum::<i32>());
    assert_eq!(out, twin.collect::<Vec<_>>());

    let curve: [u8; 256] = std::array::from_fn(|level| (level * level / 255) as u8);
    let mut pixels: Vec<u8> = (0..=255).rev().collect();
    launched(|| recolour(&mut pixels, &curve));
    assert!(pixels.iter().rev().eq(&curve));
}
