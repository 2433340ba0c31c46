//! Adds ONNX's operators to a graph.

use std::cell::RefCell;
use std::ops::Range;

use anycl_core::{ElementType, Number};

use super::OPSET;
use crate::Attribute::Int;
use crate::names::Names;
use crate::{Array, Attribute, Graph, Name, Node, onnx};

/// A graph in the making. Its methods take `&self`, so that calls of them can be nested.
#[derive(Default)]
pub struct Builder {
    pub graph: RefCell<Graph>,
    pub names: RefCell<Names>,
    /// The name of the layer that new nodes belong to.
    pub layer: String,
}

/// A list of sizes or axes as ONNX's integers.
pub fn integers(sizes: impl IntoIterator<Item = usize>) -> Vec<i64> {
    sizes.into_iter().map(|size| size as i64).collect()
}

impl Builder {
    fn fresh(&self, part: &str) -> Name {
        let wanted = format!("{}/{part}", self.layer);
        self.names.borrow_mut().fresh(&wanted)
    }

    /// Adds a node with `count` results.
    pub fn node(
        &self,
        op: &str,
        inputs: &[&Name],
        attributes: &[(&str, Attribute)],
        count: usize,
    ) -> Vec<Name> {
        let outputs = Vec::from_iter((0..count).map(|_| self.fresh(op)));
        let owned = |(name, value): &(&str, Attribute)| (name.to_string(), value.clone());
        self.graph.borrow_mut().nodes.push(Node {
            name: self.layer.clone(),
            op: op.into(),
            domain: String::new(),
            opset: OPSET,
            inputs: inputs.iter().map(|&name| Some(name.clone())).collect(),
            outputs: outputs.iter().cloned().map(Some).collect(),
            attributes: attributes.iter().map(owned).collect(),
        });
        outputs
    }

    pub fn op_with(&self, op: &str, inputs: &[&Name], attributes: &[(&str, Attribute)]) -> Name {
        self.node(op, inputs, attributes, 1).remove(0)
    }

    pub fn op(&self, op: &str, inputs: &[&Name]) -> Name {
        self.op_with(op, inputs, &[])
    }

    pub fn constant(&self, array: Array) -> Name {
        let name = self.fresh("constant");
        let constants = &mut self.graph.borrow_mut().constants;
        constants.insert(name.clone(), array);
        name
    }

    pub fn scalar(&self, value: f32) -> Name {
        self.constant(Array::new(&[], [value]).expect("a scalar has one value"))
    }

    pub fn vector<T: Number>(&self, values: impl Into<Vec<T>>) -> Name {
        let values = values.into();
        self.constant(Array::new(&[values.len()], values).expect("the shape is its length"))
    }

    /// `scale * x + shift`, without the steps that change nothing.
    pub fn affine(&self, x: &Name, scale: f32, shift: f32) -> Name {
        let step = |op, x: Name, value, neutral| match value == neutral {
            true => x,
            false => self.op(op, &[&x, &self.scalar(value)]),
        };
        step("Add", step("Mul", x.clone(), scale, 1.0), shift, 0.0)
    }

    pub fn cast(&self, x: &Name, to: ElementType) -> Name {
        self.op_with("Cast", &[x], &[("to", Int(onnx::data_type(to).into()))])
    }

    pub fn concat(&self, parts: &[Name], axis: usize) -> Name {
        match parts {
            [only] => only.clone(),
            _ => self.op_with(
                "Concat",
                &Vec::from_iter(parts),
                &[("axis", Int(axis as i64))],
            ),
        }
    }

    /// The sizes that these axes of `x` have in each run.
    pub fn sizes(&self, x: &Name, axes: Range<usize>) -> Name {
        let (start, end) = (Int(axes.start as i64), Int(axes.end as i64));
        self.op_with("Shape", &[x], &[("start", start), ("end", end)])
    }

    /// Reshapes `x` to the sizes in `parts`, one after the other.
    pub fn reshape(&self, x: &Name, parts: &[Name]) -> Name {
        self.op("Reshape", &[x, &self.concat(parts, 0)])
    }

    /// Makes a matrix whose rows are the axes of `x` before `axis`.
    pub fn flatten(&self, x: &Name, axis: usize) -> Name {
        self.op_with("Flatten", &[x], &[("axis", Int(axis as i64))])
    }

    /// Reduces these axes. If there are none, `x` stays as it is.
    pub fn reduce(
        &self,
        op: &str,
        x: &Name,
        axes: impl IntoIterator<Item = usize>,
        keeps_axes: bool,
    ) -> Name {
        let (axes, keep) = (integers(axes), Int(keeps_axes.into()));
        match axes.is_empty() {
            true => x.clone(),
            false => self.op_with(op, &[x, &self.vector(axes)], &[("keepdims", keep)]),
        }
    }
}
