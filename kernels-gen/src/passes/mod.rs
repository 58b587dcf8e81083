//! The rewrites that make a kernel of a program, one a file. The [`pipeline`](crate::pipeline) lists them.
//!
//! A pass decides nothing: it does what the schedule says.

mod aggregate_atomics;
mod balance_rows;
mod batch_gathers;
mod coarsen;
mod combine_shares;
mod count_pushes;
mod dead_code;
mod effects;
mod hoist;
mod implicit_args;
mod interleave;
mod jam;
mod map_threads;
mod march;
mod prefetch;
mod privatise;
mod register_tile;
mod separate_loads;
mod share_loops;
mod shared_tile;
mod specialise;
mod speculate;
mod split_border;
mod stage_stores;
mod unroll;

pub(crate) use aggregate_atomics::aggregate_atomics;
pub(crate) use balance_rows::balance_rows;
pub(crate) use batch_gathers::batch_gathers;
pub(crate) use coarsen::coarsen;
pub(crate) use combine_shares::combine_shares;
pub(crate) use count_pushes::count_pushes;
pub(crate) use dead_code::remove_dead_code;
pub(crate) use implicit_args::declare_implicit_args;
pub(crate) use interleave::interleave;
pub(crate) use map_threads::map_threads;
pub(crate) use march::march;
pub(crate) use prefetch::prefetch;
pub(crate) use privatise::privatise;
pub(crate) use register_tile::register_tile;
pub(crate) use separate_loads::{find_merging_loads, separate_loads};
pub(crate) use share_loops::share_loops;
pub(crate) use shared_tile::shared_tile;
pub(crate) use specialise::specialise;
pub(crate) use speculate::speculate;
pub(crate) use split_border::split_border;
pub(crate) use stage_stores::stage_stores;
pub(crate) use unroll::unroll;
