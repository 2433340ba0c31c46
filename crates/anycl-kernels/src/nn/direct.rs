//! Convolutions and dense layers on a CPU, with weights that were packed beforehand.

use std::fmt;

use minijinja::context;
use serde::Serialize;

use crate::{Curve, Generated, Invalid, Scalar, Source, render};

/// Keeps a tile of sums in registers, and reads the input where it lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct DirectKernel {
    /// The types of the input and of the output.
    pub types: [Scalar; 2],
    /// The function that it can apply to its results, besides ReLU.
    pub curve: Option<Curve>,
    /// The pixels in a tile.
    pub rows: u32,
    /// The vectors of filters in a tile.
    pub vectors: u32,
    /// The filters in a vector.
    pub width: u32,
    /// Whether offsets are 64 bits wide rather than 32.
    pub wide: bool,
}

impl Generated for DirectKernel {
    const KEEPS_BINARY: bool = true;

    fn source(&self) -> Result<Source, Invalid> {
        let values = context! { p => self, wide => self.wide, curve => self.curve };
        let template = include_str!("../../templates/nn/direct.cl");
        render::operator(template, "anycl_direct", self.types, &[self.width], values)
    }

    fn items(&self) -> u32 {
        1
    }
}

impl fmt::Display for DirectKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "direct ({} {}x{})",
            self.types[0],
            self.rows,
            self.vectors * self.width
        )
    }
}
