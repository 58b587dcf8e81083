//! An `if` that chooses between an element just stored and one of a read-only array must see the store.
use offload::offload;

#[offload]
fn step(u: &mut [f32], out: &mut [f32], rate: &[f32], wall: &[f32], is_fluid: &[bool]) {
    #[offload]
    for i in 0..u.len() {
        u[i] += rate[i];
        out[i] = if is_fluid[i] { u[i] } else { wall[i] };
    }
}

pub(crate) fn main() {
    let n = 1000;
    let (mut u, mut out) = (vec![1.0; n], vec![0.0; n]);
    step(&mut u, &mut out, &vec![2.0; n], &vec![9.0; n], &vec![true; n]);
    assert_eq!(out.iter().find(|&&x| x != 3.0), None);
}
