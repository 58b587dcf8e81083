//! A scan gives the serial prefix sums, a reduction can land in a present array,
//! and a `serial` block and `fill` work on the device's copy.
use offload::offload;

#[offload]
pub(crate) fn main() {
    for n in [1usize, 33, 70_001] {
        let counts: Vec<u64> = (0..n as u64).map(|i| i * i % 11).collect();
        let (mut before, mut after) = (vec![9; n], vec![9; n]);
        let mut totals = vec![77u64; 2];
        let mut running = 5;
        #[offload(data, copyin(counts), copy(before, after, totals))]
        {
            #[offload(scan(+: running))]
            for i in 0..n {
                before[i] = running;
                running += counts[i];
                after[i] = running;
            }
            offload::fill(&mut totals, 0);
            #[offload(reduction(+: totals[0]))]
            for i in 0..n {
                totals[0] += counts[i];
            }
            #[offload(serial)]
            {
                totals[1] = after[n - 1] - totals[0];
            }
        }
        let sum: u64 = counts.iter().sum();
        assert_eq!((running, totals), (5 + sum, vec![sum, 5]));
        assert_eq!((before[0], &before[1..]), (5, &after[..n - 1]));
        assert!((0..n).all(|i| after[i] == before[i] + counts[i]));
    }
}
