//! The BLAS routines against a plain `f64` reference, through the public API.
#![cfg(target_os = "linux")]

pub mod common;
mod extremes;
mod im2col;
mod level1;
mod level2;
mod level3;
mod long_sums;
mod random;
mod real_factors;
