//! What the host knows of one operator.

use anycl_core::Result;
use anycl_graph::{Array, Attribute, Node};

use crate::call::Call;
use crate::shape::{self, product};
use crate::stretch::Lowered;
use crate::value::{Operand, Value};

/// Inputs of up to this many elements are not worth handing to `rten`.
const SMALL: usize = 512;

/// Our own code for an operator.
#[derive(Clone, Copy)]
pub enum Kernel {
    One(fn(Call) -> Result<Array>),
    Many(fn(Call) -> Result<Vec<Array>>),
    Values(fn(Call) -> Result<Vec<Value>>),
    /// It runs a graph, which is the job of [`control`](crate::control).
    Control,
}

/// Writes a call for `rten`. If it gives nothing or fails, the kernel runs and reports any error.
pub type Lowering = fn(Call) -> Result<Option<Lowered>>;

#[derive(Clone, Copy)]
pub struct Operator {
    /// Its name, after its domain and a dot unless that is ONNX's own.
    pub name: &'static str,
    /// The most inputs that it takes.
    pub inputs: usize,
    /// The names of its attributes in any opset, between spaces. Any other one is refused.
    pub attributes: &'static str,
    pub kernel: Kernel,
    lowering: Option<Lowering>,
}

/// Any number of inputs.
pub const ANY: usize = usize::MAX;

pub const fn op(
    name: &'static str,
    inputs: usize,
    attributes: &'static str,
    kernel: Kernel,
) -> Operator {
    Operator {
        name,
        inputs,
        attributes,
        kernel,
        lowering: None,
    }
}

impl Operator {
    pub const fn rten(mut self, lowering: Lowering) -> Self {
        self.lowering = Some(lowering);
        self
    }

    /// The call as `rten` should run it, if it should.
    pub fn lower(&self, call: Call) -> Option<Lowered> {
        let lowering = self.lowering?;
        let is_large = |at| call.shape(at).is_ok_and(|shape| product(shape) > SMALL);
        if !(0..call.inputs.len()).any(|at| call.is_pending(at) || is_large(at)) {
            return None;
        }
        let lowered = lowering(call).ok()??.checked(call).ok()?;
        (!call.wants_from(lowered.outputs.len())).then_some(lowered)
    }

    /// Runs one call by itself.
    pub fn run(&self, call: Call) -> Result<Vec<Value>> {
        let arrays = match (self.lower(call).map(|it| it.run(call)), self.kernel) {
            (Some(Ok(arrays)), _) => arrays,
            (_, Kernel::One(kernel)) => return Ok(vec![kernel(call)?.into()]),
            (_, Kernel::Many(kernel)) => kernel(call)?,
            (_, Kernel::Values(kernel)) => return kernel(call),
            (_, Kernel::Control) => Vec::new(),
        };
        Ok(arrays.into_iter().map(Value::Array).collect())
    }

    /// The first output for these inputs, in the newest opset. Operators are built of others so.
    pub fn apply(&self, inputs: &[&Array], attributes: &[(&str, Attribute)]) -> Result<Array> {
        let attributes = attributes.iter().cloned();
        let node = &Node {
            op: self.name.into(),
            opset: u32::MAX,
            attributes: attributes.map(|(name, it)| (name.into(), it)).collect(),
            ..Node::default()
        };
        let mut operands = Vec::new();
        for &input in inputs {
            shape::count(input.shape())?;
            operands.push(Some(Operand::from(input.clone())));
        }
        let inputs = &operands[..];
        match self.run(Call { node, inputs })?.swap_remove(0) {
            Value::Array(array) => Ok(array),
            _ => unreachable!("only operators on arrays are applied"),
        }
    }
}
