//! Which products go to the few general kernels.
//!
//! A GPU kernel is built for one tile, one pair of transposes and one alignment of each operand. A
//! program whose sizes are arbitrary would meet most of those, and wait for a build each time. So a
//! ragged product of modest size gets one of three tiles, and reads its operands as if they were
//! misaligned. Round sizes tend to come again and again, and keep the best kernel.

use super::{Class, product_of};
use crate::Problem;

/// With more elements than this in A, B or C, the best kernel is worth its build.
const MOST_ELEMENTS: u64 = 2048 * 2048;
/// With fewer terms than this, a product takes little more than its launch, whatever the kernel.
const FEW_TERMS: u64 = 1 << 26;

/// Whether a product's sizes look arbitrary, and it is too small to repay a kernel of its own.
pub(crate) fn is_ragged(problem: &Problem) -> bool {
    let Problem { m, n, k, batch, .. } = *problem;
    let is_plain = !problem.fused && !problem.convolves() && Class::of(problem) != Class::Vector;
    let is_modest = |[x, y]: [u64; 2]| product_of(&[x, y, batch]) <= MOST_ELEMENTS;
    if !is_plain || ![[m, k], [k, n], [m, n]].into_iter().all(is_modest) {
        return false;
    }
    let multiples = |of| [m, n, k].into_iter().filter(|size| size % of == 0).count();
    // A thin matrix takes as long as one that fills the smallest tile.
    let has_work = m.max(32) * n.max(32) * k * batch >= FEW_TERMS;
    let is_round = multiples(8) == 3 || has_work && (multiples(4) == 3 || multiples(32) >= 2);
    !is_round
}
