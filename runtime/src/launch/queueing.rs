//! Gives a launch the memory that its schedule asks for, and puts it on the queue.

use super::{
    Launches,
    arguments::{Arguments, Source},
    cached::Outcome,
    descriptors::Hint,
    kernel::{Kernels, geometry},
    proof::{LaunchPlan, Proof, Step},
    results::{Due, inbox_places},
    text,
    tuning::Turn,
};
use crate::{
    clauses::Appended,
    context::fault::next_ticket,
    driver::DevicePtr,
    profile,
    queue::{Lap, Launch},
};
use offload_kernels_gen::{
    program::Program,
    schedule::{ImplicitArg, PARTIALS_OFFSET, Plan},
    types::Ty,
};
use std::sync::atomic::Ordering::Relaxed;

/// The least bytes that a reduction gets for its blocks' shares.
pub(super) const MIN_PARTIALS: usize = 1 << 20;

/// The bytes that it needs.
pub(super) fn partials_of(program: &Program, plan: &Plan) -> usize {
    let all = Ty::tuple(program.reductions.iter().map(|it| it.ty.clone()).collect());
    PARTIALS_OFFSET + plan.blocks() as usize * all.size()
}

/// Where the rows of a ragged nest are, if the loop is one.
#[derive(Clone, Copy, Default)]
struct RaggedRows {
    first: DevicePtr,
    hint: Option<Hint>,
}

impl Arguments<'_> {
    /// Launches the loop, and returns what the host must wait for.
    ///
    /// # Safety
    ///
    /// The caller must hold the right to write what the loop writes.
    #[inline]
    pub(super) unsafe fn run(
        &mut self,
        proof: &mut Proof,
        kernels: &mut Kernels,
        appends: &mut [&mut dyn Appended],
    ) -> Result<Option<Box<Due>>, String> {
        if proof.is_empty() {
            return Ok(None);
        }
        let (request, may_fault) = (self.request, proof.may_fault);
        self.lists.family.take_if(|_| !proof.findings.is_over_cells);
        let instance = request.instance;
        self.lists.touches.extend(proof.uses.iter().map(|used| used.touch(&self.lists.words)));
        let LaunchPlan { main, counting, tuning, .. } =
            proof.plan(request, kernels, self.lists, self.tables)?;
        let Turn { step, lap, is_final, note } = match tuning {
            Some(tuning) => tuning.turn(request, kernels, main, &mut self.state.memory().queue),
            None => Turn::of(main),
        };
        if profile::is_on() {
            note.iter().for_each(|note| profile::note(instance.site, note));
            let schedule = if is_final { &step.plan } else { &main.plan };
            schedule.notes.iter().for_each(|note| profile::note(instance.site, note));
            schedule.advice.iter().for_each(|advice| profile::advise(instance.site, advice));
        }
        let mut due = None;
        let rows = counting.as_ref().map(|counting| self.count(counting, may_fault));
        self.submit(step, lap, may_fault, rows.transpose()?.unwrap_or_default(), &mut due)?;
        let outcome = Outcome::of(step, instance.program.words).filter(|_| is_final);
        // SAFETY: the caller's promise, and the launch is queued.
        if unsafe { self.note_results(may_fault) } {
            due.get_or_insert_default();
        } else if let Some(outcome) = outcome {
            self.keep(proof, outcome);
        }
        let pushes = due.iter_mut().flat_map(|due| &mut due.pushes);
        for (at, (pushes, vector)) in pushes.zip(appends).enumerate() {
            // SAFETY: the vectors come in the order of the clauses.
            pushes.failure = unsafe { self.fetch(pushes, at, *vector) }.err();
        }
        Ok(due)
    }

    #[inline]
    fn submit(
        &mut self,
        step: &Step,
        lap: Option<Lap>,
        may_fault: bool,
        rows: RaggedRows,
        due: &mut Option<Box<Due>>,
    ) -> Result<(), String> {
        let first = self.request.instance.program.words;
        self.lists.words.truncate(first);
        self.lists.words.extend_from_slice(&step.tail);
        if let (Some(cells), Some(each)) =
            (rows.hint.and_then(Hint::cells), step.plan.cells_in_a_block)
        {
            let grid = [cells.div_ceil(each).min(1 << 20) as u32, 1, 1];
            self.lists.words[first + step.tail.len() - 2] = geometry(grid, step.plan.block)[0];
        }
        if step.has_addresses {
            for (at, (arg, value)) in step.plan.implicit().enumerate() {
                self.lists.words[first + at] = match arg {
                    ImplicitArg::Fault => self.state.fault_record(),
                    ImplicitArg::Ticket => next_ticket(self.request.instance.reporter),
                    ImplicitArg::First => rows.first,
                    ImplicitArg::Hint => rows.hint.map_or(0, Hint::address),
                    _ if arg.is_size() => value,
                    _ => self.memory(step, arg, value, rows.first, due)?,
                };
            }
        }
        if text::is_recorded() {
            text::record(&step.kernel.text);
        }
        self.state.memory().queue.time_next(lap);
        let hold = step.plan.mergeable && self.lists.temporaries.is_empty();
        if let Some(cells) = self.cells_of_list().filter(|_| hold) {
            self.state.memory().queue.locate_next(cells);
        }
        let launch = Launch {
            kernel: step.kernel,
            words: &self.lists.words,
            touches: &self.lists.touches,
            hold,
            queue: self.request.queue,
            may_fault,
        };
        // SAFETY: the words were laid out for this kernel. It reaches only the footprints, which
        // the proof or its own checks keep within the arrays, and the memory that it was given.
        unsafe { self.state.submit(launch) };
        Ok(())
    }

    /// Memory that lasts for this launch.
    pub(super) fn temporary(
        &mut self,
        bytes: u64,
        zeroed: bool,
        what: &str,
    ) -> Result<DevicePtr, String> {
        let (site, bytes) = (self.request.instance.site, bytes as usize);
        let buffer = self
            .state
            .memory()
            .try_allocate(bytes, format_args!("{what}, for the loop at {site}"))?;
        self.lists.touches.push(buffer.touch(true));
        let ptr = self.lists.temporaries.push_mut(buffer).ptr;
        // SAFETY: it has just been allocated.
        unsafe {
            self.state.memory().zero(ptr, if zeroed { bytes } else { 0 }, self.request.queue)
        };
        Ok(ptr)
    }

    /// The address for a parameter that the schedule adds.
    fn memory(
        &mut self,
        step: &Step,
        arg: ImplicitArg,
        value: u64,
        rows: DevicePtr,
        due: &mut Option<Box<Due>>,
    ) -> Result<DevicePtr, String> {
        let (program, plan) = (&self.request.instance.program, &step.plan);
        let threads = plan.threads();
        match arg {
            ImplicitArg::Partials => self.partials(partials_of(program, plan)),
            ImplicitArg::Result(_) | ImplicitArg::Done => {
                let bytes = inbox_places(program).last().unwrap_or_default().end;
                let (launches, memory) = Launches::with_memory(self.state);
                let Due { inbox, signals, .. } = &mut **due.get_or_insert_default();
                let inbox = inbox.get_or_insert_with(|| launches.inbox(memory.driver, bytes));
                let place = match arg {
                    ImplicitArg::Result(at) => inbox_places(program).nth(at),
                    _ => (*signals = true, None).1,
                };
                Ok((inbox.as_ptr().addr() + place.unwrap_or_default().start) as u64)
            }
            ImplicitArg::Tiles => {
                let scan = program.reductions.iter().find(|reduction| reduction.scan);
                let words = scan.map_or(2, |scan| scan.ty.size().div_ceil(4)) as u64;
                self.temporary(8 * (1 + plan.blocks() * words), true, "the tiles of a scan")
            }
            ImplicitArg::Scratch(array) => {
                let array = &program.arrays[array];
                self.temporary(value * threads * array.element.size() as u64, false, &array.name)
            }
            ImplicitArg::Slots(at) => {
                let append = &program.appends[at];
                let slots = self.cells(step, rows).saturating_mul(append.pushes as u64);
                let pushes = self.room_for_pushes(slots, plan.blocks(), append)?;
                Ok(due.get_or_insert_default().pushes.push_mut(pushes).values)
            }
            ImplicitArg::Marks(at) => Ok(due.get_or_insert_default().pushes[at].marks),
            ImplicitArg::Pushed(at) => Ok(due.get_or_insert_default().pushes[at].counters),
            _ => unreachable!("{arg:?} is no memory"),
        }
    }

    /// The number of iterations, at most. That of a ragged nest, or of counted pushes, is read from its `rows`.
    fn cells(&mut self, Step { plan, .. }: &Step, rows: DevicePtr) -> u64 {
        match plan.value(ImplicitArg::Cells) {
            Some(count) if rows != 0 => {
                let (mut total, request) = ([0; 8], self.request);
                // SAFETY: the total follows the rows.
                unsafe {
                    self.state.memory().download_bytes(
                        &mut total,
                        rows + 8 * count,
                        request.instance.site,
                        request.queue,
                    )
                };
                u64::from_le_bytes(total)
            }
            cells => cells.unwrap_or(plan.threads()),
        }
    }

    fn partials(&mut self, bytes: usize) -> Result<DevicePtr, String> {
        let (launches, memory) = Launches::with_memory(self.state);
        if let Some(small) = launches.partials.take_if(|known| known.capacity < bytes) {
            memory.release(small);
        }
        let buffer = match launches.partials.take() {
            Some(buffer) => buffer,
            None => {
                let buffer =
                    memory.try_allocate(bytes.max(MIN_PARTIALS), "the shares of a reduction")?;
                // SAFETY: it has just been allocated.
                unsafe { memory.zero(buffer.ptr, PARTIALS_OFFSET, self.request.queue) };
                buffer
            }
        };
        self.lists.touches.push(buffer.touch(true));
        Ok(launches.partials.insert(buffer).ptr)
    }

    /// All that the rows of a ragged nest follow from, unless the host cannot tell when that changes.
    fn counting_key(&mut self, step: &Step, may_fault: bool) -> Option<Vec<u64>> {
        let (program, words) = (&self.request.instance.program, &self.lists.words);
        (!program.counts_pushes).then_some(())?;
        let mut key =
            vec![step.kernel.compilation.id(), self.request.instance.faults.load(Relaxed)];
        for parameter in step.kernel.text.parameters.iter().filter(|it| it.word < program.words) {
            key.extend(&words[parameter.word..][..parameter.words]);
        }
        key.extend(&step.tail);
        // Another thread must meet a failed check for itself.
        key.extend(may_fault.then(|| self.state.fault_record()));
        for bound in self.lists.bound.iter().filter(|bound| program.arrays[bound.array].in_header) {
            matches!(bound.source, Source::Resident | Source::Field).then_some(())?;
            key.push(bound.copy.version);
        }
        Some(key)
    }

    /// Has the cells of each row counted, unless an earlier launch did, and returns where they are.
    #[inline(never)]
    fn count(&mut self, step: &Step, may_fault: bool) -> Result<RaggedRows, String> {
        let key = self.counting_key(step, may_fault);
        let (Launches { descriptors, .. }, memory) = Launches::with_memory(self.state);
        if let Some((known, hint)) = key.as_ref().and_then(|key| descriptors.counting(key)) {
            return Ok(RaggedRows { first: self.lists.touches.push_mut(known).start, hint });
        }
        let count = step.plan.value(ImplicitArg::Cells).unwrap_or_default() as usize;
        let buffer = memory.try_allocate(8 * (count + 1), "the rows of a ragged nest")?;
        let first = self.lists.touches.push_mut(buffer.touch(true)).start;
        let hint = descriptors.next_hint(memory);
        let rows = RaggedRows { first, hint: Some(hint) };
        let submitted = self.submit(step, None, may_fault, rows, &mut None);
        match key.filter(|_| submitted.is_ok()) {
            Some(key) => Launches::of(self.state).0.descriptors.keep_counting(key, buffer, hint),
            None => self.lists.temporaries.push(buffer),
        }
        submitted.map(|()| rows)
    }
}
