//! The kernel that copies a tensor between any two layouts.

use std::fmt;

use minijinja::context;
use serde::Serialize;

use crate::{Generated, Invalid, Source, render};

/// Copies elements bit for bit, along up to [`AXES`](Self::AXES) axes with any strides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct StridedCopyKernel {
    /// The size of an element.
    pub bytes: u32,
    /// Whether offsets are 64 bits wide rather than 32.
    pub wide: bool,
    /// The work-items in a work-group.
    pub items: u32,
}

impl StridedCopyKernel {
    /// The axes that one launch takes.
    pub const AXES: usize = 6;
}

impl Generated for StridedCopyKernel {
    fn source(&self) -> Result<Source, Invalid> {
        let values = context! { p => self, word => self.bytes.min(4), axes => Self::AXES };
        render::kernel("strided.cl", "anycl_strided", values)
    }

    fn items(&self) -> u32 {
        self.items
    }
}

impl fmt::Display for StridedCopyKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "strided copy ({} bytes)", self.bytes)
    }
}
