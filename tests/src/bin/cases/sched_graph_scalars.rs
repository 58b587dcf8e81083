//! A `graph` region uses the current scalars and arrays on every replay,
//! and its host code runs every time.
use offload::offload;

#[offload]
fn advance(a: &mut Vec<u64>, b: &mut Vec<u64>, salt: u64, steps: u64) -> u64 {
    let n = a.len();
    let mut host_steps = 0;
    #[offload(data, graph, copy(a, b))]
    for step in 0..steps {
        let kick = salt + step / 5;
        #[offload]
        for i in 0..n {
            b[i] = a[n - 1 - i] * 3 % 1009 + kick;
        }
        #[offload]
        for i in 0..n {
            b[i] += a[i] % 7;
        }
        std::mem::swap(a, b);
        host_steps += 1;
    }
    host_steps
}

fn on_host(mut a: Vec<u64>, salt: u64, steps: u64) -> Vec<u64> {
    for step in 0..steps {
        let next = |(near, far): (&u64, &u64)| far * 3 % 1009 + salt + step / 5 + near % 7;
        a = a.iter().zip(a.iter().rev()).map(next).collect();
    }
    a
}

#[offload]
pub(crate) fn main() {
    let mut kept = Vec::new();
    for (seed, salt) in [(0, 1), (0, 1), (0, 50), (900, 50), (900, 1)] {
        let mut a: Vec<u64> = (seed..seed + 400).collect();
        let want = on_host(a.clone(), salt, 21);
        assert_eq!(advance(&mut a, &mut vec![0; 400], salt, 21), 21);
        assert_eq!(a, want);
        // Keeping it gives the next array a new address.
        kept.push(a);
    }

    // The graph is a block that is entered many times under an outer region.
    let mut level = vec![0.0f32; 300];
    #[offload(data, copy(level))]
    for step in 0..40 {
        let rise = (step / 4) as f32;
        #[offload(data, graph, present(level))]
        {
            #[offload]
            for i in 0..300 {
                level[i] += rise;
            }
        }
    }
    assert_eq!(level, vec![180.0; 300]);
}
