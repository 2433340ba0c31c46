//! The kernels of im2col and col2im.

use std::fmt;

use minijinja::context;
use serde::Serialize;

use crate::{Domain, Generated, Invalid, Source, render};

/// Moves the patches that a filter covers between images and the columns of matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Im2colKernel {
    /// The type of the elements.
    pub domain: Domain,
    /// Whether it sums columns into images, rather than copying images to columns.
    pub fold: bool,
    /// Whether a pixel may have more terms than [`BLOCK`](Self::BLOCK), and so sums them in blocks.
    pub long: bool,
    /// Whether a work-group is one item that loops over whole lines, which suits CPUs.
    pub solo: bool,
    /// Whether a complex element may be copied as one vector.
    pub aligned: bool,
    /// The work-items in a work-group.
    pub items: u32,
    /// Whether offsets are 64 bits wide rather than 32.
    pub wide: bool,
}

impl Im2colKernel {
    /// The most terms that one running total of col2im takes.
    pub const BLOCK: usize = 1024;

    fn entry(&self) -> &'static str {
        match self.fold {
            true => "anycl_col2im",
            false => "anycl_im2col",
        }
    }
}

impl Generated for Im2colKernel {
    fn source(&self) -> Result<Source, Invalid> {
        render::routine(
            include_str!("../templates/im2col.cl"),
            self.entry(),
            (self.domain, self.wide),
            &[],
            context! { p => self, block => Self::BLOCK, bytes => self.domain.scalar.bytes() },
        )
    }

    fn items(&self) -> u32 {
        self.items
    }
}

impl fmt::Display for Im2colKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (entry, domain, items) = (self.entry(), self.domain, self.items);
        write!(f, "{entry} of {domain} in groups of {items}")
    }
}
