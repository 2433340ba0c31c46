//! Pooling.

use anycl_core::ElementType::I64;
use anycl_core::Result;
use anycl_graph::Array;

use super::indexing::positions;
use super::reduction::norm;
use super::window::{PADDING, Window, setting};
use crate::call::{Call, missing};
use crate::copy;
use crate::numbers::{largest, load, mean, scalar, tabulate};
use crate::operator::Kernel::{Many, One};
use crate::operator::{Operator, op};
use crate::shape::{self, coordinates_backwards, product};
use crate::stretch::Lowered;

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("MaxPool", 1, "auto_pad ceil_mode dilations kernel_shape pads strides storage_order",
        Many(max_pool)).rten(|c| Ok(lower(c)?.map(Lowered::needs_finite))),
    op("AveragePool", 1, "auto_pad ceil_mode dilations kernel_shape pads strides count_include_pad",
        One(|c| pool(c, &mean))).rten(lower),
    op("LpPool", 1, "auto_pad ceil_mode dilations kernel_shape pads strides p", One(|c| {
        let p = c.positive("p", Some(2))? as f64;
        pool(c, &|values| norm(values, p))
    })),
    op("MaxUnpool", 3, "kernel_shape pads strides", One(max_unpool)),
];

fn kernel(call: Call) -> Result<Vec<usize>> {
    call.node
        .ints("kernel_shape")?
        .ok_or_else(|| missing("kernel_shape"))?;
    setting(call, "kernel_shape", call.at_least(0, 3)?.len() - 2, 1)
}

/// The window, and the output's shape.
fn window(call: Call) -> Result<(Window, Vec<usize>)> {
    let (outer, image) = call.at_least(0, 3)?.split_at(2);
    let window = Window::new(call, image, &kernel(call)?)?;
    let shape = [outer, &window.stops].concat();
    Ok((window, shape))
}

/// Turns the values under the window, and their offsets in the input, into one element.
type Pool<'a> = &'a dyn Fn(&[f64], &[usize]) -> f64;

fn pool_into(call: Call, element: anycl_core::ElementType, each: Pool) -> Result<Array> {
    let ((window, shape), x) = (window(call)?, load::<f64>(call.array(0)?)?);
    let (stops, plane) = (product(&window.stops), product(&window.image));
    let (taps, counts_padding) = (
        window.taps(0..stops)?,
        call.flag("count_include_pad", false)?,
    );
    let (mut values, mut offsets) = (Vec::new(), Vec::new());
    tabulate(element, &shape, &mut |at| {
        values.clear();
        offsets.clear();
        let start = at / stops * plane;
        for &tap in taps[at % stops..].iter().step_by(stops) {
            if tap < plane {
                values.push(x[start + tap]);
                offsets.push(start + tap);
            } else if tap == PADDING && counts_padding {
                values.push(0.0);
            }
        }
        each(&values, &offsets)
    })
}

fn pool(call: Call, each: &dyn Fn(&[f64]) -> f64) -> Result<Array> {
    pool_into(call, call.floats(0)?.element_type(), &|values, _| {
        each(values)
    })
}

fn max_pool(call: Call) -> Result<Vec<Array>> {
    let element = call.element(0)?;
    ensure!(
        element.is_float() || element.bytes() == 1,
        "it does not take {element}"
    );
    let mut outputs = vec![pool_into(call, element, &|values, _| largest(values))?];
    if call.wants_from(1) {
        let (image, by_columns) = (&call.shape(0)?[2..], call.flag("storage_order", false)?);
        outputs.push(pool_into(call, I64, &|values, offsets| {
            let top = largest(values);
            match values
                .iter()
                .position(|&x| x == top || x.is_nan())
                .map(|at| offsets[at])
            {
                None => -1.0,
                Some(at) if by_columns => {
                    let axes = coordinates_backwards(image, at).zip(image.iter().rev());
                    axes.fold(at / product(image), |offset, (at, size)| offset * size + at) as f64
                }
                Some(at) => at as f64,
            }
        })?);
    }
    Ok(outputs)
}

fn lower(call: Call) -> Result<Option<Lowered>> {
    let (mut window, shape) = window(call)?;
    let (mut lowered, mut suits) = (Lowered::new(call, &shape)?, true);
    let counts_padding = call.flag("count_include_pad", false)?;
    if counts_padding {
        lowered = lowered.int("count_include_pad", 1);
    }
    // More padding takes the place of `ceil_mode`, unless an average would count it.
    for axis in 0..window.image.len() {
        let padded = window.before[axis] + window.image[axis];
        let after = window
            .reach(axis, window.stops[axis])
            .saturating_sub(padded);
        suits &= window.dilations[axis] == 1 && !(counts_padding && after > window.after[axis]);
        window.after[axis] = after;
    }
    Ok(window.lower(lowered).filter(|_| suits))
}

fn max_unpool(call: Call) -> Result<Array> {
    let (x, (outer, stops)) = (call.floats(0)?, call.at_least(0, 3)?.split_at(2));
    call.expect(1, x.shape())?;
    let shape = match call.list("", 2)? {
        Some(given) => shape::sizes(&given)?,
        None => [
            outer,
            &Window::transposed(call, stops, &kernel(call)?)?.image,
        ]
        .concat(),
    };
    let zeros = copy::expand(&scalar(x.element_type(), 0.0)?, &shape)?;
    copy::place(&zeros, x, 1, &positions(call.array(1)?, zeros.len())?)
}
