//! Layers that reduce or normalise along axes.

use anycl_core::{ElementType, Result};

use super::Tops;
use crate::Attribute::{Float, Int, Ints};
use crate::Name;
use crate::caffe::builder::integers;
use crate::caffe::layer::{Blob, Layer, top};
use crate::message::ensure;

fn square(layer: &Layer, x: &Name) -> Name {
    layer.op("Mul", &[x, x])
}

/// `x` less its mean over these axes.
fn centred(layer: &Layer, x: &Name, axes: &[usize]) -> Name {
    let mean = layer.reduce("ReduceMean", x, axes.to_vec(), true);
    layer.op("Sub", &[x, &mean])
}

/// The square root of `epsilon` plus the sum or mean, as `op` says, of the squares along the axes.
fn norm(layer: &Layer, op: &str, x: &Name, axes: &[usize], epsilon: f32) -> Name {
    let squares = layer.reduce(op, &square(layer, x), axes.to_vec(), true);
    layer.op("Sqrt", &[&layer.affine(&squares, 1.0, epsilon)])
}

pub fn softmax(layer: &Layer) -> Tops {
    let (x, axis) = (&layer.bottoms[0], Int(layer.axis(1)? as i64));
    x.alike(layer.op_with("Softmax", &[&x.name], &[("axis", axis)]))
}

/// The weights are running sums of the mean and the variance, and then the sum's total weight.
pub fn batch_norm(layer: &Layer) -> Tops {
    let (x, epsilon) = (&layer.bottoms[0], layer.param.or("eps", 1e-5)?);
    let channels = x.channels()?;
    if !layer.param.or("use_global_stats", true)? {
        layer.used.set(layer.weights.len().min(3));
        let axes = Vec::from_iter((0..x.rank()).filter(|&axis| axis != 1));
        let y = centred(layer, &x.name, &axes);
        return x.alike(layer.op("Div", &[&y, &norm(layer, "ReduceMean", &y, &axes, epsilon)]));
    }
    let mean = layer.next_weights(&[channels])?;
    let variance = layer.next_weights(&[Some(mean.len())])?;
    let total = layer.next_weights(&[])?.values::<f32>()?[0];
    let factor = if total == 0.0 { 0.0 } else { total.recip() };
    let scaled = |sums: &[f32]| layer.vector(Vec::from_iter(sums.iter().map(|sum| sum * factor)));
    let [ones, zeros] = [1f32, 0.0].map(|value| layer.vector(vec![value; mean.len()]));
    let (mean, variance) = (scaled(mean.values()?), scaled(variance.values()?));
    let inputs = [&x.name, &ones, &zeros, &mean, &variance];
    x.alike(layer.op_with(
        "BatchNormalization",
        &inputs,
        &[("epsilon", Float(epsilon))],
    ))
}

pub fn mvn(layer: &Layer) -> Tops {
    let (x, epsilon) = (&layer.bottoms[0], layer.param.or("eps", 1e-9)?);
    let first = if layer.param.or("across_channels", false)? {
        1
    } else {
        2
    };
    let axes = Vec::from_iter(first..x.rank());
    let y = centred(layer, &x.name, &axes);
    if !layer.param.or("normalize_variance", true)? {
        return x.alike(y);
    }
    // Here Caffe adds epsilon after the root.
    let deviation = norm(layer, "ReduceMean", &y, &axes, 0.0);
    x.alike(layer.op("Div", &[&y, &layer.affine(&deviation, 1.0, epsilon)]))
}

/// SSD's layer. Other forks have the same without a scale.
pub fn normalize(layer: &Layer) -> Tops {
    let (x, epsilon) = (&layer.bottoms[0], layer.param.or("eps", 1e-10)?);
    let end = if layer.param.or("across_spatial", true)? {
        x.rank()
    } else {
        2
    };
    let axes = Vec::from_iter(x.axis(1)?..end);
    let y = layer.op(
        "Div",
        &[&x.name, &norm(layer, "ReduceSum", &x.name, &axes, epsilon)],
    );
    let is_scaled =
        !layer.weights.is_empty() || layer.param.has(&["scale_filler", "channel_shared"]);
    x.alike(match is_scaled {
        true => layer.op("Mul", &[&y, &layer.channel_weights(true)?]),
        false => y,
    })
}

pub fn lrn(layer: &Layer) -> Tops {
    let (x, param) = (&layer.bottoms[0], &layer.param);
    let size = param.or::<usize>("local_size", 5)? as i64;
    let (alpha, beta, k) = (
        param.or("alpha", 1.0)?,
        param.or("beta", 0.75)?,
        param.or("k", 1.0)?,
    );
    ensure!(size % 2 == 1, "`local_size` must be odd");
    ensure!(x.rank() == 4, "its bottom must have 4 axes");
    let region = param.choice("norm_region", &["ACROSS_CHANNELS", "WITHIN_CHANNEL"])?;
    if region != Some("WITHIN_CHANNEL") {
        let attributes = [
            ("size", Int(size)),
            ("alpha", Float(alpha)),
            ("beta", Float(beta)),
            ("bias", Float(k)),
        ];
        return x.alike(layer.op_with("LRN", &[&x.name], &attributes));
    }
    let window = [
        ("kernel_shape", Ints(vec![size; 2])),
        ("pads", Ints(vec![size / 2; 4])),
        ("count_include_pad", Int(1)),
    ];
    let mean = layer.op_with("AveragePool", &[&square(layer, &x.name)], &window);
    // Within a channel Caffe adds 1, whatever `k` is.
    let factor = layer.op(
        "Pow",
        &[&layer.affine(&mean, alpha, 1.0), &layer.scalar(-beta)],
    );
    x.alike(layer.op("Mul", &[&x.name, &factor]))
}

pub fn reduction(layer: &Layer) -> Tops {
    let (x, axis) = (&layer.bottoms[0], layer.axis(0)?);
    let operations = ["", "SUM", "ASUM", "SUMSQ", "MEAN"];
    let (op, terms) = match layer.param.choice("operation", &operations)? {
        Some("ASUM") => ("ReduceSum", layer.op("Abs", &[&x.name])),
        Some("SUMSQ") => ("ReduceSum", square(layer, &x.name)),
        Some("MEAN") => ("ReduceMean", x.name.clone()),
        _ => ("ReduceSum", x.name.clone()),
    };
    let y = layer.reduce(op, &terms, axis..x.rank(), false);
    let y = layer.affine(&y, layer.param.or("coeff", 1.0)?, 0.0);
    top(y, x.shape[..axis].to_vec())
}

/// The `count` largest elements along an axis.
fn largest(layer: &Layer, x: &Name, axis: usize, count: usize) -> Name {
    if count == 1 {
        return layer.reduce("ReduceMax", x, [axis], true);
    }
    let inputs = [x, &layer.vector([count as i64])];
    let mut results = layer.node("TopK", &inputs, &[("axis", Int(axis as i64))], 2);
    results.remove(0)
}

/// The positions of those elements, as floats. Of equal ones, Caffe takes the last first.
fn positions(layer: &Layer, x: &Name, axis: usize, count: usize) -> Name {
    let along = ("axis", Int(axis as i64));
    if count == 1 {
        let position = layer.op_with("ArgMax", &[x], &[along, ("select_last_index", Int(1))]);
        return layer.cast(&position, ElementType::F32);
    }
    let [back, end, axes, count] =
        [-1, i64::MIN, axis as i64, count as i64].map(|value| layer.vector([value]));
    let reversed = layer.op("Slice", &[x, &back, &end, &axes, &back]);
    let from_end = &layer.node("TopK", &[&reversed, &count], &[along], 2)[1];
    let last = layer.op("Add", &[&layer.sizes(x, axis..axis + 1), &back]);
    layer.cast(&layer.op("Sub", &[&last, from_end]), ElementType::F32)
}

pub fn argmax(layer: &Layer) -> Tops {
    let (x, count) = (&layer.bottoms[0], layer.param.positive("top_k", Some(1))?);
    let gives_values = layer.param.or("out_max_val", false)?;
    if let Some(axis) = layer.param.get("axis")? {
        let (axis, mut shape) = (x.axis(axis)?, x.shape.clone());
        shape[axis] = Some(count);
        let find = if gives_values { largest } else { positions };
        return top(find(layer, &x.name, axis, count), shape);
    }
    Ok(vec![argmax_of_items(layer, x, count, gives_values)?])
}

/// Without an axis, each item of the batch gives a row of positions and perhaps one of values.
fn argmax_of_items(layer: &Layer, x: &Blob, count: usize, gives_values: bool) -> Result<Blob> {
    let batch = x.shape[x.axis(0)?];
    let items = layer.flatten(&x.name, 1);
    let mut rows = vec![positions(layer, &items, 1, count)];
    rows.extend(gives_values.then(|| largest(layer, &items, 1, count)));
    let mut sizes = vec![0, rows.len(), count];
    sizes.resize(x.rank().max(3), 1);
    let mut shape = Vec::from_iter(sizes.iter().copied().map(Some));
    shape[0] = batch;
    let name = layer.reshape(&layer.concat(&rows, 1), &[layer.vector(integers(sizes))]);
    Ok(Blob { name, shape })
}
