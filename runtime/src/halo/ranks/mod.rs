//! The ranks of a job: how they pass messages, and how they make sure that they agree.

#[cfg(feature = "mpi")]
mod mpi;
pub(super) mod threads;

use super::Error;
use std::{
    cell::RefCell,
    collections::HashMap,
    fmt::{self, Display},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    ptr,
    rc::Rc,
};

/// Says which exchange a message belongs to. It is the message's tag in MPI.
pub(super) type Label = u16;

/// The label of the messages with which neighbours compare an exchange that is new to them.
pub(super) const GREETING: Label = 0;

/// Every MPI allows tags up to this.
const LAST_LABEL: usize = 32767;

/// Carries messages. Those from one rank to another meet their receives in order, whatever their labels.
pub(super) trait Transport {
    fn rank(&self) -> usize;
    fn size(&self) -> usize;
    fn gather(&self, value: u64) -> Vec<u64>;
    /// The caller keeps the transport alive while it uses the traffic.
    fn traffic(&self, label: Label) -> Box<dyn Traffic>;
    /// Ends every rank, with a message.
    fn abort(&self, message: &str) -> !;

    fn takes_device_pointers(&self) -> bool {
        false
    }
}

/// The messages of one exchange. Once it is dropped, none of their memory is used any more.
pub(super) trait Traffic {
    /// Receives are numbered from zero.
    ///
    /// Safety: the memory is the traffic's alone until the message has arrived.
    unsafe fn receive(&mut self, peer: usize, to: *mut [u8]);
    /// Safety: the memory stays as it is until `finish_sends` returns.
    unsafe fn send(&mut self, peer: usize, from: *const [u8]);
    /// The receives that have completed since the last call: with `wait` at least one, unless none
    /// is left. The error is a peer whose message has another label.
    fn arrivals(&mut self, wait: bool) -> Result<Vec<usize>, usize>;
    fn finish_sends(&mut self);
}

/// The processes, or threads, among which boxes are shared out, as one of them sees the group.
///
/// With the feature `mpi`, `Ranks::mpi` makes one from a communicator. A clone is another handle to
/// the same group, and all stay on their thread.
///
/// ```
/// let ranks = offload::halo::Ranks::single();
/// assert_eq!((ranks.rank(), ranks.size()), (0, 1));
/// ```
#[derive(Clone)]
pub struct Ranks(Rc<Group>);

struct Group {
    transport: Box<dyn Transport>,
    /// The label of each exchange on which the neighbours have agreed, by its fingerprint.
    labels: RefCell<HashMap<u64, Label>>,
}

/// A hash that is the same in every process of one program.
pub(super) fn fingerprint(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl Ranks {
    pub(super) fn over(transport: impl Transport + 'static) -> Self {
        Self(Rc::new(Group { transport: Box::new(transport), labels: RefCell::default() }))
    }

    /// This rank's number, from zero.
    ///
    /// ```
    /// assert_eq!(offload::halo::Ranks::on_threads(3, |ranks| ranks.rank()), [0, 1, 2]);
    /// ```
    pub fn rank(&self) -> usize {
        self.0.transport.rank()
    }

    /// The number of ranks.
    ///
    /// ```
    /// assert_eq!(offload::halo::Ranks::on_threads(2, |ranks| ranks.size()), [2, 2]);
    /// ```
    pub fn size(&self) -> usize {
        self.0.transport.size()
    }

    /// Every rank's `value`, in the order of the ranks. It returns once all have called it, and so
    /// serves for checksums and as a barrier in code that runs with and without MPI.
    ///
    /// ```
    /// offload::halo::Ranks::on_threads(3, |ranks| {
    ///     assert_eq!(ranks.gather(10 * ranks.rank() as u64), [0, 10, 20]);
    /// });
    /// ```
    pub fn gather(&self, value: u64) -> Vec<u64> {
        self.0.transport.gather(value)
    }

    /// The fingerprint of `value`, or on every rank the same error if their values differ.
    pub(super) fn agree(&self, what: &str, value: impl Hash) -> Result<u64, Error> {
        let all = self.gather(fingerprint(value));
        match all.iter().position(|&other| other != all[0]) {
            None => Ok(all[0]),
            Some(other) => Err(Error(format!(
                "ranks 0 and {other} disagree on {what}; every rank must give the same, for all \
                 boxes and not only its own"
            ))),
        }
    }

    /// The label of an exchange. If it is new, this first makes sure that the `neighbours` start the
    /// same one and give it the same label. No exchange involves ranks beyond them.
    pub(super) fn label(
        &self,
        exchange: impl Hash,
        description: &dyn Display,
        neighbours: impl FnOnce() -> Vec<usize>,
    ) -> Label {
        if self.size() == 1 {
            return GREETING;
        }
        let (exchange, mut labels) = (fingerprint(exchange), self.0.labels.borrow_mut());
        if let Some(&label) = labels.get(&exchange) {
            return label;
        }
        if labels.len() == LAST_LABEL {
            labels.clear();
        }
        let label = labels.len() as Label + 1;
        self.greet(fingerprint((exchange, label)), &neighbours(), description);
        labels.insert(exchange, label);
        label
    }

    /// Ends the job unless every neighbour says the same word.
    fn greet(&self, word: u64, neighbours: &[usize], exchange: &dyn Display) {
        let (said, mut heard) = (word.to_ne_bytes(), vec![[0u8; 8]; neighbours.len()]);
        let (answers, mut traffic) = (heard.as_mut_ptr(), self.traffic(GREETING));
        for (at, &peer) in neighbours.iter().enumerate() {
            // SAFETY: both words outlive the traffic, and each peer has an answer of its own.
            unsafe {
                traffic.receive(peer, answers.add(at));
                traffic.send(peer, ptr::from_ref(&said));
            }
        }
        let mut left = neighbours.len();
        while left > 0 {
            for at in traffic.arrivals(true).unwrap_or_else(|peer| self.fall_out(peer, exchange)) {
                // SAFETY: this answer has arrived.
                if unsafe { answers.add(at).read() } != said {
                    self.fall_out(neighbours[at], exchange);
                }
                left -= 1;
            }
        }
        traffic.finish_sends();
    }

    /// Ends the job. An error would reach only these two ranks, and leave the rest waiting for them.
    pub(super) fn fall_out(&self, peer: usize, exchange: &dyn Display) -> ! {
        let rank = self.rank();
        self.0.transport.abort(&format!(
            "ranks {rank} and {peer} disagree on an exchange: rank {rank} runs {exchange}, and rank \
             {peer} runs another, or one on another array; every rank must start the same exchanges \
             in the same order"
        ))
    }

    pub(super) fn traffic(&self, label: Label) -> Box<dyn Traffic> {
        self.0.transport.traffic(label)
    }

    pub(super) fn take_device_pointers(&self) -> bool {
        self.0.transport.takes_device_pointers()
    }
}

impl fmt::Debug for Ranks {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Ranks").field("rank", &self.rank()).field("size", &self.size()).finish()
    }
}
