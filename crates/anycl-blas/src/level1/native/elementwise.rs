//! Element-wise routines, and copies of matrices.

use std::ops::Range;

use anycl_core::{
    Complex64, Field, Result, TensorRef, VectorRef, divide, narrow, scale, widen, with_field,
};
use anycl_kernels::level1::Elementwise;

use super::vector::{CHUNK, Host, conjugate, mul, split};

/// The side of the squares in which a matrix is copied, so that a transpose uses whole cache lines.
const SIDE: usize = 32;

/// An element-wise routine with its arguments.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub routine: Elementwise,
    pub factors: [Complex64; 2],
    /// Its vectors and then its parameters. The last one fills the places after `count`.
    pub vectors: [VectorRef<'a>; 4],
    pub count: usize,
}

impl<'a> Job<'a> {
    pub fn new(
        routine: Elementwise,
        factors: &[Complex64],
        all: impl IntoIterator<Item = VectorRef<'a>>,
    ) -> Self {
        let mut all = all.into_iter();
        let (mut vectors, mut count) = ([all.next().expect("a routine has an x"); 4], 1);
        for vector in all {
            vectors[count..].fill(vector);
            count += 1;
        }
        let least = routine.operands() + routine.parameters().len().min(1);
        assert!(factors.len() == routine.factors().len() && count >= least);
        let factors = [0, 1].map(|at| factors.get(at).copied().unwrap_or_default());
        Self {
            routine,
            factors,
            vectors,
            count,
        }
    }

    /// Whether its factor on the device has a divisor.
    pub fn divides(&self) -> bool {
        self.count == self.routine.operands() + 2
    }
}

/// # Safety
/// The lengths must agree, and the vectors that the routine writes must be the caller's to write.
pub unsafe fn elementwise(job: &Job<'_>) -> Result<()> {
    // SAFETY: as the caller promises; this is the vectors' type, and each task has its own range.
    let leaf = |range| with_field!(job.vectors[0].element, T => unsafe { update::<T>(job, range) });
    split(0..job.vectors[0].layout.len, CHUNK, &leaf, |(), ()| ());
    Ok(())
}

/// # Safety
/// As for [`elementwise`], with vectors of `T` in which `range` is this thread's.
unsafe fn update<T: Field>(job: &Job<'_>, range: Range<usize>) {
    let vectors @ [x, y, z, _] = job.vectors.each_ref().map(Host::<T>::of);
    let (routine, [mut alpha, beta]) = (job.routine, job.factors);
    // SAFETY: as the caller promises. Each arm reaches only what its routine takes.
    unsafe {
        let turn = |range: Range<usize>, [h11, h21, h12, h22]: [f64; 4]| {
            for at in range {
                let (u, v) = (x.get(at), y.get(at));
                x.set(at, u * h11 + v * h12);
                y.set(at, u * h21 + v * h22);
            }
        };
        if matches!(routine, Elementwise::AxpyBy | Elementwise::ScalBy) {
            let [over, under] = [0, 1].map(|at| vectors[routine.operands() + at].get(0));
            let quotient = if job.divides() {
                divide(over, under)
            } else {
                over
            };
            // It is rounded as the same factor from the host would be.
            let round = |factor| widen(narrow::<T::Factor>(factor));
            alpha = round(scale(alpha, round(quotient)));
        }
        match routine {
            Elementwise::AxpyBy if alpha == Complex64::ZERO => {}
            Elementwise::ScalBy if alpha == Complex64::ONE => {}
            Elementwise::Copy => range.for_each(|at| *y.place(at) = x.stored(at)),
            Elementwise::Swap => range.for_each(|at| x.place(at).swap(y.place(at))),
            Elementwise::Scal | Elementwise::ScalBy => {
                range.for_each(|at| x.set(at, mul::<T>(alpha, x.get(at))))
            }
            Elementwise::ScalReal => range.for_each(|at| x.set(at, x.get(at) * alpha.re)),
            Elementwise::Axpy | Elementwise::AxpyBy | Elementwise::AxpyBatched => {
                range.for_each(|at| y.set(at, y.get(at) + mul::<T>(alpha, x.get(at))));
            }
            Elementwise::Had => range.for_each(|at| {
                let mut value = Complex64::ZERO;
                if alpha != Complex64::ZERO {
                    value = mul::<T>(scale(alpha, x.get(at)), y.get(at));
                }
                if beta != Complex64::ZERO {
                    value += scale(beta, z.get(at));
                }
                z.set(at, value);
            }),
            Elementwise::Rot => turn(range, [alpha.re, -beta.re, beta.re, alpha.re]),
            Elementwise::Rotm => match [0, 1, 2, 3, 4].map(|at| z.get(at).re) {
                [-2.0, ..] => {}
                [..0.0, full @ ..] => turn(range, full),
                [0.0, _, h21, h12, _] => turn(range, [1.0, h21, h12, 1.0]),
                [_, h11, _, _, h22] => turn(range, [h11, -1.0, 1.0, h22]),
            },
        }
    }
}

/// # Safety
/// The views must be of one type and shape, and not empty. `to` must be row-major, and the caller's
/// to write.
pub unsafe fn omatcopy(
    &(alpha, from, to): &(Complex64, TensorRef<'_>, TensorRef<'_>),
) -> Result<()> {
    let bands = to.layout.rows().div_ceil(SIDE);
    let leaf = |range: Range<usize>| {
        for at in range {
            let (item, top) = (at / bands, at % bands * SIDE);
            let (from, to) = (from.item(item), to.item(item));
            // SAFETY: as the caller promises; this is the views' type, and each task has its bands.
            with_field!(to.element, T => unsafe { copy_band::<T>(alpha, from, to, top) });
        }
    };
    let chunk = (CHUNK / SIDE).div_ceil(to.layout.cols());
    split(0..to.layout.count * bands, chunk, &leaf, |(), ()| ());
    Ok(())
}

/// # Safety
/// As for [`omatcopy`], with single matrices of `T` whose rows from `top` on are this thread's.
unsafe fn copy_band<T: Field>(
    alpha: Complex64,
    from: TensorRef<'_>,
    to: TensorRef<'_>,
    top: usize,
) {
    let (rows, cols) = (to.layout.rows(), to.layout.cols());
    let (source, target) = (from.host::<T>(), to.host::<T>());
    for left in (0..cols).step_by(SIDE) {
        for row in top..rows.min(top + SIDE) {
            for col in left..cols.min(left + SIDE) {
                let place = source.wrapping_add(from.layout.index(0, row, col));
                // SAFETY: the source has this element.
                let read = || conjugate(unsafe { *place }, from.conj);
                let value = match alpha {
                    Complex64::ONE => read(),
                    Complex64::ZERO => T::zeroed(),
                    _ => narrow(scale(alpha, widen(read()))),
                };
                // SAFETY: so has the output, and no other task writes it.
                unsafe { *target.add(to.layout.index(0, row, col)) = value };
            }
        }
    }
}
