//! Host arrays that are known to hold one value throughout, so that a device can fill its own copy.

use crate::{
    capture::HostArray,
    memory::{self, Blank, HOLDING, Holder},
};
use std::sync::{
    Mutex, PoisonError,
    atomic::Ordering::{Acquire, Release},
};

/// Its lock may be taken after a device's, and never before.
static BLANKS: Mutex<Vec<Blank>> = Mutex::new(Vec::new());

/// The bit of `HOLDING` that says whether there are any.
pub(super) const BIT: u64 = 1;

/// Beyond this many, the oldest is forgotten, and will be uploaded.
const MAX_BLANKS: usize = 256;

fn change<T>(change: impl FnOnce(&mut Vec<Blank>) -> T) -> T {
    let mut blanks = BLANKS.lock().unwrap_or_else(PoisonError::into_inner);
    let result = change(&mut blanks);
    if blanks.is_empty() {
        HOLDING.fetch_and(!BIT, Release);
    } else {
        HOLDING.fetch_or(BIT, Release);
    }
    result
}

fn exist() -> bool {
    HOLDING.load(Acquire) & BIT != 0
}

/// Notes that the elements of `host` are all alike, until one of `holders` is written or ends.
///
/// # Safety
///
/// They must be, and the array must be live.
pub(super) unsafe fn note(host: &HostArray, holders: Vec<Holder>) {
    if memory::span(host).is_some() && memory::is_dense(host) && !holders.is_empty() {
        // SAFETY: the caller's promise, and it is not empty.
        let value = unsafe { memory::first_element(host) };
        change(|blanks| {
            blanks.drain(..(blanks.len() + 1).saturating_sub(MAX_BLANKS));
            blanks.push(Blank { host: *host, value, holders });
        });
        memory::new_epoch();
    }
}

pub(super) fn forget(is_due: impl Fn(&Blank) -> bool) {
    if exist() {
        change(|blanks| blanks.retain(|blank| !is_due(blank)));
    }
}

pub(super) fn any(is_wanted: impl Fn(&Blank) -> bool) -> bool {
    exist() && change(|blanks| blanks.iter().any(is_wanted))
}

/// Forgets the blanks that may share a byte with `array`, and returns one that holds all of it.
pub(super) fn take(array: &HostArray) -> Option<Blank> {
    let (low, high) = memory::span(array).filter(|_| exist())?;
    let span = |blank: &Blank| memory::span(&blank.host).unwrap_or_default();
    let meets = |blank: &mut Blank| span(blank).0 < high && low < span(blank).1;
    let meeting: Vec<_> = change(|blanks| blanks.extract_if(.., meets).collect());
    meeting.into_iter().find(|blank| {
        span(blank).0 <= low && high <= span(blank).1 && blank.host.element == array.element
    })
}

/// Forgets the blanks that may share a byte with an array that is being written in host memory.
pub(crate) fn forget_meeting(array: &HostArray) {
    take(array);
}
