//! Fourier transforms and their windows.
//!
//! `rten` has the transforms only in `f32`, which is too coarse for ONNX's tests.

use std::f64::consts::TAU;

use anycl_core::ElementType::{F32, F64};
use anycl_core::{Complex64, Result};
use anycl_graph::Array;

use super::elementwise::combine;
use super::layout::pad_axis;
use crate::call::{Call, missing};
use crate::numbers::{Fold, Lanes, cast, load, store, tabulate};
use crate::operator::Kernel::One;
use crate::operator::{Operator, op};
use crate::{copy, shape};

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("DFT", 3, "axis inverse onesided", One(dft)),
    op("STFT", 4, "onesided", One(stft)),
    op("HannWindow", 1, "output_datatype periodic", One(|c| window(c, [0.5, 0.5, 0.0]))),
    op("BlackmanWindow", 1, "output_datatype periodic", One(|c| window(c, [0.42, 0.5, 0.08]))),
    op("HammingWindow", 1, "output_datatype periodic alpha beta", One(|c| match c.node.opset {
        ..29 => window(c, [25.0 / 46.0, 21.0 / 46.0, 0.0]),
        _ => window(c, [c.real("alpha", 0.54)?, c.real("beta", 0.46)?, 0.0]),
    })),
];

/// An input of one positive integer, or else the default.
fn length(call: Call, at: usize, default: Option<usize>) -> Result<usize> {
    let given = call.integer(at)?.or(default.map(|it| it as i64));
    let given = given.ok_or_else(|| missing("a length"))?;
    ensure!(given > 0, "{given} cannot be a length");
    shape::count(&[shape::size(given)?])
}

/// Cooley and Tukey's transform of every `step`th element of `x`. `roots` are those of unity for
/// the whole of `x`.
fn fft(x: &[Complex64], step: usize, roots: &[Complex64], y: &mut [Complex64]) {
    let len = y.len();
    if len == 1 {
        return y[0] = x[0];
    }
    let radix = (2..=len.isqrt())
        .find(|&it| len.is_multiple_of(it))
        .unwrap_or(len);
    let part = len / radix;
    for (at, y) in y.chunks_mut(part).enumerate() {
        fft(&x[at * step..], step * radix, roots, y);
    }
    let mut column = Vec::new();
    for first in 0..part {
        column.clear();
        column.extend(y[first..].iter().step_by(part).copied());
        for at in (first..len).step_by(part) {
            let terms = column.iter().enumerate();
            y[at] = terms
                .map(|(row, term)| term * roots[row * at % len * step])
                .sum();
        }
    }
}

/// Transforms an axis of `x` at this length. The last axis has the parts of each number.
fn transform(x: &Array, axis: usize, len: usize, inverse: bool, onesided: bool) -> Result<Array> {
    let last = x.shape().len() - 1;
    let parts = x.shape()[last];
    ensure!(
        axis < last && (1..=2).contains(&parts),
        "{x:?} has no signal on axis {axis}"
    );
    ensure!(
        !onesided || inverse || parts == 1,
        "a complex signal has two sides"
    );
    let x = pad_axis(
        x,
        axis,
        [0, len as i64 - x.shape()[axis] as i64],
        "constant",
        None,
    )?;
    let lanes = Lanes::new(
        &pad_axis(&x, last, [0, 2 - parts as i64], "constant", None)?,
        &[axis, last],
    )?;
    let (turn, scale) = if inverse {
        (TAU, (len as f64).recip())
    } else {
        (-TAU, 1.0)
    };
    let mut roots = shape::reserve(&[len])?;
    roots.extend((0..len).map(|at| Complex64::cis(turn * at as f64 / len as f64)));
    let (mut values, mut signal) = (load::<f64>(&lanes.array)?, roots.clone());
    for lane in values.chunks_mut(2 * len) {
        let lane: &mut [Complex64] = bytemuck::cast_slice_mut(lane);
        for (at, value) in signal.iter_mut().enumerate() {
            let is_mirrored = inverse && onesided && at > len / 2;
            *value = scale
                * if is_mirrored {
                    lane[len - at].conj()
                } else {
                    lane[at]
                };
        }
        fft(&signal, 1, &roots, lane);
    }
    let y = lanes.restore(&store(x.element_type(), lanes.array.shape(), &values)?)?;
    match (onesided, inverse) {
        (true, true) => copy::narrow(&y, last, 0, 1),
        (true, false) => copy::narrow(&y, axis, 0, len / 2 + 1),
        (false, _) => Ok(y),
    }
}

fn dft(call: Call) -> Result<Array> {
    let default = if call.node.opset < 20 {
        call.int("axis", 1)?
    } else {
        -2
    };
    let axis = shape::axis(call.integer(2)?.unwrap_or(default), call.shape(0)?.len())?;
    let (inverse, onesided) = (call.flag("inverse", false)?, call.flag("onesided", false)?);
    let size = call.shape(0)?[axis];
    let default = if inverse && onesided {
        2 * size.saturating_sub(1)
    } else {
        size
    };
    transform(
        call.floats(0)?,
        axis,
        length(call, 1, Some(default))?,
        inverse,
        onesided,
    )
}

fn stft(call: Call) -> Result<Array> {
    let (x, signal) = (call.floats(0)?, call.at_least(0, 2)?);
    let (batch, size, parts) = (signal[0], signal[1], shape::product(&signal[2..]));
    let len = length(call, 3, call.optional(2)?.map(Array::len).or(Some(size)))?;
    let step = length(call, 1, None)?;
    ensure!(len <= size, "a frame of {len} is longer than the signal");
    call.expect(2, &[len])?;
    let strides = [size * parts, step * parts, parts, 1].map(|it| it as isize);
    let frames = copy::strided(
        x,
        &[batch, (size - len) / step + 1, len, parts],
        &strides,
        0,
    )?;
    let window = call.like_or(2, 0, 1.0)?;
    let frames = combine(
        F64,
        &frames,
        Fold::Mul,
        &window.reshape(&[window.len(), 1])?,
    )?;
    cast(
        &transform(&frames, 2, len, false, call.flag("onesided", true)?)?,
        x.element_type(),
    )
}

/// A window that is a sum of cosines with these weights, in alternating signs.
fn window(call: Call, [a, b, c]: [f64; 3]) -> Result<Array> {
    let len = length(call, 0, None)?;
    let period = (len - usize::from(!call.flag("periodic", true)?)) as f64;
    tabulate(
        call.data_type("output_datatype")?.unwrap_or(F32),
        &[len],
        &mut |at| {
            let angle = TAU * at as f64 / period;
            a - b * angle.cos() + c * (2.0 * angle).cos()
        },
    )
}
