//! Matrices borrowed from buffers.

use std::ops::Range;

use super::{VectorView, VectorViewMut};
use crate::layout::overlap;
use crate::{Buffer, Error, Field, Layout, Result, TensorRef, VectorLayout};

views! {
    /// A matrix, or a batch of them, that an operation reads.
    View(Layout),
    /// A matrix, or a batch of them, that an operation writes.
    ViewMut
}

impl<'a, T: Field> View<'a, T> {
    /// The transpose. Nothing is moved.
    #[must_use]
    pub fn t(self) -> Self {
        Self::new(self.tensor.t())
    }

    /// Where the matrix lies in its buffer.
    pub fn layout(&self) -> Layout {
        self.tensor.layout
    }

    /// These rows and columns of each matrix. Fails unless they exist.
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        let layout = self.layout();
        let inside = |part: &Range<usize>, all| part.start <= part.end && part.end <= all;
        match inside(&rows, layout.rows()) && inside(&cols, layout.cols()) {
            true => Ok(Self::new(self.tensor.block(rows, cols))),
            false => Err(Error::invalid(format!(
                "{layout} has no block of rows {rows:?} and columns {cols:?}"
            ))),
        }
    }

    /// One row. Fails unless it exists and this is a single matrix.
    pub fn row(self, row: usize) -> Result<VectorView<'a, T>> {
        self.line(self.layout(), "row", row)
    }

    /// One column. Fails unless it exists and this is a single matrix.
    pub fn col(self, col: usize) -> Result<VectorView<'a, T>> {
        self.line(self.layout().t(), "column", col)
    }

    fn line(self, rows: Layout, name: &str, at: usize) -> Result<VectorView<'a, T>> {
        if at >= rows.rows() || rows.count != 1 {
            let layout = self.layout();
            return Err(Error::invalid(format!("{layout} has no one {name} {at}")));
        }
        let line = rows.block(at..at + 1, 0..rows.cols());
        // The distance after a lone element is unchecked, and may not fit an `isize`.
        let step = if line.cols() > 1 { line.strides().1 } else { 1 };
        let vector = VectorLayout::new(line.cols()).offset(line.offset);
        Ok(VectorView::new(
            self.tensor.with(vector.step(step as isize)),
        ))
    }
}

impl<'a, T: Field> ViewMut<'a, T> {
    /// The transpose. Nothing is moved.
    #[must_use]
    pub fn t(self) -> Self {
        Self(self.0.t())
    }

    /// Where the matrix lies in its buffer.
    pub fn layout(&self) -> Layout {
        self.0.layout()
    }

    /// As [`View::block`].
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        self.0.block(rows, cols).map(Self)
    }

    /// The first `rows` rows, and the rest. Fails if there are fewer.
    pub fn split_rows(self, rows: usize) -> Result<(Self, Self)> {
        let (all, cols) = (self.layout().rows(), self.layout().cols());
        let top = self.0.block(0..rows, 0..cols)?;
        Ok((Self(top), Self(self.0.block(rows..all, 0..cols)?)))
    }

    /// The first `cols` columns, and the rest. Fails if there are fewer.
    pub fn split_cols(self, cols: usize) -> Result<(Self, Self)> {
        let (rows, all) = (self.layout().rows(), self.layout().cols());
        let left = self.0.block(0..rows, 0..cols)?;
        Ok((Self(left), Self(self.0.block(0..rows, cols..all)?)))
    }

    /// As [`View::row`].
    pub fn row(self, row: usize) -> Result<VectorViewMut<'a, T>> {
        self.0.row(row).map(VectorViewMut)
    }

    /// As [`View::col`].
    pub fn col(self, col: usize) -> Result<VectorViewMut<'a, T>> {
        self.0.col(col).map(VectorViewMut)
    }
}

impl<T: Field> Buffer<T> {
    /// A matrix in the buffer, to read. Fails unless it lies inside the buffer.
    pub fn view(&self, layout: Layout) -> Result<View<'_, T>> {
        self.part(layout).map(View::new)
    }

    /// A matrix in the buffer, to write. Fails also if the matrices of a batch overlap.
    pub fn view_mut(&mut self, layout: Layout) -> Result<ViewMut<'_, T>> {
        Ok(self.split(layout, [])?.0)
    }

    /// One matrix to write and others to read, all in this buffer. They may interleave, as the
    /// blocks of one matrix do, but the output may share no element with an input.
    pub fn split<const N: usize>(
        &mut self,
        output: Layout,
        inputs: [Layout; N],
    ) -> Result<(ViewMut<'_, T>, [View<'_, T>; N])> {
        let view = self.view(output)?;
        overlap::check_output(&output)?;
        for input in inputs {
            self.view(input)?;
            if overlap::between(&input, &output) {
                return Err(Error::invalid(format!(
                    "the output, {output}, overlaps an input, {input}"
                )));
            }
        }
        Ok((
            ViewMut(view),
            inputs.map(|input| View::new(view.tensor.with(input))),
        ))
    }
}
