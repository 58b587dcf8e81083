use offload::offload;

#[offload]
fn misspelt(a: &mut [f32], n: usize) {
    #[offload(colapse = 2)] //~ did you mean `collapse`
    for j in 0..n {
        for i in 0..n {
            a[j * n + i] = 0.0;
        }
    }
    #[offload(frobnicate)] //~ the clauses are
    for i in 0..n {
        a[i] = 0.0;
    }
    let mut sum = 0.0;
    #[offload(reducton(+: sum))] //~ did you mean `reduction`
    for i in 0..n {
        sum += a[i];
    }
    a[0] = sum;
}

#[offload]
fn malformed(a: &mut [f32], n: usize) {
    #[offload(collapse = n)] //~ a number from 1 to 8
    for i in 0..n {
        a[i] = 0.0;
    }
    #[offload(copy = a)] //~ parentheses
    for i in 0..n {
        a[i] = 0.0;
    }
    #[offload(copyin(a.to_vec()))] //~ name a place
    for i in 0..n {
        a[i] = 0.0;
    }
    #[offload(block = 32, block = 64)] //~ twice
    for i in 0..n {
        a[i] = 0.0;
    }
    let mut sum = 0.0;
    #[offload(reduction(sum))] //~ reduction(+: sum)
    for i in 0..n {
        sum += a[i];
    }
    a[0] = sum;
}

#[offload]
fn from_openacc(a: &mut [f32], n: usize) {
    #[offload(parallel)] //~ remove it
    for i in 0..n {
        a[i] = 0.0;
    }
    #[offload(gang)] //~ collapse = N
    for i in 0..n {
        a[i] = 0.0;
    }
    let mut t;
    #[offload(private(t))] //~ `let` inside the loop
    for i in 0..n {
        t = a[i];
        a[i] = t * t;
    }
    #[offload(independent)] //~ unsafe(independent(a))
    for i in 0..n {
        a[i] = 0.0;
    }
    #[offload(vector_length(128))] //~ block = 256
    for i in 0..n {
        a[i] = 0.0;
    }
    #[offload(copy(a[0:n]))] //~ a[lo..hi]
    for i in 0..n {
        a[i] = 0.0;
    }
    #[offload(default(none))] //~ default(present)
    for i in 0..n {
        a[i] = 0.0;
    }
    #[offload]
    for j in 0..n {
        #[offload(seq)] //~ run in order
        for i in 0..n {
            a[j * n + i] = 0.0;
        }
    }
}

#[offload]
fn wrong_values(a: &mut [f32], n: usize) {
    #[offload(if(n))] //~ expected `bool`
    for i in 0..n {
        a[i] = 0.0;
    }
    #[offload(async("left"))] //~ integer
    for i in 0..n {
        a[i] = 0.0;
    }
    #[offload(block = [32, 4])] //~ (32, 4)
    for i in 0..n {
        a[i] = 0.0;
    }
}

fn main() {}
