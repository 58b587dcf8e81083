//! A temporary is a copy, also where it is borrowed or written.
use offload::{DeviceCopy, offload};

#[derive(Clone, Copy, DeviceCopy)]
struct Particle([f64; 2]);

#[offload(routine)]
impl Particle {
    fn position(&self) -> [f64; 2] {
        self.0
    }
}

#[offload(routine)]
fn divide(row: &mut [f64], by: &f64) {
    row.iter_mut().for_each(|x| *x /= *by);
}

#[offload]
pub(crate) fn main() {
    let (mut out, mut particles) = (vec![[0.0; 6]; 3], vec![Particle([2.0, 4.0]); 3]);
    #[offload]
    for (out, particle) in out.iter_mut().zip(&mut particles) {
        let (mut all, mut sum, mut x) = ([1.0; 3], 0.0, 1.0f64);
        let [_, rest @ ..] = all;
        for term in all.clone().iter() {
            all[2] = 5.0;
            sum += term;
        }
        let (cloned, braced, cast) = (&x.clone(), &{ x }, &(x as f64));
        x = 2.0;
        let option = Some([x]);
        option.unwrap()[0] = 7.0;
        *out = [sum, *cloned, *braced, *cast, rest[1], option.unwrap()[0]];

        let old = &particle.position();
        (particle.0[0], particle.0[1]) = (old[1], 0.0);
        particle.0[1] = old[0];
        let row = &mut particle.0[..];
        divide(row, &row[0].clone());
    }
    assert_eq!(out[2], [3.0, 1.0, 1.0, 1.0, 1.0, 2.0]);
    assert_eq!(particles[2].0, [1.0, 0.5]);
}
