//! A guard is tried for each alternative of an or-pattern.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let (edges, mut even_end) = (vec![(1u32, 2u32), (4, 5), (7, 9)], vec![0; 3]);
    #[offload]
    for i in 0..edges.len() {
        even_end[i] = match edges[i] {
            (end, _) | (_, end) if end % 2 == 0 => end,
            _ => 0,
        };
    }
    assert_eq!(even_end, [2, 4, 0]);
}
