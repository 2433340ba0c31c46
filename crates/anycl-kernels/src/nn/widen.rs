//! The copy that readies images of few channels for a convolution.

use std::fmt;

use minijinja::context;
use serde::Serialize;

use crate::{Generated, Invalid, Scalar, Source, render};

/// Copies images into channels-last order, with zeros after each pixel and around each line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct WidenKernel {
    /// The types of the input and of the output.
    pub types: [Scalar; 2],
    /// The channels of an output pixel, which are at most 8.
    pub pixel: u32,
    /// Whether each work-item takes a whole line, as suits a CPU.
    pub solo: bool,
    /// The work-items in a work-group.
    pub items: u32,
    /// Whether offsets are 64 bits wide rather than 32.
    pub wide: bool,
}

impl Generated for WidenKernel {
    const KEEPS_BINARY: bool = true;

    fn source(&self) -> Result<Source, Invalid> {
        let vector = if self.pixel.is_power_of_two() {
            self.pixel
        } else {
            1
        };
        let (template, values) = (
            include_str!("../../templates/nn/widen.cl"),
            context! { p => self, wide => self.wide, vector },
        );
        render::operator(template, "anycl_widen", self.types, &[vector], values)
    }

    fn items(&self) -> u32 {
        self.items
    }
}

impl fmt::Display for WidenKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "widen ({} x{})", self.types[1], self.pixel)
    }
}
