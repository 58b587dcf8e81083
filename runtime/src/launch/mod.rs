//! From a loop and its captures to a launch on a device, or to a decision about the host's copy.
//!
//! What is slow is kept at three levels: the linked program in an [`Instance`], the findings for one
//! set of sizes in a `Proof`, and the schedule and kernel for one alignment in a `LaunchPlan`. A launch on
//! the arrays of a recent one looks up none of them.

mod arguments;
mod cached;
mod checked;
mod columns;
mod compilation;
mod contest;
mod descriptors;
mod fusion;
mod host;
mod index_lists;
mod instance;
mod kernel;
mod memo;
mod proof;
mod pushes;
mod queueing;
mod residence;
mod results;
mod schedules;
mod text;
mod tuning;
mod variant;

pub use schedules::with_schedule;
pub use text::{Kernel, kernels};
pub use variant::{choose_variant, with_variant};

use crate::{
    capture::{Leaf, Leaves, Place},
    clauses::Appended,
    context::{Context, Device, State},
    cpu::{Launched, Rest},
    data::{FieldState, Holders, has_open_region},
    env::is_checked,
    memory::{Buffer, Memory},
    profile,
    queue::Touch,
    site::Site,
    transfer::Pinned,
};
use arguments::{Arguments, Bound};
use cached::{CachedLaunches, Outcome};
use corosensei::stack::DefaultStack;
use instance::{Families, Instance};
use memo::Memo;
use offload_kernels_gen::{analysis::IndexList, ir::Describe};
use proof::Proof;
use std::{cell::Cell, sync::OnceLock};

/// One directive in the user's source, with what is known of each of its generic instances.
pub struct Loop {
    site: Site,
    families: Families,
    /// Its place in each device's `repeats`, once a launch of it has been kept.
    number: OnceLock<usize>,
}

impl Loop {
    /// A loop that has not run yet.
    pub const fn new(site: Site) -> Self {
        Self { site, families: Families::new(), number: OnceLock::new() }
    }

    /// Where it stands.
    pub fn site(&'static self) -> &'static Site {
        &self.site
    }
}

/// The values of a directive's clauses.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// That of `if`.
    pub enabled: bool,
    /// That of `async`.
    pub queue: Option<i64>,
    /// That of `block`.
    pub block: Option<[i64; 3]>,
    /// The variables that the loop mentions.
    pub holders: Holders<'a>,
    /// The paths of the vectors of `append`, if each is one of those variables or a field of one.
    pub lists: &'static [&'static str],
}

/// What the launches on one device keep, under its lock.
#[derive(Default)]
struct Launches {
    /// By the number of the instance. A launch takes its own out meanwhile.
    memos: Vec<Option<Box<Memo>>>,
    /// By the number of the loop, likewise.
    repeats: Vec<Option<Box<CachedLaunches>>>,
    descriptors: descriptors::Descriptors,
    /// Where the blocks of a reduction leave their shares.
    partials: Option<Buffer>,
    compact: Option<&'static pushes::Compact>,
    /// Idle pinned memory for results.
    inboxes: Vec<Pinned>,
}

impl Launches {
    /// Those of a device, and its memory if it has any.
    #[inline(always)]
    fn of(state: &mut State) -> (&mut Self, Option<&mut Memory>) {
        let kept = state.launches.get_or_insert_with(|| Box::new(Self::default()));
        (kept.downcast_mut().expect("only launches fill the slot"), state.memory.as_mut())
    }

    /// The same on a device with its own memory.
    #[inline]
    fn with_memory(state: &mut State) -> (&mut Self, &mut Memory) {
        let (launches, memory) = Self::of(state);
        (launches, memory.expect("only a device with its own memory is given work"))
    }
}

/// A thread's lists for one launch, which are kept so that the next allocates nothing.
#[derive(Default)]
struct Lists {
    leaves: Leaves,
    words: Vec<u64>,
    key: Vec<u64>,
    touches: Vec<Touch>,
    bound: Vec<Bound>,
    temporaries: Vec<Buffer>,
    /// The lists of indices in which this launch has found no repeat.
    distinct: Vec<IndexList>,
    /// The numbers of the family and of the list, if its one list has been found to belong to one.
    family: Option<[u64; 2]>,
}

thread_local! {
    static LISTS: Cell<Option<Box<Lists>>> = const { Cell::new(None) };
}

/// Proves a loop, and launches it unless it is to run on the host.
///
/// # Safety
///
/// `describe` must describe a loop with these captures and appends, and the caller must hold the
/// right to write whatever that loop writes.
pub unsafe fn launch(
    of: &'static Loop,
    describe: Describe,
    places: &[Place],
    appends: &mut [&mut dyn Appended],
    options: Options,
) -> Launched {
    let (site, mut context) = (&of.site, Context::current());
    let is_reference = context.device == Device::Serial;
    if is_reference && !context.others_have_regions() && !text::is_wanted() {
        profile::call(site, 0);
        options.holders.hand_over(site);
        return Launched::leaving(Rest::AsWritten, site);
    }
    if !options.enabled && !is_reference {
        context = Context::of(Device::Cpu);
    }
    let holder = context.others_have_regions().then(|| holder(context, places)).flatten();
    let context = holder.unwrap_or(context);
    let requires = context.device != Device::Serial && (options.enabled || holder.is_some());
    match context.driver {
        Some(_) => options.holders.leave_others(context, site),
        None => options.holders.hand_over(site),
    }
    let call = Call { of, describe, places, options: &options, context, requires };
    // SAFETY: the caller's promise.
    unsafe { call.run(appends) }
}

/// The other device on which a loop must run because one of its arrays is present there.
///
/// Threads that share a read-only array and have regions on different devices each keep to their own.
#[cold]
fn holder(context: &Context, places: &[Place]) -> Option<&'static Context> {
    with_leaves(places, |lists| {
        let arrays = lists.leaves.0.iter().filter_map(Leaf::array);
        let mut holders =
            arrays.filter(|array| array.field.is_null()).filter_map(|array| context.holder(array));
        holders.find(|holder| has_open_region(holder) || !has_open_region(context))
    })
}

/// Runs `then` with this thread's lists, which hold the leaves of `places`.
#[inline]
fn with_leaves<T>(places: &[Place], then: impl FnOnce(&mut Lists) -> T) -> T {
    let mut lists = LISTS.try_with(Cell::take).ok().flatten().unwrap_or_default();
    lists.leaves.0.clear();
    lists.distinct.clear();
    lists.family = None;
    places.iter().for_each(|place| place.collect(&mut lists.leaves));
    let result = then(&mut lists);
    _ = LISTS.try_with(|spare| spare.set(Some(lists)));
    result
}

fn block(shape: [i64; 3], site: &Site) -> [u32; 3] {
    let threads = shape.iter().fold(1i64, |all, &along| all.saturating_mul(along.max(0)));
    assert!(
        (1..=1024).contains(&threads),
        "offload: {site}: `block` asks for {shape:?} threads, and a block has from 1 to 1024 in all"
    );
    shape.map(|along| along as u32)
}

/// One launch as generated code has asked for it, once its device is known.
#[derive(Clone, Copy)]
struct Call<'a> {
    of: &'static Loop,
    describe: Describe,
    places: &'a [Place<'a>],
    options: &'a Options<'a>,
    context: &'static Context,
    /// Whether `present` clauses apply.
    requires: bool,
}

impl Call<'_> {
    /// Takes the long way.
    ///
    /// # Safety
    ///
    /// As for [`launch`].
    #[inline(never)]
    unsafe fn in_full(&self, appends: &mut [&mut dyn Appended]) -> Launched {
        let Self { of: Loop { site, families, .. }, describe, places, options, context, requires } =
            *self;
        with_leaves(places, |lists| {
            let Some(instance) =
                families.instance(site, describe, places, &lists.leaves.0, context)
            else {
                // No kernel can hold one of the types.
                options.holders.hand_over(site);
                return Launched::leaving(Rest::AsWritten, site);
            };
            let (queue, block) = (options.queue, options.block.map(|shape| block(shape, site)));
            let request = LaunchRequest { call: self, instance, context, queue, block, requires };
            // SAFETY: the caller's promise.
            let columns = unsafe { request.gather_columns(&mut lists.leaves.0) };
            if instance.analysis.may_need_lists && !request.has_distinct_indices(lists) {
                options.holders.hand_over(site);
                return Launched::leaving(Rest::AsWritten, site);
            }
            // SAFETY: the caller's promise.
            unsafe {
                match context.driver {
                    // The serial copy would write the entries, and not their columns.
                    _ if is_checked() && columns.is_empty() => request.checked(lists, appends),
                    Some(_) => request.on_device(lists, appends),
                    None => request.on_host(lists),
                }
            }
        })
    }
}

/// One launch, once its program is known.
struct LaunchRequest<'a> {
    call: &'a Call<'a>,
    instance: &'static Instance,
    context: &'static Context,
    queue: Option<i64>,
    block: Option<[u32; 3]>,
    /// Whether `present` clauses apply.
    requires: bool,
}

impl LaunchRequest<'_> {
    /// Locks the device, binds the captures, proves the loop, and goes on with `then`, unless it must run as written.
    #[inline]
    fn proved<T>(
        &self,
        lists: &mut Lists,
        then: impl Fn(&mut Arguments, &mut Proof, &mut kernel::Kernels) -> Result<T, String>,
    ) -> Result<Option<T>, String> {
        let (mut state, id) = (self.context.lock(), self.instance.id);
        let mut memo = take(&mut Launches::of(&mut state).0.memos, id);
        let shortages = |state: &State| state.memory.as_ref().map(Memory::shortages);
        let mut attempt = |state: &mut State, is_sparing| {
            let mut arguments = Arguments::new(self, state, lists);
            arguments.make_resident(is_sparing);
            arguments.gather()?;
            // What is copied, or must be present in part, follows from this launch's own footprint.
            let wide = arguments.lists.bound.iter().all(|bound| bound.is_whole);
            let (proof, kernels) = memo.proof(self.instance, arguments.lists, wide)?;
            if self.context.device != Device::Serial && self.instance.lacks_premise(&proof.findings)
            {
                return Ok(None);
            }
            let is_checked = |list| arguments.lists.distinct.contains(list);
            if self.context.device != Device::Serial && !proof.findings.lists.iter().all(is_checked)
            {
                let site = self.instance.site;
                return Err(format!(
                    "offload: {site}: the device has no room to check this loop's list of indices"
                ));
            }
            profile::call(self.instance.site, proof.bytes);
            arguments.settle(proof)?;
            then(&mut arguments, proof, kernels).map(Some)
        };
        let before = shortages(&state);
        let mut done = attempt(&mut state, false);
        if done.is_err() && shortages(&state) != before {
            // The whole arrays leave no room. The parts that the loop reaches may still fit.
            state.begin_turn();
            done = attempt(&mut state, true);
        }
        Launches::of(&mut state).0.memos[id] = Some(memo);
        done
    }

    #[inline(never)]
    fn on_host(&self, lists: &mut Lists) -> Launched {
        let (instance, is_reference) = (self.instance, self.context.device == Device::Serial);
        let proved = self.proved(lists, |arguments, proof, _| {
            if text::is_wanted() {
                text::offer_nominal(instance, proof, &arguments.lists.words, self.block);
            }
            if is_reference {
                return Ok(Launched { rest: Rest::AsWritten, ..Launched::DONE });
            }
            let launched = host::decide(instance, proof);
            arguments.keep(proof, Outcome::Host(launched));
            Ok(launched)
        });
        let launched = match proved {
            Ok(Some(launched)) => launched,
            Err(message) if !is_reference => panic!("{message}"),
            _ => return Launched::leaving(Rest::AsWritten, instance.site),
        };
        for bound in lists.bound.iter().filter(|_| launched.on_cores()) {
            if let Some(field) = field_of(&lists.leaves.0[bound.leaf]) {
                field.on_host(instance.program.arrays[bound.array].written);
            }
        }
        Launched { timed: Launched::leaving(launched.rest, instance.site).timed, ..launched }
    }

    /// # Safety
    ///
    /// As for [`launch`].
    #[inline(never)]
    unsafe fn on_device(&self, lists: &mut Lists, appends: &mut [&mut dyn Appended]) -> Launched {
        lists.leaves.0.iter().filter_map(field_of).for_each(|field| field.approach(self.context));
        let (searches, may_retry) =
            (self.instance.program.searches, self.instance.program.may_retry);
        if may_retry {
            self.context.finish(self.queue);
        }
        let appends = std::cell::RefCell::new(appends);
        // SAFETY: the caller's promise.
        let due = self.proved(lists, |arguments, proof, kernels| unsafe {
            arguments.run(proof, kernels, &mut appends.borrow_mut())
        });
        // The serial loop may never meet what has failed.
        if matches!(due, Ok(None))
            || searches && due.is_err()
            || may_retry && self.context.has_faulted(self.queue)
        {
            self.call.options.holders.hand_over(self.instance.site);
            return Launched::leaving(Rest::AsWritten, self.instance.site);
        }
        match due.map(Option::flatten) {
            // SAFETY: the caller's promise.
            Ok(Some(due)) => unsafe { due.deliver(self, &lists.leaves.0, appends.into_inner()) },
            Ok(None) => {}
            Err(message) => panic!("{message}"),
        }
        Launched::DONE
    }
}

/// The state of the `Field` that a leaf is.
#[inline]
fn field_of(leaf: &Leaf) -> Option<&FieldState> {
    FieldState::of(leaf.array()?)
}

/// Takes out what is kept under a number, which then has a place to go back to.
#[inline]
fn take<T: Default>(kept: &mut Vec<Option<Box<T>>>, number: usize) -> Box<T> {
    if number >= kept.len() {
        kept.resize_with(number + 1, || None);
    }
    kept[number].take().unwrap_or_default()
}

/// Runs a pass of the compiler. They recurse, and the user's thread may have little stack left.
fn with_deep_stack<T>(pass: impl FnOnce() -> T) -> T {
    thread_local! {
        static SPARE: Cell<Option<DefaultStack>> = const { Cell::new(None) };
    }
    let spare = SPARE.try_with(Cell::take).ok().flatten();
    let mut stack = spare.unwrap_or_else(|| {
        DefaultStack::new(256 << 20)
            .expect("offload: no address space is left for the compiler's stack")
    });
    let result = corosensei::on_stack(&mut stack, pass);
    _ = SPARE.try_with(|spare| spare.set(Some(stack)));
    result
}
