//! One loop, run on the device and then as written, from the same start.

mod verdict;

use super::{
    exactness::{Tolerance, Tolerances},
    fail,
    marks::{Marked, Marks},
    snapshot::Snapshot,
    values::store,
    warn,
};
use crate::{
    capture::{HostArray, Leaf},
    clauses::Appended,
    context::Context,
    data::{self, FieldState, set_rerunning},
    env::is_checked,
    site::Site,
};
use offload_kernels_gen::{
    ir::covers,
    program::{ArrayId, Home, Input, InputKind, Program},
    types::Ty,
};
use std::{
    cell::{Cell, OnceCell},
    mem::needs_drop,
    slice,
};

thread_local! {
    /// The check whose launch has just returned.
    static WAITING: Cell<Option<Box<Rerun>>> = const { Cell::new(None) };
}

/// An array or a reduction's variable.
struct Captured {
    /// With the host's bytes from before the loop.
    before: Snapshot,
    /// Its array in the program, and the subscripts of the table entries that lead to it.
    array: Option<(ArrayId, Vec<usize>)>,
    is_whole: bool,
    is_written: bool,
    tolerance: Tolerance,
    /// The device's bytes after the loop, if it is written.
    after: Vec<u8>,
}

impl Captured {
    fn marked(&self) -> Option<Marked<'_>> {
        let ((array, entries), host) = (self.array.as_ref()?, &self.before.array);
        let shape = &host.shape[..if self.is_whole { 0 } else { host.rank }];
        Some(Marked { array: *array, entries, shape })
    }

    fn field(&self) -> Option<&FieldState> {
        FieldState::of(&self.before.array)
    }
}

/// Gives the host's copy of an array the values that the devices have.
fn peek(array: &HostArray) {
    match FieldState::of(array) {
        Some(field) => field.peek(),
        None => Context::remote().for_each(|context| context.lock().memory().peek(array)),
    }
}

/// A vector that the loop appends to: its old length, and the number and bytes of the device's pushes.
struct Pushes {
    start: usize,
    count: usize,
    bytes: Vec<u8>,
}

/// The check of one run of a loop.
pub(crate) struct Rerun {
    site: &'static Site,
    program: &'static Program,
    tolerances: Tolerances,
    captured: Vec<Captured>,
    pushes: Vec<Pushes>,
    marks: Option<Marks>,
    /// The greatest magnitude of a float in the loop's arrays, and the sum of all.
    magnitudes: OnceCell<[f64; 2]>,
}

/// Visits the arrays among the leaves of `inputs`, each with its name and its table entries.
fn each_array(
    (program, inputs): (&Program, &[Input]),
    leaves: &mut slice::Iter<Leaf>,
    (table, entries): ((&str, &str), &[usize]),
    visit: &mut impl FnMut(ArrayId, &Leaf, String, &[usize]),
) {
    for input in inputs {
        let Some(leaf) = leaves.next() else { return };
        let name = |array: ArrayId| program.arrays[array].name.replacen(table.0, table.1, 1);
        match (&input.kind, leaf) {
            (&InputKind::Array { array, .. } | &InputKind::Whole(array), _) => {
                visit(array, leaf, name(array), entries);
            }
            (InputKind::Table { array, entry }, &Leaf::Table(len)) => {
                for at in 0..len {
                    let (shown, entries) =
                        (format!("{}[{at}]", name(*array)), [entries, &[at]].concat());
                    let table = (&program.arrays[*array].name[..], &shown[..]);
                    each_array((program, entry), leaves, (table, &entries), visit);
                }
            }
            _ => {}
        }
    }
}

/// A value as an array without subscripts.
fn single(address: *const u8, ty: &Ty) -> HostArray {
    HostArray { element_size: ty.size(), rank: 0, ..HostArray::of_slice(address, 1) }
}

impl Rerun {
    /// Notes the state before the launch. `variable` finds the input with a number.
    ///
    /// # Safety
    ///
    /// The leaves must be those of the program's captures, and what it writes must be the caller's to
    /// write and stay live until this is dropped or gives it up.
    pub(crate) unsafe fn begin(
        (site, program): (&'static Site, &'static Program),
        leaves: &[Leaf],
        variable: impl Fn(usize) -> *const u8,
        appends: &[&mut dyn Appended],
    ) -> Self {
        let (tolerances, mut captured) = (Tolerances::of(program), Vec::new());
        let mut note = |before: Snapshot, array: Option<(ArrayId, Vec<usize>)>, tolerance| {
            let described = array.as_ref().map(|(array, _)| &program.arrays[*array]);
            captured.push(Captured {
                is_whole: described.is_some_and(|array| array.home == Home::Whole),
                is_written: described.is_none_or(|array| array.written),
                after: Vec::new(),
                before,
                array,
                tolerance,
            });
        };
        let mut visit = |id: ArrayId, leaf: &Leaf, name, entries: &[usize]| {
            let array = &program.arrays[id];
            if array.read && array.element.size() > 0 {
                let (host, ty) = leaf.array().map_or_else(
                    || (single(leaf.address(), &array.element), array.element.clone()),
                    |host| (*host, (host.element_ty)()),
                );
                peek(&host);
                // SAFETY: the captures are borrowed.
                let before = unsafe { Snapshot::new(name, host, ty) };
                note(before, Some((id, entries.to_vec())), tolerances.arrays[id]);
            }
        };
        each_array((program, &program.inputs), &mut leaves.iter(), (("", ""), &[]), &mut visit);
        // The loop as written has none of the variables of a selection.
        let is_written = |&(at, _): &(usize, _)| !program.is_selected(at);
        for (_, reduction) in program.reductions.iter().enumerate().filter(is_written) {
            let (Some(input), ty) = (reduction.input, &reduction.ty) else { continue };
            let place = single(variable(input), ty);
            // SAFETY: the variable is one of the captures.
            let before = unsafe { Snapshot::new(reduction.name.clone(), place, ty.clone()) };
            note(before, None, tolerances.vars[reduction.accumulator]);
        }
        let pushes = appends.iter().map(|it| Pushes {
            start: it.__offload_len(),
            count: 0,
            bytes: Vec::new(),
        });
        let (pushes, magnitudes) = (pushes.collect(), OnceCell::new());
        Self { site, program, tolerances, captured, pushes, marks: None, magnitudes }
    }

    fn is_claimed(&self, captured: &Captured) -> bool {
        let array = captured.array.as_ref().map(|(array, _)| &self.program.arrays[*array]);
        array.is_some_and(|array| array.independent && array.written)
    }

    /// The marks for the instrumented loop, if a claim calls for that one.
    pub(crate) fn marks(&mut self) -> Option<HostArray> {
        let doubted = self.captured.iter().filter(|it| self.is_claimed(it));
        let doubted: Vec<_> = doubted.filter_map(|it| Some(it.array.as_ref()?.0)).collect();
        let all = self.captured.iter().filter_map(Captured::marked);
        let marked = all.filter(|marked| doubted.contains(&marked.array));
        self.marks = (!doubted.is_empty()).then(|| Marks::new(self.program, marked));
        self.marks.as_mut().map(Marks::as_array)
    }

    /// Takes the device's results, which the host's copies then hold too.
    fn collect(&mut self) {
        for Captured { before, after, .. } in self.captured.iter_mut().filter(|it| it.is_written) {
            peek(&before.array);
            // SAFETY: `begin` was promised that it is live.
            *after = unsafe { before.element.load(&before.array) };
        }
    }

    fn false_claim(&self) -> Option<String> {
        let marks = self.marks.as_ref().filter(|marks| marks.any(|it| it.collision().is_some()))?;
        self.captured.iter().filter(|it| self.is_claimed(it)).find_map(|captured| {
            let (before, marked) = (&captured.before, captured.marked()?);
            let (at, [first, last]) = before.element.parts_in(0..before.bytes.len()).find_map(|(at, _)| {
                Some((at.start, marks.of(&marked, at).find_map(|mark| mark.collision())?))
            })?;
            let iterations = match self.program.nest.levels.len() {
                1 => format!("iterations {first} and {last}"),
                _ if first == last => format!("two iterations in step {first} of the outermost loop"),
                _ => format!("iterations in steps {first} and {last} of the outermost loop"),
            };
            Some(format!(
                "`unsafe(independent({}))` is false: {iterations}, counting from 0, both use {}, and \
                 at least one writes it; use `atomic` for an update, or split the loop so that they \
                 do not meet",
                self.program.arrays[marked.array].name,
                before.name_at(at),
            ))
        })
    }

    fn written(&self) -> impl Iterator<Item = &Captured> {
        self.captured.iter().filter(|captured| captured.is_written)
    }

    /// Ends the check of a launch that has panicked, and says what may have led to that.
    pub(crate) fn abandon(mut self) {
        self.collect();
        if let Some(claim) = self.false_claim() {
            warn(self.site, claim);
        }
    }

    /// Takes the results of the launch, and puts the host's memory back for the serial run, which
    /// [`Checking`] surrounds.
    pub(crate) fn rewind(mut self, appends: &mut [&mut dyn Appended]) {
        self.collect();
        if let Some(claim) = self.false_claim() {
            fail(self.site, claim);
        }
        for (pushes, vector) in self.pushes.iter_mut().zip(appends) {
            (pushes.count, pushes.bytes) = vector.__offload_split_off(pushes.start);
        }
        set_rerunning(true);
        for captured in self.written() {
            // Its gang must not fetch it during the serial run.
            captured.field().inspect(|field| field.set_busy(true));
            // SAFETY: `begin` was promised that it is ours to write, and these were its values.
            unsafe { store(&captured.before.array, &captured.before.bytes) };
        }
        WAITING.set(Some(Box::new(self)));
    }

    /// Leaves out of the comparison the arrays that the serial run may free.
    #[cold]
    fn give_up(&mut self, moved: &[Option<&str>]) {
        for at in 0..self.captured.len() {
            let captured @ Captured { before, array: Some((array, _)), is_written: true, .. } =
                &self.captured[at]
            else {
                continue;
            };
            if moved.iter().flatten().any(|name| covers(name, &self.program.arrays[*array].name)) {
                data::hand_over(&before.array, self.site);
                captured.field().inspect(|field| field.set_busy(false));
                // SAFETY: the serial run has not begun.
                unsafe { store(&before.array, &before.bytes) };
                self.captured[at].is_written = false;
            }
        }
    }
}

/// Surrounds a loop that runs as written. Under `OFFLOAD_CHECK` that may follow its launch.
///
/// Every loop calls it, so what it inlines adds to the user's build time.
pub struct Checking(Option<Box<Rerun>>);

impl Checking {
    /// Comes between the launch and the loop, which may move the captures with these names.
    #[inline(never)]
    pub fn begin(moved: &[Option<&str>]) -> Self {
        let mut rerun = is_checked().then(|| WAITING.take()).flatten();
        rerun.iter_mut().for_each(|rerun| rerun.give_up(moved));
        Self(rerun)
    }

    /// The name of a capture, if moving it could free its arrays.
    #[inline]
    pub fn if_owner<T: ?Sized>(name: &str, _capture: *const T) -> Option<&str> {
        needs_drop::<T>().then_some(name)
    }

    /// Compares the two runs, if there were two, and leaves the results of the launch.
    ///
    /// # Safety
    ///
    /// `variables` must be those of the loop's reductions, and `appends` its vectors, borrowed afresh.
    #[inline(never)]
    pub unsafe fn end(self, variables: &[*const u8], appends: &mut [&mut dyn Appended]) {
        if let Some(mut rerun) = self.0 {
            // SAFETY: the caller's promise.
            unsafe { rerun.compare(variables, appends) }
        }
    }
}

impl Drop for Rerun {
    fn drop(&mut self) {
        if set_rerunning(false) {
            self.written().filter_map(Captured::field).for_each(|field| field.set_busy(false));
        }
    }
}
