//! Convolution. What `rten` cannot do becomes a matrix product.

use anycl_core::{Result, cut};
use anycl_graph::Array;

use super::elementwise::combine;
use super::product::{matmul, swapped};
use super::window::Window;
use crate::call::Call;
use crate::copy;
use crate::numbers::{Fold, Wide, cast, load, store, widened};
use crate::operator::Kernel::One;
use crate::operator::{Operator, op};
use crate::shape::{self, product};
use crate::stretch::Lowered;

pub const SETTINGS: &str = "auto_pad dilations group kernel_shape pads strides";

pub const CONV: Operator = op("Conv", 3, SETTINGS, One(conv)).rten(lower);

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    CONV,
    op("ConvTranspose", 3, "auto_pad dilations group kernel_shape pads strides output_padding \
        output_shape", One(conv_transpose)).rten(lower),
    op("Col2Im", 3, "dilations pads strides", One(col2im)),
];

/// The window, the number of groups, and the output's shape.
fn geometry(call: Call) -> Result<(Window, usize, Vec<usize>)> {
    let (x, w) = (call.at_least(0, 3)?, call.at_least(1, 3)?);
    let (groups, is_transposed) = (call.positive("group", Some(1))?, call.node.op != "Conv");
    let (shared, each) = (w[0], w[1].saturating_mul(groups));
    let (inputs, outputs) = if is_transposed {
        (shared, each)
    } else {
        (each, shared)
    };
    ensure!(
        x[1] == inputs && shared % groups == 0,
        "weights of shape {w:?} in {groups} groups do not suit an input of shape {x:?}"
    );
    let stated = call.node.ints("kernel_shape")?;
    ensure!(
        stated.is_none_or(|stated| stated == shape::signed(&w[2..])),
        "`kernel_shape` is not that of the weights, {w:?}"
    );
    call.expect(2, &[outputs])?;
    let window = match is_transposed {
        true => Window::transposed(call, &x[2..], &w[2..])?,
        false => Window::new(call, &x[2..], &w[2..])?,
    };
    let image = if is_transposed {
        &window.image
    } else {
        &window.stops
    };
    let shape = [&[x[0], outputs], &image[..]].concat();
    shape::count(&shape)?;
    Ok((window, groups, shape))
}

fn lower(call: Call) -> Result<Option<Lowered>> {
    let (window, groups, shape) = geometry(call)?;
    let mut lowered = Lowered::new(call, &shape)?.int("group", groups as i64);
    if call.node.op != "Conv" {
        let extra = Vec::from_iter((0..window.image.len()).map(|axis| {
            let padded = window.before[axis] + window.image[axis] + window.after[axis];
            padded - window.reach(axis, window.stops[axis])
        }));
        lowered = lowered.ints("output_padding", &extra);
    }
    Ok(window.lower(lowered.ints("dilations", &window.dilations)))
}

/// The first two inputs, in the type in which they are summed.
fn factors(call: Call) -> Result<[Array; 2]> {
    let element = call.element(0)?.sum();
    Ok([
        cast(call.array(0)?, element)?,
        cast(call.like(1, 0)?, element)?,
    ])
}

/// Adds the bias, if any, to the sums, and gives them this shape.
fn biased(call: Call, sums: &Array, shape: &[usize]) -> Result<Array> {
    let bias = call.like_or(2, 0, 0.0)?;
    let sums = sums.reshape(&[shape[0], shape[1], product(&shape[2..])])?;
    combine(
        call.element(0)?,
        &sums,
        Fold::Add,
        &bias.reshape(&[bias.len(), 1])?,
    )?
    .reshape(shape)
}

fn conv(call: Call) -> Result<Array> {
    let ((window, groups, shape), [x, w]) = (geometry(call)?, factors(call)?);
    let (batch, depth, stops) = (shape[0], product(&w.shape()[1..]), product(&window.stops));
    let x = x.reshape(&[batch, x.shape()[1], product(&window.image)])?;
    let w = w.reshape(&[groups, shape[1] / groups, depth])?;
    // The patches repeat the input many times, so they are made for a part of the output at a time.
    let most = (1 << 22) / shape::count(&[batch, groups, depth])?.max(1) + 1;
    drop(shape::reserve::<f64>(&shape)?);
    let part = |stops: std::ops::Range<usize>| {
        let patches = copy::take(&x, 2, &window.taps(stops.clone())?, None)?;
        matmul(&w, &patches.reshape(&[batch, groups, depth, stops.len()])?)
    };
    let parts = cut(0..stops, most).map(part).collect::<Result<Vec<_>>>()?;
    biased(call, &copy::concat(&parts, -1)?, &shape)
}

fn conv_transpose(call: Call) -> Result<Array> {
    let ((window, groups, shape), [x, w]) = (geometry(call)?, factors(call)?);
    let depth = x.shape()[1] / groups;
    let x = x.reshape(&[shape[0], groups, depth, product(&window.stops)])?;
    let w = swapped(&w.reshape(&[groups, depth, product(&w.shape()[1..])])?)?;
    biased(call, &overlap(&matmul(&w, &x)?, &window, &shape)?, &shape)
}

/// Adds each element of the patches to the place in the image that its tap falls on.
fn overlap(patches: &Array, window: &Window, shape: &[usize]) -> Result<Array> {
    let (taps, plane) = (
        window.taps(0..product(&window.stops))?,
        product(&window.image),
    );
    widened!(patches.element_type(), W => {
        let (values, mut sums) = (load::<W>(patches)?, shape::filled(shape, W::default())?);
        for (sums, values) in sums.chunks_mut(plane.max(1)).zip(values.chunks(taps.len().max(1))) {
            for (&tap, &value) in taps.iter().zip(values).filter(|(tap, _)| **tap < plane) {
                sums[tap] = sums[tap].fold(Fold::Add, value);
            }
        }
        store(patches.element_type(), shape, &sums)
    })
}

fn col2im(call: Call) -> Result<Array> {
    let [batch, depth, _] = call.sizes(0)?;
    let image = shape::sizes(&call.array(1)?.integers()?)?;
    shape::count(&image)?;
    let window = Window::new(call, &image, &shape::sizes(&call.array(2)?.integers()?)?)?;
    let channels = depth / product(&window.kernel);
    call.expect(
        0,
        &[
            batch,
            channels * product(&window.kernel),
            product(&window.stops),
        ],
    )?;
    overlap(
        call.array(0)?,
        &window,
        &[&[batch, channels], &image[..]].concat(),
    )
}
