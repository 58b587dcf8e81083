use ndarray::Array2;
use offload::offload;

#[derive(Clone, Copy, offload::DeviceCopy)]
struct Link {
    depth: u32,
    weight: u32,
}

#[offload]
fn dependences(a: &mut [f64], grid: &mut Array2<f64>, links: &mut [Link], n: usize) {
    #[offload]
    for i in 1..n {
        a[i] = a[i - 1]; //~ second array
    }
    #[offload]
    for i in 0..n {
        let next = 1 + i;
        a[next] += a[i]; //~ second array
    }
    #[offload]
    for i in 1..n {
        links[i].depth = links[i - 1].depth + links[i].weight; //~ second array
    }
    #[offload(collapse = 2)]
    for j in 1..n {
        for i in 1..n {
            a[j * n + i] = a[(j - 1) * n + i]; //~ second array
        }
    }
    #[offload]
    for j in 1..n {
        for i in 0..n {
            grid[[j, i]] = grid[[j - 1, i]]; //~ second array
        }
    }
}

#[offload]
fn one_element(x: &[u32], column: &mut [u32], n: usize) {
    #[offload]
    for i in 0..n {
        column[0] += x[i]; //~ reduction
    }
    #[offload]
    for r in 0..100 {
        for c in 0..4 {
            column[c] += x[r * 4 + c]; //~ atomic
        }
    }
    #[offload(collapse = 2)]
    for r in 0..100 {
        for c in 0..4 {
            column[r] += x[r * 4 + c]; //~ atomic
        }
    }
    #[offload]
    for i in 0..100 {
        column[i % 4] += x[i]; //~ atomic
    }
    #[offload]
    for i in 0..100 {
        column[i / 2] += x[i]; //~ atomic
    }
}

#[offload]
fn subscripts_from_data(key: &[usize], start: &[usize], count: &mut [usize]) {
    #[offload]
    for i in 0..100 {
        let k = key[i];
        count[k] += 1; //~ atomic
    }
    #[offload]
    for i in 0..100 {
        count[key[i]] = i; //~ independent
    }
    #[offload]
    for (i, &k) in key.iter().enumerate() {
        count[k / 2] = i; //~ independent
    }
    #[offload]
    for &k in key {
        count[k] += 1; //~ atomic
    }
    #[offload]
    for k in key.iter().skip(1) {
        count[*k] += 1; //~ atomic
    }
    #[offload]
    for row in 0..100 {
        for k in start[row]..start[row + 1] {
            count[k] = row; //~ independent
        }
    }
}

fn main() {}
