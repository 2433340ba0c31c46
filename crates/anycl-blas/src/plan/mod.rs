//! Planning: a pure function from a problem, a device and a setting to kernel launches.
//!
//! [`candidates`] lists the settings worth trying, best first. A [`Recipe`] names the kernels that
//! one of them needs, and a [`Plan`] gives their geometry, arguments and scratch memory.

mod blocks;
mod candidates;
mod class;
mod convolution;
mod heuristic;
mod launches;
mod recipe;
mod summary;
mod target;

use anycl_kernels::{Invalid, KernelSpec};

pub use candidates::{Candidate, Origin, candidates};
pub use class::Class;
pub(crate) use launches::MAX_SIZE;
pub(crate) use recipe::{Product, Recipe, occupancy};
pub use summary::Summary;
pub(crate) use target::Style;
pub use target::Target;

use crate::Problem;

/// The launches that solve a problem. Only the last one writes C.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(crate) candidate: Candidate,
    pub(crate) recipe: Recipe,
    pub(crate) launches: Vec<Launch>,
    pub(crate) scratch_bytes: u64,
}

/// One kernel over a one-dimensional range.
#[derive(Clone, Debug)]
pub(crate) struct Launch {
    pub kernel: KernelSpec,
    pub groups: usize,
    pub items: usize,
    pub arguments: Vec<Argument>,
}

/// A kernel's argument, as far as it is known before the call.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Argument {
    Int(i32),
    /// An offset or a stride.
    Index(u64),
    /// A number of the sum type.
    Number(f64),
    Alpha,
    Beta,
    /// The caller's A, B or C, by position: its buffer and then its offset.
    Operand(usize),
    /// The scratch buffer and then this offset, in elements of the kernel's type for it.
    Scratch(u64),
    /// The caller's output stage, for a C of this many columns that may be the caller's transposed.
    Stage {
        cols: u64,
        swapped: bool,
    },
    /// The caller's window.
    Window,
}

impl Plan {
    /// The plan for one candidate, or why that candidate does not suit.
    pub fn new(target: &Target, problem: &Problem, candidate: Candidate) -> Result<Self, Invalid> {
        let attempt = |frugal| {
            let (recipe, slices) = Recipe::new(target, problem, &candidate, frugal)?;
            Self::following(target, problem, candidate, recipe, slices)
        };
        attempt(false).or_else(|_| attempt(true))
    }

    /// The plan that uses exactly the kernels of `recipe`, which must suit the problem, and cuts K
    /// into at most `slices`.
    pub(crate) fn following(
        target: &Target,
        problem: &Problem,
        candidate: Candidate,
        recipe: Recipe,
        slices: u64,
    ) -> Result<Self, Invalid> {
        let (launches, scratch_bytes) = launches::lay_out(target, problem, &recipe, slices)?;
        Ok(Self {
            candidate,
            recipe,
            launches,
            scratch_bytes,
        })
    }
}

fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), Invalid> {
    holds.then_some(()).ok_or_else(|| Invalid(otherwise()))
}
