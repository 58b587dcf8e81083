//! A bad index panics with the file, the index and the length, also where it stays
//! inside the allocation, and the next launch works.
use crate::failure;
use offload::{Device, offload};

fn expect(text: String, index: &str, length: &str) {
    if offload::device() != Device::Serial {
        for part in [file!().rsplit('/').next().unwrap(), index, length] {
            assert!(text.contains(part), "no {part} in: {text}");
        }
    }
}

#[offload]
fn gather(table: &[usize], pick: &[usize], shift: usize) -> Vec<usize> {
    let mut out = vec![0; 2000];
    #[offload]
    for i in 0..2000 {
        out[i] = table[pick[i + shift]];
    }
    out
}

#[offload]
pub(crate) fn main() {
    let table: Vec<usize> = (0..9000).collect();
    let good: Vec<usize> = (0..2000).map(|i| 2 * i).collect();
    // The last one is in range when cut to 32 bits.
    for bad in [4321, 8765, (1 << 32) + 5] {
        let mut pick = good.clone();
        pick[1234] = bad;
        #[offload(data, copyin(table))]
        {
            let text = failure(|| drop(gather(&table[..4321], &pick, 0)));
            expect(text, &bad.to_string(), "4321");
        }
        assert_eq!(gather(&table, &good, 0), good);
    }
    // An affine subscript that only the last iteration takes too far.
    let text = failure(|| drop(gather(&table, &table[..2776], 777)));
    expect(text, "2776", "2776");

    // One column too far is still inside the buffer.
    let (mut grid, column) = (ndarray::Array2::<u8>::zeros((9, 6)), 6);
    failure(|| {
        #[offload]
        for r in 0..8 {
            grid[[r, column]] = 1;
        }
    });
    assert_eq!(gather(&table, &good, 0), good);
}
