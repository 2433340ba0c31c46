//! A matrix that is laid out once for the kernels that will read it many times.

use anycl_kernels::Scalar;

use crate::plan::Style;
use crate::{Backend, Buffer, Element, Error, Layout, Result, Side, View};

/// Lines start on a cache line, which suits every vector load.
const LINE_BYTES: usize = 64;
/// Lines that lie a multiple of this apart compete for the same places in a cache.
const WAY_BYTES: usize = 4096;

/// A copy of a matrix in the order and alignment that its engine multiplies fastest, so that no
/// product has to repack it.
#[derive(Debug)]
pub struct Weights<T: Element> {
    buffer: Buffer<T>,
    layout: Layout,
}

impl<T: Element> Weights<T> {
    /// The matrix as an input. It has the shape and the values of the one that was packed.
    pub fn view(&self) -> View<'_, T> {
        (self.buffer.view(self.layout)).expect("the buffer was made for the layout")
    }
}

impl Backend {
    /// Queues a copy of a matrix that will multiply others from this side.
    pub fn pack<T: Element>(&self, matrix: View<'_, T>, side: Side) -> Result<Weights<T>> {
        let from = matrix.layout();
        // Processors and matrix units read A along K. All other kernels read it along M.
        let along_m = self.executor().map(|x| x.target()).is_some_and(|target| {
            let matrix_units = target.has_matrix_units() && T::TYPE.scalar() != Scalar::F32;
            target.style != Style::Cpu && !matrix_units
        });
        let layout = match side == Side::Left && along_m {
            true => Layout::col_major(from.rows(), from.cols()),
            false => Layout::row_major(from.rows(), from.cols()),
        };
        let too_large = || Error::invalid(format!("{from} is too large to pack"));
        let [line, way] = [LINE_BYTES, WAY_BYTES].map(|bytes| bytes / size_of::<T>());
        // Padding a short line to a whole cache line would cost more than it gains.
        let unit = line.min(layout.length.checked_next_power_of_two().unwrap_or(line));
        let leading = (layout.length.checked_next_multiple_of(unit)).ok_or_else(too_large)?;
        let leading = leading.saturating_add(if leading % way == 0 { line } else { 0 });
        let layout = layout.leading(leading);
        let layout = layout.batch(from.count, layout.lines.saturating_mul(leading));
        let mut buffer = self.zeros(layout.end().ok_or_else(too_large)?)?;
        self.copy(matrix, buffer.view_mut(layout)?)?;
        Ok(Weights { buffer, layout })
    }
}
