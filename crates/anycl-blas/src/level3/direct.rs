//! Products so small that a second launch would cost more than a plain loop does.

use anycl_kernels::{Level3Kernel as Kernel, Level3Step};

use super::launch;
use super::matrix::{flag, pass_all};
use super::product::Product;
use crate::Result;
use crate::executor::Executor;
use crate::plan::Style;

/// The longest sum that one work-item takes.
const MAX_DEPTH: usize = 128;

impl<'a> Product<'a> {
    /// The executor, if the product is best done in one launch of the direct kernel.
    pub(super) fn direct_on(&self) -> Option<&'a Executor> {
        let executor = self.c.raw.backend.executor()?;
        let target = executor.target();
        // The terms that take as long as a launch, and those of a product that is too small to
        // fill GEMM's tiles, however many such there are.
        let (launch, tiny) = match target.style {
            Style::Cpu => (1 << 13, 1 << 7),
            _ => (target.units() << 14, 1 << 12),
        };
        let [count, m, n, k] = self.sizes().map(|size| size as u64);
        let terms = (m * n).saturating_mul(k);
        let small = terms.saturating_mul(count) <= launch || terms <= tiny;
        let fits = k <= MAX_DEPTH as u64 && count * m * n < 1 << 31;
        (small && fits && self.a.raw.domain == self.c.raw.domain).then_some(executor)
    }

    /// If `folded`, C gets the product's mirror image as well.
    ///
    /// # Safety
    /// As for [`run`](Self::run), on the executor that [`direct_on`](Self::direct_on) gave.
    pub(super) unsafe fn direct(&self, executor: &Executor, folded: bool) -> Result<()> {
        let domain = self.c.raw.domain;
        let mut arguments = executor.arguments(domain)?;
        let kernel = launch::fit(executor, Level3Step::Direct, domain, 64)?;
        // Neighbours write along C's lines.
        let product = self.by_rows();
        let [count, m, n, k] = product.sizes();
        for size in [m, n, k, count * m * n] {
            arguments.int(size as i32);
        }
        arguments.factor(self.alpha).factor(self.beta);
        let matrices = [product.a, product.b, product.c];
        pass_all(&mut arguments, &matrices, flag(folded, Kernel::FOLDED));
        let groups = (count * m * n).div_ceil(kernel.items as usize);
        // SAFETY: these are the arguments in `direct.cl`, and the caller answers for the matrices.
        unsafe { executor.launch(kernel, groups, &arguments) }
    }
}
