//! Dense, banded and packed matrices in the caller's buffers.

use anycl_blas::Symmetry;
use anycl_core::{BandLayout, Field, Layout, PackedLayout, Triangle};

use crate::arguments::{Matrix, Order, Place};
use crate::call::Call;
use crate::operand::{Movable, Operand, check_sizes};
use crate::status::{A, Result};

#[derive(Clone, Copy)]
pub enum Storage {
    Dense(Layout),
    Band(BandLayout),
    Packed(PackedLayout),
}

impl Movable for Storage {
    fn at_start(self) -> Self {
        match self {
            Self::Dense(layout) => Self::Dense(layout.offset(0)),
            Self::Band(layout) => Self::Band(layout.offset(0)),
            Self::Packed(layout) => Self::Packed(layout.offset(0)),
        }
    }
}

pub type Stored<T> = Operand<T, Storage>;

/// Evaluates `$body` with `$a` as the view of a [`Stored`], transposed in this way.
macro_rules! with_view {
    ($a:ident, $transpose:expr => $body:expr) => {
        match $a.layout {
            Storage::Dense(layout) => with_view!(@ $a = $a.buffer.view(layout)?, $transpose, $body),
            Storage::Band(layout) => with_view!(@ $a = $a.buffer.band(layout)?, $transpose, $body),
            Storage::Packed(layout) => with_view!(@ $a = $a.buffer.packed(layout)?, $transpose, $body),
        }
    };
    (@ $a:ident = $view:expr, $transpose:expr, $body:expr) => {{
        let $a = match ($view, $transpose) {
            (view, Transpose::No) => view,
            (view, Transpose::Yes) => view.t(),
            (view, Transpose::Conjugate) => view.t().conj(),
        };
        Ok($body?)
    }};
}

pub(super) use with_view;

pub fn dense<T: Field>(
    call: &Call,
    order: Order,
    shape: [usize; 2],
    at: Matrix,
) -> Result<Stored<T>> {
    let layout = order.layout(A, shape, at)?;
    call.operand(A, at.mem, layout, Storage::Dense(layout))
}

pub fn square<T: Field>(
    call: &Call,
    (order, _): (Order, Triangle),
    n: usize,
    at: Matrix,
) -> Result<Stored<T>> {
    dense(call, order, [n, n], at)
}

pub fn band<T: Field>(
    call: &Call,
    order: Order,
    [rows, cols]: [usize; 2],
    [below, above]: [usize; 2],
    at: Matrix,
) -> Result<Stored<T>> {
    check_sizes(&[rows, cols])?;
    let (lines, layout) = match order {
        Order::RowMajor => (rows, BandLayout::row_major(rows, cols, below, above)),
        Order::ColMajor => (cols, BandLayout::col_major(rows, cols, below, above)),
    };
    let diagonals = below.saturating_add(above).saturating_add(1);
    let places = Order::RowMajor.layout(A, [lines, diagonals], at)?;
    let layout = layout.offset(at.offset).leading(at.ld);
    call.operand(A, at.mem, places, Storage::Band(layout))
}

/// A square matrix with `k` diagonals on one side of the main one.
pub fn half_band<T: Field>(
    call: &Call,
    (order, triangle): (Order, Triangle),
    n: usize,
    k: usize,
    at: Matrix,
) -> Result<Stored<T>> {
    let sides = match triangle {
        Triangle::Lower => [k, 0],
        Triangle::Upper => [0, k],
    };
    band(call, order, [n, n], sides, at)
}

pub fn packed<T: Field>(
    call: &Call,
    (order, triangle): (Order, Triangle),
    n: usize,
    at: Place,
) -> Result<Stored<T>> {
    check_sizes(&[n])?;
    let layout = match order {
        Order::RowMajor => PackedLayout::row_major(n, triangle),
        Order::ColMajor => PackedLayout::col_major(n, triangle),
    };
    // One of n and n + 1 is even.
    let places = Layout::row_major(1, n.div_ceil(2).saturating_mul(n | 1)).offset(at.offset);
    call.operand(A, at.mem, places, Storage::Packed(layout.offset(at.offset)))
}

/// A real Hermitian matrix is a symmetric one, so one routine serves for both.
pub fn hermitian(triangle: Triangle) -> Option<(Symmetry, Triangle)> {
    Some((Symmetry::Hermitian, triangle))
}
