//! One loop, run on the device and then as written, from the same start.

mod verdict;

use super::{
    copies::Copies,
    exactness::{Tolerance, Tolerances},
    fail,
    marks::{Mark, Marked, Marks},
    values::store,
    warn,
};
use crate::{
    capture::{HostArray, Leaf},
    clauses::Appended,
    context::Context,
    field::FieldState,
    memory::Site,
};
use offload_kernels_gen::{
    ir::covers,
    program::{ArrayId, Home, Input, InputKind, Program},
    types::Ty,
};
use std::{
    cell::{Cell, OnceCell},
    mem::needs_drop,
    ops::Range,
    slice,
};

thread_local! {
    static IS_RERUNNING: Cell<bool> = const { Cell::new(false) };
    /// The check whose launch has just returned.
    static WAITING: Cell<Option<Box<Rerun>>> = const { Cell::new(None) };
}

/// Whether this thread is in a loop's serial run, for which the host's copies have been readied.
pub(crate) fn is_rerunning() -> bool {
    IS_RERUNNING.get()
}

/// An array or a reduction's variable.
struct Captured {
    /// With the host's bytes from before the loop.
    copies: Copies,
    /// Its array in the program, and the subscripts of the table entries that lead to it.
    array: Option<(ArrayId, Vec<usize>)>,
    is_whole: bool,
    is_written: bool,
    tolerance: Tolerance,
    /// The device's bytes before the loop, and after it if it is written.
    before: Vec<u8>,
    after: Vec<u8>,
}

impl Captured {
    fn marked(&self) -> Option<Marked<'_>> {
        let ((array, entries), host) = (self.array.as_ref()?, &self.copies.array);
        let shape = &host.shape[..if self.is_whole { 0 } else { host.rank }];
        Some(Marked { array: *array, entries, shape })
    }

    fn field(&self) -> Option<&FieldState> {
        // SAFETY: a loop's captures outlive its check.
        unsafe { self.copies.array.field.as_ref() }
    }

    fn diverges(&self) -> bool {
        self.copies.divergences(&self.before).next().is_some()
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
    context: &'static Context,
    program: &'static Program,
    tolerances: Tolerances,
    captured: Vec<Captured>,
    pushes: Vec<Pushes>,
    marks: Option<Marks>,
    /// A stale input that the kernel has read, or else one that it may have.
    stale: Option<(String, bool)>,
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
        (site, context, program): (&'static Site, &'static Context, &'static Program),
        leaves: &[Leaf],
        variable: impl Fn(usize) -> *const u8,
        appends: &[&mut dyn Appended],
    ) -> Self {
        let (tolerances, mut captured) = (Tolerances::of(program), Vec::new());
        let mut note = |copies: Copies, array: Option<(ArrayId, Vec<usize>)>, tolerance| {
            let described = array.as_ref().map(|(array, _)| &program.arrays[*array]);
            captured.push(Captured {
                is_whole: described.is_some_and(|array| array.home == Home::Whole),
                is_written: described.is_none_or(|array| array.written),
                before: copies.device(&mut context.lock(), copies.host.clone()),
                after: Vec::new(),
                copies,
                array,
                tolerance,
            });
        };
        let mut visit = |id: ArrayId, leaf: &Leaf, name, entries: &[usize]| {
            let array = &program.arrays[id];
            if array.read && array.element.size() > 0 {
                leaf.field().map(FieldState::peek);
                // SAFETY: the captures are borrowed, so their regions stay open too.
                let copies = unsafe {
                    match leaf.array() {
                        Some(host) => Copies::new(&context.lock(), name, *host),
                        None => {
                            let ty = &array.element;
                            Copies::on_host(name, single(leaf.address(), ty), ty.clone())
                        }
                    }
                };
                note(copies, Some((id, entries.to_vec())), tolerances.arrays[id]);
            }
        };
        each_array((program, &program.inputs), &mut leaves.iter(), (("", ""), &[]), &mut visit);
        for reduction in &program.reductions {
            let (Some(input), ty) = (reduction.input, &reduction.ty) else { continue };
            let place = single(variable(input), ty);
            // SAFETY: the variable is one of the captures.
            let copies = unsafe { Copies::on_host(reduction.name.clone(), place, ty.clone()) };
            note(copies, None, tolerances.vars[reduction.accumulator]);
        }
        let pushes = appends.iter().map(|it| Pushes {
            start: it.__offload_len(),
            count: 0,
            bytes: Vec::new(),
        });
        let (pushes, magnitudes) = (pushes.collect(), OnceCell::new());
        Self {
            site,
            context,
            program,
            tolerances,
            captured,
            pushes,
            marks: None,
            stale: None,
            magnitudes,
        }
    }

    fn is_claimed(&self, captured: &Captured) -> bool {
        let array = captured.array.as_ref().map(|(array, _)| &self.program.arrays[*array]);
        array.is_some_and(|array| array.independent && array.written)
    }

    /// The marks for the instrumented loop, if a claim or a stale input calls for that one.
    pub(crate) fn marks(&mut self) -> Option<HostArray> {
        let doubted = self.captured.iter().filter(|it| self.is_claimed(it) || it.diverges());
        let doubted: Vec<_> = doubted.filter_map(|it| Some(it.array.as_ref()?.0)).collect();
        let all = self.captured.iter().filter_map(Captured::marked);
        let marked = all.filter(|marked| doubted.contains(&marked.array));
        self.marks = (!doubted.is_empty()).then(|| Marks::new(self.program, marked));
        self.marks.as_mut().map(Marks::as_array)
    }

    /// Takes the device's results, and looks for what may have spoilt them.
    fn collect(&mut self) {
        for captured in self.captured.iter_mut().filter(|it| it.is_written) {
            captured.field().map(FieldState::peek);
            let copies = &captured.copies;
            // SAFETY: `begin` was promised that it is live.
            let host = unsafe { copies.element.load(&copies.array) };
            captured.after = copies.device(&mut self.context.lock(), host);
        }
        let Some(marks) = &self.marks else { return };
        let read = |captured: &Captured, at: &Range<usize>| {
            captured.marked().is_some_and(|it| marks.of(&it, at.clone()).any(|it| it.was_read()))
        };
        // A loop's bounds leave no marks.
        let unmarked = |captured: &&Captured| {
            captured.array.as_ref().is_some_and(|(array, _)| self.program.arrays[*array].in_header)
        };
        let first = |captured @ Captured { copies, before, .. }: &Captured, is_marked: bool| {
            let found =
                copies.divergences(before).find(|(at, _)| !is_marked || read(captured, at))?;
            Some(copies.explain(&mut self.context.lock(), before, found))
        };
        let inputs = if marks.any(Mark::was_read) { &self.captured[..] } else { &[] };
        let surely = inputs.iter().find_map(|captured| Some((first(captured, true)?, true)));
        let mut bounds = self.captured.iter().filter(unmarked);
        self.stale = surely.or_else(|| bounds.find_map(|it| Some((first(it, false)?, false))));
    }

    fn false_claim(&self) -> Option<String> {
        let marks = self.marks.as_ref().filter(|marks| marks.any(|it| it.collision().is_some()))?;
        self.captured.iter().filter(|it| self.is_claimed(it)).find_map(|captured| {
            let (copies, marked) = (&captured.copies, captured.marked()?);
            let (at, [first, last]) = copies.element.parts_in(0..copies.host.len()).find_map(|(at, _)| {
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
                copies.name_at(at),
            ))
        })
    }

    /// Gives the host what the device has changed, and what the serial run has.
    fn adopt(&self, captured: &Captured, serial: &[u8]) {
        let Captured { copies, before, after, .. } = captured;
        // Where the copies agreed before, there is no need to tell what was written from what was not.
        let changes = (*before != copies.host).then(|| {
            let by_device = copies.element.differences(before, after);
            by_device.chain(copies.element.differences(&copies.host, serial)).map(|(at, _)| at)
        });
        let all = changes.is_none().then_some(0..after.len());
        let written = changes.into_iter().flatten().chain(all);
        // SAFETY: `begin` was promised that it is ours to write.
        unsafe { copies.adopt(&mut self.context.lock(), after, written) };
    }

    fn written(&self) -> impl Iterator<Item = &Captured> {
        self.captured.iter().filter(|captured| captured.is_written)
    }

    /// Ends the check of a launch that has panicked, and says what may have led to that.
    pub(crate) fn abandon(mut self) {
        self.collect();
        self.written().for_each(|captured| self.adopt(captured, &captured.copies.host));
        if let Some((stale, true)) = &self.stale {
            warn(self.site, format_args!("the loop that panicked reads {stale}"));
        } else if let Some(claim) = self.false_claim() {
            warn(self.site, claim);
        }
    }

    /// Takes the results of the launch, and puts the host's memory back for the serial run, which
    /// [`Checking`] surrounds.
    pub(crate) fn rewind(mut self, appends: &mut [&mut dyn Appended]) {
        self.collect();
        if let Some(claim) = self.false_claim() {
            self.written().for_each(|captured| self.adopt(captured, &captured.copies.host));
            match &self.stale {
                Some((stale, true)) => fail(self.site, format_args!("the loop reads {stale}")),
                _ => fail(self.site, claim),
            }
        }
        for (pushes, vector) in self.pushes.iter_mut().zip(appends) {
            (pushes.count, pushes.bytes) = vector.__offload_split_off(pushes.start);
        }
        IS_RERUNNING.set(true);
        for captured in self.written() {
            // Its gang must not fetch it during the serial run.
            captured.field().inspect(|field| field.set_busy(true));
            // SAFETY: `begin` was promised that it is ours to write, and these were its values.
            unsafe { store(&captured.copies.array, &captured.copies.host) };
        }
        WAITING.set(Some(Box::new(self)));
    }

    /// Leaves out of the comparison the arrays that the serial run may free.
    #[cold]
    fn give_up(&mut self, moved: &[Option<&str>]) {
        for at in 0..self.captured.len() {
            let captured @ Captured { copies, array: Some((array, _)), is_written: true, .. } =
                &self.captured[at]
            else {
                continue;
            };
            if moved.iter().flatten().any(|name| covers(name, &self.program.arrays[*array].name)) {
                self.adopt(captured, &copies.host);
                captured.field().inspect(|field| field.set_busy(false));
                // SAFETY: the serial run has not begun.
                unsafe { store(&copies.array, &copies.host) };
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
        let mut rerun = super::is_on().then(|| WAITING.take()).flatten();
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
        if IS_RERUNNING.replace(false) {
            self.written().filter_map(Captured::field).for_each(|field| field.set_busy(false));
        }
    }
}
