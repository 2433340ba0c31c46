//! The lower half of a row-major matrix, which is what the structured routines are given.

use anycl::{BandLayout, Layout, PackedLayout, Triangle};

use super::check::{Number, Reading, total};

/// How the half is stored, and its side.
#[derive(Clone, Copy)]
pub enum Half {
    Dense(usize),
    Band(usize),
    Packed(usize),
}

pub fn square(n: usize) -> Layout {
    Layout::row_major(n, n)
}

/// The diagonals to one side of a band's main one.
pub fn reach(n: usize) -> usize {
    n / 8
}

pub fn band(n: usize) -> BandLayout {
    BandLayout::row_major(n, n, reach(n), 0)
}

pub fn packed(n: usize) -> PackedLayout {
    PackedLayout::row_major(n, Triangle::Lower)
}

impl Half {
    fn side(self) -> usize {
        let (Self::Dense(n) | Self::Band(n) | Self::Packed(n)) = self;
        n
    }

    fn reach(self) -> usize {
        match self {
            Self::Band(n) => reach(n),
            Self::Dense(n) | Self::Packed(n) => n,
        }
    }

    fn place(self, row: usize, col: usize) -> usize {
        match self {
            Self::Dense(n) => row * n + col,
            Self::Band(n) => (row + 1) * reach(n) + col,
            Self::Packed(_) => row * (row + 1) / 2 + col,
        }
    }

    /// The elements of its buffer.
    pub fn room(self) -> usize {
        self.place(self.side() - 1, self.side() - 1) + 1
    }

    /// The number of elements in it.
    pub fn elements(self) -> f64 {
        let (n, k) = (self.side() as f64, self.reach() as f64);
        (k + 1.0) * (n - k / 2.0)
    }

    /// The places of its diagonal.
    pub fn diagonal(self) -> impl ExactSizeIterator<Item = usize> {
        (0..self.side()).map(move |i| self.place(i, i))
    }

    /// The product of a row of the triangle with x.
    pub fn row(self, a: &Reading<'_>, row: usize, x: impl Fn(usize) -> Number) -> Number {
        let cols = row.saturating_sub(self.reach())..row + 1;
        total(cols, |col| a.at(self.place(row, col)) * x(col))
    }

    /// The product of x with a column of it.
    pub fn col(self, a: &Reading<'_>, col: usize, x: impl Fn(usize) -> Number) -> Number {
        let rows = col..self.side().min(col + self.reach() + 1);
        total(rows, |row| a.at(self.place(row, col)) * x(row))
    }

    /// The product of a whole row with x, where the other half is the mirror image.
    pub fn mirrored(
        self,
        hermitian: bool,
        a: &Reading<'_>,
        row: usize,
        x: impl Fn(usize) -> Number,
    ) -> Number {
        let end = self.side().min(row + self.reach() + 1);
        total(row.saturating_sub(self.reach())..end, |col| {
            let stored = a.at(self.place(row.max(col), row.min(col)));
            x(col)
                * match hermitian {
                    true if col == row => stored.re().into(),
                    true if col > row => stored.conj(),
                    _ => stored,
                }
        })
    }

    /// The two sides of the equation for one element of an update, by any index below the square of
    /// the side. It must be beta times what it was, plus the `gain` of its row and column.
    pub fn updated(
        self,
        hermitian: bool,
        (beta, a): (Number, &Reading<'_>),
        at: usize,
        gain: impl Fn(usize, usize) -> Number,
    ) -> (Number, Number) {
        let (i, j) = (at / self.side(), at % self.side());
        let place = self.place(i.max(j), i.min(j));
        let was = match hermitian && i == j {
            true => a.at(place).re().into(),
            false => a.at(place),
        };
        (a.now(place), beta * was + gain(i.max(j), i.min(j)))
    }
}
