//! A band under `collapse` costs its own cells, not those of the square around it.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let n = 1 << 19;
    let x: Vec<u32> = (0..n as u32).map(|i| i % 1000).collect();
    let mut pairs = Vec::new();
    #[offload(collapse = 2, append(pairs))]
    for i in 0..n {
        for j in i + 1..n.min(i + 5) {
            if x[j] < x[i] {
                pairs.push((i, j));
            }
        }
    }
    assert_eq!(pairs.len(), 10 * (n / 1000));
    assert_eq!(pairs[..3], [(996, 1000), (997, 1000), (997, 1001)]);
}
