//! The kernels of BLAS level 1, which stream through memory.

mod elementwise;
mod givens;
mod omatcopy;
mod reduction;

use std::fmt;

use minijinja::{Value, context};

use crate::{Domain, Invalid, Source, render};
pub use elementwise::{Elementwise, ElementwiseKernel};
pub use givens::GivensKernel;
pub use omatcopy::OmatcopyKernel;
pub use reduction::{Reduction, ReductionKernel};

/// How a kernel's work-items go through memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lanes {
    /// The type of the elements.
    pub domain: Domain,
    /// Whether offsets are 64 bits wide rather than 32.
    pub wide: bool,
    /// Whether a work-group is one item that streams by itself, which suits CPUs. Otherwise
    /// neighbouring items take neighbouring runs.
    pub solo: bool,
    /// The work-items in a work-group: a power of two, and 1 if `solo`.
    pub items: u32,
    /// Whether runs are loaded only where they are aligned. Every buffer must then start so.
    pub aligned: bool,
}

impl Lanes {
    /// The scalars in a run, which is what one load takes: a cache line of sums, or 128 bits.
    fn width(&self) -> u32 {
        match self.solo {
            true => 64 / self.domain.scalar.sum().bytes(),
            false => 16 / self.domain.scalar.bytes(),
        }
    }

    /// The elements in a run.
    fn run(&self) -> u32 {
        self.width() / self.domain.parts()
    }

    /// Renders a template that includes `lanes.cl`. With `bits`, elements are only moved.
    fn render(
        &self,
        template: &str,
        entry: &'static str,
        bits: bool,
        values: Value,
    ) -> Result<Source, Invalid> {
        let Self {
            domain,
            solo,
            items,
            aligned,
            ..
        } = *self;
        let (width, parts) = (self.width(), domain.parts());
        let raw = bits && domain.scalar.bytes() == 2;
        let values = context! { solo, items, aligned, width, parts, raw, ..values };
        render::routine(template, entry, (domain, self.wide), &[width], values)
    }
}

impl fmt::Display for Lanes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, groups of {}", self.domain, self.items)
    }
}
