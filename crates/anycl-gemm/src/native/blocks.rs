//! Products that pass through memory of their own, a block at a time: those of 16-bit types, which
//! are widened; convolutions, whose B is gathered; and long sums, which are added up in `f64`.

use std::ops::Range;

use anycl_core::{Element, Layout, cut};
use rayon::prelude::*;

use super::matrix::{Host, TASK, direct};
use super::output::Output;
use crate::Window;

/// The side of a block, which bounds the extra memory.
const BLOCK: usize = 1024;
/// The most terms in one running total, whose rounding error grows with its length.
pub(super) const LONGEST_SUM: usize = 1 << 15;

/// With a window, `b` is the channels of the first image.
///
/// # Safety
/// The shapes must agree, with no size zero, and C must be the caller's to write.
pub(super) unsafe fn multiply<T: Element, O: Element>(
    alpha: f64,
    a: Host<T>,
    b: Host<T>,
    window: Option<&Window>,
    c: &Output<'_, O>,
) {
    let (mut left, mut right, mut sums, mut totals) = (vec![], vec![], vec![], vec![]);
    for rows in cut(0..a.layout.rows(), BLOCK) {
        for cols in cut(0..c.product.cols(), BLOCK) {
            sums.resize(rows.len() * cols.len(), T::Sum::from_f64(0.0));
            // `totals` has the sum of all runs but the last, and so is empty for a short sum.
            totals.clear();
            for run in cut(0..a.layout.cols(), LONGEST_SUM) {
                if run.start > 0 {
                    totals.resize(sums.len(), 0.0);
                    (totals.iter_mut().zip(&sums)).for_each(|(total, sum)| *total += sum.to_f64());
                }
                let block = Host::dense(&mut sums, Layout::row_major(rows.len(), cols.len()));
                for depth in cut(run.clone(), BLOCK) {
                    let keep = if depth.start == run.start { 0.0 } else { 1.0 };
                    // SAFETY: each block is inside its matrix, and `block` is all of `sums`.
                    unsafe {
                        let left = widen(a, rows.clone(), depth.clone(), &mut left);
                        let right = match window {
                            Some(window) => gather(b, window, depth, cols.clone(), &mut right),
                            None => widen(b, depth, cols.clone(), &mut right),
                        };
                        direct(1.0, left, right, keep, block);
                    }
                }
            }
            let product = |row, col| {
                let (at, earlier) = (row * cols.len() + col, &totals);
                alpha * (T::Sum::to_f64(sums[at]) + earlier.get(at).unwrap_or(&-0.0))
            };
            // SAFETY: the block is inside C.
            unsafe { c.update(rows.clone(), cols.clone(), product) };
        }
    }
}

/// A block in the type of the sums: where it is, or else in `copy`, in the matrix's own order.
///
/// # Safety
/// The block must be inside the matrix, and not empty.
unsafe fn widen<T: Element>(
    matrix: Host<T>,
    rows: Range<usize>,
    cols: Range<usize>,
    copy: &mut Vec<T::Sum>,
) -> Host<T::Sum> {
    let layout = matrix.layout.block(rows, cols);
    let block = Host { layout, ..matrix };
    if T::TYPE == T::TYPE.sum() {
        return block.cast();
    }
    copy.resize(layout.lines * layout.length, T::Sum::from_f64(0.0));
    let lines = copy.par_chunks_mut(layout.length).enumerate();
    (lines.with_min_len(TASK / layout.length)).for_each(|(line, to)| {
        let start = block.at(0, 0).wrapping_add(line * layout.leading);
        // SAFETY: this is one line of the block, which nothing writes.
        let from = unsafe { std::slice::from_raw_parts(start, to.len()) };
        for (to, from) in to.iter_mut().zip(from) {
            *to = T::Sum::from_f32(from.to_f32());
        }
    });
    Host::dense(copy, layout.offset(0).leading(layout.length))
}

/// A block of a convolution's B, in `copy`.
///
/// # Safety
/// The block must be inside B, and not empty, and the window's images must lie in the buffer.
unsafe fn gather<T: Element>(
    channels: Host<T>,
    window: &Window,
    depth: Range<usize>,
    cols: Range<usize>,
    copy: &mut Vec<T::Sum>,
) -> Host<T::Sum> {
    let zero = T::Sum::from_f64(0.0);
    copy.resize(depth.len() * cols.len(), zero);
    let lines = copy.par_chunks_mut(cols.len()).zip(depth.clone());
    (lines.with_min_len(TASK / cols.len())).for_each(|(to, p)| {
        let channel = channels.at(p / window.taps(), 0);
        let mut to = to.iter_mut();
        let _ = (window.row(p % window.taps(), cols.start)).try_for_each(|at| {
            let to = to.next()?;
            // SAFETY: the window names only pixels of the images, which nothing writes.
            let value = at.map(|at| unsafe { *channel.add(at) });
            *to = value.map_or(zero, |value| T::Sum::from_f64(value.to_f64()));
            Some(())
        });
    });
    Host::dense(copy, Layout::row_major(depth.len(), cols.len()))
}
