use offload::offload;

#[offload]
fn sources(out: &mut [usize]) {
    #[offload]
    for i in 0..out.len() {
        out[i] = std::iter::once_with(|| i).sum(); //~ the function `std::iter::once_with`
    }
    #[offload]
    for i in 0..out.len() {
        out[i] = std::iter::repeat_with(|| i).take(2).fuse().count(); //~ the iterator method
    }
}

#[offload(reduction(+: sums))]
fn through_references(sums: &mut [f64], rows: &[[f64; 2]]) {
    for row in rows {
        for (sum, x) in sums[..2].iter_mut().zip(row) { //~ use `atomic(sums)`
            *sum += x;
        }
    }
}

fn main() {}
