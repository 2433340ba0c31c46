//! Reductions and normalisations.

use anycl_core::Result;
use anycl_nn::operators::{Activation, Curve, Function, RowOp};

use super::Site;
use super::site::axes;
use crate::code::Id;

/// Drops the reduced axes unless the node keeps them.
fn keep_or_drop(s: &mut Site, x: Id, axes: &[usize]) -> Result<Id> {
    let (keeps, shape) = (s.int("keepdims", 1)? != 0, s.shape(x));
    let kept = (0..shape.len()).filter(|axis| keeps || !axes.contains(axis));
    s.reshape(x, &Vec::from_iter(kept.map(|axis| shape[axis])))
}

pub fn reduce(s: &mut Site) -> Result<Id> {
    use Function::{Abs, Add, Exp, Log, Mul, Sqrt, Sub};
    let (x, op) = (s.floats(0, 0)?, &s.op()["Reduce".len()..]);
    let given = s
        .integers("axes", if op == "Sum" { 13 } else { 18 }, 1)?
        .unwrap_or_default();
    let mut axes = axes(&given, s.rank(x))?;
    axes.sort_unstable();
    if !s.flag("noop_with_empty_axes")? && axes.is_empty() {
        axes.extend(0..s.rank(x));
    }
    let sum = |s: &mut Site, first: Option<(Function, &[Id])>, last: Option<Function>| {
        let terms = first.map_or(Ok(x), |(function, inputs)| s.map(function, inputs))?;
        let total = s.rows(RowOp::Sum, 1.0, terms, &axes)?;
        last.map_or(Ok(total), |function| s.map(function, &[total]))
    };
    let result = match op {
        "Mean" => s.mean(x, &axes),
        "Max" => s.rows(RowOp::Max, 1.0, x, &axes),
        "Min" => s.rows(RowOp::Min, 1.0, x, &axes),
        "Prod" => s.rows(RowOp::Product, 1.0, x, &axes),
        "Sum" => sum(s, None, None),
        "L1" => sum(s, Some((Abs, &[x])), None),
        "L2" => sum(s, Some((Mul, &[x, x])), Some(Sqrt)),
        "SumSquare" => sum(s, Some((Mul, &[x, x])), None),
        "LogSum" => sum(s, None, Some(Log)),
        _ => {
            // A finite shift keeps the exponentials in range, and lets infinities through.
            let top = s.rows(RowOp::Max, 1.0, x, &axes)?;
            let shift = s.activate(Activation::Curve(Curve::Clip, [f32::MIN, f32::MAX]), top)?;
            let shifted = s.map(Sub, &[x, shift])?;
            let rest = sum(s, Some((Exp, &[shifted])), Some(Log))?;
            s.map(Add, &[rest, shift])
        }
    };
    keep_or_drop(s, result?, &axes)
}

pub fn locate(s: &mut Site, op: RowOp) -> Result<Id> {
    let x = s.floats(0, 1)?;
    let (axis, direction) = (
        s.axis(x, 0)?,
        if s.flag("select_last_index")? {
            -1.0
        } else {
            1.0
        },
    );
    let found = s.rows(op, direction, x, &[axis])?;
    keep_or_drop(s, found, &[axis])
}

pub fn softmax(s: &mut Site, op: RowOp) -> Result<Id> {
    let (x, is_old) = (s.floats(0, 1)?, s.node.opset < 13);
    let axis = s.axis(x, if is_old { 1 } else { -1 })?;
    let end = if is_old { s.rank(x) } else { axis + 1 };
    s.rows(op, 1.0, x, &Vec::from_iter(axis..end))
}

pub fn layer_norm(s: &mut Site, op: RowOp) -> Result<Id> {
    let x = s.floats(0, 1)?;
    let (axis, epsilon, shape) = (s.axis(x, -1)?, s.float("epsilon", 1e-5)?, s.shape(x));
    require!(
        s.int("stash_type", 1)? == 1,
        "it computes in another type than f32"
    );
    let mut y = s.rows(op, epsilon, x, &Vec::from_iter(axis..shape.len()))?;
    for (function, term) in [
        (Function::Mul, Some(s.input(1)?)),
        (Function::Add, s.optional(2)?),
    ] {
        let Some(term) = term else { continue };
        let term = s.broadcast(term, &shape)?;
        y = s.map(function, &[y, term])?;
    }
    Ok(y)
}

/// `GroupNormalization`, and `InstanceNormalization`, where each channel is a group.
pub fn group_norm(s: &mut Site) -> Result<Id> {
    let (x, epsilon) = (s.floats(0, 3)?, s.float("epsilon", 1e-5)?);
    let (shape, len) = (s.shape(x), s[x].len());
    let groups = s.count("num_groups", shape[1] as i64)?;
    let has_channels = s.op() != "GroupNormalization" || s.node.opset >= 21;
    require!(
        s.int("stash_type", 1)? == 1 && has_channels,
        "the device does not take this version of it"
    );
    let grouped = s.reshape(
        x,
        &[
            shape[0],
            groups,
            shape[1] / groups,
            len / shape[0] / shape[1],
        ],
    )?;
    let normal = s.rows(RowOp::LayerNorm, epsilon, grouped, &[2, 3])?;
    let (normal, gain, bias) = (
        s.reshape(normal, &shape)?,
        s.per_channel(1, x)?,
        s.per_channel(2, x)?,
    );
    let scaled = s.map(Function::Mul, &[normal, gain])?;
    s.map(Function::Add, &[scaled, bias])
}

pub fn global_pool(s: &mut Site) -> Result<Id> {
    let x = s.floats(0, 3)?;
    let axes = Vec::from_iter(2..s.rank(x));
    match s.op() {
        "GlobalMaxPool" => s.rows(RowOp::Max, 1.0, x, &axes),
        _ => s.mean(x, &axes),
    }
}

pub fn local_response(s: &mut Site) -> Result<Id> {
    let (x, size) = (s.floats(0, 3)?, s.count("size", 0)?);
    let (alpha, beta, bias) = (
        s.float("alpha", 1e-4)?,
        s.float("beta", 0.75)?,
        s.float("bias", 1.0)?,
    );
    require!(size <= 64, "its window is very wide");
    let (channels, element) = (s[x].shape[1], s[x].element);
    let x = s.cast(x, anycl_core::ElementType::F32)?;
    let zero = s.zero(x)?;
    let padded = s.pad(x, 1, [(size - 1) / 2, size / 2], zero)?;
    let mut total = zero;
    for start in 0..size {
        let neighbours = s.slice(padded, 1, start, 1, channels)?;
        let squares = s.map(Function::Mul, &[neighbours, neighbours])?;
        total = s.map(Function::Add, &[total, squares])?;
    }
    for (function, value) in [
        (Function::Mul, alpha / size as f32),
        (Function::Add, bias),
        (Function::Pow, -beta),
    ] {
        total = s.with(function, total, value)?;
    }
    let y = s.map(Function::Mul, &[x, total])?;
    s.cast(y, element)
}
