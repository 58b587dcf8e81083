//! Loops whose subscripts follow a scalar that changes at every launch. One proof serves a range of
//! its values, and a launch just outside that range must still be checked, ordered or refused.
use offload::{Device, offload};

const WIDTH: usize = 40;

#[offload]
fn next_row(rows: &mut [u32], from: usize, to: usize, salt: u32) {
    #[offload]
    for i in 0..WIDTH {
        rows[to * WIDTH + i] = rows[from * WIDTH + i].wrapping_mul(31).wrapping_add(salt);
    }
}

#[offload]
fn eliminate(a: &mut [u32], n: usize, k: usize) {
    #[offload(collapse = 2)]
    for i in k + 1..n {
        for j in k + 1..n {
            a[i * n + j] = a[i * n + j].wrapping_sub(a[i * n + k].wrapping_mul(a[k * n + j]) >> 3);
        }
    }
}

#[offload]
fn shift_down(a: &mut [u32], by: i32) {
    #[offload]
    for i in 0..50 {
        a[i as usize] = a[(i + by) as usize];
    }
}

#[offload(reduction(+: sum))]
fn tail_sum(a: &[f32], from: usize) -> f32 {
    let mut sum = 0.0;
    for i in from..a.len() {
        sum += a[i];
    }
    sum
}

/// Checks that `work` does to an array in a region what it does serially.
#[offload]
fn agrees(len: usize, work: impl Fn(&mut [u32])) {
    let mut got: Vec<u32> = (0..len as u32).map(|at| at.wrapping_mul(2_654_435_761)).collect();
    let mut want = got.clone();
    offload::with_device(Device::Serial, || work(&mut want));
    #[offload(data, copy(got))]
    {
        work(&mut got);
    }
    assert_eq!(got, want);
}

#[offload]
fn failure(work: impl Fn(&mut [u32])) -> String {
    let mut a = vec![1; 100 * WIDTH];
    crate::failure(|| {
        #[offload(data, copy(a))]
        {
            work(&mut a);
        }
    })
}

#[offload]
pub(crate) fn main() {
    agrees(300 * WIDTH, |rows| (1..300).for_each(|to| next_row(rows, to - 1, to, 7)));
    agrees(300 * WIDTH, |rows| {
        (0..3000).for_each(|step| next_row(rows, step * 7 % 300, step * 13 % 300, step as u32));
    });
    agrees(150 * 150, |a| (0..150).for_each(|k| eliminate(a, 150, k)));
    agrees(400, |a| (50..350).rev().for_each(|by| shift_down(a, by)));

    let a: Vec<f32> = (1..4000).map(|at| 1.0 / at as f32).collect();
    #[offload(data, copyin(a))]
    {
        let first = tail_sum(&a, 200);
        (0..200).for_each(|from| _ = tail_sum(&a, from));
        assert_eq!(tail_sum(&a, 200).to_bits(), first.to_bits());
    }

    let beyond = failure(|rows| (1..=100).for_each(|to| next_row(rows, 0, to, 7)));
    assert!(beyond.contains("the len is 4000 but the index is 4000"), "{beyond}");
    if offload::device() != Device::Serial {
        let race = failure(|a| (49..300).rev().for_each(|by| shift_down(a, by)));
        assert!(race.contains("(i = 49)"), "{race}");
    }
}
