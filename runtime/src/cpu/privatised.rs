//! Private copies of the pages that a thread updates often, so that a scatter needs few atomic steps.
//!
//! A copy starts as the identity of the update's operator, and takes plain updates. It is merged into
//! the array atomically, when another page needs its slot or the thread is done with the loop. An
//! update of a page that has no copy is merged by itself, so a thread needs at most `SLOTS` pages.

use super::updates::exchange;
use num_traits::AsPrimitive;
use offload_kernels_gen::{ir::Reduce, types::Scalar};
use std::{any::TypeId, cell::Cell, ptr};

const PAGE: usize = 4096;
/// The largest struct that is updated in a copy. One that starts in a page may end so far beyond it.
const MAX_STRUCT: usize = 256;
const SLOTS: usize = 1024;
/// A page gets its copy after so many updates, with none between them of another page of its slot.
const PATIENCE: usize = 16;
/// How many updates of pages with no copy are merged together.
const BATCH: usize = 64;

/// The bytes of an array that a thread can have copies of all at once.
pub(crate) const PRIVATE_BYTES: usize = SLOTS * PAGE;

/// Which updates of a loop can be made in a copy: those whose order nothing in the loop can see.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scatter {
    /// For each scalar, the operator of all its updates.
    pub operators: [Option<Reduce>; Scalar::I128 as usize],
    /// The scalar that all updated structs consist of, with no padding. It has an operator.
    pub of_structs: Option<Scalar>,
}

impl Scatter {
    pub(crate) const NONE: Self = Self { operators: [None; _], of_structs: None };
}

/// An operator on the bits of a scalar.
#[derive(Clone, Copy)]
struct Operator(Scalar, Reduce);

impl Operator {
    fn identity(self) -> u64 {
        let Self(scalar, op) = self;
        let float = if op == Reduce::Sum { -0.0 } else { f64::NAN };
        match (scalar, op) {
            (Scalar::F32, _) => (float as f32).to_bits().into(),
            (Scalar::F64, _) => float.to_bits(),
            (Scalar::Bool, Reduce::And) => 1,
            (_, Reduce::And) => u64::MAX,
            (_, Reduce::Min) => scalar.range().1 as u64,
            (_, Reduce::Max) => scalar.range().0 as u64,
            _ => 0,
        }
    }

    #[inline]
    fn of(self, a: u64, b: u64) -> u64 {
        macro_rules! floats {
            ($float:ty) => {{
                let [a, b] = [a, b].map(|bits| <$float>::from_bits(bits as _));
                let combined = match self.1 {
                    Reduce::Min => a.min(b),
                    Reduce::Max => a.max(b),
                    _ => a + b,
                };
                combined.to_bits().into()
            }};
        }
        let value = |bits: &u64| self.0.wrap((*bits).into());
        match self {
            Self(Scalar::F32, _) => floats!(f32),
            Self(Scalar::F64, _) => floats!(f64),
            Self(_, Reduce::Min) => std::cmp::min_by_key(a, b, value),
            Self(_, Reduce::Max) => std::cmp::max_by_key(a, b, value),
            Self(_, Reduce::And) => a & b,
            Self(_, Reduce::Or) => a | b,
            Self(_, Reduce::Xor) => a ^ b,
            _ => a.wrapping_add(b),
        }
    }

    /// As many identities as fill a word.
    fn identities(self) -> u64 {
        let lowest = u64::MAX >> (64 - self.0.bits());
        (self.identity() & lowest) * (u64::MAX / lowest)
    }

    /// Merges the first bytes of `copy` into the scalars from the address `shared` on. It leaves alone
    /// those whose copies are still the identity, which need not lie in any array.
    ///
    /// # Safety
    ///
    /// The others must be live, and no thread may use them except by atomic updates.
    #[inline]
    unsafe fn merge(self, shared: usize, copy: &[u64], bytes: usize) {
        // SAFETY: the caller's promise, and each word has the scalar's size.
        unsafe {
            match self.0.size() {
                1 => self.merge_words::<u8>(shared, copy, bytes),
                2 => self.merge_words::<u16>(shared, copy, bytes),
                4 => self.merge_words::<u32>(shared, copy, bytes),
                _ => self.merge_words::<u64>(shared, copy, bytes),
            }
        }
    }

    /// # Safety
    ///
    /// As for `merge`, and `W` must be the unsigned integer of the scalar's size.
    unsafe fn merge_words<W>(self, shared: usize, copy: &[u64], bytes: usize)
    where
        W: AsPrimitive<u64> + PartialEq,
        u64: AsPrimitive<W>,
    {
        // SAFETY: any bytes are such integers.
        let words = &unsafe { copy.align_to::<W>() }.1[..bytes / size_of::<W>()];
        let (identity, shared): (W, *mut W) =
            (self.identity().as_(), ptr::with_exposed_provenance_mut(shared));
        for (at, &own) in words.iter().enumerate().filter(|it| *it.1 != identity) {
            // SAFETY: the caller's promise.
            unsafe {
                exchange(shared.wrapping_add(at), |old: W| self.of(old.as_(), own.as_()).as_())
            };
        }
    }
}

type Page = [u64; (PAGE + MAX_STRUCT) / 8];

#[derive(Default)]
struct Slot {
    /// The address of the page that it has a copy of, plus the number of its scalar, or else zero.
    tag: usize,
    copy: Option<Box<Page>>,
    /// The tag of the last update that found no copy here, and how many such came in a row.
    rival: usize,
    misses: usize,
}

/// The slot and the tag for an update of a scalar at an address.
#[inline(always)]
fn slot_of(address: usize, scalar: Scalar) -> (usize, usize) {
    let page = address / PAGE;
    // Planes of a grid that lie a power of two apart get different slots, and so do the fields of a struct.
    ((page + page / SLOTS * 16 + scalar as usize * 64) % SLOTS, page * PAGE + scalar as usize)
}

/// An update of a page that has no copy. Its terms are a copy of just its own bytes.
struct Miss {
    address: usize,
    bytes: usize,
    operator: Operator,
}

/// One thread's copies.
struct Copies {
    scatter: Scatter,
    /// For each scalar that has an operator, a word of its identities.
    identities: [u64; Scalar::I128 as usize],
    slots: [Slot; SLOTS],
    /// The slots that have a copy.
    used: Vec<usize>,
    #[allow(clippy::vec_box, reason = "a page moves between this list and a slot")]
    spare: Vec<Box<Page>>,
    /// The misses that are yet to be merged, and the terms of each in turn.
    misses: Vec<Miss>,
    terms: Vec<u64>,
}

thread_local! {
    /// Those of the loop that this thread is running, or null.
    static OPEN: Cell<*mut Copies> = const { Cell::new(ptr::null_mut()) };
    /// Those of the last loop, with no page in use.
    static IDLE: Cell<Option<Box<Copies>>> = const { Cell::new(None) };
}

/// The methods that merge are unsafe: the loop that has made the updates must still be running. Its
/// `Scatter` then says that all uses of their scalars are such updates.
impl Copies {
    fn operator(&self, scalar: Scalar) -> Option<Operator> {
        Some(Operator(scalar, self.scatter.operators[scalar as usize]?))
    }

    /// Merges the copy in a slot, and says whether there was one.
    unsafe fn evict(&mut self, slot: usize) -> bool {
        let Slot { tag, copy: Some(copy), .. } = std::mem::take(&mut self.slots[slot]) else {
            return false;
        };
        let scalar = SCALARS.iter().find(|it| **it as usize == tag % PAGE);
        if let Some(operator) = scalar.and_then(|it| self.operator(*it)) {
            // SAFETY: the caller's promise.
            unsafe { operator.merge(tag - tag % PAGE, &*copy, size_of::<Page>()) };
        }
        self.spare.push(copy);
        true
    }

    /// Gives a slot to a page.
    #[cold]
    unsafe fn admit(&mut self, slot: usize, tag: usize, identities: u64) {
        // SAFETY: the caller's promise.
        if !unsafe { self.evict(slot) } {
            self.used.push(slot);
        }
        let mut copy = self.spare.pop().unwrap_or_else(|| Box::new([0; _]));
        copy.fill(identities);
        self.slots[slot] = Slot { tag, copy: Some(copy), ..Slot::default() };
    }

    /// Merges the misses. An atomic step lets no later load begin, so all their cache lines are loaded first.
    #[inline(never)]
    unsafe fn merge_misses(&mut self) {
        self.misses.iter().for_each(|miss| prefetch(miss.address));
        let mut rest = &self.terms[..];
        for Miss { address, bytes, operator } in self.misses.drain(..) {
            let own;
            (own, rest) = rest.split_at(bytes.div_ceil(8));
            // SAFETY: the caller's promise.
            unsafe { operator.merge(address, own, bytes) };
        }
        self.terms.clear();
    }

    /// Room for an update that has found no copy, unless its scalar has no operator.
    #[inline(never)]
    unsafe fn miss(&mut self, address: usize, bytes: usize, scalar: Scalar) -> Option<&mut [u64]> {
        let (operator, identities) = (self.operator(scalar)?, self.identities[scalar as usize]);
        let (at, tag) = slot_of(address, scalar);
        let slot = &mut self.slots[at];
        slot.misses = usize::from(slot.rival == tag) * slot.misses + 1;
        slot.rival = tag;
        // SAFETY: the caller's promise.
        unsafe {
            if slot.misses >= PATIENCE {
                self.admit(at, tag, identities);
            }
            if self.misses.len() == BATCH {
                self.merge_misses();
            }
        }
        self.misses.push(Miss { address, bytes, operator });
        let first = self.terms.len();
        self.terms.resize(first + bytes.div_ceil(8), identities);
        Some(&mut self.terms[first..])
    }
}

#[inline(always)]
fn prefetch(address: usize) {
    cfg_select! {
        target_arch = "x86_64" => {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            // SAFETY: every x86-64 has SSE, and a prefetch may name any address.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(ptr::without_provenance(address)) }
        }
        _ => _ = address,
    }
}

/// While this lives, the thread's updates go to copies. They are in the arrays once it is dropped.
pub(super) struct Privatised(*mut Copies);

impl Privatised {
    /// It must be dropped before the loop of `scatter` ends, and the thread must run no other till then.
    pub(super) fn open(scatter: &Scatter) -> Option<Self> {
        if *scatter == Scatter::NONE {
            return None;
        }
        let mut copies = IDLE.try_with(Cell::take).ok().flatten().unwrap_or_else(|| {
            Box::new(Copies {
                scatter: Scatter::NONE,
                identities: [0; _],
                slots: std::array::from_fn(|_| Slot::default()),
                used: Vec::new(),
                spare: Vec::new(),
                misses: Vec::new(),
                terms: Vec::new(),
            })
        });
        copies.scatter = *scatter;
        for &scalar in SCALARS {
            copies.identities[scalar as usize] =
                copies.operator(scalar).map_or(0, Operator::identities);
        }
        OPEN.set(Box::into_raw(copies));
        Some(Self(OPEN.get()))
    }
}

impl Drop for Privatised {
    fn drop(&mut self) {
        OPEN.set(ptr::null_mut());
        // SAFETY: `open` has made it from a box, and nothing else points to it now.
        let mut copies = unsafe { Box::from_raw(self.0) };
        // SAFETY: the promise made to `open`.
        unsafe {
            copies.merge_misses();
            while let Some(slot) = copies.used.pop() {
                copies.evict(slot);
            }
        }
        _ = IDLE.try_with(|idle| idle.set(Some(copies)));
    }
}

macro_rules! scalars {
    ($($ty:ty: $scalar:ident),*) => {
        const SCALARS: &[Scalar] = &[$(Scalar::$scalar),*];

        #[inline(always)]
        fn scalar_of<T>() -> Option<Scalar> {
            let ty = typeid::of::<T>();
            $(if ty == TypeId::of::<$ty>() { return Some(Scalar::$scalar); })*
            None
        }
    };
}

scalars! {
    f64: F64, f32: F32, u32: U32, usize: Usize, u64: U64, i32: I32, i64: I64, isize: Isize,
    u16: U16, i16: I16, u8: U8, i8: I8, bool: Bool
}

/// Makes an update whose old value the loop does not use, and gives some value of its type. With `None`
/// it has done nothing, and the caller must make the update atomically.
///
/// # Safety
///
/// As for `update_atomically`.
#[inline(always)]
pub(super) unsafe fn update_privately<T: Copy>(
    place: *mut T,
    update: impl Fn(T) -> T,
) -> Option<T> {
    // SAFETY: only this thread uses its copies, and an update makes no other.
    let copies = unsafe { OPEN.get().as_mut() }.filter(|_| size_of::<T>() <= MAX_STRUCT)?;
    let (address, scalar) =
        (place.expose_provenance(), scalar_of::<T>().or(copies.scatter.of_structs)?);
    let (at, tag) = slot_of(address, scalar);
    let slot = &mut copies.slots[at];
    // SAFETY: the loop is running, and a slot with a tag has a copy. Both kinds of room are filled with
    // scalars of the one type that a `T` consists of.
    unsafe {
        let own: *mut T = if slot.tag == tag {
            slot.misses = 0;
            slot.copy.as_deref_mut().unwrap_unchecked().as_mut_ptr().byte_add(address % PAGE).cast()
        } else {
            copies.miss(address, size_of::<T>(), scalar)?.as_mut_ptr().cast()
        };
        let new = update(own.read_unaligned());
        own.write_unaligned(new);
        Some(new)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::update_atomically, *};

    fn scatter(scalar: Scalar, op: Reduce) -> Scatter {
        let mut scatter = Scatter { of_structs: Some(scalar), ..Scatter::NONE };
        scatter.operators[scalar as usize] = Some(op);
        scatter
    }

    /// Has three threads update some elements, and compares the result with that of one.
    fn check<T: Copy + Send + Sync + std::fmt::Debug>(
        (scalar, op): (Scalar, Reduce),
        start: Vec<T>,
        subscripts: &[usize],
        update: impl Fn(T, usize) -> T + Sync,
    ) {
        let (mut expected, mut shared) = (start.clone(), start);
        let steps = || subscripts.iter().enumerate();
        (0..3)
            .flat_map(|_| steps())
            .for_each(|(step, &at)| expected[at] = update(expected[at], step));
        let first = shared.as_mut_ptr().expose_provenance();
        let run = || {
            let _copies = Privatised::open(&scatter(scalar, op));
            for (step, &at) in steps() {
                let place = ptr::with_exposed_provenance::<T>(first).wrapping_add(at);
                // SAFETY: the subscript is in range, and all threads only update.
                unsafe { update_atomically(place, |old| update(old, step)) };
            }
            // SAFETY: they are open.
            let copies = unsafe { &*OPEN.get() };
            assert!((1..=SLOTS).contains(&(copies.used.len() + copies.spare.len())));
        };
        std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(run)));
        for &at in subscripts.iter().chain(&[0, shared.len() - 1]) {
            assert_eq!(
                format!("{:?}", shared[at]),
                format!("{:?}", expected[at]),
                "{op:?} at {at}"
            );
        }
    }

    #[test]
    fn each_operator_starts_from_its_identity() {
        use {Reduce::*, Scalar::*};
        let few = &Vec::from_iter((0..300).map(|step| 1 + step * 7 % 40));
        check((F32, Sum), vec![-0.0f32; 50], few, |old, step| old - (step % 2) as f32);
        check((F64, Min), vec![f64::NAN; 50], few, |old, step| old.min(step as f64));
        check((F32, Max), vec![-1e9f32; 50], few, |old, step| old.max(-(step as f32) - 1.0));
        check((I8, Max), vec![-100i8; 50], few, |old, step| old.max((step % 90) as i8 - 120));
        check((U64, Min), vec![u64::MAX - 9; 50], few, |old, step| old.min(u64::MAX - step as u64));
        check((U16, Sum), vec![5000u16; 50], few, |old, step| old.wrapping_sub(step as u16));
        check((I32, And), vec![-1i32; 50], few, |old, step| old & !(1 << (step % 32)));
        check((U8, Xor), vec![9u8; 50], few, |old, step| old ^ step as u8);
        check((Bool, And), vec![true; 50], few, |old, step| old & (step % 40 < 20));
        check((Bool, Or), vec![false; 50], few, |old, step| old | (step % 40 < 20));
    }

    #[test]
    fn structs_straddle_pages_that_outnumber_the_slots() {
        let len = 3 * PRIVATE_BYTES / 2 / size_of::<[f64; 31]>();
        let subscripts = Vec::from_iter((0..len).chain(0..len / 8));
        let add = |old: [f64; 31], step| old.map(|it| it + step as f64);
        check((Scalar::F64, Reduce::Sum), vec![[1.0; 31]; len], &subscripts, add);
    }
}
