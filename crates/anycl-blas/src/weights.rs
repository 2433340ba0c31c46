//! A matrix that is laid out once for the kernels that will read it many times.

use anycl_kernels::Scalar;

use crate::plan::Style;
use crate::problem::ALIGNMENT;
use crate::{Backend, Buffer, Element, ElementType, Error, Layout, Result, Side, Target, View};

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
        let view = self.buffer.view(self.layout);
        let mut view = view.expect("the buffer was made for the layout");
        view.raw.padded = true;
        view
    }
}

impl Backend {
    /// Queues a copy of a matrix that will multiply others from this side.
    pub fn pack_weights<T: Element>(&self, matrix: View<'_, T>, side: Side) -> Result<Weights<T>> {
        let (target, from) = (self.executor().map(|x| x.target()), matrix.layout());
        let packed = packed_layout(target, T::TYPE, &from, side);
        let len = packed.and_then(|x| x.end()?.checked_next_multiple_of(ALIGNMENT as usize));
        let Some((layout, len)) = packed.zip(len) else {
            return Err(Error::invalid(format!("{from} is too large to pack")));
        };
        let mut buffer = self.zeros(len)?;
        self.copy(matrix, buffer.view_mut(layout)?)?;
        Ok(Weights { buffer, layout })
    }
}

/// The layout in which a device, or else native threads, read a matrix fastest. `None` if it
/// overflows.
pub fn packed_layout(
    target: Option<&Target>,
    element: ElementType,
    from: &Layout,
    side: Side,
) -> Option<Layout> {
    let scalar = element.scalar();
    // Processors and matrix units read A along K. All other kernels read it along M.
    let along_m = target.is_some_and(|target| {
        let matrix_units = target.has_matrix_units() && scalar != Scalar::F32;
        target.style != Style::Cpu && !matrix_units
    });
    let layout = match side == Side::Left && along_m {
        true => Layout::col_major(from.rows(), from.cols()),
        false => Layout::row_major(from.rows(), from.cols()),
    };
    let [line, way] = [LINE_BYTES, WAY_BYTES].map(|bytes| bytes / scalar.bytes() as usize);
    // Padding a short line to a whole cache line would cost more than it gains.
    let unit = line.min(layout.length.checked_next_power_of_two().unwrap_or(line));
    let leading = layout.length.checked_next_multiple_of(unit)?;
    let leading = leading.saturating_add(if leading % way == 0 { line } else { 0 });
    let stride = layout.lines.saturating_mul(leading);
    Some(layout.leading(leading).batch(from.count, stride))
}
