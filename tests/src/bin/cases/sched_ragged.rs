//! A ragged collapse visits each row's own range: with empty rows at either end, with none
//! but empty rows, with a backward row, and after a kernel has changed the lengths.
use ndarray::Array2;
use offload::offload;

#[offload]
fn visit(hits: &mut Array2<usize>, lo: &[usize], hi: &[usize]) -> usize {
    let mut total = 42;
    #[offload(collapse = 2, reduction(+: total))]
    for r in 0..lo.len() {
        let weight = r + 1;
        for k in lo[r]..hi[r] {
            hits[[r, k]] += weight;
            total += 1;
        }
    }
    total
}

#[offload]
pub(crate) fn main() {
    let lo = vec![0, 0, 2, 9, 0, 5, 5, 0, 700, 0];
    let first = vec![0, 0, 3, 4, 1500, 5, 5, 33, 700, 0];
    let mut hi = first.clone();
    let mut hits = Array2::zeros((10, 1502));
    #[offload(data, copy(hits, hi), copyin(lo))]
    {
        assert_eq!(visit(&mut hits, &lo, &lo), 42);
        assert_eq!(visit(&mut hits, &lo, &hi), 42 + 1534);
        // From here on only the device's copy of `hi` is current.
        #[offload]
        for r in 0..10 {
            hi[r] += 2;
        }
        assert_eq!(visit(&mut hits, &lo, &hi), 42 + 1534 + 18);
    }
    for ((r, k), &got) in hits.indexed_iter() {
        let inside = |end: usize| (lo[r]..end).contains(&k) as usize;
        assert_eq!(got, (r + 1) * (inside(first[r]) + inside(first[r] + 2)));
    }

    // Packed rows: that they do not overlap is a fact about the data.
    let start = vec![0, 0, 0, 1, 1, 400, 403, 403];
    let mut owner = vec![99; 404];
    #[offload(collapse = 2, unsafe(independent(owner)))]
    for r in 0..7 {
        for k in start[r]..start[r + 1] {
            owner[k] = r;
        }
    }
    assert_eq!(
        owner,
        [vec![2], vec![4; 399], vec![5; 3], vec![99]].concat()
    );
}
