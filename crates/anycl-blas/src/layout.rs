//! Where a matrix lies in a buffer.

use std::fmt;
use std::ops::Range;

use crate::{Error, Result};

/// Where a matrix, or a batch of equal matrices, lies in a buffer. All numbers count elements.
///
/// A matrix is a run of lines: its rows if it is row-major, and its columns otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub(crate) lines: usize,
    /// Elements in a line.
    pub(crate) length: usize,
    pub(crate) col_major: bool,
    pub(crate) offset: usize,
    pub(crate) leading: usize,
    pub(crate) count: usize,
    pub(crate) stride: usize,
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
    #[must_use]
    pub const fn batch(self, count: usize, stride: usize) -> Self {
        Self {
            count,
            stride,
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

    pub(crate) fn is_empty(&self) -> bool {
        self.lines == 0 || self.length == 0 || self.count == 0
    }

    /// The distance between rows, and that between columns.
    pub(crate) fn strides(&self) -> (usize, usize) {
        match self.col_major {
            true => (1, self.leading),
            false => (self.leading, 1),
        }
    }

    /// The place of an element in its buffer.
    pub(crate) fn index(&self, item: usize, row: usize, col: usize) -> usize {
        let (down, across) = self.strides();
        let item = if self.count == 1 { 0 } else { item };
        self.offset + item * self.stride + row * down + col * across
    }

    /// One matrix of the batch.
    pub(crate) fn item(&self, item: usize) -> Self {
        let offset = match self.is_empty() {
            true => 0,
            false => self.index(item, 0, 0),
        };
        self.offset(offset).batch(1, 0)
    }

    /// These rows and columns, which must exist, of each matrix.
    pub(crate) fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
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

    /// One past the last element; 0 if there is none, and `None` if no buffer is that long.
    pub(crate) fn end(&self) -> Option<usize> {
        if self.is_empty() {
            return Some(0);
        }
        ((self.count - 1).checked_mul(self.stride)?)
            .checked_add((self.lines - 1).checked_mul(self.leading)?)?
            .checked_add(self.length)?
            .checked_add(self.offset)
    }

    /// Checks that the layout is sound and lies in a buffer of `len` elements.
    pub(crate) fn check(&self, len: usize) -> Result<()> {
        if self.leading < self.length && !self.is_empty() {
            return Err(Error::invalid(format!(
                "{self} needs a leading dimension of at least {}",
                self.length
            )));
        }
        match self.end() {
            Some(end) if end <= len => Ok(()),
            Some(end) => Err(Error::invalid(format!(
                "{self} needs {end} elements, but its buffer has {len}"
            ))),
            None => Err(Error::invalid(format!("{self} is too large to address"))),
        }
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
            write!(
                f,
                " in a batch of {} with stride {}",
                self.count, self.stride
            )?;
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
