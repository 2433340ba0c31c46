//! The cases of level 1.

use anycl::{Element, Field, Layout, VectorLayout};
use anycl_core::narrow;

use super::check::{Number, Reading, long_total};
use super::operand::PERIOD;
use super::table::{Routine, backwards, forwards, real_factor};
use crate::peers::{ByValue, Code};

/// The vectors of a batch, which share the size among them.
const BATCH: usize = 32;

/// The batch runs backwards through x, and forwards through y.
fn offsets(n: usize) -> [[usize; BATCH]; 2] {
    [backwards, forwards].map(|order| order(n.div_ceil(BATCH)))
}

/// The key at the index that was found, and the greatest. Values repeat, so there may be ties.
fn search(x: &Reading<'_>, n: usize, index: usize, key: impl Fn(Number) -> f64) -> (f64, f64) {
    let found = if index < n {
        key(x.at(index))
    } else {
        f64::NAN
    };
    let keys = (0..n.min(PERIOD)).map(|at| key(x.at(at)));
    (found, keys.fold(f64::NEG_INFINITY, f64::max))
}

/// The key of `imax` and `imin`, in which only a real element counts with its sign.
fn signed<T: Field>(value: Number) -> f64 {
    match size_of::<T>() > size_of::<T::Magnitude>() {
        true => value.abs(),
        false => value.re(),
    }
}

pub fn routines<T: Field>() -> Vec<Routine<T>> {
    routines! {
        |engine, n, alpha, beta, real, index|
        copy: Vector, All, 2.0 * n, [x(n), y(n)],
            ours: engine.copy_vector(x.as_vector(), y.as_vector_mut()),
            clblast: "?copy"(n, x, 0, 1, y, 0, 1),
            check i in n => (y.now(i), x.at(i));
        swap: Vector, All, 4.0 * n, [x(n), y(n)],
            ours: engine.swap(x.as_vector_mut(), y.as_vector_mut()),
            clblast: "?swap"(n, x, 0, 1, y, 0, 1),
            check i in n => (x.now(i) + -y.now(i), y.at(i) + -x.at(i));
        scal: Vector, All, 2.0 * n, [x(n)],
            ours: engine.scal(alpha, x.as_vector_mut()),
            clblast: "?scal"(n, alpha, x, 0, 1),
            check i in n => (x.now(i), alpha * x.at(i));
        scal_real: Vector, Complex, 2.0 * n, [x(n)],
            ours: engine.scal_real(real_factor(-1.0), x.as_vector_mut()),
            check i in n => (x.now(i), -x.at(i));
        axpy: Vector, All, 3.0 * n, [x(n), y(n)],
            ours: engine.axpy(alpha, x.as_vector(), y.as_vector_mut()),
            clblast: "?axpy"(n, alpha, x, 0, 1, y, 0, 1),
            check i in n => (y.now(i), alpha * x.at(i) + y.at(i));
        axpy_batched: Vector, All, 3.0 * n, [x(n + BATCH), y(n + BATCH)],
            ours: {
                let (each, [of_x, of_y]) = (VectorLayout::new(n.div_ceil(BATCH)), offsets(n));
                engine.axpy_batched(&[alpha; BATCH], (x, each, &of_x), (y, each, &of_y))
            },
            clblast: "?axpyBatched"(n.div_ceil(BATCH), &[alpha; BATCH], x, &offsets(n)[0], 1, y, &offsets(n)[1], 1, BATCH),
            check i in n => (y.now(i),
                alpha * x.at(offsets(n)[0][i / n.div_ceil(BATCH)] + i % n.div_ceil(BATCH)) + y.at(i));
        had: Vector, All, 4.0 * n, [x(n), y(n), z(n)],
            ours: engine.had(alpha, x.as_vector(), y.as_vector(), beta, z.as_vector_mut()),
            clblast: "?had"(n, alpha, x, 0, 1, y, 0, 1, beta, z, 0, 1),
            check i in n => (z.now(i), alpha * x.at(i) * y.at(i) + beta * z.at(i));
        dot: Vector, Real, 2.0 * n, [x(n).over(n >> 12), y(n), dot(1)],
            ours: engine.dot(x.as_vector(), y.as_vector(), dot.scalar_mut(0)?),
            clblast: "?dot"(n, dot, 0, x, 0, 1, y, 0, 1),
            check i in 1 => (dot.now(0), long_total(n, |j| x.at(j) * y.at(j)));
        dotu: Vector, Complex, 2.0 * n, [x(n), y(n), dot(1)],
            ours: engine.dot(x.as_vector(), y.as_vector(), dot.scalar_mut(0)?),
            clblast: "?dotu"(n, dot, 0, x, 0, 1, y, 0, 1),
            check i in 1 => (dot.now(0), long_total(n, |j| x.at(j) * y.at(j)));
        dotc: Vector, Complex, 2.0 * n, [x(n), y(n), dot(1)],
            ours: engine.dot(x.as_vector().conj(), y.as_vector(), dot.scalar_mut(0)?),
            clblast: "?dotc"(n, dot, 0, x, 0, 1, y, 0, 1),
            check i in 1 => (dot.now(0), long_total(n, |j| x.at(j).conj() * y.at(j)));
        nrm2: Vector, All, n, [x(n)],
            ours: engine.nrm2(x.as_vector(), real.scalar_mut(0)?),
            clblast: "*nrm2"(n, real, 0, x, 0, 1),
            check i in 1 => (real * real, long_total(n, |j| x.at(j).conj() * x.at(j)));
        asum: Vector, All, n, [x(n).over(n >> 14)],
            ours: engine.asum(x.as_vector(), real.scalar_mut(0)?),
            clblast: "*asum"(n, real, 0, x, 0, 1),
            check i in 1 => (real, long_total(n, |j| x.at(j).abs().into()));
        sum: Vector, All, n, [x(n).over(n >> 14), sum(1)],
            ours: engine.sum_vector(x.as_vector(), sum.scalar_mut(0)?),
            clblast: "*sum"(n, sum, 0, x, 0, 1),
            check i in 1 => (sum.now(0), long_total(n, |j| x.at(j)));
        iamax: Vector, All, n, [x(n)],
            ours: engine.iamax(x.as_vector(), index.scalar_mut(0)?),
            clblast: "i?amax"(n, index, 0, x, 0, 1),
            check i in 1 => search(x, n, index, Number::abs);
        iamin: Vector, All, n, [x(n)],
            ours: engine.iamin(x.as_vector(), index.scalar_mut(0)?),
            clblast: "i?amin"(n, index, 0, x, 0, 1),
            check i in 1 => search(x, n, index, |value| -value.abs());
        imax: Vector, All, n, [x(n)],
            ours: engine.imax(x.as_vector(), index.scalar_mut(0)?),
            clblast: "i?max"(n, index, 0, x, 0, 1),
            check i in 1 => search(x, n, index, signed::<T>);
        imin: Vector, All, n, [x(n)],
            ours: engine.imin(x.as_vector(), index.scalar_mut(0)?),
            clblast: "i?min"(n, index, 0, x, 0, 1),
            check i in 1 => search(x, n, index, |value| -signed::<T>(value));
        rot: Vector, All, 4.0 * n, [x(n), y(n)],
            ours: engine.rot(real_factor(0.6), real_factor(0.8), x.as_vector_mut(), y.as_vector_mut()),
            check i in n => (x.now(i) + y.now(i), x.at(i) * 0.6 + y.at(i) * 0.8 + y.at(i) * 0.6 + x.at(i) * -0.8);
        rotg: Scalar, All, 6.0, [all(3)],
            ours: {
                let [a, b, s] = all.scalars_mut([0, 1, 2])?;
                engine.rotg(a, b, real.scalar_mut(0)?, s)
            },
            check i in 2 => (real * all.at(i) + [all.now(2), -all.now(2).conj()][i] * all.at(1 - i), [all.now(0), 0.0.into()][i]);
        omatcopy: Matrix, All, 2.0 * n * n, [a(n * n), b(n * n)],
            ours: engine.omatcopy(beta, a.view(Layout::row_major(n, n))?, b.view_mut(Layout::row_major(n, n))?),
            clblast: "?omatcopy"(Code::ROW_MAJOR, Code::NO, n, n, beta, a, 0, n, b, 0, n),
            check i in n * n => (b.now(i), beta * a.at(i));
        transpose: Matrix, All, 2.0 * n * n, [a(n * n), b(n * n)],
            ours: engine.transpose(a.view(Layout::row_major(n, n))?, b.view_mut(Layout::row_major(n, n))?),
            clblast: "?omatcopy"(Code::ROW_MAJOR, Code::YES, n, n, ByValue(narrow::<T>(1.0.into())), a, 0, n, b, 0, n),
            check i in n * n => (b.now(i), a.at(i % n * n + i / n));
    }
}

pub fn real_routines<T: Element>() -> Vec<Routine<T>> {
    routines! {
        |engine, n, alpha, beta, real, index|
        rotm: Vector, Real, 4.0 * n, [h(5).with([-1.0, 0.6, -0.8, 0.8, 0.6].into_iter().enumerate()), x(n), y(n)],
            ours: engine.rotm(h.as_vector(), x.as_vector_mut(), y.as_vector_mut()),
            check i in n => (x.now(i) + y.now(i),
                h.at(1) * x.at(i) + h.at(3) * y.at(i) + h.at(2) * x.at(i) + h.at(4) * y.at(i));
        rotmg: Scalar, Real, 10.0, [all(4).with([2.0, 1.0, 2.0, 1.0].into_iter().enumerate()), h(5)],
            ours: {
                let [d1, d2, x1, y1] = all.scalars_mut([0, 1, 2, 3])?;
                engine.rotmg(d1, d2, x1, y1, h.as_vector_mut())
            },
            check i in 2 => (all.at(2 + i) + h.now(3 - i) * all.at(3 - i), [all.now(2), 0.0.into()][i]);
    }
}
