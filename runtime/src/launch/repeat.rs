//! The short way for a launch that differs from a recent one only in its scalars.
//!
//! If the same arrays have the same copies, a proof that admits the scalars has the same plan. What
//! is left is to copy the scalars and to queue the words.

use super::{
    Launched, Request,
    arguments::{Arguments, Source},
    kernel::Compiled,
    proof::{Limit, Proof, Step, Use},
};
use crate::{
    capture::{HostArray, Leaf, copy_frozen},
    context::State,
    memory::{Presence, Slot, Table},
    queue::{Launch, Touch, fault::next_ticket},
};
use offload_kernels_gen::{program::InputKind, schedule::Extra, types::MAX_RANK};

/// Enough for buffers that rotate, and for a loop that several fields share.
const MOST_REPEATS: usize = 4;

/// What a launch came to.
#[derive(Clone, Copy)]
pub(super) enum Outcome {
    Host(Launched),
    Device {
        kernel: &'static Compiled,
        hold: bool,
        /// The word of its fault record, which that of its ticket follows.
        fault: Option<usize>,
    },
}

impl Outcome {
    /// That of a launch with this step, unless it needs memory of its own.
    pub(super) fn of(step: &Step, first_word: usize) -> Option<Self> {
        let extras = || step.schedule.extras.iter().map(|&(extra, _)| extra);
        let fault = extras().position(|extra| extra == Extra::Fault).map(|at| first_word + at);
        let is_plain =
            |extra: Extra| extra.is_size() || matches!(extra, Extra::Fault | Extra::Ticket);
        let (kernel, hold) = (step.kernel, step.schedule.mergeable);
        extras().all(is_plain).then_some(Self::Device { kernel, hold, fault })
    }
}

struct Repeat {
    /// What the request must agree in.
    setting: (Option<[u32; 3]>, bool),
    /// By the number of the leaf.
    arrays: Vec<(usize, HostArray)>,
    /// Where the present table had each, and its last generation that is known to agree.
    copies: Vec<Presence>,
    generation: u64,
    /// The leaf, the first word and the bytes of each scalar.
    values: Vec<(usize, usize, usize)>,
    /// Those on the words of the scalars.
    limits: Vec<Limit>,
    words: Vec<u64>,
    /// Those that the scalars move, and the touches of these and then of all others.
    moving: Vec<Use>,
    touches: Vec<Touch>,
    written: Vec<Option<Slot>>,
    outcome: Outcome,
}

/// The recent launches of one loop on one device.
#[derive(Default)]
pub(super) struct Repeats {
    recent: Vec<Repeat>,
    /// The launches that could have been kept since one was last repeated.
    unused: usize,
}

#[inline(always)]
fn is_alike(leaf: &Leaf, known: &HostArray) -> bool {
    let Leaf::Array(array) = leaf else { return false };
    let mut changes = (array.base.addr() ^ known.base.addr()) | array.field.addr();
    for at in 0..if known.rank <= 3 { 3 } else { MAX_RANK } {
        changes |=
            (array.shape[at] ^ known.shape[at]) | (array.strides[at] ^ known.strides[at]) as usize;
    }
    changes == 0
}

impl Repeat {
    /// Whether a table that has changed still has its arrays where they were.
    #[inline(never)]
    fn is_still_right(&mut self, table: &Table) -> bool {
        let mut each = self.arrays.iter().zip(&self.copies);
        let is_right = each.all(|((_, array), was)| match (table.find(array), was) {
            (Presence::Present(now), Presence::Present(was)) => {
                (now.ptr, now.strides, now.slot) == (was.ptr, was.strides, was.slot)
            }
            (now, was) => matches!((now, was), (Presence::Absent, Presence::Absent)),
        });
        if is_right {
            self.generation = table.generation();
        }
        is_right
    }

    /// Takes the scalars of a launch, if that is one more of this.
    #[inline(always)]
    fn takes(&mut self, leaves: &[Leaf]) -> bool {
        if !self.arrays.iter().all(|(leaf, known)| is_alike(&leaves[*leaf], known)) {
            return false;
        }
        let words = &mut self.words[..];
        for &(leaf, word, bytes) in &self.values {
            // SAFETY: the leaf is a live value of this size, and its words follow each other.
            unsafe {
                copy_frozen(leaves[leaf].address(), words.as_mut_ptr().add(word).cast(), bytes)
            };
        }
        self.limits.iter().all(|limit| limit.admits(words))
    }
}

impl Repeats {
    /// Queues a launch that repeats a recent one, and returns what is left to do.
    ///
    /// # Safety
    ///
    /// The leaves must be the request's, and the caller must hold the right to write what the loop writes.
    #[inline(always)]
    pub(super) unsafe fn run(
        &mut self,
        request: &Request,
        state: &mut State,
        leaves: &[Leaf],
    ) -> Option<Launched> {
        let setting = (request.block, request.requires);
        let mut recent = self.recent.iter_mut();
        let repeat = loop {
            let repeat = recent.next_back()?;
            if repeat.setting == setting
                && repeat.takes(leaves)
                && (repeat.generation == state.table.generation()
                    || repeat.is_still_right(&state.table))
            {
                break repeat;
            }
        };
        self.unused = 0;
        let (kernel, hold, fault) = match repeat.outcome {
            Outcome::Host(launched) => return Some(launched),
            Outcome::Device { kernel, hold, fault } => (kernel, hold, fault),
        };
        if let Some(word) = fault {
            repeat.words[word] = state.fault_record();
            repeat.words[word + 1] = next_ticket(request.instance.reporter);
        }
        let (words, queue, may_fault) = (&repeat.words[..], request.queue, fault.is_some());
        for (touch, used) in repeat.touches.iter_mut().zip(&repeat.moving) {
            *touch = used.touch(words);
        }
        let touches = &repeat.touches[..];
        // SAFETY: the arrays are those of a launch that was sound, and its proof admits the scalars.
        unsafe { state.submit(Launch { kernel, words, touches, hold, queue, may_fault }) };
        repeat.written.iter().for_each(|&slot| state.table.mark_written(slot, true));
        Some(Launched::DONE)
    }

    /// Keeps a launch that has just gone the long way, if it needed no more than its words.
    pub(super) fn keep(&mut self, launch: &Arguments, proof: &Proof, outcome: Outcome) {
        self.unused += 1;
        // Where every launch has other arrays, keeping each would only slow them.
        if self.unused > 2 * MOST_REPEATS && !self.unused.is_multiple_of(17) {
            return;
        }
        let (request, lists) = (launch.request, &*launch.lists);
        let (program, on_host) = (&request.instance.program, matches!(outcome, Outcome::Host(_)));
        let stays = |source| source == Source::Present || on_host && source == Source::Absent;
        if !lists.bound.iter().all(|bound| stays(bound.source)) {
            return;
        }
        let (mut arrays, mut values) = (Vec::new(), Vec::new());
        for (at, (input, leaf)) in program.inputs.iter().zip(&lists.leaves.0).enumerate() {
            match (&input.kind, leaf) {
                (&InputKind::Value(bytes), _) => {
                    values.extend(input.word.map(|word| (at, word, bytes)))
                }
                (InputKind::Array { .. }, Leaf::Array(array)) if array.field.is_null() => {
                    arrays.push((at, *array));
                }
                _ => return,
            }
        }
        let is_scalar = |limit: &&Limit| {
            values
                .iter()
                .any(|&(_, word, bytes)| (word..word + bytes.div_ceil(8)).contains(&limit.word))
        };
        let written = lists.bound.iter().filter(|bound| program.arrays[bound.array].written);
        let (moving, still): (Vec<_>, Vec<_>) = proof.uses.iter().cloned().partition(Use::moves);
        let repeat = Repeat {
            setting: (request.block, request.requires),
            copies: arrays.iter().map(|(_, array)| launch.state.table.find(array)).collect(),
            generation: launch.state.table.generation(),
            limits: proof.limits.iter().filter(is_scalar).copied().collect(),
            words: lists.words.clone(),
            touches: moving.iter().chain(&still).map(|used| used.touch(&lists.words)).collect(),
            moving,
            written: written.map(|bound| bound.copy.slot).collect(),
            arrays,
            values,
            outcome,
        };
        self.recent.drain(..self.recent.len().saturating_sub(MOST_REPEATS - 1));
        self.recent.push(repeat);
    }
}
