//! The two steps of level 3 that are not GEMM, as a device or native threads are given them.

use anycl_core::{Complex64, Diagonal, TensorRef, Triangle};

use super::matrix::Matrix;

pub(super) const ZERO: Complex64 = Complex64::ZERO;
pub(super) const ONE: Complex64 = Complex64::ONE;

/// Sets `to` to alpha times a block of `from`, plus beta times itself. A matrix whose factor is 0 is
/// not read. `from` is of the type of `to`, or of its sums.
#[derive(Clone, Copy)]
pub(super) struct Arrange<'a> {
    pub alpha: Complex64,
    pub from: Matrix<'a>,
    /// The first row and column of the block.
    pub corner: [usize; 2],
    pub beta: Complex64,
    pub to: Matrix<'a>,
    /// Whether the scaled block's mirror image is added too.
    pub folded: bool,
    /// If so, `to` is row-major, and halfway to each next row goes the row times i times this, which is
    /// 1 or -1.
    pub twin: Option<f64>,
}

impl<'a> Arrange<'a> {
    /// `to` = `from` + beta·`to`.
    pub fn add(from: Matrix<'a>, beta: Complex64, to: Matrix<'a>) -> Self {
        Self {
            alpha: ONE,
            from,
            corner: [0, 0],
            beta,
            to,
            folded: false,
            twin: None,
        }
    }

    /// `to` = beta·`to`.
    pub fn scale(beta: Complex64, to: Matrix<'a>) -> Self {
        Self {
            alpha: ZERO,
            ..Self::add(to, beta, to)
        }
    }
}

/// B = alpha·A·B, or B = alpha·A⁻¹·B, for one square A and one B that is not empty.
#[derive(Clone, Copy)]
pub(super) struct Triangular<'a> {
    pub solve: bool,
    pub triangle: Triangle,
    pub diagonal: Diagonal,
    pub alpha: Complex64,
    pub a: TensorRef<'a>,
    pub b: TensorRef<'a>,
}
