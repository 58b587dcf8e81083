//! A `$label:lifetime` of a `macro_rules` can label a loop inside an offloaded one.
use offload::offload;

macro_rules! kernel {
    ($name:ident, $label:lifetime) => {
        #[offload]
        fn $name(a: &mut [u32]) {
            #[offload]
            for i in 0..a.len() {
                $label: for _ in 0..3 {
                    a[i] += 1;
                    break $label;
                }
            }
        }
    };
}

kernel!(increment, 'search);

pub(crate) fn main() {
    let mut a = [1, 2];
    increment(&mut a);
    assert_eq!(a, [2, 3]);
}
