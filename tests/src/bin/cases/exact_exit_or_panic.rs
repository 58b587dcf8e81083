//! Of an exit and a panic, the earlier in the serial order is what happens.

use crate::failure;
use offload::offload;

const SIDE: usize = 400;

#[offload]
fn gather(out: &mut [f32], from: &[usize], table: &[f32]) -> Result<(), usize> {
    #[offload(collapse = 2)]
    for row in 0..SIDE {
        for column in 0..SIDE {
            let cell = row * SIDE + column;
            let value = table[from[cell]];
            if value < 0.0 {
                return Err(cell);
            }
            out[cell] = value.exp();
        }
    }
    Ok(())
}

#[offload]
fn roots(from: &[usize], table: &[f32]) -> Option<Vec<f32>> {
    #[offload]
    from.iter().map(|&at| (table[at] >= 0.0).then(|| table[at].sqrt())).collect()
}

pub(crate) fn main() {
    let (table, last) = ([1.0, -1.0], SIDE * SIDE - 1);
    for (early, late) in [(0, 1), (SIDE - 1, SIDE), (last / 2 - 9, last / 2 + 1), (7, last)] {
        let (mut out, mut from) = (vec![0.0; last + 1], vec![0; last + 1]);
        from[late..].fill(2);
        from[early] = 1;
        assert_eq!(gather(&mut out, &from, &table), Err(early));
        assert!(out[..early].iter().all(|&it| it > 2.7));
        assert_eq!(roots(&from, &table), None);
        from[late..].fill(1);
        (from[early], from[last]) = (2, 2);
        assert!(failure(|| _ = gather(&mut out, &from, &table)).contains("out of bounds"));
        assert!(failure(|| _ = roots(&from, &table)).contains("out of bounds"));
    }
}
