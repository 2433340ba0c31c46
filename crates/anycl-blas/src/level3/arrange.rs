//! The step that moves a matrix into or out of the form that the real GEMM takes.

use anycl_core::{Arguments, Result, Style, flag};
use anycl_kernels::{Level3Kernel as Spec, Level3Step};

use super::jobs::Arrange;
use super::matrix::pass_all;
use super::{launch, native};

/// Beyond this many work-groups, each takes several tiles.
const MAX_GROUPS: usize = 1 << 20;

impl Arrange<'_> {
    /// # Safety
    /// The block must exist. `to` must not be empty, must be the caller's to write, and must share
    /// no element with a `from` that is read.
    pub unsafe fn run(mut self) -> Result<()> {
        if self.to.tensor.layout.col_major {
            (self.from, self.to) = (self.from.t(), self.to.t());
            self.corner.reverse();
        }
        let to = self.to.tensor;
        let Some(executor) = to.stream.executor() else {
            let operands = [self.from.tensor.access(), to.access()];
            // SAFETY: as the caller promises. `to` is row-major, and the job borrows only these.
            return unsafe { to.stream.run(&operands, self, native::arrange) };
        };
        let step = match self.from.tensor.element == to.element {
            true => Level3Step::Arrange,
            false => Level3Step::Merge,
        };
        let most = match executor.target().style {
            Style::Cpu => 1,
            Style::Desktop => 128,
            Style::Phone => 64,
        };
        let mut arguments = Arguments::new(executor, to.element);
        let (_, kernel) = launch::fit(executor, step, to.element, most)?;
        let [rows, cols] = to.shape();
        let tile = Spec::TILE as usize;
        let tiles = rows.div_ceil(tile) * cols.div_ceil(tile) * to.layout.count;
        arguments.ints(&[rows, cols]).indices(&[tiles]);
        (arguments.ints(&self.corner).factor(self.alpha)).factor(self.beta);
        let flags = flag(self.folded, Spec::FOLDED)
            | flag(self.twin == Some(1.0), Spec::TWIN)
            | flag(self.twin == Some(-1.0), Spec::NEGATIVE_TWIN);
        pass_all(&mut arguments, &[self.from, self.to], flags);
        let elements = 4.0 * (rows * cols * to.layout.count) as f64;
        // SAFETY: these are the arguments in `arrange.cl`, and the caller answers for the matrices.
        unsafe { arguments.launch(&kernel, tiles.min(MAX_GROUPS), elements) }
    }
}
