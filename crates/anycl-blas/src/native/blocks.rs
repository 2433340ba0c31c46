//! Products that pass through memory of their own, a block at a time: those of 16-bit types, which
//! are widened, and convolutions, whose B is gathered.

use std::ops::Range;

use rayon::prelude::*;

use super::{Host, Target, direct};
use crate::window::Window;
use crate::{Element, Layout};

/// The side of a block, which bounds the extra memory.
const BLOCK: usize = 1024;
/// The least number of elements that is worth a task.
pub(super) const TASK: usize = 8192;

/// With a window, `b` is the channels of the first image.
///
/// # Safety
/// The shapes must agree, with no size zero, and C must be the caller's to write.
pub(super) unsafe fn multiply<T: Element, O: Element>(
    alpha: f64,
    a: Host<T>,
    b: Host<T>,
    window: Option<&Window>,
    c: &Target<'_, O>,
) {
    let blocks = |size: usize| {
        (0..size)
            .step_by(BLOCK)
            .map(move |at| at..size.min(at + BLOCK))
    };
    let (mut left, mut right, mut sums) = (Vec::new(), Vec::new(), Vec::new());
    for rows in blocks(a.layout.rows()) {
        for cols in blocks(c.cols) {
            sums.resize(rows.len() * cols.len(), T::Sum::from_f64(0.0));
            let block = Host::dense(&mut sums, Layout::row_major(rows.len(), cols.len()));
            for depth in blocks(a.layout.cols()) {
                let keep = if depth.start == 0 { 0.0 } else { 1.0 };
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
            let product = |row, col| alpha * T::Sum::to_f64(sums[row * cols.len() + col]);
            // SAFETY: the block is inside C.
            unsafe { c.update(rows.clone(), cols.clone(), product) };
        }
    }
}

/// A block in the type of the sums: where it is, or else in `room`, in the matrix's own order.
///
/// # Safety
/// The block must be inside the matrix, and not empty.
unsafe fn widen<T: Element>(
    matrix: Host<T>,
    rows: Range<usize>,
    cols: Range<usize>,
    room: &mut Vec<T::Sum>,
) -> Host<T::Sum> {
    let layout = matrix.layout.block(rows, cols);
    let block = Host { layout, ..matrix };
    if T::TYPE == T::Sum::TYPE {
        return block.cast();
    }
    room.resize(layout.lines * layout.length, T::Sum::from_f64(0.0));
    let lines = room.par_chunks_mut(layout.length).enumerate();
    (lines.with_min_len(TASK / layout.length)).for_each(|(line, to)| {
        let start = block.at(0, 0).wrapping_add(line * layout.leading);
        // SAFETY: this is one line of the block, which nothing writes.
        let from = unsafe { std::slice::from_raw_parts(start, to.len()) };
        for (to, from) in to.iter_mut().zip(from) {
            *to = T::Sum::from_f32(from.to_f32());
        }
    });
    Host::dense(room, layout.offset(0).leading(layout.length))
}

/// A block of a convolution's B, in `room`.
///
/// # Safety
/// The block must be inside B, and not empty, and the window's images must lie in the buffer.
unsafe fn gather<T: Element>(
    channels: Host<T>,
    window: &Window,
    depth: Range<usize>,
    cols: Range<usize>,
    room: &mut Vec<T::Sum>,
) -> Host<T::Sum> {
    let zero = T::Sum::from_f64(0.0);
    room.resize(depth.len() * cols.len(), zero);
    let lines = room.par_chunks_mut(cols.len()).zip(depth.clone());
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
    Host::dense(room, Layout::row_major(depth.len(), cols.len()))
}
