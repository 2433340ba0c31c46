//! Verifies each product of a batch against f64.

use anycl::{Buffer, Element, F32Mode, Field, Primitive};
use anycl_bench::{Arithmetic, HostMatrix, Mismatch, Reference, Shape};
use anyhow::Result;
use serde::Serialize;

use super::job::Job;
use crate::progress;

#[derive(Serialize)]
pub struct Check {
    pub passed: bool,
    /// The largest in the batch.
    pub relative_error: f64,
    pub failure: Option<String>,
}

/// Which products to verify.
#[derive(PartialEq)]
pub enum Scope {
    All,
    /// Those that may have overflowed or underflowed.
    NearLimits,
}

pub fn verify<T: Field, O: Field>(
    job: &Job,
    (a, b, c): (&Buffer<T>, &Buffer<T>, &[O]),
    mode: F32Mode,
    scope: Scope,
) -> Result<Check> {
    progress::step("checking the product");
    let arithmetic = Arithmetic::new(T::Magnitude::TYPE, O::Magnitude::TYPE, mode);
    let (Shape { m, n, k }, is_complex) = (job.shape, job.element.is_complex());
    let parts = 1 + usize::from(is_complex);
    let (mut relative_error, mut failure) = (0f64, None);
    let count = if c.is_empty() { 0 } else { job.batch.count() };
    // Mapping the operands may copy them, so that waits until a product needs them.
    let mut mapped = None;
    for product in 0..count {
        let [of_a, of_b, of_c] = job.batch.matrices(product);
        let c = matrix(c, of_c, m * n);
        if scope == Scope::NearLimits && !arithmetic.is_near_limits(c, job.alpha, parts * k) {
            continue;
        }
        progress::fraction(product, count);
        let (a, b) = match &mut mapped {
            Some(both) => both,
            None => mapped.insert((a.map()?, b.map()?)),
        };
        let (a, b) = (matrix(a, of_a, m * k), matrix(b, of_b, k * n));
        let as_real = is_complex.then(|| as_real_operands(job, a, b));
        let (a, b) = match &as_real {
            Some((a, b)) => (
                HostMatrix::new(a, m, 2 * k, false),
                HostMatrix::new(b, 2 * k, 2 * n, false),
            ),
            None => (
                HostMatrix::new(a, m, k, job.a.col_major),
                HostMatrix::new(b, k, n, job.b.col_major),
            ),
        };
        let verdict = Reference::new(a, b, job.alpha).verify(c, arithmetic);
        relative_error = relative_error.max(verdict.relative_error);
        if let Some(mismatch) = verdict.mismatch {
            failure = Some(describe(job, product, mismatch));
            break;
        }
    }
    Ok(Check {
        passed: failure.is_none(),
        relative_error,
        failure,
    })
}

/// The real numbers of one matrix in a batch.
fn matrix<T: Field>(batch: &[T], index: usize, len: usize) -> &[T::Magnitude] {
    bytemuck::cast_slice(&batch[index * len..][..len])
}

/// Row-major real matrices whose product holds the parts of the complex product. Each element of A
/// becomes [re, im], and each element of B becomes [[re, im], [-im, re]].
fn as_real_operands<T: Element>(job: &Job, a: &[T], b: &[T]) -> (Vec<T>, Vec<T>) {
    let Shape { m, n, k } = job.shape;
    let strides = |rows, cols, col_major| if col_major { (1, rows) } else { (cols, 1) };
    let (in_a, in_b) = (
        strides(m, k, job.a.col_major),
        strides(k, n, job.b.col_major),
    );
    let pair = |values: &[T], index: usize| [values[2 * index], values[2 * index + 1]];
    let of_a = |i: usize, p: usize| pair(a, i * in_a.0 + p * in_a.1);
    let of_b = |p: usize, j: usize| pair(b, p * in_b.0 + j * in_b.1);
    let (mut left, mut right) = (Vec::with_capacity(a.len()), Vec::with_capacity(2 * b.len()));
    for i in 0..m {
        left.extend((0..k).flat_map(|p| of_a(i, p)));
    }
    for p in 0..k {
        let row = (0..n).map(|j| of_b(p, j));
        right.extend(row.clone().flatten());
        right.extend(row.flat_map(|[re, im]| [T::from_f64(-im.to_f64()), re]));
    }
    (left, right)
}

/// Names the element by its indices in the saved array.
fn describe(job: &Job, product: usize, Mismatch { row, col, fault }: Mismatch) -> String {
    let (part, col) = match job.element.is_complex() {
        true => ([".real", ".imag"][col % 2], col / 2),
        false => ("", col),
    };
    let mut position = job.batch.position(product);
    position.extend((!job.a.is_vector()).then_some(row));
    position.extend((!job.b.is_vector()).then_some(col));
    match position.is_empty() {
        true => format!("C{part} {fault}"),
        false => format!("C{position:?}{part} {fault}"),
    }
}
