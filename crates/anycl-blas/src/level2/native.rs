//! Runs the jobs on the host's threads.
//!
//! Each job first gathers its vectors into the workspace, in the type that sums are kept in.

use std::ops::Range;

use anycl_core::{
    Complex64, Field, Layout, Lines, Result, TensorRef, VectorRef, divide, narrow, scale, widen,
    with_field,
};
use num_complex::ComplexFloat;
use rayon::prelude::*;

use super::jobs::{Product, Structure, Symmetry, Terms, Update, block_len};

/// The least of a matrix, in elements, that is worth a task of its own.
const TASK: usize = 1 << 16;
/// The sums that a dot product keeps apart, so that it runs in vector registers.
const LANES: usize = 16;

/// # Safety
/// The shapes must agree, with no size zero, and y must be the caller's to write.
pub(super) unsafe fn product(product: &Product<'_>) -> Result<()> {
    // SAFETY: as the caller promises, and this is the views' type.
    with_field!(product.y.element, T => unsafe { typed_product::<T, _>(product) })
}

/// # Safety
/// The matrix must be square, triangular and not empty, with lines that leave out the diagonal. x
/// must be as long, and the caller's to write.
pub(super) unsafe fn solve((system, backward): &(Terms<'_>, bool)) -> Result<()> {
    // SAFETY: as the caller promises, and this is the views' type.
    with_field!(system.x.element, T => unsafe { typed_solve::<T, _>(system, *backward) })
}

/// # Safety
/// The lines must be rows. The shapes must agree, with no size zero, and A must be the caller's to
/// write.
pub(super) unsafe fn update(update: &Update<'_>) -> Result<()> {
    // SAFETY: as the caller promises, and this is the views' type.
    with_field!(update.a.element, T => unsafe { typed_update::<T, _>(update) })
}

/// A type that sums are kept in.
trait Sum: Field + ComplexFloat {
    fn conj_if(self, wanted: bool) -> Self {
        if wanted { self.conj() } else { self }
    }

    fn scale(self, factor: Complex64) -> Self {
        narrow(scale(factor, widen(self)))
    }

    fn divide(self, by: Self) -> Self {
        narrow(divide(widen(self), widen(by)))
    }
}

impl<S: Field + ComplexFloat> Sum for S {}

#[inline]
fn convert<A: Field, B: Field>(value: A) -> B {
    match A::TYPE == B::TYPE {
        true => bytemuck::cast(value),
        false => narrow(widen(value)),
    }
}

/// # Safety
/// The vector must be of `T` and have this element.
unsafe fn element<T>(vector: &VectorRef<'_>, at: usize) -> *mut T {
    // SAFETY: a view lies in its buffer.
    unsafe { vector.host::<T>().add(vector.layout.index(at)) }
}

/// Elements of a line, which may be followed as far as the matrix stores them.
fn line<T>(a: &TensorRef<'_, Lines>, line: usize, elements: &Range<usize>) -> *mut [T] {
    let start = match elements.is_empty() {
        true => 0,
        false => a.layout.start(line) + elements.start,
    };
    std::ptr::slice_from_raw_parts_mut(a.host::<T>().wrapping_add(start), elements.len())
}

/// Runs `job` on the first elements of `x`, gathered, and on as many zeros as `more` says.
///
/// # Safety
/// `x` must be of `T` and have `len` elements or more.
unsafe fn gathered<T: Field, S: Sum>(
    x: &VectorRef<'_>,
    [len, more]: [usize; 2],
    job: impl FnOnce(&mut [S], &mut [S]),
) -> Result<()> {
    let all = len.saturating_add(more);
    let workspace = x.stream.workspace(all.saturating_mul(size_of::<S>()))?;
    let start = workspace.tensor(S::TYPE, Layout::row_major(1, all)).host();
    // SAFETY: the workspace is this call's, is aligned for any type, and holds so many elements.
    let (values, rest) = unsafe { std::slice::from_raw_parts_mut(start, all) }.split_at_mut(len);
    for (at, value) in values.iter_mut().enumerate() {
        // SAFETY: as the caller promises.
        *value = convert::<T, S>(unsafe { *element(x, at) }).conj_if(x.conj);
    }
    rest.fill(S::zero());
    job(values, rest);
    Ok(())
}

fn dot<T: Field, S: Sum>(line: &[T], conj: bool, x: &[S]) -> S {
    if line.len() > LANES * block_len(0) {
        let half = (line.len() / 2).next_multiple_of(LANES);
        return dot(&line[..half], conj, &x[..half]) + dot(&line[half..], conj, &x[half..]);
    }
    let term = |(&a, &x): (&T, &S)| convert::<T, S>(a).conj_if(conj) * x;
    let (runs, of_x) = (line.chunks_exact(LANES), x.chunks_exact(LANES));
    let rest = runs.remainder().iter().zip(of_x.remainder()).map(term);
    let mut sums = [S::zero(); LANES];
    for (run, of_x) in runs.zip(of_x) {
        for (sum, term) in sums.iter_mut().zip(run.iter().zip(of_x).map(term)) {
            *sum = *sum + term;
        }
    }
    let used = if line.len() < LANES { 0 } else { LANES };
    (sums[..used].iter().copied().chain(rest)).fold(S::zero(), |total, term| total + term)
}

fn add_line<T: Field, S: Sum>(line: &[T], conj: bool, factor: S, sums: &mut [S]) {
    for (sum, &a) in sums.iter_mut().zip(line) {
        *sum = *sum + convert::<T, S>(a).conj_if(conj) * factor;
    }
}

/// Adds the totals of a block to the sums, and clears them for the next block.
fn end_block<S: Sum>(totals: &mut [S], sums: &mut [S]) {
    for (sum, total) in sums.iter_mut().zip(totals) {
        *sum = *sum + std::mem::replace(total, S::zero());
    }
}

/// # Safety
/// As for [`product`], with views of `T`.
unsafe fn typed_product<T: Field<Factor = S>, S: Sum>(product: &Product<'_>) -> Result<()> {
    let Product { terms, y, .. } = product;
    let (a, lines, count) = (&terms.a, terms.a.layout, terms.count());
    // A band may leave most of x unused.
    let used = match terms.structure {
        Structure::Zero => 0,
        Structure::General if lines.col_major => lines.storing(0..count).end,
        Structure::General => lines.stored(0..count).end,
        Structure::Unit | Structure::Mirrored(_) => count,
    };
    // Tasks that go across the lines take long parts of them.
    let parts = rayon::current_num_threads() * if terms.across().is_some() { 2 } else { 8 };
    let tile = (count.div_ceil(parts)).max(TASK.div_ceil(terms.depth().max(1)));
    // SAFETY: only stored elements are asked for, and nothing writes them.
    let part = |i, elements: &Range<usize>| unsafe { &*line::<T>(a, i, elements) };
    let diagonal = |i| convert::<T, S>(part(i, &(i..i + 1))[0]);
    let task = |x: &[S], top: usize, sums: &mut [S]| {
        let outputs = top..top + sums.len();
        if let Some(conj) = terms.across() {
            let add_lines = |some: Range<usize>, sums: &mut [S]| {
                for i in some {
                    let stored = lines.stored(i..i + 1);
                    let elements = stored.start.max(top)..stored.end.min(outputs.end);
                    let sums = &mut sums[elements.start - top..];
                    add_line(part(i, &elements), conj, x[i], sums);
                }
            };
            let (all, block) = (lines.storing(outputs.clone()), block_len(terms.depth()));
            if terms.depth() <= block {
                add_lines(all, sums);
            } else {
                let mut totals = vec![S::zero(); sums.len()];
                for first in all.clone().step_by(block) {
                    add_lines(first..all.end.min(first + block), &mut totals);
                    end_block(&mut totals, sums);
                }
            }
        }
        for (i, mut sum) in outputs.zip(sums.iter().copied()) {
            if let Some(conj) = terms.along() {
                let elements = lines.stored(i..i + 1);
                sum = sum + dot(part(i, &elements), conj, &x[elements]);
            }
            sum = match terms.structure {
                Structure::Zero | Structure::General => sum,
                Structure::Unit => sum + x[i],
                Structure::Mirrored(Symmetry::Symmetric) => {
                    sum + diagonal(i).conj_if(a.conj) * x[i]
                }
                Structure::Mirrored(Symmetry::Hermitian) => {
                    sum + x[i].scale(widen(diagonal(i)).re.into())
                }
            };
            sum = sum.scale(product.alpha);
            // SAFETY: the caller answers for y, and no other task has this element.
            let out = unsafe { &mut *element::<T>(y, i) };
            if product.beta != Complex64::ZERO {
                sum = sum + convert::<T, S>(*out).scale(product.beta);
            }
            *out = convert(sum);
        }
    };
    let job = |x: &mut [S], sums: &mut [S]| {
        (sums.par_chunks_mut(tile).enumerate()).for_each(|(at, sums)| task(x, at * tile, sums));
    };
    // SAFETY: the shapes agree.
    unsafe { gathered::<T, S>(&terms.x, [used, count], job) }
}

/// # Safety
/// As for [`solve`], with views of `T`.
unsafe fn typed_solve<T: Field<Factor = S>, S: Sum>(system: &Terms<'_>, back: bool) -> Result<()> {
    let (a, n) = (&system.a, system.count());
    // SAFETY: only stored elements are asked for, and nothing writes them.
    let part = |i, elements: &Range<usize>| unsafe { &*line::<T>(a, i, elements) };
    // Across the lines, what the unknowns of the current block contribute is kept in `totals`.
    let (across, block) = (a.layout.col_major, block_len(n));
    let job = |x: &mut [S], totals: &mut [S]| {
        for step in 0..n {
            let i = if back { n - 1 - step } else { step };
            let others = a.layout.stored(i..i + 1);
            let stored = part(i, &others);
            x[i] = match across {
                true => x[i] + totals[i],
                false => x[i] - dot(stored, a.conj, &x[others.clone()]),
            };
            if system.structure != Structure::Unit {
                x[i] = x[i].divide(convert::<T, S>(part(i, &(i..i + 1))[0]).conj_if(a.conj));
            }
            if across {
                add_line(stored, a.conj, -x[i], &mut totals[others.clone()]);
                if step % block == block - 1 {
                    end_block(&mut totals[others.clone()], &mut x[others]);
                }
            }
            // SAFETY: the caller answers for x.
            unsafe { *element::<T>(&system.x, i) = convert(x[i]) };
        }
    };
    // SAFETY: the shapes agree.
    unsafe { gathered::<T, S>(&system.x, [n, if across { n } else { 0 }], job) }
}

/// # Safety
/// As for [`update`], with views of `T`.
unsafe fn typed_update<T: Field<Factor = S>, S: Sum>(update: &Update<'_>) -> Result<()> {
    let Update { a, x, y, .. } = update;
    let (lines, hermitian) = (a.layout, update.hermitian);
    // SAFETY: x is as long as a column, and so is y when it is used in that way.
    let get = |v: &VectorRef<'_>, i| convert::<T, S>(unsafe { *element(v, i) }).conj_if(v.conj);
    let task = |of_y: &[S], of_x: &[S], i: usize| {
        let elements = lines.stored(i..i + 1);
        // SAFETY: the caller answers for A, and no other task has this line.
        let stored = unsafe { &mut *line::<T>(a, i, &elements) };
        let factor = get(x, i).scale(update.alpha);
        let terms = of_y[elements.clone()].iter().map(|&y| y * factor);
        if update.twice {
            let mirrored = get(y, i).scale(update.alpha.conj_if(hermitian));
            let both = terms.zip(&of_x[elements.clone()]);
            add_to(stored, both.map(|(term, &x)| term + x * mirrored));
        } else {
            add_to(stored, terms);
        }
        if hermitian {
            let diagonal = &mut stored[i - elements.start];
            *diagonal = narrow(widen(*diagonal).re.into());
        }
    };
    let job = |of_y: &mut [S], of_x: &mut [S]| {
        for (j, value) in of_x.iter_mut().enumerate() {
            *value = get(x, j).conj_if(hermitian);
        }
        let rows = (0..lines.count).into_par_iter();
        (rows.with_min_len(TASK.div_ceil(lines.width))).for_each(|i| task(of_y, of_x, i));
    };
    let lens = [lines.width, if update.twice { lines.width } else { 0 }];
    // SAFETY: the shapes agree.
    unsafe { gathered::<T, S>(&if hermitian { y.conj() } else { *y }, lens, job) }
}

fn add_to<T: Field, S: Sum>(line: &mut [T], terms: impl Iterator<Item = S>) {
    for (a, term) in line.iter_mut().zip(terms) {
        *a = convert(convert::<T, S>(*a) + term);
    }
}
