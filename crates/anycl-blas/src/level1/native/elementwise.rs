//! Element-wise routines, and copies of matrices.

use std::ops::Range;

use anycl_kernels::level1::Elementwise;
use num_complex::Complex64;

use super::{CHUNK, Host, conjugate, mul, split};
use crate::field::{scale, with_field};
use crate::raw::{Raw, RawVector};
use crate::{Field, narrow, widen};

/// The side of the squares in which a matrix is copied, so that a transpose uses whole cache lines.
const SIDE: usize = 32;

/// # Safety
/// As for [`Backend::elementwise`](crate::Backend::elementwise), and the lengths must agree.
pub unsafe fn elementwise(routine: Elementwise, factors: &[Complex64], vectors: &[RawVector<'_>]) {
    let all = 0..vectors[0].layout.len;
    // SAFETY: as the caller promises; this is the vectors' type, and each task has its own range.
    let leaf = |range| with_field!(vectors[0].domain, T => unsafe { update::<T>(routine, factors, vectors, range) });
    split(all, CHUNK, &leaf, |(), ()| ());
}

/// # Safety
/// As for [`elementwise`], with vectors of `T` in which `range` is this thread's.
unsafe fn update<T: Field>(
    routine: Elementwise,
    factors: &[Complex64],
    vectors: &[RawVector<'_>],
    range: Range<usize>,
) {
    let [x, y, z] = [0, 1, 2].map(|at| Host::<T>::of(vectors.get(at).unwrap_or(&vectors[0])));
    let [alpha, beta] = [0, 1].map(|at| factors.get(at).copied().unwrap_or_default());
    // SAFETY: as the caller promises. Each arm reaches only what its routine takes.
    unsafe {
        let turn = |range: Range<usize>, [h11, h21, h12, h22]: [f64; 4]| {
            for at in range {
                let (u, v) = (x.get(at), y.get(at));
                x.set(at, u * h11 + v * h12);
                y.set(at, u * h21 + v * h22);
            }
        };
        match routine {
            Elementwise::Copy => range.for_each(|at| *y.place(at) = x.stored(at)),
            Elementwise::Swap => range.for_each(|at| x.place(at).swap(y.place(at))),
            Elementwise::Scal => range.for_each(|at| x.set(at, mul::<T>(alpha, x.get(at)))),
            Elementwise::ScalReal => range.for_each(|at| x.set(at, x.get(at) * alpha.re)),
            Elementwise::Axpy | Elementwise::AxpyBatched => {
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
pub unsafe fn omatcopy(alpha: Complex64, from: Raw<'_>, to: Raw<'_>) {
    let bands = to.layout.rows().div_ceil(SIDE);
    let leaf = |range: Range<usize>| {
        for at in range {
            let (from, to, top) = (
                from.item(at / bands),
                to.item(at / bands),
                at % bands * SIDE,
            );
            // SAFETY: as the caller promises; this is the views' type, and each task has its bands.
            with_field!(to.domain, T => unsafe { copy_band::<T>(alpha, from, to, top) });
        }
    };
    let chunk = (CHUNK / SIDE).div_ceil(to.layout.cols());
    split(0..to.layout.count * bands, chunk, &leaf, |(), ()| ());
}

/// # Safety
/// As for [`omatcopy`], with single matrices of `T` whose rows from `top` on are this thread's.
unsafe fn copy_band<T: Field>(alpha: Complex64, from: Raw<'_>, to: Raw<'_>, top: usize) {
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
