//! Planning: a pure function from a problem, a device and a setting to kernel launches.
//!
//! A [`KernelSet`] names the kernels that a setting needs, and a [`Plan`] gives their geometry,
//! arguments and scratch memory.

mod blocks;
mod candidate;
mod class;
pub(crate) mod convolution;
pub(crate) mod heuristic;
mod image;
mod kernel_set;
mod launches;
pub(crate) mod layer;
mod ragged;
mod summary;

use anycl_kernels::Invalid;

pub use candidate::{Candidate, Origin};
pub use class::Class;
pub(crate) use kernel_set::{KernelSet, ProductKernels, long_sum_bytes, occupancy};
pub(crate) use launches::Argument;
pub use launches::Plan;
pub(crate) use ragged::is_ragged;
pub use summary::Summary;

fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), Invalid> {
    holds.then_some(()).ok_or_else(|| Invalid(otherwise()))
}

fn product_of(sizes: &[u64]) -> u64 {
    sizes.iter().copied().fold(1, u64::saturating_mul)
}
