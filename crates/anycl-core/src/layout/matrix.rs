//! Where a matrix lies in a buffer.

use std::fmt;
use std::ops::Range;

use super::Extent;
use crate::{Error, Result};

/// Where a matrix, or a batch of equal matrices, lies in a buffer. All numbers count elements.
///
/// A matrix is a run of lines: its rows if it is row-major, and its columns otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    #[doc(hidden)]
    pub lines: usize,
    /// Elements in a line.
    #[doc(hidden)]
    pub length: usize,
    #[doc(hidden)]
    pub col_major: bool,
    #[doc(hidden)]
    pub offset: usize,
    #[doc(hidden)]
    pub leading: usize,
    #[doc(hidden)]
    pub count: usize,
    #[doc(hidden)]
    pub stride: usize,
    /// Whether a batch was made of a batch, which is refused when the layout is used.
    nested: bool,
}

impl Layout {
    /// One matrix at the start of the buffer, row after row with no gaps.
    pub const fn row_major(rows: usize, cols: usize) -> Self {
        Self {
            lines: rows,
            length: cols,
            col_major: false,
            offset: 0,
            leading: cols,
            count: 1,
            stride: 0,
            nested: false,
        }
    }

    /// One matrix at the start of the buffer, column after column with no gaps.
    pub const fn col_major(rows: usize, cols: usize) -> Self {
        Self::row_major(cols, rows).t()
    }

    /// Starts the first matrix at this element.
    #[must_use]
    pub const fn offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    /// Starts lines this far apart: BLAS's leading dimension.
    #[must_use]
    pub const fn leading(self, leading: usize) -> Self {
        Self { leading, ..self }
    }

    /// Makes a batch of `count` matrices that start `stride` apart.
    ///
    /// A layout has one batch axis, so a batch of a batch is an error wherever it is used. For more
    /// axes, use a [`Tensor`](crate::Tensor).
    #[must_use]
    pub const fn batch(self, count: usize, stride: usize) -> Self {
        Self {
            count,
            stride,
            nested: self.nested || self.count != 1,
            ..self
        }
    }

    /// The same elements, seen as the transpose.
    #[must_use]
    pub const fn t(self) -> Self {
        Self {
            col_major: !self.col_major,
            ..self
        }
    }

    /// The rows of each matrix.
    pub const fn rows(&self) -> usize {
        if self.col_major {
            self.length
        } else {
            self.lines
        }
    }

    /// The columns of each matrix.
    pub const fn cols(&self) -> usize {
        self.t().rows()
    }

    /// The element at which the first matrix starts, as [`offset`](Self::offset) set it.
    pub const fn start(&self) -> usize {
        self.offset
    }

    /// The distance between lines, as [`leading`](Self::leading) set it.
    pub const fn leading_dimension(&self) -> usize {
        self.leading
    }

    /// The number of matrices.
    pub const fn batch_count(&self) -> usize {
        self.count
    }

    /// The distance between matrices. It is 0 if there is only one.
    pub const fn batch_stride(&self) -> usize {
        if self.count == 1 { 0 } else { self.stride }
    }

    /// Whether the lines are columns.
    pub const fn is_col_major(&self) -> bool {
        self.col_major
    }

    /// The length of the shortest buffer that holds it, or `None` if no buffer is that long.
    pub fn required_len(&self) -> Option<usize> {
        if self.is_empty() {
            return Some(0);
        }
        ((self.count - 1).checked_mul(self.stride)?)
            .checked_add((self.lines - 1).checked_mul(self.leading)?)?
            .checked_add(self.length)?
            .checked_add(self.offset)
    }

    /// Whether it has no elements.
    pub const fn is_empty(&self) -> bool {
        self.lines == 0 || self.length == 0 || self.count == 0
    }

    /// The distance between rows, and that between columns.
    pub const fn strides(&self) -> (usize, usize) {
        match self.col_major {
            true => (1, self.leading),
            false => (self.leading, 1),
        }
    }

    /// The place in its buffer of an element, which must exist, of the matrix `item`.
    #[inline]
    pub fn index(&self, item: usize, row: usize, col: usize) -> usize {
        let (down, across) = self.strides();
        self.offset + item * self.batch_stride() + row * down + col * across
    }
}

#[doc(hidden)]
impl Layout {
    /// One matrix of the batch.
    pub fn item(&self, item: usize) -> Self {
        self.items(item..item + 1)
    }

    /// These matrices of the batch, which must exist unless one matrix serves for all.
    pub fn items(&self, items: Range<usize>) -> Self {
        let offset = match self.is_empty() {
            true => 0,
            false => self.index(items.start, 0, 0),
        };
        let count = if self.count == 1 { 1 } else { items.len() };
        let stride = if count == 1 { 0 } else { self.stride };
        Self {
            offset,
            count,
            stride,
            ..*self
        }
    }

    /// The same memory as a matrix of smaller elements, `parts` of which make one of these.
    pub fn in_parts(&self, parts: usize) -> Self {
        if self.is_empty() {
            return Self::row_major(0, 0);
        }
        // The distance after a lone line is unchecked, and might overflow.
        let leading = if self.lines > 1 {
            self.leading
        } else {
            self.length
        };
        Self {
            length: parts * self.length,
            offset: parts * self.offset,
            leading: parts * leading,
            stride: parts * self.batch_stride(),
            ..*self
        }
    }

    /// Fails unless this input, called `name`, is one matrix or a batch as long as the output.
    pub fn check_batch(&self, name: &str, output: &Self) -> Result<()> {
        if self.count == 1 || self.count == output.count {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "{name} is a batch of {} and the output one of {}; an input must be a batch of the same \
             size or one matrix",
            self.count, output.count
        )))
    }

    /// These rows and columns, which must exist, of each matrix.
    pub fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        assert!(rows.end <= self.rows() && cols.end <= self.cols());
        let (lines, length) = match self.col_major {
            true => (cols.len(), rows.len()),
            false => (rows.len(), cols.len()),
        };
        let block = Self {
            lines,
            length,
            ..*self
        };
        match block.is_empty() {
            true => block,
            false => block.offset(self.index(0, rows.start, cols.start)),
        }
    }
}

impl Extent for Layout {
    fn end(&self) -> Option<usize> {
        self.required_len()
    }

    fn check_form(&self) -> Result<()> {
        if self.nested {
            return Err(Error::invalid(format!(
                "{self} was a batch already; a layout has one batch axis, and a tensor any number"
            )));
        }
        if self.leading < self.length && !self.is_empty() {
            return Err(Error::invalid(format!(
                "{self} needs a leading dimension of at least {}",
                self.length
            )));
        }
        Ok(())
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.col_major { "column" } else { "row" };
        write!(f, "a {order}-major {}x{} matrix", self.rows(), self.cols())?;
        if self.offset != 0 {
            write!(f, " at offset {}", self.offset)?;
        }
        if self.leading != self.length {
            write!(f, " with leading dimension {}", self.leading)?;
        }
        if self.count != 1 {
            let (count, stride) = (self.count, self.stride);
            write!(f, " in a batch of {count} with stride {stride}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layout_must_lie_in_its_buffer() {
        let layout = Layout::col_major(3, 4).leading(5).offset(2).batch(2, 20);
        assert!(layout.check(40).is_ok());
        assert_eq!(
            layout.check(39).unwrap_err().to_string(),
            "a column-major 3x4 matrix at offset 2 with leading dimension 5 in a batch of 2 with \
             stride 20 needs 40 elements, but its buffer has 39"
        );
    }

    #[test]
    fn short_leading_dimensions_and_wrapping_sizes_are_refused() {
        let matrix = Layout::row_major(3, 4);
        for (layout, cause) in [
            (matrix.leading(3), "at least 4"),
            (matrix.leading(usize::MAX / 2 + 1), "too large"),
            (matrix.offset(usize::MAX), "too large"),
            (matrix.batch(2, 12).batch(3, 24), "was a batch already"),
            (matrix.batch(3, usize::MAX / 2 + 1), "too large"),
        ] {
            let error = layout.check(usize::MAX).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn an_empty_matrix_fits_anywhere() {
        assert!(
            Layout::row_major(0, 9)
                .leading(0)
                .offset(7)
                .check(0)
                .is_ok()
        );
    }
}
