//! What a checked call asks of a back end.

use std::ops::Range;

use num_complex::Complex64;

use crate::raw::{Raw, RawVector};
use crate::storage::Lines;

/// How the half of a matrix that is not stored follows from the half that is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symmetry {
    /// The matrix equals its transpose.
    Symmetric,
    /// It equals its conjugate transpose, so its diagonal is real.
    Hermitian,
}

/// The matrix that some lines stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Structure {
    /// Zeros. Neither the lines nor the vector are read.
    Zero,
    /// The lines alone.
    General,
    /// The lines and a diagonal of ones.
    Unit,
    /// The lines, their mirror image, and the diagonal that is stored beside them.
    Mirrored(Symmetry),
}

/// The terms of A·x.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    pub a: Raw<'a, Lines>,
    pub structure: Structure,
    pub x: RawVector<'a>,
}

impl Terms<'_> {
    /// The number of sums.
    pub fn count(&self) -> usize {
        self.a.layout.shape().0
    }

    /// Whether sum i has terms from line i, and if so whether that is conjugated.
    pub fn along(&self) -> Option<bool> {
        self.way(!self.a.layout.col_major)
    }

    /// The same for terms from element i of every line.
    pub fn across(&self) -> Option<bool> {
        self.way(self.a.layout.col_major)
    }

    fn way(&self, is_a_row: bool) -> Option<bool> {
        match self.structure {
            Structure::Zero => None,
            _ if is_a_row => Some(self.a.conj),
            Structure::Mirrored(how) => Some(self.a.conj != (how == Symmetry::Hermitian)),
            Structure::General | Structure::Unit => None,
        }
    }

    /// The most terms that one sum takes from the lines.
    pub fn depth(&self) -> usize {
        let lines = self.a.layout;
        let ways = self.along().iter().chain(&self.across()).count();
        lines.diagonals().saturating_mul(ways).min(lines.shape().1)
    }

    /// These rows and columns of a square matrix. There must be some of each.
    pub fn block(self, rows: Range<usize>, cols: Range<usize>, structure: Structure) -> Self {
        let mut x = self.x;
        x.layout.offset = x.layout.index(cols.start).min(x.layout.index(cols.end - 1));
        x.layout.len = cols.len();
        let a = self.a.with(self.a.layout.block(rows, cols));
        Self { a, structure, x }
    }
}

/// y = alpha·A·x + beta·y.
pub(super) struct Product<'a> {
    pub terms: Terms<'a>,
    pub alpha: Complex64,
    pub beta: Complex64,
    pub y: RawVector<'a>,
    /// Whether y is x. Otherwise they share no element.
    pub in_place: bool,
}

impl<'a> Product<'a> {
    /// x = A·x.
    pub fn in_place(terms: Terms<'a>) -> Self {
        Self {
            terms,
            alpha: Complex64::ONE,
            beta: Complex64::ZERO,
            y: terms.x,
            in_place: true,
        }
    }
}

/// A += alpha·x·yᵀ, or alpha·x·yᴴ if `hermitian`, on the elements that the lines store.
#[derive(Clone, Copy)]
pub(super) struct Update<'a> {
    pub a: Raw<'a, Lines>,
    pub alpha: Complex64,
    pub x: RawVector<'a>,
    pub y: RawVector<'a>,
    /// The diagonal is made real, too.
    pub hermitian: bool,
    /// Whether the transpose of that product, or its conjugate transpose, is added as well.
    pub twice: bool,
}

impl Update<'_> {
    /// The same update, of a matrix whose lines are its rows.
    pub fn by_rows(mut self) -> Self {
        if std::mem::take(&mut self.a.layout.col_major) {
            (self.x, self.y) = match self.hermitian {
                true => (self.y.conj(), self.x.conj()),
                false => (self.y, self.x),
            };
        }
        self
    }
}
