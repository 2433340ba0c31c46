//! A matrix that owns its memory.

use std::fmt;

use crate::{
    Buffer, Engine, Error, Field, Input, KernelOutputs, Layout, Result, Tensor, View, ViewMut,
};

const FITS: &str = "a matrix fills its buffer";

/// A row-major matrix where an engine computes. [`Engine::matrix`] and [`Engine::zeros`] make one.
#[derive(Debug)]
pub struct Matrix<T: Field> {
    buffer: Buffer<T>,
    layout: Layout,
}

/// The layout of a row-major matrix, which must have `given` elements if that is known.
fn dense(rows: usize, cols: usize, given: Option<usize>) -> Result<Layout> {
    let why = match (rows.checked_mul(cols), given) {
        (None, _) => "is too large to address".into(),
        (Some(len), Some(given)) if given != len => format!("has {len} elements, not {given}"),
        _ => return Ok(Layout::row_major(rows, cols)),
    };
    Err(Error::invalid(format!("a {rows}x{cols} matrix {why}")))
}

impl Engine {
    /// A matrix that holds `values`, row after row.
    pub fn matrix<T: Field>(&self, rows: usize, cols: usize, values: &[T]) -> Result<Matrix<T>> {
        dense(rows, cols, Some(values.len()))?;
        Matrix::from_buffer(self.upload(values)?, rows, cols)
    }

    /// A matrix that holds `values`, column after column, as Fortran and nalgebra keep them.
    pub fn matrix_from_columns<T: Field>(
        &self,
        rows: usize,
        cols: usize,
        values: &[T],
    ) -> Result<Matrix<T>> {
        dense(rows, cols, Some(values.len()))?;
        let mut matrix = Matrix::from_buffer(self.planner.unwritten(values.len())?, rows, cols)?;
        self.transpose(self.matrix(cols, rows, values)?.view(), matrix.view_mut())?;
        Ok(matrix)
    }

    /// A matrix of zeros.
    pub fn zeros<T: Field>(&self, rows: usize, cols: usize) -> Result<Matrix<T>> {
        dense(rows, cols, None)?;
        Matrix::from_buffer(self.buffer(rows * cols)?, rows, cols)
    }
}

impl<T: Field> Matrix<T> {
    /// The matrix whose elements a buffer holds, row after row. Nothing is copied.
    pub fn from_buffer(buffer: Buffer<T>, rows: usize, cols: usize) -> Result<Self> {
        let layout = dense(rows, cols, Some(buffer.len()))?;
        Ok(Self { buffer, layout })
    }

    /// Sets every element, row after row.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        dense(self.rows(), self.cols(), Some(values.len()))?;
        self.buffer.write(0, values)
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

impl<'a, T, N: Field> From<&'a Matrix<N>> for Input<'a, T, true> {
    fn from(matrix: &'a Matrix<N>) -> Self {
        Self::from(&matrix.buffer)
    }
}

impl<'a, T: Field> KernelOutputs<'a> for &'a mut Matrix<T> {
    fn destinations(self) -> Result<Vec<anycl_map::Destination<'a>>> {
        self.view_mut().destinations()
    }
}

/// The same elements, with two axes. Nothing is copied.
impl<T: Field> From<Matrix<T>> for Tensor {
    fn from(matrix: Matrix<T>) -> Self {
        let shape = [matrix.rows(), matrix.cols()];
        Self::from(matrix.buffer).reshape(&shape).expect(FITS)
    }
}

/// Prints the values, a row on each line. Of more than a thousand, only the corners are shown.
impl<T: Field> fmt::Display for Matrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.buffer.print(f, &[self.rows(), self.cols()])
    }
}
