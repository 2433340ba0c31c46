//! The step that multiplies or solves by the diagonal blocks of a triangular matrix.

use std::sync::Arc;

use anycl_core::{
    Arguments, Diagonal, ElementType, Executor, Kernel, Result, Stream, Style, TensorRef, Triangle,
    flag,
};
use anycl_kernels::{Level3Kernel as Spec, Level3Step};

use super::jobs::Triangular;
use super::matrix::Matrix;
use super::{launch, native};

/// A CPU's block should stay in its second-level cache.
const SOLO_BYTES: u64 = 160 << 10;
/// The fewest columns that are worth packing a block for, on one more thread.
const SOLO_SHARE: usize = 64;
/// The most strips of columns that a larger work-group takes through the block that it has loaded.
const MOST_STRIPS: usize = 8;

/// What runs the step.
pub(super) struct Leaves<'a>(Option<(&'a Executor, Spec, Arc<Kernel>)>);

impl<'a> Leaves<'a> {
    pub fn new(stream: &'a Stream, element: ElementType, solve: bool) -> Result<Self> {
        let Some(executor) = stream.executor() else {
            return Ok(Self(None));
        };
        let target = executor.target();
        let kernel = |step, items| launch::kernel(executor, step, element, items);
        let solo = |side| Level3Step::SoloDiagonal {
            side,
            many_registers: target.profile.float_vector_width >= 16,
        };
        let group = |items| kernel(Level3Step::Diagonal { solve }, items);
        // Half the side leaves more to GEMM, which pays where these blocks would take longest.
        let heavy = element.real() == ElementType::F64 && (element.is_complex() || !solve);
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
        let Spec { step, items, .. } = best.unwrap_or(group(1));
        let (spec, kernel) = launch::fit(executor, step, element, items)?;
        Ok(Self(Some((executor, spec, kernel))))
    }

    /// The side of the blocks.
    pub fn side(&self) -> usize {
        (self.0.as_ref()).map_or(native::SIDE, |(_, spec, _)| spec.block()[0] as usize)
    }

    /// For each diagonal block T of A, and its rows of B and of the sums S: sets B to
    /// alpha·(T·B + S), or to the X of T·X = alpha·B + S.
    ///
    /// # Safety
    /// B must be the caller's to write, with no element in common with A or with the sums, which
    /// must have its shape and the type of its sums.
    pub unsafe fn run(&self, job: &Triangular<'_>, sums: Option<TensorRef<'_>>) -> Result<()> {
        let Some((executor, spec, kernel)) = &self.0 else {
            let operands = [job.a, job.b, sums.unwrap_or(job.b)].map(|x| x.access());
            // SAFETY: as the caller promises. The job borrows only these operands.
            return unsafe { job.b.stream.run(&operands, (*job, sums), native::diagonal) };
        };
        let (m, n) = (job.b.layout.rows(), job.b.layout.cols());
        let [side, width] = spec.block().map(|size| size as usize);
        let blocks = m.div_ceil(side);
        let share = match spec.step {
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
        let mut arguments = Arguments::new(executor, job.b.element);
        arguments.ints(&[m, n, share]).factor(job.alpha);
        let flags = flag(job.triangle == Triangle::Upper, Spec::UPPER)
            | flag(job.diagonal == Diagonal::Unit, Spec::UNIT)
            | flag(job.solve, Spec::SOLVE)
            | flag(sums.is_some(), Spec::SUMS);
        for (matrix, flags) in [(job.a, flags), (job.b, 0), (sums.unwrap_or(job.b), 0)] {
            Matrix::from(matrix).pass(&mut arguments, flags);
        }
        // A block is in fast memory, where a term costs about a quarter of an element.
        let elements = (m * n) as f64 * side as f64 / 4.0;
        // SAFETY: these are the arguments in `diagonal.cl`, and the caller answers for the matrices.
        unsafe { arguments.launch(kernel, blocks * n.div_ceil(share), elements) }
    }
}
