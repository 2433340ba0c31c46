//! The step that moves a matrix into or out of the form that the real GEMM takes.

use anycl_kernels::{Level3Kernel as Kernel, Level3Step};
use num_complex::Complex64;

use super::matrix::{Matrix, flag, pass_all};
use super::{ONE, ZERO, launch, native};
use crate::Result;
use crate::plan::Style;

/// Beyond this many work-groups, each takes several tiles.
const MAX_GROUPS: usize = 1 << 20;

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
    /// If so, `to` is row-major, and halfway to each next row goes this times i times the row.
    pub twin: Option<Sign>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    Plus,
    Minus,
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

    /// # Safety
    /// The block must exist. `to` must not be empty, must be the caller's to write, and must share
    /// no element with a `from` that is read.
    pub unsafe fn run(mut self) -> Result<()> {
        if self.to.raw.layout.col_major {
            (self.from, self.to) = (self.from.t(), self.to.t());
            self.corner.reverse();
        }
        let to = self.to.raw;
        let Some(executor) = to.backend.executor() else {
            // SAFETY: as the caller promises, and `to` is row-major.
            unsafe { native::arrange(&self) };
            return Ok(());
        };
        let step = match self.from.raw.domain == to.domain {
            true => Level3Step::Arrange,
            false => Level3Step::Merge,
        };
        let most = match executor.target().style {
            Style::Cpu => 1,
            Style::Desktop => 128,
            Style::Phone => 64,
        };
        let mut arguments = executor.arguments(to.domain)?;
        let kernel = launch::fit(executor, step, to.domain, most)?;
        let [rows, cols] = [to.layout.rows(), to.layout.cols()];
        let tile = Kernel::TILE as usize;
        let tiles = rows.div_ceil(tile) * cols.div_ceil(tile) * to.layout.count;
        (arguments.int(rows as i32).int(cols as i32)).index(tiles as u64);
        (arguments.int(self.corner[0] as i32)).int(self.corner[1] as i32);
        arguments.factor(self.alpha).factor(self.beta);
        let flags = flag(self.folded, Kernel::FOLDED)
            | flag(self.twin == Some(Sign::Plus), Kernel::TWIN)
            | flag(self.twin == Some(Sign::Minus), Kernel::NEGATIVE_TWIN);
        pass_all(&mut arguments, &[self.from, self.to], flags);
        // SAFETY: these are the arguments in `arrange.cl`, and the caller answers for the matrices.
        unsafe { executor.launch(kernel, tiles.min(MAX_GROUPS), &arguments) }
    }
}
