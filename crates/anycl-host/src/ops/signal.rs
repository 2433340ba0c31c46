//! Fourier transforms, which `rten` computes, and their windows.

use std::f64::consts::TAU;

use anycl_core::ElementType::F32;
use anycl_core::Result;
use anycl_graph::Array;

use crate::call::{Call, missing};
use crate::numbers::tabulate;
use crate::operator::Kernel::{Many, One};
use crate::operator::{Operator, op};
use crate::shape;
use crate::stretch::Lowered;

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("DFT", 3, "axis inverse onesided", Many(dft)),
    op("STFT", 4, "onesided", Many(stft)),
    op("HannWindow", 1, "output_datatype periodic", One(|c| window(c, [0.5, 0.5, 0.0]))),
    op("BlackmanWindow", 1, "output_datatype periodic", One(|c| window(c, [0.42, 0.5, 0.08]))),
    op("HammingWindow", 1, "output_datatype periodic alpha beta", One(|c| match c.node.opset {
        ..29 => window(c, [25.0 / 46.0, 21.0 / 46.0, 0.0]),
        _ => window(c, [c.real("alpha", 0.54)?, c.real("beta", 0.46)?, 0.0]),
    })),
];

/// An input of one integer, which must be a size that `rten` can hold, or else the default.
fn length(call: Call, at: usize, default: Option<usize>) -> Result<usize> {
    let given = call.integer(at)?.or(default.map(|it| it as i64));
    let given = given.ok_or_else(|| missing("a length"))?;
    ensure!(
        (1..=i32::MAX.into()).contains(&given),
        "{given} cannot be a length"
    );
    Ok(given as usize)
}

fn integer(value: usize) -> Result<Array> {
    Array::new(&[], [value as i32])
}

fn dft(call: Call) -> Result<Vec<Array>> {
    let mut shape = call.at_least(0, 2)?.to_vec();
    let default = if call.node.opset < 20 {
        call.int("axis", 1)?
    } else {
        -2
    };
    let axis = shape::axis(call.integer(2)?.unwrap_or(default), shape.len())?;
    let (inverse, onesided) = (call.flag("inverse", false)?, call.flag("onesided", false)?);
    let gives_real = inverse && onesided;
    let default = if gives_real {
        2 * shape[axis].saturating_sub(1)
    } else {
        shape[axis]
    };
    let len = length(call, 1, Some(default))?;
    shape[axis] = if onesided && !inverse {
        len / 2 + 1
    } else {
        len
    };
    shape.pop();
    shape.push(if gives_real { 1 } else { 2 });
    let lowered = Lowered::new(call, &shape)?
        .int("inverse", inverse)
        .int("onesided", onesided);
    lowered
        .input(1, integer(len)?)
        .input(2, integer(axis)?)
        .checked(call)?
        .run(call)
}

fn stft(call: Call) -> Result<Vec<Array>> {
    let (signal, onesided) = (call.at_least(0, 2)?, call.flag("onesided", true)?);
    let window = call.optional(2)?.map(Array::len);
    let (step, len) = (length(call, 1, None)?, length(call, 3, window)?);
    ensure!(
        len <= signal[1],
        "a frame of {len} is longer than the signal"
    );
    call.expect(2, &[len])?;
    let shape = [
        signal[0],
        (signal[1] - len) / step + 1,
        if onesided { len / 2 + 1 } else { len },
        2,
    ];
    let lowered = Lowered::new(call, &shape)?.int("onesided", onesided);
    lowered
        .input(1, integer(step)?)
        .input(3, integer(len)?)
        .checked(call)?
        .run(call)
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
