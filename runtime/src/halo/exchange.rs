//! The options of an exchange, and their checks.

use super::{
    BoxArray, Error, InFlight, Wire,
    array::Storage,
    error::ensure,
    flight::Tuning,
    kernels::{Choose, Components, adding, storing},
    overlaps::Pattern,
    plan::Key,
};
use crate::DeviceCopy;
use std::{
    any::type_name,
    fmt,
    marker::PhantomData,
    ops::{Add, Range},
};

/// The default of [`Exchange::threshold`]. docs/halo.md has the measurement behind it.
const THRESHOLD: usize = 8 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Operation {
    Fill,
    Sum,
}

/// All that the ranks must agree on.
#[derive(Clone, Debug, Hash)]
pub(super) struct Request {
    operation: Operation,
    ghosts: [usize; 3],
    components: Range<usize>,
    faces_only: bool,
    into_ghosts: [usize; 3],
    wire: &'static str,
}

/// An exchange that [`BoxArray::exchange`] has begun to describe. `W` is the type in its messages.
///
/// Every rank runs it with the same options, apart from those that only tune it. The first use of
/// some options makes a plan, which the layout keeps. If neighbouring ranks turn out to run different
/// exchanges, the job ends with a message that says so.
///
/// ```
/// # use offload::halo::*;
/// # let layout = Layout::regular(&Ranks::single(), Box3::of_size([8; 3]), [true; 3], 4)?;
/// let mut u = BoxArray::new(&layout, [2; 3], 5, 0.0f64)?;
/// u.exchange().ghosts([1; 3]).components(1..4).faces_only().wire::<f32>().fill()?;
/// assert!(u.exchange().ghosts([3; 3]).fill().is_err());
/// # Ok::<(), Error>(())
/// ```
#[must_use = "an exchange does nothing until `fill`, `sum`, `start_fill` or `start_sum` is called"]
#[derive(Debug)]
pub struct Exchange<'a, T: DeviceCopy, W = T> {
    array: &'a mut BoxArray<T>,
    request: Request,
    tuning: Tuning,
    wire: PhantomData<W>,
}

impl<'a, T: DeviceCopy> Exchange<'a, T> {
    pub(super) fn new(array: &'a mut BoxArray<T>) -> Self {
        let request = Request {
            operation: Operation::Fill,
            ghosts: array.storage.ghosts,
            components: 0..array.storage.components,
            faces_only: false,
            into_ghosts: [0; 3],
            wire: type_name::<T>(),
        };
        let tuning = Tuning { threshold: THRESHOLD, launch_per_tag: false };
        Self { array, request, tuning, wire: PhantomData }
    }
}

/// Makes an example from statements about `u`, whose two components are 1 on one periodic box of
/// 2 x 2 x 2 cells, and 0 on its two ghost layers. `total` adds up all that an array stores.
macro_rules! example {
    ($($line:literal)*) => {
        concat!(
            "```\n",
            "# use offload::halo::*;\n",
            "# let layout = Layout::regular(&Ranks::single(), Box3::of_size([2; 3]), [true; 3], 2)?;\n",
            "# let mut u = BoxArray::new(&layout, [2; 3], 2, 0.0f64)?;\n",
            "# u.host_mut()[0].data.slice_mut(ndarray::s![.., 2..4, 2..4, 2..4]).fill(1.0);\n",
            "# let total = |u: &BoxArray<f64>| u.host()[0].data.sum();\n",
            "// Two components are 1 on a periodic box of side 2, and 0 on its two ghost layers.\n",
            $($line, "\n",)*
            "# Ok::<(), Error>(())\n",
            "```"
        )
    };
}
pub(super) use example;

impl<'a, T: DeviceCopy, W: Wire<T>> Exchange<'a, T, W> {
    /// Fills, or sums from, only so many ghost layers along x, y and z.
    ///
    #[doc = example!("u.exchange().ghosts([1, 0, 0]).fill()?;" "assert_eq!(total(&u), 2.0 * 16.0);")]
    pub fn ghosts(mut self, layers: [usize; 3]) -> Self {
        self.request.ghosts = layers;
        self
    }

    /// Exchanges only these components.
    ///
    #[doc = example!("u.exchange().components(1..2).fill()?;" "assert_eq!(total(&u), 8.0 + 216.0);")]
    pub fn components(mut self, components: Range<usize>) -> Self {
        self.request.components = components;
        self
    }

    /// Makes a fill leave out edges and corners, which a cross-shaped stencil does not read.
    ///
    #[doc = example!("u.exchange().faces_only().fill()?;" "assert_eq!(total(&u), 2.0 * 7.0 * 8.0);")]
    pub fn faces_only(mut self) -> Self {
        self.request.faces_only = true;
        self
    }

    /// Makes a sum give its result to so many ghost layers too. They must be among those summed.
    ///
    #[doc = example!("u.exchange().into_ghosts([1; 3]).sum()?;" "assert_eq!(total(&u), 2.0 * 64.0);")]
    pub fn into_ghosts(mut self, layers: [usize; 3]) -> Self {
        self.request.into_ghosts = layers;
        self
    }

    /// Sends values to other ranks as a narrower type. Those that stay on their rank are not
    /// narrowed, so the result then depends on who owns which box.
    ///
    #[doc = example!("u.exchange().wire::<f32>().fill()?;" "assert_eq!(total(&u), 2.0 * 216.0);")]
    pub fn wire<V: Wire<T>>(self) -> Exchange<'a, T, V> {
        let request = Request { wire: type_name::<V>(), ..self.request };
        Exchange { array: self.array, request, tuning: self.tuning, wire: PhantomData }
    }

    /// Tunes how messages are unpacked. If this rank receives fewer bytes than this in all, it waits
    /// for every message and unpacks them in one launch. Otherwise it unpacks them as they arrive.
    /// The default is 8 MiB.
    ///
    #[doc = example!("u.exchange().threshold(usize::MAX).fill()?;" "assert_eq!(total(&u), 2.0 * 216.0);")]
    pub fn threshold(mut self, bytes: usize) -> Self {
        self.tuning.threshold = bytes;
        self
    }

    /// Launches a kernel for each pair of overlapping boxes. It is slower, and shows what fusing gains.
    ///
    #[doc = example!("u.exchange().launch_per_tag().fill()?;" "assert_eq!(total(&u), 2.0 * 216.0);")]
    pub fn launch_per_tag(mut self) -> Self {
        self.tuning.launch_per_tag = true;
        self
    }

    /// Gives each ghost cell the value of the valid cell that it coincides with, in any box or
    /// periodic image. Other ghost cells keep theirs. It waits for messages, but not for the device
    /// to unpack them.
    ///
    #[doc = example!("u.exchange().fill()?;" "assert_eq!(total(&u), 2.0 * 216.0);")]
    ///
    /// # Errors
    ///
    /// If the array does not store the layers or components, or if an option is only for sums.
    pub fn fill(self) -> Result<(), Error> {
        self.start_fill().map(InFlight::finish)
    }

    /// Adds each ghost cell to the valid cell that it coincides with. Every term is the value from
    /// before the exchange. Where a cell gets several, they are added atomically, in any order.
    ///
    #[doc = example!("u.exchange().fill()?;" "u.exchange().sum()?;" "assert_eq!(u.host()[0].data[[0, 2, 2, 2]], 27.0);")]
    ///
    /// # Errors
    ///
    /// If the array does not store the layers or components, or if an option is only for fills.
    ///
    /// # Panics
    ///
    /// If atomics are needed and `T` has none. Numbers and `Complex` have them.
    pub fn sum(self) -> Result<(), Error>
    where
        T: Add<Output = T>,
    {
        self.start_sum().map(InFlight::finish)
    }

    /// Starts a [`fill`](Self::fill), and returns once this rank's messages are on their way.
    ///
    #[doc = example!("let flight = u.exchange().start_fill()?;" "flight.finish();" "assert_eq!(total(&u), 2.0 * 216.0);")]
    ///
    /// # Errors
    ///
    /// As for `fill`.
    pub fn start_fill(self) -> Result<InFlight<'a, T, W>, Error> {
        self.start(Operation::Fill, storing)
    }

    /// Starts a [`sum`](Self::sum), and returns once this rank's messages are on their way.
    ///
    #[doc = example!("let flight = u.exchange().start_sum()?;" "flight.finish();" "assert_eq!(total(&u), 2.0 * 8.0);")]
    ///
    /// # Errors
    ///
    /// As for `sum`.
    pub fn start_sum(self) -> Result<InFlight<'a, T, W>, Error>
    where
        T: Add<Output = T>,
    {
        self.start(Operation::Sum, adding)
    }

    fn start(
        self,
        operation: Operation,
        writers: Choose<T, W>,
    ) -> Result<InFlight<'a, T, W>, Error> {
        let (layout, storage) = (&*self.array.layout.0, self.array.storage);
        let request = Request { operation, ..self.request };
        // A request is compared before it is checked, so that no rank turns back alone. A sum into
        // ghosts reaches farthest.
        let label = layout.ranks.label(
            (layout.fingerprint, storage, type_name::<T>(), &request),
            &request,
            || layout.ranks_within(storage.ghosts.map(|layers| layers.saturating_mul(2))),
        );
        let pattern = request.check(storage)?;
        let (first, count) = (request.components.start, request.components.len());
        let plan = layout.plans.get(layout, Key { pattern, storage, components: count });
        let components = Components { first, count };
        let mut flight = InFlight::new(self.array, plan, components, writers, self.tuning);
        flight.start(label, request);
        Ok(flight)
    }
}

impl Request {
    fn check(&self, storage: Storage) -> Result<Pattern, Error> {
        let Self { ghosts, ref components, faces_only, into_ghosts, .. } = *self;
        let is_within = |some: [usize; 3], all: [usize; 3]| (0..3).all(|at| some[at] <= all[at]);
        ensure!(
            is_within(ghosts, storage.ghosts),
            "the exchange asks for {ghosts:?} ghost layers, but the array stores {:?}; ask for \
             fewer, or make the array with more",
            storage.ghosts
        );
        ensure!(
            components.start <= components.end && components.end <= storage.components,
            "the exchange asks for the components {components:?}, but the array has 0..{}",
            storage.components
        );
        if self.operation == Operation::Fill {
            ensure!(
                into_ghosts == [0; 3],
                "`into_ghosts` is an option of a sum; `ghosts` says which layers a fill writes"
            );
            return Ok(Pattern { from: [0; 3], to: ghosts, faces_only });
        }
        ensure!(!faces_only, "`faces_only` is an option of a fill; a sum takes all ghost cells");
        ensure!(
            is_within(into_ghosts, ghosts),
            "the sum is to go into {into_ghosts:?} ghost layers, but it takes only {ghosts:?}; ask \
             for no more than those"
        );
        Ok(Pattern { from: ghosts, to: into_ghosts, faces_only })
    }
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { ghosts, components, wire, .. } = self;
        let name = if self.operation == Operation::Fill { "fill" } else { "sum" };
        write!(out, "a {name} of {ghosts:?} ghost layers and components {components:?} as {wire}")
    }
}
