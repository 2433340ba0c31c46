//! Reductions and running totals.

use anycl_core::Result;
use anycl_graph::Array;

use crate::call::{Call, missing};
use crate::numbers::{self, Fold, Wide, along, largest, mean, widened};
use crate::operator::Kernel::One;
use crate::operator::{Operator, op};
use crate::shape;
use crate::stretch::{Lowered, Setting};

const SETTINGS: &str = "axes keepdims noop_with_empty_axes";

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    op("ReduceSum", 2, SETTINGS, One(|c| fold(c, Fold::Add))),
    op("ReduceProd", 2, SETTINGS, One(|c| fold(c, Fold::Mul))),
    op("ReduceMax", 2, SETTINGS, One(|c| fold(c, Fold::Max))),
    op("ReduceMin", 2, SETTINGS, One(|c| fold(c, Fold::Min))),
    op("ReduceMean", 2, SETTINGS, One(average)).rten(lower_mean),
    op("ReduceL1", 2, SETTINGS, One(|c| sum_of(c, f64::abs, i128::abs))),
    op("ReduceSumSquare", 2, SETTINGS, One(|c| sum_of(c, |x| x * x, |x| x.wrapping_mul(x)))),
    op("ReduceL2", 2, SETTINGS, One(|c| reduce(c, &|lane| norm(lane, 2.0)))),
    op("ReduceLogSum", 2, SETTINGS, One(|c| reduce(c, &|lane| lane.iter().sum::<f64>().ln()))),
    op("ReduceLogSumExp", 2, SETTINGS, One(|c| reduce(c, &log_sum_exp))),
    op("GlobalAveragePool", 1, "", One(average)).rten(lower_mean),
    op("GlobalMaxPool", 1, "", One(|c| fold(c, Fold::Max))),
    op("GlobalLpPool", 1, "p", One(|c| {
        let p = c.positive("p", Some(2))? as f64;
        reduce(c, &|lane| norm(lane, p))
    })),
    op("CumSum", 2, "exclusive reverse", One(|c| cumulate(c, Fold::Add))),
    op("CumProd", 2, "exclusive reverse", One(|c| cumulate(c, Fold::Mul))),
    op("LogCumSumExp", 1, "axis", One(|c| along(c.floats(0)?, &[c.axis(0)?], &|lane| {
        (1..lane.len()).for_each(|at| lane[at] = log_sum_exp(&lane[at - 1..=at]));
    }))),
];

pub fn norm(values: &[f64], p: f64) -> f64 {
    match p {
        2.0 => values.iter().fold(0.0, |sum, x| sum + x * x).sqrt(),
        _ => values
            .iter()
            .fold(0.0, |sum, x| sum + x.abs().powf(p))
            .powf(p.recip()),
    }
}

fn log_sum_exp(values: &[f64]) -> f64 {
    match largest(values) {
        top if top.is_finite() => top + values.iter().map(|x| (x - top).exp()).sum::<f64>().ln(),
        top => top,
    }
}

fn axes(call: Call) -> Result<Vec<usize>> {
    if call.node.op.starts_with("Global") {
        return Ok((2..call.at_least(0, 2)?.len()).collect());
    }
    match call.list("axes", 1)?.filter(|axes| !axes.is_empty()) {
        None if call.flag("noop_with_empty_axes", false)? => Ok(Vec::new()),
        axes => shape::axes(axes.as_deref(), call.shape(0)?.len()),
    }
}

/// Drops these axes from a reduction's result, unless the attribute `keepdims` keeps them.
pub fn dropped(call: Call, y: Array, axes: &[usize]) -> Result<Array> {
    if call.flag("keepdims", true)? {
        return Ok(y);
    }
    let kept = (0..y.shape().len()).filter(|axis| !axes.contains(axis));
    y.reshape(&Vec::from_iter(kept.map(|axis| y.shape()[axis])))
}

fn reduce<W: Wide>(call: Call, each: &dyn Fn(&[W]) -> W) -> Result<Array> {
    let (x, axes) = (call.array(0)?, axes(call)?);
    dropped(
        call,
        numbers::reduce(x.element_type(), x, &axes, each)?,
        &axes,
    )
}

fn fold(call: Call, how: Fold) -> Result<Array> {
    let element = call.element(0)?;
    widened!(element, W => reduce(call, &|lane: &[W]| {
        lane.iter().fold(W::identity(how, element), |all, &x| all.fold(how, x))
    }))
}

fn sum_of(call: Call, float: fn(f64) -> f64, integer: fn(i128) -> i128) -> Result<Array> {
    match call.element(0)?.is_float() {
        true => reduce(call, &|lane| {
            lane.iter().fold(0.0, |sum, &x| sum + float(x))
        }),
        false => reduce(call, &|lane| {
            lane.iter().map(|&x| integer(x)).fold(0, i128::wrapping_add)
        }),
    }
}

fn average(call: Call) -> Result<Array> {
    match call.element(0)?.is_float() {
        true => reduce(call, &mean),
        false => reduce(call, &|lane| {
            lane.iter().sum::<i128>() / lane.len().max(1) as i128
        }),
    }
}

/// `rten` merges a mean into a layer norm as if it kept its axes, so it gets no other kind.
fn lower_mean(call: Call) -> Result<Option<Lowered>> {
    let (mut shape, axes) = (call.shape(0)?.to_vec(), axes(call)?);
    let suits = call.flag("keepdims", true)? && !axes.is_empty();
    axes.iter().for_each(|&axis| shape[axis] = 1);
    let from_end = axes.iter().map(|&axis| axis as i64 - shape.len() as i64);
    let lowered = Lowered::new(call, &shape)?.becomes("ReduceMean", 1);
    Ok(suits.then(|| lowered.set("axes", Setting::Ints(from_end.collect()))))
}

fn cumulate(call: Call, how: Fold) -> Result<Array> {
    let (x, element) = (call.array(0)?, call.element(0)?);
    let axis = shape::axis(
        call.integer(1)?.ok_or_else(|| missing("axis"))?,
        x.shape().len(),
    )?;
    let (exclusive, reverse) = (call.flag("exclusive", false)?, call.flag("reverse", false)?);
    widened!(element, W => along(x, &[axis], &|lane: &mut [W]| {
        let mut total = W::identity(how, element);
        for step in 0..lane.len() {
            let at = if reverse { lane.len() - 1 - step } else { step };
            let next = total.fold(how, lane[at]);
            (lane[at], total) = (if exclusive { total } else { next }, next);
        }
    }))
}
