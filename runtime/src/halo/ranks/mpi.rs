//! Ranks that are the processes of an MPI communicator.
//!
//! Messages go through the raw interface: the safe one takes slices, which a device's memory is not,
//! and ties requests to a scope, which an exchange in flight outlives.

use super::{Label, Ranks, Traffic, Transport};
use mpi::{
    Count,
    datatype::{Equivalence, UserDatatype},
    environment::is_finalized,
    ffi::{self, MPI_Comm, MPI_Datatype, MPI_Request, MPI_Status},
    point_to_point::Status,
    raw::AsRaw,
    topology::{Communicator, SimpleCommunicator},
};
use std::{
    ffi::c_int,
    mem::{self, ManuallyDrop},
    process, thread,
};

/// MPI counts in 32 bits, so a longer message is one value of a type made of blocks of this size.
const BLOCK: usize = 1 << 30;

struct Mpi {
    /// A duplicate, so that no message of ours meets one of the user's.
    communicator: ManuallyDrop<SimpleCommunicator>,
    rank: usize,
    size: usize,
    cuda_aware: bool,
}

impl Ranks {
    /// The processes of a communicator, all of which call this. It needs the feature `mpi`.
    /// Messages are staged through pinned host memory, so any MPI will do.
    ///
    /// Start MPI with `Threading::Funneled` or more: the runtime has threads of its own, though they
    /// make no call of MPI.
    ///
    /// It also chooses the default GPU: the communicator's ranks on one host take its GPUs in turn.
    /// Call it before anything else uses a device. `OFFLOAD_DEVICE=cuda:N` overrides the choice.
    ///
    /// A panic that unwinds through an exchange, or through the last user of these ranks, aborts the
    /// job: the other ranks would wait for ever.
    ///
    /// ```no_run
    /// let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    /// let ranks = offload::halo::Ranks::mpi(&universe.world());
    /// println!("rank {} runs on {}", ranks.rank(), offload::device());
    /// ```
    pub fn mpi(communicator: &impl Communicator) -> Self {
        Self::over(Mpi::new(communicator, false))
    }

    /// As [`mpi`](Self::mpi), but MPI is given device pointers, and nothing is staged. This has been
    /// tested on `emulated`, and not with a CUDA-aware MPI.
    ///
    /// ```no_run
    /// let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    /// // SAFETY: this cluster's MPI is built with CUDA support.
    /// let ranks = unsafe { offload::halo::Ranks::cuda_aware_mpi(&universe.world()) };
    /// ```
    ///
    /// # Safety
    ///
    /// The MPI library must be able to send from, and receive into, the memory of the GPU in use.
    pub unsafe fn cuda_aware_mpi(communicator: &impl Communicator) -> Self {
        Self::over(Mpi::new(communicator, true))
    }
}

impl Mpi {
    fn new(communicator: &impl Communicator, cuda_aware: bool) -> Self {
        let (rank, size) = (communicator.rank(), communicator.size());
        crate::context::set_local_rank(communicator.split_shared(rank).rank() as usize);
        let communicator = ManuallyDrop::new(communicator.duplicate());
        let raw = communicator.as_raw();
        // A message of another exchange may be too long, and its label then explains more than MPI can.
        // SAFETY: the communicator is live.
        check(raw, unsafe { ffi::MPI_Comm_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN) });
        Self { communicator, rank: rank as usize, size: size as usize, cuda_aware }
    }
}

impl Drop for Mpi {
    fn drop(&mut self) {
        if is_finalized() {
        } else if thread::panicking() && self.size > 1 {
            self.abort(&format!("rank {} has panicked", self.rank));
        } else {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.communicator) };
        }
    }
}

fn abort(communicator: MPI_Comm, message: &str) -> ! {
    // One write, so that the lines of several ranks do not mingle.
    let line = format!("offload: {message}\n");
    eprint!("{line}");
    // SAFETY: the communicator is live.
    unsafe { ffi::MPI_Abort(communicator, 1) };
    process::abort()
}

fn check(communicator: MPI_Comm, code: c_int) {
    if code != ffi::MPI_SUCCESS as c_int {
        let (mut text, mut len) = ([0u8; ffi::MPI_MAX_ERROR_STRING as usize + 1], 0);
        // SAFETY: the text has room for the longest.
        unsafe { ffi::MPI_Error_string(code, text.as_mut_ptr().cast(), &mut len) };
        let text = String::from_utf8_lossy(&text[..len as usize]);
        abort(communicator, &format!("MPI has failed: {text}"));
    }
}

impl Transport for Mpi {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn gather(&self, value: u64) -> Vec<u64> {
        let (mut all, raw) = (vec![0u64; self.size], self.communicator.as_raw());
        let (own, word) = ((&raw const value).cast(), u64::equivalent_datatype().as_raw());
        // SAFETY: there is a word for each rank.
        check(raw, unsafe {
            ffi::MPI_Allgather(own, 1, word, all.as_mut_ptr().cast(), 1, word, raw)
        });
        all
    }

    fn traffic(&self, label: Label) -> Box<dyn Traffic> {
        Box::new(Requests {
            communicator: self.communicator.as_raw(),
            tag: label.into(),
            receives: Vec::new(),
            peers: Vec::new(),
            sends: Vec::new(),
            open: 0,
        })
    }

    fn abort(&self, message: &str) -> ! {
        abort(self.communicator.as_raw(), message)
    }

    fn takes_device_pointers(&self) -> bool {
        self.cuda_aware
    }
}

struct Requests {
    communicator: MPI_Comm,
    tag: c_int,
    /// MPI clears a request when it reports it.
    receives: Vec<MPI_Request>,
    peers: Vec<usize>,
    sends: Vec<MPI_Request>,
    /// How many requests of either kind are not complete.
    open: usize,
}

impl Requests {
    /// Posts a message of so many bytes. `call` gets their count and type, and the request to set.
    fn post(
        &mut self,
        bytes: usize,
        call: impl FnOnce(Count, MPI_Datatype, *mut MPI_Request) -> c_int,
    ) -> MPI_Request {
        // SAFETY: it is a constant.
        let (byte, mut request) = (u8::equivalent_datatype(), unsafe { ffi::RSMPI_REQUEST_NULL });
        let code = match Count::try_from(bytes) {
            Ok(count) => call(count, byte.as_raw(), &mut request),
            Err(_) => {
                let (blocks, rest) = (bytes / BLOCK, bytes % BLOCK);
                let block = UserDatatype::contiguous(BLOCK as Count, &byte);
                // A request keeps its type alive.
                let whole = UserDatatype::structured(
                    &[blocks as Count, rest as Count],
                    &[0, (blocks * BLOCK) as mpi::Address],
                    &[block.as_ref(), byte],
                );
                call(1, whole.as_raw(), &mut request)
            }
        };
        check(self.communicator, code);
        self.open += 1;
        request
    }
}

impl Traffic for Requests {
    unsafe fn receive(&mut self, peer: usize, to: *mut [u8]) {
        let raw = self.communicator;
        // Any tag is taken, so that a message of another exchange is seen and not left waiting.
        // SAFETY: the caller lends the memory until the message has arrived.
        let request = self.post(to.len(), |count, ty, request| unsafe {
            ffi::MPI_Irecv(to.cast(), count, ty, peer as c_int, ffi::RSMPI_ANY_TAG, raw, request)
        });
        self.receives.push(request);
        self.peers.push(peer);
    }

    unsafe fn send(&mut self, peer: usize, from: *const [u8]) {
        let (raw, tag) = (self.communicator, self.tag);
        // SAFETY: the caller lends the memory until `finish_sends`.
        let request = self.post(from.len(), |count, ty, request| unsafe {
            ffi::MPI_Isend(from.cast(), count, ty, peer as c_int, tag, raw, request)
        });
        self.sends.push(request);
    }

    fn arrivals(&mut self, wait: bool) -> Result<Vec<usize>, usize> {
        let (len, mut count) = (self.receives.len(), 0);
        if len == 0 {
            return Ok(Vec::new());
        }
        // SAFETY: a status is plain integers.
        let mut statuses = vec![unsafe { mem::zeroed::<MPI_Status>() }; len];
        let mut numbers = vec![0; len];
        let some = if wait { ffi::MPI_Waitsome } else { ffi::MPI_Testsome };
        let (requests, found) = (self.receives.as_mut_ptr(), numbers.as_mut_ptr());
        // SAFETY: each array has an entry for each request.
        let code =
            unsafe { some(len as c_int, requests, &mut count, found, statuses.as_mut_ptr()) };
        // The count is negative once no request is left.
        numbers.truncate(count.max(0) as usize);
        self.open -= numbers.len();
        let labelled = numbers.into_iter().zip(statuses).map(|(number, status)| {
            let is_ours = Status::from_raw(status).tag() == self.tag;
            if is_ours { Ok(number as usize) } else { Err(self.peers[number as usize]) }
        });
        labelled.collect::<Result<_, _>>().inspect(|_| check(self.communicator, code))
    }

    fn finish_sends(&mut self) {
        for mut request in self.sends.drain(..) {
            // SAFETY: the request is live.
            check(self.communicator, unsafe {
                ffi::MPI_Wait(&mut request, ffi::RSMPI_STATUS_IGNORE)
            });
            self.open -= 1;
        }
    }
}

impl Drop for Requests {
    fn drop(&mut self) {
        if self.open > 0 {
            abort(self.communicator, "a rank has panicked during an exchange");
        }
    }
}
