//! Whole programs in several styles. None sums inexact floats in parallel, so all bits must agree.

mod conjugate_gradient;
mod k_means;
mod matrices;
mod molecular_dynamics;
mod monte_carlo;
mod multigrid;
mod particle_in_cell;
mod waves;
