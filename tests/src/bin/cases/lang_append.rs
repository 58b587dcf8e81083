//! `append` keeps what the vector held and adds the serial loop's pushes in the serial order.
use offload::offload;

#[offload]
pub(crate) fn main() {
    for n in [0usize, 1, 33, 20_011] {
        let mut picked = vec![999_999];
        #[offload(append(picked))]
        for i in (0..n).rev() {
            if i % 3 == 1 {
                picked.push(i);
            }
        }
        let want = (0..n).rev().filter(|i| i % 3 == 1);
        assert!(picked.into_iter().eq([999_999].into_iter().chain(want)));
    }

    // Two pushes in one iteration, in a collapsed triangle.
    let mut pairs: Vec<(u8, u32)> = Vec::new();
    #[offload(collapse = 2, append(pairs))]
    for i in 0..90u32 {
        for j in 0..i {
            pairs.push((i as u8, j));
            if (i + j) % 4 == 0 {
                pairs.push((255, i * j));
            }
        }
    }
    let mut want = Vec::new();
    for (i, j) in (0..90u32).flat_map(|i| (0..i).map(move |j| (i, j))) {
        want.push((i as u8, j));
        want.extend(((i + j) % 4 == 0).then_some((255, i * j)));
    }
    assert_eq!(pairs, want);
}
