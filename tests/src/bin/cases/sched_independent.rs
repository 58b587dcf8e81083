//! Many small independent launches of one loop each keep their own offset, length and scalars,
//! and a new length needs no new kernel.
use offload::{Device, offload};

#[offload]
fn ramp(part: &mut [u32], base: u32) {
    #[offload]
    for i in 0..part.len() {
        part[i] += base + i as u32;
    }
}

#[offload]
pub(crate) fn main() {
    let lengths: Vec<usize> = (0..600).map(|k| k * 37 % 301).collect();
    let mut a = vec![1; lengths.iter().sum()];
    let profile = offload::profile(|| {
        #[offload(data, copy(a))]
        {
            let mut at = 0;
            for (k, &len) in lengths.iter().enumerate() {
                ramp(&mut a[at..at + len], 1000 * k as u32);
                at += len;
            }
        }
    });
    let piece = |(k, &len): (u32, &usize)| (0..len as u32).map(move |i| 1 + 1000 * k + i);
    assert!(a.into_iter().eq((0..).zip(&lengths).flat_map(piece)));

    // The same loop on separate allocations.
    let (mut x, mut y, mut z) = (vec![0; 3], vec![0; 700], vec![0; 1]);
    #[offload(data, copy(x, y, z))]
    {
        ramp(&mut x, 10);
        ramp(&mut y, 20);
        ramp(&mut z, 30);
    }
    assert!(x == [10, 11, 12] && y.into_iter().eq(20..720) && z == [30]);

    if matches!(offload::device(), Device::Emulated | Device::Cuda(_)) {
        assert!((1..=600).contains(&profile.launches()));
        let kernels = offload::kernels(|| (1..200).for_each(|n| ramp(&mut vec![0; n], 1)));
        assert!((1..=10).contains(&kernels.len()));
    }
}
