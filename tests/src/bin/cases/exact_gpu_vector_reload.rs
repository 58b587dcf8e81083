//! All threads of a `vector` loop must see what the body stored before it.
use offload::offload;

#[offload]
fn spread(o: &mut [u32]) {
    #[offload]
    for r in 0..2 {
        o[r * 40] += 1;
        let b = o[r * 40];
        #[offload(vector)]
        for k in 0..40 {
            o[r * 40 + k] += b;
        }
    }
}

pub(crate) fn main() {
    let mut o = vec![0; 80];
    spread(&mut o);
    assert_eq!([o[0], o[1], o[39], o[79]], [2, 1, 1, 1]);
}
