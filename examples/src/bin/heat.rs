//! The heat equation on a periodic cube. Each step updates the interior of the boxes while their
//! ghost cells travel. The result has the same bits for any number of ranks.

use anyhow::Result;
use clap::Parser;
use ndarray::{ArrayView4, ArrayViewMut4};
use offload::{
    halo::{Box3, BoxArray, Layout, Patch, Ranks},
    offload,
};
use std::{
    f64::consts::TAU,
    mem,
    num::{NonZeroU16, NonZeroUsize},
};

/// The diffusion number. The scheme is stable up to 1/6.
const RATE: f64 = 0.125;

/// Solves the heat equation, and prints its error and a checksum of the result.
#[derive(Parser)]
struct Command {
    /// The cells along each axis
    #[arg(long, default_value = "128")]
    cells: NonZeroU16,
    /// The side of a box
    #[arg(long, default_value = "32")]
    side: NonZeroUsize,
    /// The number of steps
    #[arg(long, default_value = "100")]
    steps: u16,
    /// Run so many ranks as threads [default: the MPI job's ranks, or else one]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    ranks: Option<u16>,
}

/// Updates the cells that read no ghost if `interior`, and otherwise the rest, in one launch.
#[offload(collapse = 4)]
fn advance(next: &mut [Patch<ArrayViewMut4<f64>>], u: &[Patch<ArrayView4<f64>>], interior: bool) {
    for b in 0..u.len() {
        let (_, nz, ny, nx) = u[b].data.dim();
        for k in 1..nz - 1 {
            for j in 1..ny - 1 {
                for i in 1..nx - 1 {
                    let inside = k > 1 && j > 1 && i > 1 && k < nz - 2 && j < ny - 2 && i < nx - 2;
                    if inside == interior {
                        let at = |k: usize, j: usize, i: usize| u[b].data[[0, k, j, i]];
                        let around = (at(k, j, i - 1) + at(k, j, i + 1))
                            + (at(k, j - 1, i) + at(k, j + 1, i))
                            + (at(k - 1, j, i) + at(k + 1, j, i));
                        next[b].data[[0, k, j, i]] =
                            at(k, j, i) + RATE * (around - 6.0 * at(k, j, i));
                    }
                }
            }
        }
    }
}

#[offload(data)]
fn solve(ranks: &Ranks, command: &Command) -> Result<()> {
    let cells = command.cells.get();
    let layout =
        Layout::regular(ranks, Box3::of_size([cells.into(); 3]), [true; 3], command.side.get())?;
    let step = TAU / f64::from(cells);
    let wave = |[x, y, z]: [i64; 3]| (step * (x + y + z) as f64).cos();
    let mut u = BoxArray::new(&layout, [1; 3], 1, 0.0)?;
    let mut next = u.clone();
    for mut patch in u.host_mut() {
        let values = patch.data.iter_mut().zip(patch.stored.cells());
        values.for_each(|(value, cell)| {
            *value = if patch.valid.contains(cell) { wave(cell) } else { 0.0 }
        });
    }

    for _ in 0..command.steps {
        let flight = u.exchange().faces_only().start_fill()?;
        flight.mapped(|u| next.mapped_mut(|next| advance(next, u, true)));
        flight.finish();
        u.mapped(|u| next.mapped_mut(|next| advance(next, u, false)));
        mem::swap(&mut u, &mut next);
    }

    // The wave keeps its shape under the scheme, and fades by this much.
    let fading = (1.0 - 6.0 * RATE * (1.0 - step.cos())).powi(command.steps.into());
    let (mut error, mut checksum) = (0.0f64, 0u64);
    for patch in u.host() {
        let values = patch.data.iter().zip(patch.stored.cells());
        for (value, cell) in values.filter(|&(_, cell)| patch.valid.contains(cell)) {
            error = error.max((value - fading * wave(cell)).abs());
            checksum = checksum.wrapping_add(value.to_bits());
        }
    }
    let error = ranks.gather(error.to_bits()).into_iter().map(f64::from_bits).fold(0.0, f64::max);
    let checksum = ranks.gather(checksum).into_iter().fold(0, u64::wrapping_add);
    if ranks.rank() == 0 {
        println!("error {error:.1e} checksum {checksum:016x}");
    }
    Ok(())
}

fn main() -> Result<()> {
    let command = Command::parse();
    #[cfg(feature = "mpi")]
    if command.ranks.is_none() {
        // `offload` starts threads, but calls MPI only from this one.
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled)
            .expect("MPI is started only here");
        return solve(&Ranks::mpi(&universe.world()), &command);
    }
    let threads = command.ranks.unwrap_or(1).into();
    Ranks::on_threads(threads, |ranks| solve(ranks, &command)).into_iter().collect()
}
