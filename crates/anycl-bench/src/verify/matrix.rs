//! Host matrices, and the f64 arithmetic over them that verification needs.

use anycl::{Element, ElementType};
use rayon::prelude::*;

/// Lines per task, and terms per step, of [`dots`]: two panels fit the second-level cache.
const PANEL_LINES: usize = 32;
const PANEL_DEPTH: usize = 256;

/// A dense matrix in host memory.
#[derive(Clone, Copy)]
pub struct HostMatrix<'a, T> {
    values: &'a [T],
    pub(super) rows: usize,
    pub(super) cols: usize,
    col_major: bool,
}

impl<'a, T: Element> HostMatrix<'a, T> {
    /// A `rows`×`cols` matrix, stored column by column if `col_major`.
    ///
    /// # Panics
    /// If `values` has another length than the matrix.
    pub fn new(values: &'a [T], rows: usize, cols: usize, col_major: bool) -> Self {
        assert_eq!(Some(values.len()), rows.checked_mul(cols));
        Self {
            values,
            rows,
            cols,
            col_major,
        }
    }

    pub(super) fn t(self) -> Self {
        Self::new(self.values, self.cols, self.rows, !self.col_major)
    }

    pub(super) fn at(&self, row: usize, col: usize) -> f64 {
        let index = match self.col_major {
            true => col * self.rows + row,
            false => row * self.cols + col,
        };
        self.values[index].to_f64()
    }

    /// One pass in storage order. `terms(row, col, value)` gives an element's share of its row
    /// and of its column; `join`, for which zero is neutral, makes those one number per line.
    pub(super) fn reduce(
        &self,
        terms: impl Fn(usize, usize, f64) -> (f64, f64) + Sync,
        join: impl Fn(f64, f64) -> f64 + Sync,
    ) -> (Vec<f64>, Vec<f64>) {
        if self.col_major {
            let swapped = |col, row, value| {
                let (of_row, of_col) = terms(row, col, value);
                (of_col, of_row)
            };
            let (per_col, per_row) = self.t().reduce_row_major(swapped, join);
            (per_row, per_col)
        } else {
            self.reduce_row_major(terms, join)
        }
    }

    fn reduce_row_major(
        &self,
        terms: impl Fn(usize, usize, f64) -> (f64, f64) + Sync,
        join: impl Fn(f64, f64) -> f64 + Sync,
    ) -> (Vec<f64>, Vec<f64>) {
        // Each band has its own column totals, so thin bands would cost more memory than the matrix.
        let band = self.rows.div_ceil(rayon::current_num_threads()).max(32);
        let mut per_row = vec![0.0; self.rows];
        let sweep = |(index, totals): (usize, &mut [f64])| {
            let mut per_col = vec![0.0; self.cols];
            for (row, row_total) in (index * band..).zip(totals) {
                let values = &self.values[row * self.cols..][..self.cols];
                let mut total = 0.0;
                for (col, (value, col_total)) in values.iter().zip(&mut per_col).enumerate() {
                    let (of_row, of_col) = terms(row, col, value.to_f64());
                    total = join(total, of_row);
                    *col_total = join(*col_total, of_col);
                }
                *row_total = total;
            }
            per_col
        };
        let per_col = per_row
            .par_chunks_mut(band)
            .enumerate()
            .map(sweep)
            .reduce_with(|x, y| x.into_iter().zip(y).map(|(x, y)| join(x, y)).collect())
            .unwrap_or_else(|| vec![0.0; self.cols]);
        (per_row, per_col)
    }

    /// Copies `depth` elements of each of `rows`, from column `start` on, reading in storage order.
    fn gather(&self, rows: &[usize], start: usize, depth: usize, panel: &mut [f64]) {
        let mut copy = |line: usize, step: usize| {
            panel[line * depth + step] = self.at(rows[line], start + step);
        };
        if self.col_major {
            (0..depth).for_each(|step| (0..rows.len()).for_each(|line| copy(line, step)));
        } else {
            (0..rows.len()).for_each(|line| (0..depth).for_each(|step| copy(line, step)));
        }
    }
}

/// One element of alpha·A·B in f64.
#[derive(Clone, Copy)]
pub(super) struct Dot {
    pub row: usize,
    pub col: usize,
    pub value: f64,
    /// The sum of the terms' absolute values.
    pub magnitude: f64,
    pub has_finite_operands: bool,
}

/// The elements of alpha·A·B where `rows` and `cols` cross.
pub(super) fn dots<T: Element>(
    a: HostMatrix<'_, T>,
    b: HostMatrix<'_, T>,
    alpha: f64,
    rows: &[usize],
    cols: &[usize],
) -> Vec<Dot> {
    rows.par_chunks(PANEL_LINES)
        .flat_map(|rows| {
            cols.par_chunks(PANEL_LINES)
                .flat_map_iter(|cols| tile(a, b.t(), rows, cols))
        })
        .map(|dot| scaled(dot, a, b, alpha))
        .collect()
}

/// Applies alpha. Where the terms may have left the range of f64 itself, it is applied to each.
fn scaled<T: Element>(mut dot: Dot, a: HostMatrix<'_, T>, b: HostMatrix<'_, T>, alpha: f64) -> Dot {
    let may_underflow = T::TYPE == ElementType::F64 && alpha.abs() > 1.0 && dot.magnitude < 1e-280;
    if dot.magnitude.is_finite() && !may_underflow {
        (dot.value, dot.magnitude) = (alpha * dot.value, alpha.abs() * dot.magnitude);
        return dot;
    }
    (dot.value, dot.magnitude) = (0.0, 0.0);
    for step in 0..a.cols {
        let mut factors = [a.at(dot.row, step), b.at(step, dot.col), alpha];
        dot.has_finite_operands &= factors.iter().all(|factor| factor.is_finite());
        // The smallest times the largest stays in range whenever the whole term does.
        factors.sort_by(|x, y| x.abs().total_cmp(&y.abs()));
        let term = factors[0] * factors[2] * factors[1];
        dot.value += term;
        dot.magnitude += term.abs();
    }
    dot
}

fn tile<T: Element>(
    a: HostMatrix<'_, T>,
    b_transposed: HostMatrix<'_, T>,
    rows: &[usize],
    cols: &[usize],
) -> Vec<Dot> {
    let empty = |row, col| Dot {
        row,
        col,
        value: 0.0,
        magnitude: 0.0,
        has_finite_operands: true,
    };
    let mut dots: Vec<Dot> = rows
        .iter()
        .flat_map(|&row| cols.iter().map(move |&col| empty(row, col)))
        .collect();
    let mut left = vec![0.0; rows.len() * PANEL_DEPTH];
    let mut right = vec![0.0; cols.len() * PANEL_DEPTH];
    for start in (0..a.cols).step_by(PANEL_DEPTH) {
        let depth = PANEL_DEPTH.min(a.cols - start);
        a.gather(rows, start, depth, &mut left);
        b_transposed.gather(cols, start, depth, &mut right);
        for (dots, left) in dots.chunks_mut(cols.len()).zip(left.chunks(depth)) {
            for (dot, right) in dots.iter_mut().zip(right.chunks(depth)) {
                // Summing each panel apart keeps the reference's own error below the result's.
                let (mut value, mut magnitude) = (0.0, 0.0);
                for (x, y) in left.iter().zip(right) {
                    value += x * y;
                    magnitude += (x * y).abs();
                }
                dot.value += value;
                dot.magnitude += magnitude;
            }
        }
    }
    dots
}
