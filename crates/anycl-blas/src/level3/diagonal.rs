//! The step that multiplies or solves by the diagonal blocks of a triangular matrix.

use anycl_kernels::{Domain, Level3Kernel as Kernel, Level3Step, Scalar};

use super::matrix::{Matrix, flag};
use super::triangular::Triangular;
use super::{launch, native};
use crate::executor::Executor;
use crate::plan::Style;
use crate::raw::Raw;
use crate::{Backend, Diagonal, Result, Triangle};

/// A CPU's block should stay in its second-level cache.
const SOLO_BYTES: u64 = 160 << 10;
/// The fewest columns that are worth packing a block for, on one more thread.
const SOLO_SHARE: usize = 64;
/// The most strips of columns that a larger work-group takes through the block that it has loaded.
const MOST_STRIPS: usize = 8;

/// What runs the step.
#[derive(Clone, Copy)]
pub(super) struct Leaves<'a>(Option<(&'a Executor, Kernel)>);

impl<'a> Leaves<'a> {
    pub fn new(backend: &'a Backend, domain: Domain, solve: bool) -> Result<Self> {
        let Some(executor) = backend.executor() else {
            return Ok(Self(None));
        };
        let target = executor.target();
        let kernel = |step, items| launch::kernel(executor, step, domain, items);
        let solo = |side| Level3Step::SoloDiagonal {
            side,
            many_registers: target.profile.float_vector_width >= 16,
        };
        let group = |items| kernel(Level3Step::Diagonal { solve }, items);
        // Half the side leaves more to GEMM, which pays where these blocks would take longest.
        let heavy = domain.scalar == Scalar::F64 && (domain.complex || !solve);
        let (sizes, limit) = match target.style {
            Style::Cpu => (
                [128, 64, 32, 8].map(|side| kernel(solo(side), 1)),
                SOLO_BYTES,
            ),
            Style::Desktop if heavy => ([128, 64, 32, 1].map(group), u64::MAX),
            Style::Desktop => ([256, 128, 64, 1].map(group), u64::MAX),
            Style::Phone => ([64, 32, 16, 1].map(group), u64::MAX),
        };
        let limit = limit.min(target.local_limit());
        let best = sizes
            .into_iter()
            .find(|kernel| kernel.local_bytes() < limit);
        let Kernel { step, items, .. } = best.unwrap_or(group(1));
        let kernel = launch::fit(executor, step, domain, items)?;
        Ok(Self(Some((executor, kernel))))
    }

    /// The side of the blocks.
    pub fn side(&self) -> usize {
        (self.0).map_or(native::SIDE, |(_, kernel)| kernel.block()[0] as usize)
    }

    /// For each diagonal block T of A, and its rows of B and of the sums S: sets B to
    /// alpha·(T·B + S), or to the X of T·X = alpha·B + S.
    ///
    /// # Safety
    /// B must be the caller's to write, with no element in common with A or with the sums, which
    /// must have its shape and the type of its sums.
    pub unsafe fn run(&self, job: &Triangular<'_>, sums: Option<Raw<'_>>) -> Result<()> {
        let Some((executor, kernel)) = self.0 else {
            // SAFETY: as the caller promises.
            unsafe { native::diagonal(job, sums) };
            return Ok(());
        };
        let (m, n) = (job.b.layout.rows(), job.b.layout.cols());
        let [side, width] = kernel.block().map(|size| size as usize);
        let blocks = m.div_ceil(side);
        let share = match kernel.step {
            Level3Step::SoloDiagonal { .. } => {
                let groups = (executor.target().units() as usize).div_ceil(blocks);
                n.div_ceil(groups).max(SOLO_SHARE).next_multiple_of(width)
            }
            _ => {
                let filling = 8 * executor.target().units() as usize;
                let strips = (blocks * n.div_ceil(width)).div_ceil(filling);
                width * strips.min(MOST_STRIPS)
            }
        };
        let mut arguments = executor.arguments(job.b.domain)?;
        (arguments.int(m as i32).int(n as i32).int(share as i32)).factor(job.alpha);
        let flags = flag(job.triangle == Triangle::Upper, Kernel::UPPER)
            | flag(job.diagonal == Diagonal::Unit, Kernel::UNIT)
            | flag(job.solve, Kernel::SOLVE)
            | flag(sums.is_some(), Kernel::SUMS);
        for (matrix, flags) in [(job.a, flags), (job.b, 0), (sums.unwrap_or(job.b), 0)] {
            Matrix::from(matrix).pass(&mut arguments, flags);
        }
        // SAFETY: these are the arguments in `diagonal.cl`, and the caller answers for the matrices.
        unsafe { executor.launch(kernel, blocks * n.div_ceil(share), &arguments) }
    }
}
