//! Ghost-cell exchange on a set of boxes, in one process or over MPI.
//!
//! A [`Layout`] deals disjoint boxes of cells out to [`Ranks`]. A [`BoxArray`] stores values on this
//! rank's boxes and on ghost layers round them. An [`Exchange`] fills the ghosts from the boxes that
//! they overlap, or sums them into those boxes. The data stays on the device throughout.
//!
//! ```
//! use offload::halo::{Box3, BoxArray, Layout, Ranks};
//!
//! let layout = Layout::regular(&Ranks::single(), Box3::of_size([8, 4, 4]), [true; 3], 4)?;
//! let mut u = BoxArray::new(&layout, [1; 3], 1, 0.0)?;
//! for mut patch in u.host_mut() {
//!     patch.data.fill(patch.index as f64);
//! }
//! u.exchange().fill()?;
//! // The ghost cells on either side of box 0 come from box 1.
//! let row = u.host()[0].data.slice(ndarray::s![0, 1, 1, ..]).to_vec();
//! assert_eq!(row, [1.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
//! # Ok::<(), offload::halo::Error>(())
//! ```
//!
//! Every rank makes the same layouts and arrays, and starts the same exchanges, in the same order.

mod array;
mod batch;
mod buffer;
mod error;
mod exchange;
mod flight;
mod geometry;
mod kernels;
mod layout;
mod overlaps;
mod plan;
mod ranks;
mod search;
#[cfg(test)]
mod tests;
mod wire;

pub use array::{BoxArray, Patch};
pub use error::Error;
pub use exchange::Exchange;
pub use flight::InFlight;
pub use geometry::Box3;
pub use layout::Layout;
pub use ranks::Ranks;
pub use wire::Wire;

/// All of a rank's boxes, or all of its messages, lie back to back in one array. A launch then costs
/// the host the same for any number of them.
type Flat<T> = crate::Field<T, ndarray::Ix1>;
