//! Matrices of which only the diagonals near the main one are stored.

use std::fmt;

use super::{Extent, Layout, Lines};
use crate::{Error, Result};

/// Where a banded matrix lies in a buffer, in BLAS's band storage. All numbers count elements.
///
/// The band is the main diagonal, with `below` diagonals under it and `above` over it. Each row, or
/// each column, takes `below + above + 1` places. Those that fall outside the matrix are never read.
///
/// | Order | Element (i, j) lies at |
/// |---|---|
/// | Row-major | `offset + i * leading + below + j - i` |
/// | Column-major | `offset + j * leading + above + i - j` |
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BandLayout {
    /// The places that the lines take.
    places: Layout,
    /// The elements in a line, in the band or not.
    width: usize,
    /// The places in a line before that of the main diagonal, and after it.
    sides: (usize, usize),
}

impl BandLayout {
    /// A matrix at the start of the buffer, row after row with no gaps.
    pub const fn row_major(rows: usize, cols: usize, below: usize, above: usize) -> Self {
        Self {
            places: Layout::row_major(rows, below.saturating_add(above).saturating_add(1)),
            width: cols,
            sides: (below, above),
        }
    }

    /// A matrix at the start of the buffer, column after column with no gaps.
    pub const fn col_major(rows: usize, cols: usize, below: usize, above: usize) -> Self {
        Self::row_major(cols, rows, above, below).t()
    }

    /// Starts the places of the first row or column at this element.
    #[must_use]
    pub const fn offset(self, offset: usize) -> Self {
        let places = self.places.offset(offset);
        Self { places, ..self }
    }

    /// Starts rows or columns this far apart: BLAS's leading dimension.
    #[must_use]
    pub const fn leading(self, leading: usize) -> Self {
        let places = self.places.leading(leading);
        Self { places, ..self }
    }

    pub(crate) const fn t(self) -> Self {
        let places = self.places.t();
        Self { places, ..self }
    }

    fn is_empty(&self) -> bool {
        self.places.lines == 0 || self.width == 0
    }
}

impl Extent for BandLayout {
    fn end(&self) -> Option<usize> {
        match self.is_empty() {
            true => Some(0),
            false => isize::try_from(self.width).ok().and(self.places.end()),
        }
    }

    fn check_form(&self) -> Result<()> {
        let least = self.places.length;
        match self.places.leading < least && !self.is_empty() {
            true => Err(Error::invalid(format!(
                "{self} needs a leading dimension of at least {least}"
            ))),
            false => Ok(()),
        }
    }
}

impl From<BandLayout> for Lines {
    fn from(band: BandLayout) -> Self {
        let (places, (before, after)) = (band.places, band.sides);
        let mut dense = places;
        dense.length = band.width;
        let dense = Self::from(dense);
        let side = |side: usize, most: isize| most.min(side.try_into().unwrap_or(isize::MAX));
        Self {
            below: side(before, dense.below),
            above: side(after, dense.above),
            // The layout of an empty matrix is unchecked.
            origin: places.offset.wrapping_add(before),
            leading: places.leading.wrapping_sub(1),
            end: Self::from(places).end,
            ..dense
        }
    }
}

impl fmt::Display for BandLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (places, (before, after)) = (self.places, self.sides);
        let (order, below, above) = match places.col_major {
            true => ("column", after, before),
            false => ("row", before, after),
        };
        let (rows, cols) = Lines::from(*self).shape();
        write!(f, "a {order}-major {rows}x{cols} matrix")?;
        write!(f, " with a band of {below} below and {above} above")?;
        if places.offset != 0 {
            write!(f, " at offset {}", places.offset)?;
        }
        if places.leading != places.length {
            write!(f, " with leading dimension {}", places.leading)?;
        }
        Ok(())
    }
}
