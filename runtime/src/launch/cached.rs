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
    clauses::Appended,
    context::{State, fault::next_ticket},
    data::{Holders, MAX_PLAIN_BYTES},
    env::is_checked,
    memory::{Access, DeviceArray, Presence, Slot},
    profile,
    queue::{Cover, Launch, Route, Touch, route_to},
};
use offload_kernels_gen::{
    program::{Input, InputKind},
    schedule::ImplicitArg,
};
use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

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

/// How a launch found one of its arrays.
struct Seen {
    array: HostArray,
    presence: Presence,
    /// Its copy, if the kernel uses one.
    copy: Option<DeviceArray>,
    /// Whether it is a fixed array that is passed as a value, and so must be fresh on the host.
    is_value: bool,
}

impl Seen {
    fn still_holds(&self, state: &mut State) -> bool {
        let place = |copy: DeviceArray| (copy.ptr, copy.strides, copy.slot);
        state.present().find(&self.array) == self.presence
            && state.memory.as_mut().is_none_or(|memory| match self.copy {
                Some(copy) => memory.find(&self.array).map(place) == Some(place(copy)),
                None => !self.is_value || memory.is_ready_on_host(&self.array),
            })
    }
}

#[inline(always)]
fn generations(state: &State) -> [u64; 2] {
    [state.present().generation(), state.memory.as_ref().map_or(0, |memory| memory.generation())]
}

struct CachedLaunch {
    /// Those of its key.
    key: Vec<u64>,
    entries: Vec<u64>,
    arrays: Vec<Seen>,
    /// The parts of those that must be ready, and for what.
    used: Vec<(HostArray, Access)>,
    /// The last generations of the present table and the memory that are known to agree.
    generations: [u64; 2],
    /// Each word of the scalars: its place among the key's values, and in the launch.
    values: Vec<(usize, usize)>,
    /// Those on the words of the scalars.
    limits: Vec<Limit>,
    words: Vec<u64>,
    /// The first so many are those that the scalars move.
    uses: Vec<Use>,
    moving: usize,
    touches: Vec<Touch>,
    /// The word and the mask of the scalar that lets its launches form a streak, and what that touches.
    rising: Option<(usize, u64, Cover)>,
    written: Vec<Slot>,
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

impl CachedLaunches {
    /// Drops those that use the descriptors of tables.
    pub(super) fn forget_tables(&mut self) {
        self.recent.retain(|it| it.entries.is_empty());
    }
}

impl CachedLaunch {
    /// Whether a device that has changed still has its arrays ready where they were.
    #[inline(never)]
    fn is_still_right(&mut self, state: &mut State) -> bool {
        let is_right = self.arrays.iter().all(|seen| seen.still_holds(state))
            && self.used.iter().all(|(part, access)| {
                let memory = state.memory();
                memory.find(part).is_some_and(|copy| memory.is_ready(part, &copy, *access))
            });
        if is_right {
            self.generations = generations(state);
        }
        is_right
    }

    /// Takes the scalars of a launch, if that is one more of this.
    #[inline(always)]
    fn takes(&mut self, KeyWords { key, values, entries }: KeyWords) -> bool {
        if self.key != key || !entries.is_empty() && self.entries != entries {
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
    fn position(&self) -> Option<(&'static Compiled, &Cover, u64)> {
        let Outcome::Device { kernel, hold: true, fault: None } = self.outcome else { return None };
        self.rising.as_ref().map(|(word, mask, cover)| (kernel, cover, self.words[*word] & mask))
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
            Holders::expect_fault();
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
        self.written.iter().for_each(|&slot| state.memory().mark_written(slot));
        Launched::DONE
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
            if join_streak(&mut state, number, route, words) {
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
        state.begin_turn();
        let mut repeats = Launches::of(state).0.repeats.get_mut(number)?.take()?;
        let (CachedLaunches { recent, unused }, now) = (&mut *repeats, generations(state));
        let found = recent
            .iter_mut()
            .rposition(|it| it.takes(words) && (it.generations == now || it.is_still_right(state)));
        let launched = found.map(|at| {
            *unused = 0;
            // SAFETY: the caller's promise.
            let launched = unsafe { recent[at].run(state, self.options.queue) };
            if let Some((.., position)) = recent[at].position() {
                state.memory().queue.begin_streak((number, at, route), position);
            }
            launched
        });
        Launches::of(state).0.repeats[number] = Some(repeats);
        launched
    }
}

#[inline(always)]
fn join_streak(state: &mut State, number: usize, route: Route, words: KeyWords) -> bool {
    let streak = state.memory.as_ref().and_then(|memory| memory.queue.streak());
    let Some((_, at, _)) = streak.filter(|of| (of.0, of.2) == (number, route)) else {
        return false;
    };
    let (launches, memory) = Launches::with_memory(state);
    let repeat = &mut launches.repeats[number].as_mut().expect("it is kept").recent[at];
    repeat.takes(words)
        && repeat.position().is_some_and(|(kernel, cover, position)| {
            // SAFETY: it repeats a launch that was sound, the device has not been locked since, and
            // the rising scalar keeps such launches apart.
            unsafe { memory.queue.extend_streak((kernel, cover), position, &repeat.words) }
        })
}

/// Finds all that lies between the touches of two launches with these uses.
fn cover(uses: Vec<Use>) -> Cover {
    Arc::new(move |first, last, touches| {
        touches.extend(uses.iter().map(|used| {
            let [a, b] = [first, last].map(|words| used.touch(words));
            Touch { start: a.start.min(b.start), end: a.end.max(b.end), ..a }
        }));
    })
}

/// Whether a key tells all that a launch needs to know of these inputs.
fn are_plain(inputs: &[Input], on_host: bool) -> bool {
    inputs.iter().all(|input| match &input.kind {
        // A large value may hold a resident, and its address is not in the key.
        InputKind::Value(bytes) => on_host || *bytes <= MAX_PLAIN_BYTES,
        InputKind::Array { .. } => true,
        InputKind::Table { entry, .. } => are_plain(entry, on_host),
        InputKind::Whole(_) => false,
    })
}

impl Arguments<'_> {
    /// Keeps a launch that has just gone the long way, if it needed no more than its words.
    pub(super) fn keep(&mut self, proof: &Proof, outcome: Outcome) {
        static LOOPS: AtomicUsize = AtomicUsize::new(0);
        let (request, on_host) = (self.request, matches!(outcome, Outcome::Host(_)));
        let stays = |source| source == Source::Resident || on_host && source == Source::Host;
        let program = &request.instance.program;
        if is_checked()
            || super::schedules::is_forced_for_now()
            || !proof.findings.lists.is_empty()
            || !self.lists.bound.iter().all(|bound| stays(bound.source))
            || !program.columns.is_empty()
            || !are_plain(&program.inputs, on_host)
        {
            return;
        }
        let &number = request.call.of.number.get_or_init(|| LOOPS.fetch_add(1, Relaxed));
        let mut repeats = take(&mut Launches::of(self.state).0.repeats, number);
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
        Launches::of(self.state).0.repeats[number] = Some(repeats);
    }

    fn repeat(&self, proof: &Proof, outcome: Outcome) -> Option<CachedLaunch> {
        let (instance, lists, state) = (self.request.instance, &*self.lists, &*self.state);
        let (program, mut key) = (&instance.program, LaunchKey::new());
        let KeyWords { key, values: all_values, entries } = self.request.call.draw(&mut key)?;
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
        let arrays = lists.leaves.0.iter().enumerate().filter_map(|(at, leaf)| {
            let (array, is_value) = (*leaf.array()?, matches!(leaf, Leaf::Fixed(_)));
            let copy = lists
                .bound
                .binary_search_by_key(&at, |it| it.leaf)
                .ok()
                .map(|it| lists.bound[it].copy);
            Some(Seen { array, presence: state.present().find(&array), copy, is_value })
        });
        let written = lists.bound.iter().filter(|bound| program.arrays[bound.array].written);
        let (mut uses, still): (Vec<_>, Vec<_>) = proof.uses.iter().cloned().partition(Use::moves);
        let moving = uses.len();
        uses.extend(still);
        Some(CachedLaunch {
            key: key.to_vec(),
            entries: entries.to_vec(),
            arrays: arrays.collect(),
            used: self.used.iter().map(|&(.., part, access)| (part, access)).collect(),
            generations: generations(state),
            limits: proof.limits.iter().filter(is_scalar).copied().collect(),
            words: lists.words.clone(),
            touches: uses
                .iter()
                .map(|used| used.touch(&lists.words))
                .chain(self.tables.hulls.into_iter().flatten())
                .collect(),
            written: written.filter_map(|bound| bound.copy.slot).collect(),
            reporter: instance.reporter,
            rising: separating_scalar(&uses, &lists.words)
                .filter(|_| entries.is_empty())
                .map(|(word, mask)| (word, mask, cover(uses.clone()))),
            uses,
            moving,
            values,
            outcome,
        })
    }
}
