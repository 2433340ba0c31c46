//! Layers that multiply by a matrix of weights.

use anycl_core::ElementType;

use super::Tops;
use crate::Attribute::Int;
use crate::caffe::layer::{Layer, product, top};

pub fn inner_product(layer: &Layer) -> Tops {
    let (x, axis) = (&layer.bottoms[0], layer.axis(1)?);
    let outputs = layer.param.positive("num_output", None)?;
    let is_transposed = layer.param.or("transpose", false)?;
    let mut shape = [Some(outputs), product(&x.shape[axis..])];
    if is_transposed {
        shape.reverse();
    }
    let (weights, bias) = (layer.broadcast_weights(&shape, 0)?, layer.bias(outputs)?);
    let rows = match (axis, x.rank()) {
        (1, 2) => x.name.clone(),
        _ => layer.flatten(&x.name, axis),
    };
    let inputs = Vec::from_iter([&rows, &weights].into_iter().chain(&bias));
    let mut y = layer.op_with("Gemm", &inputs, &[("transB", Int((!is_transposed).into()))]);
    if axis != 1 {
        let leading = (axis > 0).then(|| layer.sizes(&x.name, 0..axis));
        let sizes = leading.into_iter().chain([layer.vector([outputs as i64])]);
        y = layer.reshape(&y, &Vec::from_iter(sizes));
    }
    top(y, [&x.shape[..axis], &[Some(outputs)]].concat())
}

/// An inner product whose bottom holds the positions of the ones in one-hot vectors.
pub fn embed(layer: &Layer) -> Tops {
    let x = &layer.bottoms[0];
    let rows = layer.param.positive("input_dim", None)?;
    let outputs = layer.param.positive("num_output", None)?;
    let table = layer.broadcast_weights(&[Some(rows), Some(outputs)], 0)?;
    let mut y = layer.op("Gather", &[&table, &layer.cast(&x.name, ElementType::I64)]);
    if let Some(bias) = layer.bias(outputs)? {
        y = layer.op("Add", &[&y, &bias]);
    }
    top(y, [&x.shape[..], &[Some(outputs)]].concat())
}
