//! Ranges that end at their type's maximum terminate, and indices, counts and offsets
//! beyond 32 bits do not wrap.
use offload::{Device, offload};

#[offload]
pub(crate) fn main() {
    let (mut count, mut total) = (0u64, 0i64);
    #[offload(reduction(+: count, total))]
    for s in i8::MIN..=i8::MAX {
        total += s as i64;
        for _ in 250..=u8::MAX {
            count += 1;
        }
    }
    assert_eq!((count, total), (256 * 6, -128));

    let mut gaps = 0u64;
    #[offload(reduction(+: gaps))]
    for k in u64::MAX - 9..=u64::MAX {
        gaps += u64::MAX - k;
    }
    assert_eq!(gaps, 45);

    // The distance between the ends does not fit the index type.
    let mut steps = 0i64;
    #[offload(reduction(+: steps))]
    for k in (i32::MIN..=i32::MAX).step_by(1 << 30) {
        steps += k as i64 + 1;
    }
    assert_eq!(steps, 4 - (1 << 31));

    // The full sizes are for the GPU.
    let full = matches!(offload::device(), Device::Cuda(_));
    let side: u32 = if full { 100_000 } else { 1000 };
    let mut cells = 0u64;
    #[offload(collapse = 2, reduction(+: cells))]
    for _row in 0..side {
        for _col in 0..side {
            cells += 1;
        }
    }
    assert_eq!(cells, side as u64 * side as u64);

    let stride: usize = if full { 1 << 30 } else { 1 << 10 };
    let mut bytes = vec![0u8; 4 * stride + 2];
    #[offload(data, create(bytes))]
    {
        #[offload]
        for i in 0..5 {
            bytes[i * stride + 1] = i as u8 + 1;
        }
        for i in 0..5 {
            offload::update_host(&mut bytes[i * stride..i * stride + 2]);
            assert_eq!(bytes[i * stride..i * stride + 2], [0, i as u8 + 1]);
        }
    }
}
