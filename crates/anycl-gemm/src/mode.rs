//! The ways in which `f32` may be multiplied.

use anycl_kernels::{Math, Scalar};

/// How `f32` matrices are multiplied.
///
/// A mode is a permission: a device without the matrix units for it uses true `f32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum F32Mode {
    /// True `f32`.
    #[default]
    Exact,
    /// Operands are rounded to TF32, which keeps 11 significant bits.
    Tf32,
    /// Each operand is split into two TF32 parts, and three products take the place of one. The
    /// error is about that of true `f32`.
    SplitTf32,
}

impl F32Mode {
    #[doc(hidden)]
    pub fn math(self, input: Scalar) -> Math {
        match (self, input) {
            (Self::Tf32, Scalar::F32) => Math::Tf32,
            (Self::SplitTf32, Scalar::F32) => Math::SplitTf32,
            _ => Math::Exact,
        }
    }
}
