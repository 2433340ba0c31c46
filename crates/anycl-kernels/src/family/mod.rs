//! What every GEMM kernel family states about itself. One module holds each family's arithmetic.

mod blocked;
mod coop;
mod gemv;
mod mma;
mod mobile;
mod packed;
mod tile_loader;
mod tiled;
mod wgmma;

pub use mobile::Memory;

use crate::{Form, Math, Scalar, Source};

/// Why a configuration describes no kernel.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

fn ensure(holds: bool, rule: &str) -> Result<(), Invalid> {
    if holds {
        Ok(())
    } else {
        Err(Invalid(rule.to_owned()))
    }
}

/// The kind of device that a kernel is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requirement {
    /// Any with OpenCL C 1.1.
    Portable,
    /// Any that can read a buffer through an image.
    Views,
    /// Any that has two-dimensional images.
    Images,
    /// Any whose driver takes PTX.
    Ptx,
    /// Any that has the matrix instruction of this name, for the type of the inputs.
    Matrix(&'static str),
}

/// What one work-group of a kernel covers and uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// Rows, columns and depth of the tile that one job steps through.
    pub tile: [u32; 3],
    /// Work-items in a work-group.
    pub items: u32,
    /// Bytes of local memory.
    pub local_bytes: u32,
    /// An estimate of the 32-bit registers that one work-item keeps live.
    pub registers: u32,
}

/// A GEMM kernel family. All take the arguments that `templates/gemm.cl` declares.
pub trait Family {
    /// The kind of device that the kernel is written for.
    fn requirement(&self) -> Requirement {
        Requirement::Portable
    }

    /// Whether the family multiplies this type in this way.
    fn computes(&self, _input: Scalar, math: Math) -> bool {
        math == Math::Exact
    }

    /// Whether the family can gather B from images.
    fn gathers(&self) -> bool {
        true
    }

    /// The most that the height and the width of a convolution's filters may add up to.
    fn longest_window(&self) -> usize {
        usize::MAX
    }

    /// The multiple of elements that an operand's offset and strides must have to count as
    /// aligned.
    fn alignment(&self, _input: Scalar) -> u32 {
        1
    }

    /// Whether an aligned operand that is contiguous along M or N must also hold whole vectors
    /// that way, because the kernel reads no part of one.
    fn reads_whole_vectors(&self) -> bool {
        false
    }

    /// The kernel's tile and resources, or the rule that its parameters break.
    fn footprint(&self, form: &Form) -> Result<Footprint, Invalid>;

    /// The kernel's text. Call it only for a form that has a footprint.
    fn source(&self, form: &Form) -> Result<Source, Invalid>;
}
