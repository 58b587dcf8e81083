//! Each described type, operator and method gives what its crate does, on random values.

#[macro_use]
mod compare;

mod of_cgmath;
mod of_glam;
mod of_half;
mod of_libm;
mod of_nalgebra;
mod programs;
mod wild_vectors;
