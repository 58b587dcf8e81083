//! The short way for a launch that differs from a recent one only in its scalars.
//!
//! If the same arrays have the same copies, a proof that admits the scalars has the same plan. What
//! is left is to copy the scalars and to queue the words.

use super::{
    Call, Launched, Launches,
    arguments::{Arguments, Source},
    kernel::Compiled,
    proof::{Limit, Proof, Step, Use, separating_scalar},
    take, text,
};
use crate::{
    capture::{HostArray, KeyWords, LaunchKey, Leaf},
    check,
    clauses::Appended,
    context::State,
    memory::{Presence, Slot, Table},
    profile,
    queue::{Launch, Route, Touch, fault::next_ticket, route_to},
};
use offload_kernels_gen::{program::InputKind, schedule::ImplicitArg};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Enough for buffers that rotate, and for a loop that several arrays or types share.
const MAX_REPEATS: usize = 8;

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
        let extras = || step.plan.variant.implicit.iter().copied();
        let fault =
            extras().position(|extra| extra == ImplicitArg::Fault).map(|at| first_word + at);
        let is_plain = |extra: ImplicitArg| {
            extra.is_size() || matches!(extra, ImplicitArg::Fault | ImplicitArg::Ticket)
        };
        let (kernel, hold) = (step.kernel, step.plan.mergeable);
        extras().all(is_plain).then_some(Self::Device { kernel, hold, fault })
    }
}

struct CachedLaunch {
    /// That of its key.
    key: Vec<u64>,
    /// Each array and where the present table had it, and its last generation that is known to agree.
    copies: Vec<(HostArray, Presence)>,
    generation: u64,
    /// Each word of the scalars: its place among the key's values, and in the launch.
    values: Vec<(usize, usize)>,
    /// Those on the words of the scalars.
    limits: Vec<Limit>,
    words: Vec<u64>,
    /// The first so many are those that the scalars move.
    uses: Vec<Use>,
    moving: usize,
    touches: Vec<Touch>,
    /// The word and the mask of the scalar that lets its launches form a streak.
    rising: Option<(usize, u64)>,
    written: Vec<Option<Slot>>,
    reporter: u32,
    outcome: Outcome,
}

/// The recent launches of one loop on one device.
#[derive(Default)]
pub(super) struct CachedLaunches {
    recent: Vec<CachedLaunch>,
    /// The launches that could have been kept since one was last repeated.
    unused: usize,
}

impl CachedLaunch {
    /// Whether a table that has changed still has its arrays where they were.
    #[inline(never)]
    fn is_still_right(&mut self, table: &Table) -> bool {
        let is_right = self.copies.iter().all(|(array, was)| match (table.find(array), was) {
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
    fn takes(&mut self, KeyWords { key, values }: KeyWords) -> bool {
        if self.key != key {
            return false;
        }
        let words = &mut self.words[..];
        for &(from, to) in &self.values {
            words[to] = values[from];
        }
        self.limits.iter().all(|limit| limit.admits(words))
    }

    /// Its kernel and the value of its rising scalar, if its launches can form a streak.
    #[inline(always)]
    fn position(&self) -> Option<(&'static Compiled, u64)> {
        let Outcome::Device { kernel, hold: true, fault: None } = self.outcome else { return None };
        self.rising.map(|(word, mask)| (kernel, self.words[word] & mask))
    }

    /// Queues the launch whose scalars it has taken, and returns what is left to do.
    ///
    /// # Safety
    ///
    /// As for [`launch`](super::launch).
    #[inline(always)]
    unsafe fn run(&mut self, state: &mut State, queue: Option<i64>) -> Launched {
        let (kernel, hold, fault) = match self.outcome {
            Outcome::Host(launched) => return launched,
            Outcome::Device { kernel, hold, fault } => (kernel, hold, fault),
        };
        if let Some(word) = fault {
            self.words[word] = state.fault_record();
            self.words[word + 1] = next_ticket(self.reporter);
        }
        let (words, may_fault) = (&self.words[..], fault.is_some());
        for (touch, used) in self.touches.iter_mut().zip(&self.uses[..self.moving]) {
            *touch = used.touch(words);
        }
        let touches = &self.touches[..];
        // SAFETY: the arrays are those of a launch that was sound, and its proof admits the scalars.
        unsafe { state.submit(Launch { kernel, words, touches, hold, queue, may_fault }) };
        self.written.iter().for_each(|&slot| state.table.mark_written(slot, true));
        Launched::DONE
    }
}

impl CachedLaunches {
    /// The kernel and the uses of one that has begun a streak.
    pub(super) fn launch(&self, at: usize) -> (&'static Compiled, &[Use]) {
        let repeat = &self.recent[at];
        (repeat.position().expect("it has begun a streak").0, &repeat.uses)
    }
}

impl Call<'_> {
    #[inline(always)]
    fn draw<'s>(&self, key: &'s mut LaunchKey) -> Option<KeyWords<'s>> {
        key.note([self.describe as usize as u64, self.requires.into()]);
        if let Some(block) = self.options.block {
            key.note(block.map(i64::cast_unsigned));
        }
        for place in self.places {
            place.add_to_key(key);
        }
        key.words()
    }

    /// Takes the short way if there is one and nobody is watching, and else the long one.
    ///
    /// # Safety
    ///
    /// As for [`launch`](super::launch).
    #[inline(always)]
    pub(super) unsafe fn run(&self, appends: &mut [&mut dyn Appended]) -> Launched {
        if let Some(&number) = self.of.number.get()
            && !profile::is_on()
            && !text::is_recorded()
            && let mut key = LaunchKey::new()
            && let Some(words) = self.draw(&mut key)
        {
            let route = route_to(self.context.index, self.options.queue);
            let mut state = self.context.lock_within_streak();
            if state.launches.join_streak(number, route, words) {
                return Launched::DONE;
            }
            // SAFETY: the caller's promise.
            if let Some(launched) = unsafe { self.repeat(&mut state, number, route, words) } {
                return launched;
            }
        }
        // SAFETY: the caller's promise.
        unsafe { self.in_full(appends) }
    }

    /// # Safety
    ///
    /// As for [`launch`](super::launch).
    #[inline(always)]
    unsafe fn repeat(
        &self,
        state: &mut State,
        number: usize,
        route: Route,
        words: KeyWords,
    ) -> Option<Launched> {
        state.end_streak();
        let mut repeats = state.launches.repeats.get_mut(number)?.take()?;
        let (CachedLaunches { recent, unused }, table) = (&mut *repeats, &state.table);
        let found = recent.iter_mut().rposition(|it| {
            it.takes(words) && (it.generation == table.generation() || it.is_still_right(table))
        });
        let launched = found.map(|at| {
            *unused = 0;
            // SAFETY: the caller's promise.
            let launched = unsafe { recent[at].run(state, self.options.queue) };
            if let Some((_, position)) = recent[at].position() {
                let streak = &mut state.launches.streak;
                (streak.of, streak.position) = (Some((number, at, route)), position);
            }
            launched
        });
        state.launches.repeats[number] = Some(repeats);
        launched
    }
}

impl Launches {
    #[inline(always)]
    fn join_streak(&mut self, number: usize, route: Route, words: KeyWords) -> bool {
        let Some((_, at, _)) = self.streak.of.filter(|of| (of.0, of.2) == (number, route)) else {
            return false;
        };
        let repeat = &mut self.repeats[number].as_mut().expect("it is kept").recent[at];
        repeat.takes(words)
            && repeat
                .position()
                .is_some_and(|(kernel, at)| self.streak.extend(kernel, at, &repeat.words))
    }
}

impl Arguments<'_> {
    /// Keeps a launch that has just gone the long way, if it needed no more than its words.
    pub(super) fn keep(&mut self, proof: &Proof, outcome: Outcome) {
        static LOOPS: AtomicUsize = AtomicUsize::new(0);
        let (request, on_host) = (self.request, matches!(outcome, Outcome::Host(_)));
        let stays = |source| source == Source::Present || on_host && source == Source::Absent;
        let mut inputs = request.instance.program.inputs.iter();
        if check::is_on()
            || super::schedules::is_forced_for_now()
            || !self.lists.bound.iter().all(|bound| stays(bound.source))
            || !inputs.all(|it| matches!(it.kind, InputKind::Value(_) | InputKind::Array { .. }))
        {
            return;
        }
        let &number = request.call.of.number.get_or_init(|| LOOPS.fetch_add(1, Relaxed));
        let mut repeats = take(&mut self.state.launches.repeats, number);
        repeats.unused += 1;
        // Where every launch has other arrays, keeping each would only slow them.
        if (repeats.unused <= 2 * MAX_REPEATS || repeats.unused.is_multiple_of(17))
            && let Some(repeat) = self.repeat(proof, outcome)
        {
            if repeats.recent.len() == MAX_REPEATS {
                repeats.recent.remove(0);
            }
            repeats.recent.push(repeat);
        }
        self.state.launches.repeats[number] = Some(repeats);
    }

    fn repeat(&self, proof: &Proof, outcome: Outcome) -> Option<CachedLaunch> {
        let (instance, lists, table) = (self.request.instance, &*self.lists, &self.state.table);
        let (program, mut key) = (&instance.program, LaunchKey::new());
        let KeyWords { key, values: all_values } = self.request.call.draw(&mut key)?;
        let (mut values, mut next) = (Vec::new(), 0);
        for input in &program.inputs {
            let InputKind::Value(bytes) = input.kind else { continue };
            for at in 0..bytes.div_ceil(8) {
                values.extend(input.word.map(|word| (next, word + at)));
                next += 1;
            }
        }
        assert_eq!(next, all_values.len(), "a key has the values that the program has");
        let is_scalar = |limit: &&Limit| values.iter().any(|&(_, word)| word == limit.word);
        let arrays = lists.leaves.0.iter().filter_map(Leaf::array);
        let written = lists.bound.iter().filter(|bound| program.arrays[bound.array].written);
        let (mut uses, still): (Vec<_>, Vec<_>) = proof.uses.iter().cloned().partition(Use::moves);
        let moving = uses.len();
        uses.extend(still);
        Some(CachedLaunch {
            key: key.to_vec(),
            copies: arrays.map(|array| (*array, table.find(array))).collect(),
            generation: table.generation(),
            limits: proof.limits.iter().filter(is_scalar).copied().collect(),
            words: lists.words.clone(),
            touches: uses.iter().map(|used| used.touch(&lists.words)).collect(),
            written: written.map(|bound| bound.copy.slot).collect(),
            reporter: instance.reporter,
            rising: separating_scalar(&uses, &lists.words),
            uses,
            moving,
            values,
            outcome,
        })
    }
}
