//! Atomic updates lose nothing, at any width or sign, and `fetch_add` hands out each number once.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let n = 7000;
    let key: Vec<usize> = (0..n).map(|i| i * 3 % 7).collect();
    let (mut count, mut debt, mut mass) = (vec![5u32; 7], vec![0i64; 7], vec![0.5f64; 7]);
    let (mut high, mut low) = (vec![f32::NEG_INFINITY; 7], vec![0i32; 7]);
    let (mut short, mut seen) = (vec![0i16; 7], vec![0u8; 7]);
    #[offload(atomic(count, debt, mass, high, low, short, seen))]
    for i in 0..n {
        let k = key[i];
        count[k] += 1;
        debt[k] -= 1 << 33;
        mass[k] += 0.25;
        high[k] = high[k].max(-1.0 - i as f32);
        low[k] = low[k].min(-(i as i32));
        short[k] -= 3;
        seen[k] |= 1 << (i % 8);
    }
    for (first, &k) in key[..7].iter().enumerate() {
        assert_eq!((count[k], debt[k], mass[k]), (1005, -1000 << 33, 250.5));
        assert_eq!(high[k], -1.0 - first as f32);
        assert_eq!(low[k], -(6993 + first as i32));
        assert_eq!((short[k], seen[k]), (-3000, 255));
    }

    // Only the sequential index picks the cell.
    let mut cell = vec![0usize; 4];
    #[offload(atomic(cell))]
    for _ in 0..n {
        for k in 0..4 {
            cell[k] += k + 1;
        }
    }
    assert_eq!(cell, [n, 2 * n, 3 * n, 4 * n]);

    let mut next = vec![10u32];
    let mut ticket = vec![0u32; n];
    #[offload(atomic(next))]
    for i in 0..n {
        ticket[i] = offload::fetch_add(&mut next[0], 1);
    }
    ticket.sort_unstable();
    assert!(ticket.into_iter().eq(10..7010));
    assert_eq!(next, [7010]);
}
