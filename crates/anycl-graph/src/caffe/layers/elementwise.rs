//! Layers that work on each element by itself.

use anycl_core::{ElementType, Result};

use super::Tops;
use super::movement::common_shape;
use crate::Attribute::Float;
use crate::Name;
use crate::caffe::builder::integers;
use crate::caffe::layer::{Layer, shown, top};
use crate::message::ensure;

/// The top of a layer that applies `function` to its bottom.
fn map(layer: &Layer, function: impl FnOnce(&Name) -> Name) -> Tops {
    layer.bottoms[0].alike(function(&layer.bottoms[0].name))
}

pub fn unary(layer: &Layer, op: &str) -> Tops {
    map(layer, |x| layer.op(op, &[x]))
}

pub fn relu(layer: &Layer) -> Tops {
    let slope = layer.param.or("negative_slope", 0.0)?;
    map(layer, |x| match slope == 0.0 {
        true => layer.op("Relu", &[x]),
        false => layer.op_with("LeakyRelu", &[x], &[("alpha", Float(slope))]),
    })
}

pub fn prelu(layer: &Layer) -> Tops {
    let slope = layer.channel_weights(false)?;
    map(layer, |x| layer.op("PRelu", &[x, &slope]))
}

pub fn elu(layer: &Layer) -> Tops {
    let alpha = Float(layer.param.or("alpha", 1.0)?);
    map(layer, |x| layer.op_with("Elu", &[x], &[("alpha", alpha)]))
}

pub fn swish(layer: &Layer) -> Tops {
    let beta = layer.param.or("beta", 1.0)?;
    map(layer, |x| {
        let gate = layer.op("Sigmoid", &[&layer.affine(x, beta, 0.0)]);
        layer.op("Mul", &[x, &gate])
    })
}

pub fn clip(layer: &Layer) -> Tops {
    let bound = |name| layer.param.require(name).map(|value| layer.scalar(value));
    let (min, max) = (bound("min")?, bound("max")?);
    map(layer, |x| layer.op("Clip", &[x, &min, &max]))
}

pub fn threshold(layer: &Layer) -> Tops {
    let threshold = layer.scalar(layer.param.or("threshold", 0.0)?);
    map(layer, |x| {
        layer.cast(&layer.op("Greater", &[x, &threshold]), ElementType::F32)
    })
}

/// Faster R-CNN's fork can scale in testing, where Caffe does it in training.
pub fn dropout(layer: &Layer) -> Tops {
    let scale = match layer.param.or("scale_train", true)? {
        true => 1.0,
        false => 1.0 - layer.param.or("dropout_ratio", 0.5)?,
    };
    map(layer, |x| layer.affine(x, scale, 0.0))
}

/// `factor * (scale * x + shift)`, which Power, Exp and Log begin with.
fn scaled(layer: &Layer, factor: f32) -> Result<Name> {
    let (scale, shift) = (layer.param.or("scale", 1.0)?, layer.param.or("shift", 0.0)?);
    Ok(layer.affine(&layer.bottoms[0].name, factor * scale, factor * shift))
}

/// The natural logarithm of the setting `base`, for which -1 stands for e.
fn log_base(layer: &Layer) -> Result<f32> {
    let base: f32 = layer.param.or("base", -1.0)?;
    ensure!(base == -1.0 || base > 0.0, "`base` must be positive, or -1");
    Ok(if base == -1.0 { 1.0 } else { base.ln() })
}

pub fn power(layer: &Layer) -> Tops {
    let (x, power) = (scaled(layer, 1.0)?, layer.param.or("power", 1.0)?);
    layer.bottoms[0].alike(match power == 1.0 {
        true => x,
        false => layer.op("Pow", &[&x, &layer.scalar(power)]),
    })
}

pub fn exp(layer: &Layer) -> Tops {
    layer.bottoms[0].alike(layer.op("Exp", &[&scaled(layer, log_base(layer)?)?]))
}

pub fn log(layer: &Layer) -> Tops {
    let natural = layer.op("Log", &[&scaled(layer, 1.0)?]);
    layer.bottoms[0].alike(layer.affine(&natural, log_base(layer)?.recip(), 0.0))
}

pub fn eltwise(layer: &Layer) -> Tops {
    let op = match layer.param.choice("operation", &["PROD", "SUM", "MAX"])? {
        Some("PROD") => "Mul",
        Some("MAX") => "Max",
        _ => "Add",
    };
    let coefficients = layer.param.all::<f32>("coeff")?;
    ensure!(
        coefficients.is_empty() || (coefficients.len() == layer.bottoms.len() && op != "Mul"),
        "`coeff` is only for a sum, which needs one for each bottom"
    );
    let terms = layer.bottoms.iter().enumerate().map(|(index, x)| {
        let coefficient = coefficients.get(index).filter(|_| op == "Add");
        layer.affine(&x.name, *coefficient.unwrap_or(&1.0), 0.0)
    });
    let result = terms.reduce(|a, b| layer.op(op, &[&a, &b]));
    let shape = common_shape(&layer.bottoms, None)?;
    top(result.expect("it has bottoms"), shape)
}

/// Scale, whose `op` is `Mul`, and Bias, whose `op` is `Add`. The other operand is a second bottom
/// or else weights, and its axes match those of the first from `axis` on.
pub fn scale(layer: &Layer, op: &str) -> Tops {
    let (x, other) = (&layer.bottoms[0], layer.bottoms.get(1));
    let count = layer.param.or("num_axes", 1)?;
    let count = other.map_or(count, |other| other.rank() as i64);
    let axis = if count == 0 { 0 } else { layer.axis(1)? };
    let rest = &x.shape[axis..];
    ensure!(
        (-1..=rest.len() as i64).contains(&count),
        "{count} axes from axis {axis} do not fit a bottom of shape {}",
        shown(&x.shape)
    );
    let covered = &rest[..usize::try_from(count).unwrap_or(rest.len())];
    let trailing = rest.len() - covered.len();
    let operand = match other {
        None => layer.broadcast_weights(covered, trailing)?,
        Some(other) if trailing == 0 => other.name.clone(),
        Some(other) => {
            let axes = layer.vector(integers(covered.len()..rest.len()));
            layer.op("Unsqueeze", &[&other.name, &axes])
        }
    };
    let mut y = layer.op(op, &[&x.name, &operand]);
    if op == "Mul" && layer.param.or("bias_term", false)? {
        let shape = other.map_or(covered, |other| &other.shape);
        y = layer.op("Add", &[&y, &layer.broadcast_weights(shape, trailing)?]);
    }
    x.alike(y)
}
