//! With no `wait` anywhere, other queues, updates and the end of a region all see finished
//! work, and a queued launch keeps the scalars and the data that it was given.
use offload::{offload, update_device, update_host};

#[offload(routine)]
fn churn(mut v: u32) -> u32 {
    for _ in 0..1500 {
        v = (v ^ (v >> 7)).wrapping_mul(69_069).wrapping_add(1);
    }
    v
}

#[offload]
pub(crate) fn main() {
    let n = 2048;
    let once: Vec<u32> = (0..n as u32).map(churn).collect();
    let twice: Vec<u32> = once.iter().map(|&v| churn(v)).collect();
    let (mut a, mut b) = (vec![0u32; n], vec![0u32; n]);
    #[offload(data, copy(a, b))]
    {
        #[offload(async(1))]
        for i in 0..n {
            a[i] = churn(i as u32);
        }
        #[offload(async(2))]
        for i in 0..n {
            b[i] = churn(a[n - 1 - i]);
        }
        // This store must not overtake the slow reads on queue 2.
        #[offload(async(3))]
        for i in 0..n {
            a[i] ^= 1;
        }
        update_host(&mut a);
        assert!((0..n).all(|i| a[i] == once[i] ^ 1));
        #[offload(async(1))]
        for i in 0..n {
            b[i] ^= churn(a[i] ^ 1);
        }
        // Nor may this upload overtake the reads on queue 1.
        a.fill(8);
        update_device(&a);
    }
    assert!((0..n).all(|i| a[i] == 8 && b[i] == twice[n - 1 - i] ^ twice[i]));

    let mut planes = vec![99; 12 * n];
    let mut k = 0;
    #[offload(data, copy(planes))]
    while k < 12 {
        #[offload(async(k % 3))]
        for i in 0..n {
            planes[k * n + i] = k;
        }
        k += 1;
    }
    assert!(k == 12 && (0..12 * n).all(|i| planes[i] == i / n));

    // Outside a region the host reads a plain `Vec` straight after the launch.
    #[offload(async(1))]
    for i in 0..n {
        a[i] = churn(i as u32);
    }
    assert_eq!(a, once);
}
