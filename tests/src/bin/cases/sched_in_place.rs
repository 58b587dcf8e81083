//! Launches of one loop that update the same elements run in order, also where
//! the launch they depend on is not the one just before.
use offload::offload;

#[offload]
fn mix(a: &mut [u32], salt: u32) {
    #[offload]
    for i in 0..a.len() {
        a[i] = a[i].wrapping_mul(31).wrapping_add(salt);
    }
}

#[offload]
fn fill(a: &mut [u32], value: u32) {
    #[offload]
    for i in 0..a.len() {
        a[i] = value;
    }
}

#[offload]
pub(crate) fn main() {
    for parts in [1, 2, 7] {
        let mut a: Vec<u32> = (0..parts as u32 * 300).collect();
        let mut want = a.clone();
        #[offload(data, copy(a))]
        for salt in 0..400 {
            let at = salt as usize % parts * 300;
            mix(&mut a[at..at + 300], salt);
            for v in &mut want[at..at + 300] {
                *v = v.wrapping_mul(31).wrapping_add(salt);
            }
        }
        assert_eq!(a, want);
    }

    // Nothing is read, so only the order of the stores decides.
    let mut last = vec![0; 500];
    #[offload(data, copy(last))]
    for k in 0..500 {
        fill(&mut last[k..], k as u32);
    }
    assert!(last.into_iter().eq(0..500));
}
