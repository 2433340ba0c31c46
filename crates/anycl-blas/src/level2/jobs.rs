//! What a checked call asks of a device or of native threads.

use std::ops::Range;

use anycl_core::{Complex64, Lines, TensorRef, VectorLayout, VectorRef};

/// The most terms that one running total takes of a sum of `terms`. Rounding error grows with a
/// total's length, so a longer sum is cut into blocks, whose totals are then added. No sum has more
/// blocks than a block has terms.
pub(super) fn block_len(terms: usize) -> usize {
    terms.isqrt().next_power_of_two().max(4096)
}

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
    pub a: TensorRef<'a, Lines>,
    pub structure: Structure,
    pub x: VectorRef<'a>,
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
        let whole = self.x.layout;
        let offset = whole.index(cols.start).min(whole.index(cols.end - 1));
        let part = VectorLayout::new(cols.len()).offset(offset);
        let x = self.x.with(part.step(whole.step));
        let a = self.a.block(rows, cols);
        Self { a, structure, x }
    }
}

/// y = alpha·A·x + beta·y.
#[derive(Clone, Copy)]
pub(super) struct Product<'a> {
    pub terms: Terms<'a>,
    pub alpha: Complex64,
    pub beta: Complex64,
    pub y: VectorRef<'a>,
    /// Whether y is x. Otherwise they share no element.
    pub in_place: bool,
}

impl<'a> Product<'a> {
    /// A product whose y shares no element with x.
    pub fn new(terms: Terms<'a>, [alpha, beta]: [Complex64; 2], y: VectorRef<'a>) -> Self {
        Self {
            terms,
            alpha,
            beta,
            y,
            in_place: false,
        }
    }

    /// x = A·x.
    pub fn in_place(terms: Terms<'a>) -> Self {
        let mut product = Self::new(terms, [Complex64::ONE, Complex64::ZERO], terms.x);
        product.in_place = true;
        product
    }
}

/// A += alpha·x·yᵀ, or alpha·x·yᴴ if `hermitian`, on the elements that the lines store.
#[derive(Clone, Copy)]
pub(super) struct Update<'a> {
    pub a: TensorRef<'a, Lines>,
    pub alpha: Complex64,
    pub x: VectorRef<'a>,
    pub y: VectorRef<'a>,
    /// The diagonal is made real, too.
    pub hermitian: bool,
    /// Whether the transpose of that product, or its conjugate transpose, is added as well.
    pub twice: bool,
}

impl Update<'_> {
    /// The same update, of a matrix whose lines are its rows.
    pub fn by_rows(mut self) -> Self {
        if self.a.layout.col_major {
            self.a = self.a.t();
            (self.x, self.y) = match self.hermitian {
                true => (self.y.conj(), self.x.conj()),
                false => (self.y, self.x),
            };
        }
        self
    }
}
