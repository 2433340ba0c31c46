//! Covers a triangle with few batches of equal blocks.
//!
//! Halving a triangle leaves a square and two smaller triangles. All the squares of one level of
//! that recursion are evenly spaced, so they are one launch of GEMM.

use std::ops::Range;

use anycl_core::{TensorRef, Triangle};

/// `count` blocks, each `step` below and to the right of the one before.
#[derive(Clone, Debug)]
pub(super) struct Blocks {
    /// Those of the first block.
    pub rows: Range<usize>,
    pub cols: Range<usize>,
    pub count: usize,
    step: usize,
}

impl Blocks {
    /// The squares of side `leaf` on the diagonal of a matrix of side `n`. The last may be smaller.
    pub fn on_diagonal(n: usize, leaf: usize) -> impl Iterator<Item = Self> {
        let last = n - n % leaf..n;
        let all = [(0..leaf, n / leaf), (last, usize::from(n % leaf > 0))];
        let all = all.into_iter().filter(|(_, count)| *count > 0);
        all.map(move |(rows, count)| Self {
            cols: rows.clone(),
            rows,
            count,
            step: leaf,
        })
    }

    /// The rest of a triangle, largest first.
    pub fn beside_diagonal(n: usize, leaf: usize, half: Triangle) -> impl Iterator<Item = Self> {
        let levels = n.div_ceil(leaf).next_power_of_two().ilog2();
        (0..levels).rev().flat_map(move |level| {
            let (side, step) = (leaf << level, leaf << (level + 1));
            let last = n - n % step;
            let all = [(0, n / step), (last, usize::from(n % step > side))];
            let all = all.into_iter().filter(|(_, count)| *count > 0);
            all.map(move |(start, count)| {
                let (before, after) = (start..start + side, start + side..n.min(start + step));
                let (rows, cols) = match half {
                    Triangle::Lower => (after, before),
                    Triangle::Upper => (before, after),
                };
                Self {
                    rows,
                    cols,
                    count,
                    step,
                }
            })
        })
    }

    pub fn t(&self) -> Self {
        Self {
            rows: self.cols.clone(),
            cols: self.rows.clone(),
            ..*self
        }
    }

    /// The blocks of a square matrix.
    pub fn of<'a>(&self, matrix: TensorRef<'a>) -> TensorRef<'a> {
        let (down, across) = matrix.layout.strides();
        let first = matrix.block(self.rows.clone(), self.cols.clone());
        self.batch(first, down.saturating_add(across))
    }

    /// The whole rows that they are in.
    pub fn rows_of<'a>(&self, matrix: TensorRef<'a>) -> TensorRef<'a> {
        let first = matrix.block(self.rows.clone(), 0..matrix.layout.cols());
        self.batch(first, matrix.layout.strides().0)
    }

    /// The whole columns that they are in.
    pub fn cols_of<'a>(&self, matrix: TensorRef<'a>) -> TensorRef<'a> {
        self.t().rows_of(matrix.t()).t()
    }

    fn batch<'a>(&self, first: TensorRef<'a>, unit: usize) -> TensorRef<'a> {
        let stride = if self.count > 1 { self.step * unit } else { 0 };
        first.with(first.layout.batch(self.count, stride))
    }
}
