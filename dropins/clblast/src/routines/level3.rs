//! Routines on matrices.
//!
//! A transposed operand is taken as it lies once transposed: in the other order.

use anycl_blas::{StoredTriangle, TriangularOp};
use anycl_core::{Complex64, Diagonal, Field, Layout, Side, Triangle};

use crate::arguments::{Matrix, Order, Transpose};
use crate::call::Call;
use crate::operand::{Operand, check_sizes};
use crate::status::{A, B, C, Result};

pub type Dense<T> = Operand<T, Layout>;

/// C = alpha·A·B + beta·C, with A as `mirrored` describes it.
pub(super) fn product<T: Field>(
    call: &Call,
    mirrored: Option<(Side, StoredTriangle)>,
    transposes: [Transpose; 2],
    factors: [Complex64; 2],
    [a, b, mut c]: [Dense<T>; 3],
) -> Result {
    let (a, b) = (a.saved_from(call, &c)?, b.saved_from(call, &c)?);
    let [of_a, of_b] = transposes.map(|transpose| transpose == Transpose::Conjugate);
    let (inputs, c) = (
        [a.view()?.conj_if(of_a), b.view()?.conj_if(of_b)],
        c.view_mut()?,
    );
    Ok(match mirrored {
        Some(mirrored) => anycl_blas::symm(call.start()?, mirrored, factors, inputs, c),
        None => anycl_blas::gemm(call.start()?, factors, inputs, c),
    }?)
}

pub fn gemm<T: Field>(
    call: &Call,
    order: Order,
    of_a: Transpose,
    of_b: Transpose,
    m: usize,
    n: usize,
    k: usize,
    alpha: Complex64,
    a: Matrix,
    b: Matrix,
    beta: Complex64,
    c: Matrix,
) -> Result {
    check_sizes(&[m, n, k])?;
    let a = call.matrix::<T>(A, order.after(of_a), [m, k], a)?;
    let b = call.matrix(B, order.after(of_b), [k, n], b)?;
    let c = call.matrix(C, order, [m, n], c)?;
    product(call, None, [of_a, of_b], [alpha, beta], [a, b, c])
}

/// The square matrix that multiplies one of this shape.
fn square<T: Field>(
    call: &Call,
    order: Order,
    side: Side,
    [m, n]: [usize; 2],
    at: Matrix,
) -> Result<Dense<T>> {
    check_sizes(&[m, n])?;
    call.matrix(A, order, [if side == Side::Left { m } else { n }; 2], at)
}

/// Defines a product in which one half stands for a symmetric or a Hermitian A.
macro_rules! mirrored {
    ($($name:ident: $hermitian:literal;)*) => {$(
        pub fn $name<T: Field>(
            call: &Call,
            order: Order,
            side: Side,
            triangle: Triangle,
            m: usize,
            n: usize,
            alpha: Complex64,
            a: Matrix,
            b: Matrix,
            beta: Complex64,
            c: Matrix,
        ) -> Result {
            let a = square::<T>(call, order, side, [m, n], a)?;
            let (b, c) = (call.matrix(B, order, [m, n], b)?, call.matrix(C, order, [m, n], c)?);
            let half = StoredTriangle { triangle, hermitian: $hermitian };
            product(call, Some((side, half)), [Transpose::No; 2], [alpha, beta], [a, b, c])
        }
    )*};
}

mirrored! {
    symm: false;
    hemm: true;
}

/// Either transpose means the one that suits C: plain if it is symmetric, and else conjugate.
fn update<T: Field>(
    call: &Call,
    (order, half, transpose): (Order, StoredTriangle, Transpose),
    shape @ [n, _]: [usize; 2],
    factors: [Complex64; 2],
    (a, b, c): (Matrix, Option<Matrix>, Matrix),
) -> Result {
    let input = |role, at| call.matrix::<T>(role, order.after(transpose), shape, at);
    let (a, b) = (input(A, a)?, b.map(|b| input(B, b)).transpose()?);
    let mut c = call.matrix(C, order, [n, n], c)?;
    let a = a.saved_from(call, &c)?;
    let b = b.map(|b| b.saved_from(call, &c)).transpose()?;
    let conj = half.hermitian && transpose != Transpose::No;
    let (a, b) = (a.view()?, b.as_ref().map(Dense::view).transpose()?);
    let inputs = (a.conj_if(conj), b.map(|b| b.conj_if(conj)));
    Ok(anycl_blas::syrk(
        call.start()?,
        half,
        factors,
        inputs,
        c.view_mut()?,
    )?)
}

/// Defines the update of one half of C, by one matrix or by two.
macro_rules! updates {
    ($($name:ident: $hermitian:literal $(, $b:ident)?;)*) => {$(
        pub fn $name<T: Field>(
            call: &Call,
            order: Order,
            triangle: Triangle,
            transpose: Transpose,
            n: usize,
            k: usize,
            alpha: Complex64,
            a: Matrix,
            $($b: Matrix,)?
            beta: Complex64,
            c: Matrix,
        ) -> Result {
            let (half, b) = (StoredTriangle { triangle, hermitian: $hermitian }, None$(.or(Some($b)))?);
            update::<T>(call, (order, half, transpose), [n, k], [alpha, beta], (a, b, c))
        }
    )*};
}

updates! {
    syrk: false;
    herk: true;
    syr2k: false, b;
    her2k: true, b;
}

/// Defines the product of B with a triangular A, or with its inverse.
macro_rules! triangular {
    ($($name:ident: $solve:literal;)*) => {$(
        pub fn $name<T: Field>(
            call: &Call,
            order: Order,
            side: Side,
            triangle: Triangle,
            transpose: Transpose,
            diagonal: Diagonal,
            m: usize,
            n: usize,
            alpha: Complex64,
            a: Matrix,
            b: Matrix,
        ) -> Result {
            let a = square::<T>(call, order.after(transpose), side, [m, n], a)?;
            let mut b = call.matrix(B, order, [m, n], b)?;
            let (a, triangle) = (a.saved_from(call, &b)?, transpose.of(triangle));
            let (a, b) = (a.view()?.conj_if(transpose == Transpose::Conjugate), b.view_mut()?);
            let how = TriangularOp { solve: $solve, side, triangle, diagonal };
            Ok(anycl_blas::trmm_or_trsm(call.start()?, how, alpha, a, b)?)
        }
    )*};
}

triangular! {
    trmm: false;
    trsm: true;
}

/// A is m×n before it is transposed.
pub fn omatcopy<T: Field>(
    call: &Call,
    order: Order,
    transpose: Transpose,
    m: usize,
    n: usize,
    alpha: Complex64,
    a: Matrix,
    b: Matrix,
) -> Result {
    let shape = if transpose == Transpose::No {
        [m, n]
    } else {
        [n, m]
    };
    let a = call.matrix::<T>(A, order.after(transpose), shape, a)?;
    let mut b = call.matrix(B, order, shape, b)?;
    let a = a.saved_from(call, &b)?;
    let (a, b) = (
        a.view()?.conj_if(transpose == Transpose::Conjugate),
        b.view_mut()?,
    );
    Ok(anycl_blas::omatcopy(call.start()?, alpha, a, b)?)
}
