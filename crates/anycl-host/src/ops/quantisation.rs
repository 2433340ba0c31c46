//! Quantised operators.

use anycl_core::ElementType::{self, F32, F64, I8, I32, U8};
use anycl_core::Result;
use anycl_graph::Array;

use super::convolution::{CONV, SETTINGS};
use super::elementwise::combine;
use super::product::{matmul, product_shape};
use crate::call::Call;
use crate::numbers::{Fold, cast, load, map, mean, reduce, scalar};
use crate::operator::Kernel::{Many, One};
use crate::operator::{Operator, op};
use crate::shape::{self, product};
use crate::stretch::Lowered;
use crate::{copy, unsupported};

const MATMUL_INTEGER: Operator = op("MatMulInteger", 4, "", One(matmul_integer)).rten(lower_matmul);

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("QuantizeLinear", 3, "axis block_size output_dtype precision saturate", One(quantize_linear)),
    op("DequantizeLinear", 3, "axis block_size output_dtype", One(dequantize_linear)),
    op("DynamicQuantizeLinear", 1, "", Many(dynamic_quantize)),
    MATMUL_INTEGER,
    op("ConvInteger", 4, SETTINGS, One(|c| conv_integer(c, [0, 1, 2, 3]))),
    op("QLinearMatMul", 8, "", One(qlinear_matmul)),
    op("QLinearConv", 9, SETTINGS, One(qlinear_conv)),
    // ONNX Runtime's quantiser writes these beside the two above.
    op("com.microsoft.QLinearAdd", 8, "", One(|c| qlinear_binary(c, Fold::Add))),
    op("com.microsoft.QLinearMul", 8, "", One(|c| qlinear_binary(c, Fold::Mul))),
    op("com.microsoft.QLinearGlobalAveragePool", 5, "channels_last", One(qlinear_average)),
];

/// Rounds `x / scale + zero` to the type of `zero`. The quotient is first rounded to `precision`.
fn quantize(x: &Array, scale: &Array, zero: &Array, precision: ElementType) -> Result<Array> {
    let element = zero.element_type();
    ensure!(!element.is_float(), "it cannot quantise to {element}");
    let quotient = map(precision, [x, scale], |[x, scale]: [f64; 2]| x / scale)?;
    // Adding this leaves no bits for a fraction, so it rounds to even without a call.
    let large = 1.5 * 2f64.powi(52);
    map(element, [&quotient, zero], |[x, zero]: [f64; 2]| {
        x + large - large + zero
    })
}

fn dequantize(x: &Array, scale: &Array, zero: &Array, element: ElementType) -> Result<Array> {
    map(element, [x, scale, zero], |[x, scale, zero]: [f64; 3]| {
        (x - zero) * scale
    })
}

/// A scale or a zero point, in a shape that broadcasts to that of the first input.
fn spread(call: Call, values: &Array) -> Result<Array> {
    let (shape, block) = (call.shape(0)?, shape::size(call.int("block_size", 0)?)?);
    if values.len() == 1 {
        return values.reshape(&[]);
    }
    let axis = call.axis(1)?;
    let wanted = match block {
        0 => vec![shape[axis]],
        _ => shape::resized(shape, axis, shape[axis].div_ceil(block)),
    };
    ensure!(
        values.shape() == wanted,
        "its scale or zero point is {values:?}, not {wanted:?}"
    );
    match block {
        0 => leading(values, shape.len() - axis),
        _ => copy::take(
            values,
            axis,
            &Vec::from_iter((0..shape[axis]).map(|at| at / block)),
            None,
        ),
    }
}

/// A vector as the first of this many axes.
fn leading(values: &Array, rank: usize) -> Result<Array> {
    values.reshape(&shape::resized(&vec![1; rank], 0, values.len()))
}

fn quantize_linear(call: Call) -> Result<Array> {
    let zero = match call.optional(2)? {
        Some(zero) => spread(call, zero)?,
        None => scalar(call.data_type("output_dtype")?.unwrap_or(U8), 0.0)?,
    };
    let scale = spread(call, call.array(1)?)?;
    let precision = call.data_type("precision")?.unwrap_or(scale.element_type());
    quantize(
        call.array(0)?,
        &scale,
        &zero,
        if precision.is_float() { precision } else { F64 },
    )
}

fn dequantize_linear(call: Call) -> Result<Array> {
    let (scale, zero) = (
        spread(call, call.floats(1)?)?,
        spread(call, &call.like_or(2, 0, 0.0)?)?,
    );
    let element = call
        .data_type("output_dtype")?
        .unwrap_or(scale.element_type());
    dequantize(call.array(0)?, &scale, &zero, element)
}

fn dynamic_quantize(call: Call) -> Result<Vec<Array>> {
    let x = call.array(0)?;
    let widen = |(low, high): (f32, f32), &x: &f32| (low.min(x), high.max(x));
    let (low, high) = x.values()?.iter().fold((0.0, 0.0), widen);
    let step = if low == high {
        1.0
    } else {
        (high - low) / 255.0
    };
    let zero = scalar(U8, (-low / step).round_ties_even().into())?;
    let scale = scalar(F32, step.into())?;
    Ok(vec![quantize(x, &scale, &zero, F32)?, scale, zero])
}

/// An input of 8-bit integers, and its zero point.
fn with_zero(call: Call, at: usize, zero: usize) -> Result<[Array; 2]> {
    let (x, element) = (call.array(at)?, call.element(at)?);
    ensure!(
        matches!(element, I8 | U8),
        "input {at} holds {element}, not 8-bit integers"
    );
    Ok([x.clone(), call.like_or(zero, at, 0.0)?])
}

/// The distance of each element from its zero point.
fn centred(x: &Array, zero: &Array, element: ElementType) -> Result<Array> {
    shape::fits(zero.shape(), x.shape())?;
    map(element, [x, zero], |[x, zero]: [f64; 2]| x - zero)
}

/// A scale or a zero point for the left factor of a product, where a vector goes with the rows.
fn by_rows(values: &Array) -> Result<Array> {
    match values.shape() {
        [1] => values.reshape(&[]),
        [_] => leading(values, 2),
        _ => Ok(values.clone()),
    }
}

/// Without VNNI, x86 adds pairs of 8-bit products in 16 bits, where they saturate. So `rten` gets
/// only factors of which one has seven bits.
fn lower_matmul(call: Call) -> Result<Option<Lowered>> {
    let shape = product_shape(call.at_least(0, 2)?, call.at_least(1, 2)?)?;
    let ([a, a_zero], [b, b_zero]) = (with_zero(call, 0, 2)?, with_zero(call, 1, 3)?);
    let most = |x: &Array, shift| {
        x.bytes()
            .iter()
            .fold(0, |top, it| it.wrapping_add(shift).max(top))
    };
    let suits = (a.element_type(), b.element_type(), a_zero.len()) == (U8, I8, 1)
        && (b_zero.len() == 1 || b_zero.shape() == &shape[shape.len() - 1..])
        && (most(&a, 0) <= 128 || most(&b, 64) < 128);
    Ok(suits.then_some(Lowered::new(call, &shape)?.floats(0..0).gives(I32)))
}

fn matmul_integer(call: Call) -> Result<Array> {
    let ([a, a_zero], [b, b_zero]) = (with_zero(call, 0, 2)?, with_zero(call, 1, 3)?);
    // Flipping the top bit of the values and their zero point changes the type, and nothing else.
    let convert = |x: &Array, to: ElementType, each: &dyn Fn(u8) -> u8| {
        let flip = if x.element_type() == to { 0 } else { 128 };
        Array::from_bytes(
            to,
            x.shape(),
            Vec::from_iter(x.bytes().iter().map(|it| each(it ^ flip))),
        )
    };
    let is_ready =
        (a.element_type(), b.element_type()) == (U8, I8) && a.bytes().iter().all(|&it| it <= 128);
    if is_ready {
        // `rten` has had its chance, so this is small, or has zero points that it cannot take.
        return matmul(
            &centred(&a, &by_rows(&a_zero)?, I32)?,
            &centred(&b, &b_zero, I32)?,
        );
    }
    let signed = |x: Array| {
        if x.element_type() == I8 {
            Ok(x)
        } else {
            convert(&x, I8, &|it| it)
        }
    };
    let (b, b_zero) = (signed(b)?, signed(b_zero)?);
    let part = |half: &dyn Fn(u8) -> u8| {
        let (a, a_zero) = (convert(&a, U8, half)?, convert(&a_zero, U8, half)?);
        MATMUL_INTEGER.apply(&[&a, &b, &a_zero, &b_zero], &[])
    };
    combine(
        I32,
        &part(&|it| it / 2)?,
        Fold::Add,
        &part(&|it| it - it / 2)?,
    )
}

/// Takes the places among the inputs of the image, the weights and their zero points.
///
/// Sums of integers are exact in `f32` up to 2²⁴. If they could be larger, the image is convolved
/// one hexadecimal digit at a time, or else in integers.
fn conv_integer(call: Call, [x, w, x_zero, w_zero]: [usize; 4]) -> Result<Array> {
    let (rank, depth) = (call.at_least(w, 3)?.len(), product(&call.shape(w)?[1..]));
    let ([x, x_zero], [w, w_zero]) = (with_zero(call, x, x_zero)?, with_zero(call, w, w_zero)?);
    let x = centred(&x, &x_zero.reshape(&[])?, F32)?;
    let w = centred(&w, &leading(&w_zero, rank)?, F32)?;
    let filters = load::<f64>(&w)?;
    let sums = filters
        .chunks(depth.max(1))
        .map(|it| it.iter().map(|w| w.abs()).sum());
    let room = 2f64.powi(24) / sums.fold(1.0, f64::max);
    let attributes = call.node.attributes.iter();
    let attributes = Vec::from_iter(attributes.map(|(name, it)| (&name[..], it.clone())));
    let conv = |x: &Array, w: &Array| CONV.apply(&[x, w], &attributes);
    if room >= 255.0 {
        cast(&conv(&x, &w)?, I32)
    } else if room >= 15.0 {
        let low = conv(&map(F32, [&x], |[x]: [f64; 1]| x % 16.0)?, &w)?;
        let high = conv(&map(F32, [&x], |[x]: [f64; 1]| (x / 16.0).trunc())?, &w)?;
        map(I32, [&high, &low], |[high, low]: [f64; 2]| {
            16.0 * high + low
        })
    } else {
        conv(&cast(&x, I32)?, &cast(&w, I32)?)
    }
}

/// Scales the sums of a QLinear product to its output, whose scale and zero point are inputs 6 and 7.
fn requantize(call: Call, sums: &Array, scales: [Array; 2]) -> Result<Array> {
    let each = |[a, b, y]: [f64; 3]| f64::from((a * b) as f32) / y;
    let factor = map(F32, [&scales[0], &scales[1], &call.single(6)?], each)?;
    shape::fits(factor.shape(), sums.shape())?;
    let scaled = combine(F32, sums, Fold::Mul, &factor)?;
    quantize(&scaled, &scalar(F32, 1.0)?, &call.single(7)?, F32)
}

fn qlinear_matmul(call: Call) -> Result<Array> {
    let inputs = [
        call.array(0)?,
        call.array(3)?,
        call.array(2)?,
        call.array(5)?,
    ];
    let scales = [by_rows(call.floats(1)?)?, call.floats(4)?.clone()];
    requantize(call, &MATMUL_INTEGER.apply(&inputs, &[])?, scales)
}

fn qlinear_conv(call: Call) -> Result<Array> {
    let mut sums = conv_integer(call, [0, 3, 2, 5])?;
    let rank = sums.shape().len() - 1;
    call.expect(8, &sums.shape()[1..2])?;
    if let Some(bias) = call.optional(8)? {
        sums = combine(I32, &sums, Fold::Add, &leading(bias, rank)?)?;
    }
    requantize(
        call,
        &sums,
        [call.single(1)?, leading(call.floats(4)?, rank)?],
    )
}

/// The real values of an input that is followed by its scale and its zero point.
fn real(call: Call, at: usize) -> Result<Array> {
    let [x, zero] = with_zero(call, at, at + 2)?;
    dequantize(&x, &call.single(at + 1)?, &zero.reshape(&[])?, F32)
}

/// Quantises `y` by the scale at this input, and the zero point after it.
fn output(call: Call, y: &Array, at: usize) -> Result<Array> {
    quantize(
        y,
        &call.single(at)?,
        &call.like_or(at + 1, 0, 0.0)?.reshape(&[])?,
        F32,
    )
}

fn qlinear_binary(call: Call, how: Fold) -> Result<Array> {
    output(
        call,
        &combine(F32, &real(call, 0)?, how, &real(call, 3)?)?,
        6,
    )
}

fn qlinear_average(call: Call) -> Result<Array> {
    if call.flag("channels_last", false)? {
        return Err(unsupported("`channels_last`"));
    }
    let axes = Vec::from_iter(2..call.at_least(0, 3)?.len());
    output(call, &reduce(F32, &real(call, 0)?, &axes, &mean)?, 3)
}
