//! A matrix times a vector, and triangular solves.

use anycl_blas::Symmetry;
use anycl_core::{Complex64, Diagonal, Field, Stored as _, Triangle};

use super::storage::{
    Storage, Stored, band, dense, half_band, hermitian, packed, square, with_view,
};
use crate::arguments::{Matrix, Order, Place, Transpose, Vector};
use crate::call::Call;
use crate::status::{Result, X, Y};

/// y = alpha·A·x + beta·y, where A has this shape before it is transposed.
fn product<T: Field>(
    call: &Call,
    half: Option<(Symmetry, Triangle)>,
    (a, transpose, [rows, cols]): (Stored<T>, Transpose, [usize; 2]),
    factors: [Complex64; 2],
    [x, y]: [Vector; 2],
) -> Result {
    let (rows, cols) = match transpose {
        Transpose::No => (rows, cols),
        _ => (cols, rows),
    };
    let (x, mut y) = (call.vector::<T>(X, cols, x)?, call.vector(Y, rows, y)?);
    let (a, x) = (a.saved_from(call, &y)?, x.saved_from(call, &y)?);
    let (x, y) = (x.view()?, y.view_mut()?);
    with_view!(a, transpose => anycl_blas::gemv(call.start()?, half, factors, a.lines(), x, y))
}

pub fn gemv<T: Field>(
    call: &Call,
    order: Order,
    transpose: Transpose,
    m: usize,
    n: usize,
    alpha: Complex64,
    a: Matrix,
    x: Vector,
    beta: Complex64,
    y: Vector,
) -> Result {
    let a = dense::<T>(call, order, [m, n], a)?;
    product(call, None, (a, transpose, [m, n]), [alpha, beta], [x, y])
}

pub fn gbmv<T: Field>(
    call: &Call,
    order: Order,
    transpose: Transpose,
    m: usize,
    n: usize,
    below: usize,
    above: usize,
    alpha: Complex64,
    a: Matrix,
    x: Vector,
    beta: Complex64,
    y: Vector,
) -> Result {
    let a = band::<T>(call, order, [m, n], [below, above], a)?;
    product(call, None, (a, transpose, [m, n]), [alpha, beta], [x, y])
}

/// Defines y = alpha·A·x + beta·y for a Hermitian A. A band has a second size.
macro_rules! hermitian {
    ($($name:ident: $stored:ident, $at:ty $(, $k:ident)?;)*) => {$(
        pub fn $name<T: Field>(
            call: &Call,
            order: Order,
            triangle: Triangle,
            n: usize,
            $($k: usize,)?
            alpha: Complex64,
            a: $at,
            x: Vector,
            beta: Complex64,
            y: Vector,
        ) -> Result {
            let a = $stored::<T>(call, (order, triangle), n, $($k,)? a)?;
            product(call, hermitian(triangle), (a, Transpose::No, [n, n]), [alpha, beta], [x, y])
        }
    )*};
}

hermitian! {
    hemv: square, Matrix;
    hbmv: half_band, Matrix, k;
    hpmv: packed, Place;
}

/// Defines x = A·x or x = A⁻¹·x for a triangular A, likewise.
macro_rules! triangular {
    ($($name:ident: $method:ident, $stored:ident, $at:ty $(, $k:ident)?;)*) => {$(
        pub fn $name<T: Field>(
            call: &Call,
            order: Order,
            triangle: Triangle,
            transpose: Transpose,
            diagonal: Diagonal,
            n: usize,
            $($k: usize,)?
            a: $at,
            x: Vector,
        ) -> Result {
            let a = $stored::<T>(call, (order, triangle), n, $($k,)? a)?;
            let mut x = call.vector(X, n, x)?;
            let (a, x) = (a.saved_from(call, &x)?, x.view_mut()?);
            let triangle = transpose.of(triangle);
            with_view!(a, transpose => anycl_blas::$method(call.start()?, (triangle, diagonal), a.lines(), x))
        }
    )*};
}

triangular! {
    trmv: trmv, square, Matrix;
    tbmv: trmv, half_band, Matrix, k;
    tpmv: trmv, packed, Place;
    trsv: trsv, square, Matrix;
    tbsv: trsv, half_band, Matrix, k;
    tpsv: trsv, packed, Place;
}
