//! Products so small that a second launch would cost more than a plain loop does.

use anycl_core::{Arguments, Complex64, Executor, Result, Style, Target, flag};
use anycl_kernels::{Level3Kernel, Level3Step};

use super::launch;
use super::matrix::{Matrix, pass_all};

/// The longest sum that one work-item takes.
const MAX_DEPTH: u64 = 128;

/// Whether a batch of products with this count, M, N and K is best done by the direct kernel.
pub(super) fn suits(target: &Target, sizes: [usize; 4]) -> bool {
    // The terms that take as long as a launch, and those of a product that is too small to fill
    // GEMM's tiles, however many such there are.
    let (launch, tiny) = match target.style {
        Style::Cpu => (1 << 13, 1 << 7),
        _ => (target.units() << 14, 1 << 12),
    };
    let [count, m, n, k] = sizes.map(|size| size as u64);
    let terms = (m * n).saturating_mul(k);
    let small = terms.saturating_mul(count) <= launch || terms <= tiny;
    small && k <= MAX_DEPTH && count * m * n < 1 << 31
}

/// Queues C = alpha·A·B + beta·C. If `folded`, C gets the product's mirror image as well.
///
/// # Safety
/// The sizes must [suit](suits), and be those of the matrices, which have one type. C must be
/// row-major and the caller's to write, with no element in common with A or B.
pub(super) unsafe fn run(
    executor: &Executor,
    [count, m, n, k]: [usize; 4],
    [alpha, beta]: [Complex64; 2],
    matrices: [Matrix<'_>; 3],
    folded: bool,
) -> Result<()> {
    let (element, outputs) = (matrices[2].tensor.element, count * m * n);
    let (_, kernel) = launch::fit(executor, Level3Step::Direct, element, 64)?;
    let mut arguments = Arguments::new(executor, element);
    arguments.ints(&[m, n, k, outputs]);
    arguments.factor(alpha).factor(beta);
    let flags = flag(folded, Level3Kernel::FOLDED);
    pass_all(&mut arguments, &matrices, flags);
    let elements = 2.0 * outputs as f64 * k as f64;
    // SAFETY: these are the arguments in `direct.cl`, and the caller answers for the matrices.
    unsafe { arguments.launch(&kernel, outputs.div_ceil(kernel.items), elements) }
}
