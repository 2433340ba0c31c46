//! Pooling and depthwise convolution of channels-last images.

use std::fmt;

use minijinja::context;
use serde::Serialize;

use crate::{Curve, Generated, Invalid, Scalar, Source, render};

/// What is computed from each window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum StencilOp {
    Max,
    Average,
    Depthwise,
}

/// The kernel for one [`StencilOp`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct StencilKernel {
    /// What it computes.
    pub kind: StencilOp,
    /// The types of the input and of the output.
    pub types: [Scalar; 2],
    /// The function that it can apply to its results, besides ReLU.
    pub curve: Option<Curve>,
    /// The channels that are computed at once.
    pub width: u32,
    /// The side of a square depthwise filter with no gaps along a line, or 0 for any window.
    pub taps: u32,
    /// That filter's stride along a line.
    pub stride: u32,
    /// The output pixels that are computed at once with that filter, and else 1.
    pub columns: u32,
    /// Whether it takes one line of the window at a time, with no branches. Otherwise a phone's
    /// compiler puts off the arithmetic until all is loaded, and runs out of registers.
    pub mobile: bool,
    /// Whether each work-item has a long run of work, as suits a CPU. If not, vectors must be aligned.
    pub solo: bool,
    /// The work-items in a work-group.
    pub items: u32,
    /// Whether offsets are 64 bits wide rather than 32.
    pub wide: bool,
}

impl Generated for StencilKernel {
    const KEEPS_BINARY: bool = true;

    fn source(&self) -> Result<Source, Invalid> {
        let values = context! { p => self, wide => self.wide, curve => self.curve };
        let template = include_str!("../../templates/nn/stencil.cl");
        render::operator(template, "anycl_stencil", self.types, &[self.width], values)
    }

    fn items(&self) -> u32 {
        self.items
    }
}

impl fmt::Display for StencilKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?} window ({} x{})",
            self.kind, self.types[0], self.width
        )
    }
}
