//! Routines on batches.

use anycl_core::{Complex64, Field, widen};

use super::level3::{Dense, product};
use crate::arguments::{Matrices, Matrix, Order, Strided, Transpose, Vectors};
use crate::call::Call;
use crate::operand::check_sizes;
use crate::status::{A, B, C, Result, Status, X, Y};

pub fn axpy_batched<T: Field>(
    call: &Call,
    n: usize,
    alphas: &[T::Factor],
    xs: Vectors,
    ys: Vectors,
    _count: usize,
) -> Result {
    let (x, mut y) = (call.vectors::<T>(X, n, xs)?, call.vectors(Y, n, ys)?);
    let x = x.saved_from(call, &y)?;
    let x = (x.all.buffer.whole(), x.all.layout, &*x.offsets);
    let y = (y.all.buffer.whole_mut(), y.all.layout, ys.offsets);
    let alphas = (alphas.len(), &(|item: usize| widen(alphas[item])) as _);
    Ok(anycl_blas::axpy_batched(call.start()?, alphas, x, y)?)
}

pub fn gemm_batched<T: Field>(
    call: &Call,
    order: Order,
    of_a: Transpose,
    of_b: Transpose,
    m: usize,
    n: usize,
    k: usize,
    alphas: &[T::Factor],
    a: Matrices,
    b: Matrices,
    betas: &[T::Factor],
    c: Matrices,
    _count: usize,
) -> Result {
    check_sizes(&[m, n, k])?;
    let left = call.matrices::<T>(A, order.after(of_a), [m, k], a)?;
    let right = call.matrices(B, order.after(of_b), [k, n], b)?;
    let mut output = call.matrices(C, order, [m, n], c)?;
    let (left, right) = (
        left.saved_from(call, &output)?,
        right.saved_from(call, &output)?,
    );
    let inputs = [(&left, of_a), (&right, of_b)].map(|(it, transpose)| {
        let buffer = it
            .all
            .buffer
            .whole()
            .conj_if(transpose == Transpose::Conjugate);
        (buffer, it.all.layout, &*it.offsets)
    });
    let factors = |item: usize| [alphas[item], betas[item]].map(widen);
    let output = (output.all.buffer.whole_mut(), output.all.layout, c.offsets);
    Ok(anycl_blas::gemm_batched(
        call.start()?,
        (alphas.len(), &factors),
        inputs,
        output,
    )?)
}

pub fn gemm_strided_batched<T: Field>(
    call: &Call,
    order: Order,
    of_a: Transpose,
    of_b: Transpose,
    m: usize,
    n: usize,
    k: usize,
    alpha: Complex64,
    a: Strided,
    b: Strided,
    beta: Complex64,
    c: Strided,
    count: usize,
) -> Result {
    if count == 0 {
        return Err(Status::InvalidBatchCount);
    }
    check_sizes(&[m, n, k])?;
    let batch = |role, order: Order, shape, at: Strided| -> Result<Dense<T>> {
        let Strided {
            mem,
            offset,
            ld,
            stride,
        } = at;
        let first = order.layout(role, shape, Matrix { mem, offset, ld })?;
        let layout = first.batch(count, stride);
        call.operand(role, mem, layout, layout)
    };
    let a = batch(A, order.after(of_a), [m, k], a)?;
    let b = batch(B, order.after(of_b), [k, n], b)?;
    let c = batch(C, order, [m, n], c)?;
    product(call, None, [of_a, of_b], [alpha, beta], [a, b, c])
}
