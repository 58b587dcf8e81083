//! A prefix sum of floats with the grouping that it has on every device: see [`Grouping`].
//!
//! The sum before a term follows from earlier terms alone, so one core can find it as it goes.
//!
//! [`Grouping`]: offload_kernels_gen::schedule::Grouping

use super::{Part, partials::Partial, shares::Reducible};
use offload_kernels_gen::{
    ir::Reduce,
    schedule::{SCAN_CELLS, SCAN_THREADS},
    target::WARP,
    types::{Scalar, Ty},
};
use std::ptr;

/// The terms of a row, the rows of a strip and the strips of a tile.
const ROW: usize = WARP as usize;
const STRIP: usize = SCAN_CELLS as usize;
const TILE: usize = (SCAN_THREADS / WARP) as usize;
const ROUNDS: usize = ROW.ilog2() as usize;

/// Adds in the precision of the variable. Rounding an `f64` sum of two `f32`s gives their `f32` sum.
#[inline(always)]
fn add<const SINGLE: bool>(a: f64, b: f64) -> f64 {
    if SINGLE { f64::from((a + b) as f32) } else { a + b }
}

/// A Kogge-Stone scan of up to a row, one term at a time.
#[derive(Default)]
struct Row {
    /// For each round, the sums that it has started from.
    rounds: [[f64; ROW]; ROUNDS],
    len: usize,
}

impl Row {
    /// Takes the next term, and returns the sum up to it.
    #[inline(always)]
    fn push<const SINGLE: bool>(&mut self, mut sum: f64) -> f64 {
        let at = self.len % ROW;
        for (round, sums) in self.rounds.iter_mut().enumerate() {
            sums[at] = sum;
            if let Some(below) = at.checked_sub(1 << round) {
                sum = add::<SINGLE>(sums[below], sum);
            }
        }
        self.len += 1;
        sum
    }
}

/// The scan of one real number.
#[derive(Default)]
struct Prefix {
    terms: Row,
    strips: Row,
    /// The sums before the current tile and strip, and within that strip before the current row and term.
    before_tile: f64,
    before_strip: f64,
    before_row: f64,
    in_strip: f64,
    /// The sum before the current term, and what that has come to so far.
    before: f64,
    term: f64,
}

impl Prefix {
    fn new(start: f64) -> Self {
        let (before_tile, before_strip, before) = (start, start, start);
        let [before_row, in_strip, term] = [-0.0; 3];
        Self { before_tile, before_strip, before_row, in_strip, before, term, ..Self::default() }
    }

    fn end_strip<const SINGLE: bool>(&mut self) {
        let in_tile = self.strips.push::<SINGLE>(self.in_strip);
        self.before_strip = add::<SINGLE>(self.before_tile, in_tile);
        (self.before_row, self.in_strip, self.terms.len) = (-0.0, -0.0, 0);
        if self.strips.len == TILE {
            (self.before_tile, self.strips.len) = (self.before_strip, 0);
        }
    }

    #[inline(always)]
    fn end_term<const SINGLE: bool>(&mut self) {
        self.in_strip = add::<SINGLE>(self.before_row, self.terms.push::<SINGLE>(self.term));
        if self.terms.len == ROW * STRIP {
            self.end_strip::<SINGLE>();
        } else if self.terms.len.is_multiple_of(ROW) {
            self.before_row = self.in_strip;
        }
        (self.before, self.term) = (add::<SINGLE>(self.before_strip, self.in_strip), -0.0);
    }

    /// The sum of all, for which zeros fill the last tile.
    fn total<const SINGLE: bool>(&mut self) -> f64 {
        while !self.terms.len.is_multiple_of(ROW) {
            self.end_term::<SINGLE>();
        }
        while self.terms.len + self.strips.len > 0 {
            self.end_strip::<SINGLE>();
        }
        self.before_tile
    }
}

/// Keeps the share that the body knows as the variable of a scan at the sum up to there.
///
/// Each of its methods must be given that share.
pub struct Scan {
    /// One for each real number of the variable. A scan of anything else has none, and its share just adds up.
    numbers: Vec<Prefix>,
    is_single: bool,
    /// As in a `TermLayout`.
    level: u8,
    /// Whether a term has begun.
    is_open: bool,
}

/// The scan into `total`, and its share, for a part that is the whole loop.
///
/// # Safety
///
/// `total` must be live.
#[inline(never)]
pub unsafe fn scan_of<T: Reducible + ?Sized, I>(
    total: *const T,
    _: Reduce,
    part: &Part<I>,
) -> (Scan, T::Share) {
    assert!(part.is_alone, "a scan keeps to one core");
    // SAFETY: the caller's promise, and these are its own bytes.
    let (ty, mut share) = unsafe { ((*total).ty(), (*total).share((*total).bytes())) };
    let level = part.terms.map_or(u8::MAX, |it| it.level);
    let mut scan = Scan { numbers: Vec::new(), is_single: false, level, is_open: false };
    if let Ty::Scalar(float @ (Scalar::F32 | Scalar::F64))
    | Ty::Complex(float @ (Scalar::F32 | Scalar::F64)) = ty
    {
        scan.is_single = float == Scalar::F32;
        // SAFETY: the share is so many floats of this type.
        let start = |at| Prefix::new(unsafe { read(&mut share, at, scan.is_single) });
        scan.numbers = (0..ty.size() / float.size()).map(start).collect();
    }
    (scan, share)
}

/// # Safety
///
/// The share must have such a float at this place.
#[inline(always)]
unsafe fn read<T>(share: &mut T, at: usize, is_single: bool) -> f64 {
    let first = ptr::from_mut(share);
    // SAFETY: the caller's promise.
    unsafe {
        if is_single { (*first.cast::<f32>().add(at)).into() } else { *first.cast::<f64>().add(at) }
    }
}

impl Scan {
    /// Replaces each number of the share by what `change` makes of it, which is rounded to its type.
    #[inline(always)]
    unsafe fn each<T>(&mut self, share: &mut T, change: impl Fn(&mut Prefix, f64) -> f64) {
        for (at, number) in self.numbers.iter_mut().enumerate() {
            // SAFETY: the caller promises the share, which has a float for each of these.
            unsafe {
                let new = change(number, read(share, at, self.is_single));
                match self.is_single {
                    true => *ptr::from_mut(share).cast::<f32>().add(at) = new as f32,
                    false => *ptr::from_mut(share).cast::<f64>().add(at) = new,
                }
            }
        }
    }

    #[inline(always)]
    fn end_term(&mut self) {
        for number in self.numbers.iter_mut().filter(|_| self.is_open) {
            if self.is_single { number.end_term::<true>() } else { number.end_term::<false>() }
        }
        self.is_open = true;
    }

    /// Says that an iteration of the parallel loop at `level` begins.
    ///
    /// # Safety
    ///
    /// `share` must be the one that it was made with.
    #[inline(always)]
    pub unsafe fn begin<T>(&mut self, share: &mut T, level: u8, is_innermost: bool) {
        if level == self.level || is_innermost && level < self.level {
            self.end_term();
            // SAFETY: the caller's promise.
            unsafe { self.each(share, |it, _| it.before) }
        }
    }

    /// Has the share hold the current term, as the body is about to update it.
    ///
    /// # Safety
    ///
    /// As for [`begin`](Self::begin).
    #[inline(always)]
    pub unsafe fn before_update<T>(&mut self, share: &mut T) {
        // SAFETY: the caller's promise.
        unsafe { self.each(share, |it, _| it.term) }
    }

    /// Takes the term from the share, which then holds the running sum again.
    ///
    /// # Safety
    ///
    /// As for [`begin`](Self::begin).
    #[inline(always)]
    pub unsafe fn after_update<T>(&mut self, share: &mut T) {
        let take = |it: &mut Prefix, term| {
            it.term = term;
            it.before + term
        };
        // SAFETY: the caller's promise.
        unsafe { self.each(share, take) }
    }

    /// The variable's last value.
    ///
    /// # Safety
    ///
    /// As for [`begin`](Self::begin).
    pub unsafe fn finish<T>(mut self, share: &mut T) -> Partial {
        let total = if self.is_single { Prefix::total::<true> } else { Prefix::total::<false> };
        self.end_term();
        // SAFETY: the caller's promise.
        unsafe { self.each(share, |it, _| total(it)) };
        Partial::replacing(share)
    }
}
