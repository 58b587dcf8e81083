//! Lloyd's algorithm, written with iterators and const generics.

use offload::offload;
use offload_differential::agree;

#[offload(routine)]
fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    debug_assert_eq!(a.len(), b.len());
    a.iter().zip(b.iter()).map(|(a, b)| (a - b).powi(2)).sum()
}

#[offload]
fn cluster<const D: usize>(points: &[[f32; D]], k: usize) -> (Vec<usize>, Vec<f32>) {
    let mut centres = points[..k].concat();
    let (mut labels, mut sums, mut sizes) = (vec![k; points.len()], vec![0.0; k * D], vec![0; k]);
    #[offload(data, copyin(points), copy(centres, labels), create(sums, sizes))]
    for _ in 0..4 {
        let mut changed = false;
        offload::fill(&mut sums, 0.0f64);
        offload::fill(&mut sizes, 0u32);
        #[offload(atomic(sums, sizes), reduction(||: changed))]
        for (label, point) in labels.iter_mut().zip(points) {
            let (nearest, _) = centres
                .chunks_exact(D)
                .map(|centre| squared_distance(point, centre))
                .enumerate()
                .min_by(|(_, a), (_, b)| a.partial_cmp(b).unwrap())
                .expect("there is a centre");
            changed |= std::mem::replace(label, nearest) != nearest;
            sizes[nearest] += 1;
            for (d, &x) in point.iter().enumerate() {
                sums[nearest * D + d] += x as f64;
            }
        }
        if !changed {
            break;
        }
        #[offload]
        for ((centre, sum), &size) in centres.chunks_mut(D).zip(sums.chunks(D)).zip(sizes.iter()) {
            if size > 0 {
                centre.iter_mut().zip(sum).for_each(|(x, sum)| *x = (sum / size as f64) as f32);
            }
        }
    }
    (labels, centres)
}

#[test]
fn clusters() {
    let coordinates = crate::inputs::reals(3 * 5000);
    let points: Vec<_> =
        coordinates.as_chunks::<3>().0.iter().map(|it| it.map(|x| x as f32)).collect();
    agree(|| cluster(&points, 6));
}
