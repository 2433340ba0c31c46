//! Where the elements of a dense, banded or packed matrix lie.

use std::ops::Range;

use super::{Extent, Layout, Triangle};

/// A matrix as a run of lines, each of which stores neighbouring elements side by side.
///
/// Element j of line i is stored if `-below <= j - i <= above`, at [`start`](Self::start)`(i) + j`.
#[derive(Clone, Copy, Debug)]
pub struct Lines {
    /// The number of lines.
    pub count: usize,
    /// The elements in a line, stored or not.
    pub width: usize,
    /// The diagonals that are stored before the main one in a line.
    pub below: isize,
    /// Those that are stored after it.
    pub above: isize,
    /// Whether the lines are columns.
    pub col_major: bool,
    /// Where element 0 of line 0 lies, or would lie.
    pub origin: usize,
    /// The distance between the first two lines.
    pub leading: usize,
    /// How much further apart each two lines start than the two before: 0 unless they are packed.
    pub curve: isize,
    /// No element lies here in the buffer or beyond.
    pub end: usize,
    /// The number of such matrices in the view.
    pub batch: usize,
}

impl From<Layout> for Lines {
    fn from(layout: Layout) -> Self {
        // Only an empty matrix has a longer side.
        let last = |side: usize| isize::try_from(side).unwrap_or(isize::MAX) - 1;
        Self {
            count: layout.lines,
            width: layout.length,
            below: last(layout.lines),
            above: last(layout.length),
            col_major: layout.col_major,
            origin: layout.offset,
            leading: layout.leading,
            curve: 0,
            end: layout.end().unwrap_or(usize::MAX),
            batch: layout.count,
        }
    }
}

impl Lines {
    /// The rows and the columns.
    pub fn shape(&self) -> (usize, usize) {
        match self.col_major {
            true => (self.width, self.count),
            false => (self.count, self.width),
        }
    }

    /// Where element 0 of a line lies, or would lie.
    #[inline]
    pub fn start(&self, line: usize) -> usize {
        let triangle = line.div_ceil(2).wrapping_mul(line | 1);
        (self.origin.wrapping_add(line.wrapping_mul(self.leading)))
            .wrapping_add(triangle.wrapping_mul(self.curve as usize))
    }

    /// The elements that one or another of these lines stores.
    #[inline]
    pub fn stored(&self, lines: Range<usize>) -> Range<usize> {
        let end = lines.end.saturating_add_signed(self.above).min(self.width);
        lines.start.saturating_add_signed(-self.below).min(end)..end
    }

    /// The lines that store one or another of these elements.
    pub fn storing(&self, elements: Range<usize>) -> Range<usize> {
        let end = (elements.end.saturating_add_signed(self.below)).min(self.count);
        elements.start.saturating_add_signed(-self.above).min(end)..end
    }

    /// The number of diagonals that are stored.
    pub fn diagonals(&self) -> usize {
        usize::try_from(self.below.saturating_add(self.above).saturating_add(1)).unwrap_or(0)
    }

    /// The same matrix as a layout, if all of its elements are stored.
    pub fn dense(&self) -> Option<Layout> {
        let by_rows = Layout::row_major(self.count, self.width);
        let layout = by_rows.leading(self.leading).offset(self.origin);
        let whole = Self::from(layout);
        let is_dense = (self.curve, self.below, self.above) == (0, whole.below, whole.above);
        (is_dense && self.leading >= self.width)
            .then(|| if self.col_major { layout.t() } else { layout })
    }

    /// Whether a triangle of the matrix is made of the starts of its lines.
    pub fn starts_hold(&self, triangle: Triangle) -> bool {
        (triangle == Triangle::Lower) != self.col_major
    }

    /// What is stored of a triangle, without the diagonal if `strict`.
    pub fn triangle(mut self, triangle: Triangle, strict: bool) -> Self {
        match self.starts_hold(triangle) {
            true => self.above = -isize::from(strict),
            false => self.below = -isize::from(strict),
        }
        self
    }

    /// These rows and columns of a square matrix. They must exist.
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let (lines, elements) = match self.col_major {
            true => (cols, rows),
            false => (rows, cols),
        };
        let shift = lines.start as isize - elements.start as isize;
        Self {
            count: lines.len(),
            width: elements.len(),
            below: (self.below - shift).min(lines.len() as isize - 1),
            above: (self.above + shift).min(elements.len() as isize - 1),
            origin: self.start(lines.start) + elements.start,
            leading: (self.leading).wrapping_add_signed(self.curve * lines.start as isize),
            ..self
        }
    }
}
