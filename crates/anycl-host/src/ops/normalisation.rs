//! Softmax and the normalisations.

use anycl_core::ElementType::{F32, F64};
use anycl_core::Result;
use anycl_graph::Array;

use super::reduction::norm;
use crate::call::Call;
use crate::numbers::{along, cast, largest, map, mean, reduce, scalar};
use crate::operator::Kernel::{Many, One};
use crate::operator::{Operator, op};
use crate::shape::{self, product};
use crate::stretch::Lowered;

pub const SOFTMAX: Operator = op("Softmax", 1, "axis", One(softmax)).rten(lower_softmax);

#[rustfmt::skip]
pub const LOG_SOFTMAX: Operator = op("LogSoftmax", 1, "axis", One(softmax)).rten(lower_softmax);

#[rustfmt::skip]
pub const OPERATORS: &[Operator] = &[
    SOFTMAX,
    LOG_SOFTMAX,
    op("Hardmax", 1, "axis", One(hardmax)),
    op("BatchNormalization", 5, "epsilon momentum spatial training_mode", Many(batch_norm))
        .rten(lower_channels),
    op("InstanceNormalization", 3, "epsilon", One(|c| group_norm(c, c.at_least(0, 2)?[1].max(1))))
        .rten(lower_channels),
    op("GroupNormalization", 3, "epsilon num_groups stash_type",
        One(|c| group_norm(c, c.positive("num_groups", None)?))),
    op("LayerNormalization", 3, "axis epsilon stash_type", Many(layer_norm)).rten(lower_layer_norm),
    op("RMSNormalization", 2, "axis epsilon stash_type", One(rms_norm)),
    op("MeanVarianceNormalization", 1, "axes epsilon", One(mean_variance_norm)),
    op("LpNormalization", 1, "axis p", One(lp_norm)),
    op("LRN", 1, "alpha beta bias size", One(local_response_norm)),
];

/// The axes from the attribute `axis` on.
fn trailing(call: Call, default: i64) -> Result<Vec<usize>> {
    Ok((call.axis(default)?..call.shape(0)?.len()).collect())
}

/// Before opset 13, Softmax and its kin work on all the trailing axes at once.
fn softmax_axes(call: Call) -> Result<Vec<usize>> {
    match call.node.opset < 13 {
        true => trailing(call, 1),
        false => Ok(vec![call.axis(-1)?]),
    }
}

fn softmax(call: Call) -> Result<Array> {
    let is_log = call.node.op == "LogSoftmax";
    along(call.floats(0)?, &softmax_axes(call)?, &|lane| {
        let top = largest(lane);
        let sum: f64 = lane.iter().map(|x| (x - top).exp()).sum();
        for x in lane {
            *x = if is_log {
                *x - top - sum.ln()
            } else {
                (*x - top).exp() / sum
            };
        }
    })
}

fn lower_softmax(call: Call) -> Result<Option<Lowered>> {
    let (shape, axes) = (call.shape(0)?, softmax_axes(call)?);
    let is_one_axis = axes[1..].iter().all(|&axis| shape[axis] == 1);
    let lowered = Lowered::new(call, shape)?.int("axis", axes[0] as i64 - shape.len() as i64);
    Ok(is_one_axis.then_some(lowered))
}

fn hardmax(call: Call) -> Result<Array> {
    along(call.floats(0)?, &softmax_axes(call)?, &|lane| {
        let top = largest(lane);
        let first = lane.iter().position(|&x| x == top || x.is_nan());
        lane.fill(0.0);
        lane[first.unwrap_or(0)] = 1.0;
    })
}

/// The mean and the variance over these axes, in `f64`.
fn moments(x: &Array, axes: &[usize]) -> Result<[Array; 2]> {
    let variance = |lane: &[f64]| {
        let mean = mean(lane);
        lane.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / lane.len() as f64
    };
    Ok([
        reduce(F64, x, axes, &mean)?,
        reduce(F64, x, axes, &variance)?,
    ])
}

fn inverse_deviation(call: Call, variance: &Array) -> Result<Array> {
    let epsilon = call.real("epsilon", 1e-5)?;
    map(F64, [variance], |[variance]: [f64; 1]| {
        (variance + epsilon).sqrt().recip()
    })
}

/// Takes the mean, the inverse of the deviation, the scale and the bias.
fn normalise(x: &Array, others: [&Array; 4]) -> Result<Array> {
    others
        .iter()
        .try_for_each(|it| shape::fits(it.shape(), x.shape()))?;
    let [mean, inverse, scale, bias] = others;
    let each = |[x, mean, inverse, scale, bias]: [f64; 5]| (x - mean) * inverse * scale + bias;
    map(x.element_type(), [x, mean, inverse, scale, bias], each)
}

fn batch_norm(call: Call) -> Result<Vec<Array>> {
    let (x, shape) = (call.floats(0)?, call.at_least(0, 1)?);
    // Without `spatial`, which only opset 7 has, each position in an image has its own values.
    let own = if call.flag("spatial", true)? {
        shape.len().min(2)
    } else {
        shape.len()
    };
    let aligned = [&shape[1..own], &vec![1; shape.len() - own]].concat();
    let input = |at| call.floats(at)?.reshape(&aligned);
    let (scale, bias, running) = (input(1)?, input(2)?, [input(3)?, input(4)?]);
    let is_training = call.flag("training_mode", false)?;
    let axes = Vec::from_iter((0..1).chain(own..shape.len()));
    let used = if is_training {
        moments(x, &axes)?
    } else {
        running.clone()
    };
    let inverse = inverse_deviation(call, &used[1])?;
    let mut outputs = vec![normalise(x, [&used[0], &inverse, &scale, &bias])?];
    let momentum = call.real("momentum", 0.9)?;
    for (old, new) in running.iter().zip(&used).filter(|_| is_training) {
        let blend = |[old, new]: [f64; 2]| old * momentum + new * (1.0 - momentum);
        outputs.push(map(old.element_type(), [old, new], blend)?.reshape(call.shape(3)?)?);
    }
    Ok(outputs)
}

fn lower_channels(call: Call) -> Result<Option<Lowered>> {
    let shape = call.at_least(0, 2)?;
    (1..call.inputs.len()).try_for_each(|at| call.expect(at, &shape[1..2]))?;
    let lowered = Lowered::new(call, shape)?.float("epsilon", call.real("epsilon", 1e-5)?);
    Ok((!call.flag("training_mode", false)?).then_some(lowered))
}

fn group_norm(call: Call, groups: usize) -> Result<Array> {
    let shape = call.at_least(0, 2)?;
    let members = shape[1] / groups;
    let x = call
        .floats(0)?
        .reshape(&[shape[0], groups, members, product(&shape[2..])])?;
    // GroupNormalization has a scale and a bias for each group until opset 21.
    let is_per_group = call.node.op == "GroupNormalization" && call.node.opset < 21;
    let input = |at| {
        call.like(at, 0)?
            .reshape(&[groups, if is_per_group { 1 } else { members }, 1])
    };
    let [mean, variance] = moments(&x, &[2, 3])?;
    let inverse = inverse_deviation(call, &variance)?;
    normalise(&x, [&mean, &inverse, &input(1)?, &input(2)?])?.reshape(shape)
}

fn layer_norm(call: Call) -> Result<Vec<Array>> {
    let (x, stash) = (
        call.floats(0)?,
        call.data_type("stash_type")?.unwrap_or(F32),
    );
    let [mean, variance] = moments(x, &trailing(call, -1)?)?;
    let inverse = inverse_deviation(call, &variance)?;
    let y = normalise(
        x,
        [&mean, &inverse, call.like(1, 0)?, &call.like_or(2, 0, 0.0)?],
    )?;
    Ok(vec![y, cast(&mean, stash)?, cast(&inverse, stash)?])
}

fn lower_layer_norm(call: Call) -> Result<Option<Lowered>> {
    let (shape, axis) = (call.shape(0)?, call.axis(-1)?);
    (1..3).try_for_each(|at| call.expect(at, &shape[axis..]))?;
    let lowered = Lowered::new(call, shape)?.int("axis", axis as i64);
    Ok(Some(lowered.float("epsilon", call.real("epsilon", 1e-5)?)))
}

fn rms_norm(call: Call) -> Result<Array> {
    let (x, scale) = (call.floats(0)?, call.floats(1)?);
    shape::fits(scale.shape(), x.shape())?;
    let square = |lane: &[f64]| lane.iter().map(|x| x * x).sum::<f64>() / lane.len() as f64;
    let inverse = inverse_deviation(call, &reduce(F64, x, &trailing(call, -1)?, &square)?)?;
    let each = |[x, inverse, scale]: [f64; 3]| x * inverse * scale;
    map(scale.element_type(), [x, &inverse, scale], each)
}

fn mean_variance_norm(call: Call) -> Result<Array> {
    let (x, epsilon) = (call.floats(0)?, call.real("epsilon", 1e-9)?);
    let axes = Some(call.node.ints("axes")?.unwrap_or(&[0, 2, 3])).filter(|it| !it.is_empty());
    let [mean, variance] = moments(x, &shape::axes(axes, x.shape().len())?)?;
    let inverse = map(F64, [&variance], |[it]: [f64; 1]| {
        (it.sqrt() + epsilon).recip()
    })?;
    normalise(x, [&mean, &inverse, &scalar(F64, 1.0)?, &scalar(F64, 0.0)?])
}

fn lp_norm(call: Call) -> Result<Array> {
    let p = call.positive("p", Some(2))? as f64;
    along(call.floats(0)?, &[call.axis(-1)?], &|lane| {
        let norm = norm(lane, p);
        lane.iter_mut()
            .for_each(|x| *x = if norm == 0.0 { 0.0 } else { *x / norm });
    })
}

fn local_response_norm(call: Call) -> Result<Array> {
    let (channels, size) = (call.at_least(0, 2)?[1], call.positive("size", None)?);
    let weight = call.real("alpha", 1e-4)? / size as f64;
    let (beta, bias) = (call.real("beta", 0.75)?, call.real("bias", 1.0)?);
    along(call.floats(0)?, &[1], &|lane: &mut [f64]| {
        let squares = Vec::from_iter(lane.iter().map(|x| x * x));
        for (at, x) in lane.iter_mut().enumerate() {
            let near = &squares[at.saturating_sub((size - 1) / 2)..channels.min(at + size / 2 + 1)];
            *x /= (bias + weight * near.iter().sum::<f64>()).powf(beta);
        }
    })
}
