use offload::offload;

#[derive(Clone, Copy, offload::DeviceCopy)]
struct Tally {
    scale: u32,
    total: u32,
}

#[offload(routine)]
impl Tally {
    fn count(&mut self, x: u32) {
        self.total += self.scale * x;
    }
}

#[offload(routine)]
fn add_to(total: &mut u32, x: u32) {
    *total += x;
}

#[offload]
fn assigned(x: &[u32], y: &mut [u32], sum: &mut u32) {
    let mut tally = Tally { scale: 3, total: 0 };
    #[offload]
    for i in 0..100 {
        tally.total += tally.scale * x[i]; //~ reduction
    }
    let mut square;
    #[offload]
    for i in 0..100 {
        square = x[i] * x[i]; //~ `let` inside the loop
        y[i] = square + 1;
    }
    #[offload]
    for i in 0..100 {
        *sum += x[i]; //~ reduction(+: sum)
    }
    let mut most = 0;
    #[offload]
    for i in 0..100 {
        most = x[i].max(most); //~ reduction(max: most)
    }
    let mut found = Vec::new();
    #[offload]
    for i in 0..100 {
        found.push(i); //~ append(found)
    }
    #[offload]
    for r in 0..10 {
        let mut row = 0;
        #[offload(vector)]
        for c in 0..10 {
            row += x[r * 10 + c]; //~ reduction(+: row)
        }
        y[r] = row;
    }
    y[0] = tally.total + most;
}

#[offload]
fn lent(x: &[u32]) -> u32 {
    let mut total = 0;
    #[offload]
    for i in 0..100 {
        add_to(&mut total, x[i]); //~ reduction
    }
    total
}

#[offload]
fn reductions(x: &[u32], rank: &mut [u32]) {
    let mut seen = 0u32;
    #[offload(reduction(+: seen))]
    for i in 0..100 {
        seen += 1;
        rank[i] = seen; //~ reduction
    }
    #[offload(reduction(+: seen))]
    for i in 0..100 {
        seen *= x[i]; //~ not an update by the operator
    }
    #[offload(reduction(+: seen))]
    for i in 0..100 {
        seen = x[i] - seen; //~ not an update by the operator
    }
    #[offload(reduction(max: seen))]
    for i in 0..100 {
        if x[i] < seen { //~ seen.max(x)
            seen = x[i];
        }
    }
    #[offload(scan(+: seen))]
    for i in 0..100 {
        seen += seen * x[i]; //~ prefix sum
    }
}

#[offload]
fn reduced_vector(x: &[usize]) -> Vec<Vec<u32>> {
    let mut bins = vec![vec![0; 4]];
    #[offload(reduction(+: bins))] //~ cannot take the result
    for i in 0..100 {
        bins[0][x[i]] += 1;
    }
    bins
}

#[offload]
fn atomics(x: &[usize], bins: &mut [usize], rank: &mut [usize]) {
    #[offload(atomic(bins))]
    for i in 0..100 {
        bins[x[i]] *= 2; //~ not an atomic update
    }
    #[offload(atomic(bins))]
    for i in 0..100 {
        bins[x[i]] += 1;
        rank[i] = bins[x[i]]; //~ fetch_add
    }
    #[offload]
    for i in 0..100 {
        rank[i] = offload::fetch_add(&mut bins[x[i]], 1); //~ atomic(h)
    }
    let mut found = Vec::new();
    #[offload(append(found))]
    for i in 0..100 {
        for k in 0..x[i] {
            found.push(k);
        }
        rank[i] = found.len(); //~ can only push
    }
}

fn main() {}
