//! Level 3's own steps on native threads. They compute in `f64`.

use anycl_core::{
    Complex64, Diagonal, Field, Primitive, Result, TensorRef, Triangle, divide, narrow, scale,
    widen, with_field,
};
use rayon::prelude::*;

use super::jobs::{Arrange, Triangular, ZERO};

/// The side of a triangular matrix's diagonal blocks.
pub(super) const SIDE: usize = 32;
/// The columns of B that one task takes through such a block.
const WIDTH: usize = 16;
/// The side of the square that one task arranges.
const TILE: usize = 32;

/// # Safety
/// The element must exist, and be a `T`.
#[inline]
unsafe fn read<T: Field>(matrix: &TensorRef<'_>, item: usize, row: usize, col: usize) -> Complex64 {
    // SAFETY: as the caller promises.
    let value = widen(unsafe { *matrix.host::<T>().add(matrix.layout.index(item, row, col)) });
    if matrix.conj { value.conj() } else { value }
}

/// # Safety
/// As for [`Arrange::run`], with a row-major output.
pub(super) unsafe fn arrange(job: &Arrange<'_>) -> Result<()> {
    let typed = with_field!(job.to.tensor.element, T => match job.from.tensor.element == T::TYPE {
        true => arrange_tile::<T, T>,
        false => arrange_tile::<<T as Field>::Factor, T>,
    });
    let to = job.to.tensor.layout;
    let (down, across) = (to.rows().div_ceil(TILE), to.cols().div_ceil(TILE));
    let tiles = (0..to.count * down * across).into_par_iter();
    tiles.with_min_len(8).for_each(|at| {
        let corner = [at / across % down * TILE, at % across * TILE];
        // SAFETY: as the caller promises. These are the types, and each task has its own tile.
        unsafe { typed(job, at / across / down, corner) }
    });
    Ok(())
}

/// # Safety
/// As for [`arrange`], from an `F` to a `T`.
unsafe fn arrange_tile<F: Field, T: Field>(
    job: &Arrange<'_>,
    item: usize,
    [top, left]: [usize; 2],
) {
    let (from, to) = (&job.from, &job.to);
    let term = |row: usize, col: usize| {
        let (row, col) = (job.corner[0] + row, job.corner[1] + col);
        let mirrored = from.half.is_some_and(|half| half.lacks(row, col));
        let (row, col) = if mirrored { (col, row) } else { (row, col) };
        // SAFETY: the block exists, and this is in the stored half.
        let mut value = unsafe { read::<F>(&from.tensor, item, row, col) };
        if from.is_hermitian() && row == col {
            value.im = 0.0;
        } else if from.is_hermitian() && mirrored {
            value.im = -value.im;
        }
        scale(job.alpha, value)
    };
    let layout = to.tensor.layout;
    for row in top..layout.rows().min(top + TILE) {
        for col in left..layout.cols().min(left + TILE) {
            if to.half.is_some_and(|half| half.lacks(row, col)) {
                continue;
            }
            let mut value = match (job.alpha == ZERO, job.folded) {
                (true, _) => ZERO,
                (false, false) => term(row, col),
                (false, true) if to.is_hermitian() => term(row, col) + term(col, row).conj(),
                (false, true) => term(row, col) + term(col, row),
            };
            // SAFETY: the element, and its twin if it has one, is this task's to write.
            unsafe {
                let element = to.tensor.host::<T>().add(layout.index(item, row, col));
                if job.beta != ZERO {
                    value += scale(job.beta, widen(*element));
                }
                if to.is_hermitian() && row == col {
                    value.im = 0.0;
                }
                *element = narrow(value);
                if let Some(sign) = job.twin {
                    let turned = Complex64::new(-value.im, value.re);
                    let twin = if sign > 0.0 { turned } else { -turned };
                    *element.add(layout.leading / 2) = narrow(twin);
                }
            }
        }
    }
}

/// # Safety
/// As for [`Leaves::run`](super::diagonal::Leaves::run).
pub(super) unsafe fn diagonal(
    &(ref job, sums): &(Triangular<'_>, Option<TensorRef<'_>>),
) -> Result<()> {
    let typed = with_field!(job.b.element, T => strip::<T> as unsafe fn(_, _, _));
    let (m, n) = (job.b.layout.rows(), job.b.layout.cols());
    let across = n.div_ceil(WIDTH);
    let strips = (0..m.div_ceil(SIDE) * across).into_par_iter();
    strips.with_min_len(4).for_each(|at| {
        // SAFETY: as the caller promises. This is the type, and each task has its own strip.
        unsafe { typed(job, sums, [at / across * SIDE, at % across * WIDTH]) }
    });
    Ok(())
}

/// # Safety
/// As for [`diagonal`], with matrices of `T`.
unsafe fn strip<T: Field>(
    job: &Triangular<'_>,
    sums: Option<TensorRef<'_>>,
    [top, left]: [usize; 2],
) {
    let layout = job.b.layout;
    let side = SIDE.min(layout.rows() - top);
    let width = WIDTH.min(layout.cols() - left);
    // An upper block is walked backwards, as a lower one.
    let line = |at: usize| match job.triangle {
        Triangle::Lower => top + at,
        Triangle::Upper => top + side - 1 - at,
    };
    // The parts are kept apart, so that the inner loop is one of vectors.
    let mut known = [[[0.0; WIDTH]; 2]; SIDE];
    for at in 0..side {
        // SAFETY: this is in the stored half.
        let factor = |before| unsafe { read::<T>(&job.a, 0, line(at), line(before)) };
        let (mut re, mut im) = ([0.0; WIDTH], [0.0; WIDTH]);
        for (before, [x, y]) in known[..at].iter().enumerate() {
            let factor = factor(before);
            for lane in 0..WIDTH {
                re[lane] += factor.re * x[lane];
                if T::TYPE.is_complex() {
                    re[lane] -= factor.im * y[lane];
                    im[lane] += factor.re * y[lane] + factor.im * x[lane];
                }
            }
        }
        let pivot = (job.diagonal == Diagonal::NonUnit).then(|| factor(at));
        for lane in 0..width {
            let (row, col) = (line(at), left + lane);
            // SAFETY: the element is in B and in the sums, and is this task's to write.
            unsafe {
                let element = job.b.host::<T>().add(layout.index(0, row, col));
                let rest = sums.map_or(ZERO, |sums| read::<T::Factor>(&sums, 0, row, col));
                let (mut x, sum) = (widen(*element), Complex64::new(re[lane], im[lane]));
                if job.solve {
                    x = scale(job.alpha, x) + rest - sum;
                    x = pivot.map_or(x, |pivot| divide(x, pivot));
                    *element = narrow(x);
                } else {
                    let own = pivot.map_or(x, |pivot| scale(pivot, x));
                    *element = narrow(scale(job.alpha, rest + sum + own));
                }
                (known[at][0][lane], known[at][1][lane]) = (x.re, x.im);
            }
        }
    }
}
