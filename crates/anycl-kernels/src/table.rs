//! The kernel that carries a table from the host to the device.

use std::fmt;

use minijinja::context;

use crate::{Domain, Generated, Invalid, Scalar, Source, render};

/// Stores one page of bytes, which it takes as an argument. The driver copies arguments when a
/// kernel is queued, so unlike a write this neither waits nor borrows the host's memory.
///
/// Its arguments are a buffer, the number of the page in it as an `int`, and the page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableKernel {
    /// The size of a page: a multiple of 16.
    pub bytes: usize,
}

impl Generated for TableKernel {
    fn source(&self) -> Result<Source, Invalid> {
        let template = include_str!("../templates/table.cl");
        let types = (Domain::real(Scalar::F32), false);
        render::routine(
            template,
            "anycl_table",
            types,
            &[],
            context! { bytes => self.bytes },
        )
    }

    fn items(&self) -> u32 {
        1
    }
}

impl fmt::Display for TableKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "table ({} bytes)", self.bytes)
    }
}
