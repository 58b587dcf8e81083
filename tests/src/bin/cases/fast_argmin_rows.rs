//! The place of a minimum, in a shared inner loop and across iterations. Of equal values the first wins.
use offload::offload;

#[offload]
fn best_fit(best: &mut [(f32, u32)], misfit: &[f32], columns: usize) -> usize {
    #[offload]
    for row in 0..best.len() {
        let (mut least, mut at) = (f32::INFINITY, 0);
        #[offload(vector, reduction(min: least))]
        for column in 0..columns {
            if misfit[row * columns + column] < least {
                least = misfit[row * columns + column];
                at = column as u32;
            }
        }
        best[row] = (least, at);
    }
    let (mut least, mut winner) = (f32::INFINITY, 0);
    #[offload(reduction(min: least))]
    for row in 0..best.len() {
        if best[row].0 < least {
            least = best[row].0;
            winner = row;
        }
    }
    winner
}

pub(crate) fn main() {
    let mut best = [(0.0, 0); 2];
    assert_eq!(best_fit(&mut best, &[3.0, 2.0, 1.0, 4.0], 2), 1);
    assert_eq!(best, [(2.0, 1), (1.0, 0)]);
}
