//! Around a `vector` loop the rest of the body runs once per iteration, not once per thread,
//! and its reductions count their start once for rows of any length.
use offload::offload;

#[offload]
pub(crate) fn main() {
    let lengths = [0usize, 1, 31, 32, 33, 0, 257, 1500, 2].repeat(7);
    let rows = lengths.len();
    let mut start = vec![0];
    for len in &lengths {
        start.push(start[start.len() - 1] + len);
    }
    let value: Vec<i64> = (0..start[rows] as i64).map(|k| k * 7 % 23 - 30).collect();
    let (mut sums, mut spread) = (vec![1000i64; rows], vec![0i64; rows]);
    let mut visits = vec![0u32; 1];
    let mut grand = 9i64;
    #[offload(atomic(visits), reduction(+: grand))]
    for r in 0..rows {
        visits[0] += 1;
        if r % 10 == 4 {
            continue;
        }
        let (mut sum, mut top) = (5i64, -99i64);
        #[offload(vector, reduction(+: sum), reduction(max: top))]
        for k in start[r]..start[r + 1] {
            sum += value[k];
            top = top.max(value[k]);
        }
        // Every thread of the second loop needs the first loop's finished result.
        let mut gap = 0i64;
        #[offload(vector, reduction(+: gap))]
        for k in start[r]..start[r + 1] {
            gap += top - value[k];
        }
        sums[r] += sum;
        spread[r] = gap;
        grand += sum;
    }
    for r in 0..rows {
        let row = &value[start[r]..start[r + 1]];
        let top = row.iter().copied().fold(-99, i64::max);
        let sum: i64 = row.iter().sum();
        let want = (1005 + sum, top * row.len() as i64 - sum);
        assert_eq!(
            (sums[r], spread[r]),
            if r % 10 == 4 { (1000, 0) } else { want }
        );
    }
    assert_eq!(visits, [63]);
    assert_eq!(grand, 9 + sums.iter().map(|s| s - 1000).sum::<i64>());
}
