//! Matrices borrowed from buffers.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use crate::raw::Raw;
use crate::{Error, Field, Layout, Result, VectorLayout, VectorView, VectorViewMut};

/// A matrix, or a batch of them, that an operation reads.
#[derive(Clone, Copy)]
pub struct View<'a, T: Field> {
    pub(crate) raw: Raw<'a>,
    element: PhantomData<T>,
}

/// A matrix, or a batch of them, that an operation writes.
///
/// No element appears in it twice, or in any other view.
#[derive(Debug)]
pub struct ViewMut<'a, T: Field>(pub(crate) View<'a, T>);

impl<'a, T: Field> View<'a, T> {
    pub(crate) fn new(raw: Raw<'a>) -> Self {
        let element = PhantomData;
        Self { raw, element }
    }

    /// The transpose. Nothing is moved.
    #[must_use]
    pub fn t(self) -> Self {
        Self::new(self.raw.t())
    }

    /// The complex conjugate, which for a real type is the same matrix. Nothing is moved.
    #[must_use]
    pub fn conj(self) -> Self {
        Self::new(self.raw.conj())
    }

    /// Where the matrix lies in its buffer.
    pub fn layout(&self) -> Layout {
        self.raw.layout
    }

    /// These rows and columns of each matrix. Fails unless they exist.
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        let layout = self.layout();
        let inside = |part: &Range<usize>, all| part.start <= part.end && part.end <= all;
        match inside(&rows, layout.rows()) && inside(&cols, layout.cols()) {
            true => Ok(Self::new(self.raw.block(rows, cols))),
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
        Ok(VectorView::new(self.raw.with(vector.step(step as isize))))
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

    /// The matrix as an input, for a while.
    pub fn view(&self) -> View<'_, T> {
        self.0
    }

    /// The matrix as an output, for a while.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.0)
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

impl<T: Field> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "View<{}>({})", T::NAME, self.layout())
    }
}
