//! Matrices in each storage, with BLAS's own formulas for the place of an element.

use std::ops::Range;

use anycl::{BandLayout, Layout, PackedLayout, Triangle};
use fastrand::Rng;

/// A kind of storage, as the view that a routine is given sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Dense,
    /// The diagonals below the main one, and above it.
    Band(usize, usize),
    Packed(Triangle),
}

#[derive(Clone, Copy, Debug)]
pub struct Matrix {
    pub rows: usize,
    pub cols: usize,
    pub storage: Storage,
    pub col_major: bool,
    pub offset: usize,
    /// What the leading dimension has to spare.
    pub gap: usize,
    /// Whether the view is made by transposing one of the other order.
    pub turned: bool,
    pub conj: bool,
}

impl Matrix {
    pub fn new(rng: &mut Rng, [rows, cols]: [usize; 2], storage: Storage, col_major: bool) -> Self {
        let loose = rng.bool();
        Self {
            rows,
            cols,
            storage,
            col_major,
            offset: if loose { rng.usize(..8) } else { 0 },
            gap: if loose { rng.usize(..4) } else { 0 },
            turned: rng.bool(),
            conj: rng.bool(),
        }
    }

    fn leading(&self) -> usize {
        self.gap
            + match self.storage {
                Storage::Band(below, above) => below + above + 1,
                _ if self.col_major => self.rows,
                _ => self.cols,
            }
    }

    /// The columns of a row that are stored, and in the triangle if there is one.
    pub fn row(&self, i: usize, triangle: Option<Triangle>) -> Range<usize> {
        let half = |triangle| match triangle {
            Some(Triangle::Lower) => 0..i + 1,
            Some(Triangle::Upper) => i..self.cols,
            None => 0..self.cols,
        };
        let stored = match self.storage {
            Storage::Dense => half(None),
            Storage::Band(below, above) => i.saturating_sub(below)..i + above + 1,
            Storage::Packed(triangle) => half(Some(triangle)),
        };
        stored.start.max(half(triangle).start)..stored.end.min(half(triangle).end)
    }

    /// The row, column and place of each such element.
    pub fn elements(self, triangle: Option<Triangle>) -> impl Iterator<Item = [usize; 3]> {
        let row = move |i| self.row(i, triangle).map(move |j| [i, j, self.place(i, j)]);
        (0..self.rows).flat_map(row)
    }

    fn place(&self, i: usize, j: usize) -> usize {
        let (n, leading) = (self.rows, self.leading());
        self.offset
            + match (self.storage, self.col_major) {
                (Storage::Dense, false) => i * leading + j,
                (Storage::Dense, true) => j * leading + i,
                (Storage::Band(below, _), false) => i * leading + below + j - i,
                (Storage::Band(_, above), true) => j * leading + above + i - j,
                (Storage::Packed(Triangle::Lower), false) => j + i * (i + 1) / 2,
                (Storage::Packed(Triangle::Upper), false) => j + i * (2 * n - i - 1) / 2,
                (Storage::Packed(Triangle::Lower), true) => i + j * (2 * n - j - 1) / 2,
                (Storage::Packed(Triangle::Upper), true) => i + j * (j + 1) / 2,
            }
    }

    /// A place after all of the matrix.
    pub fn end(&self) -> usize {
        let lines = if self.col_major { self.cols } else { self.rows };
        self.offset + lines * self.leading()
    }

    /// The matrix whose view is taken from the buffer.
    pub fn taken(self) -> Self {
        let transpose = Self {
            rows: self.cols,
            cols: self.rows,
            col_major: !self.col_major,
            storage: match self.storage {
                Storage::Dense => Storage::Dense,
                Storage::Band(below, above) => Storage::Band(above, below),
                Storage::Packed(triangle) => Storage::Packed(triangle.t()),
            },
            ..self
        };
        if self.turned { transpose } else { self }
    }

    pub fn dense(&self) -> Layout {
        let new = [Layout::row_major, Layout::col_major][usize::from(self.col_major)];
        (new(self.rows, self.cols).offset(self.offset)).leading(self.leading())
    }

    pub fn band(&self, below: usize, above: usize) -> BandLayout {
        let new = [BandLayout::row_major, BandLayout::col_major][usize::from(self.col_major)];
        (new(self.rows, self.cols, below, above).offset(self.offset)).leading(self.leading())
    }

    pub fn packed(&self, triangle: Triangle) -> PackedLayout {
        let new = [PackedLayout::row_major, PackedLayout::col_major][usize::from(self.col_major)];
        new(self.rows, triangle).offset(self.offset)
    }
}

/// Evaluates an expression in which `$a` is the view of a matrix in a buffer.
macro_rules! with_view {
    ($matrix:expr, $buffer:expr, $a:ident => $body:expr) => {{
        let taken = $matrix.taken();
        match taken.storage {
            Storage::Dense => with_view!(@ taken, $buffer.view(taken.dense()), $a, $body),
            Storage::Band(below, above) => {
                with_view!(@ taken, $buffer.band(taken.band(below, above)), $a, $body)
            }
            Storage::Packed(half) => {
                with_view!(@ taken, $buffer.packed(taken.packed(half)), $a, $body)
            }
        }
    }};
    (@ $taken:ident, $view:expr, $a:ident, $body:expr) => {{
        let $a = $view.unwrap();
        let $a = if $taken.turned { $a.t() } else { $a };
        let $a = if $taken.conj { $a.conj() } else { $a };
        $body
    }};
}

pub(super) use with_view;
