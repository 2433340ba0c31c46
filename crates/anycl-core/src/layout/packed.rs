//! Square matrices of which one triangle is stored, with no gaps.

use std::fmt;

use super::{Extent, Layout, Lines, Triangle};

/// Where one triangle of an n×n matrix lies in a buffer, in BLAS's packed storage: its
/// n·(n + 1)/2 elements follow each other with no gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackedLayout {
    n: usize,
    triangle: Triangle,
    col_major: bool,
    offset: usize,
}

impl PackedLayout {
    /// A triangle at the start of the buffer, row after row.
    pub const fn row_major(n: usize, triangle: Triangle) -> Self {
        Self {
            n,
            triangle,
            col_major: false,
            offset: 0,
        }
    }

    /// A triangle at the start of the buffer, column after column.
    pub const fn col_major(n: usize, triangle: Triangle) -> Self {
        Self::row_major(n, triangle.t()).t()
    }

    /// Starts the triangle at this element.
    #[must_use]
    pub const fn offset(self, offset: usize) -> Self {
        Self { offset, ..self }
    }

    pub(crate) const fn t(self) -> Self {
        Self {
            triangle: self.triangle.t(),
            col_major: !self.col_major,
            ..self
        }
    }
}

impl Extent for PackedLayout {
    fn end(&self) -> Option<usize> {
        match self.n {
            0 => Some(0),
            n => (n.div_ceil(2).checked_mul(n | 1)?).checked_add(self.offset),
        }
    }
}

impl From<PackedLayout> for Lines {
    fn from(packed: PackedLayout) -> Self {
        let n = packed.n;
        let mut square = Self::from(Layout::row_major(n, n).offset(packed.offset));
        square.col_major = packed.col_major;
        let (leading, curve) = match square.starts_hold(packed.triangle) {
            true => (0, 1),
            false => (n, -1),
        };
        Self {
            leading,
            curve,
            end: packed.end().unwrap_or(usize::MAX),
            ..square.triangle(packed.triangle, false)
        }
    }
}

impl fmt::Display for PackedLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = if self.col_major { "column" } else { "row" };
        let (n, half) = (self.n, self.triangle);
        write!(f, "a {order}-major packed {half} triangle of {n}x{n}")?;
        if self.offset != 0 {
            write!(f, " at offset {}", self.offset)?;
        }
        Ok(())
    }
}
