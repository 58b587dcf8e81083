//! Ranks that are threads of one process.

use super::{Label, Ranks, Traffic, Transport};
use crate::{context::Context, context::with_context};
use std::{
    cell::RefCell,
    collections::HashMap,
    mem::MaybeUninit,
    panic::resume_unwind,
    rc::Rc,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
};

/// The label of `gather`, which no exchange has.
const GATHER: Label = Label::MAX;

struct Letter {
    label: Label,
    /// An element may have padding.
    bytes: Box<[MaybeUninit<u8>]>,
}

#[derive(Default)]
struct Mail {
    /// By sender, and by position among that sender's letters to this rank.
    letters: HashMap<(usize, u64), Letter>,
    /// The ranks that will send no more, in the order in which they ended.
    ended: Vec<usize>,
}

#[derive(Default)]
struct Mailbox {
    mail: Mutex<Mail>,
    changed: Condvar,
}

impl Mailbox {
    /// No change to the mail can be left half done by a panic.
    fn open(&self) -> MutexGuard<'_, Mail> {
        self.mail.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut Mail)) {
        change(&mut self.open());
        self.changed.notify_one();
    }
}

struct Seat {
    rank: usize,
    mailboxes: Arc<[Mailbox]>,
    /// For each peer, how many messages to it and how many receives from it have been posted.
    posted: RefCell<Vec<(u64, u64)>>,
}

#[derive(Clone)]
pub(in crate::halo) struct Thread(Rc<Seat>);

impl Thread {
    fn new(rank: usize, mailboxes: Arc<[Mailbox]>) -> Self {
        let posted = RefCell::new(vec![(0, 0); mailboxes.len()]);
        Self(Rc::new(Seat { rank, mailboxes, posted }))
    }
}

impl Ranks {
    /// One rank, which owns every box.
    ///
    /// ```
    /// assert_eq!(offload::halo::Ranks::single().gather(7), [7]);
    /// ```
    pub fn single() -> Self {
        Self::over(Thread::new(0, Arc::new([Mailbox::default()])))
    }

    /// Runs `count` ranks as threads, all on this thread's device, and returns each one's result. They
    /// pack, stage and unpack their messages as over MPI, so this tests a program where there is none.
    ///
    /// ```
    /// let squares = offload::halo::Ranks::on_threads(4, |ranks| ranks.rank().pow(2));
    /// assert_eq!(squares, [0, 1, 4, 9]);
    /// ```
    ///
    /// # Panics
    ///
    /// If a rank panics, or ends while another waits for it.
    pub fn on_threads<R: Send>(count: usize, run: impl Fn(&Self) -> R + Sync) -> Vec<R> {
        spawn(count, |thread| run(&Self::over(thread)))
    }
}

/// Tells every rank that this one has ended, however it does.
struct Farewell<'a>(usize, &'a [Mailbox]);

impl Drop for Farewell<'_> {
    fn drop(&mut self) {
        self.1.iter().for_each(|mailbox| mailbox.change(|mail| mail.ended.push(self.0)));
    }
}

pub(in crate::halo) fn spawn<R: Send>(count: usize, run: impl Fn(Thread) -> R + Sync) -> Vec<R> {
    let mailboxes: Arc<[Mailbox]> = (0..count).map(|_| Mailbox::default()).collect();
    let (context, mailboxes, run) = (Context::current(), &mailboxes, &run);
    let outcomes: Vec<_> = thread::scope(|scope| {
        // Made first, so that if a thread cannot be started, none waits for it or for a later one.
        let farewells: Vec<_> = (0..count).map(|rank| Farewell(rank, mailboxes)).collect();
        let threads = farewells.into_iter().map(|farewell| {
            scope.spawn(move || {
                let farewell = farewell;
                with_context(context, || run(Thread::new(farewell.0, mailboxes.clone())))
            })
        });
        threads.collect::<Vec<_>>().into_iter().map(|thread| thread.join()).collect()
    });
    // The first rank to fail has the cause, and others may only have missed it.
    let ended = mailboxes.first().map_or_else(Vec::new, |mailbox| mailbox.open().ended.clone());
    let first = ended.into_iter().find(|&rank| outcomes[rank].is_err()).unwrap_or(0);
    let results =
        outcomes.into_iter().enumerate().filter(|(rank, it)| it.is_ok() || *rank == first);
    results.map(|(_, outcome)| outcome.unwrap_or_else(|panic| resume_unwind(panic))).collect()
}

impl Transport for Thread {
    fn rank(&self) -> usize {
        self.0.rank
    }

    fn size(&self) -> usize {
        self.0.mailboxes.len()
    }

    fn gather(&self, value: u64) -> Vec<u64> {
        let mut all = vec![[0u8; 8]; self.size()];
        let (first, own, mut traffic) =
            (all.as_mut_ptr(), value.to_ne_bytes(), self.traffic(GATHER));
        for peer in 0..self.size() {
            // SAFETY: both outlive the traffic, and each peer has a word of its own.
            unsafe {
                traffic.receive(peer, first.add(peer));
                traffic.send(peer, &raw const own);
            }
        }
        let astray = |peer| {
            self.abort(&format!(
                "rank {peer} runs an exchange while rank {} makes a layout or an array, or gathers; \
                 every rank must do these in the same order",
                self.rank()
            ))
        };
        while !traffic.arrivals(true).unwrap_or_else(astray).is_empty() {}
        all.into_iter().map(u64::from_ne_bytes).collect()
    }

    fn traffic(&self, label: Label) -> Box<dyn Traffic> {
        Box::new(Letters { seat: self.0.clone(), label, expected: Vec::new(), receives: 0 })
    }

    fn abort(&self, message: &str) -> ! {
        panic!("offload: {message}")
    }
}

/// A send copies its message at once, and `arrivals` copies it again to where it is expected.
struct Letters {
    seat: Rc<Seat>,
    label: Label,
    expected: Vec<Expected>,
    receives: usize,
}

struct Expected {
    number: usize,
    key: (usize, u64),
    to: *mut [u8],
}

impl Traffic for Letters {
    unsafe fn receive(&mut self, peer: usize, to: *mut [u8]) {
        let position = &mut self.seat.posted.borrow_mut()[peer].1;
        *position += 1;
        self.expected.push(Expected { number: self.receives, key: (peer, *position), to });
        self.receives += 1;
    }

    unsafe fn send(&mut self, peer: usize, from: *const [u8]) {
        let position = &mut self.seat.posted.borrow_mut()[peer].0;
        *position += 1;
        // SAFETY: the caller promises that the memory is live and does not change.
        let bytes = unsafe { &*(from as *const [MaybeUninit<u8>]) }.into();
        let (key, letter) = ((self.seat.rank, *position), Letter { label: self.label, bytes });
        self.seat.mailboxes[peer].change(|mail| _ = mail.letters.insert(key, letter));
    }

    fn arrivals(&mut self, wait: bool) -> Result<Vec<usize>, usize> {
        let (rank, mut delivered) = (self.seat.rank, Vec::new());
        let mailbox = &self.seat.mailboxes[rank];
        let mut mail = mailbox.open();
        loop {
            self.expected.retain(|&Expected { number, key, to }| {
                let letter = mail.letters.remove(&key);
                letter.map(|letter| delivered.push((number, key.0, to, letter))).is_none()
            });
            if !wait || !delivered.is_empty() || self.expected.is_empty() {
                break;
            }
            let mut awaited = self.expected.iter().map(|expected| expected.key.0);
            if let Some(peer) = awaited.find(|peer| mail.ended.contains(peer)) {
                panic!(
                    "offload: rank {rank} waits for rank {peer}, which has ended; every rank must \
                     make the same layouts and arrays, and start the same exchanges"
                );
            }
            mail = mailbox.changed.wait(mail).unwrap_or_else(PoisonError::into_inner);
        }
        drop(mail);
        let copied = delivered.into_iter().map(|(number, peer, to, Letter { label, bytes })| {
            if (label, bytes.len()) != (self.label, to.len()) {
                return Err(peer);
            }
            // SAFETY: the memory is the traffic's, and is as long as the letter.
            unsafe { bytes.as_ptr().copy_to_nonoverlapping(to.cast(), bytes.len()) };
            Ok(number)
        });
        copied.collect()
    }

    fn finish_sends(&mut self) {}
}
