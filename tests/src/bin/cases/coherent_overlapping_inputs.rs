//! Threads that each map their own window of one shared, read-only table get the serial result.
//! The windows overlap, and one thread's data region must not disturb another's.
use offload::offload;

#[offload]
fn total(window: &[u64]) -> u64 {
    let mut sum = 0;
    #[offload(data, copyin(window))]
    {
        #[offload(reduction(+: sum))]
        for &x in window {
            sum += x;
        }
        std::thread::sleep(std::time::Duration::from_millis(300));
    }
    sum
}

pub(crate) fn main() {
    let table: Vec<u64> = (0..40_000).collect();
    std::thread::scope(|scope| {
        for part in 0..2 {
            let window = &table[part * 5_000..][..20_000];
            scope.spawn(move || assert_eq!(total(window), window.iter().sum::<u64>()));
        }
    });
}
