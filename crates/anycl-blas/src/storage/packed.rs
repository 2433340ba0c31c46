//! Square matrices of which one triangle is stored, with no gaps.

use std::fmt;
use std::marker::PhantomData;

use super::Lines;
use crate::raw::Raw;
use crate::{Buffer, Field, Layout, Result, Triangle};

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

    const fn t(self) -> Self {
        Self {
            triangle: self.triangle.t(),
            col_major: !self.col_major,
            ..self
        }
    }

    /// As [`Layout::end`].
    fn end(&self) -> Option<usize> {
        match self.n {
            0 => Some(0),
            n => (n.div_ceil(2).checked_mul(n | 1)?).checked_add(self.offset),
        }
    }

    fn check(&self, len: usize) -> Result<()> {
        super::check_end(self, self.end(), len)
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
        let (n, half) = (self.n, super::name(self.triangle));
        write!(f, "a {order}-major packed {half} triangle of {n}x{n}")?;
        if self.offset != 0 {
            write!(f, " at offset {}", self.offset)?;
        }
        Ok(())
    }
}

/// A packed triangle that an operation reads. As a general matrix, its other elements are zero.
#[derive(Clone, Copy)]
pub struct PackedView<'a, T: Field> {
    pub(super) raw: Raw<'a, PackedLayout>,
    element: PhantomData<T>,
}

super::compact_view!(PackedView, PackedLayout);

/// A packed triangle that an operation writes. No element of it appears in any other view.
#[derive(Debug)]
pub struct PackedViewMut<'a, T: Field>(pub(super) PackedView<'a, T>);

impl<T: Field> PackedViewMut<'_, T> {
    /// The transpose. Nothing is moved.
    #[must_use]
    pub fn t(self) -> Self {
        Self(self.0.t())
    }

    /// The triangle as an input, for a while.
    pub fn view(&self) -> PackedView<'_, T> {
        self.0
    }

    /// The triangle as an output, for a while.
    pub fn view_mut(&mut self) -> PackedViewMut<'_, T> {
        PackedViewMut(self.0)
    }
}

impl<T: Field> Buffer<T> {
    /// A packed triangle in the buffer, to read. Fails unless it lies inside the buffer.
    pub fn packed(&self, layout: PackedLayout) -> Result<PackedView<'_, T>> {
        layout.check(self.len())?;
        Ok(PackedView::new(self.erase(layout)))
    }

    /// A packed triangle in the buffer, to write. Fails unless it lies inside the buffer.
    pub fn packed_mut(&mut self, layout: PackedLayout) -> Result<PackedViewMut<'_, T>> {
        layout.check(self.len())?;
        Ok(PackedViewMut(PackedView::new(self.erase_mut(layout))))
    }
}
