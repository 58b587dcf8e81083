//! Runs a kernel's threads: in one loop, or as fibres where they meet at barriers and shuffles.

use super::{Kernel, Launch, lock};
use corosensei::{Coroutine, CoroutineResult, Yielder, stack::DefaultStack};
use std::{ffi::c_void, ptr, sync::Mutex};

const WARP: usize = 32;
/// Four times the 512 KiB of private memory that CUDA gives a thread. Untouched pages cost nothing.
const STACK_BYTES: usize = 2 << 20;
/// What a shuffle reads from a lane that takes no part in it, which CUDA leaves undefined.
const UNDEFINED: u32 = 0xdead_beef;

/// Mirrors `__emu_meeting` in shim.h.
type Meeting = u32;
const BARRIER: Meeting = 0;
const SHUFFLE: Meeting = 1;
const BALLOT: Meeting = 2;
const PAUSE: Meeting = 3;

/// Mirrors `__emu_fibre` in shim.h.
#[repr(C)]
pub(super) struct Fibre {
    suspend: unsafe extern "C" fn(*const c_void, Meeting, u32, u32, u32) -> u32,
    yielder: *const c_void,
    block: [u32; 3],
    thread: [u32; 3],
}

#[derive(Clone, Copy, PartialEq)]
struct Wait {
    meeting: Meeting,
    mask: u32,
    value: u32,
    source: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// It goes on with this reply.
    Ready(u32),
    Waiting(Wait),
    Returned,
}

struct Thread {
    fibre: Coroutine<u32, Wait, ()>,
    state: State,
}

/// Safety: `yielder` is that of the running fibre.
unsafe extern "C" fn suspend(
    yielder: *const c_void,
    meeting: Meeting,
    mask: u32,
    value: u32,
    source: u32,
) -> u32 {
    // SAFETY: the caller promises it, and a yielder lives as long as its fibre.
    let yielder = unsafe { &*yielder.cast::<Yielder<u32, Wait>>() };
    yielder.suspend(Wait { meeting, mask, value, source })
}

static STACKS: Mutex<Vec<DefaultStack>> = Mutex::new(Vec::new());

fn take_stacks(count: usize) -> Vec<DefaultStack> {
    let mut pool = lock(&STACKS);
    let fresh = || {
        DefaultStack::new(STACK_BYTES)
            .unwrap_or_else(|error| panic!("offload: no memory for an emulated thread: {error}"))
    };
    (0..count).map(|_| pool.pop().unwrap_or_else(fresh)).collect()
}

/// Every position in `extents`, with x fastest.
fn positions([x, y, z]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..z).flat_map(move |k| (0..y).flat_map(move |j| (0..x).map(move |i| [i, j, k])))
}

/// Safety: the launch fits the kernel, and what its words point to is valid.
pub(super) unsafe fn run_grid(kernel: &Kernel, launch: &Launch) {
    let name = &kernel.name;
    if !kernel.cooperative {
        // The caller's stack may be too small for the kernel's private arrays.
        let mut stacks = take_stacks(1);
        // SAFETY: the caller promises it.
        let run = || unsafe { (kernel.run)(launch, ptr::null()) };
        let independent = corosensei::on_stack(&mut stacks[0], run);
        lock(&STACKS).append(&mut stacks);
        return assert!(
            independent,
            "offload: kernel `{name}` has a barrier but is not cooperative"
        );
    }
    let mut stacks = take_stacks(positions(launch.block).count());
    let mut threads = Vec::with_capacity(stacks.len());
    let (run, launch_pointer) = (kernel.run, ptr::from_ref(launch));
    let finished = positions(launch.grid).all(|block| {
        for (thread, stack) in positions(launch.block).zip(stacks.drain(..)) {
            let fibre = Coroutine::with_stack(stack, move |yielder: &Yielder<u32, Wait>, _| {
                let yielder = ptr::from_ref(yielder).cast();
                // SAFETY: the caller promises it, and the fibre ends before the launch does.
                unsafe { run(launch_pointer, &Fibre { suspend, yielder, block, thread }) };
            });
            threads.push(Thread { fibre, state: State::Ready(0) });
        }
        let finished = run_block(&mut threads);
        stacks.extend(threads.drain(..).map(|mut thread| {
            // SAFETY: a fibre's frames hold nothing that needs dropping.
            unsafe { thread.fibre.force_reset() };
            thread.fibre.into_stack()
        }));
        finished
    });
    lock(&STACKS).append(&mut stacks);
    assert!(finished, "offload: threads of kernel `{name}` wait at different barriers or shuffles");
}

/// Runs the threads until all have returned, or gives false if they never will.
fn run_block(threads: &mut [Thread]) -> bool {
    let at = |thread: &Thread, meeting| matches!(thread.state, State::Waiting(wait) if wait.meeting == meeting);
    loop {
        // Each warp runs as far ahead of the others as it may, which shows up a missing barrier.
        for warp in threads.chunks_mut(WARP).rev() {
            while resume_ready(warp) {
                release_lanes(warp);
            }
        }
        let live = threads.iter().filter(|thread| thread.state != State::Returned);
        let Some(over) = [PAUSE, BARRIER].into_iter().find(|&meeting| match meeting {
            PAUSE => live.clone().any(|thread| at(thread, PAUSE)),
            _ => live.clone().all(|thread| at(thread, BARRIER)),
        }) else {
            return false;
        };
        if live.count() == 0 {
            return true;
        }
        for thread in threads.iter_mut().filter(|thread| at(thread, over)) {
            thread.state = State::Ready(0);
        }
    }
}

/// Says whether any lane was ready.
fn resume_ready(warp: &mut [Thread]) -> bool {
    let mut any = false;
    for thread in warp.iter_mut().rev() {
        if let State::Ready(reply) = thread.state {
            any = true;
            thread.state = match thread.fibre.resume(reply) {
                CoroutineResult::Yield(wait) => State::Waiting(wait),
                CoroutineResult::Return(()) => State::Returned,
            };
        }
    }
    any
}

/// Answers each shuffle and ballot at which all the lanes of its mask have arrived or returned.
fn release_lanes(warp: &mut [Thread]) {
    for first in 0..warp.len() {
        let State::Waiting(Wait { meeting: meeting @ (SHUFFLE | BALLOT), mask, .. }) =
            warp[first].state
        else {
            continue;
        };
        let (mut values, mut votes, mut complete) = ([UNDEFINED; WARP], 0, true);
        for (lane, thread) in warp.iter().enumerate() {
            match thread.state {
                _ if mask >> lane & 1 == 0 => {}
                State::Waiting(wait) if wait.meeting == meeting && wait.mask == mask => {
                    values[lane] = wait.value;
                    votes |= (wait.value & 1) << lane;
                }
                State::Returned => {}
                _ => complete = false,
            }
        }
        for (lane, thread) in warp.iter_mut().enumerate() {
            if let (State::Waiting(wait), true) = (thread.state, complete && mask >> lane & 1 == 1)
            {
                let shuffled = values[wait.source as usize % WARP];
                thread.state = State::Ready(if meeting == BALLOT { votes } else { shuffled });
            }
        }
    }
}
