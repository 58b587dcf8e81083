//! Whether this process is one rank of an MPI job.

use anyhow::Result;
use offload::halo::Ranks;
use std::env;

/// Launchers set one of these. MPI is not started without one, so a build with it runs anywhere.
const LAUNCHED: [&str; 3] = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"];

/// This process's part in an MPI job, which ends when this is dropped.
pub struct Job {
    /// Declared first, as it must not outlive MPI.
    ranks: Option<Ranks>,
    #[cfg(feature = "mpi")]
    _universe: Option<mpi::environment::Universe>,
}

impl Job {
    /// Starts MPI if `mpirun` has started this process. It comes before any use of a device, because
    /// it chooses the GPU.
    pub fn join() -> Result<Self> {
        let is_launched = LAUNCHED.iter().any(|name| env::var_os(name).is_some());
        #[cfg(feature = "mpi")]
        let universe = is_launched
            .then(|| mpi::initialize_with_threading(mpi::Threading::Funneled))
            .flatten()
            .map(|(universe, _)| universe);
        let ranks = world();
        anyhow::ensure!(
            ranks.is_some() || !is_launched,
            "this program was started as an MPI rank, but built without MPI; build it with \
             `--features mpi`"
        );
        Ok(Self {
            ranks,
            #[cfg(feature = "mpi")]
            _universe: universe,
        })
    }

    /// Whether this process is the one that prints.
    pub fn is_first(&self) -> bool {
        self.ranks.as_ref().is_none_or(|ranks| ranks.rank() == 0)
    }
}

/// The ranks of the job that this process has joined, if it has.
pub(super) fn world() -> Option<Ranks> {
    #[cfg(feature = "mpi")]
    if mpi::environment::is_initialized() {
        return Some(Ranks::mpi(&mpi::topology::SimpleCommunicator::world()));
    }
    None
}
