//! Launches of one loop that read what the last one wrote run in order, whether the two
//! buffers trade places as arguments or are planes of one array.
use ndarray::Array2;
use offload::offload;

const N: usize = 700;

#[offload]
fn spread(to: &mut [u32], from: &[u32]) {
    #[offload]
    for i in 0..N {
        to[i] = from[i].wrapping_mul(3).rotate_left(5) ^ from[N - 1 - i];
    }
}

#[offload]
pub(crate) fn main() {
    let start: Vec<u32> = (0..N as u32).map(|i| i * i + 1).collect();
    let mut want = start.clone();
    for _ in 0..300 {
        want = (0..N)
            .map(|i| want[i].wrapping_mul(3).rotate_left(5) ^ want[N - 1 - i])
            .collect();
    }
    assert!(want.iter().any(|&v| v != want[0]));

    let (mut a, mut b) = (start.clone(), vec![0; N]);
    #[offload(data, copy(a), create(b))]
    for _ in 0..150 {
        spread(&mut b, &a);
        spread(&mut a, &b);
    }
    assert_eq!(a, want);

    let mut planes = Array2::from_shape_fn((2, N), |(_, i)| start[i]);
    #[offload(data, copy(planes))]
    for step in 0..300 {
        let (old, new) = (step % 2, 1 - step % 2);
        #[offload]
        for i in 0..N {
            planes[[new, i]] =
                planes[[old, i]].wrapping_mul(3).rotate_left(5) ^ planes[[old, N - 1 - i]];
        }
    }
    assert_eq!(planes.row(0).to_vec(), want);
}
