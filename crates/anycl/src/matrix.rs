//! A matrix that owns its memory.

use crate::{Buffer, Field, Input, Layout, Result, View, ViewMut};

const FITS: &str = "a matrix fills its buffer";

/// A row-major matrix where an engine computes. [`Engine::matrix`](crate::Engine::matrix) and
/// [`Engine::zeros`](crate::Engine::zeros) make one.
#[derive(Debug)]
pub struct Matrix<T: Field> {
    buffer: Buffer<T>,
    layout: Layout,
}

impl<T: Field> Matrix<T> {
    pub(crate) fn new(buffer: Buffer<T>, rows: usize, cols: usize) -> Self {
        let layout = Layout::row_major(rows, cols);
        Self { buffer, layout }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.layout.rows()
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.layout.cols()
    }

    /// The matrix as an input.
    pub fn view(&self) -> View<'_, T> {
        self.buffer.view(self.layout).expect(FITS)
    }

    /// The matrix as an output.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        self.buffer.view_mut(self.layout).expect(FITS)
    }

    /// The elements, row after row, once all queued work is done.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.buffer.to_vec()
    }

    /// The matrix's memory, as a kernel in OpenCL C takes it.
    pub fn buffer(&self) -> &Buffer<T> {
        &self.buffer
    }

    /// The matrix's memory.
    pub fn into_buffer(self) -> Buffer<T> {
        self.buffer
    }
}

/// A kernel reads the elements row after row.
impl<'a, T: Field> From<&'a Matrix<T>> for Input<'a, T> {
    fn from(matrix: &'a Matrix<T>) -> Self {
        Self::from(&matrix.buffer)
    }
}
