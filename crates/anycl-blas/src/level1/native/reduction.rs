//! Reductions, in a tree that depends on the length alone.

use std::ops::Range;

use anycl_core::{Complex64, Element, Field, Result, VectorRef, with_field};
use anycl_kernels::level1::{Reduction, ReductionKernel};

use super::vector::{CHUNK, Host, mul, split};

/// Sums that are kept apart, so that an addition need not wait for the one before.
const LANES: usize = 4;
/// Blue's method: numbers beyond 2^±400 are scaled by 2^∓600, and their squares summed apart.
const LIMIT: f64 = f64::from_bits((1023 + 400) << 52);
const SCALE: f64 = f64::from_bits((1023 + 600) << 52);

/// # Safety
/// The lengths must agree. The result must be one element of the type that the routine writes, and
/// the caller's to write.
pub unsafe fn reduce(job: &(Reduction, i32, [VectorRef<'_>; 2], VectorRef<'_>)) -> Result<()> {
    let (routine, flags, inputs, result) = *job;
    // SAFETY: as the caller promises, and this is the inputs' type.
    with_field!(inputs[0].element, T => unsafe { typed::<T>(routine, flags, &inputs, result) });
    Ok(())
}

/// # Safety
/// As for [`reduce`], with inputs of `T`.
unsafe fn typed<T: Field>(
    routine: Reduction,
    flags: i32,
    inputs: &[VectorRef<'_>],
    result: VectorRef<'_>,
) {
    let len = inputs[0].layout.len;
    let [x, y] = [0, inputs.len() - 1].map(|at| Host::<T>::of(&inputs[at]));
    let (whole, real) = (Host::<T>::of(&result), Host::<T::Magnitude>::of(&result));
    let parts = |value: Complex64| [value.re, value.im, 0.0];
    let complex = |[re, im, _]: [f64; 3]| Complex64::new(re, im);
    // SAFETY: as the caller promises. Each arm writes the type of its routine's result.
    unsafe {
        match routine {
            Reduction::Dot => whole.set(
                0,
                complex(sum(len, |at| parts(mul::<T>(x.get(at), y.get(at))))),
            ),
            Reduction::Sum => whole.set(0, complex(sum(len, |at| parts(x.get(at))))),
            Reduction::Asum => real.set(0, complex(sum(len, |at| [x.get(at).l1_norm(), 0.0, 0.0]))),
            Reduction::Nrm2 => real.set(0, norm(sum(len, |at| squares::<T>(x.get(at)))).into()),
            Reduction::Search => {
                let from_one = len > 0 && flags & ReductionKernel::FROM_ONE != 0;
                let index = search(len, |at| key::<T>(x.get(at), flags)) as u32;
                *result.host::<u32>().add(result.layout.offset) = index + u32::from(from_one);
            }
        }
    }
}

#[inline]
fn add(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2]]
}

fn sum(len: usize, term: impl Fn(usize) -> [f64; 3] + Sync) -> [f64; 3] {
    let leaf = |range: Range<usize>| {
        let mut lanes = [[0.0; 3]; LANES];
        let rest = range.end - range.len() % LANES;
        for start in (range.start..rest).step_by(LANES) {
            for (at, lane) in lanes.iter_mut().enumerate() {
                *lane = add(*lane, term(start + at));
            }
        }
        (lanes.into_iter().chain((rest..range.end).map(&term))).fold([0.0; 3], add)
    };
    split(0..len, CHUNK, &leaf, add)
}

/// What an element adds to the sums of small, medium and large squares. A NaN counts as medium.
#[inline]
fn squares<T: Field>(value: Complex64) -> [f64; 3] {
    let square = |part: f64| match part.abs() {
        size if size < 1.0 / LIMIT => [(size * SCALE).powi(2), 0.0, 0.0],
        size if size > LIMIT => [0.0, 0.0, (size / SCALE).powi(2)],
        size => [0.0, size * size, 0.0],
    };
    match T::TYPE.is_complex() {
        true => add(square(value.re), square(value.im)),
        false => square(value.re),
    }
}

fn norm([small, medium, large]: [f64; 3]) -> f64 {
    if large != 0.0 {
        (large + medium / SCALE / SCALE).sqrt() * SCALE
    } else if medium != 0.0 {
        (medium + small / SCALE / SCALE).sqrt()
    } else {
        small.sqrt() / SCALE
    }
}

/// It is rounded as a kernel would round it, so that the same elements tie.
#[inline]
fn key<T: Field>(value: Complex64, flags: i32) -> f64 {
    let key = match T::TYPE.is_complex() || flags & ReductionKernel::ABSOLUTE != 0 {
        true => T::RealFactor::from_f64(value.l1_norm()).to_f64(),
        false => value.re,
    };
    if flags & ReductionKernel::LEAST != 0 {
        -key
    } else {
        key
    }
}

/// As in reference BLAS, nothing is greater than a NaN that comes first, and no other NaN counts.
fn search(len: usize, key: impl Fn(usize) -> f64 + Sync) -> usize {
    if len == 0 || key(0).is_nan() {
        return 0;
    }
    let first_greatest = |a: (f64, usize), b: (f64, usize)| if b.0 > a.0 { b } else { a };
    let leaf = |range: Range<usize>| {
        (range.map(|at| (key(at), at))).fold((f64::NEG_INFINITY, 0), first_greatest)
    };
    split(0..len, CHUNK, &leaf, first_greatest).1
}
