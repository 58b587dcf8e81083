//! Long runs of one loop over rising rows, which gather before they are queued. Whatever comes between
//! them or after them must see each done, and rows that overlap must keep their order.
use offload::{Device, offload};

const WIDTH: usize = 24;
const ROWS: usize = 1300;

#[offload]
fn stir(rows: &mut [u32], source: &[u32], row: usize, pitch: usize, salt: [u32; 3]) {
    #[offload(present(rows, source))]
    for i in 0..WIDTH {
        let at = row * pitch + i;
        rows[at] = rows[at].wrapping_mul(31).wrapping_add(source[i] ^ salt[i % 3]);
    }
}

/// Reads the middle row, which another launch of the same run writes.
#[offload]
fn add_middle(rows: &mut [u32], row: usize) {
    #[offload(present(rows))]
    for i in 0..WIDTH {
        rows[row * WIDTH + i] = rows[row * WIDTH + i].wrapping_add(rows[ROWS / 2 * WIDTH + i]);
    }
}

#[offload]
fn take_row(source: &mut [u32], rows: &[u32], row: usize) {
    #[offload(present(rows, source))]
    for i in 0..WIDTH {
        source[i] ^= rows[row * WIDTH + i];
    }
}

/// Checks that `work` does to two arrays in a region what it does serially.
#[offload]
fn agrees(work: impl Fn(&mut [u32], &mut [u32])) {
    let numbers = |len| (0..len as u32).map(|at| at.wrapping_mul(2_654_435_761)).collect::<Vec<_>>();
    let (mut rows, mut source) = (numbers(ROWS * WIDTH), numbers(WIDTH));
    let mut want = (rows.clone(), source.clone());
    offload::with_device(Device::Serial, || work(&mut want.0, &mut want.1));
    #[offload(data, copy(rows, source))]
    {
        work(&mut rows, &mut source);
    }
    assert!((rows, source) == want);
}

#[offload(data)]
fn sweep(rows: &mut [u32], source: &[u32], pitch: usize, which: impl Iterator<Item = usize>) {
    which.zip(0..).for_each(|(row, step)| stir(rows, source, row, pitch, [step, 7, !step]));
}

#[offload]
pub(crate) fn main() {
    for pitch in [WIDTH, WIDTH - 1, 1, 0] {
        agrees(|rows, source| (0..3).for_each(|_| sweep(rows, source, pitch, 0..ROWS)));
    }
    agrees(|rows, source| sweep(rows, source, WIDTH, (0..3 * ROWS).map(|at| at / 3)));
    agrees(|rows, source| sweep(rows, source, WIDTH, (0..3 * ROWS).map(|at| at * 7 % ROWS)));
    agrees(|rows, _| (0..3).for_each(|_| (0..ROWS).for_each(|row| add_middle(rows, row))));
    agrees(|rows, source| {
        for first in (0..ROWS).step_by(20) {
            sweep(rows, source, WIDTH, first..first + 20);
            take_row(source, rows, first + first / 20 % 20);
        }
    });
    agrees(|rows, source| {
        for first in (0..ROWS).step_by(100) {
            sweep(rows, source, WIDTH, first..first + 100);
            let last = &mut rows[(first + 99) * WIDTH..][..WIDTH];
            offload::update_host(last);
            last.reverse();
            offload::update_device(last);
        }
    });
    agrees(|rows, source| {
        for (queue, first) in (0..ROWS - 100).step_by(50).enumerate() {
            #[offload(data, async(queue % 3))]
            {
                sweep(rows, source, WIDTH, first..first + 100);
            }
            #[offload(data, graph)]
            {
                sweep(rows, source, WIDTH, first + 90..first + 100);
            }
        }
    });
    agrees(|rows, source| {
        let device = offload::device();
        for _ in 0..3 {
            let run = || offload::with_device(device, || sweep(rows, source, WIDTH, 0..ROWS));
            std::thread::scope(|scope| _ = scope.spawn(run));
        }
    });
    agrees(|rows, source| {
        sweep(rows, source, WIDTH, 0..ROWS);
        assert_eq!(offload::profile(offload::wait).launches(), 0);
    });
}
