//! Checks that no index repeats in the lists on which the proof of a launch rests.
//!
//! A device checks its own copy, and keeps the verdict under that copy's version. The host cannot
//! tell when its memory changes, so it checks for each launch.
//!
//! Short lists of cells that share no index form a family, whose launches can be merged.

use super::{
    LaunchRequest, Launches, Lists,
    arguments::{Arguments, Source},
    memo::Memo,
    take,
};
use crate::{
    capture::{Capture, Collector, DeviceCopy, HostArray, Leaf, value_ty},
    clauses::fetch_add,
    context::{Device, with_device},
    cpu::{Own, RawIndex, Viewable},
    data::{FieldState, KeepsItselfFresh},
    offload,
    queue::Cells,
};
use num_traits::AsPrimitive;
use offload_kernels_gen::{
    analysis::IndexList,
    schedule::SMALL_LIST,
    types::{Rank, Shape},
};
use std::{marker::PhantomData, mem, ops::Index};

/// The most verdicts that one loop keeps.
const MAX_VERDICTS: usize = 256;
/// How far past the end of an array an index may lie, as in a list that counts from 1.
const SLACK: usize = 1 << 10;
/// The marks of a family travel for each list that joins it. So a loop lets only so many try, with indices below a limit.
const FAMILIES: (u64, usize) = (64, 1 << 22);

/// All that a verdict follows from.
#[derive(Clone, Copy, PartialEq)]
struct Question {
    list: IndexList,
    /// The indices must be below this.
    limit: usize,
    /// The address, stride and version of the device's copy, if that has a version.
    contents: Option<(u64, isize, u64)>,
    /// Whether it is a short list of cells on a device.
    may_join: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Repeats,
    Distinct,
    /// No index is in another list of its family either. It has the numbers of that and of itself.
    InFamily([u64; 2]),
}

/// The lists that have last been found to share no index.
#[derive(Default)]
struct Family {
    /// That of its first list.
    number: u64,
    marks: Vec<u64>,
}

/// What one loop knows of its lists on one device.
#[derive(Default)]
pub(super) struct Verdicts {
    known: Vec<(Question, Verdict)>,
    family: Family,
    /// How many lists have tried to join one.
    tried: u64,
    has_warned: bool,
}

/// The array of a launch that holds a list, with its integers taken as unsigned `T`s.
struct Indices<T>(HostArray, PhantomData<T>);

// SAFETY: the leaf is that of a live capture, which has one dimension and integers of this size.
unsafe impl<T: DeviceCopy> Capture for Indices<T> {
    fn shape() -> Shape {
        Shape::Array { element: value_ty::<T>(), rank: Rank::Strided(1) }
    }

    unsafe fn collect(this: *const Self, leaves: &mut impl Collector) {
        // SAFETY: the caller's promise.
        unsafe { leaves.leaf(Leaf::Array((*this).0)) }
    }
}

/// The launch that it belongs to has readied it.
impl<T> KeepsItselfFresh for Indices<T> {}

impl<T> Index<usize> for Indices<T> {
    type Output = T;

    fn index(&self, at: usize) -> &T {
        assert!(at < self.0.shape[0], "a list lies within its array");
        // SAFETY: the element is in range, and the launch holds a borrow of the array.
        unsafe { &*self.0.base.cast::<T>().offset(at as isize * self.0.strides[0]) }
    }
}

impl<T> RawIndex<usize> for Indices<T> {}

impl<T> Viewable for Indices<T> {
    type View = Own<Self>;

    unsafe fn view(this: *const Self) -> Own<Self> {
        // SAFETY: the caller's promise.
        unsafe { Own::new(this) }
    }
}

/// Whether the indices are all different, and below `limit`.
#[offload]
fn are_distinct<T: DeviceCopy + AsPrimitive<usize>>(
    array: HostArray,
    list: IndexList,
    limit: usize,
) -> bool {
    let mut seen = vec![0u64; limit.div_ceil(32)];
    are_new::<T>(array, list, limit, &mut seen)
}

/// The same, if none is marked in `seen` either. It marks them there.
#[offload]
fn are_new<T: DeviceCopy + AsPrimitive<usize>>(
    array: HostArray,
    list: IndexList,
    limit: usize,
    seen: &mut [u64],
) -> bool {
    let (indices, IndexList { first, step, count, .. }) = (Indices::<T>(array, PhantomData), list);
    let mut fails = false;
    #[offload(name = "check_indices", atomic(seen), reduction(||: fails))]
    for at in 0..count {
        let index: usize = indices[first + at * step].as_();
        if index < limit {
            // Only a repeat can carry into another bit, and that has then been found. The upper half
            // of each word takes the carries, so that the sum cannot overflow.
            let bit = 1u64 << (index % 32);
            let before = fetch_add(&mut seen[index / 32], bit);
            fails |= before & bit != 0;
        } else {
            fails = true;
        }
    }
    !fails
}

impl LaunchRequest<'_> {
    fn with_verdicts<T>(&self, work: impl FnOnce(&mut Verdicts) -> T) -> T {
        let (mut state, id) = (self.context.lock(), self.instance.id);
        let memos = &mut Launches::of(&mut state).0.memos;
        let memo = take(memos, id);
        work(&mut memos[id].insert(memo).verdicts)
    }

    /// What must be asked about the lists that the proof of this launch rests on.
    fn questions(
        &self,
        arguments: &mut Arguments,
        memo: &mut Memo,
    ) -> Result<Vec<(Question, HostArray)>, String> {
        arguments.make_resident(false);
        arguments.gather()?;
        let (arrays, bound) = (&self.instance.program.arrays, arguments.lists.bound.clone());
        let (proof, _) =
            memo.proof(self.instance, arguments.lists, bound.iter().all(|it| it.is_whole))?;
        let written = bound.iter().filter(|it| arrays[it.array].written);
        let longest =
            written.flat_map(|it| arguments.host(it.leaf, it.array).shape).max().unwrap_or(0);
        let mut questions = Vec::new();
        for &list in &proof.findings.lists {
            let mut bound =
                *bound.iter().find(|it| it.array == list.array).expect("a list is read");
            let has_version = self.context.driver.is_some() && bound.source != Source::Host;
            if has_version {
                arguments.provide(&mut bound, Some(&proof.footprints[list.array]))?;
            }
            let greatest = arrays[list.array].element.scalar().map_or(0, |it| it.range().1);
            let limit =
                (longest + SLACK).min(IndexList::LIMIT).min((greatest as usize).saturating_add(1));
            let contents =
                has_version.then_some((bound.copy.ptr, bound.copy.strides[0], bound.copy.version));
            let is_short = list.count as u64 <= SMALL_LIST && limit <= FAMILIES.1;
            let may_join = has_version && is_short && proof.findings.is_over_cells;
            questions.push((
                Question { list, limit, contents, may_join },
                arguments.host(bound.leaf, bound.array),
            ));
        }
        Ok(questions)
    }

    fn check<T: DeviceCopy + AsPrimitive<usize>>(
        &self,
        question: Question,
        array: HostArray,
    ) -> Verdict {
        let Question { list, limit, may_join, .. } = question;
        let trial = self.with_verdicts(|it| {
            (may_join && it.tried < FAMILIES.0).then(|| {
                it.tried += 1;
                (it.tried, mem::take(&mut it.family))
            })
        });
        let Some((own, mut family)) = trial else {
            return if are_distinct::<T>(array, list, limit) {
                Verdict::Distinct
            } else {
                Verdict::Repeats
            };
        };
        let words = limit.div_ceil(32);
        if family.marks.len() != words || !are_new::<T>(array, list, limit, &mut family.marks) {
            family = Family { number: own, marks: vec![0; words] };
            if !are_new::<T>(array, list, limit, &mut family.marks) {
                return Verdict::Repeats;
            }
        }
        let number = family.number;
        self.with_verdicts(|it| it.family = family);
        Verdict::InFamily([number, own])
    }

    fn answer(&self, question: Question, array: HostArray) -> Verdict {
        let known = self.with_verdicts(|it| it.known.iter().find(|it| it.0 == question).copied());
        if let Some((_, verdict)) = known {
            return verdict;
        }
        if let Some(field) = FieldState::of(&array).filter(|_| self.context.driver.is_none()) {
            field.on_host(false);
        }
        let check = match array.element_size {
            1 => Self::check::<u8>,
            2 => Self::check::<u16>,
            4 => Self::check::<u32>,
            _ => Self::check::<u64>,
        };
        let verdict = with_device(self.context.device, || check(self, question, array));
        if question.contents.is_some() {
            self.with_verdicts(|it| {
                it.known.truncate(MAX_VERDICTS - 1);
                it.known.insert(0, (question, verdict));
            });
        }
        verdict
    }

    /// Checks the lists that its proof rests on, and notes them in `lists`. If one fails, the loop
    /// must run as written.
    #[inline(never)]
    pub(super) fn has_distinct_indices(&self, lists: &mut Lists) -> bool {
        if self.context.device == Device::Serial {
            return true;
        }
        if self.context.driver.is_some() {
            lists
                .leaves
                .0
                .iter()
                .filter_map(super::field_of)
                .for_each(|it| it.approach(self.context));
        }
        let (mut state, id) = (self.context.lock(), self.instance.id);
        let mut memo = take(&mut Launches::of(&mut state).0.memos, id);
        let questions = self.questions(&mut Arguments::new(self, &mut state, lists), &mut memo);
        Launches::of(&mut state).0.memos[id] = Some(memo);
        drop(state);
        // The launch itself meets an error again, and reports it.
        for (question, array) in questions.unwrap_or_default() {
            let verdict = self.answer(question, array);
            if let Verdict::InFamily(numbers) = verdict {
                lists.family = Some(numbers);
            }
            if verdict == Verdict::Repeats {
                if !self.with_verdicts(|it| mem::replace(&mut it.has_warned, true)) {
                    let (site, list) = (
                        self.instance.site,
                        &self.instance.program.arrays[question.list.array].name,
                    );
                    eprintln!(
                        "offload: warning: {site}: an index in `{list}` repeats or is out of range, so this loop runs as written, on one core; if it only updates elements, name their array in `atomic`"
                    );
                }
                return false;
            }
            lists.distinct.push(question.list);
        }
        true
    }
}

impl Arguments<'_> {
    /// What tells this launch from those over other lists, if its own is in a family.
    #[inline]
    pub(super) fn cells_of_list(&self) -> Option<Cells> {
        let ([family, list], program) = (self.lists.family?, &self.request.instance.program);
        let own = self.lists.distinct.first()?.array;
        let others = program.arrays.iter().enumerate().filter(|&(id, it)| id != own && it.read);
        // Neither launch writes its own list. With equal extents, it cannot write the other's either.
        let vars =
            others.flat_map(|(_, it)| it.pointer.iter().chain(&it.extents).chain(&it.strides));
        let arrays = vars.filter_map(|&var| Some(self.lists.words[program.word_of(var)?]));
        Some(Cells { family, list, arrays: arrays.collect() })
    }
}
