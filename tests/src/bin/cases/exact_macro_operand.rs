//! A negative literal given to a `macro_rules` as `$x:expr` is one operand: `$x.powi(2)` is positive.
use offload::offload;

macro_rules! kernel {
    ($name:ident, $charge:expr) => {
        #[offload]
        fn $name(energy: &mut [f64]) {
            #[offload]
            for i in 0..energy.len() {
                energy[i] *= $charge.powi(2);
            }
        }
    };
}

kernel!(electron, -2.0f64);

pub(crate) fn main() {
    let mut energy = [1.0; 2];
    electron(&mut energy);
    assert_eq!(energy, [4.0; 2]);
}
