//! Two time levels of one array, mapped by separate clauses, serve a loop that reads both.
use offload::offload;

const N: usize = 200;

#[offload]
pub(crate) fn main() {
    let u: Vec<i32> = (0..10 * N).map(|k| (k / N) as i32).collect();
    let mut grad = vec![0; N];
    #[offload(data, copy(grad))]
    for t in 0..9 {
        #[offload(data, copyin(u[t * N..(t + 1) * N], u[(t + 1) * N..(t + 2) * N]))]
        {
            #[offload]
            for i in 0..N {
                grad[i] += u[t * N + i] + u[(t + 1) * N + i];
            }
        }
    }
    assert_eq!(grad, [81; N]);
}
