//! Random sequences of small launches, on several queues and in graphs, give the serial program's
//! results and its first panic, however they are merged and reordered.
use fastrand::Rng;
use offload::{Device, offload, with_device};
use std::{cell::Cell, ops::Range, panic};

const SEEDS: u64 = 150;
const LEN: usize = 1024;

thread_local! {
    /// The steps so far that are a kernel.
    static LOOPS: Cell<u64> = const { Cell::new(0) };
}

/// What a sequence leaves in its buffer, and what the host saw on the way.
type Outcome = Result<(Vec<u32>, Vec<u32>), String>;

#[offload]
fn stir(part: &mut [u32], by: u32) {
    #[offload]
    for x in part.iter_mut() {
        *x = x.wrapping_mul(31).wrapping_add(by);
    }
}

#[offload]
fn mix(to: &mut [u32], from: &[u32], queue: u8) {
    #[offload(async(queue))]
    for i in 0..to.len() {
        to[i] = to[i].rotate_left(3) ^ from[from.len() - 1 - i];
    }
}

/// Reaches only a part of the whole buffer that it is given.
#[offload]
fn spread(all: &mut [u32], first: usize, queue: u8) {
    #[offload(async(queue))]
    for i in 0..16 {
        all[first + 2 * i] = all[first + 2 * i].wrapping_add(all[first + 2 * i + 1]);
    }
}

/// Fails, with its own number, from iteration `limit` on.
#[offload]
fn guarded(part: &mut [u32], limit: u32, number: u32, queue: u8) {
    #[offload(async(queue))]
    for i in 0..part.len() {
        let (old, at) = (part[i], i as u32);
        assert!((at as f32) < limit as f32, "launch {number} fails");
        part[i] = old.wrapping_sub(at);
    }
}

#[offload]
fn fold_into(to: &mut [u32], from: &[u32], queue: u8) {
    #[offload(async(queue), reduction(^: to[0]))]
    for i in 0..from.len() {
        to[0] ^= from[i];
    }
}

#[offload]
fn fold(from: &[u32]) -> u32 {
    let mut bits = 0;
    #[offload(reduction(^: bits))]
    for i in 0..from.len() {
        bits ^= from[i];
    }
    bits
}

/// Two parts that are apart, but may be neighbours or share one element with an earlier part.
fn parts(random: &mut Rng) -> [Range<usize>; 2] {
    let len = [1, 32, 32, 33, 64][random.usize(..5)];
    let starts = [(); 2].map(|()| 32 * random.usize(..LEN / 32 - 2));
    if starts[0].abs_diff(starts[1]) < len { parts(random) } else { starts.map(|at| at..at + len) }
}

/// `plan` chooses the steps and `values` their scalars, so that a graph can meet its own steps again.
#[offload(data)]
fn steps(all: &mut [u32], seen: &mut Vec<u32>, mut plan: Rng, values: &mut Rng, fails: bool) {
    let kinds = [8, 12, 16][plan.usize(..3)];
    let (mut kind, mut queue) = (0, 0);
    for _ in 0..plan.usize(1..30) {
        // Runs of one kind are what merges.
        if plan.u8(..3) == 0 {
            (kind, queue) = (plan.u8(..kinds), plan.u8(..3));
        }
        let ([own, other], value) = (parts(&mut plan), values.u32(..));
        let first = own.start;
        let middle = first.max(other.start);
        let (low, high) = all.split_at_mut(middle);
        let (to, from) = if first < middle {
            (&mut low[own.start..own.end], &mut high[..other.len()])
        } else {
            (&mut high[..own.len()], &mut low[other.start..other.end])
        };
        LOOPS.set(LOOPS.get() + u64::from(kind < 13));
        match kind {
            0..2 => stir(to, value),
            2..4 => mix(to, from, queue),
            4..6 => spread(all, first, queue),
            6..8 => guarded(to, if fails && value % 4 == 0 { value % 29 } else { 64 }, value, queue),
            8 | 9 => fold_into(to, from, queue),
            10 => offload::fill(to, value),
            11 => offload::copy(to, from),
            12 => seen.push(fold(from)),
            13 => {
                offload::update_host(from);
                seen.extend(&*from);
            }
            14 => {
                to.fill(value);
                offload::update_device(to);
            }
            _ => offload::wait(),
        }
    }
}

#[offload]
fn sequence(seed: u64) -> Outcome {
    let outcome = panic::catch_unwind(|| {
        let (mut random, fails) = (Rng::with_seed(seed), seed % 3 == 0);
        let (mut all, mut seen) = ((0..LEN as u32).collect::<Vec<_>>(), Vec::new());
        #[offload(data, copy(all))]
        for _ in 0..3 {
            let (plan, in_graph) = (random.fork(), random.bool());
            for round in 0..3 {
                let plan = if round == 2 && random.bool() { random.fork() } else { plan.clone() };
                if in_graph {
                    #[offload(data, graph)]
                    steps(&mut all, &mut seen, plan, &mut random, fails && round > 0);
                } else {
                    steps(&mut all, &mut seen, plan, &mut random, fails && round > 0);
                }
            }
        }
        (all, seen)
    });
    outcome.map_err(|payload| {
        let message = payload.downcast::<String>().unwrap();
        message[message.find("launch ").unwrap_or(0)..].to_owned()
    })
}

pub(crate) fn main() {
    panic::set_hook(Box::new(|_| {}));
    let all = || (0..SEEDS).map(sequence).collect::<Vec<_>>();
    let (expected, found) = (with_device(Device::Serial, all), all());
    drop(panic::take_hook());
    for (seed, (expected, found)) in expected.iter().zip(&found).enumerate() {
        assert_eq!(expected.as_ref().err(), found.as_ref().err(), "seed {seed}");
        assert!(expected == found, "seed {seed} gives another result");
    }
    assert!(expected.iter().filter(|outcome| outcome.is_err()).count() > SEEDS as usize / 6);
    // The check waits for each launch, so none is merged.
    let merges = !crate::is_checked();
    if merges && matches!(offload::device(), Device::Emulated | Device::Cuda(_)) {
        LOOPS.set(0);
        let launches = offload::profile(|| [1, 2, 4, 5].into_iter().for_each(|seed| _ = sequence(seed))).launches();
        assert!(5 * launches < 4 * LOOPS.get(), "{launches} of {} launches are left", LOOPS.get());
    }
}
