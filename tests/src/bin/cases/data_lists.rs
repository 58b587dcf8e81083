//! What a loop appends or a chain collects stays on the device for the next loop, and host code still sees it.
use offload::{Device, offload, profile, with_device};

const N: u32 = 6000;

struct Lists {
    even: Vec<u32>,
    odd: Vec<(u32, bool)>,
}

/// The lists are never needed on the host.
#[offload]
fn count_multiples() -> u64 {
    let (mut list, mut total) = (Vec::new(), 0);
    for step in 2..6 {
        list.clear();
        #[offload(append(list))]
        for i in 0..N {
            if i % step == 0 {
                list.push(i);
            }
        }
        #[offload(reduction(+: total))]
        for &found in &list {
            total += u64::from(found) * list.len() as u64;
        }
        #[offload]
        let halves: Vec<_> = list.iter().map(|found| u64::from(found / 2)).collect();
        total += #[offload] halves.iter().sum::<u64>();
    }
    total
}

#[offload]
fn grow(lists: &mut Lists) -> Vec<u32> {
    let mut seen = Vec::new();
    for round in 0..4 {
        #[offload(append(lists.even, lists.odd))]
        for i in 0..N {
            if i % 2 == 0 { lists.even.push(i + round) } else { lists.odd.push((i, i % 3 == round)) }
        }
        match round {
            0 => seen.push(lists.even[17]),
            1 => lists.even.truncate(4000),
            2 => lists.odd.clear(),
            _ => {}
        }
        #[offload]
        for even in lists.even.iter_mut() {
            *even += 1;
        }
        lists.even.push(round);
    }
    let tripled = #[offload] (0..N).map(|i| 3 * i).collect::<Vec<_>>();
    let boxed: Box<[u32]> = #[offload] tripled.iter().map(|it| it + 1).collect();
    seen.extend([tripled[100], boxed[200]]);
    let mut moved = Vec::new();
    #[offload(append(moved))]
    for &(i, is_picked) in &lists.odd {
        moved.push(i + u32::from(is_picked));
    }
    std::mem::swap(&mut moved, &mut seen);
    seen.extend(moved);
    seen
}

pub(crate) fn main() {
    let expected = with_device(Device::Serial, count_multiples);
    let counts = profile(|| assert_eq!(count_multiples(), expected));
    if !crate::is_checked() {
        assert_eq!((counts.bytes_to_device(), counts.bytes_to_host()), (0, 0));
    }

    let run = || {
        let mut lists = Lists { even: vec![9], odd: Vec::new() };
        (grow(&mut lists), lists.even, lists.odd)
    };
    assert!(run() == with_device(Device::Serial, run));
}
