//! Launches over lists of cells are merged if the lists share no cell, and keep their order if they do.
use offload::{Device, offload, profile, with_device};

const CELLS: u32 = 900;

#[offload]
fn update(state: &mut [[u64; 2]], lists: &[Vec<u32>], rounds: u64) {
    for round in 0..rounds {
        for (number, list) in lists.iter().enumerate() {
            let factor = 3 + 2 * number as u64 + round;
            #[offload]
            for &cell in list {
                let own = &mut state[cell as usize];
                *own = [own[1], own[0].wrapping_mul(factor) ^ 5];
            }
        }
    }
}

/// The second store is at the cell's place in its list, so any two lists meet there.
#[offload]
fn rank(state: &mut [u64], last: &mut [u64], lists: &[Vec<u32>]) {
    for list in lists.iter().cycle().take(3 * lists.len()) {
        #[offload]
        for (at, &cell) in list.iter().enumerate() {
            state[cell as usize] += 7;
            last[at] = last[at] * 3 + u64::from(cell % 2);
        }
    }
}

#[offload]
fn set(state: &mut [u32], list: &[u32], value: u32) {
    #[offload]
    for &cell in list {
        state[cell as usize] = value;
    }
}

/// The last launch overwrites the list of the one before.
#[offload]
fn overwrite_a_list(buffer: &mut [u32], tail: &[u32]) {
    set(buffer, tail, 7);
    buffer[60..].copy_from_slice(&[1, 2, 3, 4]);
    let (head, list) = buffer.split_at_mut(60);
    set(head, list, 9);
    set(buffer, tail, 7);
}

fn updated(lists: &[Vec<u32>], rounds: u64) -> Vec<[u64; 2]> {
    let mut state = vec![[1, 2]; CELLS as usize];
    update(&mut state, lists, rounds);
    state
}

pub(crate) fn main() {
    let of = |by: u32, rest: u32| Vec::from_iter((0..CELLS).rev().filter(|cell| cell % by == rest));
    let apart = [of(6, 0), of(2, 1), of(6, 2), of(6, 4)];
    let meeting = [of(2, 0), of(4, 1), of(3, 0), of(3, 1), of(3, 1)];
    if crate::runs_kernels() && !crate::is_checked() {
        let launches = |rounds| profile(|| drop(updated(&apart, rounds))).launches();
        // Each later run checks the lists in the same way.
        launches(1);
        assert_eq!(launches(12) - launches(2), 10, "one launch for each round");
    }
    for lists in [&apart[..], &meeting] {
        assert!(updated(lists, 3) == with_device(Device::Serial, || updated(lists, 3)));
    }
    let ranked = || {
        let (mut state, mut last) = (vec![0; CELLS as usize], vec![1; CELLS as usize]);
        rank(&mut state, &mut last, &apart);
        (state, last)
    };
    let mut buffer = vec![0; 64];
    overwrite_a_list(&mut buffer, &[60, 61, 62, 63]);
    assert_eq!(buffer[..8], [0, 9, 9, 9, 9, 0, 0, 0]);
    assert!(ranked() == with_device(Device::Serial, ranked));
}
