//! OpenACC for stable Rust: put [`#[offload]`](macro@offload) on an ordinary `for` loop, and it runs
//! as a CUDA kernel, or on all cores where there is no GPU.
//!
//! ```
//! use offload::offload;
//!
//! #[offload]
//! fn norm_after_decay(u: &mut [f64], steps: usize) -> f64 {
//!     let mut sum = 0.0;
//!     for _ in 0..steps {
//!         #[offload]
//!         for i in 0..u.len() {
//!             u[i] *= 0.5;
//!         }
//!     }
//!     #[offload(reduction(+: sum))]
//!     for x in u.iter() {
//!         sum += x * x;
//!     }
//!     f64::sqrt(sum)
//! }
//!
//! assert_eq!(norm_after_decay(&mut [8.0; 100], 3), 10.0);
//! ```
//!
//! Delete every directive and the program is serial Rust. With them it gives the same result on
//! every [`Device`], or a clear error. The exceptions are the order of floating-point reductions and
//! atomics, NaN payloads, the last bits of functions such as `exp`, and `unsafe` claims that are
//! wrong, which a run with `OFFLOAD_CHECK=1` reports. Arrays stay on the device until host code
//! needs them or they leave marked code.
//!
//! | To | Use |
//! |---|---|
//! | mark loops, data regions and the functions that loops call | [`macro@offload`] |
//! | use your own types in loops | [`macro@DeviceCopy`], [`macro@DeviceData`] |
//! | use other crates' types in loops | the features `glam`, `nalgebra`, `half` and `libm`; [`remote!`] |
//! | move and assign arrays | `Field`, [`update_host`], [`update_device`], [`fill`], [`copy`] |
//! | sort arrays | [`sort()`], [`sort_by_key`], [`argsort`] |
//! | call cuBLAS, cuFFT or MPI | [`host_data`] |
//! | choose where loops run | [`with_device`], [`device()`], [`try_device`], [`system_report`] |
//! | measure | [`profile()`], [`Comparison`], [`with_variant`], [`wait`] |
//! | read the generated CUDA | [`kernels`] |
//!
//! The manual is in the repository's `docs/`; its `building.md` lists the Cargo features.

// The runtime uses its own directives, whose expansions name it as users do.
extern crate self as offload;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
mod capture;
mod chains;
mod check;
mod choices;
mod clauses;
mod combine;
mod comparison;
mod context;
mod cpu;
mod data;
mod driver;
mod env;
#[cfg(feature = "ndarray")]
mod field;
mod foreign;
mod fork;
#[cfg(feature = "ndarray")]
pub mod halo;
mod launch;
mod memory;
mod probe;
mod profile;
mod queue;
mod site;
mod sort;
#[cfg(test)]
mod tests;
mod tools;
mod transfer;

pub use capture::{DeviceCopy, DeviceData};
pub use clauses::fetch_add;
pub use comparison::{Comparison, Measurement, Report};
pub use context::{Device, device, try_device, wait, with_device};
pub use data::{AnyArray, RawArray, copy, fill, host_data, update_device, update_host};
#[cfg(feature = "ndarray")]
pub use field::{Field, FieldView, FieldViewMut};
pub use launch::{Kernel, kernels, with_variant};
pub use profile::Profile;
pub use sort::{SortIndex, SortKey, argsort, sort, sort_by_key};
pub use tools::{profile, system_report};

/// Runs loops on the device, keeps arrays there, and marks the functions that loops can call.
///
/// Stable Rust allows no macro on a statement, so a bare `#[offload]` on the enclosing `fn` or
/// `impl` handles the directives inside it. Clauses on a `fn` apply to its one top-level `for`.
///
/// ```
/// use offload::offload;
///
/// #[offload(routine)]
/// fn bin(x: f32, bins: usize) -> usize {
///     ((x * bins as f32) as usize).min(bins - 1)
/// }
///
/// #[offload]
/// fn histogram(samples: &[f32], bins: usize) -> Vec<u32> {
///     let mut counts = vec![0; bins];
///     #[offload(atomic(counts))]
///     for &x in samples {
///         counts[bin(x, bins)] += 1;
///     }
///     counts
/// }
///
/// assert_eq!(histogram(&[0.1, 0.9, 1.0], 2), [1, 2]);
/// ```
///
/// | Directive | On | Means |
/// |---|---|---|
/// | `#[offload]`, `#[offload(clauses)]` | a `for` | its iterations run in parallel |
/// | `#[offload(data)]` | a `fn`, `impl`, `trait` or inline `mod` | it has no loop, but arrays stay on the device in it |
/// | `#[offload(data, clauses)]` | any statement | it is host code, and the clauses say when arrays move |
/// | `#[offload(serial)]` | a block | it runs once on the device |
/// | `#[offload(vector)]` | a `for` in an offloaded loop | a group of threads shares it |
/// | `#[offload(routine)]` | a `fn`, `impl` or `trait` | loops and routines can call it |
///
/// | For | The clauses are |
/// |---|---|
/// | data | `copy(a)`, `copyin(a)`, `copyout(a)`, `create(a)`, `present(a)`, `default(present)` |
/// | what iterations share | `reduction(+: s)`, `scan(+: s)`, `atomic(h)`, `append(v)`, `unsafe(independent(a))` |
/// | threads | `collapse = 2`, `block = 256`, `fast_math` |
/// | where and when | `if(condition)`, `async(queue)`, `graph` |
/// | names | `name = "..."`, `variant = "..."` |
///
/// The repository's `docs/directives.md` explains each, and `docs/rust.md` says what a loop can hold.
pub use offload_macros::offload;

/// Makes a `Copy` struct or enum a value that loops can use and arrays can hold.
///
/// Every field must be [`trait@DeviceCopy`]. A struct needs no `repr(C)` and cannot be `packed`; an
/// enum with fields needs `#[repr(u8)]`.
///
/// ```
/// #[derive(Clone, Copy, offload::DeviceCopy)]
/// struct Particle {
///     position: f32,
///     velocity: f32,
/// }
///
/// #[offload::offload(copy(particles))]
/// fn drift(particles: &mut [Particle], dt: f32) {
///     for particle in particles.iter_mut() {
///         particle.position += dt * particle.velocity;
///     }
/// }
///
/// let mut particles = [Particle { position: 1.0, velocity: 4.0 }];
/// drift(&mut particles, 0.5);
/// assert_eq!(particles[0].position, 3.0);
/// ```
pub use offload_macros::DeviceCopy;

/// Makes a struct that holds arrays usable whole, in clauses, loops and routines.
///
/// Every field must be an array, a [`trait@DeviceCopy`] value, or another such struct.
///
/// ```
/// #[derive(offload::DeviceData)]
/// struct Patch {
///     gain: f64,
///     cells: Vec<f64>,
/// }
///
/// #[offload::offload(collapse = 2, copy(patches))]
/// fn amplify(patches: &mut Vec<Patch>) {
///     for p in 0..patches.len() {
///         for c in 0..patches[p].cells.len() {
///             patches[p].cells[c] *= patches[p].gain;
///         }
///     }
/// }
///
/// let mut patches = vec![Patch { gain: 2.0, cells: vec![1.0; 3] }];
/// amplify(&mut patches);
/// assert_eq!(patches[0].cells, [2.0; 3]);
/// ```
pub use offload_macros::DeviceData;

/// Describes structs, methods, operators and functions of another crate, so that loops can use them.
///
/// The items look like the crate's own, and name what is in scope. Kernels run these bodies and the
/// host runs the crate's, so both must compute the same. A loop in another module needs a `use` of
/// this one with `*`.
///
/// ```
/// use std::num::Saturating;
/// use std::ops::Mul;
///
/// offload::remote! {
///     struct Saturating<T>(T);
///
///     impl Mul for Saturating<u32> {
///         type Output = Self;
///         fn mul(self, other: Self) -> Self {
///             Saturating(self.0.saturating_mul(other.0))
///         }
///     }
/// }
///
/// #[offload::offload]
/// fn amplify(levels: &mut [Saturating<u32>]) {
///     #[offload]
///     for level in levels.iter_mut() {
///         *level *= Saturating(1 << 31);
///     }
/// }
///
/// let mut levels = [Saturating(3)];
/// amplify(&mut levels);
/// assert_eq!(levels, [Saturating(u32::MAX)]);
/// ```
///
/// The repository's `docs/crates.md` has the rules.
pub use offload_macros::remote;
