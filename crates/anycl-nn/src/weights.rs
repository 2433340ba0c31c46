//! A matrix that is laid out once for the kernels that will read it many times.

use std::sync::Arc;

use anycl_core::{
    Buffer, Complex64, Element, ElementType, Error, Executor, Layout, Result, Side, Stream, Style,
    Target, View,
};

/// Every vector that a kernel loads divides this many elements.
const LONGEST_VECTOR: usize = 16;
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
        let tensor = self
            .buffer
            .part(self.layout)
            .expect("the buffer was made for the layout");
        // SAFETY: the buffer goes on to a multiple of the longest vector.
        View::new(unsafe { tensor.padded() })
    }
}

/// Queues a copy of a matrix that will multiply others from this side.
pub fn pack_weights<T: Element>(
    stream: &Arc<Stream>,
    matrix: View<'_, T>,
    side: Side,
) -> Result<Weights<T>> {
    let (target, from) = (stream.executor().map(Executor::target), matrix.layout());
    let packed = packed_layout(target, T::TYPE, &from, side);
    let len = packed.and_then(|x| x.required_len()?.checked_next_multiple_of(LONGEST_VECTOR));
    let Some((layout, len)) = packed.zip(len) else {
        return Err(Error::invalid(format!("{from} is too large to pack")));
    };
    let mut buffer = stream.zeros(len)?;
    anycl_blas::omatcopy(
        stream,
        Complex64::ONE,
        matrix.into(),
        buffer.view_mut(layout)?.into(),
    )?;
    Ok(Weights { buffer, layout })
}

/// The layout in which a device, or else native threads, read a matrix fastest. `None` if it
/// overflows.
pub fn packed_layout(
    target: Option<&Target>,
    element: ElementType,
    from: &Layout,
    side: Side,
) -> Option<Layout> {
    // Processors and matrix units read A along K. All other kernels read it along M.
    let along_m = target.is_some_and(|it| it.style != Style::Cpu && !it.has_matrix_units(element));
    let layout = match side == Side::Left && along_m {
        true => Layout::col_major(from.rows(), from.cols()),
        false => Layout::row_major(from.rows(), from.cols()),
    };
    let [line, way] = [LINE_BYTES, WAY_BYTES].map(|bytes| bytes / element.bytes());
    // Padding a short line to a whole cache line would cost more than it gains.
    let unit = line.min(layout.length.checked_next_power_of_two().unwrap_or(line));
    let leading = layout.length.checked_next_multiple_of(unit)?;
    let leading = leading.saturating_add(if leading % way == 0 { line } else { 0 });
    let stride = layout.lines.saturating_mul(leading);
    Some(layout.leading(leading).batch(from.count, stride))
}
