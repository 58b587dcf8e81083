//! A new vector at an old address never meets the old device data, and `copyout` and
//! `create` start as zeros even in device memory that has been used before.
use offload::{Field, offload};

#[offload]
fn add(to: &mut [usize], from: &[usize]) {
    #[offload]
    for i in 0..from.len() {
        to[i] += from[i];
    }
}

#[offload]
pub(crate) fn main() {
    let mut growing = Vec::new();
    for round in 1..=300 {
        let n = [512, 512, 100][round % 3];
        let input = vec![round; n];
        let (mut scratch, mut out) = (vec![0; n], vec![0; n]);
        #[offload(data, copyin(input), create(scratch), copyout(out))]
        {
            add(&mut scratch, &input);
            add(&mut out[..n / 2], &scratch[..n / 2]);
        }
        assert!((0..n).all(|i| out[i] == if i < n / 2 { round } else { 0 }));
        drop((input, scratch, out));

        let (mut fresh, other) = (vec![7; n], vec![2 * round; n]);
        add(&mut fresh, &other);
        assert_eq!(fresh, vec![7 + 2 * round; n]);

        growing.push(round);
        #[offload(data, copy(growing))]
        for _ in 0..2 {
            add(&mut growing, &vec![1; round]);
        }

        // Every other field is dropped with its launch perhaps still queued.
        let mut field = Field::from(vec![round; n]);
        #[offload]
        for i in 0..n {
            field[i] += i;
        }
        if round % 2 == 0 {
            assert!(field.host().iter().copied().eq(round..round + n));
        }
    }
    assert!((0..300).all(|i| growing[i] == i + 1 + 2 * (300 - i)));
}
