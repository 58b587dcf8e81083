//! A float sum has the same bits on `cpu` and on the device, wherever its array lies and whatever
//! clause moves it.
use offload::{Device, offload, with_device};

#[offload]
fn total(x: &[f32]) -> u32 {
    let mut sum = 0.0;
    #[offload(reduction(+: sum))]
    for &term in x {
        sum += term;
    }
    f32::to_bits(sum)
}

#[offload]
pub(crate) fn main() {
    for n in [5, 1000, 70_001, (1 << 21) + 3] {
        let terms = (0..n).map(|i: usize| (i.wrapping_mul(2_654_435_761) % 100_003) as f32 / 7.0 - 7000.0);
        let x: Vec<f32> = terms.collect();
        let want = with_device(Device::Cpu, || total(&x));
        if offload::device() == Device::Serial {
            continue;
        }
        for skip in 0..4 {
            let shifted = [&vec![0.0; skip][..], &x].concat();
            assert_eq!(total(&shifted[skip..]), want, "{n} terms, {skip} from the start");
            #[offload(data, copyin(shifted))]
            assert_eq!(total(&shifted[skip..]), want, "{n} terms, {skip} from the start, present");
        }
    }
}
