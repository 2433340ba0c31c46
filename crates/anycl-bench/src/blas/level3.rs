//! The cases of level 3, and of im2col and col2im.

use anycl::Diagonal::NonUnit;
use anycl::Side::{Left, Right};
use anycl::Triangle::Lower;
use anycl::{Convolution, Field, Layout};
use anycl_core::narrow;

use super::check::{Number, Reading, total};
use super::half::Half::Dense;
use super::half::square;
use super::table::{Routine, backwards, forwards, real_factor};
use crate::peers::{ByValue, Code};

/// The products of a batch, which are as large together as one matrix of the size.
const BATCH: usize = 16;
/// The channels of an image. Under 3×3 filters, its columns are as large as one matrix of the size.
const CHANNELS: usize = 16;

/// The side of a batch's matrices.
fn side(n: usize) -> usize {
    n.div_ceil(BATCH.isqrt())
}

fn area(n: usize) -> usize {
    side(n).pow(2)
}

fn strided(n: usize) -> Layout {
    square(side(n)).batch(BATCH, area(n))
}

/// Element `at` of A·B, for matrices of side n that start at these places.
pub fn product(n: usize, [(a, of_a), (b, of_b)]: [(&Reading<'_>, usize); 2], at: usize) -> Number {
    total(0..n, |p| {
        a.at(of_a + at / n * n + p) * b.at(of_b + p * n + at % n)
    })
}

/// The product of a row of A with a row of B, or with its conjugate.
fn rows(
    n: usize,
    conj: bool,
    (a, i): (&Reading<'_>, usize),
    (b, j): (&Reading<'_>, usize),
) -> Number {
    let mirror = |value: Number| if conj { value.conj() } else { value };
    total(0..n, |p| a.at(i * n + p) * mirror(b.at(j * n + p)))
}

/// The side of an image.
fn edge(n: usize) -> usize {
    n.div_ceil(3 * CHANNELS.isqrt())
}

fn pixels(n: usize) -> usize {
    CHANNELS * edge(n).pow(2)
}

fn convolution(n: usize) -> Convolution {
    Convolution::new([CHANNELS, edge(n), edge(n)], 1, [3, 3]).padding([1, 1])
}

/// The pixel of a channel that a tap covers when its filter is centred on `pixel`.
fn covered(n: usize, pixel: usize, tap: usize) -> Option<usize> {
    let moved = |at: usize, by: usize| (at + by).checked_sub(1).filter(|&at| at < edge(n));
    Some(moved(pixel / edge(n), tap / 3)? * edge(n) + moved(pixel % edge(n), tap % 3)?)
}

pub fn routines<T: Field>() -> Vec<Routine<T>> {
    routines! {
        |engine, n, alpha, beta, real, index|
        gemm: Product, All, n * n * n, [a(n * n), b(n * n), c(n * n)],
            ours: engine.gemm(alpha, a.view(square(n))?, b.view(square(n))?, beta, c.view_mut(square(n))?),
            clblast: "?gemm"(Code::ROW_MAJOR, Code::NO, Code::NO, n, n, n, alpha, a, 0, n, b, 0, n, beta, c, 0, n),
            check i in n * n => (c.now(i), alpha * product(n, [(a, 0), (b, 0)], i) + beta * c.at(i));
        gemm_strided: Product, All, (BATCH * side(n as usize).pow(3)) as f64, [a(BATCH * area(n)), b(BATCH * area(n)), c(BATCH * area(n))],
            ours: engine.gemm(alpha, a.view(strided(n))?, b.view(strided(n))?, beta, c.view_mut(strided(n))?),
            clblast: "?gemmStridedBatched"(Code::ROW_MAJOR, Code::NO, Code::NO, side(n), side(n), side(n),
                alpha, a, 0, side(n), area(n), b, 0, side(n), area(n), beta, c, 0, side(n), area(n), BATCH),
            check i in BATCH * area(n) => (c.now(i),
                alpha * product(side(n), [a, b].map(|x| (x, i - i % area(n))), i % area(n)) + beta * c.at(i));
        gemm_batched: Product, All, (BATCH * side(n as usize).pow(3)) as f64, [a(BATCH * area(n)), b(BATCH * area(n)), c(BATCH * area(n))],
            ours: {
                let (each, of_a, others) = (square(side(n)), backwards::<BATCH>(area(n)), forwards::<BATCH>(area(n)));
                engine.gemm_batched([false; 2], &[alpha; BATCH], (a, each, &of_a), (b, each, &others), &[beta; BATCH], (c, each, &others))
            },
            clblast: "?gemmBatched"(Code::ROW_MAJOR, Code::NO, Code::NO, side(n), side(n), side(n),
                &[alpha; BATCH], a, &backwards::<BATCH>(area(n)), side(n), b, &forwards::<BATCH>(area(n)), side(n),
                &[beta; BATCH], c, &forwards::<BATCH>(area(n)), side(n), BATCH),
            check i in BATCH * area(n) => (c.now(i), beta * c.at(i)
                + alpha * product(side(n), [(a, backwards::<BATCH>(area(n))[i / area(n)]), (b, i - i % area(n))], i % area(n)));
        symm: Product, All, n * n * n, [a(n * n), b(n * n), c(n * n)],
            ours: engine.symm(Left, Lower, alpha, a.view(square(n))?, b.view(square(n))?, beta, c.view_mut(square(n))?),
            clblast: "?symm"(Code::ROW_MAJOR, Code::LEFT, Code::LOWER, n, n, alpha, a, 0, n, b, 0, n, beta, c, 0, n),
            check i in n * n => (c.now(i), alpha * Dense(n).mirrored(false, a, i / n, |p| b.at(p * n + i % n)) + beta * c.at(i));
        hemm: Product, Complex, n * n * n, [a(n * n), b(n * n), c(n * n)],
            ours: engine.hemm(Left, Lower, alpha, a.view(square(n))?, b.view(square(n))?, beta, c.view_mut(square(n))?),
            clblast: "?hemm"(Code::ROW_MAJOR, Code::LEFT, Code::LOWER, n, n, alpha, a, 0, n, b, 0, n, beta, c, 0, n),
            check i in n * n => (c.now(i), alpha * Dense(n).mirrored(true, a, i / n, |p| b.at(p * n + i % n)) + beta * c.at(i));
        syrk: Product, All, n * n * (n + 1.0) / 2.0, [a(n * n), c(n * n)],
            ours: engine.syrk(Lower, alpha, a.view(square(n))?, beta, c.view_mut(square(n))?),
            clblast: "?syrk"(Code::ROW_MAJOR, Code::LOWER, Code::NO, n, n, alpha, a, 0, n, beta, c, 0, n),
            check at in n * n => Dense(n).updated(false, (beta, c), at, |i, j| alpha * rows(n, false, (a, i), (a, j)));
        herk: Product, Complex, n * n * (n + 1.0) / 2.0, [a(n * n), c(n * n)],
            ours: engine.herk(Lower, real_factor(-1.0), a.view(square(n))?, real_factor(0.5), c.view_mut(square(n))?),
            clblast: "?herk"(Code::ROW_MAJOR, Code::LOWER, Code::NO, n, n,
                ByValue(real_factor::<T::Magnitude>(-1.0)), a, 0, n, ByValue(real_factor::<T::Magnitude>(0.5)), c, 0, n),
            check at in n * n => Dense(n).updated(true, (0.5.into(), c), at, |i, j| -rows(n, true, (a, i), (a, j)));
        syr2k: Product, All, n * n * (n + 1.0), [a(n * n), b(n * n), c(n * n)],
            ours: engine.syr2k(Lower, alpha, a.view(square(n))?, b.view(square(n))?, beta, c.view_mut(square(n))?),
            clblast: "?syr2k"(Code::ROW_MAJOR, Code::LOWER, Code::NO, n, n, alpha, a, 0, n, b, 0, n, beta, c, 0, n),
            check at in n * n => Dense(n).updated(false, (beta, c), at,
                |i, j| alpha * (rows(n, false, (a, i), (b, j)) + rows(n, false, (b, i), (a, j))));
        her2k: Product, Complex, n * n * (n + 1.0), [a(n * n), b(n * n), c(n * n)],
            ours: engine.her2k(Lower, alpha, a.view(square(n))?, b.view(square(n))?, real_factor(0.5), c.view_mut(square(n))?),
            clblast: "?her2k"(Code::ROW_MAJOR, Code::LOWER, Code::NO, n, n,
                alpha, a, 0, n, b, 0, n, ByValue(real_factor::<T::Magnitude>(0.5)), c, 0, n),
            check at in n * n => Dense(n).updated(true, (0.5.into(), c), at,
                |i, j| alpha * rows(n, true, (a, i), (b, j)) + alpha.conj() * rows(n, true, (b, i), (a, j)));
        trmm: Product, All, n * n * (n + 1.0) / 2.0, [a(n * n).triangle(Dense(n)), b(n * n)],
            ours: engine.trmm(Left, Lower, NonUnit, alpha, a.view(square(n))?, b.view_mut(square(n))?),
            clblast: "?trmm"(Code::ROW_MAJOR, Code::LEFT, Code::LOWER, Code::NO, Code::STORED, n, n, alpha, a, 0, n, b, 0, n),
            check i in n * n => (b.now(i), alpha * Dense(n).row(a, i / n, |p| b.at(p * n + i % n)));
        trmm_right: Product, All, n * n * (n + 1.0) / 2.0, [a(n * n).triangle(Dense(n)), b(n * n)],
            ours: engine.trmm(Right, Lower, NonUnit, alpha, a.view(square(n))?, b.view_mut(square(n))?),
            clblast: "?trmm"(Code::ROW_MAJOR, Code::RIGHT, Code::LOWER, Code::NO, Code::STORED, n, n, alpha, a, 0, n, b, 0, n),
            check i in n * n => (b.now(i), alpha * Dense(n).col(a, i % n, |p| b.at(i - i % n + p)));
        // An equation reads a whole column back, so they keep to the first and the last.
        trsm: Product, All, n * n * (n + 1.0) / 2.0, [a(n * n).triangle(Dense(n)), b(n * n)],
            ours: engine.trsm(Left, Lower, NonUnit, alpha, a.view(square(n))?, b.view_mut(square(n))?),
            clblast: "?trsm"(Code::ROW_MAJOR, Code::LEFT, Code::LOWER, Code::NO, Code::STORED, n, n, alpha, a, 0, n, b, 0, n),
            check i in 2 * n => (alpha * b.at(i / 2 * n + i % 2 * (n - 1)), Dense(n).row(a, i / 2, |p| b.now(p * n + i % 2 * (n - 1))));
        trsm_right: Product, All, n * n * (n + 1.0) / 2.0, [a(n * n).triangle(Dense(n)), b(n * n)],
            ours: engine.trsm(Right, Lower, NonUnit, alpha, a.view(square(n))?, b.view_mut(square(n))?),
            clblast: "?trsm"(Code::ROW_MAJOR, Code::RIGHT, Code::LOWER, Code::NO, Code::STORED, n, n, alpha, a, 0, n, b, 0, n),
            check i in n * n => (alpha * b.at(i), Dense(n).col(a, i % n, |p| b.now(i - i % n + p)));
        im2col: Matrix, All, 10.0 * pixels(n as usize) as f64, [image(pixels(n)), columns(9 * pixels(n))],
            ours: {
                let shape = convolution(n);
                engine.im2col(&shape, image.view(shape.input_layout(1)?)?, columns.view_mut(shape.columns_layout(1)?)?)
            },
            clblast: "?im2col"(Code::CROSS_CORRELATION, CHANNELS, edge(n), edge(n), 3, 3, 1, 1, 1, 1, 1, 1, image, 0, columns, 0),
            check i in 9 * pixels(n) => {
                let (row, plane) = (i / edge(n).pow(2), edge(n).pow(2));
                (columns.now(i), covered(n, i % plane, row % 9).map_or(0.0.into(), |at| image.at(row / 9 * plane + at)))
            };
        col2im: Matrix, All, 11.0 * pixels(n as usize) as f64, [image(pixels(n)), columns(9 * pixels(n))],
            ours: {
                let shape = convolution(n);
                engine.col2im(&shape, columns.view(shape.columns_layout(1)?)?, narrow(1.0.into()), image.view_mut(shape.input_layout(1)?)?)
            },
            clblast: "?col2im"(Code::CROSS_CORRELATION, CHANNELS, edge(n), edge(n), 3, 3, 1, 1, 1, 1, 1, 1, columns, 0, image, 0),
            check i in pixels(n) => {
                let plane = edge(n).pow(2);
                let tap = |tap: usize| covered(n, i % plane, 8 - tap).map(|at| columns.at((i / plane * 9 + tap) * plane + at));
                (image.now(i), image.at(i) + total(0..9, |at| tap(at).unwrap_or_default()))
            };
    }
}
